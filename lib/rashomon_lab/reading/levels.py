"""Read a column as categories, so that each level has one spelling."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading.rules import Column, Rule
from rashomon_lab.reading.text import FLAGS, as_text, distinct, fold_all, tidy_all

_MOST_SINGLES = 100  # more levels than this that occur once are rows, and no rule keeps them


def read_levels(cells: pd.Series, known: NDArray[np.bool_], declared: bool = False) -> Column:
    """Learn the levels of the `known` rows.

    Unless the column is `declared`, levels that differ only in case or typography are one, under
    their commonest spelling.
    """
    codes, texts = distinct(cells)
    counts = np.bincount(codes[known], minlength=len(texts))
    spelt = tidy_all(texts)
    same = pd.factorize(spelt if declared else _keys(spelt))[0]
    by_count = np.argsort(-counts, kind="stable")
    names = spelt.iloc[by_count[np.unique(same[by_count], return_index=True)[1]]]
    sizes = pd.Series(np.bincount(same, counts), names.array).drop("", errors="ignore")
    ordered = isinstance(cells.dtype, pd.CategoricalDtype) and bool(cells.cat.ordered)
    if ordered:
        given = tidy_all(as_text(pd.Series(cells.cat.categories)))
        renamed = dict(zip(spelt, names.iloc[same], strict=True))
        order = pd.Index(dict.fromkeys(renamed.get(level, level) for level in given if level))
        levels = order
    else:
        codes_in_order = cells.dtype.kind in "iuf"
        order = sizes.index.sort_values(key=(lambda n: n.astype(float)) if codes_in_order else None)
        least = 2 if (sizes == 1).sum() > _MOST_SINGLES else 1
        levels = order[sizes[order].to_numpy() >= least]
    # Good and Turing's estimate: new levels are about as common as those that were seen once.
    novelty = float((sizes == 1).sum() / max(sizes.sum(), 1))
    rule = Rule("category", declared, levels=levels.tolist(), ordered=ordered, novelty=novelty)
    values = pd.Categorical.from_codes(order.get_indexer(names)[same][codes], order, ordered)
    return Column(rule, pd.Series(values), merged=spelt.nunique() - len(names))


def match_levels(cells: pd.Series, rule: Rule) -> Column:
    """Spell each cell as the rule does. New levels come last, or are gaps if there is an order."""
    codes, texts = distinct(cells)
    spelt, order = tidy_all(texts), pd.Index(rule.levels, dtype=texts.dtype)
    new = (order.get_indexer(spelt) < 0) & (spelt != "").to_numpy(bool)
    if new.any():
        spelt[new] = _respelt(spelt[new], rule)
        if not rule.ordered:
            order = order.append(pd.Index(spelt[new].unique()).difference(order))
    places = order.get_indexer(spelt)
    lost = ((places < 0) & new)[codes]
    values = pd.Categorical.from_codes(places[codes], order, rule.ordered)
    return Column(rule, pd.Series(values), cells.index[lost].tolist())


def _respelt(new: pd.Series, rule: Rule) -> list[str]:
    """Match other letter cases, other flags, and codes that a spreadsheet took for numbers."""
    levels = pd.Series(rule.levels, dtype=new.dtype)
    flags = {FLAGS.get(key): level for key, level in zip(fold_all(levels), levels, strict=True)}
    is_flag = {0, 1} <= flags.keys() and len(levels) <= 6

    def keys(texts: pd.Series) -> list[object]:
        return [
            FLAGS[folded] if is_flag and folded in FLAGS else _as_code(key)
            for key, folded in zip(
                texts if rule.declared else _keys(texts), fold_all(texts), strict=True
            )
        ]

    spelling = dict(zip(keys(levels), levels, strict=True))
    return [spelling.setdefault(key, text) for key, text in zip(keys(new), new, strict=True)]


def _as_code(text: str) -> str:
    """007 and 7.0 as 7."""
    code = re.fullmatch(r"0*([0-9]+)(\.0+)?", text)
    return code[1] if code else text


def _keys(levels: pd.Series) -> pd.Series:
    return fold_all(levels).where(levels.str.len() > 1, levels)  # the codes a and A may differ

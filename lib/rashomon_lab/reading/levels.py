"""Read a column as categories, so that each level has one spelling."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading.rules import Column, Rule
from rashomon_lab.reading.text import as_text, distinct, flags, fold, tidy

_MOST_SINGLES = 100  # more levels than this that occur once are rows, and no rule keeps them


def read_levels(
    cells: pd.Series,
    known: NDArray[np.bool_],
    declared: bool = False,
    found: tuple[NDArray[np.intp], list[str]] | None = None,
) -> Column:
    """Learn the levels of the `known` rows.

    Unless the column is `declared`, levels that differ only in case or typography are one, under
    their commonest spelling. `found` is `distinct(cells)`, if the caller has it.
    """
    codes, texts = found or distinct(cells)
    counts = np.bincount(codes[known], minlength=len(texts))
    spelt = [tidy(text) for text in texts]
    keys = spelt if declared else [_key(text) for text in spelt]
    commonest = {keys[k]: spelt[k] for k in np.argsort(-counts, kind="stable")[::-1].tolist()}
    names = [commonest[key] for key in keys]
    ordered = isinstance(cells.dtype, pd.CategoricalDtype) and bool(cells.cat.ordered)
    if ordered:
        renamed = dict(zip(spelt, names, strict=True))
        given = map(tidy, as_text(pd.Series(cells.cat.categories)))
        order = list(dict.fromkeys(renamed.get(level, level) for level in given if level))
    else:
        order = sorted(set(names) - {""}, key=float if cells.dtype.kind in "iuf" else None)
    places = _places(names, order)
    sizes = np.bincount(places + 1, counts, len(order) + 1)[1:]
    singles = int((sizes == 1).sum())
    least = 0 if ordered else 2 if singles > _MOST_SINGLES else 1
    levels = [order[k] for k in np.flatnonzero(sizes >= least)]
    # Good and Turing's estimate: new levels are about as common as those that were seen once.
    novelty = singles / float(sizes.sum()) if sizes.any() else 1.0
    rule = Rule("category", declared, levels=levels, ordered=ordered, novelty=novelty)
    merged = len(set(spelt)) - len(commonest)
    return Column(rule, _categorical(places[codes], order, ordered), merged=merged)


def match_levels(cells: pd.Series, rule: Rule) -> Column:
    """Spell each cell as the rule does. New levels come last, or are gaps if there is an order."""
    codes, texts = distinct(cells)
    names, usual = [tidy(text) for text in texts], {"", *rule.levels}
    if new := [name for name in names if name not in usual]:
        respelt = _respelt(new, rule)
        names = [respelt.get(name, name) for name in names]
    order = rule.levels + ([] if rule.ordered else sorted(set(names) - usual))
    places = _places(names, order)
    lost = ((places < 0) & np.array([name != "" for name in names], bool))[codes]
    values = _categorical(places[codes], order, rule.ordered)
    return Column(rule, values, cells.index[lost].tolist())


def _places(names: list[str], order: list[str]) -> NDArray[np.intp]:
    place = {name: k for k, name in enumerate(order)}
    return np.array([place.get(name, -1) for name in names], np.intp)


def _categorical(codes: NDArray[np.intp], order: list[str], ordered: bool) -> pd.Series:
    levels = pd.Index(order, dtype="str")
    return pd.Series(pd.Categorical.from_codes(codes, levels, ordered, validate=False), copy=False)


def _respelt(new: list[str], rule: Rule) -> dict[str, str]:
    """Match other letter cases, other flags, and codes that a spreadsheet took for numbers."""
    known = flags(rule.levels)
    spelt = known | flags(new) if len(rule.levels) <= 6 and {*known.values()} == {0, 1} else {}

    def key(text: str) -> object:
        return spelt[text] if text in spelt else _as_code(text if rule.declared else _key(text))

    spelling = {key(level): level for level in rule.levels}
    return {text: spelling.setdefault(key(text), text) for text in new}


def _as_code(text: str) -> str:
    """007 and 7.0 as 7."""
    code = re.fullmatch(r"0*([0-9]+)(\.0+)?", text)
    return code[1] if code else text


def _key(level: str) -> str:
    return fold(level) if len(level) > 1 else level  # codes such as "a" and "A" may differ

"""Decide whether each column holds numbers, dates or categories, and read it as such."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading import dates, numbers
from rashomon_lab.reading.conventions import Draft, Readings, settle, unread, unsettled
from rashomon_lab.reading.levels import match_levels, read_levels
from rashomon_lab.reading.rules import Column, Kind, Rule
from rashomon_lab.reading.text import NO_VALUE, among, distinct, flags, fold, quoted

_NO_NUMBER = NO_VALUE | {"none", "inf", "-inf", "infinity", "-infinity", "∞"}
_NO_ANSWER = re.compile(
    r"\W*(unk(nown)?|missing|blank|empty|nil|error|invalid|undefined|refused|declined|tb[acd]|x+"
    r"|(no|not|don't|do not|prefer not) .*|n\W?[dkr]|k\W*a|unbekannt|inconnu|desconocido|)\W*"
)
_FEW = 10  # up to this many distinct numbers, such as 1, 2 and "3 or more", are categories
_GRADES = 30  # and so are this many beside a common word, such as the K before 1 to 12
# Words, and codes such as Q7 or B12, are neither. This saves the time of trying them.
_NUMBER_OR_DATE = re.compile(r"^(?!(?:[A-Z]{1,2}|[a-z])[-_]?\d+$)\D*\d")
_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal")


def read_columns(
    columns: Mapping[Any, pd.Series],
    chosen: Mapping[str, str | None] | None = None,
    separator: str | None = None,
    *,
    like: Mapping[Any, Rule] | None = None,
    declared: Mapping[Any, Kind] | None = None,
    known: NDArray[np.bool_] | None = None,
) -> dict[Any, Column]:
    """Read each column by its rule in `like`, or else learn one from the `known` rows.

    `chosen` maps a kind to the user's convention, and `separator` is that of a text file.
    """
    chosen, like, declared = chosen or {}, like or {}, declared or {}
    drafts: dict[Any, Column | Draft] = {}
    evidence: dict[str, set[str]] = {"number": set(), "date": set()}
    for name, cells in columns.items():
        known = np.ones(len(cells), bool) if known is None else known
        draft = drafts[name] = _draft(cells, known, like.get(name), declared.get(name))
        if isinstance(draft, Draft):
            evidence[draft.kind] |= draft.evidence()
        elif separator and name in like and like[name].guessed and draft.values.count():
            raise unsettled(name, like[name].kind)
        elif separator and draft.kind == "number" and (draft.values.to_numpy()[:500] % 1 > 0).any():
            draft.rule.convention = "."  # the file's plain decimals, which came already parsed
            evidence["number"].add(".")
    read = {}
    for name, draft in drafts.items():
        if isinstance(draft, Draft):
            kind = draft.kind
            draft = settle(draft, chosen.get(kind), evidence[kind], separator, like.get(name))
        if draft.kind != "category" and known is not None:
            draft.rule.declared = name in declared
            describe(draft.rule, draft.numbers(known))
        read[name] = draft
    return read


def describe(rule: Rule, values: NDArray) -> None:
    """Note in the rule how large a column's numbers are, and whether they are a flag."""
    some = values[:: len(values) // 2000 + 1]
    if len(some := some[np.isfinite(some)].astype(float)):
        rule.size = float(np.median(some) if rule.kind == "date" else np.abs(some).mean())
        rule.flag = bool(((some == 0) | (some == 1)).all())
    elif np.isnan(values).all():
        rule.novelty = 1.0  # nothing was learnt, so nothing new can be misread


def _draft(
    cells: pd.Series, known: NDArray[np.bool_], like: Rule | None, declared: Kind | None
) -> Column | Draft:
    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: split column {cells.name!r} into two.")
    if like and like.kind == "category":
        return match_levels(cells, like)
    is_category = isinstance(cells.dtype, pd.CategoricalDtype)
    if declared == "category" or (is_category and not (like or declared)):
        return read_levels(cells, known, bool(declared))
    if cells.dtype == object and pd.api.types.infer_dtype(cells) in _NUMERIC:
        cells = cells.where(cells.notna(), np.nan).astype(float)
    if cells.dtype.kind in "mM" or (
        cells.dtype.kind in ("iufb" if like or declared else "iuf")
        and (
            (like and like.kind == "number")
            or not may_be_dates(cells.to_numpy()[:999][known[:999]])
        )
    ):
        return _typed(cells)

    free = not (like or declared)
    codes, written = found = distinct(cells)
    if free and not any(map(_NUMBER_OR_DATE.search, written)):
        return read_levels(cells, known, found=found)
    texts = pd.Series(written, dtype="str")
    counts = np.bincount(codes[known], minlength=len(texts))
    seen = texts[counts > 0]
    kinds: list[Kind] = ["date"] if _are_compact_dates(seen) else ["number", "date"]
    if free and kinds != ["date"] and _are_codes(seen, counts[counts > 0]):
        return read_levels(cells, known, found=found)
    for kind in [like.kind] if like else kinds:
        if not like and len(seen) > 50 and unread(_read(kind, seen[:50])[1]).sum() > 45:
            continue
        rule, readings = _read(kind, texts, counts > 0, like, free)
        if like and like.minutes is False and rule.minutes:
            raise ValueError(
                f"Column {cells.name!r} has values such as 12:30, which are hours in the training "
                "rows and minutes in the new rows. Write them with hours, as 0:12:30, in both."
            )
        words = unread(readings)
        valid = ~words & (counts > 0)
        words[words] = ~among(texts[words], _NO_NUMBER)
        n_values, n_words = valid.sum(), (counts[words] > 0).sum()
        share = counts[words].sum() / max(counts[valid].sum(), 1)
        if (
            like
            or (n_values > 0 and (not n_words or (declared and share <= 1)))
            or (n_values > 2 and share <= 0.01)
            or (n_values > _FEW and (n_words <= 3 or share <= 1 / 9))
        ):
            draft = Draft(rule, cells, texts, codes, counts, readings, words)
            if not (free and _has_levels(draft, n_values)):
                return draft
            break
    if declared:
        raise ValueError(
            f"Column {cells.name!r} must hold numbers or dates, but most of its cells are neither. "
            "Write them as numbers, or name another column."
        )
    return read_levels(cells, known, found=found)


def _has_levels(draft: Draft, n_values: int) -> bool:
    """Whether common words among the values have a meaning, which a gap in their place would lose.

    Among many values, one such word can be the gap, if nothing else is.
    """
    counts, meant = draft.counts, draft.words & (draft.counts >= 5)
    meant[meant] = [not _NO_ANSWER.fullmatch(fold(text)) for text in draft.texts[meant]]
    if counts[meant].sum() < max(10, counts.sum() / 100):
        return False
    gaps = counts[unread(draft.readings) & ~meant].sum()
    mixed = len(set(map(fold, draft.texts[meant]))) > 1 or gaps > counts[meant].sum() / 10
    if mixed and n_values > max(_GRADES, counts.sum() / 10):
        name = draft.cells.name
        raise ValueError(
            f"Column {name!r} holds {draft.kind}s, but often {quoted(draft.texts[meant], 3)}. If "
            f"that means a missing value, say --number {name!r} or empty those cells. If not, give "
            f"it a column of its own, or say --category {name!r}."
        )
    return bool(mixed or n_values <= _GRADES)


def _read(
    kind: Kind,
    texts: pd.Series,
    seen: NDArray[np.bool_] | None = None,
    like: Rule | None = None,
    free: bool = False,
) -> tuple[Rule, Readings]:
    """The texts' values under each convention, and what the `seen` ones show of their rule."""
    rule, seen = Rule(kind), np.ones(len(texts), bool) if seen is None else seen
    if kind == "date":
        order = like.convention if like else None
        first_year = like and (like.first_year or 1920 + int(like.size / 365.25))
        readings, rule.first_year = dates.read(texts, seen, order, first_year or None)
        return rule, readings
    rule.minutes = (like and like.minutes) or numbers.are_minutes(texts[seen])
    if rule.minutes:
        texts = numbers.with_hours(texts)
    if like and like.flag:
        spelt = flags(texts)
        texts = pd.Series([str(spelt.get(text, text)) for text in texts], dtype="str")
    readings = numbers.read(texts)
    if not (rest := unread(readings)).any():
        return rule, readings
    bounds = numbers.read(numbers.without_bounds(texts[rest]))
    # Among plain numbers 90+ is 90. Alone, <30 and >=30 are two categories.
    if not free or (~unread(bounds)).sum() < (~rest).sum():
        for mark, values in readings.items():
            values[rest] = bounds[mark]
    return rule, readings


def may_be_dates(values: NDArray) -> bool:
    """Whether the first numbers are all as large as a date such as 20240131."""
    first = values[:50][~pd.isna(values[:50])].astype(float)
    return len(first) > 0 and bool(
        ((first > 19e6) & (first < 1e8) & (first == np.rint(first))).all()
    )


def _are_compact_dates(texts: pd.Series) -> bool:
    """Whether the values are dates such as 20240131, but for a code or two that mark gaps."""
    for some in (texts[:20], texts):  # most columns fail on their first rows
        dated = some.str.fullmatch(dates.COMPACT).to_numpy(bool)
        if (~dated & ~some.str.lower().isin(NO_VALUE)).sum() > (2 if dated.sum() > _FEW else 0):
            return False
    return bool(dated.any())


def _are_codes(texts: pd.Series, counts: NDArray[np.intp]) -> bool:
    """Whether leading zeros, as in 007, are the column's habit and not a slip or two."""
    padded = texts.str.fullmatch(r"0[0-9]+").to_numpy(bool)
    if not padded.any():
        return False
    widths, n_padded = texts.str.len().to_numpy(int), counts[padded].sum()
    width, share = widths[padded].min(), n_padded / counts.sum()
    shorter = counts[texts.str.isdigit().to_numpy(bool) & (widths < width)].sum()
    often = share > 0.1 or (n_padded >= 3 and (width > 3 or share > 0.02))
    return bool(often and n_padded > shorter)


def _typed(cells: pd.Series) -> Column:
    if cells.dtype.kind == "M":
        return Column(Rule("date"), pd.Series(dates.days(cells)))
    if cells.dtype.kind == "m":
        cells = cells / pd.Timedelta(days=1)
    values = cells.to_numpy(float, na_value=np.nan)
    if (infinite := np.isinf(values)).any():
        values = np.where(infinite, np.nan, values)
    return Column(Rule("number"), pd.Series(values, copy=False))

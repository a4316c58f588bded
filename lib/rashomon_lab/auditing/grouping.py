"""Compare groups of people, none of which is so small that it points at an individual."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from rashomon_lab import metrics
from rashomon_lab.reading import Table, dates, read_table
from rashomon_lab.reading.rules import Column
from rashomon_lab.reading.text import matching
from rashomon_lab.study import judging
from rashomon_lab.study.judging import Judged

SMALLEST = 10  # people
POOLED, MISSING = "(smaller groups together)", "(missing)"
CROSS = "*"
_MOST_LEVELS = 15
_MOST_CROSSED = 40
_MOST_CODES = 15  # up to this many whole numbers, such as 1 and 2 for sex, stand for themselves


def read_with_crossed_groups(
    X: Any, y: Any, options: dict[str, Any]
) -> tuple[Table, list[tuple[str, ...]]]:
    """`read_table`, where a group such as "sex*age" names each of its columns and their cross."""
    groups = options.get("groups", ())
    names = [groups] if isinstance(groups, str) else groups
    if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
        parts = [tuple(part.strip() for part in name.split(CROSS)) for name in names]
        if crossed := [own for own in parts if len(own) > 1 and all(own)]:
            plain = [name for name, own in zip(names, parts, strict=True) if own not in crossed]
            flat = list(dict.fromkeys([*plain, *(part for own in crossed for part in own)]))
            apart: dict[str, Any] = options | {"groups": flat}
            try:
                table = read_table(X, y, **apart)
            except ValueError:
                with suppress(ValueError):  # the star may belong to a column's name
                    return read_table(X, y, **options), []
                raise
            known = list(table.groups)
            return table, [tuple(matching(part, known)[0] for part in own) for own in crossed]
    return read_table(X, y, **options), []


def all_levels(
    table: Any, crossed: Sequence[tuple[str, ...]], rows: np.ndarray, units: np.ndarray
) -> dict[str, pd.Series]:
    """The `levels` of `rows` in each of a table's groups, and in each cross of them."""
    found = {name: levels(column, rows, units) for name, column in table.groups.items()}
    for name in table.personal:  # its values are ids
        found[name] = _pooled(pd.Series(POOLED, range(len(rows)), "category"), units, 0)
    for names in crossed:
        texts = (found[name].astype(object).fillna(POOLED) for name in names)
        joined = reduce(lambda first, second: first + " and " + second, texts)
        joined = joined.mask(joined.str.contains(POOLED, regex=False), POOLED)
        found[CROSS.join(names)] = _pooled(joined.astype("category"), units, _MOST_CROSSED)
    return found


def levels(column: Column, rows: np.ndarray, units: np.ndarray) -> pd.Series:
    """The level of each of `rows`, as a category. It is NaN where even the pool is too small."""
    values = column.values.iloc[rows].reset_index(drop=True)
    if column.kind != "category":
        values = _bands(values, column.kind == "date")
    return _pooled(values, units, _MOST_LEVELS)


def figures(
    levels: pd.Series, decisions: Mapping[str, np.ndarray], rows: Judged, chosen: bool = False
) -> list[dict[str, Any]]:
    """Each level's size and its measures under each method, with the most ambiguous first."""
    found = [
        {"level": level, "n_rows": int(own.sum()), "n_people": len(pd.unique(rows.units[own]))}
        | {
            name: judging.measure(each.compress(own, 1), rows[own], chosen)
            for name, each in decisions.items()
        }
        for level, own in _members(levels, rows).items()
    ]
    first = next(iter(decisions))
    return sorted(found, key=lambda level: -level[first]["ambiguity"])  # type: ignore[index]


def gap(
    levels: pd.Series, decisions: np.ndarray, rows: Judged, chosen: bool = False
) -> dict[str, Any] | None:
    """The level that bears most ambiguity against all other rows, and whether that is chance.

    `p_value` allows for having looked at every level. If it is over 0.05, `clearest` is the level
    whose excess is least likely to be chance, if that of any is under 0.05. Where the
    models were `chosen`, only the people count as drawn by chance.
    """
    members = _members(levels, rows)
    named = {level: own for level, own in members.items() if level != POOLED}
    if len(members) < 2 or not named:
        return None
    by_row, drawn = (
        metrics.ambiguity(decisions, unbiased=True),
        decisions[:0] if chosen else decisions,
    )
    tests = [{"level": name, **_excess(own, by_row, drawn, rows)} for name, own in named.items()]
    for test in tests:
        test["p_value"] = min(1.0, len(members) * test["p_value"])
    most = max(tests, key=lambda test: (test["ambiguity"], test["n_rows"]))
    clearest = min(tests, key=lambda test: test["p_value"])
    unclear = most["p_value"] > 0.05 >= clearest["p_value"]
    return most | {"clearest": clearest if unclear else None}


def _excess(
    own: np.ndarray, by_row: np.ndarray, decisions: np.ndarray, rows: Judged
) -> dict[str, Any]:
    """One level against all other rows, with a one-sided test over people and these models."""
    m = len(decisions)
    weights = np.ones(len(own)) if rows.weights is None else rows.weights
    inside, outside = (weights * side / (weights @ side) for side in (own, ~own))
    contrast = inside - outside
    means = float(inside @ by_row), float(outside @ by_row)
    draws = np.bincount(rows.units, contrast * (by_row - np.where(own, *means)))
    # A few rows can all be alike by luck, so they count as no less varied than everyone.
    variance = max(draws @ draws, by_row.var() * (contrast @ contrast))
    if m > 2:  # the jackknife, as in `metrics.ambiguity_interval`
        without = 2 * metrics.pairs_without_each(decisions, contrast)
        variance += (m - 1) * np.var(without) / ((m - 1) * (m - 2)) ** 2
    z = contrast @ by_row / np.sqrt(variance) if variance else 0.0
    return {
        "n_rows": int(own.sum()),
        "ambiguity": means[0],
        "others": means[1],
        "p_value": float(ndtr(-z)),
    }


def _members(levels: pd.Series, rows: Judged) -> dict[str, np.ndarray]:
    """Each level's rows, unless it has none that count."""
    codes, counting = (
        levels.cat.codes.to_numpy(),
        True if rows.weights is None else rows.weights > 0,
    )
    found = {str(level): codes == k for k, level in enumerate(levels.cat.categories)}
    return {level: own for level, own in found.items() if (own & counting).any()}


def _pooled(values: pd.Series, units: np.ndarray, most: int) -> pd.Series:
    values = values.cat.set_categories([*dict.fromkeys([*values.cat.categories, MISSING, POOLED])])
    values = values.fillna(MISSING)
    people = pd.Series(units).groupby(values, observed=True).nunique()
    people = people.drop(POOLED, errors="ignore").sort_values(ascending=False, kind="stable")
    pooled = ~values.isin(people.index[people >= SMALLEST][:most])
    enough = len(pd.unique(units[pooled])) >= SMALLEST
    return values.mask(pooled, POOLED if enough else None).cat.remove_unused_categories()


def _bands(values: pd.Series, are_dates: bool) -> pd.Series:
    """Quarters of the rows, with rounded inner edges and open ends, which hide the extremes."""
    known = values.dropna().to_numpy()
    distinct = np.unique(known)
    whole = len(distinct) <= _MOST_CODES and (distinct == np.rint(distinct)).all()
    if not len(known) or (whole and not are_dates):
        names = [f"{code:.0f}" for code in distinct]
        return values.astype("category").cat.rename_categories(names)
    edges = np.quantile(known, [0.25, 0.5, 0.75], method="higher")
    if edges[0] == distinct[0] and len(distinct) > 1:  # a spike, such as zero, is a band of its own
        above = np.quantile(known[known > distinct[0]], [0, 0.5], method="higher")
        edges = np.append(edges[edges > distinct[0]], above[: 1 + (edges[-1] == distinct[0])])
    scale = np.ptp(edges) or np.ptp(distinct) or 1.0
    digits = 0 if are_dates else 1 - int(np.floor(np.log10(min(scale, abs(edges[0]) or scale))))
    edges = np.unique(np.floor(np.round(edges * 10.0**digits, 6)) / 10.0**digits)
    marks = [dates.spelt(edge) if are_dates else f"{edge:,.12g}" for edge in edges]
    under = "before" if are_dates else "under"
    names = [f"{under} {marks[0]}"]
    names += [f"{low} to {under} {high}" for low, high in zip(marks, marks[1:], strict=False)]
    names += [f"{marks[-1]} or {'later' if are_dates else 'more'}"]
    return pd.cut(values, [-np.inf, *edges, np.inf], right=False, labels=names)

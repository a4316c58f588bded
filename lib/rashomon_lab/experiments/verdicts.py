"""Judge a claim by one fixed rule, from 95% intervals over repetitions.

A claim is a set of cases, such as one comparison on one dataset. `change` and `level` give each
case an outcome, and `verdict` turns the outcomes into the claim's verdict. Records need the columns
`dataset`, `data`, `repetition`, and `method` where methods are compared.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rashomon_lab.display import tables
from rashomon_lab.display.prose import extent, listing

UNSTATED_EFFECT = 0.1  # of the baseline: the size assumed where the paper gives only a direction
# Another CPU rounds differently, which moves an interval a little. A case must survive a move of
# this share of the interval's half-width, or it is open.
ROUNDING = 0.5
_KEYS = ["dataset", "data"]

ByDataset: TypeAlias = float | Mapping[str, float] | pd.Series


class Outcome(StrEnum):
    """What one case says about the claim."""

    AGREES = "agrees"
    DISAGREES = "disagrees"
    COLLAPSED = "collapsed"
    OPEN = "open"


class Verdict(StrEnum):
    """What the cases say together."""

    HOLDS = "holds"
    CORRECTED = "holds with a correction"
    IN_PART = "holds in part"
    INCONCLUSIVE = "inconclusive"
    NOT_REPRODUCED = "not reproduced"
    FALSE = "false as printed"


def judge_change(low: float, high: float, effect: float) -> Outcome:
    """The outcome of an interval for a change that the paper puts at `effect`.

    It agrees if it lies wholly on the paper's side of zero, whatever its size. It disagrees if it
    reaches zero but stops short of `effect`. It is open if it covers both, or is missing.
    """
    if effect < 0:
        low, high, effect = -high, -low, -effect
    if not effect > 0:  # a tie, or a baseline of zero, claims no direction
        return Outcome.OPEN
    if low > 0:
        return Outcome.AGREES
    return Outcome.DISAGREES if high < effect else Outcome.OPEN


def judge_level(low: float, high: float, least: float, most: float) -> Outcome:
    """An interval agrees if it is inside [least, most], and disagrees if it is wholly outside."""
    if least <= low and high <= most:
        return Outcome.AGREES
    return Outcome.DISAGREES if high < least or low > most else Outcome.OPEN


def _each(values: ByDataset, cases: pd.DataFrame) -> list[float]:
    given = isinstance(values, Mapping | pd.Series)
    return [values[name] if given else values for name in cases["dataset"]]  # type: ignore


def _margin(cases: pd.DataFrame) -> pd.Series:
    return ROUNDING * (cases["high"] - cases["low"]) / 2


def _firmly(judge: Callable[..., Outcome], cases: pd.DataFrame, *claimed: Any) -> list[Outcome]:
    """Each case's outcome, or open if moving its interval by the margin would change that."""
    moves = [sign * _margin(cases) for sign in (-1, 0, 1)]
    tries = [map(judge, cases["low"] + move, cases["high"] + move, *claimed) for move in moves]
    return [each[0] if len(set(each)) == 1 else Outcome.OPEN for each in zip(*tries, strict=True)]


def _named(cases: pd.DataFrame, by: Sequence[str], label: str) -> pd.DataFrame:
    details = [", ".join([*map(str, row), *[label] * bool(label)]) for row in cases[[*by]].values]
    columns = [*_KEYS, "detail", "mean", "low", "high", "baseline", "repetitions", "paper"]
    return cases.assign(detail=details).reindex(columns=[*columns, "outcome"])


def change(
    records: pd.DataFrame,
    column: str,
    method: object,
    baseline: object,
    effect: ByDataset | None = None,
    *,
    rises: bool = False,
    by: Sequence[str] = (),
    across: str = "method",
    label: str = "",
) -> pd.DataFrame:
    """The cases of "`method` changes `column` by `effect`", paired with `baseline` by repetition.

    Without `effect`, the claim is a fall, or if `rises` a rise, of `UNSTATED_EFFECT`. A method that
    `tables.mark_collapsed` has marked wins nothing.
    """
    keys = [*_KEYS, *by]
    cases = tables.paired(records, column, method, baseline, keys, across=across)
    usual = records[records[across] == baseline].groupby(keys)[column].mean()
    cases = cases.join(usual.rename("baseline"), on=keys)
    if effect is None:
        effects = cases["baseline"].abs() * UNSTATED_EFFECT * (1 if rises else -1)
    else:
        effects = pd.Series(_each(effect, cases), dtype=float)
    outcomes = _firmly(judge_change, cases, effects)
    if "collapsed" in records:
        fallen = records[records[across] == method].groupby(keys)["collapsed"].any()
        outcomes = [
            Outcome.COLLAPSED if fell else outcome
            for fell, outcome in zip(
                cases.join(fallen, on=keys)["collapsed"], outcomes, strict=True
            )
        ]
    stated = [f"{size:+.4f}" + (" (assumed)" if effect is None else "") for size in effects]
    return _named(cases.assign(paper=stated, outcome=outcomes), by, label)


def level(
    records: pd.DataFrame,
    column: str,
    least: ByDataset = -np.inf,
    most: ByDataset = np.inf,
    *,
    by: Sequence[str] = (),
    exact: bool = False,
    label: str = "",
) -> pd.DataFrame:
    """The cases of "`column` lies between `least` and `most`". An `exact` value has no error."""
    cases = tables.summarise(records, column, [*_KEYS, *by])
    if exact:
        cases["low"] = cases["high"] = cases["mean"]
    ends = _each(least, cases), _each(most, cases)
    stated = [
        f"at most {b:g}"
        if a == -np.inf
        else f"at least {a:g}"
        if b == np.inf
        else extent([a, b], "g")
        for a, b in zip(*ends, strict=True)
    ]
    outcomes = _firmly(judge_level, cases, *ends)
    return _named(cases.assign(paper=stated, outcome=outcomes), by, label)


def is_stand_in(cases: pd.DataFrame) -> pd.Series:
    """Which cases come from data that is not the paper's. They never decide a verdict."""
    return cases["data"].astype(str).str.endswith("(stand-in)")


def verdict(cases: pd.DataFrame) -> Verdict:
    """The verdict on a claim. It holds in part only if at least half of its cases agree."""
    outcomes = cases.loc[~is_stand_in(cases), "outcome"]
    agree = (outcomes == Outcome.AGREES).sum()
    against = outcomes.isin([Outcome.DISAGREES, Outcome.COLLAPSED]).sum()
    if agree and 2 * agree >= len(outcomes):
        return Verdict.HOLDS if agree == len(outcomes) else Verdict.IN_PART
    return Verdict.NOT_REPRODUCED if against > agree else Verdict.INCONCLUSIVE


def where(cases: pd.DataFrame, chosen: pd.Series) -> str:
    """The datasets of the `chosen` cases, with details where only some of a dataset's are meant."""
    whole, partly = [], []
    for data, own in cases[chosen].groupby("data", sort=False):
        if len(own) == (cases["data"] == data).sum():
            whole.append(data)
        else:
            partly.append(f"{data} with {listing(own['detail'])}")
    return " and on ".join([listing(whole)] * bool(whole or not partly) + partly)


def agreeing(cases: pd.DataFrame) -> str:
    """Where the claim is borne out, in words. Stand-ins are left out, as in all these sentences."""
    cases = cases[~is_stand_in(cases)]
    return where(cases, cases["outcome"] == Outcome.AGREES)


def compared(cases: pd.DataFrame) -> str:
    """The cases of a `change` in words: "30% lower on A, and about the same on B".

    "About the same" rules out the paper's effect, and "not clearly different" does not. An
    interval that excludes zero is always told as a change, and as a close call if only just.
    """
    cases = cases[~is_stand_in(cases)].reset_index(drop=True)
    sound = cases["outcome"] != Outcome.COLLAPSED
    lower = sound & (cases["high"] < 0)
    higher = sound & (cases["low"] > 0)
    close = cases[["low", "high"]].abs().min(axis=1) <= _margin(cases)
    same = ~lower & ~higher & (cases["outcome"] == Outcome.DISAGREES)
    share = (cases["mean"] / cases["baseline"]).where(cases["baseline"] > 0)
    groups: dict[str, pd.Series] = {}
    for these, aside in ((~close, ""), (close, " (a close call)")):
        fall, rise = -share[lower & these], share[higher & these]
        less = f"{extent(fall, '.0%')} lower" if fall.notna().all() else "lower"
        more = f"{extent(1 + rise, '.1f')} times as high" if rise.notna().all() else "higher"
        groups |= {less + aside: lower & these, more + aside: higher & these}
    groups |= {"about the same": same, "not clearly different": sound & ~lower & ~higher & ~same}
    parts = [f"{how} on {where(cases, at)}" for how, at in groups.items() if at.any()]
    *most, last = parts or ["not measured on any of the paper's datasets"]
    words = f"{', '.join(most)}, and {last}" if most else last
    if sound.all():
        return words
    fallen = f"{where(cases, ~sound)} the models give nearly everyone the same answer"
    return f"{words}. On {fallen}" if parts else f"beside the point: on {fallen}"


def counted(cases: pd.DataFrame, noun: str = "cases") -> str:
    """The cases of a `level` in words: "Of 12 cells, 1 matches, 9 miss and 2 are too close..."."""
    outcomes = cases.loc[~is_stand_in(cases), "outcome"]
    words = {
        Outcome.AGREES: ("matches", "match"),
        Outcome.DISAGREES: ("misses", "miss"),
        Outcome.OPEN: ("is too close to call", "are too close to call"),
    }
    counts = {outcome: (outcomes == outcome).sum() for outcome in words}
    parts = (f"{n} {words[outcome][int(n > 1)]}" for outcome, n in counts.items() if n)
    return f"Of {len(outcomes)} {noun}, {listing(parts, 'none can be judged')}."

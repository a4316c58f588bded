"""Judge a claim by one fixed rule, from 95% intervals over repetitions.

A claim is a set of cases, such as one comparison on one dataset. `change` and `level` give each
case an outcome, and `verdict` turns the outcomes into the claim's verdict. Records need the columns
`dataset`, `data`, `repetition`, and `method` where methods are compared.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeAlias

import numpy as np
import pandas as pd

from rashomon_lab.display import tables
from rashomon_lab.display.prose import extent, listing

UNSTATED_EFFECT = 0.1  # of the baseline: the size assumed where the paper gives only a direction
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


def _named(cases: pd.DataFrame, by: Sequence[str], label: str) -> pd.DataFrame:
    details = [", ".join([*map(str, row), *[label] * bool(label)]) for row in cases[[*by]].values]
    names = [f"{data} [{d}]" if d else data for data, d in zip(cases["data"], details, strict=True)]
    columns = [*_KEYS, "case", "mean", "low", "high", "repetitions", "paper", "outcome"]
    return cases.assign(case=names)[columns]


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
    if effect is None:
        usual = records[records[across] == baseline].groupby(keys)[column].mean().rename("usual")
        effects = cases.join(usual, on=keys)["usual"].abs() * UNSTATED_EFFECT * (1 if rises else -1)
    else:
        effects = pd.Series(_each(effect, cases), dtype=float)
    outcomes = list(map(judge_change, cases["low"], cases["high"], effects))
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
    outcomes = list(map(judge_level, cases["low"], cases["high"], *ends))
    return _named(cases.assign(paper=stated, outcome=outcomes), by, label)


def is_stand_in(cases: pd.DataFrame) -> pd.Series:
    """Which cases come from data that is not the paper's. They never decide a verdict."""
    return cases["data"].astype(str).str.endswith("(stand-in)")


def verdict(cases: pd.DataFrame, corrected: pd.DataFrame | None = None) -> Verdict:
    """The verdict on a claim. `corrected` holds its cases under a stated correction."""
    outcomes = cases.loc[~is_stand_in(cases), "outcome"]
    agrees = outcomes == Outcome.AGREES
    if agrees.any() and agrees.all():
        return Verdict.HOLDS
    if corrected is not None and verdict(corrected) == Verdict.HOLDS:
        return Verdict.CORRECTED
    if agrees.any():
        return Verdict.IN_PART
    return Verdict.INCONCLUSIVE if (outcomes == Outcome.OPEN).all() else Verdict.NOT_REPRODUCED


def tally(cases: pd.DataFrame) -> str:
    """Which cases had which outcome, in words, with stand-ins apart."""

    def part(own: pd.DataFrame) -> list[str]:
        counts, groups = own["data"].value_counts(), []
        for outcome in Outcome:
            found = own[own["outcome"] == outcome]
            whole = found["data"].map(found["data"].value_counts()) == found["data"].map(counts)
            if len(found):
                groups.append(f"{outcome} on {listing(found['data'].where(whole, found['case']))}")
        return groups

    apart = is_stand_in(cases)
    text = "; ".join(part(cases[~apart])) or "no case that can decide it"
    aside = f" Apart: {'; '.join(part(cases[apart]))}." if apart.any() else ""
    return f"{text[0].upper()}{text[1:]}.{aside}"


def _words(quantity: str, cases: pd.DataFrame) -> str:
    """A few cases are spelt out with their intervals. Many are given as a range and a tally."""
    means = cases.loc[~is_stand_in(cases), "mean"].dropna()
    if not quantity:
        return tally(cases)
    spec = "z.4f" if means.abs().max() < 0.1 else "z.3f"
    if len(cases) not in (1, 2) or len(means) < len(cases):
        return f"{quantity}: {extent(means, spec)}. {tally(cases)}"
    each = zip(tables.spans(cases, spec), cases["case"], cases["outcome"], strict=True)
    return f"{quantity}: {'; '.join(f'{v} on {case}, {outcome}' for v, case, outcome in each)}."


@dataclass(frozen=True)
class Finding:
    """One row of the verdict table. `notebook` is the name of the one that shows the evidence."""

    place: str
    claim: str
    found: str
    verdict: Verdict
    notebook: str
    cases: pd.DataFrame | None = None

    @classmethod
    def measured(
        cls,
        place: str,
        claim: str,
        notebook: str,
        quantity: str,
        cases: pd.DataFrame,
        corrected: pd.DataFrame | None = None,
        correction: str = "",
    ) -> "Finding":
        """A finding whose words and verdict both come from its cases. `quantity` names them."""
        finding = cls(
            place, claim, _words(quantity, cases), verdict(cases, corrected), notebook, cases
        )
        return finding if corrected is None else finding.beside(correction, corrected)

    def beside(self, name: str, cases: pd.DataFrame) -> "Finding":
        """The same verdict, with another reading of the claim reported next to it."""
        both = pd.concat([self.cases, cases.assign(case=[f"{c}: {name}" for c in cases["case"]])])
        return replace(self, found=f"{self.found} {_words(name, cases)}", cases=both)

    def with_caveat(self, caveat: str) -> "Finding":
        """Add what a reader must know. A claim that held now holds with that correction."""
        result = Verdict.CORRECTED if self.verdict == Verdict.HOLDS else self.verdict
        return replace(self, found=f"{self.found} {caveat}", verdict=result)

    def __str__(self) -> str:
        return f"**{self.place}: {self.verdict}.** *{self.claim}* {self.found}"


def table(findings: Sequence[Finding]) -> pd.DataFrame:
    """A row for each finding, with a link that starts at the repository's root."""
    rows = [
        (
            f.place,
            f.claim,
            f.found,
            str(f.verdict),
            f"[{f.notebook[:2]}](notebooks/{f.notebook}.ipynb)",
        )
        for f in findings
    ]
    return pd.DataFrame(
        rows, columns=["Place", "The paper says", "We found", "Verdict", "Evidence"]
    )


def case_table(findings: Sequence[Finding]) -> pd.DataFrame:
    """A row for each case behind the measured findings."""
    cases = pd.concat(
        f.cases.assign(claim=f"{f.place}: {f.claim}") for f in findings if f.cases is not None
    )
    columns = {
        "Claim": cases["claim"].tolist(),
        "Case": cases["case"].tolist(),
        "Ours (95% interval)": tables.spans(cases, "z.4f"),
        "Paper": cases["paper"].tolist(),
        "Repetitions": cases["repetitions"].tolist(),
        "Outcome": cases["outcome"].map(str).tolist(),
    }
    return pd.DataFrame(columns)

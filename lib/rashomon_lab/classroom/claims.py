"""The paper's claims that a class's replication can test, each beside what the class found."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from rashomon_lab import datasets
from rashomon_lab.classroom import replication
from rashomon_lab.classroom.replication import MEASURES
from rashomon_lab.display import prose, tables
from rashomon_lab.experiments import paper

AGREES, OPPOSITE, OPEN, COLLAPSED = "agrees", "disagrees", "cannot tell", "collapsed"


class Claim(NamedTuple):
    """That `sign` times (`method` minus each rival), in `column`, is below `limit`."""

    question: str
    place: str
    says: str
    method: str
    rivals: tuple[str, ...]
    column: str = "ambiguity"
    sign: int = 1
    limit: float = 0.0


CLAIMS = [
    Claim(
        "Does the threshold rule lower ambiguity?",
        "Section 5.2 and Figure 3",
        "Eq. 12 gives less ambiguity than the most accurate threshold does, on every dataset but "
        "ACSIncome.",
        "Eq. 12",
        ("Standard",),
    ),
    Claim(
        "Does it beat an ensemble?",
        "Section 5.2 and Figure 3",
        "Eq. 12 lowers ambiguity by more than an ensemble of ten models does.",
        "Eq. 12",
        ("Ensemble at mean threshold",),
    ),
    Claim(
        "What does it cost?",
        "Section 5.2 and Figure 3",
        f"Eq. 12 always costs less accuracy than its tolerance of {paper.DELTA}.",
        "Eq. 12",
        ("Standard",),
        column="accuracy",
        sign=-1,
        limit=paper.DELTA,
    ),
    Claim(
        "Does the tilted loss lower ambiguity?",
        "Section 5.3 and Table 1",
        "The tilted loss gives less ambiguity than cross-entropy and the Brier score do, on every "
        "dataset but Bank Marketing.",
        "Tilted",
        ("Cross-entropy", "Brier"),
    ),
]


def tested(claim: Claim, theirs: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """A row for each case of the claim, from the class's results and from ours."""
    table = pd.DataFrame(_cases(claim, theirs))
    if len(ours):
        own = {case["Case"]: case["The class"] for case in _cases(claim, ours)}
        table["Our run"] = table["Case"].map(own).fillna(tables.MISSING)
    return table


def answer(table: pd.DataFrame) -> str:
    """Such as `Of the 4 cases, it agrees in 1 and cannot tell in 3.`"""
    counts = table["The class"].value_counts()
    words = {AGREES: AGREES, OPPOSITE: OPPOSITE, OPEN: OPEN, COLLAPSED: "sees a collapse"}
    if len(counts) == 1:
        return f"In all {len(table)} cases, it {words[counts.index[0]]}."
    parts = [f"{word} in {counts[outcome]}" for outcome, word in words.items() if outcome in counts]
    return f"Of the {len(table)} cases, it {prose.listing(parts)}."


def _cases(claim: Claim, rows: pd.DataFrame) -> Iterator[dict[str, str]]:
    comparison = rows.comparison[rows.method == claim.method].iloc[0]
    rows = replication.mark_collapsed(rows)
    rows = rows[rows.comparison == comparison]
    for (name, family), own in rows.groupby(["dataset", "family"], sort=False):
        own = own.set_index("repetition")
        mine = own[own.method == claim.method]
        for rival in claim.rivals:
            change = mine[MEASURES] - own.loc[own.method == rival, MEASURES]
            excess = claim.sign * change[claim.column] - claim.limit
            _, low, high = tables.interval(excess)
            outcome = np.select(
                [mine.collapsed.any(), high < 0, low > 0], [COLLAPSED, AGREES, OPPOSITE], OPEN
            )
            which = f"against {rival}" if len(claim.rivals) > 1 else family
            yield {
                "Case": f"{datasets.label(name)}, {which}",
                **replication.changes(change),
                "Students who agree": f"{(excess < 0).sum()} of {len(excess)}",
                "The class": str(outcome),
            }

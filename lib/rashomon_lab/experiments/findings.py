"""Collect the verdicts on the paper's claims, and write them out for readers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from rashomon_lab.display import tables
from rashomon_lab.experiments.verdicts import Verdict, verdict


@dataclass(frozen=True)
class Ruling:
    """A verdict, with a sentence or two on what we found and the cases behind it."""

    verdict: Verdict
    found: str
    cases: pd.DataFrame | None = None
    gist: str = ""  # the correction in a few words, for a table

    @classmethod
    def on(cls, cases: pd.DataFrame, found: str) -> "Ruling":
        """The verdict that the rule gives these cases."""
        return cls(verdict(cases), found, cases)

    def but(self, caveat: str, gist: str = "") -> "Ruling":
        """Add what a reader must know. A claim that held now holds with that correction."""
        result = Verdict.CORRECTED if self.verdict == Verdict.HOLDS else self.verdict
        return replace(self, verdict=result, found=f"{self.found} {caveat}", gist=gist)

    def cell(self, link: str) -> str:
        """The verdict as a link from the repository's root, and the gist of any correction."""
        gist = f": {self.gist}" if self.gist and self.verdict == Verdict.CORRECTED else ""
        return f"[{self.verdict}](notebooks/{link}){gist}"


@dataclass(frozen=True)
class Finding:
    """A claim, with its ruling as the paper describes its protocol and under the fitted reading.

    A claim that no reading touches has no `fitted` ruling. The links lead to the evidence, from
    the folder of the notebooks.
    """

    place: str
    claim: str
    link: str
    described: Ruling
    fitted: Ruling | None = None
    fitted_link: str = ""

    def markdown(self, folder: str = "") -> str:
        """The claim and its verdicts. `folder` leads from the page to the notebooks."""

        def told(ruling: Ruling, link: str) -> str:
            return f"**[{ruling.verdict.capitalize()}]({folder}{link}).** {ruling.found}"

        head = f"**{self.place}.** *{self.claim}*\n\n"
        if self.fitted is None:
            return f"{head}- {told(self.described, self.link)}\n"
        return (
            f"{head}- As described: {told(self.described, self.link)}\n"
            f"- Fitted reading: {told(self.fitted, self.fitted_link)}\n"
        )


def table(findings: Sequence[Finding]) -> pd.DataFrame:
    """A row for each claim. Its verdicts link to their evidence, from the repository's root."""
    rows = [
        (
            f.place,
            f.claim,
            f.described.cell(f.link),
            f.fitted.cell(f.fitted_link) if f.fitted else "the same",
        )
        for f in findings
    ]
    return pd.DataFrame(rows, columns=["Place", "The paper says", "As described", "Fitted reading"])


def case_table(findings: Sequence[Finding]) -> pd.DataFrame:
    """A row for each case behind the measured findings."""
    cases = pd.concat(
        ruling.cases.assign(claim=f"{f.place}: {f.claim}", reading=reading)
        for f in findings
        for reading, ruling in (("As described", f.described), ("Fitted", f.fitted))
        if ruling is not None and ruling.cases is not None and len(ruling.cases)
    )
    columns = {
        "Claim": cases["claim"].tolist(),
        "Reading": cases["reading"].tolist(),
        "Data": cases["data"].tolist(),
        "Case": cases["detail"].tolist(),
        "Ours (95% interval)": tables.spans(cases, "z.4f"),
        "Paper": cases["paper"].tolist(),
        "Repetitions": cases["repetitions"].tolist(),
        "Outcome": cases["outcome"].map(str).tolist(),
    }
    return pd.DataFrame(columns)

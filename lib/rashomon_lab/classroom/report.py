"""Write a class's results beside the paper's claims and ours, and the account of its hand-ins."""

import base64
import io
import re
from pathlib import Path

import jinja2
import matplotlib.pyplot as plt
import pandas as pd

from rashomon_lab import datasets
from rashomon_lab._support.files import write_whole
from rashomon_lab._support.spreadsheet import csv_text
from rashomon_lab.classroom import claims, replication
from rashomon_lab.classroom.hand_ins import printable
from rashomon_lab.classroom.merging import Merged
from rashomon_lab.classroom.replication import MEASURES
from rashomon_lab.display import plots, tables
from rashomon_lab.experiments import comparisons, paper
from rashomon_lab.study import Study
from rashomon_lab.study.parameters import PAPER_SIZES

TITLE = "# The class's replication"
_FILES = ("report.md", "hand_ins.csv", "results.csv", "report.html")
_MARKUP = re.compile(r"[\\`*_\[\]<>&$~@{}]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def check_folder(out: Path) -> None:
    """Refuse a folder in which the report would replace a file that is no earlier report's."""
    title = TITLE.removeprefix("# ").encode()
    for name in _FILES:
        page = out / (name if name.startswith("report") else _FILES[0])
        if (out / name).exists() and not (page.is_file() and title in page.read_bytes()[:500]):
            raise ValueError(f"The merge would overwrite {out / name}. Choose another --out.")


def write(merged: Merged, out: Path) -> Path:
    """Write the report, its figures and tables, and two CSV files. Returns the HTML's path."""
    theirs = replication.tidy(merged.counted.values())
    standard = replication.class_settings()
    ours = replication.ours(standard)
    results = _beside(theirs, ours)
    rules, losses = (results[results.comparison == name] for name in replication.BASELINES)

    note = f"Class: one repetition from each student, {len(merged.counted)} in all"
    if merged.settings != standard:
        note += f", with other settings than ours: {merged.settings.differences(standard)}"
    note = printable(f"{note}. Ours: {PAPER_SIZES['repetitions']} repetitions at full scale.")
    if absent := [datasets.label(n) for n in replication.DATASETS if n not in set(ours.dataset)]:
        note += f" This installation holds no records of ours for {' or '.join(absent)}."
    place = Study("quick", out, datasets=replication.DATASETS)
    for name, fig in {
        "class_figure3": comparisons.rules_figure(rules),
        "class_figure5": comparisons.losses_figure(losses),
    }.items():
        plots.save(fig, place, name, f"Means with 95% intervals. {note}")
        plt.close(fig)
    shown = {
        "class_figure3": comparisons.rules_table(rules),
        "class_table1": comparisons.losses_table(losses),
        "class_votes": votes(theirs),
    }
    for name, table in shown.items():
        tables.save(table, place, name, f"± is half of the 95% interval. {_literal(note)}")

    roster = _roster(merged)
    account = merged.account().partition("\n")[0]
    cases = [claims.tested(claim, theirs, ours) for claim in claims.CLAIMS]
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    projected = templates.get_template("report.html").render(
        claims=list(zip(claims.CLAIMS, cases, map(claims.answer, cases), strict=True)),
        rules={family: _picture(own) for family, own in rules.groupby("family", sort=False)},
        losses=_picture(losses, paper.TABLE_1.merge(losses[["dataset", "data"]].drop_duplicates())),
        shown=shown,
        note=note,
        account=account,
        roster=roster.astype(object).where(roster.notna(), ""),
    )
    page = _PAGE.format(
        title=TITLE,
        note=_literal(note),
        account=_literal(account),
        roster=_as_text(roster[roster.Status == "Merged"].drop(columns="Status")),
        left_out=_as_text(roster.loc[roster.Status != "Merged", ["File", "Status"]]),
        **{name: tables.markdown(table) for name, table in shown.items()},
    )
    rows = csv_text(theirs.rename(columns={"repetition": "seed"}))
    for name, text in zip(_FILES, (page, csv_text(roster), rows, projected), strict=True):
        write_whole(out / name, text.encode())
    return out / _FILES[-1]


def votes(rows: pd.DataFrame) -> pd.DataFrame:
    """For each method, how many students found it less ambiguous than its baseline."""
    found = []
    keys = ["dataset", "comparison", "family"]
    for (name, comparison, family), own in replication.mark_collapsed(rows).groupby(
        keys, sort=False
    ):
        baseline = replication.BASELINES[comparison]
        wide = own.pivot(index="repetition", columns="method", values="ambiguity")
        for method in own.method[own.method != baseline].unique():
            collapsed = " (collapsed)" * bool(own.collapsed[own.method == method].any())
            row = {
                "Data": datasets.label(name),
                "Family": family if comparison == "rules" else f"{family}, tuned",
                "Method": method + collapsed,
                "Lower for": f"{(wide[method] < wide[baseline]).sum()} of {len(wide)}",
            }
            mine, usual = (own[own.method == m].set_index("repetition") for m in (method, baseline))
            found.append(row | replication.changes(mine[MEASURES] - usual[MEASURES]))
    return pd.DataFrame(found)


def _picture(results: pd.DataFrame, printed: pd.DataFrame | None = None) -> str:
    """One row of panels, which stays legible on a wall, as an address for the page."""
    fig = plots.compare(results, {name: name.capitalize() for name in MEASURES}, printed)
    fig.set_size_inches(plots.WIDTH, 3.1)
    fig.savefig(png := io.BytesIO(), dpi=200, metadata={"Software": None})
    plt.close(fig)
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def _beside(theirs: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """Each dataset twice, as "Taiwan, class" and "Taiwan, ours". The two are never pooled."""
    parts = [
        rows[rows.dataset == name].assign(data=f"{datasets.label(name)}, {whose}")
        for name in replication.DATASETS
        for whose, rows in (("class", theirs), ("ours", ours))
    ]
    rows = pd.concat([part for part in parts if len(part)], ignore_index=True)
    return replication.mark_collapsed(rows, "data")


def _roster(merged: Merged) -> pd.DataFrame:
    rows = [
        {
            "File": name,
            "Name": hand_in.name,
            "Seed": hand_in.seed,
            "Platform": hand_in.platform,
            "Versions": ", ".join(
                f"{library} {hand_in.versions.get(library, '?')}"
                for library in ("rashomon-lab", "python", "torch", "lightgbm")
            ),
            "Status": "Merged",
        }
        for name, hand_in in merged.counted.items()
    ]
    rows += [{"File": name, "Status": reason} for name, reason in merged.left_out.items()]
    roster = pd.DataFrame(rows).astype({"Seed": "Int64"})
    texts = roster.columns.drop("Seed")
    return roster.assign(**{name: roster[name].fillna("").map(printable) for name in texts})


def _literal(text: str) -> str:
    """Markdown that shows the text as it is. `tables.markdown` escapes the bar itself."""
    return _MARKUP.sub(r"\\\g<0>", text)


def _as_text(table: pd.DataFrame) -> str:
    return tables.markdown(table.astype(str).map(_literal)) if len(table) else "None.\n"


_PAGE = """{title}

{account}

{note}

± is half of the 95% interval over repetitions. A method is *collapsed* if it keeps under half of
its baseline's recall on either class. Its low ambiguity is then no achievement.

## Figure 3: threshold rules and ensembles

![Ambiguity, accuracy and recall under each rule, the class's and ours](figures/class_figure3.png)

{class_figure3}
## Table 1: tuned networks under three losses

{class_table1}
![The same table as a picture, with the paper's values as hollow markers](figures/class_figure5.png)

## Would one student have known?

Each method against its baseline, Standard or Cross-entropy, within each hand-in. "Lower for" counts
the students who found less ambiguity (Definition 2.2).

{class_votes}
## Merged

{roster}
## Left out

{left_out}"""

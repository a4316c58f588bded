"""Turn per-repetition records into tables with intervals, and save them.

`records` is a tidy DataFrame with columns `data`, `method`, `repetition` and the measurements.
Intervals are Student's t over repetitions. Repetitions split one dataset again and again, so an
interval describes that dataset and not a fresh sample from its population.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from rashomon_lab import metrics
from rashomon_lab.display import sheets
from rashomon_lab.display.sheets import MISSING, Cell
from rashomon_lab.display.sheets import markdown as markdown

# The measures' columns that lie between 0 and 1, as their intervals must.
SHARES = {"ambiguity", "unbiased", "worst_case", "accuracy", "recall", "specificity", "brier"}
SHARES |= {"positive_rate", "threshold", "threshold_spread", "concentration", "share_above"}
SHARES |= {"error", "most", "least"}


class Destination(Protocol):
    """What saving needs from a `Study`: its folder, and a sentence on its scale."""

    @property
    def out(self) -> Path: ...

    @property
    def scale(self) -> str: ...


def figure_path(study: Destination, name: str, suffix: str) -> Path:
    """Where a study keeps the figure or table `name`. The folder is made if it is missing."""
    folder = Path(study.out) / "figures"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{name}.{suffix}"


def interval(values: ArrayLike, confidence: float = 0.95) -> metrics.Interval:
    """The mean and its t interval. Missing values are left out, and one value has no interval."""
    values = np.asarray(values, dtype=np.float64)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return metrics.Interval(float(values[0]) if len(values) else np.nan, np.nan, np.nan)
    mean = float(values.mean())
    error = values.std(ddof=1) / np.sqrt(len(values))
    half = float(stdtrit(len(values) - 1, (1 + confidence) / 2) * error)
    return metrics.Interval(mean, mean - half, mean + half)


def _keys(by: str | Sequence[str]) -> list[str]:
    return [by] if isinstance(by, str) else list(by)


def _check_one_each(records: pd.DataFrame, keys: list[str]) -> None:
    """Rows of one repetition are not independent: counting them apart would narrow an interval."""
    if records.duplicated([*keys, "repetition"]).any():
        raise ValueError(
            f"A repetition has several rows for the same {', '.join(keys)}. "
            "Select one of them, or add the column that tells them apart to `by`."
        )


def summarise(
    records: pd.DataFrame, column: str, by: str | Sequence[str] = ("data", "method")
) -> pd.DataFrame:
    """One row for each group of `by`, with `mean`, `low`, `high` (95%) and `repetitions`.

    The interval of one of the `SHARES` ends at 0 and 1, unless the records are `differences`.
    """
    keys = _keys(by)
    _check_one_each(records, keys)
    rows = [
        (*key, *interval(group[column]), group[column].count())
        for key, group in records.groupby(keys, sort=False, observed=True)
    ]
    summary = pd.DataFrame(rows, columns=[*keys, "mean", "low", "high", "repetitions"])
    is_share = column in SHARES and records[column].dropna().between(0, 1).all()
    if is_share and not records.attrs.get("signed"):
        summary[["low", "high"]] = summary[["low", "high"]].clip(0, 1)
    return summary


def differences(
    records: pd.DataFrame,
    column: str,
    method: object,
    baseline: object,
    by: str | Sequence[str] = "data",
    across: str = "method",
) -> pd.DataFrame:
    """Records in which `column` is `method` minus `baseline`, for repetitions that hold both.

    `across` names the column in which the two are found.
    """
    keys, sides = _keys(by), []
    for name in (method, baseline):
        side = records[records[across] == name]
        if side.empty:
            raise ValueError(f"No {across} is {name!r}. There are {records[across].unique()}.")
        _check_one_each(side, keys)
        sides.append(side[[*keys, "repetition", column]])
    pairs = sides[0].merge(sides[1], on=[*keys, "repetition"], suffixes=("", " of baseline"))
    pairs[column] -= pairs.pop(f"{column} of baseline")
    pairs.attrs["signed"] = True
    return pairs


def paired(
    records: pd.DataFrame,
    column: str,
    method: object,
    baseline: object,
    by: str | Sequence[str] = "data",
    ratio: bool = False,
    across: str = "method",
) -> pd.DataFrame:
    """The `differences` between `method` and `baseline`, summarised as by `summarise`.

    With `ratio` it is `method` over `baseline`, averaged on the log scale, and a group in which
    either is ever zero has no ratio.
    """
    if ratio:
        zero = (records[column] <= 0) & records[across].isin([method, baseline])
        spoilt = records.assign(zero=zero).groupby(_keys(by))["zero"].transform("any")
        usable = records[column].where(~spoilt.to_numpy() & (records[column] > 0).to_numpy())
        records = records.assign(**{column: np.log(usable)})
    result = summarise(differences(records, column, method, baseline, by, across), column, by)
    if ratio:
        result[["mean", "low", "high"]] = np.exp(result[["mean", "low", "high"]])
    return result


def pick(records: pd.DataFrame, labels: Mapping[str, tuple[str, str]]) -> pd.DataFrame:
    """Make methods out of threshold rules: `labels` maps a new name to a (method, rule)."""
    chosen = [
        records[(records["method"] == method) & (records["rule"] == rule)].assign(method=label)
        for label, (method, rule) in labels.items()
    ]
    return pd.concat(chosen, ignore_index=True)


def mark_collapsed(
    records: pd.DataFrame, standard: str, by: str | Sequence[str] = "data"
) -> pd.DataFrame:
    """Add a `collapsed` column: each method's mean recalls, judged against those of `standard`."""
    keys, recalls = _keys(by), ["recall", "specificity"]
    reference = records[records["method"] == standard].groupby(keys, observed=True)[recalls].mean()
    if reference.empty:
        raise ValueError(f"No method is {standard!r}. There are {records['method'].unique()}.")
    own = records.groupby([*keys, "method"], observed=True)[recalls].transform("mean")
    usual = records[keys].join(reference, on=keys)
    return records.assign(
        collapsed=metrics.collapsed(own.recall, own.specificity, usual.recall, usual.specificity)
    )


def plus_minus(mean: float, high: float, digits: int = 3) -> str:
    """Text such as `0.817 ± 0.002`, or the mean alone where there is no interval."""
    if np.isnan(mean):
        return MISSING
    return f"{mean:z.{digits}f}" + ("" if np.isnan(high) else f" ± {high - mean:.{digits}f}")


def span(mean: float, low: float, high: float, spec: str = "+z.4f") -> str:
    """Text such as `-0.0020 (-0.0031 to -0.0009)`, for an interval that may not be symmetric."""
    if np.isnan(mean):
        return MISSING
    return f"{mean:{spec}}" + (f" ({low:{spec}} to {high:{spec}})" if low < high else "")


def spans(summary: pd.DataFrame, spec: str = "+z.4f") -> list[str]:
    """`span` for each row of a table from `summarise` or `paired`."""
    return [span(row.mean, row.low, row.high, spec) for row in summary.itertuples()]


def overview(
    records: pd.DataFrame,
    columns: Mapping[str, str],
    by: Sequence[str] = ("data", "method"),
    digits: int = 3,
) -> pd.DataFrame:
    """A table to read: mean ± half of the 95% interval for each of `columns` (name: heading).

    An interval that was cut at 0 or 1 is given by its ends. If the records have been through
    `mark_collapsed`, a collapsed method says so after its name.
    """

    def cell(mean: float, low: float, high: float) -> Cell:
        cut = abs(low + high - 2 * mean) > 1e-9 * abs(mean)
        text = span(mean, low, high, f"z.{digits}f") if cut else plus_minus(mean, high, digits)
        return Cell(text).of(mean, low=low, high=high)

    summaries = {heading: summarise(records, column, by) for column, heading in columns.items()}
    table = next(iter(summaries.values()))[list(by)].copy()
    if "collapsed" in records and "method" in by:
        fallen = records.groupby(list(by), sort=False, observed=True)["collapsed"].any()
        names = [
            Cell(f"{name}{sheets.COLLAPSED * bool(fell)}").of(name, collapsed=fell)
            for name, fell in zip(table["method"].astype(str), fallen, strict=True)
        ]
        table["method"] = pd.Series(names, dtype=object)
    table = table.rename(columns=str.capitalize)
    for heading, own in summaries.items():
        table[heading] = pd.Series(map(cell, own["mean"], own["low"], own["high"]), dtype=object)
    first_seen = pd.factorize(table.iloc[:, 0])[0]
    return table.iloc[np.argsort(first_seen, kind="stable")].reset_index(drop=True)


def show(frame: pd.DataFrame, note: str = "") -> pd.DataFrame:
    """The frame as a notebook should show it: with no `NaN`, whole counts, and a note under it."""
    noted = sheets.Noted(frame)
    noted.note = note
    return noted


def save(
    frame: pd.DataFrame, study: Destination, name: str, note: str | None = None
) -> pd.DataFrame:
    """Write `name` as CSV, Markdown and LaTeX (booktabs), and return the frame to `show`.

    A named index is written as columns. The `note` goes under the table, and is the study's scale
    unless given. Numbers keep six significant digits, so round first for fewer. The CSV holds
    numbers, with the ends of intervals in columns of their own.
    """
    note = study.scale if note is None else note
    texts = {
        "csv": sheets.csv(frame),
        "md": markdown(frame) + (f"\n{note}\n" if note else ""),
        "tex": sheets.latex(frame, note),
    }
    for suffix, text in texts.items():
        figure_path(study, name, suffix).write_text(text, encoding="utf-8", newline="\n")
    return show(frame, note)

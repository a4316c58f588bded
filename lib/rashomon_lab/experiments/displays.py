"""Tables and figures that set one method against the others, with its price beside its gain."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from rashomon_lab.display import plots, tables
from rashomon_lab.palette import GREY, INDIGO

BY = ["family", "data"]
RATIOS = ["unbiased", "unbiased_flagging", "unbiased_own", "seconds"]  # of `contest.judge`
CHANGES = ["accuracy", "recall", "auc", "brier", "accuracy_own", "recall_own"]
# What a method may lose before it has paid for its steadiness: heading, scale, format, allowance.
GUARDS = {
    "accuracy": ("Accuracy (points)", 100, "+z.2f", -0.003),
    "recall": ("Recall", 1, "+z.3f", -0.03),
    "brier": ("Brier score", 1, "+z.4f", 0.002),
}


def times_lower(records: pd.DataFrame, method: str, baseline: str) -> pd.DataFrame:
    """The baseline's unbiased ambiguity over the method's, by `family` and `data`."""
    return tables.paired(records, "unbiased", baseline, method, BY, ratio=True)


def geometric_means(ratios: pd.DataFrame) -> pd.Series:
    """Each family's geometric mean of `times_lower`, over real data, if each has a ratio."""
    real = ratios[~ratios["data"].str.contains("stand-in")]
    logs = np.log(real["mean"]).groupby(real["family"], sort=False)
    return np.exp(logs.agg(lambda own: own.mean(skipna=False)))


def scorecard(records: pd.DataFrame, method: str, baseline: str) -> pd.DataFrame:
    """How many times lower the method's ambiguity is, and its change in each of `GUARDS`.

    The last column names any guard whose mean change is worse than its allowance, and says
    "clearly" where the whole 95% interval is.
    """
    ratios = times_lower(records, method, baseline)
    card = ratios[BY].rename(columns=str.capitalize)
    for name in (baseline, method):
        means = tables.summarise(records[records["method"] == name], "unbiased", BY)
        card[name] = [f"{value:.4f}" for value in ratios[BY].merge(means)["mean"]]
    card["Times lower"] = tables.spans(ratios, ".1f")
    beyond = pd.Series("", index=card.index)
    for column, (heading, scale, spec, allowance) in GUARDS.items():
        change = tables.paired(records, column, method, baseline, BY)
        card[heading] = [f"{scale * value:{spec}}" for value in change["mean"]]
        worse = change[["mean", "low", "high"]] / allowance > 1
        words = np.where(worse.all(axis=1), f"{column} clearly, ", f"{column}, ")
        beyond += np.where(worse["mean"], words, "")
    card["Beyond allowance"] = beyond.str.removesuffix(", ")
    overall = geometric_means(ratios).map(lambda x: tables.span(x, np.nan, np.nan, ".2f"))
    last = overall.rename("Times lower").rename_axis("Family").reset_index()
    card = pd.concat([card, last.assign(Data="Geometric mean")]).fillna("")
    return card.iloc[np.argsort(pd.factorize(card["Family"])[0], kind="stable")].set_index(
        ["Family", "Data"]
    )


def against(records: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Each other method of a contest beside `reference`, with a row for each `method` and `data`.

    `RATIOS` are the method's over the reference's, and missing where either is zero. `CHANGES` are
    the method's minus the reference's, with accuracy in points.
    """
    means = records.groupby(["method", "data"], sort=False)[RATIOS + CHANGES].mean()
    ours, others = means.loc[reference], means.drop(reference)
    ratios = others[RATIOS].div(ours[RATIOS], level="data").replace([0, np.inf], np.nan)
    changes = others[CHANGES].sub(ours[CHANGES], level="data")
    changes[["accuracy", "accuracy_own"]] *= 100
    return ratios.join(changes).reset_index()


def best_rival(rivals: pd.DataFrame, allowance: float = 0.3) -> pd.DataFrame:
    """Of rows from `against`, each table's steadiest that loses at most so many points."""
    level = rivals[rivals["accuracy"] >= -allowance].dropna(subset="unbiased")
    return level.sort_values("unbiased", kind="stable").drop_duplicates("data")


def averaged(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each method's `mean` over tables, geometric for `RATIOS`, with a 95% `low` and `high`."""
    ratio = column in RATIOS
    values = (np.log(rows[column]) if ratio else rows[column]).groupby(rows["method"], sort=False)
    found = {method: tuple(tables.interval(own)) for method, own in values}
    frame = pd.DataFrame(found, index=["mean", "low", "high"]).T
    return np.exp(frame) if ratio else frame


def in_brief(rows: pd.DataFrame, columns: Mapping[str, tuple[str, str]]) -> pd.DataFrame:
    """A table of `averaged` columns (name: heading and format). Ambiguity gets its interval."""
    table = pd.DataFrame({"Tables": rows.groupby("method", sort=False)["unbiased"].count()})
    for column, (heading, spec) in columns.items():
        means = averaged(rows, column)
        shown = means if column.startswith("unbiased") else means.assign(low=np.nan)
        table[heading] = tables.spans(shown, spec)
    return table.rename_axis("Method")


def spread(rows: pd.DataFrame, columns: Mapping[str, str]) -> Figure:
    """A panel for each of `columns` (name: axis label), with a dot for each row of `against`."""
    methods = list(rows["method"].unique())
    fig, axes = plots.panels(1, len(columns), 1.3 + 0.32 * len(methods), sharey=True)
    for ax, (column, label) in zip(axes, columns.items(), strict=True):
        means, heights = averaged(rows, column), np.arange(len(methods))
        dots = rows[column], rows["method"].map(methods.index)
        ax.plot(*dots, ".", color=GREY, alpha=0.4, mew=0, ms=8, label="One table")
        ax.hlines(heights, means["low"], means["high"], color=INDIGO, zorder=3)
        ax.plot(means["mean"], heights, "D", color=INDIGO, label="Mean, with its 95% interval")
        ax.axvline(int(column in RATIOS), color="black", linewidth=1)
        ax.set_xlabel(label)
        ax.xaxis.set_major_locator(MaxNLocator(5))
        if column in RATIOS:
            ax.set_xscale("log")
            ax.xaxis.set(major_locator=LogLocator(2), minor_locator=NullLocator())
            ax.xaxis.set_major_formatter("{x:g}")
    axes[0].set_yticks(heights, methods)
    axes[0].set_ylim(len(methods) - 0.5, -0.5)
    plots.legend(fig)
    return fig

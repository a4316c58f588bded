"""Tables and figures that set one method against the others, with its price beside its gain."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rashomon_lab.display import plots, tables
from rashomon_lab.palette import looks

BY = ["family", "data"]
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
    """Each family's geometric mean of `times_lower`. It is missing if any of its ratios is."""
    logs = np.log(ratios["mean"]).groupby(ratios["family"], sort=False)
    return np.exp(logs.mean(skipna=False))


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


def in_brief(records: pd.DataFrame, method: str, baseline: str) -> pd.DataFrame:
    """A scorecard of many tables as one row a family, with the training time beside it."""
    ratios, card = times_lower(records, method, baseline), scorecard(records, method, baseline)
    seconds = records.pivot_table("seconds", BY, "method")
    changes = {name: tables.paired(records, name, method, baseline, BY) for name in GUARDS}
    overall, rows = geometric_means(ratios.dropna(subset="mean")), {}
    for family, own in ratios.groupby("family", sort=False):
        known, beyond = own["mean"].dropna(), card.loc[family, "Beyond allowance"]
        fits = seconds.loc[family, method] / seconds.loc[family, baseline]
        row = {"Tables": len(own), "Times lower": f"{overall.get(family, np.nan):.2f}"}
        row |= {"Under 1.3": int((known < 1.3).sum()), "No ratio": len(own) - len(known)}
        for name, (heading, scale, spec, _) in GUARDS.items():
            change = changes[name].loc[changes[name]["family"] == family, "mean"]
            row[heading] = f"{scale * change.median():{spec}}"
        row["Beyond allowance"] = f"{(beyond != '').sum()} ({beyond.str.contains('clearly').sum()})"
        rows[family] = row | {"Fits": f"{fits.median():.1f} ({fits.max():.1f})"}
    return pd.DataFrame(rows).T.rename_axis("Family")


def trade_offs(records: pd.DataFrame, cost: pd.DataFrame) -> Figure:
    """Ambiguity against accuracy and against recall: a row a dataset, two panels a family.

    `cost` holds each `family`, `data` and `method`'s `fits`, which sets its marker's area.
    """
    keys, look = [*BY, "method"], looks(records["method"])
    columns = ["unbiased", "accuracy", "recall", "collapsed"]
    means = records.groupby(keys, sort=False)[columns].mean().reset_index().merge(cost, "left")
    data, families = list(means["data"].unique()), list(means["family"].unique())
    height = 1.2 + 1.9 * len(data)
    fig, axes = plots.panels(len(data), 2 * len(families), height, squeeze=False)
    for (family, name), own in means.groupby(BY, sort=False):
        pair = axes[data.index(name), 2 * families.index(family) :][:2]
        for ax, column in zip(pair, ("accuracy", "recall"), strict=True):
            for row in own.itertuples():
                size = 7 * np.sqrt(np.clip(np.nan_to_num(row.fits, nan=1), 0.5, 12))
                style = look[row.method] | {"linestyle": "none", "alpha": 0.8, "mew": 0}
                x = getattr(row, column)
                ax.plot(x, row.unbiased, ms=size, zorder=3 - size / 100, **style)
                ax.plot([], [], ms=8, label=row.method, **style)
                if row.collapsed:
                    ax.plot(x, row.unbiased, label="Collapsed", zorder=4, **plots.COLLAPSED)
            top = own["unbiased"].max() or 1
            ax.set(xlabel=f"Test {column}", ylim=(-0.08 * top, 1.15 * top))
            ax.margins(x=0.18)
            ax.xaxis.set_major_locator(MaxNLocator(3))
        pair[0].set_ylabel("Ambiguity")
        pair[0].set_title(f"{family}, {name}", loc="left", weight="bold")
        pair[1].tick_params(labelleft=False)
    plots.legend(fig, columns=5)
    return fig

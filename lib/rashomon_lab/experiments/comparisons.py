"""The paper's two comparisons, of threshold rules and of tuned losses: their methods and displays.

The notebooks and a class's replication both call these, so that they run the same experiment and
draw it alike.
"""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from rashomon_lab.display import plots, tables
from rashomon_lab.experiments import paper
from rashomon_lab.study import Measure, Study, measures

# Each method of Section 5.2 as (single models or ensembles, threshold rule).
RULES = {
    "Standard": ("one", "max_accuracy"),
    "Eq. 12": ("one", "eq12"),
    "Ensemble at 0.5": ("many", "half"),
    "Ensemble at mean threshold": ("many", "max_accuracy"),
}
_QUALITY = {"accuracy": "Test accuracy", "recall": "Test recall"}


def by_family(
    study: Study, measure: Measure, variants: Mapping[str, dict[str, Any]], **options: Any
) -> pd.DataFrame:
    """`Study.records` of the same `variants` for each model family, with a column `family`."""
    frames = []
    for model, family in plots.FAMILIES.items():
        methods = {label: {"model": model} | own for label, own in variants.items()}
        frames.append(study.records(measure, methods, **options).assign(family=family))
    return pd.concat(frames, ignore_index=True)


def every_rule(study: Study, ensemble: int, delta: float, gamma: float) -> pd.DataFrame:
    """Records of single models ("one") and ensembles ("many") under each rule, by `family`."""
    variants = {"one": {}, "many": {"ensemble": ensemble}}
    return by_family(study, measures.summary, variants, delta=delta, gamma=gamma)


def rules_figure(results: pd.DataFrame) -> Figure:
    """A row of panels for each `family`: ambiguity under both definitions, accuracy and recall."""
    columns = plots.DEFINITIONS | _QUALITY
    height = 1.8 + 1.5 * results.data.nunique()
    fig, axes = plots.panels(2, len(columns), height=height, sharex="col", sharey="row")
    for row, (family, own) in zip(axes, results.groupby("family", sort=False), strict=True):
        for ax, (column, label) in zip(row, columns.items(), strict=True):
            plots.dots(ax, own, column)
            ax.set_xlabel(label)
            ax.tick_params(labelbottom=True)
        row[0].set_title(family, loc="left", weight="bold")
    plots.legend(fig, columns=5)
    return fig


def rules_table(results: pd.DataFrame) -> pd.DataFrame:
    """The numbers of `rules_figure`."""
    together = results.sort_values("family", key=lambda c: pd.factorize(c)[0], kind="stable")
    return tables.overview(together, plots.DEFINITIONS | _QUALITY, by=["data", "family", "method"])


def tuned_losses(s: float) -> dict[str, dict[str, Any]]:
    """The methods of Section 5.3, for `Study.records`."""
    return {
        "Cross-entropy": {"procedure": "tune"},
        "Brier": {"procedure": "tune", "loss": "brier"},
        "Tilted": {"procedure": "tune", "loss": "tilted", "s": s},
    }


def losses_figure(results: pd.DataFrame) -> Figure:
    """Ambiguity, accuracy and recall under each loss, with the paper's as hollow markers."""
    printed = paper.TABLE_1.merge(results[["dataset", "data"]].drop_duplicates())
    fig = plots.compare(results, {"ambiguity": plots.DEFINITIONS["ambiguity"]} | _QUALITY, printed)
    fig.axes[0].axvline(0, color="0.8")
    return fig


def losses_table(results: pd.DataFrame) -> pd.DataFrame:
    """The numbers of `losses_figure`, and the accuracy of always giving the commoner answer."""
    both = results.merge(paper.TABLE_1, "left", ["dataset", "method"], suffixes=("", "_paper"))
    ours = {"accuracy": "Accuracy", "ambiguity": "Ambiguity", "recall": "Recall"}
    table = tables.overview(both, ours).rename(columns={"Method": "Loss"})
    means = both.groupby(["data", "method"], sort=False).mean(numeric_only=True).reset_index()
    means = means.iloc[pd.factorize(means.data)[0].argsort(kind="stable")].reset_index(drop=True)

    def printed(column: str) -> list[str]:
        return [tables.plus_minus(value, float("nan")) for value in means[column]]

    table.insert(3, "Accuracy (paper)", printed("accuracy_paper"))
    table.insert(5, "Ambiguity (paper)", printed("ambiguity_paper"))
    table["Constant accuracy"] = printed("constant_accuracy")
    return table

"""Compare methods across datasets and model families, and draw the results.

The notebooks say which methods to compare. A class's replication draws with the same functions.
"""

import inspect
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from rashomon_lab.display import plots, tables
from rashomon_lab.experiments import paper
from rashomon_lab.study import Measure, Study, measures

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


def under_rules(
    study: Study,
    methods: Mapping[str, dict[str, Any]],
    models: Iterable[str] = ("mlp",),
    measure: Measure = measures.summary,
    **options: Any,
) -> pd.DataFrame:
    """`Study.records` of each method under its threshold rule, for each of `models` as `family`.

    A method is `train_many`'s settings, and may name a "rule" of `measures.under_rule`. The default
    is "max_accuracy". A method with a "model" of its own stands unchanged in every family.
    """
    usual = inspect.signature(measure).parameters["rules"].default
    frames = []
    for model, (label, method) in itertools.product(models, methods.items()):
        settings = {"model": model} | method
        rule = settings.pop("rule", "max_accuracy")
        # Methods that differ only in their rule then share one record.
        rules = usual if rule in usual else [rule]
        found = study.records(measure, {label: settings}, rules=rules, **options)
        if len(found):
            frames.append(found[found.rule == rule].assign(family=plots.FAMILIES[model]))
    return pd.concat(frames, ignore_index=True)


def rules_figure(results: pd.DataFrame) -> Figure:
    """A row of panels for each `family`: ambiguity under both definitions, accuracy and recall."""
    columns = plots.DEFINITIONS | _QUALITY
    rows = results.family.nunique()
    height = 0.4 + rows * (0.9 + 0.18 * results.method.nunique() * results.data.nunique())
    fig, axes = plots.panels(rows, len(columns), height, sharex="col", sharey="row", squeeze=False)
    for row, (family, own) in zip(axes, results.groupby("family", sort=False), strict=True):
        for ax, (column, label) in zip(row, columns.items(), strict=True):
            plots.dots(ax, own, column)
            ax.set_xlabel(label)
            ax.tick_params(labelbottom=True)
        row[0].set_title(family, loc="left", weight="bold")
    plots.legend(fig, columns=3 if results.method.nunique() > 4 else 5)
    return fig


def rules_table(results: pd.DataFrame) -> pd.DataFrame:
    """The numbers of `rules_figure`."""
    together = results.sort_values("family", key=lambda c: pd.factorize(c)[0], kind="stable")
    return tables.overview(together, plots.DEFINITIONS | _QUALITY, by=["data", "family", "method"])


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

    if means.accuracy_paper.notna().any():
        table.insert(3, "Accuracy (paper)", printed("accuracy_paper"))
        table.insert(5, "Ambiguity (paper)", printed("ambiguity_paper"))
    if "constant_accuracy" in means:
        table["Constant accuracy"] = printed("constant_accuracy")
    return table

"""Readings of the paper: ways to fill in what its protocol leaves open, and their results."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rashomon_lab.display import tables
from rashomon_lab.experiments import paper
from rashomon_lab.experiments.comparisons import under_rules
from rashomon_lab.study import Measure, Study, measures

Methods = Mapping[str, dict[str, Any]]


@dataclass(frozen=True)
class Reading:
    """One way to run the paper's experiments. The defaults are the protocol as it is described."""

    weighted: tuple[str, ...] = ()  # the losses in which the two classes weigh the same
    rule: str = "max_accuracy"  # the standard threshold, or "half" or "balanced"
    epsilon: float | None = None  # of Eq. 2's filter. None keeps every run
    misread: bool = False  # whether Adult has the labels that give the paper's base rate

    def applied(self, method: dict[str, Any]) -> dict[str, Any]:
        """A method of `under_rules`, with this reading's class weights and threshold.

        Eq. 12 uses the accuracy for which the standard threshold is best. For a model with class
        weights, 0.5 is best for balanced accuracy.
        """
        weighted = method.get("loss", "cross_entropy") in self.weighted
        rule = method.get("rule", self.rule)
        if rule == "eq12" and (self.rule == "balanced" or (self.rule == "half" and weighted)):
            rule = "eq12_balanced"
        return method | {"rule": rule} | ({"class_weight": "balanced"} if weighted else {})

    def results(
        self,
        study: Study,
        methods: Methods,
        datasets: Sequence[str],
        models: Iterable[str] = ("mlp",),
        repetitions: int | None = None,
    ) -> pd.DataFrame:
        """The records of `methods` under this reading, with a column `collapsed`."""
        if self == Reading():  # the records of the other notebooks
            found = self._records(study, methods, datasets, models, repetitions, measures.summary)
            return self._marked(found, methods)
        each = self.under_each_filter(study, methods, datasets, models, repetitions)
        if self.epsilon not in each:
            raise ValueError(f"epsilon={self.epsilon} is not measured. Use one of {list(each)}.")
        return each[self.epsilon]

    def under_each_filter(
        self,
        study: Study,
        methods: Methods,
        datasets: Sequence[str],
        models: Iterable[str] = ("mlp",),
        repetitions: int | None = None,
    ) -> dict[float | None, pd.DataFrame]:
        """`results` for every ε that `measures.filtered` holds, in place of this reading's own."""
        found = self._records(study, methods, datasets, models, repetitions, measures.filtered)
        return {
            None if pd.isna(epsilon) else epsilon: self._marked(own, methods)
            for epsilon, own in found.groupby("epsilon", dropna=False)
        }

    def source(self, dataset: str) -> str:
        """The catalog's name for what this reading takes one of the paper's datasets to be."""
        return "adult_misread" if self.misread and dataset == "adult" else dataset

    def _records(
        self,
        study: Study,
        methods: Methods,
        datasets: Sequence[str],
        models: Iterable[str],
        repetitions: int | None,
        measure: Measure,
    ) -> pd.DataFrame:
        applied = {label: self.applied(method) for label, method in methods.items()}
        which = {"datasets": [self.source(name) for name in datasets], "repetitions": repetitions}
        return under_usual_names(under_rules(study, applied, models, measure, **which))

    def _marked(self, found: pd.DataFrame, methods: Methods) -> pd.DataFrame:
        """Weights raise recall on purpose, so each method is judged among those alike."""
        weighted = {label: "class_weight" in self.applied(own) for label, own in methods.items()}
        return pd.concat(
            tables.mark_collapsed(own, own.method.iloc[0], ["data", "family"])
            for _, own in found.groupby(found.method.map(weighted))
        ).sort_index()


def under_usual_names(records: pd.DataFrame) -> pd.DataFrame:
    """Records of altered datasets, named so that they meet the paper's numbers."""
    names = {"adult_misread": "adult", "bank_duration": "bank"}
    return records.replace({"dataset": names, "data": {"Adult, labels misread": "Adult (misread)"}})


def misses(results: pd.DataFrame) -> pd.DataFrame:
    """For each `data` and `method` of Table 1, how far our mean accuracy and ambiguity are off."""
    columns = ["accuracy", "ambiguity"]
    ours = results.groupby(["dataset", "data", "method"], sort=False)[columns].mean().reset_index()
    both = ours.merge(paper.TABLE_1, on=["dataset", "method"], suffixes=("", "_paper"))
    return both[["dataset", "data", "method"]].assign(
        **{column: (both[column] - both[f"{column}_paper"]).abs() for column in columns}
    )

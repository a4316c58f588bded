"""An audit's outcome: the votes, and the summary and tables that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rashomon_lab import metrics
from rashomon_lab._support.arrays import repeated
from rashomon_lab.auditing import findings, grouping
from rashomon_lab.auditing.halves import Halves
from rashomon_lab.auditing.users import Users
from rashomon_lab.estimators import BoostedClassifier, NetworkClassifier
from rashomon_lab.model_set import ModelSet
from rashomon_lab.reading import Table
from rashomon_lab.study import judging
from rashomon_lab.study.judging import Judged

FORMAT = "rashomon-lab audit 1"
STANDARD = {"lightgbm": BoostedClassifier, "mlp": NetworkClassifier}


@dataclass(frozen=True)
class Design:
    """What was trained, and where it was cut."""

    model: str
    n_models: int
    seed: int
    threshold: float | None
    flag_rate: float | None
    matched_rate: float | None  # set when the steady models flag as many as the user's estimator
    rare_recall: float | None  # set when the standard's own rule found too few, forcing `flag_rate`
    users: Users | None  # the user's estimator, if it stands for the standard procedure
    classes: tuple[Any, ...]  # those of the table, as the user's data has them
    crossed: list[tuple[str, ...]]  # groups whose levels are also compared in combination


@dataclass(repr=False, eq=False)
class Result:
    """Each method's votes on the table's rows, followed by any new rows, and their measures.

    Every ambiguity here is the unbiased form: the chance that two different runs disagree.
    """

    table: Table
    design: Design
    halves: Halves
    votes: dict[str, ModelSet]
    flag_rates: dict[str, float]  # the share of the latest training rows that each method flags
    before_refresh: dict[str, ModelSet]  # the votes of the same runs, with a tenth fewer rows
    new_ids: pd.Series | None
    refreshes: list[dict[str, Any]]  # what a plain and a steady refresh change in each period

    @cached_property
    def measured(self) -> np.ndarray:
        """The numbers of the rows that have both votes and a label. All figures describe these."""
        return np.flatnonzero(self.halves.judged & (self.halves.y >= 0))

    @cached_property
    def judged(self) -> Judged:
        """Their people, labels and weights."""
        rows, halves = self.measured, self.halves
        return Judged(
            halves.units[rows], halves.y[rows], halves.data.weights_of(rows), self.table.several
        )

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The figures of `summary.json`. They depend on the data, not on how it was saved."""
        table, design, methods = self.table, self.design, self._methods()
        decisions = {name: own.choices[:, self.measured] for name, own in self.votes.items()}
        levels = grouping.all_levels(table, design.crossed, self.measured, self.judged.units)
        return {
            "format": FORMAT,
            "n_rows": len(table.labels),
            "n_unlabelled": len(table.labels) - len(table.y),
            "n_too_early": len(table.y) - len(self.measured),
            "n_predicted": 0 if self.new_ids is None else len(self.new_ids),
            "target": table.target,
            "positive": table.positive or None,
            "negative": table.negative or None,
            "classes": list(table.classes),
            **findings.outcomes(self.judged),
            "numeric": [name for name, c in table.columns.items() if c.kind != "category"],
            "categorical": [name for name, c in table.columns.items() if c.kind == "category"],
            "dropped": list(table.dropped),
            "giveaways": table.giveaways,
            "time": None if table.times is None else str(table.times.name),
            "weight": None if table.weights is None else str(table.weights.name),
            "model": design.model,
            "n_models": design.n_models,
            "seed": design.seed,
            "threshold": design.threshold and float(design.threshold),
            "flag_rate": design.flag_rate and float(design.flag_rate),
            "rare_outcome": design.rare_recall is not None,
            "recommended": findings.recommend(methods),
            "methods": methods,
            "groups": {
                n: grouping.figures(own, decisions, self.judged) for n, own in levels.items()
            },
            "group_gaps": {
                name: grouping.gap(own, decisions["standard"], self.judged)
                for name, own in levels.items()
            },
            "refreshes": self.refreshes,
            "predicted": None if self.new_ids is None else self._predicted(),
        }

    @property
    def methods(self) -> pd.DataFrame:
        """The methods side by side, one to a row."""
        return pd.DataFrame(list(self.summary["methods"].values()), list(self.votes))

    @property
    def rows(self) -> pd.DataFrame:
        """For each input row and method: its votes, and its score with a range for a new model."""
        return self._rows(self.table.ids, slice(len(self.table.labels)))

    @property
    def predictions(self) -> pd.DataFrame | None:
        """The same for the rows of `predict`."""
        new = slice(len(self.table.labels), None)
        return None if self.new_ids is None else self._rows(self.new_ids, new)

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        """The standard and the steady models at each of 101 shared thresholds, for two classes."""
        if self.table.several:
            return {}
        rows, m = self.measured, self.design.n_models
        if (weights := self.judged.weights) is not None:  # repeat each row as often as it counts
            rows = rows[repeated(weights, 200_000)]
        scores = {n: own.scores[:, rows] for n, own in self.votes.items() if n != "threshold"}
        grid, y = findings.threshold_grid(scores["standard"]), self.halves.y[rows]
        curves = {n: pd.DataFrame(metrics.sweep(own, y, grid)) for n, own in scores.items()}
        return {n: own.assign(ambiguity=own.ambiguity * m / (m - 1)) for n, own in curves.items()}

    def _methods(self) -> dict[str, dict[str, Any]]:
        rows, judges, methods = self.measured, self.halves.judges[:, self.measured], {}
        classes = self.table.several
        for name, votes in self.votes.items():
            decisions = votes.choices[:, rows]
            methods[name] = findings.describe(votes.scores[:, rows], decisions, judges, self.judged)
            cut = np.median(votes.thresholds, axis=0).tolist()
            methods[name]["threshold"] = dict(zip(classes, cut, strict=True)) if classes else cut
            if name in self.before_refresh:
                changed = decisions != self.before_refresh[name].choices[:, rows]
                methods[name]["refresh"] = self.judged.mean(changed.mean(axis=0))
        standard, design = methods["standard"], self.design
        fixed_point = design.threshold is not None or design.flag_rate is not None
        if design.matched_rate is not None:
            moved = abs(methods["threshold"]["positive_rate"] - standard["positive_rate"])
            fixed_point |= moved > findings.SAME_RATE
        for name, method in methods.items():
            lost = findings.given_up(method, standard)
            method |= {"collapsed": bool(lost)} | ({"given_up": lost} if classes else {})
            method["objection"] = findings.objection(name, methods, fixed_point)
        return methods

    def _predicted(self) -> dict[str, dict[str, Any]]:
        new = {n: own.choices[:, len(self.table.labels) :] for n, own in self.votes.items()}
        rows = Judged(np.arange(new["standard"].shape[1]), classes=self.table.several)
        return {
            name: judging.measure(own, rows) | findings.counts(own) for name, own in new.items()
        }

    def _rows(self, ids: pd.Series, rows: slice) -> pd.DataFrame:
        columns: dict[str, np.ndarray] = {}
        for name, votes in self.votes.items():
            decisions = votes.choices[:, rows]
            columns |= findings.vote_columns(decisions, self.table.several, f"{name}_")
            columns[f"{name}_ambiguity"] = metrics.ambiguity(decisions, unbiased=True)
            columns[f"{name}_certified"] = metrics.certificate(decisions).certified
        for name in [name for name in self.votes if name != "threshold"]:
            scores = self.votes[name].scores
            if self.table.several:  # those of each row's leading class
                leader = metrics.majority(self.votes[name].choices)[0].astype(np.intp)
                scores = scores[:, np.arange(len(leader)), leader]
            ends = np.round(findings.score_range(scores[:, rows], scores[:, self.measured]), 6)
            columns |= dict(
                zip((f"{name}_{x}" for x in ("score", "low", "high")), ends, strict=True)
            )
        frame = pd.DataFrame(columns)
        if not (judged := self.halves.judged[rows]).all():
            flags = dict.fromkeys(frame.select_dtypes(bool), "boolean")
            frame = frame.astype(flags)[judged].reindex(frame.index)
        return pd.concat([ids, frame], axis="columns")

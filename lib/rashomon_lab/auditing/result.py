"""An audit's outcome: the votes, and the summary and tables that follow from them."""

import os
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rashomon_lab import metrics
from rashomon_lab.auditing import findings, grouping
from rashomon_lab.auditing.learners import Users
from rashomon_lab.auditing.voting import Votes
from rashomon_lab.reading import Table

FORMAT = "rashomon-lab audit 1"


@dataclass(frozen=True)
class Design:
    """What was trained, and where it was cut."""

    model: str
    n_models: int
    seed: int
    threshold: float | None
    flag_rate: float | None
    rare_recall: float | None  # set when the standard's own rule found too few, forcing `flag_rate`
    users: Users | None  # the user's estimator, if it stands for the standard procedure


@dataclass(repr=False, eq=False)
class Audit:
    """What `audit` returns. It prints as a short answer, and shows as a report in Jupyter.

    Every ambiguity here is the unbiased form: the chance that two different runs disagree.
    """

    table: Table
    design: Design
    votes: dict[str, Votes]
    folds: np.ndarray  # (n_labelled,): the fold of each labelled row
    new_ids: pd.Series | None

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The figures of `summary.json`. They depend on the data, not on how it was saved."""
        table, design = self.table, self.design
        methods = {
            name: findings.describe(*self._labelled(name), table.y, self.folds, table.together)
            | {"threshold": float(np.median(votes.cuts))}
            for name, votes in self.votes.items()
        }
        fixed_point = design.threshold is not None or design.flag_rate is not None
        standard = methods["standard"]["recall"], methods["standard"]["specificity"]
        for name, method in methods.items():
            method["collapsed"] = bool(
                metrics.collapsed(method["recall"], method["specificity"], *standard)
            )
            method["objection"] = findings.objection(name, methods, fixed_point)
        return {
            "format": FORMAT,
            "n_rows": len(table.labels),
            "n_unlabelled": len(table.labels) - len(table.y),
            "n_predicted": 0 if self.new_ids is None else len(self.new_ids),
            "target": table.target,
            "positive": table.positive,
            "negative": table.negative,
            "base_rate": float(table.y.mean()),
            "constant_accuracy": metrics.constant_accuracy(table.y),
            "numeric": [name for name, c in table.columns.items() if c.kind != "category"],
            "categorical": [name for name, c in table.columns.items() if c.kind == "category"],
            "dropped": list(table.dropped),
            "giveaways": table.giveaways,
            "model": design.model,
            "n_models": design.n_models,
            "seed": design.seed,
            "threshold": design.threshold and float(design.threshold),
            "flag_rate": design.flag_rate and float(design.flag_rate),
            "rare_outcome": design.rare_recall is not None,
            "recommended": findings.recommend(methods),
            "methods": methods,
            "groups": {name: self._group(name) for name in table.groups},
        }

    @property
    def methods(self) -> pd.DataFrame:
        """The methods side by side, one to a row."""
        return pd.DataFrame(list(self.summary["methods"].values()), list(self.votes))

    @property
    def rows(self) -> pd.DataFrame:
        """For each input row and method: the share of yes votes, ambiguity and certificate."""
        return self._rows(self.table.ids, slice(len(self.table.labels)))

    @property
    def predictions(self) -> pd.DataFrame | None:
        """The same for the rows of `predict`."""
        new = slice(len(self.table.labels), None)
        return None if self.new_ids is None else self._rows(self.new_ids, new)

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        """The standard and the steady models at each of 101 shared thresholds."""
        scores = {name: self._labelled(name)[0] for name in self.votes if name != "threshold"}
        grid = findings.threshold_grid(scores["standard"])
        return {name: findings.curve(each, self.table.y, grid) for name, each in scores.items()}

    @property
    def code(self) -> str | None:
        """Python that trains the recommended model on all labelled rows, as `model`."""
        return _report().training_code(self)

    def save(self, folder: str | os.PathLike) -> list[Path]:
        """Write report.html, summary.json, rows.csv and any predictions.csv, all or none."""
        return _report().save(self, Path(folder))

    def __repr__(self) -> str:
        return _report().text(self)

    def _repr_html_(self) -> str:
        return _report().html(self, whole_page=False)

    def _labelled(self, method: str) -> tuple[np.ndarray, np.ndarray]:
        rows, votes = np.flatnonzero(self.table.labelled), self.votes[method]
        return votes.scores[:, rows], votes.decisions[:, rows]

    def _group(self, column: str) -> list[dict[str, Any]]:
        levels = grouping.levels(self.table.groups[column], self.table.labelled)
        decisions, y = {name: self._labelled(name)[1] for name in self.votes}, self.table.y
        return [
            {"level": level, "n_rows": int(rows.sum())}
            | {name: findings.measure(each[:, rows], y[rows]) for name, each in decisions.items()}
            for level in levels.cat.categories
            if (rows := (levels == level).to_numpy()).any()
        ]

    def _rows(self, ids: pd.Series, rows: slice) -> pd.DataFrame:
        columns: dict[str, np.ndarray] = {}
        for name, votes in self.votes.items():
            decisions = votes.decisions[:, rows]
            columns[f"{name}_share"] = decisions.mean(axis=0)
            columns[f"{name}_ambiguity"] = metrics.ambiguity(decisions, unbiased=True)
            columns[f"{name}_certified"] = metrics.certificate(decisions).certified
        return pd.concat([ids, pd.DataFrame(columns)], axis="columns")


def _report() -> Any:
    """The report is built on audits, so an audit reaches for it only when asked to show itself."""
    return import_module("rashomon_lab.auditing.report")

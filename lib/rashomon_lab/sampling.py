"""Which rows and seeds each fit gets. All of it follows from the fit's identity alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rashomon_lab.settings import Settings


@dataclass(frozen=True)
class Data:
    """Training rows. Rows with the same number in `units` are never split apart."""

    X: Any  # (n_rows, n_features) float32 or, for a user's estimator, the table as it was given
    y: np.ndarray  # (n_rows,): each row's place in `classes`
    units: np.ndarray | None = None  # (n_rows,) whole numbers
    blocks: Sequence[slice] = ()  # the columns that one-hot code each category
    rated: Sequence[int] = ()  # the columns of level numbers, which each run turns into rates
    classes: Sequence[Any] = (0, 1)  # the labels that a user's estimator gets
    drawn: np.ndarray | None = None  # (n_runs, n_rows): each run's rows, if they are set in advance
    weights: np.ndarray | None = None  # (n_rows,): how much each row counts, with a mean near 1

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def counting(self, rows: np.ndarray) -> np.ndarray:
        """Those of `rows` whose weight is above zero. No model gets the others."""
        return rows if self.weights is None else rows[self.weights[rows] > 0]

    def weights_of(self, rows: np.ndarray) -> np.ndarray | None:
        """The weights of some rows, or None if all rows count alike."""
        return None if self.weights is None else self.weights[rows]

    def take(self, rows: np.ndarray) -> "Data":
        """Some of the rows, as data of their own."""
        units = None if self.units is None else self.units[rows]
        X, y, weights = take(self.X, rows), self.y[rows], self.weights_of(rows)
        return replace(self, X=X, y=y, units=units, weights=weights, drawn=None)


def take(X: Any, rows: np.ndarray) -> Any:
    """Some rows of an array, a list, a sparse matrix or any library's data frame."""
    if isinstance(X, np.ndarray):
        return X[rows]
    from sklearn.utils import _safe_indexing

    return _safe_indexing(X, rows)


@dataclass(frozen=True)
class Job:
    """One fit: tuning trial `trial` of ensemble member `member` of run `run`."""

    settings: Settings
    run: int = 0
    member: int = 0
    trial: int = 0

    def rng(self, source: str) -> np.random.Generator:
        """This job's own stream for one source of randomness, restarted at each call.

        A run's members share its "rows", and a member's trials share its "split". Methods with
        one seed draw the same streams, which pairs them. Different runs share nothing.
        """
        run = 0 if source in self.settings.fixed else self.run
        member = 0 if source == "rows" else self.member
        trial = 0 if source in ("rows", "split", "tuning") else self.trial
        key = (run, member, trial, *source.encode())
        return np.random.default_rng(np.random.SeedSequence(self.settings.seed, spawn_key=key))

    def rows(self, data: Data) -> np.ndarray:
        """The sorted rows that this job's run may look at: all of them, or its random half."""
        if data.drawn is not None:
            return data.counting(np.flatnonzero(data.drawn[self.run]))
        rows = data.counting(np.arange(len(data.y)))
        if self.settings.protocol == "same":
            return rows
        unit, holds = _units(data, rows)
        n_units, rng = holds.shape[1], self.rng("rows")
        while True:  # `check_classes` ensures that a half with two of each class exists
            half = rng.permutation(n_units) < n_units // 2
            if (holds & half).sum(1).min() >= 2:
                return rows[half[unit]]

    def folds(self, data: Data) -> tuple[np.ndarray, np.ndarray]:
        """The run's rows, and the one of five stratified folds in which each lies."""
        rows = self.rows(data)
        return rows, folds(data, rows, 5, self.rng("split"))

    def split(self, data: Data) -> tuple[np.ndarray, np.ndarray]:
        """The run's rows as a training 80% and a stratified validation 20%."""
        rows, fold = self.folds(data)
        return rows[fold != 2], rows[fold == 2]


def folds(data: Data, rows: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """A stratified fold number for each of `rows`: shuffle each class, then deal them out."""
    unit, holds = _units(data, rows)
    if len(holds) == 2:  # all no, mixed, all yes
        kinds = holds[1].astype(np.int8) - holds[0]
    else:  # a unit goes with the rarest class that it holds
        kinds = holds[np.argsort(holds.sum(1), kind="stable")].argmax(0).astype(np.int8)
    order = rng.permutation(len(kinds))
    order = order[np.argsort(kinds[order], kind="stable")]
    fold = np.empty(len(kinds), dtype=int)
    fold[order] = np.arange(len(kinds)) % n_folds
    return fold[unit]


def check_classes(data: Data, settings: Settings) -> None:
    """Refuse data whose rarer class could not reach every run's training rows."""
    counts, protocol = class_counts(data, np.arange(len(data.y))), settings.protocol
    halved = 4 if len(counts) == 2 else 8  # or few halves would have two of every class
    needed = halved if protocol != "same" else 1 if settings.procedure == "whole" else 2
    if counts.min() < needed:
        what = ("row" if data.units is None else "group") + "s" * int(counts.min() != 1)
        task = "training" if protocol == "same" else f"protocol={protocol!r}"
        name = (
            counts.argmin() if len(counts) == 2 else repr(str(data.classes[int(counts.argmin())]))
        )
        raise ValueError(
            f"Class {name} has {counts.min()} {what}, but {task} needs "
            f"at least {needed} of each class."
        )


def class_counts(data: Data, rows: np.ndarray) -> np.ndarray:
    """How many of the units of `rows` hold a row of each class."""
    return _units(data, data.counting(rows))[1].sum(1)


def _units(data: Data, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's unit, from 0, and which classes each unit holds, (n_classes, n_units)."""
    unit = np.arange(len(rows))
    if data.units is not None:
        unit = np.unique(data.units[rows], return_inverse=True)[1]
    holds = np.zeros((data.n_classes, unit.max(initial=-1) + 1), dtype=bool)
    holds[data.y[rows].astype(np.intp), unit] = True
    return unit, holds

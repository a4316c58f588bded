"""Cross-fitting: every row is judged by the same number of models, none of which saw it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from joblib import delayed, effective_n_jobs

from rashomon_lab import sampling
from rashomon_lab._support import progress
from rashomon_lab.auditing.learners import Fold, Learner, Run
from rashomon_lab.reading import Table
from rashomon_lab.training import workers

N_FOLDS = 5
MIN_PER_CLASS = 10  # two for each fold, and four in an average run's half of the other folds


class Votes(NamedTuple):
    """One method's verdicts on the table's rows, followed by any new rows."""

    scores: np.ndarray  # (n_models, n_rows) in [0, 1]
    decisions: np.ndarray  # (n_models, n_rows) of booleans
    cuts: np.ndarray  # (N_FOLDS, n_models): each model's threshold
    seconds: float  # CPU time that training took


@dataclass
class Runs:
    """A learner's runs on each fold, and the rows that each fold judges."""

    runs: list[list[Run]]
    judged: list[np.ndarray]

    @property
    def flag_cuts(self) -> np.ndarray:
        return self._each("flag_cut")

    @property
    def low_ambiguity_cuts(self) -> np.ndarray:
        return self._each("low_ambiguity_cut")

    def votes(self, cuts: np.ndarray | float | None = None) -> Votes:
        """The votes at the given cuts, or under the learner's own rule."""
        chosen = self._each("own_cut")
        chosen[:] = chosen if cuts is None else cuts
        shape = (chosen.shape[1], sum(map(len, self.judged)))
        scores, decisions = np.empty(shape, np.float32), np.empty(shape, bool)
        for runs, rows, fold_cuts in zip(self.runs, self.judged, chosen, strict=True):
            for k, run in enumerate(runs):
                scores[k, rows] = run.scores
                decisions[k, rows] = run.decisions if cuts is None else run.scores > fold_cuts[k]
        return Votes(scores, decisions, chosen, float(self._each("seconds").sum()))

    def _each(self, name: str) -> np.ndarray:
        return np.array([[getattr(run, name) for run in runs] for runs in self.runs], dtype=float)


class CrossFit:
    """Stratified folds of the labelled rows. The first fold's models judge all the other rows."""

    def __init__(self, table: Table, n_models: int, seed: int, n_jobs: int) -> None:
        _check_counts(table)
        self.n_models = n_models
        self.n_jobs = min(effective_n_jobs(n_jobs), N_FOLDS * -(-n_models // 5))  # one a stack
        self.labelled, self.y = np.flatnonzero(table.labelled), table.y
        self.units = table.together if table.joined_by else None
        dealing, *self.seeds = np.random.SeedSequence(seed).generate_state(1 + N_FOLDS).tolist()
        data, rows = sampling.Data(np.empty(0), self.y, self.units), np.arange(len(self.y))
        self.folds = sampling.folds(data, rows, N_FOLDS, np.random.default_rng(dealing))

    def run(self, learner: Learner, description: str, flag_rate: float | None) -> Runs:
        """Train `n_models` runs for each fold. Every learner gets the same folds and halves."""
        fold_of = np.zeros(len(learner.features), dtype=int)
        fold_of[self.labelled] = self.folds
        folds = [
            Fold(
                training=self.labelled[others],
                judged=np.flatnonzero(fold_of == k),
                y=self.y[others],
                units=None if self.units is None else self.units[others],
                n_models=self.n_models,
                seed=self.seeds[k],
            )
            for k, others in enumerate(self.folds != np.arange(N_FOLDS)[:, None])
        ]
        calls = (delayed(task)() for fold in folds for task in learner.tasks(fold, flag_rate))
        pool = workers.pool(self.n_jobs, learner.family, return_as="generator")
        done: list[Run] = []
        with progress.bar(N_FOLDS * self.n_models, f"{description} models") as bar:
            for runs in pool(calls):
                done += runs
                bar.update(len(runs))
        by_fold = [done[k * self.n_models : (k + 1) * self.n_models] for k in range(N_FOLDS)]
        return Runs(by_fold, [fold.judged for fold in folds])


def _check_counts(table: Table) -> None:
    for label, name in ((1, table.positive), (0, table.negative)):
        rows = table.y == label
        separate = len(np.unique(table.together[rows]))
        if separate < MIN_PER_CLASS:
            joined = " or ".join(table.joined_by)
            counted = f", counting as one the rows that {joined}" if separate < rows.sum() else ""
            raise ValueError(
                f"The number of rows with {table.target} = {name!r} is {separate}{counted}. "
                f"Five folds need at least {MIN_PER_CLASS} of each class: add more such rows."
            )

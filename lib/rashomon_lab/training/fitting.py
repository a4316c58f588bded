"""The one way to fit: `fit_stack` trains a stack of jobs, and `threshold_of` cuts a run."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from rashomon_lab import procedures, thresholds
from rashomon_lab._support.threads import one_thread
from rashomon_lab.encoding import rate_levels
from rashomon_lab.encoding.levels import Rates
from rashomon_lab.model_set import Validation, choose_threshold
from rashomon_lab.procedures import Fit, Predictor
from rashomon_lab.sampling import Data, Job, take
from rashomon_lab.settings import OWN, Settings
from rashomon_lab.training.problem import Problem

LIBRARIES = {"mlp": "torch", "lightgbm": "lightgbm", OWN: "sklearn"}


@dataclass(frozen=True)
class Rated:
    """A model behind the rates that its run learnt for categories of many levels."""

    rates: Rates
    model: Predictor

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Scores in [0, 1], as the model gives them."""
        return self.model.predict(self.rates(X))


def fit_stack(data: Data, jobs: Sequence[Job]) -> list[Fit]:
    """Train one stack. Every model of this package, and every user's estimator, is fitted here."""
    settings = jobs[0].settings
    procedure = procedures.find(settings)
    with nullcontext() if settings.family == OWN else one_thread():
        if not data.rated:
            return procedure.fit(data, jobs)
        fits = []
        for _, group in groupby(jobs, lambda job: (job.run, job.member)):
            trials = list(group)  # they share a split, and so their rates
            rates, X = rate_levels(data, trials[0])
            own = procedure.fit(replace(data, X=X, rated=()), trials)
            fits += [replace(fit, model=Rated(rates, fit.model)) for fit in own]
        return fits


def threshold_of(fit: Fit, settings: Settings) -> Any:
    """Where a model decides: at its own threshold, its procedure's, or the most accurate one.

    With more than two classes the default is to choose the highest score, with offsets of 0.
    """
    if fit.validation_scores.ndim == 2:
        return np.zeros(fit.validation_scores.shape[1]) if fit.threshold is None else fit.threshold
    rule = getattr(procedures.find(settings), "THRESHOLD", thresholds.max_accuracy)
    # In the precision in which they are stored, so that `with_thresholds` would agree. A run
    # that diverged has no scores, and `best_trials` passes it over.
    scores = np.nan_to_num(fit.validation_scores.astype(np.float32)).astype(float)
    validation = Validation(
        scores, fit.validation_labels, fit.validation_loss, fit.validation_weights
    )
    return choose_threshold(rule if fit.threshold is None else fit.threshold, [validation])


def train_and_score(jobs: Sequence[Job], problem: Problem) -> dict[str, np.ndarray]:
    """What a worker does. The results are plain arrays, with a row or a stretch for each job."""
    settings, X = jobs[0].settings, problem.X_test
    procedures.find(settings)
    __import__(LIBRARIES[settings.family])  # imports are not part of training time
    started = time.thread_time()
    fits = fit_stack(problem.data, jobs)
    seconds = time.thread_time() - started

    def answers(method: str, dtype: type, *shape: int) -> np.ndarray:
        if problem.asked is None:
            return np.array([getattr(fit.model, method)(X) for fit in fits], dtype=dtype)
        found: np.ndarray = np.zeros((len(jobs), problem.asked.shape[1], *shape), dtype=dtype)
        for own, job, fit in zip(found, jobs, fits, strict=True):
            if len(rows := np.flatnonzero(problem.asked[job.run])):
                own[rows] = getattr(fit.model, method)(take(X, rows))
        return found

    by_class = fits[0].validation_scores.shape[1:]
    kind = np.int8 if by_class else bool
    weights = [fit.validation_weights for fit in fits if fit.validation_weights is not None]
    return {
        **({"validation_weights": np.concatenate(weights)} if weights else {}),
        "scores": answers("predict", np.float32, *by_class),
        **({"decided": answers("decide", kind)} if settings.procedure == "whole" else {}),
        "thresholds": np.array([threshold_of(fit, settings) for fit in fits]),
        "losses": np.array([fit.validation_loss for fit in fits]),
        "validation_scores": np.concatenate([f.validation_scores for f in fits], dtype=np.float32),
        "validation_labels": np.concatenate([f.validation_labels for f in fits]).astype(np.int8),
        "validation_sizes": np.array([len(fit.validation_labels) for fit in fits]),
        "seconds": np.array(seconds),
    }

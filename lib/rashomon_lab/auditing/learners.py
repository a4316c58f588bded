"""What an audit retrains: one of this package's procedures, or the user's own estimator.

A learner turns one fold into tasks. A task trains a few runs, each on its own half of the fold's
training rows, and returns what they say about rows that they never saw.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing
from threadpoolctl import threadpool_limits

from rashomon_lab import procedures, thresholds
from rashomon_lab.encoding import Encoder
from rashomon_lab.estimators.common import positive_scores
from rashomon_lab.estimators.thresholded import guarded_low_ambiguity, nearest_flag_rate
from rashomon_lab.reading import Table, limits
from rashomon_lab.reading.text import distinct_names, matching, tidy
from rashomon_lab.sampling import Data, Job
from rashomon_lab.settings import Settings
from rashomon_lab.training.planning import best_trials, plan


class Fold(NamedTuple):
    """Row numbers to train on and to judge. New rows are numbered after the table's."""

    training: np.ndarray
    judged: np.ndarray
    y: np.ndarray  # the labels of the training rows
    units: np.ndarray | None  # and which of them stay together
    n_models: int
    seed: int


class Run(NamedTuple):
    """One model on a fold's judged rows. None of its three cuts has seen those rows."""

    scores: np.ndarray  # (n_judged,)
    decisions: np.ndarray  # (n_judged,) under the procedure's own rule
    own_cut: float
    low_ambiguity_cut: float
    flag_cut: float
    seconds: float  # CPU time that training took


Task = Callable[[], list[Run]]


class Learner(Protocol):
    features: Any  # the table's rows, then any new rows
    family: str  # torch and LightGBM must not share a worker
    has_scores: bool

    def tasks(self, fold: Fold, flag_rate: float | None) -> Iterator[Task]:
        """Picklable tasks that give the fold's runs, in order."""


class BuiltIn:
    """The procedure of one of this package's estimators, on rows that are encoded once a fold."""

    has_scores = True

    def __init__(self, estimator: Any, table: Table, new: pd.DataFrame | None) -> None:
        self.estimator, self.family = estimator, estimator.settings(0).model
        self.features = table.features if new is None else pd.concat([table.features, new])

    def tasks(self, fold: Fold, flag_rate: float | None) -> Iterator[Task]:
        training = self.features.iloc[fold.training]
        encoder = Encoder().fit(training)
        width = len(encoder.get_feature_names_out())
        limits.check_size(size=4 * width * len(self.features), once="encoded")
        data = Data(encoder.transform(training), fold.y, fold.units)
        judged = encoder.transform(self.features.iloc[fold.judged])
        settings = self.estimator.settings(len(fold.y) // 2)
        for jobs in plan(_resampled(settings, fold)):
            yield partial(_train_stack, jobs, data, judged, flag_rate)


class Users:
    """A scikit-learn classifier, given the columns and labels as the user passed them."""

    family = "the user's"

    def __init__(
        self, estimator: Any, X: Any, table: Table, predict: Any, new: Any, needs_scores: bool
    ) -> None:
        fits = hasattr(estimator, "fit") and not isinstance(estimator, type | FrozenEstimator)
        if not (fits and hasattr(estimator, "predict")) or _is_regressor(estimator):
            raise ValueError(
                f"`estimator` is a {type(estimator).__name__}, but a classifier that can be "
                "refitted is needed, such as `LogisticRegression()` or a pipeline that ends in one."
            )
        self.estimator = estimator
        self.has_scores = any(hasattr(estimator, m) for m in ("predict_proba", "decision_function"))
        if needs_scores and not hasattr(estimator, "predict_proba"):
            raise ValueError(
                "`estimator` has no `predict_proba`, so a threshold on probabilities means nothing "
                "to it. Give `flag_rate`, or wrap it in `CalibratedClassifierCV`."
            )
        self.as_given = not isinstance(X, Table | str | os.PathLike)
        self.left_out: list[Any] = []
        self.classes = np.array([0, 1])  # the negative and the positive label, as it gets them
        if not self.as_given:
            X, predict = table.features, new
        else:
            X, predict = self._take(X, table, predict)
        if predict is not None:
            X = pd.concat([X, predict]) if isinstance(X, pd.DataFrame) else np.vstack([X, predict])
        self.features = X

    def _take(self, X: Any, table: Table, predict: Any) -> tuple[Any, Any]:
        """Set the user's own labels, and return their rows without the columns that have a role."""
        target = table.options["target"]
        if isinstance(X, pd.DataFrame):
            names = distinct_names([tidy(str(name)) for name in X.columns])
            own_name = dict(zip(names, X.columns, strict=True))
            target = X[own_name[matching(target, names)[0]]] if isinstance(target, str) else target
            self.left_out = [own_name[name] for name in table.set_aside]
            X = X.drop(columns=self.left_out)
        if predict is not None and isinstance(X, pd.DataFrame):
            if missing := [name for name in X if name not in getattr(predict, "columns", ())]:
                raise ValueError(f"`predict` must be a DataFrame with the columns {missing} of X.")
            predict = predict[X.columns]
        firsts = [int(np.argmax(table.labels == label)) for label in (0, 1)]
        self.classes = np.array(np.ravel(np.asarray(target, dtype=object))[firsts].tolist())
        return X if isinstance(X, pd.DataFrame) else np.asarray(X), predict

    def tasks(self, fold: Fold, flag_rate: float | None) -> Iterator[Task]:
        X, judged = (_safe_indexing(self.features, rows) for rows in (fold.training, fold.judged))
        data = Data(X, fold.y, fold.units)
        for run in range(fold.n_models):
            job = Job(_resampled(Settings(), fold), run)
            yield partial(_train_users, self.estimator, self.classes, job, data, judged, flag_rate)


def _is_regressor(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)


def _resampled(settings: Settings, fold: Fold) -> Settings:
    return replace(settings, protocol="resampled", n_models=fold.n_models, seed=fold.seed)


def _train_stack(
    jobs: Sequence[Job], data: Data, judged: np.ndarray, flag_rate: float | None
) -> list[Run]:
    procedure = procedures.find(jobs[0].settings)
    __import__("torch" if jobs[0].settings.model == "mlp" else "lightgbm")  # is no training time
    started = time.thread_time()
    with threadpool_limits(1):  # as in a worker, since rounding depends on the number of threads
        fits = procedure.fit(data, jobs)
    seconds = (time.thread_time() - started) / len(jobs)
    best_trials((job, fit.validation_loss) for job, fit in zip(jobs, fits, strict=True))
    fixed, runs = getattr(procedure, "THRESHOLD", None), []
    for job, fit in zip(jobs, fits, strict=True):
        validation = fit.validation_scores, fit.validation_labels
        cut = thresholds.max_accuracy(*validation) if fixed is None else fixed
        low = guarded_low_ambiguity(*validation) if fixed is None else np.nan
        scores = fit.predict(judged)
        flag_cut = _flag_cut(fit.predict, job, data, flag_rate)
        runs.append(Run(scores, scores > cut, cut, low, flag_cut, seconds))
    return runs


def _train_users(
    estimator: Any, classes: np.ndarray, job: Job, data: Data, judged: Any, flag_rate: float | None
) -> list[Run]:
    rows, held_out = job.split(data)
    fitted = clone(estimator)
    _reseed(fitted, job.rng("init"))
    started = time.thread_time()
    fitted.fit(_safe_indexing(data.X, rows), classes[data.y[rows]])
    seconds = time.thread_time() - started
    score = partial(positive_scores, fitted, positive=classes[1])
    low = guarded_low_ambiguity(score(_safe_indexing(data.X, held_out)), data.y[held_out])
    decisions = np.asarray(fitted.predict(judged)) == classes[1]
    cut = getattr(fitted, "threshold_", getattr(fitted, "best_threshold_", 0.5))
    return [
        Run(score(judged), decisions, cut, low, _flag_cut(score, job, data, flag_rate), seconds)
    ]


def _flag_cut(score: Callable, job: Job, data: Data, rate: float | None) -> float:
    """The cut that flags `rate` of the half that the run did not draw. It uses no labels."""
    if rate is None:
        return np.nan
    unseen = np.setdiff1d(np.arange(len(data.y)), job.rows(data), assume_unique=True)
    return nearest_flag_rate(score(_safe_indexing(data.X, unseen)), rate)


def _reseed(part: Any, rng: np.random.Generator) -> None:
    """Give a new seed to every `random_state`: in steps, inner estimators, grids and splitters."""
    if isinstance(part, type | FrozenEstimator):
        return
    inner: Any = part if isinstance(part, list | tuple) else ()
    if isinstance(part, dict):
        inner = part.values()
    elif hasattr(part, "get_params"):
        parameters = part.get_params(deep=False)
        if "random_state" in parameters:
            part.set_params(random_state=int(rng.integers(2**31 - 1)))
        inner = parameters.values()
    elif hasattr(part, "split") and hasattr(part, "random_state"):
        part.random_state = int(rng.integers(2**31 - 1))
    for each in inner:
        _reseed(each, rng)

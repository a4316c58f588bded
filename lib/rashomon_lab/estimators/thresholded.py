"""Give any classifier a threshold that is chosen on rows which it was not fitted to."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, Self, cast

import numpy as np
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from rashomon_lab import thresholds
from rashomon_lab._support.arrays import check_share
from rashomon_lab.estimators.common import FOR_TWO, Classifier, seed_of
from rashomon_lab.estimators.models import LEAST_RECALL, BoostedClassifier, NetworkClassifier
from rashomon_lab.metrics import GRID, decide
from rashomon_lab.model_set import Validation, choose_threshold
from rashomon_lab.reading.labels import usual_positive
from rashomon_lab.sampling import Data, folds
from rashomon_lab.settings import Settings
from rashomon_lab.trainers.foreign import fresh
from rashomon_lab.trainers.own import Own, has_scores
from rashomon_lab.training import Problem, fit_one, train_sets


def nearest_flag_rate(scores: np.ndarray, rate: float) -> float:
    """The threshold that flags the share of `scores` nearest to `rate`, even where many tie."""
    cut = thresholds.flag_rate(scores, None, rate)
    if np.mean(scores >= cut) - rate < rate - np.mean(scores > cut):
        return float(cut + np.max(scores[scores < cut], initial=-1e-6)) / 2
    return cut


def flagging(rate: float) -> thresholds.Rule:
    """The rule that flags this share of rows."""
    return lambda scores, _: nearest_flag_rate(scores, rate)


def guarded_low_ambiguity(
    scores: np.ndarray,
    labels: np.ndarray,
    delta: float = 0.025,
    gamma: float = 0.05,
    min_recall_ratio: float = 0.5,
) -> Any:
    """Eq. 12 on validation scores and 0/1 labels, each (n_samples,), kept from collapsing.

    `min_recall_ratio` compares with the max-accuracy threshold. On a rare outcome that one finds
    next to nobody itself, and the comparison is with flagging at the base rate.
    """
    if scores.ndim == 2:
        return thresholds.low_ambiguity(scores, labels, delta, gamma, min_recall_ratio)
    grid, rate = GRID, float(np.mean(labels))
    at_base_rate = nearest_flag_rate(scores, rate)
    marks = [thresholds.max_accuracy(scores, labels), at_base_rate]
    found = np.array(thresholds.correct_counts(scores, labels, marks))  # (class, mark)
    n_rare = min(rate, 1 - rate) * len(labels)
    if min_recall_ratio > 0 and found[int(rate > 0.5), 0] < LEAST_RECALL * n_rare:
        finer = np.append(GRID, at_base_rate)
        kept = np.array(thresholds.correct_counts(scores, labels, finer))
        enough = (kept >= np.maximum(min_recall_ratio * found[:, 1:], 1)).all(axis=0)
        # A handful of rare rows can rank high by luck. The number of rows flagged is steadier.
        below = np.searchsorted(np.sort(scores), finer, "right")
        enough &= np.minimum(below, len(scores) - below) >= min_recall_ratio * n_rare
        grid = finer[enough] if enough.any() else GRID
    return thresholds.low_ambiguity(scores, labels, delta, gamma, min_recall_ratio, grid)


def _out_of_fold(data: Data, settings: Settings) -> np.ndarray:
    """Each row's score from a model of the other folds, of which there are `n_models`."""
    rows, count = np.arange(len(data.y)), settings.n_models
    asked = folds(data, rows, count, np.random.default_rng(settings.seed)) == np.c_[:count]
    ((_, models),) = train_sets([(Problem(replace(data, drawn=~asked), data.X, asked), settings)])
    return np.asarray(models.scores.sum(axis=0))


class _Thresholded(MetaEstimatorMixin, Classifier):
    """Fits `estimator` to 80% of the rows, and applies a rule to its scores on the other 20%."""

    estimator: Any
    random_state: Any
    cv: int | None = None

    def _rule(self) -> thresholds.Rule | float:
        """The checked rule, or a threshold that needs no rows."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Fit the estimator and choose `threshold_`. Rows that share a group stay together."""
        rule = self._rule()
        if not has_scores(self.estimator):
            raise ValueError(
                f"{self.estimator!r} gives no scores to set a threshold on. "
                "Pass a classifier that has `predict_proba` or `decision_function`."
            )
        data = self._data(indexable(X)[0], y, groups, sample_weight)
        self.pos_label_ = self._flagged(data.y) if data.n_classes == 2 else None
        estimator, seed = fresh(self.estimator), seed_of(self.random_state)
        splits_itself = isinstance(estimator, NetworkClassifier | BoostedClassifier)
        if splits_itself:  # its own 20% serves, and must vary with both seeds
            both = np.random.SeedSequence([seed, seed_of(estimator.random_state)])
            estimator.set_params(random_state=int(both.generate_state(1)[0]))
        whole = Settings(estimator, "whole", seed=seed, fixed=("init",))
        holds_out = callable(rule) and not splits_itself and not self.cv
        fit = fit_one(data, replace(whole, procedure="split") if holds_out else whole)
        self.estimator_ = estimator = cast(Own, fit.model).estimator
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(estimator, name):
                setattr(self, name, getattr(estimator, name))
        scores, labels, weights = (
            fit.validation_scores,
            fit.validation_labels,
            fit.validation_weights,
        )
        if self.cv:
            rows = data.counting(np.arange(len(data.y)))
            scores = _out_of_fold(data, replace(whole, n_models=self.cv))[rows]
            labels, weights = data.y[rows], data.weights_of(rows)
        elif splits_itself:
            scores, labels = estimator.validation_scores_, estimator.validation_labels_
            weights = None if data.weights is None else estimator.validation_weights_
        if getattr(self, "flag_rate", None):  # a share of rows, whatever their classes weigh
            weights = self._row_weights(weights, labels)
        if data.n_classes == 2 and self.pos_label_ != self.classes_[1]:
            scores, labels = 1 - scores, 1 - labels
        self.threshold_ = choose_threshold(rule, [Validation(scores, labels, np.nan, weights)])
        if callable(rule) and np.ptp(1 * decide(scores[None], self.threshold_)) == 0:
            warnings.warn(
                f"At the chosen threshold, {np.round(self.threshold_, 3)}, every validation row "
                "gets the same decision. Such a classifier has no ambiguity, and no use.",
                stacklevel=2,
            )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The positive class where its score is strictly above `threshold_`, (n_samples,).

        Of more than two classes, the one whose score is furthest above its own.
        """
        check_is_fitted(self, "threshold_")
        if len(self.classes_) > 2:
            return np.asarray(self.classes_[self._margins(X).argmax(axis=1)])
        says_yes = Own(self.estimator_, self.pos_label_).predict(X) > self.threshold_
        second = says_yes == (self.pos_label_ == self.classes_[1])
        return np.asarray(self.classes_[second.astype(int)])

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The estimator's own probabilities, (n_samples, n_classes). No threshold moves them."""
        check_is_fitted(self, "threshold_")
        return np.asarray(self.estimator_.predict_proba(X))

    @available_if(lambda self: not hasattr(self.estimator, "predict_proba"))
    def decision_function(self, X: Any) -> np.ndarray:
        """The score's distance from the threshold, (n_samples,): above 0 for the second class."""
        check_is_fitted(self, "threshold_")
        margin = self._margins(X)
        return margin if margin.ndim == 2 or self.pos_label_ == self.classes_[1] else -margin

    def _margins(self, X: Any) -> np.ndarray:
        model = Own(self.estimator_, self.pos_label_, self.classes_)
        return np.asarray(model.predict(X) - self.threshold_)

    def _flagged(self, codes: np.ndarray) -> Any:
        """The class whose score is compared with the threshold."""
        return self.classes_[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        for_two = (getattr(self, name, None) for name in FOR_TWO)
        takes_many = getattr(inner.classifier_tags, "multi_class", True)
        tags.classifier_tags.multi_class = takes_many and all(own is None for own in for_two)
        return tags


class LowAmbiguityThreshold(_Thresholded):
    """Eq. 12 around any classifier: the threshold with the fewest scores within `gamma` of it.

    Only thresholds within `delta` of the best accuracy compete, and only those that keep
    `min_recall_ratio` of each class's recall at the most accurate one. A ratio of 0 gives Eq. 12
    as printed, which on a rare outcome drifts to a classifier that never says yes.
    """

    def __init__(
        self,
        estimator: Any,
        delta: float = 0.025,
        gamma: float = 0.05,
        min_recall_ratio: float = 0.5,
        random_state: Any = 0,
        class_weight: Any = None,
    ) -> None:
        self.estimator = estimator
        self.delta = delta
        self.gamma = gamma
        self.min_recall_ratio = min_recall_ratio
        self.random_state = random_state
        self.class_weight = class_weight

    def _rule(self) -> thresholds.Rule:
        options = {name: getattr(self, name) for name in ("delta", "gamma", "min_recall_ratio")}
        for name, value in options.items():
            check_share(value, name)
        return lambda scores, labels: guarded_low_ambiguity(scores, labels, **options)


class ThresholdClassifier(_Thresholded):
    """Any classifier at one of an audit's operating points.

    It says `pos_label` above a fixed `threshold`, or for the share `flag_rate` of rows that score
    highest. As in an audit, that is by default 1, true or yes, or else the rarer class. With
    neither cut, it takes the most accurate threshold, as the paper's standard procedure does.
    With `cv`, the estimator fits all rows, and the cut is chosen on the scores of so many folds.
    """

    def __init__(
        self,
        estimator: Any,
        threshold: float | None = None,
        flag_rate: float | None = None,
        pos_label: Any = None,
        random_state: Any = 0,
        cv: int | None = None,
        class_weight: Any = None,
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.flag_rate = flag_rate
        self.pos_label = pos_label
        self.cv = cv
        self.random_state = random_state
        self.class_weight = class_weight

    def _rule(self) -> thresholds.Rule | float:
        check_operating_point(self.threshold, self.flag_rate)
        if self.cv is not None and not (isinstance(self.cv, Integral) and self.cv >= 2):
            raise ValueError(
                f"cv={self.cv!r}, but it must be None or a number of folds, 2 or more."
            )
        if self.cv and self.threshold is not None:
            raise ValueError("cv would have no effect beside a fixed threshold. Leave it out.")
        if self.flag_rate is not None:
            return flagging(self.flag_rate)
        return thresholds.max_accuracy if self.threshold is None else self.threshold

    def _flagged(self, codes: np.ndarray) -> Any:
        classes = self.classes_.tolist()
        if self.pos_label is None:
            return usual_positive(dict(zip(classes, np.bincount(codes), strict=True)))
        if self.pos_label not in classes:
            raise ValueError(f"pos_label={self.pos_label!r} is not in {classes}.")
        return self.pos_label


def check_operating_point(threshold: float | None, flag_rate: float | None) -> None:
    """Refuse both at once, or either outside (0, 1)."""
    if threshold is not None and flag_rate is not None:
        raise ValueError("A threshold and a flag rate both say where to cut. Give only one.")
    for name, value in (("threshold", threshold), ("flag_rate", flag_rate)):
        if value is not None:
            check_share(value, name, ends=False)

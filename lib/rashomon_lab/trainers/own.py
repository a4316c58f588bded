"""Train a user's own scikit-learn classifier or pipeline, on the table as they gave it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from inspect import signature
from itertools import product
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn import config_context
from sklearn.base import is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from rashomon_lab.sampling import Data, Job
from rashomon_lab.trainers.foreign import fresh, parts


class FlagsNobodyWarning(UserWarning):
    """A classifier ranks a rare class well, but hardly a score reaches its threshold of 0.5."""


@dataclass(frozen=True)
class Own:
    """A fitted classifier, and the one of its classes that counts as yes, if it has two."""

    estimator: Any
    positive: Any
    classes: Sequence[Any] = ()  # if more than two: each has a score, and a decision is a place

    def predict(self, X: Any) -> np.ndarray:
        """Scores in [0, 1]: its probabilities, or its squashed margins, or else its decisions."""
        estimator = self.estimator
        if len(self.classes) > 2:
            return self._by_class(X)
        place = list(estimator.classes_).index(self.positive)
        if hasattr(estimator, "predict_proba"):
            return np.clip(np.asarray(estimator.predict_proba(X), dtype=float)[:, place], 0, 1)
        if hasattr(estimator, "decision_function"):
            return np.asarray(expit((2 * place - 1) * np.ravel(estimator.decision_function(X))))
        return self.decide(X).astype(float)

    def decide(self, X: Any) -> np.ndarray:
        """(n_rows,): whether its own `predict` says yes, or which of `classes` it says."""
        said = np.ravel(self.estimator.predict(X))
        return self.places(said) if len(self.classes) > 2 else said == self.positive

    def places(self, labels: Any) -> np.ndarray:
        """Each label's place in `classes`."""
        return np.asarray((np.asarray(labels)[:, None] == np.asarray(self.classes)).argmax(axis=1))

    def _by_class(self, X: Any) -> np.ndarray:
        estimator, one_hot = self.estimator, np.eye(len(self.classes))
        seen = one_hot[self.places(estimator.classes_)]
        if hasattr(estimator, "predict_proba"):
            return np.asarray(np.clip(estimator.predict_proba(X), 0, 1) @ seen)
        by_pairs = any(getattr(p, "decision_function_shape", "") == "ovo" for p in parts(estimator))
        if hasattr(estimator, "decision_function") and not by_pairs:
            return np.asarray(softmax(estimator.decision_function(X), axis=1) @ seen)
        return np.asarray(one_hot[self.decide(X)])

    @property
    def threshold(self) -> Any:
        """The score at which it decides, if its last step has a threshold of its own."""
        last = self.estimator
        while isinstance(last, Pipeline) or hasattr(last, "best_estimator_"):
            last = last[-1] if isinstance(last, Pipeline) else last.best_estimator_
        if len(self.classes) > 2:
            offsets: Any = getattr(last, "threshold_", None)
            return offsets if np.shape(offsets) == (len(self.classes),) else None
        cuts = (
            getattr(last, name, None) for name in ("threshold_", "best_threshold_", "threshold")
        )
        cut = next((float(cut) for cut in cuts if isinstance(cut, Real)), None)
        if cut is None:
            return None
        scored_by_margin = not (hasattr(last, "predict_proba") or hasattr(last, "pos_label_"))
        cut = float(expit(cut)) if scored_by_margin else cut
        flagged = getattr(last, "pos_label_", getattr(last, "pos_label", None))
        flagged = self.estimator.classes_[1] if flagged is None else flagged
        return cut if flagged == self.positive else 1 - cut


def has_scores(estimator: Any) -> bool:
    """Whether a classifier ranks rows, so that a threshold can be set on it."""
    return hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")


def check_classifier(estimator: Any) -> None:
    """Refuse what is not a classifier that can be fitted again."""
    usable = all(hasattr(estimator, name) for name in ("fit", "predict", "get_params"))
    usable &= not isinstance(estimator, type | FrozenEstimator)
    if not usable or (hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)):
        last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
        raise ValueError(
            f"The model {'is' if last is estimator else 'ends in'} a {type(last).__name__}, but a "
            "classifier that can be refitted is needed, such as `LogisticRegression()` or a "
            "pipeline that ends in one."
        )
    inner = [own for name, own in estimator.get_params().items() if "previous" not in name]
    frozen = any(isinstance(own, FrozenEstimator) and is_classifier(own) for own in inner)
    if frozen or any(isinstance(own, str) and own == "prefit" for own in inner):
        raise ValueError(
            "The model holds a frozen or prefit classifier, which would never be retrained, and "
            "would judge rows that it has seen. Put that classifier in without `FrozenEstimator`."
        )


def train_estimator(data: Data, job: Job) -> Own:
    """Fit a clone of the job's model to all of `data`, under the job's seeds."""
    estimator = fresh(job.settings.model)
    reseed(estimator, job.rng("init"), keep="init" in job.settings.fixed)
    X, y = data.X, np.asarray(data.classes)[data.y]
    # The caller chooses or reports the threshold, so the model need not warn of its own.
    with warnings.catch_warnings(action="ignore", category=FlagsNobodyWarning):
        extra = {"groups": data.units, "sample_weight": data.weights}
        _fit(estimator, X, y, {name: own for name, own in extra.items() if own is not None})
    return Own(estimator, data.classes[1], data.classes)


def reseed(estimator: Any, rng: np.random.Generator, keep: bool = False) -> None:
    """Give a new seed to every `random_state` inside or, with `keep`, to those that have none."""
    for part in parts(estimator):
        is_estimator = hasattr(part, "get_params")
        settings = part.get_params(deep=False) if is_estimator else vars(part)
        if "random_state" in settings and not (keep and settings["random_state"] is not None):
            seed = {"random_state": int(rng.integers(2**31 - 1))}
            part.set_params(**seed) if is_estimator else settings.update(seed)


def _fit(estimator: Any, X: Any, y: np.ndarray, extra: dict[str, np.ndarray]) -> None:
    """Route groups and weights to each step that takes them, and groups to each search's folds."""
    if "sample_weight" in extra:
        _check_takes_weights(estimator)
    if all(has_fit_parameter(estimator, name) for name in extra):
        estimator.fit(X, y, **extra)
        return
    with config_context(enable_metadata_routing=True):
        for part in parts(estimator):
            _request(part, list(extra))
        try:
            wanted = get_routing_for_object(estimator).consumes("fit", list(extra))
        except NotImplementedError:  # a step that routes nothing, such as AdaBoost
            wanted = set()
        routed = "sample_weight" not in extra.keys() - wanted
        if routed and not all(has_fit_parameter(estimator, name) for name in wanted):
            estimator.fit(X, y, **{name: extra[name] for name in wanted})
            return
    given = {name: own for name, own in extra.items() if has_fit_parameter(estimator, name)}
    if "sample_weight" in extra:
        given[_path_to_classifier(estimator) + "sample_weight"] = extra["sample_weight"]
    estimator.fit(X, y, **given)


def _request(part: Any, names: list[str]) -> None:
    """Have one part ask for whichever of these it can use."""
    for method, name in product(("fit", "score"), names):
        request = getattr(part, f"set_{method}_request", None)
        if (
            request
            and hasattr(part, method)
            and name in signature(getattr(part, method)).parameters
        ):
            request(**{name: True})
    if not hasattr(part, "refit"):
        return
    if "groups" in names and isinstance(getattr(part, "cv", ""), Integral | None):
        part.cv = StratifiedGroupKFold(part.cv or 5)
    if "sample_weight" in names and (scoring := getattr(part, "scoring", None)):
        listed = isinstance(scoring, list | tuple | set)
        scoring = {name: name for name in scoring} if listed else scoring
        several = isinstance(scoring, dict)
        part.scoring = (
            {n: _weighted(s) for n, s in scoring.items()} if several else _weighted(scoring)
        )


def _weighted(scoring: Any) -> Any:
    scorer = get_scorer(scoring)
    request = getattr(scorer, "set_score_request", None)
    return request(sample_weight=True) if request else scorer


def _path_to_classifier(estimator: Any) -> str:
    """What a pipeline wants before the name of an argument for its last step."""
    if isinstance(estimator, Pipeline):
        return f"{estimator.steps[-1][0]}__{_path_to_classifier(estimator[-1])}"
    searches = hasattr(estimator, "refit") and hasattr(estimator, "estimator")
    return _path_to_classifier(estimator.estimator) if searches else ""


def _check_takes_weights(estimator: Any) -> None:
    """Refuse a classifier that would ignore weights, even if a scaler before it takes them."""
    tagged = [part for part in parts(estimator) if hasattr(part, "__sklearn_tags__")]
    for part in [*filter(is_classifier, tagged), estimator]:
        wraps = any(hasattr(inner, "fit") for inner in list(parts(part))[1:])
        if not wraps and not has_fit_parameter(part, "sample_weight"):
            raise ValueError(
                f"{type(part).__name__} takes no `sample_weight`, so it cannot learn from weighted "
                "rows. Leave the weights out, or use a classifier that takes them."
            )

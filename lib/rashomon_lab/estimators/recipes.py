"""Make unfitted classifiers from a fitted one: the same again, or a smoother one."""

from numbers import Integral
from typing import Any

from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from rashomon_lab.estimators.models import BoostedClassifier
from rashomon_lab.estimators.thresholded import LowAmbiguityThreshold, ThresholdClassifier
from rashomon_lab.trainers.foreign import fresh
from rashomon_lab.trainers.own import has_scores

_CUTTERS = (
    FixedThresholdClassifier,
    TunedThresholdClassifierCV,
    ThresholdClassifier,
    LowAmbiguityThreshold,
)


def recipe_of(fitted: Any) -> Any:
    """What retrains a classifier. A booster stands in for one that cannot be refitted or scored."""
    source = fitted.recipe() if hasattr(fitted, "recipe") else fitted
    if not (hasattr(source, "get_params") and hasattr(source, "fit") and has_scores(source)):
        return BoostedClassifier()
    return _thawed(fresh(source))


def simpler(fitted: Any) -> Any:
    """An unfitted, smoother copy of a model of trees, or None for any other model.

    Being a copy, it keeps the user's preprocessing, choice of columns and constraints.
    """
    if isinstance(fitted, Pipeline):
        last = simpler(fitted[-1])
        steps = [*fitted.steps[:-1], (fitted.steps[-1][0], last)]
        return None if last is None else clone(fitted).set_params(steps=clone(steps, safe=False))
    if hasattr(fitted, "best_estimator_"):
        return simpler(fitted.best_estimator_)
    if isinstance(fitted, _CUTTERS):
        return simpler(fitted.estimator_)
    given = fitted.get_params(deep=False)
    if {"learning_rate", "max_depth"} <= given.keys():
        return None if given["max_depth"] in (1, 2) else clone(fitted).set_params(max_depth=2)
    if isinstance(leaf := given.get("min_samples_leaf"), Integral) and int(leaf) < 10:
        fewer = {"n_estimators": -(-given["n_estimators"] // 3)} if "n_estimators" in given else {}
        return clone(fitted).set_params(min_samples_leaf=10, **fewer)
    return None


def unfrozen(model: Any) -> Any:
    """The model inside a `FrozenEstimator`, or the model itself."""
    return unfrozen(model.estimator) if isinstance(model, FrozenEstimator) else model


def _thawed(recipe: Any) -> Any:
    """The recipe with a fresh copy for each frozen classifier, which would learn nothing."""
    for name, part in recipe.get_params().items():
        if isinstance(part, FrozenEstimator) and is_classifier(part):
            return _thawed(recipe.set_params(**{name: fresh(unfrozen(part))}))
    return recipe

"""Replace a fitted classifier by one that changes only the decisions that are worth changing."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self, cast

import numpy as np
from scipy.special import expit
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from rashomon_lab._support.arrays import check_share
from rashomon_lab.estimators import holding
from rashomon_lab.estimators.common import BinaryClassifier, seed_of
from rashomon_lab.estimators.holding import Decider, HeldOut, Hold, Judge
from rashomon_lab.estimators.models import BoostedClassifier
from rashomon_lab.estimators.thresholded import LowAmbiguityThreshold, ThresholdClassifier
from rashomon_lab.sampling import Data, class_counts, folds, take
from rashomon_lab.settings import Settings
from rashomon_lab.trainers.own import Own, check_classifier, has_scores
from rashomon_lab.training import fit_one

FOLDS, HELD_OUT = 3, 2  # two of three folds are scored, which keeps the cost under five fits
_CUTTERS = (
    FixedThresholdClassifier,
    TunedThresholdClassifierCV,
    ThresholdClassifier,
    LowAmbiguityThreshold,
)


class SteadyUpdate(BinaryClassifier):
    """The successor of the fitted classifier `previous`. It keeps decisions unless clearly wrong.

    It aims to be at most `tolerance` less accurate than a plain retrain of `estimator`, which is by
    default a fresh copy of `previous`. `predict_proba` is calibrated and owes nothing to
    `previous`, so `predict` differs from it where a decision is held. `estimator_` is the plain
    retrain. The update keeps decisions between the two probabilities of `band_`.
    """

    def __init__(
        self, previous: Any, estimator: Any = None, tolerance: float = 0.002, random_state: Any = 0
    ) -> None:
        self.previous = previous
        self.estimator = estimator
        self.tolerance = tolerance
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Train on the rows that a plain retrain would get, the oldest first if they have an order.

        `previous` may have seen any of them. Rows that share a group are never split apart.
        """
        check_share(self.tolerance, "tolerance")
        previous, seed = _unfrozen(self.previous), seed_of(self.random_state)
        data = self._data(indexable(X)[0], y, groups, sample_weight)
        earlier = self._earlier(previous)
        if data.weights is not None:
            data = data.take(data.counting(np.arange(len(data.y))))
        rows = np.arange(len(data.y))
        if (fewest := class_counts(data, rows).min()) < FOLDS:
            raise ValueError(
                f"One class has {fewest} {'rows' if groups is None else 'groups'}, but an update "
                f"needs at least {FOLDS} of each to check itself. Wait for more rows."
            )
        fold = folds(data, rows, FOLDS, np.random.default_rng(seed))
        checked = take(data.X, rows[fold < HELD_OUT])
        decided = self._decisions(earlier, checked)

        recipes = [self._recipe()]
        models = [plain := _fitted(recipes[0], data, seed)]
        if (simpler := _simpler(plain.estimator)) is not None:
            recipes.append(simpler)
            models.append(_fitted(simpler, data, seed))
        self.estimator_, self.threshold_ = plain.estimator, plain.threshold
        inherited = None
        if self.threshold_ is None and hasattr(plain.estimator, "predict_proba"):
            self.threshold_ = inherited = self._threshold_of(previous)
        partial, held_out = _cross_fitted(recipes, data, fold, seed, inherited)

        judge = Judge.calibrated(tuple(models), held_out)
        logits = judge.combine(held_out.scores)
        cut = holding.matching_cut(logits, held_out)
        margin = holding.choose_margin(logits, cut, decided, held_out, self.tolerance)
        # A stand-in matters only where decisions are held, so the nearest rows choose it.
        nearest = np.argsort(abs(logits - cut))[: max(1, np.sum(abs(logits - cut) < margin))]
        before = holding.shortened(earlier, take(checked, nearest), decided[nearest])
        self.hold_ = Hold(judge, cut, margin, before)
        self.judges_ = [judge, *(replace(judge, models=own) for own in partial)]
        self.band_ = (float(expit(cut - margin)), float(expit(cut + margin)))
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(plain.estimator, name):
                setattr(self, name, getattr(plain.estimator, name))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """One of `classes_` for each row: the earlier decision, unless it is clearly wrong."""
        check_is_fitted(self, "hold_")
        return np.asarray(self.classes_[1 * self.hold_.decide(indexable(X)[0])])

    def predict_proba(self, X: Any) -> np.ndarray:
        """The chance of each of `classes_`, (n_samples, 2), from all the models that `fit` made."""
        check_is_fitted(self, "judges_")
        chances = expit(np.mean([judge.logits(X) for judge in self.judges_], axis=0))
        return np.column_stack([1 - chances, chances])

    def _earlier(self, previous: Any) -> Decider:
        if isinstance(previous, type) or not hasattr(previous, "predict") or _regresses(previous):
            raise ValueError(
                f"`previous` is a {type(previous).__name__}, but a fitted classifier is needed."
            )
        known = np.asarray(getattr(previous, "classes_", self.classes_)).tolist()
        if set(known) != set(self.classes_.tolist()):
            raise ValueError(
                f"`previous` answers with {known}, but y holds {self.classes_.tolist()}. "
                "Give y the labels that `previous` was trained on."
            )
        if isinstance(previous, SteadyUpdate) and hasattr(previous, "hold_"):
            return previous.hold_
        return Own(previous, self.classes_[1])

    def _decisions(self, earlier: Decider, X: Any) -> np.ndarray:
        if not isinstance(earlier, Own):
            return earlier.decide(X)
        try:
            answers = np.ravel(earlier.estimator.predict(X))
        except NotFittedError:
            raise NotFittedError(
                "`previous` is not fitted. Pass the model that is in use, or fit it first."
            ) from None
        if strange := set(answers.tolist()) - set(self.classes_.tolist()):
            raise ValueError(
                f"`previous` answers with {strange.pop()!r}, but y holds {self.classes_.tolist()}. "
                "Its `predict` must give these labels."
            )
        return np.asarray(answers == self.classes_[1])

    def _threshold_of(self, previous: Any) -> float | None:
        """The probability at which `previous` decides, if that is a setting of its own."""
        known = hasattr(previous, "classes_") and (
            isinstance(previous, SteadyUpdate) or hasattr(previous, "predict_proba")
        )
        return Own(previous, self.classes_[1]).threshold if known else None

    def _recipe(self) -> Any:
        """The unfitted estimator of a plain retrain."""
        if self.estimator is not None:
            check_classifier(self.estimator)
            if not has_scores(self.estimator):
                raise ValueError(
                    f"{self.estimator!r} gives no scores, so it cannot say which changes are "
                    "clear. Pass an `estimator` that has `predict_proba` or `decision_function`."
                )
            return self.estimator
        source = _unfrozen(self.previous)
        if isinstance(source, SteadyUpdate):
            return source._recipe()
        source = source.recipe() if hasattr(source, "recipe") else source
        if not (hasattr(source, "get_params") and hasattr(source, "fit") and has_scores(source)):
            return BoostedClassifier()
        return _thawed(clone(source))

    def __sklearn_clone__(self) -> Self:
        """An unfitted copy that shares the fitted `previous`."""
        twin = cast(Self, BinaryClassifier.__sklearn_clone__(self._with(previous=None)))
        return twin.set_params(previous=self.previous)

    def __getstate__(self) -> dict[str, Any]:
        """Save no more of an earlier update than this one uses, or each file would hold all."""
        state, previous = dict(super().__getstate__()), _unfrozen(self.previous)
        if isinstance(previous, SteadyUpdate) and hasattr(self, "hold_"):
            state["previous"] = kept = SteadyUpdate(None, clone(previous._recipe()))
            kept.classes_, kept.threshold_ = self.classes_, previous.threshold_
            kept.hold_ = cast(Hold, self.hold_.before)
        return state

    def _with(self, **changed: Any) -> Self:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self), **changed)
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        source = self.previous if self.estimator is None else self.estimator
        if hasattr(source, "__sklearn_tags__") and not isinstance(source, type):
            tags.input_tags = get_tags(source).input_tags
        return tags


def _fitted(recipe: Any, data: Data, seed: int) -> Own:
    return cast(Own, fit_one(data, Settings(recipe, "whole", seed=seed, fixed=("init",))).model)


def _cross_fitted(
    recipes: list[Any], data: Data, fold: np.ndarray, seed: int, threshold: float | None
) -> tuple[list[tuple[Own, ...]], HeldOut]:
    """Each recipe's model without each held-out fold, and what they say about those folds."""
    scores, plain = np.zeros((len(fold), len(recipes))), np.zeros(len(fold), bool)
    models = []
    for k in range(HELD_OUT):
        rest, rows = data.take(np.flatnonzero(fold != k)), np.flatnonzero(fold == k)
        models.append(own := tuple(_fitted(recipe, rest, seed + 1 + k) for recipe in recipes))
        X = take(data.X, rows)
        scores[rows] = np.column_stack([model.predict(X) for model in own])
        plain[rows] = own[0].decide(X) if threshold is None else scores[rows, 0] > threshold
    held = fold < HELD_OUT
    weights = np.ones(held.sum()) if data.weights is None else data.weights[held]
    return models, HeldOut(scores[held], plain[held], data.y[held], weights / weights.mean())


def _simpler(fitted: Any) -> Any:
    """An unfitted, smoother copy of a model of trees, or None for any other model.

    Being a copy, it keeps the user's preprocessing, choice of columns and constraints.
    """
    if isinstance(fitted, Pipeline):
        last = _simpler(fitted[-1])
        steps = [*fitted.steps[:-1], (fitted.steps[-1][0], last)]
        return None if last is None else clone(fitted).set_params(steps=clone(steps, safe=False))
    if hasattr(fitted, "best_estimator_"):
        return _simpler(fitted.best_estimator_)
    if isinstance(fitted, _CUTTERS):
        return _simpler(fitted.estimator_)
    given = fitted.get_params(deep=False)
    if {"learning_rate", "max_depth"} <= given.keys():
        return None if given["max_depth"] in (1, 2) else clone(fitted).set_params(max_depth=2)
    if isinstance(leaf := given.get("min_samples_leaf"), Integral) and int(leaf) < 10:
        fewer = {"n_estimators": -(-given["n_estimators"] // 3)} if "n_estimators" in given else {}
        return clone(fitted).set_params(min_samples_leaf=10, **fewer)
    return None


def _unfrozen(model: Any) -> Any:
    return _unfrozen(model.estimator) if isinstance(model, FrozenEstimator) else model


def _thawed(recipe: Any) -> Any:
    """The recipe with a fresh copy for each frozen classifier, which would learn nothing."""
    for name, part in recipe.get_params().items():
        if isinstance(part, FrozenEstimator) and is_classifier(part):
            return _thawed(recipe.set_params(**{name: clone(_unfrozen(part))}))
    return recipe


def _regresses(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and is_regressor(model)

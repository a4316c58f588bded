"""Replace a fitted classifier by one that changes only the decisions that are worth changing."""

from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from scipy.special import expit
from sklearn.base import is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from rashomon_lab._support.arrays import check_share
from rashomon_lab.estimators import holding
from rashomon_lab.estimators.common import Classifier, seed_of
from rashomon_lab.estimators.holding import Decider, HeldOut, Hold, Judge
from rashomon_lab.estimators.recipes import recipe_of, simpler, unfrozen
from rashomon_lab.losses import scores_of
from rashomon_lab.metrics import decide
from rashomon_lab.sampling import Data, class_counts, folds, take
from rashomon_lab.settings import Settings
from rashomon_lab.trainers.foreign import fresh
from rashomon_lab.trainers.own import Own, check_classifier, has_scores
from rashomon_lab.training import fit_one

LEAST = 4  # of each class, so that half of them still give a model two


class SteadyUpdate(Classifier):
    """The successor of the fitted classifier `previous`. It keeps decisions unless clearly wrong.

    It aims to be at most `tolerance` less accurate than a plain retrain of `estimator`, which is by
    default a fresh copy of `previous`. `predict_proba` is calibrated and owes nothing to
    `previous`, so `predict` differs from it where a decision is held. `estimator_` is the plain
    retrain. The update keeps decisions between the two probabilities of `band_`. `alarm_` runs
    from 0 to 1, and says how clearly `previous` has fallen behind. With more than two classes, it
    keeps one whose log-probability is within `margin_` of the best class's.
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
        previous, seed = unfrozen(self.previous), seed_of(self.random_state)
        data = self._data(indexable(X)[0], y, groups, sample_weight)
        earlier = self._earlier(previous)
        if data.weights is not None:
            data = data.take(data.counting(np.arange(len(data.y))))
        rows = np.arange(len(data.y))
        if (fewest := class_counts(data, rows).min()) < LEAST:
            raise ValueError(
                f"One class has {fewest} {'rows' if groups is None else 'groups'}, but an update "
                f"needs at least {LEAST} of each to check itself. Wait for more rows."
            )
        aside = folds(data, rows, 2, np.random.default_rng(seed)) == 0
        rest, checked = data.take(rows[~aside]), data.take(rows[aside])
        decided = self._decisions(earlier, checked.X)

        recipes = [self._recipe()]
        models = [plain := _fitted(recipes[0], data, seed)]
        if (smoother := simpler(plain.estimator)) is not None:
            recipes.append(smoother)
            models.append(_fitted(smoother, data, seed))
        halves = tuple(_fitted(recipe, rest, seed + 1) for recipe in recipes)
        scores = np.stack([model.predict(checked.X) for model in halves], axis=1)
        self.estimator_, self.threshold_ = plain.estimator, plain.threshold
        if self.threshold_ is None and hasattr(plain.estimator, "predict_proba"):
            self.threshold_ = self._threshold_of(previous)
        # A threshold that is chosen on half of the rows can be far from the plain retrain's.
        known = self.threshold_ is not None
        weights = np.ones(len(scores)) if checked.weights is None else checked.weights
        held_out = HeldOut(
            scores,
            plain=decide([scores[:, 0]], cast(Any, self.threshold_))[0]
            if known
            else halves[0].decide(checked.X),
            earlier=decided,
            earlier_scores=_scores(earlier, checked.X),
            y=checked.y,
            weights=weights / weights.mean(),
        )

        judge = Judge.calibrated(tuple(models), held_out)
        self.judges_ = (judge, replace(judge, models=halves))
        self.alarm_ = holding.alarm(held_out)
        if self.alarm_ == 1:  # a smoother model would blur the change
            scores = scores[:, :1]
            judge = Judge.calibrated((plain,), held_out._replace(scores=scores))
        logits = judge.combine(scores)
        cut = holding.matching_cut(logits, held_out)
        credit = holding.CREDIT_IN_A_CHAIN if isinstance(earlier, Hold) else holding.CREDIT
        terms = (self.tolerance, self.alarm_, credit)
        margin = holding.choose_margin(logits, cut, held_out, *terms)
        # A stand-in matters only where decisions are held, so the nearest rows choose it.
        gaps = holding.verdict(logits, cut)[1]
        nearest = np.argsort(gaps)[: max(1, np.sum(gaps < margin))]
        before = holding.shortened(earlier, take(checked.X, nearest), decided[nearest])
        if before is not earlier:  # the budget must cover the decisions that will really be held
            held_out = held_out._replace(earlier=before.decide(checked.X))
            margin = min(margin, holding.choose_margin(logits, cut, held_out, *terms))
        self.hold_ = Hold(judge, cut, margin, before)
        self.margin_, self.band_ = margin, None
        if data.n_classes == 2:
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
        """The chance of each of `classes_`, (n_samples, n_classes), from all models of `fit`."""
        check_is_fitted(self, "judges_")
        logits = [judge.logits(X) for judge in self.judges_]
        chances = scores_of(np.average(logits, axis=0, weights=(2, 1)))  # by the rows each saw
        return chances if chances.ndim == 2 else np.column_stack([1 - chances, chances])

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
        return Own(previous, self.classes_[1], self.classes_)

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
        return earlier.places(answers) if len(self.classes_) > 2 else answers == self.classes_[1]

    def _threshold_of(self, previous: Any) -> Any:
        """The probability at which `previous` decides, if that is a setting of its own."""
        known = hasattr(previous, "classes_") and (
            isinstance(previous, SteadyUpdate) or hasattr(previous, "predict_proba")
        )
        return Own(previous, self.classes_[1], self.classes_).threshold if known else None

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
        source = unfrozen(self.previous)
        if isinstance(source, SteadyUpdate):
            return source._recipe()
        return recipe_of(source)

    def __sklearn_clone__(self) -> Self:
        """An unfitted copy that shares the fitted `previous`."""
        twin = cast(Self, Classifier.__sklearn_clone__(self._with(previous=None)))
        return twin.set_params(previous=self.previous)

    def __getstate__(self) -> dict[str, Any]:
        """Save no more of an earlier update than this one uses, or each file would hold all."""
        state, previous = dict(super().__getstate__()), unfrozen(self.previous)
        if isinstance(previous, SteadyUpdate) and hasattr(self, "hold_"):
            state["previous"] = kept = SteadyUpdate(None, fresh(previous._recipe()))
            kept.classes_, kept.threshold_ = self.classes_, previous.threshold_
            kept.hold_ = cast(Hold, self.hold_.before)
        return state

    def _with(self, **changed: Any) -> Self:
        twin = type(self).__new__(type(self))
        twin.__dict__.update(vars(self), **changed)
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        source = self.previous if self.estimator is None else self.estimator
        if hasattr(source, "__sklearn_tags__") and not isinstance(source, type):
            tags.input_tags = get_tags(source).input_tags
        return tags


def _fitted(recipe: Any, data: Data, seed: int) -> Own:
    return cast(Own, fit_one(data, Settings(recipe, "whole", seed=seed, fixed=("init",))).model)


def _scores(earlier: Decider, X: Any) -> np.ndarray | None:
    """The earlier model's scores. An update's are those of its plain retrain, to be comparable."""
    own = earlier.judge.models[0] if isinstance(earlier, Hold) else cast(Own, earlier)
    known = has_scores(own.estimator) and hasattr(own.estimator, "classes_")
    return own.predict(X) if known else None


def _regresses(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and is_regressor(model)

"""Let XGBoost, CatBoost and their like be cloned and fitted as scikit-learn's own estimators are.

They are known by their signatures, so none of them is imported.
"""

from collections.abc import Iterator
from copy import copy, deepcopy
from inspect import signature
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags

from rashomon_lab.reading import as_frame
from rashomon_lab.reading.text import as_text
from rashomon_lab.sampling import Data, folds, take

_STOPPING = (
    "early_stopping_rounds",
    "early_stopping_round",
    "od_wait",
    "od_type",
    "use_best_model",
)
_CHATTER = ("verbose", "silent", "verbose_eval", "logging_level")


class Adapted(ClassifierMixin, BaseEstimator):
    """A booster of this `kind`, whose parameters keep their names. `estimator_` is the fitted one.

    It takes labels of any type, prints nothing and writes no files. If it stops early, it does so
    on a stratified fifth of its own training rows.
    """

    def __init__(self, kind: type, params: dict[str, Any]) -> None:
        self.kind = kind
        self.params = params

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"random_state": None} | self.params

    def set_params(self, **params: Any) -> Self:
        self.params = self.params | params
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows that share a group stay together when some are set aside."""
        X, params, takes = as_frame(X), deepcopy(self.params), fit_parameters(self.kind)
        self.classes_, codes = np.unique(np.asarray(y), return_inverse=True)
        self.categories_: list[Any] = []
        if takes_text := "cat_features" in takes:  # CatBoost, whose class weights may name labels
            params = {name: own for name, own in params.items() if name not in _CHATTER}
            params |= {"logging_level": "Silent", "allow_writing_files": False}
            if isinstance(X, pd.DataFrame):
                named = params.get("cat_features")
                if named is None:
                    named = X.select_dtypes(exclude=["number", "bool"]).columns
                    named = named.difference(params.get("text_features", ()), sort=False)
                self.categories_ = [X.columns[k] if k not in X else k for k in named]
                params["cat_features"] = [X.columns.get_loc(k) for k in self.categories_]
        if isinstance(by_label := params.get("class_weight"), dict):
            params["class_weight"] = {k: by_label.get(c, 1) for k, c in enumerate(self.classes_)}
        X, labels = self._read(X), np.asarray(y) if takes_text else codes
        extra: dict[str, Any] = {"verbose": False} if "verbose" in takes and not takes_text else {}
        weights = None if sample_weight is None else np.asarray(sample_weight)
        if stops_early(params):
            data = Data(X, codes, None if groups is None else np.asarray(groups))
            seed = params.get("random_state")
            fold = folds(data, np.arange(len(codes)), 5, np.random.default_rng(seed or 0))
            rows, aside = np.flatnonzero(fold != 2), np.flatnonzero(fold == 2)
            if "eval_X" in takes:  # LightGBM's newer names
                extra |= {"eval_X": take(X, aside), "eval_y": labels[aside]}
            else:
                extra["eval_set"] = [(take(X, aside), labels[aside])]
            X, labels = take(X, rows), labels[rows]
            if weights is not None:
                for name in {"sample_weight_eval_set", "eval_sample_weight"} & takes:
                    extra[name] = [weights[aside]]
                weights = weights[rows]
        if weights is not None:
            extra["sample_weight"] = weights
        self.estimator_ = self.kind(**params)
        self.estimator_.fit(X, labels, **extra)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(n_rows, n_classes), in the order of `classes_`."""
        found = np.asarray(self.estimator_.predict_proba(self._read(X)))
        return found[:, np.argsort(self.estimator_.classes_)]

    def predict(self, X: Any) -> np.ndarray:
        """One of `classes_` for each row."""
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def _read(self, X: Any) -> Any:
        """CatBoost takes no gap and no float for a category."""
        X = as_frame(X).copy() if self.categories_ else as_frame(X)
        for name in self.categories_:
            X[name] = as_text(X[name]).astype(object)
        return X

    def __sklearn_clone__(self) -> "Adapted":
        twin = Adapted(self.kind, deepcopy(self.params))
        if hasattr(self, "_metadata_request"):
            twin._metadata_request = deepcopy(self._metadata_request)
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"Adapted({self.kind.__name__})"


def fresh(estimator: Any) -> Any:
    """An unfitted copy, in which each such booster is `Adapted`, also in a pipeline or a search."""
    return clone(_adapted(estimator))


def parts(part: Any) -> Iterator[Any]:
    """Every estimator and splitter inside an estimator: steps, inner ones, and those of grids."""
    if isinstance(part, type | FrozenEstimator):
        return
    inner: Any = part if isinstance(part, list | tuple) else ()
    if isinstance(part, dict):
        inner = part.values()
    elif hasattr(part, "get_params"):
        yield part
        inner = _inner(part).values()
    elif hasattr(part, "get_n_splits"):
        yield part
    for each in inner:
        yield from parts(each)


def fit_parameters(estimator: Any) -> set[str]:
    """The names that its `fit` takes."""
    return set(signature(estimator.fit).parameters) if hasattr(estimator, "fit") else set()


def stops_early(params: dict[str, Any]) -> bool:
    """Whether a booster with these parameters needs rows on which to stop."""
    callbacks = (type(each).__name__ for each in params.get("callbacks") or ())
    return any(map(params.get, _STOPPING)) or "EarlyStopping" in callbacks


def _inner(part: Any) -> dict[str, Any]:
    """Its parameters, but for an update's `previous`, which is fitted and stays as it is."""
    return {name: own for name, own in part.get_params(deep=False).items() if name != "previous"}


def _is_foreign(part: Any) -> bool:
    takes = fit_parameters(part)
    if "eval_set" not in takes or (hasattr(part, "__sklearn_tags__") and is_regressor(part)):
        return False
    return bool({"verbose", "cat_features"} & takes) or stops_early(part.get_params(deep=False))


def _adapted(part: Any) -> Any:
    if not any(map(_is_foreign, parts(part))):
        return part
    if isinstance(part, list | tuple):
        return type(part)(map(_adapted, part))
    if isinstance(part, dict):
        return {name: _adapted(each) for name, each in part.items()}
    params = _inner(part)
    if not _is_foreign(part):
        part = copy(part)
        vars(part).update({name: _adapted(each) for name, each in params.items()})
        return part
    if "random_seed" in params:
        params["random_state"] = params.pop("random_seed")
    # A fitted CatBoost may have been told its categories by `fit`.
    if hasattr(part, "get_cat_feature_indices") and part.is_fitted():
        names = [(k, part.feature_names_[k]) for k in part.get_cat_feature_indices()]
        params.setdefault("cat_features", [k if name == str(k) else name for k, name in names])
    return Adapted(type(part), params)

"""What the estimators share: classes of any type, groups, and seeds."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from rashomon_lab._support.arrays import as_weights
from rashomon_lab.reading.classes import MOST_CLASSES, DoubtfulClassWarning, doubt_about
from rashomon_lab.sampling import Data
from rashomon_lab.training.problem import beside, checked_data

FOR_TWO = ("threshold", "flag_rate", "pos_label")  # parameters that take two classes only


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier for 2 to 30 classes, unless its tags say that it takes only two."""

    # Under scikit-learn's metadata routing, a pipeline or a search then passes these on.
    __metadata_request__fit = {"groups": True, "sample_weight": True}
    class_weight: Any = None

    def _data(self, X: Any, y: Any, groups: Any, sample_weight: Any = None) -> Data:
        """Set `classes_`, and return the rows with each one's place in it as their label."""
        name = type(self).__name__
        if y is None:
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        y = column_or_1d(beside(X, y, "y") if isinstance(y, pd.Series) else y, warn=True)
        codes, classes = pd.factorize(y, sort=True)
        if (codes < 0).any() or (classes.dtype.kind == "f" and np.isinf(classes).any()):
            raise ValueError(
                "Input y contains NaN or infinity. Leave out the rows that have no label."
            )
        if classes.dtype == object and not all(isinstance(label, str) for label in classes):
            classes = np.array(classes.tolist())
        check_classification_targets(classes[:20])  # refuses measurements
        if len(classes) > 2 and not self.__sklearn_tags__().classifier_tags.multi_class:
            given = [f"`{own}`" for own in FOR_TWO if getattr(self, own, None) is not None]
            cure = f"Leave out {' and '.join(given)} (for two only), or merge" if given else "Merge"
            raise ValueError(
                f"Only binary classification is supported. y has {len(classes)} classes, such as "
                f"{classes[:5].tolist()}. {cure} them into two, as in `y == positive_label`."
            )
        if doubt := len(classes) > 2 and doubt_about(classes.tolist(), codes):
            if len(classes) > MOST_CLASSES:
                raise ValueError(f"y {doubt}")
            if len(y) >= 20 * len(classes):  # a fold of a sound table may well have a small class
                warnings.warn(f"y {doubt}", DoubtfulClassWarning, stacklevel=3)
        if len(classes) < 2:
            raise ValueError(f"y has {len(classes)} class, but {name} needs rows of two.")
        self.classes_ = classes
        data = replace(checked_data(X, codes, groups, sample_weight), classes=classes)
        self._class_factors = np.ones(len(classes))
        if self.class_weight is None:
            return data
        if self.class_weight == "balanced":
            self._class_factors = 1 / np.bincount(codes, data.weights)
        else:
            _check_keys(self.class_weight, classes.tolist())
            self._class_factors = compute_class_weight(self.class_weight, classes=classes, y=y)
        counts = self._class_factors[codes] * (1 if data.weights is None else data.weights)
        return replace(data, weights=as_weights(counts, "class_weight"))

    def _row_weights(self, weights: np.ndarray | None, labels: np.ndarray) -> np.ndarray | None:
        """Some of the weights that `_data` gave, without the part that `class_weight` added."""
        return None if weights is None else weights / self._class_factors[labels]


def _check_keys(class_weight: Any, classes: list[Any]) -> None:
    """A key may be a class that this fold lacks, but only if every class here has its own."""
    keys = list(class_weight) if isinstance(class_weight, dict) else []
    if (unknown := [key for key in keys if key not in classes]) and set(classes) - set(keys):
        raise ValueError(f"`class_weight` has {unknown}, which y does not. Choose from {classes}.")


def seed_of(random_state: Any) -> int:
    """A seed from scikit-learn's `random_state`: a whole number, a RandomState or None."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))

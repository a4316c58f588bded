"""What a set of models is trained on and asked about, checked once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rashomon_lab._support.arrays import as_weights
from rashomon_lab._support.files import digest
from rashomon_lab.encoding import Encoder
from rashomon_lab.reading import aligned
from rashomon_lab.reading.classes import MOST_CLASSES, doubt_about
from rashomon_lab.sampling import Data
from rashomon_lab.settings import OWN, Settings


@dataclass(frozen=True, eq=False)
class Problem:
    """Training rows, and the rows to score."""

    data: Data
    X_test: Any
    asked: np.ndarray | None = None  # (n_runs, n_test): what each run scores, if not every row
    raw: "Problem | None" = None  # the same before encoding, for a user's estimator

    @classmethod
    def as_given(
        cls, X: Any, y: Any, X_test: Any, groups: Any = None, weights: Any = None
    ) -> "Problem":
        """Check the inputs of `train_many`, and leave the tables as they are."""
        return cls(checked_data(X, y, groups, weights), X_test)

    @classmethod
    def encode(
        cls, X: Any, y: Any, X_test: Any, groups: Any = None, max_categories: int | None = None
    ) -> "Problem":
        """Check the inputs of `train_many`, and encode them."""
        return cls.as_given(X, y, X_test, groups).encoded(max_categories)

    def encoded(self, max_categories: int | None = None) -> "Problem":
        """This problem in numbers. The encoder sees no label and no test row."""
        encoder = Encoder(max_categories).fit(self.data.X)
        data = encoder.data(self.data)
        X_test = data.X if self.X_test is self.data.X else encoder.numbered(self.X_test)
        return replace(self, data=data, X_test=X_test, raw=self)

    def served(self, settings: Settings) -> "Problem":
        """The form that this kind of model takes, and nothing else for a worker to receive."""
        return self.raw if self.raw and settings.family == OWN else self._alone

    @cached_property
    def _alone(self) -> "Problem":
        return replace(self, raw=None)

    @cached_property
    def digest(self) -> str:
        parts = (*vars(self.data).values(), self.X_test, self.asked)
        return digest(*map(_hashable, parts))


def checked_data(X: Any, y: Any, groups: Any = None, weights: Any = None) -> Data:
    """A table with its labels, groups and weights, paired with its rows and checked."""
    labels = pd.Series(np.asarray(beside(X, y, "y")))
    classes: Any = (0, 1)
    if not labels.isin(classes).all():
        codes, found = pd.factorize(labels, sort=True)
        if len(found) < 3 or (codes < 0).any():
            raise ValueError(
                f"y must hold only 0 and 1, or 3 to {MOST_CLASSES} classes, but holds "
                f"{labels.unique()[:5].tolist()}. "
                "For two classes pass `y == positive_label`. Leave out rows with no label."
            )
        if len(found) > MOST_CLASSES:
            raise ValueError(f"y {doubt_about(found.tolist(), codes)}")
        labels, classes = pd.Series(codes), tuple(found.tolist())
    units = None
    if groups is not None:  # a row with no group stands alone
        units = pd.factorize(pd.Series(beside(X, groups, "groups")))[0]
        units = np.where(units < 0, -1 - np.arange(len(units)), units)
    if weights is not None:
        weights = as_weights(beside(X, weights, "sample_weight"))
    return Data(X, labels.to_numpy(dtype=np.int8), units, classes=classes, weights=weights)


def beside(X: Any, values: Any, name: str) -> Any:
    """One value for each row of X, in X's order."""
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    values = values if isinstance(values, pd.Series) else np.asarray(values)
    if np.shape(values) != (n_rows,):
        raise ValueError(
            f"{name} has shape {np.shape(values)}, but X has {n_rows} rows, "
            f"so ({n_rows},) is needed."
        )
    return aligned(values, X.index, name) if isinstance(X, pd.DataFrame) else values


def _hashable(part: Any) -> Any:
    if not isinstance(part, pd.DataFrame):
        return part
    values = pd.util.hash_pandas_object(part, index=False).to_numpy()
    return digest(repr(part.dtypes.to_dict()), values)

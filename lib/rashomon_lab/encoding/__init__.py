"""Turn a table with text and gaps into the numeric matrix that both model families take."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from rashomon_lab.encoding.levels import Levels, Rates
from rashomon_lab.encoding.numbers import FLAGS, Scale
from rashomon_lab.reading import as_frame
from rashomon_lab.reading.classes import MOST_CLASSES
from rashomon_lab.reading.schema import Schema
from rashomon_lab.sampling import Data, Job
from rashomon_lab.settings import Settings

ONE_HOT = 15  # the most levels in a one-hot block, unless `max_categories` says otherwise


class Encoder(TransformerMixin, BaseEstimator):
    """Standardises numbers and dates, and one-hot codes categories with the first level dropped.

    A gap in a number becomes the mean, with a flag if the column had gaps in `fit`. A gap in a
    category is a level. Text is read as `read_table` reads it, and extreme numbers are drawn in.
    An ordered category also gets its rank. Beyond 15 levels the rarest share a column of the
    block, and one more column gives every level's rate of positives, if `fit` gets labels. With 3
    to 30 classes, there is such a column for each.

    With `max_categories`, it is the preprocessing of Section 5.1 and no more: all text is a
    category, the block is all that a model learns of it, and no number is drawn in.
    """

    def __init__(self, max_categories: int | None = None) -> None:
        self.max_categories = max_categories

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the columns of X, a DataFrame or an (n_rows, n_columns) array."""
        self._learn(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """`fit` and `transform`, except that no row's label enters its own level's rate."""
        coded = self._learn(X, y)
        return self.rates_(self.numbered(X)) if coded is None else coded

    def transform(self, X: Any) -> np.ndarray:
        """(n_rows, n_columns) -> (n_rows, n_features) float32. Named columns match by name."""
        check_is_fitted(self)
        return self.rates_(self.numbered(X))

    def numbered(self, X: Any) -> np.ndarray:
        """As `transform`, with level numbers in the columns `rated_`, for each run to rate."""
        frame = self._read(self._matched(X))
        matrix = np.zeros((len(frame), max(self.starts_[-1], 1)), dtype=np.float32)
        for k, levels in self.levels_.items():
            levels.write(frame.iloc[:, k], matrix[:, self.starts_[k] : self.starts_[k + 1]])
        self.scale_.write(self._numbers(frame), matrix, self.starts_[self.numeric_])
        return matrix

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of each encoded column."""
        check_is_fitted(self)
        names, odds = self.encoded_names_, self.rates_.odds
        added = [f"{names[j]} of class {k}" for j in odds for k in range(1, odds[j].shape[1])]
        return np.array(names + added, dtype=object)

    def _learn(self, X: Any, y: Any) -> np.ndarray | None:
        """Set what `fit` learns. If that includes rates, return X with those of the other folds."""
        most = self.max_categories
        if most is not None and not (isinstance(most, Integral) and most >= 2):
            raise ValueError(f"max_categories={most!r}, but it must be None, or 2 or more.")
        X = as_frame(X)
        frame = _frame(X)
        if 0 in frame.shape:
            raise ValueError(f"X has shape {frame.shape}, but needs a row and a column at least.")
        self.names_, self.n_features_in_ = list(frame.columns), frame.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in self.names_):
            self.feature_names_in_ = np.array(self.names_, dtype=object)
        self.by_name_ = isinstance(X, pd.DataFrame)
        self.schema_ = Schema.learn(self._typed(frame))
        frame = self._read(frame)
        self.levels_ = {
            k: Levels(frame.iloc[:, k], most or ONE_HOT, in_full=most is None)
            for k, dtype in enumerate(frame.dtypes)
            if isinstance(dtype, pd.CategoricalDtype)
        }
        self.numeric_ = [k for k in range(frame.shape[1]) if k not in self.levels_]
        self.scale_ = Scale.learn(self._numbers(frame), fenced=most is None)
        self._lay_out()

        self.rates_ = Rates({column: np.zeros((1, 1)) for column in self.rated_})
        labels = pd.factorize(np.ravel(y), sort=True)[0] if self.rated_ and y is not None else []
        classes = np.unique(labels).tolist()
        if not 2 <= len(classes) <= MOST_CLASSES or classes[0] < 0:
            return None
        data = self.data(Data(X, np.asarray(labels), classes=classes))
        self.rates_, coded = rate_levels(data, Job(Settings()))
        return coded

    def data(self, raw: Data) -> Data:
        """Training rows in numbers, with what was learnt about their columns."""
        return replace(raw, X=self.numbered(raw.X), blocks=self.blocks_, rated=self.rated_)

    def _lay_out(self) -> None:
        names = {k: levels.names for k, levels in self.levels_.items()}
        for k, flagged in zip(self.numeric_, self.scale_.flagged.T, strict=True):
            name = self.names_[k]
            names[k] = [str(name), *(f"{name} {flag}" for flag in np.compress(flagged, FLAGS))]
        self.encoded_names_ = [name for k in sorted(names) for name in names[k]]
        self.starts_ = np.cumsum([0, *(len(names[k]) for k in sorted(names))])
        at, categories = self.starts_.tolist(), self.levels_.items()
        self.blocks_ = [slice(at[k], at[k] + c.n_one_hot) for k, c in categories if c.n_one_hot > 1]
        self.rated_ = [at[k + 1] - 1 for k, levels in categories if len(levels.rated)]

    def _matched(self, X: Any) -> pd.DataFrame:
        """New rows, with the training rows' columns in their order."""
        X = as_frame(X)
        frame = _frame(X)
        if self.by_name_ and isinstance(X, pd.DataFrame) and list(X.columns) != self.names_:
            if missing := [name for name in self.names_ if name not in frame.columns]:
                raise ValueError(f"X lacks the columns {missing}, which the training rows had.")
            return frame[self.names_]
        if frame.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {frame.shape[1]} features, but Encoder is expecting {self.n_features_in_} "
                "features as input, as the training rows had."
            )
        return frame if list(frame.columns) == self.names_ else frame.set_axis(self.names_, axis=1)

    def _typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame as it is or, for Section 5.1, with flags as numbers and text as categories."""
        if self.max_categories is None:
            return frame
        kinds = {"boolean": float, "string": "category", "mixed": "category"}
        found = {name: pd.api.types.infer_dtype(column) for name, column in frame.items()}
        return frame.astype({name: kinds[kind] for name, kind in found.items() if kind in kinds})

    def _read(self, frame: pd.DataFrame) -> pd.DataFrame:
        floats = frame.select_dtypes("floating")
        if (infinite := np.isinf(floats).any()).any():
            name = floats.columns[infinite.argmax()]
            raise ValueError(f"Column {name!r} holds infinity. Use a number or NaN instead.")
        return self.schema_.read(frame)

    def _numbers(self, frame: pd.DataFrame) -> np.ndarray:
        numbers = frame.iloc[:, self.numeric_] if self.levels_ else frame
        return numbers.to_numpy(np.float32 if set(numbers.dtypes) == {np.dtype("f")} else float)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def rate_levels(data: Data, job: Job) -> tuple[Rates, np.ndarray]:
    """The rates that a job learns from its own rows, and `data.X` with them filled in."""
    return Rates.learn(data.X, data.y, data.rated, *job.folds(data), data.weights, data.n_classes)


def _frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        if not X.columns.is_unique:
            name = X.columns[X.columns.duplicated()][0]
            raise ValueError(f"X has two columns named {name!r}. Rename or remove one.")
        return X
    if isinstance(X, list | tuple):  # NumPy would turn numbers beside text into text
        X = np.array(X, dtype=object)
    array = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
    return pd.DataFrame(array, copy=False)

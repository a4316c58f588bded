"""Each column as a few ramps, whose weighted sum can follow any gentle curve."""

from dataclasses import dataclass

import numpy as np

from rashomon_lab.procedures.steady.recipe import RECIPE, Recipe


@dataclass(frozen=True)
class Ramps:
    """Ramp k rises from 0 to 1 as column `columns[k]` goes from `low[k]` to `high[k]`.

    A column of two values has one ramp and a constant column has none. Beyond its outer knots
    a column has no further effect, so an outlier cannot carry a score away.
    """

    columns: np.ndarray  # (n_ramps,), ascending
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, recipe: Recipe = RECIPE) -> "Ramps":
        """Place the knots from X (n_rows, n_features) alone: more rows afford more ramps."""
        low, high = X.min(0), X.max(0)
        varied = ((low < X) & (high > X)).any(0)
        shared = recipe.ramp_budget / max(varied.sum(), 1)
        afforded = min(np.sqrt(len(X)) * recipe.ramps_per_root_row, shared)
        count = min(int(max(2, afforded)), recipe.most_ramps)
        knots = [
            _knots(X[:, j], count) if varied[j] else np.unique([low[j], high[j]])
            for j in range(X.shape[1])
        ]
        return cls(
            np.repeat(np.arange(len(knots)), [len(k) - 1 for k in knots]),
            np.concatenate([k[:-1] for k in knots]),
            np.concatenate([k[1:] for k in knots]),
        )

    def heights(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_features) -> (n_ramps, n_rows) in [0, 1]."""
        heights = np.ascontiguousarray(X.T, dtype=np.float32)[self.columns]
        heights -= self.low[:, None]
        heights /= (self.high - self.low)[:, None]
        return np.clip(heights, 0, 1, out=heights)

    def by_column(self, values: np.ndarray, n_features: int, constant: float) -> np.ndarray:
        """Sum (n_ramps, n_rows) values into (n_rows, n_features + 1), with the constant last."""
        sums = np.zeros((n_features + 1, values.shape[1]))
        np.add.at(sums, self.columns, values)
        sums[-1] = constant
        return sums.T

    def subset(self, keep: np.ndarray) -> "Ramps":
        """The ramps at the sorted positions `keep`."""
        return Ramps(self.columns[keep], self.low[keep], self.high[keep])


def _knots(column: np.ndarray, n_ramps: int) -> np.ndarray:
    """Quantiles, except that no value, such as a spike at zero, counts for more than one ramp."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) <= n_ramps + 1:
        return values
    weights = counts.astype(float)
    for _ in range(4):
        weights = np.minimum(weights, weights.sum() / max(n_ramps, 2))
    levels = np.linspace(0.002, 0.998, n_ramps + 1)
    return np.unique(values[np.searchsorted(np.cumsum(weights) / weights.sum(), levels)])

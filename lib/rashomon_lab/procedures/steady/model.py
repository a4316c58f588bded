"""A fitted steady model: how it scores a row, and how it shares that score among the columns."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rashomon_lab.losses import sigmoid

_BLOCK = 16384  # rows scored at a time


class Term(Protocol):
    def logits(self, X: np.ndarray) -> np.ndarray:
        """What this part of a model adds to the logit: (n_rows, n_features) -> (n_rows,)."""

    def shares(self, X: np.ndarray) -> np.ndarray:
        """The same as (n_rows, n_features + 1): each column's part, and last a constant."""


@dataclass(frozen=True)
class Steady:
    """A logit that is the calibrated sum of its terms: the start, and then any corrections."""

    terms: list[tuple[float, Term]]  # each with its weight
    slope: float
    intercept: float
    lean: float  # added to logits near zero only, so that other scores stay calibrated
    strength: float  # the share of the correction that was admitted, from 0 to 1

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Scores in [0, 1]: (n_rows, n_features) -> (n_rows,)."""
        return sigmoid(self.calibrated(self._summed("logits", X)))

    def calibrated(self, sums: np.ndarray) -> np.ndarray:
        """The logits that belong to (n_rows,) sums of the terms."""
        logits = self.slope * sums + self.intercept
        return logits + self.lean * np.exp(-(logits**2) / 2)

    def explain(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Shares (n_rows, n_features) and a baseline (n_rows,), which add up to the logits.

        The baseline is the same in every row. Calibration stretches a row's distance from it, and
        each of the row's shares by the same factor.
        """
        summed = self._summed("shares", X)
        shares, centre = summed[:, :-1], summed[:, -1]
        baseline, distance = self.calibrated(centre), shares.sum(1)
        distance[np.abs(distance) < 1e-8] = 1e-8  # where the factor is calibration's derivative
        factors = (self.calibrated(centre + distance) - baseline) / distance
        return shares * factors[:, None], baseline

    def _summed(self, method: str, X: np.ndarray) -> np.ndarray:
        blocks = np.split(X, range(_BLOCK, len(X), _BLOCK))
        sums = [np.sum([w * getattr(term, method)(b) for w, term in self.terms], 0) for b in blocks]
        return np.concatenate(sums)

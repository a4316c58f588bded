"""Judge candidates on held-out rows, and take the plainest that is nearly as good as the best."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rashomon_lab.losses import CrossEntropy, sigmoid
from rashomon_lab.procedures.steady.recipe import RECIPE, Recipe


@dataclass(frozen=True)
class Labels:
    """Rows' labels, and how much each counts."""

    y: np.ndarray  # (n_rows,) of 0 and 1
    weights: np.ndarray | None = None  # (n_rows,), or None where all count alike

    @classmethod
    def of(cls, y: np.ndarray, weights: np.ndarray | None) -> "Labels":
        """Scale the weights to add up to the number of equal rows that would tell as much.

        That is Kish's effective sample size. A few heavy rows then do not pass for many.
        """
        return cls(y, None if weights is None else weights * weights.sum() / (weights @ weights))

    def __getitem__(self, rows: slice | np.ndarray) -> "Labels":
        return Labels(self.y[rows], None if self.weights is None else self.weights[rows])

    @property
    def size(self) -> float:
        """How many rows they count as."""
        return len(self.y) if self.weights is None else float(self.weights.sum())

    @property
    def rate(self) -> float:
        return self.mean(self.y)

    @property
    def log_odds(self) -> float:
        return float(np.log(self.rate / (1 - self.rate)))

    def weighed(self, values: np.ndarray) -> np.ndarray:
        """(n_rows,) values, each times its row's weight."""
        return values if self.weights is None else values * self.weights.astype(values.dtype)

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))

    def brier(self, logits: np.ndarray) -> float:
        return self.mean((sigmoid(logits) - self.y) ** 2)


def held_out_brier(logits: np.ndarray, labels: Labels) -> float:
    """The Brier score of (n_rows,) logits once they are calibrated."""
    slope, intercept = calibrate(logits, labels)
    return labels.brier(slope * logits + intercept)


def plainest(losses: Sequence[float], tolerance: float) -> float:
    """Where `losses`, plainest first, first come within a share `tolerance` of their least.

    The position lies between two candidates, so it moves smoothly with the losses. An arg-min
    would jump, and each jump would flip decisions.
    """
    limit = min(losses) * (1 + tolerance)
    k = next(k for k, loss in enumerate(losses) if loss <= limit)
    return k - (limit - losses[k]) / (losses[k - 1] - losses[k]) if k else 0.0


def supported(
    losses: Sequence[float], n_rows: float, budget: float, recipe: Recipe = RECIPE
) -> float:
    """How far to go along a correction's held-out Brier scores, of which the first is without it.

    A small gain is passed over: runs would disagree on whether it is there. Of a large one, all
    is taken but about one standard error, and the more the larger it is. No more than `budget`
    is passed over, and no more than a quarter of that is left of a large gain.
    """
    least = max(min(losses), 1e-12)
    gain = losses[0] / least - 1
    small = min(recipe.small_gain / np.sqrt(n_rows), recipe.most_small_gain, budget / least)
    error = recipe.left_over / np.sqrt(n_rows * least) / (1 + max(gain, 0))
    return plainest(losses, max(min(error, budget / least / 4), 2 * small - gain))


def between(candidates: Sequence[np.ndarray] | np.ndarray, position: float) -> np.ndarray:
    """The blend of the two candidates on either side of `position`."""
    below, share = int(position), position % 1
    return (1 - share) * candidates[below] + share * candidates[int(np.ceil(position))]


def calibrate(
    logits: np.ndarray, labels: Labels, slope: float | None = None
) -> tuple[float, float]:
    """Platt's slope and intercept for (n_rows,) logits, or the intercept for a given slope.

    Labels are softened by Platt's rule, so the slope is finite even where the logits separate
    the classes. It is never negative: logits that predict nothing give the base rate.
    """
    y, positives = labels.y, labels.rate * labels.size
    targets = np.where(y, (positives + 1) / (positives + 2), 1 / (labels.size - positives + 2))
    rate = labels.mean(targets)
    centre, spread = float(logits.mean()), float(logits.std()) + 1e-9
    design = np.array([(logits - centre) / spread, np.ones(len(y))])
    fitted = np.array([(slope or 0) * spread, np.log(rate / (1 - rate))])
    free = slice(int(slope is not None), 2)

    def loss(weights: np.ndarray) -> float:
        return float(CrossEntropy().value(weights @ design, targets, labels.weights))

    least, step = loss(fitted), np.zeros(2)
    for _ in range(50):
        scores = sigmoid(fitted @ design)
        curvature = (design[free] * labels.weighed(scores * (1 - scores))) @ design[free].T
        curvature += 1e-3 * np.eye(len(curvature))
        step[free] = np.linalg.solve(curvature, design[free] @ labels.weighed(targets - scores))
        # A whole step overshoots where a few rows stand far out, and never finds its way back.
        while np.abs(step).max() >= 0.001 and (value := loss(fitted + step)) > least:
            step /= 2
        fitted += step
        if np.abs(step).max() < 0.005:
            break
        least = value
    if fitted[0] < 0:
        return calibrate(logits, labels, 0.0)
    return fitted[0] / spread, fitted[1] - fitted[0] * centre / spread

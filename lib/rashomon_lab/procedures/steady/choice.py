"""Judge candidates on held-out rows, and take the plainest that is nearly as good as the best."""

from collections.abc import Sequence

import numpy as np

from rashomon_lab.losses import CrossEntropy, sigmoid


def held_out_brier(logits: np.ndarray, y: np.ndarray) -> float:
    """The Brier score of (n_rows,) logits once they are calibrated."""
    slope, intercept = calibrate(logits, y)
    return float(np.mean((sigmoid(slope * logits + intercept) - y) ** 2))


def plainest(losses: Sequence[float], tolerance: float) -> float:
    """Where `losses`, plainest first, first come within a share `tolerance` of their least.

    The position lies between two candidates, so it moves smoothly with the losses. An arg-min
    would jump, and each jump would flip decisions.
    """
    limit = min(losses) * (1 + tolerance)
    k = next(k for k, loss in enumerate(losses) if loss <= limit)
    return k - (limit - losses[k]) / (losses[k - 1] - losses[k]) if k else 0.0


def supported(losses: Sequence[float], n_rows: int, budget: float) -> float:
    """How far to go along a correction's held-out Brier scores, of which the first is without it.

    A small gain is passed over: runs would disagree on whether it is there. Of a large one, all
    is taken but about one standard error, and the more the larger it is. No more than `budget`
    is passed over, and no more than a quarter of that is left of a large gain.
    """
    least = max(min(losses), 1e-12)
    gain = losses[0] / least - 1
    small = min(3 / np.sqrt(n_rows), 0.05, budget / least)
    error = min(0.55 / np.sqrt(n_rows * least) / (1 + max(gain, 0)), budget / least / 4)
    return plainest(losses, max(error, 2 * small - gain))


def between(candidates: Sequence[np.ndarray] | np.ndarray, position: float) -> np.ndarray:
    """The blend of the two candidates on either side of `position`."""
    below, share = int(position), position % 1
    return (1 - share) * candidates[below] + share * candidates[int(np.ceil(position))]


def calibrate(logits: np.ndarray, y: np.ndarray, slope: float | None = None) -> tuple[float, float]:
    """Platt's slope and intercept for (n_rows,) logits, or the intercept for a given slope.

    Labels are softened by Platt's rule, so the slope is finite even where the logits separate
    the classes. It is never negative: logits that predict nothing give the base rate.
    """
    positives = int(y.sum())
    targets = np.where(y == 1, (positives + 1) / (positives + 2), 1 / (len(y) - positives + 2))
    centre, spread = float(logits.mean()), float(logits.std()) + 1e-9
    design = np.array([(logits - centre) / spread, np.ones(len(y))])
    fitted = np.array([(slope or 0) * spread, np.log(targets.mean() / (1 - targets.mean()))])
    free = slice(int(slope is not None), 2)

    def loss(weights: np.ndarray) -> float:
        return float(CrossEntropy().value(weights @ design, targets))

    least, step = loss(fitted), np.zeros(2)
    for _ in range(50):
        scores = sigmoid(fitted @ design)
        curvature = (design[free] * (scores * (1 - scores))) @ design[free].T
        curvature += 1e-3 * np.eye(len(curvature))
        step[free] = np.linalg.solve(curvature, design[free] @ (targets - scores))
        # A whole step overshoots where a few rows stand far out, and never finds its way back.
        while np.abs(step).max() >= 0.001 and (value := loss(fitted + step)) > least:
            step /= 2
        fitted += step
        if np.abs(step).max() < 0.005:
            break
        least = value
    if fitted[0] < 0:
        return calibrate(logits, y, 0.0)
    return fitted[0] / spread, fitted[1] - fitted[0] * centre / spread

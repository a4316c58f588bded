"""Labels of several classes, and the calibration of their logits, each (n_rows, n_classes)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rashomon_lab.procedures.steady.choice import Labels


def softmax(logits: np.ndarray) -> np.ndarray:
    """Scores from logits (..., n_classes, n_rows). Sums along whole rows are the fastest."""
    scores = np.exp(logits - logits.max(-2, keepdims=True))
    scores /= scores.sum(-2, keepdims=True)
    return np.asarray(scores)


@dataclass(frozen=True)
class Classes(Labels):
    """`y` holds each row's place among the classes."""

    n_classes: int = 3

    def __getitem__(self, rows: slice | np.ndarray) -> "Classes":
        return replace(self, **vars(super().__getitem__(rows)))

    @cached_property
    def one_hot(self) -> np.ndarray:
        """(n_classes, n_rows)."""
        return np.asarray(self.y == np.c_[: self.n_classes], dtype=np.float32)

    @property
    def shares(self) -> np.ndarray:
        return np.asarray(self.weighed(self.one_hot).sum(1) / self.size).clip(min=1e-9)

    @property
    def log_odds(self) -> Any:
        return np.log(self.shares)

    def brier(self, logits: np.ndarray) -> float:
        return self.mean(((softmax(logits.T.copy()) - self.one_hot) ** 2).sum(0) / 2)

    def calibrated_brier(self, logits: np.ndarray) -> float:
        slope, intercepts = self.calibrate(logits)
        return self.brier(slope * logits + intercepts)

    def calibrate(self, logits: np.ndarray, slope: float | None = None) -> tuple[float, np.ndarray]:
        """One slope and each class's intercept, or the intercepts for a given slope.

        As with two classes, softened labels keep the slope finite, and it is never negative.
        """
        k, centres = self.n_classes, logits.mean(0)
        targets = (self.one_hot + 1 / self.size) / (1 + k / self.size)
        spread = float((logits - centres).std()) + 1e-9
        design, weighed = ((logits - centres).T / spread).copy(), self.weighed(targets)
        fitted = np.append(np.log(weighed.mean(1)), (slope or 0) * spread)
        free, step = slice(k + (slope is None)), np.zeros(k + 1)

        def tried(weights: np.ndarray) -> tuple[np.ndarray, float]:
            scores = softmax(weights[-1] * design + weights[:-1, None])
            return scores, -float(np.vdot(weighed, np.log(scores + 1e-30)))

        scores, least = tried(fitted)
        for _ in range(50):
            counted, centred = self.weighed(scores), design - (scores * design).sum(0)
            curvature = np.diag(np.append(counted.sum(1), np.vdot(counted, centred**2)) + 1e-3)
            curvature[:k, :k] -= counted @ scores.T
            curvature[k, :k] = curvature[:k, k] = (counted * centred).sum(1)
            pull = np.append((weighed - counted).sum(1), np.vdot(weighed - counted, design))
            step[free] = np.linalg.solve(curvature[free, free], pull[free])
            while np.abs(step).max() >= 0.001 and (found := tried(fitted + step))[1] > least:
                step /= 2
            fitted += step
            if np.abs(step).max() < 0.01:
                break
            scores, least = found
        if fitted[-1] < 0:
            return self.calibrate(logits, 0.0)
        return float(fitted[-1] / spread), fitted[:-1] - fitted[-1] / spread * centres

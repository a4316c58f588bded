"""Logistic regression, as a control: what does a cheap, convex and rigid model achieve?

It fits all of the run's rows with scikit-learn's default penalty, and belongs to neither family.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from rashomon_lab.losses import CrossEntropy, sigmoid
from rashomon_lab.procedures import Fit
from rashomon_lab.sampling import Data, Job
from rashomon_lab.settings import Settings

THRESHOLD = 0.5


@dataclass(frozen=True)
class Linear:
    """A logit that is a weighted sum of the columns."""

    weights: np.ndarray  # (n_features,)
    intercept: float

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_features) -> (n_rows,)."""
        return np.einsum("nk,k->n", X, self.weights) + self.intercept

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Scores in [0, 1]: (n_rows, n_features) -> (n_rows,)."""
        return sigmoid(self.logits(X))


def uses(settings: Settings) -> set[str]:
    """It has no setting of its own."""
    return set()


def fit(data: Data, jobs: Sequence[Job]) -> list[Fit]:
    """One model for each job. Its validation scores come from a second fit, on 80% of the rows."""

    def train(rows: np.ndarray) -> Linear:
        model = LogisticRegression(solver="newton-cholesky")
        model.fit(data.X[rows].astype(float), data.y[rows], data.weights_of(rows))
        return Linear(model.coef_[0], float(model.intercept_[0]))

    fits = []
    for job in jobs:
        rows, held_out = job.split(data)
        logits, y = train(rows).logits(data.X[held_out]), data.y[held_out]
        loss = float(CrossEntropy().value(logits, y, weights := data.weights_of(held_out)))
        fits.append(Fit(train(job.rows(data)), sigmoid(logits), y, loss, None, weights))
    return fits

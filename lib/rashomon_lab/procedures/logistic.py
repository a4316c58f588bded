"""Logistic regression, as a control: what does a cheap, convex and rigid model achieve?

It fits all of the run's rows with scikit-learn's default penalty, and belongs to neither family.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from rashomon_lab.losses import CrossEntropy, for_classes, scores_of
from rashomon_lab.procedures import Fit
from rashomon_lab.sampling import Data, Job
from rashomon_lab.settings import Settings

THRESHOLD = 0.5
MANY_CLASSES = True


@dataclass(frozen=True)
class Linear:
    """A logit that is a weighted sum of the columns."""

    weights: np.ndarray  # (n_features,), or (n_features, n_classes) for more than two
    intercept: float | np.ndarray

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_features) -> (n_rows,) or (n_rows, n_classes)."""
        return np.einsum("nk,k...->n...", X, self.weights) + self.intercept

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Scores in [0, 1], in the shape of the logits."""
        return scores_of(self.logits(X))


def uses(settings: Settings) -> set[str]:
    """It has no setting of its own."""
    return set()


def fit(data: Data, jobs: Sequence[Job]) -> list[Fit]:
    """One model for each job. Its validation scores come from a second fit, on 80% of the rows."""

    def train(rows: np.ndarray) -> Linear:
        two = data.n_classes == 2  # Newton's steps grow with the cube of the classes
        model = LogisticRegression(solver="newton-cholesky" if two else "newton-cg")
        model.fit(data.X[rows].astype(float), data.y[rows], data.weights_of(rows))
        if two:
            return Linear(model.coef_[0], float(model.intercept_[0]))
        if len(model.classes_) < data.n_classes:
            raise ValueError("A class lies in so few groups that a run lacks it. Add more of it.")
        return Linear(model.coef_.T, model.intercept_)

    fits = []
    for job in jobs:
        rows, held_out = job.split(data)
        logits, y = train(rows).logits(data.X[held_out]), data.y[held_out]
        weights = data.weights_of(held_out)
        loss = float(for_classes(CrossEntropy(), data.n_classes).value(logits.T, y, weights))
        fits.append(Fit(train(job.rows(data)), scores_of(logits), y, loss, None, weights))
    return fits

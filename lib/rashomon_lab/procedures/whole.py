"""Fit a user's estimator to all of the run's rows, and let it decide by its own `predict`."""

from collections.abc import Sequence

import numpy as np

from rashomon_lab.procedures import Fit
from rashomon_lab.sampling import Data, Job
from rashomon_lab.settings import Settings
from rashomon_lab.trainers.own import train_estimator

THRESHOLD = 0.5
MANY_CLASSES = True


def uses(settings: Settings) -> set[str]:
    """The estimator holds its own settings."""
    return set()


def fit(data: Data, jobs: Sequence[Job]) -> list[Fit]:
    """One model for each job. No row is held out, so there are no validation scores."""
    models = [train_estimator(data.take(job.rows(data)), job) for job in jobs]
    none = np.empty((0, data.n_classes) if data.n_classes > 2 else 0)
    return [Fit(model, none, data.y[:0], np.nan, model.threshold) for model in models]

"""What a worker does: train one stack of jobs and score the test rows."""

import time
from collections.abc import Sequence

import numpy as np

from rashomon_lab import procedures
from rashomon_lab.sampling import Data, Job


def train_and_score(
    jobs: Sequence[Job], X: np.ndarray, y: np.ndarray, units: np.ndarray | None, X_test: np.ndarray
) -> dict[str, np.ndarray]:
    """The stack's results as plain arrays, with one row, or one stretch, for each job."""
    settings = jobs[0].settings
    procedure = procedures.find(settings)
    __import__("torch" if settings.model == "mlp" else "lightgbm")  # not part of training time
    started = time.thread_time()
    fits = procedure.fit(Data(X, y, units), jobs)
    seconds = time.thread_time() - started
    return {
        "scores": np.array([fit.predict(X_test) for fit in fits], dtype=np.float32),
        "losses": np.array([fit.validation_loss for fit in fits]),
        "validation_scores": np.concatenate([f.validation_scores for f in fits], dtype=np.float32),
        "validation_labels": np.concatenate([f.validation_labels for f in fits]).astype(np.int8),
        "validation_sizes": np.array([len(fit.validation_labels) for fit in fits]),
        "seconds": np.array(seconds),
    }

"""One model whose decisions depend little on luck: a steady start, and a measured correction.

Ambiguity is about the density of scores at the threshold times their spread between runs. This
procedure cuts the spread. It starts from a shrunken additive model, which has no seed, and lets
the family's own learner add only what the run's held-out rows clearly support. No row is kept
back from the final fit, and no threshold is tuned.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rashomon_lab.losses import CrossEntropy, sigmoid
from rashomon_lab.procedures import Fit
from rashomon_lab.procedures.steady.additive import fit_additive, strongest
from rashomon_lab.procedures.steady.choice import calibrate
from rashomon_lab.procedures.steady.correction import Run, Term
from rashomon_lab.procedures.steady.features import Features
from rashomon_lab.procedures.steady.ramps import Ramps
from rashomon_lab.sampling import Data, Job
from rashomon_lab.settings import Settings

THRESHOLD = 0.5
PARTS = (
    *("start", "ramps", "trends", "relevance", "tolerance"),
    *("steps", "interactions", "relearning", "soft_labels", "focus", "random_cuts", "lean"),
)

LEAN = 0.1  # logits towards the rarer class, which give back the recall that shrinking costs
MOST_PILOTS, ENOUGH_JUDGED = 2, 5000
_BLOCK = 16384  # rows scored at a time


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
        blocks = np.split(X, range(_BLOCK, len(X), _BLOCK))
        logits = [np.sum([w * term.logits(b) for w, term in self.terms], 0) for b in blocks]
        return sigmoid(self.calibrated(np.concatenate(logits)))

    def calibrated(self, sums: np.ndarray) -> np.ndarray:
        """The logits that belong to (n_rows,) sums of the terms."""
        logits = self.slope * sums + self.intercept
        return logits + self.lean * np.exp(-(logits**2) / 2)


def uses(settings: Settings) -> set[str]:
    """It chooses its own loss, size and regularisation."""
    return {"device"} if settings.model == "mlp" else set()


def fit(data: Data, jobs: Sequence[Job]) -> list[Fit]:
    """Train each job on all of its run's rows. Its validation scores are those of its pilots."""
    return [_fit(data, job) for job in jobs]


def _fit(data: Data, job: Job) -> Fit:
    rows, fold = job.folds(data)
    rows = rows[np.argsort(fold, kind="stable")]
    X, y = np.asarray(data.X[rows], dtype=np.float32), data.y[rows]
    slices = [slice(a, b) for a, b in pairwise(np.unique([0, *np.cumsum(np.bincount(fold))]))]

    run = _start(job, X, y, slices, list(data.blocks))
    if job.settings.model == "mlp":
        from rashomon_lab.procedures.steady.network import correct
    else:
        from rashomon_lab.procedures.steady.booster import correct
    correction = correct(run)

    # The slope comes from held-out rows, as the start's did. The intercept can use all of them.
    slope = calibrate(correction.held_out, run.judged)[0] if correction.strength else 1.0
    intercept = calibrate(correction.fitted, y, slope)[1]
    lean = LEAN * np.clip(3 * (1 - 2 * y.mean()), -1, 1) * run.has("lean")
    model = Steady(correction.terms, slope, intercept, lean, correction.strength)
    held_out = model.calibrated(correction.held_out)
    loss = float(CrossEntropy().value(held_out, run.judged))
    return Fit(model, sigmoid(held_out), run.judged, loss)


def _start(job: Job, X: np.ndarray, y: np.ndarray, slices: list[slice], levels: list[slice]) -> Run:
    """Fit the start to rows that are sorted into the folds `slices`. `levels` are one-hot."""
    without = job.settings.without
    ramps = strongest(Ramps.of(X, most=1) if "ramps" in without else Ramps.of(X), X, y)
    features = Features.of(ramps, X, None if "trends" in without else levels)
    values = features(X)
    used = 0 if "start" in without else len(values)
    start, logits = fit_additive(
        features.rescaled(np.arange(used), np.ones(used)),
        values[:used],
        y,
        slices,
        tolerance=0 if "tolerance" in without else min(0.9 / np.sqrt(len(y)), 0.022),
        relevance="relevance" not in without,
    )
    pilots = [part for part in slices[:MOST_PILOTS] if part.start < ENOUGH_JUDGED]
    return Run(job, X, y, levels, features, values, pilots, [start], logits)

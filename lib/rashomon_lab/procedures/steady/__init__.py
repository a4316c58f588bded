"""One model whose decisions depend little on luck: a steady start, and a measured correction.

Ambiguity is about the density of scores at the threshold times their spread between runs. This
procedure cuts the spread. It starts from a shrunken additive model, which has no seed, and lets
the family's own learner add only what the run's held-out rows clearly support. No row is kept
back from the final fit, and no threshold is tuned.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rashomon_lab.losses import CrossEntropy, sigmoid
from rashomon_lab.procedures import Fit
from rashomon_lab.procedures.steady import several
from rashomon_lab.procedures.steady.additive import fit_additive, strongest
from rashomon_lab.procedures.steady.choice import Labels, calibrate
from rashomon_lab.procedures.steady.correction import Correction, Run
from rashomon_lab.procedures.steady.features import Features
from rashomon_lab.procedures.steady.model import Steady
from rashomon_lab.procedures.steady.ramps import Ramps
from rashomon_lab.procedures.steady.recipe import ABLATIONS, RECIPE
from rashomon_lab.sampling import Data, Job
from rashomon_lab.settings import Settings

THRESHOLD = 0.5
MANY_CLASSES = True
PARTS = tuple(ABLATIONS)


def uses(settings: Settings) -> set[str]:
    """It chooses its own loss, size and regularisation."""
    return {"device"} if settings.model == "mlp" else set()


def fit(data: Data, jobs: Sequence[Job]) -> list[Fit]:
    """Train each job on all of its run's rows. Its validation scores are those of its pilots."""
    if data.n_classes > 2:
        return [several.fit(data, job, _fit) for job in jobs]
    return [_fit(data, job) for job in jobs]


def start(data: Data, job: Job) -> Run:
    """The job's rows, with the additive model that they support."""
    recipe = RECIPE.without(job.settings.without)
    rows, fold = job.folds(data)
    rows = rows[np.argsort(fold, kind="stable")]
    X = np.asarray(data.X[rows], dtype=np.float32)
    labels = Labels.of(data.y[rows], data.weights_of(rows))
    folds = [slice(a, b) for a, b in pairwise(np.unique([0, *np.cumsum(np.bincount(fold))]))]

    ramps = strongest(Ramps.of(X, recipe), X, labels)
    features = Features.of(ramps, X, list(data.blocks), recipe)
    values = features(X)
    used = len(values) * recipe.start
    own = features.rescaled(np.arange(used), np.ones(used))
    additive, logits = fit_additive(own, values[:used], labels, folds, recipe)
    pilots = [part for part in folds[: recipe.pilots] if part.start < recipe.enough_judged]
    levels, terms = list(data.blocks), [(1.0, additive)]
    return Run(job, recipe, rows, X, labels, levels, features, values, pilots, terms, logits)


def correct(run: Run) -> Correction:
    """What the run's family of models adds to its start."""
    if run.job.settings.model == "mlp":
        from rashomon_lab.procedures.steady.network import correct
    else:
        from rashomon_lab.procedures.steady.booster import correct
    return correct(run)


def _fit(data: Data, job: Job) -> Fit:
    run = start(data, job)
    correction, judged = correct(run), run.judged
    share = correction.choice.share
    # The slope comes from held-out rows, as the start's did. The intercept can use all of them.
    slope = calibrate(correction.held_out, judged)[0] if share else 1.0
    intercept = calibrate(correction.fitted, run.labels, slope)[1]
    lean = run.recipe.lean * np.clip(3 * (1 - 2 * run.labels.rate), -1, 1)
    model = Steady(correction.terms, slope, intercept, lean, share)
    held_out = model.calibrated(correction.held_out)
    loss = float(CrossEntropy().value(held_out, judged.y, judged.weights))
    weights = data.weights_of(run.rows[: len(held_out)])
    return Fit(model, sigmoid(held_out), judged.y, loss, validation_weights=weights)

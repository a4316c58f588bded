"""Correct a steady model's start with one hidden layer, which can learn interactions."""

import math
from dataclasses import dataclass

import numpy as np

from rashomon_lab.losses import CrossEntropy
from rashomon_lab.procedures.steady.correction import Correction, Run
from rashomon_lab.procedures.steady.features import Features, relative
from rashomon_lab.trainers.network import Member, Network, train_stack

RATE, BATCH, LEAST_BATCHES = 0.028, 256, 6
PILOT_HIDDEN, PILOT_EPOCHS, EPOCHS = 24, 12, 26
SCALE = 2.1  # of the features, which then have a spread near 1
PENALTY = 0.24  # the pilots' weight decay and group lasso, in units of the noise
FOCUSED = np.array([3, 0.5])  # multiplies those two once the inputs have been chosen
MANY_ROWS = 4000  # beyond which the penalties fall as 1/n, like a fixed prior
FADED = 0.05  # an input with less focus than this is dropped


@dataclass(frozen=True)
class HiddenLayer:
    """The path from the features to the logit that runs beside the start's direct one."""

    features: Features
    network: Network

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_features) -> (n_rows,)."""
        return self.network.logits(self.features(X).T)


def correct(run: Run) -> Correction:
    """Add as much of a hidden layer as the run's held-out rows support."""
    if not run.has("interactions") or len(run.values) == 0:
        return run.uncorrected()
    X, n_rows = np.ascontiguousarray(SCALE * run.values.T), len(run.y)
    # The penalties follow the size of the correlations that noise alone leaves in the residuals.
    chance = math.sqrt(run.noise / n_rows) * (float(np.vdot(X, X)) / n_rows / 10) ** 0.25
    penalties = np.full(2, PENALTY * chance)

    rows = {1 + k: run.training_rows(fold) for k, fold in enumerate(run.pilots)}
    pilots = _train(run, X, rows, penalties, PILOT_HIDDEN, PILOT_EPOCHS)
    added = np.concatenate([p.logits(X[fold]) for p, fold in zip(pilots, run.pilots, strict=True)])
    share, unexplained = run.choose(added)
    if share == 0:
        return run.uncorrected()

    # What the pilots explained was not noise, and very many rows can bear more detail.
    penalties *= unexplained * min(1, math.sqrt(MANY_ROWS / n_rows))
    focus = np.ones(X.shape[1], dtype=np.float32)
    if run.has("focus"):  # scale each input by its use to the pilots, so that noise fades
        first = [p.parameters[: len(focus) * PILOT_HIDDEN].reshape(len(focus), -1) for p in pilots]
        focus = relative(np.linalg.norm(np.hstack(first), axis=1) + 1e-9)
        penalties *= FOCUSED
    keep = np.flatnonzero(focus > FADED)
    X, hidden = X[:, keep] * focus[keep], int(np.clip(n_rows / 100, 48, 128))
    (network,) = _train(run, X, {0: np.arange(n_rows)}, penalties, hidden, EPOCHS)
    layer = HiddenLayer(run.features.rescaled(keep, SCALE * focus[keep]), network)
    return run.corrected(share, added, [(1.0, layer, network.logits(X))])


def _train(
    run: Run,
    X: np.ndarray,
    rows: dict[int, np.ndarray],
    penalties: np.ndarray,
    hidden: int,
    epochs: int,
) -> list[Network]:
    """One network for each entry of `rows`, which learns to correct that row of `run.start`."""
    init, order = (run.job.rng(source).spawn(len(run.start)) for source in ("init", "order"))
    size = min(map(len, rows.values()))  # the members of a stack have equally many rows
    decay, lasso = penalties.tolist()
    members = []
    for k, own in rows.items():
        goal = run.offsets(k, own[:size]), run.targets(own[:size])
        members.append(Member(own[:size], init[k], order[k], None, RATE, decay, lasso, *goal))
    batches = max(math.ceil(size / BATCH), min(LEAST_BATCHES, size))
    return train_stack(
        X,
        run.y,
        members,
        CrossEntropy(),
        hidden=hidden,
        layers=1,
        epochs=epochs,
        patience=None,
        batch_size=math.ceil(size / batches),
        one_cycle=True,
        decay_biases=False,
        device=run.job.settings.device,
    )

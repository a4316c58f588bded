"""Correct a steady model's start with one hidden layer, which can learn interactions."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from rashomon_lab.procedures.steady.correction import Correction, Run
from rashomon_lab.procedures.steady.features import Features, relative
from rashomon_lab.trainers.network import Member, Network, train_stack
from rashomon_lab.trainers.stack import layer_views


@dataclass(frozen=True)
class HiddenLayer:
    """The path from the features to the logit that runs beside the start's direct one."""

    features: Features
    network: Network

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_features) -> (n_rows,)."""
        return self.network.logits(self.features(X).T)

    def shares(self, X: np.ndarray) -> np.ndarray:
        """Integrated gradients (Sundararajan et al. 2017) from the average row, and last its logit.

        On the straight way to a row each unit's input changes evenly, so the integral is exact:
        a unit's change is shared as the change of its input is.
        """
        views = layer_views(torch.tensor(self.network.parameters[None]), self.network.widths)
        (first, bias), (second, constant) = ([t[0].double().numpy() for t in own] for own in views)
        first, centred = self.features.mixing.T @ first, self.features.centred(X)
        change = centred.T @ first
        change[change == 0] = 1e-9
        active = (np.maximum(bias + change, 0) - np.maximum(bias, 0)) / change
        each = centred * (first @ (active * second.T).T)
        average = (np.maximum(bias, 0) @ second + constant).item()
        return self.features.ramps.by_column(each, X.shape[1], average)


def correct(run: Run) -> Correction:
    """Add as much of a hidden layer as the run's held-out rows support."""
    recipe, n_rows = run.recipe, run.labels.size
    if not recipe.interactions or len(run.values) == 0:
        return run.uncorrected()
    X = np.ascontiguousarray(recipe.scale * run.values.T)
    # The penalties follow the size of the correlations that noise alone leaves in the residuals.
    chance = math.sqrt(run.noise / n_rows) * (float(np.vdot(X, X)) / len(X) / 10) ** 0.25
    penalties = np.full(2, recipe.penalty * chance)

    rows = {1 + k: run.training_rows(fold) for k, fold in enumerate(run.pilots)}
    pilots = _train(run, X, rows, penalties, recipe.pilot_hidden, recipe.epochs[0])
    added = np.concatenate([p.logits(X[fold]) for p, fold in zip(pilots, run.pilots, strict=True)])
    if (choice := run.choose(added)).share == 0:
        return run.uncorrected(choice)

    # What the pilots explained was not noise, and very many rows can bear more detail.
    unexplained = min(choice.losses) / max(choice.losses[0], 1e-12)
    penalties *= unexplained * min(1, math.sqrt(recipe.many_rows / n_rows))
    focus = np.ones(X.shape[1], dtype=np.float32)
    if recipe.focus:  # scale each input by its use to the pilots, so that noise fades
        size = len(focus) * recipe.pilot_hidden
        first = [p.parameters[:size].reshape(len(focus), -1) for p in pilots]
        focus = relative(np.linalg.norm(np.hstack(first), axis=1) + 1e-9)
        penalties *= recipe.focused
    keep = np.flatnonzero(focus > recipe.faded)
    X, hidden = (
        X[:, keep] * focus[keep],
        int(np.clip(n_rows / recipe.rows_per_unit, *recipe.hidden)),
    )
    (network,) = _train(run, X, {0: np.arange(len(X))}, penalties, hidden, recipe.epochs[1])
    layer = HiddenLayer(run.features.rescaled(keep, recipe.scale * focus[keep]), network)
    return run.corrected(choice, added, [(1.0, layer, network.logits(X))])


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
    members, recipe, weights = [], run.recipe, run.labels.weights
    for k, own in ((k, own[:size]) for k, own in rows.items()):
        counts = None if weights is None else weights[own] / weights.mean()
        goal = run.offsets(k, own), run.targets(own), counts
        members.append(Member(own, init[k], order[k], None, recipe.rate, decay, lasso, *goal))
    batches = max(math.ceil(size / recipe.batch), min(recipe.least_batches, size))
    return train_stack(
        X,
        run.labels.y,
        members,
        run.criterion,
        hidden=hidden,
        layers=1,
        epochs=epochs,
        patience=None,
        batch_size=math.ceil(size / batches),
        one_cycle=True,
        decay_biases=False,
        device=run.job.settings.device,
    )

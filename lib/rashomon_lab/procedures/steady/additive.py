"""The start of a steady model: logistic ridge regression on ramps, shrunk as far as rows allow.

The problem is convex, so it has no seed and no stopping epoch. Each Newton step sums its
curvature fold by fold. Leaving one fold out of the sum gives that fold's model for the price of
a small solve, so cross-validation costs little more than the fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_lapack_funcs
from scipy.special import expit

from rashomon_lab.procedures.steady.choice import Labels, between, calibrate, plainest
from rashomon_lab.procedures.steady.features import Features, relative
from rashomon_lab.procedures.steady.ramps import Ramps
from rashomon_lab.procedures.steady.recipe import Recipe

MOST_RAMPS = 1000  # a solve grows with the cube of this

System = tuple[np.ndarray, np.ndarray]  # a Newton step's curvature and right-hand side


@dataclass(frozen=True)
class Additive:
    """A logit that is a sum of one curve for each column."""

    ramps: Ramps
    weights: np.ndarray  # (n_ramps,)
    intercept: float
    means: np.ndarray  # (n_ramps,): the heights of the average training row

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_features) -> (n_rows,)."""
        return np.einsum("k,kn->n", self.weights, self.ramps.heights(X)) + self.intercept

    def shares(self, X: np.ndarray) -> np.ndarray:
        """Each column's curve, above its mean in training, and last the sum of those means."""
        each = self.weights[:, None] * (self.ramps.heights(X) - self.means[:, None].astype(float))
        return self.ramps.by_column(each, X.shape[1], self.weights @ self.means + self.intercept)


def strongest(ramps: Ramps, X: np.ndarray, labels: Labels) -> Ramps:
    """The ramps that a solve can afford: those that covary most with the label."""
    if len(ramps.columns) <= MOST_RAMPS:
        return ramps
    covariance = np.abs(
        ramps.heights(X) @ labels.weighed(labels.y - labels.rate).astype(np.float32)
    )
    return ramps.subset(np.sort(np.argsort(-covariance, kind="stable")[:MOST_RAMPS]))


def fit_additive(
    features: Features,
    values: np.ndarray,
    labels: Labels,
    folds: Sequence[slice],
    recipe: Recipe,
) -> tuple[Additive, np.ndarray]:
    """The model of all rows, and logits (1 + n_folds, n_rows): its own, then each fold's.

    `values` is (n_inputs, n_rows). A fold's model leaves out that slice of the rows. The penalty
    is the strongest whose held-out Brier score is within the tolerance of the best.
    """
    design = np.vstack([values, np.ones(len(labels.y), dtype=np.float32)])
    flat = np.append(np.zeros(len(values)), labels.log_odds)
    systems = _systems(design, labels, flat, folds)

    freedoms = [np.ones(len(values))] * len(systems)
    if recipe.relevance and len(values):
        even = recipe.first_penalty / freedoms[0]
        # From a flat start, Newton's step overshoots where a class is rare, and the next would
        # swing back by an amount that differs wildly between runs. Calibration is its line search.
        first = _solve(systems[0], even)
        first = _scaled(first, *calibrate(first @ design, labels))
        pilot = _systems(design, labels, first, folds)
        freedoms = [_freedom(features.parts, _solve(own, even)[:-1], recipe) for own in pilot]

    # A fold's model gets the same penalty a row. It would otherwise shrink more than the model of
    # all rows, which its calibration would then stretch too far.
    shares = [1.0, *(1 - labels[fold].size / labels.size for fold in folds)]
    freedoms = [freedom / share for freedom, share in zip(freedoms, shares, strict=True)]

    path: list[np.ndarray] = []
    losses: list[float] = []
    usual = np.geomspace(max(labels.size, 24), recipe.weak_penalty, 6)
    for penalty in (*usual, *recipe.weaker_penalties):
        if len(path) >= len(usual) and losses[-1] > 0.9 * losses[-2]:
            break
        if path:
            systems = _systems(design, labels, _solve(systems[0], penalty / freedoms[0]), folds)
        weights = np.array([_solve(s, penalty / f) for s, f in zip(systems, freedoms, strict=True)])
        weights[:, -1] = 0
        held_out = np.concatenate([weights[1 + k] @ design[:, f] for k, f in enumerate(folds)])
        # Shrinking steadies the direction, and calibration then restores the scale.
        slope, intercept = calibrate(held_out, labels)
        path.append(_scaled(weights, slope, intercept))
        losses.append(labels.brier(slope * held_out + intercept))
        if len(losses) > 2 and losses[-1] > losses[-2] > losses[-3]:
            break

    tolerance = min(recipe.tolerance / np.sqrt(labels.size), recipe.most_tolerance)
    weights = between(path, plainest(losses, tolerance)).astype(np.float32)
    own = weights[0, :-1].astype(float) @ features.mixing
    intercept = weights[0, -1] - own @ features.means
    return Additive(features.ramps, own, intercept, features.means), weights @ design


def _scaled(weights: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    """The weights (..., n_inputs + 1) whose logits are `slope` times theirs, plus `intercept`."""
    scaled = weights * slope
    scaled[..., -1] += intercept
    return scaled


def _freedom(parts: np.ndarray, weights: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Each weight's prior variance, which follows the size of its part's first weights."""
    part = np.unique(parts, return_inverse=True)[1]
    sizes = relative(np.sqrt(np.bincount(part, weights**2)))
    return recipe.relevance * sizes[part] + recipe.common_variance * sizes.mean() + 1e-6


def _systems(
    design: np.ndarray, labels: Labels, weights: np.ndarray, folds: Sequence[slice]
) -> list[System]:
    """The Newton step at `weights` for all rows, and then without each fold."""
    logits = weights.astype(np.float32) @ design
    scores = expit(logits)
    variance, y = labels.weighed(scores * (1 - scores)), labels.y.astype(np.float32)
    response, parts = variance * logits + labels.weighed(y) - labels.weighed(scores), []
    for fold in folds:
        scaled = design[:, fold] * np.sqrt(variance[fold])
        parts.append((scaled @ scaled.T, design[:, fold] @ response[fold]))
    curvature, right = (sum(terms[1:], terms[0]) for terms in zip(*parts, strict=True))
    without = [(np.subtract(curvature, a, out=a), right - b) for a, b in parts]  # spares new pages
    return [(curvature, right), *without]


def _solve(system: System, penalties: np.ndarray) -> np.ndarray:
    """The penalised weights, with the all but free intercept last."""
    curvature, right = system[0].copy(), system[1]
    # The relative term outweighs single precision's rounding, however many rows were summed.
    curvature.flat[:: len(right) + 1] += np.append(penalties, 1e-3) + 1e-5 * curvature.diagonal()
    solve = get_lapack_funcs("posv", [curvature])
    return solve(curvature.T, right, lower=True, overwrite_a=True)[1]  # the faster triangle

"""The start for several classes: one multinomial ridge regression on ramps.

A Newton step would cost a solve for each class and fold. Conjugate gradients cost two products
for all of them at once, and one decomposition of the features makes a few such steps enough.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_lapack_funcs

from rashomon_lab.procedures.steady.choice import between, plainest
from rashomon_lab.procedures.steady.features import Features, relative
from rashomon_lab.procedures.steady.recipe import Recipe
from rashomon_lab.procedures.steady.several.classes import Classes, softmax

# These were set on `experiments.several.DEVELOPMENT`, among other tables.
FIRST_PENALTY = 100.0  # of two least-squares fits, which measure each column's relevance
RELEVANCE_POWER = 1.5  # a column's prior variance follows its relevance to this power,
COMMON_VARIANCE = 0.2  # plus this share of the mean
CONTRAST_NOISE = 8.0  # how many times the folds' scatter counts against a contrast of classes
STEPS = 5  # for each penalty, from the solution for the one before
_FREE = 1e4  # the intercepts' prior variance


@dataclass(frozen=True)
class Curves:
    """A logit for each class that is a sum of one curve for each column."""

    features: Features
    weights: np.ndarray  # (n_classes, n_inputs + 1), with the intercepts last

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_features) -> (n_rows, n_classes)."""
        slopes = self.weights[:, :-1].astype(float)
        return np.asarray(self.features(X).T @ slopes.T + self.weights[:, -1])


def fit_curves(
    features: Features, values: np.ndarray, labels: Classes, folds: Sequence[slice], recipe: Recipe
) -> tuple[Curves, np.ndarray]:
    """As `fit_additive`, with logits of shape (1 + n_folds, n_rows, n_classes)."""
    design = np.vstack([values, np.ones(len(labels.y), dtype=np.float32)])
    counts = labels.weighed(np.ones((1 + len(folds), 1, len(labels.y)), dtype=np.float32))
    for own, fold in zip(counts[1:], folds, strict=True):
        own[:, fold] = 0
    gram, freedoms = _freedoms(features.parts, values, labels, folds)
    roots = np.sqrt(freedoms[0, 0, :-1])
    sizes, turn = np.linalg.eigh(gram * roots * roots[:, None] / labels.size)
    basis = np.pad(turn.T * roots, (0, 1))
    basis[-1, -1] = np.sqrt(_FREE)
    ridge = _Ridge(design, labels.one_hot, counts, basis, np.append(sizes.clip(0), _FREE))

    weights = np.zeros((len(counts), labels.n_classes, len(design)), dtype=np.float32)
    weights[..., -1] = labels.log_odds
    path: list[np.ndarray] = []
    losses: list[float] = []
    usual = np.geomspace(2 * max(labels.size, 24), recipe.weak_penalty / 2, 6).tolist()
    for penalty in (*usual, *(weaker / 2 for weaker in recipe.weaker_penalties)):
        if len(path) >= len(usual) and losses[-1] > 0.9 * losses[-2]:
            break
        weights, logits = ridge.solve(weights, penalty, freedoms)
        logits -= weights[..., -1:]
        held_out = np.hstack([own[:, fold] for own, fold in zip(logits[1:], folds, strict=True)])
        shrink = _contrasts(logits[0], held_out)
        slope, intercepts = labels.calibrate(held_out := (shrink @ held_out).T)
        path.append(slope * shrink @ weights)
        path[-1][..., -1] = intercepts
        losses.append(labels.brier(slope * held_out + intercepts))
        if len(losses) > 2 and losses[-1] > losses[-2] > losses[-3]:
            break

    tolerance = min(recipe.tolerance / np.sqrt(labels.size), recipe.most_tolerance)
    weights = between(path, plainest(losses, tolerance)).astype(np.float32)
    return Curves(features, weights[0]), (weights @ design).swapaxes(1, 2)


def _freedoms(
    parts: np.ndarray, values: np.ndarray, labels: Classes, folds: Sequence[slice]
) -> tuple[np.ndarray, np.ndarray]:
    """The features' Gram matrix, and each model's prior variances (1 + n_folds, 1, n_inputs + 1).

    All classes share them, so a column that says nothing about any of them fades for all.
    """
    part, shares = np.unique(parts, return_inverse=True)[1], labels.shares
    variance = float(1 - shares @ shares) / (2 * len(shares) - 2)
    residuals = labels.one_hot - shares[:, None].astype(np.float32)
    weighed = labels.weighed(values)
    grams, pulls = ([weighed[:, f] @ own[:, f].T for f in folds] for own in (values, residuals))
    gram, pull = np.sum(grams, 0), np.sum(pulls, 0)
    freedoms = np.full((1 + len(folds), 1, len(values) + 1), _FREE, dtype=np.float32)
    freedoms[..., :-1] = 1
    solve = get_lapack_funcs("posv", [gram])
    for own, less, left in zip(freedoms[:, 0, :-1], [0, *grams], [0, *pulls], strict=True):
        for _ in range(2 if len(values) else 0):
            curvature = variance * (gram - less)
            curvature.flat[:: len(own) + 1] += FIRST_PENALTY / own + 1e-5 * curvature.diagonal()
            weights = solve(curvature.T, pull - left, lower=True, overwrite_a=True)[1]
            sizes = relative(np.sqrt(np.bincount(part, (weights**2).sum(1)))) ** RELEVANCE_POWER
            own[:] = sizes[part] + COMMON_VARIANCE * sizes.mean() + 1e-6
    return gram, freedoms


def _contrasts(logits: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """A (n_classes, n_classes) map that shrinks each contrast of classes as far as it is noise.

    Ordered grades, for one, differ along a single contrast, and the others only scatter.
    """
    signal, turn = np.linalg.eigh(logits @ logits.T)
    noise = CONTRAST_NOISE * ((turn.T @ (held_out - logits)) ** 2).sum(1)
    return np.asarray((turn * (signal.clip(0) / (signal.clip(0) + noise + 1e-9))) @ turn.T)


@dataclass(frozen=True)
class _Ridge:
    """The models of all rows and of each fold's complement, along the first axis."""

    design: np.ndarray  # (n_inputs + 1, n_rows)
    one_hot: np.ndarray  # (n_classes, n_rows)
    counts: np.ndarray  # (n_models, 1, n_rows): each row's weight, or 0 where it is held out
    basis: np.ndarray  # in which the prior is round and the features are uncorrelated,
    sizes: np.ndarray  # with these variances

    def solve(
        self, weights: np.ndarray, penalty: float, freedoms: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Better `weights`, and their logits. Every model gets the same penalty a row."""
        n_rows = self.counts.sum(2, keepdims=True)
        penalties = penalty / freedoms * n_rows / n_rows[0]
        logits = weights @ self.design
        direction = before = np.zeros_like(weights)
        progress = np.ones_like(n_rows)
        for k in range(STEPS):
            scores = softmax(logits)
            pull = _product((self.one_hot - scores) * self.counts, self.design.T)
            pull -= penalties * weights
            if k == 0:
                variances = (scores * (1 - scores) * self.counts).sum(2, keepdims=True)
                scales = (1 / (variances * self.sizes + penalty)).astype(np.float32)
            step = _product(_product(pull, self.basis.T) * scales, self.basis)
            step -= step.mean(1, keepdims=True)
            direction = step + direction * _dot(pull, step - before).clip(0) / (progress + 1e-30)
            before, progress = step, _dot(pull, step)
            # Newton's step along that line, but no further than the curvature can be trusted.
            change = _product(direction, self.design)
            mean = (weighed := scores * change).sum(1, keepdims=True)
            curvature = _dot((weighed * change).sum(1, keepdims=True) - mean**2, self.counts)
            length = _dot(pull, direction) / (
                curvature + _dot(penalties * direction, direction) + 1e-30
            )
            reach = np.sqrt((change**2).mean(2, keepdims=True).max(1, keepdims=True))
            length = np.minimum(length, 1.5 / (reach + 1e-9))
            weights, logits = weights + length * direction, logits + length * change
        return weights, logits


def _product(stacked: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`stacked @ matrix`, as one large product."""
    return np.asarray(stacked.reshape(-1, len(matrix)) @ matrix).reshape(*stacked.shape[:2], -1)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray((a * b).sum((1, 2), keepdims=True))

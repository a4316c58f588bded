"""Reconcile (Roth, Tolbert and Weinstein 2022): patch two models until they seldom disagree.

A run sets 20% of its rows aside, trains two models by T_split on the rest, and reconciles them
on the rows set aside. Its score is the mean of the pair, which is steadier than either one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rashomon_lab.procedures import Fit, split
from rashomon_lab.sampling import Data, Job, take

THRESHOLD = 0.5
uses = split.uses
EPSILON, ALPHA = 0.05, 0.05  # done when fewer than ALPHA of the rows differ by more than EPSILON


class Patch(NamedTuple):
    """Add `shift` to model `model` wherever model `higher` is more than ε above the other."""

    model: int
    higher: int
    shift: float


def find_patches(
    pair: np.ndarray, y: np.ndarray, epsilon: float = EPSILON, alpha: float = ALPHA
) -> list[Patch]:
    """The patches that reconcile scores `pair` (2, n_rows) on labels y (n_rows,).

    Where two models differ, one of them must miss the rate of the labels. Each patch removes the
    largest such miss and so lowers that model's Brier score, which is why the loop ends.
    """
    grid = math.ceil(2 / (math.sqrt(alpha) * epsilon))
    patches: list[Patch] = []
    while True:
        regions = [_region(pair, higher, epsilon) for higher in (0, 1)]
        if sum(region.mean() for region in regions) < alpha:
            return patches
        misses = [
            (region.mean(), float(np.mean(y[region] - pair[model, region])), model, higher)
            for higher, region in enumerate(regions)
            if region.any()  # the models may disagree in one direction only
            for model in (0, 1)
        ]
        _, miss, model, higher = max(misses, key=lambda entry: entry[0] * entry[1] ** 2)
        patches.append(Patch(model, higher, round(miss * grid) / grid))
        pair = apply_patches(pair, patches[-1:], epsilon)


def apply_patches(
    pair: np.ndarray, patches: Sequence[Patch], epsilon: float = EPSILON
) -> np.ndarray:
    """The scores (2, n_rows) after each patch in turn. No label is needed."""
    pair = np.array(pair, dtype=float)
    for model, higher, shift in patches:
        pair[model] = np.clip(pair[model] + shift * _region(pair, higher, epsilon), 0, 1)
    return pair


def _region(pair: np.ndarray, higher: int, epsilon: float) -> np.ndarray:
    return pair[higher] - pair[1 - higher] > epsilon


@dataclass(frozen=True)
class Reconciled:
    """Two models and their patches."""

    pair: Sequence[Fit]
    patches: Sequence[Patch]

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Scores in [0, 1]: (n_rows, n_features) -> (n_rows,)."""
        return apply_patches(np.array([m.predict(X) for m in self.pair]), self.patches).mean(0)


def fit(data: Data, jobs: Sequence[Job]) -> list[Fit]:
    """Train and reconcile a pair for each job."""
    if data.weights is not None:
        raise ValueError("procedure='reconcile' takes no row weights. Leave them out.")
    return [_fit(data, job) for job in jobs]


def _fit(data: Data, job: Job) -> Fit:
    rows, aside = job.split(data)
    own = data.take(rows)
    settings = replace(job.settings, protocol="same")  # `own` is already the run's share
    pair = split.fit(own, [Job(settings, job.run, 2 * job.member + k) for k in (0, 1)])
    scores, y = np.array([member.predict(take(data.X, aside)) for member in pair]), data.y[aside]
    patches = find_patches(scores, y)
    loss = float(np.mean([member.validation_loss for member in pair]))
    return Fit(Reconciled(pair, patches), apply_patches(scores, patches).mean(0), y, loss)

"""Choose one model's decision threshold from its validation rows.

A rule takes `scores` (n_samples,) in [0, 1] and `labels` (n_samples,) of 0 and 1, and returns a
threshold t. The model then says yes when its score is strictly above t.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rashomon_lab._support.arrays import as_labels, as_scores, as_thresholds, check_share
from rashomon_lab.metrics import GRID, concentration

Rule = Callable[[NDArray, NDArray], float]

_SLACK = 1e-9  # keeps rounding from deciding a comparison of counts


def correct_counts(
    scores: ArrayLike, labels: ArrayLike, grid: ArrayLike = GRID
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The true positives and the true negatives at each threshold, each (n_thresholds,)."""
    scores = as_scores(scores, ndim=1)
    positive = as_labels(labels, len(scores))
    missed, rejected = (
        np.searchsorted(np.sort(scores[rows]).astype(np.float64), as_thresholds(grid), "right")
        for rows in (positive, ~positive)
    )
    return positive.sum() - missed, rejected


def _first(grid: NDArray, near: float, *costs: NDArray) -> int:
    """Index of the least cost. Ties go to the next cost, then nearness, then the smaller t."""
    return int(np.lexsort((grid, np.round(np.abs(grid - near), 12), *costs[::-1]))[0])


def _merit(hits: NDArray, rejections: NDArray, labels: ArrayLike, balanced: bool) -> tuple:
    """Accuracy at each threshold, as whole numbers over one total, so that ties are exact."""
    positives = int(np.count_nonzero(labels))
    negatives = np.size(labels) - positives
    yes, no = (max(negatives, 1), max(positives, 1)) if balanced else (1, 1)
    return hits * yes + rejections * no, positives * yes + negatives * no


def max_accuracy(scores: ArrayLike, labels: ArrayLike, grid: ArrayLike = GRID) -> float:
    """The paper's standard threshold t*. Among equally accurate ones, the nearest to 0.5."""
    grid = as_thresholds(grid)
    hits, rejections = correct_counts(scores, labels, grid)
    return float(grid[_first(grid, 0.5, -(hits + rejections))])


def max_balanced_accuracy(scores: ArrayLike, labels: ArrayLike, grid: ArrayLike = GRID) -> float:
    """The threshold with the highest mean recall of the classes, with ties as in `max_accuracy`."""
    grid = as_thresholds(grid)
    merit, _ = _merit(*correct_counts(scores, labels, grid), labels, balanced=True)
    return float(grid[_first(grid, 0.5, -merit)])


def low_ambiguity(
    scores: ArrayLike,
    labels: ArrayLike,
    delta: float = 0.025,
    gamma: float = 0.05,
    min_recall_ratio: float = 0.0,
    grid: ArrayLike = GRID,
    balanced: bool = False,
) -> float:
    """Eq. 12: the threshold of least concentration S_gamma within `delta` of the best accuracy.

    The paper gives no tie rule. Here ties go to the higher accuracy, then to the threshold nearest
    t*, then to the smaller one. As printed, the rule drifts to a constant classifier whenever that
    is within `delta` of the best. A positive `min_recall_ratio` prevents it, by passing over
    thresholds that keep less than that share of either class's recall at t*. With `balanced`,
    accuracy is the mean recall of the two classes, which a constant classifier cannot fake.
    """
    check_share(delta, "delta")
    check_share(min_recall_ratio, "min_recall_ratio")
    grid = as_thresholds(grid)
    hits, rejections = correct_counts(scores, labels, grid)
    correct, total = _merit(hits, rejections, labels, balanced)
    best = _first(grid, 0.5, -correct)
    feasible = (
        (correct >= correct[best] - (delta + _SLACK / np.size(labels)) * total)
        & (hits >= min_recall_ratio * hits[best] - _SLACK)
        & (rejections >= min_recall_ratio * rejections[best] - _SLACK)
    )
    crowding = concentration(scores, grid, gamma)
    return float(grid[_first(grid, grid[best], ~feasible, crowding, -correct)])


def flag_rate(scores: ArrayLike, labels: ArrayLike | None, rate: float) -> float:
    """The lowest threshold that says yes to at most a share `rate` of the rows.

    Rows with equal scores are treated alike, so ties can make the share smaller. The labels are
    not used.
    """
    check_share(rate, "rate")
    scores = as_scores(scores, ndim=1)
    spared = len(scores) - int(rate * len(scores) + _SLACK)
    if spared == 0:
        return -_SLACK  # below every score
    return float(np.partition(scores, spared - 1)[spared - 1])

"""Choose one model's decision threshold from its validation rows.

A rule takes `scores` (n_samples,) in [0, 1] and `labels` (n_samples,) of 0 and 1, and returns a
threshold t. The model then says yes when its score is strictly above t.

With more than two classes, `scores` is (n_samples, n_classes) and a label is a place among them.
A rule then returns an offset for each class, which is taken from its score before the highest wins.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rashomon_lab._support.arrays import (
    as_any_scores,
    as_labels,
    as_outcomes,
    as_scores,
    as_thresholds,
    check_share,
)
from rashomon_lab.metrics import BAND_SLACK, GRID, concentration

Rule = Callable[[NDArray, NDArray], Any]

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


def max_accuracy(scores: ArrayLike, labels: ArrayLike, grid: ArrayLike = GRID) -> Any:
    """The paper's standard threshold t*. Among equally accurate ones, the nearest to 0.5."""
    if np.ndim(scores) == 2:
        return _offsets(scores, labels, grid)
    grid = as_thresholds(grid)
    hits, rejections = correct_counts(scores, labels, grid)
    return float(grid[_first(grid, 0.5, -(hits + rejections))])


def max_balanced_accuracy(scores: ArrayLike, labels: ArrayLike, grid: ArrayLike = GRID) -> Any:
    """The threshold with the highest mean recall of the classes, with ties as in `max_accuracy`."""
    if np.ndim(scores) == 2:
        return _offsets(scores, labels, grid, balanced=True)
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
) -> Any:
    """Eq. 12: the threshold of least concentration S_gamma within `delta` of the best accuracy.

    The paper gives no tie rule. Here ties go to the higher accuracy, then to the threshold nearest
    t*, then to the smaller one. As printed, the rule drifts to a constant classifier whenever that
    is within `delta` of the best. A positive `min_recall_ratio` prevents it, by passing over
    thresholds that keep less than that share of either class's recall at t*. With `balanced`,
    accuracy is the mean recall of the classes, which a constant classifier cannot fake. With more
    than two classes, the recalls to keep a share of are those of choosing the highest score.
    """
    check_share(delta, "delta")
    check_share(min_recall_ratio, "min_recall_ratio")
    if np.ndim(scores) == 2:
        check_share(gamma, "gamma")
        return _offsets(scores, labels, grid, balanced, min_recall_ratio, (delta, gamma))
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


def _offsets(
    scores: ArrayLike,
    labels: ArrayLike,
    grid: ArrayLike,
    balanced: bool = False,
    min_recall_ratio: float = 0.0,
    eq_12: tuple[float, float] | None = None,
) -> NDArray[np.float64]:
    """From zeros, move one class's offset at a time to its best value, until none moves.

    The first aim is accuracy. With `eq_12`, its delta and gamma, the second is concentration.
    """
    scores = as_any_scores(scores, ndim=1).astype(np.float64)
    y, n_classes = as_outcomes(labels, scores[None]).argmax(axis=1), scores.shape[1]
    steps = np.union1d(np.round(2 * as_thresholds(grid) - 1, 12), 0)
    sizes = np.bincount(y, minlength=n_classes)
    worth = 1 / np.maximum(sizes, 1) / np.count_nonzero(sizes) if balanced else 1 / len(y)
    least = min_recall_ratio * np.bincount(y, scores.argmax(axis=1) == y, n_classes) - _SLACK
    offsets, (delta, gamma), floor = np.zeros(n_classes), eq_12 or (0, 0), 0.0
    for spreading in (False, True)[: 1 + bool(eq_12)]:
        settled = 0
        for k in [*range(n_classes)] * 20:
            hits, crowding = _along(scores - offsets, y, k, steps - offsets[k], gamma)
            merit = np.round((hits * worth).sum(axis=1), 12)
            barred = (hits < least).any(axis=1) | (merit < floor)
            barred &= steps != offsets[k]
            best = _first(steps, offsets[k], barred, crowding * spreading, -merit)
            settled = settled + 1 if steps[best] == offsets[k] else 1
            offsets[k] = steps[best]
            if settled == n_classes:
                break
        floor = merit[best] - delta - _SLACK
    return offsets


def _along(
    above: NDArray, y: NDArray, k: int, steps: NDArray, gamma: float
) -> tuple[NDArray, NDArray]:
    """Each class's correct rows, and the rows within `gamma` of a tie, as class k falls by `steps`.

    `above` is (n_samples, n_classes): the scores less their offsets so far.
    """
    n_classes, reach = above.shape[1], 2 * (gamma + BAND_SLACK)
    others = np.where(np.arange(n_classes) == k, -np.inf, above)
    second, first = np.partition(others, -2)[:, -2:].T
    lead, rival = np.round(above[:, k] - first, 12), others.argmax(axis=1)
    # A row leaves class k at the first step that uses up its lead. The lower class wins a tie.
    leaves = steps.round(12).searchsorted(lead + 1e-13 * (k < rival))
    change = np.bincount(
        leaves * n_classes + y, 1.0 * (y == rival) - (y == k), (len(steps) + 1) * n_classes
    )
    hits = change.reshape(-1, n_classes)[:-1].cumsum(axis=0)
    hits[:, k] += np.count_nonzero(y == k)
    entered = np.sort(lead - reach).searchsorted(steps, "right")
    left = np.sort(lead[first - second > reach] + reach).searchsorted(steps)
    return hits, entered - left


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

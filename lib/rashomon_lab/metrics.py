"""Measure how far a set of models disagrees, and how well its members predict.

Everywhere, `scores` is (n_models, n_samples) with values in [0, 1], `decisions` has the same
shape with values 0 and 1, and `y` is (n_samples,) of 0 and 1. A model says yes when its score is
strictly above its threshold. Definitions and equations are numbered as in the paper.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rashomon_lab._support.arrays import as_binary, as_labels, as_scores, as_thresholds, check_share

GRID = np.arange(101) / 100
GRID.flags.writeable = False
_BLOCK = 2**18  # values handled at a time: they stay in the processor's cache
BAND_SLACK = 1e-9  # so that 0.55 is within 0.05 of 0.5, although 0.55 - 0.5 > 0.05 in binary


class Interval(NamedTuple):
    """An estimate and the ends of its confidence interval, which are NaN when there is none."""

    estimate: float
    low: float
    high: float


class Certificate(NamedTuple):
    """For each row: the majority's decision, its p-value, and whether the test rejects a tie."""

    decision: NDArray[np.bool_]
    p_value: NDArray[np.float64]
    certified: NDArray[np.bool_]


class Curve(NamedTuple):
    """Mean ambiguity at each threshold, under Definition 2.2 and under Definition 2.1."""

    ambiguity: NDArray[np.float64]
    worst_case: NDArray[np.float64]


def decide(scores: ArrayLike, thresholds: ArrayLike) -> NDArray[np.bool_]:
    """The paper's f_t: decisions from scores and one threshold, or one threshold a model."""
    scores = as_scores(scores)
    return scores > as_thresholds(thresholds, len(scores))[:, None]


def ambiguity(decisions: ArrayLike, unbiased: bool = False) -> NDArray[np.float64]:
    """Definition 2.2 for each row, (n_samples,): the chance that two random models disagree.

    As printed the two are drawn with replacement, which gives 2p(1 - p) <= 1/2 when a share p
    says yes. `unbiased` draws two distinct models, and so estimates the ambiguity of the training
    procedure and not of the models at hand. It is NaN for a set of one.
    """
    decisions = as_binary(decisions)
    m, yes = len(decisions), decisions.sum(axis=0)
    pairs = m * (m - 1) if unbiased else m * m
    return 2 * yes * (m - yes) / (pairs or np.nan)


def worst_case_ambiguity(decisions: ArrayLike) -> NDArray[np.float64]:
    """Definition 2.1 for each row, (n_samples,): 1 if any two models disagree, else 0."""
    decisions = as_binary(decisions)
    return np.asarray(decisions.any(axis=0) & ~decisions.all(axis=0), dtype=np.float64)


def pairwise_disagreement(decisions: ArrayLike) -> NDArray[np.float64]:
    """Definition 2.3, (n_models, n_models): the share of rows on which two models differ."""
    decisions = as_binary(decisions)
    m, n = decisions.shape
    both = np.zeros((m, m))
    for start in range(0, n, 4096):  # float32 counts a block exactly
        block = decisions[:, start : start + 4096].astype(np.float32)
        both += block @ block.T
    yes = both.diagonal()
    return (yes[:, None] + yes - 2 * both) / n


def model_disagreement(decisions: ArrayLike) -> NDArray[np.float64]:
    """Each model's mean disagreement with the others, (n_models,). A failed run stands out."""
    decisions = as_binary(decisions)
    m, n = decisions.shape
    yes = decisions.sum(axis=0)
    against = np.array([yes.sum() + (m - 2 * yes[model]).sum() for model in decisions])
    return against / (n * (m - 1) or np.nan)


def ambiguity_interval(
    decisions: ArrayLike,
    confidence: float = 0.95,
    new_rows: bool = False,
    units: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Interval:
    """The unbiased mean ambiguity, with a jackknife interval over models on the log scale.

    The rows count as fixed unless `new_rows` adds their sampling error, in which rows with the
    same number in `units` (n_samples,) count as one draw. `weights` says how much each row counts.
    There is no interval for fewer than three
    models, or when all disagreement is due to one of them. Rare failed runs make the interval too
    narrow, so look at `model_disagreement` as well.
    """
    from scipy.special import stdtrit

    check_share(confidence, "confidence", ends=False)
    decisions = as_binary(decisions)
    m, n = decisions.shape
    by_row = ambiguity(decisions, unbiased=True)
    counts = np.ones(n) if weights is None else np.asarray(weights, dtype=float)
    estimate = float(by_row @ counts / counts.sum())
    if m < 3:
        return Interval(estimate, np.nan, np.nan)
    yes = decisions.sum(axis=0)
    # The pairs that disagree without each model. Their common divisor cancels on the log scale.
    without = np.array([((k := yes - model) * (m - 1 - k)) @ counts for model in decisions])
    if without.min() <= 0:
        return Interval(estimate, np.nan, np.nan)
    variance = (m - 1) * np.log(without).var()
    if new_rows:
        excess = counts * (by_row - estimate)
        draws = excess if units is None else np.bincount(np.asarray(units), excess)
        variance += draws @ draws / (counts.sum() * estimate) ** 2
    factor = float(np.exp(stdtrit(m - 1, (1 + confidence) / 2) * np.sqrt(variance)))
    return Interval(estimate, estimate / factor, min(estimate * factor, 1.0))


def certificate(decisions: ArrayLike, alpha: float = 0.05) -> Certificate:
    """Test, for each row, whether the vote is more lopsided than a fair coin would make it.

    This is the exact two-sided binomial test of selective ensembles (Black, Leino and Fredrikson
    2022). It certifies the direction of the procedure's majority: neither that the decision is
    right nor that its ambiguity is low. At 5%, no vote of five models or fewer passes.
    """
    from scipy.special import bdtr

    check_share(alpha, "alpha", ends=False)
    decisions = as_binary(decisions)
    m, yes = len(decisions), decisions.sum(axis=0)
    by_minority = np.minimum(1.0, 2 * bdtr(np.arange(m + 1), m, 0.5))
    p_value = by_minority[np.minimum(yes, m - yes)]
    return Certificate(2 * yes > m, p_value, p_value <= alpha)


def ambiguity_curve(scores: ArrayLike, thresholds: ArrayLike | None = None) -> Curve:
    """Mean ambiguity under both definitions at each shared threshold (default 0, 0.01, ..., 1).

    No threshold is ever applied. If k models say no to a row, k(m - k) pairs disagree, and that is
    the sum of m - 1, m - 3, ... over its k lowest scores. So it is enough to rank each row's scores
    and count, for each rank, the rows whose score of that rank is at most t. The time is about
    that of two sorts, whatever the number of thresholds, and the memory is that of a small block.
    """
    scores = as_scores(scores)
    grid = GRID if thresholds is None else as_thresholds(thresholds)
    # In the scores' own precision, rounded down: the same comparisons, with no scores converted.
    cuts = np.clip(grid, -1, 2).astype(scores.dtype)
    cuts = np.where(cuts > grid, np.nextafter(cuts, -np.inf), cuts)
    m, n = scores.shape
    at_most = np.zeros((m, len(grid)), dtype=np.int64)
    step = max(256, _BLOCK // m)
    for start in range(0, n, step):
        by_row = scores[:, start : start + step].T.copy()
        by_row.sort()
        by_rank = by_row.T.copy()
        by_rank.sort()
        at_most += [rank.searchsorted(cuts, "right") for rank in by_rank]
    pairs = (m - 1 - 2 * np.arange(m)) @ at_most
    return Curve(2 * pairs / (m * m * n), (at_most[0] - at_most[-1]) / n)


def sweep(scores: ArrayLike, y: ArrayLike, thresholds: ArrayLike = GRID) -> dict[str, NDArray]:
    """`ambiguity_curve` and what must stand beside it, each (n_thresholds,), by name."""
    scores, grid = as_scores(scores), as_thresholds(thresholds)
    positive = as_labels(y, scores.shape[1])
    missed, rejected = (
        np.mean([np.sort(own[rows]).astype(float).searchsorted(grid, "right") for own in scores], 0)
        for rows in (positive, ~positive)
    )
    hits = positive.sum() - missed
    return {
        "threshold": grid,
        **ambiguity_curve(scores, grid)._asdict(),
        "accuracy": (hits + rejected) / len(positive),
        "recall": hits / positive.sum(),
        "specificity": rejected / (~positive).sum(),
        "positive_rate": 1 - (missed + rejected) / len(positive),
    }


def concentration(scores: ArrayLike, thresholds: ArrayLike, gamma: float = 0.05) -> NDArray:
    """S_gamma(t) of Proposition 3.1 at each threshold: the share of scores within `gamma` of it.

    `scores` is one model's (n_samples,), or (n_models, n_samples) for the mean over models. The
    result has the shape of `thresholds`.
    """
    check_share(gamma, "gamma")
    ordered = np.sort(as_scores(np.atleast_2d(np.asarray(scores))), axis=None).astype(np.float64)
    grid, reach = as_thresholds(thresholds), gamma + BAND_SLACK
    inside = np.searchsorted(ordered, grid + reach, "right") - np.searchsorted(
        ordered, grid - reach
    )
    return inside.reshape(np.shape(thresholds)) / len(ordered)


def discrepancy(decisions: ArrayLike, baseline: int = 0) -> float:
    """The largest share of decisions that changes when model `baseline` is replaced by another.

    From Marx, Calmon and Ustun (2020). The usual baseline is `np.argmin(validation_losses)`.
    """
    decisions = as_binary(decisions)
    if not 0 <= baseline < len(decisions):
        raise ValueError(f"`baseline` is {baseline}. Name a model, 0 to {len(decisions) - 1}.")
    return float((decisions != decisions[baseline]).mean(axis=1).max())


def viable_range(scores: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The lowest and the highest score that each row gets, each (n_samples,)."""
    scores = as_scores(scores)
    return scores.min(axis=0).astype(np.float64), scores.max(axis=0).astype(np.float64)


def rashomon_capacity(scores: ArrayLike) -> NDArray[np.float64]:
    """Rashomon capacity of each row, (n_samples,), in bits from 0 to 1.

    Hsu and Calmon (2022) report 2 ** capacity. With two classes only the ends of the viable range
    matter, which gives a closed form. A range under 1e-6, where that loses precision, gives 0.
    """
    from scipy.special import entr

    low, high = viable_range(scores)
    entropy_low, entropy_high = (entr(p) + entr(1 - p) for p in (low, high))
    wide = high - low >= 1e-6
    slope = (entropy_high - entropy_low) / np.where(wide, high - low, 1.0)
    nats = np.logaddexp(0, -slope) + slope * low - entropy_low
    return np.where(wide, np.clip(nats / np.log(2), 0, 1), 0.0)


def epsilon_filter(losses: ArrayLike, epsilon: float) -> NDArray[np.bool_]:
    """Which models have a loss of at most (1 + epsilon) times the best, (n_models,).

    This is the rule of Section 5.3. The same `epsilon` keeps different models under different
    losses, so report the size of the set beside its ambiguity.
    """
    losses = np.asarray(losses, dtype=np.float64)
    if losses.ndim != 1 or losses.size == 0 or not (np.isfinite(losses) & (losses >= 0)).all():
        raise ValueError(f"`losses` is {losses}. Pass one finite, non-negative loss a model.")
    if not epsilon >= 0:
        raise ValueError(f"`epsilon` is {epsilon}, but must be 0 or more. For 5%, pass 0.05.")
    return losses <= (1 + epsilon) * losses.min()


def rashomon_ratio(losses: ArrayLike, epsilon: float) -> float:
    """The share of trained models that pass `epsilon_filter`."""
    return float(epsilon_filter(losses, epsilon).mean())


def accuracy(decisions: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
    """Each model's share of correct decisions, (n_models,)."""
    decisions = as_binary(decisions)
    return (decisions == as_labels(y, decisions.shape[1])).mean(axis=1)


def recall(decisions: ArrayLike, y: ArrayLike, label: int = 1) -> NDArray[np.float64]:
    """Each model's accuracy on the rows of class `label`, (n_models,); NaN if there are none."""
    decisions = as_binary(decisions)
    members = as_labels(y, decisions.shape[1]) == label
    return (decisions[:, members] == label).sum(axis=1) / (members.sum() or np.nan)


def specificity(decisions: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
    """Each model's recall of the negative class, (n_models,)."""
    return recall(decisions, y, label=0)


def positive_rate(decisions: ArrayLike) -> NDArray[np.float64]:
    """The share of rows on which each model says yes, (n_models,)."""
    return as_binary(decisions).mean(axis=1)


def brier_score(scores: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
    """Each model's mean squared residual, (n_models,): BS of Theorem 3.3."""
    scores = as_scores(scores)
    labels = as_labels(y, scores.shape[1]).astype(np.float64)
    return np.array([np.square(model - labels).mean() for model in scores])


def auc(scores: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The chance that a positive row scores above a negative one, with ties counting half.

    `scores` is one model's (n_samples,), on any scale. It is NaN unless both classes are there.
    """
    positive = as_labels(y, np.size(scores))
    rank = np.unique(scores, return_inverse=True)[1]
    counts = 1.0 if weights is None else np.asarray(weights)
    yes, no = (np.bincount(rank, counts * side) for side in (positive, ~positive))
    return float(yes @ (no.cumsum() - no / 2) / (yes.sum() * no.sum() or np.nan))


def beats_chance(auc: float, y: ArrayLike, errors: float = 2) -> bool:
    """Whether an AUC on these labels lies so many standard errors above that of a coin."""
    return bool((auc - 0.5) * np.sqrt(12 * np.size(y) * np.var(np.asarray(y))) > errors)


def constant_accuracy(y: ArrayLike) -> float:
    """The accuracy of always giving the commoner answer, which has no ambiguity at all."""
    rate = float(as_binary(y, "labels", ndim=1).mean())
    return max(rate, 1 - rate)


def summary(scores: ArrayLike, decisions: ArrayLike, y: ArrayLike) -> dict[str, float]:
    """Ambiguity, and what must stand beside it, as means over rows and models."""
    scores, decisions = as_scores(scores), as_binary(decisions)
    if scores.shape != decisions.shape:
        raise ValueError(
            f"`scores` has shape {scores.shape} and `decisions` {decisions.shape}. "
            "Pass both for the same models and rows."
        )
    values = {
        "ambiguity": ambiguity(decisions),
        "unbiased": ambiguity(decisions, unbiased=True),
        "worst_case": worst_case_ambiguity(decisions),
        "accuracy": accuracy(decisions, y),
        "recall": recall(decisions, y),
        "specificity": specificity(decisions, y),
        "positive_rate": positive_rate(decisions),
        "brier": brier_score(scores, y),
    }
    means = {name: float(value.mean()) for name, value in values.items()}
    return means | {"constant_accuracy": constant_accuracy(y), "n_models": len(decisions)}


def collapsed(
    recall: Any, specificity: Any, standard_recall: Any = 0.0, standard_specificity: Any = 0.0
) -> Any:
    """Whether a method's recall on either class is zero, or under half the standard procedure's.

    Such a method owes its low ambiguity to giving nearly everyone the same answer. Takes numbers,
    arrays or columns, and returns the same kind.
    """
    lost_positives = (recall == 0) | (recall < standard_recall / 2)
    lost_negatives = (specificity == 0) | (specificity < standard_specificity / 2)
    return lost_positives | lost_negatives

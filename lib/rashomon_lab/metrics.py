"""Measure how far a set of models disagrees, and how well its members predict.

Everywhere, `scores` is (n_models, n_samples) with values in [0, 1], `decisions` has the same
shape with values 0 and 1, and `y` is (n_samples,) of 0 and 1. A model says yes when its score is
strictly above its threshold. Definitions and equations are numbered as in the paper.

With more than two classes, `decisions` and `y` hold labels, as whole numbers or text, and `scores`
is (n_models, n_samples, n_classes). A model then has one threshold for each class, and chooses the
class whose score is furthest above it. Curves over one threshold are for two classes only.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rashomon_lab._support.arrays import (
    as_any_scores,
    as_binary,
    as_classes,
    as_labels,
    as_offsets,
    as_outcomes,
    as_places,
    as_scores,
    as_thresholds,
    check_share,
    one_a_row,
    unknown_columns,
)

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

    decision: NDArray
    p_value: NDArray[np.float64]
    certified: NDArray[np.bool_]


class Curve(NamedTuple):
    """Mean ambiguity at each threshold, under Definition 2.2 and under Definition 2.1."""

    ambiguity: NDArray[np.float64]
    worst_case: NDArray[np.float64]


def decide(scores: ArrayLike, thresholds: ArrayLike) -> NDArray:
    """The paper's f_t: decisions from scores, and thresholds that are shared or each model's own.

    They are booleans for two classes, and for more the number of the class. The first wins a tie.
    """
    scores = as_any_scores(scores)
    cuts = as_offsets(thresholds, scores)[:, None]
    return scores > cuts if scores.ndim == 2 else (scores - cuts).argmax(axis=-1)


def margin(scores: ArrayLike, thresholds: ArrayLike) -> NDArray[np.float64]:
    """How far each score is from another decision, (n_models, n_samples).

    For two classes that is |h - t|. For more it is half the gap between the two highest of h - t.
    """
    scores = as_any_scores(scores)
    above = scores - as_offsets(thresholds, scores)[:, None]
    return np.abs(above) if scores.ndim == 2 else np.diff(np.sort(above)[..., -2:])[..., 0] / 2


def _over_classes(count: Callable[[NDArray], NDArray], labels: NDArray) -> NDArray:
    """Extend a count of disagreements from two classes to any number.

    Where two labels differ, exactly two of the questions "is it class k?" get different answers.
    """
    if labels.dtype == bool:
        return count(labels)
    return np.asarray(sum(count(labels == k) for k in np.unique(labels)) / 2)


def ambiguity(decisions: ArrayLike, unbiased: bool = False) -> NDArray[np.float64]:
    """Definition 2.2 for each row, (n_samples,): the chance that two random models disagree.

    As printed the two are drawn with replacement, which gives 2p(1 - p) <= 1/2 when a share p
    says yes, and 1 - sum(p_k²) for any number of classes. `unbiased` draws two distinct models, and
    so estimates the ambiguity of the training procedure and not of the models at hand. It is NaN
    for a set of one.
    """
    decisions = as_classes(decisions)
    m = len(decisions)
    pairs = m * (m - 1) if unbiased else m * m
    split = _over_classes(lambda votes: 2 * (yes := votes.sum(axis=0)) * (m - yes), decisions)
    return split / (pairs or np.nan)


def flips(
    decisions: ArrayLike, classes: ArrayLike, weights: ArrayLike | None = None
) -> NDArray[np.float64]:
    """The chance that two distinct models choose two given `classes`, (n_classes, n_classes).

    Each pair stands once, above the diagonal, and they add up to the unbiased mean ambiguity.
    """
    decisions = as_classes(decisions)
    m, n = decisions.shape
    votes = _votes(decisions, np.asarray(classes)).astype(np.float64)
    counts = np.ones(n) if weights is None else np.asarray(weights, dtype=float)
    return np.triu(2 * (votes * counts) @ votes.T, 1) / (counts.sum() * m * (m - 1) or np.nan)


def _votes(decisions: NDArray, classes: NDArray) -> NDArray[np.int64]:
    return np.array([(decisions == k).sum(axis=0) for k in classes])


def worst_case_ambiguity(decisions: ArrayLike) -> NDArray[np.float64]:
    """Definition 2.1 for each row, (n_samples,): 1 if any two models disagree, else 0."""
    decisions = as_classes(decisions)
    return np.asarray((decisions != decisions[0]).any(axis=0), dtype=np.float64)


def pairwise_disagreement(decisions: ArrayLike) -> NDArray[np.float64]:
    """Definition 2.3, (n_models, n_models): the share of rows on which two models differ."""
    decisions = as_classes(decisions)
    m, n = decisions.shape

    def differences(votes: NDArray) -> NDArray:
        both = np.zeros((m, m))
        for start in range(0, n, 4096):  # float32 counts a block exactly
            block = votes[:, start : start + 4096].astype(np.float32)
            both += block @ block.T
        yes = both.diagonal()
        return yes[:, None] + yes - 2 * both

    return _over_classes(differences, decisions) / n


def model_disagreement(decisions: ArrayLike) -> NDArray[np.float64]:
    """Each model's mean disagreement with the others, (n_models,). A failed run stands out."""
    decisions = as_classes(decisions)
    m, n = decisions.shape

    def against(votes: NDArray) -> NDArray:
        yes = votes.sum(axis=0)
        return np.array([yes.sum() + (m - 2 * yes[model]).sum() for model in votes])

    return _over_classes(against, decisions) / (n * (m - 1) or np.nan)


def ambiguity_interval(
    decisions: ArrayLike,
    confidence: float = 0.95,
    new_rows: bool = False,
    units: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    new_table: bool = False,
) -> Interval:
    """The unbiased mean ambiguity, with a jackknife interval over models on the log scale.

    The rows count as fixed unless `new_rows` adds their sampling error, in which rows with the
    same number in `units` (n_samples,) count as one draw. `weights` says how much each row counts.
    If all models trained on parts of one table, `new_table` adds the luck of that table, which they
    share. No jackknife can see it. The rows' luck again, plus that of three models, covered it in
    simulations. Single trees needed that much, and other learners less.

    There is no interval for fewer than three models, or when all disagreement is due to one of
    them. Rare failed runs make the interval too narrow, so look at `model_disagreement` as well.
    """
    from scipy.special import stdtrit

    check_share(confidence, "confidence", ends=False)
    decisions = as_classes(decisions)
    m, n = decisions.shape
    by_row = ambiguity(decisions, unbiased=True)
    counts = np.ones(n) if weights is None else np.asarray(weights, dtype=float)
    estimate = float(by_row @ counts / counts.sum())
    if m < 3:
        return Interval(estimate, np.nan, np.nan)
    without = pairs_without_each(decisions, counts)  # their common divisor cancels in the log
    if without.min() <= 0:
        return Interval(estimate, np.nan, np.nan)
    variance = (m - 1) * np.log(without).var() * (1 + new_table * m / 3)
    if new_rows or new_table:
        excess = counts * (by_row - estimate)
        draws = excess if units is None else np.bincount(np.asarray(units), excess)
        variance += (new_rows + new_table) * draws @ draws / (counts.sum() * estimate) ** 2
    factor = float(np.exp(stdtrit(m - 1, (1 + confidence) / 2) * np.sqrt(variance)))
    return Interval(estimate, estimate / factor, min(estimate * factor, 1.0))


def pairs_without_each(decisions: ArrayLike, weights: NDArray) -> NDArray[np.float64]:
    """For a jackknife, (n_models,): the pairs of other models that disagree, summed over rows."""

    def pairs(votes: NDArray) -> NDArray:
        yes, others = votes.sum(axis=0), len(votes) - 1
        return np.array([((k := yes - model) * (others - k)) @ weights for model in votes])

    return _over_classes(pairs, as_classes(decisions))


def majority(decisions: ArrayLike) -> tuple[NDArray, NDArray[np.int64]]:
    """Each row's commonest decision and its number of votes. The first class wins a tie."""
    decisions = as_classes(decisions)
    classes = np.array([False, True]) if decisions.dtype == bool else np.unique(decisions)
    votes = _votes(decisions, classes)
    return classes[votes.argmax(axis=0)], votes.max(axis=0)


def certificate(decisions: ArrayLike, alpha: float = 0.05) -> Certificate:
    """Test, for each row, whether the vote is more lopsided than a fair coin would make it.

    This is the exact two-sided binomial test of selective ensembles (Black, Leino and Fredrikson
    2022). It certifies the direction of the procedure's majority: neither that the decision is
    right nor that its ambiguity is low. At 5%, no vote of five models or fewer passes. With more
    classes, the test is between the votes of the two that got most.
    """
    from scipy.special import bdtr

    check_share(alpha, "alpha", ends=False)
    decisions = as_classes(decisions)
    if decisions.dtype != bool:
        classes = np.unique(decisions)
        votes = _votes(decisions, classes)
        second, first = np.sort(np.vstack([votes, 0 * votes[0]]), axis=0)[-2:]
        p_value = np.minimum(1.0, 2 * bdtr(second, first + second, 0.5))
        return Certificate(classes[votes.argmax(axis=0)], p_value, p_value <= alpha)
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
    decisions = as_classes(decisions)
    if not 0 <= baseline < len(decisions):
        raise ValueError(f"`baseline` is {baseline}. Name a model, 0 to {len(decisions) - 1}.")
    return float((decisions != decisions[baseline]).mean(axis=1).max())


def viable_range(scores: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The lowest and the highest score that each row gets, each in the shape of one model's."""
    scores = as_any_scores(scores)
    return scores.min(axis=0).astype(np.float64), scores.max(axis=0).astype(np.float64)


def rashomon_capacity(scores: ArrayLike) -> NDArray[np.float64]:
    """Rashomon capacity of each row, (n_samples,), in bits from 0 to log2(n_classes).

    Hsu and Calmon (2022) report 2 ** capacity. With two classes only the ends of the viable range
    matter, which gives a closed form. A range under 1e-6, where that loses precision, gives 0.
    With more classes it is found by iteration, to within a millionth of a bit.
    """
    from scipy.special import entr

    if (scores := as_any_scores(scores)).ndim == 3:
        blocks = np.array_split(scores, -(-scores.size // _BLOCK), axis=1)
        return np.concatenate([_blahut_arimoto(block) for block in blocks]) / np.log(2)
    low, high = viable_range(scores)
    entropy_low, entropy_high = (entr(p) + entr(1 - p) for p in (low, high))
    wide = high - low >= 1e-6
    slope = (entropy_high - entropy_low) / np.where(wide, high - low, 1.0)
    nats = np.logaddexp(0, -slope) + slope * low - entropy_low
    return np.where(wide, np.clip(nats / np.log(2), 0, 1), 0.0)


def _blahut_arimoto(scores: NDArray) -> NDArray[np.float64]:
    """The capacity in nats. Weight moves to the models that differ most from the weighted mean.

    The mean of their divergences is a lower bound and the largest an upper one, so a row is done
    when the two meet. The classic step of 1 crawls where models are alike, so each row's step
    grows for as long as that raises its lower bound.
    """
    from scipy.special import entr, softmax

    h = np.ascontiguousarray(scores.swapaxes(0, 1), dtype=np.float64)
    h = h / h.sum(axis=2, keepdims=True)
    entropy, (n, m, _) = entr(h).sum(axis=2), h.shape
    capacity, step, rows = np.full(n, -1.0), np.ones(n), np.arange(n)
    log_weights, divergence = np.zeros((2, n, m))
    for _ in range(20_000):
        tried = log_weights + step[:, None] * (divergence - divergence.max(axis=1, keepdims=True))
        weights = softmax(tried, axis=1)
        mean = np.einsum("nm,nmk->nk", weights, h).clip(min=1e-300)
        found = -np.einsum("nmk,nk->nm", h, np.log(mean)) - entropy
        lower = np.einsum("nm,nm->n", weights, found)
        rose = (lower >= capacity[rows]) | (step == 1)
        log_weights[rose], divergence[rose] = tried[rose], found[rose]
        capacity[rows[rose]] = lower[rose]
        step = np.where(rose, 1.5 * step, np.maximum(step / 4, 1))
        if not (going := divergence.max(axis=1) - capacity[rows] > 5e-7).any():
            break
        rows, h, entropy, step = rows[going], h[going], entropy[going], step[going]
        log_weights, divergence = log_weights[going], divergence[going]
    return capacity.clip(min=0)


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


def _judged(decisions: ArrayLike, y: ArrayLike) -> tuple[NDArray, NDArray]:
    decisions, labels = as_classes(decisions), as_classes(y, "labels", ndim=1)
    if (decisions.dtype.kind == "U") != (labels.dtype.kind == "U"):
        raise ValueError("One of `decisions` and `y` is text and one numbers. Spell them alike.")
    labels = one_a_row(labels, decisions.shape[1])
    if decisions.dtype == bool != labels.dtype and len(np.unique(labels)) == 2:
        as_labels(labels, len(labels))  # labels such as -1 and 1 would match no 0
    return decisions, labels


def accuracy(decisions: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
    """Each model's share of correct decisions, (n_models,)."""
    decisions, labels = _judged(decisions, y)
    return (decisions == labels).mean(axis=1)


def recall(decisions: ArrayLike, y: ArrayLike, label: Any = 1) -> NDArray[np.float64]:
    """Each model's accuracy on the rows of class `label`, (n_models,); NaN if there are none."""
    decisions, labels = _judged(decisions, y)
    members = labels == label
    return (decisions[:, members] == label).sum(axis=1) / (members.sum() or np.nan)


def recalls(decisions: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
    """Each model's recall of each class in `y`, in sorted order: (n_models, n_classes)."""
    decisions, labels = _judged(decisions, y)
    right = decisions == labels
    return np.array([right[:, labels == k].mean(axis=1) for k in np.unique(labels)]).T


def specificity(decisions: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
    """Each model's recall of the negative class, (n_models,)."""
    return recall(as_binary(decisions), as_binary(y, "labels", ndim=1), label=0)


def positive_rate(decisions: ArrayLike) -> NDArray[np.float64]:
    """The share of rows on which each model says yes, (n_models,)."""
    return as_binary(decisions).mean(axis=1)


def brier_score(scores: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
    """Each model's mean squared residual, (n_models,): BS of Theorem 3.3.

    With a score for each class it is half the sum of their squares, which for two is the same.
    """
    scores = as_any_scores(scores)
    outcomes, classes = as_outcomes(y, scores), scores.shape[2] if scores.ndim == 3 else 2
    return np.array([np.square(model - outcomes).mean() for model in scores]) * (classes / 2)


def auc(scores: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The chance that a positive row scores above a negative one, with ties counting half.

    `scores` is one model's (n_samples,), on any scale. It is NaN unless both classes are there.
    For (n_samples, n_classes) it is the mean over the classes in `y`, each against the rest.
    """
    if np.ndim(scores) == 2 and np.shape(scores)[1] > 2:
        table = np.asarray(scores)
        y = as_places(as_classes(y, "labels", ndim=1), table.shape[1])
        return float(np.mean([auc(table[:, k], y == k, weights) for k in np.unique(y)]))
    positive = as_labels(y, np.size(scores))
    rank = np.unique(scores, return_inverse=True)[1]
    counts = 1.0 if weights is None else np.asarray(weights)
    yes, no = (np.bincount(rank, counts * side) for side in (positive, ~positive))
    return float(yes @ (no.cumsum() - no / 2) / (yes.sum() * no.sum() or np.nan))


def beats_chance(auc: float, y: ArrayLike, errors: float = 2) -> bool:
    """Whether an AUC on these labels lies so many standard errors above that of a coin."""
    shares = np.unique(np.asarray(y), return_counts=True)[1] / np.size(y)
    if len(shares) < 2:
        return False
    # Of K classes' AUCs against the rest, K - 1 are free to vary.
    variance = np.mean(1 / (12 * np.size(y) * shares * (1 - shares))) / (len(shares) - 1)
    return bool(auc - 0.5 > errors * np.sqrt(variance))


def constant_accuracy(y: ArrayLike) -> float:
    """The accuracy of always giving the commonest answer, which has no ambiguity at all."""
    labels = as_classes(y, "labels", ndim=1)
    if labels.dtype != bool:
        return float(np.unique(labels, return_counts=True)[1].max() / len(labels))
    rate = float(labels.mean())
    return max(rate, 1 - rate)


def summary(scores: ArrayLike, decisions: ArrayLike, y: ArrayLike) -> dict[str, float]:
    """Ambiguity, and what must stand beside it, as means over rows and models.

    With more than two classes, `balanced_accuracy` and `least_recall` (the mean and the least of
    the classes' recalls) take the place of `recall`, `specificity` and `positive_rate`. The last
    axis of `scores` follows the sorted labels.
    """
    scores, decisions = as_any_scores(scores), as_classes(decisions)
    if scores.shape[:2] != decisions.shape:
        raise ValueError(
            f"`scores` has shape {scores.shape} and `decisions` {decisions.shape}. "
            "Pass both for the same models and rows."
        )
    values = {
        "ambiguity": ambiguity(decisions),
        "unbiased": ambiguity(decisions, unbiased=True),
        "worst_case": worst_case_ambiguity(decisions),
        "accuracy": accuracy(decisions, y),
    }
    if scores.ndim == 2:
        values["recall"], values["specificity"] = recall(decisions, y), specificity(decisions, y)
        values["positive_rate"], values["brier"] = positive_rate(decisions), brier_score(scores, y)
    else:
        each = recalls(decisions, y).mean(axis=0)
        values |= {"balanced_accuracy": each, "least_recall": each.min()}
        labels, n_classes = as_classes(y, "labels", ndim=1), scores.shape[2]
        places, seen = as_places(labels, n_classes, decisions), np.union1d(labels, decisions)
        if len(seen) < n_classes and not (decisions == scores.argmax(axis=2)).any():
            raise unknown_columns(seen, n_classes)  # 1 and 2 of 1, 2 and 3 only look like places
        values["brier"] = brier_score(scores, places)
    means = {name: float(value.mean()) for name, value in values.items()}
    return means | {"constant_accuracy": constant_accuracy(y), "n_models": len(decisions)}


def collapsed(
    recall: Any, specificity: Any, standard_recall: Any = 0.0, standard_specificity: Any = 0.0
) -> Any:
    """Whether a method's recall on either class is zero, or under half the standard procedure's.

    Such a method owes its low ambiguity to giving nearly everyone the same answer. Takes numbers,
    arrays or columns, and returns the same kind.
    """
    return gives_up(recall, standard_recall) | gives_up(specificity, standard_specificity)


def gives_up(recall: Any, standard_recall: Any = 0.0) -> Any:
    """The same for each class of any number. A method that gives up one of them has collapsed."""
    return (recall == 0) | (recall < standard_recall / 2)

"""Upper bounds on mean ambiguity: the paper's, in the forms that are true, and tighter ones.

`scores` is (n_models, n_samples) in [0, 1], `y` is (n_samples,) of 0 and 1, `truth` is the paper's
r(x), (n_samples,), and `thresholds` is one number or one a model. A model's margin is its score
minus its threshold. Ambiguity never exceeds 1/2, so only a bound below `TRIVIAL` says anything.
The proofs are in docs/theory.md.

With more classes, `scores`, `truth` and `thresholds` have a last axis of classes, as in `metrics`.
Half the gap between the two highest scores then stands for |h - t|, half the range of h - r over
the classes for |h - r|, and 1 - 1/n_classes for 1/2. `cantelli_bound`, `score_gap`,
`density_estimate` and `rate_bound` are for two classes only.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from rashomon_lab import metrics
from rashomon_lab._support.arrays import (
    as_any_scores,
    as_classes,
    as_offsets,
    as_outcomes,
    as_scores,
    as_thresholds,
    check_share,
)

TRIVIAL = 0.5
GAMMAS = np.arange(1, 201) / 200
_TILTS = np.r_[0, np.geomspace(0.05, 200, 60)]  # s = 0 is the limit, where the bound is 1

TailBound = Callable[[ArrayLike, ArrayLike, ArrayLike], NDArray[np.float64]]


def psi(share: ArrayLike, n_classes: int = 2) -> NDArray[np.float64]:
    """The most ambiguity that a given share of dissenting votes can cause: 2c(1 - c), capped.

    With more classes the dissenters can differ among themselves too, which gives a little more.
    """
    most = 1 - 1 / n_classes
    capped = np.minimum(share, most)
    return 2 * capped * (1 - capped / (2 * most))


def _positive(values: ArrayLike, name: str) -> NDArray[np.float64]:
    array = np.asarray(values, dtype=np.float64)
    if not (np.isfinite(array) & (array > 0)).all():
        raise ValueError(f"`{name}` is {array}, but must be finite and above 0.")
    return array


def _margins(scores: ArrayLike, thresholds: ArrayLike) -> NDArray[np.float64]:
    scores = as_scores(scores)
    return scores - as_thresholds(thresholds, len(scores))[:, None]


def _size(errors: NDArray) -> NDArray[np.float64]:
    return np.abs(errors) if errors.ndim == 2 else np.ptp(errors, axis=2) / 2


def _residuals(scores: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
    scores = as_any_scores(scores)
    return _size(scores - as_outcomes(y, scores))


def _truth(truth: ArrayLike, scores: NDArray) -> NDArray[np.float64]:
    truth = as_scores(truth, "truth", ndim=scores.ndim - 1)
    if truth.shape != scores.shape[1:]:
        raise ValueError(
            f"`truth` has {truth.size} values for {scores.shape[1]} rows. Pass one for each of a "
            "model's scores."
        )
    return truth.astype(np.float64)


def _share_within(distances: NDArray, gamma: ArrayLike) -> NDArray[np.float64]:
    ordered = np.sort(distances, axis=None)
    return np.searchsorted(ordered, _positive(gamma, "gamma"), "right") / ordered.size


def residual_tail(scores: ArrayLike, truth: ArrayLike, gamma: ArrayLike) -> NDArray[np.float64]:
    """P(|h - r| >= gamma) for each model, (n_models, *gamma's shape). Its maximum is C_gamma."""
    scores, gamma = as_any_scores(scores), _positive(gamma, "gamma")
    residuals = np.sort(_size(scores - _truth(truth, scores)))
    return 1 - np.array([model.searchsorted(gamma) for model in residuals]) / scores.shape[1]


def proposition_3_1(
    scores: ArrayLike, threshold: ArrayLike, gamma: ArrayLike, tails: ArrayLike
) -> NDArray[np.float64]:
    """2 S_gamma(t) + 2 C_gamma for each `gamma`, with S averaged over the models.

    `tails` is `residual_tail`, or a bound on it from `markov`, `chernoff` or `bennett`. The paper
    does not say which model S uses, and with one model's S the statement is false. So it is with
    a threshold for each model: use `reference_bound` then.
    """
    if np.ndim(threshold) > (np.ndim(scores) == 3):
        raise ValueError("Proposition 3.1 needs one shared threshold. Use `reference_bound`.")
    return 2 * _share_within(metrics.margin(scores, threshold), gamma) + 2 * np.max(tails, axis=0)


def reference_bound(
    scores: ArrayLike,
    thresholds: ArrayLike,
    gamma: ArrayLike = GAMMAS,
    truth: ArrayLike | None = None,
) -> NDArray[np.float64]:
    """The sharp form of Proposition 3.1, psi(S + C), for each `gamma`. Its minimum is a bound too.

    C is the share of margins further than `gamma` from a reference: `truth` minus the mean
    threshold or, without `truth`, the models' mean margin, which needs neither r nor labels.
    """
    scores = as_any_scores(scores)
    cuts = as_offsets(thresholds, scores)
    margins = scores - cuts[:, None]
    reference = margins.mean(axis=0) if truth is None else _truth(truth, scores) - cuts.mean(axis=0)
    near = _share_within(metrics.margin(scores, cuts), gamma)
    share = near + 1 - _share_within(_size(margins - reference), gamma)
    return psi(share, scores.shape[2] if scores.ndim == 3 else 2)


def markov(scores: ArrayLike, y: ArrayLike, gamma: ArrayLike) -> NDArray[np.float64]:
    """Theorem 3.3, BS / gamma², for each model: a bound on `residual_tail`, in its shape."""
    return np.divide.outer(metrics.brier_score(scores, y), _positive(gamma, "gamma") ** 2)


def chernoff(
    scores: ArrayLike, y: ArrayLike, gamma: ArrayLike, s: float | None = None
) -> NDArray[np.float64]:
    """Theorem 3.4 for each model, at the tilt `s` or at the best of a grid of tilts.

    The paper omits the maximum over models, which C_gamma needs.
    """
    residuals, gamma = _residuals(scores, y), _positive(gamma, "gamma")
    exponents = [
        np.subtract.outer(logsumexp(tilt * residuals, axis=1), tilt * gamma)
        for tilt in (_TILTS if s is None else [_positive(s, "s")])
    ]
    return np.exp(np.min(exponents, axis=0) - np.log(residuals.shape[1]))


def bennett(scores: ArrayLike, y: ArrayLike, gamma: ArrayLike) -> NDArray[np.float64]:
    """Theorem 3.5 for each model, with M = 1. It is 1 unless `gamma` exceeds the mean residual."""
    gamma = _positive(gamma, "gamma")

    def of_model(residuals: NDArray) -> NDArray:
        brier, excess = np.square(residuals).mean(), np.maximum(gamma - residuals.mean(), 0)
        if brier == 0:
            return np.zeros_like(gamma)
        return np.exp(excess - (brier + excess) * (np.log(brier + excess) - np.log(brier)))

    return np.array([of_model(model) for model in _residuals(scores, y)])


def tilted_tail(loss: float, gamma: float, s: float) -> float:
    """What a tilted loss (Eq. 13) of value `loss` guarantees for P(|h - r| >= gamma)."""
    return float(np.exp(_positive(s, "s") * (loss - _positive(gamma, "gamma") ** 2)))


def error_bound(decisions: ArrayLike, y: ArrayLike) -> float:
    """psi(mean error rate): of two models that disagree, one is wrong."""
    error = 1 - metrics.accuracy(decisions, y).mean()
    return float(psi(error, max(len(np.union1d(np.ravel(decisions), y)), 2)))


def cantelli_bound(scores: ArrayLike, thresholds: ArrayLike) -> NDArray[np.float64]:
    """A bound for each row, (n_samples,), from the mean and the variance of its margins."""
    margins = _margins(scores, thresholds)
    second_moment = np.square(margins).mean(axis=0)
    return psi(margins.var(axis=0) / np.where(second_moment > 0, second_moment, 1))


def majority_bounds(decisions: ArrayLike) -> tuple[float, float]:
    """A lower and an upper bound, D and psi(D), where D is the mean dissent from the majority."""
    labels = as_classes(decisions)
    dissent = float((labels != metrics.majority(labels)[0]).mean())
    return dissent, float(psi(dissent, max(len(np.unique(labels)), 2)))


def _mean_gap(values: NDArray) -> NDArray[np.float64]:
    m = len(values)
    return (2 * np.arange(m) + 1 - m) @ np.sort(values, axis=0) * 2 / m**2


def score_gap(scores: ArrayLike) -> float:
    """The mean |h - h'| over rows and pairs: the area under ambiguity against the threshold."""
    return float(_mean_gap(as_scores(scores)).mean())


def density_estimate(scores: ArrayLike, thresholds: ArrayLike, band: float = 0.05) -> float:
    """No bound: the density of scores at the threshold, times the gap between models near it."""
    margins = _margins(scores, thresholds)
    near = np.abs(margins.mean(axis=0)) <= _positive(band, "band")
    return float(_mean_gap(margins[:, near]).sum() / (2 * band * len(near)))


def _hoeffding(n: int, delta: float) -> float:
    check_share(delta, "delta", ends=False)
    return float(np.sqrt(np.log(1 / delta) / (2 * _positive(n, "n"))))


def theorem_3_2(bound: float, n: int, delta: float = 0.05) -> float:
    """Eq. 8 as printed, given Proposition 3.1's `bound`. It exceeds 1 whenever delta < exp(-2)."""
    return n * (bound + _hoeffding(n, delta))


def rate_bound(ambiguity: float, n: int, delta: float = 0.05) -> float:
    """What mean ambiguity on `n` fresh rows stays under, with probability 1 - `delta`."""
    return ambiguity + _hoeffding(n, delta) / 2


def any_disagreement(ambiguity: float, n: int) -> float:
    """A bound on the chance that two random models disagree somewhere among `n` fresh rows."""
    check_share(ambiguity, "ambiguity")
    return float(1 - (1 - ambiguity) ** _positive(n, "n"))


def evar_objective(values: ArrayLike, alpha: float, s: float, k: float = 1) -> float:
    """(1/s) ln(mean exp(s X^k) / alpha), for a sample `values` of X >= 0.

    It diverges as s falls to 0, although Remark D.2 gives it the limit BS / alpha.
    """
    check_share(alpha, "alpha", ends=False)
    values = np.asarray(values, dtype=np.float64)
    if values.size == 0 or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError("`values` must be finite and non-negative. Pass absolute residuals.")
    exponents = _positive(s, "s") * values ** _positive(k, "k")
    return float((logsumexp(exponents) - np.log(values.size * alpha)) / s)


def evar(values: ArrayLike, alpha: float, k: float = 1) -> float:
    """Theorem D.1: a cut-off that X exceeds with probability at most `alpha`.

    k = 1 is the entropic value at risk. The cut-off never falls as k grows, so different k are not
    equivalent, as Section 4.2 takes them to be.
    """
    values = np.asarray(values, dtype=np.float64)
    top = float(np.abs(values).max(initial=0))
    scaled = values / (top or 1)  # the cut-off scales with X, so one range of s serves every X
    best = minimize_scalar(
        lambda log_s: evar_objective(scaled, alpha, np.exp(log_s), k),
        bounds=(-20, 30),
        method="bounded",
    )
    return top * min(float(best.fun), 1.0) ** (1 / k)


def compare(
    scores: ArrayLike, threshold: ArrayLike, y: ArrayLike, truth: ArrayLike | None = None
) -> dict[str, float]:
    """Measured ambiguity and every bound on it, each at its best gamma and s, by name."""
    decisions, two = metrics.decide(scores, threshold), np.ndim(scores) == 2
    values = {
        "Measured ambiguity": metrics.ambiguity(decisions).mean(),
        "Density estimate (no bound)": density_estimate(scores, threshold) if two else None,
        "Majority vote": majority_bounds(decisions)[1],
        "Cantelli": cantelli_bound(scores, threshold).mean() if two else None,
        "Sharp 3.1, ensemble reference": reference_bound(scores, threshold).min(),
        "Error rate": error_bound(decisions, y),
    }
    tails = {}
    if truth is not None:
        values["Sharp 3.1, true r"] = reference_bound(scores, threshold, truth=truth).min()
        tails["true r"] = residual_tail(scores, truth, GAMMAS)
    theorems: dict[str, TailBound] = {"3.3": markov, "3.4": chernoff, "3.5": bennett}
    tails |= {f"Thm {name}": bound(scores, y, GAMMAS) for name, bound in theorems.items()}
    for name, tail in tails.items():
        values[f"Prop 3.1 with {name}"] = proposition_3_1(scores, threshold, GAMMAS, tail).min()
    return {name: float(value) for name, value in values.items() if value is not None}

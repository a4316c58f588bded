"""The rule of a steady update: keep the earlier decision unless a judge is clearly against it.

If a row's chance of yes is r and the cut is c, changing its decision to the judge's gains
2|r - c|. At c = 0.5 that is the gap between the two classes' probabilities, |2r - 1|.

With more than two classes, scores and logits have a last axis of classes, a cut is an offset for
each, and a decision is a place among them. The gap is between the judge's class and the earlier.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit, softmax
from sklearn.linear_model import LogisticRegression

from rashomon_lab.sampling import take
from rashomon_lab.trainers.own import Own

# docs/updates.md says on which tables these were set.
CREDIT = 0.75  # a retrain on all rows errs less than the one on half of them, which is measured
CREDIT_IN_A_CHAIN = 0.5  # with more, the loss of accuracy builds up faster over updates
ALARM = (1, 2)  # a retrain's lead, in standard errors, at which the credit starts to go and is gone
SLIGHT = (0.005, 0.01)  # no lead at all: this much accuracy, or this share of the squared error
LATEST = 1 / 3  # the share of rows that are looked at apart, in case only they are new


class Decider(Protocol):
    def decide(self, X: Any) -> np.ndarray:
        """(n_rows,): whether each row gets a yes."""


class HeldOut(NamedTuple):
    """Training rows in their given order, as seen by models that were not fitted to them."""

    scores: np.ndarray  # (n_rows, n_recipes) in [0, 1]
    plain: np.ndarray  # (n_rows,): whether a plain retrain says yes
    earlier: np.ndarray  # (n_rows,): whether the earlier model does, which may have seen them
    earlier_scores: np.ndarray | None  # (n_rows,) in [0, 1], if it gives any
    y: np.ndarray  # (n_rows,) of 0 and 1
    weights: np.ndarray  # (n_rows,) with a mean of 1


@dataclass(frozen=True)
class Judge:
    """A logistic regression on the scores of some models. It estimates the chance of yes."""

    models: tuple[Own, ...]
    slopes: np.ndarray  # (n_models,)
    intercept: Any  # a number, or one for each class
    floor: float  # keeps a score of exactly 0 or 1 from counting as certain

    @classmethod
    def calibrated(cls, models: tuple[Own, ...], rows: HeldOut) -> "Judge":
        """Weigh `models` by the held-out scores of their recipes."""
        if rows.scores.ndim == 3:
            return cls._of_several(models, rows)
        rate = np.average(rows.y, weights=rows.weights)
        floor = float(min(0.005, rate / 20, (1 - rate) / 20))
        fitted = LogisticRegression(solver="newton-cholesky", C=10)
        fitted.fit(_softened(rows.scores, floor), rows.y, sample_weight=rows.weights)
        return cls(models, fitted.coef_[0], float(fitted.intercept_[0]), floor)

    @classmethod
    def _of_several(cls, models: tuple[Own, ...], rows: HeldOut) -> "Judge":
        """One slope for each recipe's log scores, and an intercept for each class."""
        _, n_models, n_classes = rows.scores.shape
        outcomes = np.eye(n_classes)[rows.y] * rows.weights[:, None]
        floor = float(min(0.005, outcomes.mean(0).min() / 20))
        design = _softened(rows.scores, floor)

        def loss(fitted: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(design @ fitted[:n_models] + fitted[n_models:], axis=1)
            errors = np.exp(logs) * rows.weights[:, None] - outcomes
            slope = np.append(np.tensordot(errors, design), errors.sum(0))
            return fitted @ fitted / 20 - np.vdot(outcomes, logs), slope + fitted / 10

        fitted = minimize(loss, np.zeros(n_models + n_classes), jac=True, method="L-BFGS-B").x
        return cls(models, fitted[:n_models], fitted[n_models:], floor)

    def combine(self, scores: np.ndarray) -> np.ndarray:
        """Log-odds of yes: (n_rows, n_models) -> (n_rows,)."""
        return np.asarray(_softened(scores, self.floor) @ self.slopes + self.intercept)

    def logits(self, X: Any) -> np.ndarray:
        """Log-odds of yes for each row of X, (n_rows,)."""
        return self.combine(np.stack([model.predict(X) for model in self.models], axis=1))


def _softened(scores: np.ndarray, floor: float) -> np.ndarray:
    if scores.ndim == 3:
        return np.asarray(np.log(scores + floor).swapaxes(1, 2))
    return np.asarray(logit((scores + floor) / (1 + 2 * floor)))


def verdict(logits: np.ndarray, cut: Any) -> tuple[np.ndarray, np.ndarray]:
    """The judge's decision on each row, and its gap to the nearest other decision."""
    above = logits - cut
    if above.ndim == 1:
        return above > 0, abs(above)
    return above.argmax(axis=1), np.diff(np.sort(above)[:, -2:])[:, 0]


def _against(logits: np.ndarray, cut: Any, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gap and the gain of the judge's decisions over `other`, for where they differ."""
    if logits.ndim == 1:
        return abs(logits - cut), 2 * abs(expit(logits) - expit(cut))
    both, rows = (logits - cut, softmax(logits - cut, axis=1)), np.arange(len(other))
    gap, gain = (own.max(axis=1) - own[rows, other] for own in both)
    return gap, gain


@dataclass(frozen=True)
class Hold:
    """The judge decides where its log-odds are `margin` or more from `cut`, and else `before`."""

    judge: Judge
    cut: Any
    margin: float
    before: Decider | None  # None only with no margin

    def decide(self, X: Any) -> np.ndarray:
        """(n_rows,): whether each row gets a yes. `before` is asked about held rows only."""
        if self.margin == np.inf and isinstance(self.before, Hold):
            return self.before.decide(X)
        logits = self.judge.logits(X)
        said, gap = verdict(logits, self.cut)
        if len(near := np.flatnonzero(gap < self.margin)) and self.before is not None:
            earlier = self.before.decide(X if len(near) == len(gap) else take(X, near))
            held = _against(logits[near], self.cut, earlier)[0] < self.margin
            said[near[held]] = earlier[held]
        return said


def matching_cut(logits: np.ndarray, rows: HeldOut) -> Any:
    """The log-odds above which the judge flags as many rows as the plain retrain does.

    At even odds a smoother model would win accuracy by finding less of a rare class.
    """
    if logits.ndim == 2:  # each class in turn against the best of the rest
        cuts = np.zeros(n_classes := logits.shape[1])
        for k in [*range(n_classes)] * 4:
            lead = logits[:, k] - np.delete(logits - cuts, k, axis=1).max(axis=1)
            cuts[k] = matching_cut(lead, rows._replace(plain=rows.plain == k))
        return cuts
    values, place = np.unique(logits, return_inverse=True)
    below = np.append(0, np.bincount(place, rows.weights).cumsum())
    ends = [min(values[0] - 1e-9, 0), *(values[1:] + values[:-1]) / 2, max(values[-1] + 1e-9, 0)]
    return float(ends[np.argmin(abs(below - rows.weights @ ~rows.plain))])


def alarm(rows: HeldOut) -> float:
    """From 0 to 1: how clearly the labels show that a plain retrain beats the earlier model.

    Rows that the earlier model has seen flatter it. So the labels can convict it, but not clear it.
    Scores show a change sooner than decisions do.
    """
    leads = []
    for part in (slice(None), slice(int((1 - LATEST) * len(rows.y)), None)):
        y, weights = rows.y[part], rows.weights[part]
        plain, earlier = (1.0 * (own[part] == y) for own in (rows.plain, rows.earlier))
        leads.append(weights * (plain - earlier - SLIGHT[0]))
        if rows.earlier_scores is not None:
            both = (rows.scores[part, 0], rows.earlier_scores[part])
            plain, earlier = (_unexplained(own, y, weights) for own in both)
            leads.append(weights * (earlier - (1 + SLIGHT[1]) * plain))
    clearest = max(lead.sum() / np.sqrt(lead @ lead + 0.05) for lead in leads)
    return float(np.interp(clearest, ALARM, (0, 1)))


def _unexplained(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Squared errors about the best rising line, so that the scale of the scores plays no part."""
    if scores.ndim == 2:
        return (
            np.sum([_unexplained(h, 1 * (y == k), weights) for k, h in enumerate(scores.T)], 0) / 2
        )
    scores, y = (own - np.average(own, weights=weights) for own in (scores, y))
    slope = max(0, weights @ (scores * y)) / (weights @ scores**2 + 1e-12)
    return np.asarray((y - slope * scores) ** 2)


def widest_margin(gaps: np.ndarray, costs: np.ndarray, budget: float) -> float:
    """The largest margin for which the `costs` of all rows with smaller `gaps` fit the budget."""
    order = np.argsort(gaps)
    affordable = np.searchsorted(costs[order].cumsum(), budget, side="right")
    return float(np.append(gaps[order], np.inf)[affordable])


def choose_margin(
    logits: np.ndarray, cut: Any, rows: HeldOut, tolerance: float, alarmed: float, credit: float
) -> float:
    """The margin at which holding the earlier decisions costs `tolerance` more than a retrain.

    A plain retrain also departs from the judge, and what that costs counts, times `credit`.
    After a full alarm the judge may be averaging two worlds, so a held row counts as an error.
    """
    said, share = verdict(logits, cut)[0], rows.weights / len(logits)
    calm, lost = 1 - alarmed, _against(logits, cut, rows.plain)[1] * share
    credit *= calm * lost[rows.plain != said].sum()
    gaps, gain = _against(logits, cut, rows.earlier)
    costs = (gain * share if calm else share) * (rows.earlier != said)
    return widest_margin(gaps, costs, credit + tolerance)


def shortened(chain: Decider, X: Any, decided: np.ndarray) -> Decider:
    """A stand-in of at most two parts for a chain of three, which gave `decided` to the rows X.

    It drops the part that is missed least. A shorter chain stands for itself.
    """
    if not isinstance(chain, Hold) or chain.before is None:
        return chain
    if chain.margin == np.inf:
        return chain.before
    middle = chain.before
    if not isinstance(middle, Hold) or middle.before is None:
        return chain
    options = [
        replace(chain, before=middle.before),
        replace(chain, before=replace(middle, margin=0.0, before=None)),
        middle,
    ]
    return min(options, key=lambda own: np.sum(own.decide(X) != decided))

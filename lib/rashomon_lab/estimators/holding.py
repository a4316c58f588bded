"""The rule of a steady update: keep the earlier decision unless a judge is clearly against it.

If a row's chance of yes is r and the cut is c, changing its decision to the judge's gains
2|r - c|. At c = 0.5 that is the gap between the two classes' probabilities, |2r - 1|.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from rashomon_lab.sampling import take
from rashomon_lab.trainers.own import Own

# A model of all rows errs less than one of two thirds of them, which is the one that is measured.
CREDIT = 0.9
# Standard errors by which a retrain leads where the credit starts to go, and where it is gone.
ALARM = (1.5, 2.5)
LATEST = 1 / 3  # the share of rows that are looked at apart, in case only they are new


class Decider(Protocol):
    def decide(self, X: Any) -> np.ndarray:
        """(n_rows,): whether each row gets a yes."""


class HeldOut(NamedTuple):
    """Training rows in their given order, as seen by models that were not fitted to them."""

    scores: np.ndarray  # (n_rows, n_recipes) in [0, 1]
    plain: np.ndarray  # (n_rows,): whether a plain retrain says yes
    y: np.ndarray  # (n_rows,) of 0 and 1
    weights: np.ndarray  # (n_rows,) with a mean of 1


@dataclass(frozen=True)
class Judge:
    """A logistic regression on the scores of some models. It estimates the chance of yes."""

    models: tuple[Own, ...]
    slopes: np.ndarray  # (n_models,)
    intercept: float
    floor: float  # keeps a score of exactly 0 or 1 from counting as certain

    @classmethod
    def calibrated(cls, models: tuple[Own, ...], rows: HeldOut) -> "Judge":
        """Weigh `models` by the held-out scores of their recipes."""
        rate = np.average(rows.y, weights=rows.weights)
        floor = float(min(0.005, rate / 20, (1 - rate) / 20))
        fitted = LogisticRegression(solver="newton-cholesky", C=10)
        fitted.fit(_softened(rows.scores, floor), rows.y, sample_weight=rows.weights)
        return cls(models, fitted.coef_[0], float(fitted.intercept_[0]), floor)

    def combine(self, scores: np.ndarray) -> np.ndarray:
        """Log-odds of yes: (n_rows, n_models) -> (n_rows,)."""
        return np.asarray(_softened(scores, self.floor) @ self.slopes + self.intercept)

    def logits(self, X: Any) -> np.ndarray:
        """Log-odds of yes for each row of X, (n_rows,)."""
        return self.combine(np.column_stack([model.predict(X) for model in self.models]))


def _softened(scores: np.ndarray, floor: float) -> np.ndarray:
    return np.asarray(logit((scores + floor) / (1 + 2 * floor)))


@dataclass(frozen=True)
class Hold:
    """The judge decides where its log-odds are `margin` or more from `cut`, and else `before`."""

    judge: Judge
    cut: float
    margin: float
    before: Decider | None  # None only with no margin

    def decide(self, X: Any) -> np.ndarray:
        """(n_rows,): whether each row gets a yes. `before` is asked about held rows only."""
        gap = self.judge.logits(X) - self.cut
        says_yes, held = gap > 0, np.flatnonzero(abs(gap) < self.margin)
        if len(held) and self.before is not None:
            says_yes[held] = self.before.decide(X if len(held) == len(gap) else take(X, held))
        return says_yes


def matching_cut(logits: np.ndarray, rows: HeldOut) -> float:
    """The log-odds above which the judge flags as many rows as the plain retrain does.

    At even odds a smoother model would win accuracy by finding less of a rare class.
    """
    values, place = np.unique(logits, return_inverse=True)
    below = np.append(0, np.bincount(place, rows.weights).cumsum())
    cuts = [min(values[0] - 1e-9, 0), *(values[1:] + values[:-1]) / 2, max(values[-1] + 1e-9, 0)]
    return float(cuts[np.argmin(abs(below - rows.weights @ ~rows.plain))])


def alarm(earlier: np.ndarray, rows: HeldOut) -> float:
    """From 0 to 1: how clearly the labels show that a plain retrain beats the earlier decisions.

    Rows that the earlier model has seen flatter it. So the labels can convict it, but not clear it.
    """
    lead = rows.weights * (1.0 * (rows.plain == rows.y) - (earlier == rows.y))
    parts = (lead, lead[int((1 - LATEST) * len(lead)) :])
    return float(np.interp(max(own.sum() / np.sqrt(own @ own + 1) for own in parts), ALARM, (0, 1)))


def widest_margin(gaps: np.ndarray, costs: np.ndarray, budget: float) -> float:
    """The largest margin for which the `costs` of all rows with smaller `gaps` fit the budget."""
    order = np.argsort(gaps)
    affordable = np.searchsorted(costs[order].cumsum(), budget, side="right")
    return float(np.append(gaps[order], np.inf)[affordable])


def choose_margin(
    logits: np.ndarray, cut: float, earlier: np.ndarray, rows: HeldOut, tolerance: float
) -> float:
    """The margin at which holding the `earlier` decisions costs `tolerance` more than a retrain.

    A plain retrain also departs from the judge, and what that costs is a credit to the update.
    After a full alarm the judge may be averaging two worlds, so a held row counts as an error.
    """
    says_yes, share = logits > cut, rows.weights / len(logits)
    gain = 2 * abs(expit(logits) - expit(cut)) * share
    calm = 1 - alarm(earlier, rows)
    credit = CREDIT * calm * gain[rows.plain != says_yes].sum()
    costs = (gain if calm else share) * (earlier != says_yes)
    return widest_margin(abs(logits - cut), costs, credit + tolerance)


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

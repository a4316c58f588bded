"""Follow one model through an audit's periods, refreshed by plain retrains or by steady updates."""

import warnings
from dataclasses import replace
from typing import Any, cast

import numpy as np

from rashomon_lab.auditing.halves import MIN_PER_CLASS, Halves
from rashomon_lab.auditing.voting import Cut
from rashomon_lab.estimators import SteadyUpdate, ThresholdClassifier
from rashomon_lab.sampling import Data, class_counts, take
from rashomon_lab.settings import Settings
from rashomon_lab.trainers.own import Own
from rashomon_lab.training import fit_one


def at_cut(estimator: Any, cut: Cut, positive: Any, own_rule: bool) -> Any:
    """The estimator at the audit's operating point. With `own_rule` it may decide for itself."""
    if own_rule and cut == Cut():
        return estimator
    return ThresholdClassifier(estimator, cut.threshold, cut.flag_rate, positive)


def follow(halves: Halves, X: Any, classes: Any, estimator: Any) -> list[dict[str, Any]]:
    """What the refresh at the start of each period changes in that period, plain and steady.

    Each model sees all earlier rows. The first one sees the older half of the earliest past.
    """
    data, times = replace(halves.data, X=X, classes=classes), cast(np.ndarray, halves.times)
    periods, earliest = halves.periods, halves.periods[0].past
    first = earliest[times[earliest] < np.median(times[earliest])]
    if not len(first) or class_counts(data, first).min() < MIN_PER_CLASS:
        first, periods = earliest, periods[1:]

    def fitted(model: Any, rows: np.ndarray) -> Own:
        seed = int(np.random.SeedSequence([halves.seed, len(rows)]).generate_state(1)[0])
        oldest_first = data.take(rows[np.argsort(times[rows], kind="stable")])
        with warnings.catch_warnings():  # the report says when a method has collapsed
            warnings.filterwarnings("ignore", "At the chosen threshold")
            return cast(Own, fit_one(oldest_first, Settings(model, "whole", seed=seed)).model)

    found, old = [], dict.fromkeys(("plain", "steady"), fitted(estimator, first))
    for past, judged in periods:
        steady = fitted(SteadyUpdate(old["steady"].estimator, estimator), past)
        new = {"plain": replace(steady, estimator=steady.estimator.estimator_), "steady": steady}
        rows = take(X, judged)
        found.append({"n_trained": len(past), "n_judged": len(judged)})
        for name, model in new.items():
            found[-1][name] = _figures(old[name].decide(rows), model.decide(rows), data, judged)
        old = new
    return found


def _figures(old: np.ndarray, new: np.ndarray, data: Data, rows: np.ndarray) -> Any:
    """Shares of `rows`, weighted. Those that need labels are None where there are none."""
    y, weights = data.y[rows], data.weights_of(rows)
    if weights is None or not weights.any():  # new rows have no weights
        weights = np.ones(len(rows))

    def share(which: np.ndarray, among: Any = True) -> float | None:
        counted = weights * among
        return float(counted @ which / counted.sum()) if counted.any() else None

    classes = np.unique(y[y >= 0]) if data.n_classes > 2 else [1]  # then their mean recall
    recalls = [own for k in classes if (own := share(new == k, y == k)) is not None]
    return {
        "changed": share(new != old),
        "negative_flips": share((old == y) & (new != y), y >= 0),
        "accuracy": share(new == y, y >= 0),
        "recall": sum(recalls) / len(recalls) if recalls else None,
    }

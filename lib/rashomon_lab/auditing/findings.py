"""What the votes say about each method, and which method to recommend."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from rashomon_lab import metrics
from rashomon_lab.reading.text import quoted
from rashomon_lab.study.judging import Judged, coin_tosses, measure

ACCURACY_SLACK = 0.01  # what a recommended method may lose against the standard one
RECALL_KEPT = 0.8
SAME_RATE = 0.02  # two methods whose positive rates lie further apart cut at different points
# A retrained model's variance about the votes' mean, in units of the row's own variance between
# votes and of the typical row's. They were set on Adult and Taiwan.
_OWN, _TYPICAL = 1.6, 0.25


def check_classes_to_flag(
    several: Sequence[str], threshold: float | None, flag_rate: float | None
) -> None:
    """Refuse an operating point while there are `several` classes, of which none is flagged."""
    if several and (threshold or flag_rate):
        raise ValueError(
            f"There are {len(several)} classes, so {'--threshold' if threshold else '--flag-rate'} "
            f"needs --positive, which sets one against the rest. Choose from {quoted(several)}."
        )


def flips(decisions: np.ndarray, rows: Judged) -> list[dict[str, Any]]:
    """The pairs of classes between which rows flip, the commonest first. They sum to ambiguity."""
    shares = metrics.flips(decisions, np.arange(len(rows.classes)), rows.weights)
    pairs = sorted(zip(*shares.nonzero(), strict=True), key=lambda pair: -shares[pair])
    return [
        {"classes": [rows.classes[a], rows.classes[b]], "ambiguity": float(shares[a, b])}
        for a, b in pairs
    ]


def outcomes(rows: Judged) -> dict[str, Any]:
    """How common each outcome is among the labelled rows."""
    y = np.asarray(rows.y)
    rates = [rows.mean(y == k, y >= 0) or 0.0 for k in range(len(rows.classes) or 2)]
    if not rows.classes:
        return {"base_rate": rates[1], "constant_accuracy": max(rates[1], 1 - rates[1])}
    shares = dict(zip(rows.classes, rates, strict=True))
    return {"base_rate": None, "base_rates": shares, "constant_accuracy": max(rates)}


def recalls(method: dict[str, Any]) -> dict[str, float]:
    """A method's recall of each class that has rows, however many classes there are."""
    own = method.get("recalls") or {side: method[side] for side in ("recall", "specificity")}
    return {name: recall for name, recall in own.items() if recall is not None}


def given_up(method: dict[str, Any], standard: dict[str, Any]) -> list[str]:
    """The classes of which a method finds none, or under half as many as the standard one."""
    usual = recalls(standard)
    return [name for name, own in recalls(method).items() if metrics.gives_up(own, usual[name])]


def counts(decisions: np.ndarray) -> dict[str, int]:
    """Rows by their vote. The first two and `coin_tosses` add up to all rows."""
    split = int(metrics.worst_case_ambiguity(decisions).sum())
    return {
        "unanimous": decisions.shape[1] - split,
        "leaning": split - int(coin_tosses(decisions).sum()),
        "split_votes": split,
        "certified": int(metrics.certificate(decisions).certified.sum()),
    }


def vote_columns(decisions: np.ndarray, classes: Sequence[str], prefix: str = "") -> dict[str, Any]:
    """Each row's share of yes votes or, of several `classes`, its leading one with its share."""
    if not classes:
        return {f"{prefix}share": decisions.mean(axis=0)}
    leader, votes = metrics.majority(decisions)
    names = np.array(classes, dtype=object)[leader.astype(np.intp)]
    return {f"{prefix}class": names, f"{prefix}share": votes / len(decisions)}


def describe(
    scores: np.ndarray, decisions: np.ndarray, judges: np.ndarray, rows: Judged
) -> dict[str, Any]:
    """One method's entry in the summary. `judges` tells apart the models behind each vote."""
    y = np.asarray(rows.y)
    aucs, sizes = [], []
    for own, judge in zip(scores, judges, strict=True):
        for mine in judge == np.unique(judge)[:, None]:
            aucs.append(metrics.auc(own[mine], y[mine], rows[mine].weights))
            sizes.append(mine.sum() * np.isfinite(aucs[-1]))
    auc = float(np.average(np.nan_to_num(aucs), weights=sizes)) if any(sizes) else 0.5
    gain = (decisions == y).mean(axis=0) - (y == np.bincount(y, rows.weights).argmax())
    # A person's rows say little more than one row does.
    people = y[np.unique(rows.units, return_index=True)[1]]
    found = measure(decisions, rows)
    if rows.classes:
        found["flips"] = flips(decisions, rows)
    else:
        found["specificity"] = 1 - found["false_positive_rate"]
    return found | {
        "auc": auc,
        "beats_chance": metrics.beats_chance(auc, people if np.ptp(people) else y),
        "beats_constant": bool(np.average(gain, weights=rows.weights) > 2 * rows.error(gain)),
        **counts(decisions),
    }


def score_range(
    scores: np.ndarray, audited: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's mean score, and the ends of a 90% range for the score of a retrained model.

    It is Student's range for a new draw, on the arcsine scale, where the spread of a share depends
    least on its size. It is wider than the votes' own, since they all share one sample's luck.
    Models of half the rows can agree on an extreme score that a model of all rows would not give,
    so every range has a part of the spread of the `audited` rows' scores.
    """
    angles, usual = (np.arcsin(np.sqrt(own, dtype=float)) for own in (scores, audited))
    variance = _OWN * angles.var(axis=0, ddof=1) + _TYPICAL * usual.var(axis=0, ddof=1).mean()
    reach = stdtrit(len(scores) - 1, 0.95) * np.sqrt(variance)
    low, high = (np.sin((angles.mean(0) + s * reach).clip(0, np.pi / 2)) ** 2 for s in (-1, 1))
    mean = scores.mean(axis=0, dtype=float)
    return mean, np.minimum(low, mean), np.maximum(high, mean)


def objection(name: str, methods: dict[str, dict[str, Any]], fixed_point: bool) -> str | None:
    """Why a method may not be recommended, however low its ambiguity, or None."""
    method, standard = methods[name], methods["standard"]
    if method["collapsed"]:
        return "collapsed"
    if not method["beats_chance"]:
        return "chance"
    if name == "threshold" and fixed_point:
        return "operating point"
    if standard["collapsed"] or not standard["beats_chance"]:
        return None
    if method["accuracy"] < standard["accuracy"] - ACCURACY_SLACK:
        return "accuracy"
    usual = recalls(standard)
    if any(own < RECALL_KEPT * usual[label] for label, own in recalls(method).items()):
        return "recall"
    return None


def recommend(methods: dict[str, dict[str, Any]]) -> str | None:
    """The least ambiguous method to which there is no objection. The standard one wins a tie."""
    fit = [name for name, method in methods.items() if method["objection"] is None]
    return min(fit, key=lambda name: methods[name]["ambiguity"], default=None)


def threshold_grid(scores: np.ndarray) -> np.ndarray:
    """101 round thresholds over the range in which nearly all scores lie."""
    low, high = np.quantile(scores[:, :100_000], [0.005, 0.995])
    span = next(s for s in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1) if high <= s or low >= 1 - s)
    return np.round(metrics.GRID * span + (0 if high <= span else 1 - span), 6)

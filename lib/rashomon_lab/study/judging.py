"""Measure several models' decisions on some rows: all that were judged, or one group's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rashomon_lab import metrics


@dataclass(frozen=True)
class Judged:
    """What is known of the rows on which votes are measured. Each array has one entry a row."""

    units: np.ndarray  # rows with the same number are one person
    y: np.ndarray | None = None
    weights: np.ndarray | None = None
    classes: Sequence[str] = ()  # their names, if there are more than two

    def __getitem__(self, rows: np.ndarray) -> "Judged":
        y, weights = (None if each is None else each[rows] for each in (self.y, self.weights))
        return Judged(self.units[rows], y, weights, self.classes)

    def mean(self, values: np.ndarray, among: np.ndarray | None = None) -> float | None:
        """The weighted mean of one value a row, or None if no row counts."""
        weights = np.ones(len(values)) if self.weights is None else self.weights
        weights = weights if among is None else weights * among
        return float(values @ weights / weights.sum()) if weights.any() else None

    def error(self, values: np.ndarray) -> float:
        """The standard error of `mean`, in which one person's rows are one draw."""
        weights = np.ones(len(values)) if self.weights is None else self.weights
        draws = np.bincount(self.units, weights * (values - np.average(values, weights=weights)))
        return float(np.sqrt(draws @ draws) / weights.sum())


def coin_tosses(decisions: np.ndarray) -> np.ndarray:
    """(n_models, n_rows) -> (n_rows,): whether no answer has over two thirds of the votes."""
    return np.asarray(3 * metrics.majority(decisions)[1] <= 2 * len(decisions))


def measure(decisions: np.ndarray, rows: Judged, chosen: bool = False) -> dict[str, Any]:
    """Unbiased ambiguity with its 95% interval (or None), and what must stand beside it.

    Models that were `chosen` are no random draws, and get no interval. A label of -1 is a gap.
    """
    estimate, low, high = (
        (rows.mean(metrics.ambiguity(decisions, unbiased=True)) or 0.0, np.nan, np.nan)
        if chosen
        else metrics.ambiguity_interval(
            decisions, 0.95, True, rows.units, rows.weights, new_table=True
        )
    )
    found: dict[str, Any] = {"ambiguity": estimate}
    if not chosen:
        found["interval"] = None if np.isnan(low) else [low, high]
    found["coin_tosses"] = int(coin_tosses(decisions).sum())
    if rows.classes:
        return found | by_class(decisions, rows)
    yes = decisions.mean(axis=0)
    flagged = rows.mean(yes)
    # Half of all disagreements go each way.
    found["flagged_flip_rate"] = estimate / (2 * flagged) if flagged else None
    found["positive_rate"] = flagged
    if rows.y is None:
        return found
    return found | {
        "accuracy": rows.mean(1 - np.abs(yes - rows.y), rows.y >= 0),
        "recall": rows.mean(yes, rows.y == 1),
        "false_positive_rate": rows.mean(yes, rows.y == 0),
    }


def by_class(decisions: np.ndarray, rows: Judged) -> dict[str, Any]:
    """The share of rows that get each of several classes and, with labels, each one's recall."""
    classes = list(enumerate(rows.classes))
    rates = {name: rows.mean((decisions == k).mean(axis=0)) for k, name in classes}
    if rows.y is None:
        return {"class_rates": rates}
    right = (decisions == rows.y).mean(axis=0)
    recalls = {name: rows.mean(right, rows.y == k) for k, name in classes}
    known = [recall for recall in recalls.values() if recall is not None]
    return {
        "class_rates": rates,
        "accuracy": rows.mean(right, rows.y >= 0),
        "balanced_accuracy": float(np.mean(known)) if known else None,
        "recalls": recalls,
    }

"""Code a category: its common levels one-hot, and all of its levels by their rate of positives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

MISSING = "(missing)"


class Levels:
    """One category's columns: the one-hot block, then a rank if ordered, then a rate if pooled."""

    def __init__(self, column: pd.Series, most: int, in_full: bool) -> None:
        """Keep `most` levels in the block. Unless `in_full`, the block is all that there is."""
        codes, names = _named(column)
        counts = pd.Series(np.bincount(codes, minlength=len(names)), names).groupby(level=0).sum()
        ranked = counts[counts > 0].sort_values(ascending=False, kind="stable").index
        pooled = len(ranked) > most
        self.order = pd.Index(names[:-1] if in_full and column.cat.ordered else [])
        kept = sorted(ranked[: most - pooled])
        self.kept = pd.Index([*self.order.intersection(kept, sort=False), *kept]).unique()
        self.other = len(kept) if pooled else self.kept.get_loc(ranked[0])
        self.rated = ranked if pooled and in_full else ranked[:0]
        self.names = [f"{column.name}={level}" for level in [*self.kept, *["other"] * pooled][1:]]
        self.n_one_hot = len(self.names)
        self.names += [f"{column.name} in order"] * (len(self.order) > 0)
        self.names += [f"{column.name} by rate"] * (len(self.rated) > 0)

    def write(self, column: pd.Series, matrix: np.ndarray) -> None:
        """Fill (n_rows, len(names)) zeros. The rate's place gets the level's number, -1 if new."""
        codes, names = _named(column)
        positions = self.kept.get_indexer(names)
        positions = np.where(positions < 0, self.other, positions)[codes]
        rows = np.flatnonzero(positions)
        matrix[rows, positions[rows] - 1] = 1
        if size := len(self.order):  # spread like a standardised number, with the unknown at 0
            ranks = self.order.get_indexer(names)
            matrix[:, self.n_one_hot] = ((ranks >= 0) * (ranks - (size - 1) / 2) * 3.5 / size)[
                codes
            ]
        if len(self.rated):
            matrix[:, -1] = self.rated.get_indexer(names)[codes]


def _named(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the names of a categorical column's levels. The last is for gaps."""
    names = [*map(str, column.cat.categories), MISSING]
    return column.cat.codes.to_numpy(np.intp) % len(names), names


@dataclass(frozen=True)
class Rates:
    """For each column of level numbers, each level's log odds above those of all rows.

    This is target coding (Micci-Barreca 2001). It uses labels, so each run learns its own. With
    more than two classes a level has odds for each. The first class's take the column's place, and
    the others become new columns after the last.
    """

    odds: dict[int, np.ndarray]  # by column, a row for each level; the last is 0, for a new one

    @classmethod
    def learn(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        columns: Sequence[int],
        rows: np.ndarray,
        fold: np.ndarray,
        weights: np.ndarray | None = None,
        n_classes: int = 2,
    ) -> tuple["Rates", np.ndarray]:
        """The rates of `rows`, and X with rates in place of its level numbers.

        Each of `rows` gets the rate in the other folds. With its own label in it, the rate of a
        small level would look like a perfect predictor.
        """
        odds, held_out, y = {}, {}, y[rows]
        counts = np.ones(len(rows)) if weights is None else weights[rows]
        for column in columns:
            levels = X[rows, column].astype(np.intp)
            size = (fold.max() + 1, levels.max() + 2)
            cells = np.ravel_multi_index((fold, levels), size)
            seen, found = np.bincount(cells, counts, np.prod(size)).reshape(size), []
            for k in [1] if n_classes == 2 else range(n_classes):
                positive = np.bincount(cells, counts * (y == k), np.prod(size)).reshape(size)
                totals = seen.sum(0), positive.sum(0)
                prior = _prior_rows(*totals)
                others = _log_odds(totals[0] - seen, totals[1] - positive, prior)
                found.append((_log_odds(*totals, prior), others[fold, levels]))
            odds[column], held_out[column] = map(np.column_stack, zip(*found, strict=True))
        rates = cls(odds)
        coded = rates(X)
        for values, places in zip(held_out.values(), rates._places(X.shape[1]), strict=True):
            coded[rows[:, None], places] = values
        return rates, coded

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """X (n_rows, n_features) with rates in place of its level numbers."""
        added = sum(odds.shape[1] - 1 for odds in self.odds.values())
        coded = np.pad(X, [(0, 0), (0, added)]) if self.odds else X
        for odds, places in zip(self.odds.values(), self._places(X.shape[1]), strict=True):
            coded[:, places] = odds[X[:, places[0]].astype(np.intp).clip(max=len(odds) - 1)]
        return coded

    def _places(self, width: int) -> Iterator[list[int]]:
        for column, odds in self.odds.items():
            yield [column, *range(width, width := width + odds.shape[1] - 1)]


def _prior_rows(seen: np.ndarray, positive: np.ndarray) -> float:
    """How many average rows to add to each level: the variance within levels over that between."""
    seen, positive = seen[seen > 0], positive[seen > 0]
    n, k, rates = seen.sum(), len(seen), positive / seen
    if not 1 < k < n:
        return np.inf
    within = (positive * (1 - rates)).sum() / (n - k)
    excess = seen @ (rates - positive.sum() / n) ** 2 - (k - 1) * within
    return max(within * (n - seen @ seen / n) / excess, 1.0) if excess > 0 else np.inf


def _log_odds(seen: np.ndarray, positive: np.ndarray, prior: float) -> np.ndarray:
    """Counts (..., n_levels) as log odds above the base rate, shrunk by `prior` average rows."""
    base = (positive.sum(-1, keepdims=True) + 0.5) / (seen.sum(-1, keepdims=True) + 1)
    return logit(base + (positive - base * seen) / (seen + prior)) - logit(base)

"""Paired halves: who trains on which rows, and who judges which.

For each vote the rows are split in two at random, and each half's model judges the other half.
Two such models differ about as much as two models of fresh samples as large as the whole table.
"""

from typing import NamedTuple

import numpy as np

from rashomon_lab import sampling
from rashomon_lab._support import progress
from rashomon_lab._support.arrays import as_weights
from rashomon_lab.reading import Table

N_PARTS = 5
MOST_VOTES = 100_000_000  # which take about 5 GB
MIN_PER_CLASS = 10
TOO_EARLY = (0.4, 0.6, 0.8)  # the shares of rows that lie before each period that is judged
_PER_HALF = 4  # of each class, so that a model can still set a fifth aside
_PER_HALF_OF_SEVERAL = 3  # few draws would give each of many small classes more
_REFRESH = 0.1  # the share of rows that a routine refresh adds


class Period(NamedTuple):
    """Row numbers to train on and to judge. Where time plays no part, the two overlap."""

    past: np.ndarray
    judged: np.ndarray

    @property
    def rows(self) -> np.ndarray:
        return np.union1d(self.past, self.judged)


class Halves:
    """The draws that every method of one audit shares. New rows are numbered after the table's.

    Run `v` of a period trains on side 0 of vote `v`, and run `n_models + v` on side 1. Rows with
    no label are on side 1 of every vote, so they cannot change any draw.
    """

    def __init__(
        self, table: Table, times: np.ndarray | None, n_models: int, seed: int, n_new: int = 0
    ) -> None:
        self.n_models, self.seed = n_models, seed
        self.y = np.append(table.labels, np.full(n_new, -1, np.int8))
        if n_models * len(self.y) > MOST_VOTES:
            raise ValueError(
                f"{n_models:,} models would cast more than {MOST_VOTES:,} votes on these rows. "
                f"Ask for at most {MOST_VOTES // len(self.y):,} (--models)."
            )
        self.times = None if times is None else np.append(times, np.full(n_new, np.inf))
        labelled = np.flatnonzero(table.labelled)
        self.units = np.full(len(self.y), -1)
        self.units[labelled] = table.together
        weights = None
        if table.weights is not None:
            weights = np.zeros(len(self.y))
            weights[labelled] = as_weights(table.weights.to_numpy(float)[labelled])
        units = self.units if table.joined_by else None
        classes = tuple(range(len(table.classes)))
        self.data = sampling.Data(None, self.y, units, classes=classes, weights=weights)
        _check_counts(table, sampling.class_counts(self.data, labelled))
        self.periods = self._periods(labelled)

        rng = np.random.default_rng(seed)
        self.part = np.zeros(len(self.y), dtype=np.int8)  # a row's cut is set on other parts
        self.part[labelled] = sampling.folds(self.data, labelled, N_PARTS, rng)
        self.age = rng.random(len(labelled))[self.units] if self.times is None else self.times
        self.side = np.ones((n_models, len(self.y)), dtype=bool)
        with progress.bar(n_models, "Drawing halves") as bar:
            for side in self.side:
                side[labelled] = self._draw(labelled, rng)
                bar.update()

    @property
    def judged(self) -> np.ndarray:
        """(n_rows,): whether a row gets votes."""
        return np.isin(np.arange(len(self.y)), np.concatenate([p.judged for p in self.periods]))

    @property
    def judges(self) -> np.ndarray:
        """(n_models, n_rows): a number that rows share if one model casts that vote for both."""
        period = np.zeros(len(self.y), dtype=np.int8)
        for k, each in enumerate(self.periods):
            period[each.judged] = 2 * k
        return period + self.side

    def drawn(self, rows: np.ndarray) -> np.ndarray:
        """(2 * n_models, n_rows): which of `rows` lie on each run's side."""
        return np.vstack([~self.side[:, rows], self.side[:, rows]])

    def before_refresh(self, past: np.ndarray) -> np.ndarray:
        """Which of the rows `past` were there before the last tenth was added."""
        return self.age[past] <= np.quantile(self.age[past], 1 / (1 + _REFRESH))

    def _periods(self, labelled: np.ndarray) -> list[Period]:
        if self.times is None:
            return [Period(labelled, np.arange(len(self.y)))]
        times = self.times
        known = np.sort(times[labelled][~np.isnan(times[labelled])])
        later = known[known > known[:1]]
        marks = known[(np.array(TOO_EARLY) * len(known)).astype(int)] if len(later) else later
        starts = np.unique(np.maximum(marks, later[:1]))
        if len(starts) and (times > known[-1]).any():  # rows to come are judged by all the past
            starts = np.append(starts, np.nextafter(known[-1], np.inf))
        periods = []
        for start, end in zip(starts, [*starts[1:], np.nan], strict=False):
            past = labelled[times[labelled] < start]
            if sampling.class_counts(self.data, past).min() >= MIN_PER_CLASS:
                periods.append(Period(past, np.flatnonzero((times >= start) & ~(times >= end))))
        seen = {label for period in periods for label in np.unique(self.y[period.judged])}
        if not seen >= set(self.data.classes):
            raise TooFewEarlyRows(
                f"Too few rows can be put in order of time (--time): at least {MIN_PER_CLASS} of "
                "each class must come before the rows that are judged, and every class after."
            )
        return periods

    def _draw(self, labelled: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A side for each labelled row, such that both hold enough of each class from the start."""
        first, unit = self.periods[0].past, self.units[labelled]
        at = np.searchsorted(labelled, first)
        least = _PER_HALF if self.data.n_classes == 2 else _PER_HALF_OF_SEVERAL
        while True:
            side = (rng.permutation(unit.max() + 1) % 2 == 1)[unit]
            halves = (first[side[at]], first[~side[at]])
            if all(sampling.class_counts(self.data, half).min() >= least for half in halves):
                return side


class TooFewEarlyRows(ValueError):
    """The table cannot be split into a past to learn from and a future to judge."""


def _check_counts(table: Table, separate: np.ndarray) -> None:
    for label, name in reversed(list(enumerate(table.classes))):
        if table.weights is not None and (table.y == label).sum() >= MIN_PER_CLASS:
            own = table.weights.to_numpy(float)[table.labels == label]
            if (effective := own.sum() ** 2 / (own @ own or 1)) < MIN_PER_CLASS - 1e-9:  # Kish's
                raise ValueError(
                    f"Under the weights of column {table.weights.name!r} (--weight), the rows with "
                    f"{table.target} = {name!r} count as much as {effective:.0f} equal ones. An "
                    f"audit needs {MIN_PER_CLASS}. Check that column for zeros and huge values."
                )
        if separate[label] < MIN_PER_CLASS:
            joined = f", counting as one the rows that {' or '.join(table.joined_by)}"
            counted = joined * bool(separate[label] < (table.y == label).sum())
            raise ValueError(
                f"The number of rows with {table.target} = {name!r} is {separate[label]}{counted}. "
                f"An audit needs at least {MIN_PER_CLASS} of each class: add more such rows."
            )

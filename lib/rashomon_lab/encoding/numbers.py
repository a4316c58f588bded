"""Standardise columns of numbers, flag their gaps, and limit the pull of their extreme values."""

from dataclasses import dataclass, replace

import numpy as np

REACHES = 5  # from a column's centre to its fences: 3.4 standard deviations of a normal one
SPIKE = 0.005  # a value beyond a fence that holds this share of the rows is a code, and is flagged
FLAGS = ("is missing", "is extremely low", "is extremely high")
_SAMPLE = 20_000  # rows from which the fences are placed


@dataclass(frozen=True)
class Scale:
    """What is learnt about numeric columns. Each array has one entry for each column."""

    fences: np.ndarray  # (3, n_columns): the low fence, the high fence and the reach
    flagged: np.ndarray  # (3, n_columns): which of FLAGS each column gets
    means: np.ndarray
    spreads: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, fenced: bool) -> "Scale":
        """Learn from (n_rows, n_columns) floats, in which NaN is a gap."""
        width = values.shape[1]
        fences, flagged = np.tile([[-np.inf], [np.inf], [1]], width), np.zeros((3, width), bool)
        if fenced:
            sample = np.random.default_rng(0).choice(len(values), min(len(values), _SAMPLE), False)
            for k, column in enumerate(np.ascontiguousarray(values[np.sort(sample)].T)):
                fences[:, k], flagged[1:, k] = _fences(column[~np.isnan(column)])
        unscaled = cls(fences, flagged, np.zeros(width), np.ones(width))
        means, spreads, flagged[0] = unscaled._moments(values)
        return replace(unscaled, means=means, spreads=spreads)

    def write(self, values: np.ndarray, matrix: np.ndarray, starts: np.ndarray) -> None:
        """Put each column of `values` at its place in `starts`, and its flags right after it."""
        columns = slice(None) if len(starts) == matrix.shape[1] else starts
        places = starts + np.cumsum(self.flagged, axis=0)
        for block in _blocks(values):
            part = values[block]
            tests = (np.isnan(part), part < self.fences[0], part > self.fences[1])
            for test, place, wanted in zip(tests, places, self.flagged, strict=True):
                matrix[block, place[wanted]] = test[:, wanted]
            scaled = (self._drawn_in(part) - self.means) / self.spreads
            scaled[tests[0]] = 0
            matrix[block, columns] = scaled

    def _drawn_in(self, values: np.ndarray) -> np.ndarray:
        """Values beyond a fence keep their order, but a billion reaches shrink to three."""
        low, high, reach = self.fences
        values = values.astype(float)
        rows, columns = np.divmod(np.flatnonzero((values < low) | (values > high)), len(low) or 1)
        fence = values[rows, columns].clip(low[columns], high[columns])
        excess, unit = values[rows, columns] - fence, reach[columns]
        values[rows, columns] = fence + np.sign(excess) * unit * np.log1p(
            np.log1p(abs(excess) / unit)
        )
        return values

    def _moments(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each column's mean, its standard deviation (1 if constant), and whether it has gaps."""
        # Sums are taken about one of the column's own values, which keeps their precision.
        origin = values[0].astype(float)
        origin[np.isnan(origin)] = np.nan_to_num(np.fmax.reduce(values[:, np.isnan(origin)]))
        origin = self._drawn_in(origin[None])[0]
        missing, sums, squares = np.zeros((3, values.shape[1]))
        for block in _blocks(values):
            shifted = self._drawn_in(values[block]) - origin
            if (gaps := np.isnan(shifted)).any():
                shifted[gaps] = 0
                missing += gaps.sum(0)
            sums += shifted.sum(0)
            squares += np.einsum("ij,ij->j", shifted, shifted)
        if not np.isfinite(squares).all():
            largest = np.nanmax(np.abs(values))
            raise ValueError(f"X holds {largest:g}, too large to scale. Is it a gap?")
        known = np.maximum(len(values) - missing, 1)
        variances = squares / known - (sums / known) ** 2
        return origin + sums / known, np.sqrt(np.where(variances > 0, variances, 1)), missing > 0


def _fences(column: np.ndarray) -> tuple[list[float], list[bool]]:
    """A column's low fence, high fence and reach, and whether a spike lies beyond each fence.

    The centre and the reach are a median and a median distance from it. A value that occurs n
    times counts as √n, so a code such as -999 cannot become the centre by being common.
    """
    values, counts = np.unique(column, return_counts=True)
    values = values.astype(float)
    if len(values) < 2:
        return [-np.inf, np.inf, 1], [False, False]

    def median(ordered: np.ndarray, weights: np.ndarray) -> float:
        below = weights.cumsum()
        return float(ordered[below.searchsorted(below[-1] / 2)])

    centre = median(values, weights := np.sqrt(counts))
    distances = np.abs(values - centre)
    order = distances.argsort(kind="stable")  # two sorted runs, which it only has to merge
    reach = max(median(distances[order], weights[order]), distances[order[1]])
    low, high = centre - REACHES * reach, centre + REACHES * reach
    spikes = values[counts >= max(3, SPIKE * len(column))]
    return [low, high, reach], [bool((spikes < low).any()), bool((spikes > high).any())]


def _blocks(values: np.ndarray) -> list[slice]:
    """Stretches of rows that fit in the cache, so that a large table is never copied whole."""
    size = max(2**16 // max(values.shape[1], 1), 64)
    return [slice(start, start + size) for start in range(0, len(values), size)]

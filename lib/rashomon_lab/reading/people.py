"""Find the rows that belong to one person, and that no split may separate."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Key = NDArray[np.intp]  # a number for each row. Rows with the same one are joined, but -1 by none.

LARGEST_SHARE = 0.1  # more rows than this with one value are a category, not one person
_PAIRS, _COLUMNS = 500, 32  # as many as the test compares
_LABEL_GAINS = (0.75, 0.6, 0.3, 0.15)  # that make a person, with 0, 1, 2 or more fixed features
_GAP = 1e30


class Likeness(NamedTuple):
    """How alike the rows are that share a value in one column.

    Each figure is a gain: 1 if such rows always agree, and 0 if they agree no more than others.
    """

    gains: NDArray[np.float64]  # one for each other feature
    label: float
    levels: int
    repeated: float  # the share of rows whose value occurs again
    varied: bool  # the features that it fixes are more than a ladder such as town and region

    def fixes(self, gain: float = 0.7) -> int:
        """How many features are nearly the same in rows that share a value."""
        return int((self.gains >= gain).sum())

    def is_person(self) -> bool:
        """Whether rows that share a value are near copies, in most of their features.

        The more the label repeats, the fewer features will do, since a model can look it up.
        """
        traits = self.fixes() * self.varied
        copied = traits >= 2 and traits > len(self.gains) / 2
        if self.levels < 20:
            return copied and self.label >= 0.9
        if self.levels < 50 and traits < len(self.gains) / 4:  # districts, with their coordinates
            traits = 0
        enough = self.levels >= 30 or self.fixes() > 0
        return copied or (enough and self.label >= _LABEL_GAINS[min(traits, 3)])

    def may_be_person(self) -> bool:
        """A milder test, for a column that is no feature: to join rows needlessly costs little."""
        some = self.levels >= 20 and self.varied and self.fixes() >= max(2, len(self.gains) / 4)
        return some or self.label >= 0.9 or self.is_person()


class Cases:
    """The labelled rows, compared in pairs."""

    def __init__(self, features: Mapping[str, NDArray], categories: set[str], y: NDArray) -> None:
        names = list(features)
        self.names = names[:: len(names) // _COLUMNS + 1]
        self.features, self.categories, self.y = features, categories, y

    @cached_property
    def _matrix(self) -> NDArray[np.float32]:
        """The features and then the label, scaled so that a distance of 1 is no likeness at all."""
        matrix = np.empty((len(self.names) + 1, len(self.y)), np.float32)
        pairs = np.random.default_rng(0).integers(len(self.y), size=(2, _PAIRS))
        for place, name in enumerate(self.names):
            values = self.features[name]
            steps = np.abs(values[pairs[0]] - values[pairs[1]])
            if name not in self.categories and (steps > 0).any():
                centre = np.nanmedian(values[pairs[0]])
                values = (values - centre) / (2 * np.median(steps[steps > 0]))
            matrix[place] = np.fmin(np.maximum(values, -_GAP), _GAP)  # a gap is like other gaps
        matrix[-1] = self.y
        return matrix

    def likeness(
        self, names: Collection[str], key: Key, among: NDArray[np.intp], ordered: bool
    ) -> Likeness | None:
        """Compare the rows, `among` some, that share a key with those that do not. None if too few.

        The key is made of the columns in `names`. If it is `ordered`, the others are those with the
        next value. They are as alike where it is a measurement, but not where it is an identifier.
        """
        sizes = np.bincount(key + 1, minlength=2)[1:]
        used = np.flatnonzero((sizes > 0) & (sizes <= LARGEST_SHARE * len(key)))
        covered = sizes[used].sum()  # an identifier is in most rows, unlike a rare amount
        if len(used) < 10 or covered - len(used) < 10 or covered < len(key) / 2:
            return None
        example, following = np.full((2, len(sizes) + 1), -1)
        example[key] = among
        rng = np.random.default_rng(0)
        following[used] = example[np.roll(used, -1)]
        rows = np.flatnonzero((following[key] >= 0) & (example[key] != among))
        rows = rng.choice(rows, min(len(rows), _PAIRS), replace=False)
        own = self._matrix[:, among[rows]]

        def distance(others: NDArray[np.intp]) -> NDArray[np.float64]:
            return np.minimum(np.abs(own - self._matrix[:, others]), 1).sum(1)

        within, chance = (
            distance(example[key[rows]]),
            distance(example[rng.choice(used, len(rows))]),
        )
        apart = np.minimum(distance(following[key[rows]]), chance) if ordered else chance
        gains = 1 - within / np.maximum(apart, 1e-9)
        gains[apart < chance / 2] = 0  # it merely changes smoothly with the column
        telling = (chance >= 3) & np.array([other not in names for other in [*self.names, None]])
        label = float(gains[-1]) if chance[-1] >= 8 else 0.0
        telling[-1], varied = False, False
        if (fixed := np.flatnonzero(telling & (gains >= 0.7))).size:
            traits = pd.DataFrame(self._matrix[np.ix_(fixed, example[used[:2000]])].T)
            counts = traits.nunique().to_numpy()
            # A second name for the same thing, such as an occupation's title, shows nothing.
            alias = (counts == len(traits)) & [self._is_code(self.names[k]) for k in fixed]
            telling[fixed[alias]] = False
            if not alias.all():
                kinds = len(traits.loc[:, ~alias].drop_duplicates())
                varied = kinds >= min(0.75 * len(traits), max(20, 1.9 * counts[~alias].max()))
        repeated = sizes[used][sizes[used] > 1].sum() / len(key)
        return Likeness(gains[telling], label, len(used), repeated, varied)

    def _is_code(self, name: str) -> bool:
        return name in self.categories or is_whole(self.features[name])


def is_whole(values: NDArray) -> bool:
    """Whether there are no fractions among the numbers."""
    return not any((np.abs(some - np.rint(some)) > 0).any() for some in (values[:100], values))


def label_gain(key: Key, y: NDArray) -> float:
    """The label's gain over all pairs of rows, for a key with too few values for `likeness`."""
    counts = pd.crosstab(key[key >= 0], y[key >= 0]).to_numpy(float)

    def differing(table: NDArray) -> float:
        sizes = table.sum(1)
        return float(((sizes**2 - (table**2).sum(1)) / np.maximum(sizes - 1, 1)).sum())

    is_telling = len(counts) >= 4 and counts.sum() >= 5 * len(counts) and counts.shape[1] > 1
    return 1 - differing(counts) / differing(counts.sum(0, keepdims=True)) if is_telling else 0.0


def uncrowded(key: Key) -> Key:
    """The key without its crowds, such as the rows that have "unknown" for an id."""
    sizes = np.bincount(key + 1)[key + 1]
    return np.where(sizes <= max(2, LARGEST_SHARE * len(key)), key, -1)


def copies(features: Collection[NDArray], n: int) -> Key:
    """A key for the rows that are copies of each other.

    In a table of a few coarse columns, different people often look alike, and a model should meet
    them on both sides of a split. So equal rows count as copies only if fewer than 0.01 such rows
    would be expected with the columns shuffled independently.
    """
    rows, hashes, key = np.arange(n), np.zeros(n, np.uint64), np.full(n, -1)
    for count, values in enumerate(features, 1):
        hashes = pd.util.hash_array(hashes ^ pd.util.hash_array(values[rows] + 0.0))
        if count % 4 == 0 or count == len(features):  # most rows soon differ from all others
            again = pd.Index(hashes).duplicated(keep=False)
            rows, hashes = rows[again], hashes[again]
        if not len(rows):
            return key
    expected = np.full(len(rows), np.log(n))
    for values in features:
        levels = pd.factorize(values, use_na_sentinel=False)[0]
        expected += np.log(np.bincount(levels)[levels[rows]] / n)
        if expected.max() < np.log(0.01):
            break
    key[rows] = np.where(expected < np.log(0.01), pd.factorize(hashes)[0], -1)
    return uncrowded(key)


def linked(*keys: Key) -> Key:
    """One number a row, shared by rows that any key joins, even indirectly."""
    n = len(keys[0])
    rows = np.concatenate([np.flatnonzero(key >= 0) for key in keys])
    hubs = np.concatenate([key[key >= 0] + n * place for place, key in enumerate(keys, 1)])
    size = n * (len(keys) + 1)
    graph = coo_array((np.ones(len(rows)), (rows, hubs)), shape=(size, size))
    return pd.factorize(connected_components(graph, directed=False)[1][:n])[0]

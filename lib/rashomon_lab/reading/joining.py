"""Decide which columns name people, and so join rows, stay private or are refused as features."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading import people, screening
from rashomon_lab.reading.levels import read_levels
from rashomon_lab.reading.people import Key, Likeness
from rashomon_lab.reading.rules import Column, Numbers
from rashomon_lab.reading.text import NO_VALUE, among, distinct, quoted

_MAY_NAME_PEOPLE = (screening.IDENTIFIER, screening.TOO_MANY, screening.FREE_TEXT)
_RUNS, _RUN = 50, 1_000  # a long table's features are searched in so many runs of so many rows


class Joining:
    """`together` numbers the labelled rows by person, as each step finds more that belong."""

    def __init__(self, columns: Mapping[str, Column], known: NDArray[np.bool_], y: NDArray) -> None:
        self.columns, self.known, self.y = columns, known, y
        self.values = Numbers(columns, known)
        self.together = self.ones = np.arange(len(y))  # `ones`: a row of each
        self.reasons: list[str] = []
        self.join_copies(columns)

    def join_copies(self, features: Iterable[str]) -> None:
        """Take these as the features from now on, and join the rows that are equal in them."""
        values = Numbers({name: self.columns[name] for name in features}, self.known)
        categories = {name for name in values if self.columns[name].kind == "category"}
        self.rows = people.Cases(values, categories, self.y)
        if values:
            self._join(people.copies(values.values(), len(self.y)), "are equal in every feature")

    def join(self, cells: pd.Series, always: bool = False) -> None:
        """Join the rows that share a value, unless that would make a crowd."""
        key = self._key(cells)
        self._join(key if always else people.uncrowded(key), _sharing(cells.name), always)

    def likeness(self, cells: pd.Series, ordered: bool = False) -> Likeness | None:
        """How alike the rows are that share a value, leaving out those already joined."""
        return self.rows.likeness(str(cells.name), self._key(cells)[self.ones], self.ones, ordered)

    def is_private(self, name: str, column: Column) -> bool:
        """Join rows by a group column that names people, and say whether to hide its values."""
        cells, key = column.values.rename(name), self._key(column.values)
        sizes = np.bincount(key[self.ones] + 1)[1:]
        many = np.count_nonzero(sizes) >= 20
        is_code = column.kind == "category" or screening.is_named_id(name)
        may_be = _may_be_code(column, column.numbers(self.known))
        found = self.likeness(cells, ordered=column.kind == "number") if may_be else None
        # Declared codes, such as states with their own statistics, must repeat the label too.
        passes = found and found.is_person() and (not column.declared or found.label >= 0.6)
        if passes or (many and screening.names_a_person(name)):
            self.join(cells)
            return True
        return bool(is_code and many and np.count_nonzero(sizes) > sizes.sum() / 2)

    def check_features(self, kept: Iterable[str]) -> None:
        """Refuse a feature that names people. A measurement that does so can only join them."""
        suspects, measured, declared, rows = {}, [], [], self.ones
        if len(rows) > _RUNS * _RUN:
            rows = np.concatenate([run[:_RUN] for run in np.array_split(rows, _RUNS)])
        for name, values in self.rows.features.items():
            column = self.columns[name]
            if column.declared:
                declared += [name] * (column.kind == "category")
            elif not _may_be_code(column, values):
                measured.append(name)
            elif (found := self._likeness(name, rows)) and found.is_person():
                suspects[name] = found
        settled = [self._key(self.columns[name].values) for name in declared]

        def follows(name: str) -> bool:  # as a branch's size follows from a declared branch
            values = pd.Series(self.values[name])
            return any(values.groupby(key).nunique().max() <= 1 for key in settled)

        ranked = sorted(suspects, key=lambda name: -suspects[name].levels)
        ranked = [name for name in ranked if not follows(name)]
        for name in ranked:
            if name not in kept and suspects[name].repeated >= 0.1:
                raise ValueError(_refusal(name, [n for n in ranked if n != name]))
        for name in ranked[:1]:
            self.join(self.columns[name].values.rename(name))
        for name in measured[:50]:
            found = self._likeness(name, rows)
            if not found or found.label < 0.5 or found.repeated < 0.1:
                continue
            if 2 * found.fixes(0.5) >= len(found.gains) > 0 and not follows(name):
                self.join(self.columns[name].values.rename(name))

    def _likeness(self, name: str, rows: NDArray[np.intp]) -> Likeness | None:
        values = self.values[name][rows]
        key = np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])
        return self.rows.likeness(name, key, rows, self.columns[name].kind != "category")

    def _key(self, cells: pd.Series) -> Key:
        if cells.dtype.kind in "iuf":
            return pd.factorize(cells[self.known], sort=True)[0]
        codes, texts = distinct(cells[self.known])
        return np.where(among(texts, NO_VALUE)[codes], -1, codes)

    def _join(self, key: Key, reason: str, always: bool = True) -> None:
        if np.bincount(key + 1, minlength=2)[1:].max() < 2:
            return
        joined = people.linked(self.together, key)
        crowd = max(people.LARGEST_SHARE * len(key), np.bincount(self.together).max())
        if always or np.bincount(joined).max() <= crowd:
            self.together, self.ones = joined, np.unique(joined, return_index=True)[1]
            self.reasons += [reason] * (reason not in self.reasons)


def screen(
    joining: Joining, frame: pd.DataFrame, ids: pd.Series | None, drop: list[str], safe: list[str]
) -> dict[str, str]:
    """Join rows by `ids` and by the columns that are no features. Say why we drop any of those.

    The user has left out the columns in `drop`, and wants those in `safe` whatever they look like.
    """
    ones, dropped = joining.ones, {}  # copies repeat an id, and must not disguise it
    for name, column in joining.columns.items():
        values = joining.values[name] if not joining.reasons else joining.values[name][ones]
        if name not in safe and (reason := screening.reason_to_drop(name, column, values)):
            dropped[name] = reason
    if dropped:
        joining.join_copies(name for name in joining.columns if name not in dropped)
    if ids is not None:
        joining.join(ids, always=True)
    unused = [name for name, why in dropped.items() if why in _MAY_NAME_PEOPLE] + drop
    for name in sorted(unused, key=lambda name: not screening.names_a_person(name)):
        named = screening.is_named_id(name)
        if named and name in drop:  # dropping an id must not let it leak
            levels = read_levels(frame[name], joining.known)
            values = levels.numbers(joining.known)[ones]
            named = screening.reason_to_drop(name, levels, values) is not None
        found = None if named else joining.likeness(frame[name])
        if named or dropped.get(name) == screening.TOO_MANY or (found and found.may_be_person()):
            joining.join(frame[name])
    for name in sorted(joining.rows.categories - set(safe)):  # text that has few rows to a value
        codes = np.nan_to_num(joining.values[name], nan=-1).astype(int)
        sizes = np.sort(np.bincount(codes + 1)[1:])
        spread = np.count_nonzero(sizes) >= sizes.sum() / 10 and sizes[-15:].sum() < sizes.sum() / 4
        if spread and (found := joining.likeness(frame[name])) and found.is_person():
            joining.join(frame[name])
            dropped[name] = screening.IDENTIFIER
            joining.join_copies(name for name in joining.columns if name not in dropped)
    return dropped


def _may_be_code(column: Column, values: NDArray) -> bool:
    return column.kind == "category" or (column.kind == "number" and people.is_whole(values))


def _sharing(name: object) -> str:
    return f"share a value of “{name}”"


def _refusal(name: str, others: list[str]) -> str:
    also = f" The same holds for {quoted(others, 3)}." * bool(others)
    return (
        f"Rows that share a value of {name!r} are near copies of each other.{also} If it names a "
        f"person or a case, say --id {name!r}, so that no model is judged on someone it has seen. "
        f"If it is a feature, such as a branch, say --category {name!r} (or --number)."
    )

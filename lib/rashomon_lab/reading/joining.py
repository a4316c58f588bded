"""Decide which columns name people, and so join rows, stay private or are refused as features."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading import people, screening
from rashomon_lab.reading.levels import read_levels
from rashomon_lab.reading.people import Key, Likeness
from rashomon_lab.reading.rules import Column, Numbers
from rashomon_lab.reading.text import NO_VALUE, among, as_text, distinct, quoted

_MAY_NAME_PEOPLE = (screening.IDENTIFIER, screening.TOO_MANY, screening.FREE_TEXT)
_LAST_PART = r"[-_/.:# ]+[A-Za-z]*[0-9]+$"  # the visit in P17-3 or P17_v3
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
        key = self._key(cells)[self.ones]
        return self.rows.likeness([str(cells.name)], key, self.ones, ordered)

    def are_few_people(self, cells: pd.Series) -> bool:
        """Whether a column is named like an id, and each of its few values keeps to one label."""
        if not screening.is_named_id(name := str(cells.name)) or cells.nunique() >= 30:
            return False
        gain = people.label_gain(self._key(cells)[self.ones], self.y[self.ones])
        return gain >= (0.5 if screening.names_a_person(name) else 0.9)

    def join_by_stem(self, cells: pd.Series) -> None:
        """Join the rows whose keys, such as P17-3, start with the same person."""
        if as_text(cells.iloc[:100]).str.contains(f".{_LAST_PART}").mean() > 0.5:
            stems = as_text(cells).str.replace(_LAST_PART, "", regex=True)
            if (found := self.likeness(stems)) and found.may_be_person():
                reason = f"share the start of “{cells.name}”"
                self._join(people.uncrowded(self._key(stems)), reason, always=False)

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
        few, personal = self.are_few_people(cells), screening.is_personal(name, column)
        if passes or few or (many and (personal or screening.names_a_person(name))):
            self.join(cells, always=few)
            return True
        return personal or bool(is_code and many and np.count_nonzero(sizes) > sizes.sum() / 2)

    def check_features(self, kept: Sequence[str]) -> None:
        """Refuse a feature that names people. A measurement that does so can only join them."""
        codes, measured, declared, rows = {}, [], [], self.ones
        rows = np.concatenate([run[:_RUN] for run in np.array_split(rows, _RUNS)])
        for name, values in self.rows.features.items():
            column = self.columns[name]
            if column.declared:
                declared += [name] * (column.kind == "category")
            elif not _may_be_code(column, values):
                measured.append(name)
            else:
                codes[name] = self._likeness([name], rows)
        suspects = {name: found for name, found in codes.items() if found and found.is_person()}
        settled = [self._key(self.columns[name].values) for name in declared]

        def follows(name: str) -> bool:  # as a branch's size follows from a declared branch
            values = pd.Series(self.values[name])
            return any(values.groupby(key).nunique().max() <= 1 for key in settled)

        ranked = sorted(suspects, key=lambda name: -suspects[name].levels)
        ranked = [name for name in ranked if not follows(name)]
        for name in ranked:
            if name not in kept and suspects[name].repeated >= 0.1:
                raise ValueError(_refusal(name, [n for n in ranked if n != name]))
        for name in filter(screening.is_named_id, codes):
            if self.are_few_people(cells := self.columns[name].values.rename(name)):
                if name not in kept:
                    raise ValueError(_refusal(name, [], "have much the same label"))
                self.join(cells, always=True)
        for name in ranked[:1]:
            self.join(self.columns[name].values.rename(name))
        for name in measured[:50]:
            found = self._likeness([name], rows)
            if not found or found.label < 0.5 or found.repeated < 0.1:
                continue
            if 2 * found.fixes(0.5) >= len(found.gains) > 0 and not follows(name):
                self.join(self.columns[name].values.rename(name))
        if len(rows := rows[np.isin(rows, self.ones)]) and not suspects:
            self._join_by_several(codes, rows)

    def _join_by_several(self, codes: dict[str, Likeness | None], rows: NDArray[np.intp]) -> None:
        """Look for people in a combination of columns, such as site and subject, or age and sex.

        Start from a column named like an id, or from the one in which the label repeats most. Add
        the column that makes it repeat most, for as long as that helps.
        """

        def gain(found: Likeness | None) -> float:
            return found.label if found and found.repeated >= 0.5 else 0.0

        best_first = sorted(codes, key=lambda name: -gain(codes[name]))
        starts = [name for name in codes if screening.is_named_id(name)][:2]
        starts += [name for name in best_first[:1] if gain(codes[name]) >= 0.1]
        for start in dict.fromkeys(starts):
            names, found = [start], codes[start]
            while others := [name for name in best_first[:20] if name not in names]:
                tried = {name: self._likeness([name, *names], rows) for name in others}
                best = max(tried, key=lambda name: gain(tried[name]))
                if gain(tried[best]) < gain(found) + 0.1:
                    break
                names, found = [best, *names], tried[best]
                if gain(found) >= 0.9:
                    break
            if len(names) > 1 and found and found.label >= 0.35 and found.is_person():
                key = people.uncrowded(self._combined(names, slice(None)))
                self._join(key, _sharing(*sorted(names)), always=False)
                return

    def _likeness(self, names: Sequence[str], rows: NDArray[np.intp]) -> Likeness | None:
        ordered = len(names) > 1 or self.columns[names[0]].kind != "category"
        return self.rows.likeness(names, self._combined(names, rows), rows, ordered)

    def _combined(self, names: Sequence[str], rows: NDArray[np.intp] | slice) -> Key:
        """A key in the order of the features' values. The finest number changes fastest."""
        if len(names) == 1:
            return pd.factorize(self.values[names[0]][rows], sort=True)[0]
        own = {name: self._combined([name], rows) + 1 for name in names}
        key = np.zeros(1, np.intp)
        for name in sorted(own, key=lambda n: (n not in self.rows.categories, own[n].max())):
            key = pd.factorize(key * (own[name].max() + 1) + own[name], sort=True)[0]
        return key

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
        joining.join_by_stem(ids)
    unused = [name for name, why in dropped.items() if why in _MAY_NAME_PEOPLE] + drop
    for name in sorted(unused, key=lambda name: not screening.names_a_person(name)):
        cells, sure = frame[name], screening.is_named_id(name)
        if name in drop and sure:  # dropping an id must not let it leak
            levels = read_levels(cells, joining.known)
            sure = bool(screening.reason_to_drop(name, levels, levels.numbers(joining.known)[ones]))
        elif name in dropped:
            sure |= dropped[name] == screening.TOO_MANY
            sure |= screening.is_personal(name, joining.columns[name])
        few = joining.are_few_people(cells)
        if sure or few or ((found := joining.likeness(cells)) and found.may_be_person()):
            joining.join(cells, always=few)
        joining.join_by_stem(cells)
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


def _sharing(*names: object) -> str:
    return "share a value of " + " and of ".join(f"“{name}”" for name in names)


def _refusal(name: str, others: list[str], sign: str = "are near copies of each other") -> str:
    also = f" The same holds for {quoted(others, 3)}." * bool(others)
    return (
        f"Rows that share a value of {name!r} {sign}.{also} If it names a "
        f"person or a case, say --id {name!r}, so that no model is judged on someone it has seen. "
        f"If it is a feature, such as a branch, say --category {name!r} (or --number)."
    )

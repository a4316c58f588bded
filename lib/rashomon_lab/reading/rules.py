"""What is learnt about a column, and the check that new values fit it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading.text import quoted

Kind = Literal["number", "date", "category"]
_TINY = 4  # so few rows may all have new levels by chance


@dataclass
class Rule:
    """How to read a column. It holds no rows, so it can travel with a model."""

    kind: Kind
    declared: bool = False  # the user chose the kind, and levels stay as they are spelt
    convention: str | None = None  # the decimal mark, or the order of day and month
    guessed: bool = False  # either convention gave the same model, so nothing settled it
    first_year: int | None = None  # of the hundred that a two-digit year may mean
    minutes: bool | None = None  # whether 12:30, if there was such a value, is minutes and seconds
    percent: bool = False  # written with a percent sign, and so divided by 100
    flag: bool = False  # the numbers are all 0 or 1
    size: float = 0.0  # the mean magnitude of numbers, or the median of dates
    as_days: bool = False  # the dates were handed on as numbers of days
    levels: list[str] = field(default_factory=list)
    ordered: bool = False
    novelty: float = 0.0  # the share of new cells that we expect to be unknown


@dataclass
class Column:
    """A column's values, and the rule by which they were read."""

    rule: Rule
    values: pd.Series  # floats, with dates as days since 1970, or a pandas category
    unreadable: list[int] = field(default_factory=list)  # lines whose words stand for a gap
    merged: int = 0  # spellings that became another, from which they differ only in case

    @property
    def kind(self) -> Kind:
        """Whether the values are numbers, dates or categories."""
        return self.rule.kind

    @property
    def declared(self) -> bool:
        """Whether the user chose the kind."""
        return self.rule.declared

    @property
    def convention(self) -> str | None:
        """The decimal mark, or the order of day and month, where one was needed."""
        return self.rule.convention

    def numbers(self, rows: NDArray[np.bool_]) -> NDArray[np.float64]:
        """The values of some rows as floats, with a number for each level and NaN for a gap."""
        values = self.values.array
        if isinstance(values, pd.Categorical):
            floats = np.where(values.codes < 0, np.nan, values.codes)
        else:
            floats = np.asarray(values)
        return floats if rows.all() else floats[rows]


class Numbers(Mapping[str, NDArray[np.float64]]):
    """Each column's `numbers`, made when asked for, so that a large table is never held twice."""

    def __init__(self, columns: Mapping[str, Column], rows: NDArray[np.bool_]) -> None:
        self.columns, self.rows = columns, rows

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return self.columns[name].numbers(self.rows)

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)


def check_new(name: object, new: Column, old: Rule, spare_levels: int) -> None:
    """Refuse new values that cannot mean what the training values did.

    Up to `spare_levels` unknown levels pass however common they are, as in one new branch's rows.
    """
    filled = int(new.values.count())
    if old.kind == "category":
        counts = new.values.value_counts()
        unknown = counts[(counts > 0) & ~counts.index.isin(old.levels)]
        n_unknown = unknown.sum() + len(new.unreadable)
        filled += len(new.unreadable)
        few = filled <= _TINY or (len(unknown) <= spare_levels and not new.unreadable)
        if not few and old.novelty < 0.5 and n_unknown > filled * (1 + old.novelty) / 2:
            examples = f" ({quoted(unknown.index, 3)})" * (len(unknown) > 0)
            raise ValueError(
                f"Most values of column {name!r} in the new rows{examples} are unknown: the "
                f"training rows had {quoted(old.levels, 3)}. Spell both in the same way, or train "
                "without that column (--drop)."
            )
    elif (filled and new.kind != old.kind) or (
        len(new.unreadable) > filled
        and (not old.novelty or (len(new.unreadable) > _TINY and old.novelty < 0.25))
    ):
        raise ValueError(
            f"Column {name!r} holds {old.kind}s in the training rows, but something else in the "
            "new rows. Write both in the same way."
        )
    elif filled and new.rule.percent != old.percent:
        sizes = [old.size, float(np.nanmean(np.abs(new.values)))]
        signed, bare = sizes if old.percent else sizes[::-1]
        if bare > 10 * signed:
            raise ValueError(
                f"Column {name!r} has percent signs in only one of the two tables, which makes its "
                "numbers differ a hundredfold. Write both with the sign, or both without."
            )

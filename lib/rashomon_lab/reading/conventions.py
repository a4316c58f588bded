"""Settle which decimal mark, or which order of day and month, a column of text uses.

`1,234` and `01/02/2024` each have two readings. A column's other values settle which is meant,
then the user's option, then the file's other columns. If nothing does, and it matters, we refuse.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading.rules import Column, Kind, Rule
from rashomon_lab.reading.text import place

Readings = dict[str, NDArray[np.float64]]

_CURES = {
    "number": "Say which mark is the decimal one, with --decimal point or --decimal comma.",
    "date": "Say which comes first, with --dates day-first or --dates month-first.",
}


@dataclass
class Draft:
    """A column of numbers or dates, before its convention is settled."""

    rule: Rule  # as far as it is known
    cells: pd.Series
    texts: pd.Series  # the distinct cells
    codes: NDArray[np.intp]  # each cell's place in `texts`
    counts: NDArray[np.intp]  # how often the rows that we learn from have each text
    readings: Readings
    words: NDArray[np.bool_]  # the texts that are neither a value nor a usual mark for a gap

    @property
    def kind(self) -> Kind:
        """Whether the values are numbers or dates."""
        return self.rule.kind

    def evidence(self) -> set[str]:
        """The conventions without which some text could not be read."""
        valid = ~np.isnan(list(self.readings.values()))
        telling = valid > valid.all(0)
        if telling[:, self.counts > 0].any():
            telling = telling[:, self.counts > 0]
        return {c for c, mine in zip(self.readings, telling, strict=True) if mine.any()}

    def doubtful(self) -> NDArray[np.bool_]:
        """The texts that have two different readings."""
        return np.ptp(list(self.readings.values()), axis=0) > 0

    def example(self, among: NDArray[np.bool_]) -> str:
        """The first cell among some of the texts, and where it is."""
        row = int(among[self.codes].argmax())
        text = self.texts.iloc[self.codes[row]]
        return f"{text!r} in column {self.cells.name!r}, {place(self.cells, row)}"


def unread(readings: Readings) -> NDArray[np.bool_]:
    """The texts that no convention can read."""
    return np.asarray(np.isnan(list(readings.values())).all(axis=0))


def settle(
    draft: Draft, chosen: str | None, others: set[str], separator: str | None, like: Rule | None
) -> Column:
    """The draft's values, given the user's convention and those of the `others` columns."""
    own, doubtful, seen = draft.evidence(), draft.doubtful(), draft.counts > 0
    presumed = _presumed(draft, separator)
    before = like.convention if like and not like.guessed else None
    clues: list[set[Any]] = [set(draft.readings), own, {chosen}]
    if not own:  # a column in two spellings takes no hint from its neighbours
        clues += [others | presumed, {before}] if others else [(presumed | {before}) - {None}]
    convention = next((c for clue in clues if len(clue) == 1 for c in clue if c), None)
    guessed = convention is None and bool((doubtful & seen).any())
    if guessed:
        if own or (like and not like.guessed) or not _indifferent(draft):
            raise ValueError(
                f"{draft.example(doubtful & seen)}, can be read in two ways. {_CURES[draft.kind]}"
            )
        convention = like.convention if like else _likelier(draft, others)
    elif like and like.guessed and not unread(draft.readings).all():
        raise unsettled(draft.cells.name, draft.kind)
    values = np.fmax.reduce(list(draft.readings.values()))
    values = np.where(doubtful, draft.readings.get(str(convention), np.nan), values)
    percent = draft.texts.str.contains("%", regex=False).to_numpy(bool) & ~np.isnan(values) & seen
    if percent.any() and (bare := ~percent & seen & (np.abs(values) > 1)).any():
        raise ValueError(
            f"{draft.example(bare)}, can be read in two ways, because other values there have a "
            "percent sign. Write all of them with the sign, or none."
        )
    words = draft.words | (doubtful & np.isnan(values))
    rule = replace(draft.rule, convention=convention, guessed=guessed, percent=bool(percent.any()))
    rule.novelty = float(draft.counts[words].sum() / max(draft.counts.sum(), 1))
    unreadable = draft.cells.index[words[draft.codes]].tolist() if words.any() else []
    return Column(rule, pd.Series(values[draft.codes], copy=False), unreadable)


def unsettled(name: object, kind: Kind) -> ValueError:
    """The refusal of new rows that need a convention which the training rows left open."""
    return ValueError(
        f"Column {name!r} of the training rows can be read in two ways, and the new rows depend "
        f"on which. {_CURES[kind]}"
    )


def _presumed(draft: Draft, separator: str | None) -> set[str]:
    """A file separated by commas has decimal points, unless it writes both 950 and 1.200."""
    if draft.kind == "date" or separator not in (",", None):
        return set()
    doubtful = draft.doubtful()
    padded = draft.texts[doubtful].str.contains(r"\.[0-9]{2}0").any()
    return set() if padded and (np.abs(draft.readings["."][~doubtful]) >= 10).any() else {"."}


def _indifferent(draft: Draft) -> bool:
    """Whether the two readings differ only in the unit of numbers, or keep dates in one order."""
    read = ~unread(draft.readings) & (draft.counts > 0)
    first, second = (values[read] for values in draft.readings.values())
    if draft.kind == "date":
        return pd.Series(first).rank().equals(pd.Series(second).rank())
    return bool(np.allclose(first, 1000 * second) or np.allclose(1000 * first, second))


def _likelier(draft: Draft, others: set[str]) -> str:
    if draft.kind == "date":  # the firsts of twelve months, not twelve days of January
        return max(draft.readings, key=lambda order: np.nanstd(draft.readings[order]))
    return "," if others == {","} else "."

"""Find the columns that the user's options name, and refuse options that contradict each other."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from rashomon_lab.reading.frames import aligned, as_frame
from rashomon_lab.reading.text import NO_VALUE, as_text, find_column, tidy

ASIDE = ("--target", "--id", "--time", "--weight", "--drop")  # never features
_MOST_IDS = 10
_COMPATIBLE = [
    {"--group", "--keep", "--category"},
    {"--group", "--keep", "--number"},
    {"--group", "--id", "--time", "--weight", "--drop"},
    *({"--group", other, kind} for other in ASIDE[1:] for kind in ("--category", "--number")),
]


class Roles:
    """The columns of a frame, and the options that have named each."""

    def __init__(self, frame: pd.DataFrame, index: pd.Index | None) -> None:
        self.frame, self.index, self.names = frame, index, list(frame.columns)
        self.options: dict[str, list[str]] = defaultdict(list)

    def take(self, given: Any, option: str, parameter: str) -> pd.Series:
        """The column that is named, or the values that were passed apart from the table."""
        if isinstance(given, str) or option in ("--drop", "--keep", "--category", "--number"):
            name = find_column(str(given), self.names, option)
            self.options[name].append(option)
            return self.frame[name]
        values = self._beside(given, parameter)
        if option in ASIDE and values.name in self.names and self.frame[values.name].equals(values):
            self.options[str(values.name)].append(option)  # it was left in X too
        return values

    def ids(self, given: Any) -> pd.Series | None:
        """Each row's id, from values or from the columns that `id_names` finds."""
        if given is None or (isinstance(given, list | tuple) and not given):
            return None
        parts = id_names(given, len(self.frame)) or [given]
        return one_id([self.take(part, "--id", "id") for part in parts])

    def named(self, *options: str) -> list[str]:
        """The columns that any of the options named."""
        return [name for name, mine in self.options.items() if set(mine) & set(options)]

    def check(self) -> None:
        """Refuse a pair of options for one column if either would be without effect."""
        for name, options in self.options.items():
            mine = list(dict.fromkeys(options))
            if len(mine) > 1 and "--target" in mine:
                raise ValueError(
                    f"Column {name!r} is the target. Name another column for {mine[1]}."
                )
            declares = bool({"--category", "--number"} & set(mine))
            idle = declares and set(mine) & set(ASIDE) and "--group" not in mine
            if len(mine) > 1 and (idle or not any(set(mine) <= some for some in _COMPATIBLE)):
                raise ValueError(
                    f"Column {name!r} is named by {' and '.join(mine)}, which contradict each "
                    "other. Choose one."
                )

    def _beside(self, values: Any, parameter: str) -> pd.Series:
        if isinstance(values := as_frame(values), pd.DataFrame) and values.shape[1] == 1:
            values = values.iloc[:, 0]
        if np.shape(values) != (len(self.frame),):
            raise ValueError(
                f"`{parameter}` has shape {np.shape(values)}, but the table has "
                f"{len(self.frame):,} rows. Pass one value a row, or the name of a column."
            )
        if hasattr(values, "to_pandas"):
            values = values.to_pandas().set_axis(
                self.frame.index if self.index is None else self.index
            )
        series = pd.Series(aligned(values, self.index, parameter)).set_axis(self.frame.index)
        series.attrs = {}
        return series.rename(parameter if series.name in (None, "") else tidy(str(series.name)))


def id_names(given: Any, n_rows: int | None = None) -> list[str]:
    """The columns that `id` names. A list with a text for each row is the ids themselves."""
    if isinstance(given, list | tuple) and len(given) != n_rows and len(given) <= _MOST_IDS:
        return list(given) if all(isinstance(name, str) for name in given) else []
    return [given] if isinstance(given, str) else []


def one_id(parts: list[pd.Series]) -> pd.Series:
    """Several columns as one id, such as "Leeds / 17". It is empty where all of them are."""
    if len(parts) == 1:
        return parts[0]
    first, *rest = texts = [as_text(part) for part in parts]
    empty = np.all([text.str.lower().isin(NO_VALUE) for text in texts], axis=0)
    name = " / ".join(str(part.name) for part in parts)
    return first.str.cat(rest, sep=" / ").mask(empty, "").rename(name)


def several(given: Any) -> list[Any]:
    """One column or several, as a list."""
    if isinstance(given := as_frame(given), pd.DataFrame):
        return [values for _, values in given.items()]
    if isinstance(given, str | pd.Series | np.ndarray) or hasattr(given, "to_pandas"):
        return [given]
    return [] if given is None else list(given)

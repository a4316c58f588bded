"""What a file is before its table is found, and after: rows of text, then columns of cells."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pandas as pd

Row = tuple[int, list[str]]  # the line on which a row starts, and its cells


class Grid(NamedTuple):
    """One way to see a file as rows of cells: a text with one separator, or a worksheet."""

    description: str
    rows: Callable[[], Iterator[Row]]
    separator: str | None = None
    # A faster way to the rows, given the lines to skip and the width. It yields Arrow batches.
    batches: Callable[[int, int], Iterator[Any]] | None = None
    sheet: str | None = None
    hidden: bool = False


class Cells(NamedTuple):
    """A table's cells, indexed by line number, with its header and the lines left out."""

    frame: pd.DataFrame
    header: list[str]
    skipped: list[tuple[int, str]]
    description: str
    separator: str | None = None
    takes: str | None = None  # "sheet" or "encoding", where that option applies

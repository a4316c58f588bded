"""See a text file as a grid for each separator, without ever holding all of it in memory."""

import csv
import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from rashomon_lab.reading import limits
from rashomon_lab.reading.grids import Grid, Row

Opener = Callable[[], Any]  # gives the file's bytes as a stream, from the start

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SPARE_LINES = 1_000  # titles, blank lines and notes, which do not count as rows
_BLOCK = 2**22


def measure(opened: Opener, encoding: str | None) -> str:
    """Refuse a text that is too large, and return its encoding."""
    size, lines, sample = 0, 0, b""
    with opened() as stream:
        while block := stream.read(_BLOCK) + stream.readline(_BLOCK):
            size, lines = size + len(block), lines + (block.count(b"\n") or block.count(b"\r"))
            limits.check_size(rows=lines - _SPARE_LINES, size=size)
            if not sample and not block.isascii():  # ASCII is the same in every encoding
                sample = block + b" " * (len(block) % 2)  # UTF-16 comes in pairs of bytes
    if encoding or not sample:
        return encoding or "utf-8"
    from bs4 import UnicodeDammit

    return UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"]).original_encoding or ""


def lines(opened: Opener, encoding: str) -> Iterator[str]:
    """The text's lines with their endings, and without a byte-order mark."""
    with io.TextIOWrapper(opened(), encoding, newline="") as stream:
        yield stream.readline().removeprefix("\ufeff")
        yield from stream


def grids(opened: Opener, encoding: str) -> list[Grid]:
    """One grid for each separator."""
    csv.field_size_limit(2**31 - 1)
    return [
        Grid(
            f"text separated by {name}",
            partial(_rows, opened, encoding, separator),
            separator,
            partial(_batches, opened, encoding, separator),
        )
        for separator, name in SEPARATORS.items()
    ]


def _rows(opened: Opener, encoding: str, separator: str) -> Iterator[Row]:
    """The csv module splits the lines, because pandas pads a short row without a word."""
    current: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines(opened, encoding):
            current.append(line)
            yield line

    number = 1
    for cells in csv.reader(noted(), delimiter=separator, skipinitialspace=True):
        if len(current) > 1:  # a cell with line breaks, or a stray quote that swallows rows
            try:
                next(csv.reader(current, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error:
                raise csv.Error(
                    f'Line {number} opens a quotation mark (") that is not closed. '
                    "Close it or remove it."
                ) from None
        yield number, cells
        number += len(current)
        current.clear()


def _batches(opened: Opener, encoding: str, separator: str, skip: int, width: int) -> Iterator[Any]:
    """Arrow splits the lines many times faster, and raises ArrowInvalid at one that is uneven."""
    import pyarrow as pa
    from pyarrow import csv as arrow

    names = [str(place) for place in range(width)]
    parsing = arrow.ParseOptions(delimiter=separator, ignore_empty_lines=False)
    as_text = arrow.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    size = max(_BLOCK, 2**14 * width)  # so that a wide table's blocks hold many rows too
    reading = arrow.ReadOptions(use_threads=False, block_size=4 * size, column_names=names)
    with io.TextIOWrapper(opened(), encoding, newline="") as stream:
        for _ in range(skip):
            stream.readline()
        while text := stream.read(size) + stream.readline():
            table = arrow.read_csv(pa.py_buffer(text.encode()), reading, parsing, as_text)
            if '"' in text and any(_misquoted(column) for column in table.columns):
                raise pa.ArrowInvalid("The csv module must say what these quotation marks mean.")
            yield from table.to_batches()


def _misquoted(cells: Any) -> bool:
    """Whether a cell runs over lines, or has a space before its quotation mark."""
    from pyarrow import compute

    return bool(compute.any(compute.match_substring_regex(cells, r'^ +"|[\r\n]')).as_py())

"""Gather blocks of text cells into a frame, in which plain numbers are already floats.

This keeps a large file quick to read and small in memory. Any column that leaves the least doubt
stays text, for the rules in `columns` to read.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

from rashomon_lab.reading import limits
from rashomon_lab.reading.text import as_text

Block = tuple[NDArray[np.intp], list[Any]]  # line numbers, and an Arrow array of text a column

_PLAIN = re.compile(r"([-+ .0-9eE\n]|NA)*")
_POINT = r"(?m)\.([0-9]{1,2}|[0-9]{4,})$|(^|[- ])0\.|[0-9]{4}\."  # cannot be marking thousands
_GAPS, _ZERO, _NULL = pa.array(["", "NA"]), pa.scalar("0"), pa.scalar(None, pa.string())


def pack(
    blocks: Iterable[Block], header: Sequence[str], as_written: Sequence[bool]
) -> tuple[pd.DataFrame, list[tuple[int, str]]]:
    """The rows, indexed by their lines, and the lines that are blank or repeat the header."""
    parts = [_Column(written) for written in as_written]
    kept, skipped, count = [], [], 0
    for lines, columns in blocks:
        for texts, reason in (([""] * len(header), "blank"), (header, "the header again")):
            if len(rows := _rows_equal_to(texts, columns)):
                skipped += [(int(line), reason) for line in lines[rows]]
                others = np.delete(np.arange(len(lines)), rows)
                lines, columns = lines[others], [cells.take(others) for cells in columns]
        count += len(lines)
        limits.check_size(rows=count, size=4 * count * len(header), once="encoded")
        kept.append(lines)
        for part, cells in zip(parts, columns, strict=True):
            part.add(cells)
    if not count:
        return pd.DataFrame(), skipped
    joined = {place: part.whole() for place, part in enumerate(parts)}
    return pd.DataFrame(joined, pd.Index(np.concatenate(kept), name="line"), copy=False), skipped


class _Column:
    """Floats for as long as its blocks are plain numbers, and from then on text."""

    def __init__(self, is_text: bool) -> None:
        self.is_text, self.floats = is_text, bytearray()  # which can grow without a copy
        self.texts: list[Any] = []

    def add(self, cells: Any) -> None:
        if not self.is_text and (values := _numbers_if_plain(cells)) is not None:
            self.floats += values.tobytes()
            return
        if self.floats:
            so_far = as_text(pd.Series(np.frombuffer(self.floats)))
            self.texts, self.floats = [pa.array(so_far.tolist(), pa.string())], bytearray()
        self.is_text = True
        self.texts.append(cells)

    def whole(self) -> Any:
        if self.is_text:
            return pd.arrays.ArrowExtensionArray(pa.chunked_array(self.texts))
        return np.frombuffer(self.floats)


def _rows_equal_to(texts: Sequence[str], columns: list[Any]) -> NDArray[np.intp]:
    rows = np.arange(len(columns[0]))
    for text, cells in zip(texts, columns, strict=True):
        same = compute.equal(compute.utf8_trim_whitespace(cells.take(rows)), text)
        if not len(rows := rows[same.to_numpy(zero_copy_only=False)]):
            break
    return rows


def _numbers_if_plain(cells: Any) -> NDArray[np.float64] | None:
    first = cells[:20].to_pylist()
    head = "\n".join(first)
    if not _PLAIN.fullmatch(head):
        return None
    if not ({"", "NA"} & set(first) or " " in head):
        with suppress(pa.ArrowInvalid):
            if compute.min(compute.binary_length(cells)).as_py():  # a cast is slow to fail
                return _floats(cells, head, whole="." not in head)
    trimmed = compute.ascii_trim_whitespace(cells)
    gapped = compute.if_else(compute.is_in(trimmed, _GAPS), _NULL, trimmed)
    for whole in (False,) if "." in head else (True, False):
        with suppress(pa.ArrowInvalid):
            return _floats(gapped, head, whole)
    return None


def _floats(cells: Any, head: str, whole: bool) -> NDArray[np.float64]:
    """The cells as floats, or ArrowInvalid where that would lose something."""
    if whole:
        values = cells.cast(pa.int64()).cast(pa.float64())  # the second refuses to round
        zeros = compute.starts_with(cells, "0").true_count
        if zeros and zeros != compute.equal(cells, _ZERO).true_count:
            raise pa.ArrowInvalid("Leading zeros may mark codes.")
    elif (
        re.search(_POINT, head) or compute.any(compute.match_substring_regex(cells, _POINT)).as_py()
    ):
        values = cells.cast(pa.float64())
    else:
        raise pa.ArrowInvalid("The points may mark thousands.")
    return values.to_numpy(zero_copy_only=False)

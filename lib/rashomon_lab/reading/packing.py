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
    parts: list[list[Any]] = [[] for _ in header]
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
        for part, cells, written in zip(parts, columns, as_written, strict=True):
            is_text = written or (part and isinstance(part[-1], pa.Array))
            part.append(cells if is_text else _numbers_if_plain(cells))
    if not count:
        return pd.DataFrame(), skipped
    joined = {}
    for place, part in enumerate(parts):
        joined[place] = _joined(part)
        part.clear()
    return pd.DataFrame(joined, pd.Index(np.concatenate(kept), name="line"), copy=False), skipped


def _rows_equal_to(texts: Sequence[str], columns: list[Any]) -> NDArray[np.intp]:
    rows = np.arange(len(columns[0]))
    for text, cells in zip(texts, columns, strict=True):
        same = compute.equal(compute.utf8_trim_whitespace(cells.take(rows)), text)
        if not len(rows := rows[same.to_numpy(zero_copy_only=False)]):
            break
    return rows


def _numbers_if_plain(cells: Any) -> Any:
    first = cells[:20].to_pylist()
    head = "\n".join(first)
    if not _PLAIN.fullmatch(head):
        return cells
    if not ({"", "NA"} & set(first) or " " in head):
        with suppress(pa.ArrowInvalid):
            if compute.min(compute.binary_length(cells)).as_py():  # a cast is slow to fail
                return _floats(cells, head, whole="." not in head)
    trimmed = compute.ascii_trim_whitespace(cells)
    gapped = compute.if_else(compute.is_in(trimmed, _GAPS), _NULL, trimmed)
    for whole in (False,) if "." in head else (True, False):
        with suppress(pa.ArrowInvalid):
            return _floats(gapped, head, whole)
    return cells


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
    return np.array(values.to_numpy(zero_copy_only=False))


def _joined(parts: list[Any]) -> Any:
    if not isinstance(parts[-1], pa.Array):
        return np.concatenate(parts)
    texts = [
        part if isinstance(part, pa.Array) else pa.array(as_text(pd.Series(part)), pa.string())
        for part in parts
    ]
    return pd.array(pa.chunked_array(texts), "string[pyarrow]")

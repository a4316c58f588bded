"""Find totals and notes among a file's rows, by their arithmetic and shape, in any language.

One that is missed has no label, as a rule, and so still plays no part in training.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading import numbers
from rashomon_lab.reading.classes import LEAST_ROWS
from rashomon_lab.reading.grids import Cells
from rashomon_lab.reading.text import NO_VALUE, as_text, distinct, filled, fold

NOTE, TOTALS = "a note", "totals"
_FOOT = 10  # rows at the end that may be totals or notes
_WIDEST = 30  # columns that are looked at


def without_summaries(cells: Cells, target: str | None = None) -> Cells:
    """The cells of a text file or a sheet, with the totals and notes moved to `skipped`."""
    frame = cells.frame
    if frame.index.name != "line" or len(frame) < 6 or frame.shape[1] < 2:
        return cells
    shown = frame.iloc[:, :_WIDEST]
    labels = None if target is None else frame[target]
    odd = np.zeros(len(frame), bool) if labels is None else _third_labels(labels)
    foot = min(_FOOT, len(frame) // 2)
    columns = [as_text(column).tolist() for _, column in shown.iloc[-200:].items()]
    rows = [list(row) for row in zip(*columns, strict=True)]
    above, last = rows[:-foot], rows[-foot:]
    found = np.zeros(len(frame), bool)
    if odd.any() or any(_towers(row, above) for row in last):
        found = _sums(shown, labels, odd)
    if labels is not None and 2 * found[odd].sum() < odd.sum():  # a common label is a class
        odd &= labels.groupby(distinct(labels)[0]).transform("size").to_numpy() < LEAST_ROWS
        found = _sums(shown, labels, odd)
    start = len(frame)
    for position, row in zip(range(len(frame) - 1, 0, -1), reversed(last), strict=False):
        stranger = starts_oddly(row, above) and not _repeats_a_word(row, above)
        if found[position] or (stranger and (odd[position] or _is_unlike(row, above))):
            start = position
        elif not stranger:
            break
    found[start:] = True
    if not found.any():
        return cells
    notes = {
        line for line, row in zip(frame.index[-foot:], last, strict=True) if len(filled(row)) < 2
    }
    more = [(int(line), NOTE if line in notes else TOTALS) for line in frame.index[found]]
    rest = frame[~found] if found[:start].any() else frame.iloc[:start]
    return cells._replace(frame=rest, skipped=sorted(cells.skipped + more))


def starts_oddly(row: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Whether a row starts with words that are unlike anything else in their column."""
    place = next((k for k, cell in enumerate(row) if cell.strip()), 0)
    column = {cells[place].strip() for cells in others if place < len(cells)}
    text = row[place].strip()
    if not column or text in column or fold(text) in NO_VALUE or numbers.is_number(text):
        return False
    return 4 * len(column) <= len(others) or _shape(text) not in set(map(_shape, column))


def _shape(text: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", text))


def _repeats_a_word(row: list[str], above: list[list[str]]) -> bool:
    """Whether a row has a label or a level, as the row of a firm called Total would."""
    words = [k for k, c in enumerate(row) if fold(c) not in NO_VALUE and not numbers.is_number(c)]
    return any(cells[k] == row[k] for k in words for cells in above)


def _is_unlike(row: list[str], above: list[list[str]]) -> bool:
    """Whether a row has no values after its first words, or has those in place of digits, and
    gaps besides. Gaps alone show nothing: a new customer's row has them too.
    """
    first, *rest = (k for k, cell in enumerate(row) if fold(cell) not in NO_VALUE)
    if not any(_look(row[k]) in {_look(cells[k]) for cells in above} for k in rest):
        return True
    gaps = sum(fold(cell) in NO_VALUE and all(c[k] for c in above) for k, cell in enumerate(row))
    in_numbers = all("9" in _shape(cells[first]) for cells in above if cells[first])
    return gaps >= 2 and in_numbers and "9" not in _shape(row[first])


def _look(text: str) -> str:
    return "9" if numbers.is_number(text) else _shape(text)


def _towers(row: list[str], above: list[list[str]]) -> bool:
    """Whether half of a row's numbers are longer than any above, as a sum's would be."""
    longer = [
        _digits(cell) > max(_digits(cells[k]) for cells in above[-20:])
        for k, cell in enumerate(row)
        if numbers.is_number(cell)
    ]
    return 2 * sum(longer) >= len(longer) > 0


def _digits(text: str) -> int:
    return sum(map(str.isdigit, re.sub(r"[.,](\d\d?|\d{4,})$", "", text)))


def _third_labels(labels: pd.Series) -> NDArray[np.bool_]:
    """The rows with neither of the two commonest labels, if they are few."""
    codes, texts = distinct(labels)
    keys = [None if key in NO_VALUE else re.sub(r"[.,]0*$", "", key) for key in map(fold, texts)]
    codes = pd.factorize(np.array(keys, object))[0][codes]
    commonest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:2]
    odd = (codes >= 0) & ~np.isin(codes, commonest)
    return odd & (odd.mean() <= 0.25)


def _sums(frame: pd.DataFrame, labels: pd.Series | None, odd: NDArray[np.bool_]) -> NDArray:
    """The rows that sum up the data since the last such row, or all of it.

    A row needs two sums. If its label is `odd`, one will do, or a count or mean of the labels.
    """
    name = None if labels is None else labels.name
    columns = [_values(column) for key, column in frame.items() if key != name]
    values = np.column_stack(
        [*columns, np.full(len(odd), np.nan) if labels is None else _values(labels)]
    )
    data = np.where(odd[:, None], 0, np.nan_to_num(values))
    sums = np.vstack([np.zeros(data.shape[1]), data.cumsum(0)])
    grows = np.zeros(values.shape, bool)
    grows[3:] = np.abs(values[3:]) >= np.abs(data[2:-1] + data[1:-2] + data[:-3]) / 2
    large = grows & (np.abs(values) >= 10)
    found = np.zeros(len(odd), bool)
    start, counted, n_found = 0, np.zeros(data.shape[1]), 0
    for row in np.flatnonzero(
        odd | (large.any(1) & (2 * grows.sum(1) > (~np.isnan(values)).sum(1)))
    ):
        spans = [(sums[row] - sums[start], row - start), (sums[row] - counted, row - n_found)]
        spans += [(sums[-1], (~odd).sum())] if odd[row] and row < 3 else []  # totals on top
        for total, count in spans:
            same = np.abs(values[row] - total) <= 1e-4 * np.abs(total)
            summed = (same & (np.abs(total) >= 10)).any()
            if odd[row]:
                meant = np.array([total[-1], count, total[-1] / max(count, 1)])
                found[row] |= summed or (np.abs(values[row, -1] - meant) <= 0.0051).any()
            elif summed and count >= 3:
                enough = 2 * same.sum() > (~np.isnan(values[row])).sum()
                found[row] |= enough and (same.sum() > 1 or count >= 10)
        if found[row]:
            start, counted, n_found = int(row) + 1, counted + data[row], n_found + 1
    return found


def _values(cells: pd.Series) -> NDArray[np.float64]:
    if cells.dtype.kind == "f":
        return cells.to_numpy()
    codes, texts = distinct(cells)
    if not any(map(numbers.is_number, texts[:50])) and len(texts) > 1000:
        return np.full(len(cells), np.nan)
    return min(
        numbers.read(pd.Series(texts, dtype="str")).values(),
        key=lambda values: np.isnan(values).sum(),
    )[codes]

"""Find the table in a grid of text: its sheet, its header, and the lines that are no rows."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rashomon_lab.reading import limits, numbers, summaries
from rashomon_lab.reading.grids import Cells, Grid, Row
from rashomon_lab.reading.limits import Refusal
from rashomon_lab.reading.packing import Block, pack
from rashomon_lab.reading.text import NO_VALUE, filled, fold, matching, quoted, tidy

_ONE_SHEET = "Choose with --sheet or, for --predict, save the rows as the only sheet of a file."
_TOP = 200  # rows searched for the header
_ENOUGH = 50_000  # cells. Beyond this, a few rows of a wide table show as much.


class _Header(NamedTuple):
    merit: tuple[int, ...]  # for comparing grids. The first is how many wanted names it holds.
    line: int
    names: set[str]
    below: int  # rows under it, up to about _TOP
    leads: bool  # no row above it is as wide
    grid: Grid


def find_table(
    grids: Sequence[Grid], wanted: Sequence[str], as_written: Sequence[str], sheet: str | None
) -> Cells:
    """The table whose header holds the most of the `wanted` names or, if none, looks likeliest."""
    found = _choose(grids, {fold(name) for name in wanted}, sheet)
    grid, skipped = found.grid, []
    rows = grid.rows()
    for number, cells in rows:
        if number == found.line:
            break
        skipped.append((number, "above the header" if filled(cells) else "blank"))
    limits.check_size(columns=_filled_width(cells))
    body = _Body(grid, rows, cells, skipped)
    header = [tidy(cell) for cell in body.header]
    written = {fold(name) for name in as_written}
    as_text = [fold(name) in written for name in header]
    # With the wrong header there is nothing to read: the caller refuses it by name.
    frame, more = pack([], [], [])
    if body.top and (found.merit[0] or not wanted):
        try:
            frame, more = pack(body.even_blocks(), header, as_text)
        except pa.ArrowInvalid:
            frame, more = pack(body.blocks(), header, as_text)
    takes = "encoding" if grid.sheet is None else "sheet"
    skipped = sorted({*skipped, *more})
    return Cells(frame, header, skipped, grid.description, grid.separator, takes)


def _choose(grids: Sequence[Grid], keys: set[str], sheet: str | None) -> _Header:
    sheets = [grid.sheet for grid in grids if grid.sheet is not None]
    if sheet is not None and sheets:
        if not (named := [name for name in sheets if matching(str(sheet), [tidy(name)])]):
            raise Refusal(f"There is no sheet {sheet!r} (--sheet). Choose from {quoted(sheets)}.")
        grids = [grid._replace(hidden=False) for grid in grids if grid.sheet == named[0]]
    found = [_header(top, keys, grid) for grid in grids if (top := _top(grid))]
    if not found:
        raise Refusal("The file is empty. Export it again, with a header row and the data.")
    best = max(found, key=lambda each: (each.merit[:2], not each.grid.hidden, each.merit))
    if not sheets or (keys and not best.merit[0]):
        return best
    # A list of variables, or a small summary, may also hold the target's name.
    rivals = [
        str(each.grid.sheet)
        for each in found
        if each.merit[:2] == best.merit[:2] and each.grid.hidden <= best.grid.hidden
        if each.names == best.names
        or (each.below >= 20 and (each.leads or len(each.names & best.names) > 1))
    ]
    if len(rivals) > 1:
        raise Refusal(f"The sheets {quoted(rivals)} could each be the table. {_ONE_SHEET}")
    if best.grid.hidden:
        raise Refusal(f"The table is on the hidden sheet {best.grid.sheet!r}. {_ONE_SHEET}")
    return best


def _filled_width(cells: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _first(rows: Iterator[Row]) -> Iterator[Row]:
    seen = 0
    for count, row in enumerate(islice(rows, _TOP)):
        yield row
        seen += len(row[1])
        if seen > _ENOUGH * (1 if count > 24 else 10):
            return


def _top(grid: Grid) -> list[Row]:
    top: list[Row] = []
    with suppress(csv.Error):  # under a wrong separator, quotation marks do not pair up
        top.extend(_first(row for row in grid.rows() if "".join(row[1]).strip()))
    return top


def _header(top: list[Row], keys: set[str], grid: Grid) -> _Header:
    """The likeliest header row."""
    widths = [len(filled(cells)) for _, cells in top]
    hits = [len(keys & set(map(fold, cells))) for _, cells in top]
    for i in np.flatnonzero(hits):  # below other full rows, the name may be a mere value
        as_wide = sum(width >= max(widths[i], 3) for width in widths[:i])
        recurs = any(hits[k] >= hits[i] and top[k][1] != top[i][1] for k in range(i + 1, len(top)))
        if as_wide >= 3 or (as_wide and recurs):
            hits[i] = 0
    candidates = [i for i, count in enumerate(hits) if count == max(hits)]
    widest = max(widths[i] for i in candidates)
    # "Target: default" among the export details also holds the name, but is narrow. A header with
    # a nameless first column is one cell narrower than a data row that happens to hold the name.
    first = next(i for i in candidates if widths[i] >= max(widest - 1, widest / 2 + 0.1))
    below = sum(width > 1 for width in widths[first + 1 :])
    # Spaces split any text, so they separate fields only where nothing else does.
    shape = below > 0 and widths[first] > 1, grid.separator != " ", below >= 20, widths[first]
    leads = all(width < widths[first] for width in widths[:first])
    names = set(map(fold, filled(top[first][1])))
    return _Header((hits[first], *shape), top[first][0], names, below, leads, grid)


class _Body:
    """The lines under a header. Its first rows show what the others should look like."""

    def __init__(
        self, grid: Grid, rows: Iterator[Row], header: list[str], skipped: list[tuple[int, str]]
    ) -> None:
        self.grid, self.skipped, self.rest = grid, skipped, self._data(rows, header, skipped)
        self.top = list(_first(self.rest))
        for _ in range(_extra_headers([cells[:50] for _, cells in self.top])):
            skipped.append((self.top.pop(0)[0], "units or descriptions below the header"))
        lengths = Counter(len(c) for _, c in self.top if len(c) >= _filled_width(header))
        self.usual = lengths.most_common(1)[0][0] if lengths else len(header)
        self.sample = [cells for _, cells in self.top if len(cells) == self.usual]
        if grid.separator is None:
            header = header + [""] * (max(lengths, default=0) - len(header))
            self.sample = [cells for _, cells in self.top]
        elif self.usual == len(header) + 1 and _has_row_names(self.sample):
            header = ["", *header]
        self.header, self.named = header, _filled_width(header)

    @staticmethod
    def _data(
        rows: Iterator[Row], header: list[str], skipped: list[tuple[int, str]]
    ) -> Iterator[Row]:
        for number, cells in rows:
            if not "".join(cells).strip():
                skipped.append((number, "blank"))
            elif cells == header:
                skipped.append((number, "the header again"))
            else:
                yield number, cells

    def even_blocks(self) -> Iterator[Block]:
        """The rows, quickly, where each is one line as wide as the header. Or else ArrowInvalid."""
        if self.grid.batches is None or self.usual != len(self.header):
            raise pa.ArrowInvalid("These rows must be read one by one.")
        line = self.top[0][0]
        for batch in self.grid.batches(line - 1, self.usual):
            yield np.arange(line, line := line + len(batch)), batch.columns

    def blocks(self) -> Iterator[Block]:
        """The rows, read one by one."""
        rows = self._fitted()
        while block := list(islice(rows, max(_TOP, 500_000 // len(self.header)))):
            lines, cells = zip(*block, strict=True)
            columns = zip(*cells, strict=True)
            yield np.array(lines), [pa.array(column, pa.string()) for column in columns]

    def _fitted(self) -> Iterator[Row]:
        """Each row at the header's width. An uneven line is a note, or else is refused."""
        width, note = len(self.header), None
        for number, cells in chain(self.top, self.rest):
            # A trailing separator may be on the header, on the rows or on both.
            fits = len(cells) == self.usual or len(cells) == _filled_width(cells) == self.named
            if self.grid.separator is None or (fits and not filled(cells[width:])):
                if note:  # between rows, only a short line of odd words can be a note
                    raise self._uneven(*note)
                yield number, cells[:width] + [""] * (width - len(cells))
                continue
            after_note = self.skipped[-1:] in ([(number - 1, r)] for r in ("blank", summaries.NOTE))
            odd = summaries.starts_oddly(cells, self.sample)
            sentence = len(cells) == 1 and " " in cells[0].strip()
            if not (odd or after_note or sentence):
                raise self._uneven(number, cells)
            self.skipped.append((number, summaries.NOTE))
            if not odd or 2 * len(cells) > width:
                note = note or (number, cells)

    def _uneven(self, number: int, cells: list[str]) -> Refusal:
        width = len(self.header)
        return Refusal(
            f"Line {number} has {len(cells)} field{'s' * (len(cells) > 1)}, where "
            f"{width if filled(cells[width:]) else self.usual} are expected. Mend that line: put "
            "quotation marks around a value that holds the separator, and leave a missing value "
            "empty."
        )


def _has_row_names(rows: list[list[str]]) -> bool:
    """Whether rows that outrun their header start with a name each, as R writes them."""
    return len({cells[0] for cells in rows}) == len(rows) > 1 and any(cells[-1] for cells in rows)


def _extra_headers(rows: list[list[str]]) -> int:
    """How many of the first rows hold units or a survey's questions, and not data."""
    first = rows[:4]
    for count in range(len(first), 0, -1):
        if len(rows) - count >= 5 and all(_describes(row, rows[count:]) for row in first[:count]):
            return count
    return 0


def _describes(row: list[str], others: list[list[str]]) -> bool:
    """Whether a row has no number and no later value, and has words above numbers or levels."""
    if any(map(numbers.is_number, row)):
        return False
    evidence = 0
    for place, cell in enumerate(map(fold, row)):
        below = Counter(fold(cells[place]) for cells in others if place < len(cells))
        values = below.keys() - NO_VALUE
        if cell in values:
            return False
        if cell and values:
            evidence += 2 if all(map(numbers.is_number, values)) else 4 * len(values) < len(others)
    return evidence >= 2

"""See each sheet of a workbook as a grid of text, with merged cells filled in."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from rashomon_lab.reading.grids import Grid, Row
from rashomon_lab.reading.text import UNSAVED

Merge = tuple[int, int, int]  # its first line, its last line, and its first column from 0

# openpyxl streams cells with their formats, but shows neither of these while it does.
_MERGE = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"([^>]*)><f\b[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*)</v>)?')
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def xlsx(path: Path) -> list[Grid]:
    """The sheets of an xlsx or xlsm file."""
    import openpyxl
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    content = io.BytesIO(path.read_bytes())
    with warnings.catch_warnings(action="ignore"):  # of styles and charts, which we ignore
        book = openpyxl.load_workbook(content, read_only=True, data_only=True)
    archive = zipfile.ZipFile(content)

    @cache
    def markup(sheet: Any) -> tuple[list[Merge], set[tuple[int, int]]]:
        xml = archive.read(sheet._worksheet_path)
        ranges = (range_boundaries(found.decode()) for found in _MERGE.findall(xml))
        formulas = _FORMULA.findall(xml) if b"</f>" in xml else []
        # Some programs that cannot calculate save every result as 0, and ask Excel to do it.
        zeros = {value for *_, value in formulas} == {b"0"}
        zeros &= b"fullCalcOnLoad" in archive.read("xl/workbook.xml")
        unsaved = [at for at, kind, value in formulas if zeros or not (value or b"str" in kind)]
        merges = [(top, bottom, left - 1) for left, top, _, bottom in ranges]
        return merges, {coordinate_to_tuple(at.decode()) for at in unsaved}

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some writers declare a wrong size
        merges, unsaved = markup(sheet)
        texts = (
            [
                UNSAVED if (line, place) in unsaved else _text(cell.value, cell)
                for place, cell in enumerate(cells, 1)
            ]
            for line, cells in enumerate(sheet.iter_rows(), 1)
        )
        return _unmerged(texts, merges)

    return [_grid(s.title, partial(rows, s), s.sheet_state != "visible") for s in book.worksheets]


def other(path: Path) -> list[Grid]:
    """The sheets of an xls, xlsb or ods file."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
    is_xls = not zipfile.is_zipfile(path)  # the library shows the merged cells of no other
    in_ods = {} if is_xls else _ods_merges(path)

    def rows(name: str) -> Iterator[Row]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=is_xls)
        ranges = sheet.merged_cell_ranges if is_xls else ()
        merges = [(top + 1, bottom + 1, left) for (top, left), (bottom, _) in ranges]
        merges += in_ods.get(name, [])
        values = sheet.to_python(skip_empty_area=False)
        return _unmerged(([_text(value) for value in row] for row in values), merges)

    return [
        _grid(s.name, partial(rows, s.name), s.visible != SheetVisibleEnum.Visible)
        for s in book.sheets_metadata
        if s.typ == SheetTypeEnum.WorkSheet
    ]


def _ods_merges(path: Path) -> dict[str, list[Merge]]:
    from defusedxml.ElementTree import fromstring

    with zipfile.ZipFile(path) as archive:
        xml = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
    merges = defaultdict(list)
    for sheet in fromstring(xml).iter(f"{_ODS}table") if b"rows-spanned" in xml else ():
        line = 1
        for row in sheet.iter(f"{_ODS}table-row"):
            place = 0
            for cell in row:
                if (span := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    merges[sheet.get(f"{_ODS}name")].append((line, line + span - 1, place))
                place += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            line += int(row.get(f"{_ODS}number-rows-repeated", 1))
    return merges


def _grid(name: str, rows: Any, hidden: bool) -> Grid:
    return Grid(f"the sheet {name!r}", rows, sheet=name, hidden=hidden)


def _unmerged(rows: Iterable[list[str]], merges: list[Merge]) -> Iterator[Row]:
    """Copy each merged value down. It is not copied across, where it is a title or a heading."""
    copied = defaultdict(list)
    for top, bottom, place in merges:
        copied[top].append((bottom, place))
    above: list[str] = []
    spanning: list[tuple[int, int]] = []
    for line, cells in enumerate(rows, 1):
        spanning = [(bottom, place) for bottom, place in spanning if bottom >= line]
        for _, place in spanning:
            cells += [""] * (place + 1 - len(cells))
            cells[place] = above[place] if place < len(above) else ""
        spanning += copied.get(line, [])
        above = cells.copy()
        yield line, cells


def _text(value: Any, cell: Any = None) -> str:
    if value is None:
        return ""
    if isinstance(value, float) and not value.is_integer():
        text = repr(value)
        return text + "0" if text[-4:-3] == "." and "e" not in text else text  # never "1.234"
    if isinstance(value, int | float) and not isinstance(value, bool):
        shown = cell.number_format if cell else ""
        return str(int(value)).zfill(len(shown) if set(shown) == {"0"} else 0)  # 7, shown as 007
    return str(value).removesuffix(" 00:00:00")

"""Write one table in four forms: Markdown, LaTeX and HTML to read, and CSV to compute with."""

import html
import json
import re
from typing import Any, Self

import numpy as np
import pandas as pd

from rashomon_lab._support.spreadsheet import csv_text

MISSING = "n/a"
COLLAPSED = " (collapsed)"
_TEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|"},
    "±": r"$\pm$",
    "×": r"$\times$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "→": r"$\to$",
    "γ": r"$\gamma$",
    "δ": r"$\delta$",
    "ε": r"$\epsilon$",
    "σ": r"$\sigma$",
    "ψ": r"$\psi$",
    "α": r"$\alpha$",
    "−": "$-$",
    "½": "1/2",
}
_LINK = re.compile(r"\[([^]]*)\]\(([^)]*)\)")
_NUMBER = r"[-+−]?(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d+)?(?:e[-+]?\d+)?[%×]?"
_ESTIMATE = re.compile(rf"({_NUMBER})(?: ± ({_NUMBER})| \(({_NUMBER}) to ({_NUMBER})\)| \((.+)\))?")


class Cell(str):
    """Text to read that remembers what it was made from: a value, and `parts` by column suffix.

    pandas keeps it only in a column of objects. Elsewhere the CSV takes the digits that are shown.
    """

    parts: dict[str, Any]

    def of(self, value: Any, **parts: Any) -> Self:
        self.parts = {"": value, **parts}
        return self


class Noted(pd.DataFrame):
    """A table that a notebook shows as it is saved, with its note under it."""

    _metadata = ["note"]

    def _repr_html_(self) -> str:
        headings, *rows = ([_marked_up(cell) for cell in row] for row in _as_text(self))
        table = pd.DataFrame(rows, columns=headings).to_html(index=False, escape=False, border=0)
        return table + (f'\n<p class="table-note">{_marked_up(self.note)}</p>' if self.note else "")

    def __repr__(self) -> str:
        headings, *rows = _as_text(self)
        return (
            f"{pd.DataFrame(rows, columns=headings).to_string(index=False)}\n{self.note}".rstrip()
        )


def markdown(frame: pd.DataFrame) -> str:
    """The table in Markdown. Cells may hold Markdown links."""
    headings, *rows = [[cell.replace("|", r"\|") for cell in row] for row in _as_text(frame)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (headings, ["---"] * len(headings), *rows))


def latex(frame: pd.DataFrame, note: str) -> str:
    """The table for booktabs, with the note as a comment."""
    escapes = str.maketrans(_TEX)
    table = [[_LINK.sub(r"\1", cell).translate(escapes) for cell in row] for row in _as_text(frame)]
    headings, *rows = (" & ".join(row) + r" \\" for row in table)
    lines = [f"% {line}" for line in note.splitlines()]
    lines += [rf"\begin{{tabular}}{{{'l' * len(table[0])}}}", r"\toprule", headings, r"\midrule"]
    return "\n".join([*lines, *rows, r"\bottomrule", r"\end{tabular}", ""])


def csv(frame: pd.DataFrame) -> str:
    """The table with numbers for its formatted cells, to six significant digits.

    An interval goes to the columns "X low" and "X high", anything else in brackets to
    "X in brackets", and a collapse to "X collapsed". A percentage becomes a share.
    """
    columns = []
    for name, column in _flat(frame).items():
        for part, values in _split(column).items():
            values = _rounded(values) if values.dtype.kind == "f" else values
            columns.append(values.rename(f"{name} {part}".rstrip()))
    return csv_text(pd.concat(columns, axis=1)) if columns else ""


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index becomes columns, and headings in several rows become one."""
    unnamed = all(level is None for level in frame.index.names)
    flat = pd.DataFrame(frame).reset_index(drop=unnamed and frame.index.dtype.kind == "i")
    if isinstance(flat.columns, pd.MultiIndex):
        flat.columns = [" ".join(map(str, levels)).strip() for levels in flat.columns]
    return flat.rename(columns={"index": ""}) if unnamed else flat


def _as_text(frame: pd.DataFrame) -> list[list[str]]:
    """The headings and then each row, as text."""
    columns = [[*_texts([name]), *_texts(list(column))] for name, column in _flat(frame).items()]
    return [list(row) for row in zip(*columns, strict=True)] or [[]]


def _texts(values: list[Any]) -> list[str]:
    """Whole numbers have no point. Short fractions get as many decimals as the longest has."""
    fractions = [f"{v:g}" for v in values if isinstance(v, float) and v % 1 > 0]
    decimals = max([0, *(9 if "e" in text else len(text.partition(".")[2]) for text in fractions)])

    def text(value: Any) -> str:
        if pd.isna(value) is True:
            return MISSING
        if not isinstance(value, float):
            return str(value).replace("\n", " ")
        if value.is_integer():
            return f"{value:z.0f}"
        return f"{value:z.{decimals}f}" if decimals <= 4 else f"{value:zg}"

    return [text(value) for value in values]


def _marked_up(text: str) -> str:
    """HTML for a notebook, one folder below the root at which a table's links start."""

    def anchor(link: re.Match[str]) -> str:
        up = "" if link[2].startswith(("#", "https://")) else "../"
        return f'<a href="{up}{link[2]}">{link[1]}</a>'

    return _LINK.sub(anchor, html.escape(text))


def _split(column: pd.Series) -> pd.DataFrame:
    """A column's values under "", beside its other parts. One with words in it stays text."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_frame("")
    cells = [getattr(cell, "parts", None) or _parsed(cell) for cell in column]
    if any(isinstance(cell[""], str) for cell in cells):
        pairs = zip(cells, column, strict=True)
        cells = [own if isinstance(own[""], str) else {"": cell} for own, cell in pairs]
    parts = pd.DataFrame(cells, index=column.index, columns=None if cells else [""])
    return parts.assign(collapsed=parts.collapsed.eq(True)) if "collapsed" in parts else parts


def _parsed(cell: Any) -> dict[str, Any]:
    if not isinstance(cell, str):
        return {"": cell}
    if cell in ("", MISSING):
        return {"": np.nan}
    if cell.endswith(COLLAPSED) and ";" not in cell:  # after a list, it is of the last item only
        return _parsed(cell.removesuffix(COLLAPSED)) | {"collapsed": True}
    if not (found := _ESTIMATE.fullmatch(cell)):
        return {"": cell}
    value, half, low, high, aside = map(_number, found.groups())
    if half is not None:
        low, high = value - half, value + half
    parts = {"": value, "low": low, "high": high, "in brackets": aside}
    return {name: part for name, part in parts.items() if part is not None}


def _number(text: str | None) -> Any:
    if text is None or not re.fullmatch(_NUMBER, text):
        return text
    value = json.loads(text.lstrip("+").rstrip("%×").replace(",", "").replace("−", "-"))
    return value / 100 if text.endswith("%") else value


def _rounded(values: pd.Series) -> pd.Series:
    whole = (values % 1 == 0) & (values.abs() < 2**53)
    if (whole | values.isna()).all():  # counts, which a gap among them made floats
        return values.astype("Int64")
    return values.where(whole, values.map(lambda x: float(f"{x:.6g}"), na_action="ignore"))

"""Write the outputs into one folder, without harming what is already there."""

import json
import os
import re
import tempfile
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

from rashomon_lab._support.spreadsheet import csv_text
from rashomon_lab.auditing.report.page import html, source_mark
from rashomon_lab.auditing.result import FORMAT, Result

PREDICTIONS = "predictions.csv"
_ALWAYS = ("summary.json", "rows.csv", "report.html")


def default_folder(file: str, sheet: str | None = None, kind: str = "audit") -> Path:
    """The file's name plus `-audit`, with a number if that folder tells of another file."""
    name = Path(re.sub(r"\.(gz|bz2|xz|zip)$", "", Path(file).absolute().name, flags=re.IGNORECASE))
    stem = name.stem if re.fullmatch(r"\.[A-Za-z]\w*", name.suffix) else name.name
    stem += "-" + re.sub(r"[^\w.]+", "-", sheet) if sheet else ""
    for number in count(1):
        folder = Path(f"{stem}-{kind}" + f"-{number}" * (number > 1))
        page = folder / "report.html"
        mark = page.is_file() and re.search(rb'name="source" content="(\w+)"', page.read_bytes())
        if not mark or mark[1].decode() == source_mark(file, sheet):
            break
    return folder


def check_folder(
    folder: Path, predicts: bool, inputs: Iterable[str | None] = (), format: str = FORMAT
) -> None:
    """Refuse a folder that cannot take the outputs, or in which they would replace other files."""
    nearest = next(
        path for path in (folder.absolute(), *folder.absolute().parents) if path.exists()
    )
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"{nearest} is not a folder that can be written to. Choose another --out.")
    ours, kind = _earlier_outputs(folder, format), format.split()[1]
    read = {Path(name).resolve() for name in inputs if name}
    for name in {*_ALWAYS, *ours, *[PREDICTIONS] * predicts}:
        path = folder / name
        if path.exists() and (name not in ours or path.resolve() in read or path.is_dir()):
            raise ValueError(
                f"The {kind} would overwrite {path}, which is an input or was not written by an "
                f"earlier {kind}. Choose another --out."
            )


def save(audit: Result, folder: Path) -> list[Path]:
    """Write an audit's outputs."""
    new = audit.predictions
    check_folder(folder, new is not None, [audit.table.file])
    predictions = None if new is None else csv_text(new.round(6))
    return write(folder, audit.summary, csv_text(audit.rows.round(6)), html(audit), predictions)


def write(
    folder: Path, summary: dict[str, Any], rows: str, page: str, predictions: str | None = None
) -> list[Path]:
    """Write every output in full, and only then move them into a folder that was checked."""
    stale = PREDICTIONS in _earlier_outputs(folder, summary["format"]) and predictions is None
    figures = json.dumps(summary, indent=2, allow_nan=False) + "\n"
    contents = dict(zip(_ALWAYS, (figures, rows, page), strict=True))
    if predictions is not None:
        contents[PREDICTIONS] = predictions
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as partial:
        for name, content in contents.items():
            Path(partial, name).write_text(content, encoding="utf-8", newline="")
            if (folder / name).exists():  # fails now if a spreadsheet holds it open, on Windows
                (folder / name).open("ab").close()
        if stale:  # it would pass for the work of this audit's models
            (folder / PREDICTIONS).unlink(missing_ok=True)
        for name in contents:
            Path(partial, name).replace(folder / name)
    return [folder / name for name in contents]


def _earlier_outputs(folder: Path, format: str) -> list[str]:
    """The files that this command wrote there. Those of a later release are refused."""
    ours, _, version = format.rpartition(" ")
    try:
        summary = json.loads((folder / "summary.json").read_bytes())
        kind, _, theirs = summary["format"].rpartition(" ")
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []
    if kind == ours and not (theirs.isdecimal() and int(theirs) <= int(version)):
        raise ValueError(
            f"{folder} holds the outputs of a newer Rashomon Lab (format {theirs}). "
            "Upgrade, or choose another --out."
        )
    return [*_ALWAYS, *[PREDICTIONS] * bool(summary.get("n_predicted"))] if kind == ours else []

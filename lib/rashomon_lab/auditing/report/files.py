"""Write an audit's outputs into one folder, without harming what is already there."""

import json
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from rashomon_lab._support.spreadsheet import csv_text
from rashomon_lab.auditing import Audit
from rashomon_lab.auditing.report.page import html
from rashomon_lab.auditing.result import FORMAT

PREDICTIONS = "predictions.csv"
_ALWAYS = ("summary.json", "rows.csv", "report.html")


def check_folder(folder: Path, predicts: bool, inputs: Iterable[str | None] = ()) -> None:
    """Refuse a folder that cannot take the outputs, or in which they would replace other files."""
    nearest = next(
        path for path in (folder.absolute(), *folder.absolute().parents) if path.exists()
    )
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"{nearest} is not a folder that can be written to. Choose another --out.")
    ours = _earlier_outputs(folder)
    read = {Path(name).resolve() for name in inputs if name}
    for name in {*_ALWAYS, *ours, *[PREDICTIONS] * predicts}:
        path = folder / name
        if path.exists() and (name not in ours or path.resolve() in read or path.is_dir()):
            raise ValueError(
                f"The audit would overwrite {path}, which is an input or was not written by an "
                "audit. Choose another --out."
            )


def save(audit: Audit, folder: Path) -> list[Path]:
    """Write every output in full, and only then move them into place."""
    predictions = audit.predictions
    check_folder(folder, predictions is not None, [audit.table.file])
    stale = PREDICTIONS in _earlier_outputs(folder) and predictions is None
    summary = json.dumps(audit.summary, indent=2, allow_nan=False) + "\n"
    contents = dict(
        zip(_ALWAYS, (summary, csv_text(audit.rows.round(6)), html(audit)), strict=True)
    )
    if predictions is not None:
        contents[PREDICTIONS] = csv_text(predictions.round(6))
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


def _earlier_outputs(folder: Path) -> list[str]:
    try:
        summary = json.loads((folder / "summary.json").read_bytes())
        if summary["format"].rpartition(" ")[0] == FORMAT.rpartition(" ")[0]:
            return [*_ALWAYS, *[PREDICTIONS] * bool(summary["n_predicted"])]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        pass
    return []

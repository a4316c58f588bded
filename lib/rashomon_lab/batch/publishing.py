"""Copy a finished run of the paper profile into the repository. Nothing else writes there.

`python -m rashomon_lab.batch.publishing OUT` publishes only the records of the run in OUT.
"""

import os
import re
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat

from rashomon_lab import datasets
from rashomon_lab._support import locations
from rashomon_lab._support.files import write_whole
from rashomon_lab.batch import blocks
from rashomon_lab.batch.tidy import tidy
from rashomon_lab.study import records, store


def check(named: Sequence[str], overrides: Mapping[str, Any]) -> None:
    """Refuse a run whose notebooks would differ from what their default parameters give."""
    if not locations.IN_CHECKOUT:
        raise ValueError("--publish writes to a checkout. Run it from a clone of the repository.")
    if overrides:
        raise ValueError("--publish takes no -p. Change the notebook's own defaults instead.")
    if named and tuple(named) != datasets.NAMES:
        raise ValueError(
            "--publish would replace the figures of all datasets with those of some. "
            f"Leave --datasets out, or pass {' '.join(datasets.NAMES)}."
        )


def now(out: Path) -> float:
    """The time by the clock that dates the files in `out`, which may be a file server's."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=out) as file:
        return os.fstat(file.fileno()).st_mtime


def since(began: float, folder: Path, pattern: str) -> list[Path]:
    """The files that were written or used since a time that `now` gave."""
    paths = folder.glob(pattern)
    return sorted(path for path in paths if path.is_file() and path.stat().st_mtime >= began)


def publish(out: Path, sources: Mapping[Path, bytes], began: float) -> str:
    """Publish what the run drew and used since it `began`, and say what that was.

    `sources` holds each notebook as the run found it. If any is refused, nothing is written.
    """
    notebooks = {path: _notebook(path, source, out) for path, source in sources.items()}
    figures = {
        locations.FIGURES / path.name: path for path in since(began, out / "figures", "[!.]*")
    }
    finished = list(
        filter(None, map(records.read, since(began, store(out) / "records", "*/*.json")))
    )
    records.merge(finished, locations.RECORDS)
    for target, path in figures.items():
        write_whole(target, path.read_bytes())
    for target, content in notebooks.items():
        write_whole(target, content)
    pages = blocks.refill(locations.ROOT, locations.FIGURES)
    return (
        f"Published to {locations.ROOT}: notebooks {len(notebooks)}, figure and table files "
        f"{len(figures)}, records {len(finished)}, refilled pages {len(pages)}."
    )


def _notebook(path: Path, source: bytes, out: Path) -> bytes:
    if path.read_bytes() != source:
        raise ValueError(f"{path.name} was edited during the run, so nothing was published.")
    notebook = tidy(nbformat.read(out / "notebooks" / path.name, 4), out)
    folders = {locations.ROOT, Path(sys.prefix), Path.home(), Path(tempfile.gettempdir())}
    local = "|".join(re.escape(f"{folder}{os.sep}") for folder in folders if folder.name)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        for kind, text in output.get("data", output).items():
            if kind.startswith("text") and (found := re.search(rf"(?<![\w.])({local})\S*", text)):
                raise ValueError(
                    f"An output of {path.name} names a path of this machine ({found[0]}), "
                    "so nothing was published."
                )
    return (nbformat.writes(notebook) + "\n").encode()


if __name__ == "__main__":
    check((), {})
    found = records.held(Path(*sys.argv[1:2], "records"))
    if not found:
        sys.exit("No records were found. Give the folder of a run, such as runs/paper.")
    print(
        "Records added: {}. Replaced: {}.".format(*records.merge(found.values(), locations.RECORDS))
    )

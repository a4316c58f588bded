"""Records: one repetition's small, tidy result as JSON, with where it came from.

A run writes each record as a loose file, so that an interruption loses nothing. `merge` packs them
into one file for each dataset, with a record on each line. docs/records.md has the format.
"""

import json
import math
import platform
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rashomon_lab import __version__
from rashomon_lab._support.checksums import intact, sealed
from rashomon_lab._support.files import digest, write_whole
from rashomon_lab._support.fingerprint import fingerprint

FORMAT = 1  # of the file; raise it only together with a migration in `read`
RESULTS_VERSION = 1  # raise it when a change to the code changes results
# A change to one procedure raises its own number instead, so that all other records stay in use.
REVISIONS = {"steady": 3}

Rows = list[dict[str, Any]]
Record = dict[str, Any]


@dataclass(frozen=True)
class Key:
    """What finds a record. `parameters` holds plain JSON values."""

    dataset: str
    variant: str
    measure: str
    parameters: dict[str, Any]
    repetition: int

    @property
    def results_version(self) -> int:
        """`RESULTS_VERSION`, plus the revisions of the procedures that `parameters` names."""
        text = _canonical(self.parameters)
        named = (n for name, n in REVISIONS.items() if f'"procedure": "{name}"' in text)
        return RESULTS_VERSION + sum(named)

    @property
    def path(self) -> Path:
        """Where the loose record lies, below a records folder."""
        return _path(vars(self) | {"results_version": self.results_version})


def make(key: Key, rows: Rows | dict[str, Any], data_hash: str, **provenance: Any) -> Record:
    """The record of `rows`. Numbers keep six significant digits, and NaN becomes null."""
    table = pd.DataFrame(_listed(rows, key.measure)).to_dict("list")
    record = {
        "format": FORMAT,
        **asdict(key),
        "results_version": key.results_version,
        "data_hash": data_hash,
        **provenance,
        **_environment(),
        "table": {name: [_stored(value) for value in column] for name, column in table.items()},
    }
    return sealed(plain(record))


def write(path: Path, record: Record) -> None:
    lines = (f'"{name}":{json.dumps(v, separators=(",", ":"))}' for name, v in record.items())
    write_whole(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def read(path: Path) -> Record | None:
    """The loose record at `path`, or None if it is absent or fails its checksum."""
    try:
        return _opened(path.read_bytes(), path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def find(folder: Path, path: Path) -> Record | None:
    """The record with this `Key.path` in a records folder, whether it is loose or packed."""
    return read(folder / path) or _packed(folder / f"{path.parent}.jsonl").get(path)


def held(folder: Path) -> dict[Path, Record]:
    """Every sound record in a records folder, by its `Key.path`."""
    found = [record for file in folder.glob("*.jsonl") for record in _packed(file).values()]
    found += filter(None, map(read, folder.glob("*/*.json")))
    return dict(sorted({_path(record): record for record in found}.items()))


def merge(new: Iterable[Record], folder: Path) -> tuple[int, int]:
    """Pack records into `folder`. Return how many were added, and how many replaced another."""
    files: dict[Path, dict[Path, Record]] = {}
    for record in new:
        path = _path(record)
        files.setdefault(folder / f"{path.parent}.jsonl", {})[path] = record
    added = replaced = 0
    for file, records in files.items():
        old = _packed(file)
        added += len(records.keys() - old.keys())
        replaced += sum(old[path] != records[path] for path in records.keys() & old.keys())
        ordered = sorted((old | records).items())
        lines = (json.dumps(record, separators=(",", ":")) + "\n" for _, record in ordered)
        write_whole(file, "".join(lines).encode())
    return added, replaced


def plain(value: Any) -> Any:
    """`value` as JSON holds it. A function or an estimator becomes its name and fingerprint."""
    return json.loads(json.dumps(value, default=_plain))


def name_of(code: Any) -> str:
    """What to call a function, a partial one or an object, in a file's name."""
    code = getattr(code, "func", code)
    return re.sub(r"\W", "", getattr(code, "__name__", type(code).__name__))


def table(record: Record) -> pd.DataFrame:
    """The rows that the record holds."""
    columns = record["table"].items()
    return pd.DataFrame({name: [np.nan if v is None else v for v in c] for name, c in columns})


def variants(folder: Path, dataset: str) -> list[str]:
    """The variants of a dataset that a records folder holds."""
    names = (path.name.removesuffix(".jsonl") for path in folder.glob(f"{dataset}.*"))
    return sorted({name.partition(".")[2] for name in names})


def compare(recomputed: Path, committed: Path) -> pd.DataFrame:
    """The mean of each headline quantity in the records that both folders hold, side by side.

    Of a record with several threshold rules, only the procedure's own counts.
    """
    rows = []
    for path, new in held(recomputed).items():
        if (old := find(committed, path)) is None:
            continue
        frames = [table(record) for record in (new, old)]
        if "own" in new["table"].get("rule", ()):
            frames = [frame[frame["rule"] == "own"] for frame in frames]
        for quantity in ("ambiguity", "accuracy", "recall"):
            if quantity in new["table"] and quantity in old["table"]:
                values = [frame[quantity].mean() for frame in frames]
                rows.append((path.parent.name, new["measure"], quantity, *values))
    columns = ["data", "measure", "quantity", "recomputed", "committed"]
    pairs = pd.DataFrame(rows, columns=columns).astype({"recomputed": float, "committed": float})
    pairs["gap"] = (pairs.recomputed - pairs.committed).abs()
    return pairs.groupby(columns[:3], as_index=False).agg(
        records=("gap", "size"),
        recomputed=("recomputed", "mean"),
        committed=("committed", "mean"),
        largest_gap=("gap", "max"),
    )


def _path(record: Record) -> Path:
    name = digest(_canonical([record["parameters"], record["results_version"]]))[:10]
    file = f"{record['measure']}-{name}-{record['repetition']}.json"
    return Path(f"{record['dataset']}.{record['variant']}", file)


def _opened(text: bytes, file: Path) -> Record | None:
    try:
        record = json.loads(text)
    except ValueError:
        return None
    if not intact(record):
        return None
    if record["format"] > FORMAT:
        raise ValueError(f"{file} was written by a newer Rashomon Lab. Upgrade to read it.")
    return record


def _packed(file: Path) -> dict[Path, Record]:
    if not file.is_file():
        return {}
    status = file.stat()
    return _unpacked(file, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=256)
def _unpacked(file: Path, state: tuple[int, ...]) -> dict[Path, Record]:
    """The file is read again only when its `state` has changed."""
    records = (_opened(line, file) for line in file.read_bytes().splitlines())
    return {_path(record): record for record in records if record}


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return f"{name_of(value)} {fingerprint(value)}"


def _listed(given: Any, measure: str) -> Rows:
    """What a measure gave, as rows. One dict is one row."""
    is_listed = isinstance(given, Iterable) and not isinstance(given, Mapping | str | pd.DataFrame)
    rows = list(given) if is_listed else [given]
    for row in rows:
        if not isinstance(row, Mapping):
            shape = f"{type(given).__name__} of " * is_listed + type(row).__name__
            cure = ' Use its `.to_dict("records")`.' * isinstance(row, pd.DataFrame)
            raise TypeError(
                f"The measure {measure} gave a {shape}, but it must give a dict such as "
                f"{{'share': 0.3}}, or a list of dicts, one for each row.{cure}"
            )
    return [dict(row) for row in rows]


def _stored(value: Any) -> Any:
    if isinstance(value, float | np.floating):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    if not isinstance(value, int | str | list | tuple | dict | np.ndarray | np.generic | None):
        raise TypeError(f"A measure may give only numbers and text, but gave {value!r}.")
    return value


@cache
def _environment() -> dict[str, Any]:
    versions = {"rashomon-lab": __version__, "python": platform.python_version()}
    for name in ("numpy", "pandas", "scikit-learn", "torch", "lightgbm", "optuna"):
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return {"versions": versions, "platform": f"{platform.system()} {platform.machine()}"}

"""Records: one repetition's small, tidy result as a JSON file, with where it came from."""

import json
import math
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rashomon_lab import __version__
from rashomon_lab._support.files import digest, write_whole

FORMAT = 1  # of the file; raise it only together with a migration in `read`
RESULTS_VERSION = 1  # raise it when a change to the code changes results
# A change to one procedure raises its own number instead, so that all other records stay in use.
REVISIONS = {"steady": 2}

Rows = Sequence[dict[str, Any]]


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
        """Where the record lies, below a records folder."""
        name = digest(_canonical([self.parameters, self.results_version]))[:10]
        file = f"{self.measure}-{name}-{self.repetition}.json"
        return Path(f"{self.dataset}.{self.variant}", file)


def make(key: Key, rows: Rows, data_hash: str, **provenance: Any) -> dict[str, Any]:
    """The record of `rows`. Numbers keep six significant digits, and NaN becomes null."""
    table = pd.DataFrame(list(rows)).to_dict("list")
    record = {
        "format": FORMAT,
        **asdict(key),
        "results_version": key.results_version,
        "data_hash": data_hash,
        **provenance,
        **_environment(),
        "table": {name: [_stored(value) for value in column] for name, column in table.items()},
    }
    record = json.loads(json.dumps(record, default=_plain))
    return record | {"checksum": digest(_canonical(record))}


def write(path: Path, record: dict[str, Any]) -> None:
    lines = (f'"{name}":{json.dumps(v, separators=(",", ":"))}' for name, v in record.items())
    write_whole(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def read(path: Path) -> dict[str, Any] | None:
    """The record at `path`, or None if it is absent or fails its checksum."""
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(record, dict):
        return None
    content = {name: value for name, value in record.items() if name != "checksum"}
    if record.get("checksum") != digest(_canonical(content)):
        return None
    if record["format"] > FORMAT:
        raise ValueError(f"{path} was written by a newer Rashomon Lab. Upgrade to read it.")
    return record


def table(record: dict[str, Any]) -> pd.DataFrame:
    """The rows that the record holds."""
    columns = record["table"].items()
    return pd.DataFrame({name: [np.nan if v is None else v for v in c] for name, c in columns})


def variants(folder: Path, dataset: str) -> list[str]:
    """The variants of a dataset that a records folder holds."""
    return sorted(path.name.partition(".")[2] for path in folder.glob(f"{dataset}.*"))


def compare(recomputed: Path, committed: Path) -> pd.DataFrame:
    """The mean of each headline quantity in the records that both folders hold, side by side.

    Of a record with several threshold rules, only the procedure's own counts.
    """
    rows = []
    for path in sorted(recomputed.glob("*/*.json")):
        new, old = read(path), read(committed / path.relative_to(recomputed))
        if new is None or old is None:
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


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(
        f"A record can name only numbers, text and lists of them, not {value!r}. "
        "For a loss of your own, call `train_many`."
    )


def _stored(value: Any) -> Any:
    if isinstance(value, float | np.floating):
        return float(f"{value:.6g}") if math.isfinite(value) else None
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

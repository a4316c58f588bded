"""Load one of the `catalog`'s datasets from this machine, or make one of a user's table."""

import hashlib
import json
import re
import ssl
import zipfile
import zlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from rashomon_lab._support.files import digest
from rashomon_lab._support.wording import suggest
from rashomon_lab.datasets.catalog import CATALOG, Contents, Entry, Source
from rashomon_lab.datasets.download import address, download_folder, fetch, root_cause

BUNDLED = Path(__file__).parent / "bundled"
NAMES = tuple(name for name, entry in CATALOG.items() if not entry.aside)
PAPER_LEVELS = 15  # of a category, which gives the widths of the paper's Table 2
_UNREADABLE = (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile, zlib.error)


class DataError(ValueError):
    """A dataset is unknown, missing or damaged."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """One variant of a dataset: `X` (n_rows, n_columns), `y` (n_rows,) of 0/1, and `groups`.

    `groups` holds sex, race and age band, where the data has them. `hash` identifies the values
    and order of `X` and `y`, whatever the platform or the pandas version.
    """

    name: str
    variant: str
    X: pd.DataFrame
    y: np.ndarray
    groups: pd.DataFrame
    hash: str
    max_categories: int | None = PAPER_LEVELS  # for `Encoder`; None reads it as a user's table
    together: pd.Series | None = None  # on X's index: rows with one number are never split apart

    @property
    def label(self) -> str:
        return label(self.name, self.variant)


def label(name: str, variant: str = "official") -> str:
    """The name to print beside a result: "Adult", or "ENEM (stand-in)"."""
    if name not in CATALOG:
        return name
    title = CATALOG[name].title
    return title if variant == "official" else f"{title} ({variant})"


def at_hand(name: str, data_dir: str | Path | None = None) -> bool:
    """Whether a run that did not name this dataset may use it.

    An earlier download does not count, since it would turn a redrawing into hours of training.
    It does for an aside, which is used only where a notebook asks for it.
    """
    downloads = [download_folder()] if _entry(name).aside else []
    return _find(name, _folders(data_dir) + downloads) is not None


def available(data_dir: str | Path | None = None) -> list[str]:
    """Those of `NAMES` that are bundled or have a file in `data_dir`."""
    return [name for name in NAMES if at_hand(name, data_dir)]


def load(
    name: str,
    data_dir: str | Path | None = None,
    download: bool = False,
    sample: int | None | Literal["default"] = "default",
) -> Dataset:
    """Load a dataset from the bundled files, `data_dir` or an earlier download, in that order.

    With `download`, one that is in none of them is fetched from its publisher. ACSIncome and ENEM
    are cut to a fixed sample of 50,000 rows; `sample=None` keeps all rows.
    """
    found = _find(name, _folders(data_dir)) or _find(name, [download_folder()])
    source, (X, y, groups, _) = _open(*found) if found else _download(name, data_dir, download)
    size = _entry(name).sample if sample == "default" else sample
    kept = np.arange(len(X))
    if size is not None and size < len(X):
        # Unlike Generator, RandomState promises the same stream in every NumPy release.
        kept = np.sort(np.random.RandomState(0).permutation(len(X))[:size])
    features = _take(X, kept)
    labels = y.to_numpy(np.int8)[kept]
    members = _take(pd.DataFrame(groups, index=X.index).astype("category"), kept)
    wide = labels.astype(np.int64)  # so that `sum(y)` cannot overflow
    return Dataset(name, source.variant, features, wide, members, _hash(features, labels))


def from_table(name: str, X: Any, y: Any, **options: Any) -> Dataset:
    """A dataset of the labelled rows of a DataFrame or a file, for a `Study`.

    `y` is a column's name, or the labels themselves. `options` are those of `read_table`, such as
    `positive`, `groups`, `id` and `drop`. One person's rows stay on one side of every split.
    """
    from rashomon_lab.reading import read_table

    check_name(name)
    for option in ("time", "weight"):
        if options.get(option) is not None:
            raise DataError(
                f"A study splits its rows at random and counts them alike, so `{option}` would "
                "have no effect. Leave it out, or use `audit`."
            )
    table = read_table(X, y, **options)
    if len(table.classes) > 2:
        raise DataError(
            f"The paper's experiments are for two classes, but {table.target!r} has "
            f"{len(table.classes)}. Set one against the rest with `positive`, or use `audit`."
        )
    if not table.columns:
        raise DataError(f"No column is left to learn from. These were dropped: {table.dropped}.")
    rows = np.flatnonzero(table.labelled)
    features = table.X.reset_index(drop=True)
    members = {group: column.values for group, column in table.groups.items()}
    groups = _take(pd.DataFrame(members, index=table.features.index), rows)
    together = pd.Series(table.together)
    identity = digest(_hash(features, table.y), _hash(groups, table.together), str(features.attrs))
    joined = None if together.is_unique else together
    return Dataset(name, "own", features, table.y.astype(np.int64), groups, identity, None, joined)


def check_name(name: str) -> None:
    """Refuse a name for a user's table that could not name a file, or that the catalog has."""
    if not re.fullmatch(r"[\w-]+", name):
        raise DataError(f"Give {name!r} a new name of letters, digits, _ and -.")
    if name.casefold() in CATALOG:
        raise DataError(f"{name!r} is one of the paper's datasets. Give your table a new name.")


def _entry(name: str) -> Entry:
    if name not in CATALOG:
        raise DataError(f"There is no dataset {name!r}. {suggest(name, NAMES)}")
    return CATALOG[name]


def _folders(data_dir: str | Path | None) -> list[Path]:
    if not data_dir:
        return [BUNDLED]
    folder = Path(data_dir).expanduser()
    if not folder.is_dir():
        raise DataError(f"The data folder {folder.absolute()} does not exist. Check the path.")
    return [BUNDLED, folder]


def _find(name: str, folders: list[Path]) -> tuple[Source, Path] | None:
    places = (
        (source, folder / source.file) for folder in folders for source in _entry(name).sources
    )
    return next(((source, path) for source, path in places if path.is_file()), None)


def _read(source: Source, path: Path) -> Contents:
    rows = source.read(path)
    if (count := len(rows.y) + rows.dropped) < source.rows:
        raise ValueError(
            f"it has {count:,} rows, and the whole has at least {source.rows:,}; "
            "`datasets.from_table` takes a part under a name of your own"
        )
    if rows.y.nunique() != 2:
        raise ValueError("it does not hold rows of both classes")
    return rows


def _open(source: Source, path: Path) -> tuple[Source, Contents]:
    try:
        return source, _read(source, path)
    except _UNREADABLE as error:
        raise DataError(
            f"{path} is damaged or is another file ({_cause(error)}). Replace it with a fresh copy."
        ) from error


def _download(name: str, data_dir: str | Path | None, allowed: bool) -> tuple[Source, Contents]:
    source = _entry(name).sources[0]
    by_hand = f"save {source.url or 'a copy'} as {Path(data_dir or 'DIR', source.file)}"
    by_hand += "" if data_dir else " and pass --data-dir DIR"
    if not source.url:
        raise DataError(f"{label(name)} is not at hand: {by_hand}.")
    if not allowed:
        raise DataError(
            f"{label(name)} is not at hand. Download it by naming it "
            f"(--datasets, or download=True), or {by_hand}."
        )
    try:
        return source, fetch(source, partial(_read, source))
    except _UNREADABLE as error:
        cure = "Try again, or"
        if isinstance(root_cause(error), ssl.SSLCertVerificationError):
            cure = "The server's certificate could not be verified. In a browser,"
        raise DataError(
            f"Could not download {label(name)} from {address(source)} ({_cause(error)}).\n"
            f"{cure} {by_hand}."
        ) from error


def _cause(error: BaseException) -> str:
    return str(root_cause(error)).partition("\n")[0]


def _take(table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    table = table.iloc[rows].reset_index(drop=True)
    for name in table.select_dtypes("category"):
        table[name] = table[name].cat.remove_unused_categories()
    return table


def _hash(X: pd.DataFrame, y: np.ndarray) -> str:
    total = hashlib.sha256(y.tobytes())
    for name, column in X.items():
        levels: list[str] = []
        if not pd.api.types.is_numeric_dtype(column):
            codes, uniques = pd.factorize(column)
            column, levels = pd.Series(codes), [str(level) for level in uniques]
        total.update(json.dumps([name, levels]).encode())
        total.update(column.to_numpy("<f8").tobytes())
    return total.hexdigest()[:16]

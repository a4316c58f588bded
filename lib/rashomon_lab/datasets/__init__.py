"""Find a dataset on this machine and load it. `catalog` says what each one is."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from rashomon_lab.datasets.catalog import CATALOG, Entry, Rows, Source
from rashomon_lab.datasets.download import address, download_folder, fetch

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

    @property
    def label(self) -> str:
        return label(self.name, self.variant)


def label(name: str, variant: str = "official") -> str:
    """The name to print beside a result: "Adult", or "ENEM (stand-in)"."""
    title = _entry(name).title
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
    source, (X, y, groups) = _open(*found) if found else _download(name, data_dir, download)
    size = _entry(name).sample if sample == "default" else sample
    kept = np.arange(len(X))
    if size is not None and size < len(X):
        # Unlike Generator, RandomState promises the same stream in every NumPy release.
        kept = np.sort(np.random.RandomState(0).permutation(len(X))[:size])
    features = _take(X, kept)
    labels = y.to_numpy(np.int8)[kept]
    members = _take(pd.DataFrame(groups, index=X.index).astype("category"), kept)
    return Dataset(name, source.variant, features, labels, members, _hash(features, labels))


def _entry(name: str) -> Entry:
    if name not in CATALOG:
        raise DataError(f"There is no dataset {name!r}. Choose from {', '.join(NAMES)}.")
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


def _read(source: Source, path: Path) -> Rows:
    rows = source.read(path)
    if rows.y.nunique() != 2:
        raise ValueError("it does not hold rows of both classes")
    return rows


def _open(source: Source, path: Path) -> tuple[Source, Rows]:
    try:
        return source, _read(source, path)
    except _UNREADABLE as error:
        raise DataError(
            f"{path} is damaged or is another file ({_cause(error)}). Replace it with a fresh copy."
        ) from error


def _download(name: str, data_dir: str | Path | None, allowed: bool) -> tuple[Source, Rows]:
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
        raise DataError(
            f"Could not download {label(name)} from {address(source)} ({_cause(error)}).\n"
            f"Try again, or {by_hand}."
        ) from error


def _cause(error: BaseException) -> str:
    """The first line of the error at the root of this one."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error).partition("\n")[0]


def _take(table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    table = table.iloc[rows].reset_index(drop=True)
    for name in table.select_dtypes("category"):
        table[name] = table[name].cat.remove_unused_categories()
    return table


def _hash(X: pd.DataFrame, y: np.ndarray) -> str:
    digest = hashlib.sha256(y.tobytes())
    for name, column in X.items():
        levels: list[str] = []
        if not pd.api.types.is_numeric_dtype(column):
            codes, uniques = pd.factorize(column)
            column, levels = pd.Series(codes), [str(level) for level in uniques]
        digest.update(json.dumps([name, levels]).encode())
        digest.update(column.to_numpy("<f8").tobytes())
    return digest.hexdigest()[:16]

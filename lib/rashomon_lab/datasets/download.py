"""Fetch an official file into the download folder, which keeps only files that could be read."""

import os
import ssl
import tempfile
import time
from collections.abc import Callable
from http.client import IncompleteRead
from pathlib import Path
from typing import TypeVar

from rashomon_lab.datasets.catalog import Source

T = TypeVar("T")
PAUSES = (1, 4)  # seconds before each further try
_DROPPED = (
    ConnectionResetError,
    ConnectionAbortedError,
    IncompleteRead,
    ssl.SSLEOFError,
    TimeoutError,
)


def download_folder() -> Path:
    """Where downloads are kept, laid out like a data folder."""
    import pooch

    return Path(os.environ.get("RASHOMON_LAB_DOWNLOADS") or pooch.os_cache("rashomon-lab"))


def address(source: Source) -> str:
    """The publisher's address, or the file's place on a mirror of a data folder."""
    mirror = os.environ.get("RASHOMON_LAB_MIRROR")
    return f"{mirror.rstrip('/')}/{source.file}" if mirror else str(source.url)


def root_cause(error: BaseException) -> BaseException:
    """The error at the bottom of those that were raised on its account."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error


def fetch(source: Source, read: Callable[[Path], T]) -> T:
    """Download a file, keep it only if `read` accepts it, and return what was read.

    Reading is the check, because publishers repack their archives: what is pinned lies inside.
    """
    import pooch

    target = download_folder() / source.file
    target.parent.mkdir(parents=True, exist_ok=True)
    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 16, timeout=60)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, target.name)
        for pause in (*PAUSES, None):
            try:
                downloader(address(source), draft, None)
                break
            except OSError as error:
                if pause is None or not isinstance(root_cause(error), _DROPPED):
                    raise
                time.sleep(pause)
        result = read(draft)
        draft.replace(target)
    return result

"""Write files whole or not at all, and hash what they hold."""

import hashlib
import os
import uuid
from pathlib import Path

import numpy as np


def write_whole(path: Path, content: bytes) -> None:
    """Write beside `path`, then rename, so that a reader finds the old file or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Could not write {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)


def digest(*parts: str | np.ndarray | None) -> str:
    """A short hash of texts and arrays."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            total.update(f"{part.dtype}{part.shape}".encode())
            total.update(np.ascontiguousarray(part).data)
        else:
            total.update(repr(part).encode())
    return total.hexdigest()[:24]

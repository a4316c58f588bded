"""Keep the scores of finished stacks, keyed on the code that trained them."""

import ast
import io
import zipfile
from functools import cache
from pathlib import Path

import numpy as np

import rashomon_lab
from rashomon_lab._support.files import digest, write_whole

Arrays = dict[str, np.ndarray]
_LIB = Path(rashomon_lab.__file__).parents[1]


@cache
def source_digest(module: str, lib: Path = _LIB) -> str:
    """A hash of the code of `module` and of every module of this package that it imports."""
    if not _file(module, lib).is_file():
        raise ModuleNotFoundError(f"The cache is keyed on {module}, which does not exist.")
    trees: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        path = _file(name, lib)
        if name in trees or not name.startswith("rashomon_lab.") or not path.is_file():
            continue
        tree = ast.parse(path.read_bytes())
        trees[name] = ast.dump(tree)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                waiting += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                waiting += [str(node.module), *(f"{node.module}.{a.name}" for a in node.names)]
    return digest(*(trees[name] for name in sorted(trees)))


def _file(module: str, lib: Path) -> Path:
    stem = lib.joinpath(*module.split("."))
    return stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")


class Cache:
    """A disposable folder of arrays by key. An entry that fails its checksum is a miss."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, key: str) -> Arrays | None:
        try:
            with zipfile.ZipFile(self.folder / f"{key}.npz") as entry:
                # Reading a member to its end is what makes zipfile verify its checksum.
                arrays = {n[:-4]: np.load(io.BytesIO(entry.read(n))) for n in entry.namelist()}
            return arrays if str(arrays.pop("key")) == f"{key} {list(arrays)}" else None
        except Exception:  # a damaged archive can fail in any way, and all mean "train it again"
            return None

    def put(self, key: str, arrays: Arrays) -> None:
        content = io.BytesIO()
        np.savez(content, **arrays, key=f"{key} {list(arrays)}")  # type: ignore[arg-type]
        write_whole(self.folder / f"{key}.npz", content.getvalue())

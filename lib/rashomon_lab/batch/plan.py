"""Choose a run's notebooks and the parameters of each, refusing what is wrong before any runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat

from rashomon_lab._support.wording import suggest
from rashomon_lab.study.parameters import ParameterError, assignments, quick_sizes, validate


def select(folder: Path, only: Sequence[str] = ()) -> list[Path]:
    """The notebooks in reading order. `only` names some by number or by part of their name."""
    paths = sorted(folder.glob("[0-9]*.ipynb"))
    if not paths:
        raise ValueError(f"There are no notebooks in {folder}. Install the package again.")
    chosen = set()
    for word in only:
        part = f"{int(word):02}_" if word.isdecimal() else Path(word).stem
        found = [path for path in paths if part in path.stem]
        if not found:
            names = [path.stem for path in paths]
            raise ValueError(f"No notebook matches {word!r}. {suggest(word, names)}")
        chosen.update(found)
    return sorted(chosen) or paths


def declared(path: Path) -> dict[str, Any]:
    """The defaults in a notebook's `parameters` cell."""
    cells = nbformat.read(path, 4).cells
    tagged = [cell.source for cell in cells if "parameters" in cell.metadata.get("tags", [])]
    return assignments("\n".join(tagged))


def distribute(
    paths: Sequence[Path], options: Mapping[str, Any], overrides: Mapping[str, Any]
) -> dict[Path, dict[str, Any]]:
    """Give each notebook the values that it declares. An override must reach at least one."""
    defaults = {path: declared(path) for path in paths}
    known = sorted({name for names in defaults.values() for name in names})
    for name in overrides.keys() - known:
        raise ParameterError(f"No chosen notebook has a parameter {name!r}. {suggest(name, known)}")
    parameters = {}
    for path, own in defaults.items():
        sizes = quick_sizes(own) if options["profile"] == "quick" else {}
        values = {**options, **sizes, **overrides}
        parameters[path] = validate({name: values[name] for name in own if name in values}, own)
    return parameters

"""Check a notebook's parameters, give each its declared type, and start its Study.

papermill only warns of a parameter that a notebook does not declare, and it passes `false` and
YAML's `1e-3` as text. Every notebook therefore calls `start(globals())` before it trains anything.
"""

import ast
import json
import re
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import yaml
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from rashomon_lab import datasets
from rashomon_lab._support import sizes
from rashomon_lab._support.wording import suggest
from rashomon_lab.settings import Settings
from rashomon_lab.study import Study

PAPER_SIZES = {
    "rows": 0,
    "n_models": 10,
    "repetitions": 10,
    "n_trials": 10,
    "epochs": 50,
    "ensemble": 10,
}
QUICK_SIZES = {
    "rows": 6000,
    "n_models": 6,
    "repetitions": 3,
    "n_trials": 3,
    "epochs": 30,
    "ensemble": 5,
}


class ParameterError(ValueError):
    """A parameter is misspelt, or its value is of the wrong type or out of range."""


_STUDY: dict[str, Any] = {
    "profile": Literal["paper", "quick"],
    "out": Annotated[str, Field(min_length=1)],
    "datasets": list[str],
    "data_dir": str,
    **dict.fromkeys(sizes.OF_A_STUDY, int),
    "retrain": bool,
    "device": str,
    "scheduler": str,
}
_TABLE = ("file", "target", "positive", "read_options")
_SETTINGS = {field.name for field in fields(Settings)}


def start(namespace: MutableMapping[str, Any], own_table: bool = False) -> Study:
    """Validate a notebook's parameters in place and return its Study. Pass `globals()`.

    The parameters are the names assigned in the cell that assigns `profile`. Each must have the
    type of its default. The quick profile shrinks the sizes that were not chosen explicitly.
    With `own_table`, the parameters `file`, `target`, `positive` and `read_options` make a dataset,
    which takes the place of the default ones.
    """
    values = resolve(namespace)
    namespace.update(values)
    chosen = {name: values[name] for name in _STUDY if name in values}
    if own_table and any(values.get(name) for name in _TABLE):
        chosen["datasets"] = [_dataset(values), *chosen.get("datasets", [])]
    return Study(**chosen)


def _dataset(values: Mapping[str, Any]) -> datasets.Dataset:
    if not (values.get("file") and values.get("target")):
        raise ParameterError("To use a table of your own, set both `file` and `target`.")
    name = re.sub(r"[^\w-]", "_", Path(values["file"]).stem)
    name = f"my_{name}" if name.casefold() in datasets.CATALOG else name
    options = {"positive": values.get("positive") or None, **values.get("read_options", {})}
    return datasets.from_table(name, values["file"], values["target"], **options)


def resolve(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """The checked value of each parameter, given a kernel's variables and its input history."""
    defaults: dict[str, Any] = {}
    injected: dict[str, Any] = {}
    for source in namespace.get("_ih", []):
        assigned = assignments(source)
        if defaults and source.startswith("# Parameters\n"):  # papermill's heading
            injected = assigned
        elif "profile" in assigned:
            defaults, injected = defaults | assigned, {}
    if not defaults:  # a script has no cells
        defaults = {name: namespace[name] for name in _STUDY if name in namespace}
    given = {name: namespace[name] for name in [*defaults, *injected] if name in namespace}
    values = validate(given, defaults)
    if values.get("profile") == "quick":
        for name, size in quick_sizes(values).items():
            if name not in injected and (
                "profile" in injected or values[name] == PAPER_SIZES[name]
            ):
                values[name] = size
    return values


def quick_sizes(defaults: Mapping[str, Any]) -> dict[str, int]:
    """The quick profile's value for each size among a notebook's defaults."""
    quick = QUICK_SIZES.items()
    return {name: min(defaults[name] or size, size) for name, size in quick if name in defaults}


def assignments(source: str) -> dict[str, Any]:
    """The names that a cell assigns, each with its value, or None if that is no literal."""
    found: dict[str, Any] = {}
    with suppress(SyntaxError):
        for node in ast.parse(source).body:
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    found[name] = None
                    with suppress(ValueError):
                        found[name] = ast.literal_eval(value)  # type: ignore[arg-type]
    return found


def validate(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Return `given` with each value converted to the type of its default, or refuse."""
    values = {}
    for name, value in given.items():
        if name not in defaults:
            raise ParameterError(f"There is no parameter {name!r}. {suggest(name, defaults)}")
        if name not in _STUDY and repr(value) == repr(defaults[name]):
            values[name] = value
            continue
        try:
            kind: Any = _STUDY.get(name) or _type_of(defaults[name])
            if name == "patience" and value in (None, "None"):  # no early stop
                kind, value = None, None
            values[name] = TypeAdapter(kind).validate_python(_as_meant(value, kind))
        except (ValueError, yaml.YAMLError) as error:
            reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
            reason = reason.partition("\n")[0].removeprefix("Value error, ").replace("Input", "it")
            raise ParameterError(f"Parameter {name} is {value!r}, but {reason}.") from None
        if name in sizes.OF_A_STUDY and (why := sizes.fault(values[name], sizes.OF_A_STUDY[name])):
            raise ParameterError(f"Parameter {name} is {value!r}, but {why}.")
        if name in _SETTINGS and not isinstance(values[name], list):
            try:
                Settings.of(**{name: values[name]})
            except ValueError as error:
                raise ParameterError(f"Parameter {error}") from None
    return values


def _type_of(default: Any) -> Any:
    if isinstance(default, list | tuple):
        kinds = {_type_of(item) for item in default} or {str}
        if kinds == {int, FiniteFloat}:
            return list[int | FiniteFloat]
        return list[kinds.pop() if len(kinds) == 1 else Any]  # type: ignore[misc]
    if isinstance(default, float):
        return FiniteFloat
    return Any if default is None else type(default)


def _as_meant(value: Any, kind: Any) -> Any:
    """Undo what a command line does to a value, where pydantic would not."""
    if get_origin(kind) is Annotated:
        kind = get_args(kind)[0]
    if get_origin(kind) is list:
        if isinstance(value, str):
            value = yaml.load(value if value.startswith("[") else f"[{value}]", yaml.BaseLoader)
        items = value if isinstance(value, list | tuple) else [value]
        return [_as_meant(item, get_args(kind)[0]) for item in items]
    if kind in (Any, dict) and isinstance(value, str):
        with suppress(ValueError):
            return json.loads(value)
    if kind is str and (isinstance(value, int | float) or hasattr(value, "__fspath__")):
        return str(value)
    if kind in (int, float) and isinstance(value, bool):
        raise ValueError("it should be a number")
    if kind is int and isinstance(value, str):
        with suppress(ValueError):
            return int(value) if value.isdigit() else float(value)  # "1e3"
    return value

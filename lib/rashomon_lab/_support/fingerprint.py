"""Name a user's code and its parameters by a hash, so that an edit is never served old results."""

import copyreg
import dis
import importlib
import importlib.util
import re
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from rashomon_lab._support.files import digest

_LIBRARIES = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]


def fingerprint(value: Any) -> str:
    """A hash of what `value` would do, which is the same in every process and kernel.

    A user's function or class counts by its compiled code, so comments and its place in a file do
    not matter, and by the defaults, closures, helpers and globals that it uses. An installed
    library's counts by its name and version, and this package's by its name. An object counts by
    its class and its state, except that an estimator given here is taken unfitted, as training
    takes it. A file that the code reads when it runs is not seen.
    """
    if hasattr(value, "get_params") and not isinstance(value, type):
        from sklearn.base import clone

        with suppress(RuntimeError):  # CatBoost, whose parameters `clone` finds to be copies
            value = clone(value)
    return _Walk().hash(value)


def is_ours(value: Any) -> bool:
    """Whether `value` is a named function of this package, which its name identifies."""
    module = getattr(value, "__globals__", {}).get("__name__", "")  # `wraps` fakes `__module__`
    named = isinstance(value, FunctionType) and value.__name__ != "<lambda>"
    return named and module.partition(".")[0] == "rashomon_lab"


class _Walk:
    def __init__(self) -> None:
        self.seen: dict[int, tuple[Any, str]] = {}  # holding each value keeps its id its own

    def hash(self, value: Any) -> str:
        if isinstance(value, np.generic):
            value = value.item()
        if type(value) in (type(None), bool, int, float, complex, str, bytes):
            return digest(repr(value))
        if id(value) not in self.seen:
            self.seen[id(value)] = value, f"cycle {len(self.seen)}"
            self.seen[id(value)] = value, digest(*map(self.hash, self.parts(value)))
        return self.seen[id(value)][1]

    def parts(self, value: Any) -> list[Any]:
        if isinstance(value, ModuleType):
            return [value.__name__, release(value.__name__)]
        if _importable(value) and (library := release(value.__module__)):
            return [value.__module__, value.__qualname__, library]
        if type(value) in (list, tuple):
            return [type(value).__name__, *value]
        if type(value) in (set, frozenset):
            return ["set", *sorted(_Walk().hash(item) for item in value)]
        if isinstance(value, Mapping):
            return [type(value), getattr(value, "__dict__", None), *value.items()]
        match value:
            case np.ndarray():
                plain = value.dtype.kind in "biufc"
                return [value.shape, digest(value) if plain else value.tolist()]
            case CodeType():
                signature = value.co_argcount, value.co_kwonlyargcount, value.co_varnames
                return [value.co_code, value.co_consts, value.co_names, signature]
            case FunctionType() if {"registry", "dispatch"} <= vars(value).keys():
                return [dict(vars(value)["registry"])]  # `singledispatch`, without its cache
            case FunctionType():
                defaults = value.__defaults__, value.__kwdefaults__, vars(value)
                return [value.__code__, defaults, *_used(value)]
            case type():
                return [value.__name__, value.__bases__, *_members(value)]
            case MethodType():
                return [value.__func__, value.__self__]
            case property():
                return [value.fget, value.fset]
            case cached_property():
                return [value.func]
        if "__wrapped__" in dir(value):  # a static method, or a function under `functools.cache`
            return [type(value), value.__wrapped__]
        if type(value).__module__.startswith("scipy.stats") and hasattr(value, "dist"):
            return [type(value.dist), value.args, value.kwds]  # not NumPy's global random state
        if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
            return ["tensor", value.detach().cpu().numpy()]  # its pickle holds an address
        try:
            reduce = copyreg.dispatch_table.get(type(value))
            state = reduce(value) if reduce else value.__reduce_ex__(4)
        except Exception:  # a lock or an open file, say, which pickle may refuse in any way
            return [type(value), getattr(value, "__dict__", None)]
        parts = [state] if isinstance(state, str) else state
        return [type(value), *(list(p) if isinstance(p, Iterator) else p for p in parts)]


def _importable(value: Any) -> bool:
    """Whether its module and name lead back to `value`, as they do not to a lambda or closure."""
    if not callable(value):
        return False
    found = sys.modules.get(getattr(value, "__module__", None) or "")
    for name in str(getattr(value, "__qualname__", "")).split("."):
        found = getattr(found, name, None)
    return found is value


@cache
def release(module: str) -> str:
    """The version of the library that holds `module`, or nothing if it is a user's own."""
    top = module.partition(".")[0]
    if top == "rashomon_lab" or top in sys.builtin_module_names:
        return top
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):  # a notebook's `__main__`
        return ""
    file = spec and (spec.origin or next(iter(spec.submodule_search_locations or []), ""))
    if top == "__main__" or not file:
        return ""
    folder = Path(file).parents[1] if file.endswith("__init__.py") else Path(file).parent
    installed = any(map(folder.is_relative_to, _LIBRARIES)) or any(folder.glob("*.dist-info"))
    if not (installed or file == "frozen"):
        return ""
    if top in sys.stdlib_module_names:
        return "python"
    try:
        return version(top)
    except PackageNotFoundError:  # scikit-learn, say, which is imported under another name
        return str(getattr(importlib.import_module(top), "__version__", ""))


def _members(owner: type) -> list[tuple[str, Any]]:
    """A class's methods and constants, without what Python notes about it or about its place."""
    return [
        (name, member)
        for name, member in sorted(vars(owner).items())
        if name != "_abc_impl" and not (name.startswith("__") and not callable(member))
    ]


def _used(function: FunctionType) -> Iterator[Any]:
    """The values that a function takes from its closure, its globals and a user's modules."""
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # the variable has no value yet
            values.append(cell.cell_contents)
    names, texts = [], list(function.__defaults__ or ())
    if not release(function.__globals__.get("__name__", "__main__")):
        for step in _steps(function.__code__):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                values.append(function.__globals__.get(step.argval))
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
                names.append(step.argval)
            elif step.opname == "LOAD_CONST" and isinstance(step.argval, str):
                texts.append(step.argval)
            elif step.opname == "IMPORT_NAME":
                with suppress(ImportError):
                    package = function.__globals__.get("__package__")
                    name = _imported(step.argval, package)
                    values.append(release(name) or importlib.import_module(name))
        for text in [own for own in (*texts, *values) if isinstance(own, str)]:
            named = re.findall(r"@(\w+)", text)  # as in pandas' `eval` and `query`
            values += map(function.__globals__.get, named)
    opened = set()
    for value in values:  # the list grows, since `helpers.loss` may lie in a further module
        if isinstance(value, ModuleType) and value not in opened and not release(value.__name__):
            opened.add(value)
            values += [vars(value)[name] for name in names if name in vars(value)]
        yield value


def _imported(name: str, package: str | None) -> str:
    """The full name of an import inside a function, which may be relative to its package."""
    if package and not (name and importlib.util.find_spec(name.partition(".")[0])):
        return f"{package}.{name}".rstrip(".")
    return name


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _steps(inner)

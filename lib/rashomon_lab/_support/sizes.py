"""The whole numbers that size a run, checked alike wherever they are given."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

_KINDS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "count": (lambda n: n >= 1, "a whole number, 1 or more"),
    "n_models": (lambda n: n >= 2, "a whole number, 2 or more, since one model cannot disagree"),
    "seed": (lambda n: n >= 0, "a whole number, 0 or more"),
    "rows": (lambda n: n == 0 or n >= 100, "a whole number, 100 or more, or 0 for all rows"),
    "jobs": (lambda n: n != 0, "a number of workers, or -1 for every core"),
}
OF_A_STUDY = {name: name for name in ("rows", "n_models", "seed", "jobs")}
OF_A_STUDY |= dict.fromkeys(("repetitions", "n_trials", "epochs", "ensemble"), "count")


def fault(value: Any, kind: str) -> str:
    """What is wrong with a size of this kind, in words that can follow "but", or else nothing."""
    allowed, needed = _KINDS[kind]
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    fits = allowed(value) if whole else kind == "jobs" and value is None
    return "" if fits else f"it must be {needed}"


def check(name: str, value: Any, kind: str, option: str = "") -> None:
    """Refuse a size by its `name`, and by the `option` that sets it on the command line."""
    if reason := fault(value, kind):
        raise ValueError(f"{name}={value!r}{f' ({option})' if option else ''}, but {reason}.")

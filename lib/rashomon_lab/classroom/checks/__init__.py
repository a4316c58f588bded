"""The exercises' checks, one module for each notebook.

A check prints "Correct." or raises `NotYet`, which says what is wrong and not what is right. The
source holds no solution either: it tests properties and small cases, or asks the library.

What passes must also work in the notebook's later cells, so a check calls a function as they do.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, field
from functools import wraps
from inspect import signature
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

BLANK = "Replace each `...` with your answer."


class NotYet(AssertionError):
    """An answer is missing or wrong."""

    def _render_traceback_(self) -> list[str]:
        """What Jupyter shows, in place of a traceback through the check."""
        return [f"Not yet. {self}"]


@dataclass
class _Attempt:
    """One run of a check."""

    seed: int
    closed: Sequence[str]
    results: list[Any] = field(default_factory=list)  # what the student's function returned


_ATTEMPT: ContextVar[_Attempt] = ContextVar("attempt")


def task(
    closed: Sequence[str] = (), returns: tuple[type, ...] = (object,), parts: bool = False
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Make a check refuse a blank, and say so when it has no complaint.

    `closed` names the library's modules or functions that would do the student's work. `returns`
    is what the notebook's later cells need from the student's function. With `parts`, the check
    sees the blanks, and judges the rest. The check gains an option `seed`, which picks its cases.
    """

    def decorate(check: Callable[..., None]) -> Callable[..., None]:
        @wraps(check)
        def checked(*answers: Any, seed: int = 0) -> None:
            need(parts or all(answer is not ... for answer in answers), BLANK)
            _ATTEMPT.set(attempt := _Attempt(seed, [f"rashomon_lab.{name}." for name in closed]))
            check(*answers)
            for result in attempt.results:
                need(
                    isinstance(result, returns),
                    f"Your values are right, but they are in a {type(result).__name__}. "
                    "The cells below need a NumPy array: return `np.array(...)` of them.",
                )
            print("Correct.")

        return checked

    return decorate


def generator() -> np.random.Generator:
    """The source of a check's cases. Students see those of seed 0, and `grade` draws others."""
    return np.random.default_rng(_ATTEMPT.get().seed)


def unseen() -> bool:
    """Whether the cases are others than those that a student could try."""
    return _ATTEMPT.get().seed != 0


def each_blank(**parts: tuple[Any, Callable[[Any], None]]) -> None:
    """Judge each (answer, judge) that is filled in, so that none has to wait for another."""
    right, complaints = [], []
    for name, (answer, judge) in parts.items():
        try:
            need(answer is not ..., "Replace `...` with your answer.")
            judge(answer)
            right.append(f"`{name}` is right.")
        except NotYet as complaint:
            complaints.append(f"`{name}`: {complaint}")
    need(not complaints, "\n".join([*complaints, *right]))


def need(condition: Any, complaint: str) -> None:
    if not condition:
        raise NotYet(complaint)


def call(function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """What a student's function returns. It gets copies, and its errors keep their traceback."""
    attempt, copies = _ATTEMPT.get(), deepcopy(arguments)
    closed, borrowed = tuple(attempt.closed), []
    try:
        if named:
            signature(function).bind(*arguments, **named)
    except TypeError:
        raise NotYet("Keep the `def` line as it was. The cells below rely on it.") from None

    def watch(frame: FrameType, event: str, _: Any) -> None:
        if event == "call":
            name = f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}."
            if name.startswith(closed):
                borrowed.append(name.removesuffix("."))
                sys.setprofile(None)

    before = sys.getprofile()
    sys.setprofile(watch if closed else before)  # sees a call under any alias
    try:
        result = function(*copies, **named)
    finally:
        sys.setprofile(before)
    if borrowed:
        raise NotYet(f"Your function calls `{borrowed[0]}`. The task is to do that work yourself.")
    need(
        result is not None and result is not ...,
        "Your function returns nothing. Replace `...` with code that ends in `return`.",
    )
    need(
        all(map(_same, arguments, copies)),
        "Your function changes what it is given, and the cells below still need that. "
        "Work on a copy, and avoid `-=` or `.sort()` on an argument.",
    )
    attempt.results.append(result)
    return result


def _same(given: Any, after: Any) -> bool:
    if hasattr(given, "detach"):
        given, after = given.detach(), after.detach()
    return bool(np.array_equal(given, after))


def numbers(answer: Any, shape: tuple[int, ...] = (), meaning: str = "one number") -> np.ndarray:
    """The answer as finite numbers of the given shape."""
    need(not isinstance(answer, str), f"Your answer is a str. Give {meaning}.")
    try:
        values = np.asarray(answer, dtype=float)
    except (TypeError, ValueError):
        raise NotYet(f"Your answer is a {type(answer).__name__}. Give {meaning}.") from None
    need(
        values.shape == shape,
        f"Your answer has shape {values.shape}. Give {meaning}: here, shape {shape}.",
    )
    need(np.isfinite(values).all(), "Your answer holds NaN or infinity.")
    return values


def close(first: ArrayLike, second: ArrayLike, tolerance: float = 1e-6) -> bool:
    return bool(np.allclose(first, second, rtol=0, atol=tolerance))


def compare(
    answer: ArrayLike,
    right: ArrayLike,
    otherwise: str,
    mistakes: Mapping[str, ArrayLike] | None = None,
    tolerance: float = 1e-6,
) -> None:
    """Complain unless `answer` is `right`. `mistakes` maps a diagnosis to what that slip gives."""
    if not close(answer, right, tolerance):
        found = (why for why, slip in (mistakes or {}).items() if close(answer, slip, tolerance))
        raise NotYet(next(found, otherwise))

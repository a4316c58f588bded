"""Tell a target of several classes from a measurement, and a class from a mistyped label."""

import re
from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading.text import FLAGS, fold, quoted

MOST_CLASSES = 30
LEAST_ROWS = 10
_MOST_FRACTIONS = 10  # as many as a rating in half stars has
_GRADE = re.compile(r"[abcivx]+")  # AA and AAB, or II and III, are no slips


class DoubtfulClassWarning(UserWarning):
    """An estimator was given a class that is very small, or that looks like a mistyped label."""


def in_order(names: Mapping[str, str], cells: pd.Series) -> list[str]:
    """The keys of the classes' `names`: in the column's own order, by size, or else as text."""
    ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered
    given = {fold(str(name)): k for k, name in enumerate(cells.cat.categories if ordered else ())}
    sizes = dict(zip(names, np.nan_to_num(_numbers(list(names.values())), nan=np.inf), strict=True))
    return sorted(names, key=lambda key: (given.get(fold(names[key]), 0), sizes[key], key))


def doubt_about(
    classes: Sequence[Any], y: NDArray, positive: int | None = None, rare: bool = False
) -> str | None:
    """What is wrong with three or more classes, and the cure, in words that follow their column's.

    `y` holds each row's place in `classes`. With a `positive` class, the others are only its rest,
    and may be small. With `rare`, any may be.
    """
    names, counts = [str(name) for name in classes], np.bincount(y, minlength=len(classes))
    order = np.argsort(-counts, kind="stable")

    def counted(places: Any) -> str:
        listed = [f"{quoted([names[k]])}: {counts[k]:,}" for k in places[:6]]
        return ", ".join(listed) + f" and {len(places) - 6:,} more" * (len(places) > 6)

    has, numbers = f"has {len(names):,} values ({counted(order)})", _numbers(names)
    limit = _MOST_FRACTIONS if (numbers % 1 > 0).any() else MOST_CLASSES
    if len(names) > limit and np.isfinite(numbers).mean() > 0.9:
        return (
            f"{has}, which look continuous. Cut them into 2 to {MOST_CLASSES} bands, "
            "or name another target."
        )
    if len(names) > MOST_CLASSES:
        return (
            f"{has}, but at most {MOST_CLASSES} classes are supported. "
            "Merge some, or name another target."
        )
    if pair := misspelt(names, counts):
        wrong, right = (quoted([names[k]]) for k in pair)
        return (
            f"{has}, and {wrong} looks like another spelling of {right}. "
            "Correct it or, if it is a class of its own, rename it."
        )
    if np.isfinite(numbers).sum() == len(names) - 1 > 2:
        (k,) = np.flatnonzero(~np.isfinite(numbers))
        if not re.search(r"\d\s*(\+|[a-z]{2})|[<>≤≥]", fold(names[k])) and 100 * counts[k] < len(y):
            return f"{has}, all numbers but {counted([k])}. Correct it, or leave those cells empty."
    small = [k for k in order if counts[k] < LEAST_ROWS and not rare]
    if small and (positive is None or positive in small or len(names) - len(small) < 3):
        return (
            f"{has}, but a class needs {LEAST_ROWS} rows. Too rare: {counted(small)}. Correct what "
            "is mistyped, merge rare classes, or leave their cells empty."
        )
    return None


def misspelt(names: Sequence[str], counts: NDArray) -> tuple[int, int] | None:
    """The places of a label that looks like another spelling of a commoner one, and of that one."""
    flags = all(fold(name) in FLAGS for name in names)
    for k, twin in permutations(np.argsort(-counts, kind="stable")[::-1], 2):
        a, b = fold(names[k]), fold(names[twin])
        same = FLAGS[a] == FLAGS[b] if flags else _joined(a) == _joined(b)
        far_rarer = 5 * counts[k] <= counts[twin]
        if same or (2 * counts[k] <= counts[twin] and one_slip(a, b, plain=not far_rarer)):
            return k, twin
    return None


def _numbers(names: Sequence[str]) -> NDArray[np.float64]:
    texts = pd.Series(names, dtype=object).str.replace(",", ".")
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _joined(name: str) -> str:
    return re.sub(r"(?<=[^\W\d_])[\s_-]+(?=[^\W\d_])", "", name)


def one_slip(a: str, b: str, plain: bool = False) -> bool:
    """Whether one word differs, by a letter that was added, dropped, changed or swapped.

    A `plain` slip is in a long word, and not where real names tend to differ: at the start
    (atypical, Ireland) or in a closing letter that may be a grade (gradeD, stageIII).
    """
    words = [re.findall(r"[^\W\d_]+|\S", name) for name in (a, b)]
    differ = [pair for pair in zip(*words, strict=False) if pair[0] != pair[1]]
    if len(words[0]) != len(words[1]) or len(differ) != 1:
        return False
    short, long = sorted(differ[0], key=len)
    if len(long) < 3 or _GRADE.fullmatch(short + long):
        return False
    at = next(k for k, letter in enumerate(long) if short[k : k + 1] != letter)
    closing = at == len(long) - 1 and (len(short) == len(long) or _GRADE.fullmatch(long[at]))
    if plain and (len(long) < 6 or at < 2 or closing):
        return False
    swapped = long[at : at + 2][::-1] + long[at + 2 :]
    return (
        short[at:] in (long[at + 1 :], swapped)
        or short[at + 1 :] == long[at + 1 :]
        and len(short) == len(long)
    )

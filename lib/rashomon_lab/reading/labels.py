"""Read the target column as classes and, if there are two, choose the positive one."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading.classes import doubt_about, in_order
from rashomon_lab.reading.text import FLAGS, NO_VALUE, distinct, fold, quoted, tidy

UNLABELLED = -1
_AFFIRMATIVE = [word for word, value in FLAGS.items() if value]
_ALWAYS = ("1", "true", "yes")


class Labels(NamedTuple):
    """Each row's place in `classes`, or UNLABELLED for a gap. Of two, the positive is second."""

    values: NDArray[np.int8]
    positive: str  # with more than two classes, this and `negative` are ""
    negative: str
    classes: tuple[str, ...]


def read_labels(cells: pd.Series, positive: object = None, rare: bool = False) -> Labels:
    """Labels that differ only in case, spaces or a final full stop are the same label.

    Of more than two classes, `positive` sets one against the rest. With `rare`, a class may be
    small, as among a model's decisions.
    """
    codes, texts = distinct(cells)
    counts, names = _tally(codes, texts)
    if len(counts) < 2:
        raise ValueError(_too_few(str(cells.name), list(names.values())))
    if len(counts) > 2:
        classes = tuple(names[key] for key in in_order(names, cells))
        values = places_among(texts, classes)[codes]
        one = None if positive is None else int(places_among([str(positive)], classes)[0])
        if doubt := doubt_about(classes, values[values >= 0], one, rare):
            raise ValueError(f"Column {cells.name!r} {doubt}")
        if positive is None:
            return Labels(values.astype(np.int8), "", "", classes)
    if positive is None:
        chosen = usual_positive(counts)
    elif (chosen := _key(str(positive))) not in counts:
        raise ValueError(
            f"Column {cells.name!r} has no value {str(positive)!r} (--positive). "
            f"Choose from {quoted(names.values())}."
        )
    rest = counts.keys() - {chosen}
    places = dict.fromkeys(rest, 0) | {chosen: 1}
    sides = np.array([places.get(_key(text), UNLABELLED) for text in texts], dtype=np.int8)
    yes, no = names[chosen], names[rest.pop()] if len(rest) == 1 else f"not {names[chosen]}"
    return Labels(sides[codes], yes, no, (no, yes))


def _tally(codes: NDArray, texts: list[str]) -> tuple[Counter[str], dict[str, str]]:
    """Each label's number of rows and its commonest spelling, by its key."""
    counts: Counter[str] = Counter()
    names: dict[str, str] = {}
    plain = {_key(text) for text in texts if fold(text) not in NO_VALUE}
    # Beside a single other value, "-" is the opposite of "+", and "NA" a region.
    lone = len(plain) == 1 and not plain & FLAGS.keys()
    gaps = NO_VALUE - {"-", "na"} if lone else NO_VALUE
    for count, text in sorted(zip(-np.bincount(codes), texts, strict=True)):
        if fold(text) not in gaps:
            counts[_key(text)] -= count
            names.setdefault(_key(text), _spelling(text))
    return counts, names


def classes_of(cells: pd.Series) -> tuple[str, ...]:
    """The labels in order, with no check that they are sound."""
    _, names = _tally(*distinct(cells))
    return tuple(names[key] for key in in_order(names, cells))


def places_among(texts: Iterable[str], classes: Sequence[str]) -> NDArray[np.intp]:
    """Each text's place among `classes`, however it is spelt, or UNLABELLED if it is none."""
    places = {_key(name): k for k, name in enumerate(classes)}
    return np.array([places.get(_key(text), UNLABELLED) for text in texts], dtype=np.intp)


def usual_positive(counts: Mapping[Any, int]) -> Any:
    """The label to flag, given each one's count: 1, true, yes or Y, or else the rarer."""
    by_key = {_key(str(label)): label for label in counts}
    rarer = min(sorted(counts, reverse=True), key=counts.__getitem__)
    denied = any(FLAGS.get(key) == 0 for key in by_key)  # T is true beside F, but not beside C
    yes = [key for key in _AFFIRMATIVE if key in by_key and (denied or key in _ALWAYS)]
    return by_key[yes[0]] if yes else rarer


def _spelling(text: str) -> str:
    return re.sub(r"(?<=\d)[.,]0{1,2}$| ?\.$", "", tidy(text))


def _key(text: str) -> str:
    return fold(_spelling(text)).replace(" ", "")


def _too_few(target: str, values: list[str]) -> str:
    held = f"only one value, {quoted(values)}" if values else "no values"
    return (
        f"Column {target!r} has {held}, but an outcome needs two. "
        "Name another --target, or add rows with each outcome."
    )

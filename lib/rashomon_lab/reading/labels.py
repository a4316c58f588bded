"""Read the target column as two classes, and choose the positive one."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading.text import FLAGS, NO_VALUE, distinct, fold, quoted, tidy

UNLABELLED = -1
_AFFIRMATIVE = [word for word, value in FLAGS.items() if value]
_ALWAYS = ("1", "true", "yes")


class Labels(NamedTuple):
    """1 for the positive class, 0 for the other and UNLABELLED for a gap, and the two names."""

    values: NDArray[np.int8]
    positive: str
    negative: str


def read_labels(cells: pd.Series, positive: object = None) -> Labels:
    """Labels that differ only in case, spaces or a final full stop are the same label."""
    codes, texts = distinct(cells)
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
    if len(counts) != 2:
        raise ValueError(_not_two(str(cells.name), [names[key] for key, _ in counts.most_common()]))
    if positive is None:
        chosen = usual_positive(counts)
    elif (chosen := _key(str(positive))) not in counts:
        raise ValueError(
            f"Column {cells.name!r} has no value {str(positive)!r} (--positive). "
            f"Choose from {quoted(names.values())}."
        )
    (other,) = counts.keys() - {chosen}
    values = [{chosen: 1, other: 0}.get(_key(text), UNLABELLED) for text in texts]
    return Labels(np.array(values, dtype=np.int8)[codes], names[chosen], names[other])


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


def _not_two(target: str, values: list[str]) -> str:
    if len(values) > 2:
        return (
            f"Column {target!r} has {len(values):,} values ({quoted(values)}), but an audit needs "
            "exactly two. Name another --target, or merge these values into two."
        )
    held = f"only one value, {quoted(values)}" if values else "no values"
    return (
        f"Column {target!r} has {held}, but an audit needs two. "
        "Name another --target, or add rows with each outcome."
    )

"""Write a notebook's findings from its results, so that they stay true when parameters change."""

from collections.abc import Iterable

import pandas as pd
from IPython.display import Markdown, display


def say(*sentences: str) -> None:
    """Show the sentences as one paragraph of Markdown."""
    display(Markdown(" ".join(sentence for sentence in sentences if sentence)))


def listing(names: Iterable[object], none: str = "no dataset") -> str:
    """`A, B and C`, with each name once."""
    *most, last = list(dict.fromkeys(map(str, names))) or [none]
    return f"{', '.join(most)} and {last}" if most else last


def extent(values: Iterable[float], spec: str = ".3f") -> str:
    """`0.010 to 0.030`, or one number if both ends print alike."""
    known = pd.Series(list(values), dtype=float).dropna()
    if known.empty:
        return "not measurable"
    return " to ".join(dict.fromkeys(f"{end:{spec}}" for end in (known.min(), known.max())))


def direction(changes: pd.DataFrame, name: str = "data", link: str = "on") -> str:
    """Where the intervals of `tables.paired` lie: `lower on A; not clearly different on B`."""
    lower, higher = changes["high"] < 0, changes["low"] > 0
    unknown = changes["low"].isna()
    groups = {
        "lower": lower,
        "higher": higher,
        "not clearly different": ~(lower | higher | unknown),
        "without an interval": unknown,
    }
    parts = (f"{how} {link} {listing(changes[name][at])}" for how, at in groups.items() if at.any())
    return "; ".join(parts)

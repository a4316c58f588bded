"""Read each model's column as scores or decisions, and refuse by name a column that is neither."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from rashomon_lab.reading import screening
from rashomon_lab.reading.labels import Labels, read_labels
from rashomon_lab.reading.text import FLAGS, NO_VALUE, distinct, fold, place, quoted

_OUTCOME = re.compile(
    r"(y|true|actual|ground)?[ _.]?(y|true|test|truth|label|target|outcome|actual)s?"
)
_SAMPLE = 20_000  # rows, which show well enough whether two columns rise together
_OTHERWISE = "If it is no model, name it with --id, --target or --group, or else with --drop."


class Answers(NamedTuple):
    """What the models say, and the names of the two classes where those are known."""

    scores: np.ndarray  # (n_models, n_rows) in [0, 1]; a decision is 0 or 1
    scored: np.ndarray  # (n_models,): whether a model gave scores
    positive: str | None
    negative: str | None


def read_answers(
    columns: Mapping[str, pd.Series], labels: Labels | None, positive: object
) -> Answers:
    """`columns` hold floats or categories. Decisions are flags or the labels of the target."""
    few = {name: found for name, cells in columns.items() if (found := _few_values(cells))}
    classes = (labels.positive, labels.negative) if labels else _classes(few, columns, positive)
    scores, scored, faults = [], [], {}
    for name, cells in columns.items():
        values = _decisions(*few[name], *classes) if name in few else None
        scored.append(values is None)
        if values is None and cells.dtype.kind == "f":
            values = cells.to_numpy()
        if values is None or not 0 <= values.min() <= values.max() <= 1:
            faults[name] = cells, values
        elif not (labels or scored[-1]) and _OUTCOME.fullmatch(fold(name)):
            raise ValueError(
                f"Column {name!r} looks like the true outcome, and not like a model. Name it with "
                "--target or --drop, or give it another name if it is a model."
            )
        scores.append(values)
    if faults:
        first, *others = faults
        also = f" Nor can {quoted(others)} be read as {'models' if others[1:] else 'a model'}."
        raise ValueError(f"Column {first!r} {_fault(*faults[first])}{also * bool(others)}")
    return Answers(np.array(scores, dtype=float), np.array(scored), *classes)


def doubts(
    names: list[str], read: Answers, labels: Labels | None, baseline: str | None
) -> dict[str, str]:
    """The columns that a model could have written, but that look like something else, and why.

    Scores that all rank the outcome backwards are refused: they are those of the other class.
    """
    rows = slice(None, None, -(-read.scores.shape[1] // _SAMPLE))
    sample, found = read.scores[:, rows], {}
    for k in np.flatnonzero(read.scored[1:] & read.scored[:-1]):
        if np.abs(sample[k] + sample[k + 1] - 1).max() < 0.002 < np.ptp(sample[k]):
            raise ValueError(
                f"Columns {quoted(names[k : k + 2])} add up to 1, as one model's scores of the two "
                "classes do. Leave out that of the negative class with --drop."
            )
    if labels is None and (~read.scored).sum() == 1:
        found[names[read.scored.argmin()]] = "lone decisions"
        found.pop(baseline or "", None)
    if len(names) > 2 and sample.shape[1] >= 50:
        alike = correlations(sample)
        np.fill_diagonal(alike, 0)
        closest = alike.max(axis=1)
        odd = closest < np.median(closest) - 0.4
        found |= {name: "unlike" for name, own in zip(names, odd, strict=True) if own}
    if labels is not None and (known := labels.values[rows] >= 0).sum() >= 50:
        y = labels.values[rows][known]
        with_outcome = correlations(np.vstack([y, sample[:, known]]))[0, 1:]
        backwards = with_outcome < -4 / np.sqrt(len(y))
        if read.scored.any() and backwards[read.scored].all():
            raise ValueError(
                f"The scores are lower where the outcome is {labels.positive!r}, so they seem to "
                f"be those of {labels.negative!r}. Say --positive {labels.negative!r}, or give the "
                f"scores of {labels.positive!r}."
            )
        for name, own, back in zip(names, with_outcome, backwards, strict=True):
            found |= {name: "backwards"} if back else {name: "perfect"} if own > 0.999 else {}
    return found


def correlations(columns: np.ndarray) -> np.ndarray:
    """(n, n_rows) -> (n, n), with 0 for a column that never varies."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num(np.corrcoef(columns))


def _few_values(cells: pd.Series) -> tuple[np.ndarray, list[str]] | None:
    """A column's `distinct` values, unless it plainly holds more than decisions."""
    return distinct(cells) if cells.iloc[:1000].nunique() <= 6 >= cells.nunique() else None


def _classes(
    few: dict[str, tuple[np.ndarray, list[str]]], columns: Mapping[str, pd.Series], positive: object
) -> tuple[str | None, str | None]:
    """With no target, two words are classes if every column uses them, or `positive` is one."""
    words = [name for name, (_, texts) in few.items() if not {*map(fold, texts)} <= {*FLAGS, ""}]
    if positive is None:
        words = [name for name in words if columns[name].dtype.kind != "f"]
    if words and (positive is not None or len(words) == len(columns)):
        said = pd.Series(np.concatenate([np.take(few[n][1], few[n][0][:_SAMPLE]) for n in words]))
        with suppress(ValueError):
            words = words[:1] if read_labels(said).positive else words
        if len(words) == 1 and said.nunique() > 1:
            found = read_labels(said.rename(words[0]), positive)
            if found.positive:
                return found.positive, found.negative
    return None if positive is None else str(positive), None


def _decisions(
    codes: np.ndarray, texts: list[str], positive: str | None, negative: str | None
) -> np.ndarray | None:
    """1 for the positive class, 0 for the other and NaN for a gap, or None for other values."""
    if negative is not None:
        with suppress(ValueError):
            found = read_labels(pd.Series([positive, negative, *texts]), positive).values[2:]
            return np.where(found < 0, np.nan, found)[codes]
    if not all(fold(text) in FLAGS or fold(text) in NO_VALUE for text in texts):
        return None
    flags = np.array([FLAGS.get(fold(text), np.nan) for text in texts], dtype=float)
    denies = FLAGS.get(fold(positive or "")) == 0 and fold(negative or "1") in FLAGS
    return (1 - flags if denies else flags)[codes]


def _fault(cells: pd.Series, values: np.ndarray | None) -> str:
    """What is wrong with a column, and the cure."""
    if values is None:
        shown = f" such as {quoted(cells.cat.categories.astype(str), 3)}"
        shown *= len(cells.cat.categories) <= 6 and not screening.is_named_id(str(cells.name))
        return (
            f"holds text{shown}, but a model's column holds scores from 0 to 1, or decisions: 0 "
            f"and 1, TRUE and FALSE, or the labels of the target or of --positive. {_OTHERWISE}"
        )
    gaps = np.isnan(values)
    low, high = (0, 1) if gaps.all() else (np.nanmin(values), np.nanmax(values))
    if low >= 0 and high <= 1:
        return (
            f"has no score or decision on {place(cells, int(gaps.argmax()))} ({gaps.sum():,} in "
            "all), but every model must answer for every row. Fill or remove those rows, or leave "
            "the column out with --drop."
        )
    outside = np.flatnonzero((values < 0) | (values > 1))
    if len(outside) <= len(values) / 100:
        return (
            f"has {values[outside[0]]:.12g} on {place(cells, int(outside[0]))}, but scores lie "
            "from 0 to 1. Mend such values, or leave the column out with --drop."
        )
    cure = "If it holds percentages, divide them by 100. " * bool(low >= 0 and high <= 100)
    if low < 0:
        cure = "If it holds logits, turn each x into 1 / (1 + exp(-x)). "
    if cells.nunique() <= 2:
        cure = "If it holds decisions, name the one that flags a row with --positive. "
    if screening.is_named_id(str(cells.name)):
        cure = ""
    return f"runs from {low:.6g} to {high:.6g}, but scores lie from 0 to 1. {cure}{_OTHERWISE}"

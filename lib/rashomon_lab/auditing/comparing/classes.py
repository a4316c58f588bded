"""Read models' columns that hold the labels of more than two classes."""

from collections.abc import Mapping
from itertools import permutations

import numpy as np
import pandas as pd

from rashomon_lab.reading.classes import LEAST_ROWS, MOST_CLASSES, doubt_about, misspelt, one_slip
from rashomon_lab.reading.labels import Labels, classes_of, places_among, read_labels
from rashomon_lab.reading.text import FLAGS, NO_VALUE, distinct, fold, place, quoted

Places = dict[str, np.ndarray]  # by model: each row's place among the classes
Values = dict[str, tuple[np.ndarray, list[str]]]  # by model: its `distinct` values


def read_classes(
    columns: Mapping[str, pd.Series],
    outcome: pd.Series | None,
    labels: Labels | None,
    positive: object,
) -> tuple[tuple[str, ...], Places]:
    """The classes, if there are more than two, and the decisions of the columns that name them.

    They are those of the target or, with none, the labels that the columns have in common.
    """
    held = {name: distinct(cells) for name, cells in columns.items() if _may_be_labels(cells)}
    flags = all(fold(text) in {*FLAGS, *NO_VALUE} for _, texts in held.values() for text in texts)
    several = labels is not None and not labels.positive
    worded = sum(sum(text[:1].isalpha() for text in _spelt(own)) > 2 for _, own in held.values())
    scored = positive is None and len(held) < len(columns) and (labels is not None or worded < 2)
    if not several and (flags or scored):
        return (), {}
    if outcome is not None:
        classes = read_labels(outcome, rare=positive is not None).classes
    else:
        classes = _in_common(held)
    if len(classes) < 3:
        return (), {}
    if positive is None and (others := [name for name in columns if name not in held]):
        raise ValueError(
            f"There are {len(classes)} classes, so each model's column must hold labels, "
            f"but {quoted(others)} cannot. For scores of one class, name it with --positive. Name "
            "what is no model with --id or --group, or else with --drop."
        )
    found = {}
    for name, (codes, texts) in held.items():
        found[name] = places_among(texts, classes).astype(np.int16)[codes]
        if (stray := found[name] < 0).any():
            text = texts[codes[row := int(stray.argmax())]]
            raise ValueError(
                f"Column {name!r} has {quoted([text]) if text else 'no value'} on "
                f"{place(columns[name], row)}, but every model must give each row one of "
                f"{quoted(classes)}. Mend such rows or, if the column is no model, name it with "
                "--group or --drop."
            )
    if outcome is None:
        _check_labels(found, classes)
    return classes, {name: own.astype(np.int8) for name, own in found.items()}


def _check_labels(places: Places, classes: tuple[str, ...]) -> None:
    """With no target to vouch for the labels, refuse those that look like mistakes."""
    if len(classes) <= MOST_CLASSES and (slip := _slip(places, classes)):
        raise ValueError(
            f"{slip}. Correct it or, if it is a class, give the true labels with --target."
        )
    if doubt := doubt_about(classes, np.concatenate([*places.values()]), rare=True):
        raise ValueError(f"The table of the models' labels {doubt}")


def _slip(places: Places, classes: tuple[str, ...]) -> str | None:
    """Which columns have a label that stands in for another, or that hardly any row gets."""
    counts = np.array([np.bincount(own, minlength=len(classes)) for own in places.values()])
    says, totals, few = counts > 0, counts.sum(axis=0), min(LEAST_ROWS, counts[0].sum() / 10)

    def has(k: int) -> str:
        names = [name for name, own in zip(places, says[:, k], strict=True) if own]
        who = f"column {quoted(names)} has" if len(names) == 1 else f"columns {quoted(names)} have"
        return f"Only {who} {quoted([classes[k]])}"

    # A model may never choose a class. But if it then has one that the rest lack, it renamed it.
    suspects = np.lexsort((says[0], says.sum(axis=0)))
    for k, usual in permutations(suspects, 2):
        in_place = (says[:, k] != says[:, usual]).all() and totals[[k, usual]].min() >= few
        apart = not (says[:, k] & says[:, usual]).any()
        if in_place or (apart and one_slip(fold(classes[k]), fold(classes[usual]), plain=True)):
            return f"{has(k)}, and never {quoted([classes[usual]])}, which other columns have"
    if pair := misspelt(classes, totals):
        return f"{has(pair[0])}, which looks like another spelling of {quoted([classes[pair[1]]])}"
    for k in suspects:
        if says[:, k].sum() == 1 and totals[k] < few:
            return f"{has(k)}, in {totals[k]} of its rows"
    return None


def against_the_rest(
    classes: tuple[str, ...], places: Places, positive: object
) -> dict[str, pd.Series]:
    """The same columns as decisions between the `positive` class and the rest."""
    if not classes:
        return {}
    (chosen,) = places_among([str(positive)], classes)
    if chosen < 0:
        raise ValueError(
            f"No class is {str(positive)!r} (--positive). Choose from {quoted(classes)}."
        )
    sides = [f"not {classes[chosen]}", classes[chosen]]
    return {
        name: pd.Series(pd.Categorical.from_codes(1 * (own == chosen), sides), name=name)
        for name, own in places.items()
    }


def doubts(places: Places, labels: Labels | None) -> dict[str, str]:
    """The columns that may be the outcome itself."""
    if labels is None or (known := labels.values >= 0).sum() < 50:
        return {}
    right = {name: np.mean(own[known] == labels.values[known]) for name, own in places.items()}
    return {name: "perfect" for name, share in right.items() if share > 0.999}


def _may_be_labels(cells: pd.Series) -> bool:
    whole = cells.dtype.kind != "f" or not (cells.iloc[:1000] % 1 > 0).any()
    return whole and cells.iloc[:1000].nunique() <= 2 * MOST_CLASSES >= cells.nunique()


def _spelt(texts: list[str]) -> set[str]:
    return {*map(fold, texts)} - NO_VALUE


def _in_common(held: Values) -> tuple[str, ...]:
    """The labels of the columns that share some with another, if there are three or more."""
    spelt = {name: _spelt(texts) for name, (_, texts) in held.items()}
    kin = [name for name, own in spelt.items() if sum(bool(own & s) for s in spelt.values()) > 1]
    # Beside a column that shares none, it takes a column of three labels to rule out two classes.
    if not kin or (len(kin) < len(held) and max(len(spelt[name]) for name in kin) < 3):
        return ()
    values = [held[name] for name in kin]
    names = [*dict.fromkeys(text for _, texts in values for text in texts)]
    codes = [pd.Index(names).get_indexer(texts)[own] for own, texts in values]
    return classes_of(pd.Series(pd.Categorical.from_codes(np.concatenate(codes), names)))

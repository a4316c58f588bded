"""Read models' columns that hold the labels of more than two classes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rashomon_lab.reading.classes import LEAST_ROWS, MOST_CLASSES
from rashomon_lab.reading.labels import Labels, places_among, read_labels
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
    if not several and (flags or (positive is None and len(held) < len(columns))):
        return (), {}
    if outcome is not None:
        classes = read_labels(outcome, rare=positive is not None).classes
    else:
        classes = _in_common(held)
    if len(classes) < 3:
        return (), {}
    if positive is None and (others := [name for name in columns if name not in held]):
        raise ValueError(
            f"The target has {len(classes)} classes, so each model's column must hold labels, "
            f"but {quoted(others)} cannot. For scores of one class, name it with --positive. Name "
            "what is no model with --id or --group, or else with --drop."
        )
    found = {}
    for name, (codes, texts) in held.items():
        found[name] = places_among(texts, classes).astype(np.int8)[codes]
        if (stray := found[name] < 0).any():
            text = texts[codes[row := int(stray.argmax())]]
            raise ValueError(
                f"Column {name!r} has {quoted([text]) if text else 'no value'} on "
                f"{place(columns[name], row)}, but every model must give each row one of "
                f"{quoted(classes)}. Mend such rows, or leave the column out with --drop."
            )
    if outcome is None:
        _check_slips(found, classes)
    return classes, found


def _check_slips(places: Places, classes: tuple[str, ...]) -> None:
    """With no target to vouch for it, a label that one model gives to a few of many rows is one."""
    counts = np.array([np.bincount(own, minlength=len(classes)) for own in places.values()])
    for label, own in zip(classes, counts.T, strict=True):
        if own.sum() == own.max() < min(LEAST_ROWS, counts[0].sum() / 10):
            raise ValueError(
                f"Only column {list(places)[own.argmax()]!r} has {quoted([label])}, in {own.max()} "
                "of its rows. Correct it or, if it is a class, give the true labels with --target."
            )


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


def _in_common(held: Values) -> tuple[str, ...]:
    """The columns' labels, if there are three or more and each column's occur in another too."""
    spelt = [{*map(fold, texts)} - NO_VALUE for _, texts in held.values()]
    shared = all(sum(bool(own & other) for other in spelt) > 1 for own in spelt)
    if not shared or len(set().union(*spelt)) < 3:
        return ()
    names = [*dict.fromkeys(text for _, texts in held.values() for text in texts)]
    codes = [pd.Index(names).get_indexer(texts)[own] for own, texts in held.values()]
    said = pd.Categorical.from_codes(np.concatenate(codes), names)
    return read_labels(
        pd.Series(said, name=f"{next(iter(held))} and the others"), rare=True
    ).classes

"""Read a table of predictions, with the reader that reads an audit's table."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rashomon_lab.auditing.comparing import answers, classes
from rashomon_lab.auditing.grouping import CROSS
from rashomon_lab.reading import as_frame, read_frame
from rashomon_lab.reading.columns import read_columns
from rashomon_lab.reading.joining import Joining
from rashomon_lab.reading.labels import read_labels
from rashomon_lab.reading.roles import Roles, id_names, several
from rashomon_lab.reading.rules import Column
from rashomon_lab.reading.schema import carried_rules
from rashomon_lab.reading.text import NO_VALUE, as_text, find_column, matching, quoted

_TURNED = 50  # an array with more columns than this, and than rows, has a row for each model
_ANSWER = re.compile(r"(?i)([01]([.,]\d+)?(e-\d+)?|true|false)( \(\d+\))?")


@dataclass(repr=False)
class Predictions:
    """The models' columns and what stands beside them. Names are those of a `Table`."""

    names: list[str]
    scores: np.ndarray  # (n_models, n_rows) in [0, 1]; a decision is 0 or 1
    scored: np.ndarray  # (n_models,): whether a model gave scores, and not just decisions
    baseline: str | None
    labels: np.ndarray | None  # (n_rows,): 1 for `positive`, 0 for `negative`, -1 for no label
    target: str | None
    positive: str | None
    negative: str | None
    ids: pd.Series
    units: np.ndarray  # rows with the same number are one person
    groups: dict[str, Column]
    crossed: list[tuple[str, ...]]
    personal: list[str]
    dropped: dict[str, str]
    doubts: dict[str, str]  # why a column that was taken for a model may be something else
    file: str | None
    options: dict[str, Any]
    classes: tuple[str, ...] = ()  # if more than two; decisions and labels are then places in it

    @property
    def several(self) -> tuple[str, ...]:
        return self.classes


def read_predictions(
    source: Any,
    y: Any,
    baseline: str | int | None,
    groups: Any,
    id: Any,
    positive: object,
    drop: Any,
    options: dict[str, Any],
) -> Predictions:
    """The arguments are those of `compare`, and `options` go to `read_frame`."""
    is_file = isinstance(source, str | os.PathLike)
    source = source if is_file else _in_memory(source)
    y, id, *groups = (_name_if_column(given, source) for given in (y, id, *several(groups)))
    drop = [str(name) for name in several(drop)]
    if isinstance(baseline, int | np.integer) and isinstance(source, np.ndarray):
        baseline = f"x{baseline}"
    written = [name for name in (y, *id_names(id), *drop) if isinstance(name, str)]
    frame = read_frame(source, as_written=written, **options)

    roles = Roles(frame, getattr(source, "index", None))
    outcome = None if y is None else roles.take(y, "--target", "y")
    if (ids := roles.ids(id)) is not None:
        ids = as_text(ids).reset_index(drop=True)
    grouped, crossed = _groups(groups, roles)
    dropped = {str(roles.take(name, "--drop", "drop").name): "by --drop" for name in drop}
    roles.check()
    if baseline is not None:
        baseline = find_column(str(baseline), roles.names, "--baseline")
        if baseline in roles.options:
            raise ValueError(
                f"Column {baseline!r} is named by --baseline and {roles.options[baseline][0]}, "
                "which contradict each other. The baseline is one of the models."
            )
    columns = {str(name): cells for name, cells in frame.items() if name not in roles.options}
    dropped |= {name: "a saved index" for name in columns if _is_index(columns[name])}
    columns = {name: cells for name, cells in columns.items() if name not in dropped}
    if is_file and columns and all(map(_ANSWER.fullmatch, columns)) and [*columns] != ["0", "1"]:
        raise ValueError(
            f"The file seems to have no header: its first row holds {quoted(columns, 3)}. Add a "
            "first row with a name for each model, such as m1 and m2."
        )
    labels = None if outcome is None else read_labels(outcome, positive)
    named, places = classes.read_classes(columns, outcome, labels, positive)
    if named and positive is None:
        read = answers.Answers(
            np.array([*places.values()]), np.zeros(len(columns), bool), None, None
        )
    else:
        flags = classes.against_the_rest(named, places, positive)
        read, named = answers.read_answers(columns | flags, labels, positive), ()
    if len(columns) < 2:
        raise ValueError(
            f"It takes two models to disagree, but the table has {quoted(columns) or 'none'}"
            f"{' alone' * len(columns)}. Give a column of scores or decisions for each model. To "
            "retrain one model many times, use `audit`."
        )
    personal, units = _people(grouped, ids, len(frame))
    return Predictions(
        names=list(columns),
        scores=read.scores,
        scored=read.scored,
        baseline=baseline,
        labels=None if labels is None else labels.values,
        target=None if outcome is None else str(outcome.name),
        positive=read.positive,
        negative=read.negative,
        ids=pd.Series(range(1, len(frame) + 1), name="row") if ids is None else ids,
        units=units,
        groups=grouped,
        crossed=crossed,
        personal=personal,
        dropped=dropped,
        doubts=classes.doubts(places, labels)
        if named
        else answers.doubts(list(columns), read, labels, baseline),
        classes=named,
        file=os.fspath(source) if is_file else None,
        options=options,
    )


def _in_memory(source: Any) -> Any:
    source = as_frame(pd.DataFrame(source) if isinstance(source, Mapping) else source)
    if isinstance(source, pd.DataFrame):
        return source
    shape = (array := np.asarray(source)).shape
    if len(shape) != 2 or shape[1] > max(shape[0], _TURNED):
        raise ValueError(
            f"`predictions` is a {type(source).__name__} of shape {shape}, but (n_rows, n_models) "
            "is needed. If it has a row for each model, as `ModelSet.scores` has, pass its `.T`."
        )
    return array


def _name_if_column(given: Any, source: Any) -> Any:
    """Values that were also left in the table are no model, so they go by their name."""
    if isinstance(given, pd.Series) and isinstance(source, pd.DataFrame):
        return str(given.name) if given.equals(source.get(given.name)) else given
    return given


def _groups(given: list[Any], roles: Roles) -> tuple[dict[str, Column], list[tuple[str, ...]]]:
    """Each group's column, and the names of those that are also compared in combination."""
    rules, found, crossed = carried_rules(roles.frame), {}, []
    for group in given:
        named = isinstance(group, str)
        parts = group.split(CROSS) if named and not matching(group, roles.names) else [group]
        taken = {str((own := roles.take(part, "--group", "group")).name): own for part in parts}
        crossed += [tuple(taken)] * (len(taken) > 1)
        for name, cells in taken.items():
            is_read = named and name in rules
            found[name] = Column(rules[name], cells) if is_read else read_columns({0: cells})[0]
    return found, crossed


def _people(
    groups: dict[str, Column], ids: pd.Series | None, n_rows: int
) -> tuple[list[str], np.ndarray]:
    """The groups whose values identify people, and a number for each row's person."""
    if not groups:
        return [], np.arange(n_rows)
    people = Joining({}, np.ones(n_rows, bool), np.zeros(n_rows, np.int8))
    if ids is not None and not ids[~ids.isin(NO_VALUE)].is_unique:
        people.join(ids, always=True)
    own = None if ids is None else ids.name
    personal = [name for name in groups if name == own or people.is_private(name, groups[name])]
    return personal, people.together


def _is_index(cells: pd.Series) -> bool:
    """Whether it is the nameless column of row numbers that pandas and R save."""
    if not str(cells.name).startswith("Unnamed: ") or cells.dtype.kind != "f":
        return False
    return bool(cells.max() > 1 and (cells % 1 == 0).all() and cells.is_unique)

"""Turn a file or a DataFrame into features, labels and an account of how it was read."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading import dates, limits, screening
from rashomon_lab.reading.columns import read_columns
from rashomon_lab.reading.frames import as_frame
from rashomon_lab.reading.labels import UNLABELLED, read_labels
from rashomon_lab.reading.layout import Cells, find_table
from rashomon_lab.reading.levels import read_levels
from rashomon_lab.reading.roles import ASIDE, Roles, several
from rashomon_lab.reading.rules import Column, Kind
from rashomon_lab.reading.schema import Schema, carried_rules
from rashomon_lab.reading.sources import open_table
from rashomon_lab.reading.text import (
    as_text,
    distinct_names,
    find_column,
    matching,
    place,
    quoted,
    tidy,
)

_MARKS = {None: None, "point": ".", "comma": ","}
_ORDERS = [None, *dates.ORDERS]


@dataclass(repr=False)
class Table:
    """A user's table, ready for a model. `X`, `y` and `together` hold the labelled rows only."""

    features: pd.DataFrame  # every row: floats, with dates as days since 1970, and categories
    labels: NDArray[np.int8]  # every row: 1 for `positive`, 0 for `negative`, -1 for no label
    target: str
    positive: str
    negative: str
    ids: pd.Series  # every row's id as it was written, or else its number from 1
    groups: dict[str, Column]
    columns: dict[str, Column]  # the features again, with how each was read
    dropped: dict[str, str]  # the reason for each column that is neither a feature nor a group
    set_aside: list[str]  # the columns that were named for a role, and are no features
    giveaways: list[str]  # features that alone tell the classes apart
    together: NDArray[np.intp]  # rows with the same number must stay on one side of any split
    joined_by: list[str]  # what made rows share a number: ids, or being copies
    skipped: list[tuple[int, str]]  # lines of the file that are no data rows, and why
    description: str
    file: str | None = None
    options: dict[str, Any] = field(default_factory=dict)  # those that read the table again
    times: pd.Series | None = None  # every row's `time`: days since 1970, or the numbers
    weights: pd.Series | None = None  # every row's `weight`
    merged: dict[str, int] = field(default_factory=dict)  # spellings lost to another letter case
    personal: list[str] = field(default_factory=list)  # groups whose values must not be shown

    @property
    def labelled(self) -> NDArray[np.bool_]:
        """Which rows have a label."""
        return self.labels != UNLABELLED

    @property
    def X(self) -> pd.DataFrame:
        """The features of the labelled rows."""
        X = self.features[self.labelled]
        for name, column in self.columns.items() if len(X) < len(self.features) else ():
            if column.kind == "category" and not column.rule.ordered:
                X = X.assign(**{name: X[name].cat.remove_unused_categories()})
        return X

    @property
    def y(self) -> NDArray[np.int8]:
        """Their labels, 1 for `positive`."""
        return self.labels[self.labelled]

    def __repr__(self) -> str:
        rows, columns = self.features.shape
        return f"Table({rows:,} rows, {columns} features, {self.target} = {self.positive!r})"


def read_table(
    source: Any,
    target: Any,
    positive: object = None,
    groups: Any = (),
    id: Any = None,
    drop: str | Sequence[str] = (),
    decimal: str | None = None,
    dates: str | None = None,
    *,
    category: str | Sequence[str] = (),
    number: str | Sequence[str] = (),
    time: Any = None,
    weight: Any = None,
    keep: str | Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a file, a DataFrame or an array for a two-class model, or raise ValueError.

    `target`, `id`, `time`, `weight` and each of `groups` name a column; with data in memory they
    may also be the values themselves. None of these is a feature, nor is a column to `drop`. A
    column to `keep` is one, even if it is a group or looks useless. `category` and `number`
    declare a column's kind. `decimal` ("point" or "comma") and `dates` ("day-first" or
    "month-first") settle values that can be read in two ways. docs/reading.md has the rules.
    """
    options = {name: value for name, value in locals().items() if name != "source"}
    chosen = _conventions(decimal, dates)
    is_file = isinstance(source, str | os.PathLike)
    if is_file and not isinstance(target, str):
        raise ValueError("With a file, the target must be the name of one of its columns.")
    source = as_frame(source)
    cells = _cells(source, [target], sheet, encoding)
    if isinstance(target, str):
        find_column(target, cells.header, "--target")
    frame = _named(cells)
    if frame.empty:
        raise ValueError("The table has a header but no rows. Export it again with its data.")

    roles = Roles(frame, getattr(source, "index", None))
    outcome = roles.take(target, "--target", "y")
    ids, times, weights = (
        None if options[name] is None else roles.take(options[name], f"--{name}", name)
        for name in ("id", "time", "weight")
    )
    grouped = {str((g := roles.take(x, "--group", "group")).name): g for x in several(groups)}
    for option in ("drop", "keep", "category", "number"):
        for name in several(options[option]):
            roles.take(name, f"--{option}", option)
    roles.check()
    labels = read_labels(outcome, positive)
    known = labels.values != UNLABELLED

    declared: dict[str, Kind] = dict.fromkeys(roles.named("--category"), "category")
    declared |= dict.fromkeys(roles.named("--number"), "number")
    kept = roles.named("--keep")
    aside = [name for name in roles.named(*ASIDE, "--group") if name not in kept]
    wanted: dict[Any, pd.Series] = {str(n): c for n, c in frame.items() if n not in aside}
    if not wanted:
        raise ValueError("No column is left to learn from. Add some, or drop and group fewer.")
    # They are read in one go, since any column may show how the others spell numbers and dates.
    others = {("--group", name): values for name, values in grouped.items()}
    others |= {(o, ""): c for o, c in (("--time", times), ("--weight", weights)) if c is not None}
    kinds = {key: declared.get(key[1]) if key[1] else "number" for key in others}
    declared_too: dict[Any, Any] = declared | {key: kind for key, kind in kinds.items() if kind}
    read = read_columns(
        wanted | others, chosen, cells.separator, declared=declared_too, known=known
    )
    columns = {name: read[name] for name in wanted}
    for name, rule in carried_rules(source).items() if isinstance(source, pd.DataFrame) else ():
        if name in columns and rule.kind == "date":  # days that an earlier reading made
            columns[name].rule = replace(rule, declared=name in declared)
    candidates = dict(columns)
    group_columns = {name: read["--group", name] for name in grouped}
    ids = None if ids is None else as_text(ids)

    dropped = {name: f"by {how}" for how in ("--drop", "--id") for name in roles.named(how)}
    unscreened = _frame(columns, len(frame))[known]
    copies = screening.copies(unscreened)  # they repeat an id, and must not disguise it
    first_copies = known.copy()
    first_copies[known] = (copies < 0) | ~pd.Series(copies).duplicated().to_numpy()
    for name, column in list(columns.items()):
        if name in declared or name in kept:
            continue
        if reason := screening.reason_to_drop(name, column, first_copies):
            dropped[name] = reason
            del columns[name]
    features = _frame(columns, len(frame))
    X, y = features[known], labels.values[known]

    suspects = [
        n for n, why in dropped.items() if why in (screening.IDENTIFIER, screening.TOO_MANY)
    ]
    named = [name for name in suspects if screening.is_named_id(name)]
    named += [name for name in suspects if dropped[name] == screening.IDENTIFIER]
    for name in filter(screening.is_named_id, roles.named("--drop")):
        if screening.reason_to_drop(name, read_levels(frame[name], known), first_copies):
            suspects.append(name)
    together, joined_by = screening.keep_together(
        X if columns else unscreened,
        None if ids is None else ids[known],
        [as_text(frame[name])[known] for name in suspects],
    )
    if ids is None and named:
        ids = as_text(frame[named[0]])
    giveaways = [name for name in columns if screening.gives_away(X[name], y)]
    return Table(
        features=_schema(columns).attach(features),
        labels=labels.values,
        target=str(outcome.name),
        positive=labels.positive,
        negative=labels.negative,
        ids=_ids_or_numbers(ids, len(frame)),
        groups=group_columns,
        columns=columns,
        dropped={name: dropped[name] for name in frame.columns if name in dropped},
        set_aside=aside,
        giveaways=giveaways,
        together=together,
        joined_by=joined_by,
        skipped=cells.skipped,
        description=cells.description,
        file=os.fspath(source) if is_file else None,
        options=options,
        times=None if times is None else read["--time", ""].values.rename(times.name),
        weights=None if weights is None else _weights(read["--weight", ""], weights, known),
        merged={name: c.merged for name, c in (group_columns | candidates).items() if c.merged},
    )


def read_new_rows(
    source: Any, table: Table, *, sheet: str | None = None, encoding: str | None = None
) -> tuple[pd.DataFrame, pd.Series]:
    """The features of new rows, read as those of `table` were, and their ids or numbers."""
    source, schema = as_frame(source), _schema(table.columns)
    cells = _cells(source, list(table.columns), sheet, encoding)
    frame = _named(cells)
    names = list(frame.columns) or cells.header
    found = {name: matching(name, names) for name in table.columns}
    if missing := [name for name, matches in found.items() if len(matches) != 1]:
        raise ValueError(
            f"The new rows lack {quoted(missing)}, which the models use. "
            "Add what is missing, or leave it out of the audit with --drop."
        )
    if frame.empty:
        raise ValueError("The file of new rows has a header but no rows. Export it again.")
    wanted = frame[[match for (match,) in found.values()]].set_axis(list(found), axis="columns")
    carried = carried_rules(source) if isinstance(source, pd.DataFrame) else {}
    chosen = _conventions(table.options["decimal"], table.options["dates"])
    columns = schema.columns(wanted, carried, 0, chosen, cells.separator)
    id_names = matching(str(table.ids.name), names) if table.ids.dtype.kind == "O" else []
    ids = as_text(frame[id_names[0]]).rename(table.ids.name) if id_names else None
    return schema.attach(_frame(columns, len(frame))), _ids_or_numbers(ids, len(frame))


def _schema(columns: dict[str, Column]) -> Schema:
    return Schema({name: column.rule for name, column in columns.items()})


def _weights(column: Column, cells: pd.Series, known: NDArray[np.bool_]) -> pd.Series:
    values = column.values.to_numpy()
    bad = (known & np.isnan(values)) | (values < 0) | (column.kind == "date")
    if bad.any():
        row = int(bad.argmax())
        text = as_text(cells.iloc[row : row + 1]).iloc[0]
        raise ValueError(
            f"Column {cells.name!r} (--weight) has {repr(text) if text else 'no value'} on "
            f"{place(cells, row)}. Give each labelled row a weight of zero or more."
        )
    if not values[known].any():
        raise ValueError(f"Column {cells.name!r} (--weight) is all zeros. Name another column.")
    return column.values.rename(cells.name)


def _cells(source: Any, wanted: Sequence[str], sheet: str | None, encoding: str | None) -> Cells:
    description = "data in memory"
    if isinstance(source, str | os.PathLike):
        source, description = open_table(Path(source)), "Parquet"
        if isinstance(source, list):
            return find_table(source, wanted)
    if not isinstance(source, pd.DataFrame):
        if np.ndim(source) != 2 or hasattr(source, "toarray"):
            raise ValueError(
                f"`X` is a {type(source).__name__} of shape {np.shape(source)}. "
                "Pass a DataFrame or a dense array of shape (n_samples, n_features)."
            )
        source = pd.DataFrame(source).infer_objects().add_prefix("x")
    limits.check_size(*source.shape)
    frame = source.set_axis(pd.RangeIndex(1, len(source) + 1, name="row"))
    frame.attrs = {}
    return Cells(frame, [tidy(str(name)) for name in source.columns], [], description, None)


def _named(cells: Cells) -> pd.DataFrame:
    """The cells under distinct names, without the columns that have no name and no values."""
    if cells.frame.shape[1] == 0:
        return cells.frame
    kept = [
        place
        for place, name in enumerate(cells.header)
        if name or as_text(cells.frame.iloc[:, place]).ne("").any()
    ]
    names = distinct_names([cells.header[place] for place in kept])
    return cells.frame.iloc[:, kept].set_axis(names, axis="columns")


def _conventions(decimal: str | None, order: str | None) -> dict[str, str | None]:
    for name, given, allowed in (("decimal", decimal, list(_MARKS)), ("dates", order, _ORDERS)):
        if given not in allowed:
            raise ValueError(f"`{name}` is {given!r}. Choose from {allowed}.")
    return {"number": _MARKS[decimal], "date": order}


def _frame(columns: dict[str, Column], n_rows: int) -> pd.DataFrame:
    return pd.DataFrame({name: column.values for name, column in columns.items()}, range(n_rows))


def _ids_or_numbers(ids: pd.Series | None, n_rows: int) -> pd.Series:
    return (
        pd.Series(range(1, n_rows + 1), name="row") if ids is None else ids.reset_index(drop=True)
    )

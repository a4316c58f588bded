"""Turn a file or a DataFrame into features, labels and an account of how it was read."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading import dates, screening
from rashomon_lab.reading.columns import read_columns
from rashomon_lab.reading.frames import as_frame
from rashomon_lab.reading.grids import Cells
from rashomon_lab.reading.joining import Joining, screen
from rashomon_lab.reading.labels import UNLABELLED, read_labels
from rashomon_lab.reading.roles import ASIDE, Roles, id_names, one_id, several
from rashomon_lab.reading.rules import Column, Kind
from rashomon_lab.reading.schema import Schema, carried_rules
from rashomon_lab.reading.sources import read_cells
from rashomon_lab.reading.summaries import without_summaries
from rashomon_lab.reading.text import UNSAVED, as_text, find_column, matching, place, quoted

_MARKS = {None: None, "point": ".", "comma": ","}
_LARGE = 20_000_000  # cells. A larger table is held once, and not copied.
_ORDERS = [None, *dates.ORDERS]


@dataclass(repr=False)
class Table:
    """A user's table, ready for a model. `X`, `y` and `together` hold the labelled rows only."""

    features: pd.DataFrame  # every row: floats, with dates as days since 1970, and categories
    labels: NDArray[np.int8]  # every row: its place in `classes`, or -1 for no label
    target: str
    positive: str  # with more than two classes, this and `negative` are ""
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
    classes: tuple[str, ...] = ()  # of two, `negative` and then `positive`

    @property
    def several(self) -> tuple[str, ...]:
        """The `classes` if there are more than two, and else none."""
        return self.classes if len(self.classes) > 2 else ()

    @property
    def labelled(self) -> NDArray[np.bool_]:
        """Which rows have a label."""
        return self.labels != UNLABELLED

    @property
    def X(self) -> pd.DataFrame:
        """The features of the labelled rows."""
        if self.labelled.all():
            return self.features.copy(deep=False)
        X = self.features[self.labelled]
        for name, column in self.columns.items():
            if column.kind == "category" and not column.rule.ordered:
                X = X.assign(**{name: X[name].cat.remove_unused_categories()})
        return X

    @property
    def y(self) -> NDArray[np.int64]:
        """Their places in `classes` (of two, 1 is `positive`), in a type that cannot overflow."""
        return self.labels[self.labelled].astype(np.int64)

    def __repr__(self) -> str:
        rows, columns = self.features.shape
        outcome = f"= {self.positive!r}" if self.positive else f"in {len(self.classes)} classes"
        return f"Table({rows:,} rows, {columns} features, {self.target} {outcome})"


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
    """Read a file, a DataFrame or an array for a classifier, or raise ValueError.

    `target`, `id`, `time`, `weight` and each of `groups` name a column; with data in memory they
    may also be the values themselves. `id` may name several columns that identify a person
    together. None of these is a feature, nor is a column to `drop`. A column to `keep` is one,
    even if it is a group or looks useless. `category` and `number` declare a column's kind.
    `decimal` ("point" or "comma") and `dates` ("day-first" or "month-first") settle values that
    can be read in two ways. docs/reading.md has the rules.
    """
    options = {name: value for name, value in locals().items() if name != "source"}
    chosen = _conventions(decimal, dates)
    is_file = isinstance(source, str | os.PathLike)
    if is_file and not isinstance(target, str):
        raise ValueError("With a file, the target must be the name of one of its columns.")
    source = as_frame(source)
    named = [target] if isinstance(target, str) else []
    written = [*named, *id_names(id), *map(str, several(category))]
    cells = _cells(source, named * is_file, written, sheet, encoding)
    cells = _rows(cells, *(find_column(name, cells.header, "--target") for name in named))
    frame = cells.frame

    roles = Roles(frame, source.index if isinstance(source, pd.DataFrame) else None)
    outcome = roles.take(target, "--target", "y")
    ids = roles.ids(id)
    id_columns = [find_column(name, roles.names) for name in id_names(id, len(frame))]
    if id_columns or ids is None:
        options["id"] = id_columns[0] if len(id_columns) == 1 else id_columns or None
    times, weights = (
        None if options[name] is None else roles.take(options[name], f"--{name}", name)
        for name in ("time", "weight")
    )
    grouped = {str((g := roles.take(x, "--group", "group")).name): g for x in several(groups)}
    for option in ("drop", "keep", "category", "number"):
        for name in several(options[option]):
            roles.take(name, f"--{option}", option)
    roles.check()
    _check_calculated(cells, [outcome], share=0.1)  # subtotals aside
    labels = read_labels(outcome, positive)
    known = labels.values != UNLABELLED
    y = labels.values[known]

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
    _check_calculated(cells, (wanted | others).values(), known)
    read = read_columns(
        wanted | others, chosen, cells.separator, declared=declared_too, known=known
    )
    columns = {name: read[name] for name in wanted}
    for name, rule in carried_rules(source).items() if isinstance(source, pd.DataFrame) else ():
        if name in columns and rule.kind == "date":  # days that an earlier reading made
            columns[name].rule = replace(rule, declared=name in declared)
    group_columns = {name: read["--group", name] for name in grouped}

    people = Joining(columns, known, y)
    dropped = screen(people, frame, ids, roles.named("--drop"), [*declared, *kept])
    identifiers = [name for name, why in dropped.items() if why == screening.IDENTIFIER]
    if ids is None and identifiers:
        ids = frame[max(identifiers, key=screening.is_named_id)]
    personal = [n for n, c in group_columns.items() if people.is_private(n, c) or [n] == id_columns]
    people.check_features(kept)
    merged = {name: c.merged for name, c in (group_columns | columns).items() if c.merged}
    columns = {name: column for name, column in columns.items() if name not in dropped}
    dropped |= {name: f"by {how}" for how in ("--drop", "--id") for name in roles.named(how)}
    return Table(
        features=_frame(columns, _schema(columns), len(frame)),
        labels=labels.values,
        target=str(outcome.name),
        positive=labels.positive,
        negative=labels.negative,
        classes=labels.classes,
        ids=_ids_or_numbers(ids, len(frame)),
        groups=group_columns,
        columns=columns,
        dropped={name: dropped[name] for name in frame.columns if name in dropped},
        set_aside=aside,
        giveaways=screening.giveaways(people.rows.features, people.rows.categories, y),
        together=people.together,
        joined_by=people.reasons,
        skipped=cells.skipped,
        description=cells.description,
        file=os.fspath(source) if is_file else None,
        options=options,
        personal=personal,
        times=None if times is None else read["--time", ""].values.rename(times.name),
        weights=None if weights is None else _weights(read["--weight", ""], weights, known),
        merged=merged,
    )


def read_new_rows(
    source: Any, table: Table, *, sheet: str | None = None, encoding: str | None = None
) -> tuple[pd.DataFrame, pd.Series]:
    """The features of new rows, read as those of `table` were, and their ids or numbers."""
    source, schema = as_frame(source), _schema(table.columns)
    written = [name for name, kind in schema.kinds.items() if kind == "category"]
    id_columns = id_names(table.options["id"], len(table.ids)) or [str(table.ids.name)]
    own = table.options["encoding"]
    cells = _cells(source, list(table.columns), written + id_columns, sheet, encoding, own)
    names = list(cells.frame.columns) or cells.header
    found = {name: matching(name, names) for name in table.columns}
    if missing := [name for name, matches in found.items() if len(matches) != 1]:
        raise ValueError(
            f"The new rows lack {quoted(missing)}, which the models use. "
            "Add what is missing, or leave it out of the audit with --drop."
        )
    frame = _rows(cells, what="The file of new rows").frame
    wanted = frame[[match for (match,) in found.values()]].set_axis(list(found), axis="columns")
    _check_calculated(cells, (c for _, c in wanted.items()))
    carried = carried_rules(source) if isinstance(source, pd.DataFrame) else {}
    chosen = _conventions(table.options["decimal"], table.options["dates"])
    columns = schema.columns(wanted, carried, 0, chosen, cells.separator)
    parts = [frame[match] for name in id_columns for match in matching(name, names)[:1]]
    has_ids = table.ids.dtype.kind == "O" and len(parts) == len(id_columns)
    ids = one_id(parts).rename(table.ids.name) if has_ids else None
    return _frame(columns, schema, len(frame)), _ids_or_numbers(ids, len(frame))


def read_frame(
    source: Any,
    names: Sequence[str] = (),
    as_written: Sequence[str] = (),
    decimal: str | None = None,
    dates: str | None = None,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Every column of a table as floats or categories, indexed by line. Nothing is dropped.

    `names` are any columns that it should have, which help to find the header. The columns in
    `as_written`, such as labels and ids, come as text, with "" for a gap.
    """
    chosen, names = _conventions(decimal, dates), [*names, *as_written]
    cells = _cells(as_frame(source), names, as_written, sheet, encoding)
    text = [find_column(name, cells.header) for name in names][len(names) - len(as_written) :]
    frame = _rows(cells).frame
    wanted = {name: column for name, column in frame.items() if name not in text}
    _check_calculated(cells, wanted.values())
    read = read_columns(wanted, chosen, cells.separator)
    values = {n: (read[n].values if n in read else as_text(frame[n])).array for n in frame.columns}
    return _schema(read).attach(pd.DataFrame(values, frame.index, copy=False))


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


def _cells(
    source: Any,
    wanted: Sequence[str],
    written: Sequence[str],
    sheet: str | None,
    encoding: str | None,
    usual_encoding: str | None = None,
) -> Cells:
    cells = read_cells(source, wanted, written, sheet, encoding or usual_encoding)
    for name, value in (("sheet", sheet), ("encoding", encoding)):
        if value is not None and cells.takes != name:
            raise ValueError(f"--{name} means nothing for {cells.description}. Leave it out.")
    return cells


def _rows(cells: Cells, target: str | None = None, what: str = "The table") -> Cells:
    if cells.frame.empty:
        raise ValueError(f"{what} has a header but no rows. Export it again with its data.")
    return without_summaries(cells, target)


def _check_calculated(
    cells: Cells, columns: Iterable[pd.Series], rows: Any = slice(None), share: float = 0
) -> None:
    """Refuse a column of a sheet in which over a `share` of the rows are formulas with no value."""
    for column in columns if cells.takes == "sheet" else ():
        unsaved = column[rows].isin([UNSAVED])
        if unsaved.mean() > share:
            raise ValueError(
                f"Column {column.name!r} has a formula with no saved value on "
                f"{place(unsaved, int(unsaved.argmax()))}. Open the workbook in a spreadsheet "
                "program and save it again, or leave the column out with --drop."
            )


def _conventions(decimal: str | None, order: str | None) -> dict[str, str | None]:
    for name, given, allowed in (("decimal", decimal, list(_MARKS)), ("dates", order, _ORDERS)):
        if given not in allowed:
            raise ValueError(f"`{name}` is {given!r}. Choose from {allowed}.")
    return {"number": _MARKS[decimal], "date": order}


def _frame(columns: dict[str, Column], schema: Schema, n_rows: int) -> pd.DataFrame:
    values = {name: column.values.array for name, column in columns.items()}
    is_small = n_rows * len(columns) < _LARGE
    return schema.attach(pd.DataFrame(values, pd.RangeIndex(n_rows), copy=is_small))


def _ids_or_numbers(ids: pd.Series | None, n_rows: int) -> pd.Series:
    if ids is None:
        return pd.Series(range(1, n_rows + 1), name="row")
    return as_text(ids).reset_index(drop=True)

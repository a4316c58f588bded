"""Which of a file's columns a user's estimator gets, and in what form."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from rashomon_lab.reading import Schema, Table, screening
from rashomon_lab.reading.roles import several
from rashomon_lab.reading.rules import Rule
from rashomon_lab.reading.sources import read_cells
from rashomon_lab.reading.summaries import without_summaries
from rashomon_lab.reading.text import NO_VALUE, as_text, matching, quoted
from rashomon_lab.trainers.foreign import Adapted, fit_parameters, parts

_LIBRARIES = ("sklearn", "xgboost", "lightgbm", "rashomon_lab")
_IDENTIFYING = (screening.IDENTIFIER, "a saved index")
_GAPS = ["", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "NaN", "nan", "None"]
_TEXT = pd.Series([""]).dtype  # what `read_csv` gives in this version of pandas


def is_bare(estimator: Any) -> bool:
    """Whether it is a library's classifier with no step that could prepare columns."""
    kinds = [part.kind if isinstance(part, Adapted) else type(part) for part in parts(estimator)]
    return all(
        kind.__module__.partition(".")[0] in _LIBRARIES and not issubclass(kind, Pipeline)
        for kind in kinds
    )


def can_take(estimator: Any, X: pd.DataFrame) -> bool:
    """Whether a bare estimator takes these columns with their text, categories and gaps."""
    *_, last = (part for part in parts(estimator) if fit_parameters(part))
    kind, params = last.kind if isinstance(last, Adapted) else type(last), last.get_params()
    if kind.__module__.startswith("rashomon_lab"):
        return True
    others = X.select_dtypes(exclude=["number", "bool"])
    native = kind.__module__.startswith("lightgbm") or params.get("enable_categorical")
    if native or params.get("categorical_features") is not None:
        others = others.select_dtypes(exclude="category")
    return others.empty and (get_tags(last).input_tags.allow_nan or not X.isna().any(axis=None))


def trained_on(estimator: Any) -> list[str]:
    """The columns that a fitted estimator was given, if it remembers them."""
    found = getattr(estimator, "feature_names_in_", getattr(estimator, "feature_names_", None))
    return [] if found is None else list(map(str, found))


def file_cells(file: Any, table: Table, wanted: list[str], is_new: bool = False) -> pd.DataFrame:
    """The rows that the reader found in a file, before it gave its columns their kinds."""
    options = table.options
    written = [table.target, *map(str, several(options["category"]))]
    cells = read_cells(
        file, wanted, written, None if is_new else options["sheet"], options["encoding"]
    )
    return without_summaries(cells, *[table.target] * (not is_new)).frame


def choose(estimator: Any, table: Table, header: list[str]) -> dict[str, str]:
    """The file's columns that a pipeline gets, each with the pipeline's own spelling."""

    def in_file(names: Any) -> dict[str, str]:
        found = ((matching(name, header), name) for name in names if isinstance(name, str))
        return {own[0]: name for own, name in found if len(own) == 1}

    picked, discarded = (list(_selected(estimator, drops)) for drops in (False, True))
    before = in_file(trained_on(estimator))
    mentioned = in_file(_flat([part.get_params(deep=False) for part in _estimators(estimator)]))
    barred = {name for name, why in table.dropped.items() if why in _IDENTIFYING}
    barred |= set(table.set_aside)
    needed = list(in_file(picked))
    if any(isinstance(each, Integral | slice) for each in picked + discarded):
        needed += before  # it counts columns, so none may go
    if lacking := [name for name in dict.fromkeys(needed) if name in barred]:
        raise ValueError(
            f"Your estimator uses {quoted(lacking)}, but {withheld(table, lacking)}. If it is a "
            f"feature, say --keep {lacking[0]!r} (`keep` in Python), and name it in no other "
            "option but --group."
        )
    complete = before and len(before) == len(trained_on(estimator))
    wanted = before if complete else [n for n in header if n in table.columns or n in mentioned]
    names = [name for name in wanted if name not in barred]
    names += [name for name in in_file(discarded) if name not in names]
    spelt = in_file(picked + discarded) | before
    return {name: spelt.get(name, name) for name in names}


def withheld(table: Table, names: list[str]) -> str:
    """Why these columns are no features."""
    roles = dict.fromkeys(table.groups, "a group") | {table.target: "the target"}
    reasons = (table.dropped.get(name, roles.get(name, "a time or weight")) for name in names)
    return "it does not get " + ", ".join(
        f"{name!r} ({why})" for name, why in zip(names[:6], reasons, strict=False)
    )


@dataclass
class Plain:
    """Gives columns the types that `pandas.read_csv` would, the same in training and after."""

    numbers: Schema  # its rules know the file's decimal mark and words for a gap
    flags: list[str]
    texts: list[str]

    @classmethod
    def learn(cls, cells: pd.DataFrame, table: Table) -> "Plain":
        """Columns with a type of their own, such as a Parquet file's dates, keep it."""
        plain = cls(Schema({}), [], [])
        for label, column in cells.items():
            name = str(label)
            read = table.columns.get((matching(name, list(table.columns)) or [""])[0])
            if column.dtype.kind in "iuf":
                plain.numbers.rules[name] = Rule("number")
            elif pd.api.types.is_string_dtype(column.dtype):
                values = as_text(column.drop_duplicates()).str.lower()
                values = values[~values.isin(NO_VALUE)]
                digits = values.str.fullmatch(r"[-+\d.,e ]+").all()
                if digits and read and read.kind == "number":
                    plain.numbers.rules[name] = read.rule
                elif not (read and read.declared) and values.str.fullmatch(r"\d{1,15}").all():
                    plain.numbers.rules[name] = Rule("number")
                else:
                    is_flag = values.isin(["true", "false"]).all()
                    (plain.flags if is_flag else plain.texts).append(name)
        return plain

    def read(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The same columns, with text as text, NaN for each gap, and whole numbers as integers."""
        frame = frame.reset_index(drop=True)
        found = dict(self.numbers.read(frame[list(self.numbers.rules)]).items())
        for name, values in found.items():
            if ((values % 1 == 0) & (values.abs() < 2**53)).all():
                found[name] = values.astype("int64")
        for name in self.texts + self.flags:
            text = as_text(frame[name]).astype(object)
            if name in self.flags:
                found[name] = text.str.lower().map({"true": True, "false": False})
            else:
                found[name] = text.astype(_TEXT).mask(text.isin(_GAPS))
        return pd.DataFrame({name: found.get(name, frame[name]) for name in frame.columns})

    def attach(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Unlike a `Schema`, it leaves no mark."""
        return frame


def _estimators(estimator: Any) -> list[Any]:
    return [part for part in parts(estimator) if hasattr(part, "get_params")]


def _selected(estimator: Any, to_drop: bool) -> Iterator[Any]:
    """The names and positions that its first selecting step uses, or else those that it drops."""
    for part in _estimators(estimator):
        if isinstance(part, ColumnTransformer):
            yield from _flat(
                [own for _, step, own in part.transformers if (step == "drop") == to_drop]
            )
            return
        if not to_drop:
            yield from _flat(part.get_params(deep=False).get("cat_features") or [])


def _flat(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple | set | pd.Index | np.ndarray) and np.iterable(value):
        for each in value:
            yield from _flat(each)
    else:
        yield value

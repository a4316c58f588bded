"""One reading of a table: learn it from the training rows, and apply it to every later row."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rashomon_lab.reading.columns import describe, may_be_dates, read_columns
from rashomon_lab.reading.levels import read_levels
from rashomon_lab.reading.rules import Column, Kind, Rule, check_new

ATTRIBUTE = "rashomon_lab.schema"  # JSON, which pandas can copy, compare and save as Parquet
_LIFETIME = 20_000  # days. A spreadsheet's own numbers for dates lie further from ours.


@dataclass
class Schema:
    """Each column's kind, levels and spelling. It holds no rows."""

    rules: dict[Any, Rule]

    @property
    def kinds(self) -> dict[Any, Kind]:
        """Whether each column holds a "number", a "date" or a "category"."""
        return {name: rule.kind for name, rule in self.rules.items()}

    @classmethod
    def learn(cls, frame: pd.DataFrame) -> "Schema":
        """The reading of a frame with unique column labels. One from `read_table` keeps its own."""
        rules, rest = carried_rules(frame), {}
        for name, cells in _numbered(frame).items():
            if name in rules:
                continue
            if cells.dtype == object and pd.api.types.infer_dtype(cells) == "boolean":
                rules[name] = Rule("number", flag=True)
            elif isinstance(cells.dtype, pd.CategoricalDtype):  # its maker chose its spellings
                column = read_levels(cells, every := np.ones(len(cells), bool))
                rules[name] = (read_levels(cells, every, True) if column.merged else column).rule
            elif _is_plain(cells.dtype) and not may_be_dates(values := cells.to_numpy()):
                describe(rules.setdefault(name, Rule("number")), values)
            else:
                rest[name] = cells.astype("Int8") if cells.dtype.kind == "b" else cells
        rules |= {name: column.rule for name, column in read_columns(rest).items()}
        return cls({name: rules[name] for name in frame.columns})

    def read(self, frame: pd.DataFrame, check_levels: bool = True) -> pd.DataFrame:
        """The same columns as floats, with dates as days since 1970, and as categories.

        A column that cannot mean what it did in training is refused by name. For the folds of one
        table, where whole levels may be held out, pass `check_levels=False`.
        """
        plain = {
            name
            for name, dtype in frame.dtypes.items()
            if _is_plain(dtype) and self.rules[name].kind == "number"
            if not self.rules[name].percent
        }
        numbers = frame if len(plain) == frame.shape[1] else frame.loc[:, frame.columns.isin(plain)]
        numbers = numbers.reset_index(drop=True)
        numbers.attrs = {}
        if not set(numbers.dtypes) <= {np.dtype(np.float32), np.dtype(float)}:
            numbers = numbers.astype(float)
        if (infinite := np.isinf(numbers)).any(axis=None):
            numbers = numbers.mask(infinite)
        if len(plain) == frame.shape[1]:
            return numbers
        rest = _numbered(frame.loc[:, ~frame.columns.isin(plain)])
        columns = self.columns(rest, carried_rules(frame), 1 if check_levels else len(frame))
        others = pd.concat([column.values for column in columns.values()], axis=1)
        places = np.argsort(~frame.columns.isin(plain), kind="stable").argsort()
        both = pd.concat([numbers, others], axis=1, ignore_index=True)
        return both.iloc[:, places].set_axis(frame.columns, axis="columns")

    def columns(
        self,
        frame: pd.DataFrame,
        carried: Mapping[Any, Rule],
        spare_levels: int,
        chosen: Mapping[str, str | None] | None = None,
        separator: str | None = None,
    ) -> dict[Any, Column]:
        """Read and check each column. `carried` has the rules of those that were read before."""
        columns = read_columns(dict(frame.items()), chosen, separator, like=self.rules)
        for name, column in columns.items():
            rule, before = self.rules[name], carried.get(name)
            if before == rule:
                continue
            if column.kind == "number" and before:
                kind = rule.kind if before.kind == "date" else "number"
                column.rule = replace(before, kind=kind)
            elif rule.as_days and frame[name].dtype.kind == "f":  # it may have lost its attributes
                near = abs(column.values.dropna().median() - rule.size) < _LIFETIME
                column.rule = rule if near else column.rule
            check_new(name, column, rule, spare_levels)
        return columns

    def attach(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Mark a frame of features as having been read by this schema, and return it."""
        rules = {n: vars(r) | {"as_days": r.kind == "date"} for n, r in self.rules.items()}
        frame.attrs[ATTRIBUTE] = json.dumps(rules)
        return frame


def carried_rules(frame: pd.DataFrame) -> dict[Any, Rule]:
    """The rules that came with a frame, for the columns that still have the type they gave."""
    stored = json.loads(frame.attrs.get(ATTRIBUTE, "{}"))
    rules = {}
    for name, dtype in frame.dtypes.items() if stored else ():
        if name not in stored:
            continue
        rule = Rule(**stored[name])
        if rule.kind != "category":
            fits = dtype.kind == "f"
        else:  # unless the user has renamed or reordered its levels since
            fits = isinstance(dtype, pd.CategoricalDtype) and dtype.ordered == rule.ordered
            fits = fits and dtype.categories[dtype.categories.isin(rule.levels)].tolist() == (
                rule.levels
            )
        if fits:
            rules[name] = rule
    return rules


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its rows counted from 1, for messages."""
    numbered = frame.copy(deep=False)
    numbered.index, numbered.attrs = pd.RangeIndex(1, len(frame) + 1, name="row"), {}
    return numbered

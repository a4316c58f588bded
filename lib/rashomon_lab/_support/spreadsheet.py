"""Write a table as CSV in which a user's text stays text when a spreadsheet opens it."""

import csv
import re

import pandas as pd

_FORMULA = re.compile(r"^(?!-[0-9.]+$)(?=[=+\-@\t\r＝＋－＠])")


def csv_text(frame: pd.DataFrame) -> str:
    """Text is quoted, and gains an apostrophe if a spreadsheet would take it for a formula."""
    frame = frame.rename(columns=_defused)
    for k, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            frame.isetitem(k, frame.iloc[:, k].astype(object).map(_defused))
    return _marked(frame.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC))


def long_csv_text(frame: pd.DataFrame) -> str:
    """`csv_text` for millions of rows of numbers and text. It writes 1.0 as 1."""
    import pyarrow as pa
    from pyarrow import compute
    from pyarrow.csv import write_csv

    columns, content = [pa.array(cells) for _, cells in frame.items()], pa.BufferOutputStream()
    for k, dtype in enumerate(frame.dtypes):
        is_text = not pd.api.types.is_numeric_dtype(dtype)
        if is_text and compute.any(compute.match_substring_regex(columns[k], r"^\W")).as_py():
            columns[k] = pa.array(map(_defused, columns[k].to_pylist()), pa.string())
    write_csv(pa.table(columns, list(map(_defused, frame.columns))), content)
    return _marked(str(content.getvalue(), "utf-8"))


def _marked(text: str) -> str:
    return text if text.isascii() else "\ufeff" + text  # without the mark, Excel garbles accents


def _defused(value: object) -> object:
    return _FORMULA.sub("'", value) if isinstance(value, str) else value

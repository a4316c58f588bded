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
    text = frame.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    return text if text.isascii() else "\ufeff" + text  # without the mark, Excel garbles accents


def _defused(value: object) -> object:
    return _FORMULA.sub("'", value) if isinstance(value, str) else value

"""Compare names and values as a person would, and find columns by name."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

NO_VALUE = frozenset(
    ["", "?", "-", "--", "---", "—", ".", "..", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null"]
    + ["\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
)
# Each spelling of a flag, with those that a spreadsheet uses in the main Western languages.
_TRUE = "1 1.0 true yes y t wahr ja vrai oui verdadero sí si sim"
_FALSE = "0 0.0 false no n f falsch nein nee faux non falso não nao"
FLAGS = dict.fromkeys(_TRUE.split(), 1) | dict.fromkeys(_FALSE.split(), 0)
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\u200b\u200e\u200f\ufeff]")
_PLAIN = str.maketrans("‘’“”–−", "''\"\"--")


def tidy(text: str) -> str:
    """The text with single spaces, composed accents and nothing invisible."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def fold(text: str) -> str:
    """A key that is equal for texts that differ only in case, spacing or typography."""
    return unicodedata.normalize("NFKC", tidy(text)).translate(_PLAIN).casefold()


def as_text(values: pd.Series) -> pd.Series:
    """Any column as stripped text, with "" for a gap and no ".0" on a column of whole numbers."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = np.append(as_text(pd.Series(values.cat.categories)), "")
        return pd.Series(levels[values.cat.codes], values.index, "str", values.name)
    if values.dtype.kind == "f":
        numbers = values.dropna().to_numpy(float)
        if (numbers == np.rint(numbers)).all() and (np.abs(numbers) < 2**53).all():
            values = values.astype("Int64")
    return values.astype("str").where(values.notna(), "").str.strip()


def tidy_all(texts: pd.Series) -> pd.Series:
    """`tidy` for a column of stripped text."""
    return _where_needed(texts, texts.copy(), tidy)


def fold_all(texts: pd.Series) -> pd.Series:
    """`fold` for a column of stripped text."""
    return _where_needed(texts, texts.str.lower(), fold)


def _where_needed(texts: pd.Series, plain: pd.Series, change: Callable[[str], str]) -> pd.Series:
    """Only text beyond ASCII with single spaces needs Python's slow attention."""
    if (odd := texts.str.contains(r"[^ -~]|  ").to_numpy(bool)).any():
        plain[odd] = [change(text) for text in texts[odd]]
    return plain


def distinct(cells: pd.Series) -> tuple[NDArray[np.intp], pd.Series]:
    """Each cell's place among the column's distinct texts, and those texts."""
    if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":
        cells = as_text(cells)  # a list or a dict cannot be hashed
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    again, texts = pd.factorize(as_text(pd.Series(values)))
    return again[codes], pd.Series(texts)


def place(cells: pd.Series, row: int) -> str:
    """Where a cell is: its line in a file, or else its row from 1."""
    return f"{cells.index.name or 'line'} {cells.index[row]}"


def quoted(texts: Iterable[str], most: int = 6) -> str:
    """A short list of texts for a one-line message."""
    shown = [repr(text if len(text) <= 50 else text[:49] + "…") for text in texts]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def distinct_names(header: Sequence[str]) -> list[str]:
    """The header with a name for each nameless column, and a number after each repeated name."""
    names: dict[str, None] = {}
    taken = set(header)
    for position, given in enumerate(header):
        name = base = given or f"Unnamed: {position}"
        copy = 1
        while name in names or (name != given and name in taken):
            copy += 1
            name = f"{base} ({copy})"
        names[name] = None
    return list(names)


def matching(wanted: str, names: Sequence[str]) -> list[str]:
    """The names spelt exactly as `wanted` or, failing that, in another letter case."""
    exact, key = tidy(wanted), fold(wanted)
    return [name for name in names if name == exact] or [n for n in names if fold(n) == key]


def find_column(wanted: str, names: Sequence[str], option: str) -> str:
    """The one column that the value of a command's `option` names."""
    found = matching(wanted, names)
    if len(found) > 1:
        raise ValueError(
            f"{len(found)} columns have the name {wanted!r} ({option}). "
            "Rename or remove all but one of them."
        )
    if not found:
        by_key = {fold(name): name for name in names if name}
        near = [key for key in by_key if fold(wanted) and fold(wanted) in key]
        near += difflib.get_close_matches(fold(wanted), by_key, cutoff=0.5)
        cure = (
            f"Did you mean {quoted([by_key[key] for key in dict.fromkeys(near)][:3])}?"
            if near
            else f"Choose from the header row: {quoted(by_key.values(), 25)}."
        )
        raise ValueError(f"There is no column {wanted!r} ({option}). {cure}")
    return found[0]

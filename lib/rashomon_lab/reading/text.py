"""Compare names and values as a person would, and find columns by name."""

import re
import unicodedata
from collections.abc import Container, Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab._support.wording import suggest

UNSAVED = "#unsaved formula"  # stands for a cell whose formula was never calculated
NO_VALUE = frozenset(
    ["", "?", "-", "--", "---", "—", ".", "..", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null"]
    + ["\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", UNSAVED]
)
# Each spelling of a flag, with those that a spreadsheet uses in the main Western languages.
_TRUE = "1 1.0 true yes y t wahr ja vrai oui verdadero sí si sim"
_FALSE = "0 0.0 false no n f falsch nein nee faux non falso não nao"
FLAGS = dict.fromkeys(_TRUE.split(), 1) | dict.fromkeys(_FALSE.split(), 0)
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\u200b\u200e\u200f\ufeff]")
_PLAIN = str.maketrans("‘’“”–−", "''\"\"--")


def tidy(text: str) -> str:
    """The text with single spaces, composed accents and nothing invisible."""
    if text.isascii() and text.isprintable():
        return " ".join(text.split())
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def fold(text: str) -> str:
    """A key that is equal for texts that differ only in case, spacing or typography."""
    if text.isascii():
        return tidy(text).lower()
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


def distinct(cells: pd.Series) -> tuple[NDArray[np.intp], list[str]]:
    """Each cell's place among the column's distinct texts, and those texts."""
    if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":
        cells = as_text(cells)  # a list or a dict cannot be hashed
    codes, values = cells.array.factorize()
    if cells.dtype.type is str:
        texts = [text.strip() for text in np.asarray(values)]
    else:
        texts = as_text(pd.Series(values)).tolist()
    again, merged = pd.factorize(np.array(texts + [""] * bool((codes < 0).any()), object))
    return again[codes], merged.tolist()


def among(texts: Iterable[str], keys: Container[str]) -> NDArray[np.bool_]:
    """Which of the texts fold to one of the keys."""
    return np.array([fold(text) in keys for text in texts], bool)


def flags(texts: Iterable[str]) -> dict[str, int]:
    """The texts that spell true or false, as 1 or 0. The F beside an M does not."""
    keys = {text: fold(text) for text in texts}
    other_letters = any(
        len(key) == 1 and key not in FLAGS and key.isalpha() for key in keys.values()
    )
    return {
        text: FLAGS[key]
        for text, key in keys.items()
        if key in FLAGS and not (other_letters and key in "tf")
    }


def place(cells: pd.Series, row: int) -> str:
    """Where a cell is: its line in a file, or else its row from 1."""
    return f"{cells.index.name or 'line'} {cells.index[row]}"


def filled(cells: Sequence[str]) -> list[str]:
    """The cells of a row that are not blank."""
    return [cell for cell in cells if cell.strip()]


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


def find_column(wanted: str, names: Sequence[str], option: str = "") -> str:
    """The one column that the value of a command's `option` names."""
    option = option and f" ({option})"
    found = matching(wanted, names)
    if len(found) > 1:
        raise ValueError(
            f"{len(found)} columns have the name {wanted!r}{option}. "
            "Rename or remove all but one of them."
        )
    if not found:
        cure = suggest(wanted, names, fold)
        raise ValueError(f"There is no column {wanted!r}{option}. {cure}")
    return found[0]

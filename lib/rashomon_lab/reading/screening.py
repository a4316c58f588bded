"""Find the columns that a model should not see."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading.people import is_whole
from rashomon_lab.reading.rules import Column

IDENTIFIER, TOO_MANY, FREE_TEXT = "an identifier", "too many different values", "free text"
_INDEX_NAME = re.compile(r"unnamed: \d+(\.\d+)?|index|level_0|__index_level_\d+__|#", re.IGNORECASE)
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "rowid", "ssn"}
_ID_ENDINGS = {"no", "nr", "nbr", "number", "key", "ref", "phone"}
_WHO = (
    r"(account|applicant|borrower|client|cust(omer)?|employee|household|member|participant|patient"
    r"|person|respondent|student|subject|user)"
)
_PERSON = re.compile(rf"{_WHO}(id|no|nr|nbr|num|number|code|key|ref)?|id")
_PRIVATE = re.compile(rf"{_WHO}?((first|last|full|sur)?name|e?mail(address)?|phone(number)?)|ssn")
_ADDRESS = r"[^@\s]+@[^@\s]+\.\w+"
_GIVEAWAY_AUC = 0.98
_ENOUGH = 5_000  # rows of each class, to tell whether a column gives them away


def is_named_id(name: str) -> bool:
    """Whether a name such as `ID`, `loan_id` or `PatientNo` says that it identifies."""
    return bool(_ID_WORDS & set(_words(name)) or names_a_person(name))


def names_a_person(name: str) -> bool:
    """Whether a name such as `patient` or `CustomerNo` says that it identifies people."""
    return bool(_PERSON.fullmatch("".join(_words(name))))


def is_personal(name: str, column: Column) -> bool:
    """Whether its name or its e-mail addresses leave no doubt that a column's values are people's.

    A bare `student` or `subject` does leave doubt: it may hold "yes" or "History".
    """
    plain = "".join(_words(name))
    named = _PRIVATE.fullmatch(plain) or (names_a_person(name) and not re.fullmatch(_WHO, plain))
    return bool(named and column.values.nunique() > 2) or _holds_addresses(column)


def _holds_addresses(column: Column) -> bool:
    levels = column.values.cat.categories[:50] if column.kind == "category" else ()
    return 2 * sum(bool(re.fullmatch(_ADDRESS, level)) for level in levels) > len(levels)


def _ends_as_id(name: str) -> bool:
    return bool(_ID_ENDINGS & set(_words(name)[-1:]))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z\d_]+", name)]


def reason_to_drop(name: str, column: Column, values: NDArray[np.float64]) -> str | None:
    """Why a column, with these of its `numbers`, says nothing about a new row. Or None."""
    first = pd.unique(values[:2000])  # a few rows clear most numbers, as fractions or as repeats
    repeats = column.kind == "number" and 2 < len(first) < np.count_nonzero(
        ~np.isnan(values[:2000])
    )
    if repeats and not (is_named_id(name) or _INDEX_NAME.fullmatch(name) or _ends_as_id(name)):
        return None
    measured = column.kind == "date" or not is_whole(values)
    if measured and np.fmin.reduce(values) < np.fmax.reduce(values):
        return None
    present = values[~np.isnan(values)]
    levels = pd.unique(present)
    filled, distinct = len(present), len(levels)
    if distinct == 0:
        return "empty"
    if distinct == 1 and filled == len(values):
        return "the same in every row"
    if distinct < 20:
        return None
    if column.kind == "number":
        if _INDEX_NAME.fullmatch(name) and np.ptp(levels) <= 20 * distinct >= 2 * filled:
            return "a saved index"
        # Measurements this crowded would repeat ten times or so by chance. Serial numbers do not.
        serial = distinct == filled and filled**2 >= 20 * np.ptp(levels)
    else:
        serial = distinct > max(filled / 2, 0.8 * min(filled, 50))
        texts = column.values.cat.categories[levels[:1000].astype(int)]
        if serial and texts.str.count(" ").to_numpy().mean() >= 2:
            return FREE_TEXT
    least = 0 if names_a_person(name) else max(filled / 50, min(filled / 5, 100))
    named = is_named_id(name) and distinct >= least  # a few values of `branch_id` are categories
    if named or _holds_addresses(column) or (_ends_as_id(name) and distinct >= filled / 2):
        return IDENTIFIER
    if serial:
        return IDENTIFIER if distinct > 0.9 * filled else TOO_MANY
    return None


def giveaways(features: Mapping[str, NDArray], categories: set[str], y: NDArray) -> list[str]:
    """The features that tell the classes apart alone, if only by being filled in.

    Of more than two classes, a feature must tell each from the rest.
    """
    if y.max() > 1:
        for k in range(y.max() + 1):
            features = {n: features[n] for n in giveaways(features, categories, 1 * (y == k))}
        return list(features)
    rng = np.random.default_rng(0)
    rows = np.concatenate([rng.permutation(np.flatnonzero(y == k))[:_ENOUGH] for k in (0, 1)])
    return [
        name
        for name, values in features.items()
        if _gives_away(values[rows], y[rows], name not in categories)
    ]


def _gives_away(values: NDArray, y: NDArray, ordered: bool) -> bool:
    """Score each row by the rate of positives in its level or band among the other half of the
    rows, so that a column with many values cannot pass by memorising them.
    """
    levels = np.unique(np.where(np.isnan(values), -np.inf, values), return_inverse=True)[1]
    if ordered:
        negative, positive = (np.bincount(levels, y == label) for label in (0, 1))
        if abs(_area(negative, positive) - 0.5) >= _GIVEAWAY_AUC - 0.5:
            return True
        if len(positive) > 50:  # bands of equal size, but a common value is never cut in two
            shares = np.cumsum(negative + positive) / len(y)
            bands = (shares * min(50, len(y) // 20 + 2)).astype(int) + 1
            levels = np.where(np.isnan(values), 0, bands[levels])
    cells = 4 * levels + 2 * (np.arange(len(y)) % 2) + y
    counts = np.bincount(cells, minlength=4 * levels.max() + 4).reshape(-1, 2, 2)
    rates = (counts[:, ::-1, 1] + y.mean()) / (counts[:, ::-1].sum(2) + 1)
    ranks = np.unique(rates.ravel(), return_inverse=True)[1]
    return _area(*(np.bincount(ranks, counts[..., k].ravel()) for k in (0, 1))) >= _GIVEAWAY_AUC


def _area(negative: NDArray, positive: NDArray) -> float:
    """The AUC, from the number of rows of each class at each score, lowest first."""
    return positive @ (np.cumsum(negative) - negative / 2) / (positive.sum() * negative.sum())

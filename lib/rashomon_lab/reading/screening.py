"""Find the columns that a model should not see, and the rows that no split may separate."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rashomon_lab.reading.rules import Column

IDENTIFIER, TOO_MANY = "an identifier", "too many different values"
_INDEX_NAME = re.compile(r"unnamed: \d+(\.\d+)?|index|level_0|__index_level_\d+__|#", re.IGNORECASE)
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "rowid", "ssn"}
_ID_ENDINGS = {"no", "nr", "nbr", "number", "key", "ref", "phone"}
_PERSON = re.compile(
    r"(account|applicant|borrower|client|cust(omer)?|employee|household|member|participant|patient"
    r"|person|respondent|student|subject|user)(id|no|nr|nbr|num|number|code|key|ref)?|id"
)
_LARGEST_SHARE = 0.1  # more rows than this with one value are a category, not one person
_GIVEAWAY_AUC = 0.98


def is_named_id(name: str) -> bool:
    """Whether a name such as `ID`, `loan_id` or `PatientNo` says that it identifies."""
    return bool(_ID_WORDS & set(_words(name)) or _names_a_person(name))


def _names_a_person(name: str) -> bool:
    return bool(_PERSON.fullmatch("".join(_words(name))))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z\d_]+", name)]


def reason_to_drop(name: str, column: Column, first_copies: NDArray[np.bool_]) -> str | None:
    """Why a column says nothing about a new row, or None. It never looks at the labels."""
    values = column.values[first_copies]
    counts = values.value_counts()
    counts = counts[counts > 0]
    filled, distinct = counts.sum(), len(counts)
    if distinct == 0:
        return "empty"
    if distinct == 1 and filled == len(values):
        return "the same in every row"
    if distinct < 20 or column.kind == "date":
        return None
    if column.kind == "number":
        numbers = counts.index.to_numpy()
        if (numbers != np.rint(numbers)).any():
            return None
        if _INDEX_NAME.fullmatch(name) and np.ptp(numbers) <= 20 * distinct >= 2 * filled:
            return "a saved index"
        # Measurements this crowded would repeat ten times or so by chance. Serial numbers do not.
        serial = distinct == filled and filled**2 >= 20 * np.ptp(numbers)
    else:
        spread = counts.iloc[:15].sum() < filled / 4 and distinct >= filled / 10
        serial = spread or distinct > max(filled / 2, 0.8 * min(filled, 50))
        if serial and counts.index[:1000].astype(str).str.count(" ").to_numpy().mean() >= 2:
            return "free text"
    least = 0 if _names_a_person(name) else max(filled / 50, min(filled / 5, 100))
    named = is_named_id(name) and distinct >= least  # a few values of `branch_id` are categories
    if named or (_ID_ENDINGS & set(_words(name)[-1:]) and distinct >= filled / 2):
        return IDENTIFIER
    if serial:
        return IDENTIFIER if distinct > 0.9 * filled else TOO_MANY
    return None


def keep_together(
    features: pd.DataFrame, ids: pd.Series | None, suspects: list[pd.Series]
) -> tuple[NDArray[np.intp], list[str]]:
    """A number for each row, shared by the rows that no split may separate, and the reasons.

    Those are copies, rows with the same id, and rows that share a value in one of the `suspects`,
    the columns that look like identifiers, unless that would join a crowd.
    """

    def key(values: pd.Series) -> NDArray[np.intp]:
        return pd.factorize(values.where(values != ""))[0]

    def sharing(codes: NDArray[np.intp]) -> int:
        return int(pd.Series(codes[codes >= 0]).duplicated(keep=False).sum())

    keys = {"are equal in every feature": copies(features)}
    if ids is not None:
        keys[f"share a value of “{ids.name}”"] = key(ids)
    together = linked(*keys.values())
    for values in sorted(suspects, key=lambda values: not _names_a_person(str(values.name))):
        codes, by_chance = key(values), 0 if is_named_id(str(values.name)) else len(values) / 5
        if sharing(codes) > by_chance:
            joined, crowd = linked(together, codes), _LARGEST_SHARE * len(values)
            if np.bincount(joined).max() <= max(crowd, np.bincount(together).max()):
                together, keys[f"share a value of “{values.name}”"] = joined, codes
    return together, [reason for reason, codes in keys.items() if sharing(codes)]


def copies(features: pd.DataFrame) -> NDArray[np.intp]:
    """A number that rows share when they are copies of each other, and -1 for the rest.

    In a table of a few coarse columns, different people often look alike, and a model should meet
    them on both sides of a split. So equal rows count as copies only if fewer than 0.01 such rows
    would be expected with the columns shuffled independently.
    """
    codes, n = pd.factorize(pd.util.hash_pandas_object(features, index=False))[0], len(features)
    sizes = np.bincount(codes)[codes]
    expected = np.full(n, np.log(n))
    for _, values in features.items() if sizes.max() > 1 else ():
        levels = pd.factorize(values, use_na_sentinel=False)[0]
        expected += np.log(np.bincount(levels)[levels] / n)
    copied = (sizes > 1) & (sizes <= max(2, _LARGEST_SHARE * n)) & (expected < np.log(0.01))
    return np.where(copied, codes, -1)


def linked(*keys: NDArray[np.intp]) -> NDArray[np.intp]:
    """One number a row, shared by rows that any key joins, even indirectly. -1 joins nothing."""
    n = len(keys[0])
    rows = np.concatenate([np.flatnonzero(key >= 0) for key in keys])
    hubs = np.concatenate([key[key >= 0] + n * place for place, key in enumerate(keys, 1)])
    size = n * (len(keys) + 1)
    graph = coo_array((np.ones(len(rows)), (rows, hubs)), shape=(size, size))
    return pd.factorize(connected_components(graph, directed=False)[1][:n])[0]


def auc(scores: NDArray, y: NDArray) -> float:
    """The chance that a positive row scores above a negative one, with ties counting half."""
    positives = int(np.count_nonzero(y))
    above = pd.Series(scores).rank().to_numpy()[y == 1].sum() - positives * (positives + 1) / 2
    return float(above / (positives * (len(y) - positives)))


def gives_away(values: pd.Series, y: NDArray) -> bool:
    """Whether one column, or the mere fact that it is filled in, tells the classes apart.

    Each row is scored by the rate of positives in its level or band among the other half of the
    rows, so that a column with many values cannot pass by memorising them.
    """
    if values.dtype.kind == "f":
        if abs(auc(values.fillna(-np.inf).to_numpy(), y) - 0.5) >= _GIVEAWAY_AUC - 0.5:
            return True
        if values.nunique() > 50:
            values = (values.rank(pct=True) * min(50, len(y) // 20 + 2)) // 1
    levels = pd.factorize(values, use_na_sentinel=False)[0]
    halves = np.empty(len(y), dtype=bool)
    halves[np.argsort(y, kind="stable")] = np.arange(len(y)) % 2
    scores = np.empty(len(y))
    for half in (halves, ~halves):
        seen, positive = (np.bincount(levels[half], w, levels.max() + 1) for w in (None, y[half]))
        scores[~half] = ((positive + y.mean()) / (seen + 1))[levels[~half]]
    return auc(scores, y) >= _GIVEAWAY_AUC

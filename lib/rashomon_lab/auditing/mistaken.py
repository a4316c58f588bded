"""Tell a table of models' predictions, which belongs to `compare`, from a table of features."""

import re

import numpy as np

from rashomon_lab.auditing.comparing.answers import correlations
from rashomon_lab.reading import Table
from rashomon_lab.reading.labels import places_among
from rashomon_lab.reading.roles import several
from rashomon_lab.reading.text import FLAGS, distinct, fold, quoted

_MODEL_NAME = re.compile(
    r"model|pred|proba?(?![a-z])|probabilit|seed|version|champion|challenger|candidate|xgb|gbm"
    r"|forest|(^|[^a-z])(live|(m|run|fold)[ _.-]?\d+)$"
)


def check_features(table: Table) -> None:
    """Refuse a table whose features are mostly scores or decisions about its own target.

    Shares and flags can look like that too. So the columns must also rise together, and either be
    named as models are, or be nearly copies and have the target's own mean.
    """
    rows = np.flatnonzero(table.labelled)[:: -(-len(table.y) // 5000)]
    found = {name: _as_scores(table, name, rows) for name in table.columns}
    shares = {name: own for name, own in found.items() if own is not None}
    kept = {fold(str(name)) for name in several(table.options.get("keep"))}
    if len(shares) < min(max(2, 0.7 * len(found)), max(3, 0.5 * len(found))) or kept & set(
        map(fold, shares)
    ):
        return
    scores, y = np.array(list(shares.values())), table.labels[rows]
    y = 1 * (y == np.bincount(y).argmax()) if table.several else y
    alike = correlations(np.vstack([y, scores]))
    together = np.median(alike[1:, 1:][np.triu_indices(len(scores), 1)])
    named = np.mean([bool(_MODEL_NAME.search(fold(name))) for name in shares]) >= 0.5
    decided = np.isin(scores, (0, 1)).mean() > 0.9
    # A probability of the target has the target's mean, among its high values and its low ones.
    high = (mean := scores.mean(axis=0)) > np.median(mean)
    errors = [abs(np.sum((mean - y)[side])) / max(side.sum(), 1) for side in (high, ~high)]
    calibrated = max(errors) < 0.03 + 1 / np.sqrt(len(y))
    copies = together > (0.7 if decided else 0.85) and len(scores) >= 3 + decided
    if np.median(alike[0, 1:]) > 0.1 and (
        (named and together > 0.5) or (copies and (decided or calibrated))
    ):
        raise ValueError(
            f"This looks like a table of predictions: {quoted(shares, 3)} all hold "
            f"{'decisions' if decided else 'scores from 0 to 1'}, which agree with each other and "
            f"with {table.target!r}. An audit would train new models on them. To measure how far "
            "these models disagree, use `rashomon-lab compare` or `compare(...)`. If they are "
            f"features, say --keep {next(iter(shares))!r} (`keep` in Python)."
        )


def _as_scores(table: Table, name: str, rows: np.ndarray) -> np.ndarray | None:
    """The column in these rows, if it could be a model's scores or decisions."""
    values = table.features[name].iloc[rows]
    if table.several:  # decisions show as well in the commonest class alone
        if values.nunique() > len(table.classes):
            return None
        codes, texts = distinct(values)
        places = places_among(texts, table.classes)[codes]
        says = places == np.bincount(table.labels[rows]).argmax()
        return 1.0 * says if places.min() >= 0 and says.any() else None
    if table.columns[name].kind == "category":
        meaning = FLAGS | {fold(table.positive): 1, fold(table.negative): 0}
        values = values.map(lambda text: meaning.get(fold(str(text)), np.nan), na_action="ignore")
    numbers = values.to_numpy(float, na_value=np.nan)
    return numbers if 0 <= numbers.min() < numbers.max() <= 1 else None

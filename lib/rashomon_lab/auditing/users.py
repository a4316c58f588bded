"""What a user's own estimator is given: the columns and the labels as the user passed them."""

import os
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import joblib
import numpy as np
import pandas as pd

from rashomon_lab.reading import Table, as_frame
from rashomon_lab.reading.labels import read_labels
from rashomon_lab.reading.text import distinct_names, matching, tidy
from rashomon_lab.trainers.own import check_classifier, has_scores


class Users:
    """A scikit-learn classifier that takes the standard procedure's place, with its rows."""

    def __init__(self, estimator: Any, X: Any, table: Table, needs_scores: bool) -> None:
        check_classifier(estimator)
        if needs_scores and not hasattr(estimator, "predict_proba"):
            raise ValueError(
                "`estimator` has no `predict_proba`, so a threshold on probabilities means nothing "
                "to it. Give `flag_rate`, or wrap it in `CalibratedClassifierCV`."
            )
        self.estimator, self.has_scores = estimator, has_scores(estimator)
        self.as_given = not isinstance(X, Table | str | os.PathLike)
        self.classes = own_labels(X, table) if self.as_given else (0, 1)
        self.left_out: list[Any] = []  # the columns that have a role, and so are no features
        self.features = as_frame(X) if self.as_given else table.features
        if not isinstance(self.features, pd.DataFrame):
            self.features = np.asarray(X)
        elif self.as_given:
            own = _own_names(self.features)
            self.left_out = [own[name] for name in table.set_aside if name not in table.columns]
            self.features = self.features.drop(columns=self.left_out)

    def with_new_rows(self, predict: Any, as_read: pd.DataFrame | None) -> Any:
        """Its rows, and then those of `predict`, which the table's reader made `as_read`."""
        X, new = self.features, as_frame(predict) if self.as_given else as_read
        if new is None or not isinstance(X, pd.DataFrame):
            return X if new is None else np.vstack([X, new])
        if missing := [name for name in X if name not in getattr(new, "columns", ())]:
            raise ValueError(f"`predict` must be a DataFrame with the columns {missing} of X.")
        return stacked(X, new[X.columns])


def stacked(frame: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A frame and then new rows. Its categories stay categories, in their order."""
    kinds = {}
    for name, column in frame.select_dtypes("category").items():
        levels = column.cat.categories.union(new[name].dropna().unique().tolist(), sort=False)
        kinds[name] = pd.CategoricalDtype(levels, column.cat.ordered)
    both = pd.concat([frame.astype(kinds), new.astype(kinds)], ignore_index=True)
    both.attrs = frame.attrs
    return both


def own_labels(X: Any, table: Table) -> tuple[Any, Any]:
    """The negative and the positive label, as the user's data holds them."""
    target = table.options["target"]
    if isinstance(target, str) and isinstance(X := as_frame(X), pd.DataFrame):
        own = _own_names(X)
        target = X[own[matching(target, list(own))[0]]]
    if not isinstance(target, str):
        values = pd.Series(np.ravel(np.asarray(target, dtype=object))).drop_duplicates()
        labels = read_labels(values, table.positive).values
        negative, positive = np.array([values[labels == k].iloc[0] for k in (0, 1)]).tolist()
        return negative, positive
    spelt = [table.negative, table.positive]
    if {label.lower() for label in spelt} == {"true", "false"}:
        return spelt[0].lower() == "true", spelt[1].lower() == "true"
    with suppress(ValueError):
        spelt = pd.to_numeric(spelt).tolist()
    return spelt[0], spelt[1]


def _own_names(X: pd.DataFrame) -> dict[str, Any]:
    """Each column's label in X, by its name in the table."""
    names = distinct_names([tidy(str(name)) for name in X.columns])
    return dict(zip(names, X.columns, strict=True))


def load_estimator(name: str) -> Any:
    """The classifier in a file that joblib or pickle wrote, or at `module:name`. It runs code."""
    try:
        found = joblib.load(name) if Path(name).is_file() else resolve_name(name)
        return found() if isinstance(found, type) else found
    except Exception as error:
        raise ValueError(f"Could not load {name!r} (--estimator): {error!r}.") from None

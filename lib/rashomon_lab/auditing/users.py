"""A user's own estimator: loading it, and the columns and labels that it is given."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from rashomon_lab.auditing import columns
from rashomon_lab.encoding import Encoder
from rashomon_lab.reading import Schema, Table, as_frame
from rashomon_lab.reading.labels import places_among
from rashomon_lab.reading.roles import several
from rashomon_lab.reading.text import as_text, distinct_names, fold, matching, quoted, tidy
from rashomon_lab.trainers.foreign import Adapted, fresh, parts
from rashomon_lab.trainers.own import check_classifier, has_scores


class Users:
    """A scikit-learn classifier that takes the standard procedure's place, with its rows.

    `form` says what it gets: data in memory as it was "given", a file's columns as "plain" as
    `pandas.read_csv` leaves them, or the table's features, as they were "read" or "encoded".
    """

    def __init__(self, estimator: Any, X: Any, table: Table, needs_scores: bool = False) -> None:
        self.source = os.fspath(estimator) if isinstance(estimator, str | os.PathLike) else None
        estimator = estimator if self.source is None else load_estimator(self.source)
        check_classifier(estimator)
        if needs_scores and not hasattr(estimator, "predict_proba"):
            raise ValueError(
                "`estimator` has no `predict_proba`, so a threshold on probabilities means nothing "
                "to it. Give `flag_rate`, or wrap it in `CalibratedClassifierCV`."
            )
        self.table, self.name = table, type(estimator).__name__
        self.has_scores, self.classes = has_scores(estimator), own_labels(X, table)
        self.left_out: list[Any] = []  # the columns that it does not get
        self.schema: Schema | columns.Plain | None = None  # what reads new rows for it
        with self.blamed():
            self.estimator = fresh(estimator)
        if len(self.classes) == 2 and {*self.classes} != {0, 1} and _counts_on_ones(estimator):
            self.classes = (0, 1)
        bare = columns.is_bare(self.estimator)
        if not isinstance(X, Table | str | os.PathLike):
            self._give_as_it_is(X)
            is_frame = isinstance(self.features, pd.DataFrame)
            if bare and is_frame and not columns.can_take(self.estimator, self.features):
                self._give_features(estimator, bare)
        elif table.file and not bare:
            self._give_plainly(estimator)
        else:
            self._give_features(estimator, bare)
        self._check_width(estimator)

    def narrowed(self) -> Table:
        """The table without the features that a fitted estimator has no use for.

        Other methods would otherwise win by columns that the user left out, perhaps with reason.
        """
        table = self.table
        if self.form == "given" or not self.was_fitted:
            return table
        used = {fold(str(name)) for name in [*self.features, *several(table.options["keep"])]}
        unused = [name for name in table.columns if fold(name) not in used]
        if not unused or len(unused) == len(table.columns):
            return table
        return replace(
            table,
            features=table.features.drop(columns=unused),
            columns={name: own for name, own in table.columns.items() if name not in unused},
            dropped=table.dropped | dict.fromkeys(unused, "not used by your estimator"),
            giveaways=[name for name in table.giveaways if name not in unused],
            options=table.options | {"drop": [*several(table.options["drop"]), *unused]},
        )

    def _check_width(self, estimator: Any) -> None:
        """Refuse to guess which columns an estimator that was fitted to an array had."""
        before = getattr(estimator, "n_features_in_", 0) or 0
        names = columns.trained_on(estimator)
        self.was_fitted = bool({*map(fold, names)} & {*map(fold, self.table.columns)})
        if self.form != "given" and not self.was_fitted and 0 < before < len(self.table.columns):
            raise ValueError(
                f"Your {self.name} was fitted to {before} columns whose names are not in this "
                f"table, which has {len(self.table.columns)} features. Name those that it does "
                "not use with --drop."
            )

    def with_new_rows(self, predict: Any, as_read: pd.DataFrame | None) -> Any:
        """Its rows, and then those of `predict`, which the table's reader made `as_read`."""
        X, new = self.features, as_frame(predict) if self.form == "given" else as_read
        if new is None or not isinstance(X, pd.DataFrame):
            return X if new is None else np.vstack([X, new])
        if isinstance(self.schema, columns.Plain):
            cells = columns.file_cells(as_frame(predict), self.table, list(X.columns), is_new=True)
            new = self.schema.read(by_name(cells, list(X.columns)))
        if missing := [name for name in X if name not in getattr(new, "columns", ())]:
            raise ValueError(f"`predict` must be a DataFrame with the columns {missing} of X.")
        return stacked(X, new[X.columns])

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn any failure of the estimator into a short ValueError."""
        try:
            yield
        except (MemoryError, ChildProcessError):
            raise
        except Exception as error:
            said = str(error).strip().partition("\n")[0][:300].rstrip(". ")
            said = f"Your {self.name} failed: {said} ({type(error).__name__})."
            lacking = [str(name) for name in self.left_out if name != self.table.target]
            if "convert string" in said:
                said += " Give it a step that encodes text, or --drop the columns of text."
            elif lacking and "sample_weight" not in said:
                said += f" Note that {columns.withheld(self.table, lacking)}."
                said += " To make a column a feature, name it with --keep or `keep`."
            raise ValueError(said) from error

    def _give_as_it_is(self, X: Any) -> None:
        self.form, self.features = "given", as_frame(X)
        if not isinstance(self.features, pd.DataFrame):
            self.features = np.asarray(X)
            return
        own, table = _own_names(self.features), self.table
        self.left_out = [own[name] for name in table.set_aside if name not in table.columns]
        self.features = self.features.drop(columns=self.left_out)

    def _give_plainly(self, estimator: Any) -> None:
        cells = columns.file_cells(self.table.file, self.table, [self.table.target])
        names = columns.choose(estimator, self.table, list(cells.columns))
        self.left_out = [name for name in cells if name not in names]
        cells = cells[list(names)].rename(columns=names)
        self.schema = columns.Plain.learn(cells, self.table)
        self.form, self.features = "plain", self.schema.read(cells)

    def _give_features(self, estimator: Any, bare: bool) -> None:
        table, before = self.table, columns.trained_on(estimator)
        aside = [*table.set_aside, *table.dropped]
        known = [name for name in before if name in table.columns]
        as_before = known and {*before} <= {*table.columns, *aside}
        self.left_out = list(dict.fromkeys(aside))
        self.form, self.features = "read", table.features[known] if as_before else table.features
        self.schema = Schema.learn(table.X[self.features.columns])
        if bare and not columns.can_take(self.estimator, self.features):
            self.form = "encoded"
            self.estimator = Pipeline([("encoder", Encoder()), ("classifier", self.estimator)])


def prepared(estimator: Any, table: Table) -> tuple[Any, Any]:
    """An estimator, or the one that `--estimator` would load, and a table's rows in its form."""
    users = Users(estimator, table, table)
    return users.estimator, users.features


def by_name(X: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """These columns of X under these names, however X orders and spells them."""
    own = {tidy(str(name)): name for name in X.columns}
    found = {name: matching(str(name), list(own)) for name in names}
    if missing := [str(name) for name, matches in found.items() if len(matches) != 1]:
        raise ValueError(f"The rows lack {quoted(missing)}, which the model uses.")
    return X[[own[match] for (match,) in found.values()]].set_axis(list(found), axis="columns")


def stacked(frame: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A frame and then new rows. Its categories stay categories, in their order."""
    kinds = {}
    for name, column in frame.select_dtypes("category").items():
        levels = column.cat.categories.union(new[name].dropna().unique().tolist(), sort=False)
        kinds[name] = pd.CategoricalDtype(levels, column.cat.ordered)
    both = pd.concat([frame.astype(kinds), new.astype(kinds)], ignore_index=True)
    both.attrs = frame.attrs
    return both


def own_labels(X: Any, table: Table) -> tuple[Any, ...]:
    """The table's `classes`, as the user's data holds them."""
    target = table.options["target"]
    if isinstance(target, str) and isinstance(X := as_frame(X), pd.DataFrame):
        own = _own_names(X)
        target = X[own[matching(target, list(own))[0]]]
    if not isinstance(target, str):
        values = pd.Series(np.ravel(np.asarray(target, dtype=object))).drop_duplicates().to_numpy()
        places = places_among(list(as_text(pd.Series(values))), table.classes)
        found = [values[places == k][0] for k in np.unique(places[places >= 0])]
        if len(found) == len(table.classes):
            return tuple(np.array(found).tolist())
        return table.classes if isinstance(found[0], str) else (False, True)  # one against the rest
    spelt = list(table.classes)
    if {label.lower() for label in spelt} == {"true", "false"}:
        return tuple(label.lower() == "true" for label in spelt)
    with suppress(ValueError):
        spelt = pd.to_numeric(spelt).tolist()
    return tuple(spelt)


def _counts_on_ones(estimator: Any) -> bool:
    """Whether its settings, such as `scale_pos_weight`, take the positive label to be 1."""
    if {*np.ravel(getattr(estimator, "classes_", ())).tolist()} == {0, 1}:
        return True
    boosters = (part.params for part in parts(fresh(estimator)) if isinstance(part, Adapted))
    return any(own.get("scale_pos_weight") for own in boosters)


def _own_names(X: pd.DataFrame) -> dict[str, Any]:
    """Each column's label in X, by its name in the table."""
    names = distinct_names([tidy(str(name)) for name in X.columns])
    return dict(zip(names, X.columns, strict=True))


def load_estimator(name: str) -> Any:
    """The classifier in a file that joblib or pickle wrote, or at `module:name`. It runs code.

    The name may be that of a class or of a function that returns one. Modules are also sought in
    the current folder, which stays on the path for the modules that they import later.
    """
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    is_file = Path(name).is_file()
    try:
        found = joblib.load(name) if is_file else resolve_name(name.replace(".py:", ":"))
        makes = isinstance(found, type) or (callable(found) and not hasattr(found, "fit"))
        return found() if makes else found
    except Exception as error:
        cure = "Give a file that joblib or pickle wrote, or `module:name`."
        if is_file and Path(name).suffix in (".json", ".ubj", ".cbm", ".txt"):
            cure = "Load a booster's own format in Python, and save the classifier with joblib."
        elif is_file and re.search(r"named '[\w.]+'|get attribute", str(error)):
            cure = (
                "Its classes and functions must lie in a module that is installed or in this "
                "folder, and not in the script or notebook that saved it."
            )
        missing = "" if is_file or ":" in name else "there is no such file, and as a name: "
        said = f"{missing}{type(error).__name__}: {str(error)[:200]}"
        raise ValueError(f"Could not load {name!r} (--estimator): {said}. {cure}") from error

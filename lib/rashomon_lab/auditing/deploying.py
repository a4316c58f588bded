"""The model that an audit recommends, fitted to all rows and ready for raw ones."""

import pickle
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.metaestimators import available_if

from rashomon_lab._support.files import write_whole
from rashomon_lab.auditing.columns import Plain
from rashomon_lab.auditing.result import STANDARD, Result
from rashomon_lab.auditing.users import by_name
from rashomon_lab.estimators import LowAmbiguityThreshold, SteadyClassifier, ThresholdClassifier
from rashomon_lab.reading import Schema, as_frame
from rashomon_lab.settings import Settings
from rashomon_lab.trainers.own import Own
from rashomon_lab.training import fit_one

FOLDS = 5  # of the scores from which the cut is set


class AuditedModel(ClassifierMixin, BaseEstimator):
    """What `Audit.fit_model` returns. It is fitted already, and answers in the table's own labels.

    `estimator_` is the classifier, and `threshold_` the score of `positive_` above which it flags.
    With more than two classes, `positive_` is None.
    """

    estimator_: Any
    columns_: list[Any] | None  # those that it takes from a frame; None for an array
    schema_: Schema | Plain | None  # how to read them, unless the estimator takes them as they are
    classes_: np.ndarray
    positive_: Any
    method_: str
    _yes: Any  # the estimator's own name for `positive_`
    _own: Any = ()  # and for each of more than two `classes_`

    @property
    def threshold_(self) -> float | None:
        """None for a classifier that gives no scores."""
        return getattr(self.estimator_, "threshold_", None)

    @property
    def pos_label_(self) -> Any:
        """scikit-learn's name for `positive_`."""
        return self.positive_

    def recipe(self) -> Pipeline:
        """The same method, unfitted, for raw rows and the table's own labels."""
        reader, estimator = AuditedModel(), clone(self.estimator_)
        reader.columns_, reader.schema_ = self.columns_, self.schema_
        if isinstance(estimator, ThresholdClassifier):
            estimator.set_params(pos_label=self.positive_)
        return make_pipeline(FunctionTransformer(reader._read), estimator)

    def fit(self, X: Any, y: Any) -> "AuditedModel":
        """Refuses, because new rows need a new audit."""
        raise TypeError("This model is fitted already. For other rows: `audit(X, y).fit_model()`.")

    def predict(self, X: Any) -> np.ndarray:
        """One of `classes_` for each row. Columns may come in any order, and others are ignored."""
        said = Own(self.estimator_, self._yes, self._own).decide(self._read(X))
        if self.positive_ is not None:
            said = 1 * (said == (self.classes_[1] == self.positive_))
        return np.asarray(self.classes_[said])

    @available_if(lambda self: hasattr(self.estimator_, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The score of each of `classes_`, (n_samples, n_classes), before any `threshold_`."""
        scores = Own(self.estimator_, self._yes, self._own).predict(self._read(X))
        if self.positive_ is None:
            return scores
        return np.where(self.classes_ == self.positive_, scores[:, None], 1 - scores[:, None])

    @available_if(lambda self: hasattr(getattr(self.estimator_, "estimator_", None), "explain"))
    def explain(self, X: Any) -> Any:
        """A steady model's `explain`: each column's share of each row's logit of `positive_`."""
        return self.estimator_.estimator_.explain(self._read(X))

    @property
    def baseline_(self) -> Any:
        """What the shares of `explain` are added to."""
        return self.estimator_.estimator_.baseline_

    def _read(self, X: Any) -> Any:
        if self.columns_ is None:
            return X
        if not isinstance(X := as_frame(X), pd.DataFrame):
            X = pd.DataFrame(X).infer_objects().add_prefix("x")
        frame = by_name(X, self.columns_)
        return frame if self.schema_ is None else self.schema_.attach(self.schema_.read(frame))


def recommended(result: Result) -> Any:
    """The unfitted classifier that stands for the recommended method, or None if there is none.

    It flags the share of rows that the report shows. The report's own threshold would not, because
    a model of all rows spreads its scores otherwise than a model of half of them.
    """
    best, design = result.summary["recommended"], result.design
    if best is None:
        return None
    users = design.users if best != "steady" else None
    kind: Any = SteadyClassifier if best == "steady" else STANDARD[design.model]
    family = {"model": design.model} if best == "steady" else {}
    estimator = users.estimator if users else kind(**family, random_state=design.seed)
    if result.table.several and best == "threshold" and (not users or users.has_scores):
        return LowAmbiguityThreshold(estimator, random_state=design.seed)
    if result.table.several or (users and not users.has_scores):
        return estimator
    rate = float(f"{np.clip(result.flag_rates[best], 1e-4, 1 - 1e-4):.4g}")
    positive = users.classes[1] if users else 1
    return ThresholdClassifier(estimator, flag_rate=rate, pos_label=positive, cv=FOLDS)


def fit_recommended(result: Result) -> AuditedModel:
    """Fit `recommended` to all labelled rows."""
    if (estimator := recommended(result)) is None:
        raise ValueError("The audit recommends no method, so there is no model to fit.")
    table, design, model = result.table, result.design, AuditedModel()
    model.method_ = result.summary["recommended"]
    users = design.users if model.method_ != "steady" else None
    X = users.features if users else table.features
    data = result.halves.data
    data = replace(data, X=X, classes=users.classes if users else data.classes)
    data = data.take(np.flatnonzero(table.labelled))
    with users.blamed() if users else nullcontext():
        fit = fit_one(data, Settings(estimator, "whole", seed=design.seed, fixed=("init",)))
    model.estimator_, model._yes = cast(Own, fit.model).estimator, data.classes[1]
    if not users:  # they are the scores and the labels of training rows
        for name in ("validation_scores_", "validation_labels_", "validation_weights_"):
            vars(getattr(model.estimator_, "estimator_", model.estimator_)).pop(name, None)
    model.columns_ = list(X.columns) if isinstance(X, pd.DataFrame) else None
    model.schema_ = users.schema if users else Schema.learn(table.X)
    model.classes_, model.positive_ = np.sort(design.classes), design.classes[1]
    if table.several:
        model.positive_, model._own = None, [data.classes[k] for k in np.argsort(design.classes)]
    return model


def check_destination(path: Path, out: Path, estimator: str | None) -> None:
    """Refuse a place where a saved model would replace anything but an earlier one."""
    ours = not path.exists()
    if path.is_file() and not (estimator and Path(estimator).resolve() == path.resolve()):
        with path.open("rb") as file:
            ours = __name__.encode() in file.read(200)
    if not ours or path.resolve() == out.resolve() or path.suffix in (".html", ".json", ".csv"):
        raise ValueError(
            f"The model would take the place of {path}, which is an input, an output or another "
            "file of yours. Choose another --save-model, such as model.pkl."
        )


def save(model: AuditedModel, path: Path) -> None:
    """Write a pickle that `pickle.load` and `joblib.load` both open."""
    write_whole(path, pickle.dumps(model))

"""One network, one booster or one steady model, behind scikit-learn's interface."""

import warnings
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rashomon_lab import metrics
from rashomon_lab.encoding import Encoder
from rashomon_lab.estimators.common import Classifier, seed_of
from rashomon_lab.losses import LossLike
from rashomon_lab.procedures import Fit, settings_of
from rashomon_lab.reading import as_frame
from rashomon_lab.settings import Settings
from rashomon_lab.trainers.own import FlagsNobodyWarning
from rashomon_lab.training import fit_one
from rashomon_lab.training.fitting import Rated

LEAST_RECALL = 0.1  # a classifier that finds less of the rarer class is as good as constant


class _Trained(Classifier):
    """The first run of a `train_many` procedure, which chooses the highest score."""

    _fixed: dict[str, Any]

    def settings(self) -> Settings:
        """The procedure that `fit` runs."""
        given = self.get_params(deep=False)
        del given["class_weight"]  # it becomes a part of the row weights
        seed = seed_of(given.pop("random_state"))
        return settings_of(**given, **self._fixed, seed=seed)

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Train on X (n_samples, n_features), which may hold text and gaps, and y (n_samples,).

        Rows with the same value in `groups` (n_samples,) are never split apart. A row counts
        as much as its `sample_weight` (n_samples,) times its class's `class_weight`.
        """
        data = self._data(self._checked(X, reset=True), y, groups, sample_weight)
        settings = self.settings()
        self.encoder_ = Encoder().fit(data.X)
        fit = fit_one(self.encoder_.data(data), settings)
        self.model_ = fit.model
        if settings.procedure == "split":
            self.validation_scores_ = fit.validation_scores
            self.validation_labels_ = fit.validation_labels
            self.validation_weights_ = self._row_weights(
                fit.validation_weights, fit.validation_labels
            )
        if data.n_classes == 2:
            _warn_if_nobody_is_flagged(fit, self)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The score of each of `classes_`, (n_samples, n_classes)."""
        check_is_fitted(self, "model_")
        encoded = self.encoder_.numbered(self._checked(X, reset=False))
        scores = np.asarray(self.model_.predict(encoded), dtype=float)
        return scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])

    def predict(self, X: Any) -> np.ndarray:
        """The one of `classes_` with the highest score, (n_samples,). The first wins a tie."""
        places = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[places])

    def _checked(self, X: Any, reset: bool) -> Any:
        if isinstance(X := as_frame(X), pd.DataFrame):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if isinstance(X, list | tuple):  # NumPy would turn numbers beside text into text
            X = np.array(X, dtype=object)
        return validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _warn_if_nobody_is_flagged(fit: Fit, estimator: _Trained) -> None:
    scores, y = fit.validation_scores, fit.validation_labels
    rarer = int(y.mean() <= 0.5)
    found, auc = metrics.recall([scores > 0.5], y, rarer)[0], metrics.auc(scores, y)
    if found < LEAST_RECALL and auc > 0.7 and metrics.beats_chance(auc, y, errors=3):
        label, name = estimator.classes_.tolist()[rarer], type(estimator).__name__
        warnings.warn(
            f"{name} flags almost nobody: at a score of 0.5 it finds {found:.0%} of the held-out "
            f"rows of class {label!r}, although its scores rank them well (AUC {auc:.2f}). To flag "
            f"those that score highest, use ThresholdClassifier({name}(...), "
            f"flag_rate={np.mean(y == rarer):.2g}, pos_label={label!r}).",
            FlagsNobodyWarning,
            stacklevel=3,
        )


class NetworkClassifier(_Trained):
    """The paper's multilayer perceptron, stopped early on a stratified 20% of the rows.

    `loss` is "cross_entropy", "brier", "tilted" (Eq. 13, with tilt `s`) or a torch function of
    scores and labels. `batch_size=None` is the paper's 256, or a twentieth of a smaller table,
    which would otherwise get too few steps to learn anything.
    """

    _fixed = {"model": "mlp"}

    def __init__(
        self,
        loss: LossLike = "cross_entropy",
        s: float = 0.1,
        hidden: int = 64,
        layers: int = 2,
        epochs: int = 50,
        patience: int | None = 5,
        batch_size: int | None = None,
        learning_rate: float = 1e-3,
        weight_decay: float = 1e-4,
        device: str = "cpu",
        random_state: Any = 0,
        class_weight: Any = None,
    ) -> None:
        self.loss = loss
        self.s = s
        self.hidden = hidden
        self.layers = layers
        self.epochs = epochs
        self.patience = patience
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.device = device
        self.random_state = random_state
        self.class_weight = class_weight


class BoostedClassifier(_Trained):
    """The paper's LightGBM model, trained on a stratified 80% of the rows.

    `loss` is "cross_entropy", "brier" or "tilted" (Eq. 13, with tilt `s`). The scores of the other
    20% are kept in `validation_scores_`, for choosing a threshold.
    """

    _fixed = {"model": "lightgbm"}

    def __init__(
        self,
        loss: LossLike = "cross_entropy",
        s: float = 0.1,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        max_depth: int | None = None,
        random_state: Any = 0,
        class_weight: Any = None,
    ) -> None:
        self.loss = loss
        self.s = s
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.random_state = random_state
        self.class_weight = class_weight


class SteadyClassifier(_Trained):
    """One booster, or with `model="mlp"` one network, whose decisions vary little by luck.

    It sets its own regularisation from the data, and so has nothing to tune.
    """

    _fixed = {"procedure": "steady"}

    def __init__(
        self, model: str = "lightgbm", random_state: Any = 0, class_weight: Any = None
    ) -> None:
        self.model = model
        self.random_state = random_state
        self.class_weight = class_weight

    def explain(self, X: Any) -> pd.DataFrame:
        """Each column's share of each row's logit for the second of `classes_`, shaped as X.

        A row's shares and `baseline_` add up to the logit of its `predict_proba`. docs/steady.md
        says how columns share what they do together.
        """
        check_is_fitted(self, "model_")
        X, encoder = self._checked(X, reset=False), self.encoder_
        shares = self._explained(encoder.numbered(X))[0]
        summed = np.column_stack([shares[:, a:b].sum(1) for a, b in pairwise(encoder.starts_)])
        names = encoder.names_
        if not isinstance(X, pd.DataFrame):
            return pd.DataFrame(summed, columns=names)
        return pd.DataFrame(summed, X.index, names if encoder.by_name_ else X.columns)[X.columns]

    @property
    def baseline_(self) -> float:
        """The logit from which `explain` starts: about that of the average training row."""
        check_is_fitted(self, "model_")
        return float(self._explained(np.zeros((1, max(self.encoder_.starts_[-1], 1))))[1][0])

    def _explained(self, encoded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(self.classes_) > 2:
            raise AttributeError("`explain` is for two classes. Fit `y == label` to explain one.")
        model: Any = self.model_
        if isinstance(model, Rated):
            model, encoded = model.model, model.rates(encoded)
        return model.explain(encoded)

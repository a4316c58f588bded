"""Train many LightGBM boosters on one table, whose features are binned only once."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import lightgbm
import numpy as np
from scipy.special import softmax

from rashomon_lab.losses import CrossEntropy, Loss, scores_of, sigmoid

# One thread and a forced histogram layout make a fit repeatable.
_PARAMETERS = {
    "verbose": -1,
    "num_threads": 1,
    "deterministic": True,
    "force_row_wise": True,
    "feature_pre_filter": False,
    "metric": "None",
}


@dataclass(frozen=True)
class Booster:
    """Trees whose summed leaves, plus `offset`, give a logit, or one for each class."""

    trees: lightgbm.Booster
    offset: float | np.ndarray

    @classmethod
    def finished(cls, trees: lightgbm.Booster, offset: float | np.ndarray = 0.0) -> "Booster":
        """End training. Reloading the trees frees the rows that they would otherwise keep."""
        return cls(trees.model_from_string(trees.model_to_string()).free_dataset(), offset)

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_features) -> (n_rows,) or (n_rows, n_classes)."""
        if len(X) == 0:
            return np.empty((0, *np.shape(self.offset)))
        return np.asarray(self.trees.predict(X, raw_score=True, num_threads=1)) + self.offset

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Scores in [0, 1], in the shape of the logits."""
        return scores_of(self.logits(X))


def bin_features(X: np.ndarray, **parameters: Any) -> lightgbm.Dataset:
    """Bin X (n_rows, n_features). No label is seen, so independent runs may share the result."""
    return lightgbm.Dataset(X, np.zeros(len(X)), params=_PARAMETERS | parameters).construct()


def can_split(binned: lightgbm.Dataset) -> bool:
    """Whether any column has two bins. If none has, a custom objective or a new rate fails."""
    return any(binned.feature_num_bin(k) > 1 for k in range(binned.num_feature()))


def start_booster(
    binned: lightgbm.Dataset,
    rows: np.ndarray,
    targets: np.ndarray,
    start: float | np.ndarray,
    weights: np.ndarray | None = None,
    **parameters: Any,
) -> lightgbm.Booster:
    """A booster with no trees yet, for sorted `rows`, their `targets` and starting logits."""
    subset = binned.subset(rows).construct()  # type: ignore[arg-type]
    subset.set_label(targets).set_init_score(np.zeros((len(rows), *np.shape(start)[1:])) + start)
    if weights is not None:
        subset.set_weight(weights)
    # LightGBM's own 20 rows a leaf would leave a tiny table with no split at all.
    leaf = {"min_data_in_leaf": int(np.clip(len(rows) // 10, 1, 20))}
    return lightgbm.Booster(_PARAMETERS | leaf | parameters, subset)


def train_booster(
    binned: lightgbm.Dataset,
    rows: np.ndarray,
    y: np.ndarray,
    loss: Loss,
    rounds: int = 100,
    weights: np.ndarray | None = None,
    **parameters: Any,
) -> Booster:
    """Boost `loss` on sorted `rows` with labels y (n_train,), from the best constant model."""
    offset = loss.best_logit(y, weights)
    built_in = isinstance(loss, CrossEntropy) and loss.positive_weight == 1
    objective, start = "binary", offset
    if loss.n_logits > 1:
        objective, start, parameters["num_class"] = "multiclass", offset[None], loss.n_logits
    objective = objective if built_in else "none"
    trees = start_booster(binned, rows, y, start, weights, objective=objective, **parameters)
    derivatives = (
        None if built_in else partial(newton_terms, loss, y.astype(float), weights=weights)
    )
    for _ in range(rounds if can_split(binned) else 0):
        if trees.update(fobj=derivatives):  # no split is left
            break
    return Booster.finished(trees, offset)


def newton_terms(
    loss: Loss, y: np.ndarray, logits: np.ndarray, _: Any = None, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's gradient and Hessian, with weights that average 1 as LightGBM assumes."""
    scores = sigmoid(logits) if logits.ndim == 1 else softmax(logits.T, axis=0)
    weights = loss.factors(scores, y, weights)
    slope, curvature = loss.slope(scores, y), loss.curvature(scores)
    if logits.ndim > 1:  # every logit moves at once, so LightGBM shortens each one's step
        curvature = curvature * len(scores) / (len(scores) - 1)
    if weights is not None:
        slope, curvature = slope * weights, curvature * weights
    return slope.T, curvature.T

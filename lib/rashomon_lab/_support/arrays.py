"""Check the arrays that metrics, thresholds and bounds take, and say how to mend a wrong one."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_AXES = {1: "(n_samples,)", 2: "(n_models, n_samples)"}


def _shaped(values: ArrayLike, name: str, ndim: int) -> NDArray:
    array = np.asarray(values)
    if array.ndim != ndim:
        cure = f" For a single model, pass `{name}[None, :]`." if array.ndim == 1 else ""
        raise ValueError(f"`{name}` has shape {array.shape}, but {_AXES[ndim]} is needed.{cure}")
    if array.size == 0:
        raise ValueError(f"`{name}` has shape {array.shape}: at least one value is needed.")
    if array.dtype.kind not in "biuf":
        raise ValueError(f"`{name}` holds values of type {array.dtype}. Convert them to numbers.")
    return array


def as_scores(values: ArrayLike, name: str = "scores", ndim: int = 2) -> NDArray:
    """Floats in [0, 1]. Arrays of float32 and float64 are not copied."""
    array = _shaped(values, name, ndim)
    low, high = array.min(), array.max()
    if not 0 <= low <= high <= 1:  # NaN fails every comparison
        raise ValueError(
            f"`{name}` runs from {low} to {high}, but values in [0, 1] are needed. "
            "Pass probabilities, not logits, and leave out models that gave NaN."
        )
    return array if array.dtype in (np.float32, np.float64) else array.astype(np.float64)


def as_binary(values: ArrayLike, name: str = "decisions", ndim: int = 2) -> NDArray[np.bool_]:
    """Booleans, from booleans or from 0 and 1."""
    array = _shaped(values, name, ndim)
    if array.dtype == bool:
        return array
    yes = array == 1
    stray = ~yes & (array != 0)
    if stray.any():
        raise ValueError(
            f"`{name}` holds {array[stray][0]}, but only 0 and 1 are allowed. "
            "Compare first, as in `scores > 0.5` or `labels == positive`."
        )
    return yes


def as_labels(values: ArrayLike, n_samples: int) -> NDArray[np.bool_]:
    """One 0/1 label for each of `n_samples` rows."""
    labels = as_binary(values, "labels", ndim=1)
    if len(labels) != n_samples:
        raise ValueError(f"There are {len(labels)} labels for {n_samples} rows. Pass one a row.")
    return labels


def as_thresholds(values: ArrayLike, n_models: int | None = None) -> NDArray[np.float64]:
    """A vector of finite thresholds; with `n_models`, one a model (a single value is shared)."""
    array = np.atleast_1d(np.asarray(values, dtype=np.float64))
    if array.ndim != 1 or array.size == 0 or not np.isfinite(array).all():
        raise ValueError(f"Thresholds must be one finite number or a list of them, got {array}.")
    if n_models is None:
        return array
    if len(array) not in (1, n_models):
        raise ValueError(
            f"There are {len(array)} thresholds for {n_models} models. Pass one, or one a model."
        )
    return np.broadcast_to(array, n_models)


def as_weights(values: ArrayLike, name: str = "sample_weight") -> NDArray[np.float64]:
    """Row weights, scaled so that those above zero have a mean of 1."""
    weights = _shaped(values, name, 1).astype(float)
    if not (np.isfinite(weights).all() and weights.min() >= 0 < weights.max()):
        raise ValueError(
            f"`{name}` runs from {weights.min()} to {weights.max()}, but each weight must be zero "
            "or more, and not all zero."
        )
    return weights / weights[weights > 0].mean()


def repeated(weights: NDArray, least: int) -> NDArray[np.intp]:
    """At least so many row numbers, in which each row occurs in proportion to its weight."""
    size = max(len(weights), least)
    return np.searchsorted(weights.cumsum(), (np.arange(size) + 0.5) * weights.sum() / size)


def check_share(value: float, name: str, ends: bool = True) -> None:
    """Refuse a value outside [0, 1], or outside (0, 1) when the `ends` are not allowed."""
    if not (0 <= value <= 1 if ends else 0 < value < 1):
        span = "from 0 to 1" if ends else "strictly between 0 and 1"
        raise ValueError(f"`{name}` is {value}, but must lie {span}. For 5%, pass 0.05.")

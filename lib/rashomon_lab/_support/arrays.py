"""Check the arrays that metrics, thresholds and bounds take, and say how to mend a wrong one."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_AXES = {1: "(n_samples,)", 2: "(n_models, n_samples)", 3: "(n_models, n_samples, n_classes)"}


def _shaped(values: ArrayLike, name: str, ndim: int, kinds: str = "biuf") -> NDArray:
    array = np.asarray(values)
    if array.ndim != ndim:
        cure = f" For a single model, pass `{name}[None, :]`." if array.ndim == 1 else ""
        if array.ndim == 3:
            cure = f" This is for two classes. For class k against the rest, pass `{name}[..., k]`."
        raise ValueError(f"`{name}` has shape {array.shape}, but {_AXES[ndim]} is needed.{cure}")
    if array.size == 0:
        raise ValueError(f"`{name}` has shape {array.shape}: at least one value is needed.")
    if array.dtype.kind not in kinds:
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


def as_any_scores(values: ArrayLike, name: str = "scores", ndim: int = 2) -> NDArray:
    """As `as_scores` or, with one more axis, each class's score. Those must add up to 1."""
    array = np.asarray(values)
    if array.ndim != ndim + 1:
        return as_scores(array, name, ndim)
    array = as_scores(array, name, ndim + 1)
    sums = np.einsum("...k->...", array)  # 0 for a row that a model was not asked about
    if array.shape[-1] < 2 or ((np.abs(sums - 1) > 1e-3) & (sums > 0)).any():
        raise ValueError(
            f"`{name}` has shape {array.shape}, so its last axis must hold the classes' scores, "
            f"but they do not add up to 1. Pass those, or {_AXES[ndim]} for two classes."
        )
    return array


def as_classes(values: ArrayLike, name: str = "decisions", ndim: int = 2) -> NDArray:
    """Labels of any number of classes, as whole numbers or text. 0 and 1 become booleans."""
    array = _shaped(values, name, ndim, "biufUO")
    if array.dtype == object:
        texts = {isinstance(label, str) for label in set(array.flat)}
        if len(texts) > 1:
            raise ValueError(f"`{name}` mixes text with numbers or gaps. Give each row a label.")
        array = array.astype(str if texts.pop() else float)
    if array.dtype.kind in "bU":
        return array
    yes = array == 1
    if not (~yes & (array != 0)).any():
        return yes
    if array.dtype.kind == "f" and (stray := ~np.isfinite(array) | (array != array.round())).any():
        raise ValueError(
            f"`{name}` holds {array[stray][0]}, but a label is a whole number or text. "
            "Decide first, as in `scores > 0.5` or `scores.argmax(-1)`."
        )
    return array.astype(np.int64) if array.dtype.kind == "f" else array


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
    return one_a_row(labels, n_samples)


def one_a_row(labels: NDArray, n_samples: int) -> NDArray:
    """The labels, if there are `n_samples` of them."""
    if len(labels) != n_samples:
        raise ValueError(f"There are {len(labels)} labels for {n_samples} rows. Pass one a row.")
    return labels


def as_outcomes(values: ArrayLike, scores: NDArray) -> NDArray[np.float64]:
    """The scores that would be perfect: labels as 0 and 1, or one-hot for scores of 3 axes."""
    if scores.ndim < 3:
        return as_labels(values, scores.shape[-1]).astype(np.float64)
    labels = one_a_row(as_classes(values, "labels", ndim=1), scores.shape[1])
    return np.eye(scores.shape[2])[as_places(labels, scores.shape[2])]


def as_places(labels: NDArray, n_classes: int, decisions: NDArray | None = None) -> NDArray:
    """Each label's column of scores. The classes are the sorted labels, and those of `decisions`.

    If some class is in neither, only labels that are places already will do.
    """
    seen = np.unique(labels) if decisions is None else np.union1d(labels, decisions)
    if len(seen) == n_classes:
        return np.searchsorted(seen, labels)
    if seen.dtype.kind == "U" or seen[0] < 0 or seen[-1] >= n_classes:
        raise unknown_columns(seen, n_classes)
    return labels.astype(np.intp)


def unknown_columns(seen: NDArray, n_classes: int) -> ValueError:
    """The error for labels that do not show which score is whose."""
    return ValueError(
        f"The scores are of {n_classes} classes, but there are {len(seen)} labels, such as "
        f"{seen[:6].tolist()}, so it is unknown which score is whose. Spell them alike, or pass "
        "places among the classes: `models.choices` and `np.searchsorted(models.classes, y)`."
    )


def as_offsets(values: ArrayLike, scores: NDArray) -> NDArray[np.float64]:
    """The thresholds that go with `scores`: (n_models,), or (n_models, n_classes) for 3 axes."""
    if scores.ndim < 3:
        return as_thresholds(values, len(scores))
    array, shape = np.asarray(values, dtype=np.float64), scores.shape[::2]
    if array.shape not in (shape, shape[1:]) or not np.isfinite(array).all():
        raise ValueError(
            f"With {shape[1]} classes, thresholds are one finite offset for each class, of shape "
            f"{shape[1:]} or {shape}, but got {array.shape}. Zeros choose the highest score."
        )
    return np.broadcast_to(array, shape)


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

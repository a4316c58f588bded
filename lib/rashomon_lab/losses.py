"""The training losses: cross-entropy, Brier and tilted (Eq. 13).

Each loss is written once, for networks and boosters alike. `slope` uses only arithmetic that
NumPy arrays and torch tensors share. Rows lie along the last axis, so one call serves a whole
stack of models. To add a loss, subclass `Loss` and pass the class as `loss=`.

Two classes have one logit. More have one each, which a loss takes along a new first axis.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

Array = Any  # a NumPy array or a torch tensor
LossFunction = Callable[[Any, Any], Any]


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """Scores in [0, 1] from logits, in double precision."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-np.asarray(logits, dtype=float)))


def scores_of(logits: np.ndarray) -> np.ndarray:
    """One model's scores: (n_rows,) from one logit a row, or else (n_rows, n_classes)."""
    return sigmoid(logits) if logits.ndim == 1 else softmax(logits.astype(float), axis=1)


@dataclass(frozen=True)
class Loss:
    """A weighted mean over rows. Subclasses give each row's loss and its derivatives.

    `s` is the tilt, for the losses that have one. A positive row counts `positive_weight` times.
    """

    s: float = 0.0
    positive_weight: float = 1.0

    @property
    def n_logits(self) -> int:
        """How many logits a model gives each row."""
        return 1

    def per_row(self, logits: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Each row's loss."""
        raise NotImplementedError

    def slope(self, scores: Array, y: Array) -> Array:
        """The derivative of each row's loss with respect to its logit."""
        raise NotImplementedError

    def curvature(self, scores: np.ndarray) -> np.ndarray:
        """A positive stand-in for the second derivative, which boosting divides by."""
        raise NotImplementedError

    def value(self, logits: np.ndarray, y: np.ndarray, weights: Array = None) -> np.ndarray:
        """The loss of each model: (..., n_rows) logits, labels and row weights -> (...,)."""
        return self._mean(self.per_row(np.asarray(logits, dtype=float), y), y, weights)

    def weights(self, scores: Array, y: Array) -> Array | None:
        """Each row's weight in the gradient, averaging 1, or None where all rows count alike."""
        return None if self.positive_weight == 1 else _normalised(self._class_weights(y))

    def factors(self, scores: Array, y: Array, weights: Array = None) -> Array | None:
        """The loss's own `weights` together with the rows', whose mean they keep."""
        own = self.weights(scores, y)
        if own is None or weights is None:
            return weights if own is None else own
        return _normalised(own * weights) * weights.mean(-1)[..., None]

    def gradient(self, scores: Array, y: Array, weights: Array = None) -> Array:
        """The derivative of `value` by each logit, times the summed row weights: (..., n_rows)."""
        factors = self.factors(scores, y, weights)
        return self.slope(scores, y) if factors is None else self.slope(scores, y) * factors

    def best_logit(self, y: np.ndarray, weights: Array = None) -> Any:
        """The logit of the constant model with the least loss, found by bisection."""
        low, high = -20.0, 20.0
        rate = np.average(y, weights=weights)
        labels, shares = np.array([0.0, 1.0]), np.array([1 - rate, rate])
        for _ in range(50):
            middle = (low + high) / 2
            rising = self.gradient(sigmoid(np.full(2, middle)), labels) @ shares > 0
            low, high = (low, middle) if rising else (middle, high)
        return middle

    def _class_weights(self, y: Array) -> Array:
        return 1 + (self.positive_weight - 1) * y

    def _mean(self, values: np.ndarray, y: np.ndarray, weights: Array) -> np.ndarray:
        if self.positive_weight != 1:
            weights = self._class_weights(y) * (1 if weights is None else weights)
        return (values if weights is None else values * _normalised(weights)).mean(-1)


class CrossEntropy(Loss):
    """The negative log-likelihood of the labels."""

    def per_row(self, logits: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.log1p(np.exp(-np.abs(logits))) + np.maximum(logits, 0) - y * logits

    def slope(self, scores: Array, y: Array) -> Array:
        return scores - y

    def curvature(self, scores: np.ndarray) -> np.ndarray:
        return scores * (1 - scores)


class Brier(Loss):
    """The mean squared residual (h - y)²."""

    def per_row(self, logits: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.asarray(self.squares(sigmoid(logits), y))

    def squares(self, scores: Array, y: Array) -> Array:
        """Each row's squared residual, from its score."""
        residuals = scores - y
        return residuals * residuals

    def slope(self, scores: Array, y: Array) -> Array:
        return (scores - y) * (scores - scores * scores) * 2

    def curvature(self, scores: np.ndarray) -> np.ndarray:
        # Gauss-Newton, since the exact second derivative is negative for badly wrong rows.
        # The floor bounds the Newton step as scores saturate.
        return np.maximum(2 * (scores * (1 - scores)) ** 2, 1e-3)


class Tilted(Brier):
    """Eq. 13: (1/s) ln mean exp(s (h - y)²), which is the Brier score at s = 0."""

    def value(self, logits: np.ndarray, y: np.ndarray, weights: Array = None) -> np.ndarray:
        squares = self.per_row(np.asarray(logits, dtype=float), y)
        if self.s == 0:
            return self._mean(squares, y, weights)
        # Subtracting the largest square prevents overflow; expm1 keeps precision at small s.
        top = squares.max(-1)
        tilts = np.expm1(self.s * (squares - top[..., None]))
        return top + np.log1p(self._mean(tilts, y, weights)) / self.s

    def weights(self, scores: Array, y: Array) -> Array:
        exponents = self.squares(scores, y) * self.s
        in_numpy = isinstance(exponents, np.ndarray)
        if self.s > 50:  # squares are at most 1, so below this float32 cannot overflow
            exponents -= (exponents.max(-1) if in_numpy else exponents.amax(-1))[..., None]
        tilt = np.exp(exponents) if in_numpy else exponents.exp()
        return _normalised(tilt if self.positive_weight == 1 else tilt * self._class_weights(y))


@dataclass(frozen=True)
class TorchFunction(Loss):
    """A user's own loss, `function(scores, labels) -> scalar`, differentiated by autograd."""

    function: Any = None

    def value(self, logits: np.ndarray, y: np.ndarray, weights: Array = None) -> np.ndarray:
        import torch

        scores = self._scores(torch.tensor(logits))
        return self._each(scores, torch.tensor(y)).detach().cpu().numpy()

    def gradient(self, scores: Array, y: Array, weights: Array = None) -> Array:
        import torch

        if weights is not None:
            raise ValueError(
                "A loss function takes no row weights. Subclass `losses.Loss` for them."
            )
        with torch.enable_grad():
            leaf = torch.as_tensor(scores).detach().requires_grad_()
            (slope,) = torch.autograd.grad(self._each(leaf, torch.as_tensor(y)).sum(), leaf)
        scaled = self._by_logit(slope, leaf.detach()) * leaf.shape[-1]
        return scaled.numpy() if isinstance(scores, np.ndarray) else scaled

    def _scores(self, logits: Array) -> Array:
        return logits.sigmoid()

    def _by_logit(self, slope: Array, scores: Array) -> Array:
        return slope * (scores * (1 - scores))

    def _each(self, scores: Array, y: Array) -> Array:
        import torch

        values = [self.function(h, labels) for h, labels in zip(scores, y, strict=True)]
        if not all(isinstance(value, torch.Tensor) and value.numel() == 1 for value in values):
            raise ValueError(
                "A loss function must return one number as a torch tensor, such as "
                "`((scores - labels) ** 2).mean()`."
            )
        return torch.stack([value.reshape(()) for value in values])


@dataclass(frozen=True)
class _Several(Loss):
    """The form of a loss whose logits and scores are (n_classes, ..., n_rows)."""

    n_classes: int = 3

    @property
    def n_logits(self) -> int:
        return self.n_classes

    def best_logit(self, y: np.ndarray, weights: Array = None) -> np.ndarray:
        """The logits of the classes' shares, (n_classes,). A tilt would move them very little."""
        counts = np.bincount(y, weights, self.n_classes)
        return np.log((counts / counts.sum()).clip(min=1e-9))

    def one_hot(self, y: Array) -> Array:
        classes = np.arange(self.n_classes, dtype=np.float32).reshape(-1, *[1] * y.ndim)
        return y == classes if isinstance(y, np.ndarray) else (y == y.new_tensor(classes)).float()


class SeveralCrossEntropy(_Several, CrossEntropy):
    """The negative logarithm of the softmax score of each row's class."""

    def per_row(self, logits: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.asarray(-(log_softmax(logits, axis=0) * self.one_hot(y)).sum(0))

    def slope(self, scores: Array, y: Array) -> Array:
        return scores - self.one_hot(y)


class _SeveralBrier(_Several, Brier):
    """Half the sum of the classes' squared residuals, which for two classes is (h - y)²."""

    def per_row(self, logits: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.asarray(self.squares(softmax(logits, axis=0), y))

    def squares(self, scores: Array, y: Array) -> Array:
        return super().squares(scores, self.one_hot(y)).sum(0) / 2

    def slope(self, scores: Array, y: Array) -> Array:
        weighted = (scores - self.one_hot(y)) * scores
        return weighted - scores * weighted.sum(0)

    def curvature(self, scores: np.ndarray) -> np.ndarray:
        return np.maximum(scores**2 * (1 - 2 * scores + (scores**2).sum(0)), 1e-3)


class _SeveralTilted(_SeveralBrier, Tilted):
    """Eq. 13 on that residual."""


@dataclass(frozen=True)
class _SeveralTorchFunction(_Several, TorchFunction):
    """The function gets scores (n_rows, n_classes), and each row's class as a whole number."""

    def _scores(self, logits: Array) -> Array:
        return logits.softmax(0)

    def _by_logit(self, slope: Array, scores: Array) -> Array:
        return scores * (slope - (slope * scores).sum(0))

    def _each(self, scores: Array, y: Array) -> Array:
        return super()._each(scores.permute(1, 2, 0), y.long())


_SEVERAL: dict[type[Loss], type[_Several]] = {
    CrossEntropy: SeveralCrossEntropy,
    Brier: _SeveralBrier,
    Tilted: _SeveralTilted,
    TorchFunction: _SeveralTorchFunction,
}
LOSSES: dict[str, type[Loss]] = {"cross_entropy": CrossEntropy, "brier": Brier, "tilted": Tilted}


LossLike = str | Loss | type[Loss] | LossFunction


def make_loss(loss: LossLike, s: float = 0.1, positive_weight: float = 1.0) -> Loss:
    """A `Loss` from its name in `LOSSES`, its class, an instance, or a torch function."""
    if isinstance(loss, Loss):
        return loss if positive_weight == 1 else replace(loss, positive_weight=positive_weight)
    kind = LOSSES[loss] if isinstance(loss, str) else loss
    if isinstance(kind, type) and issubclass(kind, Loss):
        return kind(s, positive_weight)
    return TorchFunction(function=kind)


def for_classes(loss: Loss, n_classes: int) -> Loss:
    """The form of a loss for so many classes."""
    if n_classes == 2:
        return loss
    if type(loss) not in _SEVERAL or loss.positive_weight != 1:
        raise ValueError(
            f"The loss {loss!r} is written for two classes, but y has {n_classes}. Use "
            "'cross_entropy', 'brier', 'tilted' or, for networks, a torch function."
        )
    return _SEVERAL[type(loss)](**vars(loss), n_classes=n_classes)


def _normalised(weights: Array) -> Array:
    return weights * (weights.shape[-1] / weights.sum(-1)[..., None])

"""Everything that describes a training procedure, with Table 3's defaults, checked in one place."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from rashomon_lab._support import sizes
from rashomon_lab._support.wording import suggest
from rashomon_lab.losses import LOSSES, Loss, LossLike

SOURCES = ("rows", "split", "init", "order", "tuning")
FAMILIES = ("mlp", "lightgbm")
OWN = "your estimator"  # the family of every scikit-learn classifier


@dataclass(frozen=True)
class Settings:
    """The keyword arguments of `train_many`. The paper calls such a recipe a procedure T."""

    model: Any = field(default="mlp", hash=False)  # or "lightgbm", or a scikit-learn classifier
    procedure: str = "split"
    loss: LossLike = field(default="cross_entropy", hash=False)
    s: float = 0.1  # the tilt of Eq. 13
    protocol: str = "same"  # or "resampled": each run gets its own half of the rows
    ensemble: int = 1  # models averaged in each run
    n_models: int = 10
    seed: int = 0
    device: str = "cpu"
    hidden: int = 64
    layers: int = 2
    epochs: int = 50
    patience: int | None = 5
    batch_size: int | None = 256  # None is 256, or a twentieth of the rows of a smaller run
    optimizer: str = "adam"  # or "sgd"
    learning_rate: float | None = None  # None is 0.001 for networks and 0.1 for boosters
    weight_decay: float = 1e-4
    n_estimators: int = 100
    max_depth: int | None = None
    class_weight: str | None = None  # or "balanced"
    n_trials: int = 10
    fixed: tuple[str, ...] = ()  # the SOURCES of randomness that all runs share
    without: tuple[str, ...] = ()  # the PARTS of the procedure to leave out, for an ablation

    def __post_init__(self) -> None:
        if isinstance(self.model, str):
            self._choice("model", FAMILIES)
        self._choice("protocol", ("same", "resampled"))
        self._choice("optimizer", ("adam", "sgd"))
        self._choice("class_weight", (None, "balanced"))
        self._check_loss()
        counts = ("ensemble", "n_models", "hidden", "layers", "epochs", "batch_size", "n_trials")
        for name in (*counts, "n_estimators", "patience", "max_depth", "seed"):
            value = getattr(self, name)
            if not (value is None and name in ("patience", "max_depth", "batch_size")):
                sizes.check(name, value, "seed" if name == "seed" else "count")
                object.__setattr__(self, name, int(value))
        if self.learning_rate is not None:
            self._number("learning_rate", "a number above 0", lambda value: value > 0)
        for name in ("s", "weight_decay"):
            self._number(name, "a number, 0 or more", lambda value: value >= 0)
        for name in ("fixed", "without"):
            value = getattr(self, name)
            names = [value] if isinstance(value, str) else value
            object.__setattr__(self, name, tuple(sorted(set(names))))
        if not set(self.fixed) <= set(SOURCES):
            raise ValueError(f"fixed={self.fixed!r} may name only these sources: {SOURCES}.")
        if not re.fullmatch(r"cpu|cuda(:\d+)?", str(self.device)):
            raise ValueError(f"device={self.device!r} is unknown. Use 'cpu', 'cuda' or 'cuda:N'.")
        if self.device != "cpu" and self.family != "mlp":
            raise ValueError(f"device={self.device!r} serves networks only. Boosters use 'cpu'.")

    @property
    def family(self) -> str:
        """One of `FAMILIES`, or `OWN`. No two families share a worker process."""
        return self.model if isinstance(self.model, str) else OWN

    @classmethod
    def of(cls, **given: Any) -> "Settings":
        """Build from keywords, answering an unknown one with the nearest known name."""
        known = [each.name for each in fields(cls)]
        for name in given.keys() - set(known):
            raise TypeError(f"There is no training setting {name!r}. {suggest(name, known)}")
        return cls(**given)

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        return {each.name: value for each, value in values if value != each.default}

    def _check_loss(self) -> None:
        loss = self.loss
        if isinstance(loss, Loss) or (isinstance(loss, type) and issubclass(loss, Loss)):
            return
        if not callable(loss):
            self._choice("loss", tuple(LOSSES))
            if LOSSES[loss].__module__ != Loss.__module__:  # a worker would not know the name
                object.__setattr__(self, "loss", LOSSES[loss])
        elif self.family != "mlp" or self.class_weight:
            raise ValueError(
                "A function can be the loss only with model='mlp' and no class_weight. "
                f"Otherwise use one of {list(LOSSES)}, or a subclass of `losses.Loss`."
            )

    def _choice(self, name: str, choices: Collection[Any]) -> None:
        if getattr(self, name) not in choices:
            raise ValueError(f"{name}={getattr(self, name)!r} is not one of {list(choices)}.")

    def _number(self, name: str, needed: str, allowed: Callable[[Any], bool]) -> None:
        value = getattr(self, name)
        typed = isinstance(value, Real) and not isinstance(value, bool)
        if not (typed and math.isfinite(value) and allowed(value)):
            raise ValueError(f"{name}={value!r}, but it must be {needed}.")
        object.__setattr__(self, name, float(value))

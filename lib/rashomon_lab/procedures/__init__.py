"""Randomised training procedures, one to a module. A module's name is its `procedure=` value.

A procedure's module defines

- `fit(data, jobs) -> list[Fit]`, which trains one stack of jobs. They have one `Settings`,
  except for the hyperparameters in `FREE`. A job may look only at the labels of `job.rows(data)`;
- optionally `trials(job) -> list[Job]`, candidates of which the least validation loss wins;
- optionally `THRESHOLD`, where its models decide. The default is the max-accuracy threshold. With
  more than two classes, every model chooses the highest score;
- optionally `MANY_CLASSES = True`, if `fit` takes more than two;
- optionally `PARTS`, the names that an ablation may pass as `without`;
- optionally `uses(settings) -> set[str]`, the settings beyond `COMMON` that have an effect.

Import torch and LightGBM inside functions: one family's worker must not load the other's library.
"""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from rashomon_lab.settings import OWN, Settings

NAMES = [module.name for module in pkgutil.iter_modules(__path__)]
FREE = ("learning_rate", "weight_decay", "n_estimators", "max_depth")
COMMON = {"model", "procedure", "protocol", "ensemble", "n_models", "seed", "fixed", "without"}
_FOR_OWN = ("split", "reconcile", "whole")  # the procedures that take a user's estimator


class Predictor(Protocol):
    def predict(self, X: np.ndarray) -> np.ndarray:
        """Scores in [0, 1]: (n_rows,) for two classes, and (n_rows, n_classes) for more."""


@dataclass(frozen=True)
class Fit:
    """One trained model, with the scores, labels and loss from which its threshold is chosen."""

    model: Predictor
    validation_scores: np.ndarray
    validation_labels: np.ndarray
    validation_loss: float  # infinite if training diverged, NaN if no row was held out
    threshold: float | None = None  # where the model itself insists on deciding
    validation_weights: np.ndarray | None = None  # those of `Data.weights`, if there are any

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Scores in [0, 1]: (n_rows,) for two classes, and (n_rows, n_classes) for more."""
        return self.model.predict(X)


def find(settings: Settings) -> ModuleType:
    """The module of the procedure that `settings` names."""
    known = _FOR_OWN if settings.family == OWN else [name for name in NAMES if name != "whole"]
    if settings.procedure not in known:
        raise ValueError(
            f"procedure={settings.procedure!r} is not one of {list(known)}, "
            f"which are those for {settings.family}."
        )
    module = import_module(f"{__name__}.{settings.procedure}")
    parts = getattr(module, "PARTS", ())
    if not set(settings.without) <= set(parts):
        raise ValueError(
            f"without={settings.without!r}, but the parts of procedure {settings.procedure!r} "
            f"are {list(parts)}."
        )
    return module


def settings_of(defaults: Mapping[str, Any] | None = None, /, **given: Any) -> Settings:
    """The settings `given`, each of which must have an effect, and the `defaults` that have one."""
    settings = Settings.of(**given)
    if settings.family == OWN:
        from rashomon_lab.trainers.own import check_classifier

        check_classifier(settings.model)
    uses = getattr(find(settings), "uses", lambda _: {field.name for field in fields(Settings)})
    used = COMMON | uses(settings)
    if idle := sorted(settings.changed().keys() - used):
        loss = f" and loss={settings.loss!r}" * ("s" in idle)
        raise ValueError(
            f"{', '.join(idle)} would have no effect on {settings.family} with "
            f"procedure={settings.procedure!r}{loss}. Leave that out."
        )
    offered = (defaults or {}).items()
    return replace(settings, **{k: v for k, v in offered if k in used and k not in given})

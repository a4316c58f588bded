"""Measure and reduce ambiguity: the share of a classifier's decisions that depend on luck.

Public names load on first use, so importing the package costs nothing.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # what an editor and a type checker see
    from rashomon_lab import bounds, datasets, metrics, palette, synthetic, thresholds
    from rashomon_lab.auditing import audit
    from rashomon_lab.auditing.comparing import compare
    from rashomon_lab.display import plots, tables
    from rashomon_lab.estimators import (
        BoostedClassifier,
        LowAmbiguityThreshold,
        NetworkClassifier,
        SteadyClassifier,
        SteadyUpdate,
        ThresholdClassifier,
    )
    from rashomon_lab.model_set import ModelSet
    from rashomon_lab.reading import read_table
    from rashomon_lab.study import measures
    from rashomon_lab.training import train_many

__version__ = "0.1.0"
__all__ = [
    "BoostedClassifier",
    "LowAmbiguityThreshold",
    "ModelSet",
    "NetworkClassifier",
    "SteadyClassifier",
    "SteadyUpdate",
    "ThresholdClassifier",
    "audit",
    "bounds",
    "compare",
    "datasets",
    "measures",
    "metrics",
    "palette",
    "plots",
    "read_table",
    "synthetic",
    "tables",
    "thresholds",
    "train_many",
]

# Where each name lives: after a colon in a module, after a dot in a package, or else beside this.
_HOMES = {
    "BoostedClassifier": "estimators:",
    "LowAmbiguityThreshold": "estimators:",
    "ModelSet": "model_set:",
    "NetworkClassifier": "estimators:",
    "SteadyClassifier": "estimators:",
    "SteadyUpdate": "estimators:",
    "ThresholdClassifier": "estimators:",
    "audit": "auditing:",
    "compare": "auditing.comparing:",
    "measures": "study.",
    "plots": "display.",
    "read_table": "reading:",
    "tables": "display.",
    "train_many": "training:",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = f"{__name__}.{_HOMES.get(name, '')}{name}"
        return resolve_name(home if ":" in home else f"{home}:")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

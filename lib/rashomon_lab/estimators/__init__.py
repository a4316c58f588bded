"""scikit-learn classifiers: three train a model, two choose its threshold, and one updates it."""

from rashomon_lab.estimators.models import BoostedClassifier, NetworkClassifier, SteadyClassifier
from rashomon_lab.estimators.thresholded import LowAmbiguityThreshold, ThresholdClassifier
from rashomon_lab.estimators.update import SteadyUpdate

__all__ = [
    "BoostedClassifier",
    "LowAmbiguityThreshold",
    "NetworkClassifier",
    "SteadyClassifier",
    "SteadyUpdate",
    "ThresholdClassifier",
]

"""Smaller experiments that keep all of a repetition's methods in one record."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rashomon_lab import metrics
from rashomon_lab.model_set import ModelSet
from rashomon_lab.settings import Settings
from rashomon_lab.study import Measure, Study
from rashomon_lab.training import Problem, train_sets
from rashomon_lab.training.cache import Cache


def collect(
    study: Study, function: Measure, name: str, repetitions: int, **options: Any
) -> pd.DataFrame:
    """`Study.record` for each repetition, keyed on the study's sizes as well as on `options`."""
    scale = {"n_models": study.n_models, "epochs": study.epochs, "seed": study.seed}
    count = min(repetitions, study.repetitions)
    frames = [study.record(function, name, k, scale=scale, **options) for k in range(count)]
    return pd.concat(frames, ignore_index=True)


def fewest(*rows: int) -> int:
    """The tightest of several limits on rows, in which 0 is no limit."""
    return min(filter(None, rows), default=0)


def train_all(study: Study, requests: Sequence[tuple[Problem, Settings]]) -> list[ModelSet]:
    """The models of each request, through the study's workers and cache."""
    done = dict(train_sets(requests, study.jobs, study.scheduler, Cache(study.out / "cache")))
    return [done[k] for k in range(len(requests))]


def joint_summary(sets: Sequence[ModelSet], y: np.ndarray) -> dict[str, float]:
    """`metrics.summary` of several sets' models as one set."""
    scores, decisions = (np.vstack([getattr(s, a) for s in sets]) for a in ("scores", "decisions"))
    return metrics.summary(scores, decisions, y)

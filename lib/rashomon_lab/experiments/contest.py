"""Steady models against the classifiers that a practitioner would otherwise pick.

A record is found by its method's name and plain settings, so the saved results can be drawn where
neither the rivals' packages nor the tables are installed.
"""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from rashomon_lab import metrics
from rashomon_lab.datasets import Dataset
from rashomon_lab.encoding import Encoder
from rashomon_lab.experiments.side_by_side import train_all
from rashomon_lab.model_set import ModelSet
from rashomon_lab.procedures import settings_of
from rashomon_lab.splits import training_seed
from rashomon_lab.study import Study
from rashomon_lab.study.measures import Rows
from rashomon_lab.training import Problem

# In a method, "rival" names one of these classes, and the other entries are its arguments.
RIVALS = {
    "ebm": "interpret.glassbox.ExplainableBoostingClassifier",
    "catboost": "catboost.CatBoostClassifier",
    "forest": "sklearn.ensemble.RandomForestClassifier",
    "lightgbm": "lightgbm.LGBMClassifier",
}
_QUIET: dict[str, dict[str, Any]] = {  # one thread, no output, and a seed for each run to replace
    "ebm": {"n_jobs": 1},
    "catboost": {"thread_count": 1, "verbose": 0, "allow_writing_files": False, "random_state": 0},
    "forest": {},
    "lightgbm": {"n_jobs": 1, "verbose": -1},
}


def rival(name: str, **arguments: Any) -> Any:
    """One of `RIVALS`. All but the EBM, which reads text itself, get a steady model's columns."""
    module, _, kind = RIVALS[name].rpartition(".")
    model = getattr(import_module(module), kind)(**_QUIET[name], **arguments)
    return model if name == "ebm" else make_pipeline(Encoder(), model)


def judge(models: ModelSet, y: np.ndarray, rate: float) -> dict[str, float]:
    """Ambiguity, accuracy and recall at 0.5, with AUC, the Brier score and the time of one run.

    With `_flagging`, each run flags the share `rate` of the rows that it scores highest. With
    `_own`, it decides at its procedure's threshold.
    """
    ranks = np.argsort(np.argsort(-models.scores, kind="stable"))
    found = {"auc": float(np.mean([metrics.auc(scores, y) for scores in models.scores]))}
    cuts = {"": models.scores > 0.5, "_flagging": ranks < rate * len(y), "_own": models.decisions}
    for suffix, decisions in cuts.items():
        summary = metrics.summary(models.scores, decisions, y)
        found |= {name + suffix: summary[name] for name in ("unbiased", "accuracy", "recall")}
    return found | {"brier": summary["brier"], "seconds": models.seconds}


def hold(
    study: Study,
    methods: Mapping[str, Mapping[str, Any]],
    tables: Mapping[str, str],
    rows: int,
    n_models: int,
    repetitions: int = 1,
) -> pd.DataFrame:
    """`judge` each method on each table (label: dataset), encoded as a user's table would be.

    Each run gets its own half of at most `rows` training rows, and scores the whole test split.
    """

    def contest(dataset: Dataset, repetition: int, method: dict, **scale: int) -> Rows:
        split, seed = study.split(dataset.name, repetition, 0), scale["seed"]
        seed = training_seed(dataset.name, seed, repetition)
        kept = np.sort(np.random.default_rng(seed).permutation(len(split.y_train))[:rows])
        X, y = split.X_train.iloc[kept], split.y_train[kept]
        given = dict(method)
        if name := given.pop("rival", None):
            given = {"model": rival(name, **given), "procedure": "whole"}
        settings = settings_of(**given, protocol="resampled", n_models=n_models)
        request = Problem.encode(X, y, split.X_test), replace(settings, seed=seed)
        return [judge(train_all(study, [request])[0], split.y_test, y.mean())]

    scale = {"rows": rows, "n_models": n_models, "seed": study.seed}
    frames: dict[str, list[pd.DataFrame]] = {label: [] for label in methods}
    # One family after another, since each change of family starts new workers.
    for label, method in sorted(methods.items(), key=lambda item: item[1].get("model", "")):
        try:
            frames[label] = [
                study.record(contest, name, k, method=method, **scale).assign(
                    data=data, method=label
                )
                for data, name in tables.items()
                for k in range(repetitions)
            ]
        except ModuleNotFoundError as error:
            print(f"Left out {label}: {error.name} is missing. Install the extra `rivals`.")
    return pd.concat([frame for own in frames.values() for frame in own], ignore_index=True)

"""Vary one source of arbitrariness at a time, and hold all the others still (Section 7)."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rashomon_lab import thresholds
from rashomon_lab.datasets import PAPER_LEVELS, Dataset
from rashomon_lab.experiments.side_by_side import collect, fewest, joint_summary, train_all
from rashomon_lab.model_set import ModelSet
from rashomon_lab.settings import SOURCES, Settings
from rashomon_lab.splits import Split, training_seed
from rashomon_lab.study import Study
from rashomon_lab.study.measures import Rows
from rashomon_lab.training import Problem

# What each set of runs changes, and the settings that let it change.
VARIED: dict[str, tuple[str, dict[str, Any]]] = {
    "Initial weights": ("init", {}),
    "Batch order": ("order", {}),
    "Validation split": ("split", {}),
    "Tuning trials": ("tuning", {"procedure": "tune"}),
    "Training sample": ("rows", {"protocol": "resampled"}),
}
MODELS = ("mlp", "lightgbm")
EVERYTHING = "Standard procedure"

Scaling = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (values, sorted training values)
SCALINGS: dict[str, Scaling] = {
    "as given": lambda x, known: x,
    "clipped": lambda x, known: np.clip(x, *np.quantile(known, [0.01, 0.99])),
    "root": lambda x, known: np.sign(x) * np.sqrt(np.abs(x)),
    "logarithm": lambda x, known: np.arcsinh(x),
    "rank": lambda x, known: np.searchsorted(known, x) + np.searchsorted(known, x, "right"),
}


def one_at_a_time(study: Study, name: str, rows: int, repetitions: int) -> pd.DataFrame:
    """For each family (`model`) and each source (`method`), the summary of models that differ so.

    All decide at 0.5, except where the threshold is the source and in the standard procedure.
    """

    def settings(model: str, repetition: int) -> Settings:
        seed = training_seed(name, study.seed, repetition)
        return Settings(model, n_models=study.n_models, epochs=study.epochs, seed=seed)

    def sources(
        dataset: Dataset, repetition: int, scale: dict, rows: int, model: str, n_trials: int
    ) -> Rows:
        split = study.split(name, repetition, rows)
        sets = _vary(study, split, settings(model, repetition), n_trials)
        return [{"method": key, **joint_summary(own, split.y_test)} for key, own in sets.items()]

    def families(dataset: Dataset, repetition: int, scale: dict, rows: int) -> Rows:
        split = study.split(name, repetition, rows)
        problem = rescaled(split, SCALINGS["as given"])
        pair = [(problem, replace(settings(model, repetition), n_models=1)) for model in MODELS]
        sets = [models.with_thresholds(0.5) for models in train_all(study, pair)]
        return [{"method": "Model family", **joint_summary(sets, split.y_test)}]

    run = partial(collect, study, name=name, repetitions=repetitions, rows=fewest(rows, study.rows))
    within = [run(sources, model=m, n_trials=study.n_trials).assign(model=m) for m in MODELS]
    across = run(families)
    return pd.concat([*within, *(across.assign(model=m) for m in MODELS)], ignore_index=True)


def _vary(study: Study, split: Split, base: Settings, n_trials: int) -> dict[str, list[ModelSet]]:
    """The models of each source within one family."""
    problem = Problem.encode(*split[:3], max_categories=PAPER_LEVELS)
    requests = [(problem, base)]
    for source, settings in VARIED.values():
        fixed = tuple(other for other in SOURCES if other != source)
        trials: dict[str, Any] = {"n_trials": n_trials} if source == "tuning" else {}
        requests.append((problem, replace(base, fixed=fixed, **settings, **trials)))
    requests += [(rescaled(split, s), replace(base, n_models=1)) for s in SCALINGS.values()]
    standard, *others = train_all(study, requests)
    others = [models.with_thresholds(0.5) for models in others]
    scaled = others[len(VARIED) :]
    sets = {label: [models] for label, models in zip(VARIED, others, strict=False)}
    sets["Threshold"] = rethresholded(scaled[0], base.n_models, np.random.default_rng(base.seed))
    return {EVERYTHING: [standard], **sets, "Preprocessing": scaled}


def rescaled(split: Split, scaling: Scaling) -> Problem:
    """The split with each numeric column rescaled. The width stays, and so do initial weights."""
    train, test = split.X_train.copy(), split.X_test.copy()
    for name in train.select_dtypes("number"):
        known = np.sort(train[name].to_numpy(float))
        for frame in (train, test):
            frame[name] = scaling(frame[name].to_numpy(float), known)
    return Problem.encode(train, split.y_train, test, max_categories=PAPER_LEVELS)


def rethresholded(model: ModelSet, count: int, rng: np.random.Generator) -> list[ModelSet]:
    """One model under the max-accuracy thresholds of `count` bootstraps of its validation rows."""

    def rule(scores: np.ndarray, labels: np.ndarray) -> float:
        drawn = rng.integers(len(labels), size=len(labels))
        return thresholds.max_accuracy(scores[drawn], labels[drawn])

    return [model.with_thresholds(rule) for _ in range(count)]

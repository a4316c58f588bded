"""Smaller experiments that keep all of a repetition's methods in one record."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rashomon_lab import datasets, metrics
from rashomon_lab.model_set import ModelSet
from rashomon_lab.settings import Settings
from rashomon_lab.splits import training_seed
from rashomon_lab.study import Measure, Study, measures
from rashomon_lab.study.measures import Rows
from rashomon_lab.training import Problem, train_sets
from rashomon_lab.training.cache import Cache

Methods = Mapping[str, dict[str, Any]]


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


def on_tables(
    study: Study, methods: Methods, tables: Mapping[str, tuple[str, int]], repetitions: int
) -> pd.DataFrame:
    """Each method's summary and training time on each table, whose label becomes `data`.

    `tables` maps a label to a dataset's name and a limit on its rows.
    """

    def side_by_side(
        dataset: datasets.Dataset, repetition: int, scale: dict, methods: Methods, rows: int
    ) -> Rows:
        found = []
        for label, settings in methods.items():
            models, split = study.models(dataset.name, repetition, rows, **settings)
            summary = metrics.summary(models.scores, models.decisions, split.y_test)
            found.append({"method": label, **summary, **measures.cost(models, split)[0]})
        return found

    frames = []
    for label, (name, rows) in tables.items():
        options = {"methods": methods, "rows": fewest(rows, study.rows)}
        frames.append(collect(study, side_by_side, name, repetitions, **options).assign(data=label))
    return pd.concat(frames, ignore_index=True)


def on_disjoint_sets(study: Study, methods: Methods, name: str, repetitions: int) -> pd.DataFrame:
    """Each method's summary when no two runs share a row, drawn from all rows of the dataset.

    A run gets as many rows as under the resampled protocol, if the dataset has enough.
    """

    def disjoint(
        dataset: datasets.Dataset, repetition: int, scale: dict, methods: Methods, rows: int
    ) -> Rows:
        whole = datasets.load(name, study.data_dir or None, sample=None)
        n_test = min(fewest(rows, len(dataset.y)) // 5, len(whole.y) // (2 * study.n_models + 1))
        seed = training_seed(name, study.seed, repetition)
        order = np.random.default_rng(seed).permutation(len(whole.y))
        test, train = order[:n_test], order[n_test : n_test * (2 * study.n_models + 1)]
        pool = Problem.encode(
            whole.X.iloc[train],
            whole.y[train],
            whole.X.iloc[test],
            max_categories=whole.max_categories,
        )
        shares = zip(
            *(np.split(a, study.n_models) for a in (pool.data.X, pool.data.y)), strict=True
        )
        problems = [Problem(replace(pool.data, X=X, y=y), pool.X_test) for X, y in shares]
        found = []
        for label, given in methods.items():
            one = Settings.of(**{"epochs": study.epochs, **given, "n_models": 1})
            requests = [(own, replace(one, seed=seed + k)) for k, own in enumerate(problems)]
            found.append(
                {"method": label, **joint_summary(train_all(study, requests), whole.y[test])}
            )
        return found

    return collect(study, disjoint, name, repetitions, methods=methods, rows=study.rows)


def joint_summary(sets: Sequence[ModelSet], y: np.ndarray) -> dict[str, float]:
    """`metrics.summary` of several sets' models as one set."""
    scores, decisions = (np.vstack([getattr(s, a) for s in sets]) for a in ("scores", "decisions"))
    return metrics.summary(scores, decisions, y)

"""Train sets of models: `train_many` for one set, and `train_sets` for a batch with a cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from rashomon_lab import procedures
from rashomon_lab._support import progress
from rashomon_lab._support.files import digest
from rashomon_lab.encoding import Encoder
from rashomon_lab.model_set import ModelSet
from rashomon_lab.sampling import Data, Job, check_classes
from rashomon_lab.settings import Settings
from rashomon_lab.training.cache import Arrays, Cache, source_digest
from rashomon_lab.training.planning import assemble, best_trials, plan
from rashomon_lab.training.workers import Task, run_stacks


@dataclass(frozen=True, eq=False)
class Problem:
    """Encoded training rows, and the encoded rows to score."""

    data: Data
    X_test: np.ndarray

    @classmethod
    def encode(
        cls, X: Any, y: Any, X_test: Any, groups: Any = None, max_categories: int | None = None
    ) -> "Problem":
        """Check the inputs of `train_many`, and encode them. The encoder sees only X."""
        encoder = Encoder(max_categories or 15).fit(X)
        return cls(checked_data(encoder.transform(X), y, groups), encoder.transform(X_test))

    @cached_property
    def digest(self) -> str:
        return digest(self.data.X, self.data.y, self.data.units, self.X_test)


def train_many(
    X: Any,
    y: Any,
    X_test: Any,
    model: str = "mlp",
    procedure: str = "split",
    *,
    groups: Any = None,
    n_jobs: int = 1,
    **settings: Any,
) -> ModelSet:
    """Repeat a randomised training procedure (Eq. 2), and score X_test with every run.

    X is (n_rows, n_columns), an array or a DataFrame that may hold text and gaps, and y is
    (n_rows,) of 0 and 1. Rows with the same value in `groups` (n_rows,) stay together in every
    split. `settings` are the fields of `Settings`, such as `loss`, `protocol`, `ensemble`,
    `n_models` and `seed`. The result does not depend on `n_jobs`, and nothing is written to disk.
    """
    checked = Settings.of(model=model, procedure=procedure, **settings)
    problem = Problem.encode(X, y, X_test, groups)
    return dict(train_sets([(problem, checked)], n_jobs=n_jobs))[0]


def fit_one(X: np.ndarray, y: Any, settings: Settings, groups: Any = None) -> procedures.Fit:
    """The model of the procedure's first run on an encoded X, to keep and predict with."""
    data = checked_data(X, y, groups)
    check_classes(data, settings.protocol)
    fits: dict[Job, procedures.Fit] = {}
    for jobs in plan(replace(settings, n_models=1, ensemble=1)):
        fits.update(zip(jobs, procedures.find(settings).fit(data, jobs), strict=True))
    return fits[best_trials((job, fit.validation_loss) for job, fit in fits.items())[0, 0]]


def train_sets(
    requests: Sequence[tuple[Problem, Settings]],
    n_jobs: int = 1,
    scheduler: str = "",
    cache: Cache | None = None,
    description: str = "Training",
) -> Iterator[tuple[int, ModelSet]]:
    """Yield each request's position and models as soon as its last stack is finished.

    All requests share one queue of stacks, so that workers stay busy. A stack that two requests
    need, or that `cache` holds, is trained once. With a cache, training never happens in the
    calling process.
    """
    plans = [plan(settings) for _, settings in requests]
    tables, tasks, keys = {}, {}, []
    for (problem, settings), stacks in zip(requests, plans, strict=True):
        check_classes(problem.data, settings.protocol)
        name = problem.digest if cache else str(id(problem))
        tables[name] = (problem.data.X, problem.data.y, problem.data.units, problem.X_test)
        code = _code_digest(settings.procedure, settings.model) if cache else ""
        keys.append([digest(code, name, *map(_identity, jobs)) for jobs in stacks])
        tasks.update({key: (name, jobs) for key, jobs in zip(keys[-1], stacks, strict=True)})

    needed_by: dict[str, list[int]] = {}
    for position, wanted in enumerate(keys):
        for key in wanted:
            needed_by.setdefault(key, []).append(position)
    arrived: list[dict[str, Arrays]] = [{} for _ in requests]
    for key, result in _results(tasks, tables, n_jobs, scheduler, cache, description):
        for k in needed_by[key]:
            arrived[k][key] = result
            if len(arrived[k]) == len(keys[k]):
                yield k, assemble(requests[k][1], plans[k], [arrived[k].pop(x) for x in keys[k]])


def _results(
    tasks: dict[str, Task],
    tables: dict[str, Any],
    n_jobs: int,
    scheduler: str,
    cache: Cache | None,
    description: str,
) -> Iterator[tuple[str, Arrays]]:
    """Each stack's key and result: first from the cache, then one model family at a time."""
    missing: dict[str, list[str]] = {}
    for key, (_, jobs) in tasks.items():
        if cache and (result := cache.get(key)):
            yield key, result
        else:
            missing.setdefault(jobs[0].settings.model, []).append(key)
    for family, keys in missing.items():
        todo = [tasks[key] for key in keys]
        with progress.bar(sum(len(jobs) for _, jobs in todo), f"{description}, {family}") as bar:
            for k, result in run_stacks(todo, tables, n_jobs, scheduler, isolate=bool(cache)):
                if cache:
                    cache.put(keys[k], result)
                bar.update(len(todo[k][1]))
                yield keys[k], result


def _identity(job: Job) -> str:
    return f"{job.settings.changed()} {job.run} {job.member} {job.trial}"


@lru_cache
def _code_digest(procedure: str, model: str) -> str:
    modules = ("rashomon_lab.training.stack_task", f"rashomon_lab.procedures.{procedure}")
    libraries = ("numpy", "torch" if model == "mlp" else "lightgbm")
    return digest(*map(source_digest, modules), *map(version, libraries))


def checked_data(X: np.ndarray, y: Any, groups: Any) -> Data:
    """An encoded X with its labels and groups, once their shapes and values are checked."""
    for name, values in (("y", y), ("groups", groups)):
        if values is not None and np.shape(values) != (len(X),):
            raise ValueError(
                f"{name} has shape {np.shape(values)}, but X has {len(X)} rows, "
                f"so ({len(X)},) is needed."
            )
    labels = pd.Series(np.asarray(y))
    if not labels.isin([0, 1]).all():
        raise ValueError(
            f"y must hold only 0 and 1, but holds {labels.unique()[:5].tolist()}. "
            "Pass `y == positive_label`, and leave out rows with no label."
        )
    units = None
    if groups is not None:  # a row with no group stands alone
        units = pd.factorize(pd.Series(groups))[0]
        units = np.where(units < 0, -1 - np.arange(len(units)), units)
    return Data(X, labels.to_numpy(dtype=np.int8), units)

"""Train models: `train_many` for one set, `train_sets` for a batch, and `fit_one` to keep one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from typing import Any

from rashomon_lab import procedures
from rashomon_lab._support import progress, sizes
from rashomon_lab._support.files import digest
from rashomon_lab._support.fingerprint import fingerprint
from rashomon_lab.model_set import ModelSet
from rashomon_lab.reading.classes import doubt_about
from rashomon_lab.sampling import Data, Job, check_classes
from rashomon_lab.settings import OWN, Settings
from rashomon_lab.training import fitting
from rashomon_lab.training.cache import Arrays, Cache, source_digest
from rashomon_lab.training.planning import assemble, best_trials, plan
from rashomon_lab.training.problem import Problem
from rashomon_lab.training.workers import Work, run_stacks

__all__ = ["Problem", "fit_one", "train_many", "train_sets"]


def train_many(
    X: Any,
    y: Any,
    X_test: Any,
    model: Any = "mlp",
    procedure: str = "split",
    *,
    groups: Any = None,
    sample_weight: Any = None,
    max_categories: int | None = None,
    n_jobs: int = 1,
    scheduler: str = "",
    **settings: Any,
) -> ModelSet:
    """Repeat a randomised training procedure (Eq. 2), and score X_test with every run.

    X is (n_rows, n_columns), an array or a DataFrame that may hold text and gaps, and y is
    (n_rows,) of 0 and 1, or the labels of 3 to 30 classes.
    `model` is "mlp", "lightgbm", or a scikit-learn classifier, which gets X
    as it is. Rows with the same value in `groups` (n_rows,) stay together in every split, and
    `sample_weight` (n_rows,) says how much each counts in the loss and the threshold.
    `max_categories=15` is the paper's encoding. `settings` are the fields of `Settings`, such as
    `loss`, `protocol`, `ensemble`, `n_models` and `seed`. The result depends on neither `n_jobs`
    nor a Dask `scheduler`, and nothing is written to disk.
    """
    sizes.check("n_jobs", n_jobs, "jobs")
    usual = {"batch_size": None}  # as in `NetworkClassifier`; a `Study` keeps the paper's 256
    checked = procedures.settings_of(usual, model=model, procedure=procedure, **settings)
    problem = Problem.as_given(X, y, X_test, groups, sample_weight)
    if doubt := problem.data.n_classes > 2 and doubt_about(problem.data.classes, problem.data.y):
        raise ValueError(f"y {doubt}")
    if checked.family != OWN:
        problem = problem.encoded(max_categories)
    elif max_categories is not None:
        raise ValueError("max_categories would have no effect: your estimator gets X as it is.")
    return dict(train_sets([(problem, checked)], n_jobs, scheduler))[0]


def fit_one(data: Data, settings: Settings) -> procedures.Fit:
    """The model of the procedure's first run, to keep and predict with."""
    _check(data, settings)
    fits: dict[Job, procedures.Fit] = {}
    for jobs in plan(replace(settings, n_models=1, ensemble=1)):
        fits.update(zip(jobs, fitting.fit_stack(data, jobs), strict=True))
    return fits[best_trials((job, fit.validation_loss) for job, fit in fits.items())[0, 0]]


def train_sets(
    requests: Sequence[tuple[Problem, Settings]],
    n_jobs: int = 1,
    scheduler: str = "",
    cache: Cache | None = None,
    description: str = "Training",
    isolate: bool = True,
) -> Iterator[tuple[int, ModelSet]]:
    """Yield each request's position and models as soon as its last stack is finished.

    All requests share one queue of stacks, so that workers stay busy. A stack that two requests
    need, or that `cache` holds, is trained once. With a cache, training never happens in the
    calling process, unless `isolate` is off.
    """
    plans = [plan(settings) for _, settings in requests]
    problems, tasks, keys = {}, {}, []
    for (given, settings), stacks in zip(requests, plans, strict=True):
        problem = given.served(settings)
        _check(problem.data, settings)
        name = problem.digest if cache else str(id(problem))
        problems[name] = problem
        code = _code_digest(settings.procedure, settings.family) if cache else ""
        own = [fingerprint(part) if cache else id(part) for part in (settings.model, settings.loss)]
        keys.append([digest(code, name, str(own), *map(_identity, jobs)) for jobs in stacks])
        tasks.update({key: (name, jobs) for key, jobs in zip(keys[-1], stacks, strict=True)})

    needed_by: dict[str, list[int]] = {}
    for position, wanted in enumerate(keys):
        for key in wanted:
            needed_by.setdefault(key, []).append(position)
    where = {"n_jobs": n_jobs, "scheduler": scheduler, "isolate": bool(cache) and isolate}
    arrived: list[dict[str, Arrays]] = [{} for _ in requests]
    for key, result in _results(tasks, problems, cache, description, where):
        for k in needed_by[key]:
            arrived[k][key] = result
            if len(arrived[k]) == len(keys[k]):
                results, (problem, settings) = [arrived[k].pop(x) for x in keys[k]], requests[k]
                yield k, assemble(settings, plans[k], results, problem.data.classes)


def _check(data: Data, settings: Settings) -> None:
    takes_many = getattr(procedures.find(settings), "MANY_CLASSES", False)
    if data.n_classes > 2 and not takes_many:
        raise ValueError(
            f"procedure={settings.procedure!r} is for two classes, but y has {data.n_classes}. "
            "Use another, or pass `y == label` for one class against the rest."
        )
    check_classes(data, settings)


def _results(
    tasks: dict[str, Work],
    problems: dict[str, Problem],
    cache: Cache | None,
    description: str,
    where: dict[str, Any],
) -> Iterator[tuple[str, Arrays]]:
    """Each stack's key and result: first from the cache, then one model family at a time."""
    missing: dict[str, list[str]] = {}
    for key, (_, jobs) in tasks.items():
        if cache and (result := cache.get(key)):
            yield key, result
        else:
            missing.setdefault(jobs[0].settings.family, []).append(key)
    for family, keys in missing.items():
        todo = [tasks[key] for key in keys]
        with progress.bar(sum(len(jobs) for _, jobs in todo), f"{description}, {family}") as bar:
            for k, result in run_stacks(todo, problems, **where):
                if cache:
                    cache.put(keys[k], result)
                bar.update(len(todo[k][1]))
                yield keys[k], result


def _identity(job: Job) -> str:
    """What tells a job from those with the same model and loss."""
    changed = job.settings.changed() | {"model": "", "loss": ""}
    return f"{sorted(changed.items())} {job.run} {job.member} {job.trial}"


@lru_cache
def _code_digest(procedure: str, family: str) -> str:
    modules = (fitting.__name__, f"{procedures.__name__}.{procedure}")
    libraries = ("numpy", "scikit-learn" if family == OWN else fitting.LIBRARIES[family])
    return digest(*map(source_digest, modules), *map(version, libraries))

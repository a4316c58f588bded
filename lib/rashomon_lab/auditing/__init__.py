"""Audit a user's own data: how many decisions depend on luck, whose, and what would fix it.

`halves` says who judges a row, `voting` trains the models, `findings` and `grouping` measure their
votes, `result` holds the outcome, and `report` shows it. This file runs them in that order.
"""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from rashomon_lab import metrics
from rashomon_lab._support import sizes
from rashomon_lab.auditing import refreshes, report
from rashomon_lab.auditing.deploying import AuditedModel, fit_recommended
from rashomon_lab.auditing.drift import check_dates
from rashomon_lab.auditing.findings import check_classes_to_flag
from rashomon_lab.auditing.grouping import read_with_crossed_groups
from rashomon_lab.auditing.halves import Halves
from rashomon_lab.auditing.mistaken import check_features
from rashomon_lab.auditing.result import STANDARD, Design, Result
from rashomon_lab.auditing.users import Users, own_labels, prepared, stacked
from rashomon_lab.auditing.voting import Cut, Runs, problems
from rashomon_lab.estimators import SteadyClassifier
from rashomon_lab.estimators.models import LEAST_RECALL
from rashomon_lab.estimators.thresholded import check_operating_point
from rashomon_lab.procedures import settings_of
from rashomon_lab.reading import Table, limits, read_new_rows
from rashomon_lab.reading.text import quoted
from rashomon_lab.settings import Settings
from rashomon_lab.training.cache import Cache

__all__ = ["Audit", "AuditedModel", "audit", "prepared"]

_WORTH_WORKERS = 50_000  # cells; a smaller table is done before they have started


class Audit(Result):
    """What `audit` returns. It prints as a short answer, and shows as a report in Jupyter."""

    @property
    def code(self) -> str | None:
        """Python that trains the recommended model on all labelled rows, as `model`."""
        return report.training_code(self)

    def fit_model(self) -> AuditedModel:
        """The recommended model, fitted to all labelled rows, for raw rows in any column order."""
        return fit_recommended(self)

    def save(self, folder: str | os.PathLike) -> list[Path]:
        """Write report.html, summary.json, rows.csv and any predictions.csv, all or none."""
        return report.save(self, Path(folder))

    def __repr__(self) -> str:
        return report.text(self)

    def _repr_html_(self) -> str:
        return report.html(self, whole_page=False)


def audit(
    X: Any,
    y: Any = None,
    estimator: Any = None,
    n_models: int = 10,
    threshold: float | None = None,
    flag_rate: float | None = None,
    seed: int = 0,
    *,
    model: str = "lightgbm",
    predict: Any = None,
    refresh: bool = False,
    n_jobs: int | None = None,
    scheduler: str = "",
    device: str = "cpu",
    cache: str | os.PathLike | None = None,
    **reading: Any,
) -> Audit:
    """Let `n_models` retrained models vote on every row, under three methods, and compare them.

    `X` is a DataFrame, an array or a file, and `y` holds 2 to 30 classes or names their column;
    `reading` goes to `read_table` (`groups`, `id`, `time` and so on). `X` may also be a `Table`.
    `estimator`, any scikit-learn classifier or what `--estimator` takes, replaces the standard
    procedure of the family `model`. `threshold` or `flag_rate` fixes where the models cut.
    `predict` holds new rows to vote on, and `refresh` adds what a tenth more rows would change.
    `n_jobs=None` uses every core, or one for your estimator or a small table.
    With a `cache` folder, a second call resumes.
    """
    _check(n_models, seed, model, n_jobs)
    check_operating_point(threshold, flag_rate)
    if isinstance(X, Table) and (y is not None or reading):
        raise ValueError("A Table holds its labels and options. Pass them to `read_table`.")
    table, crossed = (X, []) if isinstance(X, Table) else read_with_crossed_groups(X, y, reading)
    check_classes_to_flag(table.several, threshold, flag_rate)
    scores = 2 * n_models * len(table.labels) * len(table.several)
    limits.check_size(size=8 * scores, once="every model has scored every class")
    if estimator is None and not table.columns:
        raise ValueError(
            f"No column is left to learn from, since {quoted(table.dropped)} had to be dropped. "
            "Add columns of numbers or categories."
        )
    check_features(table)
    users = None if estimator is None else Users(estimator, X, table, threshold is not None)
    table = users.narrowed() if users else table
    new, new_ids = (None, None) if predict is None else read_new_rows(predict, table)
    times = None if table.times is None else table.times.to_numpy(float)
    halves = Halves(table, times, int(n_models), int(seed), 0 if new is None else len(new))
    procedures = _procedures(table, users, model, device)
    if times is None:
        check_dates(table, model, halves.seed)

    small = users is not None or table.features.size < _WORTH_WORKERS
    where: dict[str, Any] = {"n_jobs": n_jobs or (1 if small else -1), "scheduler": scheduler}
    where["cache"] = None if cache is None else Cache(Path(cache))
    encoded = []
    features = table.features if new is None else stacked(table.features, new)
    if table.columns:
        limits.check_size(size=4 * _width(table) * len(halves.y), once="encoded")
        encoded = problems(halves, features)
    given = {"standard": encoded, "steady": encoded}
    if users:
        features = users.with_new_rows(predict, new)
        given["standard"] = problems(halves, features, users.classes)

    def train(name: str, before: bool = False) -> Runs:
        description = f"{name.capitalize()} models{' before a refresh' * before}"
        options: dict[str, Any] = {"refresh": before, "description": description, **where}
        with users.blamed() if users and name == "standard" else nullcontext():
            return Runs.train(halves, given[name], procedures[name], **options)

    runs = {name: train(name) for name in procedures}
    cuts, rare_recall = _cuts(runs["standard"], Cut(threshold, flag_rate), users)
    source = {"standard": "standard", "threshold": "standard", "steady": "steady"}
    methods = [name for name in source if source[name] in runs]
    votes = {name: runs[source[name]].votes(cuts[name]) for name in methods}
    earlier = {name: train(name, before=True) for name in runs if refresh}
    design = Design(
        model=model,
        n_models=halves.n_models,
        seed=halves.seed,
        threshold=threshold,
        flag_rate=cuts["standard"].flag_rate,
        matched_rate=cuts["steady"].flag_rate if cuts["steady"] != cuts["standard"] else None,
        rare_recall=rare_recall,
        users=users,
        classes=own_labels(X, table),
        crossed=crossed,
    )
    return Audit(
        table,
        design,
        halves,
        votes={name: own.models for name, own in votes.items()},
        flag_rates={name: own.flag_rate for name, own in votes.items()},
        before_refresh={n: earlier[source[n]].votes(cuts[n]).models for n in methods if refresh},
        new_ids=new_ids,
        refreshes=_refreshes(halves, features, users, model, cuts["standard"]),
    )


def _procedures(table: Table, users: Users | None, model: str, device: str) -> dict[str, Settings]:
    """What is trained: the standard procedure or the user's estimator, and a steady model."""
    built_in = {"standard": STANDARD[model](), "steady": SteadyClassifier(model)}
    found = {
        name: settings_of(**estimator.settings().changed(), device=device)
        for name, estimator in built_in.items()
        if table.columns
    }
    return found | ({"standard": Settings(users.estimator, "whole")} if users else {})


def _cuts(standard: Runs, asked: Cut, users: Users | None) -> tuple[dict[str, Cut], float | None]:
    """Where each method decides and, if that forced a flag rate, how few rare rows were found."""
    halves = standard.halves
    if halves.data.n_classes > 2:
        return {"standard": asked, "threshold": Cut(low_ambiguity=True), "steady": asked}, None
    votes, y = standard.votes(asked), halves.y[rows := halves.judged & (halves.y >= 0)]
    labelled = np.flatnonzero(halves.y >= 0)
    base_rate = float(np.average(halves.y[labelled], weights=halves.data.weights_of(labelled)))
    found = float(metrics.recall(votes.models.says_yes[:, rows], y, int(base_rate <= 0.5)).mean())
    rare = asked == Cut() and found < LEAST_RECALL and (users is None or users.has_scores)
    cut = steady = Cut(flag_rate=base_rate) if rare else asked
    if users and cut.flag_rate is None and 0 < votes.flag_rate < 1:
        steady = Cut(flag_rate=votes.flag_rate)  # its scores may mean something else than ours
    cuts = {"standard": cut, "threshold": Cut(low_ambiguity=True), "steady": steady}
    return cuts, found if rare else None


def _refreshes(
    halves: Halves, X: Any, users: Users | None, model: str, cut: Cut
) -> list[dict[str, Any]]:
    """What each period's refresh would change. It takes an order of time, and scores."""
    if halves.times is None or (users and not users.has_scores):
        return []
    classes = users.classes if users else halves.data.classes
    estimator = users.estimator if users else STANDARD[model]()
    own_rule = users is not None or len(classes) > 2
    with users.blamed() if users else nullcontext():
        cutting = refreshes.at_cut(estimator, cut, classes[1], own_rule)
        return refreshes.follow(halves, X, classes, cutting)


def _width(table: Table) -> int:
    """About how many columns the table has once encoded."""
    levels = (len(c.rule.levels) - 1 if c.kind == "category" else 1 for c in table.columns.values())
    return sum(min(count, 15) for count in levels)


def _check(n_models: int, seed: int, model: str, n_jobs: int | None) -> None:
    sizes.check("n_models", n_models, "n_models", "--models")
    sizes.check("seed", seed, "seed", "--seed")
    sizes.check("n_jobs", n_jobs, "jobs", "--jobs")
    if not isinstance(model, str) or model not in STANDARD:
        raise ValueError(
            f"There is no model {model!r}. Choose from {quoted(STANDARD)}, or pass `estimator`."
        )

"""Replace a model by its successor in several ways, and measure what each way changes.

`doubling`, `new_world` and `through_time` each give the rows of one record. Two thirds of a table
train, and the other third judges. Shares are of those test rows, and recall is the rarer class's.
"""

import pickle
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from rashomon_lab.datasets import Dataset
from rashomon_lab.encoding import Encoder
from rashomon_lab.estimators import SteadyUpdate
from rashomon_lab.sampling import Data
from rashomon_lab.settings import Settings
from rashomon_lab.splits import training_seed
from rashomon_lab.trainers.own import Own
from rashomon_lab.training import fit_one

Rows = list[dict[str, Any]]
PLAIN, STEADY, KEPT, SCALED = "Plain retrain", "Steady update", "No update", "Steady, other margins"
_QUIET: dict[str, Any] = {"verbose": -1, "n_jobs": 1, "deterministic": True, "force_row_wise": True}
LEARNERS: dict[str, Callable[[], Any]] = {
    "LightGBM": partial(LGBMClassifier, **_QUIET),
    "Random forest": partial(RandomForestClassifier, 50),
    "Logistic regression": partial(LogisticRegression, solver="newton-cholesky"),
}


class _Sample:
    """A table's rows in random order and as numbers, with their labels before and after a change.

    The change is made up: it reverses the labels of the fifth that lies furthest in one direction.
    """

    def __init__(self, dataset: Dataset, repetition: int, rows: int, seed: int) -> None:
        self.rng = np.random.default_rng(training_seed(dataset.name, seed, repetition))
        kept = self.rng.permutation(len(dataset.y))[: rows or None]
        self.train, self.test = np.split(np.arange(len(kept)), [2 * len(kept) // 3])
        X = dataset.X.iloc[kept]
        self.X = Encoder(15).fit(X.iloc[self.train]).numbered(X)
        self.y = np.asarray(dataset.y)[kept]
        along = self.X @ self.rng.normal(size=self.X.shape[1])
        self.changed_y = np.where(along > np.quantile(along, 0.8), 1 - self.y, self.y)
        self.X_test = self.X[self.test]

    def fit(self, model: Any, rows: np.ndarray, y: np.ndarray) -> Any:
        settings = Settings(model, "whole", seed=int(self.rng.integers(2**31)))
        return cast(Own, fit_one(Data(self.X[rows], y[rows]), settings).model).estimator

    def measure(self, new: np.ndarray, old: np.ndarray, y: np.ndarray) -> dict[str, float]:
        y = y[self.test]
        return {
            "changed": np.mean(new != old),
            "negative_flips": np.mean((old == y) & (new != y)),
            "accuracy": np.mean(new == y),
            "recall": np.mean((new == y)[y == int(y.mean() <= 0.5)]),
        }


def _timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def calibration_error(scores: np.ndarray, y: np.ndarray) -> float:
    """The mean gap between score and outcome, over ten equally large bins of the scores."""
    bins = np.array_split((scores - y)[np.argsort(scores, kind="stable")], 10)
    return float(sum(abs(own.sum()) for own in bins) / len(y))


def doubling(
    dataset: Dataset, repetition: int, rows: int = 0, seed: int = 0, learner: str = "LightGBM"
) -> Rows:
    """The old model saw half of the training rows, and its successors see them all."""
    sample = _Sample(dataset, repetition, rows, seed)
    train, X, y = sample.train, sample.X_test, sample.y
    previous = sample.fit(LEARNERS[learner](), train[: len(train) // 2], y)
    plain, one_fit = _timed(sample.fit, LEARNERS[learner](), train, y)
    update, seconds = _timed(sample.fit, SteadyUpdate(previous, LEARNERS[learner]()), train, y)
    old, found = previous.predict(X), []
    for method, model in {KEPT: previous, PLAIN: plain, STEADY: update}.items():
        row = {"method": method, "knob": 0.0, **sample.measure(model.predict(X), old, y)}
        row["calibration_error"] = calibration_error(model.predict_proba(X)[:, 1], y[sample.test])
        found.append(row | {"fits": seconds / max(one_fit, 1e-6) if model is update else np.nan})
    if learner == "LightGBM":
        for method, knob, new in _rivals(sample, previous, plain, update):
            found.append({"method": method, "knob": knob, **sample.measure(new, old, y)})
    return found


def _rivals(
    sample: _Sample, previous: Any, plain: Any, update: SteadyUpdate
) -> Iterator[tuple[str, float, np.ndarray]]:
    """Each rival's decisions on the test rows, at each setting of its knob."""
    X, y, X_test = sample.X[sample.train], sample.y[sample.train], sample.X_test
    old, new = (model.predict_proba(X_test)[:, 1] for model in (previous, plain))
    taught = previous.predict_proba(X)[:, 1]

    def trained(targets: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        booster = LGBMRegressor(objective="cross_entropy", **_QUIET).fit(X, targets, weights)
        return np.asarray(booster.predict(X_test)) > 0.5

    for share in (0.2, 0.4, 0.6, 0.8, 0.95):  # Jiang et al. (2022)
        yield "Distillation", share, trained(share * taught + (1 - share) * y)
    right = (taught > 0.5) == y
    for pull in (0.25, 0.5, 0.75):  # Milani Fard et al. (2016), with alpha = 1 - epsilon = pull
        targets = np.where(right, pull * taught + (1 - pull) * y, y)
        yield "Anchor", pull, trained(targets, np.where(right, 1, 1 - pull))
    for share in np.arange(1, 10) / 10:
        yield "Blend of scores", share, share * old + (1 - share) * new > 0.5
    gap = update.hold_.judge.logits(X_test) - update.hold_.cut
    for factor in (0.25, 0.5, 0.75, 1, 1.25, 1.5, 2):
        yield SCALED, factor, np.where(abs(gap) < factor * update.hold_.margin, old > 0.5, gap > 0)


def new_world(dataset: Dataset, repetition: int, rows: int = 0, seed: int = 0) -> Rows:
    """The world changes after a third of the training rows, on which the old model was trained."""
    sample = _Sample(dataset, repetition, rows, seed)
    before, after = np.split(sample.train, [len(sample.train) // 3])
    y = np.append(sample.y[before], sample.changed_y[len(before) :])
    previous = sample.fit(LEARNERS["LightGBM"](), before, y)
    old, found = previous.predict(sample.X_test), []
    for given, train in {"New rows only": after, "Old and new rows": sample.train}.items():
        update = sample.fit(SteadyUpdate(previous), train, y)
        for method, model in {KEPT: previous, PLAIN: update.estimator_, STEADY: update}.items():
            figures = sample.measure(model.predict(sample.X_test), old, y)
            found.append({"method": method, "given": given, **figures})
    return found


def through_time(
    dataset: Dataset, repetition: int, rows: int = 0, seed: int = 0, story: bool = False
) -> Rows:
    """Eight updates in a row. The first model sees two of ten batches, and each update one more.

    In the `story`, a model sees the last two batches only, and the world changes for update 5.
    A twin line of models, which began on a resample of the first rows, shows what is inherited.
    """
    sample = _Sample(dataset, repetition, rows, seed)
    batches, X = np.array_split(sample.train, 10), sample.X_test
    turn = batches[6][0] if story else len(sample.y)
    y = np.append(sample.y[:turn], sample.changed_y[turn:])
    start = np.concatenate(batches[:2])
    starts = [start, *[sample.rng.choice(start, len(start))] * story]
    lines = [sample.fit(LEARNERS["LightGBM"](), own, y) for own in starts]
    old = dict.fromkeys((KEPT, PLAIN, STEADY), lines[0].predict(X))
    twins, found = dict.fromkeys(old, lines[-1].predict(X)), []
    for step in range(1, 9):
        train = np.concatenate(batches[step * story : step + 2])
        lines = [sample.fit(SteadyUpdate(own), train, y) for own in lines]
        steady, seconds = _timed(lines[0].predict, X)
        new = old | {PLAIN: lines[0].estimator_.predict(X), STEADY: steady}
        if story:
            twins |= {PLAIN: lines[1].estimator_.predict(X), STEADY: lines[1].predict(X)}
        truth = sample.changed_y if train[-1] >= turn else sample.y
        for method, own in new.items():
            row = {"method": method, "update": step, **sample.measure(own, old[method], truth)}
            found.append(row | ({"twins": np.mean(own != twins[method])} if story else {}))
        found[-1] |= {"size": len(pickle.dumps(lines[0])), "seconds": seconds}
        old = new
    return found


def against_plain(records: pd.DataFrame, by: tuple[str, ...] = ()) -> pd.DataFrame:
    """Means over repetitions for each table and method, beside the plain retrain's.

    `fewer` and `fewer_negative` are ratios capped at 10, `points` is the change in accuracy times
    100, and `recall_change` that in recall.
    """
    keys = ["dataset", *by]
    knob = ["knob"] * ("knob" in records)
    means = records.groupby([*keys, "method", *knob], sort=False).mean(numeric_only=True)
    means = means.reset_index()
    plain = means[keys].merge(means[means["method"] == PLAIN], on=keys, how="left")
    return means.assign(
        fewer=(plain["changed"] / means["changed"]).fillna(1).clip(0.1, 10),
        fewer_negative=(plain["negative_flips"] / means["negative_flips"]).fillna(1).clip(0.1, 10),
        points=100 * (means["accuracy"] - plain["accuracy"]),
        recall_change=means["recall"] - plain["recall"],
    )


def tuned(compared: pd.DataFrame, allowed: float = 0.2) -> pd.DataFrame:
    """Each rival at the knob that changes least within `allowed` points, or else not applied.

    The knob is read off the test rows, which favours the rivals.
    """
    rivals = ~compared["method"].isin([KEPT, PLAIN, STEADY, SCALED])
    plain = compared[compared["method"] == PLAIN]
    idle = [plain.assign(method=name) for name in compared["method"][rivals].unique()]
    options = pd.concat([compared[rivals & (compared["points"] >= -allowed)], *idle])
    return options.sort_values("changed", kind="stable").drop_duplicates(["dataset", "method"])


def geometric_mean(values: pd.Series) -> float:
    """The mean that suits ratios."""
    return float(np.exp(np.log(values).mean()))

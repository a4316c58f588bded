"""Correct a steady model's start with trees: sharp steps first, and then interactions."""

from dataclasses import dataclass, replace
from typing import Any

import lightgbm
import numpy as np
from scipy.special import logit

from rashomon_lab.procedures.steady.choice import between, plainest
from rashomon_lab.procedures.steady.correction import SHARES, Correction, Run
from rashomon_lab.procedures.steady.features import relative
from rashomon_lab.trainers.boosting import Booster, bin_features, can_split, start_booster

STEP_ROUNDS = 80
# A pilot hurries through these stages of (rounds, learning rate). The model itself covers the
# chosen distance, the sum of the rates, in many more and smaller steps.
STAGES = ((3, 0.2), (4, 0.3), (5, 0.4), (7, 0.45), (9, 0.5), (12, 0.55))
LEAST_RATE, MOST_RATE, MOST_ROUNDS = 0.03, 0.4, 150
USUAL_SHARE = 0.8  # at which trees are compared, before their own share is known

Options = dict[str, Any]


@dataclass(frozen=True)
class Trees:
    """A booster that also sees each category's first level, for which the encoder has no column."""

    categories: list[slice]
    booster: Booster

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_features) -> (n_rows,)."""
        return self.booster.logits(_with_first_levels(X, self.categories))


@dataclass(frozen=True)
class Pilots:
    """What one kind of tree achieved on held-out rows."""

    added: np.ndarray  # to the logits of `Run.judged`
    distance: float  # the sum of the learning rates that got there
    gains: np.ndarray  # (n_pilots, n_features): the loss that splits on each column removed


def correct(run: Run) -> Correction:
    """Add the trees that the run's rows support."""
    run = replace(run, X=_with_first_levels(run.X, run.categories))
    binned, n_rows = bin_features(run.X), len(run.y)
    if run.has("steps"):
        run = _with_steps(run, binned)
    if not run.has("interactions") or not can_split(binned):
        return run.uncorrected()

    # Best cuts find what the standard booster would.
    leaves = {"num_leaves": int(np.clip(n_rows / 40, 8, 31))}
    best = leaves | {"min_data_in_leaf": 5, "lambda_l2": 0.01 + 35 * run.noise}
    sharp = _pilots(run, binned, [best] * len(run.pilots))
    if run.choose(sharp.added)[0] == 0:
        return run.uncorrected()

    # Random cuts do not follow the noise in the labels, and many of them average to a curve.
    # They blur a corner, though, so best cuts keep the weight that they clearly earn.
    random = leaves | {"extra_trees": True, "min_data_in_leaf": 2, "lambda_l2": 0.5 + 8 * run.noise}
    smooth, weight = sharp, 1.0
    if run.has("random_cuts"):
        smooth = _pilots(run, binned, [random | _focus(run, own) for own in sharp.gains])
        blends = [(1 - w) * smooth.added + w * sharp.added for w in SHARES]
        losses = [run.loss(blend, USUAL_SHARE) + 1e-12 for blend in blends]
        tolerance = min(0.02, run.budget / 3 / min(losses))
        weight = float(between(SHARES, plainest(losses, tolerance)))
    added = (1 - weight) * smooth.added + weight * sharp.added
    share = run.choose(added)[0]
    random |= _focus(run, sharp.gains.sum(0))
    kinds = ((1 - weight, smooth.distance, random), (weight, sharp.distance, best))
    terms = [_final(run, binned, *kind) for kind in kinds if kind[0] * share > 0]
    return run.corrected(share, added, terms)


def _final(
    run: Run, binned: lightgbm.Dataset, weight: float, distance: float, options: Options
) -> tuple[float, Trees, np.ndarray]:
    """Trees of one kind on all rows, with their weight and what they add to those rows' logits."""
    rounds = np.clip(weight * MOST_ROUNDS, distance / MOST_RATE, distance / LEAST_RATE)
    rounds, rows = int(np.ceil(rounds)), np.arange(len(run.y))
    trees = _begin(run, binned, 0, rows, options | {"learning_rate": distance / rounds})
    for _ in range(rounds):
        trees.update()
    added = _training_logits(trees) - run.offsets(0, rows)
    return weight, Trees(run.categories, Booster.finished(trees)), added


def _with_first_levels(X: np.ndarray, categories: list[slice]) -> np.ndarray:
    return np.column_stack([X, *(X[:, levels].sum(1) for levels in categories)])


def _with_steps(run: Run, binned: lightgbm.Dataset) -> Run:
    """Add one-column trees to the start, with only splits that chance is unlikely to offer.

    The pilots share these steps, which saw their held-out rows. That flatters the start a little,
    and so errs towards fewer interactions.
    """
    columns = np.flatnonzero(np.bincount(run.features.ramps.columns) > 1).tolist()
    if not columns:  # the start already covers a column of two values
        return run
    options = {
        "objective": "binary",
        "interaction_constraints": [[column] for column in columns],
        "min_gain_to_split": 2.5 + 1.5 * np.log(len(columns)),
        "learning_rate": 0.3,
        "num_leaves": 16,
        "min_data_in_leaf": 5,
        "lambda_l2": 1,  # with less, two rows of a rare class that meet by chance pass for a step
    }
    trees = start_booster(binned, np.arange(len(run.y)), run.y, run.start[0], **options)
    for _ in range(STEP_ROUNDS):
        if trees.update():  # no such split is left
            break
    start = run.start + (_training_logits(trees) - run.start[0])
    steps = Trees(run.categories, Booster.finished(trees))
    return replace(run, terms=[*run.terms, steps], start=start)


def _focus(run: Run, gains: np.ndarray) -> Options:
    """Discount the splits of columns in which the best cuts found little."""
    discounts = np.minimum(1, relative(gains + 1e-9) ** 0.7)
    return {"feature_contri": discounts.tolist()} if run.has("focus") else {}


def _pilots(run: Run, binned: lightgbm.Dataset, options: list[Options]) -> Pilots:
    """Boost a pilot for each fold, with its own options, while the held-out loss falls."""
    pilots = []
    for k, (fold, own) in enumerate(zip(run.pilots, options, strict=True), 1):
        pilots.append(_begin(run, binned, k, run.training_rows(fold), own))
    path, losses = [np.zeros(len(run.judged))], []
    for rounds, rate in STAGES:
        further = [
            _advance(trees, rounds, rate, run.X[fold])
            for trees, fold in zip(pilots, run.pilots, strict=True)
        ]
        path.append(path[-1] + np.concatenate(further))
        losses.append(run.loss(path[-1], USUAL_SHARE))
        if np.argmin(losses) < len(losses) - 2:  # a pure interaction takes some trees to show
            break
    position = plainest(losses, 0.004)
    distance = float(between(np.cumsum([n * rate for n, rate in STAGES]), position))
    gains = np.array([trees.feature_importance("gain") for trees in pilots])
    return Pilots(between(path[1:], position), distance, gains)


def _advance(trees: lightgbm.Booster, rounds: int, rate: float, X: np.ndarray) -> np.ndarray:
    """Boost further, and return what the new trees add to the logits of X."""
    done = trees.current_iteration()
    trees.reset_parameter({"learning_rate": rate})
    for _ in range(rounds):
        trees.update()
    if trees.current_iteration() == done:
        return np.zeros(len(X))
    return np.asarray(trees.predict(X, done, raw_score=True, num_threads=1))


def _begin(
    run: Run, binned: lightgbm.Dataset, k: int, rows: np.ndarray, options: Options
) -> lightgbm.Booster:
    """A booster that is to correct row `k` of `run.start` on `rows`."""
    seed = int(run.job.rng("init").integers(2**31, size=len(run.start))[k])
    options = options | {"objective": "cross_entropy", "seed": seed}
    return start_booster(binned, rows, run.targets(rows), run.offsets(k, rows), **options)


def _training_logits(trees: lightgbm.Booster) -> np.ndarray:
    """The rows' logits as boosting left them, which saves a walk through every tree."""
    seen = []

    def keep(scores: np.ndarray, _: lightgbm.Dataset) -> list:
        seen.append(logit(scores.clip(1e-15, 1 - 1e-15)))
        return []

    trees.eval_train(keep)
    return seen[0]

"""Correct a steady model's start with trees: sharp steps first, and then interactions."""

from dataclasses import dataclass, replace
from typing import Any

import lightgbm
import numpy as np
from scipy.special import logit

from rashomon_lab.procedures.steady.choice import between, held_out_brier, plainest
from rashomon_lab.procedures.steady.correction import SHARES, Correction, Run
from rashomon_lab.procedures.steady.features import relative
from rashomon_lab.trainers.boosting import Booster, bin_features, can_split, start_booster

Options = dict[str, Any]


@dataclass(frozen=True)
class Trees:
    """A booster that also sees each category's first level, for which the encoder has no column."""

    categories: list[slice]
    booster: Booster

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_features) -> (n_rows,)."""
        return self.booster.logits(_with_first_levels(X, self.categories))

    def shares(self, X: np.ndarray) -> np.ndarray:
        """TreeSHAP (Lundberg et al. 2020), and last the trees' mean over their training rows."""
        if len(X) == 0:
            return np.empty((0, X.shape[1] + 1))
        wide, width = _with_first_levels(X, self.categories), X.shape[1]
        each = np.asarray(self.booster.trees.predict(wide, pred_contrib=True, num_threads=1))
        each[:, [levels.start for levels in self.categories]] += each[:, width:-1]
        return np.delete(each, np.s_[width:-1], axis=1)


@dataclass(frozen=True)
class Pilots:
    """What one kind of tree achieved on held-out rows."""

    added: np.ndarray  # to the logits of `Run.judged`
    distance: float  # the sum of the learning rates that got there
    gains: np.ndarray  # (n_pilots, n_features): the loss that splits on each column removed


def correct(run: Run) -> Correction:
    """Add the trees that the run's rows support."""
    run = replace(run, X=_with_first_levels(run.X, run.categories))
    binned, recipe = bin_features(run.X), run.recipe
    if recipe.step_rounds:
        run = _with_steps(run, binned)
    if not recipe.interactions or not can_split(binned):
        return run.uncorrected()

    # Best cuts find what the standard booster would.
    best = _options(run, recipe.least_leaf[0], recipe.best_l2)
    sharp = _pilots(run, binned, [best] * len(run.pilots))
    if (choice := run.choose(sharp.added)).share == 0:
        return run.uncorrected(choice)

    # Random cuts do not follow the noise in the labels, and many of them average to a curve.
    # They blur a corner, though, so best cuts keep the weight that they clearly earn.
    random = _options(run, recipe.least_leaf[1], recipe.random_l2) | {"extra_trees": True}
    smooth, weight = sharp, 1.0
    if recipe.random_cuts:
        smooth = _pilots(run, binned, [random | _focus(run, own) for own in sharp.gains])
        blends = [(1 - w) * smooth.added + w * sharp.added for w in SHARES]
        losses = [run.loss(blend, recipe.usual_share) + 1e-12 for blend in blends]
        tolerance = min(recipe.best_cut_margin, run.budget / 3 / min(losses))
        weight = float(between(SHARES, plainest(losses, tolerance)))
    added = (1 - weight) * smooth.added + weight * sharp.added
    choice = run.choose(added)
    random |= _focus(run, sharp.gains.sum(0))
    kinds = ((1 - weight, smooth.distance, random), (weight, sharp.distance, best))
    terms = [_final(run, binned, *kind) for kind in kinds if kind[0] * choice.share > 0]
    return run.corrected(choice, added, terms)


def _options(run: Run, least_leaf: int, l2: tuple[float, float]) -> Options:
    return {
        "num_leaves": int(np.clip(run.labels.size / run.recipe.rows_per_leaf, *run.recipe.leaves)),
        "min_data_in_leaf": least_leaf,
        "lambda_l2": l2[0] + l2[1] * run.noise,
    }


def _final(
    run: Run, binned: lightgbm.Dataset, weight: float, distance: float, options: Options
) -> tuple[float, Trees, np.ndarray]:
    """Trees of one kind on all rows, with their weight and what they add to those rows' logits."""
    least, most = run.recipe.rates
    rounds = np.clip(weight * run.recipe.rounds, distance / most, distance / least)
    rounds, rows = int(np.ceil(rounds)), np.arange(len(run.X))
    trees = _begin(run, binned, 0, rows, options | {"learning_rate": distance / rounds})
    for _ in range(rounds):
        trees.update()
    added = _training_logits(trees) - run.offsets(0, rows)
    return weight, Trees(run.categories, Booster.finished(trees)), added


def _with_first_levels(X: np.ndarray, categories: list[slice]) -> np.ndarray:
    return np.column_stack([X, *(X[:, levels].sum(1) for levels in categories)])


def _with_steps(run: Run, binned: lightgbm.Dataset) -> Run:
    """Add one-column trees to the start, with only splits that chance is unlikely to offer.

    Each pilot gets steps of its own, so that its held-out rows can say what share of them to take.
    """
    columns = np.flatnonzero(np.bincount(run.features.ramps.columns) > 1).tolist()
    if not columns:  # the start already covers a column of two values
        return run
    recipe = run.recipe
    options = {
        "objective": "binary",
        "interaction_constraints": [[column] for column in columns],
        "min_gain_to_split": recipe.step_gain[0] + recipe.step_gain[1] * np.log(len(columns)),
        "learning_rate": recipe.step_rate,
        "num_leaves": recipe.step_leaves,
        "min_data_in_leaf": recipe.least_leaf[0],
        "lambda_l2": 1,  # with less, two rows of a rare class that meet by chance pass for a step
    }
    start, steps = run.start.copy(), []
    for k, fold in enumerate([slice(0), *run.pilots]):
        rows = run.training_rows(fold)
        own = run.labels[rows]
        trees = start_booster(binned, rows, own.y, start[k, rows], own.weights, **options)
        for _ in range(recipe.step_rounds):
            if trees.update():  # no such split is left
                break
        start[k, rows] = _training_logits(trees)
        steps.append(Booster.finished(trees))
        start[k, fold] += steps[k].logits(run.X[fold])
    held_out = run.held_out_start
    added = replace(run, start=start).held_out_start - held_out
    losses = [held_out_brier(held_out + share * added, run.judged) for share in SHARES]
    share = float(between(SHARES, plainest(losses, recipe.step_tolerance)))
    if share == 0:
        return run
    terms = [*run.terms, (share, Trees(run.categories, steps[0]))]
    return replace(run, terms=terms, start=run.start + share * (start - run.start))


def _focus(run: Run, gains: np.ndarray) -> Options:
    """Discount the splits of columns in which the best cuts found little."""
    discounts = np.minimum(1, relative(gains + 1e-9) ** run.recipe.focus_power)
    return {"feature_contri": discounts.tolist()} if run.recipe.focus else {}


def _pilots(run: Run, binned: lightgbm.Dataset, options: list[Options]) -> Pilots:
    """Boost a pilot for each fold, with its own options, while the held-out loss falls."""
    pilots, recipe = [], run.recipe
    for k, (fold, own) in enumerate(zip(run.pilots, options, strict=True), 1):
        pilots.append(_begin(run, binned, k, run.training_rows(fold), own))
    path, losses = [np.zeros(len(run.judged.y))], []
    seeds = run.job.rng("order")
    for rounds, rate in recipe.stages:
        further = [
            _advance(trees, rounds, rate, int(seeds.integers(2**30)), run.X[fold])
            for trees, fold in zip(pilots, run.pilots, strict=True)
        ]
        path.append(path[-1] + np.concatenate(further))
        losses.append(run.loss(path[-1], recipe.usual_share))
        if np.argmin(losses) < len(losses) - 2:  # a pure interaction takes some trees to show
            break
    position = plainest(losses, recipe.stage_tolerance)
    distance = float(between(np.cumsum([n * rate for n, rate in recipe.stages]), position))
    gains = np.array([trees.feature_importance("gain") for trees in pilots])
    return Pilots(between(path[1:], position), distance, gains)


def _advance(
    trees: lightgbm.Booster, rounds: int, rate: float, seed: int, X: np.ndarray
) -> np.ndarray:
    """Boost further, and return what the new trees add to the logits of X."""
    done = trees.current_iteration()
    # A reset restarts the stream of random cuts. Without a new seed, it would replay the old ones.
    trees.reset_parameter({"learning_rate": rate, "extra_seed": seed})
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
    goal = run.targets(rows), run.offsets(k, rows), run.labels[rows].weights
    return start_booster(binned, rows, *goal, **options)


def _training_logits(trees: lightgbm.Booster) -> np.ndarray:
    """The rows' logits as boosting left them, which saves a walk through every tree."""
    seen = []

    def keep(scores: np.ndarray, _: lightgbm.Dataset) -> list:
        seen.append(logit(scores.clip(1e-15, 1 - 1e-15)))
        return []

    trees.eval_train(keep)
    return seen[0]

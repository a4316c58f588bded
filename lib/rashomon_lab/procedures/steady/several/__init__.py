"""A steady model of more than two classes: one joint start, a correction, and one calibration.

The network corrects the start as it does for two classes, with an output for each class. The
booster's correction is a steady booster of each class against the rest, which costs no more than
the standard booster's tree for each class does.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from rashomon_lab.losses import Loss, SeveralCrossEntropy, scores_of
from rashomon_lab.metrics import auc, beats_chance
from rashomon_lab.procedures import Fit
from rashomon_lab.procedures.steady.additive import MOST_RAMPS
from rashomon_lab.procedures.steady.choice import Labels
from rashomon_lab.procedures.steady.correction import Choice, Correction, Run
from rashomon_lab.procedures.steady.features import Features
from rashomon_lab.procedures.steady.ramps import Ramps
from rashomon_lab.procedures.steady.recipe import RECIPE
from rashomon_lab.procedures.steady.several.classes import Classes
from rashomon_lab.procedures.steady.several.start import fit_curves
from rashomon_lab.sampling import Data, Job

# Shrinking costs the rarer classes recall, and leans give it back. They are logits.
LEAN = 0.15  # towards a class, for each factor e by which it is rarer than the commonest
MOST_LEAN = 2.5
# A class that the model can rank leans until it is chosen for this part of its share of rows. The
# standard network seldom chooses such a class, so a steady one would only gain ambiguity by it.
LEAST_CHOSEN = {"lightgbm": 0.5, "mlp": 0.0}
_BLOCK = 16384  # rows scored at a time

FitTwo = Callable[[Data, Job], Fit]


@dataclass(frozen=True)
class Joint:
    """Logits for all classes that are the calibrated sum of some terms."""

    terms: list[tuple[float, Any]]  # each with its weight
    slope: float
    intercepts: np.ndarray  # (n_classes,)
    leans: np.ndarray  # (n_classes,): added to the logits before the highest is chosen
    strength: float  # the share of the correction that was admitted, from 0 to 1

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Scores that add up to 1: (n_rows, n_features) -> (n_rows, n_classes)."""
        blocks = np.split(X, range(_BLOCK, len(X), _BLOCK))
        sums = [np.sum([w * term.logits(b) for w, term in self.terms], 0) for b in blocks]
        return scores_of(self.calibrated(np.concatenate(sums)))

    def calibrated(self, sums: np.ndarray) -> np.ndarray:
        """The logits that belong to sums of the terms.

        Where a lean changes the decision, that class rises just above the others. In every other
        row the scores stay calibrated.
        """
        logits, rows = self.slope * sums + self.intercepts, np.arange(len(sums))
        leaning = logits + self.leans
        lead = leaning.max(1) - leaning[rows, logits.argmax(1)]
        logits[rows, leaning.argmax(1)] = logits.max(1) + lead / 10
        return np.asarray(logits)


@dataclass(frozen=True)
class AgainstTheRest:
    """A steady model of two classes for each class."""

    fits: list[Fit]

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_features) -> (n_rows, n_classes)."""
        return _logs([fit.predict(X) for fit in self.fits])


@dataclass(frozen=True)
class _Softened(SeveralCrossEntropy):
    """With a share `s` of each label spread over all classes."""

    def one_hot(self, y: Any) -> Any:
        hard = super().one_hot(y)
        hard = hard.astype(np.float32) if isinstance(hard, np.ndarray) else hard
        return hard * (1 - self.s) + self.s / self.n_classes


@dataclass(frozen=True)
class _Run(Run):
    """Every logit has a last axis of classes. `terms` leaves out the start."""

    labels: Classes

    @property
    def judged(self) -> Classes:
        return self.labels[: self.pilots[-1].stop]

    @property
    def criterion(self) -> Loss:
        return _Softened(2 * self.recipe.softness, n_classes=self.labels.n_classes)

    def targets(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.labels.y[rows])

    def loss(self, added: np.ndarray, share: float) -> float:
        return self.judged.calibrated_brier(self._left(share) * self.held_out_start + share * added)

    def corrected(self, choice: Choice, added: np.ndarray, terms: Any) -> Correction:
        return super().corrected(choice, added.reshape(len(added), -1), terms)


@dataclass(frozen=True)
class _Dealt(Job):
    """A job whose rows lie in given folds, so that all classes hold out the same ones."""

    fold: Any = None

    def folds(self, data: Data) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(len(data.y)), self.fold


def fit(data: Data, job: Job, fit_two: FitTwo) -> Fit:
    """Train one job on all of its run's rows. `fit_two` trains a steady model of two classes."""
    if job.settings.without:
        raise ValueError("`without` is for two classes. Leave it out.")
    rows, fold = job.folds(data)
    rows, fold = rows[np.argsort(fold, kind="stable")], np.sort(fold)
    X = np.asarray(data.X[rows], dtype=np.float32)
    labels = Classes(
        **vars(Labels.of(data.y[rows], data.weights_of(rows))), n_classes=data.n_classes
    )
    folds = [slice(a, b) for a, b in pairwise(np.unique([0, *np.cumsum(np.bincount(fold))]))]

    features = Features.of(_strongest(Ramps.of(X, RECIPE), X, labels), X, list(data.blocks), RECIPE)
    curves, logits = fit_curves(features, values := features(X), labels, folds, RECIPE)
    pilots = [part for part in folds[: RECIPE.pilots] if part.start < RECIPE.enough_judged]
    run = _Run(
        job, RECIPE, rows, X, labels, list(data.blocks), features, values, pilots, [], logits
    )
    if job.settings.model == "mlp":
        from rashomon_lab.procedures.steady.network import correct

        correction = correct(run)
    else:
        run = replace(run, recipe=replace(RECIPE, kept=0))  # each booster has a start of its own
        correction = _against_the_rest(run, data.take(rows), fold, fit_two)

    share, judged = sum(weight for weight, _ in correction.terms), run.judged
    slope = judged.calibrate(correction.held_out)[0] if share else 1.0
    intercepts = labels.calibrate(correction.fitted, slope)[1]
    leans = _leans(
        run, slope * correction.fitted + intercepts, slope * correction.held_out + intercepts
    )
    terms = [(run._left(share), curves), *correction.terms]
    model = Joint(terms, slope, intercepts, leans, share)
    held_out = model.calibrated(correction.held_out)
    loss = SeveralCrossEntropy(n_classes=data.n_classes).value(held_out.T, judged.y, judged.weights)
    weights = data.weights_of(rows[: len(held_out)])
    return Fit(model, scores_of(held_out), judged.y, float(loss), validation_weights=weights)


def _leans(run: _Run, fitted: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Each class's lean, from the logits of the run's rows and of its judged ones."""
    labels, judged, scores = run.labels, run.judged, scores_of(held_out)
    usual = LEAN * (labels.log_odds.max() - labels.log_odds)
    least, leans = LEAST_CHOSEN[run.job.settings.model] * labels.shares, usual.copy()
    ranked = [
        k
        for k in np.flatnonzero(least)
        if beats_chance(auc(scores[:, k], judged.y == k, judged.weights), judged.y == k)
    ]
    for k in ranked * 3:
        behind = np.delete(fitted + leans, k, axis=1).max(1) - fitted[:, k]
        needed = np.quantile(behind, least[k], weights=labels.weights, method="inverted_cdf")
        leans[k] = max(usual[k], min(needed - 1e-6, MOST_LEAN))  # rows that tie stay as they are
    return np.asarray(leans)


def _against_the_rest(run: _Run, data: Data, fold: np.ndarray, fit_two: FitTwo) -> Correction:
    """As much of a steady booster for each class as the run's held-out rows support."""
    job, fits = run.job, []
    settings = replace(job.settings, without=("lean",))
    for k in range(data.n_classes):
        own = replace(data, y=(data.y == k).astype(np.int8), classes=(0, 1))
        fits.append(fit_two(own, _Dealt(settings, job.run, job.member, k, fold)))
    added, term = _logs([fit.validation_scores for fit in fits]), AgainstTheRest(fits)
    choice = run.choose(added)
    return run.corrected(choice, added, [(1.0, term, term.logits(run.X))] if choice.share else [])


def _logs(scores: list[np.ndarray]) -> np.ndarray:
    return np.asarray(np.log(np.column_stack(scores).clip(min=1e-7)))


def _strongest(ramps: Ramps, X: np.ndarray, labels: Classes) -> Ramps:
    """The ramps that a solve can afford: those that covary most with any of the classes."""
    if len(ramps.columns) <= MOST_RAMPS:
        return ramps
    residuals = labels.weighed(labels.one_hot - labels.shares[:, None].astype(np.float32))
    covariance = np.linalg.norm(ramps.heights(X) @ residuals.T, axis=1)
    return ramps.subset(np.sort(np.argsort(-covariance, kind="stable")[:MOST_RAMPS]))

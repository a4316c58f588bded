"""T_split of Section 5.1: train on a random 80% of the run's rows, and validate on the rest."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from rashomon_lab.losses import CrossEntropy, Loss, for_classes, make_loss, scores_of
from rashomon_lab.procedures import Fit
from rashomon_lab.sampling import Data, Job, take
from rashomon_lab.settings import OWN, Settings

MANY_CLASSES = True
Splits = Sequence[tuple[np.ndarray, np.ndarray]]
_NETWORK = ("hidden", "layers", "epochs", "patience", "batch_size", "optimizer", "device")
_USES = {
    "mlp": {"loss", "class_weight", "learning_rate", "weight_decay", *_NETWORK},
    "lightgbm": {"loss", "class_weight", "learning_rate", "n_estimators", "max_depth"},
    OWN: set(),
}


def uses(settings: Settings) -> set[str]:
    """The family's hyperparameters, and `s` if the loss may have a tilt."""
    tilted = settings.loss == "tilted" or isinstance(settings.loss, type)
    return _USES[settings.family] | ({"s"} if tilted else set())


def fit(data: Data, jobs: Sequence[Job]) -> list[Fit]:
    """Train each job on its own split. No model is refitted on its validation rows."""
    train = {"mlp": _networks, "lightgbm": _boosters, OWN: _estimators}[jobs[0].settings.family]
    return train(data, jobs, [job.split(data) for job in jobs])


def _loss(settings: Settings, data: Data, rows: np.ndarray) -> Loss:
    if data.n_classes > 2:
        return for_classes(make_loss(settings.loss, settings.s), data.n_classes)
    negatives, positives = np.bincount(data.y[rows], data.weights_of(rows))
    weight = float(negatives / positives) if settings.class_weight else 1.0
    return make_loss(settings.loss, settings.s, weight)


def _weights(settings: Settings, data: Data, *parts: np.ndarray) -> list[np.ndarray | None]:
    """Each part's weights in the loss. Beyond two classes, they hold the first's class weights."""
    own = [data.weights_of(rows) for rows in parts]
    if data.n_classes == 2 or not settings.class_weight:
        return own
    counts = np.bincount(data.y[parts[0]], own[0], data.n_classes)
    factors = counts.mean() / np.where(counts > 0, counts, counts.mean())
    return [factors[data.y[r]] * (1 if w is None else w) for r, w in zip(parts, own, strict=True)]


def _networks(data: Data, jobs: Sequence[Job], splits: Splits) -> list[Fit]:
    from rashomon_lab.trainers.network import Member, train_stack

    # Jobs train together when they have equally many rows and one loss. They usually do, except
    # when rows come in units or class weights differ from run to run.
    losses = [_loss(job.settings, data, rows) for job, (rows, _) in zip(jobs, splits, strict=True)]
    alike: dict[tuple[int, int, float], list[int]] = {}
    for k, (rows, held_out) in enumerate(splits):
        alike.setdefault((len(rows), len(held_out), losses[k].positive_weight), []).append(k)

    options = {name: getattr(jobs[0].settings, name) for name in _NETWORK}
    counted = [_weights(jobs[0].settings, data, *parts) for parts in splits]
    fits = {}
    for (n_train, n_held_out, _), positions in alike.items():
        # In batches of 256, a small table would get too few steps to learn anything.
        suited = int(np.clip((n_train + n_held_out) // 20, 4, 256))
        options["batch_size"] = jobs[0].settings.batch_size or suited
        members = [
            Member(
                rows=splits[k][0],
                held_out=splits[k][1],
                init=jobs[k].rng("init"),
                order=jobs[k].rng("order"),
                learning_rate=jobs[k].settings.learning_rate or 1e-3,
                weight_decay=jobs[k].settings.weight_decay,
                weights=counted[k][0],
                held_out_weights=counted[k][1],
            )
            for k in positions
        ]
        networks = train_stack(data.X, data.y, members, losses[positions[0]], **options)
        for k, network in zip(positions, networks, strict=True):
            scores, held_out = scores_of(network.held_out_logits), splits[k][1]
            weights = data.weights_of(held_out)
            fits[k] = Fit(network, scores, data.y[held_out], network.loss, None, weights)
    return [fits[k] for k in range(len(jobs))]


def _boosters(data: Data, jobs: Sequence[Job], splits: Splits) -> list[Fit]:
    from rashomon_lab.trainers.boosting import bin_features, train_booster

    binned, fits = bin_features(data.X), []
    for job, (rows, held_out) in zip(jobs, splits, strict=True):
        settings, labels = job.settings, data.y[held_out]
        loss, counted = _loss(settings, data, rows), _weights(settings, data, rows, held_out)
        booster = train_booster(
            binned,
            rows,
            data.y[rows],
            loss,
            rounds=settings.n_estimators,
            weights=counted[0],
            learning_rate=settings.learning_rate or 0.1,
            max_depth=settings.max_depth or -1,
        )
        logits, weights = booster.logits(data.X[held_out]), data.weights_of(held_out)
        value = float(loss.value(logits.T, labels, counted[1]))
        fits.append(Fit(booster, scores_of(logits), labels, value, None, weights))
    return fits


def _estimators(data: Data, jobs: Sequence[Job], splits: Splits) -> list[Fit]:
    from rashomon_lab.trainers.own import train_estimator

    fits = []
    for job, (rows, held_out) in zip(jobs, splits, strict=True):
        model = train_estimator(data.take(rows), job)
        scores, labels = model.predict(take(data.X, held_out)), data.y[held_out]
        weights = data.weights_of(held_out)
        logits = (logit if scores.ndim == 1 else np.log)(scores.clip(1e-7, 1 - 1e-7))
        loss = for_classes(CrossEntropy(), data.n_classes).value(logits.T, labels, weights)
        fits.append(Fit(model, scores, labels, float(loss), model.threshold, weights))
    return fits

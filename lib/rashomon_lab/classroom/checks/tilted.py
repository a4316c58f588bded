"""Checks for exercise 4: the tilted loss, against the Brier score."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import torch

from rashomon_lab.classroom.checks import (
    call,
    close,
    compare,
    each_blank,
    generator,
    need,
    numbers,
    task,
)
from rashomon_lab.display import tables
from rashomon_lab.losses import make_loss, sigmoid

_CLOSED = ["losses"]
_SLOPE = "The value is right, but not its gradient, which training follows. Is too much detached?"


def _batch() -> tuple[np.ndarray, np.ndarray]:
    """Logits and labels, of which the last is badly misjudged."""
    rng = generator()
    n = rng.integers(6, 12)
    return np.append(rng.uniform(-2, 2, n), 4.0), np.append(np.arange(n) % 2, 0.0)


def _library(name: str, s: float = 0.0) -> float:
    return float(make_loss(name, s).value(*_batch()))


def _value(function: Callable, name: str, **s: float) -> tuple[float, bool]:
    """The student's loss in single precision, as in training, and whether its gradient is right."""
    logits, labels = _batch()
    scores = torch.tensor(sigmoid(logits), dtype=torch.float32, requires_grad=True)
    given = torch.tensor(labels, dtype=torch.float32)
    loss = call(function, scores, given, **s)
    need(
        isinstance(loss, torch.Tensor) and loss.requires_grad,
        "Training needs the gradient, so stay in torch: no NumPy, `float`, `item` or `detach`.",
    )
    need(loss.numel() == 1, f"You return {loss.numel()} numbers. A batch has one loss.")
    need(loss.ndim == 0, f"Your loss has shape {tuple(loss.shape)}. Drop its axes with `squeeze`.")
    yours, right = (
        one.gradient(scores.detach().numpy()[None], given.numpy()[None])
        for one in (make_loss(partial(function, **s)), make_loss(name, **s))
    )
    return float(loss.detach()), close(yours, right, 1e-3)


@task(_CLOSED)
def brier(function: Callable) -> None:
    right, (logits, labels) = _library("brier"), _batch()
    slips = {
        "That is a sum, which grows with the batch.": right * len(labels),
        "That is the mean absolute residual.": np.abs(sigmoid(logits) - labels).mean(),
        "The Brier score takes no root.": right**0.5,
    }
    hint = "That is not the Brier score. Try one row by hand. Scores are already probabilities."
    answer, trains = _value(function, "brier")
    compare(answer, right, hint, slips, tolerance=1e-5)
    need(trains, _SLOPE)


def _check_tilted(function: Callable, s: float) -> None:
    right = _library("tilted", s)
    slips = {
        "Your loss shrinks to zero with s. It should approach the Brier score.": right * s,
        "Your loss grows with the size of the batch.": right + np.log(len(_batch()[1])) / s,
        "The tilt has cancelled out. Check the order of your steps.": _library("brier"),
        "Your tilt favours the easy rows. Check the signs.": _library("tilted", -min(s, 10)),
    }
    answer, trains = _value(function, "tilted", s=s)
    need(np.isfinite(answer), f"At s = {s:g} your loss is {answer}. Which step overflows?")
    hint = f"At s = {s:g} that is not Eq. 13. On a single row it should equal the Brier score."
    compare(answer, right, hint, slips, tolerance=1e-4)
    need(trains, _SLOPE)


@task(_CLOSED)
def tilted(function: Callable) -> None:
    for s in (0.1, 2.0, 10.0):
        _check_tilted(function, s)


@task(_CLOSED)
def stable(function: Callable) -> None:
    for s in (0.1, 2.0, 200.0, 5000.0):
        _check_tilted(function, s)


@task(_CLOSED)
def weight_ratio(function: Callable) -> None:
    for s in (0.1, generator().uniform(2, 4)):
        weights = make_loss("tilted", s).weights(np.linspace(0, 1, 11), np.zeros(11))
        right = np.max(np.asarray(weights)) / np.min(np.asarray(weights))
        answer = numbers(call(function, s))
        need(answer >= 1, "Divide the largest weight by the smallest.")
        need(answer > 1, "The weights are equal only at s = 0.")
        hint = "How small, and how large, can a squared residual be? Give each its weight."
        compare(answer, right, hint, tolerance=1e-4)


@task(parts=True)
def verdict(results: pd.DataFrame, control: str, changes: np.ndarray, word: str) -> None:
    untilted = {"Cross-entropy": "cross_entropy", "Brier": "brier"}
    fair = min(untilted, key=lambda name: abs(_library(untilted[name]) - _library("tilted", 0)))
    pairs = tables.differences(results, "unbiased", "Tilted", fair)["unbiased"].to_numpy()
    _, low, high = tables.interval(pairs)

    def judge_control(answer: str) -> None:
        need(answer in list(untilted), f"It is one of {list(untilted)}.")
        need(answer == fair, f"{answer} differs from the tilted loss in more than the tilt.")

    def judge_changes(answer: np.ndarray) -> None:
        answer = numbers(answer, pairs.shape, "one number a repetition")
        hint = "Pair the tilted loss with the right control, within each repetition."
        compare(answer, pairs, hint, {"Subtract the other way round.": -pairs})

    def judge_word(answer: str) -> None:
        found = {"lower": high < 0, "higher": low > 0, "unclear": low <= 0 <= high}
        need(answer in list(found), f"It is one of {list(found)}.")
        need(found[answer], "The mean alone does not decide. Where does zero lie in the interval?")

    each_blank(
        control=(control, judge_control),
        changes=(changes, judge_changes),
        verdict=(word, judge_word),
    )

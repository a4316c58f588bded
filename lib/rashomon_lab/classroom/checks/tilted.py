"""Checks for exercise 4: the tilted loss, against the Brier score."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch

from rashomon_lab.classroom.checks import NotYet, call, close, compare, need, numbers, task
from rashomon_lab.display import tables
from rashomon_lab.losses import make_loss, sigmoid

_LOGITS = np.array([-3.0, -1.0, -0.2, 0.4, 1.5, 2.0, 4.0])
_LABELS = np.array([0.0, 1.0, 0.0, 1.0, 1.0, 0.0, 0.0])


def _library(name: str, s: float = 0.0) -> float:
    return float(make_loss(name, s).value(_LOGITS, _LABELS))


def _value(function: Callable, *s: float) -> float:
    """The student's loss in single precision, as training uses it, if it can be differentiated."""
    scores = torch.tensor(sigmoid(_LOGITS), dtype=torch.float32, requires_grad=True)
    loss = call(function, scores, torch.tensor(_LABELS, dtype=torch.float32), *s)
    need(
        isinstance(loss, torch.Tensor) and loss.requires_grad,
        "Training needs the gradient, so stay in torch: no NumPy, `float`, `item` or `detach`.",
    )
    need(loss.numel() == 1, f"You return {loss.numel()} numbers. A batch has one loss.")
    return float(loss.detach())


@task
def brier(function: Callable) -> None:
    right = _library("brier")
    slips = {
        "That is a sum, which grows with the batch.": right * len(_LABELS),
        "That is the mean absolute residual.": np.abs(sigmoid(_LOGITS) - _LABELS).mean(),
        "The Brier score takes no root.": right**0.5,
    }
    hint = "That is not the Brier score. Try one row by hand. Scores are already probabilities."
    compare(_value(function), right, hint, slips, tolerance=1e-5)


def _check_tilted(function: Callable, s: float) -> None:
    right = _library("tilted", s)
    slips = {
        "Your loss shrinks to zero with s. It should approach the Brier score.": right * s,
        "Your loss grows with the size of the batch.": right + np.log(len(_LABELS)) / s,
        "The tilt has cancelled out. Check the order of your steps.": _library("brier"),
        "Your tilt favours the easy rows. Check the signs.": _library("tilted", -min(s, 10)),
    }
    answer = _value(function, s)
    need(np.isfinite(answer), f"At s = {s:g} your loss is {answer}. Which step overflows?")
    hint = f"At s = {s:g} that is not Eq. 13. On a single row it should equal the Brier score."
    compare(answer, right, hint, slips, tolerance=1e-4)


@task
def tilted(function: Callable) -> None:
    for s in (0.1, 2.0, 10.0):
        _check_tilted(function, s)


@task
def stable(function: Callable) -> None:
    for s in (0.1, 2.0, 200.0, 5000.0):
        _check_tilted(function, s)


@task
def weight_ratio(function: Callable) -> None:
    for s in (0.1, 3.0):
        weights = make_loss("tilted", s).weights(np.linspace(0, 1, 11), np.zeros(11))
        right = np.max(np.asarray(weights)) / np.min(np.asarray(weights))
        answer = numbers(call(function, s))
        need(answer >= 1, "Divide the largest weight by the smallest.")
        need(answer > 1, "The weights are equal only at s = 0.")
        hint = "How small, and how large, can a squared residual be? Give each its weight."
        compare(answer, right, hint, tolerance=1e-4)


@task
def verdict(results: pd.DataFrame, control: str, changes: np.ndarray, word: str) -> None:
    untilted = {"Cross-entropy": "cross_entropy", "Brier": "brier"}
    need(control in list(untilted), f"`control` is one of {list(untilted)}.")
    need(
        close(_library(untilted[control]), _library("tilted", 0)),
        f"{control} differs from the tilted loss in more than the tilt.",
    )
    pairs = [
        tables.paired(own, "unbiased", "Tilted", control)["mean"].item()
        for _, own in results.assign(data="").groupby("repetition")
    ]
    slips = {"Subtract the other way round.": np.negative(pairs)}
    answer = numbers(changes, (len(pairs),), "one number a repetition")
    compare(answer, pairs, "Pair the two losses within each repetition.", slips)
    words = ["lower", "higher", "unclear"]
    need(word in words, f"`verdict` is one of {words}.")
    _, low, high = tables.interval(pairs)
    if word != ("lower" if high < 0 else "higher" if low > 0 else "unclear"):
        raise NotYet("The mean alone does not decide. Where does zero lie in the interval?")

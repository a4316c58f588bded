"""Checks for exercise 3: Eq. 12, and how it collapses."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
import pandas as pd

from rashomon_lab import metrics, thresholds
from rashomon_lab.classroom.checks import call, close, compare, generator, need, numbers, task
from rashomon_lab.thresholds import GRID

_CLOSED = ["thresholds"]


def _models() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Scores in clumps, so that the emptiest place depends on γ, and their labels.

    Each model has a single most accurate threshold, so that no rule for ties matters.
    """
    rng = generator()
    for a, b in ((1.2, 3.5), (2, 4), (0.6, 1.6), (1.5, 2), (1, 1), (1, 1), (2, 2), (1, 1.5)):
        while True:
            scores = np.abs(rng.choice(rng.beta(a, b, 60), 997) + rng.normal(0, 0.004, 997))
            scores = np.minimum(scores, 2 - scores)
            labels = (rng.random(len(scores)) < scores).astype(np.int64)
            accuracy = _accuracy(scores, labels, GRID)
            if (accuracy == accuracy.max()).sum() == 1:
                yield scores, labels
                break


def _accuracy(scores: np.ndarray, labels: np.ndarray, t: np.ndarray | float) -> np.ndarray:
    return np.add(*thresholds.correct_counts(scores, labels, t)) / len(labels)


@task(_CLOSED, returns=(np.ndarray,))
def accuracies(function: Callable) -> None:
    for scores, labels in _models():
        right = _accuracy(scores, labels, GRID)
        slips = {
            "Those are counts, and we want shares.": right * len(labels),
            "Those are error rates. Which side of the threshold says yes?": 1 - right,
        }
        answer = numbers(call(function, scores, labels), GRID.shape, "one number a threshold")
        compare(answer, right, "At t = 1 nobody is flagged. What should your last value be?", slips)
    scores, labels = np.array([0.25, 0.5]), np.array([0, 1])
    hint = "Nearly. What does a model say when its score equals the threshold?"
    compare(call(function, scores, labels), _accuracy(scores, labels, GRID), hint)


@task(_CLOSED, returns=(np.ndarray,))
def allowed(function: Callable) -> None:
    accuracy, meaning = np.array([7, 8, 5, 6, 7.5, 6.125]) / 16, "True or False for each threshold"
    answer = numbers(call(function, accuracy, 0.125), accuracy.shape, meaning)
    slips = {
        "A threshold that gives up exactly δ is still allowed.": [1, 1, 0, 0, 1, 1],
        "δ is a difference in accuracy, and not a share of the best.": [1, 1, 0, 0, 1, 0],
        "Everything is allowed. Which accuracy is δ measured from, and which way?": [1] * 6,
        "Nothing is allowed, but the best threshold always should be.": [0] * 6,
    }
    hint = f"Work out by hand the case accuracy = {accuracy.tolist()}, δ = 0.125."
    compare(answer, [1, 1, 0, 1, 1, 1], hint, slips)
    compare(call(function, accuracy, 0.0), [0, 1, 0, 0, 0, 0], "What is allowed when δ = 0?")
    rng = generator()
    ranks, count = rng.permutation(len(GRID)), rng.integers(5, 60)  # rank 0 is the most accurate
    answer = call(function, 0.9 - ranks / 1000, (count - 0.5) / 1000)
    compare(numbers(answer, GRID.shape, meaning), ranks < count, "It must work for any δ.")
    need(
        np.asarray(answer).dtype == bool, "Give True and False. As an index, 0 and 1 act otherwise."
    )


def _judge(function: Callable, deltas: tuple[float, ...], ratio: float) -> None:
    """Any threshold that ties with the library's is accepted."""
    for (scores, labels), delta, gamma in product(_models(), deltas, (0.05, 0.012, 0.15)):
        t = float(numbers(call(function, scores, labels, delta=delta, gamma=gamma)))
        case = f"With δ = {delta} and γ = {gamma}"
        need(
            np.isclose(t, GRID).any() and t <= 1, f"{t:g} is no threshold of GRID. Is it an index?"
        )
        cost = _accuracy(scores, labels, GRID).max() - _accuracy(scores, labels, t)[0]
        need(cost <= delta + 1e-9, f"{case}, your threshold gives up {cost:.3f} of accuracy.")
        standard = thresholds.max_accuracy(scores, labels)
        hits, _ = thresholds.correct_counts(scores, labels, [t, standard])
        kept = hits[0] / max(hits[1], 1)
        need(kept >= ratio, f"{case}, you keep only {kept:.0%} of the recall at t*.")
        best = thresholds.low_ambiguity(scores, labels, delta, gamma, ratio)
        yours, least = metrics.concentration(scores, [t, best], gamma)
        need(
            yours <= least + 1e-9,
            f"{case}, you chose t = {t:g}, but another allowed threshold is less crowded. "
            "Do you use both the δ and the γ that you are given?",
        )


@task(_CLOSED)
def low_ambiguity(function: Callable) -> None:
    _judge(function, (0.004, 0.025, 0.1, 0.0), ratio=0)


@task()
def collapse(sweep: pd.DataFrame, standard: dict[str, float], delta: float) -> None:
    delta = float(numbers(delta))
    need(np.isclose(delta, sweep.index).any(), "Give one of the values of δ in the table.")
    fallen = metrics.collapsed(
        sweep.recall, sweep.specificity, standard["recall"], standard["specificity"]
    )
    need(fallen.any(), "Nothing in this table has collapsed. Run the sweep again after task 3.")
    first = sweep.index[fallen].min()
    need(delta > first - 1e-9, "At that δ the models still keep enough of the standard's recall.")
    need(delta < first + 1e-9, "They have collapsed by then, but they did so at a smaller δ.")


@task(_CLOSED)
def tipping_point(function: Callable) -> None:
    scores = np.arange(10) / 10 + 0.055
    cases = [([0, 0, 0, 0, 1, 0, 0, 0, 1, 1], 0.2), ([0, 0, 1, 1, 1, 0, 1, 1, 1, 1], 0.6)]
    for labels, right in cases:
        answer = numbers(call(function, scores, np.array(labels)))
        need(answer >= 0, "δ is never negative. Is your difference the wrong way round?")
        need(not close(answer, 1 - np.mean(labels)), "That is an accuracy, and δ is a loss of it.")
        hint = f"For rising scores and the labels {labels}: how accurate is always saying no?"
        compare(answer, right, hint)
    for model in _models():
        delta, accuracy = numbers(call(function, *model)), _accuracy(*model, GRID)
        hint = "On a larger case, your δ does not reach from the best accuracy to that at t = 1."
        compare(accuracy[-1] + delta, accuracy.max(), hint)


@task(_CLOSED)
def guarded(function: Callable) -> None:
    _judge(function, (0.004, 0.1, 0.3, 0.0), ratio=0.5)

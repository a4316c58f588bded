"""Checks for exercise 1: ambiguity by hand and in code."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from rashomon_lab import metrics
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

_CLOSED = ["metrics"]


def _tables() -> Iterator[np.ndarray]:
    rng = generator()
    for shape in ((5, 40), (8, 23), (2, 50), (rng.integers(9, 25), rng.integers(200, 300))):
        yield (rng.random(shape) < rng.random(shape[1])).astype(np.int64)


def _slips(decisions: np.ndarray) -> dict[str, np.ndarray]:
    """What the usual misreadings of Definition 2.2 give for each person."""
    return {
        "That is Definition 2.1, which asks only whether any two models differ.": (
            metrics.worst_case_ambiguity(decisions)
        ),
        "You never draw the same model twice. Definition 2.2 may.": (
            metrics.ambiguity(decisions, unbiased=True)
        ),
        "You count only some of the draws that disagree. Does the order of the two matter?": (
            metrics.ambiguity(decisions) / 2
        ),
        "That is how often a model says yes, and not how often two disagree.": decisions.mean(0),
    }


@task(parts=True)
def by_hand(votes: pd.DataFrame, ben: float, mean: float, worst_case: float) -> None:
    decisions, his = votes.to_numpy(), votes.columns.get_loc("Ben")
    each, slips = metrics.ambiguity(decisions), _slips(decisions)
    split = metrics.worst_case_ambiguity(decisions)

    def near(right: float, hint: str, mistakes: dict[str, float]) -> Callable[[float], None]:
        return lambda answer: compare(numbers(answer), right, hint, mistakes, tolerance=0.001)

    draws = "Write out every draw of a first and a second model, and mark those that disagree."
    of_mean = {
        "You left out the people on whom all agree.": each[each > 0].mean(),
        "That is a sum.": each.sum(),
    }
    of_worst_case = {
        "That is a count, and we want a share.": split.sum(),
        "It is not the largest value of Definition 2.2.": each.max(),
    }
    each_blank(
        ben=(ben, near(each[his], draws, {why: slip[his] for why, slip in slips.items()})),
        mean=(mean, near(each.mean(), "Find each person's ambiguity first.", of_mean)),
        worst_case=(
            worst_case,
            near(split.mean(), "Give each person 0 or 1 first.", of_worst_case),
        ),
    )


@task(_CLOSED, returns=(np.ndarray,))
def ambiguity(function: Callable) -> None:
    for decisions in _tables():
        answer = numbers(call(function, decisions), decisions.shape[1:], "one number a person")
        hint = "Your values are not those of Definition 2.2. Try it on the table of task 1."
        compare(answer, metrics.ambiguity(decisions), hint, _slips(decisions))


@task(_CLOSED, returns=(np.ndarray,))
def disagreement(function: Callable) -> None:
    for decisions in _tables():
        m, n = decisions.shape
        answer = numbers(call(function, decisions), (m, m), "one number for each pair of models")
        right = metrics.pairwise_disagreement(decisions)
        slips = {
            "Those are counts, and we want shares.": right * n,
            "That is agreement.": 1 - right,
        }
        unequal = "Model j differs from k as often as k from j, but not in your matrix."
        need(close(answer, answer.T), unequal)
        compare(answer, right, "Count one entry by hand on the table of task 1.", slips)


@task(_CLOSED)
def unbiased(function: Callable) -> None:
    for decisions in _tables():
        printed = metrics.ambiguity(decisions).mean()
        answer = numbers(call(function, decisions))
        need(not close(answer, printed), "That still counts each model against itself.")
        need(answer > printed, "Leaving out pairs that always agree cannot lower the mean.")
        hint = f"Count again: of the pairs among {len(decisions)} models, how many are distinct?"
        compare(answer, metrics.ambiguity(decisions, unbiased=True).mean(), hint)


@task()
def rashomon_set(decisions: list[list[int]], y: np.ndarray) -> None:
    answer = numbers(decisions, (4, len(y)), "a row for each of four models")
    need(np.isin(answer, (0, 1)).all(), "A decision is 0 or 1.")
    for number, accuracy in enumerate(metrics.accuracy(answer, y)):
        need(accuracy == 0.75, f"The model in row {number} is {accuracy:.1%} accurate, not 75%.")
    agreed = np.flatnonzero(metrics.worst_case_ambiguity(answer) == 0).tolist()
    need(not agreed, f"All four models still agree on the people in columns {agreed}.")

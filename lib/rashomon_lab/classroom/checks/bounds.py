"""Checks for exercise 2: test a bound, and break a misprinted one."""

from collections.abc import Callable, Sized
from typing import Any

import numpy as np

from rashomon_lab import bounds, metrics, synthetic
from rashomon_lab.classroom.checks import (
    BLANK,
    call,
    close,
    compare,
    generator,
    need,
    numbers,
    task,
)

_CLOSED = ["bounds", "metrics.concentration"]
_EACH = "one number a model"


def _world(rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Scores, true probabilities and labels."""
    models, seed = int(rng.integers(3, 7)), int(rng.integers(2**31))
    return synthetic.simulate(a=2, sigma=0.15, n_models=models, n_samples=400, seed=seed)


def _near(scores: np.ndarray, t: float, gamma: float) -> np.ndarray:
    return np.array([metrics.concentration(model, t, gamma) for model in scores])


def _printed(scores: np.ndarray, truth: np.ndarray, t: float, gamma: float) -> float:
    """The right side as the exercise states it, with the first model's S."""
    tails = bounds.residual_tail(scores, truth, gamma)
    return float(bounds.proposition_3_1(scores[:1], t, gamma, tails))


@task(_CLOSED, returns=(np.ndarray,))
def near(function: Callable) -> None:
    scores, _, _ = _world(rng := generator())
    for t, gamma in np.array([(0.4, 0.1), (0.7, 0.03)]) + rng.uniform(0, 0.02, (2, 2)):
        right = _near(scores, t, gamma)
        slips = {
            "Those are counts, and we want shares.": right * scores.shape[1],
            "Your band has no lower end.": (scores <= t + gamma).mean(1),
            "Your band is too narrow.": _near(scores, t, gamma / 2),
            "Those are the scores outside the band.": 1 - right,
        }
        answer = numbers(call(function, scores, t, gamma), right.shape, _EACH)
        compare(answer, right, "Try one model with three scores, and count by hand.", slips)
    edge = call(function, np.array([[0.25, 0.75]]), 0.5, 0.25)
    compare(edge, 1, "Nearly. What does the definition say of a score exactly γ from t?")


@task(_CLOSED, returns=(np.ndarray,))
def far(function: Callable) -> None:
    scores, truth, _ = _world(rng := generator())
    for gamma in rng.uniform([0.08, 0.2], [0.12, 0.25]):
        right = bounds.residual_tail(scores, truth, gamma)
        slips = {
            "A score can also be far too low.": (scores >= truth + gamma).mean(1),
            "Those are the scores close to the truth.": 1 - right,
        }
        answer = numbers(call(function, scores, truth, gamma), right.shape, _EACH)
        compare(answer, right, "Try one model with three scores, and count by hand.", slips)
    edge = call(function, np.array([[0.25, 0.75]]), np.array([0.5, 0.5]), 0.25)
    compare(edge, 1, "Nearly. What does the definition say of a score exactly γ from r?")


@task(parts=True)
def counterexample(scores: Any, truth: Any, t: float, gamma: float) -> None:
    given = {"scores": scores, "truth": truth, "t": t, "gamma": gamma}
    blanks = ", ".join(f"`{name}`" for name, value in given.items() if value is ...)
    need(not blanks, f"{BLANK} The four make one case, which still lacks {blanks}.")
    t, gamma = float(numbers(t)), float(numbers(gamma))
    need(0 <= t <= 1 and 0 < gamma <= 1, "Keep t in [0, 1], and γ above 0 and at most 1.")
    need(isinstance(truth, Sized) and len(truth), "`truth` is a list, with one number a person.")
    truth = numbers(truth, (len(truth),), "a list of probabilities")
    need(isinstance(scores, Sized) and len(scores) > 1, "It takes at least two models to disagree.")
    scores = numbers(scores, (len(scores), len(truth)), "a list of scores for each model")
    need(all(((p >= 0) & (p <= 1)).all() for p in (scores, truth)), "Probabilities lie in [0, 1].")
    ambiguity = metrics.ambiguity(scores > t).mean()
    need(ambiguity > 0, "Your models never disagree, and no bound is below zero.")
    need(
        ambiguity > _printed(scores, truth, t, gamma) + 1e-9,
        f"The bound holds here. Ambiguity is {ambiguity:.3g}, the first model's S is "
        f"{_near(scores, t, gamma)[0]:.3g}, and C is "
        f"{bounds.residual_tail(scores, truth, gamma).max():.3g}. Which term can you shrink?",
    )


@task(["bounds"])
def repaired(function: Callable) -> None:
    rng = generator()
    for _ in range(600):
        truth, t, gamma = rng.random(rng.integers(1, 4)), rng.random(), rng.uniform(0.05, 0.4)
        noise = rng.uniform(-1.05, 1.05, (rng.integers(2, 5), len(truth)))
        scores = np.clip(truth + gamma * noise, 0, 1)
        answer = numbers(call(function, scores, truth, t, gamma))
        need(
            answer >= metrics.ambiguity(scores > t).mean() - 1e-9,
            "In a small random case, ambiguity exceeds your bound. Does the bound survive your "
            "own counterexample, with the models in either order?",
        )
        need(
            np.ptp(_near(scores, t, gamma)) > 0 or close(answer, _printed(scores, truth, t, gamma)),
            "You changed more than S. Where all models have the same S, the printed bound is true, "
            "and yours should equal it.",
        )


@task(["bounds"])
def markov(function: Callable) -> None:
    scores, _, y = _world(rng := generator())
    for gamma in rng.uniform([0.2, 0.5], [0.4, 0.7]):
        each = bounds.markov(scores, y, gamma)
        slips = {
            "C is about the worst model, and not the average one.": each.mean(),
            "C is about the worst model, and not the best one.": each.min(),
            "Look again at the power of γ.": each.max() * gamma,
        }
        answer = numbers(call(function, scores, y.astype(int), gamma))
        compare(answer, each.max(), "Work out each model's Brier score first.", slips)


@task()
def useful_below(value: float) -> None:
    value = float(numbers(value))
    every_vote = np.tri(101, 100, -1).T
    most = metrics.ambiguity(every_vote).max()
    need(value <= most + 1e-6, "Ambiguity can never be that high, so that bound would be idle too.")
    need(value >= most - 1e-6, "Ambiguity can be higher than that. Which vote is the most divided?")

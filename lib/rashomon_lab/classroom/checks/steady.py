"""Checks for exercise 5: design a steadier model, and judge it honestly."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from rashomon_lab import metrics
from rashomon_lab.classroom.checks import call, compare, generator, need, numbers, task, unseen

_RUNS = 8
_ACCURACY_COST = 0.005
_GOAL = 1 / 3
_LEEWAY = 1.5  # on unseen halves, so that a recipe that just passed is not failed by luck


@task(returns=(np.ndarray, list))
def half(function: Callable) -> None:
    n, seed = map(int, generator().integers(500, 1000, 2) * 2 + 1)
    first, again, other = (np.asarray(call(function, n, seed + step)) for step in (0, 0, 1))
    need(first.dtype.kind in "iu", "Return positions, which are whole numbers.")
    for size in (n, n + 1):
        meaning = f"the positions of half of {size:,} rows, rounded down"
        numbers(call(function, size, seed), (size // 2,), meaning)
    need(first.min() >= 0 and first.max() < n, "Positions run from 0 to n - 1.")
    need(len(set(first)) == len(first), "Some rows are drawn twice.")
    need(np.array_equal(first, again), "The same seed must give the same rows.")
    need(set(first) != set(other), "Every seed gets the same rows, so the runs cannot differ.")
    need(0.4 < first.mean() / n < 0.6, "Your rows crowd at one end of the table.")


@task()
def judge(function: Callable) -> None:
    rng = generator()
    y = (rng.random(200) < 0.3).astype(int)
    decisions = (rng.random((5, 200)) < 0.1 + 0.5 * y).astype(int)
    answer, right = call(function, decisions, y), metrics.summary(decisions, decisions, y)
    keys = ["ambiguity", "accuracy", "recall", "specificity"]
    need(isinstance(answer, dict) and set(keys) <= set(answer), f"Return a dict with keys {keys}.")
    slips = {
        "ambiguity": {"That ambiguity describes these models, not the recipe.": right["ambiguity"]},
        "recall": {"Your recall is taken over the wrong people.": right["positive_rate"]},
    }
    right["ambiguity"] = right["unbiased"]
    for key in keys:
        value = numbers(answer[key], (), f"one number for {key}")
        compare(value, right[key], f"Your {key} is off. Read its definition again.", slips.get(key))


@task()
def wins(function: Callable) -> None:
    standard = {"ambiguity": 0.04, "accuracy": 0.9, "recall": 0.3, "specificity": 0.98}
    cases = [
        ("is steadier and just as good", {}, True),
        ("is steadier and far more accurate", {"accuracy": 0.93}, True),
        ("is steadier and a little less accurate", {"accuracy": 0.897}, True),
        ("is steadier and keeps most of the recall", {"recall": 0.2}, True),
        ("is less steady", {"ambiguity": 0.05}, False),
        ("is no different from the standard", {"ambiguity": 0.04}, False),
        ("gives up a whole point of accuracy", {"accuracy": 0.89}, False),
        ("hardly ever says yes", {"recall": 0.1}, False),
        ("hardly ever says no", {"specificity": 0.4}, False),
    ]
    scales = dict(zip(standard, generator().uniform([0.2, 0.8, 0.8, 0.8], 1), strict=True))
    for story, changes, deserved in cases:
        candidate = standard | {"ambiguity": 0.02} | changes
        pair = ({key: one[key] * scales[key] for key in one} for one in (candidate, standard))
        answer = numbers(call(function, *pair))
        outcome = "loses" if deserved else "wins"
        need(bool(answer) == deserved, f"Under your rule, a recipe that {story} {outcome}.")


def _measured(recipe: Callable, X: Any, y: Any, X_new: Any, y_new: Any) -> dict[str, float]:
    decisions, first = [], int(generator().integers(10**6)) if unseen() else 0
    for seed in range(first, first + _RUNS):
        rows, _, labels, _ = train_test_split(X, y, train_size=0.5, random_state=seed)
        model = call(recipe, rows, labels, seed)
        need(hasattr(model, "predict"), "Return the fitted classifier itself.")
        decisions.append(numbers(model.predict(X_new), (len(y_new),), "one decision a row"))
    need(np.isin(decisions, (0, 1)).all(), "`predict` must give decisions of 0 and 1.")
    return metrics.summary(decisions, decisions, y_new)


@task(["estimators", "procedures", "training"])
def design(recipe: Callable, standard: Callable, X: Any, y: Any, X_dev: Any, y_dev: Any) -> None:
    yours, usual = (_measured(each, X, y, X_dev, y_dev) for each in (recipe, standard))
    print(
        f"On {_RUNS} halves of our own, against the standard: ambiguity {yours['unbiased']:.4f}",
        f"({usual['unbiased']:.4f}), accuracy {yours['accuracy']:.3f} ({usual['accuracy']:.3f}),",
        f"recall {yours['recall']:.3f} ({usual['recall']:.3f}).",
    )
    recalls = (found[key] for found in (yours, usual) for key in ("recall", "specificity"))
    need(not metrics.collapsed(*recalls), "It has collapsed: nearly everyone gets the same answer.")
    reversed_labels = call(recipe, X, 1 - y, 0).predict(X_dev)
    need(
        np.mean(reversed_labels == y_dev) < 0.5,
        "Given the opposite labels, it decides much as before. It must learn from the rows that "
        "it is given, and from no others.",
    )
    leeway = _LEEWAY if unseen() else 1
    need(
        usual["accuracy"] - yours["accuracy"] <= leeway * _ACCURACY_COST,
        "It gives up too much accuracy.",
    )
    need(
        yours["unbiased"] <= leeway * _GOAL * usual["unbiased"],
        f"It keeps {yours['unbiased'] / usual['unbiased']:.0%} of the standard's ambiguity. What "
        "lets a model follow the accidents of its own half?",
    )

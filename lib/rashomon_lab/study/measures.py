"""What a record keeps of a set of models. Each measure gives tidy rows for `Study.records`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from rashomon_lab import metrics, thresholds
from rashomon_lab.model_set import ModelSet
from rashomon_lab.splits import Split
from rashomon_lab.study.records import Rows


def under_rule(models: ModelSet, rule: str, delta: float = 0.025, gamma: float = 0.05) -> ModelSet:
    """The models under a named threshold rule.

    The rules are "own" (the procedure's), "half", "max_accuracy", "balanced", "eq12" (as
    printed) and "eq12_balanced" (with balanced accuracy as its ACC). With "_shared" appended, all
    models use the median of their thresholds.
    """
    eq12 = partial(thresholds.low_ambiguity, delta=delta, gamma=gamma)
    rules: dict[str, Any] = {
        "own": models.thresholds,
        "half": 0.5,
        "max_accuracy": thresholds.max_accuracy,
        "balanced": thresholds.max_balanced_accuracy,
        "eq12": eq12,
        "eq12_balanced": partial(eq12, balanced=True),
    }
    name = rule.removesuffix("_shared")
    if name not in rules:
        raise ValueError(f"There is no threshold rule {rule!r}. Choose from {list(rules)}.")
    models = models.with_thresholds(rules[name])
    return models if name == rule else models.with_thresholds(np.median(models.thresholds))


def summary(
    models: ModelSet,
    split: Split,
    rules: Sequence[str] = ("own", "half", "max_accuracy", "eq12", "balanced", "eq12_shared"),
    delta: float = 0.025,
    gamma: float = 0.05,
) -> Rows:
    """`metrics.summary` under each rule, with the thresholds and the number of constant models."""
    rows = []
    for rule in rules:
        ruled = under_rule(models, rule, delta, gamma)
        rates = metrics.positive_rate(ruled.decisions)
        rows.append(
            {
                "rule": rule,
                **metrics.summary(ruled.scores, ruled.decisions, split.y_test),
                "threshold": ruled.thresholds.mean(),
                "threshold_spread": ruled.thresholds.std(),
                "constant_models": int(np.isin(rates, (0, 1)).sum()),
            }
        )
    return rows


def threshold_curve(models: ModelSet, split: Split, gamma: float = 0.05) -> Rows:
    """Ambiguity, accuracy, recall and concentration when all models share each threshold."""
    swept = metrics.sweep(models.scores, split.y_test)
    kept = ("threshold", "ambiguity", "worst_case", "accuracy", "recall")
    columns = {name: swept[name] for name in kept}
    columns["concentration"] = metrics.concentration(models.scores, swept["threshold"], gamma)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def residual_tail(models: ModelSet, split: Split, steps: int = 50) -> Rows:
    """The share of test residuals |h - y| above each level from 0 to 1."""
    residuals = np.abs(models.scores - split.y_test)
    levels = np.arange(steps + 1) / steps
    return [{"residual": level, "share_above": (residuals > level).mean()} for level in levels]


def epsilon_sets(
    models: ModelSet, split: Split, epsilons: Sequence[float] = (0.01, 0.02, 0.03, 0.04, 0.05)
) -> Rows:
    """The summary of the models within each ε of the best, by each of three losses.

    "own" is the training loss on each run's validation rows, and "brier" one loss for all methods
    on those rows. Runs have different validation rows, whose luck can outweigh ε, so "test_brier"
    compares them on the shared test rows. A set of one model has no ambiguity to report.
    """
    validation = zip(models.validation_scores, models.validation_labels, strict=True)
    losses: dict[str, Any] = {
        "own": models.validation_losses,
        "brier": [metrics.brier_score(scores[None], labels)[0] for scores, labels in validation],
        "test_brier": metrics.brier_score(models.scores, split.y_test),
    }
    rows = []
    for criterion, values in losses.items():
        for epsilon in epsilons:
            kept = models.subset(metrics.epsilon_filter(values, epsilon))
            row = metrics.summary(kept.scores, kept.decisions, split.y_test)
            if len(kept) < 2:
                row |= dict.fromkeys(("ambiguity", "unbiased", "worst_case"), np.nan)
            rows.append({"criterion": criterion, "epsilon": epsilon, **row})
    return rows


def filtered(
    models: ModelSet,
    split: Split,
    rules: Sequence[str] = ("half", "max_accuracy", "balanced", "eq12", "eq12_balanced"),
    epsilons: Sequence[float] = (0.01, 0.02, 0.05),
) -> Rows:
    """Each threshold rule for all models (ε is NaN), and for those that Eq. 2's filter keeps.

    The filter looks at each run's own validation loss. As in Definition 2.2, a set of one model
    has an ambiguity of 0, so `n_models` must be read beside it.
    """
    kept = {np.nan: np.ones(len(models), dtype=bool)}
    kept |= {e: metrics.epsilon_filter(models.validation_losses, e) for e in epsilons}
    names = ("ambiguity", "worst_case", "accuracy", "recall", "specificity", "n_models")
    rows = []
    for rule in rules:
        ruled = under_rule(models, rule)
        for epsilon, keep in kept.items():
            found = metrics.summary(ruled.scores[keep], ruled.decisions[keep], split.y_test)
            rows.append({"rule": rule, "epsilon": epsilon, **{name: found[name] for name in names}})
    return rows


def filtered_curve(models: ModelSet, split: Split, epsilon: float = 0.01) -> Rows:
    """`threshold_curve` of the models that Eq. 2's filter keeps."""
    kept = metrics.epsilon_filter(models.validation_losses, epsilon)
    return threshold_curve(models.subset(kept), split)


def cost(models: ModelSet, split: Split) -> Rows:
    """CPU seconds of training for one run. Unlike the other measures, it varies between runs."""
    return [{"seconds": models.seconds}]

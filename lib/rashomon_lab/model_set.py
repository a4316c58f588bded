"""The paper's empirical Rashomon set: what the runs of one procedure say about the test rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rashomon_lab import metrics
from rashomon_lab._support.arrays import as_thresholds, repeated

Rule = Callable[[np.ndarray, np.ndarray], float]


class Validation(NamedTuple):
    """One trained model on its own validation rows."""

    scores: np.ndarray
    labels: np.ndarray
    loss: float
    weights: np.ndarray | None = None

    def plain(self) -> tuple[np.ndarray, np.ndarray]:
        """The scores and labels, repeated by weight, so that any rule can respect the weights."""
        if self.weights is None:
            return self.scores, self.labels
        order = np.lexsort((self.scores, self.labels))  # every count is then right to one repeat
        rows = order[repeated(self.weights[order], 20_000)]
        return self.scores[rows], self.labels[rows]


def choose_threshold(rule: Rule | float, members: Sequence[Validation]) -> float:
    """A run's threshold: a given number, or the mean of what `rule` makes of its members' rows."""
    if not callable(rule):
        return float(rule)
    if not (members and all(len(member.labels) for member in members)):
        raise ValueError(
            "These models kept no validation rows on which a rule could choose a threshold. "
            "Give a number, or train them with procedure='split'."
        )
    return float(np.mean([rule(*member.plain()) for member in members]))


@dataclass(frozen=True, repr=False, eq=False)
class ModelSet:
    """The outcome of `n_models` independent runs (Eq. 2). A run may be an ensemble of members."""

    scores: np.ndarray  # (n_models, n_rows) in [0, 1], on the test rows
    thresholds: np.ndarray  # (n_models,)
    validation: Sequence[Sequence[Validation]] = ()  # for each run, for each of its members
    votes: np.ndarray | None = None  # (n_models, n_rows): an ensemble's members above 0.5
    seconds: float = 0.0  # CPU time that training took, for one run
    # (n_models, n_rows): the decisions, where they do not follow from one threshold a model
    decided: np.ndarray | None = None

    @cached_property
    def decisions(self) -> np.ndarray:
        """(n_models, n_rows) of 0 and 1, as 64-bit integers, so that no sum of them overflows."""
        return self.says_yes.astype(np.int64)

    @cached_property
    def says_yes(self) -> np.ndarray:
        """The decisions as booleans: whether each score is strictly above its threshold."""
        own = self.decided
        return metrics.decide(self.scores, self.thresholds) if own is None else own

    @property
    def validation_scores(self) -> list[np.ndarray]:
        """Each run's scores on its validation rows. An ensemble's members are joined."""
        return [np.concatenate([member.scores for member in run]) for run in self.validation]

    @property
    def validation_labels(self) -> list[np.ndarray]:
        """The labels that go with `validation_scores`."""
        return [np.concatenate([member.labels for member in run]) for run in self.validation]

    @property
    def validation_losses(self) -> np.ndarray:
        """(n_models,): each run's training loss on its validation rows."""
        return np.array([np.mean([member.loss for member in run]) for run in self.validation])

    def with_thresholds(self, rule: Rule | ArrayLike) -> "ModelSet":
        """The same models under other thresholds, with no retraining.

        `rule` is a number, one number a model, or a function `rule(scores, labels)` that each
        run applies to its validation rows. An ensemble takes the mean of its members' choices.
        """
        if callable(rule):
            rule = [choose_threshold(rule, run) for run in self.validation or [()]]
        return replace(self, thresholds=as_thresholds(rule, len(self)), decided=None)

    def subset(self, keep: ArrayLike) -> "ModelSet":
        """The models picked by a mask, such as `metrics.epsilon_filter` gives, or by position."""
        index = np.arange(len(self))[np.asarray(keep)]
        return replace(
            self,
            scores=self.scores[index],
            thresholds=self.thresholds[index],
            validation=[self.validation[k] for k in index if self.validation],
            votes=None if self.votes is None else self.votes[index],
            decided=None if self.decided is None else self.decided[index],
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"ModelSet({len(self)} models, {self.scores.shape[1]:,} test rows)"

"""The paper's empirical Rashomon set: what the runs of one procedure say about the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rashomon_lab import metrics
from rashomon_lab._support.arrays import as_offsets, repeated
from rashomon_lab.thresholds import Rule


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
        top = self.scores if self.scores.ndim == 1 else self.scores.argmax(1)
        order = np.lexsort((top, self.labels))  # every count is then right to one repeat
        rows = order[repeated(self.weights[order], 20_000)]
        return self.scores[rows], self.labels[rows]


def choose_threshold(rule: Rule | float, members: Sequence[Validation]) -> Any:
    """A run's threshold: a given number, or the mean of what `rule` makes of its members' rows."""
    if not callable(rule):
        return float(rule)
    if not (members and all(len(member.labels) for member in members)):
        raise ValueError(
            "These models kept no validation rows on which a rule could choose a threshold. "
            "Give a number, or train them with procedure='split'."
        )
    chosen = np.mean([rule(*member.plain()) for member in members], axis=0)
    return chosen if members[0].scores.ndim == 2 else chosen.item()


@dataclass(frozen=True, repr=False, eq=False)
class ModelSet:
    """The outcome of `n_models` independent runs (Eq. 2). A run may be an ensemble of members.

    With more than two classes, `scores`, `thresholds` and `votes` have a last axis of `classes`.
    """

    scores: np.ndarray  # (n_models, n_rows) in [0, 1], on the test rows
    thresholds: np.ndarray  # (n_models,)
    validation: Sequence[Sequence[Validation]] = ()  # for each run, for each of its members
    votes: np.ndarray | None = None  # (n_models, n_rows): an ensemble's members above 0.5
    seconds: float = 0.0  # CPU time that training took, for one run
    # (n_models, n_rows): the decisions, where they do not follow from one threshold a model
    decided: np.ndarray | None = None
    classes: Sequence[Any] = ()  # their labels, if there are more than two

    @cached_property
    def decisions(self) -> np.ndarray:
        """(n_models, n_rows) of 0 and 1, or of the labels in `classes`.

        Numbers are 64-bit integers, so that no sum of them overflows.
        """
        places = self.choices.astype(np.int64)
        return np.asarray(self.classes)[places] if len(self.classes) else places

    @cached_property
    def choices(self) -> np.ndarray:
        """The decisions as places in `classes` or, for two classes, as booleans."""
        own = self.decided
        return metrics.decide(self.scores, self.thresholds) if own is None else own

    @property
    def says_yes(self) -> np.ndarray:
        """For two classes: whether each score is strictly above its threshold."""
        if self.scores.ndim == 3:
            raise ValueError("These models choose among several classes. Use `decisions`.")
        return self.choices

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
        With more than two classes, an offset for each class takes the place of a number.
        """
        if callable(rule):
            rule = [choose_threshold(rule, run) for run in self.validation or [()]]
        return replace(self, thresholds=as_offsets(rule, self.scores), decided=None)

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

"""Train one method on the paired halves, and gather what its models say as one `ModelSet`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rashomon_lab.auditing.halves import N_PARTS, Halves
from rashomon_lab.estimators.thresholded import flagging, guarded_low_ambiguity
from rashomon_lab.model_set import ModelSet, Validation, choose_threshold
from rashomon_lab.sampling import take
from rashomon_lab.settings import Settings
from rashomon_lab.thresholds import Rule
from rashomon_lab.training import Problem, train_sets


class Cut(NamedTuple):
    """Where a method decides. With none of the three, it follows its procedure's own rule."""

    threshold: float | None = None
    flag_rate: float | None = None
    low_ambiguity: bool = False


class Votes(NamedTuple):
    """One method's votes, and the share of its training period's rows that its cuts flag."""

    models: ModelSet  # a model's threshold is the median of the cuts that its vote used
    flag_rate: float


def problems(halves: Halves, X: Any, classes: Sequence[Any] | None = None) -> list[Problem]:
    """What each period's runs train on and score. With `classes`, X stays as it is given."""
    found = []
    for period in halves.periods:
        past, rows = period.past, period.rows
        data = replace(halves.data, X=X, classes=classes or halves.data.classes)
        data = replace(
            data.take(past) if len(past) < len(data.y) else data, drawn=halves.drawn(past)
        )
        scored = data.X if len(rows) == len(past) else take(X, rows)
        problem = Problem(data, scored, asked=~halves.drawn(rows))
        found.append(problem if classes else replace(problem.encoded(), raw=None))
    return found


@dataclass(frozen=True)
class Runs:
    """One procedure's runs in each period, with their scores of the rows that they did not draw."""

    halves: Halves
    sets: list[ModelSet]

    @classmethod
    def train(
        cls,
        halves: Halves,
        each: list[Problem],
        settings: Settings,
        *,
        refresh: bool = False,
        **where: Any,
    ) -> "Runs":
        """Train a pair for each vote. With `refresh`, train the models that those would replace."""
        requests = []
        for k, (period, problem) in enumerate(zip(halves.periods, each, strict=True)):
            if refresh:
                drawn = halves.drawn(period.past) & halves.before_refresh(period.past)
                problem = replace(problem, data=replace(problem.data, drawn=drawn))
            seed = int(np.random.SeedSequence([halves.seed, k, refresh]).generate_state(1)[0])
            requests.append((problem, replace(settings, n_models=2 * halves.n_models, seed=seed)))
        done = dict(train_sets(requests, isolate=False, **where))
        return cls(halves, [done[k] for k in range(len(requests))])

    def votes(self, cut: Cut) -> Votes:
        """Every row's votes at this cut. A row that no model judges has scores of 0."""
        m, n = self.halves.side.shape
        by_class = self.sets[0].scores.shape[2:]
        scores = np.zeros((m, n, *by_class), np.float32)
        decided = np.zeros((m, n), np.int8 if by_class else bool)
        cuts: list[list[Any]] = [[] for _ in range(m)]
        flagged = []
        for period, models in zip(self.halves.periods, self.sets, strict=True):
            rows = period.rows
            past, weights = (
                self.halves.data.counting(period.past),
                self.halves.data.weights_of(rows),
            )
            is_past, is_judged = np.isin(rows, past), np.isin(rows, period.judged)
            for run, unseen in enumerate(~self.halves.drawn(rows)):
                own, used = self._decide(models, run, cut, rows, unseen & is_past)
                judged = unseen & is_judged
                scores[run % m, rows[judged]] = models.scores[run, judged]
                decided[run % m, rows[judged]] = own[judged]
                cuts[run % m] += used
                flagged.append(
                    np.average(own, weights=unseen * is_past * (1 if weights is None else weights))
                )
        seconds = 2 * sum(models.seconds for models in self.sets)
        joined = ModelSet(scores, np.median(cuts, axis=1), seconds=seconds, decided=decided)
        if by_class:  # no class is the one that is flagged
            return Votes(replace(joined, classes=self.halves.data.classes), np.nan)
        return Votes(joined, float(np.mean(flagged[-2 * m :])))

    def _decide(
        self, models: ModelSet, run: int, cut: Cut, rows: np.ndarray, known: np.ndarray
    ) -> tuple[np.ndarray, list[Any]]:
        """One run's decisions on `rows`, and its cuts. `known` are the past rows it never saw."""
        scores, y, part = models.scores[run], self.halves.y[rows], self.halves.part[rows]
        if cut == Cut():
            return models.choices[run], [models.thresholds[run]]
        rule: Rule | float = cut.threshold or guarded_low_ambiguity
        if cut.flag_rate is not None:
            rule = flagging(cut.flag_rate)
        if cut.threshold or (cut.low_ambiguity and len(models.validation[run][0].labels)):
            chosen = choose_threshold(rule, models.validation[run])
            return _at(scores, chosen), [chosen]
        by_part = []
        for k in range(N_PARTS):  # no row helps to set the cut that judges it
            sample = known & (part != k)
            # Eq. 12 gets no more labels than a model's own validation fifth would hold.
            if (
                cut.low_ambiguity
                and np.unique(y[fifth := known & (part == (k + 1) % N_PARTS)]).size > 1
            ):
                sample = fifth
            weights = self.halves.data.weights_of(rows[sample])
            validation = Validation(scores[sample], y[sample], np.nan, weights)
            by_part.append(choose_threshold(rule, [validation]))
        return _at(scores, np.array(by_part)[part]), by_part


def _at(scores: np.ndarray, cuts: Any) -> np.ndarray:
    """One model's decisions, at one cut or at a cut for each row."""
    return np.asarray(scores > cuts if scores.ndim == 1 else (scores - cuts).argmax(axis=1))

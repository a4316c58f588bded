"""What a steady model's correction is given, and what it gives back, in either family."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rashomon_lab.losses import CrossEntropy, Loss
from rashomon_lab.procedures.steady.choice import Labels, between, held_out_brier, supported
from rashomon_lab.procedures.steady.features import Features
from rashomon_lab.procedures.steady.model import Term
from rashomon_lab.procedures.steady.recipe import Recipe
from rashomon_lab.sampling import Job

SHARES = np.linspace(0, 1, 6)  # at which a blend is tried


@dataclass(frozen=True)
class Choice:
    """How much of the interactions to admit."""

    share: float = 0.0
    losses: Sequence[float] = ()  # the held-out Brier score at each of `SHARES`


@dataclass(frozen=True)
class Correction:
    """The corrected model's weighted terms, with its logits for the run's rows."""

    terms: list[tuple[float, Term]]
    held_out: np.ndarray  # for `Run.judged`, from the pilots
    fitted: np.ndarray  # (n_rows,)
    choice: Choice


@dataclass(frozen=True)
class Run:
    """One run's own rows, sorted by fold, and the start that is to be corrected."""

    job: Job
    recipe: Recipe
    rows: np.ndarray  # (n_rows,): their places in the data
    X: np.ndarray  # (n_rows, n_features)
    labels: Labels
    categories: list[slice]  # of the columns
    features: Features
    values: np.ndarray  # (n_inputs, n_rows): the features of X
    pilots: list[slice]  # the first folds: a pilot model is judged on each and trained on the rest
    terms: Sequence[tuple[float, Term]]  # of the start, each with its weight
    start: np.ndarray  # (1 + n_folds, n_rows): logits of the start, then of each fold's start

    @property
    def judged(self) -> Labels:
        """The labels of the pilots' held-out rows."""
        return self.labels[: self.pilots[-1].stop]

    @property
    def held_out_start(self) -> np.ndarray:
        """The logits of those rows, each from the start that left it out."""
        return np.concatenate([self.start[1 + k, fold] for k, fold in enumerate(self.pilots)])

    @property
    def noise(self) -> float:
        """The start's Brier score on its own rows."""
        return self.labels.brier(self.start[0])

    @property
    def budget(self) -> float:
        """The largest gain in Brier score that may be passed over.

        With many rows the standard model wastes little of a gain, so we can afford to waste little.
        """
        return self.recipe.budget + self.recipe.budget_rows / self.labels.size

    @property
    def criterion(self) -> Loss:
        """What a network minimises on the `targets`."""
        return CrossEntropy()

    def targets(self, rows: np.ndarray) -> np.ndarray:
        """Softened labels. Easy rows then keep a say, and the few hardest do not decide alone."""
        y = self.labels.y[rows]
        return y + self.recipe.softness * (1 - 2.0 * y)

    def training_rows(self, fold: slice) -> np.ndarray:
        return np.delete(np.arange(len(self.X)), fold)

    def offsets(self, k: int, rows: np.ndarray) -> np.ndarray:
        """The logits that a learner corrects: row `k` of `start`, drawn towards the base rate.

        The learner has to relearn the rest. Where columns interact, that undoes the start's false
        curves, and its second opinion on the true ones averages out noise.
        """
        kept = self.recipe.kept
        return kept * self.start[k, rows] + (1 - kept) * self.labels.log_odds

    def loss(self, added: np.ndarray, share: float) -> float:
        """The held-out Brier score with a share of the logits that the pilots add."""
        return held_out_brier(self._left(share) * self.held_out_start + share * added, self.judged)

    def choose(self, added: np.ndarray) -> Choice:
        """The share of them that is supported."""
        losses = [self.loss(added, share) for share in SHARES]
        position = supported(losses, self.labels.size, self.budget, self.recipe)
        return Choice(float(between(SHARES, position)), losses)

    def uncorrected(self, choice: Choice | None = None) -> Correction:
        return self.corrected(choice or Choice(), np.zeros(len(self.judged.y)), [])

    def corrected(
        self, choice: Choice, added: np.ndarray, terms: Sequence[tuple[float, Term, np.ndarray]]
    ) -> Correction:
        """The start with a share of `terms`, each given with its weight and its logits of X."""
        share, left = choice.share, self._left(choice.share)
        start = [(left * w, term) for w, term in self.terms]
        return Correction(
            start + [(share * w, term) for w, term, _ in terms],
            left * self.held_out_start + share * added,
            left * self.start[0] + share * sum(weight * logits for weight, _, logits in terms),
            choice,
        )

    def _left(self, share: float) -> float:
        """The start's weight beside this share of a correction."""
        return 1 - share * (1 - self.recipe.kept)

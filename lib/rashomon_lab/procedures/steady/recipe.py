"""Every tuned number of a steady model, with its meaning. An ablation overrides some of them.

n is a run's number of rows or, with weights, the number of equal rows that would tell as much.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """The values were chosen on development tables, and never on those kept aside."""

    # Ramps and their scales
    most_ramps: int = 8  # for one column
    ramps_per_root_row: float = 0.2  # a column gets this times √n ramps, and at least two
    ramp_budget: int = 240  # ramps that the columns with more than two values share
    rarity: float = 0.75  # how far a rare level is scaled up: 0 not at all, 1 to a common spread
    wiggle: float = 1.2  # the variance that one column's ramps share
    line: float = 0.38  # the spread of a column's straight line; 0 for none

    # The start. Penalties are on the summed log loss.
    start: bool = True  # without one, the correction begins from a constant
    first_penalty: float = 30.0  # of the first fit, which measures each column's relevance
    relevance: float = 0.8  # the part of a weight's prior variance that follows that relevance
    common_variance: float = 0.5  # the part that all weights share, times the mean relevance
    weak_penalty: float = 4.0  # the last of six penalties that are tried, falling from n
    weaker_penalties: tuple[float, ...] = (1, 0.25, 0.06)  # tried while each gains a tenth
    tolerance: float = 0.9  # the start gives up this over √n of its best Brier score, as a share
    most_tolerance: float = 0.022  # and never a larger share than this

    # Any correction
    interactions: bool = True
    kept: float = 0.3  # of the start's logit lies beneath a learner, which relearns the rest
    softness: float = 0.035  # how far each label is moved towards the other
    pilots: int = 2  # small models, each judged on one fold
    enough_judged: int = 5000  # held-out rows, beyond which no further pilot is trained
    small_gain: float = 3.0  # a gain under this over √n, as a share of the Brier score, is small
    most_small_gain: float = 0.05  # but none above this share is,
    budget: float = 0.001  # and none above this much of the score itself,
    budget_rows: float = 10.0  # plus this over n
    left_over: float = 0.55  # of a larger gain, this over √(n times the score) is left: one error
    focus: bool = True  # whether the final learner favours the inputs that the pilots used
    lean: float = (
        0.1  # logits towards the rarer class, which give back the recall lost to shrinking
    )

    # The booster. Its L2 penalties are a + b times the start's Brier score.
    step_rounds: int = 80  # of one-column trees; 0 for none
    step_rate: float = 0.3
    step_leaves: int = 16
    step_gain: tuple[float, float] = (2.5, 1.5)  # a step must gain a + b ln(columns): above chance
    step_tolerance: float = 0.003  # steps are scaled back to within this share of the best score
    rows_per_leaf: int = 40  # a deeper tree has n over this many leaves,
    leaves: tuple[int, int] = (8, 31)  # within these limits
    least_leaf: tuple[int, int] = (5, 2)  # rows, with best cuts and with random ones
    best_l2: tuple[float, float] = (0.01, 35)
    random_l2: tuple[float, float] = (0.5, 8)
    random_cuts: bool = True
    best_cut_margin: float = 0.02  # the share of the Brier score that best cuts must gain on them
    focus_power: float = 0.7  # a column's gains are discounted by its relative use, to this power
    # A pilot hurries through stages of (rounds, learning rate). The model itself covers the chosen
    # distance, the sum of the rates, in many more and smaller steps.
    stages: tuple[tuple[int, float], ...] = (
        *((3, 0.2), (4, 0.3), (5, 0.4), (7, 0.45), (9, 0.5), (12, 0.55)),
    )
    stage_tolerance: float = 0.004  # a pilot stops within this share of its best Brier score
    usual_share: float = 0.8  # at which trees are compared, before their own share is known
    rounds: int = 150  # of the final trees,
    rates: tuple[float, float] = (0.03, 0.4)  # unless their learning rate would leave these limits

    # The network. Pairs are for the pilots and for the final network.
    rate: float = 0.028  # the peak of one cycle
    batch: int = 256
    least_batches: int = 6  # in an epoch
    epochs: tuple[int, int] = (12, 26)
    pilot_hidden: int = 24
    rows_per_unit: int = 100  # the final network has n over this many hidden units,
    hidden: tuple[int, int] = (48, 128)  # within these limits
    scale: float = 2.1  # of the features, which then have a spread near 1
    penalty: float = 0.24  # the pilots' weight decay and group lasso, in units of the noise
    focused: tuple[float, float] = (3, 0.5)  # multiplies those two once the inputs are chosen
    many_rows: int = 4000  # beyond which the penalties fall as 1/n, like a fixed prior
    faded: float = 0.05  # an input with less focus than this is dropped

    def without(self, parts: Iterable[str]) -> "Recipe":
        """The recipe with the overrides of each of these `ABLATIONS`."""
        return replace(self, **{k: v for part in parts for k, v in ABLATIONS[part].items()})


RECIPE = Recipe()
ABLATIONS: dict[str, dict[str, Any]] = {
    "start": {"start": False},
    "ramps": {"most_ramps": 1},
    "trends": {"line": 0},
    "relevance": {"relevance": 0},
    "tolerance": {"tolerance": 0, "step_tolerance": 0, "small_gain": 0, "left_over": 0},
    "steps": {"step_rounds": 0},
    "interactions": {"interactions": False},
    "relearning": {"kept": 1},
    "soft_labels": {"softness": 0},
    "focus": {"focus": False},
    "random_cuts": {"random_cuts": False},
    "lean": {"lean": 0},
}

"""The synthetic world of the paper's Section 3, in which the true probability r(x) is known.

X ~ Beta(a, a) - 1/2 and r(x) = 1 / (1 + exp(-6x)). The paper calls `a` p; the larger it is, the
more r crowds around 1/2. A model is r plus independent normal noise of standard deviation `sigma`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, expit, ndtr, softmax

from rashomon_lab._support.arrays import check_share

_SLOPE = 6
_CELLS = 20_000


class World(NamedTuple):
    """`scores` (n_models, n_samples), the `truth` r (n_samples,), and labels `y` drawn from it."""

    scores: NDArray[np.float64]
    truth: NDArray[np.float64]
    y: NDArray


def _check(a: float, sigma: float, n_models: int) -> None:
    if not (a > 0 and sigma >= 0 and n_models >= 1):
        raise ValueError(f"Got {a=}, {sigma=}, {n_models=}. Pass a > 0, sigma >= 0, n_models >= 1.")


def simulate(
    a: float, sigma: float, n_models: int, n_samples: int, seed: int | np.random.Generator
) -> World:
    """Draw rows and models. Clipping scores to [0, 1] changes no decision for 0 < t < 1."""
    _check(a, sigma, n_models)
    rng = np.random.default_rng(seed)
    truth = expit(_SLOPE * (rng.beta(a, a, n_samples) - 0.5))
    scores = np.clip(truth + sigma * rng.standard_normal((n_models, n_samples)), 0, 1)
    return World(scores, truth, rng.random(n_samples) < truth)


def simulate_classes(
    n_classes: int,
    a: float,
    sigma: float,
    n_models: int,
    n_samples: int,
    seed: int | np.random.Generator,
) -> World:
    """A world of several classes, whose `scores` and `truth` have a last axis for them.

    r is Dirichlet(a, ..., a), so the larger `a`, the more it crowds around the uniform
    distribution. Each model adds normal noise of standard deviation `sigma` to the logarithm of r.
    """
    _check(a, sigma, n_models)
    rng = np.random.default_rng(seed)
    truth = rng.dirichlet(np.full(n_classes, a), n_samples)
    noise = sigma * rng.standard_normal((n_models, n_samples, n_classes))
    scores = softmax(np.log(truth.clip(min=1e-300)) + noise, axis=2)
    return World(scores, truth, rng.multinomial(1, truth).argmax(axis=1))


def expected_ambiguity(
    a: float, sigma: float, n_models: int = 10, threshold: float = 0.5
) -> tuple[float, float]:
    """The expected mean ambiguity under Definition 2.2 and under Definition 2.1, without sampling.

    Each model says yes with chance Phi((r - t) / sigma), so votes are binomial and both are
    integrals over x. Cells carry their exact Beta mass, which copes with a density that is
    infinite at the ends (a < 1).
    """
    _check(a, sigma, n_models)
    check_share(threshold, "threshold", ends=False)
    if sigma == 0:
        return 0.0, 0.0
    edges = np.linspace(0, 1, _CELLS + 1)
    mass = np.diff(betainc(a, a, edges))
    yes = ndtr((expit(_SLOPE * ((edges[:-1] + edges[1:]) / 2 - 0.5)) - threshold) / sigma)
    pairwise = (1 - 1 / n_models) * 2 * yes * (1 - yes)
    return float(mass @ pairwise), float(mass @ (1 - yes**n_models - (1 - yes) ** n_models))

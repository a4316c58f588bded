from fractions import Fraction

import numpy as np
import pytest

from rashomon_lab import thresholds


@pytest.fixture(params=range(25))
def case(request):
    """Few rows with scores in whole percent, so that every kind of tie occurs."""
    rng = np.random.default_rng(request.param)
    percent = rng.integers(0, 101, 40)
    return percent, rng.random(40) < (percent / 100) ** (1 + request.param % 3)


def counts(percent, y, t):
    return int(((percent > t) & y).sum()), int(((percent <= t) & ~y).sum())


def best_by_search(percent, y):
    return min(range(101), key=lambda t: (-sum(counts(percent, y, t)), abs(t - 50), t))


def test_max_accuracy_matches_a_search_in_integers(case):
    percent, y = case
    assert thresholds.max_accuracy(percent / 100, y) == best_by_search(percent, y) / 100


def test_max_balanced_accuracy_matches_a_search_in_fractions(case):
    percent, y = case

    def cost(t):
        hits, rejections = counts(percent, y, t)
        return -Fraction(hits, int(y.sum())) - Fraction(rejections, int((~y).sum())), abs(t - 50), t

    assert thresholds.max_balanced_accuracy(percent / 100, y) == min(range(101), key=cost) / 100


@pytest.mark.parametrize(
    ("spare", "band", "ratio"), [(0, 5, 0), (1, 5, 0), (12, 10, 0), (12, 3, 0.5)]
)
def test_equation_12_matches_a_search_in_integers(case, spare, band, ratio):
    percent, y = case
    best = best_by_search(percent, y)
    table = np.array([counts(percent, y, t) for t in range(101)])
    correct = table.sum(axis=1)
    feasible = (correct >= correct[best] - spare) & (table >= ratio * table[best]).all(axis=1)
    expected = min(
        np.flatnonzero(feasible),
        key=lambda t: ((abs(percent - t) <= band).sum(), -correct[t], abs(t - best), t),
    )
    assert (
        thresholds.low_ambiguity(percent / 100, y, spare / 40, band / 100, ratio) == expected / 100
    )


def test_equation_12_collapses_on_a_rare_class_unless_guarded():
    rng = np.random.default_rng(0)
    scores = rng.beta(1, 7, 20_000)
    y = rng.random(20_000) < scores
    best = thresholds.max_accuracy(scores, y)
    assert not (scores > thresholds.low_ambiguity(scores, y)).any()
    guarded = thresholds.low_ambiguity(scores, y, min_recall_ratio=0.5)
    assert (scores[y] > guarded).sum() >= (scores[y] > best).sum() / 2 > 0


def test_another_grid_and_a_single_class():
    assert thresholds.max_accuracy([0.1, 0.2], [0, 1], grid=[0.9, 0.15]) == 0.15
    assert thresholds.max_accuracy([0.2, 0.7], [0, 0]) == 0.7
    assert thresholds.max_balanced_accuracy([0.2, 0.7], [0, 0]) == 0.7


@pytest.mark.parametrize("percent", [0, 1, 29, 57, 100])
def test_flag_rate_flags_that_share(percent):
    scores = np.random.default_rng(0).permutation(100) / 100
    assert (scores > thresholds.flag_rate(scores, None, percent / 100)).sum() == percent


def test_flag_rate_never_splits_a_tie_or_overspends():
    assert thresholds.flag_rate([0.1, 0.5, 0.5, 0.9], None, 0.5) == 0.5


def test_percentages_are_refused():
    with pytest.raises(ValueError, match="`delta` is 2.5"):
        thresholds.low_ambiguity([0.1], [0], delta=2.5)


@pytest.mark.parametrize("seed", range(5))
def test_balanced_equation_12_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    scores = rng.beta(1, 6, 400)
    labels = rng.random(400) < scores
    says_yes = scores > thresholds.GRID[:, None]
    merit = (says_yes[:, labels].mean(1) + (~says_yes[:, ~labels]).mean(1)) / 2
    crowding = (np.abs(scores - thresholds.GRID[:, None]) <= 0.05).mean(1)
    allowed = merit >= merit.max() - 0.025

    chosen = thresholds.low_ambiguity(scores, labels, balanced=True)
    (at,) = np.flatnonzero(chosen == thresholds.GRID)
    assert allowed[at] and crowding[at] == crowding[allowed].min()
    assert says_yes[at].any(), "a rare class must not make it collapse"

"""Metrics and bounds for more than two classes, against brute force and closed forms."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import binomtest

from rashomon_lab import bounds, metrics, synthetic

LABELS = np.random.default_rng(0).choice(4, (9, 60), p=[0.7, 0.15, 0.1, 0.05])


@pytest.mark.parametrize("names", [[0, 1, 2, 3], [-1.0, 2.0, 5.0, 9.0], list("abcd")])
def test_every_measure_counts_pairs_that_differ(names):
    labels = np.array(names)[LABELS]
    differ = LABELS[:, None] != LABELS
    assert metrics.ambiguity(labels) == pytest.approx(differ.mean((0, 1)))
    assert metrics.ambiguity(labels.astype(object), True) == pytest.approx(differ.sum((0, 1)) / 72)
    assert metrics.worst_case_ambiguity(labels).tolist() == differ.any((0, 1)).tolist()
    assert metrics.pairwise_disagreement(labels) == pytest.approx(differ.mean(2))
    assert metrics.model_disagreement(labels) == pytest.approx(differ.mean(2).sum(1) / 8)
    assert metrics.discrepancy(labels, 2) == differ[2].mean(1).max()
    expected = np.zeros((4, 4))
    for a, b in combinations(LABELS, 2):
        np.add.at(expected, (np.minimum(a, b), np.maximum(a, b)), (a != b) / 36 / 60)
    assert metrics.flips(labels, names) == pytest.approx(expected)


def test_the_interval_is_the_jackknife():
    def mean(labels):
        return np.mean([a != b for a, b in combinations(labels, 2)])

    logs = np.log([mean(np.delete(LABELS, j, 0)) for j in range(9)])
    factor = np.exp(2.306004 * np.sqrt(8 * logs.var()))  # Student's quantile for 8 degrees
    assert metrics.ambiguity_interval(LABELS) == pytest.approx(
        mean(LABELS) * factor ** np.r_[0, -1, 1]
    )


def test_the_certificate_compares_the_two_leaders():
    found = metrics.certificate(np.c_[list("bbbbbbbbbac"), list("aaaabbbbccc"), ["c"] * 11])
    assert found.decision.tolist() == ["b", "a", "c"]
    assert found.p_value == pytest.approx([binomtest(9, 10).pvalue, 1, 2 / 2**11])


def test_two_classes_give_the_same_in_either_form():
    h, truth, y = synthetic.simulate(2, 0.1, 6, 300, 0)
    both, r, t = np.stack([1 - h, h], -1), np.c_[1 - truth, truth], [0.6, 0.4]
    yes = metrics.decide(h, 0.4)
    assert (metrics.decide(both, t) == yes).all()
    assert metrics.margin(both, t) == pytest.approx(abs(h - 0.4))
    assert metrics.brier_score(both, y) == pytest.approx(metrics.brier_score(h, y))
    assert metrics.rashomon_capacity(both) == pytest.approx(metrics.rashomon_capacity(h), abs=1e-6)
    assert metrics.ambiguity_interval(yes + 5) == pytest.approx(metrics.ambiguity_interval(yes))
    assert metrics.certificate(yes + 5).p_value == pytest.approx(metrics.certificate(yes).p_value)
    general, usual = bounds.compare(both, t, y, r), bounds.compare(h, 0.4, y, truth)
    assert general == pytest.approx({name: usual[name] for name in general}, abs=2e-3)


def test_capacity_of_known_channels():
    erasure = [[0.7, 0.3, 0], [0, 0.3, 0.7], [0.35, 0.3, 0.35]]
    symmetric = 0.1 + 0.7 * np.eye(3)
    entropy = -(symmetric[0] @ np.log2(symmetric[0]))
    scores = np.stack([np.eye(3), erasure, symmetric, np.full((3, 3), 1 / 3)], axis=1)
    expected = [np.log2(3), 0.7, np.log2(3) - entropy, 0]
    assert metrics.rashomon_capacity(scores) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("n_classes", [3, 10])
@pytest.mark.parametrize(("a", "sigma"), [(0.2, 0.05), (1, 0.2), (20, 1)])
def test_proposition_3_1_holds_for_several_classes(n_classes, a, sigma):
    scores, truth, y = synthetic.simulate_classes(n_classes, a, sigma, 6, 400, seed=1)
    found = bounds.compare(scores, np.zeros(n_classes), y, truth)
    assert 0 < found["Measured ambiguity"] == min(found.values())
    own = np.random.default_rng(2).normal(0, 0.03, (6, n_classes))
    measured = metrics.ambiguity(metrics.decide(scores, own)).mean()
    assert measured <= bounds.reference_bound(scores, own, truth=truth).min()


def test_the_sharp_bound_is_attained():
    truth = np.array([[0.5, 0.25, 0.25]])
    scores = np.array([[0.5, 0.25, 0.25]] * 2 + [[0.3, 0.7, 0], [0.3, 0, 0.7]])[:, None]
    assert metrics.ambiguity(metrics.decide(scores, [0, 0, 0])) == 5 / 8
    assert bounds.reference_bound(scores, [0, 0, 0], 0.1, truth) == pytest.approx(5 / 8)


def test_nearness_to_uniform_bounds_nothing():
    scores, truth = np.array([[[0.51, 0.49, 0]], [[0.49, 0.51, 0]]]), [[0.5, 0.5, 0]]
    near_uniform = np.mean(abs(scores - 1 / 3).max(2) <= 0.1)
    assert near_uniform == bounds.residual_tail(scores, truth, 0.1).max() == 0
    assert metrics.ambiguity(metrics.decide(scores, [0, 0, 0])) == 0.5


def test_summary_by_hand():
    decisions, y = np.array([[0, 1, 2, 0], [0, 1, 1, 1]]), [0, 1, 2, 2]
    found = metrics.summary(np.eye(3)[decisions], decisions, y)
    assert metrics.recalls(decisions, y).tolist() == [[1, 1, 0.5], [1, 1, 0]]
    expected = {"unbiased": 0.5, "accuracy": 5 / 8, "balanced_accuracy": 0.75, "brier": 3 / 8}
    assert found == found | expected | {"least_recall": 0.25, "constant_accuracy": 0.5}
    for names in (np.array([*"abc"]), np.array([1, 2, 3])):
        assert metrics.summary(np.eye(3)[decisions], names[decisions], names[y]) == found
        # Only the decisions show that there is a first class.
        assert metrics.summary(np.eye(3)[None], [names], names[[1, 1, 2]])["brier"] == 1 / 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.ambiguity([[2, 0.5]]), "holds 0.5"),
        (lambda: metrics.ambiguity([[2, np.nan]]), "holds nan"),
        (lambda: metrics.ambiguity([["a", None]]), "gaps"),
        (lambda: metrics.accuracy([["a"]], [1]), "Spell them alike"),
        (lambda: metrics.accuracy([[0, 1]], [-1, 1]), "holds -1"),
        (lambda: metrics.decide(np.eye(3)[None], 0.3), "one finite offset for each class"),
        (lambda: metrics.decide(np.ones((1, 2, 3)), [0, 0, 0]), "add up to 1"),
        (lambda: metrics.brier_score(np.eye(3)[None], [1, 3, 3]), "which score is whose"),
        (lambda: metrics.summary(np.eye(3)[None, :2], [[1, 2]], [1, 2]), "which score is whose"),
        (lambda: metrics.summary(np.eye(3)[None], [[*"abc"]], [*"ABC"]), "6 labels"),
        (lambda: metrics.ambiguity_curve(np.eye(3)[None]), "for two classes"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()

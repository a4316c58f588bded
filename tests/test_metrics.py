import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as reference

from rashomon_lab import metrics


def column(*values):
    return np.array(values)[:, None]


def votes(yes, m):
    return (np.arange(m) < yes)[:, None]


@pytest.fixture(params=range(5))
def decisions(request):
    rng = np.random.default_rng(request.param)
    return rng.random((3 + request.param, 40)) < rng.random(40)


def test_one_dissenter_in_four():
    one_row = column(1, 0, 0, 0)
    assert metrics.worst_case_ambiguity(one_row) == [1]
    assert metrics.ambiguity(one_row) == [3 / 8]
    assert metrics.ambiguity(one_row, unbiased=True) == [1 / 2]


def test_definitions_match_a_loop_over_pairs(decisions):
    m = len(decisions)
    differ = np.array([a != b for a, b in itertools.product(decisions, repeat=2)])
    matrix = differ.mean(axis=1).reshape(m, m)
    assert metrics.ambiguity(decisions) == pytest.approx(differ.mean(axis=0))
    assert metrics.worst_case_ambiguity(decisions) == pytest.approx(differ.max(axis=0) * 1.0)
    assert metrics.pairwise_disagreement(decisions) == pytest.approx(matrix)
    assert metrics.model_disagreement(decisions) == pytest.approx(matrix.sum(axis=1) / (m - 1))
    assert metrics.discrepancy(decisions, 2) == pytest.approx(matrix[2].max())


def test_proposition_2_4_and_the_order_of_the_metrics(decisions):
    m = len(decisions)
    mean, worst = (
        metrics.ambiguity(decisions).mean(),
        metrics.worst_case_ambiguity(decisions).mean(),
    )
    assert mean == pytest.approx(metrics.pairwise_disagreement(decisions).mean())
    assert 2 * (m - 1) / m**2 * worst - 1e-12 <= mean <= worst / 2
    assert mean / 2 <= metrics.discrepancy(decisions) <= worst


def test_counts_do_not_overflow_small_integers():
    many = np.repeat(votes(300, 600), 5000, axis=1).astype(np.uint8)
    assert metrics.ambiguity(many) == pytest.approx(0.5)
    assert metrics.pairwise_disagreement(many[299:301]).tolist() == [[0, 1], [1, 0]]


def test_a_set_of_one_has_no_unbiased_ambiguity():
    assert metrics.ambiguity([[1, 0]]).tolist() == [0, 0]
    assert np.isnan(metrics.ambiguity([[1, 0]], unbiased=True)).all()


def test_unbiased_form_has_the_procedures_ambiguity_as_its_expectation():
    m, chance = 4, 0.3
    values = [metrics.ambiguity(votes(k, m), unbiased=True)[0] for k in range(m + 1)]
    assert stats.binom.pmf(range(m + 1), m, chance) @ values == pytest.approx(2 * 0.3 * 0.7)


def test_interval_matches_leaving_each_model_out(decisions):
    m = len(decisions)
    logs = np.log([metrics.ambiguity(np.delete(decisions, j, 0), True).mean() for j in range(m)])
    error = np.sqrt((m - 1) / m * ((logs - logs.mean()) ** 2).sum())
    estimate = metrics.ambiguity(decisions, True).mean()
    ends = estimate * np.exp(np.array([0, -1, 1]) * stats.t.ppf(0.975, m - 1) * error)
    assert metrics.ambiguity_interval(decisions) == pytest.approx(np.minimum(ends, 1))


@pytest.mark.parametrize("new_rows", [False, True])
def test_interval_covers_the_procedures_ambiguity(new_rows):
    rng = np.random.default_rng(0)
    chance, covered = rng.beta(0.2, 0.2, 500), 0
    truth = 2 * 0.04 / (0.4 * 1.4) if new_rows else (2 * chance * (1 - chance)).mean()
    for _ in range(400):
        rows = rng.beta(0.2, 0.2, 500) if new_rows else chance
        interval = metrics.ambiguity_interval(rng.random((10, 500)) < rows, new_rows=new_rows)
        covered += interval.low <= truth <= interval.high
    assert covered / 400 >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / 400)


@pytest.mark.parametrize("few", [votes(1, 2), votes(1, 7), votes(0, 7)])
def test_no_interval_without_three_models_and_shared_disagreement(few):
    assert np.isnan(metrics.ambiguity_interval(few)[1:]).all()


@pytest.mark.parametrize(
    ("yes", "m", "p_value"),
    [(9, 10, 0.02148), (8, 10, 0.10938), (21, 30, 0.04277), (20, 30, 0.09874)],
)
def test_certificate_p_values(yes, m, p_value):
    for count, side in ((yes, True), (m - yes, False)):
        result = metrics.certificate(votes(count, m))
        assert result.p_value[0] == pytest.approx(p_value, abs=1e-5)
        assert (result.decision[0], result.certified[0]) == (side, p_value < 0.05)


@pytest.mark.parametrize(("m", "least"), [(5, None), (6, 6), (10, 9), (20, 15), (30, 21)])
def test_smallest_certified_majority(m, least):
    passing = [k for k in range(m // 2, m + 1) if metrics.certificate(votes(k, m)).certified[0]]
    assert min(passing, default=None) == least


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("m", "n"), [(1, 50), (2, 50), (7, 300), (1100, 600)])
def test_curve_is_exact_at_ties_and_across_blocks(dtype, m, n):
    rng = np.random.default_rng(m)
    scores = (rng.integers(0, 101, (m, n)) / 100).astype(dtype)
    scores[:, ::3] = np.nextafter(scores[:, ::3], dtype(0.5))
    for grid in (metrics.GRID, np.array([0.7, -1.0, 0.3, 0.3, 1e300])):
        yes = np.array([(scores.astype(float) > t).mean(axis=0) for t in grid])
        curve = metrics.ambiguity_curve(scores, grid)
        assert curve.ambiguity == pytest.approx((2 * yes * (1 - yes)).mean(axis=1), abs=1e-12)
        assert curve.worst_case == pytest.approx(((yes > 0) & (yes < 1)).mean(axis=1), abs=1e-12)


def test_curve_leaves_its_input_alone_and_needs_little_memory():
    scores = np.asfortranarray(np.random.default_rng(0).random((50, 100_000)))
    before = scores.copy()
    tracemalloc.start()
    metrics.ambiguity_curve(scores)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < scores.nbytes / 4
    assert (scores == before).all()


def test_a_score_at_the_threshold_is_a_no():
    assert metrics.decide([[0.5, 0.6], [0.5, 0.6]], [0.5, 0.4]).tolist() == [[0, 1], [1, 1]]


def test_concentration_includes_both_ends_of_the_band():
    scores = [0.44, 0.45, 0.55, 0.56]
    assert metrics.concentration(scores, 0.5, 0.05) == 0.5
    assert metrics.concentration([scores, [0, 0, 0, 1]], [0, 0.5], 0.05).tolist() == [3 / 8, 2 / 8]


@pytest.mark.parametrize(
    ("low", "high", "bits"),
    [(0, 1, 1), (0.1, 0.9, 0.531004), (0, 0.5, 0.321928), (0.2, 0.6, 0.124629), (0.3, 0.3, 0)],
)
def test_capacity_by_hand(low, high, bits):
    assert metrics.rashomon_capacity(column(high, low))[0] == pytest.approx(bits, abs=1e-6)


def test_capacity_matches_blahut_arimoto():
    scores = np.random.default_rng(0).random((6, 20))
    channel, weights = np.stack([scores, 1 - scores]), np.full(scores.shape, 1 / 6)
    for _ in range(5000):
        output = (weights * channel).sum(axis=1, keepdims=True)
        gain = (channel * np.log2(channel / output)).sum(axis=0)
        weights *= 2**gain
        weights /= weights.sum(axis=0)
    assert metrics.rashomon_capacity(scores) == pytest.approx((weights * gain).sum(0), abs=1e-4)


def test_a_row_is_contested_exactly_inside_its_viable_range():
    scores = np.random.default_rng(0).integers(0, 11, (3, 200)) / 10
    low, high = metrics.viable_range(scores)
    assert (metrics.worst_case_ambiguity(scores > 0.5) == ((low <= 0.5) & (high > 0.5))).all()


def test_the_same_epsilon_keeps_different_models_under_different_losses():
    h = np.array([0.5, 0.62])
    cross_entropy = -(np.log(h) + np.log(1 - h)) / 2
    tilted = np.log((np.exp(0.1 * h**2) + np.exp(0.1 * (1 - h) ** 2)) / 2) / 0.1
    assert cross_entropy[1] / cross_entropy[0] == pytest.approx(1.043, abs=5e-4)
    assert tilted[1] / tilted[0] == pytest.approx(1.060, abs=5e-4)
    assert metrics.epsilon_filter(cross_entropy, 0.05).tolist() == [True, True]
    assert metrics.rashomon_ratio(tilted, 0.05) == 0.5


def test_summary_matches_scikit_learn():
    rng = np.random.default_rng(0)
    scores, y = rng.random((4, 100)), pd.Series(np.arange(100) < 30)
    found = metrics.summary(scores, scores > 0.4, y)
    oracles = {
        "accuracy": lambda h: reference.accuracy_score(y, h > 0.4),
        "recall": lambda h: reference.recall_score(y, h > 0.4),
        "specificity": lambda h: reference.recall_score(~y, h <= 0.4),
        "positive_rate": lambda h: np.mean(h > 0.4),
        "brier": lambda h: reference.brier_score_loss(y, h),
    }
    for name, oracle in oracles.items():
        assert found[name] == pytest.approx(np.mean([oracle(h) for h in scores]))
    assert found["unbiased"] == pytest.approx(found["ambiguity"] * 4 / 3)
    assert (found["constant_accuracy"], found["n_models"]) == (0.7, 4)


def test_recall_of_an_absent_class_is_missing():
    assert np.isnan(metrics.recall([[0, 1]], [0, 0])).all()


def test_collapse_on_either_class():
    recall, specificity = np.array([[0, 0.19, 0.2, 0.9, 1], [1, 1, 1, 0.44, 0]])
    assert metrics.collapsed(recall, specificity, 0.4, 0.9).tolist() == [1, 1, 0, 1, 1]
    assert metrics.collapsed(0.0, 1.0, 0.0, 1.0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.ambiguity([0, 1]), r"decisions\[None, :\]"),
        (lambda: metrics.ambiguity([[0.3, 1]]), "holds 0.3"),
        (lambda: metrics.positive_rate([["yes"]]), "Convert them to numbers"),
        (lambda: metrics.ambiguity(np.empty((0, 3))), "at least one"),
        (lambda: metrics.ambiguity_curve([[0.1, np.nan]]), "NaN"),
        (lambda: metrics.rashomon_capacity([[-2.0, 3.0]]), "not logits"),
        (lambda: metrics.accuracy([[0, 1]], [1]), "1 labels for 2 rows"),
        (lambda: metrics.decide([[0.1]], [0.1, 0.2]), "2 thresholds for 1 models"),
        (lambda: metrics.decide([[0.1]], np.nan), "finite"),
        (lambda: metrics.certificate([[1]], alpha=5), "pass 0.05"),
        (lambda: metrics.discrepancy([[1]], 3), "Name a model"),
        (lambda: metrics.epsilon_filter([np.nan], 0.1), "finite"),
        (lambda: metrics.summary([[0.1, 0.2]], [[1]], [1]), "same models and rows"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()

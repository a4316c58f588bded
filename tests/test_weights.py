"""A row's weight reaches the loss, the threshold and an audit's figures."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from rashomon_lab import (
    BoostedClassifier,
    NetworkClassifier,
    SteadyClassifier,
    ThresholdClassifier,
    audit,
    thresholds,
    train_many,
)
from rashomon_lab.losses import make_loss, sigmoid
from rashomon_lab.model_set import Validation, choose_threshold

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 1))
Y = (RNG.logistic(X[:, 0]) > 0).astype(int)
MODELS = [
    NetworkClassifier(hidden=8, learning_rate=0.01),
    BoostedClassifier(max_depth=1),
    BoostedClassifier(loss="tilted", max_depth=1),
    SteadyClassifier(),
]


@pytest.mark.parametrize("name", ["cross_entropy", "brier", "tilted"])
@pytest.mark.parametrize("positive_weight", [1, 3])
def test_whole_weights_are_repeated_rows(name, positive_weight):
    loss, counts = make_loss(name, 2, positive_weight), np.array([1, 3, 2, 1, 5])
    z, y, rows = X[:5, 0], np.array([0, 1, 0, 1, 1]), np.repeat(range(5), counts)
    assert loss.value(z, y, counts) == pytest.approx(loss.value(z[rows], y[rows]))
    summed = np.bincount(rows, loss.gradient(sigmoid(z[rows]), y[rows]))
    assert loss.gradient(sigmoid(z), y, counts) == pytest.approx(summed)


@pytest.mark.parametrize("rule", [thresholds.max_accuracy, thresholds.low_ambiguity])
def test_any_rule_treats_weights_as_repeated_rows(rule):
    scores, y, counts = sigmoid(X[:200, 0]), Y[:200], np.where(X[:200, 0] > 1, 5, 1 + 2 * Y[:200])
    weighted = choose_threshold(rule, [Validation(scores, y, 0, counts / 7)])
    assert weighted == rule(np.repeat(scores, counts), np.repeat(y, counts)) != rule(scores, y)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_weighting_a_class_four_times_multiplies_the_odds_by_four(model):
    by_row = clone(model).fit(X, Y, sample_weight=np.where(Y, 400, 100))
    by_class = clone(model).set_params(class_weight={0: 1, 1: 4}).fit(X, Y)
    for fitted in (by_row, by_class):
        scores = fitted.predict_proba([[-np.log(4)], [0]])[:, 1]
        assert scores == pytest.approx([0.5, 0.8], abs=0.07)


@pytest.mark.parametrize("model", ["mlp", "lightgbm"])
def test_a_row_of_no_weight_has_no_say(model):
    weights = 1.0 * (np.arange(600) % 3 > 0)
    options = {"model": model, "sample_weight": weights, "n_models": 1}
    a, b = (train_many(X[:600], y, X, **options) for y in (Y[:600], Y[:600] ^ (weights == 0)))
    np.testing.assert_array_equal(a.scores, b.scores)


def test_weights_move_the_threshold_and_a_flag_rate_is_a_share_of_weight():
    heavy = np.where(X[:, 0] > 0, 9, 1)
    fitted = ThresholdClassifier(MODELS[1], flag_rate=0.45).fit(X, Y, sample_weight=heavy)
    assert np.average(fitted.predict(X), weights=heavy) == pytest.approx(0.45, abs=0.07)
    by_class = ThresholdClassifier(MODELS[1], flag_rate=0.3, class_weight={0: 1, 1: 9}).fit(X, Y)
    assert by_class.predict(X).mean() == pytest.approx(0.3, abs=0.06)
    models = train_many(X, Y, X, "lightgbm", sample_weight=1 + 8 * Y, n_models=1, max_depth=1)
    assert models.decisions.mean() > 0.9  # unweighted accuracy would flag about half


@pytest.mark.parametrize("weights", [-np.ones(3000), np.zeros(3000), [np.nan] * 3000, [1, 2]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        BoostedClassifier().fit(X, Y, sample_weight=weights)


def test_an_audit_trains_and_measures_with_its_weights():
    w = np.where(Y[:800], 4.0, 1) * RNG.uniform(0.5, 1.5, 800)
    frame = pd.DataFrame({"x": X[:800, 0], "w": w, "y": Y[:800]})
    audited = audit(frame, "y", weight="w", n_models=3, threshold=0.5)
    summary, votes, y = audited.summary, audited.votes["standard"], Y[:800]
    assert (summary["numeric"], summary["weight"]) == (["x"], "w")
    found, said = summary["methods"]["standard"], votes.decisions
    differ = np.mean([a != b for a, b in combinations(said, 2)], axis=0)
    by_row = {"ambiguity": differ, "accuracy": (said == y).mean(0), "positive_rate": said.mean(0)}
    for name, values in by_row.items():
        assert found[name] == pytest.approx(np.average(values, weights=w))
    halves = zip(votes.scores, audited.halves.side, strict=True)
    aucs = [roc_auc_score(y[r], s[r], sample_weight=w[r]) for s, own in halves for r in (own, ~own)]
    assert found["auc"] == pytest.approx(np.mean(aucs))
    assert found["positive_rate"] > 0.8  # unweighted models would flag 0.6 of the weight
    at_half = audited.curves["standard"].set_index("threshold").loc[0.5]
    assert at_half.accuracy == pytest.approx(found["accuracy"], abs=1e-3)

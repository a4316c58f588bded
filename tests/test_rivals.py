"""Reconcile, selective ensembles and the logistic control, on cases worked by hand."""

from itertools import permutations

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from rashomon_lab import train_many
from rashomon_lab.experiments.people import selective
from rashomon_lab.model_set import ModelSet
from rashomon_lab.procedures import reconcile
from rashomon_lab.procedures.reconcile import Patch, apply_patches, find_patches
from rashomon_lab.sampling import Data, Job
from rashomon_lab.settings import Settings
from rashomon_lab.splits import Split


def noisy(n=600):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4)).astype(np.float32)
    return X, (rng.logistic(2 * X[:, 0]) > 0).astype(np.int8)


@pytest.mark.parametrize("higher", [0, 1])
def test_reconcile_handles_disagreement_in_one_direction(higher):
    pair = np.full((2, 4), 0.25)
    pair[higher] = 0.75
    patches = find_patches(pair, np.array([1, 0, 0, 0]), epsilon=0.1, alpha=0.25)
    assert patches == [Patch(higher, higher, -0.5)]
    assert (apply_patches(pair, patches, 0.1) == 0.25).all()


def test_models_that_agree_are_left_alone():
    assert find_patches(np.array([[0.2, 0.9], [0.21, 0.88]]), np.array([1, 0])) == []


@pytest.mark.parametrize("seed", range(10))
def test_each_patch_lowers_a_brier_score_until_the_pair_agrees(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random(300)
    y = rng.random(300) < truth
    pair = np.clip(truth + rng.normal(0, 0.2, (2, 300)), 0, 1)
    patches = find_patches(pair, y, epsilon=0.1, alpha=0.05)
    assert patches
    for patch in patches:
        before, pair = pair, apply_patches(pair, [patch], 0.1)
        gain = ((before - y) ** 2).mean(1) - ((pair - y) ** 2).mean(1)
        assert gain[patch.model] >= 0.05 * 0.1**2 / 16
        assert gain[1 - patch.model] == 0
    assert (np.abs(pair[0] - pair[1]) > 0.1).mean() < 0.05


@pytest.mark.parametrize("model", ["mlp", "lightgbm"])
def test_the_pair_never_trains_on_the_rows_that_reconcile_it(model):
    X, y = noisy()
    job = Job(Settings(model=model, procedure="reconcile", protocol="resampled", epochs=3))
    trained_on, aside = job.split(Data(X, y))
    moved = np.full_like(X, 9)
    moved[trained_on] = X[trained_on]
    first, second = (reconcile.fit(Data(table, y), [job])[0] for table in (X, moved))
    scores = [[member.predict(X) for member in fit.model.pair] for fit in (first, second)]
    assert np.array_equal(*scores)
    assert not np.array_equal(*scores[0])
    assert first.predict(X[aside]) == pytest.approx(first.validation_scores)


def test_the_logistic_control_is_scikit_learns_and_has_no_seed():
    X, y = noisy()
    X = (X - X.mean(0)) / X.std(0)
    models = train_many(X, y, X, procedure="logistic", n_models=2, max_categories=15)
    expected = LogisticRegression(tol=1e-8).fit(X.astype(float), y).predict_proba(X)[:, 1]
    assert models.scores[0] == pytest.approx(expected, abs=1e-3)
    assert np.array_equal(*models.scores)


def vote(votes, size, y):
    votes = np.array(votes)
    models = ModelSet(votes / size, np.full(len(votes), 0.5), [[None] * size] * len(votes), votes)
    return selective(models, Split(None, None, None, np.array(y), None))[0]


def test_selective_ensembles_by_hand():
    # Nine votes of ten pass, and eight do not.
    found = vote([[10, 9, 8, 0], [9, 5, 2, 1], [10, 1, 5, 0]], 10, [1, 1, 0, 0])
    outcomes = ["yy-n", "y--n", "yn-n"]
    pairs = [a + b for p, q in permutations(outcomes, 2) for a, b in zip(p, q, strict=True)]
    assert found["unbiased"] == pytest.approx(np.mean([a != b for a, b in pairs]))
    assert found["opposed"] == pytest.approx(np.mean([pair in ("yn", "ny") for pair in pairs]))
    assert found["abstention"] == pytest.approx(4 / 12)
    assert found["accuracy"] == pytest.approx(7 / 8)
    assert found["recall"] == pytest.approx(4 / 6)
    assert found["accuracy_as_no"] == pytest.approx(10 / 12)


def test_five_members_can_never_answer():
    found = vote([[5, 0], [5, 0]], 5, [1, 0])
    assert found["abstention"] == 1
    assert np.isnan(found["accuracy"])

"""`train_many`: its procedures, its protocols and its refusals."""

import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest

from rashomon_lab import ModelSet, thresholds, train_many
from rashomon_lab.sampling import Data, Job
from rashomon_lab.settings import Settings
from rashomon_lab.training import Problem, fit_one
from rashomon_lab.training.planning import plan

RNG = np.random.default_rng(0)
ALL = RNG.normal(size=(1500, 5))
TRUTH = 1 / (1 + np.exp(1.5 - 2 * ALL[:, 0] - ALL[:, 1]))
LABELS = (RNG.random(1500) < TRUTH).astype(int)
X, Y, X_TEST = ALL[:1000], LABELS[:1000], ALL[1000:]
DATA = Data(X, Y)
SIZES = {"mlp": {"epochs": 4, "hidden": 8, "batch_size": 256}, "lightgbm": {"n_estimators": 10}}
SHORT = {"epochs": 3, "batch_size": 256}
SMALL = {"n_models": 3, **SIZES["mlp"]}
FAMILIES = pytest.mark.parametrize("model", ["mlp", "lightgbm"])


@FAMILIES
@pytest.mark.parametrize("loss", ["cross_entropy", "brier", "tilted"])
def test_scores_approach_the_true_probability(model, loss):
    options = {"learning_rate": 0.03} | ({"hidden": 8} if model == "mlp" else {"max_depth": 3})
    models = train_many(X, Y, X_TEST, model, loss=loss, n_models=2, **options)
    constant_error = np.abs(TRUTH - Y.mean()).mean()
    assert np.abs(models.scores - TRUTH[1000:]).mean() < constant_error / 3
    assert models.scores.mean() == pytest.approx(TRUTH[1000:].mean(), abs=0.04)


def test_a_booster_is_lightgbms_own_default_model():
    coarse = X.round(1).astype(np.float32)[:, :3].clip(-1.5, 1.5)  # every value gets its own bin
    rows, _ = Job(Settings(model="lightgbm")).split(Data(coarse, Y))
    expected = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1).fit(coarse[rows], Y[rows])
    fit = fit_one(Data(coarse, Y), Settings(model="lightgbm"))
    np.testing.assert_allclose(fit.predict(coarse), expected.predict_proba(coarse)[:, 1], atol=1e-6)


@FAMILIES
def test_class_weights_centre_the_scores(model):
    noise = np.ones((1000, 1))
    models = train_many(noise, Y, noise[:1], model, class_weight="balanced", n_models=1)
    assert models.scores[0, 0] == pytest.approx(0.5, abs=0.05)


def test_splits_are_stratified_disjoint_and_each_runs_own():
    held = []
    for run in range(3):
        rows, held_out = Job(Settings(), run).split(DATA)
        assert sorted([*rows, *held_out]) == list(range(1000)) and len(held_out) == 200
        assert abs(Y[held_out].sum() - Y.sum() / 5) < 1
        held.append(set(held_out))
    assert len(held[0] & held[1]) < 80  # 40 are expected


def test_a_resampled_run_sees_one_half_in_all_its_members_and_trials():
    settings = Settings(protocol="resampled")
    halves = [set(np.concatenate(Job(settings, 0, k, k).split(DATA))) for k in range(3)]
    assert halves[0] == halves[1] == halves[2] and len(halves[0]) == 500
    assert 200 < len(halves[0] & set(Job(settings, 1).rows(DATA))) < 300


@FAMILIES
@pytest.mark.parametrize("procedure", ["split", "tune"])
def test_a_resampled_run_ignores_the_labels_outside_its_half(model, procedure):
    options = {"n_models": 1, "protocol": "resampled"}
    options |= {"n_trials": 2} if procedure == "tune" else SIZES[model]
    outside = np.setdiff1d(np.arange(1000), Job(Settings(protocol="resampled")).rows(DATA))
    flipped = Y.copy()
    flipped[outside] ^= 1
    a, b = (train_many(X, y, X_TEST, model, procedure, **options) for y in (Y, flipped))
    np.testing.assert_array_equal(a.scores, b.scores)
    np.testing.assert_array_equal(a.thresholds, b.thresholds)


def test_rows_of_one_group_stay_together():
    groups = np.random.default_rng(1).integers(0, 200, 1000)
    data = Problem.encode(X, Y, X_TEST, [f"id{g}" for g in groups]).data
    rows, held_out = Job(Settings(protocol="resampled")).split(data)
    rest = np.setdiff1d(np.arange(1000), [*rows, *held_out])
    parts = [set(groups[part]) for part in (rows, held_out, rest)]
    assert all(parts) and sum(map(len, parts)) == len(set(groups))
    assert train_many(X, Y, X_TEST, groups=groups, **SMALL).scores.shape == (3, 500)


def test_groups_may_hold_both_labels():
    pairs = np.arange(40) // 2
    options = {"groups": pairs, "protocol": "resampled", "n_models": 2}
    models = train_many(
        np.arange(40)[:, None] % 2, np.arange(40) % 2, [[0], [1]], "lightgbm", **options
    )
    assert models.decisions.tolist() == [[0, 1], [0, 1]]


def test_fixing_every_source_gives_one_model_and_each_source_matters():
    sources = {"rows", "split", "init", "order"}
    for free in (None, *sorted(sources)):
        models = train_many(X, Y, X_TEST, protocol="resampled", fixed=sources - {free}, **SMALL)
        assert (np.ptp(models.scores, axis=0).max() > 1e-5) == (free is not None)


@FAMILIES
def test_tuning_keeps_the_trial_with_the_least_validation_loss(model):
    from rashomon_lab.procedures import split

    options = {"n_models": 2, "n_trials": 4} | (SHORT if model == "mlp" else {})
    models = train_many(X, Y, X_TEST, model, "tune", **options)
    problem = Problem.encode(X, Y, X_TEST)
    jobs = [job for stack in plan(Settings(model, "tune", **options)) for job in stack]
    assert len({job.settings.learning_rate for job in jobs}) == 8
    for run in range(2):
        fits = [split.fit(problem.data, [job])[0] for job in jobs if job.run == run]
        best = min(fits, key=lambda fit: fit.validation_loss)
        np.testing.assert_allclose(models.scores[run], best.predict(problem.X_test), atol=1e-4)


@FAMILIES
def test_an_ensemble_averages_members_that_no_other_run_has(model):
    from rashomon_lab.procedures import split

    models = train_many(X, Y, X_TEST, model, ensemble=3, n_models=3, **SIZES[model])
    problem, settings = Problem.encode(X, Y, X_TEST), Settings(model, **SIZES[model])
    fits = split.fit(problem.data, [Job(settings, 1, member) for member in range(3)])
    members = np.array([fit.predict(problem.X_test) for fit in fits])
    np.testing.assert_allclose(models.scores[1], members.mean(0), atol=1e-6)
    np.testing.assert_array_equal(models.votes[1], (members > 0.5).sum(0))
    assert (models.thresholds == 0.5).all()
    assert len({member.loss for run in models.validation for member in run}) == 9
    own = [thresholds.max_accuracy(fit.validation_scores, fit.validation_labels) for fit in fits]
    assert models.with_thresholds(thresholds.max_accuracy).thresholds[1] == np.mean(own)


def test_thresholds_come_from_validation_rows_and_decide_strictly():
    models = train_many(X, Y, X_TEST, "lightgbm", n_models=3, **SIZES["lightgbm"])
    for scores, labels, t in zip(
        models.validation_scores, models.validation_labels, models.thresholds, strict=True
    ):
        best = max(((scores > c) == labels).sum() for c in np.arange(101) / 100)
        assert len(labels) == 200 and ((scores > t) == labels).sum() == best
    assert not models.with_thresholds(models.scores.max(1)).decisions.any()
    np.testing.assert_array_equal(
        models.subset([False, True, True]).decisions, models.decisions[1:]
    )


def test_plain_arithmetic_on_decisions_cannot_overflow():
    models = ModelSet(np.arange(400)[:, None] / 400, np.full(400, 0.5))
    k, m = sum(models.decisions), len(models)
    assert (2 * k * (m - k)).tolist() == [2 * 199 * 201]


def test_a_plain_call_writes_nothing_and_loads_one_family(tmp_path):
    code = """if True:
        import sys, rashomon_lab
        assert not {"torch", "lightgbm", "pandas"} & set(sys.modules)
        rashomon_lab.train_many([[k] for k in range(20)], [0, 1] * 10, [[3]], "lightgbm")
        assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())


def test_a_diverged_run_is_an_error():
    with pytest.raises(FloatingPointError, match="diverged"):
        train_many(X, Y, X_TEST, learning_rate=1e30, **SMALL)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"n_model": 3}, "Did you mean 'n_models'"),
        ({"loss": "hinge"}, "loss='hinge' is not one of"),
        ({"epochs": 2.5}, "epochs=2.5, but it must be a whole number"),
        ({"s": "1e-3"}, "s='1e-3', but it must be a number"),
        ({"device": "gpu"}, "device='gpu' is unknown"),
        ({"device": "cuda:99"}, "was asked for"),
        ({"without": ["luck"]}, "parts of procedure 'split'"),
        ({"model": "lightgbm", "hidden": 8}, "hidden would have no effect on lightgbm"),
        ({"n_estimators": 5, "n_trials": 3}, "n_estimators, n_trials would have no effect"),
        ({"loss": "brier", "s": 2}, "s would have no effect.*loss='brier'"),
        ({"procedure": "tune", "learning_rate": 0.1}, "learning_rate would have no effect"),
        ({"procedure": "logistic", "class_weight": "balanced"}, "class_weight would have no"),
        ({"procedure": "steady", "epochs": 3}, "epochs would have no effect"),
        ({"procedure": "whole"}, "procedure='whole' is not one of"),
        ({"X": pd.DataFrame(X), "y": pd.Series(Y)[::-1]}, "index"),
        ({"y": Y + 1}, "only 0 and 1"),
        ({"y": Y[:-1]}, r"y has shape \(999,\)"),
        ({"y": Y * 0}, "Class 1 has 0 rows"),
        ({"X": X * 1e300}, "too large to scale"),
        ({"X_test": X_TEST[:, :3]}, "X has 3 features"),
        ({"X": pd.DataFrame(X).assign(a=np.inf)}, "Column 'a' holds infinity"),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train_many(**{"X": X, "y": Y, "X_test": X_TEST, **changes})

"""The steady procedure, against closed forms, scikit-learn and tables with a known answer."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from rashomon_lab import metrics, train_many
from rashomon_lab.encoding import Encoder
from rashomon_lab.losses import sigmoid
from rashomon_lab.procedures import settings_of, steady
from rashomon_lab.procedures.steady import additive, booster
from rashomon_lab.procedures.steady.choice import Labels, between, calibrate, plainest, supported
from rashomon_lab.procedures.steady.features import Features
from rashomon_lab.procedures.steady.ramps import Ramps
from rashomon_lab.procedures.steady.recipe import RECIPE
from rashomon_lab.sampling import Data, Job
from rashomon_lab.settings import Settings
from rashomon_lab.training import fit_one
from rashomon_lab.training.problem import checked_data

both_families = pytest.mark.parametrize("model", ["mlp", "lightgbm"])


def table(logit, n=1500, columns=5, seed=0):
    """Rows, labels and true probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, columns)).astype(np.float32)
    truth = sigmoid(logit(X))
    return X, (rng.random(n) < truth).astype(np.int8), truth


def linear(X):
    return X[:, 0] - 0.7 * X[:, 1] - 0.5


def product(X):
    return 4 * X[:, 0] * X[:, 1]


def fit(X, y, model, groups=None, **settings):
    return fit_one(
        checked_data(X, y, groups), settings_of(model=model, procedure="steady", **settings)
    )


def test_ramps_by_hand():
    X = np.tile(np.array([[0, 5, 0], [1, 5, 1], [3, 5, 1]], dtype=np.float32), (10, 1))
    heights = Ramps.of(X).heights(np.array([[0.5, 9, 1], [2, 9, 0], [99, 9, -4]]))
    assert heights.tolist() == [[0.5, 1, 1], [0, 0.5, 1], [1, 0, 0]]


def test_a_spike_does_not_take_all_the_knots():
    column = np.append(np.zeros(9500), np.arange(1, 501)).astype(np.float32)
    assert (Ramps.of(column[:, None]).low > 0).sum() >= 6


def test_the_encoder_says_where_it_put_each_category():
    rng = np.random.default_rng(0)
    levels = {"a": "wxyz", "flag": "ny", "b": "pqr", "c": "ijklm"}
    frame = pd.DataFrame({name: rng.choice(list(own), 300) for name, own in levels.items()})
    frame.insert(3, "amount", rng.normal(size=300))
    assert Encoder().fit(frame).blocks_ == [slice(0, 3), slice(4, 6), slice(7, 11)]


def test_the_sums_are_a_straight_line_and_the_first_level():
    rng = np.random.default_rng(0)
    level, amount = rng.integers(4, size=600), rng.integers(5, size=600) ** 2
    X = np.column_stack([amount, np.eye(4)[level, 1:]]).astype(np.float32)
    sums = Features.of(Ramps.of(X), X, [slice(1, 4)])(X)[-2:]
    for found, expected in zip(sums, (amount, level > 0), strict=True):
        assert np.corrcoef(found, expected)[0, 1] == pytest.approx(1)
        assert found.mean() == pytest.approx(0, abs=1e-5)


def test_a_start_does_not_depend_on_what_levels_are_called():
    rng = np.random.default_rng(0)
    level = rng.integers(8, size=(600, 3))
    y, scores = rng.logistic(0.3 * level.sum(1) - 3) > 0, []
    for names in ("abcdefgh", "fchadgbe"):
        X = pd.DataFrame(np.array(list(names))[level])
        data = Encoder().fit(X).data(Data(X, y))
        scores.append(steady.start(data, Job(Settings(procedure="steady"))).start[0])
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)


def test_each_stage_of_a_pilot_draws_new_random_cuts(monkeypatch):
    X, y, _ = table(product, n=600, columns=2)
    roots, advance = [], booster._advance

    def watched(trees, *arguments):
        done, added = trees.current_iteration(), advance(trees, *arguments)
        if trees.params.get("extra_trees"):
            roots.append(trees.dump_model()["tree_info"][done]["tree_structure"]["threshold"])
        return added

    monkeypatch.setattr(booster, "_advance", watched)
    fit(X, y, "lightgbm")
    assert len(set(roots)) > 4  # two pilots that replayed their cuts on two columns could reach 4


def test_held_out_scores_find_nothing_in_noise():
    tables = (table(lambda X: np.full(len(X), -3.5), 3000, 20, seed) for seed in range(6))
    fits = [fit(X, y, "lightgbm") for X, y, _ in tables]
    assert np.mean([metrics.auc(f.validation_scores, f.validation_labels) for f in fits]) < 0.56


def test_plainest_interpolates_to_the_limit():
    assert plainest([1.4, 1.2, 1.0, 1.1], 0.1) == pytest.approx(1.5)
    assert plainest([1.05, 1.0], 0.1) == 0
    assert plainest([1.4, 1.2, 1.0, 1.1], 0) == 2
    assert between(np.array([0, 10, 30]), 1.5) == 20


def test_the_chosen_strength_never_jumps():
    gains = np.linspace(0, 0.05, 2001)
    chosen = [supported([0.15, 0.15 - gain], 5000, np.inf) for gain in gains]
    assert chosen[0] == chosen[100] == 0
    assert chosen[-1] > 0.9
    assert np.abs(np.diff(chosen)).max() < 0.02


def test_a_budget_limits_what_is_passed_over():
    assert supported([0.2, 0.195], 10_000, budget=np.inf) == 0
    assert supported([0.2, 0.195], 10_000, budget=0.002) == pytest.approx(1 - 0.0005 / 0.005)
    assert supported([0.2, 0.195, 0.196], 10_000, budget=0) == 1


def test_calibration_matches_logistic_regression():
    X, y, _ = table(linear, n=20_000)
    oracle = LogisticRegression(C=1e9).fit(X[:, :1], y)
    expected = (oracle.coef_[0, 0], oracle.intercept_[0])
    assert calibrate(X[:, 0], Labels(y)) == pytest.approx(expected, abs=2e-3)
    assert calibrate(-X[:, 0], Labels(y))[0] == 0
    intercept = calibrate(X[:, 0], Labels(y), slope=3)[1]
    assert sigmoid(3 * X[:, 0] + intercept).mean() == pytest.approx(y.mean(), abs=1e-3)


@pytest.mark.parametrize(
    ("share", "effect", "base"), [(0.03, 3, -2.6), (0.005, 6, -5), (0.02, 8, -5)]
)
def test_calibration_settles_when_a_few_rows_stand_far_out(share, effect, base):
    rng = np.random.default_rng(0)
    x = (rng.random(20_000) < share) + 0.03 * rng.normal(size=20_000)
    y = rng.logistic(effect * x + base) > 0
    oracle = LogisticRegression(C=1e9, tol=1e-9).fit(x[:, None], y)
    expected = oracle.coef_[0, 0], oracle.intercept_[0]
    assert calibrate(x, Labels(y)) == pytest.approx(expected, rel=0.02)


def test_newton_steps_reach_ridge_regression_with_and_without_a_fold():
    X, y, _ = table(linear)
    design = np.vstack([X.T, np.ones(len(y), dtype=np.float32)])
    slices, penalties, weights = [slice(0, 300), slice(300, 1500)], np.full(5, 20.0), np.zeros(6)
    for _ in range(6):
        systems = additive._systems(design, Labels(y), weights, slices)
        weights = additive._solve(systems[0], penalties)
    for system, rows, error in ((systems[0], slice(None), 1e-3), (systems[1], slices[1], 5e-3)):
        oracle = LogisticRegression(C=1 / 20, tol=1e-8).fit(X[rows].astype(float), y[rows])
        expected = [*oracle.coef_[0], oracle.intercept_[0]]
        assert additive._solve(system, penalties) == pytest.approx(expected, abs=error)


@both_families
@pytest.mark.parametrize(("logit", "interacts"), [(linear, False), (product, True)])
def test_interactions_enter_only_where_they_exist(model, logit, interacts):
    X, y, _ = table(logit)
    X_new, _, truth = table(logit, seed=1)
    fitted = fit(X, y, model)
    assert (fitted.model.strength > 0) == interacts
    assert np.mean((fitted.predict(X_new) - truth) ** 2) < (0.025 if interacts else 0.006)


@both_families
def test_it_is_steadier_than_the_standard_and_as_accurate(model):
    X, y, _ = table(linear, n=2000, columns=15)
    X_new, y_new, _ = table(linear, n=4000, columns=15, seed=1)
    found = {}
    for procedure in ("split", "steady"):
        models = train_many(X, y, X_new, model, procedure, protocol="resampled", n_models=5)
        found[procedure] = metrics.summary(models.scores, models.decisions, y_new)
    assert found["steady"]["unbiased"] < found["split"]["unbiased"] / 1.5
    assert found["steady"]["accuracy"] > found["split"]["accuracy"]
    assert found["steady"]["brier"] < found["split"]["brier"]
    assert (models.thresholds == 0.5).all()


@both_families
def test_a_rare_class_is_still_found(model):
    X, y, _ = table(lambda X: 3 * X[:, 0] - 6.5, n=3000)
    X_new, y_new, truth = table(lambda X: 3 * X[:, 0] - 6.5, n=20_000, seed=1)
    found = fit(X, y, model).predict(X_new) > 0.5
    assert found[y_new == 1].mean() > 0.75 * (truth > 0.5)[y_new == 1].mean()


@both_families
@pytest.mark.parametrize(("share", "effect", "base"), [(0.03, 3.3, -2.6), (0.005, 7, -5)])
def test_people_with_a_rare_telling_flag_get_their_observed_rate(model, share, effect, base):
    rng = np.random.default_rng(0)
    flag = rng.random(20_000) < share
    X = np.column_stack([flag, rng.normal(size=(20_000, 5))]).astype(np.float32)
    y = rng.logistic(effect * flag + base) > 0
    scores = fit(X, y, model, without=["lean"]).predict(X[flag])
    assert scores.mean() == pytest.approx(y[flag].mean(), abs=2 * y[flag].std() / flag.sum() ** 0.5)


def test_chance_clusters_of_a_rare_class_make_no_steps():
    for seed in range(10):
        X, y, _ = table(lambda X: np.full(len(X), -3.5), n=400, columns=6, seed=seed)
        assert fit(X, y, "lightgbm").predict(X).max() < 0.3


@both_families
def test_the_lean_moves_decisions_and_leaves_low_scores_calibrated(model):
    X, y, _ = table(lambda X: 1.5 * X[:, 0] - 4, n=8000)
    leaning, plain = (fit(X, y, model, without=parts).predict(X) for parts in ((), ("lean",)))
    assert (leaning > 0.5).sum() > (plain > 0.5).sum()
    assert leaning[plain < 0.05] == pytest.approx(plain[plain < 0.05], rel=0.002)


def test_relevance_comes_from_a_settled_fit_when_a_rare_level_is_strong(monkeypatch):
    rng = np.random.default_rng(0)
    X = (rng.random((20_000, 3)) < [0.03, 0.3, 0.5]).astype(np.float32)
    y = rng.logistic(X @ [3, 0.5, 0] - 2.6) > 0
    seen, freedom = [], additive._freedom
    monkeypatch.setattr(additive, "_freedom", lambda *a: seen.append(a[1]) or freedom(*a))
    features = Features.of(Ramps.of(X), X, [])
    halves = [slice(0, 10_000), slice(10_000, None)]
    additive.fit_additive(features, features(X), Labels(y), halves, RECIPE)
    oracle = LogisticRegression(C=1 / RECIPE.first_penalty, tol=1e-8).fit(features(X).T, y)
    assert seen[0] == pytest.approx(oracle.coef_[0], abs=0.05)


@both_families
def test_a_run_sees_no_row_outside_its_half(model):
    X, y, _ = table(product, n=800)
    job = Job(Settings(model=model, procedure="steady", protocol="resampled"), run=3)
    others = np.setdiff1d(np.arange(len(y)), job.rows(Data(X, y)))
    X_changed, y_changed = X.copy(), y.copy()
    X_changed[others], y_changed[others] = 7, 1 - y[others]
    first, second = (steady.fit(Data(*rows), [job])[0] for rows in ((X, y), (X_changed, y_changed)))
    assert np.array_equal(first.predict(X), second.predict(X))


@both_families
def test_copies_in_one_group_do_not_pass_for_interactions(model):
    X, y, _ = table(lambda X: np.zeros(len(X)), n=150)
    X, y, groups = X.repeat(8, 0), y.repeat(8), np.arange(150).repeat(8)
    assert fit(X, y, model).model.strength > 0
    assert fit(X, y, model, groups).model.strength == 0


@both_families
def test_a_fit_pickles_and_scores_each_row_alone(model, monkeypatch):
    X, y, _ = table(product, n=600)
    fitted = fit(X, y, model)
    scores = fitted.predict(X)
    monkeypatch.setattr(steady.model, "_BLOCK", 77)
    assert pickle.loads(pickle.dumps(fitted)).predict(X) == pytest.approx(scores, abs=1e-6)
    assert fitted.predict(X[5:6]) == pytest.approx(scores[5:6], abs=1e-6)
    assert fitted.predict(X[:0]).shape == (0,)


@both_families
@pytest.mark.filterwarnings("error")
def test_awkward_tables(model):
    X, y, _ = table(linear, n=200)
    for constant in (0, 1):  # the encoder turns any constant into 0
        scores = fit(np.full_like(X, constant), y, model).predict(X)
        assert scores == pytest.approx(y.mean(), abs=0.02)
    assert np.isfinite(fit(X[:4], np.array([0, 1, 0, 1]), model).predict(X)).all()
    leaked = np.column_stack([X, y, y]).astype(np.float32)
    assert ((fit(leaked, y, model).predict(leaked) > 0.5) == y).all()


def test_a_very_wide_table_keeps_the_ramps_that_matter(monkeypatch):
    monkeypatch.setattr(additive, "MOST_RAMPS", 20)
    X, y, _ = table(lambda X: 3 * X[:, 77], n=400, columns=100)
    start = fit(X, y, "lightgbm").model.terms[0][1]
    assert len(start.weights) == 20
    assert start.ramps.columns[np.argmax(start.weights)] == 77


@pytest.mark.parametrize("part", steady.PARTS)
def test_each_part_can_be_left_out(part):
    X, y, _ = table(lambda X: product(X) + 3 * (np.abs(X[:, 2] - 0.3) < 0.1) + X[:, 3] - 1)
    whole, ablated = (fit(X, y, "lightgbm", without=parts).predict(X) for parts in ((), (part,)))
    assert np.abs(whole - ablated).max() > 1e-3


def test_a_setting_without_effect_is_refused():
    X, y, _ = table(linear, n=100)
    with pytest.raises(ValueError, match="hidden, loss would have no effect"):
        train_many(X, y, X, procedure="steady", loss="tilted", hidden=8)


@both_families
def test_a_separable_curved_boundary_is_not_shrunk_away(model):
    (X, y, _), (X_new, y_new, _) = (
        table(lambda X: 30 * np.tanh((X**2).sum(1) - 9.3), 2000, 10, seed) for seed in (0, 1)
    )
    assert ((fit(X, y, model).predict(X_new) > 0.5) == y_new).mean() > 0.94


def test_the_booster_keeps_sharp_corners():
    def corners(X):
        return 6 * np.sign(np.sin(2 * X[:, 0]) * X[:, 1]) + X[:, 2]

    (X, y, _), (X_new, y_new, _) = (table(corners, seed=seed) for seed in (0, 1))
    assert ((fit(X, y, "lightgbm").predict(X_new) > 0.5) == y_new).mean() > 0.95


@both_families
def test_the_terms_give_the_logits_on_which_the_intercept_was_set(model):
    X, y, _ = table(lambda X: product(X) + 2 * (X[:, 2] > 0.3) - 2)
    X = np.column_stack([X, np.eye(3)[np.arange(len(y)) % 3, 1:]]).astype(np.float32)
    fitted = fit(X, y, model, without=["lean"])
    assert fitted.model.strength > 0
    assert fitted.predict(X).mean() == pytest.approx(y.mean(), abs=1e-3)


def test_the_network_drops_inputs_that_its_pilots_did_not_use():
    (X, y, _), (X_new, _, truth) = (table(product, 3000, 12, seed) for seed in (0, 1))
    fits = [fit(X, y, "mlp", without=parts) for parts in ((), ("focus",))]
    inputs = [len(f.model.terms[-1][1].features.parts) for f in fits]
    assert inputs[0] < 0.75 * inputs[1]
    whole, ablated = (np.mean((f.predict(X_new) - truth) ** 2) for f in fits)
    assert whole < ablated


def test_the_booster_learns_a_rule_on_first_levels():
    level = np.random.default_rng(0).integers(5, size=(3000, 6))
    X = np.eye(5, dtype=np.float32)[level, 1:].reshape(3000, -1)
    y = (level[:, 0] == 0) != (level[:, 1] == 0)
    assert ((fit(X[:600], y[:600], "lightgbm").predict(X[600:]) > 0.5) == y[600:]).mean() > 0.995


def test_the_booster_keeps_a_small_gain_that_the_standard_one_would_find():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(12, size=(30_000, 2)), rng.normal(size=30_000)])
    truth = sigmoid(0.5 * rng.normal(size=(12, 12))[tuple(X[:, :2].astype(int).T)] + X[:, 2])
    X, y = X.astype(np.float32), rng.random(30_000) < truth
    standard = fit_one(Data(X[:15_000], y[:15_000]), Settings(model="lightgbm"))
    errors = [
        np.mean((f.predict(X[15_000:]) - truth[15_000:]) ** 2)
        for f in (fit(X[:15_000], y[:15_000], "lightgbm"), standard)
    ]
    assert errors[0] < errors[1] + 0.002

"""A steady classifier's row weights and explanations, on tables with a known answer."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from rashomon_lab import SteadyClassifier, plots
from rashomon_lab.procedures import steady
from rashomon_lab.procedures.steady import additive
from rashomon_lab.procedures.steady.choice import Labels, calibrate
from rashomon_lab.sampling import Data, Job
from rashomon_lab.settings import Settings

both_families = pytest.mark.parametrize("model", ["mlp", "lightgbm"])


def people(n=1500, seed=0):
    """A column of every kind, with an interaction and a step."""
    rng = np.random.default_rng(seed)
    a, b, noise, gappy = rng.normal(size=(4, n))
    colour, shop = rng.integers(3, size=n), rng.integers(40, size=n)
    X = pd.DataFrame({"a": a, "same": "x", "colour": np.array(["r", "g", "b"])[colour], "b": b})
    X["shop"], X["noise"] = [f"s{k}" for k in shop], noise
    X["gappy"] = np.where(gappy > 1, np.nan, gappy)
    X["size"] = pd.Categorical.from_codes(rng.integers(3, size=n), list("SML"), ordered=True)
    truth = 3 * a * b + 2 * (colour == 2) * np.sign(a) + 2 * (shop % 2) + 2 * (gappy > 0.2) - 2
    return X.set_axis(np.arange(n)[::-1] + 7), rng.logistic(truth) > 0


@both_families
def test_shares_and_the_baseline_add_up_to_the_logit(model):
    (X, y), new = people(), people(200, seed=1)[0]
    fitted = pickle.loads(pickle.dumps(SteadyClassifier(model).fit(X, y)))
    assert fitted.model_.model.strength > 0
    shares = fitted.explain(new)
    assert shares.index.equals(new.index) and shares.columns.equals(new.columns)
    expected = logit(fitted.predict_proba(new)[:, 1])
    assert (shares.sum(axis=1) + fitted.baseline_).to_numpy() == pytest.approx(expected, abs=1e-4)
    size = shares.abs().mean()
    assert size["same"] == 0
    assert size[["a", "b", "shop", "gappy"]].min() > 3 * size[["noise", "size"]].max()
    assert fitted.explain(new[3:4]).to_numpy() == pytest.approx(shares[3:4].to_numpy())
    assert fitted.explain(new[:0]).shape == (0, 8)


@both_families
def test_an_additive_truth_is_recovered_column_by_column(model):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, size=(8000, 3))
    parts = np.column_stack([X[:, 0], np.abs(X[:, 1]) - 1, 0 * X[:, 2]])
    fitted = SteadyClassifier(model).fit(X, rng.logistic(parts.sum(1) - 1) > 0)
    errors = np.abs(fitted.explain(X) - parts).mean()
    assert (errors < [0.2, 0.25, 0.04]).all()  # the start shrinks each curve
    assert fitted.baseline_ == pytest.approx(-1, abs=0.12)


def test_a_networks_shares_are_its_integrated_gradients():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 3)).astype(np.float32)
    y = rng.logistic(4 * X[:, 0] * X[:, 1]) > 0
    layer = SteadyClassifier("mlp").fit(X, y).model_.terms[-1][1]
    centred, columns = layer.features.centred(X[:1]), layer.features.ramps.columns
    way = centred * np.linspace(0, 1, 2001)
    for column in range(3):
        nudge = 0.005 * centred * (columns == column)[:, None]
        up, down = (
            layer.network.logits((layer.features.mixing @ (way + s * nudge)).T) for s in (1, -1)
        )
        assert layer.shares(X[:1])[0, column] == pytest.approx((up - down).mean() / 0.01, abs=0.01)


def test_a_columns_curve_joins_its_mean_shares():
    values = pd.Series([1, 1, 3, np.nan], name="age")
    gap, line = plots.column_curve(values, pd.Series([1, 2, 5, -1])).lines
    assert line.get_xydata().tolist() == [[1, 1.5], [3, 5]]
    assert gap.get_ydata()[0] == -1
    ax = plots.column_curve(pd.Series(["$a^$", None, "$a^$"]), pd.Series([4, 1, 2]))
    ax.figure.canvas.draw()
    assert list(ax.lines[0].get_ydata()) == [1, 3]


def test_weighted_newton_steps_and_calibration_match_scikit_learn():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 2)).astype(np.float32)
    y = rng.logistic(X[:, 0]) > 0
    labels = Labels.of(y, np.exp(X[:, 1] * y))
    assert labels.size == pytest.approx(labels.weights @ labels.weights, rel=1e-4)
    design, weights = np.vstack([X.T, np.ones(5000, dtype=np.float32)]), np.zeros(3)
    for _ in range(6):
        system = additive._systems(design, labels, weights, [slice(99), slice(99, None)])[0]
        weights = additive._solve(system, np.full(2, 20.0))
    oracle = LogisticRegression(C=1 / 20, tol=1e-8).fit(X.astype(float), y, labels.weights)
    assert weights == pytest.approx([*oracle.coef_[0], *oracle.intercept_], abs=2e-3)
    oracle = LogisticRegression(C=1e9).fit(X[:, :1], y, labels.weights)
    assert calibrate(X[:, 0], labels) == pytest.approx(
        [*oracle.coef_[0], *oracle.intercept_], abs=0.01
    )


@both_families
@pytest.mark.parametrize("truth", [lambda a, b: 2 * a - b, lambda a, b: 4 * a * b])
def test_the_heavy_rows_decide(model, truth):
    rng = np.random.default_rng(0)
    X, heavy = rng.normal(size=(3000, 3)), np.arange(3000) < 1200
    logits = truth(X[:, 0], X[:, 1])
    y = rng.logistic(np.where(heavy, logits, -logits)) > 0
    fitted = SteadyClassifier(model).fit(X, y, sample_weight=np.where(heavy, 100, 1))
    assert np.mean((fitted.predict_proba(X)[:, 1] - expit(logits)) ** 2) < 0.025


@both_families
def test_class_weights_move_the_logit_by_their_log(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 2))
    y = rng.logistic(X[:, 0] - 2) > 0
    scores = SteadyClassifier(model, class_weight={0: 1, 1: np.e**2}).fit(X, y).predict_proba(X)
    assert np.abs(scores[:, 1] - expit(X[:, 0])).mean() < 0.03


def test_the_validation_weights_belong_to_the_validation_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 2)).astype(np.float32), rng.integers(2, size=300)
    data = Data(X, y, weights=(0.5 + y) * (np.arange(300) > 20))
    (fit,) = steady.fit(data, [Job(Settings("lightgbm", "steady"))])
    assert fit.validation_weights.tolist() == (0.5 + fit.validation_labels).tolist()

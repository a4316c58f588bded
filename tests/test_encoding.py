"""The encoder against hand-worked cases and scikit-learn's own transformers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from rashomon_lab import SteadyClassifier, metrics, train_many
from rashomon_lab.datasets import load
from rashomon_lab.encoding import Encoder
from rashomon_lab.encoding.levels import Rates
from rashomon_lab.sampling import Data, Job
from rashomon_lab.settings import Settings


def test_a_small_table_by_hand():
    train = pd.DataFrame({"n": [1, 3, None], "text": ["b", "a", None], "same": [0.1] * 3})
    encoder = Encoder().fit(train)
    assert list(encoder.get_feature_names_out()) == [
        "n",
        "n is missing",
        "text=a",
        "text=b",
        "same",
    ]
    expected = [[-1, 0, 0, 1, 0], [1, 0, 1, 0, 0], [0, 1, 0, 0, 0]]
    np.testing.assert_allclose(encoder.transform(train), expected, atol=1e-9)
    np.testing.assert_array_equal(encoder.transform(train.iloc[:, ::-1]), encoder.transform(train))
    np.testing.assert_array_equal(Encoder().fit_transform(train.values), encoder.transform(train))


def test_adult_matches_scikit_learn():
    X = load("adult").X[:5000].drop(columns="native-country")
    encoded = Encoder(15).fit_transform(X)
    expected = [
        OneHotEncoder(drop="first", max_categories=17, sparse_output=False).fit_transform(X[[name]])
        if X[name].dtype == "category"
        else StandardScaler().fit_transform(X[[name]])
        for name in X
    ]
    np.testing.assert_allclose(Encoder(17).fit_transform(X), np.hstack(expected), atol=1e-6)
    assert encoded.shape[1] == np.hstack(expected).shape[1] - 1  # education has 16 levels


def test_new_levels_join_the_rare_ones_or_else_the_commonest():
    train, new = pd.DataFrame({"c": list("aabbbcd")}), pd.DataFrame({"c": list("zbd")})
    assert Encoder(3).fit(train).transform(new).tolist() == [[0, 1], [1, 0], [0, 1]]
    assert Encoder(9).fit(train).transform(new).tolist() == [[1, 0, 0], [1, 0, 0], [0, 0, 1]]


def test_a_column_keeps_its_training_kind_whatever_new_rows_look_like():
    encoder = Encoder().fit(pd.DataFrame({"code": ["1", "2", "x"], "n": [0, 2, 4]}))
    new = pd.DataFrame({"code": [2.0], "n": [None]})
    assert encoder.transform(new).tolist() == [[1, 0, 0]]
    with pytest.raises(ValueError, match="Column 'n' holds numbers"):
        encoder.transform(pd.DataFrame({"code": ["1"], "n": ["many"]}))
    with pytest.raises(ValueError, match=r"lacks the columns \['n'\]"):
        encoder.transform(new[["code"]])


def test_dates_and_nullable_columns_are_numbers():
    table = pd.DataFrame(
        {
            "day": pd.to_datetime(["2020-01-01", "2020-01-03", None]),
            "count": pd.array([5, 7, None], dtype="Int64"),
            "flag": [False, True, None],
        }
    )
    assert Encoder().fit_transform(table).tolist() == [[-1, 0] * 3, [1, 0] * 3, [0, 1] * 3]


@parametrize_with_checks([Encoder(), Encoder(15)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_an_ordered_category_keeps_its_order():
    sizes = pd.Categorical(["M", "S", "XL", "L"], ["S", "M", "L", "XL"], ordered=True)
    encoder = Encoder().fit(frame := pd.DataFrame({"size": sizes}))
    assert list(encoder.get_feature_names_out()) == ["size=M", "size=L", "size=XL", "size in order"]
    assert encoder.transform(frame)[:, -1].argsort().tolist() == [1, 0, 3, 2]


@pytest.mark.parametrize("code", [-999, 999_999_999, 1e15])
@pytest.mark.parametrize("share", [0.001, 0.1, 0.6])
@pytest.mark.parametrize("discrete", [False, True])
def test_a_missing_value_code_leaves_the_other_values_their_spread(code, share, discrete):
    rng = np.random.default_rng(0)
    x = rng.integers(1, 6, 3000) if discrete else rng.normal(size=3000)
    coded = np.arange(3000) < 3000 * share
    encoder = Encoder().fit(X := np.where(coded, code, x)[:, None])
    encoded = encoder.transform(X)
    assert np.corrcoef(encoded[~coded, 0], x[~coded])[0, 1] > 0.9999
    assert encoded[~coded, 0].std() > 0.15
    assert np.abs(encoder.transform([[1e30]])).max() < 10  # a new row cannot run away either
    if share > 0.005:
        assert encoded[coded, 1].all() and encoded[~coded, 1].mean() < 0.002


def test_a_long_tail_keeps_its_order():
    x = np.sort(np.random.default_rng(0).lognormal(0, 3, 500))
    assert (np.diff(Encoder().fit_transform(x[:, None])[:, 0]) > 0).all()


def test_rates_by_hand():
    """Levels with 3 of 4 and 0 of 4 positive: within 1/8, between 1/4, so one average row."""
    X, y = np.repeat([[0.0], [1.0]], 4, axis=0), np.array([1, 1, 1, 0, 0, 0, 0, 0])
    rates, held_out = Rates.learn(X, y, [0], np.arange(8), np.arange(8) % 2)

    def odds(positives, rows, base):
        rate = (positives + base) / (rows + 1)
        return np.log(rate / (1 - rate) * (1 - base) / base)

    new = rates(np.array([[0.0], [1.0], [-1.0], [7.0]]))
    assert new[:, 0] == pytest.approx([odds(3, 4, 3.5 / 9), odds(0, 4, 3.5 / 9), 0, 0])
    assert held_out[:2, 0] == pytest.approx([odds(1, 2, 1.5 / 5), odds(2, 2, 2.5 / 5)])


def occupations(n, levels, spread=2.0):
    rng = np.random.default_rng(0)
    job, x = rng.integers(levels, size=n), rng.normal(size=n)
    logit = rng.normal(0, spread, levels)[job] + x / 2
    frame = pd.DataFrame({"job": [f"job {k}" for k in job], "x": x})
    return frame, (rng.logistic(logit) > 0).astype(int), logit


@pytest.mark.parametrize(
    "settings",
    [{"model": m, "procedure": p} for m in ("mlp", "lightgbm") for p in ("split", "steady")],
    ids=str,
)
def test_hundreds_of_levels_are_learnt_without_a_column_for_each(settings):
    X, y, truth = occupations(9000, 300)
    assert Encoder().fit_transform(X).shape[1] == 16
    scores = train_many(X[:7000], y[:7000], X[7000:], n_models=1, **settings).scores[0]
    assert metrics.auc(scores, y[7000:]) > metrics.auc(truth[7000:], y[7000:]) - 0.04


def test_the_papers_encoding_pools_them_and_a_pipeline_does_not():
    X, y, _ = occupations(9000, 300)
    pooled = train_many(X[:7000], y[:7000], X[7000:], "lightgbm", n_models=1, max_categories=15)
    pipeline = make_pipeline(Encoder(), LogisticRegression()).fit(X[:7000], y[:7000])
    assert metrics.auc(pooled.scores[0], y[7000:]) < 0.65
    assert metrics.auc(pipeline.predict_proba(X[7000:])[:, 1], y[7000:]) > 0.82


def test_levels_that_say_nothing_are_not_memorised():
    X, y, truth = occupations(3000, 1000, spread=0)
    model = SteadyClassifier("lightgbm").fit(X[:2000], y[:2000])
    for rows in (slice(2000), slice(2000, None)):
        found = metrics.auc(model.predict_proba(X[rows])[:, 1], y[rows])
        assert found == pytest.approx(metrics.auc(truth[rows], y[rows]), abs=0.04)


def test_one_rare_level_that_drives_a_rare_class_is_found():
    rng = np.random.default_rng(0)
    shop = rng.integers(100, size=8000)
    y = rng.random(8000) < np.where(shop == 57, 0.8, 0.02)
    model = SteadyClassifier("lightgbm").fit(pd.DataFrame({"shop": [f"s{k}" for k in shop]}), y)
    scores = model.predict_proba(pd.DataFrame({"shop": ["s57", "s3"]}))[:, 1]
    assert scores == pytest.approx([0.8, 0.02], abs=0.15)


def test_a_runs_rates_ignore_the_labels_outside_its_half():
    X, y, _ = occupations(1000, 60)
    outside = np.setdiff1d(np.arange(1000), Job(Settings(protocol="resampled")).rows(Data(X, y)))
    flipped = np.where(np.isin(np.arange(1000), outside), 1 - y, y)
    options = {"model": "lightgbm", "protocol": "resampled", "n_models": 1}
    first, second = (train_many(X, labels, X, **options).scores for labels in (y, flipped))
    np.testing.assert_array_equal(first, second)

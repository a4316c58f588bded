"""Anyone's classifier and anyone's loss go through the same fit as ours."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from user_files import loans

from rashomon_lab import ThresholdClassifier, losses, thresholds, train_many
from rashomon_lab.sampling import Data, Job
from rashomon_lab.settings import Settings

FRAME = loans(600)
X, Y, X_TEST = FRAME[:400], (FRAME.default[:400] == "yes").to_numpy(int), FRAME[400:]
COLUMNS = make_column_transformer((OneHotEncoder(), ["city"]), (StandardScaler(), ["age", "share"]))
PIPELINE = make_pipeline(COLUMNS, LogisticRegression())


@pytest.mark.parametrize("protocol", ["same", "resampled"])
def test_a_pipeline_gets_the_raw_rows_of_each_run(protocol):
    models = train_many(X, Y, X_TEST, PIPELINE, protocol=protocol, n_models=2)
    rows, held_out = Job(Settings(protocol=protocol), 1).split(Data(X, Y))
    fitted = make_pipeline(COLUMNS, LogisticRegression()).fit(X.iloc[rows], Y[rows])
    np.testing.assert_allclose(models.scores[1], fitted.predict_proba(X_TEST)[:, 1], atol=1e-6)
    validation = fitted.predict_proba(X.iloc[held_out])[:, 1], Y[held_out]
    assert models.thresholds[1] == thresholds.max_accuracy(*validation)
    ruled = models.with_thresholds(thresholds.low_ambiguity)
    assert ruled.thresholds[1] == thresholds.low_ambiguity(*validation)


def test_runs_get_their_own_seeds_whatever_the_workers():
    forest = make_pipeline(COLUMNS, RandomForestClassifier(5, random_state=0))
    options = {"model": forest, "n_models": 3, "ensemble": 2, "fixed": "split"}
    one, two = (train_many(X, Y, X_TEST, n_jobs=jobs, **options) for jobs in (1, 2))
    np.testing.assert_array_equal(one.scores, two.scores)
    assert np.ptp(one.scores, axis=0).any() and one.votes.max() == 2
    assert not hasattr(forest[-1], "estimators_")


def test_an_estimators_own_threshold_stands_and_whole_fits_every_row():
    fixed = FixedThresholdClassifier(PIPELINE, threshold=0.2)
    assert train_many(X, Y, X_TEST, fixed, n_models=2).thresholds.tolist() == [0.2, 0.2]
    whole = train_many(X, Y, X_TEST, fixed, "whole", n_models=1)
    np.testing.assert_array_equal(whole.decisions[0], fixed.fit(X, Y).predict(X_TEST))
    with pytest.raises(ValueError, match="no validation rows"):
        whole.with_thresholds(thresholds.low_ambiguity)


def test_a_sparse_matrix_reaches_an_estimator_that_takes_one():
    matrix = sparse.csr_array(np.eye(2)[Y])
    assert (train_many(matrix, Y, matrix, LogisticRegression(), n_models=2).decisions == Y).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": LinearRegression()}, "a classifier"),
        ({"model": LogisticRegression}, "a classifier"),
        ({"loss": "brier"}, "loss would have no effect on your estimator"),
        ({"max_categories": 15}, "no effect"),
        ({"procedure": "steady"}, "procedure='steady' is not one of"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        train_many(X, Y, X_TEST, **{"model": PIPELINE, **options})


class Grouped(ClassifierMixin, BaseEstimator):
    """Logs its rows' people, which are the first column, and the groups that it was given."""

    log: list = []

    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y, groups=None):
        self.classes_, self.people_ = np.unique(y), set(X[:, 0])
        Grouped.log.append(
            groups is not None and len(set(zip(X[:, 0], groups, strict=True))) == len(self.people_)
        )
        return self

    def predict_proba(self, X):
        Grouped.log.append(not self.people_ & set(X[:, 0]))
        return np.column_stack([1 - X[:, 1], X[:, 1]])

    def predict(self, X):
        return self.predict_proba(X).argmax(1)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: inner,
        lambda inner: make_pipeline(FunctionTransformer(), inner),
        lambda inner: GridSearchCV(inner, {"unused": [0, 1]}, cv=3),
        lambda inner: GridSearchCV(make_pipeline(inner), {"grouped__unused": [0, 1]}),
    ],
)
def test_groups_reach_a_model_inside_a_pipeline_or_a_search(wrap):
    rng = np.random.default_rng(0)
    people, scores, Grouped.log = np.arange(300) % 60, rng.random(300), []
    rows, y = np.column_stack([people, scores]), rng.random(300) < scores
    ThresholdClassifier(wrap(Grouped())).fit(rows, y, groups=people)
    train_many(rows, y, [[99, 0.5]] * np.ones((1, 2)), wrap(Grouped()), groups=people, n_models=1)
    assert len(Grouped.log) >= 5 and all(Grouped.log)


def test_groups_do_not_trouble_a_model_that_takes_none():
    for model in (PIPELINE, make_pipeline(COLUMNS, AdaBoostClassifier(n_estimators=3))):
        assert len(train_many(X, Y, X_TEST, model, groups=np.arange(400) // 2, n_models=1)) == 1


@pytest.mark.parametrize("model", ["mlp", "lightgbm"])
def test_a_loss_that_workers_cannot_import_reaches_them(model, monkeypatch):
    class Mine(losses.Tilted):
        pass

    monkeypatch.setitem(losses.LOSSES, "mine", Mine)
    numbers = pd.DataFrame({"age": X.age})
    options = {"model": model, "n_models": 6} | ({"epochs": 2} if model == "mlp" else {})
    expected = train_many(numbers, Y, numbers, loss="tilted", s=2, **options).scores
    for given in ({"loss": Mine, "s": 2}, {"loss": Mine(2)}, {"loss": "mine", "s": 2}):
        found = train_many(numbers, Y, numbers, n_jobs=2, **given, **options)
        np.testing.assert_array_equal(found.scores, expected)

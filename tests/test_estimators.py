"""The estimators keep scikit-learn's rules, and their thresholds keep a classifier useful."""

import pickle
import warnings

import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from user_files import loans

from rashomon_lab import thresholds, train_many
from rashomon_lab.estimators import (
    BoostedClassifier,
    LowAmbiguityThreshold,
    NetworkClassifier,
    SteadyClassifier,
    ThresholdClassifier,
)
from rashomon_lab.estimators.thresholded import nearest_flag_rate

MODELS = [
    NetworkClassifier(),
    BoostedClassifier(),
    SteadyClassifier("lightgbm"),
    SteadyClassifier("mlp"),
]
WRAPPERS = [
    LowAmbiguityThreshold(BoostedClassifier(n_estimators=20)),
    LowAmbiguityThreshold(LogisticRegression()),
    ThresholdClassifier(LogisticRegression()),
]


def as_in_scikit_learn(estimator):
    """scikit-learn declares the same for its own classifiers that split rows or move a cut."""
    splits = {
        f"check_sample_weight_equivalence_on_{kind}_data": "Repeated rows would split otherwise"
        for kind in ("dense", "sparse")
    }
    if hasattr(estimator, "estimator"):
        return splits | {"check_classifiers_train": "Threshold at probability 0.5 does not hold"}
    if isinstance(estimator, NetworkClassifier):  # a test below holds it to float32's precision
        return splits | {"check_methods_sample_order_invariance": "BLAS rounds a row by its place"}
    return splits


@pytest.mark.filterwarnings("ignore:At the chosen threshold")
@parametrize_with_checks([*MODELS, *WRAPPERS], expected_failed_checks=as_in_scikit_learn)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_order_of_the_rows_changes_only_a_networks_rounding(n_classes):
    rng = np.random.default_rng(0)
    X, order = n_classes * rng.random((600, 3)), rng.permutation(600)
    model = NetworkClassifier(epochs=3, random_state=0).fit(X, X[:, 0].astype(int))
    wanted = model.predict_proba(X)[order]
    np.testing.assert_allclose(model.predict_proba(X[order]), wanted, rtol=0, atol=1e-6)


@pytest.mark.parametrize("estimator", [*MODELS, LowAmbiguityThreshold(MODELS[1])], ids=str)
def test_text_gaps_and_string_labels_in_a_pipeline_and_after_pickling(estimator):
    frame = loans(900)
    frame.loc[::7, ["income", "city"]] = None
    X, y = frame.drop(columns="default"), frame.default
    fitted = make_pipeline(FunctionTransformer(), clone(estimator)).fit(X[:600], y[:600])
    assert fitted.score(X[600:], y[600:]) > 0.68  # the truth allows about 0.77
    restored, new = pickle.loads(pickle.dumps(fitted)), X.assign(city="Oslo")
    np.testing.assert_array_equal(restored.predict_proba(new), fitted.predict_proba(new))


def test_a_grid_search_reaches_the_inner_estimator():
    frame = loans(300)
    search = GridSearchCV(
        LowAmbiguityThreshold(BoostedClassifier(n_estimators=10)),
        {"estimator__loss": ["cross_entropy", "tilted"], "delta": [0.0, 0.02]},
        scoring="roc_auc",
        cv=2,
    ).fit(frame.drop(columns="default"), frame.default)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.best_score_ > 0.7


def test_an_estimator_is_the_first_run_of_train_many():
    frame = loans(300)
    X, y = frame.drop(columns="default"), frame.default == "yes"
    run = train_many(X, y, X, "lightgbm", n_models=1, seed=3, loss="brier").scores[0]
    fitted = BoostedClassifier(loss="brier", random_state=3).fit(X, y)
    np.testing.assert_allclose(fitted.predict_proba(X)[:, 1], run, atol=1e-6)
    scores = NetworkClassifier(epochs=2).fit(X, y).predict_proba(X)[:, 1]
    for given in ({}, {"batch_size": 300 // 20}):
        run = train_many(X, y, X, n_models=1, epochs=2, **given).scores[0]
        np.testing.assert_allclose(scores, run, atol=1e-6)


def rare(rate, n=6000, seed=0):
    """A class that scores rank well, but that is seldom the likelier one."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < rate
    return rng.normal(size=(n, 2)) + np.outer(y, [1.0, 0]), y.astype(int)


@pytest.mark.parametrize("rate", [0.02, 0.12, 0.88, 0.98])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_the_default_threshold_never_gives_up_the_rare_class(rate, class_weight):
    (X, y), (X_new, y_new) = rare(rate), rare(rate, seed=1)
    fitted = LowAmbiguityThreshold(LogisticRegression(class_weight=class_weight)).fit(X, y)
    scarce = int(rate < 0.5)
    assert np.mean(fitted.predict(X_new[y_new == scarce]) == scarce) > 0.03
    assert fitted.score(X_new, y_new) > max(rate, 1 - rate) - 0.04


def test_as_printed_eq_12_collapses_and_says_so():
    X, y = rare(0.02)
    with pytest.warns(UserWarning, match="same decision"):
        fitted = LowAmbiguityThreshold(LogisticRegression(), min_recall_ratio=0).fit(X, y)
    assert not fitted.predict(X).any()


class Recorder(ClassifierMixin, BaseEstimator):
    """Scores a row by its first column, and remembers which rows it was given."""

    def fit(self, X, y):
        self.classes_, self.fitted_ = np.unique(y), X[:, 1].astype(int)
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])


def test_the_threshold_is_eq_12_on_rows_and_groups_that_the_estimator_never_saw():
    rng = np.random.default_rng(0)
    scores, groups = rng.beta(2, 2, 1000), np.arange(1000) // 4
    X, y = np.column_stack([scores, np.arange(1000)]), rng.random(1000) < scores
    fitted = LowAmbiguityThreshold(Recorder(), 0.04, 0.1).fit(X, y, groups=groups)
    unseen = np.setdiff1d(np.arange(1000), fitted.estimator_.fitted_)
    assert len(unseen) == 200
    assert not set(groups[unseen]) & set(groups[fitted.estimator_.fitted_])
    assert fitted.threshold_ == thresholds.low_ambiguity(scores[unseen], y[unseen], 0.04, 0.1, 0.5)
    assert fitted.predict(np.array([[fitted.threshold_, 0]])).tolist() == [False]  # strictly above


@pytest.mark.parametrize("inner", [LogisticRegression(), LinearSVC(), MODELS[1]], ids=str)
@pytest.mark.parametrize("pos_label", ["a", "b"])
def test_a_flag_rate_flags_that_share_of_new_rows(inner, pos_label):
    (X, y), (X_new, y_new) = rare(0.3), rare(0.3, seed=1)
    labels = np.array(["a", "b"])
    fitted = ThresholdClassifier(inner, flag_rate=0.1, pos_label=pos_label).fit(X, labels[y])
    flagged = fitted.predict(X_new) == pos_label
    assert flagged.mean() == pytest.approx(0.1, abs=0.03)  # three standard errors
    assert np.mean(labels[y_new][flagged] == pos_label) > np.mean(labels[y] == pos_label) + 0.15


@pytest.mark.parametrize("labels", [("ok", "fraud"), ("good", "late"), (2, 1), (False, True)])
def test_the_rare_outcome_is_flagged_however_its_label_sorts(labels):
    X, y = rare(0.1)
    fitted = ThresholdClassifier(LogisticRegression(), flag_rate=0.1).fit(X, np.array(labels)[y])
    assert np.mean(fitted.predict(X) == labels[1]) == pytest.approx(0.1, abs=0.04)


@pytest.mark.parametrize(("rate", "flagged"), [(0.96, 0.98), (0.2, 0), (0.99, 0.99)])
def test_tied_scores_give_the_nearest_flag_rate(rate, flagged):
    scores = np.array([0.1, 0.2, *[1.0] * 98], dtype=np.float32)
    assert np.mean(scores > nearest_flag_rate(scores, rate)) == flagged


def test_the_wrappers_seed_varies_an_estimator_that_splits_its_own_rows():
    X, y = rare(0.3, 300)
    first, second = (
        LowAmbiguityThreshold(MODELS[1], random_state=seed).fit(X, y).predict_proba(X)
        for seed in (0, 1)
    )
    assert not np.allclose(first, second)


def test_scikit_learns_setting_for_frames_changes_nothing():
    frame = loans(300)
    X, y = frame.drop(columns="default"), frame.default
    plain = SteadyClassifier("lightgbm").fit(X, y).predict_proba(X)
    with sklearn.config_context(transform_output="pandas"):
        np.testing.assert_array_equal(
            SteadyClassifier("lightgbm").fit(X, y).predict_proba(X), plain
        )


def test_new_rows_are_read_as_the_training_rows_were():
    frame = loans(400).assign(member=lambda f: f.age % 2 == 0)
    X, y = frame.drop(columns="default"), frame.default
    text = X.assign(
        joined=X.joined.dt.strftime("%Y-%m-%d"), member=X.member.astype(str).str.upper()
    )
    for training in (X, text):
        model = BoostedClassifier(n_estimators=20).fit(training, y)
        for new in (text, X.assign(member=1 * X.member)):
            np.testing.assert_array_equal(model.predict_proba(new), model.predict_proba(X))
    with pytest.raises(ValueError, match="'city'.*unknown"):
        model.predict(X.assign(city=X.city.str[:2]))
    with pytest.raises(ValueError, match="index"):
        model.fit(X, y[::-1])


@pytest.mark.parametrize("rate", [0.03, 0.97])
def test_a_model_that_ranks_well_but_flags_nobody_says_so_with_the_cure(rate):
    X, y = rare(rate)
    with pytest.warns(UserWarning, match=r"almost nobody.*flag_rate=0\.0[23]") as caught:
        SteadyClassifier("lightgbm").fit(X, y)
    assert f"pos_label={int(rate < 0.5)}" in str(caught[0].message)
    with warnings.catch_warnings(action="error"):
        ThresholdClassifier(SteadyClassifier("lightgbm"), flag_rate=rate).fit(X, y)
        SteadyClassifier("lightgbm").fit(X[:, 1:], y)  # it cannot rank them either
        SteadyClassifier("lightgbm").fit(*rare(0.4))


def test_with_cv_all_rows_are_fitted_and_the_cut_comes_from_other_folds():
    (X, y), (X_new, _) = rare(0.3, 2000), rare(0.3, seed=1)
    memoriser = KNeighborsClassifier(15, weights="distance")  # scores its own rows 0 or 1
    fitted = ThresholdClassifier(memoriser, flag_rate=0.1, cv=5).fit(X, y)
    assert fitted.estimator_.n_samples_fit_ == 2000
    assert fitted.predict(X_new).mean() == pytest.approx(0.1, abs=0.025)

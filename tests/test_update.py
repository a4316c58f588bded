"""SteadyUpdate: its rule on hand-worked cases, its promises on a known truth, and its manners."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from rashomon_lab import BoostedClassifier, SteadyUpdate, ThresholdClassifier, audit
from rashomon_lab.estimators import holding


def draw(n, seed, turn=0.0, shift=0.0):
    """Rows, labels and the true chances. `turn` rotates the boundary."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    chances = expit(2 * (np.cos(turn) * X[:, 0] + np.sin(turn) * X[:, 1]) + shift)
    return X, 1 * (rng.random(n) < chances), chances


def accuracy(model, X, chances):
    return np.where(model.predict(X) == 1, chances, 1 - chances).mean()


def changed(model, other, X):
    return np.mean(model.predict(X) != other.predict(X))


def with_text(n, seed):
    X, y, _ = draw(n, seed, shift=-1)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "town": np.where(X[:, 2] > 0, "Rome", "Ulm")})
    return frame, np.where(y == 1, "bad", "good")


def pipeline(last):
    columns = make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", ["a"]))
    return make_pipeline(columns, last)


@pytest.mark.parametrize(("budget", "margin"), [(0, 0.2), (2.9, 0.2), (3, 0.4), (9, np.inf)])
def test_the_margin_stops_at_the_first_row_that_the_budget_cannot_hold(budget, margin):
    gaps, costs = np.array([0.4, 0.1, 0.3, 0.2]), np.array([6.0, 0, 0, 3])
    assert holding.widest_margin(gaps, costs, budget) == margin


def test_the_cut_flags_the_weight_that_the_plain_retrain_flags():
    plain, weights = np.array([True, False, False, False]), np.array([2, 0.5, 0.5, 1])
    rows = holding.HeldOut(None, plain, None, None, None, weights)
    assert holding.matching_cut(np.array([-3.0, -1, 0, 2]), rows) == -2


@pytest.mark.parametrize(
    "model", [BoostedClassifier(), RandomForestClassifier(30, random_state=0)], ids=type
)
def test_doubled_rows_change_few_decisions_although_previous_has_memorised_half(model):
    (X, y, _), (new, _, chances) = draw(3000, 0), draw(4000, 1)
    previous = clone(model).fit(X[:1500], y[:1500])
    update, plain = SteadyUpdate(previous).fit(X, y), clone(model).fit(X, y)
    assert np.array_equal(update.estimator_.predict_proba(new), plain.predict_proba(new))
    assert 0 < changed(update, previous, new) < changed(plain, previous, new) / 2.5
    assert accuracy(update, new, chances) > accuracy(plain, new, chances) - 0.006
    errors = [abs(own.predict_proba(new)[:, 1] - chances).mean() for own in (update, plain)]
    assert errors[0] < min(0.07, errors[1])


@pytest.mark.parametrize("old_rows", [0, 1500])
def test_a_real_change_is_followed(old_rows):
    (old, old_y, _), (X, y, _) = draw(1500, 0), draw(2500, 1, turn=1)
    new, _, chances = draw(4000, 2, turn=1)
    previous = LogisticRegression().fit(old, old_y)
    update = SteadyUpdate(previous).fit(np.r_[old[:old_rows], X], np.r_[old_y[:old_rows], y])
    start, plain, steady = (
        accuracy(m, new, chances) for m in (previous, update.estimator_, update)
    )
    assert plain - start > 0.05
    assert steady - start > 0.95 * (plain - start)


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_a_threshold_of_its_own_is_kept_while_the_change_is_followed(estimator):
    (old, old_y, _), (X, y, _) = draw(1000, 0, shift=-2), draw(3000, 1, turn=1, shift=-2)
    new, _, chances = draw(3000, 2, turn=1, shift=-2)
    inner = FrozenEstimator(LogisticRegression().fit(old, old_y))
    previous = FixedThresholdClassifier(inner, threshold=0.15).fit(old, old_y)
    update = SteadyUpdate(previous, estimator).fit(X, y)
    assert np.mean(update.predict(new) != (chances > 0.15)) < 0.05
    assert logit(update.band_).mean() == pytest.approx(logit(0.15), abs=0.2)


def test_a_larger_tolerance_changes_fewer_and_one_of_1_changes_none():
    (old, old_y, _), (X, y, _) = draw(100, 0), draw(1000, 1, turn=0.5)
    previous = LogisticRegression().fit(old, old_y)
    shares = [changed(SteadyUpdate(previous, None, t).fit(X, y), previous, X) for t in (0, 0.05, 1)]
    assert shares[0] > shares[1] > shares[2] == 0


@pytest.mark.parametrize("turn", [0, 0.3])
def test_eight_updates_stay_small_and_accurate(turn):
    model, sizes = BoostedClassifier(n_estimators=15).fit(*draw(1200, 0)[:2]), []
    for k in range(1, 9):
        model = SteadyUpdate(model).fit(*draw(1200, k, k * turn)[:2])
        new, _, chances = draw(2000, 99, k * turn)
        sizes.append(len(saved := pickle.dumps(model)))
        assert changed(pickle.loads(saved), model, new) == 0
        model = pickle.loads(saved) if k == 4 else model
    assert max(sizes) < 1.5 * sizes[0]
    assert accuracy(model, new, chances) > accuracy(model.estimator_, new, chances) - 0.01


def test_the_second_update_starts_from_exactly_the_first():
    X, y, _ = draw(600, 1, turn=0.5)
    first = SteadyUpdate(LogisticRegression().fit(*draw(100, 0)[:2]), tolerance=0.03).fit(X, y)
    second = SteadyUpdate(first, tolerance=1).fit(*draw(600, 2, turn=2)[:2])
    assert changed(second, first, X) == 0
    again = clone(pickle.loads(pickle.dumps(second))).fit(*draw(600, 3)[:2])
    assert changed(again, first, X) == 0


class Rule:
    def predict(self, X):
        return np.where(X["a"] > 0.5, "bad", "good")


PREVIOUS = {
    "logistic": lambda X, y: pipeline(LogisticRegression()).fit(X, y),
    "margins": lambda X, y: pipeline(LinearSVC()).fit(X, y),
    "search": lambda X, y: GridSearchCV(
        pipeline(DecisionTreeClassifier()), {"decisiontreeclassifier__max_depth": [2, 3]}, cv=2
    ).fit(X, y),
    "flag rate": lambda X, y: ThresholdClassifier(BoostedClassifier(), flag_rate=0.4).fit(X, y),
    "frozen": lambda X, y: FrozenEstimator(pipeline(LogisticRegression()).fit(X, y)),
    "audited": lambda X, y: audit(X, y, n_models=2, flag_rate=0.4, n_jobs=1).fit_model(),
    "rule": lambda X, y: Rule(),
}


@pytest.mark.parametrize("kind", PREVIOUS)
def test_any_previous_with_text_survives_clone_and_pickle(kind):
    (X, y), (new, _) = with_text(800, 0), with_text(500, 1)
    previous = PREVIOUS[kind](X[:400], y[:400])
    before = pickle.dumps(previous)
    update = clone(SteadyUpdate(previous))
    assert update.previous is previous
    update = pickle.loads(pickle.dumps(update.fit(X, y)))
    assert update.classes_.tolist() == ["bad", "good"]
    assert changed(update, previous, new) < 0.15
    flagged = [np.mean(own.predict(new) == "bad") for own in (update, update.estimator_)]
    assert flagged[0] == pytest.approx(flagged[1], abs=0.08)
    assert update.predict_proba(new)[:, 0].mean() == pytest.approx(np.mean(y == "bad"), abs=0.05)
    assert changed(pickle.loads(before), previous, new) == 0


def test_a_column_that_the_pipeline_leaves_out_stays_out():
    X, y = with_text(600, 0)
    X["b"] = y == "bad"
    update = SteadyUpdate(pipeline(RandomForestClassifier(9)).fit(X[:300], y[:300])).fit(X, y)
    assert np.array_equal(update.predict_proba(X), update.predict_proba(X.assign(b=False)))


def test_weights_say_which_rows_count():
    (old, old_y, _), (X, y, chances) = draw(1000, 0), draw(1000, 1, turn=2)
    previous = LogisticRegression().fit(old, old_y)
    both = np.r_[old, X], np.r_[old_y, y]
    for light in (0, 0.01):
        update = SteadyUpdate(previous).fit(*both, sample_weight=np.repeat([light, 1], 1000))
        assert abs(update.predict_proba(X)[:, 1] - chances).mean() < 0.08
        assert np.mean(update.predict(X) != (chances > 0.5)) < 0.06


def test_groups_keep_copies_of_a_row_from_vouching_for_each_other():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 3)).repeat(4, 0), rng.integers(2, size=200).repeat(4)
    update = SteadyUpdate(DecisionTreeClassifier().fit(X, y))
    new, groups = rng.normal(size=(300, 3)), np.arange(800) // 4
    assert update.fit(X, y).predict_proba(new).std() > 0.3
    assert update.fit(X, y, groups).predict_proba(new).std() < 0.15


def test_a_wrapper_does_not_reseed_previous():
    X, y, _ = draw(300, 0)
    previous = LogisticRegression().fit(X, y)
    ThresholdClassifier(SteadyUpdate(previous)).fit(X, y)
    assert previous.random_state is None


def test_mistakes_are_named():
    X, y, _ = draw(100, 0)
    fitted = LogisticRegression().fit(X, y)
    with pytest.raises(NotFittedError, match="`previous` is not fitted"):
        SteadyUpdate(LogisticRegression()).fit(X, y)
    for update, labels, message in [
        (SteadyUpdate(LinearRegression().fit(X, y)), y, "fitted classifier is needed"),
        (SteadyUpdate(fitted), y + 1, r"answers with \[0, 1\], but y holds \[1, 2\]"),
        (SteadyUpdate(fitted, tolerance=-1), y, "tolerance"),
        (SteadyUpdate(fitted), 1 * (np.arange(100) < 2), "at least 4 of each"),
    ]:
        with pytest.raises(ValueError, match=message):
            update.fit(X, labels)


class Fickle(LogisticRegression):
    """Its threshold depends on how many rows it sees."""

    def fit(self, X, y):
        self.threshold_ = 0.3 if len(y) > 1500 else 0.8
        return super().fit(X, y)

    def predict(self, X):
        return 1 * (self.predict_proba(X)[:, 1] > self.threshold_)


def test_the_cut_is_that_of_the_retrain_on_all_rows():
    X, y, _ = draw(2000, 0)
    update = SteadyUpdate(Fickle().fit(X[:500], y[:500])).fit(X, y)
    assert changed(update, update.estimator_, X) < 0.05

"""Reading and training with more than two classes."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import softmax
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC

from rashomon_lab import (
    BoostedClassifier,
    LowAmbiguityThreshold,
    SteadyClassifier,
    SteadyUpdate,
    ThresholdClassifier,
    metrics,
    read_table,
    synthetic,
    thresholds,
    train_many,
)
from rashomon_lab.encoding import Encoder
from rashomon_lab.losses import Brier, for_classes, make_loss
from rashomon_lab.procedures.steady.several.classes import Classes
from rashomon_lab.reading.labels import read_labels
from rashomon_lab.sampling import Data, folds
from rashomon_lab.trainers.network import Member, train_stack
from rashomon_lab.trainers.stack import initial_parameters, layer_views

X, PLACES = make_blobs(600, centers=[[0, 0], [3, 0], [0, 3], [3, 3]], random_state=0)
NAMES = np.array(["a", "b", "c", "d"])
Y = NAMES[PLACES]


def column(**counts):
    return pd.Series(np.repeat(list(counts), list(counts.values())), name="grade")


def test_classes_are_read_in_order_and_one_can_face_the_rest():
    cells = column(**{"10": 10, "9": 20, "2.0": 10, "2": 5, "": 3})
    assert read_labels(cells).classes == ("2", "9", "10")
    assert np.bincount(read_labels(cells).values + 1).tolist() == [3, 15, 20, 10]
    one = read_labels(cells, 9)
    assert (one.classes, np.bincount(one.values + 1).tolist()) == (("not 9", "9"), [3, 25, 20])
    table = read_table(pd.DataFrame({"x": X[:, 0], "leak": PLACES, "y": Y}), "y")
    assert (table.classes, table.giveaways) == (tuple(NAMES), ["leak"])


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"low": 90, "mid": 90, "top": 9}, "'top': 9.*merge"),
        ({"low": 90, "high": 90, "hgih": 12}, "'hgih' looks like .*'high'"),
        ({"low": 90, "high": 90, "hig": 12}, "'hig' looks like"),
        ({"low": 90, "high": 90, "loe": 12}, "'loe' looks like"),
        ({"out": 90, "Enrolled": 150, "Enroled": 35}, "'Enroled' looks like .*'Enrolled'"),
        ({"out": 90, "Graduate": 90, "Gradaute": 45}, "'Gradaute' looks like"),
        ({"low": 90, "high risk": 90, "high-risk": 90}, "another spelling"),
        ({"yes": 90, "no": 90, "Y": 90}, "another spelling"),
        ({"1": 900, "2": 900, "3": 900, "l": 10}, "all numbers but 'l': 10"),
        ({str(k / 4): 20 for k in range(12)}, "12 values.*continuous.*bands"),
        ({f"c{k}": 20 for k in range(31)}, "31 values.*at most 30"),
    ],
)
def test_doubtful_targets_are_refused(counts, message):
    with pytest.raises(ValueError, match=message):
        read_labels(column(**counts))
    with pytest.raises(ValueError, match=message):
        train_many(np.zeros((sum(counts.values()), 1)), column(**counts), np.zeros((1, 1)))


@pytest.mark.parametrize(
    "names", ["AA,AAA,AAB", "stage I,stage II,stage III", "A,A+,A-", "class 1,class 2,class 12"]
)
def test_grades_are_no_slips(names):
    counts = dict(zip(names.split(","), (500, 60, 10), strict=True))
    assert len(read_labels(column(**counts)).classes) == 3


@pytest.mark.parametrize(
    "names",
    [
        "grade A,grade B",
        "Type 1,Type 2",
        "AA,AAA",
        "stage II,stage III",
        "stageII,stageIII",
        "gradeD,gradeE",
        "typical,atypical",
        "Ireland,Iceland",
        "cat,car",
    ],
)
def test_real_near_names_pass(names):
    counts = dict(zip(names.split(","), (150, 35), strict=True))
    assert len(read_labels(column(other=90, **counts)).classes) == 3


def test_a_wrong_key_of_class_weight_is_named():
    with pytest.raises(ValueError, match=r"`class_weight` has \['typo'\]"):
        BoostedClassifier(class_weight={"typo": 5}).fit(X, Y)


@pytest.mark.parametrize("kind", ["text", "from 1", "ordered", "numerals"])
def test_summary_takes_the_labels_that_train_many_took(kind):
    y = {
        "text": Y,
        "from 1": PLACES + 1,
        "ordered": pd.Series(pd.Categorical(Y, NAMES[::-1], ordered=True)),
        "numerals": np.array(["9", "10", "11", "8"])[PLACES],
    }[kind]
    models = train_many(X, y, X, "lightgbm", n_models=2, n_estimators=5, n_jobs=1)
    truth = np.asarray(y)[:, None] == np.array(models.classes)
    found = metrics.summary(models.scores, models.decisions, y)
    assert found["brier"] == pytest.approx(np.square(models.scores - truth).sum(2).mean() / 2)
    assert metrics.auc(models.scores[0], y) > 0.8


def test_a_slip_cannot_hide_among_the_rest():
    assert read_labels(column(low=50, mid=50, high=50, other=2), "high").values.sum() == 50
    with pytest.raises(ValueError, match="'hihg' looks like"):
        read_labels(column(low=50, mid=50, high=50, hihg=2), "high")


def by_torch(name, s, logits, y, weights):
    squares = (logits.softmax(-1) - torch.eye(logits.shape[-1])[y]).square().sum(-1) / 2
    if name == "cross_entropy":
        return (
            torch.nn.functional.cross_entropy(logits, y, reduction="none") @ weights / weights.sum()
        )
    if name == "brier":
        return squares @ weights / weights.sum()
    return ((s * squares).exp() @ weights / weights.sum()).log() / s


def own_brier(scores, labels):
    return (scores - torch.eye(4)[labels]).square().sum(1).mean() / 2


@pytest.mark.parametrize("name", ["cross_entropy", "brier", "tilted", own_brier])
def test_a_network_follows_autograd(name):
    rng, rows = np.random.default_rng, np.arange(600)
    weights = np.ones(600) if callable(name) else 0.5 + rows % 2
    given = None if callable(name) else weights
    member = Member(rows, rng(1), rng(2), rows, 0.5, 0.0, weights=given, held_out_weights=given)
    loss = for_classes(make_loss(name, 2.0), 4)
    options = {"hidden": 5, "layers": 1, "epochs": 3, "batch_size": 600, "optimizer": "sgd"}
    (network,) = train_stack(X, PLACES, [member], loss, patience=None, **options)

    flat = torch.tensor(initial_parameters((2, 5, 4), rng(1))[None], dtype=float).requires_grad_()

    def value():
        (w, b), (v, c) = layer_views(flat, (2, 5, 4))
        logits = ((torch.tensor(X) @ w + b).relu() @ v + c)[0]
        kind = "brier" if callable(name) else name
        return by_torch(kind, 2.0, logits, torch.tensor(PLACES), torch.tensor(weights))

    for _ in range(3):
        flat.data -= 0.5 * torch.autograd.grad(value(), flat)[0]
    assert network.parameters == pytest.approx(flat[0].detach().numpy(), abs=1e-5)
    assert network.loss == pytest.approx(value().item(), abs=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"batch_size": 32, "epochs": 15, "loss": "tilted"},
        {"batch_size": 32, "epochs": 15, "class_weight": "balanced", "protocol": "resampled"},
        {"model": "lightgbm", "n_estimators": 15, "ensemble": 2},
        {"model": "lightgbm", "n_estimators": 15, "loss": "tilted"},
        {"model": "lightgbm", "procedure": "tune", "n_trials": 1},
        {"procedure": "logistic"},
        {"procedure": "steady"},
        {"procedure": "steady", "model": "lightgbm"},
        {"model": LogisticRegression()},
        {"model": LinearSVC(), "procedure": "whole"},
        {"model": SVC(decision_function_shape="ovo")},
    ],
)
def test_every_procedure_learns_four_blobs(settings):
    models = train_many(X[:400], Y[:400], X[400:], n_models=2, **settings)
    assert models.scores.shape == (2, 200, 4) and models.thresholds.shape == (2, 4)
    assert (models.decisions == NAMES[models.scores.argmax(2)]).all()
    assert metrics.accuracy(models.decisions, Y[400:]).min() > 0.76  # the best possible is 0.87
    assert (models.with_thresholds([9, 0, 9, 9]).subset([1]).decisions == "b").all()


@pytest.mark.parametrize("inner", [BoostedClassifier(n_estimators=15), LinearSVC()])
def test_a_wrapper_chooses_an_offset_for_each_class(inner):
    model = LowAmbiguityThreshold(inner).fit(X[:400], Y[:400], sample_weight=1 + PLACES[:400])
    assert model.threshold_.shape == (4,) and model.score(X[400:], Y[400:]) > 0.76
    with pytest.raises(ValueError, match="Only binary.*4 classes.*Leave out `flag_rate`"):
        ThresholdClassifier(inner, flag_rate=0.1).fit(X, Y)


def test_an_estimator_takes_no_slip_in_silence():
    with pytest.warns(UserWarning, match="Too rare: 'e': 3"):
        BoostedClassifier(n_estimators=2).fit(X, np.r_[["e"] * 3, Y[3:]])


def test_what_is_written_for_two_classes_says_so():
    class Mine(Brier):
        pass

    for settings in ({"procedure": "reconcile"}, {"loss": Mine}):
        with pytest.raises(ValueError, match="for two classes, but y has 4"):
            train_many(X, Y, X, **settings)


def test_folds_spread_a_rare_class_over_groups():
    y, units = np.r_[[0, 1] * 95, [2, 0] * 5], np.arange(200) // 2
    fold = folds(Data(None, y, units, classes="abc"), np.arange(200), 5, np.random.default_rng(0))
    assert sorted(fold[y == 2]) == [0, 1, 2, 3, 4] and (fold[::2] == fold[1::2]).all()


def test_many_levels_get_a_rate_for_each_class():
    level = np.arange(1800) % 90
    frame, y = pd.DataFrame({"town": [f"t{k}" for k in level]}), level % 3
    encoder = Encoder().fit(frame, y)
    assert encoder.transform(frame).shape[1] == len(encoder.get_feature_names_out()) == 17
    assert (encoder.transform(frame)[:, -3:].argmax(1) == y).all()
    models = train_many(frame, y, frame, "lightgbm", n_models=1, n_estimators=10)
    assert (models.decisions == y).all()


@pytest.mark.parametrize("ratio", [0, 0.9])
def test_no_single_offset_can_improve_on_eq_12(ratio):
    (scores,), _, y = synthetic.simulate_classes(4, 1, 0.3, 1, 300, seed=0)

    def outcome(offsets):
        labels = metrics.decide(scores[None], offsets)
        crowded = np.mean(metrics.margin(scores[None], offsets) <= 0.05)
        return (labels == y).mean(), crowded, metrics.recalls(labels, y)[0]

    def neighbours(offsets):
        steps = np.arange(-50, 51) / 50
        return [outcome(np.where(np.arange(4) == k, t, offsets)) for k in range(4) for t in steps]

    best, plain = thresholds.max_accuracy(scores, y), outcome(np.zeros(4))
    assert outcome(best)[0] == max(found[0] for found in neighbours(best)) >= plain[0]
    chosen = thresholds.low_ambiguity(scores, y, min_recall_ratio=ratio)
    accuracy, crowded, recalls = outcome(chosen)
    assert (
        accuracy >= plain[0] - 0.025 and crowded < plain[1] and (recalls >= ratio * plain[2]).all()
    )
    floor = outcome(best)[0] - 0.025
    allowed = [c for a, c, r in neighbours(chosen) if a >= floor and (r >= ratio * plain[2]).all()]
    assert crowded <= min(allowed)


def test_a_balanced_offset_brings_back_a_rare_class():
    y = np.repeat([0, 1, 2], [500, 500, 20])
    scores = softmax(np.eye(3)[y] + [0, 0, -1.5], axis=1)
    offsets = thresholds.max_balanced_accuracy(scores, y)
    assert (scores.argmax(1) != 2).all() and ((scores - offsets).argmax(1) == y).all()


def test_calibration_finds_the_true_slope_and_shares():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20_000, 3))
    y = rng.multinomial(1, softmax(2 * logits + [0, -1, -2], axis=1)).argmax(1)
    slope, intercepts = Classes(y, np.where(y == 2, np.e, 1.0)).calibrate(logits)
    assert [slope, *intercepts - intercepts[0]] == pytest.approx([2, 0, -1, -1], abs=0.08)


@pytest.mark.parametrize("model", ["mlp", "lightgbm"])
def test_a_steady_model_learns_what_no_sum_of_columns_can(model):
    X = np.random.default_rng(0).uniform(-1, 1, (1300, 2))
    y = np.digitize(X[:, 0] * X[:, 1], [-0.1, 0.1])
    fitted = SteadyClassifier(model).fit(X[:1000], y[:1000])
    assert fitted.score(X[1000:], y[1000:]) > 0.85 and fitted.model_.strength > 0.5


@pytest.mark.parametrize("model", ["mlp", "lightgbm"])
def test_a_steady_model_of_nothing_gives_the_weighted_shares(model):
    weights = np.array([8.0, 4, 2, 1])[PLACES]
    fitted = SteadyClassifier(model).fit(np.ones((600, 1)), Y, sample_weight=weights)
    assert fitted.predict_proba([[1]])[0] == pytest.approx(np.array([8, 4, 2, 1]) / 15, abs=0.03)


def test_a_steady_booster_keeps_a_class_that_is_never_the_likeliest():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (4000, 2))
    rare = rng.random(4000) < np.where(X[:, 1] > 0.2, 0.24, 0.01)
    y = np.where(rare, 2, X[:, 0] > rng.normal(0, 1, 4000))
    fitted = SteadyClassifier().fit(X[:2000], y[:2000])
    chosen, scores = fitted.predict(X[2000:]) == 2, fitted.predict_proba(X[2000:])[:, 2]
    assert 0.025 < chosen.mean() < 0.075 and X[2000:][chosen, 1].mean() > 0.4
    assert scores[~chosen].mean() == pytest.approx(np.mean(y[2000:][~chosen] == 2), abs=0.025)


def blobs(n_rows, seed):
    X, y = make_blobs(n_rows, centers=[[0, 0], [2, 0], [0, 2], [2, 2]], random_state=seed)
    return X, NAMES[y]


def test_an_update_keeps_decisions_at_little_cost():
    (X, y), (X_test, y_test) = blobs(1500, 0), blobs(5000, 1)
    live = BoostedClassifier(n_estimators=30).fit(X[:1000], y[:1000])
    update = pickle.loads(pickle.dumps(SteadyUpdate(live).fit(X, y)))
    before, plain, after = (m.predict(X_test) for m in (live, update.estimator_, update))
    assert np.mean(after != before) < np.mean(plain != before) / 2
    assert np.mean(after == y_test) > np.mean(plain == y_test) - 0.01
    assert SteadyUpdate(update).fit(X, y).predict_proba(X_test).sum(1) == pytest.approx(1)


def test_an_update_follows_a_world_that_has_changed():
    (X, y), (X_test, y_test) = blobs(1000, 0), blobs(2000, 1)
    update = SteadyUpdate(LogisticRegression().fit(X[:, ::-1], y)).fit(X, y)
    assert update.score(X_test, y_test) > update.estimator_.score(X_test, y_test) - 0.01

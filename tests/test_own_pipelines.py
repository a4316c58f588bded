"""A user's saved or importable estimator, other libraries' boosters, and weights on their way."""

import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from rashomon_lab import audit, read_table, train_many
from rashomon_lab.auditing import prepared
from rashomon_lab.auditing.users import load_estimator
from rashomon_lab.cli import main
from rashomon_lab.trainers.foreign import fresh

rng = np.random.default_rng(0)
N = 300
FRAME = pd.DataFrame(
    {
        "client_id": [f"C{k:04}" for k in range(N)],
        "age": rng.integers(20, 70, N),
        "debt": np.where(rng.random(N) < 0.1, np.nan, rng.normal(size=N).round(4)),
        "city": rng.choice(["Oslo", "Lima", "Pune", "NA"], N),
        "owner": rng.random(N) < 0.5,
        "opened": pd.date_range("2020-01-01", periods=7)[rng.integers(0, 7, N)].astype(str),
        "country": "X",
    }
)
RISK = 3 * FRAME.debt.fillna(0) + 2 * (FRAME.city == "Lima") - 1
FRAME["default"] = np.where(RISK + rng.logistic(size=N) > 0, "bad", "good")
NUMBERS, Y = FRAME[["age", "debt"]].fillna(0), (FRAME.default == "bad").astype(int)
QUICK = {"n_models": 2, "n_jobs": 1}


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    FRAME.to_csv("loans.csv", index=False)
    return "loans.csv"


def pipeline(numbers=("age", "debt"), texts=("city", "country"), last=None):
    texts = texts if callable(texts) else list(texts)
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), list(numbers)),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), levels), texts),
    )
    return make_pipeline(steps, last or LogisticRegression(class_weight={"bad": 2, "good": 1}))


def command(file, estimator, *options):
    fixed = ["--target", "default", "--models", "2", "--out", "out"]
    return main(["audit", file, "--estimator", estimator, *fixed, *options])


def deployed(result, rows, **names):
    """The user's method as `fit_model` and as the report's code give it. They must agree."""
    result.summary["recommended"] = "standard"
    model = pickle.loads(pickle.dumps(result.fit_model()))
    exec(result.code, names)
    decisions = model.predict(rows[rows.columns[::-1]])
    assert np.mean(decisions == names["decisions"]) > 0.9
    assert np.mean(decisions == FRAME.default) > 0.75
    return model


@pytest.mark.parametrize("saved_as", [{}, {"sep": ";", "decimal": ","}])
def test_a_pipeline_gets_what_read_csv_gives(file, saved_as):
    FRAME.to_csv(file, index=False, **saved_as)
    _, features = prepared(pipeline(), read_table(file, "default"))
    wanted = pd.read_csv(file, **saved_as).drop(columns=["client_id", "default"])
    pd.testing.assert_frame_equal(features, wanted)


def test_a_saved_pipeline_is_audited_deployed_and_votes_on_new_rows(file):
    rows = pd.read_csv(file)
    own = pipeline(texts=make_column_selector(dtype_exclude=["number", "bool"]))
    joblib.dump(own.fit(rows.drop(columns=["client_id", "default"]), rows.default), "live.joblib")
    rows.iloc[:40, ::-1].to_csv("new.csv", index=False)
    result = audit(file, "default", "live.joblib", predict="new.csv", **QUICK)
    assert "pandas.read_csv" in result._repr_html_()
    assert (
        np.corrcoef(result.predictions.standard_score, result.rows.standard_score[:40])[0, 1] > 0.9
    )
    model = deployed(result, rows)
    np.testing.assert_allclose(model.predict_proba(rows), own.predict_proba(rows), atol=1e-6)
    assert model.predict(rows[rows.city.isna()][:1])[0] in ("bad", "good")


def test_columns_that_a_pipeline_may_not_have(file):
    table = read_table(file, "default", groups="city")
    with pytest.raises(ValueError, match=r"'city' \(a group\).*--keep"):
        prepared(pipeline(), table)
    with pytest.raises(ValueError, match=r"'client_id' \(an identifier\)"):
        prepared(pipeline(texts=["client_id"]), table)
    counting = make_pipeline(make_column_transformer(("passthrough", [1])), LogisticRegression())
    with pytest.raises(ValueError, match="'client_id'"):
        prepared(counting.fit(FRAME[["client_id", "age", "debt"]], Y), table)
    dropping = make_column_transformer(("drop", ["client_id"]), ("passthrough", ["age"]))
    assert "client_id" in prepared(make_pipeline(dropping, LogisticRegression()), table)[1]


def test_a_bare_estimator_takes_text_and_gaps(file):
    result = audit(file, "default", "sklearn.linear_model.LogisticRegression", **QUICK)
    assert "Encoder" in repr(result)
    deployed(result, FRAME)
    forest = RandomForestClassifier(5).fit(NUMBERS, Y)
    estimator, features = prepared(forest, read_table(file, "default"))
    assert list(features) == ["age", "debt"] and isinstance(estimator, RandomForestClassifier)


MODULE = """
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

def pick(X):
    return X[["age", "debt"]].fillna(0)

def build():
    return make_pipeline(FunctionTransformer(pick), LogisticRegression())

instance = build()
"""


def test_a_module_in_the_current_folder_reaches_workers(file, tmp_path):
    (tmp_path / "scorecard.py").write_text(MODULE)
    for name in ("scorecard:build", "scorecard.instance", "scorecard.py:build"):
        assert load_estimator(name)[0].func.__name__ == "pick"
    del sys.modules["scorecard"]
    options = ["--target", "default", "--estimator", "scorecard:build", "--models", "2"]
    audit_command = [sys.executable, "-P", "-m", "rashomon_lab", "audit", file]
    subprocess.run([*audit_command, *options, "--jobs", "2"], check=True)


def broken(X):
    raise RuntimeError("no licence\nand a long story")


def test_failures_are_one_line(file, capsys):
    joblib.dump(make_pipeline(FunctionTransformer(broken), LogisticRegression()), "broken.pkl")
    for name, said in [
        ("broken.pkl", "Your Pipeline failed: no licence (RuntimeError)"),
        ("absent.pkl", "no such file"),
        (file, "joblib or pickle"),
        ("sklearn.linear_model:Ridge", "a classifier"),
    ]:
        assert command(file, name) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert said in line


class Stopping(ClassifierMixin, BaseEstimator):
    """As XGBoost does, it wants 0 and 1, and rows to stop on that are like its training rows."""

    def __init__(self, early_stopping_rounds=5, random_state=None):
        self.early_stopping_rounds = early_stopping_rounds

    def get_params(self, deep=True):
        return {"early_stopping_rounds": self.early_stopping_rounds}

    def fit(self, X, y, eval_set=None, verbose=True):
        ((aside, _),) = eval_set
        assert set(y) == {0, 1} and not verbose and len(aside) == pytest.approx(len(X) / 4, abs=2)
        assert abs(np.mean(np.asarray(aside)[:, 0])) < 1  # the scaler has seen to them too
        self.inner_, self.classes_ = LogisticRegression().fit(X, y), np.arange(2)

    def predict_proba(self, X):
        return self.inner_.predict_proba(X)

    def predict(self, X):
        return self.inner_.predict(X)


class Copying(Stopping):
    """As CatBoost does, it hands out copies of its parameters, which `clone` refuses."""

    def __init__(self, **params):
        self.params = params

    def get_params(self, deep=True):
        return pickle.loads(pickle.dumps(self.params))

    def fit(self, X, y, cat_features=None, eval_set=None):
        assert self.params["allow_writing_files"] is False and X.city.notna().all()
        self.inner_ = pipeline(texts=["city"], last=LogisticRegression()).fit(X, y)
        self.classes_ = self.inner_.classes_


def xgboost(**more):
    kind = pytest.importorskip("xgboost").XGBClassifier
    return kind(n_estimators=30, max_depth=2, early_stopping_rounds=3, n_jobs=1, **more)


def catboost(**more):
    kind = pytest.importorskip("catboost").CatBoostClassifier
    return kind(20, 0.3, depth=2, random_seed=1, verbose=5, thread_count=1, **more)


def lightgbm():
    return LGBMClassifier(n_estimators=20, early_stopping_rounds=3, verbose=-1, n_jobs=1)


BOOSTERS = {
    "LightGBM in a pipeline": lambda: pipeline(texts=["city"], last=lightgbm()),
    "a stand-in for XGBoost": lambda: pipeline(texts=["city"], last=Stopping()),
    "a stand-in for CatBoost": lambda: Copying(cat_features=["city"]),
    "XGBoost in a pipeline": lambda: pipeline(texts=["city"], last=xgboost()),
    "CatBoost": lambda: catboost(cat_features=["city", "age"], early_stopping_rounds=5),
}


@pytest.mark.parametrize("name", BOOSTERS)
def test_other_libraries_boosters(file, tmp_path, capfd, name):
    X, estimator = pd.read_csv(file)[["age", "debt", "city"]], BOOSTERS[name]()
    models = train_many(X, Y, X, model=estimator, n_models=2, groups=np.arange(N) // 2)
    assert (models.decisions == Y.to_numpy()).mean() > 0.75
    assert not np.array_equal(*models.scores)
    result = audit(file, "default", estimator, cache="cache", drop=["opened"], **QUICK)
    deployed(result, pd.read_csv(file), estimator=estimator)
    assert capfd.readouterr() == ("", "")
    assert {path.name for path in tmp_path.iterdir()} == {file, "cache"}


def test_bare_boosters_with_weights_and_polars():
    X = pytest.importorskip("polars").from_pandas(FRAME[["age", "debt", "city"]])
    y, weights = pytest.importorskip("polars").Series(FRAME.default), 1 + np.arange(N) % 3
    for estimator in (xgboost(), catboost()):
        result = audit(X, y, estimator, weight=weights, predict=X[:5], **QUICK)
        result.summary["recommended"] = "standard"
        assert np.mean(result.fit_model().predict(X) == FRAME.default) > 0.75
    for model in ("lightgbm", pipeline(texts=["city"], last=xgboost()), catboost()):
        models = train_many(X, Y.to_numpy(), X, model=model, n_models=2)
        assert (models.decisions == Y.to_numpy()).mean() > 0.75


def test_a_fitted_catboost_keeps_the_categories_that_fit_was_given(file):
    fitted = catboost(allow_writing_files=False).fit(FRAME[["debt", "age"]], Y, ["age"])
    estimator, features = prepared(fitted, read_table(file, "default"))
    assert estimator.fit(features, Y).estimator_.get_cat_feature_indices() == [1]


def test_a_boosters_class_weights_keep_their_labels():
    plain, heavy = (
        fresh(lightgbm().set_params(class_weight=own)).fit(NUMBERS, FRAME.default)
        for own in (None, {"bad": 30})
    )
    assert (
        np.mean(heavy.predict(NUMBERS) == "bad") > np.mean(plain.predict(NUMBERS) == "bad") + 0.15
    )


def scaled(last):
    return make_pipeline(StandardScaler(), last)


def searched(scoring):
    grid = {"logisticregression__C": [1, 10]}
    return GridSearchCV(scaled(LogisticRegression()), grid, scoring=scoring, cv=2, refit="roc_auc")


@pytest.mark.parametrize("groups", [None, np.arange(N) // 2])
@pytest.mark.parametrize(
    "make",
    [
        lambda: scaled(LogisticRegression()),
        lambda: scaled(AdaBoostClassifier(n_estimators=5)),
        lambda: searched(None),
        lambda: searched("roc_auc"),
        lambda: searched(["roc_auc", "f1"]),
        lambda: scaled(xgboost()),
        lambda: GridSearchCV(scaled(xgboost()), {"xgbclassifier__max_depth": [1, 2]}, cv=2),
    ],
)
def test_weights_reach_the_classifier(make, groups):
    options = {"model": make(), "procedure": "whole", "n_models": 1, "groups": groups}
    plain, heavy = (
        train_many(NUMBERS, Y, NUMBERS, sample_weight=weights, **options).decisions.mean()
        for weights in (None, 1 + 30 * Y)
    )
    assert heavy > plain + 0.15


def test_a_classifier_that_takes_no_weights_is_refused_by_name():
    for model in (KNeighborsClassifier(), scaled(KNeighborsClassifier())):
        with pytest.raises(ValueError, match="KNeighborsClassifier takes no `sample_weight`"):
            train_many(NUMBERS, Y, NUMBERS, model=model, sample_weight=1 + Y, n_models=1)


def test_a_frozen_classifier_is_refused_since_it_would_never_change():
    frozen = FixedThresholdClassifier(FrozenEstimator(LogisticRegression().fit(NUMBERS, Y)))
    with pytest.raises(ValueError, match="frozen"):
        audit(NUMBERS, Y, make_pipeline(frozen), **QUICK)
    with pytest.raises(ValueError, match="frozen"):
        train_many(NUMBERS, Y, NUMBERS, frozen)


def test_a_model_of_zeros_and_ones_weights_the_positive_label_however_it_is_spelt():
    live = LGBMClassifier(n_estimators=10, scale_pos_weight=9, verbose=-1).fit(NUMBERS, Y)
    spelt = audit(NUMBERS, FRAME.default, live, positive="bad", **QUICK)
    assert spelt.summary["methods"] == audit(NUMBERS, Y, live, **QUICK).summary["methods"]
    spelt.summary["recommended"] = "standard"
    assert (spelt.fit_model().predict(NUMBERS) == "bad").mean() > Y.mean()


def test_our_models_get_no_column_that_a_fitted_estimator_was_denied(tmp_path):
    NUMBERS.assign(later=Y + np.arange(N) % 3, default=Y).to_csv(
        path := tmp_path / "a.csv", index=False
    )
    audited = audit(path, "default", LogisticRegression().fit(NUMBERS, Y), **QUICK)
    assert (audited.summary["numeric"], audited.summary["dropped"]) == (["age", "debt"], ["later"])
    audited.summary["recommended"] = "steady"
    model = audited.fit_model()
    logits = model.explain(NUMBERS).sum(axis=1) + model.baseline_
    np.testing.assert_allclose(1 / (1 + np.exp(-logits)), model.predict_proba(NUMBERS)[:, 1], 1e-4)
    assert "drop=['later']" in audited.code
    with pytest.raises(ValueError, match="fitted to 2 columns.*--drop"):
        audit(path, "default", LogisticRegression().fit(NUMBERS.to_numpy(), Y), **QUICK)


@pytest.mark.parametrize("weights", [1 - Y.to_numpy(), np.append(1e6, np.ones(N - 1))])
def test_weights_that_leave_a_class_next_to_no_rows_are_refused(weights):
    with pytest.raises(ValueError, match=r"--weight.*count as much as [01] equal"):
        audit(NUMBERS, Y, weight=weights, **QUICK)

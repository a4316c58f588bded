"""Anyone's method and loss go through a study, and an edit to either is trained again."""

import importlib
import sys
from contextlib import ExitStack
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import pytest

from rashomon_lab import datasets, measures
from rashomon_lab.study import Study

CODE = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

def level():
    return 0.25

class Mine(ClassifierMixin, BaseEstimator):
    def __init__(self, step=0.5):
        self.step = step
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self
    def predict_proba(self, X):
        score = level() + self.step * (X["colour"] == "red").to_numpy()
        return np.c_[1 - score, score]
    def predict(self, X):
        return self.predict_proba(X).argmax(1)
"""


@pytest.fixture
def study_of(tmp_path):
    """Red rows are the positive ones, so `Mine` has a Brier score that can be worked by hand."""
    table = pd.DataFrame({"colour": ["red", "blue"] * 100, "size": np.sqrt(np.arange(200))})
    dataset = datasets.from_table("paints", table, table.colour.to_numpy() == "red")
    sizes = {"n_models": 2, "repetitions": 1, "jobs": 1}
    return lambda **options: Study("quick", tmp_path, datasets=[dataset], **sizes | options)


@pytest.fixture(params=["cell", "module"])
def define(request, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def names(source):
        if request.param == "cell":
            exec(source, namespace := {"__name__": "__main__"})
            return namespace
        (tmp_path / "my_method.py").write_text(source)
        sys.modules.pop("my_method", None)
        return vars(importlib.import_module("my_method"))

    yield names
    sys.modules.pop("my_method", None)


def brier(study, model, **settings):
    return study.records(measures.summary, {"Mine": {"model": model, **settings}}).brier[0]


def test_an_edit_trains_again_on_workers_that_knew_the_old_code(study_of, define, tmp_path):
    study, edited = study_of(), CODE.replace("0.25", "0.5")
    assert brier(study, define(CODE)["Mine"]()) == 1 / 16
    assert brier(study, define(edited)["Mine"]()) == 1 / 8
    assert brier(study, define(edited)["Mine"](step=0)) == 1 / 4
    before = set(tmp_path.glob("cache/*")), set(tmp_path.glob("records/*/*"))
    assert brier(study, define(CODE + "# a comment")["Mine"]()) == 1 / 16
    assert (set(tmp_path.glob("cache/*")), set(tmp_path.glob("records/*/*"))) == before


def test_a_dask_worker_needs_no_copy_of_what_travels_whole(study_of, define, tmp_path):
    distributed = pytest.importorskip("distributed")
    model = define(CODE)["Mine"]()
    Path(tmp_path, "my_method.py").unlink(missing_ok=True)
    with (
        distributed.LocalCluster(
            host="127.0.0.1", n_workers=1, threads_per_worker=1, dashboard_address=None
        ) as cluster,
        ExitStack() as undo,
    ):
        if module := sys.modules.get("my_method"):
            cloudpickle.register_pickle_by_value(module)
            undo.callback(cloudpickle.unregister_pickle_by_value, module)
        study = study_of(scheduler=cluster.scheduler_address)
        assert brier(study, model, protocol="resampled", ensemble=2) == 1 / 16


def test_two_lambdas_are_two_losses(study_of):
    study, fast = study_of(), {"learning_rate": 0.1}
    towards = {
        "truth": fast | {"loss": lambda h, y: ((h - y) ** 2).mean()},
        "opposite": fast | {"loss": lambda h, y: ((h + y - 1) ** 2).mean()},
    }
    assert list(study.records(measures.summary, towards, rules=["half"]).accuracy) == [1, 0]
    models, split = study.models("paints", **towards["opposite"])
    assert ((models.scores > 0.5) != split.y_test).all()


def test_a_study_gives_its_sizes_only_where_they_have_an_effect(study_of, define):
    study, model = study_of(epochs=3, n_trials=2), define(CODE)["Mine"]()
    assert study.models("paints", model=model)[0].scores.shape == (2, 40)
    with pytest.raises(ValueError, match="epochs would have no effect"):
        study.models("paints", model=model, epochs=3)

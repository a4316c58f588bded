"""A result is that of the code which this process holds, wherever it was trained."""

import importlib
import os
import sys
import threading
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from test_fingerprint import CELL
from user_files import loans

from rashomon_lab import audit, datasets, train_many
from rashomon_lab._support.fingerprint import fingerprint
from rashomon_lab._support.shipping import packed, unpacked
from rashomon_lab.study import Study

X = pd.DataFrame({"age": np.sqrt(np.arange(200)), "colour": ["red", "blue"] * 100})
Y = np.arange(200) % 2
# Its score is what a function says, which here is 0.125 * 2 * 3 * 0.5, or 0 in the caller.
ORDINARY = """
import functools, os, threading
import pandas as pd
LIM, LOCK = 2, threading.Lock()

@functools.lru_cache
def cached(): return 0.125

@functools.singledispatch
def by_type(value): return 0
by_type.register(int, lambda value: 3)

class Lazy:
    @functools.cached_property
    def half(self): return 0.5

def level():
    with LOCK:
        over = pd.DataFrame({"age": range(5)}).eval("age > @LIM").sum()
    return cached() * over * by_type(1) * Lazy().half

def away(caller): return level() * (os.getpid() != caller)
"""
IMPORTS_LATE = "def level():\n    from own_helper import level\n    return level()"


def says(function):
    """A classifier, as if from a notebook, that gives every row the score `function()`."""

    class Says(ClassifierMixin, BaseEstimator):
        def __init__(self, function=None):
            self.function = function

        def fit(self, X, y):
            self.classes_ = np.unique(y)
            return self

        def predict_proba(self, X):
            return np.tile([1 - self.function(), self.function()], (len(X), 1))

        def predict(self, X):
            return self.predict_proba(X).argmax(1)

    return Says(function)


def cell(source):
    exec(source, namespace := {"__name__": "__main__"})
    return namespace


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write the module `own_helper`, and reload it unless told not to."""
    monkeypatch.syspath_prepend(tmp_path)

    def written(source, reload=True):
        (tmp_path / "own_helper.py").write_text(source)
        if reload:
            sys.modules.pop("own_helper", None)
        return importlib.import_module("own_helper")

    yield written
    sys.modules.pop("own_helper", None)


@pytest.fixture
def score(tmp_path):
    def found(function, **options):
        sizes = {"n_models": 2, "repetitions": 1, "jobs": 1} | options
        study = Study("quick", tmp_path, datasets=[datasets.from_table("t", X, Y)], **sizes)
        methods = {"": {"model": says(function)}}
        return study.records(lambda models, _: {"m": models.scores.mean()}, methods).m.item()

    return found


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as running:
        yield running


def test_an_edited_helper_is_never_served_by_a_worker_that_held_the_old_one(write, score):
    source = "import os\ndef level(): return {} * (os.getpid() != {})"
    late = cell(IMPORTS_LATE)["level"]
    for level in (0.5, 0.25):
        write(source.format(level, os.getpid()))
        assert score(late) == level


def test_the_code_in_memory_counts_and_not_a_file_edited_since(write, score):
    helper = write("def level(): return 0.5")
    write("def level(): return 0.25", reload=False)
    assert score(helper.level) == 0.5


def test_ordinary_code_in_a_module_runs_on_workers(write):
    helper = write(ORDINARY)
    assert helper.level() == 0.375  # which fills its caches here, and not there
    model = says(partial(helper.away, os.getpid()))
    assert (train_many(X, Y, X, model, n_models=11, n_jobs=2).scores == 0.375).all()


def test_what_cannot_be_sent_is_trained_here_and_its_edits_count(score):
    names = cell(ORDINARY)
    with warnings.catch_warnings(action="error", category=UserWarning):  # one job loses nothing
        assert score(names["level"]) == 0.375
        names["LIM"] = 3
        assert score(names["level"]) == 0.1875
    with pytest.warns(UserWarning, match="this process alone.*pickle.*in a module"):
        models = train_many(X, Y, X, says(names["level"]), n_models=11, n_jobs=2)
    assert (models.scores == 0.1875).all()


def test_a_variable_that_pickle_overlooks_is_missed_on_arrival():
    names = cell("LIM, RULE = 2, 'age > @LIM'\ndef older(X): return X.eval(RULE)")
    with pytest.raises(ValueError, match="differs"):
        unpacked(packed(None, [(names["older"], fingerprint(names["older"]))]))


def test_a_notebooks_code_is_the_same_on_a_worker(cluster):
    value = cell(CELL.replace("@functools.cache", "").replace("threading.Lock()", "0"))["value"]
    with cluster.get_client() as client:
        for part in value:
            assert client.submit(unpacked, packed(7, [(part, fingerprint(part))])).result() == 7


def test_a_cluster_refuses_a_missing_or_stale_module_and_nothing_is_kept(
    cluster, write, score, tmp_path
):
    there = partial(score, scheduler=cluster.scheduler_address)
    helper, late = write("def level(): return 0.5"), cell(IMPORTS_LATE)["level"]
    with pytest.raises(ValueError, match="No module named 'own_helper'.*every worker the same"):
        there(helper.level)
    with pytest.raises(ValueError, match="cannot pickle '_thread.lock'.*in a module"):
        there(lambda lock=threading.Lock(): 0.5)  # noqa: B008
    with cluster.get_client() as client:
        client.run(exec, f"import sys; sys.path.append({str(tmp_path)!r})", {})
    assert there(late) == 0.5
    kept = set(tmp_path.glob("cache/*")), set(tmp_path.glob("records/*/*"))
    write("def level(): return 0.25")
    with pytest.raises(ValueError, match="differs.*restart them after an edit"):
        there(late)
    assert (set(tmp_path.glob("cache/*")), set(tmp_path.glob("records/*/*"))) == kept


def test_a_task_that_a_dask_worker_cannot_open_ends_the_run(cluster):
    from rashomon_lab.training.cluster import run_on_cluster

    class Absent:
        def __reduce__(self):
            return __import__, ("absent_there",)

    address = cluster.scheduler_address
    with pytest.raises(ValueError, match="cannot open the table.*absent_there.*same packages"):
        list(run_on_cluster(print, [("t", b"")], {"t": Absent()}, address))
    with pytest.raises(Exception, match="absent_there|deserializ"):
        list(run_on_cluster(print, [("t", Absent())], {"t": 0}, address))


def test_an_audit_on_a_cluster_gives_the_same_summary(cluster, monkeypatch):
    frame = loans(300)[["income", "city", "default"]]
    here = audit(frame, "default", n_models=2, n_jobs=1)
    monkeypatch.setattr("rashomon_lab.training.fitting.fit_stack", None)  # nothing may train here
    there = audit(frame, "default", n_models=2, scheduler=cluster.scheduler_address)
    assert there.summary == here.summary
    pd.testing.assert_frame_equal(there.rows, here.rows)

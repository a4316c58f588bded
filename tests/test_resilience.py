"""The same records, whatever the workers, the interruptions and the state of the disk."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import rashomon_lab
from rashomon_lab import measures, training
from rashomon_lab.settings import Settings
from rashomon_lab.study import Study, records
from rashomon_lab.training import cache as caching

# 1,000 rows leave 640 to train on: two full batches and a ragged one. Rounding shows at this rate.
METHODS = {
    "network": {"learning_rate": 0.03},
    "tuned": {"procedure": "tune"},
    "booster": {"model": "lightgbm", "n_estimators": 10},
}
SIZES = {"rows": 1000, "n_models": 7, "repetitions": 3, "n_trials": 2, "epochs": 6}
SCRIPT = f"""
import signal, sys
from rashomon_lab import measures
from rashomon_lab.study import Study
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore Ctrl-C
study = Study("quick", sys.argv[1], datasets=["taiwan"], jobs=2, **{SIZES})
study.records(measures.summary, {METHODS})
"""


def run(out, methods=METHODS, datasets=("taiwan",), **options):
    study = Study("quick", out, datasets=datasets, **{"jobs": 2, **SIZES, **options})
    return study.records(measures.summary, methods)


def written(out):
    return {path.name: path.read_bytes() for path in out.glob("records/taiwan.*/*.json")}


def cached(out):
    return {path.name: path.stat().st_mtime_ns for path in out.glob("cache/*.npz")}


def scores(out):
    cache = caching.Cache(out / "cache")
    return {name: cache.get(name[:-4])["scores"].tobytes() for name in cached(out)}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    out = tmp_path_factory.mktemp("reference")
    run(out, jobs=1)
    assert len(written(out)) == 9
    return out


@pytest.fixture
def trained(monkeypatch):
    """The stacks that reach a worker."""
    stacks, real = [], training.run_stacks

    def spy(tasks, *arguments, **options):
        stacks.extend(jobs for _, jobs in tasks)
        return real(tasks, *arguments, **options)

    monkeypatch.setattr(training, "run_stacks", spy)
    return stacks


def test_workers_order_and_other_datasets_change_nothing(reference, tmp_path):
    run(tmp_path, dict(reversed(METHODS.items())), ("adult", "taiwan"), jobs=2)
    assert written(tmp_path) == written(reference)
    assert scores(reference).items() <= scores(tmp_path).items()


def test_the_calling_process_gets_what_workers_get(reference):
    study = Study("quick", reference, **SIZES)
    models, split = study.models("taiwan", learning_rate=0.03)
    seed = rashomon_lab.splits.training_seed("taiwan", 0, 0)
    options = {"n_models": 7, "epochs": 6, "seed": seed, "max_categories": 15, "batch_size": 256}
    here = rashomon_lab.train_many(*split[:3], learning_rate=0.03, **options)
    np.testing.assert_array_equal(here.scores, models.scores)


def test_a_dask_cluster_that_loses_a_worker_changes_nothing(reference, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        victim, finished_before = cluster.workers[0].pid, []

        def kill():
            wait_until(lambda: cached(tmp_path))
            psutil.Process(victim).kill()
            finished_before.extend(cached(tmp_path))

        killer = threading.Thread(target=kill)
        killer.start()
        run(tmp_path, scheduler=cluster.scheduler_address)
        killer.join()
    assert 0 < len(finished_before) < len(cached(tmp_path))
    assert written(tmp_path) == written(reference) and scores(tmp_path) == scores(reference)


def test_a_cluster_of_one_worker_gets_each_table_once(reference, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    from rashomon_lab.training.cluster import _Tables

    received = []
    monkeypatch.setattr(_Tables, "setup", lambda self, worker: received.extend(self.tables))
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(
        host="127.0.0.1", protocol="tcp", processes=False, **options
    ) as cluster:
        run(tmp_path, {"booster": METHODS["booster"]}, scheduler=cluster.scheduler_address)
    assert (len(received), len(cached(tmp_path))) == (3, 6)
    assert written(tmp_path).items() < written(reference).items()


@pytest.mark.skipif(os.name == "nt", reason="needs process groups")
@pytest.mark.parametrize("how", ["kill -9", "Ctrl-C"])
def test_an_interrupted_run_resumes_and_leaves_no_worker(how, reference, tmp_path, trained):
    command = [sys.executable, "-c", SCRIPT, tmp_path]
    process = subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)
    wait_until(lambda: len(cached(tmp_path)) >= 3)
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill() if how == "kill -9" else os.killpg(process.pid, signal.SIGINT)
    assert process.wait() != 0 and len(children) >= 2
    wait_until(lambda: not any(map(alive, children)), 30)

    finished = cached(tmp_path)
    run(tmp_path)
    assert len(trained) == len(cached(reference)) - len(finished) > 0
    assert written(tmp_path) == written(reference)


def test_two_runs_at_once_agree(reference, tmp_path):
    runs = [subprocess.Popen([sys.executable, "-c", SCRIPT, tmp_path]) for _ in range(2)]
    assert [process.wait() for process in runs] == [0, 0]
    assert written(tmp_path) == written(reference) and scores(tmp_path) == scores(reference)


@pytest.mark.parametrize("lost", ["records", "cache"])
def test_a_full_disk_leaves_nothing_half_written(lost, reference, tmp_path, monkeypatch):
    if lost == "records":
        shutil.copytree(reference / "cache", tmp_path / "cache")

    def full(descriptor):
        os.ftruncate(descriptor, 10)
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=f"{lost}.*No space left"):
        patch.setattr(os, "fsync", full)
        run(tmp_path)
    assert not [path for path in (tmp_path / lost).rglob("*") if path.is_file()]
    run(tmp_path)
    assert written(tmp_path) == written(reference)


def test_damaged_entries_and_records_are_made_again(reference, tmp_path, trained):
    shutil.copytree(reference, tmp_path, dirs_exist_ok=True)
    flipped, cut, swapped, other = sorted(tmp_path.glob("cache/*.npz"))[:4]
    content = bytearray(flipped.read_bytes())
    content[400] ^= 1
    flipped.write_bytes(content)
    cut.write_bytes(cut.read_bytes()[:-100])
    shutil.copy(other, swapped)
    for k, path in enumerate(tmp_path.glob("records/*/*.json")):
        text = path.read_text()
        path.write_text(text[:-40] if k % 2 else text.replace('"accuracy":[0.', '"accuracy":[0.1'))
        assert records.read(path) is None
    run(tmp_path)
    assert len(trained) == 3 and written(tmp_path) == written(reference)


def test_changed_data_parameters_or_code_miss_the_cache(tmp_path, trained, monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 2

    def misses(X=X, y=y, X_test=X, **settings):
        before, settings = len(trained), Settings("lightgbm", n_models=2, **settings)
        request = (training.Problem.encode(X, y, X_test), settings)
        list(training.train_sets([request], 2, cache=caching.Cache(tmp_path / "cache")))
        return len(trained) - before

    assert (misses(), misses()) == (1, 0)
    assert misses(ensemble=3) == 2  # the first member is the single model
    assert misses(X=X**3) == misses(y=1 - y) == misses(X_test=X[:5]) == misses(max_depth=2) == 1

    for edited, expected in (
        ("study/measures.py", 0),
        ("trainers/boosting.py", 1),
        ("losses.py", 1),
    ):
        lib = tmp_path / edited
        shutil.copytree(Path(rashomon_lab.__file__).parent, lib / "rashomon_lab")
        with (lib / "rashomon_lab" / edited).open("a") as file:
            file.write("CHANGED = True\n")
        monkeypatch.setattr(training, "source_digest", lambda m, x=lib: caching.source_digest(m, x))
        training._code_digest.cache_clear()
        assert misses() == expected
    training._code_digest.cache_clear()


def test_a_cache_key_cannot_name_a_missing_module():
    with pytest.raises(ModuleNotFoundError, match="rashomon_lab.moved"):
        caching.source_digest("rashomon_lab.moved")

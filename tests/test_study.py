"""Where a study finds its records, and what they hold."""

import dataclasses
import json
import shutil

import numpy as np
import pandas as pd
import pytest

from rashomon_lab import ModelSet, measures
from rashomon_lab._support import locations
from rashomon_lab.datasets import load
from rashomon_lab.model_set import Validation
from rashomon_lab.splits import Split, split_dataset
from rashomon_lab.study import Study, records

TINY = {"rows": 400, "n_models": 3, "repetitions": 2, "jobs": 2}
BOOSTER = {"small": {"model": "lightgbm", "n_estimators": 5}}


@pytest.fixture
def committed(tmp_path, monkeypatch):
    """Committed records for Taiwan, and the same passed off as ENEM's stand-in."""
    Study("quick", tmp_path / "first", **TINY).records(measures.summary, BOOSTER, ["taiwan"])
    folder = tmp_path / "first" / "records"
    for path in list(folder.glob("*/*.json")):
        old = records.read(path)
        key = records.Key("enem", "stand-in", "summary", old["parameters"], old["repetition"])
        rows = records.table(old).to_dict("records")
        records.write(folder / key.path, records.make(key, rows, "another hash"))
    monkeypatch.setattr(locations, "RECORDS", folder)
    return folder


@pytest.mark.parametrize(
    ("profile", "retrain", "trains"),
    [("paper", False, False), ("paper", True, True), ("quick", False, True)],
)
def test_only_the_paper_profile_reads_committed_records(
    profile, retrain, trains, committed, tmp_path
):
    study = Study(profile, tmp_path / "out", retrain=retrain, **TINY)
    frame = study.records(measures.summary, BOOSTER, [n for n in study.datasets if n != "adult"])
    assert (tmp_path / "out").exists() == trains
    assert set(frame.data) == ({"Taiwan"} if trains else {"Taiwan", "ENEM (stand-in)"})
    if trains:
        comparison = records.compare(tmp_path / "out" / "records", committed)
        assert list(comparison.records) == [2, 2, 2] and not comparison.largest_gap.any()
        own = frame[frame.rule == "own"][list(comparison.quantity)].mean()
        assert list(comparison.recomputed) == pytest.approx(list(own))


def test_a_dataset_with_no_record_and_no_data_is_left_out_by_name(committed, tmp_path, capsys):
    study = Study("paper", tmp_path / "out", **TINY)
    assert study.records(measures.summary, BOOSTER, ["enem"], gamma=0.1).empty
    assert "Left out ENEM" in capsys.readouterr().out


def test_a_record_of_other_data_is_not_used(committed, tmp_path, monkeypatch):
    taiwan = load("taiwan")
    changed = dataclasses.replace(taiwan, y=1 - taiwan.y, hash="changed")
    monkeypatch.setattr(Study, "dataset", lambda self, name: changed)
    frame = Study("paper", tmp_path / "out", **TINY).records(measures.summary, BOOSTER, ["taiwan"])
    assert frame.positive_rate.median() > 0.5


def test_a_table_of_ones_own_joins_a_study(tmp_path):
    study = Study("quick", tmp_path, **TINY)
    study.add(dataclasses.replace(load("taiwan"), name="mine"))
    assert set(study.records(measures.summary, BOOSTER, ["mine"]).data) == {"mine"}
    with pytest.raises(ValueError, match="new name"):
        study.add(dataclasses.replace(load("taiwan"), name="../mine"))


def test_a_record_names_its_origin_and_rejects_a_newer_format(committed, tmp_path):
    record = records.read(next(committed.glob("taiwan.official/*")))
    assert record["data_hash"] == load("taiwan").hash and record["settings"]["protocol"] == "same"
    assert {"torch", "lightgbm", "numpy"} <= set(record["versions"]) and record["platform"]
    newer = records.make(records.Key("a", "b", "c", {}, 0), [{"x": np.nan}], "", format=99)
    records.write(tmp_path / "newer.json", newer)
    assert json.loads((tmp_path / "newer.json").read_text())["table"] == {"x": [None]}
    with pytest.raises(ValueError, match="newer Rashomon Lab"):
        records.read(tmp_path / "newer.json")


def test_a_revised_procedure_retires_only_its_own_records(monkeypatch):
    nested = {"options": {"methods": {"A": {}, "B": {"procedure": "steady"}}}}
    named = ({"training": {}}, {"training": {"procedure": "tune"}}, nested)
    keys = [records.Key("a", "b", "c", parameters, 0) for parameters in named]
    before = [key.path for key in keys]
    monkeypatch.setitem(records.REVISIONS, "steady", 99)
    assert [key.path == path for key, path in zip(keys, before, strict=True)] == [True, True, False]
    stored = [records.make(key, [], "")["results_version"] for key in keys]
    assert stored == [records.RESULTS_VERSION] * 2 + [records.RESULTS_VERSION + 99]


def test_a_missing_table_from_outside_the_catalog_is_left_out_by_name(tmp_path, capsys):
    assert Study("quick", tmp_path).record(lambda dataset, repetition: [], "elsewhere").empty
    assert "Left out elsewhere" in capsys.readouterr().out


def test_sizes_with_no_effect_share_a_record(committed, tmp_path):
    shutil.copytree(committed, tmp_path / "out" / "records")
    study = Study("quick", tmp_path / "out", epochs=3, n_trials=2, **TINY)
    study.records(measures.summary, BOOSTER, ["taiwan"], delta=0.025)
    assert not (tmp_path / "out" / "cache").exists()


def test_test_splits_are_stratified_and_differ_between_repetitions():
    taiwan = load("taiwan")
    first, second = (split_dataset(taiwan, 0, k) for k in (0, 1))
    assert len(first.y_test) == 6000 and abs(first.y_test.sum() - taiwan.y.sum() / 5) < 1
    assert first.X_train.index.intersection(first.X_test.index).empty
    assert 1000 < len(first.X_test.index.intersection(second.X_test.index)) < 1400
    assert first.groups.index.equals(first.X_test.index)


def test_measures_by_hand():
    labels, scores = np.array([0, 1]), np.array([[0.2, 0.7], [0.6, 0.9], [0.25, 0.75]])
    validation = [
        [Validation(h, labels, loss)] for h, loss in zip(scores, (1, 1.03, 2), strict=True)
    ]
    models = ModelSet(scores, np.full(3, 0.5), validation)
    split = Split(None, None, None, labels, None)

    half, tuned = measures.summary(models, split, ("half", "max_accuracy"))
    assert (half["ambiguity"], half["accuracy"]) == pytest.approx((2 / 9, 5 / 6))
    assert (tuned["ambiguity"], tuned["threshold"]) == pytest.approx((0, 1.6 / 3))
    at_08 = measures.threshold_curve(models, split)[80]
    assert (at_08["recall"], at_08["accuracy"], at_08["worst_case"]) == pytest.approx(
        (1 / 3, 2 / 3, 0.5)
    )
    assert measures.residual_tail(models, split, 2)[1] == {"residual": 0.5, "share_above": 1 / 6}
    sets = pd.DataFrame(measures.epsilon_sets(models, split, (0.01, 0.05))).query(
        "criterion == 'own'"
    )
    assert list(sets.n_models) == [1, 2]
    np.testing.assert_array_equal(sets.unbiased, [np.nan, 0.5])

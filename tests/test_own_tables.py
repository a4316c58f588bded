"""A user's table, and a user's code, in a study."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from rashomon_lab import datasets, measures
from rashomon_lab.study import Study
from rashomon_lab.study.parameters import ParameterError, start

TINY = {"n_models": 2, "repetitions": 1, "jobs": 1}
BOOSTER = {"Small": {"model": "lightgbm", "n_estimators": 30}}


@pytest.fixture
def visits():
    """Four near copies of each of 300 people, whose outcome is a coin toss."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "c"])
    people = people.assign(person=range(300), sex=rng.choice(["f", "m"], 300))
    rows = people.assign(ill=rng.choice(["yes", "no"], 300)).loc[np.repeat(range(300), 4)]
    return rows.assign(a=rows.a + rng.normal(0, 1e-3, 1200)).reset_index(drop=True)


def test_people_stay_together_in_the_test_split_and_in_training(visits, tmp_path):
    visits.loc[:7, "ill"] = None
    dataset = datasets.from_table("taiwan_visits", visits, "ill", id="person", groups="sex")
    study = Study("quick", tmp_path, datasets=[dataset], **TINY)
    models, split = study.models("taiwan_visits", **BOOSTER["Small"])
    person = visits.person[8:].reset_index(drop=True)
    assert not set(person[split.X_train.index]) & set(person[split.X_test.index])
    assert list(split.groups.sex) == list(visits.sex[8:].iloc[split.X_test.index])
    # Were people shared with the validation rows, a booster would recall 9 of their 10 labels.
    right = (models.validation_scores[0] > 0.5) == models.validation_labels[0]
    assert right.mean() < 0.7
    assert set(study.records(measures.summary, BOOSTER).data) == {"taiwan_visits"}


def test_whatever_could_change_a_record_changes_the_hash(visits):
    def read(frame=visits, **options):
        return datasets.from_table("t", frame, "ill", **{"id": "person"} | options).hash

    others = [read(groups="sex"), read(drop="sex"), read(positive="no"), read(visits[1:])]
    others.append(read(visits.assign(person=visits.person // 2)))
    assert read() == read(visits.copy()) and len({read(), *others}) == 6


def test_a_name_cannot_be_mistaken(visits, tmp_path):
    for name in ("Adult", "a.b", "../up"):
        with pytest.raises(ValueError, match="new name"):
            datasets.from_table(name, visits, "ill")
    twins = [datasets.from_table("t", rows, "ill", id="person") for rows in (visits, visits[4:])]
    with pytest.raises(ValueError, match="same name"):
        Study("quick", tmp_path, datasets=twins)
    with pytest.raises(ValueError, match="new name"):
        Study("quick", tmp_path, datasets=[datasets.load("taiwan", sample=500)])
    assert Study("quick", tmp_path, datasets=[datasets.load("taiwan")]).datasets == ["taiwan"]


@pytest.mark.parametrize("option", ["time", "weight"])
def test_an_option_that_a_study_would_ignore_is_refused(visits, option):
    with pytest.raises(ValueError, match=f"`{option}` would have no effect"):
        datasets.from_table("t", visits, "ill", **{option: "person"})


def test_a_notebook_that_asks_for_it_gets_its_file_as_a_dataset(visits, tmp_path):
    visits.to_csv(tmp_path / "adult.csv", index=False)

    def started(target="ill", **asked):
        cell = f"profile = 'quick'\nfile: str = {str(tmp_path / 'adult.csv')!r}\n"
        cell += f"target = {target!r}\npositive = 'no'\nread_options = {{'id': 'person'}}"
        exec(cell, namespace := {"_ih": [cell]})
        return start(namespace, **asked)

    study = started(own_table=True)
    assert study.datasets == ["my_adult"] and started().datasets == ["taiwan", "adult"]
    assert list(study.dataset("my_adult").y) == list(visits.ill == "no")
    with pytest.raises(ParameterError, match="both `file` and `target`"):
        started("", own_table=True)


def test_an_edited_measure_is_computed_again_and_an_unedited_one_is_not(tmp_path):
    study = Study("quick", tmp_path, datasets=["taiwan"], rows=300, **TINY)

    def times(models, split, by):
        return [{"x": by(len(models))}]

    found = [
        study.records(measure, BOOSTER).x.item()
        for measure in (
            lambda models, split: [{"x": 1}],
            lambda models, split: [{"x": 2}],
            partial(times, by=lambda n: 3 * n),
            partial(times, by=lambda n: 4 * n),
            lambda models, split: [{"x": 1}],
        )
    ]
    assert found == [1, 2, 6, 8, 1] and len(list(tmp_path.glob("records/*/*.json"))) == 4


def test_a_measure_gives_a_dict_or_several_and_no_other_shape(tmp_path, visits):
    study = Study("quick", tmp_path, datasets=[datasets.from_table("t", visits, "ill")])

    def kept(given):
        return study.record(lambda dataset, repetition: given, "t")

    assert list(kept({"share": 0.3}).share) == [0.3]
    assert list(kept(({"share": 0.1}, {"share": 0.2})).share) == [0.1, 0.2]
    frame = pd.DataFrame({"share": [0.3]})
    for wrong in (0.3, None, "high", [0.3], [("share", 0.3)], np.ones(2), frame, frame.share):
        with pytest.raises(TypeError, match="must give a dict such as"):
            kept(wrong)
    assert len(list(tmp_path.glob("records/*/*.json"))) == 2


def test_of_several_classes_one_must_be_set_against_the_rest(visits):
    visits["ill"] = np.resize(["flu", "cold", "none"], len(visits))
    with pytest.raises(ValueError, match="two classes, but 'ill' has 3.*`positive`"):
        datasets.from_table("t", visits, "ill")
    flu = datasets.from_table("t", visits, "ill", positive="flu")
    assert list(flu.y) == list(visits.ill == "flu")

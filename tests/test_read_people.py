"""One person's rows stay together, and a column that merely repeats is left alone."""

import numpy as np
import pandas as pd
import pytest

from rashomon_lab.reading import read_table

SPELLINGS = {"number": lambda k: 100_000 + 37 * k, "text": "P{}".format}


def visits(people=150, each=8, fixed=2, varying=1, label="person", spelling="number", seed=0):
    """Shuffled visits, and who made each. A `label` is drawn for each person or each visit."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(people), each))
    frame = pd.DataFrame({"MRN": [SPELLINGS[spelling](k) for k in who]})
    for k in range(fixed):
        frame[f"trait{k}"] = rng.normal(170, 9, people).round(1)[who]
    for k in range(varying):
        frame[f"pulse{k}"] = rng.integers(55, 100, len(who))
    y = rng.integers(0, 2, people)[who] if label == "person" else rng.integers(0, 2, len(who))
    return frame.assign(y=y), pd.factorize(who)[0]


KINDS = [
    {},
    {"label": "visit"},
    {"fixed": 0, "varying": 5},
    {"fixed": 2, "varying": 10},
    {"people": 2000, "each": 2},
    {"people": 15, "each": 60},
    {"people": 40, "each": 100, "fixed": 0},
    {"people": 25, "each": 30, "fixed": 1, "varying": 3},
]


def whole(table, who):
    return (pd.Series(table.together).groupby(who).nunique() == 1).all()


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_person_is_never_split(kind, spelling):
    frame, who = visits(spelling=spelling, **kind)
    if spelling == "text" and kind.get("each", 8) < 10:
        assert whole(read_table(frame, "y"), who)
    else:
        with pytest.raises(ValueError, match="--id 'MRN'.*--category 'MRN'"):
            read_table(frame, "y")
    for option in ("id", "drop", "groups"):
        table = read_table(frame, "y", **{option: "MRN"})
        assert whole(table, who)
        assert table.together.max() >= 0.9 * who.max()
        assert "share a value of “MRN”" in table.joined_by
        assert table.personal == ["MRN"] * (option == "groups")
    assert "MRN" in read_table(frame, "y", category="MRN").X


def test_a_persons_other_numbers_are_not_refused_once_the_id_is_settled():
    frame, who = visits()
    frame["income"] = np.random.default_rng(1).integers(10_000, 90_000, 150)[who]
    for option in ("id", "drop", "category"):
        assert "income" in read_table(frame, "y", **{option: "MRN"}).X


def test_a_measurement_joins_people_who_have_no_id():
    frame, who = visits()
    assert whole(read_table(frame.drop(columns="MRN"), "y"), who)


def test_an_unknown_id_is_no_person_and_a_unique_group_is_private():
    frame, who = visits(spelling="text")
    frame.loc[who < 30, "MRN"] = "unknown"
    table = read_table(frame.drop(columns="trait1"), "y", drop="MRN")
    assert np.bincount(table.together).max() < 50
    emails = [f"{k}@example.org" for k in range(len(frame))]
    assert read_table(frame.assign(mail=emails), "y", id="MRN", groups="mail").personal == ["mail"]


@pytest.mark.parametrize("spelling", [int, "Branch number {} of ours".format])
@pytest.mark.parametrize(("levels", "rows"), [(50, 5000), (479, 3000), (2000, 8000)])
@pytest.mark.parametrize("varying", [1, 3])
def test_a_branch_with_its_region_stays_a_feature(levels, rows, varying, spelling):
    rng = np.random.default_rng(0)
    branch = rng.integers(0, levels, rows)
    town = rng.integers(0, 30, levels)[branch]
    frame = pd.DataFrame(rng.normal(size=(rows, varying))).add_prefix("x")
    frame = frame.assign(branch=list(map(spelling, branch)), title=[f"B{k}" for k in branch])
    frame = frame.assign(town=[f"T{k}" for k in town], region=[f"R{k % 4}" for k in town])
    frame["y"] = rng.logistic(rng.normal(0, 2.5, levels)[branch]) > 0
    table = read_table(frame, "y")
    assert (table.dropped, table.joined_by) == ({}, [])
    assert read_table(frame, "y", groups="branch").personal == []


@pytest.mark.parametrize("seed", range(3))
def test_measurements_that_fix_other_columns_are_no_people(seed):
    rng = np.random.default_rng(seed)
    age, hour = rng.integers(18, 80, 2000), rng.integers(0, 24, 2000)
    frame = pd.DataFrame({"age": age, "born": 2024 - age, "band": age // 10, "hour": hour})
    for y in (age > 50, np.isin(hour, [8, 12, 17]), rng.random(2000) < 0.03):
        table = read_table(frame.assign(log=np.log(age), y=y), "y")
        assert table.dropped == {}
        assert not any("share" in reason for reason in table.joined_by)

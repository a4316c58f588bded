"""One person's rows stay together, and a column that merely repeats is left alone."""

import numpy as np
import pandas as pd
import pytest

from rashomon_lab.reading import read_new_rows, read_table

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


def flipped(frame, share):
    return frame.assign(y=frame.y ^ (np.random.default_rng(5).random(len(frame)) < share))


@pytest.mark.parametrize(("fixed", "share"), [(3, 0.1), (3, 0.2), (2, 0.15), (1, 0.07), (0, 0.04)])
def test_fixed_traits_make_up_for_a_label_that_sometimes_changes(fixed, share):
    frame, who = visits(fixed=fixed, varying=4)
    with pytest.raises(ValueError, match="--id 'MRN'.*--category 'MRN'"):
        read_table(flipped(frame, share), "y")
    table = read_table(flipped(visits(fixed=fixed, varying=4, spelling="text")[0], share), "y")
    assert whole(table, who)
    assert "MRN" not in table.X


def unnamed(seed=0):
    """Visits with no id, and with traits that are measured anew each time."""
    frame, who = visits(seed=seed)
    noise = np.random.default_rng(seed).normal(0, 0.7, (len(who), 2))
    frame[["trait0", "trait1"]] += noise
    return frame.drop(columns="MRN"), who


@pytest.mark.parametrize("each", [8, 15])
def test_people_who_are_numbered_within_a_site_are_found_or_named(each):
    frame, who = unnamed()
    frame = frame.assign(site=[f"S{k // each}" for k in who], subject_id=who % each + 1)
    assert read_table(frame, "y").together.tolist() == who.tolist()
    table = read_table(frame, "y", id=["site", "subject_id"])
    assert table.together.tolist() == who.tolist()
    assert (table.ids[0], list(table.X)) == ("S0 / 1", ["trait0", "trait1", "pulse0"])
    assert read_new_rows(frame[:9], table)[1].equals(table.ids[:9])
    assert read_table(frame, "y", id=["site"]).ids.name == "site"


@pytest.mark.parametrize("spelling", ["P{}-{}", "{}_v{}", "2024/{}/{}"])
def test_a_visits_key_starts_with_its_person(spelling):
    frame, who = unnamed()
    frame["visit"] = list(map(spelling.format, who, frame.groupby(who).cumcount()))
    for options in ({}, {"id": "visit"}, {"drop": "visit"}):
        assert read_table(frame, "y", **options).together.tolist() == who.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_fixed_demographics_join_people_who_have_no_id(seed):
    frame, who = unnamed(seed)
    rng = np.random.default_rng(seed)
    for name, values in {"age": range(20, 80), "sex": ["M", "F"], "town": list("ABCD")}.items():
        frame[name] = rng.choice(values, 150)[who]
    table = read_table(frame, "y")
    assert whole(table, who)
    assert (table.dropped, table.together.max() > 100) == ({}, True)


def test_a_label_that_follows_from_coarse_columns_joins_nobody():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(18, 80, 3000), "job": rng.integers(0, 20, 3000)})
    frame = frame.assign(town_id=rng.integers(0, 4, 3000), x=rng.random(3000))
    for y in (frame.age > 30 + 10 * frame.town_id, (frame.job % 2 == 0) & (frame.age > 40)):
        assert read_table(frame.assign(job=frame.job.map("J{}".format), y=y), "y").joined_by == []


@pytest.mark.parametrize("people", [6, 8, 12])
def test_a_few_named_people_are_people_but_school_subjects_are_not(people):
    frame, who = visits(people, 100, fixed=0, varying=3)
    frame = frame.rename(columns={"MRN": "subject"}).assign(y=who % 2)
    with pytest.raises(ValueError, match="--id 'subject'.*--category 'subject'"):
        read_table(frame, "y")
    for option in ("drop", "groups", "keep"):
        assert whole(read_table(frame, "y", **{option: "subject"}), who)
    lessons = flipped(frame, 0.35)
    assert "subject" in read_table(lessons, "y").X
    assert read_table(lessons, "y", groups="subject").personal == []


@pytest.mark.parametrize("people", [5, 30])
@pytest.mark.parametrize(
    ("name", "spelling", "private"),
    [
        ("contact", "user{}@example.org", True),
        *((name, "Ann {}", True) for name in ("Name", "customer_name", "PatientNo", "surname")),
        *((name, "Ash {}", False) for name in ("branch_name", "branch_id")),
    ],
)
def test_addresses_and_names_are_private(people, name, spelling, private):
    frame, who = visits(people, 40, fixed=0, varying=3, label="visit")
    frame = frame.drop(columns="MRN").assign(**{name: list(map(spelling.format, who))})
    assert read_table(frame, "y", groups=name).personal == [name] * private
    if "@" in spelling and people == 30:
        table = read_table(frame, "y")
        assert (table.dropped, whole(table, who)) == ({name: "an identifier"}, True)


def test_districts_with_their_coordinates_are_no_people():
    frame, _ = visits(28, 100, fixed=3, varying=20)
    assert read_table(flipped(frame, 0.15), "y").joined_by == []

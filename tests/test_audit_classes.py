"""Audits and comparisons of more than two classes."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rashomon_lab import audit, compare, metrics
from rashomon_lab.auditing import findings

GRADES = np.array(["low", "<mid>", "high"])


def pupils(n=450):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])
    frame["grade"] = GRADES[np.digitize(frame.a + rng.normal(0, 0.4, n), [-0.5, 0.5])]
    return frame.assign(sex=rng.choice(["f", "m"], n), w=rng.uniform(1, 2, n), day=np.arange(n))


@pytest.fixture(scope="module")
def result():
    frame = pupils().drop(columns="day")
    frame.loc[:4, "grade"] = None
    return audit(frame, "grade", n_models=3, groups="sex", weight="w", predict=pupils(30))


def test_the_figures_are_those_of_the_votes(result):
    rows, standard = result.measured, result.summary["methods"]["standard"]
    votes, y, w = result.votes["standard"].decisions[:, rows], result.table.y, pupils().w[5:]
    assert result.summary["classes"] == ["<mid>", "high", "low"]
    differ = np.mean([votes[a] != votes[b] for a, b in ((0, 1), (0, 2), (1, 2))], axis=0)
    assert standard["ambiguity"] == pytest.approx(np.average(differ, weights=w))
    assert sum(pair["ambiguity"] for pair in standard["flips"]) == pytest.approx(
        standard["ambiguity"]
    )
    assert all("<mid>" in pair["classes"] for pair in standard["flips"][:2])
    found = np.average((votes == 1).mean(0), weights=w * (y == 1))
    assert standard["recalls"]["high"] == pytest.approx(found)
    assert result.summary["recommended"] == "steady"
    assert np.mean(result.rows.steady_class == pupils().grade) > 0.65
    assert len(result.predictions) == 30


def test_the_report_names_pairs_and_classes(result, tmp_path):
    result.save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "Which classes rows flip between" in page and "Class by class" in page
    assert "<mid>" not in page and "flagged" not in page
    assert json.loads((tmp_path / "summary.json").read_text())["positive"] is None
    assert "are between “<mid>” and" in " ".join(repr(result).split())


@pytest.mark.parametrize("method", ["standard", "threshold", "steady"])
def test_the_fitted_model_and_the_code_agree(result, method, monkeypatch):
    monkeypatch.setitem(result.summary, "recommended", method)
    model, frame = pickle.loads(pickle.dumps(result.fit_model())), pupils().drop(columns="day")
    assert model.score(frame, frame.grade) > 0.65
    assert model.predict_proba(frame)[frame.a > 1].mean(0).argmax() == list(model.classes_).index(
        "high"
    )
    frame.loc[:4, "grade"] = None
    exec(result.code, names := {"X": frame})
    assert (np.array(result.table.classes)[names["decisions"]] == model.predict(frame)).all()


def test_an_estimator_a_time_and_numbered_classes():
    frame = pupils()
    y = frame.grade.map({"low": 10, "<mid>": 9, "high": -1})
    estimator = make_pipeline(StandardScaler(), LogisticRegression())
    found = audit(frame[["a", "b", "day"]], y, estimator, n_models=2, time="day", refresh=True)
    assert list(found.summary["methods"]["standard"]["recalls"]) == ["-1", "9", "10"]
    assert all(own["steady"]["recall"] > 0.6 for own in found.summary["refreshes"])
    assert found.summary["refreshes"] and found.fit_model().score(frame, y) > 0.65
    assert "Class by class" in found._repr_html_()


def test_a_cut_needs_a_positive_class():
    frame = pupils()[["a", "b", "grade"]]
    with pytest.raises(ValueError, match="--flag-rate needs --positive.*'high'"):
        audit(frame, "grade", flag_rate=0.2)
    found = audit(frame, "grade", LogisticRegression(), 2, flag_rate=0.2, positive="high")
    assert found.summary["base_rate"] == np.mean(frame.grade == "high")
    assert set(found.fit_model().predict(frame)) == {"high", "not high"}


def test_an_outcome_that_turns_with_the_date_is_refused():
    frame = pupils(1200).assign(day=lambda f: pd.Timestamp("2020") + pd.to_timedelta(f.day, "D"))
    frame.loc[800:, "a"] *= -1
    with pytest.raises(ValueError, match="changes with the date"):
        audit(frame[["a", "day", "grade"]], "grade")


def test_giving_up_a_class_is_a_collapse():
    usual = {"recalls": {"a": 0.9, "b": 0.4, "c": 0.2, "d": None}}
    method = {"recalls": {"a": 1.0, "b": 0.19, "c": 0.1, "d": None}}
    assert findings.given_up(method, usual) == ["b"]


SAID = pd.DataFrame({"live": list("aabbcc"), "new": list("abbbca"), "other": list("AABBBB")})
SAID = pd.concat([SAID.assign(truth=list("aabccc"))] * 10, ignore_index=True)


@pytest.mark.parametrize("spell", [str, lambda label: "abc".index(label.lower())])
def test_compare_takes_labels(spell, tmp_path):
    table = SAID.map(spell)
    found = compare(table, "truth", baseline="live", groups=np.arange(60) % 2)
    summary, (a, b, c) = found.summary, (str(spell(label)) for label in "abc")
    assert summary["ambiguity"] == pytest.approx(7 / 18) and summary["worst_case"] == 0.5
    assert {tuple(p["classes"]): round(18 * p["ambiguity"]) for p in summary["flips"]} == {
        (a, b): 3,
        (b, c): 3,
        (a, c): 1,
    }
    new = summary["models"]["new"]
    assert (new["n_churn"], new["n_negative_flips"], new["recalls"][c]) == (20, 20, 1 / 3)
    assert summary["models"]["other"]["given_up"] == [c] and "gives up" in repr(found)
    found.save(tmp_path)
    assert "flag" not in (tmp_path / "report.html").read_text()

    models = table.drop(columns="truth")
    alone = compare(models)
    assert (
        alone.summary["ambiguity"] == summary["ambiguity"]
        and "Rows that get" in alone._repr_html_()
    )
    assert "flip between" in repr(alone)
    for label in "ac":
        says = (SAID.drop(columns="truth").map(str.lower) == label).T
        for y in (None, table.truth):
            one = compare(models, y, positive=spell(label)).summary
            assert one["ambiguity"] == pytest.approx(metrics.ambiguity(says, True).mean())
            assert one["positive_rate"] == pytest.approx(says.mean(axis=None))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"new": ["z", *SAID.new[1:]]}, {}, "'new' has 'z'"),
        ({"new": [None, *SAID.new[1:]]}, {}, "'new' has no value"),
        ({"new": np.linspace(0, 1, 60)}, {}, "must hold labels.*--positive"),
        ({}, {"threshold": 0.3}, "--threshold needs --positive"),
    ],
)
def test_compare_refuses_what_is_no_label(change, options, message):
    with pytest.raises(ValueError, match=message):
        compare(SAID.assign(**change), "truth", **options)


def test_with_no_target_a_small_table_will_do_but_a_stray_label_will_not():
    models = SAID.drop(columns="truth")
    assert compare(models[:6]).summary["ambiguity"] == pytest.approx(7 / 18)
    with pytest.raises(ValueError, match="Only column 'new' has 'z'"):
        compare(models.assign(new=["z", *SAID.new[1:]]))


WORDS = SAID[["live", "new"]].assign(third=SAID.truth)
WORDS = WORDS.map({"a": "Dropout", "b": "Enrolled", "c": "Graduate"}.get)
CODES = WORDS.map(["Dropout", "Enrolled", "Graduate"].index)
SLIPPED = WORDS.new.replace("Graduate", "Gradaute")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (WORDS.assign(new=SLIPPED), "Only column 'new' has 'Gradaute', and never 'Graduate'"),
        (WORDS.assign(new=SLIPPED, third="Dropout"), "Only column 'new' has 'Gradaute'"),
        (CODES.assign(live=CODES.live + 1), "Only column 'live' has '3', and never '0'"),
        (CODES.assign(third=CODES.new + 1, last=CODES.new + 1), "columns 'third'.*'last' have '3'"),
        (WORDS.assign(new=["Gradaute", *WORDS.new[1:]]), "'new' has 'Gradaute', which looks like"),
        (WORDS.assign(sex=["m", "f"] * 30), "Column 'sex' has 'm'.*--group"),
        (CODES.assign(sex=["m", "f"] * 30), "Column 'sex' has 'm'.*--group"),
        (WORDS.assign(age=np.linspace(18, 80, 60)), "'age' cannot"),
    ],
)
def test_with_no_target_the_column_at_fault_is_named(table, message):
    with pytest.raises(ValueError, match=message):
        compare(table)


@pytest.mark.parametrize("table", [WORDS, CODES, WORDS[["live", "new"]]])
def test_a_model_may_never_choose_a_class(table):
    fewer = table.new.replace(table.new[4], table.new[0])
    assert len(compare(table.assign(new=fewer)).summary["classes"]) == 3


def test_sentences_of_the_report_stand_apart():
    frame = pd.concat([pupils(150)[["a", "b", "grade"]]] * 2, ignore_index=True)
    assert "threshold. Rows that" in audit(frame, "grade", n_models=2)._repr_html_()


def test_thirty_classes_of_ten_rows(tmp_path):
    y = np.arange(300) % 30
    X = np.eye(30)[y] + np.random.default_rng(0).normal(0, 0.1, (300, 30))
    found = audit(X, [f"=c{k}" for k in y], model="mlp", n_models=2)
    assert found.summary["methods"]["steady"]["accuracy"] > 0.8
    found.save(tmp_path)
    assert ',"=c' not in (tmp_path / "rows.csv").read_text()

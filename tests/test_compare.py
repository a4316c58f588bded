"""`compare` against hand-worked cases and brute force, and what it refuses."""

import json
import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from rashomon_lab import audit, compare, metrics, read_table
from rashomon_lab.auditing.mistaken import check_features
from rashomon_lab.cli import main

SMALL = pd.DataFrame(
    {
        "live": [0.9, 0.6, 0.3, 0.1, 0.7],
        "a": [0.8, 0.2, 0.4, 0.1, 0.9],
        "b": [0.7, 0.1, 0.2, 0.0, 0.2],
        "y": [1, 0, 1, 0, 1],
    }
)
MODELS = ["live", "v2", "v3", "v4", "v5"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    risk = rng.normal(-1, 1.5, 600)
    scores = {name: expit(risk + rng.normal(0, 0.4, 600)).round(4) for name in MODELS}
    return pd.DataFrame(scores).assign(
        default=np.where(rng.random(600) < expit(risk), "bad", "good"),
        sex=rng.choice(["F", "M"], 600),
        age=rng.integers(20, 70, 600),
        client=[f"C{k:05}" for k in range(600)],
    )


def test_a_case_worked_by_hand():
    # Above 0.3, live says 1 1 0 0 1, a says 1 0 1 0 1, and b says 1 0 0 0 0.
    result = compare(SMALL, "y", baseline="live", threshold=0.3)
    summary, a, b = result.summary, *(result.summary["models"][name] for name in "ab")
    assert summary["ambiguity"] == pytest.approx(0.4)
    assert (summary["worst_case"], summary["discrepancy"]) == (0.6, 0.4)
    assert summary["flagged_flip_rate"] == pytest.approx(6 / 14)
    keys = ("churn", "to_positive", "to_negative", "negative_flips", "positive_flips", "accuracy")
    assert [a[key] for key in keys] == [0.4, 0.2, 0.2, 0, 0.4, 1]
    assert [b[key] for key in keys] == [0.4, 0, 0.4, 0.2, 0.2, 0.6]
    assert result.rows.negative_flips.tolist() == [0, 0, 0, 0, 0.5]
    assert result.rows.churn.tolist() == [0, 1, 0.5, 0, 0.5]
    assert result.rows.low.tolist() == [0.7, 0.1, 0.2, 0.0, 0.2]
    assert "interval" not in json.dumps(summary) and "certified" not in summary
    assert (
        "about 400 in 1,000" in " ".join(repr(result).split())
        and "Negative flips" in result._repr_html_()
    )


def test_sets_groups_and_unlabelled_rows_against_brute_force(table):
    table.loc[:49, "default"] = None
    summary = compare(table, "default", "live", groups=["sex*age"], id="client").summary
    said, known = table[MODELS] > 0.5, table.default.notna()
    right = said.eq(table.default == "bad", axis=0)[known]

    def ambiguity(rows):
        return np.mean([(rows[a] != rows[b]).mean() for a, b in combinations(rows, 2)] or [0])

    assert summary["ambiguity"] == pytest.approx(ambiguity(said))
    assert summary["accuracy"] == pytest.approx(right.mean().mean())
    capacity = metrics.rashomon_capacity(table[MODELS].T).mean()
    assert summary["rashomon_capacity"] == pytest.approx(capacity)
    for step in summary["rashomon_sets"]:
        inside = said.loc[:, metrics.epsilon_filter(1 - right.mean(), step["epsilon"] + 1e-9)]
        assert step["n_models"] == inside.shape[1]
        assert step["ambiguity"] == pytest.approx(ambiguity(inside))
        assert step["worst_case"] == pytest.approx((inside.nunique(axis=1) > 1).mean())
    assert list(summary["groups"]) == ["sex", "age", "sex*age"]
    for level in summary["groups"]["sex"]:
        own = table.sex == level["level"]
        assert level["ambiguity"] == pytest.approx(ambiguity(said[own]))
        spoilt = (right.live & ~right.v2)[own[known]]
        assert level["models"]["v2"]["negative_flips"] == pytest.approx(spoilt.mean())


@pytest.mark.parametrize("no, yes", [(0, 1), (False, True), ("FALSE", "TRUE"), ("good", "bad")])
@pytest.mark.parametrize("labelled", [True, False])
def test_decisions_in_any_spelling_match_the_scores(table, no, yes, labelled):
    y = table.default if labelled else None
    decided = (table[MODELS] > 0.5).map(lambda said: yes if said else no)
    found, wanted = (compare(own, y, "live").models for own in (decided, table[MODELS]))
    pd.testing.assert_frame_equal(found.drop(columns="threshold"), wanted.drop(columns="threshold"))
    assert compare(decided, y).summary["rashomon_capacity"] is None


def test_decisions_follow_the_positive_class():
    ones = pd.DataFrame({"a": [1, 1, 1, 0], "b": [1, 1, 1, 1]})
    assert compare(ones, [1, 1, 0, 0], positive=0).models.recall.tolist() == [0.5, 0]
    assert compare(ones + 1, [2, 2, 1, 1], positive=2).models.accuracy.tolist() == [0.75, 0.5]
    assert compare(2 * ones - 1, positive=1).models.positive_rate.tolist() == [0.75, 1]


def test_every_form_of_input_gives_the_same_figures(table, tmp_path):
    wanted = compare(table[MODELS], table.default, "live").models.to_numpy()
    table.to_csv(tmp_path / "a.csv", sep=";", decimal=",")  # with pandas' index
    others = {"drop": ["sex", "age", "client"], "baseline": "LIVE"}
    for result in (
        compare(table[MODELS].to_numpy(), table.default.tolist(), 0),
        compare(table[MODELS].to_dict("list"), table.default, "live"),
        compare(table, table.default, **others),
        compare(tmp_path / "a.csv", "default", **others),
    ):
        np.testing.assert_allclose(result.models.to_numpy(), wanted)


def test_polars_input(table):
    frame = pytest.importorskip("polars").from_pandas(table)
    found = compare(frame[MODELS], frame["default"], groups=[frame["sex"]]).summary
    assert found == compare(table[MODELS], table.default, groups=table.sex).summary | {
        "target": found["target"]
    }


def test_a_flag_rate_takes_away_differences_of_scale(table):
    scaled = pd.DataFrame({"a": table.live, "b": table.live**3})
    assert "flag_rate=" in repr(compare(scaled))
    summary = compare(scaled, flag_rate=0.2).summary
    assert summary["ambiguity"] == 0 and summary["positive_rate"] == pytest.approx(0.2, abs=0.002)


@pytest.mark.parametrize(
    "spoil, said",
    [
        (lambda t: t.live * 100, "'odd' runs from .* divide them by 100"),
        (lambda t: logit(t.live), "'odd' runs from .* logits"),
        (lambda t: t.live.mask(t.index == 6), "'odd' has no score or decision on row 7"),
        (lambda t: t.live.mask(t.index == 6, -999), "'odd' has -999 on row 7"),
        (lambda t: (t.live > 0.5).mask(t.index == 6), "'odd' has no score or decision on row 7"),
        (lambda t: t.client, "'odd' holds text, .* --id"),
        (lambda t: t.sex, "'odd' holds text such as 'F', 'M'.* --group"),
        (lambda t: t.age, "'odd' runs from 20 to 69.* --drop"),
    ],
)
@pytest.mark.parametrize("labelled", [True, False])
def test_a_column_that_is_no_model_is_refused_by_name(table, spoil, said, labelled):
    with pytest.raises(ValueError, match=said):
        compare(table[MODELS].assign(odd=spoil(table)), table.default if labelled else None)


def test_other_refusals(table):
    scores = table[MODELS]
    for arguments, said in [
        ((scores[["live"]],), "two models"),
        ((scores.to_numpy().T,), r"pass its `\.T`"),
        ((scores, None, "lvie"), "Did you mean 'live'"),
        ((scores > 0.5, None, None, 0.3), "no scores to cut"),
        ((scores, None, None, 30), "For 5%"),
        ((scores, table.default[:10]), "600 rows"),
        ((1 - scores, table.default), "--positive 'good'"),
        ((scores.assign(y_true=table.default == "bad"),), "'y_true' looks like the true outcome"),
        ((SMALL, "y", "y"), "contradict"),
    ]:
        with pytest.raises(ValueError, match=said):
            compare(*arguments)


def test_a_file_with_no_header_loses_no_row_in_silence(table, tmp_path):
    for scores in (table[MODELS], 1 * (table[MODELS] > 0.5)):
        scores.to_csv(tmp_path / "a.csv", header=False, index=False)
        with pytest.raises(ValueError, match="header"):
            compare(tmp_path / "a.csv")


def test_a_column_that_only_could_be_a_model_is_named_first(table):
    scores, bad = table[MODELS], table.default == "bad"
    assert "taken for a model" not in repr(compare(scores, bad))
    for odd, y in [(table.age / 100, None), (bad, None), (1 - table.live, bad), (bad, bad)]:
        assert repr(compare(scores.assign(odd=odd), y)).startswith("“odd” was taken for a model")


def test_the_command_writes_then_gates_and_shows_no_ids(table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table.loc[0, "client"] = "=1+1"
    table.rename(columns={"v2": "<b>v2"}).to_csv("s.csv", index=False)
    command = [
        "compare",
        "s.csv",
        "--target",
        "default",
        "--baseline",
        "live",
        "--id",
        "client",
        "--drop",
        "age",
    ]
    command += ["--group", "sex", "--group", "client"]
    assert main([*command, "--max-ambiguity", "0.01"]) == 3
    out = tmp_path / "s-compare"
    page, rows = (out / "report.html").read_text("utf-8"), pd.read_csv(out / "rows.csv")
    summary = (out / "summary.json").read_text()
    assert "C000" not in page + summary + capsys.readouterr().out and "<b>" not in page
    assert rows.client.tolist() == ["'=1+1", *table.client[1:]]
    assert rows.ambiguity.mean() == pytest.approx(json.loads(summary)["ambiguity"])
    assert main([*command, "--max-ambiguity", "0.5"]) == 0
    assert main([*command, "--max-ambiguity", "0.5", "--threshold", "0.99999"]) == 3
    (out / "summary.json").write_text('{"format": "rashomon-lab audit 1"}')
    assert main(command) == 2 and "would overwrite" in capsys.readouterr().err


def test_it_loads_neither_torch_nor_lightgbm(tmp_path):
    SMALL.to_csv(tmp_path / "s.csv", index=False)
    code = (
        "import sys; from rashomon_lab.cli import main\n"
        "assert main(['compare', 's.csv', '--target', 'y']) == 0\n"
        "assert not {'torch', 'lightgbm'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_an_audit_points_predictions_to_compare(table):
    scores, y = table[MODELS], table.default
    for X in (
        scores,
        scores.to_numpy(),
        scores > 0.5,
        scores[["live", "v2"]],
        table[[*MODELS, "sex", "age"]],
    ):
        with pytest.raises(ValueError, match="table of predictions.*compare.*--keep"):
            audit(X, y)
    check_features(read_table(scores, y, keep="live"))


def test_the_scores_of_both_classes_are_not_two_models(table):
    with pytest.raises(ValueError, match="'no', 'yes' add up to 1"):
        compare(pd.DataFrame({"no": 1 - table.live, "yes": table.live}))


def test_an_audit_takes_ordinary_shares_and_flags(table):
    rng = np.random.default_rng(0)
    trait = logit(table.live.to_numpy())[:, None]
    for X in (
        rng.random((600, 6)),
        rng.dirichlet(np.ones(5), 600),
        trait + rng.normal(0, 2, (600, 10)) > 0,  # symptoms of one illness
        0.4 + expit(trait + rng.normal(0, 0.2, (600, 6))) / 3,  # one share in six years
        table[["live", "v2", "sex", "age"]],  # two bureau scores among other features
    ):
        check_features(read_table(X, table.default))


def test_an_id_may_span_columns(table):
    frame = table[MODELS].assign(site="A", seat=range(len(table)))
    assert compare(frame, id=["site", "seat"]).table.ids[7] == "A / 7"

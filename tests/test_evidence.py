import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from rashomon_lab import datasets
from rashomon_lab.encoding import Encoder
from rashomon_lab.experiments import comparisons, evidence, paper, people
from rashomon_lab.study import Study


def test_taiwan_is_as_table_2_describes_it():
    (facts,) = evidence.dataset_facts(datasets.load("taiwan"), 0)
    assert facts == pytest.approx(
        paper.TABLE_2.set_index("dataset").loc["taiwan"].to_dict(), abs=5e-4
    )


def test_the_papers_cells_stand_beside_the_right_rows():
    rows = [
        (name, name.title(), loss, 0, 0.5, 0.1, 0.3, 0.7)
        for loss in ("Tilted", "Brier")
        for name in ("taiwan", "mine", "bank")
    ]
    columns = ["dataset", "data", "method", "repetition"]
    columns += ["accuracy", "ambiguity", "recall", "constant_accuracy"]
    table = comparisons.losses_table(pd.DataFrame(rows, columns=columns)).set_index(
        ["Data", "Loss"]
    )
    assert table["Accuracy (paper)"].to_dict() == {
        ("Taiwan", "Tilted"): "0.807",
        ("Taiwan", "Brier"): "0.760",
        ("Mine", "Tilted"): "n/a",
        ("Mine", "Brier"): "n/a",
        ("Bank", "Tilted"): "0.881",
        ("Bank", "Brier"): "0.747",
    }


def test_a_table_of_ones_own_has_no_columns_for_the_paper():
    row = {"dataset": "mine", "data": "mine", "method": "Tilted", "repetition": 0}
    results = pd.DataFrame([row | {"accuracy": 0.8, "ambiguity": 0.1, "recall": 0.5}])
    headings = ["Data", "Loss", "Accuracy", "Ambiguity", "Recall"]
    assert list(comparisons.losses_table(results)) == headings
    assert "Paper" not in comparisons.losses_figure(results).axes[0].get_legend_handles_labels()[1]


def test_each_method_takes_its_own_settings_and_rule(tmp_path):
    study = Study(
        "quick", tmp_path, datasets=["taiwan"], rows=600, n_models=2, repetitions=1, jobs=1
    )
    methods = {
        "Usual": {},
        "Pairs": {"ensemble": 2, "rule": "half"},
        "New": {"rule": "eq12_balanced"},
    }
    found = comparisons.under_rules(study, methods, ["lightgbm"]).set_index("method")
    assert found.rule.to_dict() == {
        "Usual": "max_accuracy",
        "Pairs": "half",
        "New": "eq12_balanced",
    }

    pairs, split = study.models("taiwan", model="lightgbm", ensemble=2)
    assert found.accuracy["Pairs"] == pytest.approx(
        ((pairs.scores > 0.5) == split.y_test).mean(), abs=1e-6
    )
    with pytest.raises(ValueError, match="no threshold rule 'eq 12'"):
        comparisons.under_rules(study, {"Typo": {"rule": "eq 12"}}, ["lightgbm"])


def test_the_extreme_groups_are_those_of_the_standard_under_every_method():
    values = {"Standard": [0.06, 0.04, 0.02], "Remedy": [0.01, 0.09, 0.03]}
    rows = [
        ("age", group, method, 0, value, 10 * value)
        for method, own in values.items()
        for group, value in zip("ABC", own, strict=True)
    ]
    rows.append(("sex", "alone", "Standard", 0, 0.5, 0.5))
    columns = ["attribute", "group", "method", "repetition", "unbiased", "recall"]
    pairs = people.extremes(pd.DataFrame(rows, columns=columns), "Standard", ["attribute"])
    assert pairs.pair.tolist() == ["A against C"] * 2
    assert pairs.gap.tolist() == pytest.approx([0.04, -0.02])
    assert pairs.recall.tolist() == pytest.approx([0.6, 0.1])


def test_a_pipeline_joins_figure_3_beside_both_families(tmp_path):
    sizes = {"rows": 600, "n_models": 2, "repetitions": 1, "jobs": 1}
    study = Study("quick", tmp_path, datasets=["taiwan"], **sizes)
    mine = {"Mine": {"model": make_pipeline(Encoder(), LogisticRegression(max_iter=500))}}
    found = comparisons.under_rules(study, mine, ["mlp", "lightgbm"])
    assert found.family.tolist() == ["MLP", "LightGBM"] and found.accuracy.nunique() == 1
    assert len(list(tmp_path.glob("records/*/*.json"))) == 1
    legend = comparisons.rules_figure(found).legends[0]
    assert [text.get_text() for text in legend.texts] == ["Mine"]

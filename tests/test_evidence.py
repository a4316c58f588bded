import pandas as pd
import pytest

from rashomon_lab import datasets, tables
from rashomon_lab.experiments import comparisons, evidence, paper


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


def test_each_method_of_figure_3_takes_its_own_models_and_rule():
    index = pd.MultiIndex.from_product(
        [["one", "many"], ["half", "max_accuracy", "eq12"]], names=["method", "rule"]
    )
    picked = tables.pick(pd.DataFrame({"row": range(6)}, index).reset_index(), comparisons.RULES)
    assert picked.set_index("method").row.to_dict() == {
        "Standard": 1,
        "Eq. 12": 2,
        "Ensemble at 0.5": 3,
        "Ensemble at mean threshold": 4,
    }

import numpy as np
import pandas as pd
import pytest

from rashomon_lab import measures
from rashomon_lab._support import locations
from rashomon_lab.experiments import readings
from rashomon_lab.experiments.readings import Reading
from rashomon_lab.model_set import ModelSet, Validation
from rashomon_lab.splits import Split
from rashomon_lab.study import Study

WEIGHTS = {"class_weight": "balanced"}


@pytest.mark.parametrize(
    ("rule", "method", "expected"),
    [
        ("half", {}, {"rule": "half", **WEIGHTS}),
        ("half", {"loss": "tilted"}, {"rule": "half", "loss": "tilted"}),
        ("half", {"rule": "eq12"}, {"rule": "eq12_balanced", **WEIGHTS}),
        ("half", {"rule": "eq12", "loss": "tilted"}, {"rule": "eq12", "loss": "tilted"}),
        ("balanced", {"rule": "eq12", "loss": "brier"}, {"rule": "eq12_balanced", "loss": "brier"}),
        ("max_accuracy", {"rule": "eq12"}, {"rule": "eq12", **WEIGHTS}),
    ],
)
def test_a_reading_sets_each_methods_weights_and_rule(rule, method, expected):
    assert Reading(("cross_entropy",), rule).applied(method) == expected


def test_the_filter_keeps_the_runs_near_the_best_loss():
    scores, y = np.array([[0.9, 0.1], [0.9, 0.9], [0.1, 0.1]]), np.array([1, 0])
    runs = [[Validation(scores[0], y, loss)] for loss in (1.0, 1.015, 1.2)]
    models, split = ModelSet(scores, np.full(3, 0.5), runs), Split(None, None, None, y, None)

    rows = pd.DataFrame(measures.filtered(models, split, ["half"], [0.01, 0.02]))
    assert rows.n_models.tolist() == [3, 1, 2]
    assert rows.ambiguity.tolist() == pytest.approx([4 / 9, 0, 1 / 4])
    assert rows.accuracy.tolist() == pytest.approx([2 / 3, 1, 3 / 4])
    curve = pd.DataFrame(measures.filtered_curve(models, split, 0.02)).set_index("threshold")
    assert curve.ambiguity[0.5] == pytest.approx(1 / 4)


def test_results_come_from_the_readings_models_and_data(tmp_path):
    study = Study("quick", tmp_path, rows=1500, n_models=3, repetitions=1, jobs=1)
    reading = Reading(("cross_entropy",), "half", 0.05, misread=True)
    (found,) = reading.results(study, {"": {}}, ["adult"], ["lightgbm"]).itertuples()

    models, split = study.models("adult_misread", model="lightgbm", **WEIGHTS)
    kept = models.validation_losses <= 1.05 * models.validation_losses.min()
    assert (found.dataset, found.data, found.n_models) == ("adult", "Adult (misread)", kept.sum())
    right = (models.scores[kept] > 0.5) == split.y_test
    assert found.accuracy == pytest.approx(right.mean(), abs=1e-6)
    with pytest.raises(ValueError, match="epsilon=0.5 is not measured"):
        Reading(("cross_entropy",), epsilon=0.5, misread=True).results(
            study, {"": {}}, ["adult"], ["lightgbm"]
        )


def test_misses_are_measured_from_the_right_cell():
    ours = {"dataset": "bank", "data": "Bank", "method": "Tilted", "ambiguity": 0.001}
    (miss,) = readings.misses(pd.DataFrame(ours | {"accuracy": [0.88, 0.90]})).itertuples()
    assert (miss.accuracy, miss.ambiguity) == pytest.approx((0.009, 0.002))


def test_the_saved_tables_bear_out_the_findings_written_in_words():
    """If this fails after publishing, rewrite the README's claims, findings.md and notebook 09."""
    crossed = pd.read_csv(locations.FIGURES / "class_weights.csv")
    cells = crossed.pivot_table("Ambiguity", "Data", ["Weights", "Method"])
    assert (cells["No weights"] < cells["Class weights"] / 2).all(axis=None)
    tilted, plain = (cells.xs(loss, axis=1, level="Method") for loss in ("Tilted", "Cross-entropy"))
    assert (tilted / plain - 1).abs().max(axis=None) < 0.1

    search = pd.read_csv(locations.FIGURES / "readings.csv").set_index(["Reading", "Filter"])
    fitted = ("All but the tilt weighted, at 0.5", "ε = 0.01")
    assert search["Distance from Table 1"].idxmin() == fitted

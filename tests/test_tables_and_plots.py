from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rashomon_lab import plots, tables


@pytest.fixture
def records():
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(
        [["Standard", "Eq. 12"], ["Taiwan", "Bank"], range(6)],
        names=["method", "data", "repetition"],
    )
    frame = pd.DataFrame({"ambiguity": rng.random(24), "recall": 0.4, "specificity": 0.9}, index)
    frame = frame.reset_index()
    frame.loc[(frame.method == "Eq. 12") & (frame.data == "Bank"), "recall"] = 0.1
    return frame


@pytest.fixture
def study(tmp_path):
    return SimpleNamespace(out=tmp_path, scale="Six repetitions.")


def taiwan(records, method):
    return records.query("data == 'Taiwan' and method == @method").ambiguity.to_numpy()


def test_intervals_match_scipy(records):
    expected = stats.ttest_1samp(taiwan(records, "Standard"), 0).confidence_interval()
    first = tables.summarise(records, "ambiguity").iloc[0]
    assert (first.low, first.high) == pytest.approx(expected)


@pytest.mark.parametrize("ratio", [False, True])
def test_pairs_are_matched_by_repetition_and_need_both_sides(records, ratio):
    scale, back = (np.log, np.exp) if ratio else (np.array, np.array)
    ours, theirs = (scale(taiwan(records, method)[1:]) for method in ("Eq. 12", "Standard"))
    shuffled = records.drop(index=0).sample(frac=1, random_state=0)
    found = tables.paired(shuffled, "ambiguity", "Eq. 12", "Standard", ratio=ratio).set_index(
        "data"
    )
    expected = back(stats.ttest_rel(ours, theirs).confidence_interval())
    assert found.loc["Taiwan", ["low", "high"]].tolist() == pytest.approx(expected)
    assert found.repetitions.to_dict() == {"Taiwan": 5, "Bank": 6}


def test_a_zero_gives_no_ratio_instead_of_a_ratio_of_the_rest(records):
    records.loc[0, "ambiguity"] = 0
    found = tables.paired(records, "ambiguity", "Eq. 12", "Standard", ratio=True)
    assert found["mean"].isna().tolist() == [True, False]


def test_rows_of_one_repetition_are_not_counted_as_independent(records):
    with pytest.raises(ValueError, match="several rows"):
        tables.summarise(records, "ambiguity", by="data")


def test_overview_marks_collapse_and_keeps_datasets_together(records):
    table = tables.overview(tables.mark_collapsed(records, "Standard"), {"recall": "Recall"})
    assert table.to_numpy().tolist() == [
        ["Taiwan", "Standard", "0.400 ± 0.000"],
        ["Taiwan", "Eq. 12", "0.400 ± 0.000"],
        ["Bank", "Standard", "0.400 ± 0.000"],
        ["Bank", "Eq. 12 (collapsed)", "0.100 ± 0.000"],
    ]


def test_one_repetition_has_a_mean_and_no_interval(records):
    table = tables.overview(records.query("repetition == 0"), {"recall": "Recall"})
    assert table.Recall[0] == "0.400"


def test_saved_tables_keep_their_text(study):
    frame = pd.DataFrame({"A|b": ["5% & [γ](x.md)", None], "n": [48842, 7]}).set_index("n")
    tables.save(frame, study, "t")
    read = {
        kind: (study.out / f"figures/t.{kind}").read_text("utf-8") for kind in ("csv", "md", "tex")
    }
    assert read["csv"] == '\ufeff"n","A|b"\n48842,"5% & [γ](x.md)"\n7,""\n'
    assert read["md"].splitlines()[0] == r"| n | A\|b |"
    assert read["md"].endswith("| 7 | n/a |\n\nSix repetitions.\n")
    assert r"48842 & 5\% \& $\gamma$ \\" in read["tex"]


def test_a_method_looks_the_same_in_every_figure_and_unlike_its_neighbours():
    labels = ["Selective ensemble", "Ensemble of 10", "Ensemble, mean threshold", "Mine", "Brier"]
    found = plots.looks(labels)
    assert found["Ensemble of 10"] == plots.looks(["Standard", "ensemble"])["ensemble"]
    assert len({look["marker"] for look in found.values()}) == len(labels)


def test_only_the_collapsed_method_is_crossed_out(records):
    fig = plots.compare(tables.mark_collapsed(records, "Standard"), {"recall": "Recall"})
    (cross,) = (line for line in fig.axes[0].lines if line.get_label() == "Collapsed")
    assert cross.get_xydata() == pytest.approx(np.array([[0.1, 1 + 1 / 6]]))
    plots.plt.close(fig)


def test_saved_figures_are_the_same_bytes_on_another_day(records, study, monkeypatch):
    for day in (1, 2):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(day * 86400))
        fig = plots.compare(records, {"ambiguity": "Ambiguity"})
        plots.save(fig, study, f"day{day}")
        plots.plt.close(fig)
    for kind in ("png", "pdf"):
        first, second = ((study.out / f"figures/day{day}.{kind}").read_bytes() for day in (1, 2))
        assert first == second

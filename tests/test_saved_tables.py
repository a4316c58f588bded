"""A saved table reads well, and its CSV holds numbers."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from rashomon_lab import tables

HALF = 12.7062047 * 0.01  # Student's t for two values that lie 0.02 apart


@pytest.fixture
def saved(tmp_path):
    def save(frame):
        shown = tables.save(frame, SimpleNamespace(out=tmp_path, scale="A <note>."), "t")
        return shown, pd.read_csv(tmp_path / "figures/t.csv")

    return save


@pytest.fixture
def records():
    values = {"method": ["A", "A", "B", "B"], "ambiguity": [0.40012, 0.42012, 0.0, 0.02]}
    fallen = [False, False, True, True]
    return pd.DataFrame(values).assign(data="D", repetition=[0, 1, 0, 1], collapsed=fallen)


def test_an_overview_saves_its_unrounded_numbers_and_its_collapses(records, saved):
    shown, csv = saved(tables.overview(records, {"ambiguity": "X"}))
    assert list(shown.X) == ["0.410 ± 0.127", "0.010 (0.000 to 0.137)"]
    assert list(csv.columns) == ["Data", "Method", "Method collapsed", "X", "X low", "X high"]
    assert csv.iloc[:, 1:3].to_numpy().tolist() == [["A", False], ["B", True]]
    expected = [[0.41012, 0.41012 - HALF, 0.41012 + HALF], [0.01, 0, 0.01 + HALF]]
    assert csv.iloc[:, 3:].to_numpy() == pytest.approx(np.array(expected), abs=1e-6)


def test_a_difference_of_shares_may_reach_below_zero(records):
    records["ambiguity"] = [0.1, 0.12, 0.1, 0.1]
    gaps = tables.differences(records, "ambiguity", "A", "B")
    paired = tables.paired(records, "ambiguity", "A", "B")
    for summary in (paired, tables.summarise(gaps[gaps.data == "D"], "ambiguity", "data")):
        assert summary.low.item() == pytest.approx(0.01 - HALF)


def test_cells_that_a_notebook_formatted_become_numbers(saved):
    cells = {
        "Loss": ["Brier (collapsed)", "2 (or so)"],
        "Times": ["4.7 (4.2 to 5.2)", "n/a"],
        "Gain": ["+0.25 ± 0.5", "-4%"],
        "Rows": ["1,664,500 (30,000)", "7"],
        "Id": ["007", "=1"],
    }
    assert saved(pd.DataFrame(cells))[1].map(lambda x: "" if pd.isna(x) else x).to_dict("list") == {
        "Loss": ["Brier", "2 (or so)"],
        "Loss collapsed": [True, False],
        **{"Times": [4.7, ""], "Times low": [4.2, ""], "Times high": [5.2, ""]},
        **{"Gain": [0.25, -0.04], "Gain low": [-0.25, ""], "Gain high": [0.75, ""]},
        **{"Rows": [1664500, 7], "Rows in brackets": [30000, ""], "Id": ["007", "'=1"]},
    }


def test_counts_with_a_gap_are_saved_whole(saved, tmp_path):
    saved(pd.DataFrame({"n": [1_664_501, None], "x": [1 / 3, 1_664_501]}))
    assert (tmp_path / "figures/t.csv").read_text() == '"n","x"\n1664501,0.333333\n"",1664501.0\n'


def test_a_notebook_shows_the_note_whole_counts_and_no_nan(saved):
    names = ["<b>Rows</b>", "[Gap](notebooks/a.ipynb)", "Mean", "Most"]
    frame = pd.DataFrame({"Value": [24000, np.nan, 0.82, 0.125]}, index=names)
    shown = saved(frame)[0]
    page = BeautifulSoup(shown._repr_html_(), "html.parser")
    texts = ["<b>Rows</b>", "24000", "Gap", "n/a", "Mean", "0.820", "Most", "0.125"]
    assert [cell.text for cell in page("td")] == texts
    assert (page.p.text, page.a["href"]) == ("A <note>.", "../notebooks/a.ipynb")
    assert shown.equals(frame) and type(shown[1:]) is pd.DataFrame
    assert saved(frame[:0])[1].empty

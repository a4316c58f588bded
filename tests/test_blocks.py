import pandas as pd
import pytest

from rashomon_lab import tables
from rashomon_lab._support.locations import FIGURES, ROOT
from rashomon_lab.batch import blocks

CELL = "Now <!-- cell: c / Taiwan / Tilted / Ambiguity -->{}<!-- end -->.\n"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "docs").mkdir()
    table = {"Data": "Taiwan", "Loss": ["Brier", "Tilted"], "Ambiguity": ["a | b", "0.020 ± 0.001"]}
    (tmp_path / "c.md").write_text(tables.markdown(pd.DataFrame(table)) + "\nA note.\n", "utf-8")
    (tmp_path / "t.md").write_text("| [a](notebooks/a.ipynb) [b](https://example.org) |\n")
    return tmp_path


def test_the_readme_and_the_docs_match_the_published_tables():
    stale = [page.name for page in blocks.stale(ROOT, FIGURES)]
    assert not stale, "Run `python -m rashomon_lab.batch.blocks` to refill these pages."


def test_an_edited_number_is_found_and_restored(root):
    readme = root / "README.md"
    readme.write_text(CELL.format("0.021"))
    assert blocks.refill(root, root) == [readme]
    assert readme.read_text() == CELL.format("0.020 ± 0.001")
    assert blocks.stale(root, root) == {}


def test_an_unpublished_table_fails_the_check_but_holds_up_no_other_block(root):
    page, waiting = root / "README.md", "<!-- table: absent -->\n<!-- end -->\n"
    page.write_text(waiting + CELL.format(""))
    blocks.refill(root, root)
    assert page.read_text() == waiting + CELL.format("0.020 ± 0.001")
    with pytest.raises(ValueError, match="absent.md"):
        blocks.stale(root, root)


def test_links_in_a_table_work_from_the_docs(root):
    page = root / "docs/page.md"
    page.write_text("Before\n<!-- table: t -->\nold\n<!-- end -->\nAfter\n")
    blocks.refill(root, root)
    assert page.read_text().split("\n\n") == [
        "Before\n<!-- table: t -->",
        "| [a](../notebooks/a.ipynb) [b](https://example.org) |",
        "<!-- end -->\nAfter\n",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<!-- table: t -->\nProse that must survive.\n" + CELL, "not closed"),
        ("<!-- cell: c / Taiwan / Ambiguity --><!-- end -->", "2 rows"),
        ("<!-- cell: c / Taiwan / Brier / Recall --><!-- end -->", "its columns are"),
    ],
)
def test_a_wrong_marker_changes_nothing(root, text, message):
    page = root / "README.md"
    page.write_text(text)
    with pytest.raises(ValueError, match=f"README.md.*{message}"):
        blocks.refill(root, root)
    assert page.read_text() == text

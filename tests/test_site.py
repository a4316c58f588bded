"""The exported site, as a browser with no network shows it."""

import base64
import io
import shutil
import subprocess

import nbformat
import pandas as pd
import pytest
from browsing import DESK, PHONE, assert_readable_offline, cut_off
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image

from rashomon_lab import cli
from rashomon_lab._support import locations
from rashomon_lab.batch import site

PROSE = r"""# Bounds & $\gamma$

Ambiguity is at most $\frac{a}{b} < 1$. See [the other](02_other.ipynb#Why-$\gamma$:-then?),
[nothing](03_absent.ipynb), [the proof](../docs/theory.md#proposition-31), [ours](../figures/t.md),
[a secret](../../secret.md), [a script](javascript:go) and ![a lost picture](https://127.0.0.1/x.png).

$$\begin{aligned} \alpha(x) &= \mathbb{E}\left[ \max_{h \in \mathcal{H}} h(x) \right]
\cdot \text{a factor whose name is far too long for a phone} \\
&\le \sqrt{\operatorname{Var} r} \end{aligned}$$

## Eq. 12

$$\min_t S_\gamma(t) \quad \text{such that} \quad ACC(t) \ge ACC(t^*) - \delta.$$
"""
THEORY = """# Theory

## Proof

## Proposition 3.1

A zebra <b>crossing</b>. [Theirs](../figures/t.md), [as CSV](../figures/t.csv), [again](#proof-1).
![A chart](../figures/chart.png)

## Proof
"""
README = (
    "# Lab\n\nInstall.\n\n## Which claims hold\n\n[None](notebooks/01_first.ipynb#Eq.-12).\n\n## Z"
)


def wide_table(columns):
    rows = pd.MultiIndex.from_product([["Taiwan", "Adult"], ["MLP", "Trees"]], names=["Data", "By"])
    names = pd.MultiIndex.from_product([["Recall", "Accuracy"], range(columns // 2)])
    cells = [[f"{columns}.{r}{c:02} ± 0.01" for c in range(columns)] for r in range(4)]
    return new_output("display_data", {"text/html": pd.DataFrame(cells, rows, names).to_html()})


@pytest.fixture
def small(tmp_path, monkeypatch):
    """A site whose first notebook ran, and whose second did not."""
    root, out = tmp_path / "checkout", tmp_path / "a run"
    monkeypatch.setattr(locations, "ROOT", root)
    monkeypatch.setattr(locations, "NOTEBOOKS", root / "notebooks")
    picture = io.BytesIO()
    Image.new("RGB", (810, 100)).save(picture, "PNG")
    outputs = [
        new_output("stream", text="<b>printed</b>"),
        new_output("execute_result", {"text/markdown": r"It is $2\delta$.", "text/plain": "x"}),
        new_output("display_data", {"image/png": base64.b64encode(picture.getvalue()).decode()}),
        wide_table(6),
        wide_table(18),
    ]
    code = new_code_cell("answer = 1 < 2", outputs=outputs, metadata={"alt": 'A "black" box'})
    other = [new_markdown_cell("# Other\n\n## Why $\\gamma$: then?"), new_code_cell("second = 2")]
    for path, text in {
        root / "README.md": README,
        root / "docs/theory.md": THEORY,
        root / "notebooks/01_first.ipynb": nbformat.writes(new_notebook()),
        root / "notebooks/02_other.ipynb": nbformat.writes(new_notebook(cells=other)),
        root / "figures/t.md": "Committed. [Evidence](notebooks/02_other.ipynb)",
        root / "figures/t.csv": "a,b",
        out / "figures/t.md": "Of this run.",
        tmp_path / "secret.md": "Not the project's.",
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    (root / "figures/chart.png").write_bytes(picture.getvalue())
    first = new_notebook(cells=[new_markdown_cell(PROSE), code])
    return site.write(out / "site", {"01_first.ipynb": (first, {"rows": 5})}, out).parent


def visit(browser, path, viewport=DESK):
    page = browser.new_page(offline=True, viewport=viewport)
    page.set_default_timeout(10_000)
    page.goto(path.as_uri())
    return page


def test_the_whole_book_is_readable_and_opens_with_the_findings(browser, tmp_path):
    assert cli.main(["site", "--out", str(tmp_path)]) == 0
    assert_readable_offline(browser, tmp_path)
    docs = {f"{path.stem}.html" for path in locations.ROOT.glob("docs/*.md")}
    page = visit(browser, tmp_path / "index.html")
    assert docs <= {link.get_attribute("href") for link in page.locator("main a").all()}
    findings = page.locator("main h2").first
    assert findings.inner_text().startswith("Which claims hold")
    assert findings.bounding_box()["y"] < DESK["height"] / 2


def test_the_command_spares_a_folder_of_other_files(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert cli.main(["site", "--out", str(tmp_path)]) == 2
    assert (tmp_path / "index.html").read_text() == "mine"


def test_links_lead_where_they_do_in_the_repository(browser, small):
    assert_readable_offline(browser, small)
    page = visit(browser, small / "index.html")
    assert "Install" not in page.locator("h2 + p").first.inner_text()
    for start, link, shown in [
        ("index", "None", "Eq. 12"),
        ("01_first", "the other", "Why γ: then?"),
        ("01_first", "the proof", "Proposition 3.1"),
        ("01_first", "ours", "Of this run."),
        ("theory", "Theirs", "Committed."),
        ("figures-t", "Evidence", "not part of the run"),
    ]:
        page.goto((small / f"{start}.html").as_uri())
        page.locator("main").get_by_role("link", name=link, exact=True).click()
        assert shown in page.locator(":target" if "#" in page.url else "main").text_content()
    assert "javascript:" not in (small / "01_first.html").read_text("utf-8")
    assert (small / "figures-t.csv").read_text() == "a,b"
    assert not [path for path in small.iterdir() if b"Not the project" in path.read_bytes()]


@pytest.mark.parametrize("storage", [True, False])
def test_hidden_code_stays_hidden(browser, small, storage):
    page = browser.new_page()
    if not storage:
        page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw 1 }})")
    page.goto((small / "01_first.html").as_uri())
    assert page.get_by_text("<b>printed</b>").is_visible()
    assert page.get_by_text("answer = 1 < 2").is_visible()
    page.get_by_label("Hide code").click()
    assert not page.get_by_text("answer = 1 < 2").is_visible()
    page.locator("main").get_by_role("link", name="the proof").click()
    page.locator("#contents").get_by_role("link", name="Other").click()
    page.wait_for_load_state()
    assert not page.get_by_text("second = 2").is_visible()
    page.goto((small / "02_other.html").as_uri())
    assert page.get_by_text("second = 2").is_visible() != storage
    page.get_by_label("Hide code").uncheck()
    page.locator("[rel=prev]").click()
    page.wait_for_load_state()
    assert page.get_by_text("answer = 1 < 2").is_visible()


def test_search_and_the_contents_list_find_a_section(browser, small):
    page = visit(browser, small / "01_first.html", PHONE)
    page.get_by_text("On this page").click()
    page.locator("#contents").get_by_role("link", name="Eq. 12").click()
    assert page.locator(":target").inner_text() == "Eq. 12"
    for query, found in [("<img src=x> zebra", 0), ("black box", 1), ("CROSSING zebra", 1)]:
        with page.expect_navigation():
            page.get_by_role("searchbox").fill(query)
            page.keyboard.press("Enter")
        assert page.get_by_role("status").inner_text() == f"Sections that hold “{query}”: {found}."
    page.get_by_role("link", name="Theory › Proposition 3.1").click()
    assert page.locator(":target").inner_text() == "Proposition 3.1"


def test_the_sidebar_numbers_as_the_files_do_and_the_search_holds_no_caption(small):
    sidebar = (small / "index.html").read_text(encoding="utf-8")
    assert '<li value="2"><a href="02_other.html"' in sidebar
    assert "Code" not in (small / "sections.js").read_text(encoding="utf-8")


def test_on_a_phone_cells_keep_their_labels_and_figures_grow(browser, small):
    page = visit(browser, small / "01_first.html", PHONE)
    assert not cut_off(page, PHONE)
    label = "cell => getComputedStyle(cell, '::before').content"
    card = page.locator("tr", has_text="6.304").locator("th:visible, td:visible").all()
    labelled = {cell.evaluate(label).strip('"'): cell.inner_text() for cell in card}
    expected = {"Data": "Adult", "By": "Trees", "Accuracy: 1": "6.304 ±\u00a00.01"}
    assert len(labelled) == 8 and expected.items() <= labelled.items()
    last = page.locator(".equation math").last  # it wraps, and so need not shrink
    assert last.text_content() == "≥ACC(t*)−δ." and last.evaluate("m => m.currentCSSZoom") == 1

    page.get_by_alt_text('A "black" box').click()
    assert page.locator("dialog img").bounding_box()["width"] >= 810
    page.get_by_role("button", name="Close").click()
    assert not page.locator("dialog").is_visible()

    page.add_style_tag(content="td { width: 40em }")
    assert cut_off(page, PHONE), "the check must notice what is too wide"


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
@pytest.mark.parametrize("viewport", [PHONE, DESK], ids=["phone", "desk"])
def test_every_cell_is_printed_on_a4(browser, small, viewport):
    pdf = visit(browser, small / "01_first.html", viewport).pdf(format="A4")
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True).stdout.decode()
    cells = [f"{n}.{r}{c:02}" for n in (6, 18) for r in range(4) for c in range(n)]
    assert [cell for cell in cells if cell not in text] == []

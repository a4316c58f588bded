"""The exported site, as a browser with no network shows it."""

import base64
import io

from browsing import assert_readable_offline
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image

from rashomon_lab.batch import site

PROSE = r"""# Bounds & $\gamma$

Ambiguity is at most $\frac{a}{b} < 1$. See [the other](02_other.ipynb#Details), [one that did not
run](03_absent.ipynb), [the docs](../docs/theory.md) and ![a lost picture](https://127.0.0.1/x.png).

$$\begin{aligned} \alpha(x) &= \mathbb{E}\left[ \max_{h \in \mathcal{H}} h(x) \right] \\
&\le \sqrt{\operatorname{Var} r} \end{aligned}$$
"""


def small_site(folder):
    picture = io.BytesIO()
    Image.new("RGB", (20, 10)).save(picture, "PNG")
    outputs = [
        new_output("stream", text="<b>printed</b>"),
        new_output("execute_result", {"text/markdown": r"It is $2\delta$.", "text/plain": "x"}),
        new_output("display_data", {"image/png": base64.b64encode(picture.getvalue()).decode()}),
    ]
    code = new_code_cell("answer = 1 < 2", outputs=outputs, metadata={"alt": 'A "black" box'})
    notebooks = {
        "01_first": new_notebook(cells=[new_markdown_cell(PROSE), code]),
        "02_other": new_notebook(cells=[new_markdown_cell("# Other\n\n## Details")]),
    }
    for name, page in site.render(notebooks).items():
        (folder / name).write_text(page, encoding="utf-8")


def test_links_maths_and_pictures_work_offline(browser, tmp_path):
    small_site(tmp_path)
    assert_readable_offline(browser, tmp_path)


def test_a_reader_can_follow_the_index_and_fold_the_code(browser, tmp_path):
    small_site(tmp_path)
    page = browser.new_page()
    page.goto((tmp_path / "index.html").as_uri())
    page.get_by_role("link", name="Bounds & γ").click()
    assert page.locator("main math").count() == 4
    assert page.get_by_text("<b>printed</b>").is_visible()
    assert page.get_by_alt_text('A "black" box').is_visible()
    code = page.get_by_text("answer = 1 < 2")
    for switch in (page.locator("summary"), page.get_by_label("Hide all code")):
        switch.click()
        assert not code.is_visible()
        switch.click()
        assert code.is_visible()
    page.get_by_role("link", name="the other").click()
    assert page.url.endswith("02_other.html#Details")

"""Export executed notebooks as a small linked site that works from `file://`, offline."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from nbconvert import TemplateExporter
from nbconvert.filters import DataTypeFilter, Highlight2HTML
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from rashomon_lab.batch.site.markdown import to_html

_SHOWN = ["image/png", "text/html", "text/markdown", "text/latex", "text/plain"]


def render(
    notebooks: Mapping[str, NotebookNode], changes: Mapping[str, Mapping[str, object]] | None = None
) -> dict[str, str]:
    """The site's files by name, from notebooks by stem in reading order.

    `changes` holds, by stem, the parameters that differed from those that the notebook shows.
    """
    markdown = partial(to_html, pages=list(notebooks))
    exporter = TemplateExporter(
        raw_template=Path(__file__).with_name("cells.html").read_text(encoding="utf-8"),
        filters={
            "markdown": markdown,
            "highlight": Highlight2HTML(pygments_lexer="python"),
            "filter_data_type": DataTypeFilter(display_data_priority=_SHOWN),
        },
    )
    templates = Environment(loader=PackageLoader(__name__, "."), autoescape=True)
    templates.globals["code_style"] = Markup(HtmlFormatter().get_style_defs(".highlight"))
    pages = []
    for stem, notebook in notebooks.items():
        body = exporter.from_notebook_node(notebook)[0]
        heading = re.search(r"<h1.*?>(.*?)<a class=.anchor-link", body, re.DOTALL)
        opening = re.search(r"<p>.*?</p>", body[heading.end() :] if heading else "", re.DOTALL)
        blurb = re.sub(r"</?a\b.*?>", "", opening[0]) if opening else ""
        pages.append(
            {
                "file": f"{stem}.html",
                "title": Markup(heading[1]).striptags() if heading else stem,
                "opening": Markup(blurb.replace(":</p>", ".</p>")),
                "body": Markup(body),
                "changes": (changes or {}).get(stem, {}),
                "failed": '<pre class="failed">' in body,
            }
        )
    files = {"index.html": templates.get_template("index.html").render(pages=pages)}
    for before, page, after in zip([None, *pages], pages, [*pages[1:], None], strict=False):
        template = templates.get_template("page.html")
        files[str(page["file"])] = template.render(page=page, before=before, after=after)
    return files

"""One page of the site, made from a notebook or from a Markdown file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from html import escape

from bs4 import BeautifulSoup, Tag
from markupsafe import Markup
from nbconvert.filters import strip_ansi
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from rashomon_lab.batch.site.markdown import to_html

_LEXER, _FORMATTER = PythonLexer(), HtmlFormatter()
CODE_STYLE = Markup(_FORMATTER.get_style_defs(".highlight"))


@dataclass(eq=False)
class Page:
    """`source` is a path from the repository's root, and is where its links start."""

    source: str
    prose: BeautifulSoup
    code: list[str] = field(default_factory=list)  # kept apart, as parsing it would only cost time
    changes: Mapping[str, object] | None = None  # the parameters of this run, if it ran in one

    def __post_init__(self) -> None:
        self.headings = self.prose.find_all(["h1", "h2", "h3"], id=True, recursive=False)
        seen: dict[str, int] = {}
        for heading in self.prose.find_all(re.compile(r"^h\d$"), id=True):
            name = str(heading["id"])
            seen[name] = seen.get(name, -1) + 1
            heading["id"] = f"{name}-{seen[name]}" if seen[name] else name  # as GitHub does
        first = next((heading for heading in self.headings if heading.name == "h1"), None)
        self.title = first.get_text() if first else self.source.rpartition("/")[2]
        self.failed = self.prose.find("pre", class_="failed") is not None

    @property
    def opening(self) -> Markup:
        """The first paragraph, without its links."""
        first = re.sub(r"</?a\b.*?>", "", str(self.prose.find("p", recursive=False) or ""))
        return Markup(first.replace(":</p>", ".</p>"))

    @property
    def body(self) -> Markup:
        code = iter(self.code)
        return Markup(re.sub("<!--code-->", lambda slot: next(code, ""), str(self.prose)))

    def sections(self) -> Iterator[tuple[str, str, str]]:
        """The id, heading and text of each section, for the search."""
        name, title = "", ""
        words: list[str] = []
        starts = set(map(id, self.headings))
        for part in self.prose.find_all(recursive=False):
            if id(part) in starts:
                if words:
                    yield name, title, " ".join(words)
                name, title, words = str(part["id"]), part.get_text(), [""]
            elif "code" not in part.get_attribute_list("class"):  # it holds only its caption here
                words += _text(part).split()
        yield name, title, " ".join(words)


def _text(part: Tag) -> str:
    pictures = [str(picture.get("alt", "")) for picture in part.find_all("img")]
    return " ".join([part.get_text(" " if part.name == "table" or part.table else ""), *pictures])


def from_markdown(source: str, text: str) -> Page:
    return Page(source, BeautifulSoup(to_html(text), "html.parser"))


def from_notebook(
    source: str, notebook: NotebookNode, changes: Mapping[str, object] | None = None
) -> Page:
    parts, code = [], []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            parts.append(to_html(cell.source))
        elif cell.cell_type == "code":
            code.append(highlight(cell.source, _LEXER, _FORMATTER))
            parts.append('<details class="code" open><summary>Code</summary><!--code--></details>')
            parts += [_output(output, cell.metadata.get("alt")) for output in cell.outputs]
    return Page(source, BeautifulSoup("\n".join(parts), "html.parser"), code, changes)


def _output(output: NotebookNode, alt: str | None) -> str:
    data = output.get("data", {})
    if output.output_type == "error":
        return _printed("\n".join(output.traceback), "failed")
    if "image/png" in data:
        about = output.metadata.get("image/png", {})
        alt = escape(about.get("alt") or alt or "A figure, which the text describes")
        width = f' width="{int(about["width"])}"' if about.get("width") else ""
        picture = escape(data["image/png"].strip())
        return f'<p><img src="data:image/png;base64,{picture}" alt="{alt}"{width}></p>'
    if "text/html" in data:
        return f'<div class="output">{data["text/html"]}</div>'
    if written := data.get("text/markdown") or data.get("text/latex"):
        return to_html(written)
    return _printed(output.get("text") or data.get("text/plain", ""), "output")


def _printed(text: str, kind: str) -> str:
    return f'<pre class="{kind}">{escape(strip_ansi(text))}</pre>'

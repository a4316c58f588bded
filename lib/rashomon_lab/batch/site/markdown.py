"""Jupyter's Markdown as HTML that needs no script, no network and no file outside the site."""

from collections.abc import Collection
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from rashomon_lab._support import locations


class _Renderer(IPythonRenderer):
    def __init__(self, pages: Collection[str]) -> None:
        super().__init__(
            escape=False, allow_harmful_protocols=False, embed_images=True, path=str(locations.ROOT)
        )
        self.pages = pages

    def inline_math(self, body: str) -> str:
        return self._mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return self._mathml(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(rf"\begin{{{name}}}{body}\end{{{name}}}")

    def _mathml(self, latex: str, display: str) -> str:
        try:
            math = convert_to_element(latex.replace("{aligned}", "{align*}"), display=display)
        except Exception:  # the converter's errors share no base class
            return f'<code class="unrendered">{self.escape_html(latex)}</code>'
        del math.attrib["xmlns"]  # nbconvert would turn it into a prefix inside a heading
        for one in math.iterfind(".//mn[@mathvariant='double-struck'][.='1']"):
            one.text = "𝟙"  # Chromium ignores mathvariant
        return ElementTree.tostring(math, encoding="unicode").replace("&amp;#", "&#")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        """Point a link to a notebook at its page. A link to any other file becomes text."""
        parts = urlsplit(url)
        if parts.scheme or not parts.path:
            return super().link(text, url, title)
        stem = str(PurePosixPath(parts.path)).removesuffix(".ipynb")
        if stem not in self.pages:
            return text
        return super().link(text, parts._replace(path=f"{stem}.html").geturl(), title)

    def image(self, text: str, url: str, title: str | None = None) -> str:
        """Embed a picture of the repository's, or show its description."""
        embedded = url if url.startswith("data:") else self._src_to_base64(f"notebooks/{url}")
        return super().image(text, embedded, title) if embedded else text


def to_html(source: Any, pages: Collection[str]) -> str:
    """Render Markdown, with maths as MathML. `pages` are the notebooks that have a page."""
    return MarkdownWithMath(renderer=_Renderer(pages)).render(source)

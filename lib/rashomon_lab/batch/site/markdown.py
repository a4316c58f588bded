"""Jupyter's Markdown as HTML, with maths as MathML, which needs no script and no network."""

import re
from typing import Any
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

_BREAK_BEFORE = {f"&#x{ord(sign):05X};" for sign in "=<>≤≥≈×+"}
_OPENING, _CLOSING = ({f"&#x{ord(sign):05X};" for sign in signs} for signs in ("([{", ")]}"))


def slug(heading: str) -> str:
    """GitHub's name for a heading. Jupyter's name for it has the same slug."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _words(token: dict[str, Any]) -> str:
    return token.get("raw") or "".join(map(_words, token.get("children", [])))


def _wrapping(row: Element, opening: str) -> str:
    """A formula in pieces, since browsers never wrap MathML.

    A line ends between two clauses if it can, and else before a sign outside all brackets.
    """
    clauses, depth = [[Element("mrow")]], 0
    for part in row:
        if part.text in _BREAK_BEFORE and not depth and len(clauses[-1][-1]):
            clauses[-1].append(piece := Element("mrow"))
            piece.append(Element("mi"))  # with something on its left, a sign keeps its spacing
            part.tag = "mo"
        clauses[-1][-1].append(part)
        depth += (part.text in _OPENING) - (part.text in _CLOSING)
        if part.get("width") in ("1em", "2em") and not depth:  # \quad and \qquad
            clauses.append([Element("mrow")])
    written = (
        "<wbr>".join(f"{opening}{tostring(piece, encoding='unicode')}</math>" for piece in pieces)
        for pieces in clauses
    )
    return "".join(f'<span class="clause">{one}</span>' for one in written).replace("&amp;#", "&#")


class _Renderer(IPythonRenderer):
    def render_token(self, token: dict[str, Any], state: Any) -> str:
        if token["type"] != "heading":
            return super().render_token(token, state)
        tag, text = f"h{token['attrs']['level']}", self.render_tokens(token["children"], state)
        return f'<{tag} id="{slug(_words(token))}">{text}</{tag}>\n'

    def inline_math(self, body: str) -> str:
        return self._mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return f'<span class="equation">{self._mathml(body, "block")}</span>'

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(rf"\begin{{{name}}}{body}\end{{{name}}}")

    def block_code(self, code: str, info: str | None = None) -> str:
        return self.block_math(code) if info == "math" else super().block_code(code, info)

    def _mathml(self, latex: str, display: str) -> str:
        try:
            math = convert_to_element(latex.replace("{aligned}", "{align*}"), display=display)
        except Exception:  # the converter's errors share no base class
            return f'<code class="unrendered">{self.escape_html(latex)}</code>'
        for one in math.iterfind(".//mn[@mathvariant='double-struck'][.='1']"):
            one.text = "𝟙"  # Chromium ignores mathvariant
        return _wrapping(math[0], f'<math displaystyle="{str(display == "block").lower()}">')


# The book vets each link. Mistune would take the colon in `a.md#Figure-3:-rules` for a protocol.
_MARKDOWN = MarkdownWithMath(renderer=_Renderer(escape=False, allow_harmful_protocols=True))


def to_html(source: str) -> str:
    """Links and pictures keep their addresses, and each heading gets its `slug` as its id."""
    return _MARKDOWN.render(source)

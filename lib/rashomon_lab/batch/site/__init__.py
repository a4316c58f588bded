"""Bind the notebooks and the docs into one book that works from `file://`, offline.

The book starts from the numbered notebooks, the README and docs/. Whatever they link to in the
repository joins it: a notebook or a Markdown file as a page, and a figure or a table as a copy.
"""

import base64
import json
import mimetypes
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import nbformat
from jinja2 import Environment, PackageLoader
from nbformat import NotebookNode

from rashomon_lab._support import locations
from rashomon_lab._support.files import write_whole
from rashomon_lab.batch import plan
from rashomon_lab.batch.site import pages
from rashomon_lab.batch.site.markdown import slug
from rashomon_lab.batch.site.pages import Page

_FINDINGS = re.compile(r"^## Which claims hold.*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)
_RUN = "run/"  # in front of a path, for the run's own copy of a figure or table

Executed = tuple[NotebookNode, Mapping[str, object]]


def write(folder: Path, ran: Mapping[str, Executed] | None = None, out: Path | None = None) -> Path:
    """Write the site into `folder`, and return its index.

    `ran` holds, by file name, each notebook that ran into `out` and the parameters that differed
    from those that it shows. Every other notebook appears as it is committed.
    """
    book = _Book(out)
    for name, (notebook, changes) in (ran or {}).items():
        source = f"notebooks/{name}"
        book.pages[source] = pages.from_notebook(source, notebook, changes)
    notebooks = [book.page(f"notebooks/{path.name}") for path in plan.select(locations.NOTEBOOKS)]
    readme = locations.ROOT / "README.md"
    about = readme.read_text(encoding="utf-8") if readme.exists() else ""
    docs = [f"docs/{path.name}" for path in sorted(locations.ROOT.glob("docs/*.md"))]
    docs.sort(key=lambda source: len(about.partition(f"]({source}) |")[0]))  # the README's order
    manual = [book.page(source) for source in ["README.md"] * bool(about) + docs]
    if about:
        manual[0].title = "Read me"  # its own title is that of the book
    findings = pages.from_markdown("README.md", "".join(_FINDINGS.findall(about)))
    book.link(findings)

    templates = Environment(loader=PackageLoader(__name__, "."), autoescape=True)
    templates.filters["file"] = lambda page: _file(page.source)
    templates.globals |= {"code_style": pages.CODE_STYLE, "notebooks": notebooks, "manual": manual}
    texts = {
        "index.html": templates.get_template("index.html").render(findings=findings),
        "search.html": templates.get_template("search.html").render(),
        "sections.js": f"const SECTIONS = {json.dumps(book.sections())};\n",
    }
    for source, page in book.pages.items():
        texts[_file(source)] = templates.get_template("page.html").render(page=page)
    scripts = {path.name: path.read_bytes() for path in Path(__file__).parent.glob("*.js")}
    for name, content in (
        book.copies | scripts | {n: t.encode() for n, t in texts.items()}
    ).items():
        write_whole(folder / name, content)
    return folder / "index.html"


def _file(source: str) -> str:
    """The site is one flat folder, so that every page reaches any other by its name."""
    name = re.sub(r"^(notebooks|docs)/", "", source).replace("/", "-")
    return re.sub(r"\.(md|ipynb)$", ".html", name)


def _is_saved(source: str) -> bool:
    """Whether it is a figure or a table that a notebook saved."""
    return source.removeprefix(_RUN).startswith("figures/")


class _Book:
    """Pages by their source, and copies of the other files that they link to by their name."""

    def __init__(self, out: Path | None) -> None:
        self.out = out
        self.pages: dict[str, Page] = {}
        self.copies: dict[str, bytes] = {}

    def page(self, source: str) -> Page:
        if source not in self.pages:
            text = self._path(source).read_text(encoding="utf-8")
            if _is_saved(source):
                text = f"# Table: {Path(source).stem.replace('_', ' ')}\n\n{text}"
            self.pages[source] = (
                pages.from_markdown(source, text)
                if source.endswith(".md")
                else pages.from_notebook(source, nbformat.reads(text, 4))
            )
        return self.pages[source]

    def sections(self) -> list[tuple[str, str, str, str]]:
        """The address, page title, heading and text of every section."""
        return [
            (f"{_file(source)}#{name}", page.title, heading, text)
            for source, page in self.pages.items()
            for name, heading, text in page.sections()
        ]

    def link(self, extra: Page) -> None:
        """Point the links of `extra` and of every page, new ones included, into the site."""
        self._link(extra)
        done: set[str] = set()
        while waiting := [source for source in self.pages if source not in done]:
            done.update(waiting)
            for source in waiting:
                self._link(self.pages[source])

    def _link(self, page: Page) -> None:
        """A link or a picture that the site cannot hold becomes its text."""
        for picture in page.prose.find_all("img", src=re.compile("^(?!data:)")):
            if source := self._find(page, str(picture["src"])):
                content = base64.b64encode(self._path(source).read_bytes()).decode()
                picture["src"] = f"data:{mimetypes.guess_type(source)[0]};base64,{content}"
            else:
                picture.replace_with(str(picture.get("alt", "")))
        for link in page.prose.find_all("a", href=re.compile("^(?!https?:|mailto:)")):
            source = self._find(page, str(link["href"])) or ""
            if source.endswith((".md", ".ipynb")):
                place = unquote(urlsplit(str(link["href"])).fragment)
                if place and not self.page(source).prose.find(id=place):
                    place = slug(place)
                link["href"] = quote(_file(self.page(source).source)) + f"#{place}" * bool(place)
            elif _is_saved(source):
                self.copies[_file(source)] = self._path(source).read_bytes()
                link["href"] = quote(_file(source))
            else:
                link.unwrap()

    def _find(self, page: Page, address: str) -> str | None:
        """The repository's file at an address. A page that ran gets the figures of its own run."""
        parts = urlsplit(address)
        if parts.scheme or parts.netloc:
            return None
        if not parts.path:
            return page.source
        # The links of a saved table start at the root, wherever the table is shown.
        starts = [posixpath.dirname(page.source.removeprefix(_RUN))] + [""] * _is_saved(page.source)
        for start in starts:
            source = posixpath.normpath(posixpath.join(start, unquote(parts.path)))
            own = self.out and page.changes is not None and source.startswith("figures/")
            for found in [_RUN + source] * bool(own) + [source]:
                if not source.startswith(("/", "..")) and self._path(found).is_file():
                    return found
        return None

    def _path(self, source: str) -> Path:
        if self.out and source.startswith(_RUN):
            return self.out / source.removeprefix(_RUN)
        return locations.ROOT / source

"""Keep the measured figures in Markdown pages equal to the saved tables.

A page marks a place, and `fill` writes the table or cell there:

    <!-- table: table1 -->
    <!-- end -->

    Ambiguity falls to <!-- cell: table1 / Taiwan / Tilted / Ambiguity --><!-- end -->.

Both come from `NAME.md`. A cell is named by the first cells of its row and then by its column.
Keep its marker off the start of a line, where Markdown would end the paragraph.
`python -m rashomon_lab.batch.blocks` refills the README and the docs.
"""

import os
import re
import sys
from pathlib import Path

from rashomon_lab._support.locations import FIGURES, ROOT

_OPENING = r"<!-- (table|cell): ([^\n]+?) -->"
_BLOCK = re.compile(rf"({_OPENING})(?:(?!<!--).)*(<!-- end -->)", re.DOTALL)
_LINK = re.compile(r"\]\((?!\w+:|#)([^)]+)\)")


def _cell(address: str, figures: Path) -> str:
    name, *keys, column = address.split(" / ")
    lines = (figures / f"{name}.md").read_text(encoding="utf-8").partition("\n\n")[0].splitlines()
    headings, _, *rows = (line[2:-2].split(" | ") for line in lines)
    found = [row for row in rows if row[: len(keys)] == keys]
    if len(found) != 1 or column not in headings:
        raise ValueError(
            f"`{address}` must name one cell, but {len(found)} rows of {name}.md start with "
            f"{keys}, and its columns are {headings}."
        )
    return found[0][headings.index(column)]


def fill(text: str, figures: Path, to_root: str = ".", strict: bool = True) -> str:
    """`text` with every marked block filled from the tables in `figures`.

    Links in a table start at the repository's root, and `to_root` leads there from the page. Unless
    `strict`, a block whose table is not there yet stays as it is.
    """

    def filled(block: re.Match[str]) -> str:
        opening, kind, address, closing = block.groups()
        if not strict and not (figures / f"{address.partition(' / ')[0]}.md").exists():
            return block[0]
        if kind == "cell":
            return opening + _cell(address, figures) + closing
        table = (figures / f"{address}.md").read_text(encoding="utf-8")
        if to_root != ".":
            table = _LINK.sub(rf"]({to_root}/\1)", table)
        return f"{opening}\n\n{table}\n{closing}"

    result, count = _BLOCK.subn(filled, text)
    if count != len(re.findall(_OPENING, text)):
        raise ValueError("A marked block is not closed. End each one with `<!-- end -->`.")
    return result


def stale(root: Path, figures: Path, strict: bool = True) -> dict[Path, str]:
    """The pages under `root` that differ from the tables, each with its right text."""
    pages = {}
    for page in sorted([*root.glob("README.md"), *root.glob("docs/*.md")]):
        text = page.read_text(encoding="utf-8")
        try:
            wanted = fill(
                text, figures, Path(os.path.relpath(root, page.parent)).as_posix(), strict
            )
        except (ValueError, FileNotFoundError) as error:
            raise ValueError(f"Cannot fill {page.name}: {error}") from error
        if wanted != text:
            pages[page] = wanted
    return pages


def refill(root: Path, figures: Path) -> list[Path]:
    """Rewrite the stale pages and return them. If any marker is wrong, none is written.

    Blocks whose tables are absent are skipped, so that notebooks can be published one at a time.
    """
    pages = stale(root, figures, strict=False)
    for page, text in pages.items():
        page.write_text(text, encoding="utf-8", newline="\n")
    return list(pages)


if __name__ == "__main__":
    for changed in refill(ROOT, Path(sys.argv[1]) if sys.argv[1:] else FIGURES):
        print(f"Refilled {changed.name}")

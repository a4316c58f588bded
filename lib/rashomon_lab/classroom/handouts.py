"""Make each exercise's handout from its solution, and copy either to where a class works.

In a solution, code between `# BEGIN SOLUTION` and `# END SOLUTION` becomes a blank, and so does the
value in `name = value  # SOLUTION`. A Markdown cell tagged `solution` becomes room for an answer.
`python -m rashomon_lab.classroom.handouts` rewrites the handouts of a checkout.
"""

import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from rashomon_lab._support import locations
from rashomon_lab._support.files import write_whole

HANDOUTS = locations.NOTEBOOKS / "exercises"
SOLUTIONS = HANDOUTS / "solutions"

_BLOCK = re.compile(r"^( *)# BEGIN SOLUTION\n(?:(?!# BEGIN).)*?# END SOLUTION$", re.M | re.S)
_VALUE = re.compile(r"^( *\w+ = ).*  # SOLUTION$", re.M)


def handout(solution: NotebookNode) -> NotebookNode:
    """The notebook without its answers and outputs."""
    cells = []
    for cell in solution.cells:
        if cell.cell_type == "code":
            source = _VALUE.sub(r"\1...  # your answer", cell.source)
            source = _BLOCK.sub(r"\1...  # your code", source)
            if re.search(r"#.*SOLUTION", source, re.IGNORECASE):
                raise ValueError(f"A marker is misspelt or has no partner in:\n{cell.source}")
            cells.append(nbformat.v4.new_code_cell(source, id=cell.id))
        else:
            answer = "solution" in cell.metadata.get("tags", [])
            source = "*Your answer:*" if answer else cell.source
            cells.append(nbformat.v4.new_markdown_cell(source, id=cell.id))
    return nbformat.v4.new_notebook(cells=cells, metadata=solution.metadata)


def copy(folder: Path, solutions: bool = False) -> dict[Path, bool]:
    """Copy the handouts or the solutions, and say of each whether it was written.

    A file that is already there may hold a student's work, so it is never replaced.
    """
    source, folder = (SOLUTIONS, folder / "solutions") if solutions else (HANDOUTS, folder)
    written = {}
    for path in sorted(source.glob("*.ipynb")):
        target = folder / path.name
        written[target] = not target.exists()
        if written[target]:
            write_whole(target, path.read_bytes())
    return written


if __name__ == "__main__":
    for path in sorted(SOLUTIONS.glob("*.ipynb")):
        text = nbformat.writes(handout(nbformat.read(path, 4)))
        write_whole(HANDOUTS / path.name, f"{text}\n".encode())

"""Make each exercise's handout from its solution, and copy notebooks to where a class works.

In a solution, code between `# BEGIN SOLUTION` and `# END SOLUTION` becomes a blank, and so does the
value in `name = value  # SOLUTION`. A Markdown cell tagged `solution` becomes room for an answer.
`python -m rashomon_lab.classroom.handouts` rewrites the handouts of a checkout.
"""

import json
import re
from copy import deepcopy
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from rashomon_lab._support import locations
from rashomon_lab._support.files import write_whole

HANDOUTS = locations.NOTEBOOKS / "exercises"
SOLUTIONS = HANDOUTS / "solutions"

_BLOCK = re.compile(r"^( *)# BEGIN SOLUTION\n(?:(?!# BEGIN).)*?# END SOLUTION$", re.M | re.S)
_VALUE = re.compile(r"^( *\w+ = ).*  # SOLUTION$", re.M)

# The first cell of every notebook that a class is given.
_SET_UP = """\
# Set-up for Colab or Binder. Where Rashomon Lab is installed, this cell does nothing.
import importlib.util
import pathlib
import subprocess
import sys

wheel = {wheel}  # the address of your lecturer's .whl file, or "" for an uploaded one
if not importlib.util.find_spec("rashomon_lab"):
    if not (wheel or any(pathlib.Path().glob("rashomon_lab-*.whl"))):
        if "google.colab" not in sys.modules:
            raise SystemExit("Upload the .whl file beside this notebook, and run this cell again.")
        importlib.import_module("google.colab.files").upload()
    wheel = wheel or max(map(str, pathlib.Path().glob("rashomon_lab-*.whl")))
    pip = [sys.executable, "-m", "pip", "install", "--quiet", wheel]
    done = subprocess.run(pip, capture_output=True, text=True)
    importlib.invalidate_caches()
    if done.returncode:
        raise SystemExit(done.stderr)"""


def with_set_up(notebook: NotebookNode, wheel: str = "") -> NotebookNode:
    """A copy whose first code cell installs the `wheel` at that address, or an uploaded one."""
    notebook = deepcopy(notebook)
    cells = notebook.cells = [cell for cell in notebook.cells if cell.get("id") != "set-up"]
    first = [cell.cell_type for cell in cells].index("code")
    source = _SET_UP.format(wheel=json.dumps(wheel, ensure_ascii=False))
    cells.insert(first, nbformat.v4.new_code_cell(source, id="set-up"))
    return notebook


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


def copy(source: Path, folder: Path, wheel: str = "") -> dict[Path, bool]:
    """Copy the notebooks of `source` with the set-up cell, and say of each whether it was written.

    A file that is already there may hold a student's work, so it is never replaced.
    """
    if wheel and not re.fullmatch(r"https?://\S+\.whl(\?\S*)?", wheel):
        raise ValueError(
            f"--wheel is {wheel!r}, but must be the web address of a .whl file. "
            "Leave it out if students will upload the file."
        )
    written = {}
    for path in sorted(source.glob("[0-9]*.ipynb")):
        target = folder / path.name
        written[target] = not target.exists()
        if written[target]:
            _write(target, with_set_up(nbformat.read(path, 4), wheel))
    return written


def _write(path: Path, notebook: NotebookNode) -> None:
    write_whole(path, f"{nbformat.writes(notebook)}\n".encode())


if __name__ == "__main__":
    for path in sorted(SOLUTIONS.glob("*.ipynb")):
        _write(HANDOUTS / path.name, with_set_up(handout(nbformat.read(path, 4))))

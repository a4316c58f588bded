"""Every notebook runs at a tiny size, and what is committed reads well in a repository viewer."""

import re

import nbformat
import papermill
import pytest
from browsing import assert_readable_offline

from rashomon_lab import cli
from rashomon_lab._support import locations
from rashomon_lab.batch import plan
from rashomon_lab.batch.tidy import tidy, warnings

TINY = {"rows": 400, "n_models": 3, "repetitions": 2, "n_trials": 2, "epochs": 2, "ensemble": 2}
NOTEBOOKS = plan.select(locations.NOTEBOOKS)
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """One folder for all, so that a notebook finds the fits and records of those before it."""
    return tmp_path_factory.mktemp("tiny run")


def run_tiny(path, out):
    sizes = [f"-p {name} {TINY[name]}" for name in plan.declared(path) if name in TINY]
    options = f"--jobs 1 --only {path.stem} {' '.join(sizes)}".split()
    assert cli.main(["run", "--out", str(out), *options]) == 0


@each_notebook
def test_it_runs_without_a_warning(path, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_tiny(path, out)
    notices = warnings(nbformat.read(out / "notebooks" / path.name, 4)).splitlines()
    assert not [line for line in notices if not line.startswith("Left out ")]
    assert not list(tmp_path.iterdir()), "it wrote outside --out"


def test_the_site_is_readable_offline(out, request):
    if not (out / "site").exists():
        run_tiny(NOTEBOOKS[0], out)
    assert_readable_offline(request.getfixturevalue("browser"), out / "site")


@each_notebook
def test_the_committed_copy_is_small_and_holds_nothing_of_one_machine(path, out):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert path.stat().st_size < 1_100_000
    assert tidy(notebook, out).cells == notebook.cells
    assert notebook.metadata.kernelspec.name == "python3"
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.output_type == "error"]
    for output in outputs:
        text = output.get("text") or output.get("data", {}).get("text/plain", "")
        assert not re.search(r"(?<![\w.])/(home|Users|root|tmp)/|\b[A-Z]:\\|it/s\]", text)


@each_notebook
def test_it_takes_the_options_of_a_run_and_its_links_lead_somewhere(path):
    options = {"profile", "out", "datasets", "data_dir", "retrain", "jobs", "device", "scheduler"}
    assert options <= plan.declared(path).keys()
    cells = nbformat.read(path, 4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    prose = re.sub(r"(\$+|`+).*?\1", "", prose, flags=re.DOTALL)
    for link in re.findall(r"\]\((?!\w+:|#)([^)#]+)", prose):
        assert (path.parent / link).exists(), link


@each_notebook
def test_papermills_help_gives_each_parameters_type_and_meaning(path):
    described, defaults = papermill.inspect_notebook(str(path)), plan.declared(path)
    assert described.keys() == defaults.keys()
    for name, default in defaults.items():
        kind = type(default).__name__  # a value is checked against the type of its default
        if isinstance(default, list):
            kinds = {type(item).__name__ for item in default} or {"str"}
            kind = f"list[{'float' if kinds == {'int', 'float'} else kinds.pop()}]"
        assert described[name]["inferred_type_name"] == kind, name
        assert described[name]["help"], name

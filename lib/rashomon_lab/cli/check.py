"""`rashomon-lab check`: try each part of the installation, and name what is missing."""

import argparse
import platform
import subprocess
import sys

from rashomon_lab import __version__
from rashomon_lab.cli import Commands

_FIT = """
from rashomon_lab import datasets, train_many
data = datasets.load("adult", sample=3000)
models = train_many(data.X[:2000], data.y[:2000], data.X[2000:], model={model!r}, n_models=1)
accuracy = (models.decisions[0] == data.y[2000:]).mean()
assert accuracy > 1 - data.y[2000:].mean(), "the model is no better than always saying no"
print(f"fitted on 2,000 rows of Adult, accuracy {{accuracy:.0%}}")
"""
_VERSIONS = """
import sys
from importlib.metadata import requires, version
from packaging.requirements import Requirement
needed = [Requirement(line) for line in requires("rashomon-lab") if "extra ==" not in line]
found = [(own, version(own.name)) for own in needed if not own.marker or own.marker.evaluate()]
old = [f"{own} is needed, not {has}" for own, has in found if not own.specifier.contains(has, True)]
sys.exit("; ".join(old)) if old else print(f"all {len(found)} packages are recent enough")
"""
_NOTEBOOK = """
import pathlib, tempfile, nbformat.v4 as v4
from rashomon_lab.batch import site
from rashomon_lab.batch.execute import execute
cell = v4.new_code_cell("import ipywidgets, optuna, seaborn; seaborn.lineplot([0, 1])")
prose = v4.new_markdown_cell("# Check\\n\\n- *Prose*, with $x^2$")
with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "check.ipynb")
    path.write_text(v4.writes(v4.new_notebook(cells=[prose, cell])), encoding="utf-8")
    notebook, failure = execute(path, {})
    assert not failure, failure
    page = site.write(path.parent, {path.name: (notebook, {})}).with_name("check.html")
    assert "<img" in page.read_text(encoding="utf-8"), "no figure was drawn"
print("a kernel drew a figure, and the site was written")
"""
# Each runs in its own process: on macOS, torch and LightGBM can crash when they share one.
CHECKS = {
    "Versions": _VERSIONS,
    "Data": "from rashomon_lab.datasets import available, load\n"
    "print(', '.join(load(name).label for name in available()))",
    "Networks (torch)": _FIT.format(model="mlp"),
    "Trees (LightGBM)": _FIT.format(model="lightgbm"),
    "Notebooks": _NOTEBOOK,
}
_CURES = {
    "libomp": "LightGBM needs OpenMP: run `brew install libomp`, or install from environment.yml.",
    "libgomp": "LightGBM needs OpenMP: install your system's libgomp package (Debian: libgomp1).",
    "WinError 126": "Install Microsoft's Visual C++ Redistributable.",
    "lib_lightgbm.dll": "Install Microsoft's Visual C++ Redistributable.",
    "": "Install the package again, as docs/install.md describes.",
}


def register(commands: Commands) -> None:
    summary = "fit one model of each family and name what is missing"
    commands.add_parser("check", help=summary, description=summary).set_defaults(handler=_check)


def _check(_: argparse.Namespace) -> int:
    print(f"Rashomon Lab {__version__}, Python {platform.python_version()}, {platform.platform()}")
    failures = 0
    for name, code in CHECKS.items():
        command = [sys.executable, "-P", "-X", "utf8", "-c", code]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode == 0:
            print(f"ok      {name}: {done.stdout.strip()}", flush=True)
            continue
        failures += 1
        cause = done.stderr.strip().rpartition("\n")[2] or f"crashed with status {done.returncode}"
        cure = next(cure for sign, cure in _CURES.items() if sign in done.stderr)
        print(f"FAILED  {name}: {cause}\n        {cure}", flush=True)
    print(f"{failures} of {len(CHECKS)} checks failed." if failures else "Ready for class.")
    return 1 if failures else 0

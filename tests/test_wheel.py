"""A wheel, built by way of the source archive, works far from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from nbformat import v4

from rashomon_lab import datasets
from rashomon_lab.batch.execute import execute

ROOT = Path(__file__).parents[1]


def files(folder, pattern):
    return {path.relative_to(folder) for path in folder.glob(pattern) if path.is_file()}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    unwanted = shutil.ignore_patterns(".*", "runs", "build", "dist", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, folder / "source", ignore=unwanted)
    build = ["build", "--no-isolation", "--outdir", folder, folder / "source"]
    subprocess.run([sys.executable, "-m", *build], check=True)
    install = ["pip", "install", "--no-deps", "--no-index", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", *install, *folder.glob("*.whl")], check=True)
    return folder / "site"


@pytest.fixture
def command(installed, tmp_path):
    def call(arguments):
        program = shutil.which("rashomon-lab", path=installed / "bin")
        environment = os.environ | {"PYTHONPATH": str(installed), "RASHOMON_LAB_RUNS": "runs"}
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        return subprocess.run([program, *arguments.split()], **options)

    return call


def test_it_carries_the_notebooks_records_and_data(installed):
    package = installed / "rashomon_lab"
    for pattern in (
        "notebooks/[!.]*.ipynb",
        "notebooks/exercises/*.ipynb",
        "figures/data/*.jsonl",
    ):
        assert files(package / "shipped", pattern) == files(ROOT, pattern)
    for pattern in ("**/*.py", "**/*.gz", "**/*.html", "**/*.css"):
        assert files(package, pattern) >= files(ROOT / "lib" / "rashomon_lab", pattern) != set()


def test_it_runs_a_notebook_and_will_not_publish(command, tmp_path):
    done = command("run --only 2 --datasets taiwan --jobs 1")
    assert done.returncode == 0, done.stderr
    assert list(tmp_path.glob("runs/quick/figures/*.csv"))
    assert (tmp_path / "runs/quick/site/02_definitions.html").exists()
    assert (tmp_path / "runs/quick/site/theory.html").exists()
    assert "Which claims hold" in (tmp_path / "runs/quick/site/index.html").read_text("utf-8")
    assert "writes to a checkout" in command("run --profile paper --publish").stderr


OWN_METHOD = """
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from rashomon_lab import __file__ as home, measures
from rashomon_lab.encoding import Encoder
from rashomon_lab.study import Study
class Never(GaussianNB):
    def predict_proba(self, X):
        return super().predict_proba(X) * [1, 0]
study = Study("quick", "mine", datasets=["taiwan"], rows=300, n_models=2, repetitions=1, jobs=1)
found = study.records(measures.summary, {"Mine": {"model": make_pipeline(Encoder(), Never())}})
print(home, found.recall.max())
"""


def test_it_studies_a_method_from_a_notebook_and_a_new_kernel_trains_nothing(
    installed, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(installed))
    for before in ("pass", "import shutil; shutil.rmtree('mine/cache')"):
        cells = [v4.new_code_cell(before), v4.new_code_cell(OWN_METHOD)]
        Path("own.ipynb").write_text(v4.writes(v4.new_notebook(cells=cells)))
        notebook, failure = execute(Path("own.ipynb"), {})
        assert not failure, failure
        printed = "".join(output.get("text", "") for output in notebook.cells[-1].outputs)
        assert printed == f"{installed / 'rashomon_lab/__init__.py'} 0.0\n"
    assert not Path("mine/cache").exists()


def test_it_audits_a_file(command, tmp_path):
    data = datasets.load("adult", sample=300)
    data.X.assign(rich=data.y).to_csv(tmp_path / "people.csv", index=False)
    done = command("audit people.csv --target rich --models 2 --out audit")
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "audit/summary.json").read_text("utf-8"))["n_rows"] == 300
    assert (tmp_path / "audit/report.html").exists()

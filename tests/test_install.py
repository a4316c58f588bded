"""run_all.sh and its installer, with real pip and a lock file of tiny made-up packages."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import rashomon_lab

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
BACKEND = """
import shutil
def build_editable(folder, *_, **__):
    return shutil.copy("rashomon_lab-1-py3-none-any.whl", folder).rpartition("/")[2]
build_wheel = build_editable
"""
MAIN = "import sys, torch; print(torch.build, sys.argv[1:])"
on_linux = pytest.mark.skipif(
    sys.platform != "linux" or bool(shutil.which("nvidia-smi")), reason="needs Linux and no GPU"
)


def write_wheel(folder, name, release, module, code):
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{release}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{release}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(module, code)
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {release}"
        )
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"
        )
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def run_all(tmp_path, server):
    """Runs the real script in a stand-in checkout, where pip can reach loopback alone."""
    root = tmp_path / "my class" / "rashomon lab"
    shutil.copytree(ROOT / "tools", root / "tools")
    shutil.copy(ROOT / "run_all.sh", root)
    (root / "requirements.lock").write_text("torch==2.13.0\n")
    (root / "backend.py").write_text(BACKEND)
    (root / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    )
    write_wheel(root, "rashomon_lab", "1", "rashomon_lab.py", MAIN)
    write_wheel(server.folder / "cpu/torch", "torch", "2.13.0+cpu", "torch.py", "build = 'cpu'")
    write_wheel(server.folder / "all/torch", "torch", "2.13.0", "torch.py", "build = 'default'")
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHON": sys.executable,
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_CACHE_DIR": "1",
        "PIP_INDEX_URL": f"{server.url}/all",
        "RASHOMON_LAB_TORCH_INDEX": f"{server.url}/cpu",
    }

    def call(*arguments, **variables):
        command = [root / "run_all.sh", *arguments]
        options = {"cwd": tmp_path, "capture_output": True, "text": True}
        return subprocess.run(command, env=environment | variables, **options)

    call.root = root
    return call


@on_linux
def test_it_prefers_the_cpu_build_and_then_needs_no_network(run_all, server):
    done = run_all("--out", "two words")
    assert done.stdout == "cpu ['run', '--out', 'two words']\n", done.stderr
    server.requests.clear()
    done = run_all("check")
    assert (done.stdout, done.stderr, server.requests) == ("cpu ['check']\n", "", [])

    mine = run_all.root / ".venv" / "lib" / "mine.txt"
    mine.touch()
    (run_all.root / "requirements.lock").write_text("absent==1\ntorch==2.13.0\n")
    done = run_all()
    assert done.returncode == 1 and "installation failed" in done.stderr
    assert mine.exists()


@on_linux
def test_it_recovers_from_an_interrupted_install_without_the_cpu_index(run_all, refusing_address):
    venv = run_all.root / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (venv / "install-state").write_text("creating")
    done = run_all(PYTHON="", RASHOMON_LAB_TORCH_INDEX=refusing_address)
    assert done.stdout == "default ['run']\n", done.stderr
    assert "out of reach" in done.stderr


@on_linux
def test_it_names_an_unsupported_python_and_leaves_a_conda_environment_alone(run_all, tmp_path):
    python = tmp_path / "conda" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\necho "Python 3.9.6"')
    python.chmod(0o755)
    done = run_all(PYTHON=str(python))
    assert done.returncode == 2 and "3.11 to 3.14" in done.stderr and "3.9.6" in done.stderr
    assert run_all(CONDA_PREFIX=str(tmp_path / "conda")).stdout.endswith("Python 3.9.6\n")
    assert not (run_all.root / ".venv").exists()


def test_the_installer_itself_names_an_unsupported_python(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    main = runpy.run_path(str(tmp_path / "tools/install.py"))["main"]
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="3.11 to 3.14.*3.15.0"):
        patch.setattr(sys, "version_info", (3, 15, 0))
        patch.setattr(sys, "version", "3.15.0 (main)")
        main()
    assert not (tmp_path / ".venv").exists()


def test_every_requirement_has_a_floor_that_spares_colab():
    colab = {"pandas": "2.2.3", "numpy": "2.1.3", "scikit-learn": "1.6.1", "psutil": "5.9.5"}
    colab |= {"ipykernel": "6.17.1", "jupyter-client": "7.4.9", "ipywidgets": "7.7.1"}
    needed = {own.name: own.specifier for own in map(Requirement, PROJECT["dependencies"])}
    assert all(release in needed[name] for name, release in colab.items())
    assert all([bound.operator for bound in bounds] == [">="] for bounds in needed.values())


def test_the_lock_pins_every_requirement_and_names_no_source():
    lines = (ROOT / "requirements.lock").read_text(encoding="utf-8").splitlines()[1:]
    assert all(re.fullmatch(r"[a-z0-9-]+==[\w.]+( ; .*)?", line) for line in lines)
    pins = dict(line.split()[0].split("==") for line in lines)
    extras = dict(PROJECT["optional-dependencies"])
    # The public tables and the rivals are large and few need them, so they are pinned where named.
    assert all("==" in requirement for requirement in extras.pop("tables") + extras.pop("rivals"))
    del extras["boosters"], extras["benchmarks"]  # users' own models, and peers to race
    wanted = [*PROJECT["dependencies"], *sum(extras.values(), [])]
    for requirement in map(Requirement, wanted):
        if requirement.name != PROJECT["name"]:
            assert pins[canonicalize_name(requirement.name)] in requirement.specifier


def test_a_benchmark_prints_its_table_with_only_the_locked_packages(capsys):
    runpy.run_path(str(ROOT / "tests/benchmarks/timing.py"))["show"]("Title", [{"ratio": 2 / 3}])
    assert capsys.readouterr().out.split() == ["Title", "ratio", "0.6667"]


def test_the_citation_names_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))
    assert citation["version"] == rashomon_lab.__version__

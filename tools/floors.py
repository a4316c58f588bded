"""Run the tests with every dependency but torch at the oldest version that pyproject.toml allows.

    python tools/floors.py FOLDER [PYTEST ARGUMENT]...

FOLDER is a virtual environment, which is created if it is missing. Use the oldest supported Python.
"""

import subprocess
import sys
import tomllib
from pathlib import Path

import install

# Colab's versions of two packages that reach us only through others, and that Colab holds back.
COLAB = ["ipython==7.34.0", "traitlets==5.7.1"]
TEST_TOOLS = ["pytest", "build", "setuptools>=77"]


def floors() -> list[str]:
    """Each requirement of the package and of its `dask` extra, pinned to its floor."""
    project = tomllib.loads((install.ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = [*project["dependencies"], *project["optional-dependencies"]["dask"]]
    return [
        install.locked_torch() if line.startswith("torch>") else line.replace(">=", "==", 1)
        for line in wanted
    ]


def main(folder: str, *arguments: str) -> int:
    install.PYTHON = Path(folder).absolute() / install.PYTHON.relative_to(install.VENV)
    if not (install.PYTHON.exists() or install.run(sys.executable, "-m", "venv", folder)):
        return 1
    install.install_cpu_torch()
    if not install.pip(*floors(), *COLAB, *TEST_TOOLS, "-e", install.ROOT):
        return 1
    return subprocess.call([install.PYTHON, "-m", "pytest", *arguments], cwd=install.ROOT)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)

"""Copy the notebooks, their results and the docs into the wheel. The rest is in pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithNotebooks(build_py):
    def run(self) -> None:
        package = Path(self.build_lib, "rashomon_lab")
        shutil.rmtree(package, ignore_errors=True)  # an earlier build's files would be shipped too
        super().run()
        if self.editable_mode:
            return
        skipped = shutil.ignore_patterns(".*", "runs", "__pycache__", "*.pdf", "*.tex")
        for folder in ("notebooks", "figures", "docs"):
            if Path(folder).is_dir():
                shutil.copytree(folder, package / "shipped" / folder, ignore=skipped)
        for page in ("README.md", "CHANGELOG.md"):
            shutil.copy(page, package / "shipped")


setup(cmdclass={"build_py": BuildWithNotebooks})

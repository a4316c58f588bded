"""The command's frame, and `rashomon-lab check`."""

import re
import subprocess
import sys

import pytest

from rashomon_lab import cli
from rashomon_lab.cli import check


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "rashomon_lab", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "rashomon_lab.cli" in imported and "check" in done.stdout
    assert not imported & {"torch", "lightgbm", "pandas", "numpy"}


@pytest.mark.parametrize("arguments", ["", "rnu", "run --jobs two", "run --profil paper"])
def test_wrong_usage_is_refused_in_two_lines(arguments, capsys):
    with pytest.raises(SystemExit) as refusal:
        cli.main(arguments.split())
    assert refusal.value.code == 2
    assert len(capsys.readouterr().err.splitlines()) == 2


def test_check_names_a_missing_library_and_still_tries_the_rest(tmp_path, monkeypatch, capsys):
    (tmp_path / "lightgbm.py").write_text("raise OSError('Library not loaded: libomp.dylib')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert cli.main(["check"]) == 1
    report = capsys.readouterr().out
    assert "FAILED  Trees (LightGBM): OSError" in report and "brew install libomp" in report
    assert report.count("\nok  ") == len(check.CHECKS) - 1


def test_check_names_a_package_that_is_too_old(tmp_path, monkeypatch, capsys):
    (tmp_path / "nbconvert-7.0.dist-info").mkdir()
    (tmp_path / "nbconvert-7.0.dist-info/METADATA").write_text("Name: nbconvert\nVersion: 7.0")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(check, "CHECKS", {"Versions": check.CHECKS["Versions"]})
    assert cli.main(["check"]) == 1
    assert re.search(
        r"FAILED  Versions: nbconvert>=\S+ is needed, not 7.0\n", capsys.readouterr().out
    )

"""`rashomon-lab run` on a checkout of small made-up notebooks."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pandas as pd
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from rashomon_lab import cli
from rashomon_lab._support import locations

PARAMETERS = """profile = "paper"
out = "runs/notebook"
datasets = []
data_dir = ""
retrain = False
jobs = -1
device = "cpu"
scheduler = ""
rows = 200
flag = True
step = 0.5"""
START = "from rashomon_lab.study.parameters import start\nstudy = start(globals())"
RECORD = """
import os, sys, warnings
from rashomon_lab import tables
def rate(dataset, repetition, rows):
    return [{"accuracy": float(os.environ["MADE_UP_ACCURACY"])}]
warnings.warn("mind the gap")
print("Saved in", study.out)
tables.save(study.record(rate, "taiwan", rows=rows), study, f"rate_{rows}").style
"""
TRAIN_FOR_EVER = """
study.models("taiwan", rows=0, epochs=10**6, patience=None)
"""


def write_notebook(folder, name, *code):
    cells = [
        new_markdown_cell(f"# {name}"),
        new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
    ]
    cells += [new_code_cell(source) for source in code]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    folder.mkdir(parents=True, exist_ok=True)
    nbformat.write(
        new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / f"{name}.ipynb"
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    root = tmp_path / "a {checkout}"
    for name, folder in [("ROOT", ""), ("NOTEBOOKS", "notebooks"), ("FIGURES", "figures")]:
        monkeypatch.setattr(locations, name, root / folder)
    monkeypatch.setattr(locations, "RECORDS", root / "figures" / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RASHOMON_LAB_RUNS", raising=False)
    write_notebook(root / "notebooks", "01_first", START, RECORD)
    return root


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--only frist", "Did you mean '01_first'"),
        ("--only 7", "No notebook matches"),
        ("-p rws 300", "Did you mean 'rows'"),
        ("-p flag perhaps", "flag is 'perhaps'"),
        ("-p jobs 2", "--jobs"),
        ("--jobs 0", "jobs is 0"),
        ("--device gpu", "'gpu' is unknown"),
        ("--datasets taiwan,adlt", "no dataset 'adlt'"),
        ("--datasets bank", "Could not download Bank"),
        ("--data-dir nowhere", "does not exist"),
        ("--sweep step 0.1 wide", "step is 'wide'"),
        ("--sweep step", "its values"),
        ("--sweep step 1 2 -p step 3", "nowhere else"),
        ("--sweep jobs 1 2", "--jobs"),
        ("--profile paper --publish --sweep step 1", "takes no --sweep"),
        ("--retrain", "needs --profile paper"),
        ("--publish", "needs --profile paper"),
        ("--profile paper --publish -p rows 300", "takes no -p"),
        ("--profile paper --publish --datasets adult", "those of some"),
    ],
)
def test_wrong_input_is_refused_briefly_before_anything_runs(repo, capsys, arguments, message):
    assert cli.main(["run", *arguments.split()]) == 2
    error = capsys.readouterr().err
    assert message in error and len(error.splitlines()) <= 2
    assert not Path("runs").exists()


def test_out_may_not_lie_on_the_committed_files(repo, capsys):
    (repo / "run_all.sh").touch()
    for out in (repo, repo / "figures", repo / "notebooks" / "mine"):
        assert cli.main(["run", "--out", str(out)]) == 2
        assert "would overwrite" in capsys.readouterr().err


def test_a_run_uses_this_python_reports_failures_and_goes_on(repo, tmp_path, monkeypatch, capfd):
    impostor = tmp_path / "jupyter" / "kernels" / "python3"
    impostor.mkdir(parents=True)
    spec = {"argv": ["no-such-python"], "display_name": "Other", "language": "python"}
    (impostor / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    write_notebook(repo / "notebooks", "02_raises", "fine = 1", "share = 1 / 0")
    write_notebook(repo / "notebooks", "03_dies", "import os\nos._exit(1)", "never = 1")
    works = "import sys\nfrom rashomon_lab._support import progress\n"
    works += "print(sys.prefix, flag, step * 2)\nprogress.bar(3, 'Counting', delay=0).close()"
    write_notebook(repo / "notebooks", "04_works", works)
    before = contents(repo)

    arguments = "run --only 2,3 works -p flag false -p step 1e-3"
    assert cli.main(arguments.split()) == 1

    printed, error = capfd.readouterr()
    assert "02_raises.ipynb failed in cell In [4]:\n  | share = 1 / 0\nZeroDivisionError" in error
    assert "03_dies.ipynb failed in cell In [3]:\n  | import os\n  | os._exit(1)\nCrash" in error
    assert error.endswith("Failed: 02_raises, 03_dies. See above.\n")
    assert "Left out: Bank, ACSIncome, ENEM" in printed
    executed = nbformat.read("runs/quick/notebooks/04_works.ipynb", 4)
    assert [out.text for out in executed.cells[-1].outputs] == [f"{sys.prefix} False 0.002\n"]
    assert "Counting: 0/3" in error
    assert Path("runs/quick/site/index.html").read_text("utf-8").count("stopped with an error") == 2
    assert "flag = False" in Path("runs/quick/site/04_works.html").read_text("utf-8")
    assert contents(repo) == before


def test_publish_copies_this_run_alone_and_retrain_compares_with_it(repo, monkeypatch, capsys):
    paper = ["run", "--profile", "paper"]
    monkeypatch.setenv("MADE_UP_ACCURACY", "0.75")
    write_notebook(
        repo / "notebooks", "01_first", START, "rows = 300" + RECORD, "rows = 200" + RECORD
    )
    assert cli.main(paper) == 0
    assert "mind the gap" in capsys.readouterr().err
    write_notebook(repo / "notebooks", "01_first", START, RECORD)
    source = nbformat.read(repo / "notebooks" / "01_first.ipynb", 4)

    assert cli.main([*paper, "--publish"]) == 0

    assert {path.stem for path in (repo / "figures").glob("*.*")} == {"rate_200"}
    (record,) = (repo / "figures" / "data").iterdir()
    assert json.loads(record.read_text())["parameters"]["options"] == {"rows": 200}
    published = nbformat.read(repo / "notebooks" / "01_first.ipynb", 4)
    assert [(c.source, c.metadata) for c in published.cells] == [
        (c.source, c.metadata) for c in source.cells
    ]
    assert [cell.execution_count for cell in published.cells[1:]] == [1, 2, 3]
    printed, table = published.cells[-1].outputs
    assert printed.text == "Saved in runs/notebook\n"
    assert '<table id="T_3_1_0"' in table.data["text/html"]
    assert set(published.metadata) == {"kernelspec", "language_info"}

    monkeypatch.setenv("MADE_UP_ACCURACY", "0.5")
    assert cli.main([*paper, "--retrain", "--out", "again"]) == 0
    last = capsys.readouterr().out.splitlines()[-1]
    assert last.split()[-4:] == ["1", "0.5000", "0.7500", "0.2500"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import sys\nsys.prefix + '/lib'", "a path of this machine"),
        ("open(%r, 'a').write(' ')", "edited during the run"),
    ],
)
def test_publish_loses_no_edit_and_leaks_no_path(repo, capsys, code, message):
    path = repo / "notebooks" / "01_first.ipynb"
    write_notebook(path.parent, path.stem, code.replace("%r", repr(str(path))))
    assert cli.main(["run", "--profile", "paper", "--publish"]) == 2
    assert message in capsys.readouterr().err
    assert not any(cell.get("outputs") for cell in nbformat.read(path, 4).cells)


def test_a_sweep_keeps_each_run_shares_their_records_and_stacks_their_tables(repo):
    code = """
import pandas as pd
from rashomon_lab import tables
def size(dataset, repetition):
    open("computed", "a").write("once")
    return [{"n": len(dataset.y)}]
n = int(study.record(size, "taiwan").n[0])
tables.save(pd.DataFrame({"Way": ["a", "b"], "γ": [n / step, n * step]}), study, "t")
"""
    write_notebook(repo / "notebooks", "01_first", START, code)
    assert cli.main(["run", "--sweep", "step", "1e-1", "0", "2", "-p", "rows", "300"]) == 1
    folder = Path("runs/quick/sweep_step")
    assert pd.read_csv(folder / "t.csv").to_dict("list") == {
        "step": [0.1, 0.1, 2, 2],
        "rows": [300] * 4,
        "Way": list("abab"),
        "γ": [300_000, 3000, 15_000, 60_000],
    }
    kept = {path.parents[1].name for path in folder.glob("*/figures/t.md")}
    assert kept == {"step=0.1", "step=2.0"}
    assert Path("computed").read_text() == "once" and Path("runs/quick/records").is_dir()


def test_plain_papermill_refuses_a_misspelt_parameter(repo, tmp_path):
    shutil.copy(repo / "notebooks" / "01_first.ipynb", "in.ipynb")
    command = [sys.executable, "-m", "papermill", "in.ipynb", "out.ipynb", "-p", "flg", "false"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0
    assert "There is no parameter 'flg'. Did you mean 'flag'?" in done.stderr


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("how", "moment"), [("SIGKILL", "starting"), ("SIGKILL", "training"), ("SIGINT", "training")]
)
def test_no_process_outlives_an_interrupted_run(repo, how, moment):
    write_notebook(repo / "notebooks", "01_first", START, TRAIN_FOR_EVER)
    code = (
        "import pathlib, signal, sys; from rashomon_lab import cli;"
        "from rashomon_lab._support import locations;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "locations.NOTEBOOKS = pathlib.Path(sys.argv[1]); "
        "sys.exit(cli.main(['run', '--jobs', '1']))"
    )
    command = [sys.executable, "-c", code, repo / "notebooks"]
    runner = psutil.Popen(command, stderr=subprocess.PIPE, text=True)
    family = []

    def ready():
        assert runner.poll() is None, runner.stderr.read()
        family[:] = runner.children(recursive=True)
        sign = "batch.kernel" if moment == "starting" else "LokyProcess"
        return any(sign in " ".join(child.cmdline()) for child in family if alive(child))

    try:
        wait_until(ready)
        runner.send_signal(getattr(signal, how))
        status = runner.wait(120)
        wait_until(lambda: not any(map(alive, family)), 60)
    finally:
        for process in filter(alive, [runner, *family]):
            process.kill()
    if how == "SIGINT":
        error = runner.stderr.read()
        assert status == 130 and "Traceback" not in error, error

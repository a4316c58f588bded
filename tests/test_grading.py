"""`rashomon-lab grade` on a made-up class that hands in the second exercise."""

import csv
import json

import nbformat
import pandas as pd
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from rashomon_lab import cli
from rashomon_lab.classroom import grading, marking
from rashomon_lab.classroom.checks import bounds as check
from rashomon_lab.classroom.handouts import SOLUTIONS, with_set_up

TASKS = ["near", "far", "counterexample", "repaired", "markov", "useful_below"]
NEAR = "return (np.abs(scores - t) <= gamma).mean(axis=1)"
# Right on the cases that a student can see, whose γ it lists, and on no others.
BY_HEART = """assert round(gamma, 6) in {seen}
    return (np.abs(scores - truth) >= gamma).mean(axis=1)"""


def hand_in(path, *edits, first=None):
    """The solution, without the cells that train or draw, and with each (old, new) of `edits`."""
    cells = marking.code_of(with_set_up(nbformat.read(SOLUTIONS / "02_bounds.ipynb", 4)))
    text = "\0".join(cell for cell in cells if "train_many(" not in cell and "fig" not in cell)
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    cells = [first] * bool(first) + text.split("\0")
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=list(map(new_code_cell, cells))), path)


def faults(marks, student):
    own = marks[marks.student == student]
    assert own.task.tolist() == TASKS and (own.mark == (own.reason == "")).all()
    return {row.task: row.reason for row in own.itertuples() if not row.mark}


def test_each_student_gets_a_row_for_each_task(tmp_path, capsys):
    seen = []
    check.far(lambda h, r, g: seen.append(round(float(g), 6)) or (abs(h - r) >= g).mean(1))
    folder, out = tmp_path / "class", tmp_path / "out"
    hand_in(
        folder / "=Zoë/renamed (2).ipynb",
        ("check.near(near)", ""),
        ("def markov", "def mine"),
        ("check.markov(markov)", "check.markov(mine)"),
        first="%matplotlib inline\nopen('litter', 'w')\ninput()",
    )
    hand_in(
        folder / "ben_02_bounds.ipynb",
        (NEAR, "return (("),
        ("return (np.abs(scores - truth) >= gamma).mean(axis=1)", BY_HEART.format(seen=seen)),
        ("1 / 2", "1  # SOLUTION\nprint('Correct.')"),
    )
    (folder / "cat").mkdir()
    (folder / "cat/02_bounds.ipynb").write_text('{"cells": [')
    (folder / "list.txt").write_text("Zoë, Ben, Cat")

    assert cli.main(["grade", str(folder), "--out", str(out), "--seed", "7", "--jobs", "1"]) == 0
    marks = pd.read_csv(out / "marks.csv", keep_default_na=False, encoding="utf-8-sig")
    assert marks.student.unique().tolist() == ["'=Zoë", "ben", "cat"]
    assert faults(marks, "'=Zoë") == {}
    bens = faults(marks, "ben")
    assert list(bens) == ["near", "far", "useful_below"]  # `repaired` calls both, and is right
    assert bens["near"].startswith("SyntaxError") and bens["far"].startswith("AssertionError")
    assert all("Damaged" in faults(marks, "cat")[task] for task in TASKS)
    assert "Left out list.txt" in capsys.readouterr().out and not list(tmp_path.rglob("litter"))


def test_a_hang_or_a_crash_costs_only_its_own_task(tmp_path):
    child = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])"
    hand_in(
        tmp_path / "class/dee/a.ipynb",
        (
            NEAR,
            f"open({str(tmp_path / 'pid')!r}, 'w').write(str({child}.pid))\n    while True: pass",
        ),
        ("truth = [0.3]", "__import__('os')._exit(0)"),
    )
    found = faults(grading.grade(tmp_path / "class", seed=1, seconds=15, jobs=1), "dee")
    assert found == {"near": "Ran for more than 15 seconds.", "counterexample": "Crashed Python."}
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_notebook_that_fills_the_memory_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(grading, "MAX_MEMORY", 600_000_000)
    monkeypatch.setattr(grading, "MAX_STOPS", 1)
    hand_in(
        tmp_path / "eli.ipynb", (NEAR, "all_ = np.ones(10**8)\n    __import__('time').sleep(60)")
    )
    found = faults(grading.grade(tmp_path, seed=1, seconds=120, jobs=1), "eli")
    assert "0.6 GB of memory" in found["near"] and "Not reached" in found["far"]


def test_the_better_copy_counts_and_a_missing_exercise_gets_zeros(tmp_path, monkeypatch):
    def mark(cells, *_):
        tasks = marking.exercises()[marking.module_of(cells)].tasks
        return dict.fromkeys(tasks, "Wrong." * (cells[0] == "worse"))

    monkeypatch.setattr(grading, "_mark", mark)
    hand_in(tmp_path / "ana/a.ipynb", first="worse")
    hand_in(tmp_path / "ana/b.ipynb")
    hand_in(tmp_path / "ana/c.ipynb", first="worse")
    hand_in(tmp_path / "ana/.ipynb_checkpoints/a.ipynb")
    (tmp_path / "Ben-01_ambiguity (1).ipynb").write_bytes(
        (SOLUTIONS / "01_ambiguity.ipynb").read_bytes()
    )
    marks = grading.grade(tmp_path, seed=1, seconds=1).groupby(["student", "exercise", "file"])
    assert marks.mark.sum().to_dict() == {
        ("Ben", "01_ambiguity", "Ben-01_ambiguity (1).ipynb"): 5,
        ("Ben", "02_bounds", ""): 0,
        ("ana", "01_ambiguity", ""): 0,
        ("ana", "02_bounds", "ana/b.ipynb"): 6,
    }


def test_marks_that_were_edited_are_kept(tmp_path):
    path, marks = tmp_path / "marks.csv", pd.DataFrame({"mark": [1]})
    assert grading.write(marks, path) is grading.write(marks, path) is None
    for edit in ("first", "second"):
        path.write_text(edit)
        grading.write(marks, path)
    assert [one.read_text() for one in sorted(tmp_path.glob("*earlier*"))] == ["first", "second"]
    assert list(csv.reader(path.read_text().splitlines())) == [["mark"], ["1"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("absent", "not a folder"), (".", "no exercise notebook"), (". --seconds 0", "above 0")],
)
def test_what_cannot_be_graded_is_refused(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "essay.ipynb").write_text(json.dumps(new_notebook()))
    assert cli.main(["grade", "--out", "out", *arguments.split()]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out/marks.csv").exists()

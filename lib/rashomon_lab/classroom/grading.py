"""Mark a folder of submitted exercises, with one row for each student and task.

Each notebook runs in its own process and scratch folder, which contains accidents. It is no
sandbox: a student's code can do whatever the user who grades can.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path
from threading import Event
from typing import Any

import nbformat
import pandas as pd
import psutil

from rashomon_lab._support.files import write_whole
from rashomon_lab._support.spreadsheet import csv_text
from rashomon_lab.classroom import marking
from rashomon_lab.classroom.hand_ins import printable
from rashomon_lab.classroom.merging import files_below

MAX_BYTES = 50_000_000  # of a notebook
MAX_MEMORY = 4_000_000_000  # of its processes together
MAX_STOPS = 3  # hangs and crashes, after which the rest of a notebook is not tried
_START_SECONDS = 120  # for Python to start, which is not the student's doing
_ENVIRONMENT = {"MPLBACKEND": "agg", "OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}


def grade(
    folder: Path, seed: int, seconds: float, jobs: int = 2, skip: Path | None = None
) -> pd.DataFrame:
    """The marks of every notebook below `folder` but not `skip`, on the cases that `seed` draws.

    `seconds` limits each cell and each check. Of two copies of one exercise, the better counts.
    """
    if seed < 1 or not seconds > 0 or jobs < 1:
        raise ValueError("--seed, --seconds and --jobs must each be above 0.")
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder. Name the folder that holds the notebooks.")
    submitted, left_out = {}, {}
    for name, path in files_below(folder, skip).items():
        try:
            submitted[name] = _read(path)
        except ValueError as reason:
            if "/" in name or name.endswith(".ipynb"):  # a student's, and not a stray file
                left_out[name] = str(reason)
            _say(f"Left out {name}. {reason}")
    if not submitted:
        raise ValueError(f"{folder} holds no exercise notebook that can be marked.")

    _say(f"Notebooks to run: {len(submitted)}. To draw the same cases again, pass --seed {seed}.")
    best: dict[tuple[str, str], tuple[int, str, dict[str, str]]] = {}
    with ThreadPoolExecutor(jobs) as pool:
        halt = Event()
        try:
            marked = pool.map(lambda cells: _mark(cells, seed, seconds, halt), submitted.values())
            for (name, cells), faults in zip(submitted.items(), marked, strict=True):
                right = list(faults.values()).count("")
                _say(f"{name}: {right} of {len(faults)}")
                key = (_student(folder, name), marking.exercises()[marking.module_of(cells)].name)
                if key in best:
                    _say(f"  {best[key][1]} is the same exercise. The better one counts.")
                if key not in best or right > best[key][0]:
                    best[key] = (right, name, faults)
        finally:
            halt.set()

    rows = []
    handed_in = {exercise for _, exercise in best}
    for student in sorted({_student(folder, name) for name in [*submitted, *left_out]}):
        unread = [f"{n}: {why}" for n, why in left_out.items() if _student(folder, n) == student]
        absent = " ".join(["Not handed in.", *unread])
        for exercise in (one for one in marking.exercises().values() if one.name in handed_in):
            _, name, faults = best.get((student, exercise.name), (0, "", {}))
            for task in exercise.tasks:
                fault = printable(faults.get(task, absent).replace("\n", " "))[:500]
                mark = int(not fault)
                rows.append((printable(student), exercise.name, task, mark, fault, printable(name)))
    return pd.DataFrame(rows, columns=["student", "exercise", "task", "mark", "reason", "file"])


def write(marks: pd.DataFrame, path: Path) -> Path | None:
    """Write the marks. A different file at `path` may hold edits, so it is kept, and returned."""
    content, kept = csv_text(marks).encode(), None
    if path.is_file() and path.read_bytes() != content:
        spare = (path.with_stem(f"{path.stem}-earlier-{number}") for number in count(1))
        kept = path.rename(next(other for other in spare if not other.exists()))
    write_whole(path, content)
    return kept


def _say(text: str) -> None:
    print(printable(text), flush=True)


def _read(path: Path) -> list[str]:
    """A submitted exercise's code cells."""
    if path.suffix.lower() == ".zip":
        raise ValueError("An archive. Unpack it, and grade again.")
    if path.suffix.lower() != ".ipynb":
        raise ValueError("Not an .ipynb file.")
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise ValueError(f"Over {MAX_BYTES // 10**6} MB. Clear its outputs, and grade again.")
    try:
        cells = marking.code_of(nbformat.reads(path.read_text(encoding="utf-8-sig"), 4))
        module = marking.module_of(cells)
    except Exception as error:  # nbformat's errors share no base class
        raise ValueError("Damaged, or no notebook. Ask for the file again.") from error
    if module not in marking.exercises():
        raise ValueError("Not one of the exercises, since it imports none of their checks.")
    return cells


def _student(folder: Path, name: str) -> str:
    """The subfolder's name, or else what the file's name holds beside that of an exercise."""
    if "/" in name:
        return name.partition("/")[0]
    handouts = "|".join(exercise.name for exercise in marking.exercises().values())
    rest = re.sub(rf"({handouts})( ?\(\d+\))?", "", Path(name).stem, flags=re.IGNORECASE)
    return rest.strip("-_ .") or folder.resolve().name


def _mark(cells: list[str], seed: int, seconds: float, halt: Event) -> dict[str, str]:
    """Each task's fault, or "". After a hang or a crash, the notebook runs without that step."""
    tasks = marking.exercises()[marking.module_of(cells)].tasks
    marks: dict[str, str] = {}
    stopped: dict[str, str] = {}
    for _ in range(MAX_STOPS):
        if halt.is_set() or len(marks) == len(tasks):
            break
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            job = marking.Order(cells, seed, f"{scratch}/log", os.getpid(), marks, stopped)
            why, entries = _supervise(job, Path(scratch), seconds, halt)
        marks |= {entry["task"]: str(entry["fault"]) for entry in entries if "task" in entry}
        steps = [entry["step"] for entry in entries if "step" in entry]
        if not steps and not halt.is_set():
            raise OSError(f"Python could not start on a notebook. {why} Run `rashomon-lab check`.")
        stopped |= dict.fromkeys(steps[-1:], why)
    untried = f"Not reached, since the notebook hung or crashed {MAX_STOPS} times."
    return {task: marks.get(task, stopped.get(task, untried)) for task in tasks}


def _supervise(
    job: marking.Order, scratch: Path, seconds: float, halt: Event
) -> tuple[str, list[dict[str, Any]]]:
    """Run the job until it ends or must be ended. Returns why, if that was early, and its log."""
    log, work = Path(job.log), scratch / "work"
    log.touch()
    work.mkdir()
    (scratch / "job").write_text(json.dumps(asdict(job)), encoding="utf-8")
    process = psutil.Popen(
        [sys.executable, "-P", "-m", marking.__name__, scratch / "job"],
        cwd=work,
        env=os.environ | _ENVIRONMENT | {"IPYTHONDIR": str(scratch / "ipython")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    why, size, deadline = "Crashed Python.", 0, time.monotonic() + _START_SECONDS
    family = [process]
    try:
        while process.poll() is None and not halt.wait(0.1):
            with suppress(psutil.Error, OSError):
                if size != (size := log.stat().st_size):
                    deadline = time.monotonic() + seconds
                family = [process, *process.children(recursive=True)]
                if sum(one.memory_info().rss for one in family) > MAX_MEMORY:
                    why = f"Took more than {MAX_MEMORY / 10**9:g} GB of memory."
                    break
            if time.monotonic() > deadline:
                why = f"Ran for more than {seconds:g} seconds."
                break
    finally:
        with suppress(AttributeError, OSError):  # Windows has no process groups
            os.killpg(process.pid, signal.SIGKILL)
        for one in family:
            with suppress(psutil.Error):
                one.kill()
        process.wait()
    entries = []
    with suppress(OSError, ValueError):  # the last line may be cut short
        for line in log.read_bytes().splitlines():
            entries.append(json.loads(line))
    return why, entries

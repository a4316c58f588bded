"""Run one student's notebook and mark its tasks. `grading` starts this in a process of its own.

    python -m rashomon_lab.classroom.marking JOB

JOB is a JSON file of the fields of `Order`. Each step and each mark is appended to a log, so the
grader knows what was finished and what was running when it had to end the process.
"""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import nbformat

from rashomon_lab._support.lifeline import die_with
from rashomon_lab.classroom.checks import NotYet
from rashomon_lab.classroom.handouts import SOLUTIONS

_MODULE = re.compile(r"^from rashomon_lab\.classroom\.checks import (\w+) as check", re.MULTILINE)


class Question(NamedTuple):
    call: str  # the line that checks it
    solution: str  # the code that defines its function, if it asks for one


class Exercise(NamedTuple):
    name: str
    tasks: dict[str, Question]  # by the name of its check


@dataclass
class Order:
    cells: list[str]
    seed: int
    log: str
    grader: int  # its process
    marks: dict[str, str]  # of an earlier try: each task's fault, or "" for none
    stopped: dict[str, str]  # the steps that hung or crashed then, and which of the two


def code_of(notebook: nbformat.NotebookNode) -> list[str]:
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def module_of(cells: list[str]) -> str | None:
    """The checks that a notebook imports, which tell its exercise whatever its file is called."""
    found = _MODULE.search("\n".join(cells))
    return found[1] if found else None


@cache
def exercises() -> dict[str | None, Exercise]:
    """The exercises by their module of checks, as the solutions define them."""
    found = {}
    for path in sorted(SOLUTIONS.glob("*.ipynb")):
        cells, tasks = code_of(nbformat.read(path, 4)), {}
        for cell in cells:
            if call := re.search(r"^check\.(\w+)\(.*", cell, re.MULTILINE):
                solution = cell[: call.start()] if cell.startswith("def ") else ""
                tasks[call[1]] = Question(call[0], solution)
        found[module_of(cells)] = Exercise(path.stem, tasks)
    return found


def _steps(cells: list[str], tasks: dict[str, Question]) -> Iterator[int | str]:
    """Each cell by its position, and each task after the last cell that checks it."""
    last = {
        name: k
        for k, cell in enumerate(cells)
        for name in re.findall(r"^[^#\n]*\bcheck\.(\w+)\(", cell, re.MULTILINE)
    }
    for k in range(len(cells)):
        yield k
        yield from (name for name in tasks if last.get(name, len(cells) - 1) == k)


def _fault(error: BaseException) -> str:
    return str(error) if isinstance(error, NotYet) else f"{type(error).__name__}: {error}"


def run(job: Order, note: Callable[..., None]) -> None:
    """A task is right if it passes its check on the usual cases and on those of the job's seed.

    Otherwise the solution's function replaces the student's, so that a mistake costs one mark.
    """
    from IPython.core.interactiveshell import InteractiveShell

    module = import_module(f"rashomon_lab.classroom.checks.{module_of(job.cells)}")
    tasks = exercises()[module_of(job.cells)].tasks
    checks = {name: getattr(module, name) for name in tasks}
    answers: dict[str, tuple] = {}

    def keep(name: str, *given: Any) -> None:
        answers[name] = given

    for name in tasks:  # the notebook's own calls only hand over their answers
        setattr(module, name, partial(keep, name))
    shell: Any = InteractiveShell.instance()
    shell.enable_gui = lambda gui=None: None  # lets `%matplotlib inline` pass

    def mark(name: str, cell_fault: str) -> str:
        try:
            if name not in answers:  # the call was deleted, or its cell failed before it
                exec(tasks[name].call, shell.user_ns | {"check": module})
            for seed in (0, job.seed):
                checks[name](*answers[name], seed=seed)
        except BaseException as error:  # a student's `sys.exit()` too
            return _fault(error) if name in answers else cell_fault or _fault(error)
        return ""

    cell_fault = ""
    for step in _steps(job.cells, tasks):
        note(step=str(step))
        stopped = job.stopped.get(str(step), "")
        if isinstance(step, int):
            result = None if stopped else shell.run_cell(job.cells[step])
            error = result and (result.error_before_exec or result.error_in_exec)
            cell_fault = _fault(error) if error else stopped
            continue
        fault = job.marks[step] if step in job.marks else stopped or mark(step, cell_fault)
        note(task=step, fault=fault)
        if fault:
            with suppress(Exception):
                exec(tasks[step].solution, shell.user_ns)


if __name__ == "__main__":
    job = Order(**json.loads(Path(sys.argv[1]).read_bytes()))
    die_with(job.grader)
    with Path(job.log).open("a", encoding="utf-8", buffering=1) as log:
        run(job, lambda **entry: print(json.dumps(entry), file=log))

"""Run stacks through joblib: in this process, in worker processes or on a Dask cluster."""

import os
import pickle
from collections.abc import Iterator, Sequence
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from joblib.externals.loky.process_executor import TerminatedWorkerError
from joblib.parallel import LokyBackend

from rashomon_lab._support.lifeline import die_with
from rashomon_lab._support.shipping import packed
from rashomon_lab.sampling import Job
from rashomon_lab.training.cache import Arrays
from rashomon_lab.training.fitting import train_and_score
from rashomon_lab.training.problem import Problem

Work = tuple[str, list[Job]]  # the name of a problem, and a stack of one model family


def run_stacks(
    tasks: Sequence[Work],
    problems: dict[str, Problem],
    n_jobs: int = 1,
    scheduler: str = "",
    isolate: bool = False,
) -> Iterator[tuple[int, Arrays]]:
    """Yield each task's position and result as soon as it is finished.

    With `isolate`, even a single worker is a process of its own. Workers are replaced when the
    model family changes, since on macOS torch and LightGBM can crash when they share a process.
    """
    if not tasks:
        return
    options: dict[str, Any] = {"return_as": "generator_unordered", "batch_size": 1}
    if scheduler:
        from rashomon_lab.training.cluster import run_on_cluster

        shipped = [(name, packed(jobs)) for name, jobs in tasks]
        yield from run_on_cluster(_numbered, shipped, problems, scheduler, **options)
        return
    if not isolate and (len(tasks) == 1 or effective_n_jobs(n_jobs) == 1):
        yield from enumerate(train_and_score(jobs, problems[name]) for name, jobs in tasks)
        return
    calls = (delayed(_numbered)(k, packed(jobs), problems[x]) for k, (x, jobs) in enumerate(tasks))
    if effective_n_jobs(n_jobs) == 1:  # joblib would run one job in this process
        n_jobs, options["pre_dispatch"] = 2, 1
    # A batch run may write files, so its workers can map one copy of each table.
    options["max_nbytes"] = "1M" if isolate else None
    backend = LokyBackend(
        inner_max_num_threads=1,
        initializer=_start_worker,
        initargs=(os.getpid(), tasks[0][1][0].settings.family),
    )
    try:
        yield from Parallel(n_jobs=n_jobs, backend=backend, **options)(calls)
    except TerminatedWorkerError:
        raise ChildProcessError(
            "A worker process was killed, most likely for lack of memory. "
            "Try again with fewer jobs, or with fewer rows or columns."
        ) from None


def _numbered(position: int, jobs: bytes, problem: Problem) -> tuple[int, Arrays]:
    return position, train_and_score(pickle.loads(jobs), problem)


def _start_worker(parent_id: int, family: str) -> None:
    """Tie a worker's life to its parent's. `family` only tells one pool from another."""
    die_with(parent_id)

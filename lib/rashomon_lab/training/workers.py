"""Run stacks in this process, in joblib's worker processes or on a Dask cluster."""

import os
import uuid
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from joblib.externals.loky.process_executor import TerminatedWorkerError
from joblib.parallel import LokyBackend

from rashomon_lab._support.fingerprint import fingerprint
from rashomon_lab._support.lifeline import die_with
from rashomon_lab._support.shipping import NotShippable, packed, unpacked
from rashomon_lab.sampling import Job
from rashomon_lab.training.cache import Arrays
from rashomon_lab.training.fitting import train_and_score
from rashomon_lab.training.problem import Problem

Work = tuple[str, list[Job]]  # the name of a problem, and a stack of one model family
Results = Iterator[tuple[int, Arrays]]


def run_stacks(
    tasks: Sequence[Work],
    problems: dict[str, Problem],
    n_jobs: int = 1,
    scheduler: str = "",
    isolate: bool = False,
) -> Results:
    """Yield each task's position and result as soon as it is finished.

    With `isolate`, even a single worker is a process of its own. If local workers cannot run a
    user's code as this process holds it, this process trains what is left.
    """
    if not tasks:
        return
    if scheduler:
        yield from _on_cluster(tasks, problems, scheduler)
        return
    left, parallel = dict(enumerate(tasks)), len(tasks) > 1 and effective_n_jobs(n_jobs) > 1
    if isolate or parallel:
        try:
            for k, result in _on_workers(tasks, problems, n_jobs, isolate):
                del left[k]
                yield k, result
        except NotShippable as cause:
            if parallel:
                warnings.warn(
                    f"Training in this process alone, since the workers cannot run your code: "
                    f"{cause}. To use them, keep the code and its variables in a module, and "
                    "reload that after each edit.",
                    stacklevel=2,
                )
    for k, (name, jobs) in left.items():
        yield k, train_and_score(jobs, problems[name])


def _on_workers(
    tasks: Sequence[Work], problems: dict[str, Problem], n_jobs: int, isolate: bool
) -> Results:
    """Workers are replaced when a user's code changes, since they may hold its old modules.

    So they are when the family changes: on macOS torch and LightGBM can crash in one process.
    """
    parcels, code = _parcels(tasks)
    calls = (delayed(_numbered)(k, parcel, problems[x]) for k, (x, parcel) in enumerate(parcels))
    options: dict[str, Any] = {"return_as": "generator_unordered", "batch_size": 1}
    if effective_n_jobs(n_jobs) == 1:  # joblib would run one job in this process
        n_jobs, options["pre_dispatch"] = 2, 1
    # A batch run may write files, so its workers can map one copy of each table.
    options["max_nbytes"] = "1M" if isolate else None
    backend = LokyBackend(
        inner_max_num_threads=1,
        initializer=_start_worker,
        initargs=(os.getpid(), tasks[0][1][0].settings.family, *code),
    )
    try:
        yield from Parallel(n_jobs=n_jobs, backend=backend, **options)(calls)
    except TerminatedWorkerError:
        raise ChildProcessError(
            "A worker process was killed, most likely for lack of memory. "
            "Try again with fewer jobs, or with fewer rows or columns."
        ) from None


def _on_cluster(tasks: Sequence[Work], problems: dict[str, Problem], scheduler: str) -> Results:
    from rashomon_lab.training.cluster import run_on_cluster

    run = uuid.uuid4().hex  # these workers outlive an edit, so each run checks their code anew
    try:
        yield from run_on_cluster(_numbered, _parcels(tasks)[0], problems, scheduler, run=run)
    except NotShippable as cause:
        raise ValueError(
            f"The cluster's workers cannot run your code: {cause}. Keep the code and its variables "
            "in a module, give every worker the same copy, and restart them after an edit."
        ) from cause


def _parcels(tasks: Sequence[Work]) -> tuple[list[tuple[str, bytes]], list[str]]:
    """The tasks with their jobs packed, and the fingerprints of all of a user's code in them."""
    parcels, prints = [], dict[int, str]()
    for name, jobs in tasks:
        own = [x for x in (jobs[0].settings.model, jobs[0].settings.loss) if not isinstance(x, str)]
        prints |= {id(part): fingerprint(part) for part in own if id(part) not in prints}
        parcels.append((name, packed(jobs, [(part, prints[id(part)]) for part in own])))
    return parcels, sorted(set(prints.values()))


def _numbered(position: int, parcel: bytes, problem: Problem, run: str = "") -> tuple[int, Arrays]:
    return position, train_and_score(unpacked(parcel, run), problem)


def _start_worker(parent_id: int, *identity: str) -> None:
    """Tie a worker's life to its parent's. `identity` only tells one pool from another."""
    die_with(parent_id)

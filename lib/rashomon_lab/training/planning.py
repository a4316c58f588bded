"""Cut an experiment into stacks, and put their results together as a ModelSet.

A stack is the unit of work, caching and resuming. Its members follow from the settings alone,
never from the number of workers or from what is cached, because rounding depends on them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from rashomon_lab import procedures, thresholds
from rashomon_lab.model_set import ModelSet, Validation
from rashomon_lab.sampling import Job
from rashomon_lab.settings import Settings
from rashomon_lab.training.cache import Arrays

# On a CPU, five members share the cost of each call and still fit in the cache. A GPU is idle
# without many more.
_STACK_SIZE = {"cpu": 5, "cuda": 100}


def plan(settings: Settings) -> list[list[Job]]:
    """The stacks that train `settings`.

    On a CPU, each ensemble member has stacks of its own. The first member's are those of the
    single model with the same settings, so that the two share their cached fits.
    """
    trials = getattr(procedures.find(settings), "trials", lambda job: [job])
    single = replace(settings, ensemble=1, n_models=1)
    device = settings.device.partition(":")[0]
    alike: dict[tuple, list[Job]] = {}
    for member in range(settings.ensemble):
        for run in range(settings.n_models):
            for job in trials(Job(single, run, member)):
                shared = [
                    kv for kv in job.settings.changed().items() if kv[0] not in procedures.FREE
                ]
                alike.setdefault((member if device == "cpu" else 0, *shared), []).append(job)
    return [
        [jobs[k] for k in part]
        for jobs in alike.values()
        for part in np.array_split(range(len(jobs)), -(-len(jobs) // _STACK_SIZE[device]))
    ]


def best_trials(outcomes: Iterable[tuple[Job, float]]) -> dict[tuple[int, int], Job]:
    """The job with the least validation loss for each (run, member). The earlier wins a tie."""
    best: dict[tuple[int, int], tuple[float, int, Job]] = {}
    for job, loss in outcomes:
        entry = (loss if np.isfinite(loss) else np.inf, job.trial, job)
        best[job.run, job.member] = min(best.get((job.run, job.member), entry), entry, key=_rank)
    for loss, _, job in best.values():
        if loss == np.inf:
            raise FloatingPointError(
                f"Run {job.run} diverged: it never reached a finite validation loss. Lower "
                "`learning_rate`, or check that the loss is finite for scores of 0 and 1."
            )
    return {key: job for key, (_, _, job) in best.items()}


def assemble(settings: Settings, stacks: list[list[Job]], results: Sequence[Arrays]) -> ModelSet:
    """Keep each member's best trial, average each run's members, and choose the thresholds."""
    found: dict[Job, tuple[np.ndarray, Validation]] = {}
    for jobs, result in zip(stacks, results, strict=True):
        edges = np.cumsum(result["validation_sizes"])[:-1]
        scores, labels = (np.split(result[f"validation_{x}"], edges) for x in ("scores", "labels"))
        for k, job in enumerate(jobs):
            validation = Validation(scores[k].astype(float), labels[k], float(result["losses"][k]))
            found[job] = (result["scores"][k], validation)
    best = best_trials((job, validation.loss) for job, (_, validation) in found.items())
    runs = [
        [found[best[run, member]] for member in range(settings.ensemble)]
        for run in range(settings.n_models)
    ]
    members = np.array([[scores for scores, _ in run] for run in runs])
    models = ModelSet(
        scores=members.mean(1, dtype=float),
        thresholds=np.full(len(runs), 0.5),
        validation=[[validation for _, validation in run] for run in runs],
        votes=(members > 0.5).sum(1) if settings.ensemble > 1 else None,
        seconds=float(sum(result["seconds"] for result in results)) / len(runs),
    )
    if settings.ensemble > 1:
        return models
    rule = getattr(procedures.find(settings), "THRESHOLD", thresholds.max_accuracy)
    return models.with_thresholds(rule)


def _rank(entry: tuple[float, int, Job]) -> tuple[float, int]:
    return entry[:2]

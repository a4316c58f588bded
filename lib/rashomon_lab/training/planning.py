"""Cut an experiment into stacks, and put their results together as a ModelSet.

A stack is the unit of work, caching and resuming. Its members follow from the settings alone,
never from the number of workers or from what is cached, because rounding depends on them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rashomon_lab import procedures
from rashomon_lab.model_set import ModelSet, Validation
from rashomon_lab.sampling import Job
from rashomon_lab.settings import Settings
from rashomon_lab.training.cache import Arrays

# On a CPU, five members share the cost of each call and still fit in the cache. A GPU is idle
# without many more.
_STACK_SIZE = {"cpu": 5, "cuda": 100}
_UNSHARED = {*procedures.FREE, "model", "loss"}  # these two are alike in all of a plan's jobs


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
                shared = [kv for kv in job.settings.changed().items() if kv[0] not in _UNSHARED]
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
        loss = 0.0 if job.settings.procedure == "whole" else loss  # which holds no row out
        entry = (loss if np.isfinite(loss) else np.inf, job.trial, job)
        best[job.run, job.member] = min(best.get((job.run, job.member), entry), entry, key=_rank)
    for loss, _, job in best.values():
        if loss == np.inf:
            raise FloatingPointError(
                f"Run {job.run} diverged: it never reached a finite validation loss. Lower "
                "`learning_rate`, or check that the loss is finite for scores of 0 and 1."
            )
    return {key: job for key, (_, _, job) in best.items()}


def assemble(
    settings: Settings,
    stacks: list[list[Job]],
    results: Sequence[Arrays],
    classes: Sequence[Any] = (0, 1),
) -> ModelSet:
    """Keep each member's best trial, and average each run's members."""
    found: dict[Job, tuple[Arrays, int]] = {}
    validation: dict[Job, Validation] = {}
    for jobs, result in zip(stacks, results, strict=True):
        edges = np.cumsum(result["validation_sizes"])[:-1]
        names = ("scores", "labels", "weights")[: 2 + ("validation_weights" in result)]
        parts = (np.split(result[f"validation_{name}"], edges) for name in names)
        for k, (job, scores, labels, *weights) in enumerate(zip(jobs, *parts, strict=True)):
            found[job], loss = (result, k), float(result["losses"][k])
            validation[job] = Validation(scores.astype(float), labels.astype(int), loss, *weights)
    best = best_trials((job, own.loss) for job, own in validation.items())
    runs = [[best[run, k] for k in range(settings.ensemble)] for run in range(settings.n_models)]

    def each(name: str) -> np.ndarray:
        return np.array(
            [[result[name][k] for result, k in map(found.__getitem__, run)] for run in runs]
        )

    members, single = each("scores"), settings.ensemble == 1
    if len(classes) == 2:
        even, says = np.full(len(runs), 0.5), members > 0.5
    else:
        even = np.zeros((len(runs), len(classes)))
        says = members.argmax(-1)[..., None] == np.arange(len(classes))
    return ModelSet(
        classes=() if len(classes) == 2 else classes,
        scores=members.mean(1, dtype=float),
        thresholds=each("thresholds")[:, 0] if single else even,
        validation=[[validation[job] for job in run] for run in runs],
        votes=None if single else says.sum(1),
        seconds=float(sum(result["seconds"] for result in results)) / len(runs),
        decided=each("decided")[:, 0] if single and "decided" in results[0] else None,
    )


def _rank(entry: tuple[float, int, Job]) -> tuple[float, int]:
    return entry[:2]

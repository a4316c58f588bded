"""T_tune of Section 5.1: T_split, with Optuna trials over Table 3's space on the same split."""

from dataclasses import replace
from typing import Any

from rashomon_lab.procedures import split
from rashomon_lab.sampling import Job
from rashomon_lab.settings import Settings

fit, MANY_CLASSES = split.fit, True
_SEARCHED = {"hidden", "layers", "learning_rate", "weight_decay", "n_estimators", "max_depth"}


def uses(settings: Settings) -> set[str]:
    """The settings of T_split, but for those that the search sets itself."""
    return split.uses(settings) - _SEARCHED | {"n_trials"}


def search_space(model: str) -> dict[str, Any]:
    """Table 3's search space for a model family, as Optuna distributions by setting."""
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    if model == "mlp":
        return {
            "hidden": CategoricalDistribution([32, 64, 128]),
            "layers": CategoricalDistribution([1, 2, 3]),
            "learning_rate": FloatDistribution(1e-3, 1e-1, log=True),
            "weight_decay": FloatDistribution(1e-6, 1e-2, log=True),
        }
    return {
        "n_estimators": IntDistribution(5, 250),
        "learning_rate": FloatDistribution(0.05, 1.0),
        "max_depth": IntDistribution(2, 12),
    }


def trials(job: Job) -> list[Job]:
    """The job's candidates, all asked for at once so that they can be trained together.

    Optuna's default sampler, TPE, draws its first ten trials at random, so at the paper's ten
    this is the search that a sequential study would make. With more, the search stays random.
    """
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seed = int(job.rng("tuning").integers(2**32))
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    optuna.logging.set_verbosity(verbosity)
    space = search_space(job.settings.model)
    return [
        replace(job, trial=k, settings=replace(job.settings, **study.ask(space).params))
        for k in range(job.settings.n_trials)
    ]

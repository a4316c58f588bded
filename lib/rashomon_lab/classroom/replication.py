"""The class's experiment: one student's repetition of it, and ours from the committed records."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from rashomon_lab import datasets
from rashomon_lab._support import locations
from rashomon_lab.classroom import hand_ins
from rashomon_lab.classroom.hand_ins import CELLS, DATASETS, ClassSettings, HandIn, Result
from rashomon_lab.display import tables
from rashomon_lab.experiments import paper
from rashomon_lab.study import Study, measures, records
from rashomon_lab.study.parameters import PAPER_SIZES

BASELINES = {"rules": "Standard", "losses": "Cross-entropy"}
MEASURES = ["ambiguity", "accuracy", "recall"]
_SIZES = ("rows", "n_models", "n_trials", "epochs")
_CELL = ["comparison", "dataset", "family", "method"]


def class_settings(sizes: dict[str, int] = PAPER_SIZES) -> ClassSettings:
    """The notebooks' settings at the paper's scale, or at other `sizes`."""
    fields: dict[str, Any] = {name: sizes[name] for name in (*_SIZES, "ensemble")}
    fields |= {f"{name}_hash": datasets.load(name).hash for name in DATASETS}
    version = records.RESULTS_VERSION
    return ClassSettings(
        **fields, delta=paper.DELTA, gamma=0.05, s=paper.TILT, results_version=version
    )


def replicate(path: Path, seed: int, name: str, settings: ClassSettings, jobs: int = 2) -> HandIn:
    """Run one repetition under `seed`, and write its hand-in to `path`.

    Finished stacks and records are kept in a hidden folder beside it, so a second call resumes.
    """
    if not 1 <= seed <= hand_ins.MAX_SEED:
        raise ValueError(
            f"The seed is {seed}, but must be 1 or more, with at most 15 digits. "
            "Seed 0 is that of our own results."
        )
    if len(name) > hand_ins.MAX_NAME or name != hand_ins.printable(name):
        raise ValueError(f"The name must be one line of at most {hand_ins.MAX_NAME} characters.")
    work = path.with_name(f".{path.stem}")
    work.mkdir(parents=True, exist_ok=True)  # refuses an unwritable place before any training
    sizes = {size: getattr(settings, size) for size in _SIZES}
    study = Study("quick", work, datasets=DATASETS, seed=seed, repetitions=1, jobs=jobs, **sizes)
    rows = _results(study, settings).set_index(_CELL).loc[CELLS].reset_index()
    results = [Result(**row) for row in rows[list(Result.model_fields)].to_dict("records")]
    hand_in = HandIn(name=name, seed=seed, settings=settings, results=results, **_trained_on(work))
    hand_ins.write(path, hand_in)
    shutil.rmtree(work / "cache", ignore_errors=True)  # the small records can write it again
    return hand_in


def tidy(handed_in: Iterable[HandIn]) -> pd.DataFrame:
    """One row for each result. The seed serves as the `repetition`."""
    rows = [{"repetition": own.seed, **dict(row)} for own in handed_in for row in own.results]
    return pd.DataFrame(rows)


def own_table(hand_in: HandIn) -> pd.DataFrame:
    """What a student found, to read. A collapsed method says so after its name."""
    rows = mark_collapsed(tidy([hand_in]))
    rows["method"] += rows.collapsed.map({True: " (collapsed)", False: ""})
    rows["family"] = rows.family.where(rows.comparison == "rules", "MLP, tuned")
    rows = rows.sort_values("dataset", ascending=False, kind="stable")
    return rows.set_index(["dataset", "family", "method"])[MEASURES]


def mark_collapsed(rows: pd.DataFrame, by: str = "dataset") -> pd.DataFrame:
    """Judge each method's recalls against those of its comparison's baseline."""
    return pd.concat(
        tables.mark_collapsed(rows[rows.comparison == comparison], baseline, [by, "family"])
        for comparison, baseline in BASELINES.items()
    )


def changes(differences: pd.DataFrame) -> dict[str, str]:
    """Cells for the mean change in each of `MEASURES`, from a row for each repetition."""
    cells = {}
    for column, digits in zip(MEASURES, (4, 3, 3), strict=True):
        mean, _, high = tables.interval(differences[column])
        cells[f"Change in {column}"] = tables.plus_minus(mean, high, digits)
    return cells


def ours(settings: ClassSettings, repetitions: int = PAPER_SIZES["repetitions"]) -> pd.DataFrame:
    """The committed results of the same experiment, where there are any. Nothing is trained."""
    sizes = {size: getattr(settings, size) for size in _SIZES}
    no_run = locations.RECORDS  # as `out`, it holds no run's own records to be read first
    rows = _results(_Committed("paper", no_run, repetitions=repetitions, **sizes), settings)
    whole = rows.groupby("dataset").method.transform("size") == repetitions * len(CELLS) // 2
    return rows[whole].reindex(columns=["repetition", *Result.model_fields])


class _Committed(Study):
    """A study of the class's datasets that reads the committed records, and does nothing else."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.datasets = DATASETS

    def _at_hand(self, name: str) -> bool:
        return False

    def _leave_out(self, name: str) -> None:
        pass


def _results(study: Study, settings: ClassSettings) -> pd.DataFrame:
    sizes = {"one": {}, "many": {"ensemble": settings.ensemble}}
    every_rule = pd.concat(
        study.records(
            measures.summary,
            {size: {"model": model} | own for size, own in sizes.items()},
            delta=settings.delta,
            gamma=settings.gamma,
        ).assign(family=family)
        for family, model in hand_ins.FAMILIES.items()
    )
    methods: dict[str, dict[str, Any]] = {
        label: {"procedure": "tune", "loss": loss} for label, loss in hand_ins.LOSSES.items()
    }
    methods["Tilted"]["s"] = settings.s
    tuned = study.records(measures.summary, methods)
    if every_rule.empty or tuned.empty:
        return pd.DataFrame(columns=_CELL)
    rules = tables.pick(every_rule, hand_ins.RULES).assign(comparison="rules")
    losses = tuned[tuned.rule == "max_accuracy"].assign(comparison="losses", family="MLP")
    return pd.concat([rules, losses], ignore_index=True)


def _trained_on(work: Path) -> dict[str, Any]:
    """The platform and the library versions, from the record that was used last."""
    record = records.read(max(work.glob("records/*/*.json"), key=lambda path: path.stat().st_mtime))
    return {name: (record or {})[name] for name in ("platform", "versions")}

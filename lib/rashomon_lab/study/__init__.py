"""Turn a notebook's grid of methods into a tidy table, training only what has no record."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from rashomon_lab import datasets as catalog
from rashomon_lab._support import locations, sizes
from rashomon_lab._support.fingerprint import fingerprint, is_ours
from rashomon_lab.model_set import ModelSet
from rashomon_lab.procedures import settings_of
from rashomon_lab.settings import Settings
from rashomon_lab.splits import Split, split_dataset, training_seed
from rashomon_lab.study import records
from rashomon_lab.study.records import Key, Record, Rows
from rashomon_lab.training import Problem, train_sets
from rashomon_lab.training.cache import Cache

Measure = Callable[..., Rows]
STORE = "RASHOMON_LAB_STORE"
_load = cache(catalog.load)


def store(out: Path) -> Path:
    """Where a run keeps its records and its cache: in `out`, unless several runs share them."""
    return Path(os.environ.get(STORE) or out).absolute()


@dataclass
class Study:
    """Where a notebook's data and records are, and at what scale it works.

    Records are written under `out` and read there first. The "paper" profile also reads the
    committed ones, unless `retrain` is set. `datasets` are the catalog's names, which are loaded at
    once and downloaded if need be, or tables from `datasets.from_table`. By default they are those
    at hand, and those whose committed records can stand in. The attribute holds their names.
    """

    profile: str = "paper"
    out: Path = Path("runs/notebook")
    _: KW_ONLY
    datasets: Sequence[Any] = ()
    data_dir: str | Path = ""
    rows: int = 0  # of each dataset; 0 is all
    n_models: int = 10
    repetitions: int = 10
    n_trials: int = 10
    epochs: int = 50
    ensemble: int = 10  # for `scale` only: a method names its own size
    seed: int = 0
    retrain: bool = False
    jobs: int = -1
    device: str = "cpu"
    scheduler: str = ""
    left_out: set[str] = field(default_factory=set, init=False)

    def __post_init__(self) -> None:
        if self.profile not in ("quick", "paper"):
            raise ValueError(f"profile={self.profile!r} is unknown. Use 'quick' or 'paper'.")
        for name, kind in sizes.OF_A_STUDY.items():
            sizes.check(name, getattr(self, name), kind)
        self._settings({})
        if self.scheduler:
            from rashomon_lab.training.cluster import connect

            connect(self.scheduler).close()
        elif self.device != "cpu":
            from rashomon_lab.trainers.network import check_device

            check_device(self.device)
        self.out = Path(self.out).expanduser().absolute()
        self._folders = [store(self.out) / "records"]
        if self.profile == "paper" and not self.retrain:
            self._folders.append(locations.RECORDS)
        self._own: dict[str, catalog.Dataset] = {}
        self._named: list[str] = []
        self._named = self._names(self.datasets)
        for name in self._named:
            self.dataset(name)
        self.datasets = self._named or [name for name in catalog.NAMES if self._variant(name)]

    @property
    def scale(self) -> str:
        """A sentence for captions, which says so if the scale is below the paper's."""
        parts = [f"{self.n_models} models a set", f"{self.repetitions} repetitions"]
        parts += [f"at most {self.rows:,} rows a dataset"] * bool(self.rows)
        parts += [f"at most {self.epochs} epochs"] * (self.epochs != 50)
        parts += [f"{self.n_trials} tuning trials"] * (self.n_trials != 10)
        counts = (self.n_models, self.repetitions, self.n_trials, self.ensemble)
        kind = (
            "Reduced scale" if self.rows or min(counts) < 10 or self.epochs < 50 else "Full scale"
        )
        return f"{kind}: {', '.join(parts)}."

    def add(self, dataset: catalog.Dataset) -> str:
        """Let a table from outside the catalog be asked for by its name, which is returned."""
        known = dataset.name in catalog.CATALOG and self._at_hand(dataset.name)
        if not (known and self.dataset(dataset.name).hash == dataset.hash):
            catalog.check_name(dataset.name)  # a sample must not pass under the catalog's label
        self._own[dataset.name] = dataset
        return dataset.name

    def dataset(self, name: str) -> catalog.Dataset:
        """The dataset itself. It is downloaded only if `datasets` named it."""
        return self._own.get(name) or _load(name, self.data_dir or None, name in self._named)

    def split(self, name: str, repetition: int = 0, rows: int | None = None) -> Split:
        """The test split of one repetition."""
        rows = self.rows if rows is None else rows
        return split_dataset(self.dataset(name), self.seed, repetition, rows)

    def problem(self, name: str, split: Split) -> Problem:
        """A split of the dataset, encoded as that dataset asks."""
        dataset = self.dataset(name)
        people = None if dataset.together is None else dataset.together[split.X_train.index]
        return Problem.encode(*split[:3], groups=people, max_categories=dataset.max_categories)

    def models(
        self, name: str, repetition: int = 0, rows: int | None = None, **settings: Any
    ) -> tuple[ModelSet, Split]:
        """Train one set of models now, with `train_many`'s settings, and return its split too."""
        split = self.split(name, repetition, rows)
        checked = replace(self._settings(settings), seed=training_seed(name, self.seed, repetition))
        request = (self.problem(name, split), checked)
        kept = Cache(store(self.out) / "cache")
        return dict(train_sets([request], self.jobs, self.scheduler, kept))[0], split

    def records(
        self,
        measure: Measure,
        methods: Mapping[str, Mapping[str, Any]],
        datasets: Sequence[str | catalog.Dataset] | None = None,
        repetitions: int | None = None,
        rows: int | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """`measure(models, split, **options)` for each dataset, method and repetition.

        `methods` maps a label to `train_many`'s settings. The table has the columns dataset, data
        (its label, with the variant), method and repetition, and then the measure's own. A
        dataset with neither its records nor its data at hand is left out, and named.
        """
        settings = {label: self._settings(given) for label, given in methods.items()}
        rows = self.rows if rows is None else rows
        repetitions = self.repetitions if repetitions is None else repetitions
        sizes.check("rows", rows, "rows")
        sizes.check("repetitions", repetitions, "count")
        shared = _identity(measure, options) | {"rows": rows, "seed": self.seed}
        finds = {label: shared | {"training": _recorded(own)} for label, own in settings.items()}
        frames = []
        for name in self.datasets if datasets is None else self._names(datasets):
            keys = {
                (label, k): self._key(name, measure, k, finds[label])
                for label in settings
                for k in range(repetitions)
            }
            found = {cell: self._read(key) for cell, key in keys.items()}
            missing = [cell for cell, record in found.items() if record is None]
            if missing and not self._at_hand(name):
                self._leave_out(name)
                continue
            splits = {k: self.split(name, k, rows) for k in {k for _, k in missing}}
            problems = {k: self.problem(name, split) for k, split in splits.items()}
            missing.sort(key=lambda cell: cell[1])
            requests = [
                (problems[k], replace(settings[label], seed=training_seed(name, self.seed, k)))
                for label, k in missing
            ]
            kept = Cache(store(self.out) / "cache")
            for i, models in train_sets(requests, self.jobs, self.scheduler, kept, name):
                result = measure(models, splits[missing[i][1]], **options)
                used = vars(requests[i][1])
                found[missing[i]] = self._write(keys[missing[i]], result, settings=used)
            frames += [_tidy(record, method=label) for (label, _), record in found.items()]
        return pd.concat(frames, ignore_index=True) if frames else _tidy(None, method="")

    def record(
        self, function: Measure, name: str, repetition: int = 0, **options: Any
    ) -> pd.DataFrame:
        """`function(dataset, repetition, **options)`, kept as a record like the others."""
        key = self._key(name, function, repetition, _identity(function, options))
        record = self._read(key)
        if record is None and self._at_hand(name):
            record = self._write(key, function(self.dataset(name), repetition, **options))
        if record is None:
            self._leave_out(name)
        return _tidy(record)

    def _names(self, datasets: Sequence[str | catalog.Dataset]) -> list[str]:
        listed = [datasets] if isinstance(datasets, str | catalog.Dataset) else datasets
        tables = {(own.name, own.hash) for own in listed if not isinstance(own, str)}
        if len(tables) > len(dict(tables)):
            raise ValueError("Two of the datasets have the same name. Give each its own.")
        return list(dict.fromkeys(own if isinstance(own, str) else self.add(own) for own in listed))

    def _settings(self, given: Mapping[str, Any]) -> Settings:
        if "seed" in given:
            raise ValueError("A method cannot set `seed`. The study derives it from its own.")
        own = {name: getattr(self, name) for name in ("n_models", "n_trials", "epochs", "device")}
        return settings_of(own, **given)

    def _at_hand(self, name: str) -> bool:
        if name in (*self._named, *self._own):
            return True
        return name in catalog.CATALOG and catalog.at_hand(name, self.data_dir)

    def _variant(self, name: str) -> str:
        if self._at_hand(name):
            return self.dataset(name).variant
        held = [v for folder in self._folders[1:] for v in records.variants(folder, name)]
        return "official" if "official" in held else next(iter(held), "")

    def _key(self, name: str, measure: Measure, repetition: int, parameters: dict) -> Key:
        return Key(name, self._variant(name), records.name_of(measure), parameters, repetition)

    def _read(self, key: Key) -> Record | None:
        data_hash = self.dataset(key.dataset).hash if self._at_hand(key.dataset) else None
        for folder in self._folders:
            record = records.find(folder, key.path)
            if record and data_hash in (None, record["data_hash"]):
                if folder is self._folders[0] and (folder / key.path).exists():
                    (folder / key.path).touch()  # tells a batch run which records it used
                return record
        return None

    def _write(self, key: Key, rows: Rows, **provenance: Any) -> Record:
        record = records.make(key, rows, self.dataset(key.dataset).hash, **provenance)
        records.write(self._folders[0] / key.path, record)
        return record

    def _leave_out(self, name: str) -> None:
        if name not in self.left_out:
            print(f"Left out {catalog.label(name)}: no record has these settings, and no data.")
        self.left_out.add(name)


def _recorded(settings: Settings) -> dict[str, Any]:
    """What finds a method's record. The device changes only rounding, so it is not part of it."""
    return records.plain(replace(settings, device="cpu").changed())


def _identity(function: Measure, options: dict[str, Any]) -> dict[str, Any]:
    """A measure's options, defaults included, and its fingerprint if it is a user's own."""
    bound = inspect.signature(function).bind(None, None, **options)
    bound.apply_defaults()
    filled = records.plain(dict(list(bound.arguments.items())[2:]))
    return {"options": filled} | ({} if is_ours(function) else {"code": fingerprint(function)})


def _tidy(record: Record | None, **labels: str) -> pd.DataFrame:
    if record is None:
        return pd.DataFrame(columns=["dataset", "data", *labels, "repetition"])
    name, frame = record["dataset"], records.table(record)
    front = {"dataset": name, "data": catalog.label(name, record["variant"]), **labels}
    front["repetition"] = record["repetition"]
    return frame.assign(**front)[[*front, *(c for c in frame.columns if c not in front)]]

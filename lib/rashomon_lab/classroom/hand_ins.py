"""A hand-in: one student's repetition of the class's experiment, as a JSON file with a checksum.

The checksum covers the content and not the layout, so a file survives changed line ends. It shows
accidents. It is no signature: whoever can edit the file can compute it again.
"""

import json
import re
from itertools import product
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from rashomon_lab._support.checksums import intact, sealed
from rashomon_lab._support.files import write_whole

KIND = "Rashomon Lab hand-in"
FORMAT = 1  # raise it only together with a migration in `read`
SAMPLES = Path(__file__).with_name("samples")
MAX_SEED = 10**15 - 1  # a spreadsheet would round a longer one
MAX_NAME = 100
_MAX_BYTES = 1_000_000
# Controls, line breaks, changes of direction and broken characters. Names need other spaces.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Text = Annotated[str, Field(max_length=MAX_NAME)]


class _Stored(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, frozen=True)


class ClassSettings(_Stored):
    """What two hand-ins must share to be repetitions of one experiment."""

    rows: Annotated[int, Field(ge=0)]  # of each dataset; 0 is all
    n_models: Annotated[int, Field(ge=2)]
    n_trials: Count
    epochs: Count
    ensemble: Count
    delta: Share
    gamma: Share
    s: float
    results_version: Count
    taiwan_hash: Text
    adult_hash: Text

    def differences(self, other: Self) -> str:
        """Such as `rows 4000 (not 0), epochs 20 (not 50)`."""
        pairs = ((name, value, getattr(other, name)) for name, value in self)
        return ", ".join(
            f"{name} {own} (not {theirs})" for name, own, theirs in pairs if own != theirs
        )


class Result(_Stored):
    """One method on one dataset. "rules" is the paper's Figure 3, and "losses" its Table 1."""

    comparison: Literal["rules", "losses"]
    dataset: Literal["taiwan", "adult"]
    family: Text
    method: Text
    ambiguity: Share
    unbiased: Share
    worst_case: Share
    accuracy: Share
    recall: Share
    specificity: Share
    positive_rate: Share
    constant_accuracy: Share


# What a hand-in holds is part of its format, so it does not follow the notebooks' own lists.
DATASETS = ("taiwan", "adult")
FAMILIES = {"MLP": "mlp", "LightGBM": "lightgbm"}
RULES = {  # each as (single models or ensembles, threshold rule)
    "Standard": ("one", "max_accuracy"),
    "Eq. 12": ("one", "eq12"),
    "Ensemble at 0.5": ("many", "half"),
    "Ensemble at mean threshold": ("many", "max_accuracy"),
}
LOSSES = {"Cross-entropy": "cross_entropy", "Brier": "brier", "Tilted": "tilted"}
CELLS = [  # in order, as (comparison, dataset, family, method)
    *product(["rules"], DATASETS, FAMILIES, RULES),
    *product(["losses"], DATASETS, ["MLP"], LOSSES),
]


class HandIn(_Stored):
    """Who ran it, where and how, and what came out. Seed 0 is that of the committed records."""

    name: Text
    seed: Annotated[int, Field(ge=1, le=MAX_SEED)]
    platform: Text
    versions: dict[Text, Text]
    settings: ClassSettings
    results: list[Result]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if [(r.comparison, r.dataset, r.family, r.method) for r in self.results] != CELLS:
            raise ValueError("the results are not those of the class's methods")
        return self


class Unusable(ValueError):
    """A file is no hand-in, or cannot be trusted. The message says why, and what to do."""


def printable(text: str) -> str:
    """The text on one line, with `?` for each character that a terminal would obey."""
    return _CONTROL.sub("?", text)


def write(path: Path, hand_in: HandIn) -> None:
    content = {"kind": KIND, "format": FORMAT, **hand_in.model_dump()}
    write_whole(path, f"{json.dumps(sealed(content), indent=1)}\n".encode())


def read(path: Path) -> HandIn:
    """The hand-in at `path`, whatever the file is called."""
    try:
        with path.open("rb") as file:
            raw = file.read(_MAX_BYTES)
    except OSError as error:
        raise Unusable(f"Cannot be read: {error.strerror}.") from error
    if path.suffix.lower() == ".zip":
        raise Unusable("An archive. Unpack it, and merge again.")
    again = "Ask for the file again, as the command wrote it."
    try:
        content = json.loads(raw)
    except (ValueError, RecursionError) as error:
        if KIND.encode() in raw or path.suffix.lower() == ".json":
            raise Unusable(f"Damaged: it is cut short, or is no longer JSON. {again}") from error
        content = None
    if not isinstance(content, dict) or content.get("kind") != KIND:
        raise Unusable("Not a hand-in.")
    if isinstance(content.get("format"), int) and content["format"] > FORMAT:
        raise Unusable("Written by a newer Rashomon Lab. Upgrade, and merge again.")
    if not intact(content):
        raise Unusable(f"Damaged: its checksum fails, so it was changed. {again}")
    fields = {name: v for name, v in content.items() if name not in ("kind", "format", "checksum")}
    try:
        return HandIn.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "content"
        raise Unusable(f"Damaged: {where}: {first['msg']}. {again}") from error

"""What each dataset is: its files, where they come from, and how they become rows."""

import hashlib
import io
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

BANK_SHA256 = "d1513ec63b385506f7cfce9f2c5caa9fe99e7ba4e8c3fa264b3aaf0f849ed32d"
SAMPLE = 50_000
AGE_BANDS = {"under 25": 24, "25 to 39": 39, "40 to 59": 59, "60 and over": np.inf}


class Contents(NamedTuple):
    """Features (categories have a non-numeric dtype), boolean labels and groups, row for row."""

    X: pd.DataFrame
    y: pd.Series
    groups: Mapping[str, pd.Series]
    dropped: int = 0  # rows of the file that the preparation left out


@dataclass(frozen=True)
class Source:
    """A file that holds one variant of a dataset. `file` is relative to the data folder.

    A file with fewer than `rows` rows is a cut-down copy, and is refused.
    """

    file: str
    read: Callable[[Path], Contents]
    variant: str = "official"
    url: str | None = None
    rows: int = 0


@dataclass(frozen=True)
class Entry:
    """A dataset: its sources, best first, and how many of its rows an experiment samples.

    Runs pick up every entry that is at hand, except an `aside`, which is loaded only by name.
    """

    title: str
    sources: Sequence[Source]
    sample: int | None = None
    aside: bool = False


def _bands(values: pd.Series, upper_ends: Mapping[str, float]) -> pd.Series:
    return pd.cut(values, [-np.inf, *upper_ends.values()], labels=list(upper_ends))


def _typed(table: pd.DataFrame, numbers: Sequence[str]) -> pd.DataFrame:
    """Make every column a category with text levels, except `numbers`."""
    return pd.DataFrame(
        {
            name: pd.to_numeric(column)
            if name in numbers
            else column.astype("str").astype("category")
            for name, column in table.items()
        }
    )


def _taiwan(path: Path) -> Contents:
    table = pd.read_csv(path).drop(columns="ID")
    y = table.pop("default payment next month") == 1
    groups = {
        "sex": table["SEX"].map({1: "Male", 2: "Female"}),
        "age": _bands(table["AGE"], AGE_BANDS),
    }
    numbers = [name for name in table if name not in ("SEX", "EDUCATION", "MARRIAGE")]
    return Contents(_typed(table, numbers), y, groups)


def _adult(path: Path, positive: Sequence[str] = (">50K", ">50K.")) -> Contents:
    """Join UCI's two files. Labels in the second end in a full stop; "?" stays a level."""
    names = [
        "age", "workclass", "fnlwgt", "education", "education-num", "marital-status",
        "occupation", "relationship", "race", "sex", "capital-gain", "capital-loss",
        "hours-per-week", "native-country", "income",
    ]  # fmt: skip
    files = [path, path.with_name(path.name.replace(".data", ".test"))]
    parts = [pd.read_csv(file, names=names, skipinitialspace=True, comment="|") for file in files]
    table = pd.concat(parts, ignore_index=True).drop(columns=["fnlwgt", "education-num"])
    y = table.pop("income").isin(positive)
    groups = {"sex": table["sex"], "race": table["race"], "age": _bands(table["age"], AGE_BANDS)}
    return Contents(
        _typed(table, ["age", "capital-gain", "capital-loss", "hours-per-week"]), y, groups
    )


def _bank(path: Path, drop: Sequence[str] = ("month", "day", "duration")) -> Contents:
    """Read `bank-full.csv`, bare or in either of UCI's nested archives.

    `duration` is known only once the call has ended, so by default it is no feature.
    """
    content = path.read_bytes()
    nesting = ["bank+marketing.zip", "bank.zip", "bank-full.csv"]
    for member in nesting[nesting.index(path.name) + 1 :]:
        content = zipfile.ZipFile(io.BytesIO(content)).read(member)
    digest = hashlib.sha256(content).hexdigest()
    if digest != BANK_SHA256:
        raise ValueError(f"bank-full.csv has sha256 {digest}, but UCI's has {BANK_SHA256}")
    table = pd.read_csv(io.BytesIO(content), sep=";").drop(columns=list(drop))
    y = table.pop("y") == "yes"
    numbers = ["age", "balance", "duration", "campaign", "pdays", "previous"]
    return Contents(_typed(table, numbers), y, {"age": _bands(table["age"], AGE_BANDS)})


_ACS_FEATURES = ["AGEP", "COW", "SCHL", "MAR", "OCCP", "POBP", "RELP", "WKHP", "SEX", "RAC1P"]
_ACS_RACES = {
    1: "White",
    2: "Black",
    **dict.fromkeys([3, 4, 5], "American Indian or Alaska Native"),
    6: "Asian",
    7: "Pacific Islander",
    8: "Other",
    9: "Two or more",
}
_PUERTO_RICO = 72


def _acs_rows(codes: pd.DataFrame, y: pd.Series) -> Contents:
    groups = {
        "sex": codes["SEX"].map({1: "Male", 2: "Female"}),
        "race": codes["RAC1P"].map(_ACS_RACES),
        "age": _bands(codes["AGEP"], AGE_BANDS),
    }
    return Contents(_typed(codes, ["AGEP", "WKHP", "ST"]), y, groups)


def _acs_official(path: Path) -> Contents:
    table = pd.read_parquet(path, columns=[*_ACS_FEATURES, "ST", "PINCP"]).astype(float)
    kept = table[table["ST"] != _PUERTO_RICO]
    rows = _acs_rows(kept.drop(columns="PINCP").astype("int16"), kept["PINCP"] > 50_000)
    return rows._replace(dropped=len(table) - len(kept))


def _acs_extract(path: Path) -> Contents:
    table = pd.read_parquet(path)
    return _acs_rows(table[_ACS_FEATURES].astype("int16"), table["income_over_50k"] == 1)


_ENEM_FEATURES = ["TP_COR_RACA", "TP_SEXO", "SG_UF_PROVA", "TP_FAIXA_ETARIA"]
_ENEM_FEATURES += [f"Q{number:03}" for number in range(1, 25)]
_ENEM_KEPT = {f"TP_PRESENCA_{exam}": "1" for exam in ("CN", "CH", "LC", "MT")}
_ENEM_KEPT |= {"IN_TREINEIRO": "0", "TP_ST_CONCLUSAO": "1"}
_ENEM_RACES = {"1": "White", "2": "Black", "3": "Brown", "4": "Asian", "5": "Indigenous"}
_ENEM_AGE_BANDS = {"under 20": 4, "20 to 25": 10, "26 to 40": 13, "over 40": np.inf}  # INEP's codes


def _enem(path: Path, year: int) -> Contents:
    """Keep school leavers who sat all four exams and gave their race (Alghamdi et al. 2022)."""
    columns = [*_ENEM_FEATURES, *_ENEM_KEPT, "NU_NOTA_CH"]
    parts, in_file = [], 0
    with (
        zipfile.ZipFile(path) as archive,
        archive.open(f"DADOS/MICRODADOS_ENEM_{year}.csv") as member,
    ):
        for chunk in pd.read_csv(
            member, sep=";", encoding="latin-1", usecols=columns, dtype=str, chunksize=100_000
        ):
            in_file += len(chunk)
            kept = chunk[list(_ENEM_KEPT)].eq(pd.Series(_ENEM_KEPT)).all(axis=1)
            parts.append(chunk[kept & (chunk["TP_COR_RACA"] != "0")])
    table = pd.concat(parts).dropna(subset="NU_NOTA_CH")
    grade = table["NU_NOTA_CH"].astype(float)
    groups = {
        "sex": table["TP_SEXO"].map({"M": "Male", "F": "Female"}),
        "race": table["TP_COR_RACA"].map(_ENEM_RACES),
        "age": _bands(table["TP_FAIXA_ETARIA"].astype(float), _ENEM_AGE_BANDS),
    }
    return Contents(
        _typed(table[_ENEM_FEATURES], []), grade > grade.median(), groups, in_file - len(table)
    )


def _bank_sources(read: Callable[[Path], Contents]) -> list[Source]:
    url = "https://archive.ics.uci.edu/static/public/222/bank+marketing.zip"
    return [
        Source("bank/bank+marketing.zip", read, url=url),
        Source("bank/bank.zip", read),
        Source("bank/bank-full.csv", read),
    ]


CATALOG = {
    "taiwan": Entry("Taiwan", [Source("taiwan/credit_card_default.csv.gz", _taiwan, rows=30_000)]),
    "adult": Entry("Adult", [Source("adult/adult.data.gz", _adult, rows=48_842)]),
    "bank": Entry("Bank", _bank_sources(_bank)),
    "acsincome": Entry(
        "ACSIncome",
        [
            Source(
                "acsincome/dataset_43141.pq",
                _acs_official,
                url="https://data.openml.org/datasets/0004/43141/dataset_43141.pq",
                rows=1_664_500,
            ),
            Source(
                "acsincome/acsincome_2018_extract.parquet", _acs_extract, "extract", rows=662_172
            ),
        ],
        sample=SAMPLE,
    ),
    "enem": Entry(
        "ENEM",
        [
            Source(
                "enem/microdados_enem_2018.zip",
                partial(_enem, year=2018),
                url="https://download.inep.gov.br/microdados/microdados_enem_2018.zip",
                rows=5_500_000,  # about 5.51 million signed up, and INEP has revised its files
            ),
            Source(
                "enem/enem_2019_acre_roraima.zip",
                partial(_enem, year=2019),
                "stand-in",
                rows=51_176,
            ),
        ],
        sample=SAMPLE,
    ),
    "adult_misread": Entry(
        "Adult, labels misread",
        [Source("adult/adult.data.gz", partial(_adult, positive=[">50K"]), rows=48_842)],
        aside=True,
    ),
    "bank_duration": Entry(
        "Bank with duration", _bank_sources(partial(_bank, drop=["month", "day"])), aside=True
    ),
}

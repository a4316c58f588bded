"""Notebooks 04 and 06 run on a user's own file, with nothing of the paper's data in the results."""

import nbformat
import numpy as np
import pandas as pd
import pytest

from rashomon_lab import cli
from rashomon_lab._support import locations
from rashomon_lab.batch import plan
from rashomon_lab.batch.tidy import warnings

TINY = {"n_models": 3, "repetitions": 2, "n_trials": 2, "epochs": 2, "ensemble": 2}


@pytest.mark.parametrize(("number", "table"), [("04", "figure3"), ("06", "table1")])
def test_a_file_takes_the_place_of_the_papers_data(number, table, tmp_path):
    rng = np.random.default_rng(0)
    loans = pd.DataFrame({"income": rng.normal(size=400), "town": rng.choice([*"abc"], 400)})
    loans["late"] = np.where(loans.income + rng.normal(size=400) < -0.5, "yes", "no")
    loans.to_csv(tmp_path / "loans.csv", index=False)

    (path,) = plan.select(locations.NOTEBOOKS, [number])
    given = {name: size for name, size in TINY.items() if name in plan.declared(path)}
    given |= {"file": tmp_path / "loans.csv", "target": "late"}
    options = [word for pair in given.items() for word in ("-p", *map(str, pair))]
    assert cli.main(["run", "--out", str(tmp_path), "--jobs", "1", "--only", number, *options]) == 0

    saved = pd.read_csv(tmp_path / "figures" / f"{table}.csv")
    assert set(saved.Data) == {"loans"} and not saved.filter(like="paper").size
    assert [folder.name.partition(".")[0] for folder in (tmp_path / "records").iterdir()] == [
        "loans"
    ]
    notebook = nbformat.read(tmp_path / "notebooks" / path.name, 4)
    assert not warnings(notebook)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [
        text for o in outputs if "Taiwan" in (text := o.get("data", {}).get("text/markdown", ""))
    ]

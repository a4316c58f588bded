"""What reading a clean CSV file costs, beside `pandas.read_csv`."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import race, show

from rashomon_lab.reading import read_frame, read_table


def decimals(rng, rows, columns):
    return pd.DataFrame(rng.normal(size=(rows, columns)).round(4)).add_prefix("x")


def mixed(rng, rows, columns):
    """Decimals with gaps, counts, amounts and words, in turn."""
    kinds = [
        lambda: np.where(rng.random(rows) < 0.05, np.nan, rng.normal(50, 9, rows).round(2)),
        lambda: rng.integers(0, 60, rows),
        lambda: rng.integers(0, 90_000, rows),
        lambda: rng.choice(["north", "south", "east", "west", "abroad"], rows),
    ]
    return pd.DataFrame({f"x{k}": kinds[k % 4]() for k in range(columns)})


def reading():
    rng, results = np.random.default_rng(0), []
    labelled = partial(read_table, target="y")
    jobs = [
        (make, shape, "read_table", labelled)
        for shape in ((300_000, 20), (2_000, 1_900))
        for make in (decimals, mixed)
    ]
    for make, shape, name, read in [*jobs, (decimals, (1_000_000, 20), "read_frame", read_frame)]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "table.csv"
            frame = make(rng, *shape).copy()
            frame.assign(y=rng.integers(0, 2, len(frame))).to_csv(path, index=False)
            seconds, _ = race({"pandas": partial(pd.read_csv, path), "ours": partial(read, path)})
        ratio = seconds["ours"] / seconds["pandas"]
        results.append(
            {"call": name, "shape": shape, "cells": make.__name__, **seconds, "×": ratio}
        )
    show("Reading a clean CSV file, CPU seconds", results)

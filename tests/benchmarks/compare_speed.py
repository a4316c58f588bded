"""What `rashomon-lab compare` costs on a long file, beside pandas reading it."""

import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import WriteOptions, write_csv
from scipy.special import expit
from timing import race, show


def _children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def compare(n_rows=1_000_000, n_models=20):
    """The whole command in a fresh interpreter, with its imports and outputs, in CPU seconds."""
    rng, rows = np.random.default_rng(0), []
    risk = rng.normal(-1, 1.5, n_rows)
    scores = {f"m{k}": expit(rng.normal(risk, 0.3)).round(6) for k in range(n_models)}
    others = {
        "y": 1 * (rng.random(n_rows) < expit(risk)),
        "id": np.char.add("C", np.arange(n_rows).astype(str)),
        "sex": rng.choice(["F", "M"], n_rows),
        "age": rng.integers(18, 90, n_rows),
    }
    every = ["--target=y", "--baseline=m0", "--id=id", "--group=sex", "--group=age"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "scores.csv"
        for name, columns, options in [
            ("scores alone", scores, []),
            ("labels, baseline, ids, two groups", scores | others, every),
        ]:
            write_csv(pa.table(columns), path, WriteOptions(quoting_style="none"))
            command = [sys.executable, "-m", "rashomon_lab", "compare", path, *options]
            run = partial(
                subprocess.run, [*command, "--out", folder], check=True, capture_output=True
            )
            seconds = race({"pandas": partial(pd.read_csv, path)})[0]
            seconds |= race({"compare": run}, clock=_children)[0]
            rows.append({"file": name, **seconds, "target": 3 * seconds["pandas"] + 5})
    show(f"{n_models} models on {n_rows:,} rows (CPU seconds)", rows)

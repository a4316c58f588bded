"""Run the notebooks once for each value of a parameter, and stack the tables that they save."""

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from rashomon_lab._support import locations
from rashomon_lab._support.files import write_whole
from rashomon_lab.batch import plan, publishing, runner
from rashomon_lab.study import STORE


def sweep(
    options: Mapping[str, Any],
    overrides: Mapping[str, Any],
    swept: Mapping[str, Sequence[str]],
    only: Sequence[str] = (),
) -> int:
    """`runner.run` for each combination of the `swept` values. Return the exit status.

    Each run has its own folder, and all share the records and the cache of `out`.
    """
    out, paths = Path(options["out"]), plan.select(locations.NOTEBOOKS, only)
    runner.check_out(out)
    folder = out / f"sweep_{'_'.join(swept)}"
    points = {}
    for values in itertools.product(*swept.values()):
        point = dict(zip(swept, values, strict=True)) | dict(overrides)
        typed = plan.distribute(paths, options, point).values()  # refuses before anything runs
        point = {name: next(own[name] for own in typed if name in own) for name in point}
        points[",".join(f"{name}={quote(str(point[name]), '')}" for name in swept)] = point

    tables: dict[str, list[pd.DataFrame]] = {}
    failed, store = [], os.environ.get(STORE, "")
    os.environ[STORE] = store or str(out)
    try:
        for name, point in points.items():
            print(f"\nWith {name}:")
            began = publishing.now(folder / name)
            if runner.run({**options, "out": str(folder / name)}, point, only):
                failed.append(name)
                continue
            for path in publishing.since(began, folder / name / "figures", "*.csv"):
                table = pd.read_csv(path, dtype=str, keep_default_na=False)
                front = pd.DataFrame([point] * len(table), columns=list(point))
                front = front.rename(columns={own: f"{own} (parameter)" for own in table})
                tables.setdefault(path.name, []).append(front.join(table))
    finally:
        os.environ[STORE] = store
    print()
    for name, parts in tables.items():
        write_whole(folder / name, pd.concat(parts).to_csv(index=False).encode("utf-8-sig"))
        print(f"The sweep's table: {folder / name}")
    if failed:
        print(f"These runs failed, and are in no table: {'; '.join(failed)}.")
    return 1 if failed else 0

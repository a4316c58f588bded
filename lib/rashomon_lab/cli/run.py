"""`rashomon-lab run`: execute the notebooks and export their figures, tables and site."""

import argparse
import os
from pathlib import Path
from typing import Any

from rashomon_lab.cli import Commands

_OPTIONS = ("profile", "out", "datasets", "data_dir", "retrain", "jobs", "device", "scheduler")


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "run",
        help="run the notebooks and draw every figure and table",
        description="Run the notebooks through papermill. Finished work is kept under --out, so "
        "the same command resumes an interrupted run.",
        allow_abbrev=False,
    )
    option = parser.add_argument
    option(
        "--profile",
        choices=["quick", "paper"],
        default="quick",
        help="quick (the default) trains at reduced scale; paper redraws the paper's scale from "
        "the committed records, and trains only what has none",
    )
    words: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    option("--only", **words, metavar="NOTEBOOK", help="by number or name, as in: 4 tilted")
    option(
        "--datasets",
        **words,
        metavar="NAME",
        help="taiwan, adult, bank, acsincome, enem; one that is not at hand is downloaded "
        "(default: those at hand)",
    )
    option("--data-dir", default="", metavar="DIR", help="a folder with further datasets")
    option("--out", metavar="DIR", help="where everything is written (default: runs/PROFILE)")
    option("--jobs", type=int, default=-1, metavar="N", help="workers (default: every core)")
    option("--device", default="cpu", help="where networks train: cpu (the default) or cuda")
    option("--scheduler", default="", metavar="ADDRESS", help="train on this Dask cluster")
    option(
        "--retrain",
        action="store_true",
        help="recompute the paper profile's records, then compare them with the committed ones",
    )
    option(
        "--publish",
        action="store_true",
        help="copy the paper profile's records, figures and notebooks into the repository",
    )
    option(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter in each notebook that has it, as in: -p n_models 20",
    )
    option(
        "--sweep",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="run once for each value and stack the tables, as in: --sweep gamma 0.02 0.05 0.1",
    )
    parser.set_defaults(handler=_run)


def _run(arguments: argparse.Namespace) -> int:
    from rashomon_lab.batch.runner import run
    from rashomon_lab.batch.sweep import sweep

    overrides = dict(arguments.parameter)
    swept = {name: values for name, *values in arguments.sweep}
    if not all(swept.values()) or len(swept | overrides) < len(arguments.sweep) + len(overrides):
        raise ValueError("Give --sweep a parameter and its values, and set it nowhere else.")
    if swept and arguments.publish:
        raise ValueError("--publish takes no --sweep. Change the notebook's own defaults instead.")
    for name in (overrides | swept).keys() & _OPTIONS:
        raise ValueError(f"Set {name} with --{name.replace('_', '-')}, not with -p or --sweep.")
    runs = Path(os.environ.get("RASHOMON_LAB_RUNS", "runs"))
    arguments.out = str(Path(arguments.out or runs / arguments.profile).expanduser().resolve())
    arguments.datasets = list(dict.fromkeys(_split(arguments.datasets)))
    options = {name: getattr(arguments, name) for name in _OPTIONS}
    if swept:
        return sweep(options, overrides, swept, _split(arguments.only))
    return run(options, overrides, _split(arguments.only), arguments.publish)


def _split(words: list[str]) -> list[str]:
    return " ".join(words).replace(",", " ").split()

"""`rashomon-lab site`: write the project's own notebooks and docs as a book, running nothing."""

import argparse
import os
from pathlib import Path

from rashomon_lab.cli import Commands


def register(commands: Commands) -> None:
    summary = "write the notebooks and the docs as web pages, without running anything"
    parser = commands.add_parser("site", help=summary, description=summary, allow_abbrev=False)
    parser.add_argument("--out", metavar="DIR", help="where they are written (default: runs/site)")
    parser.set_defaults(handler=_site)


def _site(arguments: argparse.Namespace) -> None:
    from rashomon_lab.batch import site

    runs = Path(os.environ.get("RASHOMON_LAB_RUNS", "runs"))
    out = Path(arguments.out or runs / "site").expanduser()
    if any(out.glob("*")) and not (out / "fitting.js").exists():
        raise ValueError(f"{out} holds other files, which could be replaced. Choose another --out.")
    print(f"Open {site.write(out).absolute()}")

"""`rashomon-lab exercises`, `grade`, `replicate` and `merge`: the commands of a class."""

import argparse
import os
import secrets
from pathlib import Path

from rashomon_lab.cli import Commands


def register(commands: Commands) -> None:
    summary = "copy the exercise notebooks into a folder"
    parser = commands.add_parser("exercises", help=summary, description=summary, allow_abbrev=False)
    option = parser.add_argument
    option("folder", nargs="?", default="exercises", help="(default: exercises)")
    option("--solutions", action="store_true", help="copy the solutions, into FOLDER/solutions")
    option("--notebooks", action="store_true", help="copy notebooks 00-10, into FOLDER/notebooks")
    option(
        "--wheel",
        default="",
        metavar="URL",
        help="where Colab or Binder will fetch the package (default: students upload the wheel)",
    )
    parser.set_defaults(handler=_exercises)

    parser = commands.add_parser(
        "grade",
        help="run the exercises that students handed in, and mark each task",
        description="Mark the exercise notebooks in a folder, on cases that students have not "
        "seen. This runs the students' code with your own rights.",
        allow_abbrev=False,
    )
    option = parser.add_argument
    option("folder", help="a subfolder for each student, or files such as ana_01_ambiguity.ipynb")
    option("--out", metavar="DIR", help="where marks.csv is written (default: runs/marks)")
    option("--seconds", type=float, default=120, help="limit on each cell or check (default: 120)")
    option("--seed", type=int, metavar="N", help="draws the cases (default: a new one)")
    option("--jobs", type=int, default=2, metavar="N", help="notebooks at a time (default: 2)")
    parser.set_defaults(handler=_grade)

    parser = commands.add_parser(
        "replicate",
        help="run your share of a class's replication, and write the file to hand in",
        description="Run one repetition of the paper's Figure 3 and Table 1 on Taiwan and Adult. "
        "It works offline, and the same command resumes an interrupted run.",
        allow_abbrev=False,
    )
    option = parser.add_argument
    option("--seed", type=int, required=True, metavar="N", help="your own number, 1 or more")
    option("--name", default="", help="how the lecturer will know you (default: no name)")
    option("--quick", action="store_true", help="reduced scale, if the whole class uses it")
    option("--out", metavar="DIR", help="where the hand-in is written (default: runs/class)")
    option("--jobs", type=int, default=2, metavar="N", help="workers (default: 2)")
    parser.set_defaults(handler=_replicate)

    parser = commands.add_parser(
        "merge",
        help="merge a class's hand-ins into its own Figure 3 and Table 1",
        description="Merge the hand-ins in a folder and its subfolders, and name each file that "
        "is left out.",
        allow_abbrev=False,
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", nargs="?", help="the folder of hand-ins")
    source.add_argument("--samples", action="store_true", help="rehearse with sample hand-ins")
    option = parser.add_argument
    option("--like", metavar="FILE", help="a hand-in with the right settings (default: commonest)")
    option("--out", metavar="DIR", help="where the report is written (default: runs/merged)")
    parser.set_defaults(handler=_merge)


def _out(arguments: argparse.Namespace, default: str) -> Path:
    runs = Path(os.environ.get("RASHOMON_LAB_RUNS", "runs"))
    return Path(arguments.out or runs / default).expanduser()


def _exercises(arguments: argparse.Namespace) -> None:
    from rashomon_lab._support import locations
    from rashomon_lab.classroom import handouts

    folder = Path(arguments.folder).expanduser()
    others = {"solutions": handouts.SOLUTIONS, "notebooks": locations.NOTEBOOKS}
    asked = {folder / name: source for name, source in others.items() if getattr(arguments, name)}
    for target, source in (asked or {folder: handouts.HANDOUTS}).items():
        for path, written in handouts.copy(source, target, arguments.wheel).items():
            kept = f"Kept {path} as it is. Delete it for a fresh copy."
            print(f"Wrote {path}" if written else kept)


def _grade(arguments: argparse.Namespace) -> None:
    from rashomon_lab.classroom import grading

    out = _out(arguments, "marks")
    path = out if out.suffix == ".csv" else out / "marks.csv"
    path.parent.mkdir(parents=True, exist_ok=True)  # refuses a bad place before anything runs
    seed = 1 + secrets.randbelow(10**9) if arguments.seed is None else arguments.seed
    folder = Path(arguments.folder).expanduser()
    marks = grading.grade(folder, seed, arguments.seconds, arguments.jobs, skip=path.parent)
    if kept := grading.write(marks, path):
        print(f"The file that was there is now {kept}.")
    print(f"Students marked: {marks.student.nunique()}. Their marks: {path.absolute()}")


def _replicate(arguments: argparse.Namespace) -> None:
    from rashomon_lab.classroom import replication
    from rashomon_lab.study.parameters import PAPER_SIZES, QUICK_SIZES

    settings = replication.class_settings(QUICK_SIZES if arguments.quick else PAPER_SIZES)
    path = _out(arguments, "class") / f"hand-in-{arguments.seed}{'-quick' * arguments.quick}.json"
    print("Training takes a few minutes. If it stops, the same command resumes.", flush=True)
    hand_in = replication.replicate(path, arguments.seed, arguments.name, settings, arguments.jobs)
    print(replication.own_table(hand_in).to_string(float_format="{:.4f}".format))
    print(f"Hand in this file: {path.absolute()}")


def _merge(arguments: argparse.Namespace) -> None:
    from rashomon_lab.classroom import hand_ins, merging, report

    folder = hand_ins.SAMPLES if arguments.samples else Path(arguments.folder).expanduser()
    like = Path(arguments.like).expanduser() if arguments.like else None
    out = _out(arguments, "merged")
    report.check_folder(out)
    merged = merging.merge(folder, like, skip=out)
    page = report.write(merged, out)
    print(f"{merged.account()}\nThe class's results: {page.absolute()}")

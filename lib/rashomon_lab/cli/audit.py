"""`rashomon-lab audit`: whose decision is arbitrary in a user's own file."""

import argparse
import shutil
import sys
from pathlib import Path

from rashomon_lab.cli import Commands

TOO_AMBIGUOUS = 3  # the exit status
MANY: dict = {"action": "append", "default": [], "metavar": "COL"}
_CACHE = ".audit-cache"
_PASSED = (
    *("positive", "id", "drop", "keep", "category", "number", "time", "weight"),
    *("sheet", "encoding", "decimal", "dates"),
    *("threshold", "flag_rate", "predict", "model", "refresh", "seed", "scheduler", "device"),
)


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "audit",
        help="find whose decision depends on luck in your own data",
        description="Retrain a classifier many times on your file, and report how many decisions "
        "change, whose, and which remedy helps.",
        epilog="Example: rashomon-lab audit loans.csv --target default --group sex",
    )
    parser.set_defaults(handler=run)
    parser.add_argument("file", metavar="FILE", help="CSV, Excel, Parquet or another table")

    add = parser.add_argument_group("columns (--group to --number may be repeated)").add_argument
    add("--target", required=True, metavar="COL", help="the outcome, with 2 to 30 classes")
    add("--positive", metavar="VALUE", help="the class to flag (of two: yes, 1, or the rarer)")
    add("--id", **MANY, help="rows with one id stay together; repeat it if an id spans columns")
    add("--time", metavar="COL", help="train on the past and judge the future; it is no feature")
    add("--weight", metavar="COL", help="how much each row counts; it is no feature")
    add("--group", **MANY, help="compare its groups; it is no feature; 'sex*age' crosses two")
    add("--keep", **MANY, help="keep it as a feature, even if it is a group")
    add("--drop", **MANY, help="leave it out")
    add("--category", **MANY, help="it holds categories, exactly as they are spelt")
    add("--number", **MANY, help="it holds numbers, or dates that are not the time of the rows")

    add_reading(parser)

    models = parser.add_argument_group("models")
    add = models.add_argument
    add("--estimator", metavar="MODEL", help="your saved or importable classifier; runs its code")
    add("--model", choices=("lightgbm", "mlp"), default="lightgbm", help="default: lightgbm")
    add_cut(models)
    add("--models", type=int, default=10, metavar="N", help="votes for each row (default: 10)")
    add("--refresh", action="store_true", help="also measure a retrain with a tenth more rows")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--jobs", type=int, metavar="N", help="worker processes (default: every core if it helps)")
    add("--scheduler", default="", metavar="ADDRESS", help="train on this Dask cluster")
    add("--device", default="cpu", help="where networks train: cpu (the default) or cuda")

    add = parser.add_argument_group("outputs").add_argument
    add("--out", metavar="DIR", help="folder for the outputs (default: the file's name + -audit)")
    add("--predict", metavar="NEW_FILE", help="also vote on these rows, into predictions.csv")
    add("--save-model", metavar="FILE", help="pickle the recommended model, fitted to all rows")
    add("--max-ambiguity", type=limit, metavar="A", help="exit with status 3 if it is over A")


def add_reading(parser: argparse.ArgumentParser) -> None:
    """The options that say how a file is read."""
    add = parser.add_argument_group("reading the file").add_argument
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--encoding", metavar="NAME", help="of a text file, such as cp1251 or shift_jis")
    add("--decimal", choices=("point", "comma"), help="the decimal mark, if 1,234 is ambiguous")
    add("--dates", choices=("day-first", "month-first"), help="if 01/02/2024 is ambiguous")


def add_cut(group: argparse._ArgumentGroup, default: str = "") -> None:
    """The two options that say where models decide."""
    cut = group.add_mutually_exclusive_group().add_argument
    cut("--threshold", type=share, metavar="T", help=f"flag the scores above T{default}")
    cut("--flag-rate", type=share, metavar="R", help="flag the highest-scoring share R of rows")


def run(arguments: argparse.Namespace) -> int:
    from rashomon_lab.auditing import audit, deploying, report

    out = Path(arguments.out or report.default_folder(arguments.file, arguments.sheet))
    report.check_folder(out, bool(arguments.predict), [arguments.file, arguments.predict])
    if arguments.save_model:
        deploying.check_destination(Path(arguments.save_model), out, arguments.estimator)
    result = audit(
        arguments.file,
        arguments.target,
        estimator=arguments.estimator,
        groups=arguments.group,
        n_models=arguments.models,
        n_jobs=arguments.jobs,
        cache=out / _CACHE,
        **{name: getattr(arguments, name) for name in _PASSED},
    )
    announce(result, result.save(out))
    status = 0
    if arguments.save_model and result.summary["recommended"]:
        deploying.save(result.fit_model(), Path(arguments.save_model))
        print(f"The recommended model is in {arguments.save_model}")
    elif arguments.save_model:
        print("No method is recommended, so no model was saved.", file=sys.stderr)
        status = 1
    shutil.rmtree(out / _CACHE, ignore_errors=True)
    return gate(result.summary["methods"]["standard"], arguments.max_ambiguity) or status


def announce(result: object, written: list[Path]) -> None:
    """Print the answer, and where the outputs are."""
    print(f"{result}\n\nOpen {written[0].with_name('report.html')}")
    print(f"Beside it: {', '.join(path.name for path in written if path.suffix != '.html')}")


def gate(figures: dict, most: float | None) -> int:
    """The exit status that `--max-ambiguity` gives."""
    if most is not None and figures["collapsed"]:
        print(
            "--max-ambiguity fails: a model that gives one answer proves nothing.", file=sys.stderr
        )
        return TOO_AMBIGUOUS
    if most is None or (ambiguity := figures["ambiguity"]) <= most:
        return 0
    print(f"The ambiguity, {ambiguity:.2%}, is over --max-ambiguity {most:.2%}.", file=sys.stderr)
    return TOO_AMBIGUOUS


def share(text: str, least: float = 1e-300) -> float:
    """0.05, also written as 5% or 0,05."""
    try:
        value = float(text.replace(",", ".").removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        value = -1
    if not least <= value < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not between 0 and 1. For 5%, write 0.05.")
    return value


def limit(text: str) -> float:
    """A `share` that may be 0."""
    return share(text, least=0)

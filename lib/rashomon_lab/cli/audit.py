"""`rashomon-lab audit`: whose decision is arbitrary in a user's own file."""

import argparse
from pathlib import Path

from rashomon_lab.cli import Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "audit",
        help="find whose decision depends on luck in your own data",
        description="Retrain a classifier many times on your file, and report how many decisions "
        "change, whose, and which remedy helps.",
        epilog="Example: rashomon-lab audit loans.csv --target default --group sex",
    )
    parser.set_defaults(handler=run)
    add = parser.add_argument
    add("file", metavar="FILE", help="CSV (also compressed), TSV, xlsx or Parquet, with a header")
    add("--target", required=True, metavar="COL", help="the column to predict, with two values")
    add("--positive", metavar="VALUE", help="the value to flag (1, true, yes, or else the rarer)")
    many: dict = {"action": "append", "default": [], "metavar": "COL"}
    add("--group", **many, help="compare this column's groups; it is not a feature (repeatable)")
    add("--id", metavar="COL", help="names the rows in rows.csv; rows with one id stay together")
    add("--drop", **many, help="leave this column out (repeatable)")
    cut = parser.add_mutually_exclusive_group().add_argument
    cut("--threshold", type=_share, metavar="T", help="flag the scores above T")
    cut("--flag-rate", type=_share, metavar="R", help="flag the highest-scoring share R of rows")
    add("--predict", metavar="NEW_FILE", help="also vote on these rows, into predictions.csv")
    add("--model", choices=("lightgbm", "mlp"), default="lightgbm", help="default: lightgbm")
    add("--models", type=int, default=10, metavar="N", help="votes for each row (default: 10)")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--out", metavar="DIR", help="folder for the outputs (default: the file's name + -audit)")
    add("--jobs", type=int, default=-1, metavar="N", help="worker processes (default: every core)")
    add("--decimal", choices=("point", "comma"), help="the decimal mark, if 1,234 is ambiguous")
    add("--dates", choices=("day-first", "month-first"), help="if 01/02/2024 is ambiguous")


def run(arguments: argparse.Namespace) -> None:
    from rashomon_lab.auditing import audit, report

    out = Path(arguments.out or f"{Path(arguments.file).name.partition('.')[0]}-audit")
    report.check_folder(out, bool(arguments.predict), [arguments.file, arguments.predict])
    reading = ("positive", "id", "drop", "decimal", "dates")
    training = ("threshold", "flag_rate", "predict", "model", "seed")
    result = audit(
        arguments.file,
        arguments.target,
        groups=arguments.group,
        n_models=arguments.models,
        n_jobs=arguments.jobs,
        **{name: getattr(arguments, name) for name in (*reading, *training)},
    )
    written = result.save(out)
    print(f"{result}\n\nOpen {out / 'report.html'}")
    print(f"Beside it: {', '.join(path.name for path in written if path.suffix != '.html')}")


def _share(text: str) -> float:
    """0.05, also written as 5% or 0,05."""
    try:
        value = float(text.replace(",", ".").removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        value = -1
    if not 0 < value < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not between 0 and 1. For 5%, write 0.05.")
    return value

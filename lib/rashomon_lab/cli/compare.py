"""`rashomon-lab compare`: how far models disagree, from a file of their predictions."""

import argparse
from pathlib import Path

from rashomon_lab.cli import Commands
from rashomon_lab.cli.audit import MANY, add_cut, add_reading, announce, gate, limit

_PASSED = (
    *("baseline", "threshold", "flag_rate", "id", "positive", "drop"),
    *("sheet", "encoding", "decimal", "dates"),
)


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "compare",
        help="measure how far models disagree, from a file of their predictions",
        description="Report how many decisions differ between models, and whose. The file has a "
        "column of scores (0 to 1) or decisions for each model. Nothing is trained.",
        epilog="Example: rashomon-lab compare scores.csv --target default --baseline live",
    )
    parser.set_defaults(handler=run)
    parser.add_argument("file", metavar="FILE", help="CSV, Excel, Parquet or another table")

    add = parser.add_argument_group("columns that are no models").add_argument
    add("--target", metavar="COL", help="the true outcome, if it is known")
    add("--id", **MANY, help="names the rows in rows.csv; repeat it if an id spans columns")
    add("--group", **MANY, help="compare its groups; 'sex*age' crosses two; may be repeated")
    add("--drop", **MANY, help="leave it out; may be repeated")

    models = parser.add_argument_group("models")
    add = models.add_argument
    add("--baseline", metavar="COL", help="the live model, against which churn is measured")
    add("--positive", metavar="VALUE", help="the class that the scores are of, and that is flagged")
    add_cut(models, " (default: 0.5)")
    add_reading(parser)

    add = parser.add_argument_group("outputs").add_argument
    add("--out", metavar="DIR", help="folder for the outputs (default: the file's name + -compare)")
    add("--max-ambiguity", type=limit, metavar="A", help="exit with status 3 if it is over A")


def run(arguments: argparse.Namespace) -> int:
    from rashomon_lab.auditing import comparing, report

    out = Path(arguments.out or report.default_folder(arguments.file, arguments.sheet, "compare"))
    report.check_folder(out, False, [arguments.file], comparing.FORMAT)
    options = {name: getattr(arguments, name) for name in _PASSED}
    result = comparing.compare(arguments.file, arguments.target, groups=arguments.group, **options)
    announce(result, result.save(out))
    return gate(result.summary, arguments.max_ambiguity)

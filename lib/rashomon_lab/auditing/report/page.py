"""Fill the report's template. Jinja escapes everything, so a user's text stays text."""

import os
from base64 import b64encode
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from rashomon_lab import __version__, palette
from rashomon_lab._support.files import digest
from rashomon_lab.auditing import grouping
from rashomon_lab.auditing.report import charts, snippet, wording
from rashomon_lab.auditing.result import Result

_LOOKS = {"standard": "standard", "threshold": "eq. 12", "steady": "steady"}


def html(audit: Result, whole_page: bool = True) -> str:
    """An audit's report."""
    table = audit.table
    return render(
        "report.html",
        f"Audit of {table.target}",
        audit,
        whole_page,
        audit=audit,
        design=audit.design,
        wording=wording,
        charts=charts,
        names=wording.method_names(audit),
        best=audit.summary["recommended"],
        code=snippet.training_code(audit),
        skipped=_skipped(table.skipped),
        gaps={name: int(c.values.isna().sum()) for name, c in table.columns.items()},
    )


def render(report: str, title: str, result: Any, whole_page: bool, **more: Any) -> str:
    """The template `report` as a self-contained page, or as a fragment for a notebook."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent, encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": wording.percent, "number": "{:,}".format}
    environment.filters["drawing"] = (lambda svg, _: Markup(svg)) if whole_page else _as_image
    table = result.table
    return environment.get_template("page.html" if whole_page else "body.html").render(
        {"best": None} | more,
        report=report,
        title=title,
        result=result,
        table=table,
        summary=result.summary,
        gap=wording.gap,
        pairs=wording.pairs,
        colours={name: palette.METHODS[look].color for name, look in _LOOKS.items()},
        yes=wording.outcome(result),
        no=wording.outcome(result, positive=False),
        source=Path(table.file).name if table.file else None,
        mark=source_mark(table.file, table.options["sheet"]) if table.file else "",
        smallest_group=grouping.SMALLEST,
        version=__version__,
    )


def source_mark(file: str, sheet: str | None) -> str:
    """A hash that tells the report of one file from that of another with the same name."""
    with suppress(ValueError):  # it lies on another drive
        file = os.path.relpath(file)
    return digest(file, sheet or None)


def _as_image(svg: str, description: str) -> Markup:
    """Jupyter strips inline SVG from a notebook that has not been run, but it keeps images."""
    content = b64encode(svg.strip().encode()).decode()
    return Markup('<img alt="{}" src="data:image/svg+xml;base64,{}">').format(description, content)


def _skipped(lines: list[tuple[int, str]]) -> list[tuple[str, str]]:
    """Each reason for skipping, with its lines as a short text."""
    listed = []
    for reason, same in groupby(sorted(lines, key=lambda pair: pair[::-1]), lambda pair: pair[1]):
        numbers = [number for number, _ in same]
        more = f" and {len(numbers) - 20:,} more" if len(numbers) > 20 else ""
        text = f"Line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:20]))}{more}"
        listed.append((numbers[0], text, reason))
    return [(text, reason) for _, text, reason in sorted(listed)]

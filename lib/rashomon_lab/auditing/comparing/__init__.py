"""Compare predictions that were made anywhere: one column of scores or decisions for each model.

`predictions` reads the table, `answers` its models' columns, `result` measures them as an audit
measures its votes, and `wording` puts that in words. Nothing is trained.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rashomon_lab._support.spreadsheet import long_csv_text
from rashomon_lab.auditing.comparing import wording
from rashomon_lab.auditing.comparing.predictions import read_predictions
from rashomon_lab.auditing.comparing.result import FORMAT, Compared
from rashomon_lab.auditing.findings import check_classes_to_flag
from rashomon_lab.auditing.report import files, page
from rashomon_lab.estimators.thresholded import check_operating_point

__all__ = ["FORMAT", "Comparison", "compare"]


class Comparison(Compared):
    """What `compare` returns. It prints as a short answer, and shows as a report in Jupyter."""

    def save(self, folder: str | os.PathLike) -> list[Path]:
        """Write report.html, summary.json and rows.csv, all or none."""
        files.check_folder(Path(folder), False, [self.table.file], FORMAT)
        rows = long_csv_text(self.rows.round(6))
        return files.write(Path(folder), self.summary, rows, self._html(whole_page=True))

    def __repr__(self) -> str:
        return wording.text(self)

    def _repr_html_(self) -> str:
        return self._html(whole_page=False)

    def _html(self, whole_page: bool) -> str:
        title = f"Comparison of {len(self.table.names)} models"
        return page.render("comparison.html", title, self, whole_page, wording=wording)


def compare(
    predictions: Any,
    y: Any = None,
    baseline: str | int | None = None,
    threshold: float | None = None,
    flag_rate: float | None = None,
    *,
    groups: Any = (),
    id: Any = None,
    positive: object = None,
    drop: str | Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> Comparison:
    """Measure how far some models disagree, and how each differs from the `baseline`.

    `predictions` is a DataFrame, a file or an array of shape (n_rows, n_models). `y`, `id` and each
    of `groups` name a column or hold its values. Every other column, but for those to `drop`, is a
    model: its scores of the `positive` class, from 0 to 1, or its decisions. A model flags the
    scores above `threshold` (by default 0.5), or else its highest-scoring share `flag_rate`.
    With more than two classes the columns hold labels, and `positive` sets one against the rest.
    """
    check_operating_point(threshold, flag_rate)
    options = {"sheet": sheet, "encoding": encoding, "decimal": decimal, "dates": dates}
    table = read_predictions(predictions, y, baseline, groups, id, positive, drop, options)
    check_classes_to_flag(table.several, threshold, flag_rate)
    if not table.scored.any() and (threshold or flag_rate):
        raise ValueError(
            "Every column holds decisions, so there are no scores to cut. Leave out "
            f"{'--threshold' if threshold else '--flag-rate'}, or give the models' scores."
        )
    return Comparison(table, threshold, flag_rate)

"""Draw records in one style, with one look for each method, and save the figures."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from rashomon_lab.display import tables
from rashomon_lab.palette import BLUE, GREEN, ORANGE, PINK, RED, SKY, looks

PAPER: dict[str, Any] = {"color": "black", "marker": "o", "mfc": "none", "ms": 9, "ls": "none"}
COLLAPSED: dict[str, Any] = {"color": "black", "marker": "x", "ms": 11, "mew": 1.3, "ls": "none"}
DEFINITIONS = {"ambiguity": "Ambiguity (Def. 2.2)", "worst_case": "Worst case (Def. 2.1)"}
FAMILIES = {"mlp": "MLP", "lightgbm": "LightGBM"}
WIDTH = 9.0  # inches: with the style's fonts, legible when shown 800 pixels wide


def style() -> None:
    """Apply the project's seaborn theme. Its font ships with Matplotlib."""
    sns.set_theme(
        style="whitegrid",
        font="DejaVu Sans",
        font_scale=0.9,
        palette=[BLUE, ORANGE, GREEN, RED, PINK, SKY],
        rc={
            "figure.constrained_layout.use": True,
            "figure.constrained_layout.wspace": 0.05,
            "figure.constrained_layout.hspace": 0.04,
            "figure.dpi": 90,
            "grid.color": "0.9",
            "legend.frameon": False,
            "lines.markeredgewidth": 1.0,
            "pdf.fonttype": 42,
        },
    )


def panels(
    rows: int = 1, columns: int = 1, height: float = 3.2, **options: Any
) -> tuple[Figure, Any]:
    """`plt.subplots` in the project's style and width. `height` is that of the whole figure."""
    style()
    return plt.subplots(rows, columns, figsize=(WIDTH, height), **options)


def mosaic(layout: str, height: float) -> tuple[Figure, dict[str, Axes]]:
    """`plt.subplot_mosaic` in the project's style and width."""
    style()
    return plt.subplot_mosaic(layout, figsize=(WIDTH, height))


def legend(fig: Figure, columns: int = 4) -> None:
    """One legend above the panels, where it covers no data, with each label once."""
    entries: dict[str, Any] = {}
    for ax in fig.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    fig.legend(entries.values(), entries, loc="outside upper center", ncols=columns)


def _cross_out(ax: Axes, x: Any, y: Any) -> None:
    if len(x):
        ax.add_line(Line2D(x, y, label="Collapsed", zorder=4, **COLLAPSED))


def dots(
    ax: Axes,
    records: pd.DataFrame,
    column: str,
    paper: pd.DataFrame | None = None,
    by: str = "data",
    signed: bool = False,
) -> None:
    """A row for each value of `by`, and in it each method's mean with its 95% interval.

    Methods that `tables.mark_collapsed` has marked are crossed out. `paper` has the columns `by`,
    `method` and `column`, and is drawn as hollow black markers beside ours. A `signed` column holds
    differences: it gets a line at zero, and its intervals may cross that.
    """
    rows, methods = list(records[by].unique()), looks(records["method"])
    reach = 0.5 if records.groupby(by, observed=True)["method"].nunique().max() > 1 else 0
    offsets = dict(zip(methods, np.linspace(-reach, reach, len(methods) + 2)[1:-1], strict=True))

    def heights(frame: pd.DataFrame) -> list[float]:
        return [rows.index(r) + offsets[m] for r, m in zip(frame[by], frame["method"], strict=True)]

    if signed:
        records = records.copy()
        records.attrs["signed"] = True
        ax.axvline(0, color="black", linewidth=1)
    summary = tables.summarise(records, column, [by, "method"])
    for method, look in methods.items():
        own = summary[summary["method"] == method]
        ax.hlines(heights(own), own["low"], own["high"], color=look["color"])
        ax.plot(own["mean"], heights(own), label=method, **look)[0].set_linestyle("none")
    if "collapsed" in records:
        fallen = summary.merge(records.loc[records["collapsed"], [by, "method"]].drop_duplicates())
        _cross_out(ax, fallen["mean"], heights(fallen))
    if paper is not None and column in paper and len(paper):
        shown = paper[paper[by].isin(rows) & paper["method"].isin(methods)]
        ax.plot(shown[column], heights(shown), label="Paper", **PAPER)
    ax.set_yticks(range(len(rows)), [textwrap.fill(str(row), 18) for row in rows])
    ax.set_yticks(np.arange(len(rows) - 1) + 0.5, minor=True)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.grid(False, axis="y")
    ax.grid(True, axis="y", which="minor", color="0.75")
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def compare(
    records: pd.DataFrame,
    columns: Mapping[str, str],
    paper: pd.DataFrame | None = None,
    by: str = "data",
    signed: bool = False,
) -> Figure:
    """A figure of `dots`, with a panel for each of `columns` (name: axis label)."""
    height = 1.3 + records[by].nunique() * max(0.45, 0.2 + 0.13 * records["method"].nunique())
    fig, axes = panels(1, len(columns), max(height, 2.6), sharey=True, squeeze=False)
    for ax, (column, label) in zip(axes[0], columns.items(), strict=True):
        dots(ax, records, column, paper, by, signed)
        ax.set_xlabel(label)
    legend(fig)
    return fig


def by_dataset(records: pd.DataFrame, columns: Mapping[str, str], by: str, title: str) -> Figure:
    """`compare` with a row of panels for each dataset, which may differ in their values of `by`."""
    sizes = records.groupby("data", sort=False)[by].nunique()
    height = 0.8 + 0.7 * len(sizes) + 0.1 * records["method"].nunique() * sizes.sum()
    layout = {"sharey": "row", "sharex": "col", "height_ratios": sizes, "squeeze": False}
    fig, axes = panels(len(sizes), len(columns), height, **layout)
    for row, (name, own) in zip(axes, records.groupby("data", sort=False), strict=True):
        for ax, (column, label) in zip(row, columns.items(), strict=True):
            dots(ax, own, column, by=by)
            ax.tick_params(labelbottom=True)
            ax.set_xlabel(label)
        row[0].set_title(f"{title}, {name}", loc="left", weight="bold", parse_math=False)
    legend(fig)
    return fig


def log_axes(ax: Axes) -> None:
    """Give a panel of ratios one logarithmic scale on both axes, labelled in plain numbers."""
    values = np.concatenate([[1, 2], *(np.ravel(line.get_xydata()) for line in ax.lines)])
    limits = np.nanmin(values[values > 0]) / 1.2, np.nanmax(values) * 1.2
    ax.set(xlim=limits, ylim=limits, xscale="log", yscale="log")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(NullLocator())


def band(ax: Axes, records: pd.DataFrame, x: str, y: str, **look: Any) -> pd.DataFrame:
    """The mean of `y` against `x` in its 95% band over repetitions. Returns the plotted values."""
    summary = tables.summarise(records, y, x).sort_values(x)
    look.setdefault("markevery", 1 + len(summary) // 12)
    (line,) = ax.plot(summary[x], summary["mean"], **look)
    ax.fill_between(
        summary[x], summary["low"], summary["high"], color=line.get_color(), alpha=0.18, linewidth=0
    )
    return summary


def lines(
    ax: Axes, records: pd.DataFrame, x: str, y: str, methods: Sequence[str] | None = None
) -> None:
    """A `band` for each method, crossed out where it is collapsed.

    When panels hold different methods, pass all of the figure's as `methods`.
    """
    look = looks(records["method"] if methods is None else methods)
    for method, own in records.groupby("method", sort=False, observed=True):
        summary = band(ax, own, x, y, label=method, **look[method])
        if "collapsed" in own:
            fallen = summary[summary[x].isin(own.loc[own["collapsed"], x])]
            _cross_out(ax, fallen[x], fallen["mean"])


def column_curve(values: pd.Series, shares: pd.Series, ax: Axes | None = None, **look: Any) -> Axes:
    """A column's values against its shares from `SteadyClassifier.explain`, with a dot a row.

    The line joins the mean shares of up to 50 groups of rows. The dots leave it as far as other
    columns change this one's effect. Text gets a marker for each of its 20 commonest levels.
    """
    ax = panels()[1] if ax is None else ax
    look = looks(["Steady"])["Steady"] | {"linestyle": "-"} | look
    name, rows = str(values.name), pd.DataFrame({"x": values.array, "share": np.asarray(shares)})
    if values.dtype.kind in "iufM":
        if len(gaps := rows[rows.x.isna()]):
            ax.axhline(gaps.share.mean(), color=look["color"], linestyle=":", label="Missing")
            ax.legend()
        rows, look = rows.dropna(), look | {"marker": ""}
        group = rows.x if rows.x.nunique() <= 50 else np.ceil(50 * rows.x.rank(pct=True))
        means = rows.groupby(group.to_numpy()).mean()
    else:
        text = rows.x.astype(object).where(rows.x.notna(), "(missing)").astype(str)
        rows, look = rows.assign(x=text.str.replace("$", r"\$")), look | {"linestyle": "none"}
        rows = rows[rows.x.isin(rows.x.value_counts().index[:20])]
        means = rows.groupby("x", as_index=False).share.mean().sort_values("share")
        ax.tick_params("x", labelrotation=90)
    ax.plot(means.x, means.share, zorder=3, **look)
    dots = rows.sample(min(len(rows), 2000), random_state=0)
    ax.scatter(dots.x, dots.share, s=6, color=look["color"], alpha=0.15, linewidths=0)
    ax.set_xlabel(name, parse_math=False)
    ax.set_ylabel("Share of the logit")
    return ax


def save(fig: Figure, study: tables.Destination, name: str, note: str | None = None) -> None:
    """Write `name` as PNG and PDF, free of dates, so that the same figure gives the same bytes.

    The `note` is printed under the figure, and is the study's scale unless given.
    """
    note = study.scale if note is None else note
    wrapped = textwrap.fill(note, int(fig.get_figwidth() * 15))
    caption = fig.text(0.01, -0.01, wrapped, va="top", fontsize=8.5, color="0.3")
    caption.set_parse_math(False)
    undated = {"png": {"Software": None}, "pdf": {"CreationDate": None, "Creator": None}}
    for suffix, metadata in undated.items():
        path = tables.figure_path(study, name, suffix)
        fig.savefig(path, dpi=130, bbox_inches="tight", metadata=metadata)

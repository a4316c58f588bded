"""Lay out the report's line charts, which the page draws as inline SVG.

Matplotlib would write a font cache outside the output folder, and its text would not stay legible
on a phone.
"""

from typing import Any

import numpy as np

from rashomon_lab.auditing.result import Result

LEFT, RIGHT, TOP, BOTTOM = 46, 328, 10, 170  # the plot's edges, in the SVG's units


def panel(audit: Result, measure: str) -> dict[str, Any]:
    """Ticks, a line for each model, and a point for each method at its median threshold."""
    curves, methods = audit.curves, audit.summary["methods"]
    grid = curves["standard"]["threshold"].to_numpy()
    shown = {name: m for name, m in methods.items() if grid[0] <= m["threshold"] <= grid[-1]}
    values = np.concatenate(
        [*(c[measure] for c in curves.values()), [m[measure] for m in shown.values()]]
    )
    constant = audit.summary["constant_accuracy"]
    low, high = 0.0, max(values.max(), 0.001)
    if measure == "accuracy":  # the range in which anyone would choose
        high = max(high, constant)
        low = max(0, min(high - 0.1, constant - 0.02, *(m[measure] for m in shown.values())))
    ticks = _ticks(low, high)

    def x(threshold: Any) -> Any:
        return np.round(LEFT + (RIGHT - LEFT) * (threshold - grid[0]) / (grid[-1] - grid[0]), 1)

    def y(value: Any) -> Any:
        return np.round(BOTTOM + (TOP - BOTTOM) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    return {
        "x_ticks": [(x(t), f"{t:g}") for t in grid[::20]],
        "y_ticks": [(y(t), f"{100 * t:.4g}%") for t in ticks],
        "lines": {
            name: " ".join(f"{a},{b}" for a, b in zip(x(grid), y(c[measure]), strict=True))
            for name, c in curves.items()
        },
        "points": {name: (x(m["threshold"]), y(m[measure])) for name, m in shown.items()},
        "constant": y(constant) if measure == "accuracy" else None,
    }


def _ticks(low: float, high: float) -> np.ndarray:
    """At most six round numbers that span `low` to `high`."""
    steps = (first * 10.0**power for power in range(-4, 1) for first in (1, 2, 5))
    step = next(s for s in steps if np.ceil(high / s - 1e-9) - np.floor(low / s + 1e-9) <= 5)
    return step * np.arange(np.floor(low / step + 1e-9), np.ceil(high / step - 1e-9) + 1)


def instability(audit: Result, method: str) -> dict[str, Any]:
    """The prediction instability plot of Riley and Collins (2023), for a sample of the rows.

    Each dot is one model's score against the mean of the others. The band holds 95% of all rows'.
    """
    scores = audit.votes[method].scores[:10, audit.measured[:: -(-len(audit.measured) // 50_000)]]
    others = (scores.sum(0) - scores) / (len(scores) - 1)
    ticks = _ticks(0, max(float(np.quantile(audit.votes["standard"].scores, 0.999)), 0.001))

    def points(x: np.ndarray, y: np.ndarray) -> list[str]:
        x, y = (np.minimum(values / ticks[-1], 1) for values in (x, y))
        pairs = zip(LEFT + (RIGHT - LEFT) * x, BOTTOM + (TOP - BOTTOM) * y, strict=True)
        return [f"{a:.1f},{b:.1f}" for a, b in pairs]

    cells = (20 * others / ticks[-1]).astype(int).clip(max=19)
    bins = [own for k in range(20) if (own := cells == k).sum() >= 40]
    middles = np.array([others[own].mean() for own in bins])
    ends = np.reshape([np.quantile(scores[own], [0.025, 0.975]) for own in bins], (-1, 2))
    shown = slice(None, None, -(-scores.size // 1500))
    share = ticks / ticks[-1]
    return {
        "x_ticks": [
            (LEFT + (RIGHT - LEFT) * s, f"{t:g}") for s, t in zip(share, ticks, strict=True)
        ],
        "y_ticks": [
            (BOTTOM + (TOP - BOTTOM) * s, f"{t:g}") for s, t in zip(share, ticks, strict=True)
        ],
        "dots": "".join(
            f"M{p}h0" for p in points(others[:, shown].ravel(), scores[:, shown].ravel())
        ),
        "band": "".join(f"M{' '.join(points(middles, end))}" for end in ends.T if len(bins)),
    }

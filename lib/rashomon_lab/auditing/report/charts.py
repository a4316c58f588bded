"""Lay out the report's line charts, which the page draws as inline SVG.

Matplotlib would write a font cache outside the output folder, and its text would not stay legible
on a phone.
"""

from typing import Any

import numpy as np

from rashomon_lab.auditing import Audit

LEFT, RIGHT, TOP, BOTTOM = 46, 328, 10, 170  # the plot's edges, in the SVG's units


def panel(audit: Audit, measure: str) -> dict[str, Any]:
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

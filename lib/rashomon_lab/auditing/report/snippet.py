"""The few lines of Python that train the model which an audit recommends."""

from typing import Any

import numpy as np

from rashomon_lab.auditing import STANDARD, Audit


def training_code(audit: Audit) -> str | None:
    """Code that leaves the fitted classifier in `model`, or None if nothing is recommended.

    For data in memory it expects the audit's arguments as `X`, `y` and `estimator`.
    """
    best, table, design = audit.summary["recommended"], audit.table, audit.design
    if best is None:
        return None
    users = design.users if best != "steady" else None
    names = ["SteadyClassifier" if best == "steady" else STANDARD[design.model].__name__]
    family = f"model={design.model!r}, " * (best == "steady")
    model = f"{names[0]}({family}random_state={design.seed})"
    if users:
        names, model = [], "estimator"
    pos_label = users.classes.tolist()[1] if users else 1
    cut = [f"{n}={v:.4g}" for n in ("threshold", "flag_rate") if (v := getattr(design, n))]
    wrapper = None
    if best == "threshold":
        wrapper, cut = "LowAmbiguityThreshold", []
    elif cut or (best == "standard" and not users):
        wrapper = "ThresholdClassifier"
    if wrapper:
        cut += [f"pos_label={pos_label!r}"] * (pos_label != 1 and wrapper == "ThresholdClassifier")
        model = _call(wrapper, [model, *cut])
        names.append(wrapper)

    together = ", groups=table.together" * bool(table.joined_by and (wrapper or not users))
    lines = [f"from rashomon_lab import {', '.join([*sorted(names), 'read_table'])}", ""]
    lines += [f"table = {_call('read_table', _reading(audit))}", f"model = {model}"]
    if users and users.as_given:
        X = f"X.drop(columns={users.left_out!r})" if users.left_out else "X"
        y = f"np.array({users.classes.tolist()!r})[table.y]"
        lines = ["import numpy as np", *lines, f"features = {X}"]
        lines += [f"model.fit(features[table.labelled], {y}{together})"]
        return "\n".join([*lines, "decisions = model.predict(features)"])
    legend = f"  # 1 means {table.positive!r}" * (table.positive != "1")
    lines += [f"model.fit(table.X, table.y{together})"]
    return "\n".join([*lines, f"decisions = model.predict(table.features){legend}"])


def _reading(audit: Audit) -> list[str]:
    """The arguments that read the table again. Groups passed as values were never features."""
    table, options = audit.table, audit.table.options
    target = repr(table.target) if isinstance(options["target"], str) else "y"
    arguments = [repr(table.file) if table.file else "X", target, f"positive={table.positive!r}"]
    if options["id"] is not None:
        named = isinstance(options["id"], str)
        arguments.append(f"id={options['id']!r}" if named else "id=ids")
    others: dict[str, Any] = {name: options[name] for name in ("decimal", "dates")}
    for name in ("groups", "drop"):
        given = np.atleast_1d(options[name]) if isinstance(options[name], str) else options[name]
        is_names = isinstance(options[name], str | list | tuple)
        others[name] = [str(each) for each in given if isinstance(each, str)] if is_names else []
    return arguments + [f"{name}={value!r}" for name, value in others.items() if value]


def _call(function: str, arguments: list[str]) -> str:
    if len(line := f"{function}({', '.join(arguments)})") <= 72:
        return line
    return "\n    ".join([f"{function}(", *(f"{argument}," for argument in arguments)]) + "\n)"

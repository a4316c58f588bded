"""The few lines of Python that train the model which an audit recommends."""

from typing import Any

from rashomon_lab.auditing.deploying import recommended
from rashomon_lab.auditing.result import Result
from rashomon_lab.estimators import SteadyClassifier
from rashomon_lab.reading.roles import id_names

_VALUES = {"id": "ids", "time": "times", "weight": "weights"}  # names for what was passed as values


def training_code(audit: Result) -> str | None:
    """Code that leaves the fitted classifier in `model`, or None if nothing is recommended.

    For data in memory it expects the audit's arguments as `X`, `y` and `estimator`.
    """
    if (chosen := recommended(audit)) is None:
        return None
    table, design = audit.table, audit.design
    users = design.users if audit.summary["recommended"] != "steady" else None
    names, model = ["read_table"], "estimator"
    wrapped = bool(table.several) and audit.summary["recommended"] == "threshold"
    wrapped = (wrapped or not table.several) and (not users or users.has_scores)
    if not users:
        inner = chosen.estimator if wrapped else chosen
        names.append(type(inner).__name__)
        family = f"model={design.model!r}, " * isinstance(inner, SteadyClassifier)
        model = f"{names[-1]}({family}random_state={design.seed})"
    if wrapped:
        names.append(type(chosen).__name__)
        options = ("random_state",) if table.several else ("flag_rate", "pos_label", "cv")
        model = _call(names[-1], [model, *(f"{own}={getattr(chosen, own)!r}" for own in options)])

    more = ["groups=table.together"] * bool(table.joined_by and (wrapped or not users))
    if table.weights is not None:
        more.append("sample_weight=table.weights[table.labelled].to_numpy()")
    lines = [f"from rashomon_lab import {', '.join(sorted(names))}", ""]
    lines += [f"table = {_call('read_table', _reading(audit))}", f"model = {model}"]
    if users:
        X = f"X.drop(columns={users.left_out!r})" if users.left_out else "X"
        y = f"np.array({list(users.classes)!r})[table.y]"
        given = repr(users.source) if users.source else "estimator"
        if users.form != "given":
            lines.insert(1, "from rashomon_lab.auditing import prepared")
            lines.insert(-1, f"estimator, features = prepared({given}, table)")
        else:
            if users.source:
                lines.insert(1, "from rashomon_lab.auditing.users import load_estimator")
                lines.insert(-1, f"estimator = load_estimator({given})")
            lines.append(f"features = {X}")
        lines.insert(0, "import numpy as np")
        lines += [_call("model.fit", ["features[table.labelled]", y, *more])]
        return "\n".join([*lines, "decisions = model.predict(features)"])
    legend = f"  # 1 means {table.positive!r}" * (table.positive != "1")
    legend = "  # places in table.classes" if table.several else legend
    lines += [_call("model.fit", ["table.X", "table.y", *more])]
    return "\n".join([*lines, f"decisions = model.predict(table.features){legend}"])


def _reading(audit: Result) -> list[str]:
    """The arguments that read the table again. Groups passed as values were never features."""
    table, options = audit.table, audit.table.options
    target = repr(table.target) if isinstance(options["target"], str) else "y"
    arguments = [repr(table.file) if table.file else "X", target]
    arguments += [f"positive={table.positive!r}"] * (not table.several)
    for name, given in options.items():
        if name in _VALUES and given is not None and not id_names(given, len(table.ids)):
            arguments.append(f"{name}={_VALUES[name]}")
        elif name not in ("target", "positive") and (names := _names(given)):
            arguments.append(f"{name}={names!r}")
    return arguments


def _names(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return [each for each in given if isinstance(each, str)]
    return given if isinstance(given, str) else None


def _call(function: str, arguments: list[str]) -> str:
    if len(line := f"{function}({', '.join(arguments)})") <= 72:
        return line
    return "\n    ".join([f"{function}(", *(f"{argument}," for argument in arguments)]) + "\n)"

"""An audit's answer in plain words, for the page and for the terminal."""

import re
import shlex
import textwrap
from typing import Any

from rashomon_lab.auditing.result import Result

_OBJECTIONS = {
    "collapsed": "it has collapsed: it looks stable by giving nearly everyone the same answer",
    "chance": "it ranks rows no better than chance",
    "operating point": "it moves the cut that this audit fixes",
    "accuracy": "it is over a point less accurate",
    "recall": "it finds over a fifth fewer of one class",
}


def percent(share: float | None) -> str:
    """0.1234 as "12.3%", and a share that would round to nothing as "<0.1%"."""
    if share is None:
        return "n/a"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def per_thousand(share: float) -> str:
    """0.0512 as "51", and 0.0043 as "4.3"."""
    count = 1000 * share
    return f"{count:.0f}" if count >= 9.95 or count == 0 else f"{count:.2g}"


def outcome(audit: Any, positive: bool = True) -> str:
    """One of an audit's or a comparison's two answers, in the user's words."""
    table = audit.table
    if table.several:
        return f"about “{table.target}”" if table.target else ""
    label = table.positive if positive else table.negative
    if table.target is None:  # a comparison needs no labels
        return f"“{label}”"
    return f"“{table.target} {'' if label[:1] in '<>=≤≥' else '= '}{label}”"


def method_names(audit: Result) -> dict[str, str]:
    """What the report calls each method."""
    standard = "Your estimator" if audit.design.users else "Standard model"
    return {"standard": standard, "threshold": "Low-ambiguity threshold", "steady": "Steady model"}


def _named(audit: Result, method: str) -> str:
    name = method_names(audit)[method].lower()
    return name if name.startswith("your") else f"the {name}"


def cautions(audit: Result) -> list[str]:
    """What the reader must know before the answer."""
    table, design, said = audit.table, audit.design, []
    rate = audit.summary["base_rate"]
    if design.rare_recall is not None:
        said.append(
            f"This audit flags {percent(design.flag_rate)} of rows as {outcome(audit)}, which is "
            f"the base rate. Left to its own rule, {_named(audit, 'standard')} finds only "
            f"{percent(design.rare_recall)} of the rows with {outcome(audit, rate <= 0.5)}, and a "
            "model that gives nearly everyone the same answer only looks stable."
        )
    if lost := audit.summary["methods"]["standard"].get("given_up"):
        said.append(
            f"{_named(audit, 'standard').capitalize()} finds none of the rows of {listed(lost)}, "
            "so it has collapsed, and looks steadier than a model that found them would. Merge "
            f"such a class, or set it against the rest with {one_class(audit, lost[0])}"
        )
    secret = f"“{table.target}”" if table.several else outcome(audit)
    for name in table.giveaways:
        said.append(
            f"The column “{name}” alone gives away {secret}. If it is only known after the "
            "outcome, the figures below are too good to be true: run the audit again with "
            + option(audit, "drop", name)
        )
    withheld = [name for name in table.groups if name in table.set_aside]
    if withheld := [name for name in withheld if name not in table.personal]:
        was, it = ("was", "it") if len(withheld) == 1 else ("were", "them")
        feature = "a feature" if len(withheld) == 1 else "features"
        said.append(
            f"{listed(withheld)} {was} compared, but {was} not {feature}. If your model uses "
            f"{it}, run the audit again with {option(audit, 'keep', *withheld)}"
        )
    return said


def option(audit: Any, option: str, *names: str) -> str:
    """How the user would pass these columns: to the command, or in Python."""
    if not audit.table.file:
        return f"{option}={list(names)!r}"
    words = (
        f"--{option}{'=' if name.startswith('-') else ' '}{_shell_word(name)}" for name in names
    )
    return " ".join(words)


def one_class(audit: Any, label: str) -> str:
    """How the user would set this class against the rest."""
    return option(audit, "positive", label) if audit.table.file else f"positive={label!r}"


def between(flips: list[dict[str, Any]]) -> str:
    """The pair of classes that rows flip between most, in a sentence."""
    if not flips:
        return ""
    share = flips[0]["ambiguity"] / sum(pair["ambiguity"] for pair in flips)
    return f"Of those changes, {share:.0%} are between {listed(flips[0]['classes'])}."


def pairs(methods: dict[str, dict[str, Any]], most: int = 10) -> dict[tuple, dict[str, float]]:
    """The pairs of classes that rows flip between most, with each method's share of rows."""
    found: dict[tuple, dict[str, float]] = {}
    for name, method in methods.items():
        for pair in method["flips"]:
            own = found.setdefault(tuple(pair["classes"]), dict.fromkeys(methods, 0.0))
            own[name] = pair["ambiguity"]
    return dict(list(found.items())[:most])


def class_lines(methods: dict[str, dict[str, Any]], headings: dict[str, str]) -> list[str]:
    """For the terminal: the commonest flips and each class's recall, as two tables."""
    flips = {" and ".join(pair): own for pair, own in pairs(methods, 5).items()}
    classes = next(iter(methods.values())).get("recalls", ())
    recalls = {k: {name: own["recalls"][k] for name, own in methods.items()} for k in classes}
    tables = []
    for title, rows in (("Rows that flip between", flips), ("Recall of", recalls)):
        width = min(max(map(len, [title, *rows])), 48)
        lines = [f"{title:{width}}" + "".join(f"  {headings[name]:>9}" for name in methods)]
        for label, own in rows.items():
            figures = (f"{percent(own[n]):>{max(len(headings[n]), 9) + 2}}" for n in methods)
            lines.append(f"{label[:width]:{width}}{''.join(figures)}")
        tables += ["\n".join(lines)] * bool(rows)
    return tables


def listed(names: list[str]) -> str:
    """The first few names, in quotation marks."""
    *first, last = [f"“{name}”" for name in names[:8]] + [f"{len(names) - 8} more"] * (
        len(names) > 8
    )
    return f"{', '.join(first)} and {last}" if first else last


def _shell_word(name: str) -> str:
    """Double quotes work in every shell, but only single ones keep `$` and the like as text."""
    if re.fullmatch(r"[\w.-]+", name):
        return name
    return shlex.quote(name) if re.search(r'["$`\\!]', name) else f'"{name}"'


def answer(audit: Result) -> str:
    """The answer in a sentence."""
    standard = audit.summary["methods"]["standard"]
    subject = f"Retraining {_named(audit, 'standard')} on a fresh sample"
    if audit.table.several and sum(map(bool, standard["class_rates"].values())) < 2:
        return f"The audit cannot say: {_named(audit, 'standard')} gives every row one class."
    if standard["collapsed"] and not audit.table.several:
        return (
            f"The audit cannot say: {_named(audit, 'standard')} finds none of the rows with "
            f"{outcome(audit, standard['recall'] == 0)}, so its stability means nothing."
        )
    if standard["ambiguity"] == 0:
        return f"{subject} never changed the decision {outcome(audit)} for any row."
    interval = f"too few {'models' if audit.design.n_models < 3 else 'changes'} for an interval"
    if standard["interval"]:
        interval = "95% interval {} to {}".format(*map(per_thousand, standard["interval"]))
    return (
        f"{subject} changes the decision {outcome(audit)} for about "
        f"{per_thousand(standard['ambiguity'])} in 1,000 rows ({interval}). "
        f"{_flips(audit, standard)}"
    )


def _flips(audit: Result, method: dict[str, Any]) -> str:
    if audit.table.several:
        return between(method["flips"])
    said = f"Of the rows that it flags, {method['flagged_flip_rate'] or 0:.0%} flip"
    if 0.75 < method["positive_rate"] < 1:  # then the rarer answer is the one at stake
        share = method["ambiguity"] / 2 / (1 - method["positive_rate"])
        said += f", and so do {share:.0%} of those to which it says {outcome(audit, False)}"
    return f"{said}."


def further(audit: Result) -> list[str]:
    """What a routine refresh changes, and what the new rows get."""
    summary, said = audit.summary, []
    standard = summary["methods"]["standard"]
    if summary["weight"]:
        said.append(f"In these shares, each row counts as much as its “{summary['weight']}”.")
    if "refresh" in standard:
        said.append(
            "A routine refresh, which keeps the rows and adds a tenth more, changes about "
            f"{per_thousand(standard['refresh'])} in 1,000."
        )
    if summary["refreshes"]:
        said.append(_refreshes(summary["refreshes"]))
    if summary["predicted"]:
        new = summary["predicted"]["standard"]
        votes = audit.votes["standard"].choices[:, audit.measured]  # unweighted, as new rows are
        if audit.table.several:  # the class whose share differs most
            rates = enumerate(new["class_rates"].items())
            both = {label: (rate, (votes == k).mean()) for k, (label, rate) in rates}
            label = max(both, key=lambda name: abs(both[name][0] - both[name][1]))
            does, shares = f"gives “{label}” to", both[label]
        else:
            does, shares = "flags", (new["positive_rate"], votes.mean())
        said.append(
            f"Of the {summary['n_predicted']:,} new rows, {_named(audit, 'standard')} {does} "
            f"{percent(shares[0])}, against {percent(shares[1])} of the audited ones"
            f"{', both unweighted' * bool(summary['weight'])}. "
            f"Retraining changes about {per_thousand(new['ambiguity'])} in 1,000."
        )
    return said


def _refreshes(found: list[dict[str, Any]]) -> str:
    def means(key: str) -> list[float | None]:
        sides = ([own[side][key] for own in found] for side in ("plain", "steady"))
        known = ([value for value in side if value is not None] for side in sides)
        return [sum(side) / len(side) if side else None for side in known]

    plain, steady = (per_thousand(share or 0) for share in means("changed"))
    return (
        f"From one period to the next, a plain retrain changes about {plain} decisions in 1,000, "
        f"and a steady update (SteadyUpdate) {steady}. Their accuracies are "
        "{} and {}, and their recalls {} and {}.".format(
            *map(percent, (*means("accuracy"), *means("recall")))
        )
    )


def gap(found: dict[str, Any] | None, personal: bool = False) -> str:
    """Which group bears most, by how much, and whether that could be chance."""
    if found is None:
        why = "Its values identify people" if personal else "It has no two groups large enough"
        return f"{why}, so nothing is compared."
    if found["ambiguity"] == 0:
        return "No decision changed in any of these groups."

    def size(test: dict[str, Any]) -> str:
        own, others = test["ambiguity"], test["others"]
        times = f", or {own / others:.1f} times as much" if others else ""
        return f"{percent(own)} against {percent(others)} for all other rows{times}"

    said = f"“{found['level']}” bears the most ambiguity: {size(found)}. "
    if found["p_value"] <= 0.05:
        return said + "That gap is unlikely to be chance."
    said += f"With {found['n_rows']:,} rows in the group, that gap could be chance."
    if clearest := found["clearest"]:
        said += f" That of “{clearest['level']}” is unlikely to be: {size(clearest)}."
    return said


def given(audit: Result) -> str:
    """Which columns the user's estimator got, and in what form."""
    users = audit.design.users
    assert users
    if users.form == "given":
        return f"Your {users.name} got your columns as they are, but for those with another role."
    how = {
        "plain": "with the types that pandas.read_csv gives, and text as text",
        "read": "as the audit read them",
        "encoded": "through our Encoder, since it takes no text or no gaps: numbers were "
        "standardised, gaps filled and flagged, and categories one-hot coded",
    }
    return f"Your {users.name} got {listed(list(users.features.columns))}, {how[users.form]}."


def reading(audit: Result) -> list[str]:
    """How many rows were read, and what became of the columns that are no plain features."""
    table, summary = audit.table, audit.summary
    said = [f"Read {summary['n_rows']:,} rows and {len(table.columns):,} features."]
    if summary["n_unlabelled"]:
        said.append(f"{summary['n_unlabelled']:,} had no label.")
    if summary["time"]:
        said.append(
            f"Models of the past judged later rows, by “{summary['time']}”. "
            f"{summary['n_too_early']:,} rows were too early to judge."
        )
    if summary["weight"]:
        said.append(f"Rows are weighted by “{summary['weight']}”.")
    for reason in dict.fromkeys(table.dropped.values()):
        names = [name for name, own in table.dropped.items() if own == reason]
        said.append(f"Dropped {listed(names)} ({reason}).")
    if audit.design.users and audit.design.users.form != "given":
        said.append(given(audit))
    if table.joined_by:
        said.append(f"Kept together the rows that {' or '.join(table.joined_by)}.")
    if table.merged:
        said.append(
            f"Merged the levels of {listed(list(table.merged))} that differ only in case. To keep "
            f"them apart, give {option(audit, 'category', next(iter(table.merged)))}"
        )
    return said


def advice(audit: Result) -> list[str]:
    """The recommendation and its reasons, then whatever should temper it."""
    summary, design = audit.summary, audit.design
    methods, best = summary["methods"], summary["recommended"]
    standard = methods["standard"]
    if best is None:
        why = "none ranks rows clearly better than chance. They need more rows or other columns"
        if any(method["beats_chance"] for method in methods.values()):
            why = "at this cut they give nearly everyone the same answer. Try another cut"
            if audit.table.several:
                why = "each gives up a class. Merge the rare classes, or add rows of them"
        return [f"No method is recommended: {why}.", *_doubts(audit)]
    chosen = methods[best]
    if best == "standard":
        said = [
            f"Recommended: keep {_named(audit, best)}. No other method lowered the ambiguity "
            "at about the same accuracy and recall."
        ]
    else:
        key = "balanced_accuracy" if audit.table.several else "recall"
        finds = f"it finds {percent(chosen[key])} of the rows with {outcome(audit)}"
        if audit.table.several:
            finds = f"its mean recall of the classes is {percent(chosen[key])}"
        said = [
            f"Recommended: {_named(audit, best)}. Retraining it changes about "
            f"{per_thousand(chosen['ambiguity'])} decisions in 1,000. {_flips(audit, chosen)} "
            "Its accuracy is "
            f"{percent(chosen['accuracy'])} against {percent(standard['accuracy'])}, and "
            f"{finds} against {percent(standard[key])}."
        ]
    for name, method in methods.items():
        if method["ambiguity"] < chosen["ambiguity"]:
            named = _named(audit, name)
            why = _OBJECTIONS[method["objection"]]
            if lost := method.get("given_up"):
                why = f"it has collapsed: it gives up {listed(lost)}"
            said.append(f"{named[0].upper()}{named[1:]} changes fewer, but {why}.")
            lower_recall = method["objection"] in ("collapsed", "recall")
            if (
                name == "steady"
                and lower_recall
                and not audit.table.several
                and not (design.flag_rate or design.matched_rate or standard["collapsed"])
            ):
                how = "--flag-rate " if audit.table.file else "flag_rate="
                said[-1] += (
                    " To compare the two at the same cut, run the audit again with "
                    f"{how}{standard['positive_rate']:.3g}."
                )
    return said + _doubts(audit)


def _doubts(audit: Result) -> list[str]:
    summary, said = audit.summary, []
    methods, rate = summary["methods"].values(), summary["base_rate"]
    if shares := summary.get("base_rates"):
        shares = {f"“{name}”": share for name, share in shares.items()}
    else:
        shares = {outcome(audit): rate, outcome(audit, False): 1 - rate}
    rarer, *_, commoner = sorted(shares, key=shares.__getitem__)
    count = round(shares[rarer] * len(audit.measured))
    if not any(method["beats_constant"] for method in methods):
        said.append(
            f"No model beats the constant answer: always saying {commoner} is "
            f"right for {percent(summary['constant_accuracy'])} of rows, and no model is clearly "
            "more accurate."
        )
        if best := summary["methods"].get(summary["recommended"]):
            said.append(
                f"The recommended one does rank rows better than chance (AUC {best['auc']:.2f}), "
                f"so it is of use if finding {rarer} is worth some false alarms."
            )
    if count < 50:
        said.append(f"With only {count} rows of {rarer}, all of these figures are rough.")
    return said


def wrapped(paragraphs: list[str]) -> list[str]:
    """Each in lines that fit a terminal."""
    return [textwrap.fill(paragraph, 88, break_on_hyphens=False) for paragraph in paragraphs]


def text(audit: Result) -> str:
    """The short answer, with the methods side by side."""
    names = method_names(audit)
    columns = {"ambiguity": "Ambiguity", "flagged_flip_rate": "Flagged that flip"}
    columns |= {"accuracy": "Accuracy", "recall": "Recall", "positive_rate": "Flagged"}
    commoner, by_class = f"{'The commoner answer':53}", []
    if audit.table.several:
        columns = {"ambiguity": "Ambiguity", "accuracy": "Accuracy"}
        columns["balanced_accuracy"], commoner = "Mean recall", f"{'The commonest class':34}"
        short = {name: name.capitalize() for name in names}
        by_class = class_lines(audit.summary["methods"], short)
    table = [f"{'':23}" + "".join(f"  {heading}" for heading in columns.values())]
    for name, method in audit.summary["methods"].items():
        figures = "".join(f"{percent(method[key]):>{len(h) + 2}}" for key, h in columns.items())
        table.append(f"{names[name]:23}{figures}{'  collapsed' * method['collapsed']}")
    table.append(f"{commoner}{audit.summary['constant_accuracy']:>10.1%}")

    first = wrapped([*cautions(audit), answer(audit), *further(audit)])
    gaps = audit.summary["group_gaps"].items()
    groups = [f"By {name}: {gap(found, name in audit.table.personal)}" for name, found in gaps]
    last = wrapped([" ".join(advice(audit)), *groups, " ".join(reading(audit))])
    return "\n\n".join([*first, "\n".join(table), *by_class, *last])

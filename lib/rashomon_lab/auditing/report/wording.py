"""An audit's answer in plain words, for the page and for the terminal."""

import re
import shlex
import textwrap

from rashomon_lab.auditing import Audit

_OBJECTIONS = {
    "collapsed": "it has collapsed: it looks stable by giving nearly everyone the same answer",
    "chance": "it ranks rows no better than chance",
    "operating point": "it moves the cut that this audit fixes",
    "accuracy": "it is over a point less accurate",
    "recall": "it finds over a fifth fewer of one class",
}


def percent(share: float) -> str:
    """0.1234 as "12.3%", and a share that would round to nothing as "<0.1%"."""
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def per_thousand(share: float) -> str:
    """0.0512 as "51", and 0.0043 as "4.3"."""
    count = 1000 * share
    return f"{count:.0f}" if count >= 9.95 or count == 0 else f"{count:.2g}"


def outcome(audit: Audit, positive: bool = True) -> str:
    """One of the two answers, in the user's words."""
    table = audit.table
    label = table.positive if positive else table.negative
    return f"“{table.target} {'' if label[:1] in '<>=≤≥' else '= '}{label}”"


def method_names(audit: Audit) -> dict[str, str]:
    """What the report calls each method."""
    standard = "Your estimator" if audit.design.users else "Standard model"
    return {"standard": standard, "threshold": "Low-ambiguity threshold", "steady": "Steady model"}


def _named(audit: Audit, method: str) -> str:
    name = method_names(audit)[method].lower()
    return name if name.startswith("your") else f"the {name}"


def cautions(audit: Audit) -> list[str]:
    """What the reader must know before the answer."""
    table, design, said = audit.table, audit.design, []
    rate = audit.summary["base_rate"]
    if design.rare_recall is not None:
        said.append(
            f"This audit flags {percent(rate)} of rows as {outcome(audit)}, which is the base "
            f"rate. Left to its own rule, {_named(audit, 'standard')} finds only "
            f"{percent(design.rare_recall)} of the rows with {outcome(audit, rate <= 0.5)}, and a "
            "model that gives nearly everyone the same answer only looks stable."
        )
    for name in table.giveaways:
        cure = f"--drop{'=' if name.startswith('-') else ' '}{_shell_word(name)}"
        said.append(
            f"The column “{name}” alone gives away {outcome(audit)}. If it is only known after the "
            "outcome, the figures below are too good to be true: run the audit again with "
            + (cure if table.file else f"drop=[{name!r}]")
        )
    return said


def _shell_word(name: str) -> str:
    """Double quotes work in every shell, but only single ones keep `$` and the like as text."""
    if re.fullmatch(r"[\w.-]+", name):
        return name
    return shlex.quote(name) if re.search(r'["$`\\!]', name) else f'"{name}"'


def answer(audit: Audit) -> str:
    """The answer in a sentence."""
    standard = audit.summary["methods"]["standard"]
    subject = f"Retraining {_named(audit, 'standard')}"
    if standard["collapsed"]:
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
        f"{per_thousand(standard['ambiguity'])} in 1,000 rows ({interval})."
    )


def advice(audit: Audit) -> list[str]:
    """The recommendation and its reasons, then whatever should temper it."""
    summary, design = audit.summary, audit.design
    methods, best = summary["methods"], summary["recommended"]
    standard = methods["standard"]
    if best is None:
        why = "none ranks rows clearly better than chance. They need more rows or other columns"
        if any(method["beats_chance"] for method in methods.values()):
            why = "at this cut they give nearly everyone the same answer. Try another cut"
        return [f"No method is recommended: {why}.", *_doubts(audit)]
    chosen = methods[best]
    if best == "standard":
        said = [
            f"Recommended: keep {_named(audit, best)}. No other method lowered the ambiguity "
            "at about the same accuracy and recall."
        ]
    else:
        said = [
            f"Recommended: {_named(audit, best)}. Retraining it changes about "
            f"{per_thousand(chosen['ambiguity'])} decisions in 1,000. Its accuracy is "
            f"{percent(chosen['accuracy'])} against {percent(standard['accuracy'])}, and it finds "
            f"{percent(chosen['recall'])} of the rows with {outcome(audit)} against "
            f"{percent(standard['recall'])}."
        ]
    for name, method in methods.items():
        if method["ambiguity"] < chosen["ambiguity"]:
            named = _named(audit, name)
            said.append(
                f"{named[0].upper()}{named[1:]} changes fewer, but "
                f"{_OBJECTIONS[method['objection']]}."
            )
            lower_recall = method["objection"] in ("collapsed", "recall")
            if (
                name == "steady"
                and lower_recall
                and not (design.flag_rate or standard["collapsed"])
            ):
                option = "--flag-rate " if audit.table.file else "flag_rate="
                said[-1] += (
                    " To compare the two at the same cut, run the audit again with "
                    f"{option}{standard['positive_rate']:.3g}."
                )
    return said + _doubts(audit)


def _doubts(audit: Audit) -> list[str]:
    summary, said = audit.summary, []
    methods, rate = summary["methods"].values(), summary["base_rate"]
    rarer, count = outcome(audit, rate <= 0.5), round(min(rate, 1 - rate) * len(audit.table.y))
    if not any(method["beats_constant"] for method in methods):
        said.append(
            f"No model beats the constant answer: always saying {outcome(audit, rate > 0.5)} is "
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


def text(audit: Audit) -> str:
    """The short answer, with the methods side by side."""
    names = method_names(audit)
    table = [f"{'':24}{'Ambiguity':>11}{'Accuracy':>10}{'Recall':>9}{'Flagged':>9}"]
    for name, method in audit.summary["methods"].items():
        widths = {"ambiguity": 11, "accuracy": 10, "recall": 9, "positive_rate": 9}
        figures = "".join(f"{percent(method[key]):>{width}}" for key, width in widths.items())
        table.append(f"{names[name]:24}{figures}{'  collapsed' * method['collapsed']}")
    table.append(f"{'The commoner answer':24}{'':11}{audit.summary['constant_accuracy']:>10.1%}")

    def wrapped(sentences: list[str]) -> list[str]:
        return [textwrap.fill(sentence, 88, break_on_hyphens=False) for sentence in sentences]

    first = wrapped([*cautions(audit), answer(audit)])
    return "\n\n".join([*first, "\n".join(table), *wrapped([" ".join(advice(audit))])])

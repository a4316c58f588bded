"""A comparison's answer in plain words, for the page and for the terminal."""

from typing import Any

from rashomon_lab.auditing.comparing.result import Compared
from rashomon_lab.auditing.report.wording import (
    between,
    class_lines,
    gap,
    listed,
    option,
    outcome,
    per_thousand,
    percent,
    wrapped,
)
from rashomon_lab.reading.text import tidy

_MOST_SHOWN = 12  # lines of a table in the terminal, and steps of the Rashomon set
_DOUBTS = {
    "lone decisions": "holds decisions, where every other column holds scores",
    "unlike": "has little in common with any other column",
    "backwards": "is lower where the outcome is positive, as a score of the other class would be",
    "perfect": "matches the outcome in nearly every row",
}


def cautions(result: Compared) -> list[str]:
    """What the reader must know before the answer."""
    table, summary, said = result.table, result.summary, []
    for kind, doubt in _DOUBTS.items():
        if names := [name for name, own in table.doubts.items() if own == kind]:
            said.append(
                f"{'Each of ' * (len(names) > 1)}{listed(names)} was taken for a model, but "
                f"{doubt}. If it is the outcome or a feature, name it as the target or a group, or "
                f"run again with {option(result, 'drop', *names[:8])}"
            )
    if table.classes:
        for name, own in summary["models"].items():
            if lost := own.get("given_up"):
                said.append(f"“{name}” has collapsed: it gives up {listed(lost)}.")
        return said[:_MOST_SHOWN]
    same = [name for name, own in summary["models"].items() if own["positive_rate"] in (0, 1)]
    if same and not summary["collapsed"]:
        said.append(f"{listed(same)} give{'s' * (len(same) == 1)} every row the same answer.")
    rates = [own["positive_rate"] for own in summary["models"].values()]
    rare = [min(rate, 1 - rate) for rate in rates]
    if summary["threshold"] and max(rare) > 1.5 * min(rare) and max(rates) - min(rates) > 0.02:
        rate = summary["models"].get(table.baseline, summary)["positive_rate"]
        said.append(
            f"The models flag from {percent(min(rates))} to {percent(max(rates))} of rows, so some "
            "disagreement comes from the scale of their scores. To compare them at one rate, give "
            f"{'--flag-rate ' if table.file else 'flag_rate='}{min(max(rate, 0.001), 0.999):.3g}"
        )
    return said


def answer(result: Compared) -> str:
    """The answer in a sentence."""
    summary, n = result.summary, result.summary["n_models"]
    if summary["collapsed"]:
        cure = " Try another threshold, or a flag rate." * bool(summary["threshold"])
        return f"The comparison cannot say: each model gives every row the same answer.{cure}"
    decision = f"the decision {outcome(result)}" if summary["positive"] else "the decision"
    flips = f"Of the rows that a model flags, {summary.get('flagged_flip_rate') or 0:.0%} flip."
    if summary["ambiguity"] == 0:
        return f"The {n} models agree on {decision} for every row."
    pair = "one model for the other" if n == 2 else f"one of these {n} models for another"
    return (
        f"Swapping {pair} changes {decision} for about {per_thousand(summary['ambiguity'])} in "
        f"1,000 rows. {between(summary['flips']) if result.table.classes else flips}"
    )


def further(result: Compared) -> list[str]:
    """How good the models are, and what replacing the baseline would do."""
    summary, said = result.summary, []
    if summary["target"] and result.table.classes:
        said.append(
            f"On average they are right for {percent(summary['accuracy'])} of rows, against "
            f"{percent(summary['constant_accuracy'])} for the commonest class, and their mean "
            f"recall of the classes is {percent(summary['balanced_accuracy'])}."
        )
    elif summary["target"]:
        said.append(
            f"On average they are right for {percent(summary['accuracy'])} of rows, against "
            f"{percent(summary['constant_accuracy'])} for the commoner answer, and find "
            f"{percent(summary['recall'])} of the rows with {outcome(result)}."
        )
    if summary["baseline"]:
        others = challengers(result)
        churns = [own["churn"] for own in others.values()]
        name, own = next(iter(others.items()))
        if len(others) > 1:
            said.append(
                f"Replacing “{summary['baseline']}” changes from {percent(min(churns))} to "
                f"{percent(max(churns))} of decisions."
            )
        which = "The most accurate other model" if summary["target"] else "The nearest model"
        which = f"{which}, “{name}”," if len(others) > 1 else f"“{name}”"
        how = ""
        if "n_to_positive" in own:
            how = ": it newly flags {n_to_positive:,} rows and clears {n_to_negative:,}".format(
                **own
            )
        said.append(
            f"{which} changes {own['n_churn']:,} decisions of “{summary['baseline']}” "
            f"({percent(own['churn'])}){how}."
        )
        if summary["target"]:
            said[-1] += (
                f" It puts {own['n_positive_flips']:,} right, and gets {own['n_negative_flips']:,} "
                "wrong that were right before."
            )
    return [" ".join(said)] if said else []


def ranked(result: Compared) -> dict[str, dict[str, Any]]:
    """The baseline, and then the most accurate models or, with no labels, the nearest."""
    models = result.summary["models"]

    def order(name: str) -> tuple[bool, float, float]:
        own = models[name]
        apart = own.get("churn", own["disagreement"])
        return name != result.table.baseline, -own.get("accuracy", 0), apart

    return {name: models[name] for name in sorted(models, key=order)}


def challengers(result: Compared) -> dict[str, dict[str, Any]]:
    """The `ranked` models without the baseline."""
    return {name: own for name, own in ranked(result).items() if name != result.table.baseline}


def steps(result: Compared) -> list[dict[str, Any]]:
    """The Rashomon sets of two models or more: all of them, or an even choice with both ends."""
    sets = [own for own in result.summary.get("rashomon_sets", ()) if own["n_models"] > 1]
    last = _MOST_SHOWN - 1
    places = sorted({round(k * (len(sets) - 1) / last) for k in range(last + 1)})
    return [sets[k] for k in places] if result.summary["n_models"] > 2 and sets else []


def reading(result: Compared) -> list[str]:
    """Which columns were taken for models, and where they were cut."""
    table, summary = result.table, result.summary
    said = [f"Read {summary['n_rows']:,} rows."]
    if scored := [name for name, own in zip(table.names, table.scored, strict=True) if own]:
        cut = f"the scores above {summary['threshold']}"
        if summary["flag_rate"]:
            cut = f"its highest-scoring {percent(summary['flag_rate'])} of rows, as ties allow"
        said.append(f"Scores: {listed(scored)}. Each model flags {cut}.")
    if decided := [name for name in table.names if name not in scored]:
        said.append(f"Decisions: {listed(decided)}.")
    if summary["target"] and summary["n_unlabelled"]:
        said.append(
            f"{summary['n_unlabelled']:,} rows had no label. They count in ambiguity and churn, "
            "but not in accuracy, recall or negative flips."
        )
    for reason in dict.fromkeys(table.dropped.values()):
        names = [name for name, own in table.dropped.items() if own == reason]
        said.append(f"Dropped {listed(names)} ({reason}).")
    return said


def columns(result: Compared) -> dict[str, str]:
    """The heading of each figure that the table of models shows."""
    headings = {"accuracy": "Accuracy", "recall": "Recall", "positive_rate": "Flagged"}
    headings["balanced_accuracy"] = "Mean recall"
    if result.table.baseline:
        headings |= {"churn": "Churn", "to_positive": "Newly flagged", "to_negative": "Cleared"}
        headings["negative_flips"] = "Negative flips"
    else:
        headings["disagreement"] = "Differs from the others"
    first = next(iter(result.summary["models"].values()))
    return {key: heading for key, heading in headings.items() if key in first}


def text(result: Compared) -> str:
    """The short answer, with the models side by side."""
    summary, headings, models = result.summary, columns(result), ranked(result)
    shown = {name: tidy(name)[:24] for name in list(models)[:_MOST_SHOWN]}
    width = max(map(len, shown.values()))
    table = [" " * width + "".join(f"  {heading}" for heading in headings.values())]
    for name, short in shown.items():
        figures = (f"{percent(models[name][key]):>{len(h) + 2}}" for key, h in headings.items())
        table.append(f"{short:{width}}{''.join(figures)}")
    table += [f"and {len(models) - len(shown)} more"] * (len(models) > len(shown))
    extremes = (
        f"At least two models disagree on {percent(summary['worst_case'])} of rows (the worst "
        f"case), and one swap changes at most {percent(summary['discrepancy'])} (the discrepancy)."
    )
    first = [*cautions(result), answer(result), *further(result)]
    gaps = summary["group_gaps"].items()
    last = [extremes] * (len(models) > 2)
    last += [f"By {name}: {gap(found, name in result.table.personal)}" for name, found in gaps]
    last.append(" ".join(reading(result)))
    by_class = class_lines({"all": summary}, {"all": "All models"}) if result.table.classes else []
    return "\n\n".join([*wrapped(first), "\n".join(table), *by_class, *wrapped(last)])

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rashomon_lab import tables
from rashomon_lab.display import prose
from rashomon_lab.experiments import findings, verdicts
from rashomon_lab.experiments.findings import Finding, Ruling
from rashomon_lab.experiments.verdicts import Outcome, Verdict

AGREES, DISAGREES, COLLAPSED, OPEN = Outcome


def experiment(changes, noise=0.0005, repetitions=10, seed=0):
    """Records in which the remedy changes ambiguity by a known amount, under large shared luck."""
    rng, rows = np.random.default_rng(seed), []
    for data, change in changes.items():
        for repetition in range(repetitions):
            usual = rng.uniform(0.02, 0.06)
            for method, value in (
                ("Standard", usual),
                ("Remedy", rng.normal(usual + change, noise)),
            ):
                rows.append((data.lower(), data, method, repetition, value, 0.4, 0.9))
    columns = ["dataset", "data", "method", "repetition", "ambiguity", "recall", "specificity"]
    return pd.DataFrame(rows, columns=columns)


def cases_of(records, **options):
    return verdicts.change(records, "ambiguity", "Remedy", "Standard", **options)


def cases(*outcomes, stand_in=None):
    frame = pd.DataFrame({"outcome": [*outcomes, *[stand_in] * bool(stand_in)]}, dtype=object)
    names = [f"D{k}" for k in range(len(outcomes))] + ["ENEM (stand-in)"] * bool(stand_in)
    return frame.assign(data=names, detail="", mean=0.0)


@pytest.mark.parametrize(
    ("low", "high", "outcome"),
    [
        (0.1, 0.2, AGREES),
        (2, 3, AGREES),
        (-0.5, 1.5, OPEN),
        (0, 1, OPEN),
        (-0.5, 0.5, DISAGREES),
        (0, 0, DISAGREES),
        (-2, -1, DISAGREES),
        (np.nan, np.nan, OPEN),
    ],
)
def test_a_change_in_either_direction(low, high, outcome):
    assert verdicts.judge_change(low, high, 1) == outcome
    assert verdicts.judge_change(-high, -low, -1) == outcome
    assert verdicts.judge_change(low, high, 0) == OPEN


@pytest.mark.parametrize(
    ("low", "high", "outcome"),
    [(1, 2, AGREES), (0, 1, OPEN), (0, 3, OPEN), (0, 0.9, DISAGREES), (np.nan, np.nan, OPEN)],
)
def test_a_level(low, high, outcome):
    assert verdicts.judge_level(low, high, 1, 2) == outcome


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        ((AGREES, AGREES), Verdict.HOLDS),
        ((AGREES, OPEN), Verdict.IN_PART),
        ((AGREES, DISAGREES), Verdict.IN_PART),
        ((AGREES, *[DISAGREES] * 11), Verdict.NOT_REPRODUCED),
        ((AGREES, COLLAPSED, DISAGREES), Verdict.NOT_REPRODUCED),
        ((AGREES, OPEN, DISAGREES), Verdict.INCONCLUSIVE),
        ((AGREES, OPEN, OPEN), Verdict.INCONCLUSIVE),
        ((OPEN, OPEN), Verdict.INCONCLUSIVE),
        ((), Verdict.INCONCLUSIVE),
        ((OPEN, DISAGREES), Verdict.NOT_REPRODUCED),
        ((COLLAPSED,), Verdict.NOT_REPRODUCED),
    ],
)
@pytest.mark.parametrize("stand_in", [None, AGREES, DISAGREES])
def test_verdicts_whatever_the_stand_in_says(outcomes, expected, stand_in):
    assert verdicts.verdict(cases(*outcomes, stand_in=stand_in)) == expected


@pytest.mark.parametrize(
    ("mean", "outcome"),
    [(-1.6, AGREES), (-1.4, OPEN), (-0.6, OPEN), (-0.4, DISAGREES)],
)
def test_a_case_that_rounding_could_flip_is_open(mean, outcome):
    values = mean + np.array([-1, 1]) / stats.t.ppf(0.975, 1)  # an interval of mean ± 1
    records = experiment({"A": 0.0}, repetitions=2).assign(ambiguity=[0, values[0], 0, values[1]])
    assert cases_of(records, effect=-9).outcome.tolist() == [outcome]
    remedy = records[records.method == "Remedy"]
    assert verdicts.level(remedy, "ambiguity", most=0).outcome.tolist() == [
        AGREES if outcome == AGREES else OPEN
    ]


def test_pairing_finds_a_small_change_and_rules_out_an_absent_one():
    records = experiment({"A": -0.002, "B": 0.0, "C": 0.002}, repetitions=20)
    assert cases_of(records).outcome.tolist() == [AGREES, DISAGREES, DISAGREES]
    assert cases_of(records, rises=True).outcome.tolist() == [DISAGREES, DISAGREES, AGREES]
    effects = {"a": -1, "b": -1e-9, "c": 1}
    assert cases_of(records, effect=effects).outcome.tolist() == [AGREES, OPEN, AGREES]


def test_one_repetition_decides_nothing():
    assert cases_of(experiment({"A": -0.01}, repetitions=1)).outcome.tolist() == [OPEN]


def test_with_no_effect_a_case_agrees_only_by_chance():
    found = cases_of(experiment({f"D{k}": 0.0 for k in range(800)}, repetitions=4))
    chance = stats.t.sf((1 + verdicts.ROUNDING) * stats.t.ppf(0.975, 3), 3)
    assert (found.outcome == AGREES).mean() == pytest.approx(chance, abs=3 * np.sqrt(chance / 800))


def test_a_collapsed_method_wins_nothing():
    records = experiment({"A": -0.01, "B": -0.01})
    records.loc[(records.data == "B") & (records.method == "Remedy"), "recall"] = 0.1
    found = cases_of(tables.mark_collapsed(records, "Standard"))
    assert found.outcome.tolist() == [AGREES, COLLAPSED]


def test_levels_by_dataset_and_without_error():
    facts = pd.DataFrame({"dataset": ["a", "b"], "data": ["A", "B"], "repetition": 0, "width": 70})
    stated = pd.Series({"b": 71, "a": 70})
    found = verdicts.level(facts, "width", stated, stated, exact=True, label="width")
    assert found[["data", "detail", "paper", "outcome"]].to_numpy().tolist() == [
        ["A", "width", "70", AGREES],
        ["B", "width", "71", DISAGREES],
    ]
    assert verdicts.counted(found, "widths") == "Of 2 widths, 1 matches and 1 misses."


def test_cases_in_words():
    changes = {"A": -0.01, "B": 0.02, "C": 0.0, "D": -0.01, "ENEM (stand-in)": -0.01}
    records = experiment(changes, noise=0)
    records["ambiguity"] = 0.04 + records.data.map(changes) * (records.method == "Remedy")
    records.loc[(records.data == "D") & (records.method == "Remedy"), "recall"] = 0
    found = cases_of(tables.mark_collapsed(records, "Standard"))
    assert verdicts.compared(found) == (
        "25% lower on A, 1.5 times as high on B, and about the same on C. "
        "On D the models give nearly everyone the same answer"
    )
    assert verdicts.agreeing(found) == "A"
    noisy = cases_of(experiment({"A": 0.0}, noise=0.02, repetitions=3))
    assert verdicts.compared(noisy) == "not clearly different on A"


@pytest.mark.parametrize(
    ("low", "high", "outcome", "words"),
    [
        (0.001, 0.019, OPEN, "1.5 times as high (a close call)"),
        (0.001, 0.019, DISAGREES, "1.5 times as high (a close call)"),
        (-0.019, -0.001, OPEN, "50% lower (a close call)"),
        (0.008, 0.012, DISAGREES, "1.5 times as high"),
        (-0.001, 0.021, OPEN, "not clearly different"),
    ],
)
def test_an_interval_that_excludes_zero_is_told_as_a_change(low, high, outcome, words):
    case = {"data": "A", "low": low, "high": high, "mean": (low + high) / 2, "baseline": 0.02}
    assert verdicts.compared(pd.DataFrame([case | {"outcome": outcome}])) == f"{words} on A"


def test_a_dataset_whose_cases_differ_is_named_with_them():
    each = {"MLP": {"A": -0.01, "B": -0.01}, "LightGBM": {"A": -0.01, "B": 0.01}}
    records = pd.concat(experiment(own).assign(family=family) for family, own in each.items())
    assert verdicts.agreeing(cases_of(records, by=["family"])) == "A and on B with MLP"


def test_a_caveat_corrects_only_a_claim_that_held():
    held, split = (Ruling.on(cases(AGREES, other), "Yes.") for other in (AGREES, DISAGREES))
    assert (held.but("But.").verdict, held.but("But.").found) == (Verdict.CORRECTED, "Yes. But.")
    assert split.but("But.").verdict == Verdict.IN_PART
    assert (
        held.but("But.", "by luck").cell("a") == "[holds with a correction](notebooks/a): by luck"
    )
    assert split.but("But.", "by luck").cell("a") == "[holds in part](notebooks/a)"


def test_a_finding_has_a_verdict_and_a_link_for_each_reading():
    rose, fell = (Ruling.on(cases_of(experiment({"A": x})), "So.") for x in (0.01, -0.01))
    finding = Finding("Figure 3", "It falls.", "04.ipynb#a", rose, fell, "09.ipynb#b")
    assert finding.markdown("notebooks/").splitlines()[2:] == [
        "- As described: **[Not reproduced](notebooks/04.ipynb#a).** So.",
        "- Fitted reading: **[Holds](notebooks/09.ipynb#b).** So.",
    ]
    assert findings.table([finding]).iloc[0, 2:].tolist() == [
        "[not reproduced](notebooks/04.ipynb#a)",
        "[holds](notebooks/09.ipynb#b)",
    ]
    outcomes = findings.case_table([finding]).set_index("Reading").Outcome
    assert outcomes.to_dict() == {"As described": "disagrees", "Fitted": "agrees"}


def test_directions_in_words():
    changes = pd.DataFrame(
        {"data": [*"ABCDE"], "low": [-2, -2, 1, -1, np.nan], "high": [-1, -1, 2, 1, np.nan]}
    )
    assert prose.direction(changes) == (
        "lower on A and B; higher on C; not clearly different on D; without an interval on E"
    )

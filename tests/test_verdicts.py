import numpy as np
import pandas as pd
import pytest

from rashomon_lab import tables
from rashomon_lab.display import prose
from rashomon_lab.experiments import verdicts
from rashomon_lab.experiments.verdicts import Finding, Outcome, Verdict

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
    return frame.assign(data=names, case=names, mean=0.0)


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
        ((OPEN, OPEN), Verdict.INCONCLUSIVE),
        ((), Verdict.INCONCLUSIVE),
        ((OPEN, DISAGREES), Verdict.NOT_REPRODUCED),
        ((COLLAPSED,), Verdict.NOT_REPRODUCED),
    ],
)
@pytest.mark.parametrize("stand_in", [None, AGREES, DISAGREES])
def test_verdicts_whatever_the_stand_in_says(outcomes, expected, stand_in):
    assert verdicts.verdict(cases(*outcomes, stand_in=stand_in)) == expected


def test_a_correction_counts_only_if_it_is_needed_and_holds_throughout():
    assert verdicts.verdict(cases(DISAGREES), cases(AGREES)) == Verdict.CORRECTED
    assert verdicts.verdict(cases(AGREES), cases(AGREES)) == Verdict.HOLDS
    assert verdicts.verdict(cases(DISAGREES), cases(AGREES, OPEN)) == Verdict.NOT_REPRODUCED


def test_pairing_finds_a_small_change_and_rules_out_an_absent_one():
    records = experiment({"A": -0.002, "B": 0.0, "C": 0.002})
    assert cases_of(records).outcome.tolist() == [AGREES, DISAGREES, DISAGREES]
    assert cases_of(records, rises=True).outcome.tolist() == [DISAGREES, DISAGREES, AGREES]
    effects = {"a": -1, "b": -1e-9, "c": 1}
    assert cases_of(records, effect=effects).outcome.tolist() == [AGREES, OPEN, AGREES]


def test_one_repetition_decides_nothing():
    assert cases_of(experiment({"A": -0.01}, repetitions=1)).outcome.tolist() == [OPEN]


def test_with_no_effect_about_one_case_in_forty_agrees():
    found = cases_of(experiment({f"D{k}": 0.0 for k in range(800)}, repetitions=4))
    assert (found.outcome == AGREES).mean() == pytest.approx(0.025, abs=3 * np.sqrt(0.025 / 800))


def test_a_collapsed_method_wins_nothing():
    records = experiment({"A": -0.01, "B": -0.01})
    records.loc[(records.data == "B") & (records.method == "Remedy"), "recall"] = 0.1
    found = cases_of(tables.mark_collapsed(records, "Standard"))
    assert found.outcome.tolist() == [AGREES, COLLAPSED]


def test_levels_by_dataset_and_without_error():
    facts = pd.DataFrame({"dataset": ["a", "b"], "data": ["A", "B"], "repetition": 0, "width": 70})
    stated = pd.Series({"b": 71, "a": 70})
    found = verdicts.level(facts, "width", stated, stated, exact=True, label="width")
    assert found[["case", "paper", "outcome"]].to_numpy().tolist() == [
        ["A [width]", "70", AGREES],
        ["B [width]", "71", DISAGREES],
    ]


def test_a_findings_words_come_from_its_cases():
    records = experiment({"A": -0.01, "B": 0.01, "ENEM (stand-in)": -0.015}, noise=1e-6)
    finding = Finding.measured("Fig 3", "It falls.", "04_thresholds", "Change", cases_of(records))
    assert verdicts.table([finding]).iloc[0].tolist() == [
        "Fig 3",
        "It falls.",
        "Change: -0.0100 to 0.0100. Agrees on A; disagrees on B. Apart: agrees on ENEM (stand-in).",
        "holds in part",
        "[04](notebooks/04_thresholds.ipynb)",
    ]
    assert verdicts.case_table([finding]).Outcome.tolist() == ["agrees", "disagrees", "agrees"]
    assert finding.with_caveat("But.").verdict == Verdict.IN_PART


def test_a_caveat_corrects_a_claim_that_held():
    finding = Finding.measured("Fig 3", "It falls.", "04", "", cases(AGREES))
    assert finding.with_caveat("But.").verdict == Verdict.CORRECTED


def test_directions_in_words():
    changes = pd.DataFrame(
        {"data": [*"ABCDE"], "low": [-2, -2, 1, -1, np.nan], "high": [-1, -1, 2, 1, np.nan]}
    )
    assert prose.direction(changes) == (
        "lower on A and B; higher on C; not clearly different on D; without an interval on E"
    )

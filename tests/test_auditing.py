"""Who judges a row, where the cut is, and what the audit concludes."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from user_files import loans

from rashomon_lab import audit, metrics
from rashomon_lab.auditing import findings, grouping
from rashomon_lab.auditing.halves import Halves
from rashomon_lab.auditing.voting import Cut, Runs, problems
from rashomon_lab.reading import limits, read_table
from rashomon_lab.settings import Settings
from rashomon_lab.study import judging
from rashomon_lab.trainers.own import reseed
from rashomon_lab.training import fitting

FRAME = loans(500)
NUMBERS = FRAME[["age", "share"]]


@pytest.fixture(scope="module")
def result():
    frame = FRAME.assign(default=FRAME.default.mask(FRAME.index < 20))
    return audit(frame, "default", n_models=6, groups=["city"], predict=frame[:20], n_jobs=1)


class Spy(ClassifierMixin, BaseEstimator):
    """Scores by column `score`, and logs the rows that each fit saw and was asked about."""

    log: list = []

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.classes_, self.seen_, self.scored_, self.judged_ = np.unique(y), set(X.row), [], set()
        self.columns_ = list(X)
        Spy.log.append(self)
        return self

    def predict_proba(self, X):
        self.scored_.append(set(X.row))
        return np.column_stack([1 - X.score, X.score])

    def predict(self, X):
        self.judged_ = set(X.row)
        return self.classes_[(X.score > 0.5).astype(int)]


def spied(n=300, **options):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"row": range(n), "score": rng.random(n), "who": np.arange(n) // 3, "sex": 1})
    y = pd.Series(np.where(rng.random(n) < X.score, "yes", "no")).mask(X.row < 6)
    Spy.log = []
    return audit(X, y, Spy(), n_models=4, id="who", groups="sex", **options), X, y


def test_every_row_gets_its_votes_from_models_that_never_saw_it_or_its_id():
    _, X, y = spied(flag_rate=0.3)
    assert len(Spy.log) == 2 * 4  # the threshold method trains nothing of its own
    assert len({spy.random_state for spy in Spy.log}) == 8
    assert len({frozenset(spy.seen_) for spy in Spy.log}) == 8
    assert all(sum(row in spy.judged_ for spy in Spy.log) == 4 for row in X.row)
    for spy in Spy.log:
        seen, scored = (
            {row // 3 for row in rows} for rows in (spy.seen_, set().union(*spy.scored_))
        )
        assert spy.columns_ == ["row", "score"]
        assert not seen & scored
        assert len(spy.seen_) == 147 and spy.seen_ | spy.judged_ >= set(range(6, 300))
        assert not spy.seen_ & set(range(6))  # they have no label


def test_no_row_helps_to_set_the_cut_that_judges_it():
    audited, X, y = spied(flag_rate=0.3)
    alone = np.flatnonzero(audited.halves.part == 2)
    # Raising most scores of one part moves the other parts' cuts, and never its own.
    moved = X.assign(score=X.score.mask(X.index.isin(alone[10:]), 0.999 - X.score / 1000))
    again = audit(moved, y, Spy(), n_models=4, id="who", groups="sex", flag_rate=0.3)
    np.testing.assert_array_equal(again.halves.part, audited.halves.part)
    for name in ("standard", "threshold"):
        before, after = (each.votes[name].decisions for each in (audited, again))
        np.testing.assert_array_equal(before[:, alone[:10]], after[:, alone[:10]])
        assert (before != after)[:, audited.halves.part != 2].any()


def test_every_method_draws_the_same_rows(monkeypatch):
    drawn, real = {}, fitting.fit_stack

    def spy(data, jobs):
        drawn.setdefault(jobs[0].settings.procedure, []).extend(list(j.rows(data)) for j in jobs)
        return real(data, jobs)

    monkeypatch.setattr(fitting, "fit_stack", spy)
    for estimator in (None, LogisticRegression()):
        audit(NUMBERS, FRAME.default, estimator, n_models=2)
    assert drawn["split"] == drawn["whole"] == drawn["steady"][:4]


def test_new_and_unlabelled_rows_change_no_other_vote(result):
    alone = audit(FRAME[20:], "default", n_models=6, groups=["city"], n_jobs=1)
    assert alone.summary["methods"] == result.summary["methods"]


def test_copies_of_a_row_do_not_let_a_model_cheat():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(150, 3)), (4, 1)), np.tile(rng.integers(0, 2, 150), 4)
    summary = audit(X, y, KNeighborsClassifier(1), n_models=2).summary
    assert summary["methods"]["standard"]["accuracy"] < 0.62  # split at random, it scores 0.85
    assert not summary["methods"]["standard"]["beats_constant"]


def test_people_who_have_both_outcomes_can_be_audited():
    pairs = FRAME[:200].assign(default=["yes", "no"] * 100, pair=np.arange(200) // 2)
    side = audit(pairs, "default", id="pair", n_models=2, n_jobs=1).halves.side
    assert (side[:, ::2] == side[:, 1::2]).all()


def test_the_summary_matches_brute_force(result):
    y, summary = result.table.y, result.summary
    assert (summary["n_rows"], summary["n_unlabelled"]) == (500, 20)
    assert summary["base_rate"] == (FRAME.default[20:] == "yes").mean()
    assert list(summary["methods"]) == ["standard", "threshold", "steady"]
    for name, method in summary["methods"].items():
        scores, said = result.votes[name].scores[:, 20:500], result.votes[name].decisions[:, 20:500]
        differ = np.mean([a != b for a, b in combinations(said, 2)], axis=0)
        sides = zip(scores, result.halves.side[:, 20:500], strict=True)
        aucs = [roc_auc_score(y[r], s[r]) for s, side in sides for r in (side, ~side)]
        assert method["ambiguity"] == pytest.approx(differ.mean())
        assert method["interval"][0] < method["ambiguity"] < method["interval"][1]
        assert method["accuracy"] == pytest.approx((said == y).mean())
        assert method["recall"] == pytest.approx(said[:, y == 1].mean())
        assert method["positive_rate"] == pytest.approx(said.mean())
        kept = np.mean([(a & b).sum() for a, b in permutations(said, 2)]) / said.sum(1).mean()
        assert method["flagged_flip_rate"] == pytest.approx(1 - kept)
        assert method["unanimous"] + method["leaning"] + method["coin_tosses"] == 480
        assert method["auc"] == pytest.approx(np.mean(aucs))
        assert method["coin_tosses"] == np.isin(said.sum(0), [2, 3, 4]).sum()
        rows = result.rows[20:]
        np.testing.assert_allclose(rows[f"{name}_share"], said.mean(0))
        np.testing.assert_allclose(rows[f"{name}_ambiguity"], differ)
        assert rows[f"{name}_certified"].tolist() == (differ == 0).tolist()  # 6 of 6
        for level in summary["groups"]["city"]:
            members = (FRAME.city[20:] == level["level"]).to_numpy()
            assert level["n_rows"] == members.sum()
            assert level[name]["ambiguity"] == pytest.approx(differ[members].mean())
            for key, label in (("recall", 1), ("false_positive_rate", 0)):
                assert level[name][key] == pytest.approx(said[:, members & (y == label)].mean())


def test_curves_match_brute_force(result):
    said, y = result.votes["steady"].scores[:, 20:500] > 0.25, result.table.y
    at = result.curves["steady"].set_index("threshold").loc[0.25]
    assert at.ambiguity == pytest.approx(np.mean([a != b for a, b in combinations(said, 2)]))
    assert [at.accuracy, at.recall, at.positive_rate] == pytest.approx(
        [(said == y).mean(), said[:, y == 1].mean(), said.mean()]
    )


def test_new_and_unlabelled_rows_get_the_same_models(result):
    pd.testing.assert_frame_equal(result.predictions, result.rows[:20])


def test_a_deterministic_learner_is_ambiguous_and_five_models_certify_nothing():
    audited = audit(NUMBERS, FRAME.default, LogisticRegression(), n_models=5)
    assert audited.summary["methods"]["standard"]["ambiguity"] > 0.02
    assert not audited.rows.filter(like="certified").any(axis=None)


def test_a_threshold_or_flag_rate_fixes_the_cut_of_standard_and_steady():
    fixed = audit(FRAME, "default", n_models=2, threshold=0.3, n_jobs=1)
    rated = audit(FRAME, "default", n_models=2, flag_rate=0.2, n_jobs=1)
    for name in ("standard", "steady"):
        votes = fixed.votes[name]
        np.testing.assert_array_equal(votes.decisions, votes.scores > 0.3)
        assert rated.summary["methods"][name]["positive_rate"] == pytest.approx(0.2, abs=0.04)
    np.testing.assert_array_equal(
        fixed.votes["threshold"].decisions, rated.votes["threshold"].decisions
    )
    assert fixed.summary["methods"]["threshold"]["objection"] == "operating point"


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_rare_class_on_either_side_is_audited_at_the_base_rate(positive):
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.04
    X = rng.normal(size=(3000, 2)) + np.outer(y, [1, 0])
    audited = audit(X, np.where(y, "yes", "no"), LogisticRegression(), 2, positive=positive)
    summary = audited.summary
    assert summary["rare_outcome"]
    assert summary["flag_rate"] == summary["base_rate"]
    for method in (summary["methods"][name] for name in ("standard", "steady")):
        assert method["positive_rate"] == pytest.approx(summary["base_rate"], abs=0.01)
        assert min(method["recall"], method["specificity"]) > 0.1
    assert repr(audited).startswith("This audit flags")
    assert "No model beats the constant answer" in " ".join(repr(audited).split())


def test_a_common_class_that_is_never_the_likelier_one_is_audited_at_the_base_rate_too():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 20, (6000, 1))
    summary = audit(X, rng.random(6000) < 0.1 + X[:, 0] / 100, n_models=2, n_jobs=1).summary
    assert summary["rare_outcome"]
    assert summary["methods"]["standard"]["positive_rate"] == pytest.approx(0.195, abs=0.03)


def test_nothing_is_recommended_when_everything_has_collapsed():
    X = np.random.default_rng(0).normal(size=(500, 1))
    audited = audit(X, FRAME.default, LogisticRegression(), n_models=2, threshold=0.99)
    assert audited.summary["methods"]["standard"]["collapsed"]
    assert (audited.summary["recommended"], audited.code) == (None, None)
    assert "cannot say" in repr(audited)


def test_nothing_is_recommended_for_pure_noise():
    X = np.random.default_rng(0).normal(size=(500, 4))
    said = " ".join(repr(audit(X, FRAME.default, n_models=2, n_jobs=1)).split())
    assert "No method is recommended: none ranks rows clearly better than chance" in said
    assert "No model beats the constant answer" in said


@pytest.mark.parametrize(
    ("steady", "recommended"),
    [
        ({}, "steady"),
        ({"collapsed": True}, "standard"),
        ({"beats_chance": False}, "standard"),
        ({"accuracy": 0.78}, "standard"),
        ({"recall": 0.3}, "standard"),
        ({"ambiguity": 0.05}, "standard"),
    ],
)
def test_lower_ambiguity_wins_only_at_about_the_same_accuracy_and_recall(steady, recommended):
    standard = {"ambiguity": 0.05, "accuracy": 0.8, "recall": 0.4, "specificity": 0.9}
    methods = {"standard": standard | {"collapsed": False, "beats_chance": True}}
    methods["steady"] = methods["standard"] | {"ambiguity": 0.01} | steady
    for name, method in methods.items():
        method["objection"] = findings.objection(name, methods, fixed_point=False)
    assert findings.recommend(methods) == recommended


def test_every_random_state_is_reseeded_however_deep():
    forest, folds = RandomForestClassifier(random_state=7), KFold(shuffle=True, random_state=7)
    rival = LinearSVC(random_state=7)
    search = GridSearchCV(make_pipeline(forest), {"randomforestclassifier": [rival]}, cv=folds)
    reseed(search, np.random.default_rng(0))
    assert len({7, forest.random_state, folds.random_state, rival.random_state}) == 4


def test_a_users_pipeline_gets_its_own_text_and_labels_and_is_left_unfitted():
    X = pd.DataFrame({"note": [f"case {k} looks {v}ish" for k, v in enumerate(FRAME.default)]})
    words = make_column_transformer((CountVectorizer(), "note"))
    pipeline = make_pipeline(words, LinearSVC(class_weight={"yes": 2, "no": 1}, random_state=7))
    audited = audit(X, FRAME.default, pipeline, n_models=2, predict=X[:3])
    assert audited.summary["methods"]["standard"]["accuracy"] == 1
    assert audited.predictions.standard_share.tolist() == (FRAME.default[:3] == "yes").tolist()
    assert "steady" not in audited.summary["methods"]  # it has no column to learn from
    assert "Your estimator" in audited._repr_html_()
    assert (pipeline[-1].random_state, hasattr(pipeline[-1], "coef_")) == (7, False)


def test_networks_are_audited_too():
    methods = audit(FRAME, "default", n_models=2, model="mlp", n_jobs=1).summary["methods"]
    assert all(method["auc"] > 0.75 for method in methods.values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_models": 1}, "2 or more"),
        ({"n_models": 10**6}, "at most 200,000"),
        ({"threshold": 0.5, "flag_rate": 0.1}, "only one"),
        ({"flag_rate": 5}, "between 0 and 1"),
        ({"model": "forest"}, "'lightgbm', 'mlp'"),
        ({"estimator": LinearRegression()}, "a classifier"),
        ({"estimator": LinearSVC(), "threshold": 0.3}, "predict_proba"),
        ({"y": FRAME.default[:9]}, "has 500 rows"),
        ({"y": FRAME.index < 9}, "is 9. .*at least 10"),
        ({"id": (FRAME.index // 100).to_numpy()}, "is 5, counting as one.*at least 10"),
        ({"X": FRAME[[]].assign(a=1)}, "'a' had to be dropped"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        audit(**{"X": NUMBERS, "y": FRAME.default, "n_jobs": 1, **options})


def test_a_table_that_is_too_large_once_encoded_is_refused(monkeypatch):
    table = read_table(FRAME, "default")
    monkeypatch.setattr(limits, "MAX_BYTES", 4 * 500 * 7)  # six columns encode as eight
    with pytest.raises(ValueError, match="once encoded"):
        audit(table, n_jobs=1)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.arange(20, 60), ["under 30", "30 to under 40", "40 to under 50", "50 or more"]),
        ([*range(1, 16)] * 10, [*map(str, range(1, 16))]),
        ([0] * 80 + [*range(500, 2500, 100)], ["under 500", "500 to under 1,500", "1,500 or more"]),
        (["a"] * 30 + [*"bcdefghijk"], ["a", grouping.POOLED]),
        (["a"] * 29 + [None] * 10 + ["alone"], ["a", grouping.MISSING]),
        (
            pd.date_range("2020-01-01", periods=40),
            ["before 2020-01-11", "2020-01-11 to before 2020-01-21"]
            + ["2020-01-21 to before 2020-01-31", "2020-01-31 or later"],
        ),
    ],
)
def test_groups_are_banded_and_never_single_anyone_out(values, expected):
    frame = pd.DataFrame({"g": values}).assign(x=lambda f: f.index % 3, y=lambda f: f.index % 2)
    table = read_table(frame, "y", groups="g")
    assert list(table.columns) == ["x"]
    rows = np.arange(len(frame))
    assert grouping.levels(table.groups["g"], rows, rows).dropna().unique().tolist() == expected


def test_a_groups_size_counts_people_and_not_rows():
    frame = FRAME.assign(who=np.arange(500) // 10, team=np.where(FRAME.index < 30, "trio", "many"))
    audited = audit(frame, "default", id="who", groups="team", n_models=2)
    assert [level["level"] for level in audited.summary["groups"]["team"]] == ["many"]
    assert "trio" not in audited._repr_html_()


def test_groups_are_sorted_and_can_be_crossed():
    frame = FRAME.assign(sex=["f", "m"] * 250)
    groups = audit(frame, "default", groups="sex*CITY", n_models=3).summary["groups"]
    assert list(groups) == ["sex", "city", "sex*city"]
    sizes = {level["level"]: level["n_rows"] for level in groups["sex*city"]}
    assert sizes == (frame.sex + " and " + frame.city).value_counts().to_dict()
    ambiguities = [level["standard"]["ambiguity"] for level in groups["sex*city"]]
    assert ambiguities == sorted(ambiguities, reverse=True)
    starred = frame.rename(columns={"sex": "a*b"})
    assert list(audit(starred, "default", groups="a*b", n_models=2).summary["groups"]) == ["a*b"]


def test_a_gap_between_groups_is_called_chance_when_it_is():
    rng, rows = np.random.default_rng(0), judging.Judged(np.arange(1500))
    levels = pd.Series(pd.Categorical(["tiny"] * 18 + ["a", "b", "c"] * 494))

    def gap(extra):
        torn = rng.random(1500) < 0.2 + extra * (levels == "b")
        return grouping.gap(levels, rng.random((10, 1500)) < 0.5 * torn.to_numpy(), rows)

    assert np.mean([gap(0)["p_value"] <= 0.05 for _ in range(200)]) < 0.08  # 0.05, and 2 errors
    real = [(found["clearest"] or found) for found in (gap(0.2) for _ in range(20))]
    assert sum(found["level"] == "b" and found["p_value"] < 0.05 for found in real) >= 19


@pytest.mark.parametrize(("positive", "expected"), [("yes", 0.25), ("no", 0.75)])
def test_a_pipelines_own_threshold_is_reported_and_steady_flags_as_many(positive, expected):
    estimator = make_pipeline(FixedThresholdClassifier(LogisticRegression(), threshold=0.25))
    methods = audit(NUMBERS, FRAME.default, estimator, 3, positive=positive).methods
    assert methods.threshold.standard == expected
    assert methods.positive_rate.steady == pytest.approx(methods.positive_rate.standard, abs=0.02)
    assert methods.objection.threshold is not None


def test_a_rare_outcomes_flipping_flags_stand_beside_the_headline():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.04
    audited = audit(
        rng.normal(size=(4000, 3)) + y[:, None] * [1.3, 0, 0], y, n_models=3, threshold=0.5
    )
    standard = audited.summary["methods"]["standard"]
    assert standard["ambiguity"] < 0.03 < 0.5 < standard["flagged_flip_rate"]
    said = f"Of the rows that it flags, {standard['flagged_flip_rate']:.0%} flip"
    assert said in " ".join(repr(audited).split()) and said in audited._repr_html_()


def test_a_refresh_changes_less_than_a_fresh_sample_by_the_expected_factor():
    """A tenth more rows give a tenth of the variance that lies between two halves."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 8))
    audited = audit(X, rng.logistic(X[:, 0]) > 0, LogisticRegression(), refresh=True)
    standard = audited.summary["methods"]["standard"]
    assert standard["refresh"] / standard["ambiguity"] == pytest.approx(0.1**0.5, rel=0.2)
    assert "routine refresh" in repr(audited)


def test_the_headline_its_interval_and_the_score_ranges_against_fresh_samples():
    """The truth comes from models of 40 fresh tables. 60 audits give coverage to ±0.04."""
    rng = np.random.default_rng(0)

    def sample():
        X = rng.normal(size=(600, 6))
        return X, (rng.logistic(X[:, 0] - X[:, 1] / 2 - 0.5) > 0).astype(int)

    model, new = LinearDiscriminantAnalysis(), sample()[0]
    fresh = np.array([model.fit(*sample()).predict_proba(new)[:, 1] for _ in range(40)])
    found, inside = [], []
    for seed in range(60):
        X, y = sample()
        halves = Halves(read_table(X, y), None, 10, seed, n_new=len(new))
        each = problems(halves, np.vstack([X, new]), (0, 1))
        votes = Runs.train(halves, each, Settings(model, "whole")).votes(Cut()).models
        found.append(
            metrics.ambiguity_interval(votes.decisions[:, :600], new_rows=True, new_table=True)
        )
        _, low, high = findings.score_range(votes.scores[:, 600:], votes.scores[:, :600])
        inside.append(np.mean((low <= fresh) & (fresh <= high)))
    estimates, lows, highs = np.transpose(found)
    assert estimates.mean() == pytest.approx(metrics.ambiguity(fresh > 0.5, True).mean(), rel=0.15)
    assert np.mean((lows <= estimates.mean()) & (estimates.mean() <= highs)) >= 0.9
    assert 0.85 < np.mean(inside) < 0.95

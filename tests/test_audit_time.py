"""An audit through time: the past judges the future, and a drifting table is not flattered."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from rashomon_lab import audit


def dated(logit, n=3000, days=1000, name="opened", seed=0):
    """A table whose logit is a function of the time, from 0 to 1, and of a column x."""
    rng = np.random.default_rng(seed)
    t, x = rng.random(n), rng.normal(size=n)
    date = pd.Timestamp("1970-01-01") + pd.to_timedelta((t * days).astype(int), "D")
    return pd.DataFrame({name: date, "x": x, "y": (rng.logistic(logit(t, x)) > 0).astype(int)})


DRIFTS = {
    "the rule flips": lambda t, x: np.where(t < 0.5, 3, -3) * x,
    "it flips late": lambda t, x: np.where(t < 0.85, 2, -2) * x,
    "it fades and turns": lambda t, x: (3 - 5 * t) * x,
    "the base rate jumps": lambda t, x: x - 2 + 3 * (t > 0.7),
}


@pytest.mark.parametrize("logit", DRIFTS.values(), ids=DRIFTS)
def test_drift_is_refused_until_the_date_is_declared(logit):
    with pytest.raises(ValueError, match="'opened'.*--time opened.*--number opened"):
        audit(dated(logit), "y", n_models=2)


def test_the_declared_date_is_the_time_or_else_a_feature():
    frame = dated(DRIFTS["the rule flips"])
    forward, random = (audit(frame, "y", n_models=2, **{o: "opened"}) for o in ("time", "number"))
    assert (forward.summary["numeric"], random.summary["numeric"]) == (["x"], ["opened", "x"])
    assert forward.methods.accuracy.standard < 0.72 < 0.8 < random.methods.accuracy.standard


@pytest.mark.parametrize(
    "frame",
    [
        *(dated(lambda t, x: x, n, seed=n) for n in (200, 600, 3000, 8000)),
        dated(lambda t, x: 7 * (t - 0.5) + x, days=15_000, name="since"),
        dated(lambda t, x: 12 * (t - 0.5) ** 2 - 1 + x, days=20_000, name="since"),
        dated(lambda t, x: 6 * (t - 0.5), name="date_of_birth"),
        dated(lambda t, x: 6 * (t - 0.5) + x, days=2500, name="Patient D.O.B."),
    ],
)
def test_a_date_with_no_effect_or_a_smooth_birthday_needs_no_option(frame):
    assert audit(frame, "y", n_models=2).summary["numeric"] == list(frame)[:2]


class Latest(ClassifierMixin, BaseEstimator):
    """Scores a row 0 if it trained on its person, and else by the latest day that it saw."""

    def fit(self, X, y):
        self.classes_, self.day_, self.people_ = np.unique(y), X.day.max(), set(X.person)
        return self

    def predict_proba(self, X):
        scores = (1 + self.day_) / 1000 * ~X.person.isin(self.people_)
        return np.column_stack([1 - scores, scores])

    def predict(self, X):
        return 1 * (X.day > self.day_)


def test_only_the_past_and_other_people_judge_a_row():
    rng = np.random.default_rng(0)
    day, person = rng.permutation(500) // 5, rng.integers(100, size=500)
    X = pd.DataFrame({"day": day, "person": person, "x": rng.random(500)})
    roles = {"time": np.where(X.index == 7, np.nan, day), "id": person, "number": ["day", "person"]}
    audited = audit(X, X.x > 0.5, Latest(), 3, predict=X[:4], **roles)
    marks = np.sort(np.delete(day, 7))[[199, 299, 399]]  # after 40%, 60% and 80% of 499 rows
    early = (day < marks[0]) | (X.index == 7)
    assert audited.rows.drop(columns="id").isna().eq(early, axis=0).all(axis=None)
    assert audited.summary["n_too_early"] == early.sum()
    latest = (audited.votes["standard"].scores * 1000 - 1).round()
    starts = marks[np.searchsorted(marks, day[~early], "right") - 1]
    assert (
        (starts - 5 <= latest[:, :500][:, ~early]) & (latest[:, :500][:, ~early] < starts)
    ).all()
    assert np.isin(latest[:, 500:], [-1, 98, 99]).all()  # new rows get models of the whole past


def test_a_flag_rate_is_set_on_the_past_so_that_a_shift_shows():
    frame = dated(lambda t, x: x).assign(x=lambda f: f.x + 3 * (f.opened > "1972-03-10"))
    audited = audit(frame, "y", n_models=2, time="opened", flag_rate=0.1)
    assert audited.rows.steady_share[frame.opened > "1972-03-20"].mean() > 0.7


def test_a_time_that_orders_nothing_is_refused():
    with pytest.raises(ValueError, match=r"order of time \(--time\)"):
        audit(dated(lambda t, x: x, 200, days=1), "y", time="opened")


@pytest.mark.parametrize(
    "spell",
    [
        lambda day: day.dt.year,
        lambda day: day.dt.year * 100 + day.dt.month,
        lambda day: (day - pd.Timestamp(0)).dt.total_seconds(),
        lambda day: (day - pd.Timestamp(0)).dt.total_seconds() * 1000,
        lambda day: day.rename("childbirth_visit"),
    ],
)
def test_drift_is_found_however_the_time_is_written_or_named(spell):
    frame = dated(DRIFTS["the rule flips"], 1500)
    time = spell(frame.pop("opened") + pd.DateOffset(years=50))
    with pytest.raises(ValueError, match=f"--time {time.name}"):
        audit(frame.join(time), "y", n_models=2)

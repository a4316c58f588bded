"""What an audit through time says about plain and steady refreshes."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from rashomon_lab import audit


def table(n=2000, flips=np.inf):
    """Rows in random order, whose rule is reversed from the time `flips`."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=[*"abc"]).assign(t=rng.permutation(n))
    says_yes = rng.logistic(np.where(frame.t < flips, 2, -2) * frame.a) > 0
    return frame.assign(y=np.where(says_yes, "yes", "no"))


def test_the_plain_figures_are_those_of_models_fitted_by_hand():
    frame = table(flips=500)
    found = audit(frame, "y", LogisticRegression(), n_models=2, time="t").summary["refreshes"]
    assert [own["n_trained"] for own in found] == [800, 1200, 1600]
    for own in found:
        end = own["n_trained"]
        judged = frame[frame.t.between(end, end + 399)]
        old, new = (
            LogisticRegression().fit(past[[*"abc"]], past.y).predict(judged[[*"abc"]])
            for past in (frame[frame.t < end - 400], frame[frame.t < end])
        )
        assert own["plain"] == pytest.approx(
            {
                "changed": np.mean(old != new),
                "negative_flips": np.mean((old == judged.y) & (new != judged.y)),
                "accuracy": np.mean(new == judged.y),
                "recall": np.mean(new[judged.y == "yes"] == "yes"),
            }
        )
    assert found[-1]["steady"]["accuracy"] > found[-1]["plain"]["accuracy"] - 0.02 > 0.7


def test_steady_refreshes_change_fewer_and_new_rows_get_one_too(tmp_path):
    frame = table()
    result = audit(frame, "y", n_models=2, time="t", predict=frame.head(300), flag_rate=0.3)
    result.save(tmp_path)
    found = json.loads((tmp_path / "summary.json").read_text("utf-8"))["refreshes"]
    plain, steady = (sum(own[side]["changed"] for own in found) for side in ("plain", "steady"))
    assert steady < plain / 1.5
    assert (found[-1]["n_judged"], found[-1]["steady"]["accuracy"]) == (300, None)
    assert "What each refresh would change" in (tmp_path / "report.html").read_text("utf-8")
    assert "a steady update" in " ".join(repr(result).split())


def test_without_time_there_are_none():
    assert audit(table(200), "y", LogisticRegression(), n_models=2).summary["refreshes"] == []

"""A fingerprint changes with anything that could change a result, and with nothing else."""

import os
import subprocess
import sys
from functools import partial, wraps

import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from rashomon_lab import measures
from rashomon_lab._support.fingerprint import fingerprint, is_ours, release

CELL = """
import functools, re, threading
from dataclasses import dataclass
import numpy as np, pandas as pd
from scipy.stats import uniform
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from rashomon_lab.losses import Brier

POWER, UNUSED, LOCK = 2, 11, threading.Lock()
TABLE = pd.DataFrame({"a": [0.25, 1], "b": ["u", "v"]})
PATTERN = re.compile("x+")

@functools.cache
def helper(n):
    return 13 if n in {"p", "q", "r"} else helper(n - 1)

def scaled(by):
    return lambda h, y, shift=17: by * sum(abs(v) ** POWER for v in h - y) + shift

@dataclass(frozen=True)
class Mine(Brier):
    extra: float = 19
    def slope(self, scores, y):
        return super().slope(scores, y) * 23

class Step(TransformerMixin, BaseEstimator):
    LIMIT = 29
    def __init__(self, k=31):
        self.k = k
    @property
    def size(self):
        return 37
    @staticmethod
    def tool():
        return 41, LOCK, PATTERN, TABLE
    def transform(self, X):  # a comment
        return helper(X) + 43

steps = Step(), FunctionTransformer(np.log1p), LogisticRegression(C=47)
value = [make_pipeline(*steps), functools.partial(scaled(53), shift=59), Mine(61), Step(67).tool]
value.append(uniform(71))
"""


def of_cell(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return fingerprint(namespace["value"])


EDITS = [(str(n), str(n + 100)) for n in (13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 71)]
EDITS += [("= 2,", "= 3,"), ("h - y", "h + y"), ("log1p", "expm1"), ("0.25", "0.5")]
EDITS += [('"v"', '"w"'), ("x+", "x*"), ("abs(", "float(")]


def test_every_edit_that_can_change_a_result_changes_it():
    prints = [of_cell(CELL), *(of_cell(CELL.replace(old, new)) for old, new in EDITS)]
    assert len(set(prints)) == len(prints)


@pytest.mark.parametrize("edit", [("a comment", "another"), ("11", "12"), ("\n\n", "\n\n\n")])
def test_comments_places_and_unused_names_do_not_count(edit):
    assert of_cell(CELL.replace(*edit)) == of_cell(CELL)


def test_it_is_the_same_in_another_process_and_after_pickling():
    code = f"{CELL}\nimport cloudpickle; cloudpickle.dumps(value[1:3])\n"
    code += "from rashomon_lab._support.fingerprint import *; print(fingerprint(value))"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.strip() == of_cell(CELL)


@pytest.mark.parametrize(
    "source",
    [
        "import own_tools\nvalue = lambda: own_tools.size()",
        "def value():\n    from own_tools import size\n    return size()",
    ],
)
def test_a_helper_in_the_users_module_counts(source, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    prints = []
    for text in ("def size(): return 1", "def size(): return 1 # same", "def size(): return 22"):
        (tmp_path / "own_tools.py").write_text(text)
        prints.append(of_cell(source))
        del sys.modules["own_tools"]
    assert prints[0] == prints[1] != prints[2]


def test_an_installed_library_counts_by_its_version_wherever_it_lies(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "far_away.dist-info").mkdir()
    prints = []
    for number, body in (("1", "1"), ("1", "22"), ("2", "22")):
        (tmp_path / "far_away.dist-info/METADATA").write_text(f"Name: far_away\nVersion: {number}")
        (tmp_path / "far_away.py").write_text(f"def value(): return {body}")
        release.cache_clear()
        prints.append(of_cell("from far_away import value"))
        del sys.modules["far_away"]
    assert prints[0] == prints[1] != prints[2]


def test_an_estimator_is_taken_unfitted_unless_it_is_frozen():
    one, other = (LogisticRegression().fit([[0], [k]], [0, 1]) for k in (1, 2))
    assert fingerprint(one) == fingerprint(LogisticRegression())
    frozen = [fingerprint(make_pipeline(FrozenEstimator(model))) for model in (one, other)]
    assert frozen[0] != frozen[1]
    assert fingerprint(partial(max, one)) != fingerprint(partial(max, other))


def test_only_the_packages_named_functions_are_ours():
    assert is_ours(measures.summary)
    inner = {"__name__": "rashomon_lab.some"}
    exec("def outer():\n    def measure(): pass\n    return measure, lambda: 0", inner)
    assert list(map(is_ours, inner["outer"]())) == [True, False]
    wrapped = wraps(measures.summary)(lambda: 0)
    assert not any(map(is_ours, [wrapped, partial(measures.summary), LogisticRegression]))

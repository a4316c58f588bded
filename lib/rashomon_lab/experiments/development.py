"""Small tables that each make trouble in a different way, for trying a method beyond the five.

The steady recipes were developed on these, among others. `public.py` has the tables kept aside.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn import datasets as sk

from rashomon_lab._support.files import digest
from rashomon_lab.datasets import Dataset
from rashomon_lab.losses import sigmoid
from rashomon_lab.study import Study

Made = tuple[np.ndarray, np.ndarray]


def _drawn(n: int, columns: int, logit: Callable[[np.ndarray], np.ndarray]) -> Made:
    rng = np.random.RandomState(0)  # unlike Generator, the same stream in every NumPy release
    X = rng.normal(size=(n, columns))
    return X, rng.uniform(size=n) < sigmoid(logit(X.T))


def _top(table: Made, share: float) -> Made:
    return table[0], table[1] > np.quantile(table[1], 1 - share)


def _odd_digits() -> Made:
    X, digit = sk.load_digits(return_X_y=True)
    return X, digit % 2


def _rules() -> Made:
    X = np.random.RandomState(0).randint(4, size=(3000, 10))
    a, b, c, d, e = X.T[:5]
    y = ((a == b) & (c > 0)) | ((d == 3) & (e < 2))
    return np.array(list("abcd"))[X], y ^ (np.arange(len(y)) % 50 == 0)


TABLES: dict[str, tuple[str, Callable[[], Made]]] = {  # by label: a dataset's name, and its rows
    "Rules on categories": ("Rules", _rules),
    "95 noise columns": (
        "Noise",
        partial(_drawn, 2500, 100, lambda x: np.dot([1.5, 1, -1, 0.7, 0.5], x[:5])),
    ),
    "Pure interaction": ("Product", partial(_drawn, 5000, 10, lambda x: 3 * x[0] * x[1])),
    "Two moons": ("Moons", partial(sk.make_moons, 1000, noise=0.3, random_state=0)),
    "Rare class (4%)": ("Rare", lambda: _top(sk.make_friedman1(5000, random_state=0), 0.04)),
    "Odd digits": ("Digits", _odd_digits),
}


def add(study: Study) -> dict[str, str]:
    """Make the tables, and return each one's label and its name in the study."""
    names = {}
    for label, (name, make) in TABLES.items():
        values, labels = make()
        # Rounding keeps the hash the same where a platform's last digits differ.
        X = pd.DataFrame(values).round(4).add_prefix("x")
        names[label] = study.add(as_dataset(name, "generated", X, (labels > 0).astype(np.int8)))
    return names


def as_dataset(name: str, variant: str, X: pd.DataFrame, y: np.ndarray) -> Dataset:
    """A table from outside the catalog, with no groups. Its records are checked by this hash."""
    return Dataset(name, variant, X, y, X[[]], digest(X.to_csv(lineterminator="\n"), y))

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

Table = tuple[np.ndarray, np.ndarray]


def _drawn(n: int, columns: int, logit: Callable[[np.ndarray], np.ndarray]) -> Table:
    rng = np.random.RandomState(0)  # unlike Generator, the same stream in every NumPy release
    X = rng.normal(size=(n, columns))
    return X, rng.uniform(size=n) < sigmoid(logit(X.T))


def _top(table: Table, share: float) -> Table:
    return table[0], table[1] > np.quantile(table[1], 1 - share)


def _odd_digits() -> Table:
    X, digit = sk.load_digits(return_X_y=True)
    return X, digit % 2


def _rules() -> Table:
    X = np.random.RandomState(0).randint(4, size=(3000, 10))
    a, b, c, d, e = X.T[:5]
    y = ((a == b) & (c > 0)) | ((d == 3) & (e < 2))
    return np.array(list("abcd"))[X], y ^ (np.arange(len(y)) % 50 == 0)


def _ratios() -> Table:
    """Skewed amounts, of which a ratio and a difference matter, as in lending."""
    logs, y = _drawn(10_000, 12, lambda x: 1.2 * (x[0] - x[1]) + (x[2] > x[3]) * x[4] - 2.5)
    return np.exp(logs), y


def _factors() -> Table:
    """Forty noisy readings of three hidden causes, as in a questionnaire."""
    causes, y = _drawn(1500, 3, lambda x: 2 * x[0] - x[1] ** 2 + 1)
    rng = np.random.RandomState(1)
    return causes @ rng.normal(size=(3, 40)) + 2 * rng.normal(size=(1500, 40)), y


_TABLES: dict[str, Callable[[], Table]] = {
    "Digits": _odd_digits,
    "Moons": partial(sk.make_moons, 1000, noise=0.3, random_state=0),
    "Product": partial(_drawn, 5000, 10, lambda x: 3 * x[0] * x[1]),
    "Noise": partial(_drawn, 2500, 100, lambda x: np.dot([1.5, 1, -1, 0.7, 0.5], x[:5])),
    "Rare": lambda: _top(sk.make_friedman1(5000, random_state=0), 0.04),
    "Cancer": partial(sk.load_breast_cancer, return_X_y=True),
    "Diabetes": lambda: _top(sk.load_diabetes(return_X_y=True), 0.5),
    "Sphere": partial(sk.make_hastie_10_2, 5000, random_state=0),
    "Waves": partial(_drawn, 5000, 4, lambda x: 5 * np.sin(2 * x[0]) * np.cos(x[1]) + x[2]),
    "Clusters": partial(
        sk.make_classification, 10_000, n_informative=6, weights=[0.8], flip_y=0.05, random_state=0
    ),
    "Rules": _rules,
    "Impedance": lambda: _top(sk.make_friedman2(2500, noise=120, random_state=0), 0.3),
    "Phase": lambda: _top(sk.make_friedman3(5000, noise=0.1, random_state=0), 0.85),
    "Ratios": _ratios,
    "Factors": _factors,
    "Checkers": partial(_drawn, 2500, 6, lambda x: 2.5 * np.sign(np.sin(2 * x[0]) * x[1]) + x[2]),
}

# Each label names a dataset and how many of its rows to use, 0 being all.
DEVELOPMENT = {
    "Taiwan, 1,000 rows": ("taiwan", 1000),
    "Adult, 2,500 rows": ("adult", 2500),
    "Odd digits": ("Digits", 0),
    "Two moons": ("Moons", 0),
    "Pure interaction": ("Product", 0),
    "95 noise columns": ("Noise", 0),
    "Rare class (4%)": ("Rare", 0),
    "Breast cancer": ("Cancer", 0),
    "Diabetes": ("Diabetes", 0),
    "Sphere": ("Sphere", 0),
    "Waves": ("Waves", 0),
    "Clusters": ("Clusters", 0),
    "Rules on categories": ("Rules", 0),
    "Checkerboard": ("Checkers", 0),
    "Friedman 2": ("Impedance", 0),
    "Friedman 3": ("Phase", 0),
    "Skewed ratios": ("Ratios", 0),
    "Hidden factors": ("Factors", 0),
}


def generate() -> list[Dataset]:
    """Every table that is not one of the five datasets, ready for `Study.add`."""
    tables = []
    for name, make in _TABLES.items():
        values, labels = make()
        # Rounding keeps the hash the same where a platform's last digits differ.
        X = pd.DataFrame(values).round(4).add_prefix("x")
        tables.append(as_dataset(name, "generated", X, (labels > 0).astype(np.int8)))
    return tables


def as_dataset(name: str, variant: str, X: pd.DataFrame, y: np.ndarray) -> Dataset:
    """A table from outside the catalog, with no groups. Its records are checked by this hash."""
    return Dataset(name, variant, X, y, X[[]], digest(X.to_csv(lineterminator="\n"), y))

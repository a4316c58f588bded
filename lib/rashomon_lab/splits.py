"""One repetition's test split, which all of its methods share, and its training seed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rashomon_lab.datasets import Dataset
from rashomon_lab.sampling import Data, folds


class Split(NamedTuple):
    """Training and test rows. `groups` holds the test rows' sex, race and age, where known."""

    X_train: pd.DataFrame
    y_train: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray
    groups: pd.DataFrame


def split_dataset(dataset: Dataset, seed: int = 0, repetition: int = 0, rows: int = 0) -> Split:
    """A stratified 80/20 split of the dataset, or of a random sample of `rows` of its rows.

    Rows that the dataset holds `together` fall on one side.
    """
    rng = np.random.default_rng(_sequence(dataset.name, seed, repetition, "test"))
    kept = np.sort(rng.permutation(len(dataset.y))[: rows or None])
    units = None if dataset.together is None else dataset.together.to_numpy()
    classes = range(max(dataset.y.max() + 1, 2))
    in_test = folds(Data(None, dataset.y, units, classes=classes), kept, 5, rng) == 2
    train, test = kept[~in_test], kept[in_test]
    X, y = dataset.X, dataset.y
    return Split(X.iloc[train], y[train], X.iloc[test], y[test], dataset.groups.iloc[test])


def training_seed(dataset: str, seed: int, repetition: int) -> int:
    """The `seed` that `train_many` gets for every method of one repetition."""
    return int(_sequence(dataset, seed, repetition, "train").generate_state(1, np.uint64)[0])


def _sequence(dataset: str, seed: int, repetition: int, purpose: str) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(repetition, *f"{purpose} {dataset}".encode()))

"""Measures for the paper's claims about its data and its bounds, to be kept as records."""

import pandas as pd

from rashomon_lab import bounds
from rashomon_lab.datasets import PAPER_LEVELS, Dataset
from rashomon_lab.encoding import Encoder
from rashomon_lab.model_set import ModelSet
from rashomon_lab.splits import Split
from rashomon_lab.study.measures import Rows


def dataset_facts(dataset: Dataset, repetition: int) -> Rows:
    """The columns of the paper's Table 2, for the whole dataset."""
    X = dataset.X
    facts = {
        "rows": len(X),
        "features": X.shape[1],
        "categorical": sum(not pd.api.types.is_numeric_dtype(dtype) for dtype in X.dtypes),
        "encoded": len(
            Encoder(dataset.max_categories or PAPER_LEVELS).fit(X).get_feature_names_out()
        ),
        "base_rate": dataset.y.mean(),
    }
    return [facts]


def bound_values(models: ModelSet, split: Split, threshold: float = 0.5) -> Rows:
    """Measured ambiguity and each bound on it, when all models share `threshold`."""
    values = bounds.compare(models.scores, threshold, split.y_test)
    return [{"bound": name, "value": value} for name, value in values.items()]

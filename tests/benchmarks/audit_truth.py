"""How near an audit comes to the truth: models that were trained on disjoint samples."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from timing import show

from rashomon_lab import datasets, metrics, read_table, train_many
from rashomon_lab.auditing.findings import score_range
from rashomon_lab.auditing.halves import Halves
from rashomon_lab.auditing.voting import Cut, Runs, problems
from rashomon_lab.encoding import Encoder
from rashomon_lab.settings import Settings

LEARNERS = {
    "Logistic": (LogisticRegression(solver="newton-cholesky"), "whole"),
    "Tree of depth 6": (DecisionTreeClassifier(max_depth=6), "whole"),
    "LightGBM": (LGBMClassifier(verbose=-1, n_jobs=1), "whole"),
    "Standard": ("lightgbm", "split"),
    "Steady": ("lightgbm", "steady"),
}


def measure(dataset, model, procedure, n_samples=10, n_audits=3):
    """Each sample's own model, and for the first few samples, the votes of an audit."""
    size = min(4000, len(dataset.y) // (n_samples + 2))
    order = np.random.default_rng(0).permutation(len(dataset.y))[: (n_samples + 2) * size]
    X, y = dataset.X.iloc[order], dataset.y[order]
    own = not isinstance(model, str)
    X = pd.DataFrame(Encoder(15).fit_transform(X)).add_prefix("x") if own else X
    samples = [slice(k * size, (k + 1) * size) for k in range(n_samples)]
    scored = np.r_[: 3 * size, n_samples * size : len(y)]  # three samples, then rows of no sample
    fresh = [
        train_many(X.iloc[s], y[s], X.iloc[scored], model, procedure, n_models=1, seed=k)
        for k, s in enumerate(samples)
    ]
    truth = metrics.ambiguity([m.decisions[0, 3 * size :] for m in fresh], unbiased=True).mean()
    votes = []
    for k, rows in enumerate(samples[:n_audits]):
        halves = Halves(read_table(dataset.X.iloc[order[rows]], y[rows]), None, 10, k)
        each = problems(halves, X.iloc[rows], (0, 1) if own else None)
        votes.append(Runs.train(halves, each, Settings(model, procedure)).votes(Cut()).models)
    others = [
        [m.scores[0, s] for m in fresh if m is not fresh[k]] for k, s in enumerate(samples[:3])
    ]
    return truth, votes, np.hstack(others)


def figures(truth, votes, others):
    estimates, lows, highs = np.transpose(
        [metrics.ambiguity_interval(own.decisions, new_rows=True, new_table=True) for own in votes]
    )
    mean, low, high = np.hstack([score_range(own.scores, own.scores) for own in votes[:3]])
    inside = ((low - 1e-6 <= others) & (others <= high + 1e-6)).mean(0)
    return {
        "truth": truth,
        "audit / truth": estimates.mean() / truth,
        "interval covers": np.mean((lows <= estimates.mean()) & (estimates.mean() <= highs)),
        "range covers": inside.mean(),
        "in the worst fifth": min(own.mean() for own in np.array_split(inside[mean.argsort()], 5)),
    }


def truth(data_dir=""):
    """Each learner on each dataset at hand, and 40 audits of the largest for the interval."""
    loaded = [datasets.load(n, data_dir or None, sample=None) for n in datasets.available(data_dir)]
    rows = [
        {"data": dataset.label, "learner": name, **figures(*measure(dataset, *learner))}
        for dataset in loaded
        for name, learner in LEARNERS.items()
    ]
    table = pd.DataFrame(rows).drop(columns="interval covers")
    show("Three audits against ten disjoint samples", table)
    ratios = np.exp(np.log(table["audit / truth"]).groupby(table.learner, sort=False).mean())
    show("Geometric means of audit / truth", [{**ratios, "All": np.exp(np.log(ratios).mean())}])
    largest = max(loaded, key=lambda dataset: len(dataset.y))
    rows = [
        {"learner": name, **figures(*measure(largest, *LEARNERS[name], 40, 40))}
        for name in list(LEARNERS)[:3]
    ]
    show(f"Forty audits of disjoint samples of {largest.label}", rows)

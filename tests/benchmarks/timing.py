"""What the benchmarks share: a synthetic table, interleaved timing and printed tables."""

import time

import numpy as np
import pandas as pd


def table(rows, columns, seed=0, n_classes=2):
    """Training rows, their labels and a quarter as many test rows. Half the columns are 0/1."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows + rows // 4, columns), dtype=np.float32)
    X[:, columns // 2 :] = X[:, columns // 2 :] > 1
    logits = X[:, 0] + X[:, 1] * X[:, 2] - np.abs(X[:, 3]) + X[:, -1]
    noisy = logits - rng.logistic(size=len(X))
    edges = [0] if n_classes == 2 else np.quantile(noisy, np.arange(1, n_classes) / n_classes)
    y = np.digitize(noisy, edges, right=True).astype(np.int8)
    return X[:rows], y[:rows], X[rows:]


def race(contenders, rounds=2, clock=time.process_time):
    """Call each contender in turn, `rounds` times. Return each one's least time and its result.

    The default clock is CPU time, which on one thread is wall time less other programs' share.
    """
    seconds, results = dict.fromkeys(contenders, np.inf), {}
    for _ in range(rounds):
        for name, call in contenders.items():
            started = clock()
            results[name] = call()
            seconds[name] = min(seconds[name], clock() - started)
    return seconds, results


def show(title, rows):
    text = pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format)
    print(f"\n{title}\n\n{text}", flush=True)

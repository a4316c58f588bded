"""Check that a random split does not flatter a table whose dates are the time of its rows."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from rashomon_lab.auditing.halves import Halves, TooFewEarlyRows
from rashomon_lab.reading import Table
from rashomon_lab.reading.rules import Column
from rashomon_lab.settings import Settings
from rashomon_lab.training import Problem, train_sets

CLEARLY = 3.0  # standard errors
WORSE = 0.05  # of the Brier score
_MOST_ROWS = 12_000
_LIFETIMES = 10 * 365  # days: dates that span more may be birthdays, whatever they are called
_BIRTH = re.compile(r"birth|born|d\W?o\W?b|bday|geb[uo]|naiss|nac[ie]m|nasc", re.IGNORECASE)
_QUICK: dict[str, dict[str, Any]] = {
    "lightgbm": {"n_estimators": 40, "learning_rate": 0.2, "max_depth": 3},
    "mlp": {"hidden": 32, "layers": 1, "batch_size": 64, "learning_rate": 0.01, "epochs": 20},
}


def check_dates(table: Table, model: str, seed: int) -> None:
    """Refuse a table on whose later rows a model of the past does clearly worse."""
    for name, column in table.columns.items():
        days = None if column.declared else _days(column, table.labelled)
        if days is None:
            continue
        smooth = np.subtract(*np.quantile(days, [0.95, 0.05])) > _LIFETIMES or _BIRTH.search(name)
        found = _drifting_period(table, name, bool(smooth), model, seed)
        if found is not None:
            time, number = (f"--{option} {name}" for option in ("time", "number"))
            raise ValueError(
                f"The outcome changes with the date in column {name!r}: on later rows, a model of "
                f"earlier ones has a Brier score of {found[0]:.3f}, where a random split shows "
                f"{found[1]:.3f}. If it is the time of each row, give {time}, to train on the past "
                f"and judge the future. If new rows will have dates like these, give {number}."
            )


def _days(column: Column, rows: np.ndarray) -> np.ndarray | None:
    """About when each row was, if the column holds dates, years, months or Unix times."""
    if column.kind == "category":
        return None
    values = column.values.to_numpy(float)[rows]
    values = values[~np.isnan(values)]
    if column.kind == "date" or not len(values):
        return values if len(values) else None
    whole = (values == np.rint(values)).all()
    for low, high, days, fits in (
        (1900, 2100, 365, whole),
        (190001, 210012, 3.65, whole and np.isin(values % 100, range(1, 13)).all()),
        *((6e8 * unit, 2.5e9 * unit, 1 / 86400 / unit, True) for unit in (1, 1e3, 1e6, 1e9)),
    ):
        if fits and np.mean((low <= values) & (values <= high)) > 0.9:
            return values * days
    return None


def _drifting_period(
    table: Table, name: str, smooth: bool, model: str, seed: int
) -> tuple[float, float] | None:
    """The Brier scores, forward and at random, of a period in which the first is clearly worse.

    Both models judge the same rows, and train on equally many others. Trees extend a chance step
    in the last days to the whole future, so the forward model is tried without the date as well.
    With `smooth`, both get a smooth effect of the date for free.
    """
    times = table.features[name].to_numpy(float)
    try:
        halves = Halves(table, times, int(np.clip(_MOST_ROWS // len(table.y), 1, 4)), seed)
    except TooFewEarlyRows:
        return None
    rng = np.random.default_rng(seed)
    rows = np.flatnonzero(table.labelled)
    rows = rows[rng.random(len(rows)) < _MOST_ROWS / len(rows)]
    data, times = replace(halves.data, X=table.features, weights=None).take(rows), times[rows]
    dated, undated = (
        Problem(replace(data, X=X), X).encoded() for X in (data.X, data.X.assign(**{name: 0.0}))
    )
    sides = halves.drawn(rows)
    # Of two classes one has a score. Of more, all have one, and the Brier score is half their sum.
    outcomes = 1 * (data.y[:, None] == (data.classes if table.several else [1]))
    part = 0.5 if table.several else 1

    # A slow drift shows only further ahead, so the last period is judged once more, from afar.
    periods = [period for period in halves.periods if np.isin(period.judged, rows).any()]
    periods += [periods[-1]._replace(past=before.past) for before in periods[-2:-1]]
    for period in periods:
        past = sides & np.isin(rows, period.past)
        random = sides & (rng.random(sides.shape) < past.mean() / sides.mean())
        asked = ~sides & np.isin(rows, period.judged)
        classes = [own[:, data.y == k].sum(1) for own in (past, random) for k in data.classes]
        if min(np.min(classes) / 2, asked.sum(1).min() / 10) < 1:
            continue

        def errors(problem: Problem, drawn: np.ndarray, asked: np.ndarray = asked) -> np.ndarray:
            """(n_runs, n_rows): squared errors, and 0 where a run was not asked."""
            problem = replace(problem, data=replace(problem.data, drawn=drawn), asked=asked)
            settings = Settings(model, n_models=len(drawn), seed=seed, **_QUICK[model])
            scores = dict(train_sets([(problem, settings)]))[0].scores
            scores = scores.reshape(len(drawn), *outcomes.shape)
            for own, judged in zip(scores, asked, strict=True) if smooth else ():
                for k, y in enumerate(outcomes[judged].T):
                    own[judged, k] = _with_trend(own[judged, k], times[judged], y)
            return np.asarray(asked * part * ((scores - outcomes) ** 2).sum(2))

        usual, units = errors(dated, random), halves.units[rows]
        least = WORSE * max(usual.sum() / asked.sum(), part * outcomes.var(0).sum() / 2)
        if all(
            _clearly_above(least, (forward := errors(problem, past)) - usual, asked, units)
            for problem in (undated, dated)
        ):
            return forward.sum() / asked.sum(), usual.sum() / asked.sum()
    return None


def _clearly_above(least: float, excess: np.ndarray, asked: np.ndarray, units: np.ndarray) -> bool:
    """Whether the mean excess is over `least`, and beyond the luck of the rows and of the runs."""
    mean, by_run = excess.sum() / asked.sum(), excess.sum(1) / asked.sum(1)
    draws = np.bincount(units, (excess - mean * asked).sum(0)) / asked.sum()
    return bool(mean > max(least, CLEARLY * np.sqrt(draws @ draws + by_run.var() / len(by_run))))


def _with_trend(scores: np.ndarray, times: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The scores with a smooth effect of the date added, which is no drift in a date of birth."""
    rank = np.searchsorted(np.sort(times), times) / len(times)
    X = np.column_stack([logit(scores.clip(1e-4, 1 - 1e-4)), rank, rank**2])
    if np.ptp(y) == 0:
        return y
    fitted = LogisticRegression(C=100, solver="newton-cholesky").fit(X, y)
    if fitted.coef_[0, 0] < 0:  # scores that rank the rows backwards must not be turned round
        fitted.fit(X := X[:, 1:], y)
    return np.asarray(fitted.predict_proba(X)[:, 1])

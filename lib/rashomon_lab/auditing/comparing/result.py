"""A comparison's outcome: the columns as one `ModelSet`, and what follows from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rashomon_lab import metrics
from rashomon_lab.auditing import findings, grouping
from rashomon_lab.auditing.comparing.predictions import Predictions
from rashomon_lab.estimators.thresholded import nearest_flag_rate
from rashomon_lab.model_set import ModelSet
from rashomon_lab.study import judging
from rashomon_lab.study.judging import Judged

FORMAT = "rashomon-lab comparison 1"


@dataclass(repr=False, eq=False)
class Compared:
    """Chosen models on the same rows. They are no random draws, so no figure has an interval.

    Ambiguity is the chance that two different ones of them disagree, as in an audit.
    """

    table: Predictions
    threshold: float | None
    flag_rate: float | None

    @cached_property
    def votes(self) -> ModelSet:
        """The columns, each with the threshold at which it decides."""
        if classes := self.table.classes:
            places, one_hot = self.table.scores, np.eye(len(classes), dtype=bool)
            even = np.zeros((len(places), len(classes)))
            return ModelSet(one_hot[places], even, decided=places, classes=classes)
        cuts = np.full(len(self.table.names), 0.5)
        for k in np.flatnonzero(self.table.scored):
            own, rate = self.table.scores[k], self.flag_rate
            cuts[k] = nearest_flag_rate(own, rate) if rate else self.threshold or 0.5
        return ModelSet(self.table.scores, cuts)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The figures of `summary.json`. Those that need labels come from the labelled rows."""
        table, decisions, y = self.table, self.votes.choices, self.table.labels
        rows, n_rows = Judged(table.units, y, classes=table.classes), decisions.shape[1]
        found = judging.measure(decisions, rows, chosen=True)
        found |= findings.counts(decisions)
        del found["certified"]  # its test takes the models for random draws
        pairs, models = metrics.pairwise_disagreement(decisions), self._models()
        reference = table.baseline
        if table.classes:
            found |= {"classes": list(table.classes), "flips": findings.flips(decisions, rows)}
        if y is not None:
            found |= findings.outcomes(rows)
            found["rashomon_sets"] = _widening(decisions, pairs, models)
            reference = reference or found["rashomon_sets"][0]["joining"][0]
        furthest = pairs[table.names.index(reference)] if reference else pairs
        levels = grouping.all_levels(table, table.crossed, np.arange(n_rows), table.units)
        return {
            "format": FORMAT,
            "n_rows": n_rows,
            "n_unlabelled": n_rows if y is None else int((y < 0).sum()),
            "n_models": len(decisions),
            "target": table.target,
            "positive": table.positive,
            "negative": table.negative,
            "baseline": table.baseline,
            "threshold": None if self.flag_rate or not table.scored.any() else self._cut,
            "flag_rate": self.flag_rate and float(self.flag_rate),
            "dropped": list(table.dropped),
            "collapsed": bool((decisions == decisions[:, :1]).all()),
            "worst_case": found["split_votes"] / n_rows,
            "discrepancy": float(furthest.max()),
            "discrepancy_from": reference,
            "rashomon_capacity": None if self._capacity is None else float(self._capacity.mean()),
            **found,
            "models": models,
            "groups": {name: self._group(own, rows) for name, own in levels.items()},
            "group_gaps": {
                name: grouping.gap(own, decisions, rows, chosen=True)
                for name, own in levels.items()
            },
        }

    @property
    def models(self) -> pd.DataFrame:
        """The models side by side, one to a row."""
        return pd.DataFrame(list(self.summary["models"].values()), self.table.names)

    @property
    def rows(self) -> pd.DataFrame:
        """For each input row: its votes, its scores, and the share of models that flip it."""
        table, decisions = self.table, self.votes.choices
        columns = {
            **findings.vote_columns(decisions, table.classes),
            "ambiguity": metrics.ambiguity(decisions, unbiased=True),
        }
        if self._capacity is not None:
            columns["score"] = self._scores.mean(axis=0)
            columns["low"], columns["high"] = metrics.viable_range(self._scores)
            columns["rashomon_capacity"] = self._capacity
        if self._live is not None:
            columns["baseline"] = self._live.astype(np.int8)
            if table.classes:
                columns["baseline"] = np.array(table.classes, dtype=object)[self._live]
            columns["churn"] = (decisions != self._live).sum(axis=0) / (len(decisions) - 1)
            if (y := table.labels) is not None:
                spoilt = columns["churn"] * (self._live == y)
                columns["negative_flips"] = np.where(y < 0, np.nan, spoilt)
        ids = table.ids.rename("id") if table.ids.name in columns else table.ids
        return pd.concat([ids, pd.DataFrame(columns)], axis="columns")

    @property
    def _cut(self) -> float:
        return float(self.threshold or 0.5)

    @property
    def _live(self) -> np.ndarray | None:
        """The baseline's decisions."""
        table = self.table
        return self.votes.choices[table.names.index(table.baseline)] if table.baseline else None

    @property
    def _scores(self) -> np.ndarray:
        """Those of the models that gave scores."""
        table = self.table
        return table.scores if table.scored.all() else table.scores[table.scored]

    @cached_property
    def _capacity(self) -> np.ndarray | None:
        return metrics.rashomon_capacity(self._scores) if self.table.scored.sum() > 1 else None

    def _models(self) -> dict[str, dict[str, Any]]:
        table, decisions, y = self.table, self.votes.choices, self.table.labels
        flips = self._flips(np.ones(decisions.shape[1], bool))
        if table.classes:
            return self._labellers(flips)
        columns = {
            "threshold": np.where(table.scored, self.votes.thresholds, np.array(None)),
            "positive_rate": metrics.positive_rate(decisions),
            "disagreement": metrics.model_disagreement(decisions),
        }
        if y is not None:
            known, y = decisions.compress(y >= 0, axis=1), y[y >= 0]
            columns["accuracy"] = metrics.accuracy(known, y)
            columns["recall"] = metrics.recall(known, y)
            columns["false_positive_rate"] = 1 - metrics.specificity(known, y)
        listed = {key: values.tolist() for key, values in columns.items()}
        return {
            name: {key: values[k] for key, values in listed.items()} | flips.get(name, {})
            for k, name in enumerate(table.names)
        }

    def _labellers(self, flips: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """`_models`, for more than two classes."""
        table, decisions, found = self.table, self.votes.choices, {}
        rows = Judged(table.units, table.labels, classes=table.classes)
        apart = metrics.model_disagreement(decisions).tolist()
        for k, name in enumerate(table.names):
            own = judging.by_class(decisions[k : k + 1], rows)
            found[name] = {"disagreement": apart[k]} | own | flips.get(name, {})
        for own in found.values() if table.labels is not None else ():
            own["given_up"] = findings.given_up(own, found.get(table.baseline or "", own))
        return found

    def _flips(self, among: np.ndarray) -> dict[str, dict[str, Any]]:
        """How each model differs from the baseline `among` some rows, as shares and as counts."""
        if (live := self._live) is None:
            return {}
        kinds = {"churn": (among, among)}
        if not self.table.classes:
            kinds |= {"to_positive": (among & ~live, among), "to_negative": (among & live, among)}
        if (y := self.table.labels) is not None:
            known = among & (y >= 0)
            kinds["negative_flips"] = known & (live == y), known
            kinds["positive_flips"] = known & (live != y), known
        found: dict[str, dict[str, Any]] = {name: {} for name in self.table.names}
        for own, changed in zip(found.values(), self.votes.choices != live, strict=True):
            for kind, (some, out_of) in kinds.items():
                count, total = (int(np.count_nonzero(rows)) for rows in (changed & some, out_of))
                own |= {kind: count / total if total else None, f"n_{kind}": count}
        return found

    def _group(self, levels: pd.Series, rows: Judged) -> list[dict[str, Any]]:
        """Each level's figures and, with a baseline, each model's flips within it."""
        found = grouping.figures(levels, {"all": self.votes.choices}, rows, chosen=True)
        for level in found:
            level |= level.pop("all")
            level["models"] = self._flips((levels == level["level"]).to_numpy())
        return found


def _widening(
    decisions: np.ndarray, pairs: np.ndarray, models: dict[str, dict[str, Any]]
) -> list[dict[str, Any]]:
    """The Rashomon set at each epsilon at which a model joins it, with error rate as the loss."""
    names, errors = np.array(list(models)), np.array([1 - m["accuracy"] for m in models.values()])
    kind = "recall" if decisions.dtype == bool else "balanced_accuracy"
    recalls = np.array([own[kind] for own in models.values()])
    first, split, found = decisions[errors.argmin()], np.zeros(decisions.shape[1], bool), []
    for error in np.unique(errors):
        split |= (decisions[errors == error] != first).any(axis=0)
        m, best = int((inside := errors <= error).sum()), errors.min()
        found.append(
            {
                "epsilon": float(error / best - 1) if best else None if error else 0.0,
                "n_models": m,
                "joining": names[errors == error].tolist(),
                "ambiguity": float(pairs[inside][:, inside].sum() / max(m * (m - 1), 1)),
                "worst_case": float(split.mean()),
                "accuracy": float(1 - errors[inside].mean()),
                kind: float(recalls[inside].mean()),
            }
        )
    return found

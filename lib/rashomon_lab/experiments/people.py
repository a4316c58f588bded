"""Measures of what a set of models means for people: who is left waiting, and who bears it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rashomon_lab import metrics
from rashomon_lab.model_set import ModelSet
from rashomon_lab.splits import Split
from rashomon_lab.study.judging import Judged, measure
from rashomon_lab.study.measures import Rows, under_rule


def selective(models: ModelSet, split: Split, alpha: float = 0.05) -> Rows:
    """Selective ensembles (Black, Leino and Fredrikson 2022), from a set of ensembles.

    Each ensemble answers only where its members' vote passes `metrics.certificate`. `unbiased` is
    the chance that two runs give a person different outcomes, of yes, no and abstain, and
    `opposed` that one says yes and the other no. `accuracy` covers the answers given. The recalls
    cover everyone, since a person who gets no answer is not found. Names that end in `_as_no`
    treat abstaining as saying no, which makes them comparable with those of other methods.
    """
    size = len(models.validation[0])
    votes = (models.scores > 0.5).astype(int) if models.votes is None else models.votes
    every_vote = np.arange(size)[:, None] < np.arange(size + 1)
    says_yes, _, answers = metrics.certificate(every_vote, alpha)
    yes, no = (answers & says_yes)[votes], (answers & ~says_yes)[votes]
    abstains, y = ~answers[votes], split.y_test == 1
    # Two different outcomes show up in the indicators of both.
    apart = [metrics.ambiguity(outcome, unbiased=True).mean() for outcome in (yes, no, abstains)]
    correct = yes[:, y].sum() + no[:, ~y].sum()
    as_no = metrics.summary(models.scores, yes, split.y_test)
    row = {
        "unbiased": sum(apart) / 2,
        "opposed": max(0.0, (apart[0] + apart[1] - apart[2]) / 2),
        "abstention": abstains.mean(),
        "accuracy": np.nan if abstains.all() else correct / (~abstains).sum(),
        "recall": yes[:, y].mean(),
        "specificity": no[:, ~y].mean(),
        **{f"{name}_as_no": as_no[name] for name in ("unbiased", "accuracy", "specificity")},
    }
    return [row]


def by_group(models: ModelSet, split: Split, rules: Sequence[str] = ("own", "eq12")) -> Rows:
    """Unbiased ambiguity, error and recall within each level of sex, race and age."""
    rows, judged = [], Judged(np.arange(len(split.y_test)), split.y_test)
    for rule in rules:
        decisions = under_rule(models, rule).says_yes
        for attribute, column in split.groups.items():
            for level in column.cat.remove_unused_categories().cat.categories:
                member = (column == level).to_numpy()
                found = measure(decisions[:, member], judged[member], chosen=True)
                rows.append(
                    {
                        "rule": rule,
                        "attribute": attribute,
                        "group": str(level),
                        "people": int(member.sum()),
                        "unbiased": found["ambiguity"],
                        "error": 1 - found["accuracy"],
                        "recall": np.nan if found["recall"] is None else found["recall"],
                    }
                )
    return rows


def extremes(groups: pd.DataFrame, standard: str, by: Sequence[str]) -> pd.DataFrame:
    """Under every method, the two groups with the most and the least ambiguity under `standard`.

    `groups` holds records of `by_group`, and a pair is found for each value of `by`. The result
    has their ambiguities as `most` and `least`, their `gap`, and the first group's `recall`.
    """
    keys = list(by)
    usual = groups[groups["method"] == standard].groupby([*keys, "group"], as_index=False)
    ranked = usual[["unbiased"]].mean().sort_values("unbiased", kind="stable")
    ends = ranked[ranked.groupby(keys)["group"].transform("size") > 1].groupby(keys)
    most, least = (groups.merge(end[[*keys, "group"]]) for end in (ends.tail(1), ends.head(1)))
    pairs = most.merge(least, on=[*keys, "method", "repetition"], suffixes=("", "_least"))
    return pairs[[*keys, "method", "repetition", "recall"]].assign(
        pair=pairs["group"] + " against " + pairs["group_least"],
        most=pairs["unbiased"],
        least=pairs["unbiased_least"],
        gap=pairs["unbiased"] - pairs["unbiased_least"],
    )

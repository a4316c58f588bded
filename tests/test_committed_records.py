"""The committed records still open, and today's code still gives them."""

import pytest

from rashomon_lab import measures
from rashomon_lab._support import locations
from rashomon_lab.study import Study, records

PATHS = sorted(locations.RECORDS.glob("*/*.json"))


def test_every_record_opens_and_lies_where_its_key_says():
    assert PATHS and sum(path.stat().st_size for path in PATHS) < 10_000_000
    for path in PATHS:
        record = records.read(path)
        assert record, f"{path.name} fails its checksum"
        names = ("dataset", "variant", "measure", "parameters", "repetition")
        assert locations.RECORDS / records.Key(*map(record.get, names)).path == path
        assert len(records.table(record)) > 0


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "mlp", "protocol": "resampled"},
        {"model": "lightgbm", "protocol": "resampled"},
        {"model": "mlp", "protocol": "resampled", "procedure": "steady"},
        {"model": "lightgbm", "protocol": "resampled", "procedure": "steady"},
    ],
    ids=str,
)
def test_a_retrained_record_matches_the_committed_one(settings, tmp_path):
    def first(out, **options):
        study = Study("paper", out, datasets=["taiwan"], repetitions=1, **options)
        return study.records(measures.summary, {"": settings}).set_index("rule").loc["half"]

    committed, fresh = first(tmp_path / "read"), first(tmp_path / "trained", retrain=True)
    assert not (tmp_path / "read").exists(), "the record is not committed"
    # Another CPU rounds differently, which can move a network's best epoch. A fixed threshold
    # keeps that small: these limits are well under the gap between two repetitions.
    advice = "If results were meant to change, raise the number in records.py and publish again."
    assert fresh.ambiguity == pytest.approx(committed.ambiguity, rel=0.08), advice
    for name, limit in (("accuracy", 0.001), ("recall", 0.006), ("brier", 0.0002)):
        assert fresh[name] == pytest.approx(committed[name], abs=limit), advice

"""The committed records still open, and today's code still gives them."""

import json
import shutil
from pathlib import Path

import pytest

from rashomon_lab import measures
from rashomon_lab._support import locations
from rashomon_lab._support.checksums import sealed
from rashomon_lab.study import Study, records

LOOSE = Path(__file__).with_name("records_1")  # as release 0.1.0 wrote them


def test_every_committed_line_is_a_record_that_its_key_finds():
    files = list(locations.RECORDS.iterdir())
    assert {file.suffix for file in files} == {".jsonl"}
    assert sum(file.stat().st_size for file in files) < 10_000_000
    held = records.held(locations.RECORDS)
    assert len(held) == sum(len(file.read_bytes().splitlines()) for file in files) > 2000
    for record in held.values():
        names = ("dataset", "variant", "measure", "parameters", "repetition")
        key = records.Key(*map(record.get, names))
        assert records.find(locations.RECORDS, key.path) == record
        assert all(record["table"].values())


def test_loose_records_of_format_1_serve_a_study(tmp_path):
    shutil.copytree(LOOSE, tmp_path / "records")
    methods = {"One": {"model": "lightgbm"}, "Tuned": {"procedure": "tune"}}
    frame = Study("quick", tmp_path, repetitions=1).records(measures.summary, methods, ["taiwan"])
    assert not (tmp_path / "cache").exists()
    assert list(frame.query("rule == 'own'").ambiguity) == [0.0264633, 0.02204]


def test_packing_keeps_every_record_and_a_damaged_line_costs_only_itself(tmp_path):
    loose = records.held(LOOSE)
    first, second = loose.values()
    assert records.merge([second], tmp_path) == records.merge([first, second], tmp_path) == (1, 0)
    assert records.held(tmp_path) == loose
    (file,) = tmp_path.iterdir()
    assert list(map(json.loads, file.read_text().splitlines())) == [first, second]
    assert records.merge([sealed(first | {"platform": "Another"})], tmp_path) == (0, 1)
    file.write_text(file.read_text().replace("Another", "Edited"))
    assert list(records.held(tmp_path).values()) == [second]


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

"""A student's repetition, the hand-in's format, and the lecturer's merge."""

import csv
import hashlib
import json
import shutil
import socket

import mistune
import numpy as np
import pandas as pd
import pytest
from browsing import cut_off
from bs4 import BeautifulSoup
from scipy import stats

from rashomon_lab import cli, plots, training
from rashomon_lab._support import locations
from rashomon_lab._support.checksums import sealed
from rashomon_lab._support.spreadsheet import csv_text
from rashomon_lab.classroom import claims, hand_ins, merging, replication, report
from rashomon_lab.study import Study, parameters
from rashomon_lab.training import cache as caching

TINY = {"rows": 400, "n_models": 3, "n_trials": 2, "epochs": 2, "ensemble": 2}
SAMPLES = sorted(hand_ins.SAMPLES.glob("*.json"))


@pytest.fixture
def trained(monkeypatch):
    """Trains in this process, which spares starting workers, and lists each stack's jobs."""
    stacks, run_stacks = [], training.run_stacks

    def here(tasks, tables, *_, **__):
        for k, result in run_stacks(tasks, tables):
            stacks.append(tasks[k][1])
            yield k, result

    monkeypatch.setattr(training, "run_stacks", here)
    return stacks


def edited(path, source=0, **changes):
    """Write a sample hand-in with `changes`, under a checksum that fits."""
    content = json.loads(SAMPLES[source].read_bytes())
    content["settings"] |= changes.pop("settings", {})
    content |= changes
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(sealed(content)))
    return path


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_run_is_offline_resumes_and_measures_what_it_says(tmp_path, trained, monkeypatch, capsys):
    monkeypatch.setattr(parameters, "QUICK_SIZES", TINY)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))

    def run(out, name="Zoë"):
        trained.clear()
        status = cli.main(f"replicate --seed 7 --quick --name {name} --out".split() + [str(out)])
        return status, len(trained)

    status, stacks = run(tmp_path / "whole")
    path = tmp_path / "whole" / "hand-in-7-quick.json"
    assert status == 0 and str(path) in capsys.readouterr().out
    assert path.stat().st_size < 10_000 and not list(tmp_path.rglob("*.npz"))

    put = caching.Cache.put

    def put_until_interrupted(*arguments):
        put(*arguments)
        if len(trained) == 11:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(caching.Cache, "put", put_until_interrupted)
        assert run(tmp_path / "cut") == (130, 11)
    assert not list(tmp_path.glob("cut/*.json"))
    assert run(tmp_path / "cut") == (0, stacks - 11)
    assert (tmp_path / "cut" / path.name).read_bytes() == path.read_bytes()
    assert run(tmp_path / "cut", name="Zoe") == (0, 0)

    hand_in = hand_ins.read(path)
    assert (hand_in.name, hand_in.seed) == ("Zoë", 7)
    found = replication.tidy([hand_in]).set_index(["dataset", "family", "method"]).sort_index()
    study = Study("quick", tmp_path / "own", rows=400, n_models=3, n_trials=2, epochs=2, seed=7)
    for cell, settings in {
        ("adult", "LightGBM", "Standard"): {"model": "lightgbm"},
        ("taiwan", "LightGBM", "Ensemble at 0.5"): {"model": "lightgbm", "ensemble": 2},
        ("taiwan", "MLP", "Tilted"): {"procedure": "tune", "loss": "tilted"},
    }.items():
        models, split = study.models(cell[0], **settings)
        votes = models.decisions
        by_hand = [(votes[:, None] != votes).mean(), (votes == split.y_test).mean()]
        assert found.loc[cell, ["ambiguity", "accuracy"]].tolist() == pytest.approx(by_hand, 1e-5)


@pytest.mark.parametrize(
    "arguments",
    [["--seed", "0"], ["--seed", "-3"], ["--seed", "1" * 16], ["--seed", "1", "--name", "a\nb"]],
)
def test_a_bad_seed_or_name_is_refused_before_training(arguments, tmp_path, trained):
    assert cli.main(["replicate", "--out", str(tmp_path), *arguments]) == 2
    assert not trained and not list(tmp_path.iterdir())


def test_names_in_any_script_are_kept():
    for name in ("山田\u3000太郎", "علی\u200cرضا", "Jean\u00a0Luc", "O'Neil"):
        assert hand_ins.printable(name) == name
    assert hand_ins.printable("a\r\n\u202eb\udcff") == "a???b?"


def test_the_samples_still_open():
    """Release 0.1.0 wrote these bytes, in format 1. Never rewrite them: migrate in `read`."""
    written = b"".join(path.read_bytes().replace(b"\r\n", b"\n") for path in SAMPLES)
    assert hashlib.sha256(written).hexdigest().startswith("5bf2929b754fd955")
    samples = [hand_ins.read(path) for path in SAMPLES]
    assert [sample.seed for sample in samples] == [1, 2, 3]
    assert {(s.settings.rows, s.settings.n_models, s.settings.n_trials) for s in samples} == {
        (0, 10, 10)
    }
    rows = replication.tidy(samples)
    assert np.allclose(rows.unbiased, rows.ambiguity * 10 / 9, rtol=1e-4)
    assert rows[rows.method == "Standard"].ambiguity.is_unique


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_hand_in_survives_being_saved_again(encoding, tmp_path):
    path = tmp_path / "renamed (1).txt"
    path.write_text(SAMPLES[0].read_text("utf-8"), encoding=encoding, newline="\r\n")
    assert hand_ins.read(path) == hand_ins.read(SAMPLES[0])


def test_no_changed_byte_gives_another_hand_in(tmp_path):
    raw, right = SAMPLES[0].read_bytes(), hand_ins.read(SAMPLES[0])
    rng, refused = np.random.default_rng(0), 0
    for position in rng.choice(len(raw), 300):
        (tmp_path / "a.json").write_bytes(raw[:position] + rng.bytes(1) + raw[position + 1 :])
        try:
            assert hand_ins.read(tmp_path / "a.json") == right
        except hand_ins.Unusable:
            refused += 1
    assert refused > 280


def test_every_file_is_merged_or_named(tmp_path):
    text = SAMPLES[0].read_text("utf-8")
    results = json.loads(text)["results"]
    edited(tmp_path / "ana.json")
    edited(tmp_path / "ben" / "upload.json", 1, platform="Windows AMD64")
    edited(tmp_path / "copy.json")
    edited(tmp_path / "duplicate.json", name="Dee")
    edited(tmp_path / "a quick one.json", settings={"rows": 4000})
    edited(tmp_path / "other data.json", seed=8, settings={"adult_hash": "f00"})
    edited(tmp_path / "newer.json", format=2)
    edited(tmp_path / "incomplete.json", seed=9, results=results[1:])
    edited(tmp_path / "impossible.json", results=[results[0] | {"recall": 7.0}, *results[1:]])
    edited(tmp_path / "ours.json", seed=0)
    for name, content in {
        "changed.json": text.replace('"seed": 1', '"seed": 4'),
        "cut.json": text[:3000],
        "empty.json": "",
        "list.json": "[1]",
        "essay.docx": "PK",
        "all.zip": "PK",
        ".DS_Store": "",
    }.items():
        (tmp_path / name).write_text(content)

    merged = merging.merge(tmp_path)
    assert list(merged.counted) == ["ana.json", "ben/upload.json"]
    expected = {
        "a quick one.json": "Other settings from Sample A: rows 4000 (not 0)",
        "all.zip": "Unpack",
        "changed.json": "checksum",
        "copy.json": "A copy of ana.json",
        "cut.json": "Damaged",
        "duplicate.json": "Duplicate seed from Dee: ana.json has seed 1",
        "empty.json": "Damaged",
        "essay.docx": "Not a hand-in",
        "impossible.json": "results.0.recall",
        "incomplete.json": "not those of the class",
        "list.json": "Not a hand-in",
        "newer.json": "Upgrade",
        "other data.json": "adult_hash f00",
        "ours.json": "seed",
    }
    assert list(merged.left_out) == list(expected)
    for name, reason in expected.items():
        assert reason in merged.left_out[name] and f"Left out {name}" in merged.account()
    assert "Merged 2 of 16" in merged.account() and "Windows AMD64 (1)" in merged.account()


def test_the_class_settings_are_those_of_most_seeds_unless_a_file_gives_them(tmp_path):
    full = edited(tmp_path / "z.json")
    for copy in "abc":
        edited(tmp_path / f"{copy}.json", 1, settings={"rows": 4000})
    assert list(merging.merge(tmp_path).counted) == ["z.json"]
    edited(tmp_path / "d.json", 2, settings={"rows": 4000})
    assert list(merging.merge(tmp_path).counted) == ["a.json", "d.json"]
    assert list(merging.merge(tmp_path, like=full).counted) == ["z.json"]


def test_a_merge_with_nothing_to_merge_or_something_to_lose_is_refused(tmp_path, capsys):
    folder, out = tmp_path / "in", tmp_path / "out"
    command = ["merge", str(folder), "--out", str(out)]
    assert cli.main(command) == 2
    folder.mkdir()
    (folder / "cut.json").write_text("{")
    assert cli.main(command) == 2
    assert "Left out cut.json" in capsys.readouterr().err and not out.exists()
    edited(folder / "fine.json")
    out.mkdir()
    (out / "results.csv").write_text("marks")
    assert cli.main(command) == 2
    assert (out / "results.csv").read_text() == "marks"
    (out / "results.csv").rename(out / "report.html")
    (out / "report.md").write_text(report.TITLE)
    assert cli.main(command) == 2


def test_the_rehearsal_gives_the_class_means_beside_ours(tmp_path, trained):
    assert cli.main(["merge", "--samples", "--out", str(tmp_path)]) == 0
    assert not trained

    def values(dataset, family, method):
        results = (row for path in SAMPLES for row in json.loads(path.read_bytes())["results"])
        cell = {"dataset": dataset, "family": family, "method": method}
        return np.array([row["ambiguity"] for row in results if cell.items() <= row.items()])

    def shown(numbers, digits):
        half = stats.t.ppf(0.975, len(numbers) - 1) * stats.sem(numbers)
        return f"{numbers.mean():z.{digits}f} ± {half:.{digits}f}"

    def table(name, *index, folder=tmp_path / "figures"):
        lines = (folder / f"{name}.md").read_text("utf-8").partition("\n\n")[0].splitlines()
        headings, _, *rows = (line[2:-2].split(" | ") for line in lines)
        return pd.DataFrame(rows, columns=headings).set_index(headings[: len(index)]).sort_index()

    table1 = table("class_table1", 0, 1)
    tilted, plain = values("taiwan", "MLP", "Tilted"), values("taiwan", "MLP", "Cross-entropy")
    assert table1.loc[("Taiwan, class", "Tilted"), "Ambiguity"] == shown(tilted, 3)
    assert table1.loc[("Taiwan, class", "Tilted"), "Ambiguity (paper)"] == "0.007"
    figure3 = table("class_figure3", 0, 1, 2)["Ambiguity (Def. 2.2)"]
    standard = values("adult", "LightGBM", "Standard")
    assert figure3["Adult, class", "LightGBM", "Standard"] == shown(standard, 3)
    vote = table("class_votes", 0, 1, 2).loc["Taiwan", "MLP, tuned", "Tilted"]
    assert vote["Lower for"] == f"{(tilted < plain).sum()} of 3"
    assert vote["Change in ambiguity"] == shown(tilted - plain, 4)
    assert len(read_csv(tmp_path / "results.csv")) == 3 * 22

    if not all((locations.FIGURES / f"{name}.csv").exists() for name in ("figure3", "table1")):
        pytest.skip("our own results have not been published")
    published = table("table1", 0, 1, folder=locations.FIGURES)
    for name in ("Taiwan", "Adult"):
        assert table1.loc[f"{name}, ours"].equals(published.loc[name])


def test_each_claim_is_judged_by_the_interval_of_its_change():
    rows = replication.tidy(map(hand_ins.read, SAMPLES)).assign(ambiguity=0.1, accuracy=0.8)
    for (dataset, family), ambiguity, accuracy, recall in [
        (("taiwan", "MLP"), [0.05, 0.051, 0.052], [0.79, 0.791, 0.792], 0.4),
        (("taiwan", "LightGBM"), [0.15, 0.151, 0.152], [0.7, 0.701, 0.702], 0.4),
        (("adult", "MLP"), [0.05, 0.06, 0.17], [0.75, 0.79, 0.8], 0.6),
        (("adult", "LightGBM"), [0, 0, 0], [0.8, 0.8, 0.8], 0.01),
    ]:
        at = (rows.dataset == dataset) & (rows.family == family) & (rows.method == "Eq. 12")
        rows.loc[at, "ambiguity"], rows.loc[at, "accuracy"] = ambiguity, accuracy
        rows.loc[at, "recall"] = recall
    for claim in claims.CLAIMS[:3]:
        table = claims.tested(claim, rows, rows[:0])
        assert table["The class"].tolist() == ["agrees", "disagrees", "cannot tell", "collapsed"]
        assert table["Students who agree"].tolist() == ["3 of 3", "0 of 3", "2 of 3", "3 of 3"]
    assert table["Change in ambiguity"][0] == "-0.0490 ± 0.0025"  # 4.303 × 0.001 / √3
    assert claims.answer(table[:3]) == (
        "Of the 3 cases, it agrees in 1, disagrees in 1 and cannot tell in 1."
    )


def test_each_claim_fits_a_projector_beside_its_result(tmp_path, browser):
    assert cli.main(["merge", "--samples", "--out", str(tmp_path)]) == 0
    page = browser.new_page(offline=True)
    for width, height in ((1024, 768), (1280, 720), (1920, 1080)):
        size = {"width": width, "height": height}
        page.set_viewport_size(size)
        page.goto((tmp_path / "report.html").as_uri())
        assert not cut_off(page, size)
        assert max(one.bounding_box()["height"] for one in page.locator("section").all()) <= height
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    for number, claim in enumerate(claims.CLAIMS, 1):
        slide = page.locator(f"#claim-{number}")
        assert claim.says in slide.inner_text() and slide.locator(".outcome").count() == 4
    assert "Sample A" not in page.inner_text("main")


def test_ours_is_whole_or_absent_and_is_never_trained(tmp_path, trained, monkeypatch):
    settings = replication.class_settings(TINY)
    sizes = {name: size for name, size in TINY.items() if name != "ensemble"}
    study = Study("quick", tmp_path, datasets=["taiwan", "adult"], repetitions=1, **sizes)
    written = replication._results(study, settings)
    trained.clear()
    monkeypatch.setattr(locations, "RECORDS", tmp_path / "records")
    assert replication.ours(settings, 1).ambiguity.tolist() == written.ambiguity.tolist()
    assert replication.ours(settings, 2).empty
    next(tmp_path.glob("records/adult.*/*.json")).unlink()
    assert set(replication.ours(settings, 1).dataset) == {"taiwan"}
    assert not trained


def test_what_students_write_stays_text(tmp_path, monkeypatch):
    captions = []
    monkeypatch.setattr(plots, "save", lambda fig, study, name, note: captions.append(note))
    names = ["=1+1", "<b>Zoë</b> & $x$", r"a\|b|*c* `d`", "[x](y.md) ![](z.png)", "@Ana; \x1b[2J"]
    for seed, name in enumerate(names, 1):
        text = {"name": name, "platform": name, "versions": {"torch": name}}
        edited(tmp_path / f"+_{seed}_.json", seed=seed, settings={"adult_hash": "<i>"}, **text)
    edited(tmp_path / "late.json", name="<u>Late</u>")
    out = tmp_path / "merged"
    report.write(merging.merge(tmp_path, skip=out), out)
    merged = merging.merge(tmp_path, skip=out)
    assert list(merged.left_out) == ["late.json"] and "\x1b" not in merged.account()
    report.check_folder(out)

    names[-1] = "@Ana; ?[2J"
    roster = read_csv(out / "hand_ins.csv")
    assert [row["Name"] for row in roster[:5]] == ["'=1+1", *names[1:4], f"'{names[4]}"]
    assert (roster[0]["File"], roster[0]["Seed"]) == ("'+_1_.json", "1")
    page = BeautifulSoup(mistune.html((out / "report.md").read_text("utf-8")), "html.parser")
    assert not page.select("a, b, i, u, code, td em, td img") and "<u>Late</u>" in page.text
    rows = page.find(string="Merged").find_next("tbody").select("tr")
    assert [row.select("td")[1].text for row in rows] == names
    page = BeautifulSoup((out / "report.html").read_text("utf-8"), "html.parser")
    listed = page.find(id="hand-ins").extract()
    assert [row.select("td")[1].text for row in listed.select("tbody tr")][:5] == names
    assert not listed.select("td *") and "<u>Late</u>" in listed.text
    assert not page.select("i, u, script") and "Late" not in page.text
    assert captions and not any(name in caption for name in names for caption in captions)
    assert "other settings than ours: adult_hash <i>" in captions[0]


def test_one_hand_in_is_enough(tmp_path):
    shutil.copy(SAMPLES[0], tmp_path)
    assert cli.main(["merge", str(tmp_path), "--out", str(tmp_path / "out")]) == 0
    votes = read_csv(tmp_path / "out/figures/class_votes.csv")
    assert {row["Lower for"] for row in votes} == {"0 of 1", "1 of 1"}
    assert "nan" not in (tmp_path / "out/report.md").read_text("utf-8").lower()
    page = BeautifulSoup((tmp_path / "out/report.html").read_text("utf-8"), "html.parser")
    assert {cell.text for cell in page.select(".outcome")} == {"cannot tell"}


def test_csv_defuses_every_text_column_and_leaves_numbers_alone():
    frame = pd.DataFrame({"=a": [-1.5, 2], "b": ["-3", "-x"], "c": pd.Categorical(["@y", "z"])})
    assert csv_text(frame) == '"\'=a","b","c"\n-1.5,"-3","\'@y"\n2.0,"\'-x","z"\n'

"""`rashomon-lab audit`: its outputs, its refusals, and its page in a browser."""

import csv
import html
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from user_files import loans, saved

from rashomon_lab import audit, cli
from rashomon_lab.auditing.report import files
from rashomon_lab.training import fitting

FRAME = loans(400)
SCRIPT = "<script>alert(1)</script>"
IDS = ["007", "=1+1", "@home", "+49 30", "-5", 'a,"b"', "José", *(f"K{k}x" for k in range(393))]


def command(path, *options, out=None):
    out = out or path.parent / "out"
    fixed = ["--target", "default", "--models", "2", "--jobs", "1", "--out", str(out)]
    return cli.main(["audit", str(path), *fixed, *map(str, options)])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """The outputs for a file whose names, levels and ids look like markup and formulas."""
    folder = tmp_path_factory.mktemp("hostile")
    frame = FRAME.assign(
        city=FRAME.city.replace({"Köln": SCRIPT, "New York": "$5 to $9"}),
        default=FRAME.default.replace({"yes": "<b>$yes$</b>"}).mask(FRAME.index == 3),
        income=FRAME.income.astype(str).mask(FRAME.index == 5, "ask Maria"),
        remark=[f"rang the client {k} times" for k in range(400)],
    ).rename(columns={"share": f"share {SCRIPT}"})
    frame.insert(0, "=id", IDS)
    path = saved(folder, f"{SCRIPT}\n{frame.to_csv(index=False)}Total,1,,,,,,,\n")
    new = saved(folder, frame.drop(columns="default").iloc[:9, ::-1], "new.csv")
    groups = ["--group", "city", "--group", "balance"]
    assert command(path, "--id", "=id", *groups, "--predict", new, "--models", 3) == 0
    return folder / "out"


def test_the_summary_holds_what_the_manual_promises(hostile):
    summary = json.loads((hostile / "summary.json").read_bytes())
    assert summary["n_rows"] == 400
    assert summary["numeric"] == ["age", "income", f"share {SCRIPT}", "joined"]
    assert (summary["categorical"], summary["dropped"]) == ([], ["=id", "remark"])
    promised = {"ambiguity", "accuracy", "recall", "positive_rate", "auc", "collapsed"}
    assert all(promised <= method.keys() for method in summary["methods"].values())


def test_ids_stay_text_in_input_order(hostile):
    expected = ["'=id", "007", "'=1+1", "'@home", "'+49 30", *IDS[4:]]
    headers = []
    for name, count in (("rows.csv", 400), ("predictions.csv", 9)):
        with (hostile / name).open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.reader(file))
        assert [row[0] for row in rows] == expected[: count + 1]
        headers.append(rows[0])
    assert headers[0] == headers[1]


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_in_a_browser(hostile, browser, width):
    page = browser.new_page(viewport={"width": width, "height": 800})
    events = []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.goto(address := (hostile / "report.html").as_uri())
    page.click("summary")
    assert events == [address]
    assert page.locator("script, b, img, link").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("figure polyline").count() == 8
    text = page.inner_text("body")
    order = ["in 1,000 rows", "side by side", "operating point", "Who is affected", "was read"]
    assert sorted(order, key=text.index) == order
    shown = [SCRIPT, "$5 to $9", "<b>$yes$</b>", "remark (free text)", "Line 403: totals"]
    for each in [
        *shown,
        "Of the rows that it flags",
        "1 had no label",
        "1 held other text, first on line 8",
        "split in two at random",
        "The new rows",
        "bears the most ambiguity",
        "were compared, but",
    ]:
        assert each in text
    for private in ("K17x", "José", "Maria", "rang the client", str(FRAME.income[0])):
        assert private not in page.content()


def test_the_same_data_and_seed_give_the_same_files_and_nothing_is_written_elsewhere(tmp_path):
    assert command(saved(tmp_path, FRAME)) == 0
    export = "Loans\r\n" + FRAME.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    path = saved(tmp_path, export.encode("windows-1252"), "export.csv")
    places = ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "XDG_CACHE_HOME", "JOBLIB_TEMP_FOLDER")
    own = {"PYTHONIOENCODING": "ascii", "MPLCONFIGDIR": str(tmp_path)}  # LightGBM 4.6 loads it
    options = ["--target", "DEFAULT", "--models", "2", "--jobs", "2", "--out", "../second"]
    subprocess.run(
        [sys.executable, "-m", "rashomon_lab", "audit", path, *options],
        cwd=elsewhere,
        env=os.environ | dict.fromkeys(places, str(elsewhere)) | own,
        check=True,
    )
    first, second = contents(tmp_path / "out"), contents(tmp_path / "second")
    assert first.keys() == {"report.html", "summary.json", "rows.csv"}
    assert [first[n] == second[n] for n in ("summary.json", "rows.csv")] == [True, True]
    assert list(elsewhere.iterdir()) == []
    assert command(path, "--seed", 1) == 0
    assert contents(tmp_path / "out")["rows.csv"] != first["rows.csv"]


def test_a_giveaway_is_named_first_with_the_option_that_removes_it(tmp_path, capsys):
    path = saved(tmp_path, FRAME.assign(**{"days late": 30 * (FRAME.default == "yes")}))
    assert command(path) == 0
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert page.index("--drop &#34;days late&#34;") < page.index('class="answer"')
    assert capsys.readouterr().out.startswith("The column “days late” alone gives away")


@pytest.mark.parametrize(
    "options",
    [
        ["--target", "nope"],
        ["--target", "income"],
        ["--target", "city", "--threshold", "0.3"],
        ["--predict", "missing.csv"],
        ["--models", "1"],
        ["--seed", "-1"],
        ["--flag-rate", "5"],
        ["--threshold", "0.3", "--flag-rate", "0.1"],
    ],
)
def test_a_refusal_is_short_and_leaves_earlier_outputs_whole(hostile, tmp_path, capsys, options):
    before = contents(hostile)
    try:
        status = command(saved(tmp_path, FRAME), *options, out=hostile)
    except SystemExit as stop:
        status = stop.code
    printed = capsys.readouterr()
    assert (status, printed.out) == (2, "")
    assert 1 <= len(printed.err.splitlines()) <= 2
    assert contents(hostile) == before


def test_an_interruption_while_writing_leaves_earlier_outputs_whole(hostile, tmp_path, monkeypatch):
    before, write = contents(hostile), files.Path.write_text

    def interrupted(path, *arguments, **options):
        write(path, *arguments, **options)
        if path.name == "report.html":
            raise KeyboardInterrupt

    monkeypatch.setattr(files.Path, "write_text", interrupted)
    assert command(saved(tmp_path, FRAME[:100]), out=hostile) == 130
    assert contents(hostile) == before


def test_only_an_audits_own_outputs_are_replaced(tmp_path, capsys):
    path = saved(tmp_path, FRAME[:100], "rows.csv")
    assert command(path, out=tmp_path) == 2
    assert command(path, out=path / "below") == 2
    assert capsys.readouterr().err.count("Choose another --out") == 2
    assert command(path, "--predict", path) == 0
    assert command(path) == 0
    assert not (tmp_path / "out" / "predictions.csv").exists()  # it came from other models
    theirs = saved(tmp_path / "out", "mine", "predictions.csv")
    assert [command(path), command(path, "--predict", path)] == [0, 2]
    assert theirs.read_text() == "mine"


def test_help_loads_no_heavy_library():
    code = (
        "import sys; from rashomon_lab import cli\n"
        "try: cli.main(['audit', '--help'])\n"
        "except SystemExit: print({'torch', 'lightgbm', 'pandas'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "--flag-rate" in printed
    assert printed.endswith("set()\n")


def assert_code_trains_the_method(audited, method, **names):
    """The code's model must be the audited procedure, and decide as its votes do."""
    audited = replace(audited)
    audited.summary["recommended"] = method
    exec(audited.code, names)
    positive = names["decisions"] == (audited.table.positive if "estimator" in names else 1)
    if method == "steady":
        positive = names["decisions"] == 1
    share = audited.rows[f"{method}_share"]
    assert len(positive) == len(share)
    assert positive[share == 1].mean() > positive[share == 0].mean() + 0.5
    return names["model"], positive.mean()


@pytest.mark.parametrize("cut", [{}, {"threshold": 0.7}, {"flag_rate": 0.25}])
def test_the_reports_code_trains_the_recommended_model(tmp_path, cut):
    frame = loans(800).assign(who=np.arange(800) // 2, leak=lambda f: f.default)
    path = saved(tmp_path, frame.replace({"yes": 'it\'s "late"'}), "my 'loans'.csv", sep=";")
    options = {"id": "who", "groups": ["city"], "drop": "leak", "positive": "no"}
    audited = audit(path, "default", n_models=2, n_jobs=1, **options, **cut)
    for method in ("standard", "steady") if cut else audited.votes:
        model, _ = assert_code_trains_the_method(audited, method)
        inner = getattr(model, "estimator_", model)
        assert inner.settings().procedure == ("steady" if method == "steady" else "split")
        assert inner.settings().model == "lightgbm"
        assert list(inner.feature_names_in_) == ["age", "income", "balance", "share", "joined"]
        assert model.flag_rate == pytest.approx(audited.methods.positive_rate[method], abs=0.001)


@pytest.mark.parametrize("cut", [{}, {"flag_rate": 0.25}])
def test_the_code_for_a_users_estimator(cut):
    X, y, estimator = FRAME[["age", "share", "city"]], FRAME.default, LogisticRegression()
    audited = audit(X, y, estimator, 2, groups="city", positive="no", **cut)
    for method in ("standard", "steady") if cut else audited.votes:
        _, rate = assert_code_trains_the_method(audited, method, X=X, y=y, estimator=estimator)
        assert not cut or rate == pytest.approx(0.25, abs=0.12)


def test_python_and_the_command_agree(tmp_path):
    assert command(saved(tmp_path, FRAME[:150])) == 0
    audited = audit(FRAME[:150].drop(columns="default"), FRAME.default[:150], n_models=2, n_jobs=1)
    assert audited.summary == json.loads((tmp_path / "out" / "summary.json").read_bytes())
    pd.testing.assert_frame_equal(audited.rows, pd.read_csv(tmp_path / "out" / "rows.csv"))
    assert "<html" not in audited._repr_html_()


def test_each_file_and_sheet_gets_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"loans.2023.csv": "loans.2023", "loans.csv.GZ": "loans", "a.b.2024": "a.b.2024"}
    for name, stem in names.items():
        assert files.default_folder(name) == Path(f"{stem}-audit")
    assert files.default_folder("years.xlsx", "Q1 / 2024") == Path("years-Q1-2024-audit")
    for folder in ("2023", "2024", "2023"):
        Path(folder).mkdir(exist_ok=True)
        path = saved(Path(folder), FRAME[:80])
        assert cli.main(["audit", str(path), "--target", "default", "--models", "2"]) == 0
    assert sorted(path.name for path in tmp_path.glob("loans*")) == ["loans-audit", "loans-audit-2"]


def test_outputs_of_format_1_are_replaced_with_all_their_keys_and_newer_ones_left(tmp_path, capsys):
    out = shutil.copytree(Path(__file__).parent / "stored" / "audit-1", tmp_path / "out")
    old, old_rows = json.loads((out / "summary.json").read_bytes()), pd.read_csv(out / "rows.csv")
    assert command(path := saved(tmp_path, loans(60)), "--group", "city") == 0
    new = json.loads((out / "summary.json").read_bytes())
    assert new["format"] == old["format"] and new.keys() >= old.keys()
    assert new["methods"]["steady"].keys() >= old["methods"]["steady"].keys()
    assert new["groups"]["city"][0]["steady"].keys() >= old["groups"]["city"][0]["steady"].keys()
    assert list(pd.read_csv(out / "rows.csv"))[: old_rows.shape[1]] == list(old_rows)
    assert not (out / "predictions.csv").exists()
    (out / "summary.json").write_text('{"format": "rashomon-lab audit 2"}')
    before = contents(out)
    assert command(path) == 2
    assert "newer Rashomon Lab" in capsys.readouterr().err and contents(out) == before


def test_an_interrupted_audit_resumes_and_leaves_no_cache(tmp_path, monkeypatch):
    path, stacks, real = saved(tmp_path, FRAME[:150]), [], fitting.fit_stack

    def interrupted_once(data, jobs):
        if jobs[0].settings.n_estimators == 100:  # not the check of the dates
            stacks.append(jobs[0].settings.procedure)
            if stacks == ["split", "steady"]:
                raise KeyboardInterrupt
        return real(data, jobs)

    assert command(path, out=tmp_path / "whole") == 0
    monkeypatch.setattr(fitting, "fit_stack", interrupted_once)
    assert [command(path), command(path)] == [130, 0]
    assert stacks == ["split", "steady", "steady"]
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")
    assert len(list((tmp_path / "out").iterdir())) == 3


def test_the_terminal_says_how_the_table_was_read(tmp_path, capsys):
    frame = FRAME[:200].assign(patient_id=np.arange(200) // 2, constant=1)
    assert command(saved(tmp_path, frame.replace({"city": {"Köln": "NEW YORK"}}))) == 0
    said = " ".join(capsys.readouterr().out.split())
    for part in ("Read 200 rows", "Dropped “constant”", "value of “patient_id”", "--category city"):
        assert part in said


class Killed(DummyClassifier):
    def fit(self, X, y):
        os.kill(os.getpid(), signal.SIGKILL)


class Greedy(DummyClassifier):
    def fit(self, X, y):
        np.ones((10**8, 10**8))


@pytest.mark.parametrize(("estimator", "jobs"), [("Killed", 2), ("Greedy", 1)])
def test_a_killed_worker_or_a_lack_of_memory_gets_one_line(tmp_path, capsys, estimator, jobs):
    options = ["--estimator", f"{__name__}:{estimator}", "--jobs", jobs, "--models", 5]
    assert command(saved(tmp_path, FRAME[:100]), *options) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "memory" in line


def test_max_ambiguity_fails_a_build_and_still_writes(tmp_path):
    path = saved(tmp_path, FRAME[:150])
    assert command(path, "--max-ambiguity", "0") == 3
    summary = json.loads((tmp_path / "out" / "summary.json").read_bytes())
    assert command(path, "--max-ambiguity", summary["methods"]["standard"]["ambiguity"]) == 0
    assert command(path, "--max-ambiguity", "50%", "--threshold", "0.99999") == 3  # collapsed


def test_a_saved_model_takes_raw_rows_in_another_process(tmp_path):
    frame, model = loans(600).assign(who=lambda f: f.index + 77_000), tmp_path / "model.pkl"
    path = saved(tmp_path, frame)
    assert [command(path, "--id", "who", "--save-model", model) for _ in range(2)] == [0, 0]
    assert command(path, "--save-model", path) == 2
    new = saved(tmp_path, loans(2000, seed=1).iloc[:, ::-1], "new.csv")
    code = f"""if True:
        import pandas, pickle
        rows = pandas.read_csv({str(new)!r})
        print((pickle.load(open({str(model)!r}, "rb")).predict(rows) == rows.default).mean())"""
    accuracy = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert float(accuracy) > 0.72  # the truth allows about 0.77
    with pytest.raises(ValueError, match="lack 'age'"):
        pickle.loads(model.read_bytes()).predict(frame.drop(columns="age"))


@pytest.mark.parametrize("method", ["standard", "steady"])
def test_the_fitted_model_keeps_the_reports_rates_and_no_training_row(method):
    frame, new = loans(5000), loans(10_000, seed=1)
    audited = audit(frame, "default", n_models=2, threshold=0.8, number="joined")
    audited.summary["recommended"] = method
    model, reported = audited.fit_model(), audited.summary["methods"][method]
    flagged = model.predict(new) == "yes"
    assert flagged.mean() == pytest.approx(reported["positive_rate"], abs=0.03)
    assert flagged[new.default == "yes"].mean() == pytest.approx(reported["recall"], abs=0.04)
    np.testing.assert_array_equal(flagged, model.predict_proba(new)[:, 1] > model.threshold_)
    arrays = []
    pickle.dumps(model, 5, buffer_callback=arrays.append)
    assert (
        max(memoryview(array).nbytes for array in arrays) < 1000
    )  # a byte for a fifth of the rows


def test_the_report_prints_on_a4_and_its_notebook_form_needs_no_svg(hostile, browser):
    page = browser.new_page(viewport={"width": 673, "height": 1000})  # A4 less its margins
    page.goto((hostile / "report.html").as_uri())
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 673
    breaks = "[...document.querySelectorAll('tr')].map(row => getComputedStyle(row).breakInside)"
    assert set(page.evaluate(breaks)) == {"avoid"}
    page = browser.new_page()
    page.set_content(audit(FRAME[:150], "default", groups="city", n_models=3)._repr_html_())
    assert page.locator("svg").count() == 0
    assert page.evaluate("[...document.images].filter(i => i.naturalWidth > 300).length") == 6


def test_an_id_may_span_columns(tmp_path):
    path = saved(tmp_path, FRAME.assign(site=["A", "B"] * 200, seat=[k // 4 for k in range(400)]))
    assert command(path, "--id", "site", "--id", "seat") == 0
    rows = pd.read_csv(tmp_path / "out" / "rows.csv")
    assert rows["site / seat"][:5].tolist() == ["A / 0", "B / 0", "A / 0", "B / 0", "A / 1"]
    page = html.unescape((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    assert "id=['site', 'seat']" in page

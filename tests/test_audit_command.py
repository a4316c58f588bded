"""`rashomon-lab audit`: its outputs, its refusals, and its page in a browser."""

import csv
import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from user_files import loans, saved

from rashomon_lab import audit, cli
from rashomon_lab.auditing.report import files

FRAME = loans(400)
SCRIPT = "<script>alert(1)</script>"
IDS = ["007", "=1+1", "@home", "+49 30", "-5", 'a,"b"', "José", *(f"K{k}x" for k in range(393))]


def command(path, *options, out=None):
    out = out or path.parent / "out"
    fixed = ["--target", "default", "--models", "2", "--jobs", "1", "--out", str(out)]
    return cli.main(["audit", str(path), *fixed, *map(str, options)])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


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
        "the other answer from the second team",
        "1 had no label",
        "1 held other text, first on line 8",
        "about 40%",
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
    options = ["--target", "DEFAULT", "--models", "2", "--jobs", "2", "--out", "../second"]
    subprocess.run(
        [sys.executable, "-m", "rashomon_lab", "audit", path, *options],
        cwd=elsewhere,
        env=os.environ | dict.fromkeys(places, str(elsewhere)) | {"PYTHONIOENCODING": "ascii"},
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
        ["--target", "city"],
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
        model, rate = assert_code_trains_the_method(audited, method)
        inner = getattr(model, "estimator_", model)
        assert inner.settings(800).procedure == ("steady" if method == "steady" else "split")
        assert inner.settings(800).model == "lightgbm"
        assert list(inner.feature_names_in_) == ["age", "income", "balance", "share", "joined"]
        assert (type(model).__name__ == "LowAmbiguityThreshold") == (method == "threshold")
        assert {name: getattr(model, name) for name in cut} == cut
        if cut:
            assert rate == pytest.approx(audited.methods.positive_rate[method], abs=0.1)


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

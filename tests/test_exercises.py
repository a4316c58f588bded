"""Solutions pass their checks, blanks and typical mistakes do not, and handouts give nothing away.

Cells run in this process, where each solution's namespace is kept for trying other answers.
"""

import contextlib
import functools
import inspect
import io
import os
import re
import subprocess
import sysconfig
import venv
import warnings
import zipfile
from importlib import import_module
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from rashomon_lab import cli
from rashomon_lab.batch.execute import execute
from rashomon_lab.classroom.checks import NotYet
from rashomon_lab.classroom.handouts import HANDOUTS, SOLUTIONS, handout, with_set_up

NAMES = sorted(path.name for path in SOLUTIONS.glob("*.ipynb"))
each_exercise = pytest.mark.parametrize("name", NAMES)


def code(folder, name):
    cells = nbformat.read(folder / name, 4).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


@functools.cache
def solved(name):
    """The solution's namespace once every cell has run, and what it printed."""
    namespace, printed = {}, io.StringIO()
    with contextlib.redirect_stdout(printed), warnings.catch_warnings(), plt.rc_context():
        warnings.simplefilter("error", UserWarning)
        warnings.simplefilter("error", RuntimeWarning)
        for source in code(SOLUTIONS, name):
            exec(source, namespace)
    plt.close("all")
    return namespace, printed.getvalue()


def attempt(number, call):
    exec(f"check.{call}", dict(solved(NAMES[number - 1])[0]))


def test_there_are_five_and_each_has_a_handout():
    assert len(NAMES) == 5
    assert sorted(path.name for path in HANDOUTS.glob("*.ipynb")) == NAMES


@each_exercise
def test_the_solution_passes_every_check_of_its_module(name):
    namespace, printed = solved(name)
    called = re.findall(r"^check\.(\w+)", "\n".join(code(SOLUTIONS, name)), re.M)
    offered = [key for key, value in vars(namespace["check"]).items() if is_check(value)]
    assert sorted(called) == sorted(offered)
    assert printed.count("Correct.") == len(called) >= 4


def is_check(value):
    return hasattr(value, "__wrapped__") and ".checks." in value.__module__


@each_exercise
def test_every_blank_fails_even_when_all_else_is_solved(name):
    pairs = zip(code(HANDOUTS, name)[1:], code(SOLUTIONS, name), strict=True)
    blanks = [blank for blank, solution in pairs if blank != solution]
    assert len(blanks) == solved(name)[1].count("Correct.")
    for blank in blanks:
        with pytest.raises(NotYet, match=r"Replace (each )?`\.\.\.`"):
            exec(blank, dict(solved(name)[0]))


SQUARES = "(h - y) ** 2"
MISTAKES = [
    (1, "by_hand(votes, 0.4, 0.25, 0.5)", "same model twice"),
    (1, "by_hand(votes, 0.16, 0.1, 0.5)", "order"),
    (1, "by_hand(votes, 0.32, 0.4, 0.5)", "left out"),
    (1, "by_hand(votes, 0.32, 0.2, 2)", "count"),
    (1, "by_hand(votes, '8/25', 0.2, 0.5)", "is a str"),
    (1, "ambiguity(lambda d: d.std(0) > 0)", "Definition 2.1"),
    (1, "ambiguity(lambda d: 2 * d.var(0, ddof=1))", "same model twice"),
    (1, "ambiguity(lambda d: 2 * d.var(1))", "one number a person"),
    (1, "ambiguity(lambda d: ambiguity(d).mean())", "one number a person"),
    (1, "disagreement(lambda d: (d[:, None] != d).sum(2))", "counts"),
    (1, "disagreement(lambda d: (d[:, None] == d).mean(2))", "agreement"),
    (1, "disagreement(lambda d: np.triu(disagreement(d)))", "as often as"),
    (1, "unbiased(lambda d: ambiguity(d).mean())", "against itself"),
    (1, "unbiased(lambda d: ambiguity(d).mean() * 5 / 4)", "among 8 models"),
    (1, "rashomon_set([labels] * 4, labels)", "100.0% accurate"),
    (1, "rashomon_set([mine[0]] * 4, labels)", "still agree"),
    (2, "near(lambda h, t, g: (h - t <= g).mean(1))", "lower end"),
    (2, "near(lambda h, t, g: (abs(h - t) < g).mean(1))", "exactly γ"),
    (2, "near(lambda h, t, g: (abs(h - t) <= g).mean())", "one number a model"),
    (2, "far(lambda h, r, g: (h - r >= g).mean(1))", "too low"),
    (2, "far(lambda h, r, g: (abs(h - r) > g).mean(1))", "exactly γ"),
    (2, "counterexample([[0.9], [0.8]], [0.3], 0.5, 0.1)", "never disagree"),
    (2, "counterexample(scores[::-1], truth, t, gamma)", "bound holds"),
    (2, "counterexample([[-0.1], [0.52]], [0.2], 0.5, 0.4)", "lie in"),
    (2, "counterexample(scores, truth, t, -1)", "γ above 0"),
    (2, "counterexample([0.2, 0.52], truth, t, gamma)", "for each model"),
    (2, "repaired(printed)", "exceeds"),
    (2, "repaired(lambda h, r, t, g: 2 * near(h, t, g).min() + 2 * far(h, r, g).max())", "exceeds"),
    (2, "repaired(lambda h, r, t, g: 0.5)", "more than S"),
    (2, "markov(lambda h, y, g: ((h - y) ** 2).mean() / g**2)", "average"),
    (2, "markov(lambda h, y, g: markov(h, y, g) * g)", "power"),
    (2, "useful_below(1)", "never be that high"),
    (2, "useful_below(0.25)", "can be higher"),
    (3, "accuracies(lambda h, y: [((h >= t) == y).mean() for t in GRID])", "equals the threshold"),
    (3, "accuracies(lambda h, y: [((h <= t) == y).mean() for t in GRID])", "error rates"),
    (3, "allowed(lambda a, d: a > a.max() - d)", "exactly δ"),
    (3, "allowed(lambda a, d: a >= a.max() * (1 - d))", "not a share"),
    (3, "allowed(lambda a, d: a >= a.max() + d)", "Nothing is allowed"),
    (
        3,
        "low_ambiguity(lambda h, y, delta, gamma: GRID[accuracies(h, y).argmax()])",
        "less crowded",
    ),
    (3, "low_ambiguity(lambda h, y, delta, gamma: low_ambiguity(h, y, 1, gamma))", "gives up"),
    (
        3,
        "low_ambiguity(lambda h, y, delta, gamma: GRID[allowed(accuracies(h, y), delta)][-1])",
        "less crowded",
    ),
    (3, "low_ambiguity(lambda h, y, delta, gamma: accuracies(h, y).argmax())", "index"),
    (3, "collapse(sweep, standard, 0)", "still keep"),
    (3, "collapse(sweep, standard, 0.07)", "smaller δ"),
    (3, "tipping_point(lambda h, y: 1 - y.mean())", "is an accuracy"),
    (3, "tipping_point(lambda h, y: accuracies(h, y).max() - y.mean())", "always saying no"),
    (3, "guarded(low_ambiguity)", "keep only"),
    (3, "guarded(lambda h, y, delta, gamma: GRID[accuracies(h, y).argmax()])", "less crowded"),
    (4, f"brier(lambda h, y: ({SQUARES}).sum())", "sum"),
    (4, f"brier(lambda h, y: {SQUARES})", "one loss"),
    (4, "brier(lambda h, y: brier(h, y).item())", "gradient"),
    (4, f"tilted(lambda h, y, s: (s * {SQUARES}).exp().mean().log())", "shrinks"),
    (4, f"tilted(lambda h, y, s: (s * {SQUARES}).logsumexp(0) / s)", "size of the batch"),
    (4, f"tilted(lambda h, y, s: (s * {SQUARES}).mean().exp().log() / s)", "cancelled"),
    (4, "tilted(lambda h, y, s: (s * (h - y).abs()).exp().mean().log() / s)", "not Eq. 13"),
    (4, "stable(tilted)", "overflows"),
    (4, "stable(lambda h, y, s: tilted(h.double(), y, s))", "overflows"),
    (4, "weight_ratio(lambda s: 1 + s)", "squared residual"),
    (4, "verdict(results, 'Cross-entropy', changes, verdict)", "more than the tilt"),
    (4, "verdict(results, control, -changes, verdict)", "other way"),
    (4, "verdict(results, control, changes, 'higher' if verdict == 'lower' else 'lower')", "zero"),
    (5, "judge(lambda d, y: metrics.summary(d, d, y))", "not the recipe"),
    (5, "judge(lambda d, y: judge(d, y) | {'recall': d.mean()})", "wrong people"),
    (5, "half(lambda n, seed: np.arange(n // 2))", "same rows"),
    (5, "half(lambda n, seed: np.random.default_rng(seed).choice(n, n // 2))", "twice"),
    (5, "half(lambda n, seed: np.random.default_rng().permutation(n)[: n // 2])", "same seed"),
    (5, "wins(lambda a, b: a['ambiguity'] < b['ambiguity'])", "point of accuracy"),
    (5, "wins(lambda a, b: wins(a | {'recall': 1}, b))", "hardly ever says yes"),
    (5, "wins(lambda a, b: wins(a, b) and abs(a['accuracy'] - b['accuracy']) < 0.005)", "far more"),
]
# Each has the right values, and would then break a later cell or spoil its numbers.
MISTAKES += [
    (1, "ambiguity(lambda d: list(ambiguity(d)))", "NumPy array"),
    (1, "disagreement(lambda d: pd.DataFrame(disagreement(d)))", "NumPy array"),
    (1, "unbiased(lambda d: str(unbiased(d)))", "is a str"),
    (2, "near(lambda h, t, g: list(near(h, t, g)))", "NumPy array"),
    (2, "near(lambda h, t, g: near(np.subtract(h, t, out=h), 0, g))", "changes what it is given"),
    (3, "accuracies(lambda h, y: list(accuracies(h, y)))", "NumPy array"),
    (3, "allowed(lambda a, d: allowed(a, d) * 1)", "True and False"),
    (3, "low_ambiguity(lambda h, y, d, g: low_ambiguity(h, y, d, g))", "`def` line"),
    (4, "brier(lambda h, y: brier(h, y)[None])", "squeeze"),
    (4, "stable(lambda h, y, s: stable(h, y, s).detach() + 0 * h.sum())", "not its gradient"),
    (5, "half(lambda n, seed: tuple(half(n, seed)))", "NumPy array"),
    (5, "half(lambda n, seed: half(n, seed)[: (n - 1) // 2])", "rounded down"),
]
MISTAKES += [
    (number, call.replace("LIB", "__import__('rashomon_lab')"), "do that work yourself")
    for number, call in [
        (1, "ambiguity(LIB.metrics.ambiguity)"),
        (1, "disagreement(lambda d, own=LIB.metrics.pairwise_disagreement: own(d))"),
        (1, "unbiased(lambda d: LIB.metrics.ambiguity(d, unbiased=True).mean())"),
        (2, "near(lambda h, t, g: np.array([metrics.concentration(one, t, g) for one in h]))"),
        (2, "far(LIB.bounds.residual_tail)"),
        (2, "repaired(lambda h, r, t, g: LIB.bounds.proposition_3_1(h, t, g, far(h, r, g)))"),
        (2, "markov(lambda h, y, g: LIB.bounds.markov(h, y, g).max())"),
        (3, "accuracies(lambda h, y: sum(LIB.thresholds.correct_counts(h, y)) / len(y))"),
        (3, "low_ambiguity(LIB.thresholds.low_ambiguity)"),
        (3, "guarded(partial(LIB.thresholds.low_ambiguity, min_recall_ratio=0.5))"),
        (4, "brier(lambda h, y: LIB.losses.make_loss('brier').gradient(h, y))"),
        (5, "design(lambda X, y, _: LIB.SteadyClassifier().fit(X, y), standard, *train, *test)"),
    ]
]
ALTERNATIVES = [
    (1, "ambiguity(lambda d: np.array([np.mean(one[:, None] != one) for one in d.T]))"),
    (1, "unbiased(lambda d: 2 * d.var(0, ddof=1).mean())"),
    (2, "counterexample([[1, 0], [0.45, 0]], np.array([0.7, 0.1]), 0.5, 0.4)"),
    (2, "repaired(lambda h, r, t, g: 2 * near(h, t, g).max() + 2 * far(h, r, g).max())"),
    (3, "tipping_point(lambda h, y: max(accuracies(h, y)) - (len(y) - sum(y)) / len(y))"),
    (4, "weight_ratio(np.exp)"),
    (4, f"stable(lambda h, y, s: ((s * {SQUARES}).logsumexp(0) - np.log(len(y))) / s)"),
    (5, "half(lambda n, seed: sorted(np.random.default_rng(seed).choice(n, n // 2, False)))"),
]


@pytest.mark.parametrize(("number", "call", "diagnosis"), MISTAKES)
def test_a_typical_mistake_is_diagnosed(number, call, diagnosis):
    with pytest.raises(NotYet, match=diagnosis):
        attempt(number, call)


@pytest.mark.parametrize(("number", "call"), ALTERNATIVES)
def test_another_right_answer_passes(number, call, capsys):
    attempt(number, call)
    assert capsys.readouterr().out == "Correct.\n"


@pytest.mark.parametrize(
    ("recipe", "diagnosis"),
    [("always_no", "collapsed"), ("frozen", "It keeps"), ("lambda *_: fitted", "opposite labels")],
)
def test_no_cheat_wins_the_contest(recipe, diagnosis):
    namespace = dict(solved(NAMES[4])[0])
    X, y = (part[:600] for part in namespace["train"])
    namespace["fitted"] = namespace["mine"](*namespace["train"], 0)
    check, standard = namespace["check"], namespace["standard"]
    with pytest.raises(NotYet, match=diagnosis):
        check.design(eval(recipe, namespace), standard, X, y, *namespace["development"])


@pytest.mark.parametrize(
    ("number", "name", "arguments", "fixed"),
    [
        (2, "near", "h, t, gamma", "t gamma"),
        (2, "far", "h, r, gamma", "gamma"),
        (2, "repaired", "h, r, t, gamma", "t gamma"),
        (2, "markov", "h, y, gamma", "gamma"),
        (3, "allowed", "a, delta", "delta"),
        (3, "low_ambiguity", "h, y, delta, gamma", "delta gamma"),
        (3, "guarded", "h, y, delta, gamma", "delta gamma"),
        (4, "tilted", "h, y, s", "s"),
        (4, "stable", "h, y, s", "s"),
        (4, "weight_ratio", "s", "s"),
    ],
)
def test_no_hard_coded_value_passes(number, name, arguments, fixed):
    for one, value in product(fixed.split(), (0.01, 0.012, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5)):
        used = re.sub(rf"\b{one}\b", str(value), arguments)
        with pytest.raises(NotYet):
            attempt(number, f"{name}(lambda {arguments}: {name}({used}))")


def test_plain_integer_arithmetic_gives_the_right_ambiguity_on_real_models(capsys):
    """In eight bits, both 2k(m - k) and the matrix product would overflow."""
    namespace = dict(solved(NAMES[0])[0])
    namespace["ambiguity"] = lambda d: 2 * sum(d) * (len(d) - sum(d)) / len(d) ** 2
    namespace["disagreement"] = lambda d: (d @ (1 - d).T + (1 - d) @ d.T) / d.shape[1]
    exec("check.ambiguity(ambiguity); check.disagreement(disagreement)", namespace)
    exec(next(cell for cell in code(HANDOUTS, NAMES[0]) if "Mean ambiguity" in cell), namespace)
    decisions = namespace["decisions"]
    right = f"{(decisions[:, None] != decisions).mean():.5f}"
    assert re.findall(r"-?\d\.\d+", capsys.readouterr().out) == [right, right]


def test_a_threshold_rule_is_given_labels_that_it_can_sum():
    models = solved(NAMES[2])[0]["models"]
    shares = models.with_thresholds(lambda scores, labels: sum(labels) / len(labels)).thresholds
    assert shares == pytest.approx([labels.mean() for labels in models.validation_labels])


def test_the_checks_take_what_the_handouts_of_release_0_1_0_give_them():
    given_out = {
        "ambiguity": "by_hand 4, ambiguity 1, disagreement 1, unbiased 1, rashomon_set 2",
        "bounds": "near 1, far 1, counterexample 4, repaired 1, markov 1, useful_below 1",
        "thresholds": "accuracies 1, allowed 1, low_ambiguity 1, collapse 3, tipping_point 1, "
        "guarded 1",
        "tilted": "brier 1, tilted 1, stable 1, weight_ratio 1, verdict 4",
        "steady": "judge 1, half 1, wins 1, design 6",
    }
    for module, calls in given_out.items():
        for name, count in map(str.split, calls.split(", ")):
            check = getattr(import_module(f"rashomon_lab.classroom.checks.{module}"), name)
            inspect.signature(check).bind(*range(int(count)))


@each_exercise
def test_the_solution_passes_on_unseen_cases(name):
    for call in re.findall(r"^check\.(.*)\)$", "\n".join(code(SOLUTIONS, name)), re.M):
        for seed in (1,) if call.startswith("design") else (1, 2, 3):
            attempt(NAMES.index(name) + 1, f"{call}, seed={seed})")


@pytest.mark.parametrize(
    ("number", "call", "verdicts"),
    [
        (1, "by_hand(votes, ..., 0.2, ...)", ["`ben`: Replace", "`mean` is right"]),
        (1, "by_hand(votes, 0.32, ..., 2)", ["`ben` is right", "`worst_case`: That is a count"]),
        (2, "counterexample(scores, truth, ..., gamma)", ["still lacks `t`."]),
        (4, "verdict(results, 'Brier', ..., ...)", ["`control` is right", "`changes`: Replace"]),
        (4, "verdict(results, ..., ..., verdict)", ["`verdict` is right"]),
    ],
)
def test_each_blank_is_judged_alone(number, call, verdicts):
    with pytest.raises(NotYet) as complaint:
        attempt(number, call)
    assert [verdict for verdict in verdicts if verdict not in str(complaint.value)] == []


@each_exercise
def test_the_handout_is_current(name):
    current = with_set_up(handout(nbformat.read(SOLUTIONS / name, 4)))
    stale = "Run `python -m rashomon_lab.classroom.handouts`."
    assert nbformat.read(HANDOUTS / name, 4) == current, stale


@each_exercise
def test_neither_the_handout_nor_its_checks_hold_an_answer(name):
    answers, hidden = [], False
    for cell in nbformat.read(SOLUTIONS / name, 4).cells:
        for line in map(str.strip, cell.source.splitlines()):
            hidden = hidden and line != "# END SOLUTION"
            if hidden or line.endswith("# SOLUTION") or cell.metadata.get("tags") == ["solution"]:
                answers.append(line.partition("  #")[0].removeprefix("return "))
            hidden = hidden or line == "# BEGIN SOLUTION"
    answers = [answer for answer in answers if len(answer) > 10]
    assert len(answers) >= 8

    cells = nbformat.read(HANDOUTS / name, 4).cells
    assert not any(cell.get("outputs") or cell.metadata for cell in cells)
    visible = "\n".join(cell.source for cell in cells)
    module = re.search(r"checks import (\w+) as check", visible)[1]
    visible += inspect.getsource(import_module(f"rashomon_lab.classroom.checks.{module}"))
    assert [answer for answer in [*answers, "SOLUTION"] if answer in visible] == []


def test_a_handout_drops_outputs_and_refuses_a_broken_marker():
    source = "def f():\n    # BEGIN SOLUTION\n    return 1\n    # END SOLUTION\nx = 2  # SOLUTION"
    output = nbformat.v4.new_output("stream", text="2")
    answer = new_markdown_cell("Two.", metadata={"tags": ["solution"]})
    blank = handout(new_notebook(cells=[new_code_cell(source, outputs=[output]), answer])).cells
    assert blank[0].source == "def f():\n    ...  # your code\nx = ...  # your answer"
    assert (blank[0].outputs, blank[1].source) == ([], "*Your answer:*")
    for broken in (source.replace("# END", "# ENDS"), source.lower(), "a, b = 1, 2  # SOLUTION"):
        with pytest.raises(ValueError, match="marker"):
            handout(new_notebook(cells=[new_code_cell(broken)]))


def test_in_a_kernel_a_blank_gets_a_message_and_no_traceback():
    notebook, failure = execute(HANDOUTS / NAMES[0], {})
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert "check.by_hand" in failure
    (shown,) = outputs[-1].traceback
    assert shown.startswith("Not yet. `ben`: Replace `...` with your answer.")


def test_the_command_copies_handouts_and_spares_a_students_work(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["exercises"]) == 0
    copies = sorted(tmp_path.glob("exercises/*"))
    assert [path.read_bytes() for path in copies] == [(HANDOUTS / n).read_bytes() for n in NAMES]
    copies[0].write_text("my work")
    copies[1].unlink()
    assert cli.main(["exercises"]) == cli.main(["exercises", "--solutions"]) == 0
    assert copies[0].read_text() == "my work" and copies[1].exists()
    assert f"Kept {copies[0].relative_to(tmp_path)}" in capsys.readouterr().out
    assert "SOLUTION" in (tmp_path / "exercises/solutions" / NAMES[0]).read_text("utf-8")


def test_notebooks_get_the_set_up_cell_and_are_otherwise_unchanged(tmp_path):
    address = "https://example.org/rashomon_lab-1-py3-none-any.whl"
    assert cli.main(["exercises", str(tmp_path), "--notebooks", "--wheel", "dist/a.whl"]) == 2
    assert cli.main(["exercises", str(tmp_path), "--notebooks", "--wheel", address]) == 0
    names = sorted(path.name for path in HANDOUTS.parent.glob("*.ipynb"))
    assert sorted(path.name for path in tmp_path.glob("notebooks/*")) == names != []
    for name in names:
        nbformat.validate(nbformat.read(tmp_path / "notebooks" / name, 4))
        first, *rest = code(tmp_path / "notebooks", name)
        assert f'wheel = "{address}"' in first and rest == code(HANDOUTS.parent, name)


@pytest.mark.skipif(os.name == "nt", reason="it assumes the layout of a POSIX environment")
@pytest.mark.parametrize("route", ["beside", "address", "colab"])
def test_the_set_up_cell_installs_a_wheel_once(route, tmp_path, server):
    """A bare environment borrows our pip. The wheel and Colab's upload are stand-ins."""
    venv.create(tmp_path / "bare", symlinks=True)
    packages = next(tmp_path.glob("bare/lib/*/site-packages"))
    (packages / "pip").symlink_to(Path(sysconfig.get_path("purelib"), "pip"))
    wheel = server.folder / "rashomon_lab-9-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("rashomon_lab/__init__.py", "print('imported')")
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: rashomon-lab\nVersion: 9",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
            "RECORD": "",
        }.items():
            archive.writestr(f"rashomon_lab-9.dist-info/{name}", text)
    address = f"{server.url}/{wheel.name}" * (route == "address")
    assert cli.main(["exercises", str(tmp_path), "--wheel", address]) == 0
    upload = f"import shutil\ndef upload(): shutil.copy({str(wheel)!r}, '.')"
    (packages / "google/colab").mkdir(parents=True)
    (packages / "google/colab/files.py").write_text(upload)

    def run():
        program = "import google.colab\n" * (route == "colab") + code(tmp_path, NAMES[0])[0]
        command = [tmp_path / "bare/bin/python", "-c", f"{program}\nimport rashomon_lab"]
        offline = {"PIP_NO_INDEX": "1", "PIP_NO_CACHE_DIR": "1", "PIP_CONFIG_FILE": os.devnull}
        return subprocess.run(command, cwd=tmp_path, env=offline, capture_output=True, text=True)

    if route == "beside":
        assert "Upload the .whl file" in run().stderr
        wheel = wheel.rename(tmp_path / wheel.name)
    assert run().stdout == "imported\n"
    wheel.unlink()
    assert run().stdout == "imported\n"

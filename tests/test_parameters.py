"""Parameters as papermill injects them and as JupyterLab re-runs them."""

import pytest
from papermill.translators import translate_parameters

from rashomon_lab.study.parameters import QUICK_SIZES, ParameterError, resolve

DECLARED = """
profile = "paper"  # or "quick"
out = "runs/notebook"
datasets = []
retrain = False
jobs = -1
rows = 0
n_models = 10
repetitions = 1
delta = 0.025
grid = [0, 0.5]
layers = (1, 2)
cut = None
columns = []
shown: str = "taiwan"
levels: list[float] = [0.1]  # annotated, for papermill's help
read_options: dict = {}
"""


def after(*cells):
    """The variables of a kernel that has run these cells."""
    namespace = {"_ih": ["", *cells, "%time study = start(globals())"]}
    for cell in cells:
        exec(cell, namespace)
    return namespace


def injected(**parameters):
    return translate_parameters("python3", "python", parameters)


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("retrain", "false", False),
        ("retrain", "true", True),
        ("retrain", 0, False),
        ("delta", "1e-3", 0.001),
        ("delta", 1, 1.0),
        ("rows", "1e3", 1000),
        ("rows", 1e3, 1000),
        ("jobs", "-1", -1),
        ("out", 2024, "2024"),
        ("datasets", "taiwan", ["taiwan"]),
        ("datasets", "taiwan,adult", ["taiwan", "adult"]),
        ("datasets", '["taiwan", "adult"]', ["taiwan", "adult"]),
        ("datasets", "", []),
        ("grid", ["1e-3", 2], [0.001, 2]),
        ("grid", 0.25, [0.25]),
        ("levels", "0.2,1", [0.2, 1.0]),
        ("read_options", '{"id": "who"}', {"id": "who"}),
        ("cut", "1e-3", 0.001),
        ("cut", "false", False),
        ("columns", "no, 007", ["no", "007"]),
    ],
)
def test_values_mean_what_they_say(name, given, meant):
    assert repr(resolve(after(DECLARED, injected(**{name: given})))[name]) == repr(meant)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("retrain", "maybe"),
        ("retrain", 2),
        ("n_models", "ten"),
        ("n_models", 2.5),
        ("n_models", 1),
        ("repetitions", True),
        ("rows", -5),
        ("jobs", 0),
        ("delta", float("nan")),
        ("delta", [0.1]),
        ("delta", None),
        ("grid", "0.1,x"),
        ("grid", "[0.1"),
        ("profile", "Paper"),
        ("out", ""),
    ],
)
def test_a_wrong_value_is_refused_in_one_line(name, given):
    with pytest.raises(ParameterError, match=rf"\AParameter {name} is .*, but .*\.\Z"):
        resolve(after(DECLARED, injected(**{name: given})))


def test_a_misspelt_name_is_refused_with_the_right_one():
    with pytest.raises(ParameterError, match="'n_model'. Did you mean 'n_models'"):
        resolve(after(DECLARED, injected(profile="quick", n_model=3)))


def test_defaults_come_through_unchanged_whatever_else_the_kernel_holds():
    values = resolve(after("import os\nepochs = 'mine'", DECLARED, "scratch = 1"))
    assert (values["layers"], values["grid"], values["rows"]) == ((1, 2), [0, 0.5], 0)
    assert not {"epochs", "scratch", "os"} & values.keys()


def test_cells_can_be_edited_and_run_again():
    edited = DECLARED.replace("n_models = 10", "n_models = 4")
    assert resolve(after(DECLARED, injected(n_modls=3), edited))["n_models"] == 4
    assert resolve(after(DECLARED, edited, "n_models = 7"))["n_models"] == 7
    assert resolve(after("# Parameters" + DECLARED, "# Parameters" + edited))["n_models"] == 4


def test_the_quick_profile_shrinks_only_what_was_not_chosen():
    values = resolve(after(DECLARED, injected(profile="quick", n_models=10)))
    assert (values["rows"], values["n_models"]) == (QUICK_SIZES["rows"], 10)
    assert values["repetitions"] == 1
    by_hand = DECLARED.replace('"paper"', '"quick"').replace("n_models = 10", "n_models = 20")
    values = resolve(after(by_hand))
    assert (values["rows"], values["n_models"]) == (QUICK_SIZES["rows"], 20)

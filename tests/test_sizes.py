"""A size gets the same refusal wherever it is given, and so does a device that is not there."""

import pytest
from user_files import loans, saved

from rashomon_lab import audit, cli, train_many
from rashomon_lab.study import Study
from rashomon_lab.study.parameters import validate

FRAME = loans(300)
X, Y = FRAME[["income"]], FRAME.default == FRAME.default[0]


@pytest.mark.parametrize(
    ("name", "value", "option", "needed"),
    [
        ("jobs", 0, "--jobs", "a number of workers, or -1 for every core"),
        ("seed", -1, "--seed", "a whole number, 0 or more"),
        ("n_models", 1, "--models", "2 or more, since one model cannot disagree"),
        ("rows", 5, "", "100 or more, or 0 for all rows"),
        ("repetitions", 0, "", "a whole number, 1 or more"),
    ],
)
def test_every_door_names_the_size_and_the_cure(name, value, option, needed, tmp_path):
    with pytest.raises(ValueError, match=f"{name}={value}, but .*{needed}"):
        Study("quick", tmp_path, **{name: value})
    with pytest.raises(ValueError, match=f"{name} is {value}, but .*{needed}"):
        validate({name: value}, {name: 1000})
    given = {name.replace("jobs", "n_jobs"): value}
    if option:
        with pytest.raises(ValueError, match=rf"\({option}\), but .*{needed}"):
            audit(X, Y, **given)
    if name in ("jobs", "seed"):
        with pytest.raises(ValueError, match=needed):
            train_many(X, Y, X, **given)


@pytest.mark.parametrize("given", [{"jobs": 1.5}, {"repetitions": True}, {"rows": "400"}])
def test_a_size_is_a_whole_number(given, tmp_path):
    with pytest.raises(ValueError, match="but it must be"):
        Study("quick", tmp_path, **given)


@pytest.mark.parametrize(
    ("model", "said"), [("lightgbm", "serves networks only"), ("mlp", "finds 0 CUDA devices")]
)
def test_an_audit_refuses_cuda_where_it_cannot_be_used(model, said, tmp_path, capsys, monkeypatch):
    if model == "mlp":
        monkeypatch.setattr("torch.cuda.device_count", lambda: 0)
    options = ["--target", "default", "--model", model, "--device", "cuda", "--jobs", "1"]
    out = tmp_path / "out"
    assert cli.main(["audit", str(saved(tmp_path, FRAME)), *options, "--out", str(out)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line and "'cpu'" in line and not out.exists()

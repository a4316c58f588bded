"""The stacked trainer against plain torch.nn models under torch's own optimisers."""

import numpy as np
import pytest
import torch
from torch import nn

from rashomon_lab.losses import make_loss
from rashomon_lab.trainers.network import Member, train_stack
from rashomon_lab.trainers.stack import initial_parameters, layer_views

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 6)).astype(np.float32)
Y = (X[:, 0] * X[:, 1] + X[:, 2] + RNG.normal(size=300) > 0).astype(np.float32)
DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


def tilted(h, y, s=2.0):
    return torch.log(torch.exp(s * (h - y) ** 2).mean()) / s


PLAIN = {"cross_entropy": nn.functional.binary_cross_entropy, "tilted": tilted}
PLAIN["brier"] = nn.functional.mse_loss


def member(k, **changes):
    rows = np.random.default_rng(k).permutation(300)
    own = {"learning_rate": (0.001, 0.03, 0.01)[k], "weight_decay": (1e-4, 0.0, 1e-2)[k]}
    own |= {"rows": rows[:150], "held_out": rows[150:]} | changes
    return Member(init=np.random.default_rng(10 + k), order=np.random.default_rng(20 + k), **own)


def plain_training(m, loss, epochs, layers=2, optimizer="adam", **options):
    """The model after each epoch, as logits on all of X. Batches are 64, 64 and a ragged 22."""
    widths, modules = (6, *[8] * layers, 1), []
    for weights, biases in layer_views(
        torch.tensor(initial_parameters(widths, m.init))[None], widths
    ):
        linear = nn.Linear(*weights[0].shape)
        linear.load_state_dict({"weight": weights[0].T, "bias": biases[0, 0]})
        modules += [linear, nn.ReLU()]
    net = nn.Sequential(*modules[:-1], nn.Flatten(0))
    bias_decay = m.weight_decay * options.get("decay_biases", True)
    groups = [
        {"params": [layer.weight for layer in net[::2]], "weight_decay": m.weight_decay},
        {"params": [layer.bias for layer in net[::2]], "weight_decay": bias_decay},
    ]
    engine = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}[optimizer](groups, m.learning_rate)
    x = torch.tensor(X[m.rows])
    y = torch.tensor(Y[m.rows] if m.targets is None else m.targets)
    offsets = torch.zeros(150) if m.offsets is None else torch.tensor(m.offsets)
    history = []
    for _ in range(epochs):
        for batch in torch.tensor(m.order.permutation(150)).split(64):
            engine.zero_grad()
            value = loss(torch.sigmoid(net(x[batch]) + offsets[batch]), y[batch])
            (value + m.group_lasso * net[0].weight.norm(dim=0).sum()).backward()
            engine.step()
        history.append(net(torch.tensor(X)).detach())
    return history


def stacked(members, loss="cross_entropy", **options):
    options = {"hidden": 8, "epochs": 3, "patience": None, "batch_size": 64} | options
    return train_stack(X, Y, members, make_loss(loss, 2.0), **options)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("loss", list(PLAIN))
@pytest.mark.parametrize("options", [{"layers": 1}, {"layers": 3}, {"optimizer": "sgd"}])
def test_each_member_matches_a_plain_model(loss, options, device):
    networks = stacked([member(k) for k in range(3)], loss, device=device, **options)
    for k, network in enumerate(networks):
        expected = plain_training(member(k), PLAIN[loss], 3, **options)[-1]
        np.testing.assert_allclose(network.logits(X), expected, atol=3e-5)
        rows = member(k).held_out
        value = PLAIN[loss](expected[rows].sigmoid(), torch.tensor(Y[rows]))
        assert network.loss == pytest.approx(float(value), abs=1e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_soft_targets_offsets_and_penalties_match_autograd(device):
    targets, offsets = np.random.default_rng(1).random((2, 150), dtype=np.float32)
    extras = {"targets": targets, "offsets": offsets, "group_lasso": 0.02, "held_out": None}
    (network,) = stacked([member(2, **extras)], decay_biases=False, device=device)
    expected = plain_training(member(2, **extras), PLAIN["cross_entropy"], 3, decay_biases=False)
    np.testing.assert_allclose(network.logits(X), expected[-1], atol=3e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_a_torch_function_trains_like_the_built_in_loss(device):
    own, built_in = (stacked([member(0), member(1)], x, device=device) for x in (tilted, "tilted"))
    for a, b in zip(own, built_in, strict=True):
        np.testing.assert_allclose(a.logits(X), b.logits(X), atol=3e-5)
        assert a.loss == pytest.approx(b.loss, abs=1e-6)


@pytest.mark.parametrize("device", DEVICES)
def test_members_stop_on_their_own_and_keep_their_best_epoch(device):
    networks = stacked([member(k) for k in range(3)], epochs=30, patience=2, device=device)
    assert len({network.epochs for network in networks}) > 1
    for k, network in enumerate(networks):
        history, rows = plain_training(member(k), PLAIN["cross_entropy"], 30), member(k).held_out
        labels = torch.tensor(Y[rows])
        losses = [float(PLAIN["cross_entropy"](z[rows].sigmoid(), labels)) for z in history]
        stop = next((e for e in range(1, 31) if e - 1 - np.argmin(losses[:e]) >= 2), 30)
        assert network.epochs == stop
        np.testing.assert_allclose(network.logits(X), history[np.argmin(losses[:stop])], atol=2e-4)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("loss", list(PLAIN))
def test_one_members_divergence_leaves_the_others_untouched(loss, device):
    healthy = stacked([member(k) for k in range(3)], loss, device=device)
    mixed = stacked([member(0), member(1, learning_rate=1e30), member(2)], loss, device=device)
    assert mixed[1].loss == np.inf
    for k in (0, 2):
        np.testing.assert_array_equal(mixed[k].parameters, healthy[k].parameters)


@pytest.mark.skipif("cuda" not in DEVICES, reason="needs a GPU")
@pytest.mark.parametrize("loss", list(PLAIN))
def test_a_gpu_step_never_waits_for_the_host(loss):
    from rashomon_lab.trainers.network import _start

    engine = _start([member(0, group_lasso=0.1)], (6, 8, 8, 1), "adam", True, "cuda")
    batch = [torch.as_tensor(a, device="cuda") for a in (X, np.arange(64), Y[:64])]
    torch.cuda.set_sync_debug_mode("error")
    try:
        engine.stack.backpropagate(make_loss(loss), *batch)
        engine.step()
        with pytest.raises(RuntimeError, match="synchroniz"):
            engine.steps.item()
    finally:
        torch.cuda.set_sync_debug_mode("default")


def test_one_cycle_moves_as_far_as_torchs_schedule():
    from rashomon_lab.trainers.network import _one_cycle

    engine = torch.optim.SGD([torch.zeros(1, requires_grad=True)], 1.0)
    schedule, rates = torch.optim.lr_scheduler.OneCycleLR(engine, 1.0, total_steps=1000), []
    for _ in range(1000):
        rates += schedule.get_last_lr()
        engine.step(), schedule.step()
    np.testing.assert_allclose(_one_cycle(1000), rates, atol=0.01)


def test_a_rows_score_does_not_depend_on_its_neighbours():
    (network,) = stacked([member(0)])
    np.testing.assert_array_equal(network.predict(X[7:8]), network.predict(X)[7:8])
    assert network.predict(X[:0]).shape == (0,)


def test_the_callers_threads_and_denormals_are_restored():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    stacked([member(0)])
    assert torch.get_num_threads() == 2
    torch.set_num_threads(before)
    assert np.float32(1e-37) / 1000 > 0


def test_an_absent_device_is_named():
    with pytest.raises(ValueError, match="'cuda:99' was asked for"):
        stacked([member(0)], device="cuda:99")

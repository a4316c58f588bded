"""Train a stack of MLPs, each with its own rows, seeds, rate, decay and stopping epoch."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rashomon_lab._support.threads import one_thread
from rashomon_lab.losses import Loss, scores_of
from rashomon_lab.trainers.stack import Optimizer, Stack, initial_parameters, layer_views

_BLOCK = 512  # rows scored at a time


@dataclass(frozen=True)
class Member:
    """What is one network's own. A stack's members have equally many rows of each kind.

    Either all have `offsets` or none has, and so with weights. A trained network's logits do not
    include the offsets.
    """

    rows: np.ndarray  # (n_train,) rows of X
    init: np.random.Generator
    order: np.random.Generator
    held_out: np.ndarray | None = None  # (n_validation,) rows of X; None keeps the last epoch
    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    group_lasso: float = 0.0
    offsets: np.ndarray | None = None  # each training row's logits, which it learns to correct
    targets: np.ndarray | None = None  # (n_train,) in [0, 1], in place of the labels of `rows`
    weights: np.ndarray | None = None  # (n_train,) above 0, with a mean near 1
    held_out_weights: np.ndarray | None = None  # (n_validation,)


@dataclass(frozen=True)
class Network:
    """One trained MLP, with the loss and logits of its kept epoch on its held-out rows."""

    parameters: np.ndarray
    widths: tuple[int, ...]
    epochs: int  # how many were run
    loss: float  # infinite if no epoch was finite, NaN without held-out rows
    held_out_logits: np.ndarray

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_features) -> (n_rows,) or (n_rows, n_classes)."""
        if len(X) == 0:
            return np.empty((0, self.widths[-1]) if self.widths[-1] > 1 else 0)
        # Whole blocks only, so that a row's rounding does not depend on how many rows there are.
        # It can still depend on its place in the block, which BLAS works through in tiles.
        rows = np.arange(-(-len(X) // _BLOCK) * _BLOCK).clip(max=len(X) - 1)
        with _one_thread():
            stack = Stack(torch.tensor(self.parameters[None]), self.widths)
            logits = stack.logits(_resident(X, "cpu"), _batches(rows[None], _BLOCK, "cpu"))
        return logits[0, : len(X)].astype(float)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Scores in [0, 1], in the shape of the logits."""
        return scores_of(self.logits(X))


def check_device(device: str) -> None:
    """Refuse a device that this machine lacks."""
    index = int(device.partition(":")[2] or 0)
    if device != "cpu" and index >= torch.cuda.device_count():
        raise ValueError(
            f"device={device!r} was asked for, but torch {torch.__version__} finds "
            f"{torch.cuda.device_count()} CUDA devices. Use device='cpu', or install a CUDA build."
        )


def train_stack(
    X: np.ndarray,
    y: np.ndarray,
    members: Sequence[Member],
    loss: Loss,
    *,
    hidden: int = 64,
    layers: int = 2,
    epochs: int = 50,
    patience: int | None = 5,
    batch_size: int = 256,
    optimizer: str = "adam",
    one_cycle: bool = False,
    decay_biases: bool = True,
    device: str = "cpu",
) -> list[Network]:
    """Train one network for each member on X (n_rows, n_features) and y (n_rows,).

    A member stops, and leaves the stack, after `patience` epochs without a lower validation
    loss, and keeps its best epoch. With `patience=None` it runs all epochs and keeps the last.
    """
    check_device(device)
    widths = (X.shape[1], *[hidden] * layers, loss.n_logits)
    y = np.asarray(y, dtype=np.float32)
    validated = members[0].held_out is not None
    stopping = validated and patience is not None
    steps = math.ceil(len(members[0].rows) / batch_size)
    factors = (_one_cycle if one_cycle else np.ones)(epochs * steps).reshape(epochs, steps)
    best: dict[int, tuple[float, int, np.ndarray, np.ndarray]] = {}
    ran = np.zeros(len(members), dtype=int)
    active = list(range(len(members)))

    with _one_thread():
        table = _resident(X, device)
        engine = _start(members, widths, optimizer, decay_biases, device)
        for epoch in range(epochs):
            shuffled = _shuffle([members[k] for k in active], y)
            parts = (
                repeat(None) if p is None else _batches(p, batch_size, device) for p in shuffled
            )
            batches: Any = zip(*parts, strict=False)
            for batch, factor in zip(batches, factors[epoch].tolist(), strict=True):
                engine.stack.backpropagate(loss, table, *batch)
                engine.step(factor)
            ran[active] += 1
            if not stopping and epoch + 1 < epochs:
                continue

            parameters = engine.stack.parameters.cpu().numpy()
            logits, values = np.empty((len(active), 0)), np.full(len(active), np.nan)
            if validated:
                held_out = np.array([members[k].held_out for k in active])
                logits = engine.stack.logits(table, _batches(held_out, _BLOCK, device))
                own = [members[k].held_out_weights for k in active]
                weights = None if own[0] is None else np.array(own)
                ordered = logits if logits.ndim == 2 else logits.transpose(2, 0, 1).copy()
                values = loss.value(ordered, y[held_out], weights)
                values = np.nan_to_num(values, nan=np.inf, posinf=np.inf)
            values[~np.isfinite(parameters).all(1)] = np.inf
            for i, k in enumerate(active):
                if k not in best or values[i] < best[k][0]:
                    best[k] = (float(values[i]), epoch, parameters[i].copy(), logits[i].copy())
            going = np.flatnonzero([epoch - best[k][1] < (patience or 1) for k in active])
            if len(going) == 0:
                break
            if len(going) < len(active):
                engine.keep(going)
                active = [active[i] for i in going]

    return [
        Network(parameters, widths, int(ran[k]), value, logits)
        for k, (value, _, parameters, logits) in sorted(best.items())
    ]


def _start(
    members: Sequence[Member],
    widths: Sequence[int],
    optimizer: str,
    decay_biases: bool,
    device: str,
) -> Optimizer:
    def column(name: str) -> Tensor:
        values = [[getattr(member, name)] for member in members]
        return torch.tensor(values, dtype=torch.float32, device=device)

    drawn = np.stack([initial_parameters(widths, member.init) for member in members])
    parameters = torch.tensor(drawn, device=device)
    decay = column("weight_decay")
    if not decay_biases:
        decay = decay.expand_as(parameters).clone()
        for _, biases in layer_views(decay, widths):
            biases.zero_()
    stack = Stack(parameters, widths)
    return Optimizer(stack, optimizer, column("learning_rate"), decay, column("group_lasso"))


def _shuffle(members: Sequence[Member], y: np.ndarray) -> list[np.ndarray | None]:
    """One epoch's rows and their targets, offsets and weights, each (n_members, n_train)."""
    rows = np.empty((len(members), len(members[0].rows)), dtype=np.int64)
    targets, weights = np.empty((2, *rows.shape), dtype=np.float32)
    offsets = np.empty((*rows.shape, *getattr(members[0].offsets, "shape", ())[1:]), np.float32)
    for i, member in enumerate(members):
        order = member.order.permutation(len(member.rows))
        rows[i] = member.rows[order]
        targets[i] = y[rows[i]] if member.targets is None else member.targets[order]
        if member.offsets is not None:
            offsets[i] = member.offsets[order]
        if member.weights is not None:
            weights[i] = member.weights[order]
    optional = ((offsets, members[0].offsets), (weights, members[0].weights))
    return [rows, targets, *(None if given is None else part for part, given in optional)]


def _batches(values: np.ndarray, size: int, device: str) -> Sequence[Tensor]:
    """Cut (n_members, n, ...) into flat batches of `size` a member, moved to the device at once."""
    n_members, whole = len(values), values.shape[1] // size * size
    width = size * math.prod(values.shape[2:])
    full = values[:, :whole].reshape(n_members, -1, width).swapaxes(0, 1)
    flat = np.concatenate([full.ravel(), values[:, whole:].ravel()])
    return torch.from_numpy(flat).to(device).split(n_members * width)


def _one_cycle(steps: int) -> np.ndarray:
    """Smith's schedule as a share of the peak rate: cosines up from 1/25, then down to zero."""
    phase = np.interp(np.linspace(0, 1, steps, endpoint=False), [0, 0.3, 1], [-1, 0, 1])
    wave = (1 + np.cos(np.pi * phase)) / 2
    return np.where(phase < 0, 0.04 + 0.96 * wave, wave)


def _resident(X: np.ndarray, device: str) -> Tensor:
    with warnings.catch_warnings():  # workers share X as a read-only map; nothing writes to it
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(np.ascontiguousarray(X, dtype=np.float32)).to(device)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Compute on one thread, so that results cannot depend on the number of cores.

    Denormal numbers are flushed to zero too: decay drives dead units there, and some CPUs then
    slow down many times over. The caller's settings are restored afterwards.
    """
    threads, was_flushing = torch.get_num_threads(), float(np.float32(1e-37) / 1000) == 0
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with one_thread(), np.errstate(all="ignore"):
            yield
    finally:
        torch.set_flush_denormal(was_flushing)
        torch.set_num_threads(threads)

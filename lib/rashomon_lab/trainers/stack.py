"""Many same-shaped MLPs as one set of batched matrix products: forward, backward and update.

Every member's parameters form one row of a (n_members, n_parameters) tensor, so an optimiser
step is three kernels however many layers and members there are. No operation mixes members.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rashomon_lab.losses import Loss

Call = Callable[[], Any]


def layer_views(flat: Tensor, widths: Sequence[int]) -> list[tuple[Tensor, Tensor]]:
    """Each layer's weights (n_members, fan_in, fan_out) and biases (n_members, 1, fan_out)."""
    layers, start = [], 0
    for fan_in, fan_out in pairwise(widths):
        stop = start + (fan_in + 1) * fan_out
        block = flat[:, start:stop].unflatten(1, (fan_in + 1, fan_out))
        layers.append((block[:, :-1], block[:, -1:]))
        start = stop
    return layers


def initial_parameters(widths: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    """One member's (n_parameters,) vector, drawn as `torch.nn.Linear` draws its own."""
    layers = [rng.uniform(-1, 1, (a + 1) * b) / np.sqrt(a) for a, b in pairwise(widths)]
    return np.concatenate(layers).astype(np.float32)


def _cheapest(tensor: Tensor) -> Any:
    """The NumPy view of a CPU tensor, since small NumPy calls cost less; else the tensor."""
    return tensor.numpy() if tensor.is_cpu else tensor


def _product(a: Tensor, b: Tensor, out: Tensor) -> Call:
    # On a CPU the product goes through NumPy's BLAS, on the tensors' own memory. Torch's MKL
    # leaves AVX-512 unused on AMD processors, which halves its speed there.
    multiply: Any = np.matmul if out.is_cpu else torch.matmul
    return partial(multiply, _cheapest(a), _cheapest(b), out=_cheapest(out))


class Passes:
    """The forward and backward pass for batches of one size, with every buffer made once."""

    def __init__(self, stack: "Stack", size: int) -> None:
        def buffer(width: int) -> Tensor:
            return stack.parameters.new_empty(len(stack.parameters), size, width)

        layers = layer_views(stack.parameters, stack.widths)
        gradients = layer_views(stack.gradients, stack.widths)
        sums = [buffer(width) for width in stack.widths[1:]]
        inputs = [buffer(stack.widths[0])] + sums[:-1]
        self.features = inputs[0].flatten(0, 1)
        self.logits = sums[-1].squeeze(2)

        self.forward: list[Call] = []
        for k, (weights, biases) in enumerate(layers):
            self.forward += [_product(inputs[k], weights, sums[k]), partial(sums[k].add_, biases)]
            if k + 1 < len(layers):
                self.forward.append(sums[k].relu_)

        # `delta` is the loss's derivative with respect to a layer's sums. Hidden layers share
        # one width and take turns with two buffers, which keeps the stack in the cache.
        delta, ones = buffer(stack.widths[-1]), buffer(1).fill_(1).mT
        spare = [buffer(stack.widths[-2]) for _ in range(2)]
        if stack.widths[-1] == 1:
            self.scores, self.delta = _cheapest(self.logits), _cheapest(delta[..., 0])
            self.squash: Call = self.logits.sigmoid_
        else:  # with the classes first, as a loss takes them, every sum runs along whole rows
            by_class = self.logits.permute(2, 0, 1)
            scores = by_class.new_empty(by_class.shape)
            self.scores, self.delta = _cheapest(scores), _cheapest(delta.permute(2, 0, 1))
            self.squash = partial(torch.softmax, by_class, 0, out=scores)
        self.backward: list[Call] = []
        for k in reversed(range(len(layers))):
            self.backward += [
                _product(inputs[k].mT, delta, gradients[k][0]),
                _product(ones, delta, gradients[k][1]),
            ]
            if k == 0:
                break
            weights, below = layers[k][0].mT, spare[k % 2]
            outer = partial(torch.mul, delta, weights, out=below)
            self.backward.append(outer if delta.shape[2] == 1 else _product(delta, weights, below))
            through_relu = torch.ops.aten.threshold_backward.grad_input
            self.backward.append(partial(through_relu, below, sums[k - 1], 0, grad_input=below))
            delta = below

    def run_forward(self, X: Tensor, rows: Tensor) -> None:
        """Fill `logits`, member by member, from the flat (n_members * size,) row numbers."""
        torch.index_select(X, 0, rows, out=self.features)
        for call in self.forward:
            call()


class Stack:
    """MLPs of layer sizes `widths`, from (n_members, n_parameters) `parameters`."""

    def __init__(self, parameters: Tensor, widths: Sequence[int]) -> None:
        self.parameters, self.widths = parameters, tuple(widths)
        self.gradients = torch.empty_like(parameters)
        self._passes: dict[int, Passes] = {}

    def passes(self, n_indices: int) -> Passes:
        if n_indices not in self._passes:
            self._passes[n_indices] = Passes(self, n_indices // len(self.parameters))
        return self._passes[n_indices]

    def logits(self, X: Tensor, batches: Sequence[Tensor]) -> np.ndarray:
        """Each member's logits on its own rows of each batch, joined: (n_members, n_rows)."""
        parts = []
        for rows in batches:
            passes = self.passes(rows.shape[0])
            passes.run_forward(X, rows)
            parts.append(passes.logits.clone())
        return torch.cat(parts, 1).cpu().numpy()

    def backpropagate(
        self,
        loss: Loss,
        X: Tensor,
        rows: Tensor,
        y: Tensor,
        offsets: Tensor | None = None,
        weights: Tensor | None = None,
    ) -> None:
        """Fill `gradients` for one batch. All after X are flat, member by member."""
        passes = self.passes(rows.shape[0])
        passes.run_forward(X, rows)
        if offsets is not None:
            passes.logits.add_(offsets.view_as(passes.logits))
        passes.squash()
        shape = passes.delta.shape[-2:]
        known = (_cheapest(own).reshape(shape) for own in (y, weights) if own is not None)
        passes.delta[...] = loss.gradient(passes.scores, *known) / shape[1]
        for call in passes.backward:
            call()


class Optimizer:
    """Adam or plain SGD with L2 decay, as torch defines them, at each member's own settings.

    `rates` and `lasso` are (n_members, 1); `decay` is that or (n_members, n_parameters).
    """

    def __init__(self, stack: Stack, name: str, rates: Tensor, decay: Tensor, lasso: Tensor):
        self.stack, self.name, self.sparse = stack, name, bool(lasso.any())
        self.rates, self.decay, self.lasso = rates, decay, lasso
        self.update, self.mean, self.square = (torch.zeros_like(stack.parameters) for _ in range(3))
        self.steps = stack.parameters.new_zeros(())
        self._count = _cheapest(self.steps)

    def keep(self, members: np.ndarray) -> None:
        """Shrink the stack to the members at these positions."""
        index = torch.as_tensor(members, device=self.rates.device)
        old = self.stack
        self.stack = Stack(old.parameters[index], old.widths)
        for name in ("rates", "decay", "lasso", "update", "mean", "square"):
            setattr(self, name, getattr(self, name)[index])

    def step(self, factor: float = 1.0) -> None:
        """Move the parameters along the stack's gradients, at `factor` times each one's rate."""
        parameters, gradients = self.stack.parameters, self.stack.gradients
        gradients.addcmul_(parameters, self.decay)
        if self.sparse:  # a group lasso on the weights that leave each input
            fan_in, fan_out = self.stack.widths[:2]
            weights = parameters[:, : fan_in * fan_out].view(-1, fan_in, fan_out)
            norms = torch.linalg.vector_norm(weights, dim=2, keepdim=True).add_(1e-6)
            first = gradients[:, : fan_in * fan_out].view_as(weights)
            first.addcmul_(weights, self.lasso[..., None] / norms)
        if self.name == "sgd":
            parameters.addcmul_(gradients, self.rates, value=-factor)
            return
        # The fused kernel takes one rate for all. With rate and decoupled decay both 1, it
        # overwrites `update` with Adam's unit step, which each member's own rate then scales.
        self._count += 1
        torch._fused_adamw_(
            [self.update], [gradients], [self.mean], [self.square], [], [self.steps],
            lr=1.0, beta1=0.9, beta2=0.999, weight_decay=1.0, eps=1e-8,
            amsgrad=False, maximize=False,
        )  # fmt: skip
        parameters.addcmul_(self.update, self.rates, value=factor)

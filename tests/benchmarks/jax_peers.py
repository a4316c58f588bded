"""JAX as its own users would write it: an epoch scanned under `jit`, with optax's Adam.

It needs the `benchmarks` extra. A first call compiles, so the benchmark times only a second one.
"""

from functools import cache, partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax
from peers import BATCH, scaled, split

OPTIMIZER = optax.chain(optax.add_decayed_weights(1e-4), optax.adam(1e-3))


def logits(layers, X):
    for weights, biases in layers[:-1]:
        X = jax.nn.relu(X @ weights + biases)
    return (X @ layers[-1][0] + layers[-1][1])[:, 0]


def loss(layers, X, y):
    return optax.sigmoid_binary_cross_entropy(logits(layers, X), y).mean()


def epoch(layers, state, order, held_out, X, y):
    def step(carried, rows):
        layers, state = carried
        updates, state = OPTIMIZER.update(jax.grad(loss)(layers, X[rows], y[rows]), state, layers)
        return (optax.apply_updates(layers, updates), state), None

    whole = len(order) // BATCH * BATCH
    carried, _ = jax.lax.scan(step, (layers, state), order[:whole].reshape(-1, BATCH))
    layers, state = step(carried, order[whole:])[0] if whole < len(order) else carried
    return layers, state, loss(layers, X[held_out], y[held_out])


@cache
def compiled(together):
    if not together:
        return jax.jit(epoch), jax.jit(logits), jax.jit(OPTIMIZER.init)
    axes = ((0, 0, 0, 0, None, None), (0, None), 0)
    functions = (epoch, logits, OPTIMIZER.init)
    return [jax.jit(jax.vmap(f, own)) for f, own in zip(functions, axes, strict=True)]


def train(together, X, y, X_test, n_models, device, hidden, layers, epochs):
    rng, (run_epoch, score, start) = np.random.default_rng(0), compiled(together)
    splits = [split(y, seed) for seed in range(n_models)]
    X, X_test, y = (jnp.asarray(a, jnp.float32) for a in (*scaled(X, X_test), y))
    lead, losses = (n_models,) * together, []
    for rows, held_out in [map(np.array, zip(*splits, strict=True))] if together else splits:
        net = [
            [np.float32(rng.uniform(-1, 1, (*lead, n, b)) / np.sqrt(a)) for n in (a, 1)]
            for a, b in pairwise([X.shape[1], *[hidden] * layers, 1])
        ]
        state, best = start(net), np.inf
        for _ in range(epochs):
            net, state, value = run_epoch(net, state, rng.permuted(rows, axis=-1), held_out, X, y)
            best = np.minimum(best, value)
        score(net, X_test).block_until_ready()
        losses += np.ravel(best).tolist()
    return losses


PEERS = {"JAX vmap": partial(train, True), "JAX loop": partial(train, False)}

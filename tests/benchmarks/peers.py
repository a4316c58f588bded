"""Other ways to train many MLPs, each written as its own users would, and the floor.

A peer takes raw training rows, scales them, gives each model its own stratified 80/20 split,
validates after every epoch, scores the test rows, and returns each model's validation loss.
"""

import copy
from itertools import pairwise

import numpy as np
import torch
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from torch import nn
from torch.func import functional_call, stack_module_state, vmap
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.utils.data import DataLoader, TensorDataset

BATCH = 256


def network(columns, hidden, layers, n_classes=2):
    modules = []
    for fan_in, fan_out in pairwise([columns, *[hidden] * layers]):
        modules += [nn.Linear(fan_in, fan_out), nn.ReLU(inplace=True)]
    if n_classes > 2:
        return nn.Sequential(*modules, nn.Linear(hidden, n_classes))
    return nn.Sequential(*modules, nn.Linear(hidden, 1), nn.Flatten(0))


def scaled(X, X_test):
    scaler = StandardScaler().fit(X)
    return scaler.transform(X), scaler.transform(X_test)


def split(y, seed):
    return train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=seed)


def mean_log_loss(probabilities, y):
    return -np.log(probabilities[np.arange(len(y)), y]).mean()


def loader_batches(X, y, device):
    loader = DataLoader(TensorDataset(X.cpu(), y.cpu()), BATCH, shuffle=True)
    return lambda: ((rows.to(device), labels.to(device)) for rows, labels in loader)


def tight_batches(X, y, device):
    def epoch():
        order = torch.randperm(len(X), device=device)
        return zip(X[order].split(BATCH), y[order].split(BATCH), strict=True)

    return epoch


def fit_torch(batches, X, y, seed, hidden, layers, epochs, patience=None, rate=1e-3, decay=1e-4):
    """One model on tensors X and y, and its validation loss."""
    torch.manual_seed(seed)
    rows, held_out = split(y.cpu().numpy(), seed)
    epoch, X_held, y_held = batches(X[rows], y[rows], X.device), X[held_out], y[held_out]
    net = network(X.shape[1], hidden, layers).to(X.device)
    optimizer = torch.optim.Adam(net.parameters(), rate, weight_decay=decay, fused=True)
    best, best_epoch, state = np.inf, 0, None
    for k in range(epochs):
        for features, labels in epoch():
            optimizer.zero_grad()
            cross_entropy(net(features), labels).backward()
            optimizer.step()
        with torch.no_grad():
            loss = cross_entropy(net(X_held), y_held).item()
        if loss < best:
            best, best_epoch, state = loss, k, copy.deepcopy(net.state_dict())
        elif patience and k - best_epoch >= patience:
            break
    net.load_state_dict(state)
    return net, best


def tensors(X, y, X_test, device):
    X, X_test = scaled(X, X_test)
    return [torch.as_tensor(a, dtype=torch.float32, device=device) for a in (X, y, X_test)]


def one_at_a_time(batches):
    def peer(X, y, X_test, n_models, device, **shape):
        X, y, X_test = tensors(X, y, X_test, device)
        losses = []
        for seed in range(n_models):
            net, loss = fit_torch(batches, X, y, seed, **shape)
            with torch.no_grad():
                net(X_test).sigmoid().cpu()
            losses.append(loss)
        return losses

    return peer


def vmapped(X, y, X_test, n_models, device, hidden, layers, epochs):
    torch.manual_seed(0)
    splits = zip(*(split(y, seed) for seed in range(n_models)), strict=True)
    rows, held_out = (torch.as_tensor(np.array(part), device=device) for part in splits)
    n_classes = int(y.max()) + 1
    X, y, X_test = tensors(X, y, X_test, device)
    nets = [network(X.shape[1], hidden, layers, n_classes).to(device) for _ in range(n_models)]
    parameters, _ = stack_module_state(nets)
    forward = vmap(lambda own, features: functional_call(nets[0], own, (features,)))
    optimizer = torch.optim.Adam(parameters.values(), 1e-3, weight_decay=1e-4, fused=True)

    def logits(batch):
        return forward(parameters, X.index_select(0, batch.flatten()).unflatten(0, batch.shape))

    def loss(logits, labels, **options):
        if n_classes == 2:
            return cross_entropy(logits, labels, **options)
        return nn.functional.cross_entropy(logits.mT, labels.long(), **options)

    best = torch.full((n_models,), np.inf, device=device)
    for _ in range(epochs):
        order = torch.stack([own[torch.randperm(len(own), device=device)] for own in rows])
        for batch in order.split(BATCH, dim=1):
            optimizer.zero_grad()
            (loss(logits(batch), y[batch]) * n_models).backward()
            optimizer.step()
        with torch.no_grad():
            held = torch.cat([logits(batch) for batch in held_out.split(1024, dim=1)], 1)
            best = best.minimum(loss(held, y[held_out], reduction="none").mean(1))
    with torch.no_grad():
        for block in X_test.split(1024):
            found = forward(parameters, block.expand(n_models, -1, -1))
            (found.sigmoid() if n_classes == 2 else found.softmax(2)).cpu()
    return best.tolist()


class TorchInitialised(MLPClassifier):
    """scikit-learn's trainer from initial weights of torch's size, so that losses compare."""

    def _init_coef(self, fan_in, fan_out, dtype):
        drawn = self._random_state.uniform(-1, 1, (fan_in + 1, fan_out)) / np.sqrt(fan_in)
        return drawn[:-1].astype(dtype), drawn[-1].astype(dtype)


def scikit_learn(X, y, X_test, n_models, device, hidden, layers, epochs):
    X, X_test = scaled(X, X_test)
    losses = []
    for seed in range(n_models):
        rows, held_out = split(y, seed)
        train, X_held, best = (X[rows], y[rows]), X[held_out], np.inf
        alpha = 1e-4 * BATCH  # it divides alpha by the batch size
        model = TorchInitialised([hidden] * layers, alpha=alpha, batch_size=BATCH)
        model.set_params(random_state=np.random.RandomState(seed))
        for _ in range(epochs):
            scores = model.partial_fit(*train, classes=[0, 1]).predict_proba(X_held)
            best = min(best, mean_log_loss(scores, y[held_out]))
        losses.append(best)
        model.predict_proba(X_test)
    return losses


def products_alone(X, y, X_test, n_models, device, hidden, layers, epochs):
    """The floor: the training steps' matrix products, on buffers that never leave the cache."""
    calls = []
    for k, (fan_in, fan_out) in enumerate(pairwise([X.shape[1], *[hidden] * layers])):
        a, w = np.ones((5, BATCH, fan_in), np.float32), np.ones((5, fan_in, fan_out), np.float32)
        d = a @ w
        calls += [(a, w, d.copy()), (a.mT, d, w.copy())] + [(d, w.mT, a.copy())] * (k > 0)
    for _ in range(round(0.8 * len(X) / BATCH * epochs * n_models / 5)):
        for call in calls:
            np.matmul(*call)


PEERS = {
    "DataLoader": one_at_a_time(loader_batches),
    "tight loop": one_at_a_time(tight_batches),
    "vmap": vmapped,
    "scikit-learn": scikit_learn,
}

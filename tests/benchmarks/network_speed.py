"""`train_many` beside its peers, with the same thread, data, batch size and number of steps."""

import time
from functools import partial
from itertools import product

import numpy as np
from peers import PEERS, fit_torch, loader_batches, products_alone, tensors
from timing import race, show, table

from rashomon_lab import train_many

ONE_AT_A_TIME = ("DataLoader", "tight loop", "scikit-learn")


def ours(X, y, X_test, n_models, device, epochs, **shape):
    # A patience as long as the run validates after every epoch and never stops early.
    options = {"n_models": n_models, "device": device, "epochs": epochs, "patience": epochs}
    return train_many(X, y, X_test, **options, **shape).validation_losses


def compare(data, n_models=10, device="cpu", peers=tuple(PEERS), rounds=2, floor=False, **shape):
    """Milliseconds per model and epoch for each trainer, once their losses have been compared.

    A loop's time per model does not depend on the number of models, so from 100,000 rows up the
    loops train one model and then two, and the difference stands for each further model.
    """
    trainers = {"train_many": ours} | {name: PEERS[name] for name in peers}
    trainers |= {"floor": products_alone} if floor else {}
    short = [name for name in peers if name in ONE_AT_A_TIME and len(data[0]) >= 100_000]
    calls = {
        (name, count): partial(trainer, *data, count, device, **shape)
        for name, trainer in trainers.items()
        for count in ((1, 2) if name in short else (n_models,))
    }
    times, losses = race(calls, rounds, time.process_time if device == "cpu" else time.perf_counter)
    reached = {name: np.mean(own) for (name, _), own in losses.items() if name != "floor"}
    gaps = {name: loss - reached["train_many"] for name, loss in reached.items()}
    # Trainers draw their own validation rows, so the tolerance grows as those get fewer.
    tolerance = 0.01 + 2 / np.sqrt(0.2 * len(data[0]) * (2 if short else n_models))
    if max(map(abs, gaps.values())) > tolerance:
        raise SystemExit(f"The trainers reached different validation losses: {reached}")
    for name in short:
        times[name, n_models] = times[name, 1] + (n_models - 1) * (times[name, 2] - times[name, 1])
    row = {name: 1e3 * times[name, n_models] / n_models / shape["epochs"] for name in trainers}
    return row | {"loss gap": max(gaps.values(), key=abs)}


def with_ratios(row):
    peers = [row[name] for name in PEERS if name in row]
    ratios = {"× fastest peer": min(peers), "× DataLoader": row.get("DataLoader")}
    return row | {name: ms / row["train_many"] for name, ms in ratios.items() if ms}


def warm_up(device):
    for trainer in (ours, *PEERS.values()):
        trainer(*table(1000, 10), 2, device, hidden=32, layers=2, epochs=1)


def architectures(device="cpu"):
    """Table 3's nine architectures, ten models each, on a table of Adult's shape."""
    warm_up(device)
    peers = list(PEERS)[: None if device == "cpu" else -1]
    data, rows = table(39_000, 71), []
    for hidden, layers in product((32, 64, 128), (1, 2, 3)):
        shape = {"hidden": hidden, "layers": layers, "epochs": 3}
        row = compare(data, device=device, peers=peers, rounds=1, floor=device == "cpu", **shape)
        rows.append({"network": f"{layers} × {hidden}", **row})
    means = {name: np.mean([row[name] for row in rows]) for name in list(rows[0])[1:]}
    rows.append({"network": "mean", **means})
    show(f"Nine architectures on {device} (ms per model and epoch)", map(with_ratios, rows))


def fastest():
    """Table 3's architectures against JAX and `torch.func.vmap`, on one core."""
    import jax_peers

    PEERS.update(jax_peers.PEERS)
    data, rows = table(39_000, 71), []
    for hidden, layers in product((32, 64, 128), (1, 2, 3)):
        shape = {"hidden": hidden, "layers": layers}
        for trainer in (ours, PEERS["vmap"], *jax_peers.PEERS.values()):  # imports and compiling
            trainer(
                *(data if trainer in jax_peers.PEERS.values() else table(1000, 10)),
                10,
                "cpu",
                epochs=1,
                **shape,
            )
        row = compare(
            data, peers=["vmap", *jax_peers.PEERS], rounds=1, floor=True, epochs=3, **shape
        )
        rows.append({"network": f"{layers} × {hidden}", **row})
    means = {name: np.mean([row[name] for row in rows]) for name in list(rows[0])[1:]}
    rows.append({"network": "mean", **means})
    show(
        "Nine architectures against the fastest peers (ms per model and epoch)",
        map(with_ratios, rows),
    )


def sizes(device="cpu"):
    """Ten default models on small and large, narrow and wide tables."""
    warm_up(device)
    peers, rows = list(PEERS)[1 : None if device == "cpu" else -1], []
    for (n, epochs), columns in product(((1_000, 20), (20_000, 4), (500_000, 1)), (10, 60, 300)):
        options = {"hidden": 64, "layers": 2, "epochs": epochs, "rounds": 1 if n > 1e5 else 2}
        row = compare(table(n, columns, seed=1), device=device, peers=peers, **options)
        rows.append(with_ratios({"rows": f"{n:,}", "columns": columns, **row}))
    show(f"Ten default models on {device} (ms per model and epoch)", rows)
    ratios = [row["× fastest peer"] for row in rows]
    print(f"\nGeometric mean {np.exp(np.log(ratios).mean()):.2f}×, least {min(ratios):.2f}×")


def classes(device="cpu"):
    """Ten default models of 2 to 30 classes, against vmap."""
    warm_up(device)
    rows = []
    for (n, epochs), n_classes in product(((2_000, 10), (20_000, 2)), (2, 3, 10, 30)):
        options = {"hidden": 64, "layers": 2, "epochs": epochs}
        row = compare(table(n, 60, 1, n_classes), device=device, peers=["vmap"], **options)
        rows.append(with_ratios({"rows": f"{n:,}", "classes": n_classes, **row}))
    show(f"Ten default models on {device}, by number of classes (ms per model and epoch)", rows)


def single(device="cpu"):
    """One default model against the tight loop."""
    warm_up(device)
    rows = []
    for n, columns, epochs in ((1_000, 10, 20), (39_000, 71, 3), (39_000, 300, 3)):
        shape = {"hidden": 64, "layers": 2, "epochs": epochs}
        row = compare(table(n, columns), 1, device, ["tight loop"], rounds=3, **shape)
        rows.append(with_ratios({"rows": f"{n:,}", "columns": columns, **row}))
    show(f"A single model on {device} (ms per epoch)", rows)


def tuning():
    """One cell of Table 1 (Taiwan, 10 models, 10 trials) against sequential Optuna."""
    import optuna

    from rashomon_lab.datasets import load
    from rashomon_lab.encoding import Encoder
    from rashomon_lab.procedures.tune import search_space
    from rashomon_lab.splits import split_dataset

    X, y, X_test, *_ = split_dataset(load("taiwan"))
    optuna.logging.set_verbosity(optuna.logging.WARNING)

    def sequential():
        encoder = Encoder().fit(X)
        rows, labels, _ = tensors(encoder.transform(X), y, encoder.transform(X_test), "cpu")
        losses = []
        for seed in range(10):
            study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
            for _ in range(10):
                trial = study.ask(search_space("mlp"))
                hidden, layers, rate, decay = trial.params.values()
                shape = (hidden, layers, 50, 5, rate, decay)
                study.tell(trial, fit_torch(loader_batches, rows, labels, seed, *shape)[1])
            losses.append(study.best_value)
        return losses

    def together():
        return train_many(X, y, X_test, procedure="tune").validation_losses

    seconds, losses = race({"train_many": together, "Optuna over DataLoader": sequential}, 1)
    rows = [
        {"trainer": name, "seconds": value, "validation loss": np.mean(losses[name])}
        | {"× train_many's time": value / seconds["train_many"]}
        for name, value in seconds.items()
    ]
    show("One cell of Table 1 on one core", rows)

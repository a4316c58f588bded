"""Run tasks on a Dask cluster through joblib's backend, sending each table to a worker once."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from joblib import Parallel, delayed
from joblib._dask import DaskDistributedBackend

try:
    from distributed import Client, WorkerPlugin, get_worker
except ImportError:
    raise ValueError("A scheduler needs Dask. Install this package's `dask` extra.") from None


class _Tables(WorkerPlugin):
    """The scheduler hands a plugin to every worker, including one that joins or restarts later."""

    def __init__(self, tables: dict[str, Any]) -> None:
        self.tables = tables


class _Backend(DaskDistributedBackend):
    def effective_n_jobs(self, n_jobs: int) -> int:
        # Seeing a single worker, joblib would run the tasks here and not on the cluster.
        return max(2, super().effective_n_jobs(n_jobs))


def connect(scheduler: str) -> Client:
    """A client of the scheduler at this address."""
    try:
        return Client(scheduler, timeout=10)
    except OSError as error:
        raise OSError(f"No Dask scheduler answers at {scheduler}. Is it running?") from error


def run_on_cluster(
    function: Callable[..., Any],
    tasks: Sequence[tuple[str, Any]],
    tables: dict[str, Any],
    scheduler: str,
    **options: Any,
) -> Iterator[Any]:
    """Yield `function(position, work, tables[name])` for each `(name, work)` in `tasks`."""
    plugin = f"rashomon-lab-{uuid.uuid4().hex}"
    with connect(scheduler) as client:
        backend = _Backend(client=client, wait_for_workers_timeout=60)
        calls = (delayed(_call)(function, k, plugin, *task) for k, task in enumerate(tasks))
        try:
            with suppress(OSError):  # a worker died just now; its successor gets the tables
                client.register_plugin(_Tables({x: tables[x] for x, _ in tasks}), name=plugin)
            yield from Parallel(n_jobs=-1, backend=backend, pre_dispatch="all", **options)(calls)
        finally:
            with suppress(OSError):
                client.unregister_worker_plugin(plugin)


def _call(function: Callable[..., Any], position: int, plugin: str, table: str, work: Any) -> Any:
    held: Any = get_worker().plugins[plugin]
    return function(position, work, held.tables[table])

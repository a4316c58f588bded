"""Run tasks on a Dask cluster, sending each table to a worker once.

joblib's Dask backend is not used: it waits for ever on a task that a worker cannot open.
"""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

try:
    from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker
except ImportError:
    raise ValueError("A scheduler needs Dask. Install this package's `dask` extra.") from None


class _Tables(WorkerPlugin):
    """The scheduler hands a plugin to every worker, including one that joins or restarts later."""

    def __init__(self, tables: dict[str, Any]) -> None:
        self.tables = tables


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
    """Yield `function(position, work, tables[name], **options)` for each `(name, work)`."""
    plugin = f"rashomon-lab-{uuid.uuid4().hex}"
    with connect(scheduler) as client:
        try:
            client.wait_for_workers(1, timeout=60)
            _hand_out(client, _Tables({x: tables[x] for x, _ in tasks}), plugin)
            finished = as_completed(
                client.submit(_call, partial(function, k, work, **options), plugin, x, pure=False)
                for k, (x, work) in enumerate(tasks)
            )
            yield from (future.result() for future in finished)
        except KilledWorker as error:
            raise ChildProcessError(
                "The cluster's workers died on one task, most likely for lack of memory. "
                "Give each more, or try fewer rows or columns."
            ) from error
        finally:
            with suppress(OSError, ValueError, KeyError):  # not every worker may have got them
                client.unregister_worker_plugin(plugin)


def _hand_out(client: Client, tables: _Tables, name: str) -> None:
    try:
        client.register_plugin(tables, name=name)
    except OSError:
        pass  # a worker died just now; its successor gets the tables
    except Exception as error:  # Dask passes on only the text of a worker's error
        raise ValueError(
            f"The cluster's workers cannot open the table: {error}. "
            "Install the same packages on every machine, Rashomon Lab among them."
        ) from error


def _call(task: Callable[[Any], Any], plugin: str, table: str) -> Any:
    held: Any = get_worker().plugins[plugin]
    return task(held.tables[table])

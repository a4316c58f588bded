"""Send work to a worker, which takes it only if its copy of a user's code is the same as ours.

A notebook's functions and classes travel whole, but a module's travel by name. The worker's copy
of that module may be older or newer than ours, and its results would then be kept under the wrong
fingerprint. So the worker computes the fingerprint again before it trains.
"""

import pickle
from typing import Any

import cloudpickle

from rashomon_lab._support.fingerprint import fingerprint

_checked: set[tuple[str, str]] = set()  # once is enough, as the code may then change its own state


class NotShippable(ValueError):
    """A worker cannot run a user's code as this process holds it. The message is the cause."""


def packed(work: Any, code: list[tuple[Any, str]]) -> bytes:
    """A pickle of `work`, and of each piece of a user's `code` in it with its fingerprint.

    Open it only in the task, where a failure can be reported.
    """
    try:
        return cloudpickle.dumps((work, code))
    except Exception as error:  # pickle may refuse in any way
        raise NotShippable(_cause(error)) from error


def unpacked(parcel: bytes, run: str = "") -> Any:
    """The work in a parcel. Its code is checked once in each process and `run`."""
    try:
        work, code = pickle.loads(parcel)
        found = {sent: fingerprint(part) for part, sent in code if (run, sent) not in _checked}
    except Exception as error:  # importing a user's module runs it
        raise NotShippable(_cause(error)) from error
    if any(sent != own for sent, own in found.items()):
        raise NotShippable("their copy of it, or of a variable or library that it uses, differs")
    _checked.update((run, sent) for sent in found)
    return work


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".partition("\n")[0].partition(" on <")[0][:100]

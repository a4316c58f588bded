"""Send a user's code to a worker as it is now, and not as a name for the worker to import.

A worker may lack the user's module, or hold an older copy, whose results would then be kept under
the fingerprint of the new one.
"""

import io
import pickle
import sys
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from rashomon_lab._support.fingerprint import release


def packed(value: Any) -> bytes:
    """A pickle of `value` that holds the code which it takes from a user's own modules.

    Open it only in the task. Dask's scheduler would pickle an object again, by name.
    """
    before, content = cloudpickle.list_registry_pickle_by_value(), io.BytesIO()
    try:
        _Pickler(content).dump(value)
        return content.getvalue()
    except (TypeError, pickle.PicklingError):
        pass  # the code holds a lock, say, so only its name can travel
    finally:
        for name in cloudpickle.list_registry_pickle_by_value() - before:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])
    return cloudpickle.dumps(value)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType | ModuleType):
            name = value.__name__ if isinstance(value, ModuleType) else value.__module__
            if name in sys.modules and not release(name):
                cloudpickle.register_pickle_by_value(sys.modules[name])
        return super().reducer_override(value)

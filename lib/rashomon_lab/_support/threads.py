"""Hold matrix products to one thread, since their rounding depends on the number of threads."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager:
    """A context in which every BLAS library that is loaded uses one thread."""
    return _pools(len(sys.modules)).limit(limits=1, user_api="blas")


@lru_cache(1)
def _pools(n_modules: int) -> ThreadpoolController:
    """Finding the libraries is slow, so it is done again only after an import."""
    return ThreadpoolController()

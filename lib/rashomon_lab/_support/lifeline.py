"""End this process when another one ends, even by `kill -9`."""

import os
import threading
import time
from contextlib import suppress

import psutil


def die_with(pid: int) -> None:
    """Exit, from a background thread, within half a second of process `pid`."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            other = psutil.Process(pid)
            while other.is_running() and other.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

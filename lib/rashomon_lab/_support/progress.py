"""Progress bars that reach whoever is waiting and stay out of a batch run's notebooks."""

import os
import shutil
import sys
from typing import Any

BATCH_KERNEL = "RASHOMON_LAB_PROGRESS"
_LOG_LINE = "{desc}: {n_fmt}/{total_fmt} [{elapsed}<{remaining}]\n"


def bar(total: int | None, description: str, **options: Any) -> Any:
    """A tqdm bar that appears after two seconds and removes itself when closed.

    In a batch run's kernel it is drawn on the runner's terminal. A log file gets its first
    line after 15 seconds, and then one a minute.
    """
    from tqdm import tqdm

    style: dict[str, Any] = {"total": total, "desc": description, "leave": False, "delay": 2}
    if "ipykernel" in sys.modules and BATCH_KERNEL not in os.environ:
        from tqdm import auto

        return auto.tqdm(**style | options)
    style |= {"file": sys.__stderr__, "ncols": shutil.get_terminal_size().columns - 1, "nrows": 20}
    if sys.__stderr__ and sys.__stderr__.isatty():
        return tqdm(**style | options)
    style |= {"bar_format": _LOG_LINE, "delay": 15, "mininterval": 60, "maxinterval": 600}
    log = tqdm(**style | {"smoothing": 0} | options)
    log.last_print_t -= 60  # so that the first estimate need not wait its minute
    return log

"""Execute one notebook in a fresh kernel of this very Python."""

import os
import signal
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbconvert.filters import strip_ansi
from nbformat import NotebookNode
from nbformat.v4 import new_output

from rashomon_lab._support.progress import BATCH_KERNEL

_ENVIRONMENT = {
    BATCH_KERNEL: "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "PYDEVD_DISABLE_FILE_VALIDATION": "1",  # an old ipykernel's notice about its debugger
    "PYTHONWARNINGS": "ignore:resource_tracker",  # joblib's notice that it cleaned up after us
}


class ThisPython(AsyncKernelManager):
    """Ignores the installed kernelspecs, where "python3" may be any interpreter."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.transport_encryption = "auto"

    @property
    def kernel_spec(self) -> KernelSpec:
        kernel = [sys.executable, "-P", "-m", "rashomon_lab.batch.kernel", str(os.getpid())]
        # Uncaptured, the kernel's own stderr is the runner's, so progress bars reach the terminal.
        uncaptured = "--IPKernelApp.capture_fd_output=False"
        return KernelSpec(
            argv=[*kernel, "-f", "{connection_file}", uncaptured],
            env=_ENVIRONMENT,
            language="python",
            metadata={"supported_encryption": "curve"},
        )

    async def shutdown_kernel(self, now: bool = False, restart: bool = False) -> None:  # type: ignore[override]
        """End the kernel and its workers outright. Interrupted, each would print a traceback."""
        await self.signal_kernel(signal.SIGTERM)
        await super().shutdown_kernel(now, restart)


def execute(path: Path, parameters: Mapping[str, Any]) -> tuple[NotebookNode, str | None]:
    """Return the executed notebook and, if it failed, the cell and the error in words."""
    with tempfile.TemporaryDirectory() as folder:
        source, executed = Path(folder, "source.ipynb"), Path(folder, "executed.ipynb")
        source.write_bytes(path.read_bytes())  # papermill reads braces in a path as a template
        died = False
        try:
            papermill.execute_notebook(
                source,
                executed,
                dict(parameters),
                kernel_name="python3",
                language="python",
                kernel_manager_class=ThisPython,
                progress_bar=False,
                start_timeout=300,
            )
        except papermill.PapermillExecutionError:
            pass  # the notebook holds the error
        except DeadKernelError:
            died = True
        notebook = nbformat.read(executed, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    if died:
        cause = "The kernel died. If memory ran out, try fewer --jobs."
        last = [cell for cell in code if cell.metadata.papermill.start_time][-1]
        last.outputs.append(new_output("error", ename="Crash", evalue=cause, traceback=[cause]))
    for number, cell in enumerate(code, 1):
        for error in (output for output in cell.outputs if output.output_type == "error"):
            quoted = "\n".join(f"  | {line}" for line in cell.source.splitlines())
            cause = strip_ansi(f"{error.ename}: {error.evalue}")
            return notebook, f"failed in cell In [{number}]:\n{quoted}\n{cause}"
    return notebook, None

"""Bring `.venv` up to date with the lock file. Uses the standard library alone, on any platform."""

from __future__ import annotations  # so that an old Python gets as far as being told so

import hashlib
import os
import shutil
import subprocess
import sys
import threading
import urllib.request
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LOCK = ROOT / "requirements.lock"
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
STATE = VENV / "install-state"  # CREATING, or the fingerprint of the last finished install
CREATING = "creating"
TORCH_INDEX = os.environ.get("RASHOMON_LAB_TORCH_INDEX", "https://download.pytorch.org/whl/cpu")
PATIENCE = 5  # seconds for that index to answer


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(*command: str | Path) -> bool:
    """Children inherit the lock on `.venv`, so one that outlives this script still holds it."""
    return subprocess.call(command, stdout=sys.stderr, close_fds=False) == 0


def pip(*arguments: str | Path) -> bool:
    return run(PYTHON, "-I", "-m", "pip", "install", "--disable-pip-version-check", *arguments)


def answers(url: str) -> bool:
    """Asks from a thread, because a socket's timeout does not cover looking up a name."""
    answered = threading.Event()

    def ask() -> None:
        with suppress(Exception), urllib.request.urlopen(url, timeout=PATIENCE):
            answered.set()

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(PATIENCE)
    return answered.is_set()


def locked_torch() -> str:
    pins = LOCK.read_text(encoding="utf-8").split()
    return next(pin for pin in pins if pin.startswith("torch=="))


def install_cpu_torch() -> None:
    """On Linux the default build of torch brings gigabytes of CUDA, which only a GPU can use."""
    if sys.platform != "linux" or shutil.which("nvidia-smi") or not TORCH_INDEX:
        return
    source = ["--no-deps", "--retries", "1", "--index-url", TORCH_INDEX]
    if not (answers(f"{TORCH_INDEX.rstrip('/')}/torch/") and pip(*source, locked_torch())):
        say("torch's CPU index is out of reach, so pip takes its default build, maybe a large one.")


def wait_for_other_installs() -> None:
    if sys.platform == "win32":
        return
    import fcntl

    descriptor = os.open(VENV, os.O_RDONLY)
    os.set_inheritable(descriptor, True)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        say("Waiting for another installation into .venv to end.")
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError:  # some network file systems have no locks
        pass


def main() -> None:
    if not (3, 11) <= sys.version_info[:2] <= (3, 14):
        sys.exit(
            f"Python 3.11 to 3.14 is needed, but this is {sys.version.split()[0]}.\n"
            "Run this script with a supported one, or use environment.yml (docs/install.md)."
        )
    VENV.mkdir(exist_ok=True)
    wait_for_other_installs()
    inputs = LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    fingerprint = hashlib.sha256(inputs).hexdigest()
    state = STATE.read_text(encoding="utf-8") if STATE.exists() else ""
    if state == fingerprint and PYTHON.exists():
        return
    say("Installing the locked packages into .venv. This takes a few minutes, once.")
    # Only an environment that never worked, or whose Python is gone, is emptied.
    if state == CREATING or not PYTHON.exists():
        STATE.write_text(CREATING, encoding="utf-8")
        for folder in ("bin", "Scripts", "lib", "share"):
            shutil.rmtree(VENV / folder, ignore_errors=True)
        base = getattr(sys, "_base_executable", sys.executable)
        if not run(base, "-m", "venv", VENV):
            sys.exit("Could not create .venv. On Debian and Ubuntu, install python3-venv.")
    install_cpu_torch()
    if not (pip("-r", LOCK) and pip("--no-deps", "--no-build-isolation", "-e", ROOT)):
        sys.exit(
            "The installation failed, for the reason above. Run the same command to try again.\n"
            "If a package has no build for this machine, use environment.yml (docs/install.md)."
        )
    STATE.write_text(fingerprint, encoding="utf-8")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)

"""The `rashomon-lab` command. Each other module of this package is one subcommand, or a few.

Such a module defines `register(commands)`, which adds its parsers and gives each a `handler`: a
function of the parsed arguments that returns an exit status or None. A handler imports what it
needs when called, so that `--help` stays instant, and refuses bad input by raising ValueError.
"""

import argparse
import io
import pkgutil
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn, TypeAlias

from rashomon_lab import __version__

Commands: TypeAlias = "argparse._SubParsersAction[Parser]"
_NO_MEMORY = re.compile("bad_alloc|(not|n.t) allocate memory")  # in LightGBM's and torch's words


class Parser(argparse.ArgumentParser):
    """Refuses in two lines, where argparse would print the whole usage."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\nSee `{self.prog} --help`.\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand. The status is 0 on success, 1 on failure and 2 for refused input."""
    parser = Parser(
        prog="rashomon-lab",
        description="Measure and reduce the share of a classifier's decisions that depend on luck.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}").register(commands)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name need not fit the terminal's encoding
        sys.stdout.reconfigure(errors="replace")
    try:
        return arguments.handler(arguments) or 0
    except Exception as error:
        said = " ".join([str(error), *getattr(error, "__notes__", ())])
        no_memory = isinstance(error, MemoryError) or _NO_MEMORY.search(said)
        if no_memory:
            said = "There is not enough memory. Try fewer rows, columns, models or --jobs."
        elif not isinstance(error, ValueError | OSError):
            raise
        print(f"rashomon-lab {arguments.command}: {said}", file=sys.stderr)
        return 1 if no_memory or isinstance(error, ChildProcessError) else 2
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        return 130

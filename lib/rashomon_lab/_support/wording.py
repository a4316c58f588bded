"""Answer a misspelt name with the names that were probably meant."""

import difflib
from collections.abc import Callable, Iterable

_MOST = 25


def suggest(name: str, choices: Iterable[str], fold: Callable[[str], str] = str.casefold) -> str:
    """A sentence that offers the `choices` nearest to `name`, or else lists them.

    Names are compared as `fold` gives them. A choice that holds `name` counts as near.
    """
    known, wanted = {fold(choice): choice for choice in choices if choice}, fold(name)
    near = difflib.get_close_matches(wanted, known, n=1)
    near += [key for key in known if len(wanted) > 1 and wanted in key and key not in near]
    if near:
        return f"Did you mean {' or '.join(repr(known[key]) for key in near[:3])}?"
    more = f" and {len(known) - _MOST:,} more" if len(known) > _MOST else ""
    return f"Choose from {', '.join(map(repr, list(known.values())[:_MOST]))}{more}."

"""Seal a JSON object with a checksum, which shows accidents and is no signature.

It covers the content and not the layout, so a file survives changed line ends.
"""

import hashlib
import json
from typing import Any


def sealed(content: dict[str, Any]) -> dict[str, Any]:
    """`content` with the SHA-256 of all its other entries under "checksum"."""
    return content | {"checksum": hashlib.sha256(_text(content).encode()).hexdigest()}


def intact(content: Any) -> bool:
    """Whether `content` is an object that is as it was sealed."""
    if not isinstance(content, dict):
        return False
    of_format_1 = hashlib.sha256(repr(_text(content)).encode()).hexdigest()[:24]  # of records
    return content.get("checksum") in (sealed(content)["checksum"], of_format_1)


def _text(content: dict[str, Any]) -> str:
    rest = {name: value for name, value in content.items() if name != "checksum"}
    return json.dumps(rest, sort_keys=True)

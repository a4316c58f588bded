"""The largest table that an audit takes."""

MAX_ROWS = 5_000_000
MAX_COLUMNS = 2_000
MAX_BYTES = 4_000_000_000


class Refusal(ValueError):
    """Our own word on a file, as against a library's complaint that it is broken."""


def check_size(rows: int = 0, columns: int = 0, size: int = 0, once: str = "decompressed") -> None:
    """Refuse a table with too many rows or columns, or whose `size` in bytes is too large."""
    if rows > MAX_ROWS:
        raise Refusal(f"The table has more than {MAX_ROWS:,} rows. Audit a random sample.")
    if columns > MAX_COLUMNS:
        raise Refusal(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save it with only the columns that your model would use."
        )
    if size > MAX_BYTES:
        raise Refusal(
            f"The table takes more than {MAX_BYTES / 1e9:g} GB once {once}. "
            "Audit a random sample of its rows, or fewer columns."
        )

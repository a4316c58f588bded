"""Take data in memory as pandas, and pair values that come beside it with its rows."""

from typing import Any

import pandas as pd


def as_frame(X: Any) -> Any:
    """A polars frame, a pyarrow table or the like as a pandas DataFrame. Anything else as it is."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X
    if hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"):
        import pyarrow as pa

        return pa.table(X).to_pandas(date_as_object=False)
    return X


def aligned(values: Any, index: Any, name: str) -> Any:
    """`values` in the order of X's `index`, if they are pandas with its labels in another order.

    Anything else, and anything beside an X with no index (None), is left to go by position.
    """
    if not isinstance(values, pd.Series | pd.DataFrame) or not isinstance(index, pd.Index):
        return values
    own = values.index
    if own.equals(index) or len(own) != len(index) or own.nlevels != index.nlevels:
        return values
    if not (own.isin(index).all() and index.isin(own).all()):
        return values
    # Rows counted from 0 may be labels, or just what `reset_index` or `pd.Series(array)` left.
    counted = pd.RangeIndex(len(own))
    if not index.is_unique or own.equals(counted) or index.equals(counted):
        raise ValueError(
            f"`{name}` has the index of X in another order, so it could be paired with the rows in "
            f"two ways. Pass `{name}.loc[X.index]` to go by label, or `{name}.to_numpy()` to go by "
            "position."
        )
    return values.reindex(index)

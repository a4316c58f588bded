"""Read a user's table as they saved it, and refuse what could be read in two ways.

A file passes through these steps, and `table` puts them together:

1. `sources` tells its format. `delimited`, `workbooks` and `typed` open it.
2. `layout` finds the header and rows, `packing` gathers them, and `summaries` takes out totals.
3. `roles` finds the columns that options name, and `labels` reads the target.
4. `columns` gives the rest their kinds, with `numbers`, `dates`, `conventions` and `levels`.
5. `screening` finds columns that would mislead a model, and `people` and `joining` find the rows
   that must stay together.

What step 4 learns is kept as `rules`, in a `schema` that reads later rows in the same way.
"""

from rashomon_lab.reading.frames import aligned, as_frame
from rashomon_lab.reading.schema import Schema
from rashomon_lab.reading.table import Table, read_frame, read_new_rows, read_table

__all__ = ["Schema", "Table", "aligned", "as_frame", "read_frame", "read_new_rows", "read_table"]

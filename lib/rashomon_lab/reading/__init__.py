"""Read a user's table as they saved it, and refuse what could be read in two ways.

`sources` opens the file and `layout` finds the table in it. `numbers`, `dates`, `columns` and
`labels` give the cells their meaning, `screening` finds the columns and rows that would mislead a
model, and `table` puts it all together.
"""

from rashomon_lab.reading.frames import aligned, as_frame
from rashomon_lab.reading.schema import Schema
from rashomon_lab.reading.table import Table, read_new_rows, read_table

__all__ = ["Schema", "Table", "aligned", "as_frame", "read_new_rows", "read_table"]

"""Read the formats that store columns with their types, each through its library."""

import json
import re
from pathlib import Path

import pandas as pd

from rashomon_lab.reading import limits


def arrow(path: Path, kind: str) -> pd.DataFrame:
    """A "parquet" or "feather" file, or a folder of Parquet files with its partitions."""
    import pyarrow as pa
    from pyarrow import dataset

    files = dataset.dataset(path, format=kind, partitioning="hive" if path.is_dir() else None)
    rows, columns = files.count_rows(), len(files.schema)
    limits.check_size(rows, columns, 4 * rows * columns, "encoded")
    batches, size = [], 0
    for batch in files.to_batches(batch_size=8192, use_threads=False):
        size += batch.nbytes
        limits.check_size(size=size)
        batches.append(batch)
    table = pa.Table.from_batches(batches, files.schema)
    del batches
    # Without the metadata a saved index stays a column; as objects, long ids keep every digit.
    frame = table.to_pandas(
        ignore_metadata=True,
        date_as_object=False,
        integer_object_nulls=True,
        split_blocks=True,
        self_destruct=True,
    )
    for column in (files.schema.pandas_metadata or {}).get("columns", ()):
        name = column["field_name"]  # Parquet itself remembers only the categories that are text
        if column["pandas_type"] == "categorical" and name in frame:
            frame[name] = pd.Categorical(frame[name], ordered=column["metadata"]["ordered"])
    return frame


def stata(path: Path) -> pd.DataFrame:
    """Labelled codes are categories, unless labels such as "refused" stand among plain numbers."""
    frame = pd.read_stata(path, order_categoricals=False)
    for name, cells in frame.select_dtypes("category").items():
        if not all(isinstance(level, str) for level in cells.cat.categories):
            frame[name] = cells.astype(object)
    return frame


def sas(path: Path, kind: str, encoding: str | None) -> pd.DataFrame:
    """A "sas7bdat" or "xport" file."""
    own = "infer" if kind == "sas7bdat" else "windows-1252"
    frame = pd.read_sas(path, format=kind, encoding=encoding or own)
    return frame.replace(16.0**-65, 0.0)  # what pandas makes of a zero in a transport file


def from_json(text: str) -> pd.DataFrame:
    """A list of records, a record on each line, an object of columns, or one with "data"."""
    if re.match(r"\s*\{.*\}\s*\n\s*\{", text):
        return pd.json_normalize([json.loads(line) for line in text.split("\n") if line.strip()])
    content, names = json.loads(text), None
    if isinstance(content, dict):
        lists = [key for key, value in content.items() if isinstance(value, list)]
        nested = [key for key in lists if content[key] and isinstance(content[key][0], dict | list)]
        if len(nested) != 1:
            by_row = all(key.isdigit() for key in content)
            return pd.DataFrame.from_dict(content, "index" if by_row else "columns")
        content, names = content[nested[0]], content.get("columns")
    if content and isinstance(content[0], list):
        return (
            pd.DataFrame(content, columns=names)
            if names
            else pd.DataFrame(content[1:], None, content[0])
        )
    return pd.json_normalize(content)

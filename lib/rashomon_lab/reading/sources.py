"""Tell a file's format by its first bytes, whatever its name says, and get its table's cells."""

import bz2
import codecs
import csv
import gzip
import lzma
import os
import re
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rashomon_lab.reading import delimited, limits, typed, workbooks
from rashomon_lab.reading.grids import Cells, Grid
from rashomon_lab.reading.layout import find_table
from rashomon_lab.reading.text import as_text, distinct_names, quoted, tidy

_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_NOT_READ = {
    "an SPSS file": rb"\$FL[23]",
    "an R data file": rb"RD[AX]\d\n|X\n\0",
    "a SAS transport file of version 8": rb"HEADER RECORD\*+LIBV8",
    "a PDF": rb"%PDF",
    "an SQLite database": rb"SQLite format",
    "an Access database": rb"\0\x01\0\0Standard",
    "an HDF5 file": rb"\x89HDF",
    "a MATLAB file": rb"MATLAB \d",
    "a NumPy file": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an ORC or Avro file": rb"ORC[^\w,; ]|Obj\x01",
    "an ARFF file": rb"(?i)(%.*\n|\s)*@relation",
    "an HTML or XML file": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table|head|meta|style)",
    "an image": rb"\x89PNG|\xff\xd8\xff",
    "a zstd, 7z or rar archive": rb"\(\xb5/\xfd|7z\xbc\xaf|Rar!",
    "an archive of a file that is not text": rb"PK\x03\x04|PAR1|(?s:.{257})ustar",
}
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*[\[{]|\{\s*")')
_CURE = "Save the table as CSV, xlsx or Parquet."


def read_cells(
    source: Any,
    wanted: Sequence[str],
    as_written: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> Cells:
    """The table in a file, a DataFrame or an array, under distinct names.

    The `wanted` names show which line is the header. Columns named in `as_written` stay text.
    """
    if not isinstance(source, str | os.PathLike):
        return _named(_whole(source, "data in memory"))
    path = Path(source)
    if not path.exists():
        raise ValueError(f"There is no file {str(path)!r}. Check its name and folder.")
    try:
        codecs.lookup(encoding or "utf-8")
    except LookupError:
        raise ValueError(
            f"There is no encoding {encoding!r} (--encoding). Give a name such as utf-8, cp1251 "
            "or shift_jis."
        ) from None
    try:
        opened = _open(path, encoding)
        is_found = isinstance(opened, Cells)
        return _named(opened if is_found else find_table(opened, wanted, as_written, sheet))  # type: ignore[arg-type]
    except UnicodeError:
        raise ValueError(
            f"{path.name} is not text in {encoding or 'UTF-8 or Windows-1252'}. Name its encoding "
            "with --encoding, or save it as UTF-8."
        ) from None
    except csv.Error as error:
        raise ValueError(str(error)) from None
    except (limits.Refusal, MemoryError, ImportError, PermissionError):
        raise
    except Exception as error:  # each library has its own errors for a broken file
        reason = str(error).partition("\n")[0][:200]
        raise ValueError(
            f"{path.name} is damaged, incomplete or locked ({reason}). Export it again."
        ) from error


def _open(path: Path, encoding: str | None) -> Cells | list[Grid]:
    if path.is_dir():
        if not any(path.rglob("*.parquet")):
            raise limits.Refusal(f"{path.name} is a folder with no Parquet files. Name one file.")
        return _whole(typed.arrow(path, "parquet"), "a folder of Parquet files")
    with path.open("rb") as file:
        start = file.read(32)
    if start.startswith((b"PAR1", b"ARROW1")):
        kind = "parquet" if start.startswith(b"PAR1") else "feather"
        return _whole(typed.arrow(path, kind), kind.title())
    limits.check_size(size=path.stat().st_size)
    if re.match(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", start):
        return _whole(typed.stata(path), "Stata")
    if start.startswith((bytes(12) + b"\xc2\xea\x81\x60", b"HEADER RECORD*******LIBRARY")):
        frame = typed.sas(path, "xport" if start[0] else "sas7bdat", encoding)
        return _whole(frame, "SAS")._replace(takes="encoding")
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return workbooks.other(path)
    if start.startswith(b"PK\x03\x04"):
        return _archive(path, encoding)
    opener = next((o for magic, o in _COMPRESSED.items() if start.startswith(magic)), open)
    return _text(path, partial(opener, path, "rb"), encoding)


def _archive(path: Path, encoding: str | None) -> Cells | list[Grid]:
    with zipfile.ZipFile(path) as archive:
        limits.check_size(size=sum(member.file_size for member in archive.infolist()))
        names = [n for n in archive.namelist() if not re.search(r"/$|^__MACOSX|\.DS_Store$", n)]
        if "xl/workbook.xml" in names:
            return workbooks.xlsx(path)
        if "content.xml" in names or "xl/workbook.bin" in names:
            return workbooks.other(path)
        if "[Content_Types].xml" in names:
            raise limits.Refusal(f"{path.name} is a Word or PowerPoint file. {_CURE}")
        if len(names) != 1 or archive.getinfo(names[0]).flag_bits & 1:
            raise limits.Refusal(
                f"{path.name} holds {quoted(names)}, not one unlocked CSV file. "
                "Unpack the table that you want, or save it as CSV or xlsx."
            )
    return _text(path, lambda: zipfile.ZipFile(path).open(names[0]), encoding)


def _text(path: Path, opened: delimited.Opener, encoding: str | None) -> Cells | list[Grid]:
    with opened() as stream:
        start = stream.read(2**14)
    for name, pattern in _NOT_READ.items():
        if re.match(pattern, start):
            raise limits.Refusal(f"{path.name} is {name}, a format that is not read. {_CURE}")
    if start.count(0) > len(start) / 500 + 1 and not (
        encoding or start.startswith((b"\xff\xfe", b"\xfe\xff"))
    ):
        raise limits.Refusal(
            f"{path.name} is in a binary format that is not read. {_CURE} If it is text, name its "
            "encoding with --encoding."
        )
    encoding = delimited.measure(opened, encoding)
    if _JSON.match(start):
        frame = typed.from_json("".join(delimited.lines(opened, encoding)))
        return _whole(frame, "JSON")._replace(takes="encoding")
    return delimited.grids(opened, encoding)


def _whole(source: Any, description: str) -> Cells:
    """A table that needs no finding, with its rows counted from 1."""
    if not isinstance(source, pd.DataFrame):
        if np.ndim(source) != 2 or hasattr(source, "toarray"):
            raise ValueError(
                f"`X` is a {type(source).__name__} of shape {np.shape(source)}. "
                "Pass a DataFrame or a dense array of shape (n_samples, n_features)."
            )
        source = pd.DataFrame(source).infer_objects().add_prefix("x")
    limits.check_size(*source.shape)
    frame = source.set_axis(pd.RangeIndex(1, len(source) + 1, name="row"))
    frame.attrs = {}
    return Cells(frame, [tidy(str(name)) for name in source.columns], [], description)


def _named(cells: Cells) -> Cells:
    """The cells under distinct names, without the columns that have no name and no values."""
    frame = cells.frame
    if frame.shape[1] == 0:
        return cells
    kept = [k for k, name in enumerate(cells.header) if name or _has_values(frame.iloc[:, k])]
    frame = frame.iloc[:, kept] if len(kept) < frame.shape[1] else frame
    frame.columns = pd.Index(distinct_names([cells.header[place] for place in kept]))
    return cells._replace(frame=frame)


def _has_values(cells: pd.Series) -> bool:
    return bool(as_text(cells.dropna().drop_duplicates()).ne("").any())

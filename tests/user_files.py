"""A made-up table of loans, and ways to save it as people do."""

import zipfile

import numpy as np
import pandas as pd


def loans(n=200, seed=0, shift=0.0):
    """Clean columns of every kind. `shift` moves the logit, to make one class rare."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "income": rng.lognormal(9, 1, n).round(2),
            "balance": rng.integers(-900, 90_000, n),
            "share": rng.integers(0, 1000, n) / 1000,
            "city": rng.choice(["São Paulo", "Köln", "New York", "Côte d'Or"], n),
            "joined": pd.Timestamp("2019-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
        }
    )
    logit = (frame.age - 50) / 12 + 3 * (frame.share - 0.5) + (frame.city == "Köln") + shift
    frame["default"] = np.where(rng.random(n) < 1 / (1 + np.exp(-logit)), "yes", "no")
    return frame


def saved(folder, content, name="loans.csv", **options):
    """The path of a frame saved as CSV, or of text or bytes saved as they are."""
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(**{"index": False, "lineterminator": "\n", **options})
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def saved_as_ods(folder, frame, merged=0):
    """The least that makes an OpenDocument spreadsheet, since pandas needs a package for one."""

    def cell(value):
        if isinstance(value, int | float):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        text = f"<text:p>{value}</text:p>"
        return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'

    rows = ["".join(map(cell, row)) for row in (frame.columns, *frame.itertuples(index=False))]
    if merged:  # the first column of the first rows
        rows[1] = rows[1].replace("-cell ", f'-cell table:number-rows-spanned="{merged}" ', 1)
        for k in range(2, merged + 1):
            rows[k] = rows[k].replace(cell(frame.iloc[0, 0]), "<table:covered-table-cell/>", 1)
    xml = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("table", "office", "text")
    )
    with zipfile.ZipFile(folder / "loans.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr(
            "content.xml", f'<table:table {spaces} table:name="Loans">{xml}</table:table>'
        )
    return folder / "loans.ods"

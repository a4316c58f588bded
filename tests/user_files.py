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


def saved_as_ods(folder, frame):
    """The least that makes an OpenDocument spreadsheet, since pandas needs a package for one."""

    def cell(value):
        if isinstance(value, int | float):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        text = f"<text:p>{value}</text:p>"
        return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'

    rows = [frame.columns, *frame.itertuples(index=False)]
    xml = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(folder / "loans.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Loans">{xml}</table:table>')
    return folder / "loans.ods"

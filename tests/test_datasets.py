"""Loaders against the published counts, and downloads against a local server of made-up rows."""

import hashlib
import http.server
import io
import shutil
import ssl
import subprocess
import threading
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rashomon_lab import datasets
from rashomon_lab.datasets import DataError, catalog, download

BANK_CSV = (
    b'"age";"job";"day";"month";"duration";"y"\n'
    b'20;"juggler";1;"may";10;"no"\n45;"poet";2;"jun";20;"yes"\n70;"poet";3;"may";30;"no"\n'
)


def zipped(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def bank_archive(csv=BANK_CSV):
    return zipped("bank.zip", zipped("bank-full.csv", csv))


def put(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)


def acs_codes(n_rows):
    names = ["AGEP", "COW", "SCHL", "MAR", "OCCP", "POBP", "RELP", "WKHP", "SEX", "RAC1P"]
    return pd.DataFrame(dict.fromkeys(names, np.ones(n_rows)))


def width(X):
    return sum(min(c.nunique(), 15) - 1 if c.dtype == "category" else 1 for _, c in X.items())


@pytest.fixture
def downloads(server, monkeypatch, tmp_path):
    monkeypatch.setenv("RASHOMON_LAB_MIRROR", server.url)
    monkeypatch.setenv("RASHOMON_LAB_DOWNLOADS", str(tmp_path / "downloads"))
    monkeypatch.setattr(catalog, "BANK_SHA256", hashlib.sha256(BANK_CSV).hexdigest())
    monkeypatch.setattr(download, "PAUSES", (0, 0))
    return tmp_path / "downloads"


@pytest.fixture
def whole(monkeypatch):
    """Says how many rows a whole file of a dataset has, so that made-up rows can be one."""

    def has(name, rows):
        entry = catalog.CATALOG[name]
        sources = [replace(source, rows=rows) for source in entry.sources]
        monkeypatch.setitem(catalog.CATALOG, name, replace(entry, sources=sources))

    return has


@pytest.mark.parametrize(
    ("name", "n_rows", "positives", "columns", "digest"),
    [
        ("taiwan", 30_000, 6_636, 30, "f8f48063cc0ae6cf"),
        ("adult", 48_842, 11_687, 70, "687c614242f5080b"),
        ("adult_misread", 48_842, 7_841, 70, "6b6a8b84a9187eae"),
    ],
)
def test_bundled_data_is_what_the_records_were_made_from(name, n_rows, positives, columns, digest):
    data = datasets.load(name)
    assert (len(data.X), sum(data.y), width(data.X)) == (n_rows, positives, columns)
    assert data.hash == digest
    assert data.groups.notna().all(axis=None) and len(data.groups) == n_rows


@pytest.mark.parametrize(
    ("name", "label", "n_rows", "columns", "digest"),
    [
        ("bank", "Bank", 45_211, 29, "60676e26a36f006e"),
        ("bank_duration", "Bank with duration", 45_211, 30, "7498936ee5fdb06e"),
        ("acsincome", "ACSIncome (extract)", 50_000, 78, "c3ce2fc2517f0e40"),
        ("enem", "ENEM (stand-in)", 23_783, 143, "a23b4d77e63cbed5"),
    ],
)
def test_the_data_folder_is_what_the_records_were_made_from(
    data_dir, name, label, n_rows, columns, digest
):
    data = datasets.load(name, data_dir)
    assert (data.label, len(data.X), width(data.X), data.hash) == (label, n_rows, columns, digest)


def test_a_sample_keeps_rows_labels_and_groups_together(tmp_path, whole):
    whole("acsincome", 90)
    table = acs_codes(90).assign(AGEP=np.arange(90), income_over_50k=np.arange(90) % 2)
    put(tmp_path, "acsincome/acsincome_2018_extract.parquet", table.to_parquet())
    assert len(datasets.load("acsincome", tmp_path, sample=None).y) == 90
    data = datasets.load("acsincome", tmp_path, sample=40)
    assert data.X["AGEP"].nunique() == 40
    assert list(data.y) == list(data.X["AGEP"] % 2)
    assert list(data.groups["age"] == "under 25") == list(data.X["AGEP"] < 25)


def test_nothing_downloads_unless_asked(server, downloads):
    put(server.folder, "bank/bank+marketing.zip", bank_archive())
    with pytest.raises(DataError, match=r"not at hand.*--datasets.*bank\+marketing.zip"):
        datasets.load("bank")
    assert datasets.available() == ["taiwan", "adult"]
    assert not server.requests


def test_a_download_is_read_and_then_reused(server, downloads):
    put(server.folder, "bank/bank+marketing.zip", bank_archive())
    data = datasets.load("bank", download=True)
    assert data.X.to_dict("list") == {"age": [20, 45, 70], "job": ["juggler", "poet", "poet"]}
    assert list(data.y) == [0, 1, 0]
    assert list(datasets.load("bank_duration", download=True).X["duration"]) == [10, 20, 30]
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("content", "cut", "cause"),
    [
        (None, False, "404"),
        (bank_archive(), True, "IncompleteRead"),
        (bank_archive()[:-30], False, "damaged|zip|seek"),
        (b"<html>Sign in to the campus network</html>", False, "not a zip"),
        (bank_archive(BANK_CSV.replace(b"45", b"46")), False, "sha256"),
    ],
    ids=["missing", "connection lost", "truncated", "a web page", "other rows"],
)
def test_a_failed_download_keeps_nothing_and_says_what_to_do(
    server, downloads, tmp_path, content, cut, cause
):
    if content:
        put(server.folder, "bank/bank+marketing.zip", content)
    server.cut = cut
    with pytest.raises(DataError, match=rf"\(.*({cause})") as refusal:
        datasets.load("bank", tmp_path, download=True)
    assert str(tmp_path / "bank" / "bank+marketing.zip") in str(refusal.value)
    assert not [path for path in downloads.rglob("*") if path.is_file()]


@pytest.mark.parametrize("how", ["in the middle", "before any answer"])
def test_a_dropped_connection_is_tried_again(server, downloads, monkeypatch, how):
    put(server.folder, "bank/bank+marketing.zip", bank_archive())
    answer, tries = http.server.SimpleHTTPRequestHandler.do_GET, []

    def twice_badly(handler):
        tries.append(handler.path)
        server.cut = len(tries) < 3
        if how == "in the middle" or not server.cut:
            answer(handler)

    monkeypatch.setattr(http.server.SimpleHTTPRequestHandler, "do_GET", twice_badly)
    assert list(datasets.load("bank", download=True).y) == [0, 1, 0] and len(tries) == 3


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_an_unverified_certificate_is_refused_with_the_way_round(downloads, tmp_path, monkeypatch):
    made = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key -out cert"
    subprocess.run(made.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as httpd:
        httpd.socket = context.wrap_socket(httpd.socket, server_side=True)
        threading.Thread(target=httpd.handle_request, daemon=True).start()
        monkeypatch.setenv("RASHOMON_LAB_MIRROR", f"https://127.0.0.1:{httpd.server_port}")
        with pytest.raises(DataError, match="certificate.*In a browser") as refusal:
            datasets.load("enem", tmp_path, download=True)
    assert str(tmp_path / "enem" / "microdados_enem_2018.zip") in str(refusal.value)
    assert "Try again" not in str(refusal.value)


def test_no_cut_down_file_passes_under_a_label(tmp_path, monkeypatch):
    taiwan = pd.read_csv(datasets.BUNDLED / "taiwan/credit_card_default.csv.gz")
    (tmp_path / "taiwan").mkdir()
    taiwan[:500].to_csv(tmp_path / "taiwan/credit_card_default.csv.gz", index=False)
    assert len(datasets.load("taiwan", tmp_path).y) == 30_000
    extract = acs_codes(90).assign(income_over_50k=np.arange(90) % 2)
    put(tmp_path, "acsincome/acsincome_2018_extract.parquet", extract.to_parquet())
    monkeypatch.setattr(datasets, "BUNDLED", tmp_path)
    for name, message in (("taiwan", "500 rows.*30,000"), ("acsincome", "90 rows.*662,172")):
        with pytest.raises(DataError, match=message):
            datasets.load(name)
    pinned_by_hash = ("bank", "bank_duration")
    others = (entry for name, entry in catalog.CATALOG.items() if name not in pinned_by_hash)
    assert all(source.rows for entry in others for source in entry.sources)


def test_official_acsincome_drops_puerto_rico_and_beats_the_extract(server, downloads, whole):
    table = acs_codes(4).assign(ST=[6.0, 72.0, 36.0, 36.0], PINCP=[50_000, 9e4, 50_001, 2e5])
    put(server.folder, "acsincome/dataset_43141.pq", table.to_parquet())
    with pytest.raises(DataError, match="has 4 rows.*1,664,500"):
        datasets.load("acsincome", server.folder)
    whole("acsincome", 4)
    data = datasets.load("acsincome", download=True)
    assert (data.label, list(data.X["ST"]), list(data.y)) == ("ACSIncome", [6, 36, 36], [0, 1, 1])
    put(server.folder, "acsincome/acsincome_2018_extract.parquet", b"never opened")
    assert datasets.load("acsincome", server.folder).hash == data.hash


def test_official_enem_is_filtered_and_cut_at_its_median(server, downloads, whole):
    exams = [f"TP_PRESENCA_{exam}" for exam in ("CN", "CH", "LC", "MT")]
    row = {f"Q{number:03}": "A" for number in range(1, 28)} | dict.fromkeys(exams, 1)
    row |= {"TP_COR_RACA": 3, "TP_SEXO": "F", "SG_UF_PROVA": "SP", "TP_FAIXA_ETARIA": 2}
    row |= {"IN_TREINEIRO": 0, "TP_ST_CONCLUSAO": 1, "NO_MUNICIPIO_PROVA": "São Paulo"}
    dropped = [{"IN_TREINEIRO": 1}, {"TP_ST_CONCLUSAO": 2}, {"TP_COR_RACA": 0}]
    dropped += [{exam: 0} for exam in exams]
    rows = [row | {"NU_NOTA_CH": 900.0} | change for change in dropped]
    rows += [row | {"NU_NOTA_CH": grade} for grade in (600.5, 400.0, 500.0)]
    csv = pd.DataFrame(rows).to_csv(sep=";", index=False).encode("latin-1")
    archive = zipped("DADOS/MICRODADOS_ENEM_2018.csv", csv)
    put(server.folder, "enem/microdados_enem_2018.zip", archive)
    with pytest.raises(DataError, match="has 10 rows.*5,500,000"):
        datasets.load("enem", download=True)
    whole("enem", 10)
    data = datasets.load("enem", download=True)
    assert (data.label, data.X.shape, list(data.y)) == ("ENEM", (3, 28), [1, 0, 0])
    assert data.groups.iloc[0].to_dict() == {"sex": "Female", "race": "Brown", "age": "under 20"}


@pytest.mark.parametrize(
    "file",
    [source.file for name in datasets.NAMES[2:] for source in catalog.CATALOG[name].sources],
)
def test_a_damaged_file_is_named_and_never_replaced(server, downloads, tmp_path, file):
    put(tmp_path, file, b"PK half a file")
    with pytest.raises(DataError, match="damaged") as refusal:
        datasets.load(file.split("/")[0], tmp_path, download=True)
    assert str(tmp_path / file) in str(refusal.value)
    assert not server.requests


def test_a_wrong_name_or_folder_is_refused(tmp_path):
    with pytest.raises(DataError, match="no dataset 'tiawan'.*taiwan"):
        datasets.load("tiawan")
    with pytest.raises(DataError, match="does not exist"):
        datasets.available(tmp_path / "absent")

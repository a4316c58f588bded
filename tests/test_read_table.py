"""However a table was saved, it is read as the clean one, or refused with the cause and cure."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from user_files import loans, saved

from rashomon_lab.reading import limits, read_new_rows, read_table

CLEAN = loans()
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
LINES = TEXT.splitlines()
DAYS = (CLEAN.joined - pd.Timestamp("1970-01-01")).dt.days
TOTALS = f"{CLEAN.age.sum()},{CLEAN.income.sum():.2f},{CLEAN.balance.sum()},{CLEAN.share.sum()}"


def assert_clean(table):
    """The oracle is the frame that was saved, not another reading of it."""
    expected = CLEAN.assign(joined=DAYS).drop(columns="default")
    assert table.features.shape == expected.shape
    for (_, got), (name, values) in zip(table.features.items(), expected.items(), strict=True):
        assert got.tolist() == values.tolist(), name
    assert table.labels.tolist() == (CLEAN.default == "yes").tolist()
    assert table.dropped == {}


def written(frame=CLEAN, sep=",", **columns):
    changed = {name: frame[name].map(spell) for name, spell in columns.items()}
    return frame.assign(**changed).to_csv(index=False, sep=sep, lineterminator="\n")


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def lines(*parts):
    return "\n".join(line for part in parts for line in np.atleast_1d(part)) + "\n"


SAME = {
    "clean": TEXT,
    "gzip": gzip.compress(TEXT.encode()),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    **{name: TEXT.encode(name) for name in ("utf-8-sig", "utf-16", "windows-1252")},
    "big-endian UTF-16 with tabs": ("\ufeff" + written(sep="\t")).encode("utf-16-be"),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "no final line end": TEXT.rstrip(),
    **{f"separator {sep!r}": written(sep=sep) for sep in ";\t|"},
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "thousands commas": written(income="{:,}".format, balance="{:,}".format),
    "thousands points, settled by another column": written(
        sep=";",
        income=european,
        balance=lambda value: european(value)[:-3],
        share=lambda value: str(value).replace(".", ","),
    ),
    "thousands spaces": written(balance=lambda v: f"{v:,}".replace(",", "\u202f")),
    "Swiss thousands": written(income=lambda v: f"CHF {v:,}".replace(",", "'")),
    "dollars": written(balance=lambda v: f"{'-' * (v < 0)}${abs(v):,}"),
    "accountants' brackets": written(balance=lambda v: f"({-v:,} €)" if v < 0 else f"{v:,} €"),
    "percent": written(share=lambda v: f"{100 * v:.1f}%"),
    "exponents": written(income="{:.8E}".format),
    "titles": lines("Loans, by city", "", "Target,default", 'A 12" list', LINES),
    "padded title": lines("Default,,,,,,", ",,,,,,", LINES),
    "blank rows": lines("", LINES[:9], "", "   ", ",,,,,,", LINES[9:], ""),
    "blank columns": lines([f",{line.replace(',', ',,', 1)}" for line in LINES]),
    "trailing separator": lines([f"{line}," for line in LINES]),
    "trailing separator on the rows": lines(LINES[0], [f"{line}," for line in LINES[1:]]),
    "trailing separator on the header": lines(f"{LINES[0]},", LINES[1:]),
    "totals": lines(LINES, "Total,1,2,,,,"),
    "short totals and a note": lines(LINES, "Grand total:,200", "", "Source: our books"),
    "totals and means": lines(LINES, "Gesamtergebnis,1,2,,,,", "Mittelwert,3,4,,,,0.2"),
    "totals with no name": lines(LINES, f"{TOTALS},,,"),
    "totals in another language": lines(LINES, f"{TOTALS},Yhteensä,,200"),
    "a source": lines(LINES, "Source: our records"),
    "a note with commas": lines(LINES, "", "Source: survey, 2024", "(200 rows)"),
    "a key": lines(LINES, "", "Code,Meaning", "1,late", "0,paid"),
    "JSON by row": CLEAN.to_json(orient="index", date_format="iso"),
    "a long note": lines(LINES, "Note: a, b, c, d, e, f, g, h and i are left out"),
    "a note as wide as the table": lines(LINES, "Note: a, b, c, d, e, f, and g"),
    "page footers": lines(LINES[:90], "Page 1 of 2", LINES[0], LINES[90:], "Page 2 of 2"),
    "a survey's questions": lines(
        LINES[0],
        "Your age?,Income?,Balance?,Share?,Where?,When?,Late?",
        ",".join(f'"{{""ImportId"":""QID{k}""}}"' for k in range(7)),
        LINES[1:],
    ),
    "R's write.table": CLEAN.to_csv(sep=" ", index=False, quoting=2),
    "JSON records": CLEAN.to_json(orient="records", date_format="iso"),
    "JSON lines": CLEAN.to_json(orient="records", date_format="iso", lines=True),
    "JSON columns": CLEAN.to_json(date_format="iso"),
    "JSON split": CLEAN.to_json(orient="split", date_format="iso"),
    "units": lines(LINES[0], "years,EUR,EUR,-,,,", LINES[1:]),
    "two files joined": lines(LINES[:50], LINES[0], LINES[50:]),
    "sep line": "sep=;\n" + written(sep=";"),
    "spaces": TEXT.replace(",", " , "),
    "spaces around quotes": written(city='"{}" '.format).replace('"""', ' "').replace('"" "', '" '),
    "target in capitals": TEXT.replace("default", "DEFAULT"),
    "awkward names": lines(
        '"age [y]","in""come""",bal:ance,{share},ville é,"a\nb",default', LINES[1:]
    ),
    **{
        f"dates as {spelling}": written(joined=lambda day, s=spelling: day.strftime(s))
        for spelling in (
            *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d/%m/%y", "%m-%d-%y", "%y-%m-%d"),
            *("%d-%b-%y", "%A, %B %d, %Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y 12:00 AM"),
            *("%Y-%m-%d 02:00:00+02:00", "%Y%m%d", "%a %b %d 00:00:00 CET %Y"),
        )
    },
    "German months": written(joined=lambda day: day.strftime("%d. %B %Y").replace("May", "Mai")),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_text_files_give_the_clean_table(tmp_path, content):
    assert_clean(read_table(saved(tmp_path, content), "default"))


def test_parquet_zip_and_frames_give_the_clean_table(tmp_path):
    CLEAN.to_parquet(tmp_path / "typed.parquet")
    CLEAN.astype(str).to_parquet(tmp_path / "text.parquet")
    with zipfile.ZipFile(tmp_path / "loans.zip", "w") as archive:
        archive.writestr("loans.csv", TEXT)
        archive.writestr("__MACOSX/._loans.csv", "")
    for source in (*tmp_path.iterdir(), CLEAN, CLEAN.sample(frac=1).sort_index()):
        assert_clean(read_table(source, "default"))
    assert_clean(read_table(CLEAN.drop(columns="default"), CLEAN.default.to_numpy()))
    assert_clean(read_table(CLEAN, CLEAN.default))  # the target, left in X, is no feature


def test_a_workbook_with_a_cover_sheet_a_title_and_totals(tmp_path):
    with pd.ExcelWriter(tmp_path / "loans.xlsx") as book:
        pd.DataFrame({"Notes": ["default", "means late"]}).to_excel(book, sheet_name="Cover")
        CLEAN.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["B1"] = "Loans"
        book.sheets["Data"].append([None, "Total", 5])
    table = read_table(tmp_path / "loans.xlsx", "default")
    assert_clean(table)
    assert table.description == "the sheet 'Data'"
    assert table.skipped == [(1, "above the header"), (2, "blank"), (204, "totals")]


def test_a_workbooks_numbers_are_never_in_doubt_and_its_ids_keep_their_zeros(tmp_path):
    book = openpyxl.Workbook()
    for row in [["code", "x", "y"], [7, 1.125, 0], [8, 950, 1], [9, 12.375, 1]]:
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx", "y", id="code")
    assert table.features.x.tolist() == [1.125, 950, 12.375]
    assert table.ids.tolist() == ["007", "8", "9"]


def test_skipped_lines_are_listed(tmp_path):
    content = lines("Loans", LINES[:3], "", LINES[3:], "Total,1,2,,,,")
    skipped = read_table(saved(tmp_path, content), "default").skipped
    assert skipped == [(1, "above the header"), (5, "blank"), (204, "totals")]


def test_a_last_row_in_a_category_called_total_is_data(tmp_path):
    frame = CLEAN.assign(city=["Total", "Partial"] * 99 + ["Partial", "Total"])
    frame = frame[["city", "age", "default"]]
    assert len(read_table(saved(tmp_path, frame), "default").labels) == 200
    frame.loc[:198, "city"] = "Shell"
    assert len(read_table(saved(tmp_path, frame), "default").labels) == 200


def test_a_label_may_be_spelt_like_its_column(tmp_path):
    content = TEXT.replace("yes", "default")
    assert_clean(read_table(saved(tmp_path, content), "default", positive="default"))


def column(folder, values, sep=",", **options):
    """The table of one column `x`, beside labels."""
    frame = pd.DataFrame({"x": values, "y": np.arange(len(values)) % 2})
    return read_table(saved(folder, frame, sep=sep), "y", **options)


@pytest.mark.parametrize(
    ("labels", "positive", "expected"),
    [
        (["Yes", "yes ", "YES", "Yes", "no"], "Yes", [1, 1, 1, 1, 0]),
        ([">50K", ">50K.", " <=50K", "<=50K.", "<=50K"], ">50K", [1, 1, 0, 0, 0]),
        (["1", "1.0", "1", "0"], "1", [1, 1, 1, 0]),
        (["TRUE", "TRUE", "false"], "TRUE", [1, 1, 0]),
        (["good", "bad", "good"], "bad", [0, 1, 0]),
        (["a", "", "?", "N/A", "b", "b"], "a", [1, -1, -1, -1, 0, 0]),
        (["+", "-", "-", "?"], "+", [1, 0, 0, -1]),
        (["None", "None", "Severe"], "Severe", [0, 0, 1]),
    ],
)
def test_labels_and_the_default_positive(tmp_path, labels, positive, expected):
    frame = pd.DataFrame({"x": range(len(labels)), "y": labels})
    table = read_table(saved(tmp_path, frame), "y")
    assert (table.positive, table.labels.tolist()) == (positive, expected)
    assert read_table(frame, "y", positive=f" {table.negative.upper()}.").positive == table.negative


def test_gaps_leave_a_column_numeric_but_na_is_a_level_of_text(tmp_path):
    numbers = column(tmp_path, ["1.5", "", "?", "N/A", "-", "#DIV/0!", "inf", "2"])
    np.testing.assert_array_equal(numbers.features.x, [1.5, *[np.nan] * 6, 2])
    text = column(tmp_path, ["NA", "ZA", "None", "", "za", "ZA"]).features.x
    assert text.astype(object).fillna("gap").tolist() == ["NA", "ZA", "None", "gap", "ZA", "ZA"]


def test_a_stray_word_is_a_gap_that_is_noted_but_few_codes_are_categories(tmp_path):
    read = column(tmp_path, [*np.arange(30) / 2, "about 7"]).columns["x"]
    assert (read.kind, read.unreadable) == ("number", [32])
    assert column(tmp_path, ["0", "1", "2"] * 10 + ["3 or more"]).columns["x"].kind == "category"
    assert column(tmp_path, ["01234", "99501"] * 5).columns["x"].kind == "category"


@pytest.mark.parametrize(
    ("values", "sep", "options", "expected"),
    [
        (["1,234", "950"], ",", {}, [1234, 950]),
        (["1.125", "2"], ",", {}, [1.125, 2]),
        (["1,234", "12,5"], ";", {}, [1.234, 12.5]),
        (["1.234", "1.234.567"], ";", {}, [1234, 1234567]),
        (["1,234", "950"], ";", {"decimal": "comma"}, [1.234, 950]),
        (["1,234", "950"], ";", {"decimal": "point"}, [1234, 950]),
        (["1.234", "5.678"], ";", {}, [1.234, 5.678]),  # the other reading is only another unit
        (["12,34,567", "−5", "5-"], ",", {}, [1234567, -5, -5]),
        (["02/01/1970", "01/03/1970"], ",", {"dates": "day-first"}, [1, 59]),
        (["02/01/1970", "01/03/1970"], ",", {"dates": "month-first"}, [31, 2]),
        (["01/02/1970", "01/03/1970"], ",", {}, [31, 59]),  # one order either way: months
        (["02.01.1970", "01.03.1970"], ",", {}, [1, 59]),
        (["Feb-70", "Mar-70"], ",", {}, [31, 59]),
        (["1970-02", "1970-03"], ",", {}, [31, 59]),
        (["1970-01-02 18:00", "1970-01-02 6:00"], ",", {}, [1.75, 1.25]),
    ],
)
def test_values_with_two_readings_are_settled(tmp_path, values, sep, options, expected):
    assert column(tmp_path, values, sep, **options).features.x.tolist() == expected


@pytest.mark.parametrize(
    ("values", "sep", "message"),
    [
        (["950", "1,234"], ";", "'1,234' in column 'x', line 3.*two ways.*--decimal"),
        (["950", "1.200"], ",", "'1.200' in column 'x', line 3.*--decimal"),
        (["1.5", "2,5", "1,234"], ";", "'1,234' in column 'x', line 4"),
        (["02/01/2024", "01/03/2024"], ",", "'02/01/2024' in column 'x', line 2.*--dates"),
        (["31/01/2024", "01/31/2024", "02/03/2024"], ",", "'02/03/2024'"),
        (["12%", "15"], ",", "'15' in column 'x', line 3.*percent"),
    ],
)
def test_values_that_stay_in_doubt_are_refused(tmp_path, values, sep, message):
    with pytest.raises(ValueError, match=message):
        column(tmp_path, values, sep)


def test_days_with_no_year_keep_their_order_and_typed_compact_dates_are_dates(tmp_path):
    days = pd.date_range("2000-01-01", periods=70)
    assert (column(tmp_path, days.strftime("%d-%b")).features.x.diff()[1:] == 1).all()
    assert_clean(
        read_table(CLEAN.assign(joined=CLEAN.joined.dt.strftime("%Y%m%d").astype(int)), "default")
    )


@pytest.mark.parametrize("spelling", ["%d/%m/%y", "%m/%d/%y", "%Y-%m-%d"])
def test_thirty_two_digit_years_are_not_taken_for_days(tmp_path, spelling):
    days = pd.date_range("2000-01-01", "2029-12-31", freq="37D")
    table = column(tmp_path, days.strftime(spelling))
    assert table.features.x.tolist() == (days - pd.Timestamp(0)).days.tolist()
    new = saved(tmp_path, "x\n31/01/70\n", "new.csv")
    assert read_new_rows(new, table)[0].x.tolist() == [30]


def test_a_dropped_column_is_never_in_doubt(tmp_path):
    frame = CLEAN.assign(seen=["02/01/2024", "01/03/2024"] * 100)
    assert read_table(saved(tmp_path, frame), "default", drop="SEEN").dropped == {
        "seen": "by --drop"
    }


def test_useless_columns_are_dropped_and_named_and_useful_ones_kept(tmp_path):
    rng = np.random.default_rng(1)
    frame = CLEAN.assign(
        CustomerId=[f"{k:03d}" for k in range(200)],
        account_number=rng.integers(10**6, 10**9, 200),
        serial=rng.permutation(200) + 5000,
        email=[f"p{k}@example.org" for k in range(200)],
        remark=[f"rang us {k} times today" for k in range(200)],
        country="BR",
        nothing="",
        branch_id=rng.integers(0, 8, 200),
        number_of_days=rng.integers(0, 5000, 200),
        sorted_price=np.sort(rng.choice(10**6, 200, replace=False)),
        ticked=rng.choice(["x", ""], 200),
    )
    table = read_table(saved(tmp_path, frame, index=True), "default")
    assert table.dropped == {
        "Unnamed: 0": "a saved index",
        **dict.fromkeys(["CustomerId", "account_number", "serial", "email"], "an identifier"),
        "remark": "free text",
        "country": "the same in every row",
        "nothing": "empty",
    }
    assert (table.ids.name, table.ids[7]) == ("CustomerId", "007")


@pytest.mark.parametrize(
    "leak",
    [
        lambda yes, rng: np.where(yes, "written off", "repaid"),
        lambda yes, rng: np.where(yes, rng.random(200), np.nan),
        lambda yes, rng: yes * rng.lognormal(size=200),
        lambda yes, rng: np.where(yes, 0.5, rng.random(200)).round(1) + 0.05 * yes,
    ],
)
def test_a_column_that_gives_away_the_label_is_named(leak):
    rng = np.random.default_rng(0)
    frame = CLEAN.assign(later=leak(CLEAN.default == "yes", rng), zone=rng.integers(0, 40, 200))
    assert read_table(frame, "default").giveaways == ["later"]


def test_two_columns_with_one_name_are_both_kept(tmp_path):
    table = read_table(saved(tmp_path, TEXT.replace("income", "age")), "default")
    assert_clean(table)
    assert list(table.columns)[:2] == ["age", "age (2)"]


def test_rows_stay_together_by_id_and_as_copies_but_not_as_lookalikes():
    visits = CLEAN.assign(patient_id=np.arange(200) // 2 * 977)
    for options in ({"id": "patient_id"}, {}, {"drop": "patient_id"}, {"id": range(200)}):
        together = read_table(visits, "default", **options).together
        assert together.tolist() == [k // 2 for k in range(200)]
    study = read_table(CLEAN.assign(Subject=np.arange(200) // 8), "default")
    assert (study.dropped, study.together.max()) == ({"Subject": "an identifier"}, 24)
    crossed = visits.assign(item_id=(np.arange(200) + 1) // 2)  # both together chain every row
    assert read_table(crossed, "default").together.max() == 99
    oversampled = read_table(pd.concat([CLEAN, CLEAN[:3]]), "default")
    assert oversampled.together[-3:].tolist() == [0, 1, 2]
    coarse = CLEAN.assign(age=CLEAN.age // 5)[["age", "city", "default"]]
    assert coarse.duplicated().sum() > 50
    assert read_table(coarse, "default").together.tolist() == list(range(200))


def test_copies_do_not_disguise_an_identifier_and_a_lone_feature_is_not_one():
    twice = pd.concat([CLEAN.assign(serial=range(200))] * 2)
    assert read_table(twice, "default").dropped == {"serial": "an identifier"}
    assert read_table(CLEAN[["age", "default"]], "default").dropped == {}


def test_rows_with_no_id_are_not_one_person():
    ids = ["a", "a", *[None] * 198]
    assert read_table(CLEAN, "default", id=ids).together.tolist() == [0, *range(199)]


def test_new_rows_are_read_as_the_old_ones_were(tmp_path):
    day_first = {"joined": lambda day: day.strftime("%d/%m/%Y")}
    old = CLEAN.assign(id=range(200), zone=["007", "A1"] * 100)
    table = read_table(saved(tmp_path, written(old, **day_first)), "default")
    new = "Report\nzone;ID;joined;CITY;share;balance;income;age\n"
    new += "7;x1;02/01/1970;KÖLN;0,5;?;1;30\n8;x2;;Oslo;1;2;3;4\n"
    features, ids = read_new_rows(saved(tmp_path, new, "new.csv"), table)
    assert list(features) == list(table.features)
    assert features.iloc[0].fillna(-1).tolist() == [30, 1, -1, 0.5, "Köln", 1, "007"]
    assert (features.city[1], ids.tolist()) == ("Oslo", ["x1", "x2"])
    with pytest.raises(ValueError, match="lack 'income', 'city'"):
        read_new_rows(CLEAN.drop(columns=["income", "city"]).assign(zone="A1"), table)
    with pytest.raises(ValueError, match="'age' holds numbers"):
        read_new_rows(old.assign(age="young"), table)
    with pytest.raises(ValueError, match="'joined' holds dates"):
        read_new_rows(old.assign(joined=45000), table)


def test_new_rows_that_gain_or_lose_their_percent_signs_are_refused(tmp_path):
    signed, bare, shares = ["6.5%", "0.4%"], ["6.5", "0.4"], ["0.065", "0.004"]

    def new_rows(old, new):
        return read_new_rows(pd.DataFrame({"x": new}), column(tmp_path, old))[0].x.tolist()

    assert new_rows(signed, shares) == new_rows(shares, signed) == [0.065, 0.004]
    for old, new in ((signed, bare), (bare, signed), (signed, [6.5, 0.4])):
        with pytest.raises(ValueError, match="'x' has percent signs in only one"):
            new_rows(old, new)


def test_an_identifier_in_any_language_names_the_rows(tmp_path):
    numbers = [f"{k:05}" for k in range(200)]
    assert read_table(saved(tmp_path, CLEAN.assign(Kundennr=numbers)), "default").ids[7] == "00007"


def test_new_rows_in_doubt_are_refused_where_the_two_files_disagree(tmp_path):
    new = saved(tmp_path, "x,y\n1.125,\n", "new.csv")
    with pytest.raises(ValueError, match="'1.125'.*two ways"):
        read_new_rows(new, column(tmp_path, ["1,5", "2"], ";"))
    with pytest.raises(ValueError, match="training rows can be read in two ways"):
        read_new_rows(
            saved(tmp_path, "x\n950\n", "new.csv"), column(tmp_path, ["1,234", "5,678"], ";")
        )


REFUSED = {
    "unknown target": (TEXT, {"target": "defualt"}, "no column 'defualt'.*Did you mean 'default'"),
    "unknown target below a title": (
        "Loans, 2020\n" + written(sep=";"),
        {"target": "incme"},
        "Did you mean 'income'",
    ),
    "a value for a target": (TEXT, {"target": "yes"}, "no column 'yes'"),
    "unknown group": (TEXT, {"groups": ["cty"]}, r"'cty' \(--group\). Did you mean 'city'"),
    "unknown id": (TEXT, {"id": "zzz"}, r"\(--id\). Choose from .*'age', 'income'"),
    "unknown positive": (TEXT, {"positive": "maybe"}, "no value 'maybe'.*'yes'"),
    "target dropped": (TEXT, {"drop": ["default"]}, "is the target"),
    "target twice": (TEXT.replace("age", "default"), {}, "2 columns have the name 'default'"),
    "one value": (TEXT.replace("yes", "no"), {}, "only one value, 'no'"),
    "three values": (TEXT.replace("yes", "late", 1), {}, "3 values .*'yes'.*'late'"),
    "short row": (lines(LINES[:5], "", "1,2,3", LINES[5:]), {}, "Line 7 has 3 fields, where 7"),
    "long row": (lines(LINES[:5], f"1,{LINES[5]}"), {}, "Line 6 has 8 fields"),
    "long row that ends empty": (lines(LINES, "1,2,3,4,a,b,,", LINES[1]), {}, "Line 202 has 8"),
    "short row after a cell with two lines": (
        lines(LINES[:3], '1,2,3,4,"a\nb",,no', "1,2,3,4,a,no", LINES[3:]),
        {},
        "Line 6 has 6",
    ),
    "short row among trailing separators": (
        lines([f"{line}," for line in LINES], "1,2,3,Köln,2020-01-01,no,"),
        {},
        "Line 202",
    ),
    "cut off": (lines(LINES, "47"), {}, "Line 202 has 1 field"),
    "stray quote": (TEXT.replace("\n", '\n1,2,3,4,a,,"no\n', 1), {}, "Line 2 opens a quot"),
    "SPSS": (b"$FL2@(#) SPSS DATA FILE" + bytes(99), {}, "is an SPSS file"),
    "R data": (gzip.compress(b"X\n" + bytes(99)), {}, "is an R data file"),
    "HTML": (CLEAN.to_html(), {}, "is an HTML or XML file"),
    "unknown binary": (bytes(range(256)) * 9, {}, "binary format"),
    "wrong encoding": (TEXT.encode("cp1252"), {"encoding": "utf-8"}, "not text in utf-8"),
    "unknown encoding": (TEXT, {"encoding": "latin-99"}, "no encoding 'latin-99'"),
    "a sheet of a text": (TEXT, {"sheet": "Data"}, "--sheet means nothing"),
    "empty": ("", {}, "empty"),
    "header only": (LINES[0], {}, "no rows"),
    "damaged old workbook": (b"\xd0\xcf\x11\xe0" + bytes(99), {}, "damaged"),
    "damaged gzip": (gzip.compress(TEXT.encode())[:-50], {}, "damaged"),
    "damaged Parquet": (b"PAR1" + bytes(99), {}, "damaged"),
    "damaged workbook": (b"PK\x03\x04" + bytes(99), {}, "damaged"),
    "too wide": (",".join(["default", *map(str, range(2000))]) + "\n1\n", {}, "2,001 columns"),
}


@pytest.mark.parametrize(("content", "options", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_cause_in_one_line(tmp_path, content, options, message):
    with pytest.raises(ValueError, match=message) as refusal:
        read_table(saved(tmp_path, content), **{"target": "default", **options})
    assert "\n" not in str(refusal.value)


def test_an_archive_of_several_files_is_refused_with_their_names(tmp_path):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.csv", TEXT)
        archive.writestr("b.csv", TEXT)
    with pytest.raises(ValueError, match="'a.csv', 'b.csv'.*Unpack"):
        read_table(tmp_path / "two.zip", "default")


def test_huge_files_are_refused_before_they_are_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr("bs4.UnicodeDammit", lambda *_, **__: pytest.fail("it was loaded"))
    long = saved(tmp_path, gzip.compress(b"x,default\n" + b"1,0\n" * 5_002_000, 1))
    with pytest.raises(ValueError, match="more than 5,000,000 rows"):
        read_table(long, "default")
    monkeypatch.setattr(limits, "MAX_BYTES", 5_000)
    with pytest.raises(ValueError, match="once decompressed"):
        read_table(saved(tmp_path, gzip.compress(TEXT.encode())), "default")


@pytest.mark.parametrize("save", ["to_csv", "to_parquet", "to_excel"])
def test_the_row_limit_is_exact_in_every_format(tmp_path, monkeypatch, save):
    getattr(CLEAN, save)(tmp_path / "loans.xlsx", index=False)  # the name decides nothing
    monkeypatch.setattr(limits, "MAX_ROWS", 200)
    assert_clean(read_table(tmp_path / "loans.xlsx", "default"))
    monkeypatch.setattr(limits, "MAX_ROWS", 199)
    with pytest.raises(ValueError, match="more than 199 rows"):
        read_table(tmp_path / "loans.xlsx", "default")


def test_a_table_longer_than_one_block_keeps_every_row(tmp_path):
    wide = pd.DataFrame(np.arange(700 * 1000).reshape(700, 1000) % 7).assign(y=[0, 1] * 350)
    content = wide.to_csv(index=False) + "Total" + "," * 1000
    table = read_table(saved(tmp_path, content), "y", drop=[str(k) for k in range(2, 1000)])
    assert table.features["1"].tolist() == wide[1].tolist()
    assert table.skipped == [(702, "a note")]

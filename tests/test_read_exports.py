"""Workbooks and other programs' exports give the table that their author saw."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from test_read_table import CLEAN, DAYS, TEXT, assert_clean, column, lines
from user_files import saved, saved_as_ods

from rashomon_lab.reading import delimited, read_frame, read_new_rows, read_table


def workbook(folder, hidden=(), **sheets):
    with pd.ExcelWriter(folder / "book.xlsx", engine="openpyxl") as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False)
            book.sheets[name].sheet_state = "hidden" if name in hidden else "visible"
    return folder / "book.xlsx"


def test_stata_feather_ods_and_folders_give_the_clean_table(tmp_path):
    stata = CLEAN.rename(columns={"default": "Default"})  # which is a reserved word there
    stata.astype({"city": "category"}).to_stata(tmp_path / "a", write_index=False, version=118)
    stata.to_stata(tmp_path / "old", write_index=False)
    CLEAN.to_feather(tmp_path / "b")
    saved_as_ods(tmp_path, CLEAN)
    (tmp_path / "parts").mkdir()
    CLEAN[:90].to_parquet(tmp_path / "parts" / "0.parquet")
    CLEAN[90:].to_parquet(tmp_path / "parts" / "1.parquet", index=False)
    for source in tmp_path.iterdir():
        assert_clean(read_table(source, "default"))


def test_parquet_keeps_its_categories_and_partitions(tmp_path):
    size = pd.Categorical(["S", "L"] * 100, ["S", "M", "L"], ordered=True)
    frame = CLEAN.assign(size=size, zone=pd.Categorical([10, 2] * 100))
    frame.to_parquet(tmp_path / "parts", partition_cols="default")
    table = read_table(tmp_path / "parts", "default")
    assert table.y.sum() == (CLEAN.default == "yes").sum()
    assert table.X["size"].cat.ordered
    assert table.X["size"].cat.categories.tolist() == ["S", "M", "L"]
    assert set(table.X.zone) == {"2", "10"}


@pytest.mark.parametrize("separator", " \t,")
def test_row_names_without_a_heading_shift_nothing(tmp_path, separator):
    content = CLEAN.to_csv(sep=separator, index_label=False, quoting=2)
    table = read_table(saved(tmp_path, content), "default")
    assert table.dropped == {"Unnamed: 0": "a saved index"}
    assert table.X.age.tolist() == CLEAN.age.tolist()


def test_another_encoding_is_named_once(tmp_path):
    frame = CLEAN.assign(city=["東京", "大阪"] * 100)
    path = saved(tmp_path, frame.to_csv(index=False).encode("shift_jis"))
    table = read_table(path, "default", encoding="shift_jis")
    assert table.X.city.tolist() == read_new_rows(path, table)[0].city.tolist() == list(frame.city)


def test_a_merged_cell_fills_its_rows(tmp_path):
    frame = CLEAN.sort_values(["city", "default"])
    frame.set_index(["city", "default", "age"]).to_excel(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx", "default")
    assert table.X.city.tolist() == frame.city.tolist()
    assert table.y.tolist() == (frame.default == "yes").tolist()
    path = saved_as_ods(tmp_path, frame[["city", "age", "default"]], merged=9)
    assert read_table(path, "default").X.city.tolist() == frame.city.tolist()


def test_no_sheet_is_passed_over_in_silence_unless_it_is_hidden_or_no_table(tmp_path):
    path = workbook(tmp_path, Old=CLEAN[:50], New=CLEAN)
    with pytest.raises(ValueError, match="'Old', 'New'.*--sheet"):
        read_table(path, "default")
    with pytest.raises(ValueError, match="no sheet 'Nwe'.*'Old', 'New'"):
        read_table(path, "default", sheet="Nwe")
    assert_clean(read_table(path, "default", sheet="new"))
    counts = CLEAN.default.value_counts().reset_index()
    key = pd.DataFrame({"name": ["default", *map(str, range(30))], "meaning": "text"})
    path = workbook(tmp_path, ["Old"], Counts=counts, Old=CLEAN[:50], Key=key, New=CLEAN)
    assert_clean(read_table(path, "default"))
    assert len(read_table(path, "default", sheet="Old").y) == 50
    with pytest.raises(ValueError, match="hidden sheet 'Old'.*--sheet"):
        read_table(workbook(tmp_path, ["Old"], Cover=key[1:], Old=CLEAN), "default")


def test_a_formula_with_no_value_is_refused_only_where_it_matters(tmp_path):
    path = workbook(tmp_path, Data=CLEAN.assign(double=[f"=2*A{k + 2}" for k in range(200)]))
    with pytest.raises(ValueError, match="'double' has a formula with no saved value on line 2"):
        read_table(path, "default")
    with pytest.raises(ValueError, match="'double' has a formula"):
        read_table(path, "double")
    assert len(read_table(path, "default", drop="double").y) == 200
    book = openpyxl.load_workbook(workbook(tmp_path, Data=CLEAN))
    book.active.append(["=SUM(A2:A201)", None, None, None, "Total", None, "=COUNTA(G2:G201)"])
    book.save(path)
    assert read_table(path, "default").X.age.tolist() == CLEAN.age.tolist()


def test_durations_are_days(tmp_path):
    spans = pd.to_timedelta([6, 36, 240, -12], "h")
    book = openpyxl.Workbook()
    for row in [["x", "y"], *zip(spans.to_pytimedelta(), [0, 1, 0, 1], strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    clocks = ["6:00:00", "36:00:00", "240:00:00", "-1 day, 12:00:00"]
    tables = [column(tmp_path, spans), column(tmp_path, clocks)]
    for table in (read_table(tmp_path / "a.xlsx", "y"), *tables):
        assert table.X.x.tolist() == [0.25, 1.5, 10, -0.5]


@pytest.mark.parametrize("label", ["blank", "sum", "mean", "count"])
@pytest.mark.parametrize("rate", [0.4, 0.02])
def test_subtotals_play_no_part_whatever_they_are_called(tmp_path, label, rate):
    y = np.random.default_rng(0).random(200) < rate
    frame = CLEAN[["city", "age", "balance"]].assign(y=y.astype(int)).sort_values("city")

    def total(name, rows):
        cell = "" if label == "blank" else round(rows.y.agg(label), 2)
        return f"{name} yhteensä,{rows.age.sum()},{rows.balance.sum()},{cell}"

    parts = [
        [*rows.to_csv(index=False, header=False).splitlines(), total(city, rows)]
        for city, rows in frame.groupby("city")
    ]
    table = read_table(saved(tmp_path, lines(",".join(frame), *parts, total("", frame))), "y")
    assert table.X.age.tolist() == frame.age.tolist()
    assert table.X.city.cat.categories.tolist() == sorted(set(frame.city))


def test_unlabelled_rows_teach_nothing_and_are_still_read(tmp_path):
    extra = [f"n{k},1,2,0.5,Oslo,2020-01-01," for k in range(60)]
    table = read_table(saved(tmp_path, lines(TEXT.splitlines(), extra)), "default")
    assert table.X.age.tolist() == CLEAN.age.tolist()
    assert "Oslo" not in table.X.city.cat.categories
    assert table.features.city[200:].tolist() == ["Oslo"] * 60


@pytest.mark.parametrize(
    ("cell", "value"), [("09", 9), ("90+", 90), ("<5", 5), ("≥ 100", 100), ("-999", -999)]
)
def test_one_odd_cell_is_a_number(tmp_path, cell, value):
    for usual in (CLEAN.age.tolist(), [1, 2, 3, 4] * 50):
        assert column(tmp_path, [*usual, cell]).X.x.tolist() == [*usual, value]


def test_bounds_alone_and_padded_codes_are_categories(tmp_path):
    zips = [f"{k:05}" for k in range(9_970, 12_000, 10)] * 5
    for values in (["<30", ">=30"] * 20, zips):
        assert column(tmp_path, values).X.x.tolist() == values


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%Y%m%d", "%Y-%m-%d %H:%M:%S"])
def test_an_open_ended_date_is_a_date(tmp_path, spelling):
    end = pd.Timestamp("1999-12-31").strftime(spelling).replace("1999", "9999")
    values = [*CLEAN.joined.dt.strftime(spelling), end]
    assert column(tmp_path, values).X.x.tolist() == [*DAYS, 2_932_896]


def test_a_column_may_change_its_look_after_the_first_block(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 1)
    n = 20_000
    codes = [str(10**11 + k % 7) for k in range(n)]
    frame = pd.DataFrame({"a": [*range(n), 0.5], "b": [*codes[:-399], *"uvwx" * 100]}, dtype=object)
    read = read_frame(saved(tmp_path, frame.assign(c=[*"x" * n, "é"]).to_csv().encode("cp1252")))
    assert read.a.tolist() == frame.a.tolist()
    assert read.b.tolist() == frame.b.tolist()
    assert (read.c.iloc[-1], read.index[-1]) == ("é", n + 2)


def test_a_table_is_read_without_a_target(tmp_path):
    content = lines("Scores of May", "id;live;new", "007;0,5;50%", "", "8;1;")
    frame = read_frame(saved(tmp_path, content), as_written=["id"])
    assert frame.fillna(-1).to_dict("index") == {
        3: {"id": "007", "live": 0.5, "new": 0.5},
        5: {"id": "8", "live": 1, "new": -1},
    }
    assert list(read_frame(saved(tmp_path, "Loans of May\n" + TEXT))) == list(CLEAN)


@pytest.mark.parametrize("last", ["Birch,60,,", "Birch,,7.5,", "St. Ives,6000,,"])
def test_a_sparse_last_row_is_a_row_and_a_note_is_not(tmp_path, last):
    rows = CLEAN[["city", "age", "income", "default"]].to_csv(index=False).splitlines()
    table = read_table(saved(tmp_path, lines(rows, last, last, "Printed,1 May 2024,,")), "default")
    assert (len(table.features), [line for line, _ in table.skipped]) == (202, [204])


def test_a_third_class_is_not_taken_for_a_count_of_labels(tmp_path):
    y = np.random.default_rng(0).choice(3, 196, p=[0.4, 0.4, 0.2])
    frame = CLEAN[["city", "age"]].assign(y=[1, 1, 2, *y, 2])
    frame.loc[199, "city"] = "St. Ives"
    assert read_table(saved(tmp_path, frame), "y").y.tolist() == frame.y.tolist()


def test_a_common_word_among_numbers_keeps_its_meaning(tmp_path):
    grades, codes = [*map(str, range(1, 13))], [*map(str, range(250, 291))]
    for levels in ([*grades, "K"], [*grades, "K", ""], [*codes, "V50", "V51"]):
        read = column(tmp_path, levels * 20).X.x
        assert read.astype(object).fillna("").tolist() == levels * 20
    for gap in ("unknown", "Not stated", "n.d."):
        assert column(tmp_path, [*grades, gap, ""] * 20).X.x.count() == 240
    amounts = [*np.arange(300) / 2, *["trace"] * 20]
    assert column(tmp_path, amounts).X.x.isna().tolist() == [False] * 300 + [True] * 20
    with pytest.raises(ValueError, match="'trace'.*--number 'x'.*--category 'x'"):
        column(tmp_path, amounts + [""] * 20)
    assert column(tmp_path, amounts + [""] * 20, number="x").X.x.count() == 300


def test_a_columns_durations_have_one_unit(tmp_path):
    def new_rows(table, values):
        return read_new_rows(pd.DataFrame({"x": values}), table)[0].x

    calls = column(tmp_path, ["0:45", "59:10", "75:00", "1:02:03"])
    assert (calls.X.x * 86400).round().tolist() == [45, 3550, 4500, 3723]
    assert (new_rows(calls, ["2:00"]) * 86400).round().tolist() == [120]
    clock = column(tmp_path, ["06:00", "18:00:00", "12:00", "09:00:00"])
    assert clock.X.x.tolist() == [0.25, 0.75, 0.5, 0.375]
    with pytest.raises(ValueError, match="'x'.*with hours"):
        new_rows(column(tmp_path, ["0:45", "59:10"]), ["12:30", "1:02:03"])


@pytest.mark.parametrize(
    ("text", "day"),
    [
        *((text, "2021-04-01") for text in ("2021Q2", "2021-Q2", "Q2 2021", "q2/2021")),
        *((text, "2021-02-01") for text in ("2021-W05", "2021W5", "W05 2021")),
        ("2020-W01", "2019-12-30"),
    ],
)
def test_a_quarter_or_a_week_is_its_first_day(tmp_path, text, day):
    table = read_table(CLEAN.assign(x=[text, "1970Q1"] * 100, t=text), "default", time="t")
    days = (pd.Timestamp(day) - pd.Timestamp(0)).days
    assert (table.columns["x"].kind, table.X.x[0], table.X.x[1]) == ("date", days, 0)
    assert table.times[0] == days


@pytest.mark.parametrize(
    ("first", "last"), [(1925, 1963), (1930, 2010), (1995, 2045), (2015, 2024)]
)
def test_two_digit_years_take_their_century_from_the_column(tmp_path, first, last):
    days = pd.DatetimeIndex([f"{year}-03-20" for year in range(first - 2, last + 3)])
    expected = (days - pd.Timestamp(0)).days.tolist()
    table = column(tmp_path, days[2:-2].strftime("%d/%m/%y"))
    assert table.X.x.tolist() == expected[2:-2]
    for old in (table, column(tmp_path, days)):
        for k in (0, -1):
            new = pd.DataFrame({"x": [days[k].strftime("%d/%m/%y")]})
            assert read_new_rows(new, old)[0].x[0] == expected[k]


def test_new_rows_on_two_sheets_get_advice_that_can_be_followed(tmp_path):
    path = workbook(tmp_path, Old=CLEAN, New=CLEAN)
    with pytest.raises(ValueError, match="'Old', 'New'.*for --predict, save.*only sheet"):
        read_new_rows(path, read_table(path, "default", sheet="Old"))

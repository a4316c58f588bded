"""New rows are read as the training rows were, however they are spelt, or refused by name."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from user_files import loans, saved

from rashomon_lab.reading import Schema, aligned, as_frame, read_new_rows, read_table

CLEAN = loans()
RAW = CLEAN.drop(columns="default")
DAYS = (CLEAN.joined - pd.Timestamp("1970-01-01")).dt.days.tolist()


def read(old, new):
    return Schema.learn(pd.DataFrame({"x": old})).read(pd.DataFrame({"x": new})).x


def test_numbers_pass_unchanged_under_any_label_and_infinity_is_a_gap():
    frame = pd.DataFrame({0: [1, 2], "b": ["u", "v"], (1, 2): [np.inf, 0.5]}, index=[7, 3])
    schema = Schema.learn(frame)
    assert schema.kinds == {0: "number", "b": "category", (1, 2): "number"}
    expected = {0: [1.0, 2], "b": pd.Categorical(["u", "v"]), (1, 2): [np.nan, 0.5]}
    pd.testing.assert_frame_equal(schema.read(frame), pd.DataFrame(expected))
    assert frame.iloc[0, 2] == np.inf


FLAGS = [(True, False), (1, 0), (1.0, 0.0), ("TRUE", "FALSE"), ("yes", "no"), ("Y", "N")]


@pytest.mark.parametrize(("old", "new"), list(itertools.permutations([*FLAGS, ("1.0", "0.0")], 2)))
def test_flags_match_in_any_spelling(old, new):
    assert read(old * 5, new * 5).tolist() == read(old * 5, old * 5).tolist()


@pytest.mark.parametrize("old", [(1, 0), ("Y", "N")])
def test_the_f_beside_an_m_is_not_false(old):
    with pytest.raises(ValueError, match="'x'"):
        read(old * 5, ["M", "F", "F"] * 5)


def test_one_stray_word_in_training_does_not_excuse_a_column_of_words():
    with pytest.raises(ValueError, match="'x' holds numbers"):
        read([*map(str, range(50)), "refused"], ["young"] * 90 + ["30"] * 10)


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_column_that_was_empty_in_training_refuses_nothing(gap):
    assert len(read([gap] * 9, list("abcdefghi"))) == 9


def test_dates_agree_as_text_parsed_or_read(tmp_path):
    text = RAW.assign(joined=RAW.joined.dt.strftime("%d/%m/%Y"))
    table = read_table(saved(tmp_path, text.assign(y=CLEAN.default)), "y")
    table.X.to_parquet(tmp_path / "X.parquet")
    forms = [RAW, text, table.X, RAW.assign(joined=RAW.joined.dt.date)]
    forms += [pd.read_parquet(tmp_path / "X.parquet"), read_new_rows(RAW, table)[0]]
    for old, new in itertools.product(forms, forms):
        assert Schema.learn(old).read(new).joined.tolist() == DAYS
    bare = pd.DataFrame(table.X.to_dict("list"))
    assert Schema.learn(table.X).read(bare).joined.tolist() == DAYS
    for old, new in ((RAW, bare), (bare, RAW), (table.X, bare.assign(joined=bare.joined + 25569))):
        with pytest.raises(ValueError, match="'joined' holds"):
            Schema.learn(old).read(new)


def test_levels_keep_their_order_and_a_declared_spelling():
    sizes = pd.Categorical(["L", "S"], ["S", "M", "L"], ordered=True)
    assert read(sizes, ["M", "L"]).cat.codes.tolist() == [1, 2]
    genes = CLEAN.assign(gene=["AA", "Aa", "aa", "AA"] * 50)
    assert read_table(genes, "default").merged == {"gene": 2}
    schema = Schema.learn(read_table(genes, "default", category="gene").X)
    assert schema.read(genes.drop(columns="default")).gene.tolist() == genes.gene.tolist()


def test_mostly_unknown_values_are_refused_unless_that_was_to_be_expected():
    towns = ["Ash", "Elm"] * 50
    for new in (["A", "E"] * 9, [1, 2] * 9):
        with pytest.raises(ValueError, match="column 'x'.*unknown"):
            read(towns, new)
    assert read(towns, ["Oak", "Fir"]).tolist() == ["Oak", "Fir"]
    assert read(towns, ["Oak"] * 20).tolist() == ["Oak"] * 20
    assert read([f"a{k}" for k in range(50)], [f"b{k}" for k in range(50)]).nunique() == 50
    with pytest.raises(ValueError, match="column 'city'.*'Oslo'"):
        read_new_rows(RAW.assign(city="Oslo"), read_table(CLEAN, "default"))


def test_a_schema_holds_no_rows():
    big = loans(20_000).assign(name=[f"p{k}" for k in range(20_000)], odd=[{"a": 1}] * 20_000)
    assert len(pickle.dumps(Schema.learn(big))) < 2_000


def test_values_are_paired_by_index_where_that_is_clear():
    shuffled = CLEAN.default.sample(frac=1, random_state=0)
    labelled = read_table(RAW.rename(index=str), shuffled.rename(index=str))
    assert labelled.y.tolist() == (CLEAN.default == "yes").tolist()
    with pytest.raises(ValueError, match=r"index.*y\.loc\[X\.index\]"):
        read_table(RAW, shuffled)
    elsewhere = shuffled.set_axis(range(500, 700))
    assert aligned(elsewhere, RAW.index, "y") is elsewhere
    with pytest.raises(ValueError, match="index"):
        aligned(pd.Series(shuffled.to_numpy()), shuffled.index, "y")
    with pytest.raises(ValueError, match="index"):
        aligned(pd.Series([1, 2, 3], [0, 1, 1], name="y"), pd.Index([1, 0, 1]), "y")


def test_plain_arithmetic_on_the_labels_does_not_overflow():
    frame = loans(1000)
    assert sum(read_table(frame, "default").y) == (frame.default == "yes").sum() > 127


def test_arrow_tables_become_pandas():
    assert as_frame(pa.table({"a": [1, 2]})).a.tolist() == [1, 2]
    assert as_frame(array := np.eye(2)) is array


def test_columns_with_a_role():
    options = {"time": "joined", "weight": "share", "groups": ["city", "age"], "keep": "age"}
    table = read_table(CLEAN, "default", category="age", **options)
    assert list(table.features) == ["age", "income", "balance"]
    assert (table.times.name, table.times.tolist()) == ("joined", DAYS)
    assert table.weights.tolist() == CLEAN.share.tolist()
    assert table.groups["age"].kind == table.columns["age"].kind == "category"
    assert table.set_aside == ["default", "joined", "share", "city"]
    born = read_table(CLEAN, "default", number="joined").columns["joined"]
    assert (born.declared, born.values.tolist()) == (True, DAYS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": "balance"}, r"'balance' \(--weight\) has '-\d+' on row \d+"),
        ({"weight": [1, None] * 100}, "no value on row 2"),
        ({"weight": "city"}, "'city' must hold numbers"),
        ({"time": "city"}, "'city' must hold numbers or dates"),
        ({"number": "age", "category": "age"}, "'age'.*--category and --number"),
        ({"drop": "age", "keep": "age"}, "'age'.*--drop and --keep"),
        ({"drop": "age", "category": "age"}, "'age'.*--drop and --category"),
    ],
)
def test_a_role_has_an_effect_or_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        read_table(CLEAN, "default", **options)

import datetime

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from fairweigh.data.design import Design
from fairweigh.data.source import Source
from fairweigh.data.writing import write_cases
from fairweigh.errors import InputError

CLEAN = "name,score,fta\nMuñoz,1.5,1\nLee,2,0\nCruz,3,1\n"


@pytest.fixture
def source(tmp_path):
    def read(text, columns=None, encoding="utf-8", **options):
        (tmp_path / "cases.csv").write_bytes(text.encode(encoding))
        return Source(tmp_path / "cases.csv", columns, **options)

    return read


def column(*values, **options):
    return Source(pl.DataFrame({"x": values}), **options)


def content(table):
    return table.text("name").to_list(), table.numbers("score").to_list(), table.events("fta").to_list()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("name,score,fta", "Name , SCORE,Fta").strip(),
        "Pretrial cases, 2024\nRun on Monday\n\n" + CLEAN + "\nSource: the clerk of court\n",
        "Pretrial cases,,\n,,\n" + CLEAN + "Total,6.5,2\n* Provisional,,\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_save_it(source, text, encoding):
    assert content(source(text, ["name", "score", "fta"], encoding)) == (
        ["Muñoz", "Lee", "Cruz"],
        [1.5, 2, 3],
        [True, False, True],
    )


def test_a_quote_inside_a_field(source):
    assert source("id,h\n1,5'10\"\n2,6ft\n3,5'4\"\n").text("h").to_list() == ["5'10\"", "6ft", "5'4\""]


@pytest.mark.parametrize("row", ["Ng,4", "Ng,Jr,4,1"])
def test_a_row_that_may_have_shifted_is_refused(source, row):
    with pytest.raises(InputError, match="row 5 has"):
        source(f"{CLEAN}{row}\nLi,5,0\n")


def test_late_text_is_named_by_its_row(source, tmp_path):
    with pytest.raises(InputError, match=r'"10\+" \(row 1202\)'):
        source("id,x\n" + "1,2\n" * 1200 + "1,10+\n").numbers("x")
    with xlsxwriter.Workbook(tmp_path / "late.xlsx") as book:
        book.add_worksheet().write_column(2, 1, ["x", *range(1200), "10+"])
    with pytest.raises(InputError, match=r'"10\+" \(row 1204\)'):
        Source(tmp_path / "late.xlsx").numbers("x")


def test_labels_and_ids_are_kept_as_typed(source):
    table = source("person,record\n007,None\n7,Felony\n8,NA\n9, felony\n10,Felony\n")
    assert table.ids("person").n_unique() == 5
    assert table.groups("record").to_list() == ["None", "Felony", "NA", "Felony", "Felony"]


def test_whole_numbers_saved_with_a_point_are_the_same_ids():
    assert column("77.0", "77", "7.10", "77\x00").ids("x").to_list() == ["77", "77", "7.10", "77"]


def test_spss_labels_and_declared_missing_codes(tmp_path):
    data = pd.DataFrame({"fta": [1.0, 2.0, 99.0]})
    labels = {"fta": {1: "Yes", 2: "No"}}
    pyreadstat.write_sav(data, tmp_path / "a.sav", missing_ranges={"fta": [99]}, variable_value_labels=labels)
    table = Source(tmp_path / "a.sav")
    assert table.numbers("fta").to_list() == [1, 2, None]
    assert table.events("fta").to_list() == [True, False, None]


def test_a_misspelled_column_gets_the_nearest_name(source):
    with pytest.raises(InputError, match='Did you mean "score"'):
        source(CLEAN, ["scroe"]).numbers("scroe")


def test_two_columns_with_one_name(source):
    with pytest.raises(InputError, match="2 columns are named"):
        source("a,a,b\n1,2,3\n", ["a"])


def test_events_are_not_guessed():
    assert column("YES", "n", "True", "0.0", "", "N/A").events("x").to_list() == [True, False, True, False, None, None]
    for values in (["Poor", "Good"], [1, 2]):
        with pytest.raises(InputError, match="--event"):
            column(*values).events("x")
    assert column(1, 2).events("x", "2").to_list() == [False, True]
    with pytest.raises(InputError, match=r'"Pending" \(row 4\)'):
        column("FTA", "Came", "Came", "Pending").events("x", "FTA")
    assert column("FTA", "Came", "Pending", missing=["pending"]).events("x", "fta").to_list() == [True, False, None]


def test_numbers_as_people_write_them():
    assert column("1,234.5", "$7", "12%", "−3", " 4 ", "NA").numbers("x").to_list() == [1234.5, 7, 0.12, -3, 4, None]
    assert column(1.0, float("nan"), 999.0, missing=["999"]).numbers("x").to_list() == [1, None, None]
    with pytest.raises(InputError, match="--decimal"):
        column("1,234", "5").numbers("x")
    assert column("1,234", "5", decimal=",").numbers("x").to_list() == [1.234, 5]
    with pytest.raises(InputError, match="must hold numbers"):
        column(1.0, float("inf")).numbers("x")


@given(
    st.dates(datetime.date(1970, 1, 1), datetime.date(2026, 1, 1)),
    st.sampled_from(
        ["%Y-%m-%d", "%Y%m%d", "%d %B %Y", "%b %d, %Y", "%d-%b-%y", "%m/%d/%Y 1:05 PM", "%m/%d/%y", "%d%b%Y:00:00:00"]
    ),
)
def test_date_spellings(day, layout):
    assert column(day.strftime(layout), date_order="mdy").dates("x").to_list() == [day]


def test_day_and_month_are_not_guessed():
    with pytest.raises(InputError, match="--date-order"):
        column("03/04/2020").dates("x")
    assert column("03/04/2020", "13/04/2020").dates("x")[0] == datetime.date(2020, 4, 3)


def test_an_id_is_not_a_group():
    with pytest.raises(InputError, match="looks like an id"):
        column(*map(str, range(100))).groups("x")


def test_an_unseen_category_is_never_the_reference():
    design = Design.learn(pl.DataFrame({"x": ["a", "b", "b"], "n": [1, 2, 3]}), ["x", "x:n"])
    assert design.names == ["x=a", "x=a:n"]
    assert design.matrix(pl.DataFrame({"x": ["a"], "n": [5]})).tolist() == [[1, 5]]
    with pytest.raises(InputError, match='"z", which the model never saw'):
        design.matrix(pl.DataFrame({"x": ["z"], "n": [1]}))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".sav", ".dta", ".xpt"])
def test_a_damaged_or_empty_file(tmp_path, suffix):
    for junk in (b"", bytes(range(256)) * 4):
        (tmp_path / f"bad{suffix}").write_bytes(junk)
        with pytest.raises(InputError):
            Source(tmp_path / f"bad{suffix}", ["x"]).numbers("x")


def test_written_cases_hold_no_formula(tmp_path):
    write_cases(pl.DataFrame({"=a": ["=1+1", "-5", "x"]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == ["'=a", "'=1+1", "-5", "x"]


@pytest.mark.parametrize("name", [".dta", ".sas7bdat", ".sav", ".xpt", ".zsav", "_bincompressed.sas7bdat"])
def test_real_files_hold_their_csv_siblings_values(real_data, name):
    table, sibling = (Source(real_data(f"formats/pyreadstat_sample{end}")) for end in (name, ".csv"))
    assert table.numbers("mynum").to_list() == pytest.approx(sibling.numbers("mynum").to_list())
    assert table.dates("mydate").equals(sibling.dates("mydate"))
    assert table.text("mychar").equals(sibling.text("mychar"))


def test_every_real_file_is_described_or_refused_with_a_cause(real_data):
    from fairweigh.data.overview import overview

    for path in real_data("formats").iterdir():
        if "type-me" in path.name:
            with pytest.raises(InputError, match="--sheet"):
                Source(path)
        assert overview(Source(path, sheet="numeric_coercion" if "type-me" in path.name else None))


@pytest.mark.parametrize(("values", "event"), [([1, 2], "1"), (["F", "A"], "f"), (["T", "C"], "T")])
def test_an_event_label_that_also_means_yes_or_no(values, event):
    assert column(*values).events("x", event).to_list() == [True, False]


@pytest.mark.parametrize("event", ["Faild", "no", "false", ["0", "1"]])
def test_an_event_that_cannot_be_meant_is_refused(event):
    with pytest.raises(InputError) as caught:
        column(0, 1, value_labels={"x": {"0": "Failed", "1": "Came"}}).events("x", event)
    assert caught.value.option == "event"


def test_an_event_label_may_belong_to_another_column():
    table = Source(pl.DataFrame({"a": [0, 1], "b": ["Failed", "Came"]}))
    assert table.events("a", "Failed", others=["b"]).to_list() == [False, True]


def test_single_precision_numbers_are_the_numbers_typed(tmp_path):
    frame = pd.DataFrame({"x": pd.array([0.7, 0.1], dtype="float32")})
    frame.to_stata(tmp_path / "a.dta", write_index=False)
    assert [Source(data).numbers("x").to_list() for data in (frame, tmp_path / "a.dta")] == [[0.7, 0.1]] * 2


def test_nullable_and_decimal_types():
    frame = pd.DataFrame({"id": pd.array([2**53, 2**53 + 1, None]), "flag": pd.array([True, False, None])})
    assert Source(frame).ids("id").drop_nulls().n_unique() == 2
    assert Source(frame).numbers("flag").to_list() == [1, 0, None]
    decimals = Source(pl.DataFrame({"x": ["10", "2.5", "1.05"]}).cast(pl.Decimal(6, 3)))
    assert decimals.text("x").to_list() == ["10", "2.5", "1.05"]


def test_a_missing_value_named_by_its_label_is_no_number():
    assert column(1, 9, missing=["Unknown"], value_labels={"x": {"9": "Unknown"}}).numbers("x").to_list() == [1, None]


def test_a_spreadsheets_numbers_ignore_the_decimal_mark(tmp_path):
    pl.DataFrame({"x": [1.234, 2.0]}).write_excel(tmp_path / "a.xlsx")
    assert Source(tmp_path / "a.xlsx", decimal=",").numbers("x").to_list() == [1.234, 2]


@pytest.mark.parametrize("name", ["^a.*$", "*"])
def test_a_name_is_never_a_pattern(name):
    with pytest.raises(InputError, match="Rename it"):
        Source(pl.DataFrame({name: [1], "ab": [2]}), [name]).numbers(name)

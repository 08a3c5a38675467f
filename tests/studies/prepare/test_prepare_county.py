"""The simulated county, whose truth is worked out as its people are simulated and shares no code with `prepare`."""

import json
import pickle
import shutil
import tomllib
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fairweigh as fw
from fairweigh.cli.main import main
from fairweigh.data.simulate.county import simulate_county

STORED = Path(__file__).parents[2] / "stored" / "records-1.toml"
REASONS = {
    "no_booking": "No booking for a new arrest matches",
    "twin_booking": "Its booking is ambiguous",
    "left_before_booked": "Its dates are impossible",
    "no_court_case": "No court case matches",
    "repeat": "The case is already counted",
}


@pytest.fixture(scope="module")
def county():
    return simulate_county(1500)


def in_memory(county, change=lambda table: table):
    description = tomllib.loads(county.description)
    for table in [
        *(description[name] for name in ("assessments", "bookings", "court", "charges")),
        *description["warrants"],
    ]:
        table["file"] = change(county.tables[table["file"].removesuffix(".csv")])
    return description


@pytest.mark.parametrize(
    ("people", "seed"), [(3000, 0), (3000, 1), (3000, 2), pytest.param(100_000, 3, marks=pytest.mark.slow)]
)
def test_the_truth_is_recovered_exactly(people, seed, tmp_path):
    county = simulate_county(people, seed=seed)
    result = fw.prepare(county.write(tmp_path))
    assert_frame_equal(
        result.cases.drop("unusable_records"), county.cases, check_column_order=False, check_dtypes=False
    )
    assert result.cases["unusable_records"].sum() == 0
    listed = result.tables["problems"].filter(pl.col("problem") != "Repeats another row", table="assessments")
    assert sorted(listed.select("id", "problem").rows()) == [(id_, REASONS[why]) for id_, why in county.lost.rows()]
    assert set(county.lost["reason"]) == set(REASONS)


def test_the_stored_description_gives_the_same_cases(county, tmp_path):
    county.write(tmp_path)
    cases = fw.prepare(shutil.copy(STORED, tmp_path)).cases
    assert_frame_equal(cases.select(county.cases.columns), county.cases, check_dtypes=False)


def test_row_order_changes_nothing(county):
    first, second = (fw.prepare(in_memory(county, change), by="race") for change in (lambda t: t, pl.DataFrame.reverse))
    assert_frame_equal(first.cases, second.cases)
    for name in first.tables.keys() - {"problems"}:
        assert_frame_equal(first.tables[name], second.tables[name])


def test_history_takes_nothing_from_later(county):
    """With every later record deleted, and later endings blanked, the histories of earlier cases are as they were."""
    cut = date(2019, 6, 30)

    def as_it_stood(table):
        for name in {"booked_on", "released_on"} & set(table.columns):
            table = table.with_columns(pl.col(name).str.to_date("%m/%d/%Y"))
        for name in {"assessed_on", "booked_on", "filed_on", "issued_on", "heard_on"} & set(table.columns):
            table = table.filter(pl.col(name) <= cut)
        if "disposed_on" in table.columns:
            ending = pl.col("disposed_on", "disposition", "jail_days")
            table = table.with_columns(pl.when(pl.col("disposed_on") <= cut).then(ending).name.keep())
        return table

    early = fw.prepare(in_memory(county, as_it_stood) | {"as_of": cut}).cases.select("case", "^history_.*$", "^age.*$")
    assert early.height > 500
    assert_frame_equal(
        early,
        county.cases.join(early, on="case", how="semi").select(early.columns),
        check_dtypes=False,
        check_row_order=False,
    )


def test_attrition_adds_up_in_every_group(county):
    result = fw.prepare(in_memory(county), by=["race", "sex"])
    steps = result.tables["attrition"].filter(pl.col("status").is_null())
    sums = steps.group_by("by", "group").agg(read=pl.col("n").first(), parts=pl.col("n").slice(1).sum())
    assert sums["read"].equals(sums["parts"])
    kept = steps.filter(by="race", step="Rows used").select("group", "n")
    assert dict(kept.rows()) == dict(county.cases["race"].value_counts().rows())
    lost = county.lost["reason"]
    linked = result.tables["links"].filter(pl.col("by").is_null()).row(0, named=True)
    tried = len(lost) + county.cases.height
    assert (linked["n"], linked["events"]) == (tried, tried - lost.is_in(["no_booking", "twin_booking"]).sum())


def test_one_person_with_a_hundred_thousand_cases_needs_no_pairs():
    """A join on the person would make ten billion rows."""
    days = pl.Series(np.arange(100_000) * 3, dtype=pl.Int32)
    table = pl.select(id=days, person=pl.lit("p"), day=days.cast(pl.Date), end=(days + 7).cast(pl.Date))
    bookings = {"file": table, "person": "person", "case": "id", "date": "day", "released": "day"}
    court = {"file": table, "case": "id", "person": "person", "filed": "day", "disposed": "end"}
    cases = fw.prepare(
        {"format": 1, "as_of": date(2900, 1, 1), "bookings": bookings | {"all_arrests": True}, "court": court}
    ).cases.sort("booked")
    assert cases["history_arrests"].to_list() == list(range(100_000))
    assert cases["history_pending_cases"].to_list() == [0, 1] + [2] * 99_998
    assert cases["new_arrest"].sum() == 99_999


@pytest.mark.parametrize("min_cell", [11, 10_000])
def test_the_report_has_no_ids_or_small_counts(county, min_cell, tmp_path):
    result = pickle.loads(pickle.dumps(fw.prepare(in_memory(county), by="race", min_cell=min_cell)))
    assert "CR00" not in result.save(tmp_path / "report.html").read_text()
    tables = json.loads(result.save(tmp_path / "report.json").read_text())["tables"]
    assert "problems" not in tables
    assert not any(0 < (row.get("n") or 0) < min_cell for table in tables.values() for row in table)


def test_a_small_loss_cannot_be_worked_out_from_another_table(county):
    description = in_memory(county)
    table = description["assessments"]["file"]
    description["assessments"]["file"] = pl.concat(
        [table, table.head(3).with_columns(assessment_id=pl.Series(list("abc")), person_id=None)]
    )
    tables = fw.prepare(description).report.tables
    hidden = set(tables["attrition"].filter("masked", pl.col("status").is_null())["step"])
    assert len(hidden) > 1
    assert set(tables["rows"].filter("masked")["step"]) == hidden
    assert tables["problem_counts"].filter(pl.col("problem").is_in(hidden))["masked"].all()
    # Rows read, less the rows tried and the repeats, would be the three.
    assert "Repeats another row" in hidden or tables["links"]["masked"][0]


def test_command(county, tmp_path):
    records = str(county.write(tmp_path))
    main(["prepare", records, "--out", str(tmp_path / "cases.csv"), "--problems", str(tmp_path / "problems.csv")])
    assert pl.read_csv(tmp_path / "cases.csv").height == county.cases.height
    problem = pl.read_csv(tmp_path / "problems.csv").filter(problem=REASONS["twin_booking"]).row(0, named=True)
    assert (tmp_path / "assessments.csv").read_text().splitlines()[problem["row"] - 1].startswith(problem["id"])
    with pytest.raises(SystemExit, match="2"):
        main(["prepare", records, "--cases", str(tmp_path / "court.csv")])

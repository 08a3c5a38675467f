"""`prepare` against polars reading the same CSV files. The aim is ten times the read, at a million bookings."""

import tempfile
from dataclasses import replace
from pathlib import Path

import polars as pl
from harness import FAIRWEIGH, SMOKE, child, record, seconds

import fairweigh as fw
from fairweigh.data.simulate.county import simulate_county

PEOPLE = 1_000 if SMOKE else 285_000  # About a million bookings.
AIM = 10


def read(path):
    """As polars would by default, but for the person's id, whose stray spaces stop it guessing a type."""
    return pl.read_csv(path, schema_overrides={} if path.stem in ("charges", "hearings") else {"person_id": pl.String})


def crowded(county, people):
    """The same records, as if they all belonged to a few people."""
    person = (pl.col("person_id").str.extract(r"(\d+)").cast(pl.Int64) % people).cast(pl.String).str.zfill(7)
    tables = {
        name: table.with_columns(person) if "person_id" in table.columns else table
        for name, table in county.tables.items()
    }
    return replace(county, tables=tables)


with tempfile.TemporaryDirectory() as folder:
    times = {}
    for people in (PEOPLE // 10, PEOPLE):
        county = simulate_county(people)
        bookings = county.tables["bookings"].height
        records = crowded(county, 10).write(folder)
        times["crowded", people] = seconds(lambda records=records: fw.prepare(records), 2)
        record(f"prepare {bookings:,} bookings of only 10 people", f"{times['crowded', people]:.2f} s")

        records = county.write(folder)
        times["usual", people] = ours = seconds(lambda records=records: fw.prepare(records), 2)
        tables = sorted(Path(folder).glob("*.csv"))
        reading = seconds(lambda tables=tables: [read(path) for path in tables])
        rows = sum(table.height for table in county.tables.values())
        figure = f"{ours:.3g} s, {ours / reading:.1f} times the read ({reading:.3g} s)"
        if people == PEOPLE:
            figure += f"; aim of {AIM} times {'met' if ours <= AIM * reading else 'MISSED'}"
        record(f"prepare {bookings:,} bookings ({rows:,} rows in six files)", figure)
        alone = seconds(lambda: read(Path(folder, "bookings.csv")))
        record("The same, over the time to read the bookings file alone", f"{ours / alone:.0f} times")
        wall, peak = child(FAIRWEIGH, "prepare", records, "--by", "race", "--cases", Path(folder, "cases.parquet"))
        record(f"fairweigh prepare, {bookings:,} bookings to Parquet", f"{wall:.1f} s, {peak:,.0f} MB")
    for kind in ("usual", "crowded"):
        record(f"Time for ten times the rows, {kind}", f"{times[kind, PEOPLE] / times[kind, PEOPLE // 10]:.1f} times")

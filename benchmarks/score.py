"""Scoring against polars reading the same CSV. The aim is at most twice the reading time."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import FAIRWEIGH, SMOKE, child, record, seconds

import fairweigh as fw
from fairweigh.instruments import FORMAT, parse_instrument

ROWS = 5_000 if SMOKE else 1_000_000
AIM = 2


def psa_answers(rows, words=(0, 1), blank=0.0):
    rng = np.random.default_rng(1)
    convicted = rng.random(rows) < 0.6

    def yes_no(marks):
        return pl.Series(words).gather(marks.astype(int)).scatter(np.flatnonzero(rng.random(rows) < blank), None)

    return pl.DataFrame(
        {
            "case": np.arange(rows),
            "age": rng.integers(18, 70, rows),
            "violent_offense": yes_no(rng.random(rows) < 0.3),
            "pending_charge": yes_no(rng.random(rows) < 0.3),
            "prior_misdemeanor": yes_no(convicted),
            "prior_felony": yes_no(rng.random(rows) < 0.4),
            "violent_convictions": rng.poisson(0.8, rows) * convicted,
            "recent_ftas": rng.poisson(0.4, rows),
            "older_fta": yes_no(rng.random(rows) < 0.3),
            "prior_incarceration": yes_no(convicted & (rng.random(rows) < 0.6)),
        }
    )


def long_instrument(rows, items=24):
    """So many items that nearly everyone's answers differ, and nothing is saved by scoring equal rows once."""
    rng = np.random.default_rng(2)
    names = [f"q{number}" for number in range(items)]
    bands = [{"to": 0, "points": 0}, {"from": 1, "to": 2, "points": 1}, {"from": 3, "points": 3}]
    content = {
        "format": FORMAT,
        "name": "long",
        "questions": [{"name": name, "kind": "whole", "min": 0} for name in names],
        "scales": [{"name": "total", "items": [{"question": name, "bands": bands} for name in names]}],
    }
    return pl.DataFrame({name: rng.poisson(1.5, rows) for name in names}), parse_instrument(content)


def against_reading(label, answers, instrument, path):
    answers.write_csv(path)
    reading, frame = seconds(lambda: pl.read_csv(path)), pl.read_csv(path)
    for start, data in (("from a frame", frame), ("from the CSV, reading and checking it included", path)):
        ours = seconds(lambda data=data: fw.score(data, instrument=instrument))
        verdict = "met" if ours <= AIM * reading else "MISSED"
        figure = f"{ours:.3g} s, {ours / reading:.1f} times the read ({reading:.3g} s); aim of {AIM} times {verdict}"
        record(f"score {ROWS:,} rows, {label}, {start}", figure)


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "answers.csv")
    against_reading("PSA, 0/1", psa_answers(ROWS), "psa", path)
    against_reading("PSA, Yes/No with 2% blank", psa_answers(ROWS, ("No", "Yes"), 0.02), "psa", path)
    against_reading("24 items, nearly all rows distinct", *long_instrument(ROWS), path)

    answers = psa_answers(ROWS)
    recorded = fw.score(answers, instrument="psa").cases["nca"] + (np.random.default_rng(3).random(ROWS) < 0.05)
    answers = answers.with_columns(recorded=recorded)
    audit = seconds(lambda: fw.score(answers, instrument="psa", recorded={"nca": "recorded"}))
    record(f"score and audit {ROWS:,} rows, 5% of which differ", f"{audit:.2f} s")

    for rows in (ROWS, 10 * ROWS):
        psa_answers(rows).write_csv(path)
        wall, peak = child(FAIRWEIGH, "score", path, "--instrument", "psa", "--cases", Path(folder, "scored.parquet"))
        record(f"fairweigh score, {rows:,} rows to Parquet", f"{wall:.1f} s, {peak:,.0f} MB")
    wall, peak = child(FAIRWEIGH, "case", "psa", "age=22", "pending_charge=yes")
    record("fairweigh case, start-up included (nothing is compiled)", f"{wall:.2f} s, {peak:,.0f} MB")

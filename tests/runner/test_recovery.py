"""A reader who has every published report tries to solve for the masked counts.

The equations come from what each row's labels mean, and owe nothing to the masking's own account of the sums.
"""

import itertools
import json

import numpy as np
import polars as pl
import pytest
from scipy.optimize import linprog
from scipy.sparse import csr_array

import fairweigh as fw
from fairweigh.report import masking

CATEGORIES = {"Low": (0, 6), "Medium": (7, 11), "High": (12, 20)}
COUNTED = ("groups", "base_rates", "auc", "by_band", "by_category", "scores", "assessed", "risk_levels", "rates")
INSTRUMENT = """
format = 1
name = "again"
source = "A test."
checked = "By the test."
questions = [{ name = "score", kind = "whole" }]
[[scales]]
name = "points"
items = [{ question = "score", bands = [{ to = 0, points = 0 }, %s, { from = 20, points = 20 }] }]
""" % ", ".join(f"{{ from = {n}, to = {n}, points = {n} }}" for n in range(1, 20))  # noqa: UP031
VALIDATE = """
[validate]
score = "score"
category = "category"
outcome = "fta"
by = ["race", "sex"]
threshold = 9
resamples = 0
"""
NIC = '[nic]\nfta = "fta"\nrisk_level = "category"\nby = "race"\n'
SB36 = '[sb36]\nfta = "fta"\nrisk_level = "category"\nrace = "race"\ngender = "sex"\n'
SCORE = '[score]\ninstrument = "again.toml"\n'


def people_of(row, grid):
    """Which cells of site x race x sex x score a published row is about."""
    within = np.ones(grid.height, bool)
    labels = {"category": row.get("category") or row.get("risk_level")}
    if row.get("by"):
        for column, group in zip(row["by"].split(" × "), row["group"].split(" × "), strict=True):
            labels[{"gender": "sex", "risk_level": "category", "by/race": "race"}.get(column, column)] = group
    ranges = [CATEGORIES[name]] if (name := labels.pop("category")) else []
    if band := row.get("band") or (row.get("score") if "scale" in row else None):
        ranges.append([float(end) for end in (band.split(" to ") * 2)[:2]])
    for low, high in ranges:
        within &= grid["score"].is_between(low, high).to_numpy()
    for column, group in labels.items():
        within &= (grid[column] == group).to_numpy()
    return within


def pinned_counts(folder, cases):
    """The masked counts whose least and greatest possible values are the same, and how many were masked."""
    sides = {name: cases[name].unique().sort() for name in ("county", "race", "sex")} | {"score": range(21)}
    grid = pl.DataFrame(itertools.product(*sides.values()), schema=list(sides), orient="row")
    truth = grid.join(cases.group_by(*sides).len(), on=list(sides), how="left", maintain_order="left")["len"]
    truth = truth.fill_null(0).to_numpy().astype(float)
    known, masked = {}, {}
    for path in [folder / "report.json", *folder.glob("report-sites/*.json")]:
        report = json.loads(path.read_text())
        site, tables = report["provenance"]["site"], report["tables"]
        here = (grid["county"] == site).to_numpy() if site else np.ones(grid.height, bool)
        if not site and any(note["code"] == "small_sites" for note in report["notes"]):
            here = (grid["county"] != "Tiny").to_numpy()
        for name, rows in tables.items():
            for row in rows if name.partition(".")[2] in COUNTED else ():
                within = people_of(row, grid) & here
                assert row["masked"] or row["n"] == truth @ within
                (masked if row["masked"] else known)[within.tobytes()] = (site, name, row)
        # The share flagged tells how many of a group are on each side of the threshold.
        for row in tables.get("validate.errors", ()):
            if row["metric"] == "flagged" and not row["masked"]:
                within = people_of(row, grid) & here & (grid["score"] >= 9).to_numpy()
                known[within.tobytes()] = None
    equal, hidden = (np.array([np.frombuffer(key, bool) for key in rows], float) for rows in (known, masked))
    limits = {
        "A_eq": csr_array(equal),
        "b_eq": equal @ truth,
        "A_ub": csr_array(-hidden),
        "b_ub": -np.ones(len(hidden)),
    }
    # A site too small to report has no rows, but its few people must not be countable either.
    theirs = (equal * (grid["county"] == "Small").to_numpy())[equal @ truth > 0]
    theirs = np.unique(theirs[(theirs @ truth > 0) & (theirs @ truth < 11)], axis=0)
    hidden, abouts = np.vstack([hidden, theirs]), [*masked.values(), *(grid.filter(one > 0) for one in theirs)]
    moved, pinned = np.zeros(len(hidden), bool), []
    for place, (target, about) in enumerate(zip(hidden, abouts, strict=True)):
        for direction in (1, -1):
            if not moved[place]:
                other = linprog(direction * target, bounds=(0, cases.height), **limits)
                moved |= np.abs(hidden @ (other.x - truth)) > 1e-6
        pinned += [] if moved[place] else [about]
    return pinned, len(hidden)


def attacked(study, cases, text):
    path = study(text, cases)
    (path.parent / "again.toml").write_text(INSTRUMENT)
    fw.run(path)
    return pinned_counts(path.parent, cases)


CASES = {
    "one study": ({"A": 500}, VALIDATE),
    "intersections": ({"A": 900}, VALIDATE + "intersections = true\n"),
    "several studies": ({"A": 1200}, SCORE + VALIDATE + NIC + SB36),
    "sites": ({"A": 700, "B": 300, "C": 120}, 'split = "county"\n' + VALIDATE + NIC),
    "a small site": ({"A": 600, "B": 300, "Small": 25}, 'split = "county"\n' + VALIDATE),
    "a tiny site": ({"A": 600, "B": 300, "Tiny": 6}, 'split = "county"\n' + VALIDATE),
}


@pytest.mark.parametrize("case", CASES)
def test_no_masked_count_can_be_solved_for(study, state, case):
    sizes, text = CASES[case]
    pinned, masked = attacked(study, state(sizes), text)
    assert masked > 10
    assert pinned == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 6))
@pytest.mark.parametrize("case", CASES)
def test_no_masked_count_can_be_solved_for_in_other_samples(study, state, case, seed):
    sizes, text = CASES[case]
    assert attacked(study, state(sizes, seed), text)[0] == []


@pytest.mark.parametrize("case", ["sites", "several studies"])
def test_the_solver_recovers_counts_from_reports_that_were_masked_apart(study, state, monkeypatch, case):
    def apart(parts, min_cell):
        return {place: masking.mask(*part, min_cell) for place, part in parts.items()}

    monkeypatch.setattr("fairweigh.runner.editions.mask_together", apart)
    sizes, text = CASES[case]
    assert attacked(study, state(sizes), text)[0]

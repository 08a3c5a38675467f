"""What must hold for every study, whatever it computes."""

import json
import pickle
import re
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import fairweigh as fw
from fairweigh.data.simulate import programs, scales, sentences
from fairweigh.data.simulate.county import simulate_county
from fairweigh.data.simulate.pretrial import simulate_cases
from fairweigh.data.writing import write_cases
from fairweigh.report.formats import render
from fairweigh.studies.catalog import QUESTIONS

SEEDS = st.integers(1, 2**32 - 1)
ANSWERS = ["prior_fta", "arrest_last_year", "pending_charge_level"]


@dataclass(frozen=True)
class Example:
    data: pl.DataFrame
    options: dict


@cache
def county():
    return simulate_county(people=1200).cases


def released():
    return county().select("person", "assessed", "year", "fta", *ANSWERS).drop_nulls()


EXAMPLES = {
    "validate": lambda: Example(
        simulate_cases(500, people=350),
        {
            "score": ["score", "risk"],
            "outcome": "fta",
            "category": "category",
            "person": "person",
            "time": "days",
            "resamples": 200,
        },
    ),
    "score": lambda: Example(
        county().select(
            pl.selectors.by_name(
                "employed_or_student",
                "substance_problem",
                "prior_arrests",
                "age_first_arrest",
                "fta_last_year",
                "active_warrant",
                *ANSWERS,
            )
        ),
        {"instrument": "cpat-r"},
    ),
    "individual": lambda: Example(
        released(),
        {
            "outcome": "fta",
            "person": "person",
            "predictors": ANSWERS,
            "date": "assessed",
            "holdout_from": "2022-01-01",
            "compare": False,
        },
    ),
    "sentences": lambda: Example(
        sentences.simulate_sentences(600), {**sentences.OPTIONS, "sweeps": 100, "alphas": (), "folds": 3}
    ),
    "drift": lambda: Example(
        released(),
        {
            "outcome": "fta",
            "cohort": "year",
            "train_until": 2020,
            "predictors": ANSWERS,
            "person": "person",
            "models": ["logistic", "lasso"],
            "folds": 3,
        },
    ),
    "program": lambda: Example(
        programs.program_cases(600), {"outcome": "rearrested", "treatment": "joined", "predictors": programs.PREDICTORS}
    ),
    "build": lambda: Example(
        scales.planted_scale(1200),
        {"outcome": "rearrested", "predictors": scales.PREDICTORS, "refits": 5, "resamples": 200},
    ),
}
each_study = pytest.mark.parametrize("study", EXAMPLES)


@cache
def example(study):
    """Each example gains a `side` to group by, in which one group is too small to publish."""
    made = EXAMPLES[study]()
    side = np.random.default_rng(0).choice(["north", "south"], made.data.height, p=[0.6, 0.4]).astype(object)
    side[:: made.data.height // 5] = "isle"
    data = made.data.with_columns(pl.selectors.float().round(6), side=pl.Series(side.tolist()))
    return Example(data, made.options if study == "score" else {**made.options, "by": "side"})


def run(study, data=None, **more):
    return getattr(fw, study)(example(study).data if data is None else data, **{**example(study).options, **more})


baseline = cache(run)


def assert_same(result, expected, **how):
    assert list(result.tables) == list(expected.tables)
    for name, table in expected.tables.items():
        if not {"row", "case"} & set(table.columns):  # Those list input rows by their place in the file.
            assert_frame_equal(result.tables[name], table, **{"check_exact": True, **how})


def as_pandas(data):
    return pd.DataFrame(data.with_columns(pl.selectors.date().cast(pl.String)).to_dict(as_series=False))


def test_every_study_is_covered():
    assert set(QUESTIONS) - set(EXAMPLES) == {"prepare"}  # It reads several tables, and its own tests shuffle them.


@each_study
@settings(max_examples=2, phases=[Phase.generate])
@given(seed=SEEDS)
def test_row_order(study, seed):
    order = np.random.default_rng(seed).permutation(example(study).data.height)
    shuffled = run(study, example(study).data[order])
    assert_same(shuffled, baseline(study))
    if study in ("score", "sentences"):
        assert_frame_equal(
            shuffled.cases.drop("row", strict=False), baseline(study).cases[order].drop("row", strict=False)
        )


@each_study
def test_worker_count(study):
    assert_same(run(study, jobs=2), baseline(study))


@pytest.mark.parametrize("study", [study for study in EXAMPLES if study != "score"])
def test_relabeled_groups(study):
    """The new names sort the other way round."""
    names = {"isle": "Zeta", "north": "Mu", "south": "Alpha"}
    renamed = run(study, example(study).data.with_columns(pl.col("side").replace(names)))
    for name, table in baseline(study).tables.items():
        if {"group", "estimate"} <= set(table.columns):
            expected = table.select(pl.col("group").cast(pl.String).replace(names), "estimate")
            found = renamed.tables[name].select(pl.col("group").cast(pl.String), "estimate")
            assert_frame_equal(found.sort(pl.all()), expected.sort(pl.all()), rel_tol=1e-9, abs_tol=1e-12)


@each_study
@pytest.mark.parametrize("form", ["pandas", ".csv", ".xlsx", ".parquet", ".sav", ".dta"])
def test_every_form_of_the_data(study, form, tmp_path):
    data, path = example(study).data, tmp_path / f"cases{form}"
    if form in (".sav", ".dta"):
        numbers = data.with_columns(pl.selectors.boolean().cast(pl.Float64), pl.selectors.enum().cast(pl.String))
        getattr(pyreadstat, f"write_{form[1:]}")(as_pandas(numbers), path)
    elif form != "pandas":
        write_cases(data, path)
    assert_same(run(study, as_pandas(data) if form == "pandas" else path), baseline(study))


def assert_sound(result, rows):
    """Every row is accounted for, nothing is NaN or infinite, and nothing small is published."""
    counts = dict(result.tables["rows"].group_by("kind").agg(pl.col("n").sum()).rows())
    assert counts["read"] == rows == counts["used"] + counts.get("dropped", 0)
    for table in [*result.tables.values(), *([] if result.cases is None else [result.cases])]:
        assert all(column.is_finite().all() for column in table.select(pl.selectors.float()))
    saved = json.loads(render(result.report, ".json"))
    assert "cases" not in saved["tables"]
    for name, table in saved["tables"].items():
        for row in table:
            assert not 0 < (row.get("n") or 0) < 11, (name, row)
            assert row.get("group") != "isle" or row.get("estimate") is None, (name, row)
    assert not re.findall(r"(?<![.?]\s)\bNone\b|\bnan\b|\binf\b", repr(result))


@each_study
def test_accounting_and_masking(study):
    assert_sound(baseline(study), example(study).data.height)
    assert_same(pickle.loads(pickle.dumps(baseline(study))), baseline(study))


@each_study
@settings(max_examples=3, phases=[Phase.generate])
@given(seed=SEEDS)
def test_blanks_anywhere(study, seed):
    rng, data = np.random.default_rng(seed), example(study).data
    holed = data.with_columns(pl.when(pl.Series(rng.random(data.height) > 0.02)).then(column) for column in data)
    holed.columns = data.columns
    assert_sound(run(study, holed), data.height)


@each_study
@pytest.mark.parametrize("rows", [1, 5, 40])
def test_a_tiny_file_gives_a_report_or_our_own_error(study, rows):
    try:
        result = run(study, example(study).data.sample(rows, seed=0))
    except fw.InputError as error:
        assert str(error).endswith(".")
    else:
        assert_sound(result, rows)


@pytest.mark.parametrize("study", [study for study in EXAMPLES if study != "score"])
def test_an_id_is_caught_as_a_group_or_predictor(study):
    data = example(study).data.with_row_index("docket").with_columns(pl.format("CR-{}", "docket"))
    predictors = next((key for key in ("predictors", "irrelevant") if key in example(study).options), "items")
    for option in ("by", predictors):
        with pytest.raises(fw.InputError, match="looks like an id"):
            run(study, data, **{option: ["docket"]})

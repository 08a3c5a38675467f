"""Agreement with R, the paper and the textbook."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fairweigh as fw
from fairweigh.data.simulate.programs import PREDICTORS
from fairweigh.stats import weighting
from fairweigh.stats.logistic import fit_logistic
from fairweigh.studies.grouping import where

pytestmark = pytest.mark.parity
CASES = pl.read_csv(Path(__file__).parents[2] / "reference" / "program.csv")


def employment(data=CASES, predictors=PREDICTORS, **options):
    return fw.program(data, outcome="months_employed", treatment="joined", predictors=predictors, **options)


def row(result, method, table="estimates"):
    return where(result.tables[table], method=method, by=None).row(0, named=True)


def agrees(found, expected):
    return (found["estimate"], found["se"]) == pytest.approx((expected["estimate"], expected["se"]), rel=1e-6)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("standardized", {"distance": "standardized"}),
        ("mahalanobis", {"distance": "mahalanobis"}),
        ("propensity", {"distance": "propensity"}),
        ("three", {"distance": "mahalanobis", "neighbors": 3}),
        ("exact", {"distance": "propensity", "exact": "offense"}),
        ("age_caliper", {"distance": "mahalanobis", "calipers": {"age": 0.5}}),
        ("propensity_caliper", {"distance": "propensity", "caliper": 0.01}),
    ],
)
def test_matchit(reference, name, options):
    expected, result = reference("program")["matchit"][name], employment(**options)
    assert row(result, "nearest")["estimate"] == pytest.approx(expected["estimate"], abs=1e-10)
    age = where(result.tables["balance"], term="age", method="nearest").row(0, named=True)
    assert (age["mean_others"], age["ks"]) == pytest.approx((expected["age_after"], expected["age_ks"]), abs=1e-10)
    matches = result.cases.filter("joined")["match"]
    assert matches.count() == expected["matched"]
    if name != "three":
        assert matches.to_list() == expected["first_match"]


@pytest.mark.parametrize("data", ["distinct", "tied"])
@pytest.mark.parametrize("neighbors", [1, 4])
@pytest.mark.parametrize(("estimand", "effect_on"), [("ATT", "treated"), ("ATE", "everyone")])
def test_abadie_and_imbens(reference, estimand, effect_on, neighbors, data):
    predictors = ["prior_arrests", "substance_use"] if data == "tied" else PREDICTORS[:4]
    result = employment(predictors=predictors, distance="standardized", neighbors=neighbors, effect_on=effect_on)
    for method, expected in reference("program")["abadie"][f"{estimand} {neighbors} {data}"].items():
        assert agrees(row(result, method), expected)


@pytest.mark.parametrize("effect_on", ["treated", "everyone"])
def test_weighting_by_stacked_equations(reference, effect_on):
    result = employment(effect_on=effect_on)
    assert agrees(row(result, "weighted"), reference("program")["weighted"][effect_on])
    assert agrees(row(result, "entropy_balanced"), reference("program")["entropy"][effect_on])
    assert where(result.tables["balance"], method="entropy_balanced")["difference"].abs().max() < 1e-8


def test_weighting_by_person(reference):
    result = employment(CASES.with_columns(person=pl.int_range(pl.len()) // 2), person="person")
    assert agrees(row(result, "weighted"), reference("program")["weighted"]["by_person"])


def test_the_population_design(reference):
    expected, others = reference("program")["population"], CASES.filter(joined=0).drop("rearrested")
    result = fw.program(CASES.filter(joined=1), population=others, outcome="rearrested", predictors=PREDICTORS)
    assert agrees(row(result, "weighted"), expected["weighted"])
    assert agrees(row(result, "regression"), expected["regression"])
    assert agrees(row(result, "regression", "everyone"), expected["regression_everyone"])
    odds = where(result.tables["selection"], term="substance_use").row(0, named=True)
    assert odds["estimate"] == pytest.approx(reference("program")["selection"]["substance_use"], rel=1e-7)
    se = np.log(odds["high"] / odds["estimate"]) / 1.959964
    assert se == pytest.approx(reference("program")["selection"]["substance_use_se"], rel=1e-5)


def test_doubly_robust_arithmetic_without_cross_fitting(reference):
    x = CASES.select(PREDICTORS).to_dummies("offense", drop_first=True).to_numpy().astype(float)
    donors = CASES["joined"].to_numpy() == 1
    outcome = CASES["rearrested"].to_numpy() * donors * 1.0
    chance, expected = fit_logistic(x, donors).predict(x), fit_logistic(x[donors], outcome[donors]).predict(x)
    x = np.column_stack([np.ones(len(x)), x])
    mean = weighting.doubly_robust(x, outcome, donors, ~donors, chance, expected, binary=True)
    found = {"estimate": mean.value, "se": mean.standard_error()}
    assert agrees(found, reference("program")["population"]["doubly_robust"])


def test_the_paper(real_data):
    population = real_data("rec_popn.csv")
    predictors = pl.read_csv(population, n_rows=0).columns
    result = fw.program(real_data("rec_study.csv"), population=population, outcome="reoffend", predictors=predictors)
    assert row(result, "unadjusted")["estimate"] == 0.4751583391977481
    assert row(result, "nearest")["estimate"] == 0.555189161096077
    assert row(result, "regression")["estimate"] == pytest.approx(
        0.59573865, abs=1e-8
    )  # R: glm(reoffend ~ ., binomial)
    correlation = where(result.tables["correlations"], arm="participants", first="sentence_time", second="reoffend")
    assert correlation["estimate"].item() == pytest.approx(-0.379868, abs=5e-7)
    assert "Do the methods agree?\nNo." in repr(result)


def test_lalonde(real_data):
    predictors = ["age", "educ", "race", "married", "nodegree", "re74", "re75"]
    result = fw.program(real_data("textbook/lalonde.csv"), outcome="re78", treatment="treat", predictors=predictors)
    assert row(result, "weighted")["estimate"] == pytest.approx(1214.0712, abs=5e-5)
    assert row(result, "weighted", "weights")["effective_n"] == pytest.approx(99.815, abs=5e-4)

"""Agreement with R, on a frozen simulated sample and on real data."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fairweigh as fw
from fairweigh.stats.intervals import critical_z, holm
from fairweigh.stats.rates import rates_by_cell
from fairweigh.studies.grouping import overall, where

pytestmark = pytest.mark.parity


def one(table, **keys):
    (row,) = where(table, **keys).rows(named=True)
    return row


def se_of(row):
    return (row["high"] - row["low"]) / 2 / critical_z(0.95)


@pytest.fixture(scope="module")
def r(reference):
    return reference("validate")


@pytest.fixture(scope="module", params=["", "_by_person"])
def run(request, r):
    person = "person" if request.param else None
    options = {
        "score": ["points", "risk"],
        "outcome": "y",
        "by": "group",
        "time": "days",
        "agreement": {"first": "second"},
    }
    return request.param, fw.validate(pl.DataFrame(r["data"]), person=person, resamples=0, **options).tables


@pytest.fixture(scope="module")
def tables(r):
    return fw.validate(pl.DataFrame(r["data"]), score=["points", "risk"], outcome="y", by="group", resamples=0).tables


def test_auc_and_its_tests_match_proc(tables, r):
    row = one(tables["auc"], score="risk", by=None)
    assert [row["low"], row["estimate"], row["high"]] == approx(r["auc"], abs=1e-12)
    assert tables["score_comparisons"].select("z", "p").row(0) == approx(r["paired"], abs=1e-10)
    assert tables["score_tests"].select("chi_square", "p").row(0) == approx([r["paired"][0] ** 2, r["paired"][1]])
    assert where(tables["auc_gaps"], score="points").select("z", "p").row(0) == approx(r["unpaired"], abs=1e-10)
    assert one(tables["auc_tests"], score="points")["chi_square"] == approx(r["unpaired"][0] ** 2)
    assert where(tables["errors"], score="points")["threshold"][0] == r["youden"] + 0.5  # pROC reports the midpoint.


def test_rates_and_gaps(tables, r):
    assert overall(tables["base_rates"]).select("low", "high").row(0) == approx(r["wilson"], abs=1e-12)
    assert one(tables["equal_score_gaps"], score="points")["estimate"] == approx(r["mantel_haenszel"], abs=1e-12)
    rates = rates_by_cell(np.array(r["data"]["y"]) == 1, (np.array(r["data"]["group"]) == "b").astype(int), 2)
    assert rates.gap(1, 0, 0.95)[1] == approx(r["two_rates_p"], abs=1e-12)
    assert holm([0.01, 0.04, np.nan, 0.03, 0.005])[[0, 1, 3, 4]] == approx(r["holm"])


def test_newcombes_own_example():
    event = np.repeat([True, False, True, False], [56, 14, 48, 32])
    gap, _ = rates_by_cell(event, np.repeat([0, 1], [70, 80]), 2).gap(0, 1, 0.95)
    assert (gap.low, gap.high) == approx((0.0524, 0.3339), abs=5e-5)


def test_calibration_matches_glm(tables, r):
    for metric in ("intercept", "slope"):
        row = one(tables["calibration"], by=None, metric=metric)
        assert [row["estimate"], se_of(row)] == approx(r[metric], abs=1e-7)
    risk, y = np.array(r["data"]["risk"]), np.array(r["data"]["y"])
    assert one(tables["calibration"], by=None, metric="brier")["estimate"] == approx(np.mean((risk - y) ** 2))
    for row in tables["net_benefit"].rows(named=True):
        flagged, cut = risk >= row["threshold"], row["threshold"]
        assert row["estimate"] == approx(np.mean(flagged * y) - np.mean(flagged * (1 - y)) * cut / (1 - cut))


def test_models_match_glm_and_sandwich(run, r):
    kind, tables = run
    model = where(tables["models"], score="points", step=3)
    assert model["estimate"].to_list() == approx(r["model"]["estimate"], abs=1e-8)
    assert model["se"].to_list() == approx(r["model"][f"se{kind}"], abs=1e-7)


def test_time_at_risk_matches_survival(run, r):
    kind, tables = run
    curve = where(tables["over_time"], score="points").filter(pl.col("days").is_in([7.0, 30.0]))
    for column, expected in r[f"km{kind}"].items():
        assert curve[column].to_list() == approx(expected, abs=1e-10)
    row = one(tables["concordance"], score="points", by=None)
    assert [row["estimate"], se_of(row)] == approx(r[f"harrell{kind}"], abs=1e-10)


def test_kappa_matches_irr(run, r):
    assert run[1]["agreement"]["estimate"].to_list()[1:] == approx(r["kappa"], abs=1e-12)


def test_kappa_variance_matches_the_closed_form():
    """Fleiss, Cohen and Everitt's formula, written out for a table of counts."""
    counts = np.array([[106, 10, 4], [22, 28, 10], [2, 12, 6]])
    p, n = counts / counts.sum(), counts.sum()
    rows, columns, po = p.sum(1), p.sum(0), np.trace(p)
    pe = rows @ columns
    terms = np.eye(3) * (1 - pe) - (columns[:, None] + rows[None, :]) * (1 - po)
    variance = (np.sum(p * terms**2) - (po * pe - 2 * pe + po) ** 2) / n / (1 - pe) ** 4
    a, b = np.divmod(np.repeat(np.arange(9), counts.ravel()), 3)
    data = pl.DataFrame({"a": a, "b": b, "y": np.arange(n) % 2})
    result = fw.validate(data, score="a", outcome="y", agreement={"a": "b"}, resamples=0)
    assert se_of(one(result.tables["agreement"], metric="kappa")) == approx(np.sqrt(variance))


def test_compas(real_data):
    options = {"outcome": "two_year_recid", "by": "race", "reference": "Caucasian"}
    tables = fw.validate(real_data("compas.csv"), score=["decile_score", "priors_count"], **options).tables
    row = one(tables["auc"], score="decile_score", by=None)
    assert (row["estimate"], row["se"]) == approx((0.7097888, 0.0065198), abs=5e-8)
    assert (row["low"], row["high"]) == approx((0.69701, 0.72257), abs=5e-6)
    assert one(tables["auc"], score="priors_count", by=None)["estimate"] == approx(0.6817631, abs=5e-8)
    assert tables["score_comparisons"]["z"][0] == approx(3.73754, abs=5e-6)
    assert tables["score_comparisons"]["p"][0] == approx(0.000185828, abs=5e-10)
    for group, n, *expected in [
        ("African-American", 3175, 0.7042528, 0.4233818, 0.2847682),
        ("Caucasian", 2103, 0.6927626, 0.2201405, 0.4963504),
        ("Hispanic", 509, 0.6371693, 0.19375, 0.5820106),
    ]:
        keys = {"score": "decile_score", "group": group}
        rates = [one(tables["errors"], **keys, threshold=5, metric=metric)["estimate"] for metric in ("fpr", "fnr")]
        assert one(tables["auc"], **keys)["n"] == n
        assert [one(tables["auc"], **keys)["estimate"], *rates] == approx(expected, abs=5e-8)
    model = where(tables["models"], score="decile_score", group="African-American", step=3)[1:]
    assert model["estimate"].to_list() == approx([0.28281, 0.171009, -0.009309], abs=5e-7)
    assert model["se"].to_list() == approx([0.019221, 0.120322, 0.023926], abs=6e-7)
    assert model["p"][-1] == approx(0.6972, abs=5e-5)


def test_compas_kaplan_meier(real_data):
    options = {"score": "decile_score", "category": "score_text", "outcome": "event", "time": "days_at_risk"}
    curve = where(fw.validate(real_data("compas.csv"), **options).tables["over_time"], days=365).drop_nulls("category")
    assert dict(curve.select("category", "estimate").rows()) == approx(
        {"Low": 0.208183, "Medium": 0.410653, "High": 0.573676}, abs=5e-7
    )


def test_asah(real_data):
    tables = fw.validate(
        real_data("textbook/aSAH.csv"), score=["wfns", "s100b"], outcome="outcome", event="Poor"
    ).tables
    assert tables["auc"]["estimate"].to_list() == approx([0.8236789, 0.7313686], abs=5e-8)
    assert tables["auc"].select("low", "high").row(1) == approx((0.63012, 0.83262), abs=5e-6)
    assert tables["score_comparisons"].select("z", "p").row(0) == approx((2.208984, 0.027176), abs=5e-7)


def test_dane(real_data):
    own = {"FTAScore": "FTA", "NCAScore": "NCA", "NVCAFlag": "NVCA"}
    result = fw.validate(real_data("dane_psa.csv"), score=list(own), outcome=list(own.values()), own_outcome=own)
    assert result.tables["auc"]["estimate"].to_list() == approx([0.5817898, 0.5379021, 0.5643171], abs=5e-8)

"""Monitoring a score, cohorts cut from dates, and follow-up."""

import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fairweigh as fw
from fairweigh.data.simulate.cohorts import release_cohorts
from fairweigh.studies.grouping import overall, where

SCORE = {"outcome": "rearrested", "cohort": "year", "train_until": 2013, "score": "score"}


@pytest.fixture(scope="module")
def cases():
    return release_cohorts(8000, years=6, level=-0.2)


@pytest.fixture(scope="module")
def monitored(cases):
    return fw.drift(cases, **SCORE, category="category", by="sex")


def test_category_rates_are_the_plain_rates_in_order_of_risk(cases, monitored):
    rows = where(monitored.tables["categories"], cohort="2016")
    assert rows["category"].to_list() == ["low", "medium", "high"]
    expected = [cases.filter(year=2016, category=name)["rearrested"].mean() for name in rows["category"]]
    np.testing.assert_allclose(rows["estimate"], expected)
    assert rows["share"].sum() == pytest.approx(1)


def test_a_falling_rate_raises_alerts_on_calibration_but_not_on_scores(monitored):
    raised = monitored.tables["alerts"].filter("alert")
    assert set(raised["check"]) == {"calibration", "calibration to date", "category rate"}
    assert raised["estimate"].max() < 1
    assert all(figure.axes for figure in monitored.figures.values())


def test_a_new_mix_raises_an_alert_on_scores_but_is_not_called_stale():
    result = fw.drift(release_cohorts(6000, years=4, level=0, mix=0.3), **SCORE)
    assert set(result.tables["alerts"].filter("alert")["check"]) == {"mean score", "category shares"}
    assert "No drift was found" in repr(result)


def test_new_periods_never_change_earlier_alerts(cases, monitored):
    earlier = fw.drift(cases.filter(pl.col("year") <= 2015), **SCORE, category="category", by="sex").tables["alerts"]
    assert_frame_equal(earlier, monitored.tables["alerts"].head(earlier.height))


def test_the_budget_is_never_overspent(cases, monitored):
    assert monitored.tables["alerts"]["bar"].sum() == pytest.approx(0.05 * (1 - 4 / 8))
    assert fw.drift(cases, **SCORE, looks=4).tables["alerts"]["bar"].sum() == pytest.approx(0.05)
    with pytest.raises(fw.InputError, match="already 4 periods"):
        fw.drift(cases, **SCORE, looks=3)


def test_direction_is_never_guessed(cases, monitored):
    flipped = cases.with_columns(score=20 - pl.col("score"))
    backward, told = fw.drift(flipped, **SCORE), fw.drift(flipped, **SCORE, higher="safer")

    def aucs(result):
        return overall(where(result.tables["performance"], metric="auc"))["estimate"].to_numpy()

    assert "ranks_backward" in {note.code for note in backward.notes}
    np.testing.assert_allclose(aucs(backward), 1 - aucs(monitored))
    np.testing.assert_allclose(aucs(told), aucs(monitored))


def test_a_probability_is_taken_at_its_word(cases):
    halved = cases.with_columns(score=pl.col("true_risk") / 2)
    for score_is, slope in ("risk", 2), ("points", 1):
        rows = fw.drift(halved, **SCORE, score_is=score_is).tables["performance"]
        baseline = overall(where(rows, metric="slope", sample="training", cohort=None))
        assert baseline["low"][0] < slope < baseline["high"][0]


@pytest.mark.parametrize(
    ("options", "last_training", "first_later"),
    [
        ({"train_until": 2013}, "2013", "2014"),
        ({"train_until": "2013Q2", "period": "quarter"}, "2013Q2", "2013Q3"),
        ({"train_until": 2013, "period": "quarter"}, "2013Q4", "2014Q1"),
        ({"train_until": datetime.date(2013, 6, 30)}, "2013 to Jun 30", "2013 from Jul 1"),
    ],
)
def test_dates_are_cut_into_cohorts(options, last_training, first_later):
    dated = release_cohorts(1200, years=3).with_columns(pl.col("released").dt.strftime("%m/%d/%Y"))
    periods = fw.drift(dated, **{**SCORE, "cohort": "released", **options}).tables["periods"].drop_nulls("cohort")
    assert where(periods, sample="training")["cohort"][-1] == last_training
    assert where(periods, sample="later")["cohort"][0] == first_later
    assert periods["n"].sum() == 1200


def test_labels_that_start_with_a_year_are_ordered(cases):
    labeled = cases.with_columns(year=pl.format("FY{}", "year"))
    periods = fw.drift(labeled, **{**SCORE, "train_until": "FY2013"}).tables["periods"]
    assert periods["cohort"].drop_nulls().to_list() == [f"FY{year}" for year in range(2012, 2018)]


def test_a_percentile_is_not_taken_for_a_probability(cases):
    assert "score_is_risk" in {note.code for note in fw.drift(cases.with_columns(score="true_risk"), **SCORE).notes}
    with pytest.raises(fw.InputError, match="--score-is points"):
        fw.drift(cases.with_columns(score=pl.col("true_risk").rank() / pl.len()), **SCORE)


def test_unfinished_follow_up_looks_like_drift_until_it_is_kept_out():
    cases = release_cohorts(9000, years=6, level=0)
    days = np.random.default_rng(1).integers(1, 730, cases.height)
    seen = pl.col("released") + pl.duration(days=pl.Series(days)) <= datetime.date(2017, 12, 31)
    censored = cases.with_columns(rearrested=pl.col("rearrested") * seen)
    assert fw.drift(censored, **SCORE).tables["alerts"]["alert"].any()
    for cohort, follow_up in ("year", 2), ("released", "24 months"):
        result = fw.drift(censored, **{**SCORE, "cohort": cohort}, follow_up=follow_up, as_of="2017-12-31")
        assert not result.tables["alerts"]["alert"].any()
        assert result.tables["rows"].select("step", "n").rows()[1] == (
            "Follow-up had not finished",
            (cases["year"] > 2015).sum(),
        )
        assert result.cases["risk_score"].is_null().equals(cases["year"] > 2015, check_names=False)

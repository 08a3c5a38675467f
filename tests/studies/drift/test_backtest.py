"""Replaying updates with only what was known at the time."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fairweigh as fw
from fairweigh.data.simulate.cohorts import RELEASE_PREDICTORS, release_cohorts
from fairweigh.studies.drift.backtest import Backtest
from fairweigh.studies.drift.cases import read_cases
from fairweigh.studies.drift.learners import train_family
from fairweigh.studies.drift.options import DriftOptions
from fairweigh.studies.grouping import where

OPTIONS = {
    "outcome": "rearrested",
    "cohort": "year",
    "train_until": 2013,
    "predictors": RELEASE_PREDICTORS,
    "models": "logistic",
    "resamples": 0,
    "follow_up": 0,
}


def replayed(frame, **more):
    options = DriftOptions(**{**OPTIONS, **more})
    cases = read_cases(options.open(frame), options)[0]
    family, backtest = train_family("all", RELEASE_PREDICTORS, cases, options), Backtest(cases, options)
    risks = backtest.replay(family.models, family.training.profiles, schedules=True)
    columns = {f"{remedy} {every}": risk for (_, remedy, every), risk in risks.items()}
    return cases.frame[backtest.rows].select("row", "start").with_columns(**columns).sort("row")


@pytest.mark.parametrize(("follow_up", "last_unaffected"), [(0, 2016), (1, 2017)])
def test_an_update_uses_only_outcomes_known_when_its_cohort_began(follow_up, last_unaffected):
    cases = release_cohorts(4000)
    flipped = cases.with_columns(
        rearrested=pl.when(pl.col("year") >= 2016).then(1 - pl.col("rearrested")).otherwise("rearrested")
    )
    first, second = (replayed(one, follow_up=follow_up, as_of=2030) for one in (cases, flipped))
    before, after = pl.col("start") <= last_unaffected, pl.col("start") == last_unaffected + 1
    assert first.filter(before).height
    assert_frame_equal(first.filter(before), second.filter(before), abs_tol=1e-9)
    for remedy in ("intercept", "recalibrate", "refit", "window", "weights"):
        assert not np.allclose(first.filter(after)[f"{remedy} 1"], second.filter(after)[f"{remedy} 1"])


@pytest.mark.parametrize("use", [{}, {"predictors": (), "score": "score"}])
def test_nothing_is_replayed_without_a_length_of_follow_up(use):
    result = fw.drift(release_cohorts(4000, level=-0.2), **OPTIONS | use | {"follow_up": None})
    assert not {"remedies", "backtest", "placements"} & set(result.tables)
    text = " ".join(repr(result).split())
    assert "What would have repaired it? This was not tested." in text
    assert "Shorter follow-up of recent cases would look the same" in text


@pytest.mark.parametrize(
    ("cohort", "until"),
    [
        (pl.col("year") * 100 + 1, 201301),
        (pl.col("year") - 2000, 13),
        ("FY" + pl.col("year").cast(pl.String), "FY2013"),
    ],
)
def test_a_length_of_time_is_not_added_to_cohorts_that_are_not_years(cohort, until):
    cases, options = release_cohorts(3000).with_columns(year=cohort), OPTIONS | {"train_until": until}
    with pytest.raises(fw.InputError, match="to hold years or dates"):
        fw.drift(cases, **options | {"follow_up": "1 year"})
    assert fw.drift(cases, **options).tables["backtest"]["cohort"].n_unique() == 5  # 2015 to 2019


def test_outcomes_that_come_too_late_give_no_back_test():
    result = fw.drift(release_cohorts(3000), **OPTIONS | {"follow_up": "5 years"}, as_of=2030)
    assert "remedies" not in result.tables
    assert "no_backtest" in {note.code for note in result.notes}


def test_each_remedy_matches_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    cases = release_cohorts(6000, years=5)
    x, y, year = (
        cases.select(RELEASE_PREDICTORS).to_dummies("offense", drop_first=True).to_numpy(),
        cases["rearrested"].to_numpy(),
        cases["year"].to_numpy(),
    )

    def fit(x, weights):
        return LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(x, y, weights * 1.0)

    old = fit(x, year <= 2013).decision_function(x)[:, None]
    expected = {
        "nothing 0": fit(x, year <= 2013).predict_proba(x),
        "recalibrate 1": fit(old, year == 2015).predict_proba(old),
        "refit 1": fit(x, year <= 2015).predict_proba(x),
        "window 1": fit(x, np.isin(year, [2014, 2015])).predict_proba(x),
        "weights 1": fit(x, (year <= 2015) * 0.5 ** (2015 - year)).predict_proba(x),
    }
    ours = replayed(cases)
    for name, risks in expected.items():
        np.testing.assert_allclose(ours.filter(start=2016)[name], risks[year == 2016, 1], atol=1e-5)
    # Updating every second cohort from 2014 leaves 2015 with the original model.
    assert ours.filter(start=2015)["refit 2"].equals(ours.filter(start=2015)["nothing 0"], check_names=False)


@pytest.mark.parametrize(
    ("change", "remedies"),
    [
        ({"level": 0}, {"nothing"}),
        ({"level": -0.2}, {"intercept"}),
        ({"level": 0, "slopes": 0.4}, {"window", "weights"}),
    ],
)
def test_the_recommendation_fits_the_drift(change, remedies):
    table = fw.drift(release_cohorts(12_000, **change), **OPTIONS).tables["remedies"]
    assert table.filter("recommended")["remedy"].item() in remedies


def test_a_change_that_happens_once_needs_only_rare_updates():
    cases = release_cohorts(12_000, years=12, level=0)
    lower = np.random.default_rng(1).random(cases.height) < 0.5
    stepped = cases.with_columns(rearrested=pl.col("rearrested") * ((pl.col("year") < 2014) | pl.Series(lower)))
    assert fw.drift(stepped, **OPTIONS).tables["remedies"].filter("recommended")["every"].item() > 1


def test_the_count_wrongly_above_the_threshold_agrees_with_the_truth():
    cases = release_cohorts(30_000, level=-0.15)
    result = fw.drift(cases, **OPTIONS, threshold=0.4)
    truly = ((result.cases["risk_logistic"] >= 0.4) & (cases["true_risk"] < 0.4) & (cases["year"] >= 2015)).sum()
    above = where(result.tables["placements"], side="above")
    stale = where(above, remedy="nothing").row(0, named=True)
    assert stale["low"] <= truly <= stale["high"] < 1.2 * truly
    assert where(above, remedy="intercept", every=1)["high"][0] < stale["low"] / 2

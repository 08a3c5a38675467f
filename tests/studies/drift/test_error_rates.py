"""Coverage and false alarms, by simulation. Limits are the nominal rate and two standard errors of the simulation."""

import numpy as np
import pytest

from fairweigh.data.simulate.cohorts import CLASSIC, FULL, RELEASE_PREDICTORS, birth_cohorts, release_cohorts
from fairweigh.stats.shift import origin_slope, slope_change
from fairweigh.studies.drift import analysis
from fairweigh.studies.drift.cases import read_cases
from fairweigh.studies.drift.learners import train_family
from fairweigh.studies.drift.options import DriftOptions

BIRTHS = {"outcome": "arrested", "cohort": "birth_year", "train_until": 1986, "resamples": 0}
RELEASES = {"outcome": "rearrested", "cohort": "released", "train_until": 2013, "person": "person", "by": "sex"}


def margin(runs):
    return 2 * np.sqrt(0.05 * 0.95 / runs)


def true_slope():
    young = birth_cohorts(300_000).filter(birth_year=1995)
    return young["true_risk_older"].dot(young["true_risk"]) / young["true_risk_older"].dot(young["true_risk_older"])


def test_the_simulator_is_shaped_like_the_study():
    assert birth_cohorts().height == 1057
    assert true_slope() == pytest.approx(0.55, abs=0.01)


@pytest.mark.slow
def test_the_slope_is_recovered_with_honest_coverage():
    options, truth, runs = DriftOptions(**BIRTHS, predictors=CLASSIC, models="logistic"), true_slope(), 600
    found = []
    for seed in range(runs):
        people = birth_cohorts(seed=seed)
        cases = read_cases(options.open(people), options)[0]
        risk = train_family("all", CLASSIC, cases, options).models[0].risk
        before, after = (origin_slope(risk[one.rows], cases.event[one.rows]) for one in (cases.training, cases.later))
        given, true = risk[cases.later.rows], people["true_risk"].to_numpy()[cases.frame["row"][cases.later.rows]]
        slope, as_fitted = after.interval(0.95, before), after.interval(0.95)
        own = given @ true / (given @ given)
        covered = [slope.low <= truth <= slope.high, as_fitted.low <= own <= as_fitted.high]
        found.append([after.estimate, *covered, slope_change(before, after, level=0.95)[1] < 0.025])
    mean, truth_covered, own_covered, power = np.mean(found, axis=0)
    print(
        f"truth {truth:.3f}, mean {mean:.3f}, coverage {truth_covered:.3f}, as fitted {own_covered:.3f}, power {power}"
    )
    assert mean == pytest.approx(truth, abs=0.02)
    assert min(truth_covered, own_covered) >= 0.95 - margin(runs)
    assert power > 0.9


NO_DRIFT = {
    "study, logistic": (
        400,
        lambda seed: birth_cohorts(drift=0, seed=seed),
        {**BIRTHS, "predictors": CLASSIC, "models": "logistic"},
    ),
    "study, four models and groups": (
        100,
        lambda seed: birth_cohorts(drift=0, seed=seed),
        {**BIRTHS, "predictors": FULL, "by": "race"},
    ),
    "repeat releases": (
        150,
        lambda seed: release_cohorts(3000, years=5, level=0, releases_each=3, seed=seed),
        {**RELEASES, "predictors": RELEASE_PREDICTORS, "models": "logistic"},
    ),
    "score, 16 quarters": (
        200,
        lambda seed: release_cohorts(6000, years=6, level=0, releases_each=2, seed=seed),
        {**RELEASES, "score": "score", "category": "category", "period": "quarter", "looks": 16},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("setting", NO_DRIFT)
def test_false_alarms(setting, monkeypatch):
    runs, simulate, given = NO_DRIFT[setting]
    options = DriftOptions(**given)
    monkeypatch.setattr(analysis.stability, "retrainable", lambda *_: ([], []))  # Rankings raise no alert.
    alarms = 0
    for seed in range(runs):
        cases = read_cases(options.open(simulate(seed)), options)[0]
        tables = (analysis._monitor if options.score else analysis._train)(cases, options, [])[1]
        alarms += tables["alerts"]["alert"].any()
    print(f"{setting}: {alarms} of {runs}")
    assert alarms / runs <= 0.05 + margin(runs)

"""Training on earlier cohorts and testing on later ones."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fairweigh as fw
from fairweigh.cli.main import main
from fairweigh.data.simulate.cohorts import CLASSIC, FULL, RELEASE_PREDICTORS, birth_cohorts, release_cohorts
from fairweigh.report.blocks import Finding
from fairweigh.studies.grouping import overall, where

BIRTHS = {"outcome": "arrested", "cohort": "birth_year", "train_until": 1986}
RELEASES = {"outcome": "rearrested", "cohort": "year", "train_until": 2013, "predictors": RELEASE_PREDICTORS}
IOWA = {"outcome": "Return to Prison", "cohort": "Fiscal Year Released", "train_until": 2011}
IOWA_PREDICTORS = ["Age At Release", "Sex", "Offense Type"]
IOWA_SLOPES = [1.0554, 1.1291, 1.1447, 1.2227]
QUICK = {"models": "logistic", "resamples": 0}


def answers(result):
    return {block.question: block.answer for block in result.report.blocks if isinstance(block, Finding)}


def codes(result):
    return {note.code for note in result.notes}


@pytest.fixture(scope="module")
def paper():
    people = birth_cohorts().with_columns(impulsive=pl.col("low_self_control") > 1)
    sets = {"classic": CLASSIC, "full": FULL}
    return fw.drift(people, **BIRTHS, predictors=sets, by="race", high_risk="impulsive", resamples=2)


@pytest.fixture(scope="module")
def iowa(real_data):
    return fw.drift(real_data("iowa.csv"), **IOWA, predictors=IOWA_PREDICTORS, by="Race - Ethnicity", **QUICK)


@pytest.mark.parity
def test_iowa_matches_r(real_data, reference):
    complete = pl.read_csv(real_data("iowa.csv")).drop_nulls(["Sex", "Age At Release "])
    result = fw.drift(complete, **IOWA, predictors=IOWA_PREDICTORS, **QUICK)
    later, r = overall(where(result.tables["performance"], sample="later")).drop_nulls("cohort"), reference("drift")
    for metric in ("slope", "auc", "observed_over_expected", "logistic_intercept", "logistic_slope"):
        np.testing.assert_allclose(where(later, metric=metric)["estimate"], r[metric], atol=1e-5)
    shift = where(result.tables["coefficients"], cohort="2015").sort("training")
    np.testing.assert_allclose(
        shift.select("training", "training_se", "later", "later_se"), r["coefficients"], atol=1e-5
    )
    assert where(result.tables["sources"], cohort="2015", source="slopes")["statistic"][0] == pytest.approx(
        r["rao"], rel=1e-5
    )


@pytest.mark.parity
def test_iowas_slopes_differ_from_scikit_learns_only_by_where_it_stops(real_data):
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import log_loss

    iowa = pl.read_csv(real_data("iowa.csv")).rename(str.strip)
    x = iowa.select(IOWA_PREDICTORS).to_dummies().to_numpy()
    y, year = (iowa[IOWA["outcome"]] == "Yes").to_numpy(), iowa[IOWA["cohort"]].to_numpy()
    train = year <= 2011

    def fitted(**stopping):
        risk = LogisticRegression(C=np.inf, **stopping).fit(x[train], y[train]).predict_proba(x)[:, 1]
        slopes = [risk[rows] @ y[rows] / (risk[rows] @ risk[rows]) for rows in year == np.c_[2012:2016]]
        return np.array(slopes), log_loss(y[train], risk[train])

    (early, early_loss), (converged, least_loss) = fitted(), fitted(tol=1e-10, max_iter=5000)
    assert early.round(3).tolist() == [1.055, 1.13, 1.146, 1.224]
    assert least_loss < early_loss
    # The three rows with blanks are all from 2012, and are filled here but not there.
    assert set(year[iowa["Sex"].is_null() | iowa["Age At Release"].is_null()]) == {2012}
    np.testing.assert_allclose(converged[1:], IOWA_SLOPES[1:], atol=5e-5)


def test_iowa_is_reported_stale_and_small_groups_do_not_mask_the_totals(iowa):
    slopes = overall(where(iowa.report.tables["performance"], metric="slope", sample="later")).drop_nulls("cohort")
    np.testing.assert_allclose(slopes["estimate"], IOWA_SLOPES, atol=5e-5)
    assert answers(iowa)["Has the tool gone stale?"].startswith("Yes.")
    assert "18% too low" in answers(iowa)["Has the tool gone stale?"]


@pytest.mark.parametrize("column", ["Days to Return", "Recidivism Type", "New Offense Type", "New Offense Sub Type"])
def test_iowas_giveaways_are_named_before_fitting(real_data, column):
    with pytest.raises(fw.InputError, match=f'"{column}" gives the outcome away'):
        fw.drift(real_data("iowa.csv"), **IOWA, predictors=[*IOWA_PREDICTORS, column])


def test_later_cohorts_with_no_events_still_have_their_rates_stated():
    cases = release_cohorts(1500, years=3).with_columns(rearrested=pl.col("rearrested") * (pl.col("year") < 2014))
    assert "and 0% did." in answers(fw.drift(cases, **RELEASES, **QUICK))["Has the tool gone stale?"]


def test_a_giveaway_can_be_allowed_but_is_still_named():
    cases = release_cohorts(1500, years=3).with_columns(days=pl.when(rearrested=1).then(pl.col("age") * 3))
    options = {**RELEASES, **QUICK, "predictors": ["age", "days"]}
    with pytest.raises(fw.InputError, match='"days" gives the outcome away: whether it is blank'):
        fw.drift(cases, **options)
    assert "gives_outcome_away" in codes(fw.drift(cases, **options, allow="days"))


def test_the_papers_finding_appears_in_every_model_and_group(paper):
    slopes = where(paper.tables["performance"], metric="slope", cohort=None)
    assert overall(slopes)["model"].n_unique() == 8
    assert overall(where(slopes, sample="training"))["estimate"].is_between(0.9, 1.1).all()
    assert overall(where(slopes, sample="later"))["high"].max() < 0.85
    assert set(slopes["by"]) == {None, "race", "impulsive", "predicted risk"}
    assert "too high" in answers(paper)["Has the tool gone stale?"]
    assert set(paper.tables["ranks"]["against"]) == {"retrained", "noise alone", "other method"}
    assert {"imputed", "follow_up_unknown"} <= codes(paper)


def test_overprediction_is_one_over_the_slope_less_one(paper):
    slope, over = (where(paper.tables["performance"], metric=name) for name in ("slope", "overprediction"))
    np.testing.assert_allclose(over["estimate"], 100 * (1 / slope["estimate"] - 1))
    np.testing.assert_allclose(over["low"], 100 * (1 / slope["high"] - 1))


def test_a_later_slopes_interval_adds_the_luck_of_the_training_sample(paper):
    rows = overall(where(paper.tables["performance"], model="logistic (classic)", cohort=None))
    reach = rows.select("metric", "sample", reach=(pl.col("high") / pl.col("estimate")).log())
    (training, later), (same, as_fitted) = (where(reach, metric=name)["reach"] for name in ("slope", "slope_as_fitted"))
    assert training == same
    assert later == pytest.approx(np.hypot(training, as_fitted))


def test_the_mix_and_the_change_in_risk_add_up(paper):
    parts = dict(
        where(paper.tables["sources"], predictors="classic", cohort="1995").select("source", "estimate").rows()
    )
    rates = overall(where(paper.tables["performance"], model="lasso (full)", metric="observed", cohort=None))
    assert parts["mix"] + parts["risk"] == pytest.approx(parts["total"])
    assert parts["total"] == pytest.approx(rates["estimate"][1] - rates["estimate"][0])


@pytest.mark.parametrize("change", ["level", "slopes", "mix"])
def test_the_planted_source_is_the_one_found(change):
    planted = {"level": 0.0, change: {"level": -0.5, "slopes": 0.9, "mix": 1.0}[change]}
    result = fw.drift(release_cohorts(20_000, years=3, **planted), **RELEASES, **QUICK)
    p = dict(where(result.tables["sources"], cohort="2014").select("source", "p").rows())
    assert {name for name in ("intercept", "slopes", "mix") if p[name] < 1e-4} == {change.replace("level", "intercept")}
    assert answers(result)["Has the tool gone stale?"].startswith("No drift" if change == "mix" else "Yes")


def test_rankings_fall_below_noise_only_when_slopes_change():
    for slopes, below in (0.0, False), (1.0, True):
        cases = release_cohorts(9000, years=3, level=-0.5, slopes=slopes)
        ranks = where(fw.drift(cases, **RELEASES, models="logistic").tables["ranks"], metric="overlap")
        found, noise = (where(ranks, against=name).row(0, named=True) for name in ("retrained", "noise alone"))
        assert (found["estimate"] < noise["low"]) == below


def test_training_figures_are_out_of_fold():
    rng = np.random.default_rng(0)
    noise = pl.DataFrame(rng.normal(size=(400, 25))).with_columns(y=rng.random(400) < 0.5, year=np.arange(400) // 300)
    options = {"outcome": "y", "cohort": "year", "train_until": 0, "predictors": noise.columns[:25], "resamples": 0}
    result = fw.drift(noise, **options, models=["logistic", "forest"])
    assert overall(where(result.tables["performance"], metric="auc", sample="training", cohort=None))["low"].max() < 0.5


def test_later_rows_teach_the_models_nothing():
    people, later = birth_cohorts(500), pl.col("birth_year") == 1995
    odd = later & (pl.col("person") % 2 == 1)
    changed = people.with_columns(
        arrested=pl.when(later).then(1 - pl.col("arrested")).otherwise("arrested"),
        aggression=pl.when(odd).then(50.0).otherwise("aggression"),
    )
    kept = ~people.select(odd).to_series()
    first, second = (fw.drift(one, **BIRTHS, predictors=FULL, resamples=0, folds=4).cases for one in (people, changed))
    assert_frame_equal(first.filter(kept), second.filter(kept), abs_tol=1e-9)


def test_an_unseen_category_is_filled_from_neighbors_and_noted():
    rng = np.random.default_rng(0)
    age = rng.integers(18, 60, 1500)
    cases = pl.DataFrame(
        {"age": age, "y": rng.random(1500) < np.where(age < 30, 0.7, 0.2), "year": np.arange(1500) // 1000}
    )
    kind = pl.when(pl.col("age") >= 30).then(pl.lit("adult")).when(year=0).then(pl.lit("youth")).otherwise(pl.lit("YO"))
    options = {"outcome": "y", "cohort": "year", "train_until": 0, "predictors": ["age", "kind"]}
    result = fw.drift(cases.with_columns(kind=kind), **options, **QUICK)
    assert "unseen_category" in codes(result)
    assert result.cases["risk_logistic"].to_numpy()[1000:][age[1000:] < 25].min() > 0.6


def test_row_order_and_workers_change_nothing():
    cases = release_cohorts(900, years=4, releases_each=1.5)
    options = {**RELEASES, "person": "person", "by": "sex", "resamples": 1, "folds": 3, "models": ["lasso", "forest"]}
    first, second = fw.drift(cases, **options), fw.drift(cases.reverse(), **options, jobs=2)
    for name, table in first.tables.items():
        assert_frame_equal(table, second.tables[name], check_exact=True)
    assert_frame_equal(first.cases, second.cases.reverse(), check_exact=True)


def test_copies_of_a_persons_row_do_not_narrow_intervals():
    people = birth_cohorts(blank=0)

    def width(cases):
        result = fw.drift(cases, **BIRTHS, predictors=CLASSIC, person="person", **QUICK)
        rows = overall(where(result.tables["performance"], cohort="1995"))
        return (rows["high"] - rows["low"]).to_numpy()

    np.testing.assert_allclose(width(pl.concat([people] * 3)), width(people), rtol=0.01)


def test_every_figure_draws_and_the_report_holds_no_small_cell(paper, tmp_path):
    assert all(figure.axes for figure in paper.figures.values())
    published = json.loads(paper.save(tmp_path / "report.json").read_text())["tables"]
    assert (
        min(row["n"] for name in ("performance", "calibration", "quartiles") for row in published[name] if row["n"])
        >= 11
    )
    assert "baseline" not in published


@pytest.mark.parametrize("tool", [{"predictors": ["age", "offense"]}, {"predictors": (), "score": "score"}])
@pytest.mark.parametrize(("rows", "min_cell"), [(45, 11), (700, 10_000)])
def test_tiny_or_wholly_masked_results_still_make_a_report(tool, rows, min_cell):
    options = {**RELEASES, **tool, "by": "sex", "folds": 3, "resamples": 2, "models": ["lasso", "forest"]}
    result = fw.drift(release_cohorts(rows, years=4), **options, min_cell=min_cell)
    assert not answers(result)["Has the tool gone stale?"].startswith("Yes")
    assert all(figure.axes for figure in result.figures.values())


def test_from_the_command_line_with_named_sets(tmp_path, capsys):
    birth_cohorts().write_csv(tmp_path / "people.csv")
    flags = "--outcome arrested --cohort birth_year --train-until 1986 --models logistic --resamples 0"
    sets = "--predictors short=sex --predictors long=sex --predictors long=poverty"
    main(["drift", str(tmp_path / "people.csv"), *flags.split(), *sets.split()])
    assert "Logistic regression (short)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"score": "score"}, "either predictors"),
        ({"predictors": ()}, "either predictors"),
        ({"predictors": ["age", "rearrested"]}, "is the outcome"),
        ({"predictors": ["age:year"]}, "is the cohort"),
        ({"predictors": {"none": []}}, "at least one column"),
        ({"train_until": 2030}, "no later cohort.*2012 to 2019"),
        ({"train_until": 2000}, "no cohort to train on"),
        ({"train_until": "soon"}, "Write train_until as"),
        ({"cohort": "sex"}, "order of the cohorts"),
        ({"cohort": "true_risk", "train_until": 0.3}, "limit of 150"),
        ({"follow_up": "a while"}, "Write follow_up as"),
        ({"as_of": 2020}, "needs follow_up"),
        ({"cohort": "released", "train_until": "0000"}, "Write train_until as"),
        ({"category": "category"}, "goes with score"),
        ({"threshold": 5}, "threshold"),
        ({"folds": 20, "train_until": 2012}, "20 folds need at least"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(fw.InputError, match=message):
        fw.drift(release_cohorts(250), **{**RELEASES, **change})

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import ndtr, ndtri

import fairweigh as fw
from fairweigh.data.simulate.releases import PREDICTORS, simulate_releases
from fairweigh.errors import InputError
from fairweigh.models.archive import read_archive
from fairweigh.report.blocks import Finding
from fairweigh.studies.case import case, fields
from fairweigh.studies.grouping import where
from fairweigh.studies.individual.simulations import learning_curve

OPTIONS = {
    "outcome": "fta",
    "person": "person",
    "predictors": ["fta_warrant", "pending_case", "age", "sex"],
    "date": "date",
    "holdout_from": "2018-01-01",
    "compare": False,
    "draws": 1000,
}
FULL = OPTIONS | {"category": "category", "ended": "ended", "by": "sex"}
ANSWERS = {"fta_warrant": "yes", "pending_case": 0, "age": "30", "sex": "female"}
STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture(scope="module")
def releases():
    return simulate_releases(16_000)


@pytest.fixture(scope="module")
def result(releases):
    return fw.individual(releases, **FULL)


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    return result.save_model(tmp_path_factory.mktemp("individual") / "model.npz")


def codes(result):
    return {note.code for note in result.notes}


def test_history_is_the_outcomes_known_strictly_before_each_date(releases, result):
    rows = releases.with_row_index()
    known = rows.join(releases.select("person", known="ended"), "person").group_by("index")
    expected = known.agg(past=(pl.col("known") < pl.col("date")).sum()).sort("index")
    assert result.cases["past"].to_list() == expected["past"].to_list()
    assert (result.cases["sample"] == "train").equals(releases["ended"] < date(2018, 1, 1))
    assert (result.cases["sample"] == "holdout").equals(releases["date"] >= date(2018, 1, 1))


@pytest.mark.parametrize("ended", ["ended", None])
def test_a_later_or_same_day_outcome_never_changes_a_prediction(releases, ended):
    day = date(2018, 3, 1)
    moved = pl.when(pl.col("date").is_between(day, day + timedelta(200))).then(day).otherwise("date")
    releases = releases.with_columns(date=moved)
    flipped = releases.with_columns(
        fta=pl.when(pl.col(ended or "date") >= day).then(1 - pl.col("fta")).otherwise("fta")
    )
    first, second = (fw.individual(one, **FULL | {"ended": ended}) for one in (releases, flipped))
    earlier, columns = releases["date"] <= day, ["predicted", "low", "high", "tool_group", "clusters_group"]
    assert first.cases.filter(earlier).select(columns).equals(second.cases.filter(earlier).select(columns))
    assert not first.cases["predicted"].equals(second.cases["predicted"])
    assert first.tables["thresholds"].equals(second.tables["thresholds"])


def test_row_order_and_workers_change_nothing(releases, result):
    again = fw.individual(releases.reverse(), **FULL, jobs=2)
    for name, table in result.tables.items():
        assert_frame_equal(table, again.tables[name], check_exact=True)
    assert again.cases["predicted"].reverse().equals(result.cases["predicted"])


def test_group_tables_agree_with_the_cases(releases, result):
    cases = result.cases.with_columns(releases.select("fta", "category")).filter(sample="holdout")
    expected = cases.group_by("clusters_group").agg(pl.col("predicted", "posterior", "fta").mean(), n=pl.len())
    found = where(result.tables["calibration"], grouping="clusters", by=None)
    columns = ["n", "predicted", "posterior"]
    assert found.select(*columns, "estimate").to_numpy() == pytest.approx(
        expected.sort("clusters_group").select(*columns, "fta").to_numpy()
    )
    training = releases.filter(result.cases["sample"] == "train")
    rates = training.group_by("category").agg(pl.col("fta").mean())["fta"].sort().to_numpy()
    assert where(result.tables["thresholds"], grouping="tool")["from"][1:].to_numpy() == pytest.approx(
        (rates[1:] + rates[:-1]) / 2
    )
    totals = result.tables["assignment"].group_by("grouping", "by", "group", "risk_group").agg(pl.col("estimate").sum())
    assert totals["estimate"].to_numpy() == pytest.approx(1)
    flagged = where(result.tables["flags"], known="before", by=None, certainty=0.75, threshold=0.25)["estimate"].item()
    assert flagged == pytest.approx((cases["chance_above"] >= 0.75).mean(), abs=1e-3)


@pytest.fixture(scope="module")
def large():
    releases = simulate_releases(60_000, seed=1)
    result = fw.individual(releases, **FULL | {"predictors": PREDICTORS, "by": ()})
    return result, result.cases.with_columns(releases["true_p"]).filter(sample="holdout")


@pytest.mark.slow
def test_intervals_hold_the_true_risk(real_data):
    """At a state's size. The error in tau moves one data set's coverage by 0.4 points here, and by 0.9 at a tenth."""
    releases = pl.read_parquet(real_data("simulated_releases_450k.parquet"))
    result = fw.individual(releases, **OPTIONS | {"predictors": PREDICTORS, "draws": None})
    cases = result.cases.with_columns(releases["true_p"]).filter(sample="holdout")
    for low, high in (("low", "high"), ("posterior_low", "posterior_high")):
        print(low, coverage := cases["true_p"].is_between(cases[low], cases[high]).mean())
        assert 0.94 < coverage < 0.96


def test_spread_assignment_and_pairs_match_the_true_risks(large):
    result, cases = large
    cuts = where(result.tables["thresholds"], grouping="tool")["from"][1:]
    truth = {label: cases.filter(tool_group=label)["true_p"].to_numpy() for label in ("2", "4")}
    for label, risks in truth.items():
        spread = where(result.tables["spread"], grouping="tool", risk_group=label)
        quartiles = spread.select("lower_quartile", "estimate", "upper_quartile").row(0)
        assert quartiles == pytest.approx(np.quantile(risks, [0.25, 0.5, 0.75]), abs=0.015)
        shares = where(result.tables["assignment"], grouping="tool", risk_group=label)["estimate"].to_numpy()
        assert shares == pytest.approx(np.bincount(np.digitize(risks, cuts), minlength=6) / len(risks), abs=0.03)
    pair = where(result.tables["pairs"], grouping="tool", risk_group="4", versus="2")["estimate"].item()
    assert pair == pytest.approx((truth["4"][:, None] > truth["2"]).mean(), abs=0.02)
    right = np.digitize(cases["true_p"], cuts) + 1 == cases["tool_group"].cast(int).to_numpy()
    assert where(result.tables["right_group"], grouping="tool")["estimate"].item() == pytest.approx(
        right.mean(), abs=0.015
    )


def test_more_data_removes_little_unless_people_are_alike(releases, large):
    alike = fw.individual(releases[:2000].drop("person"), **OPTIONS | {"person": None, "tau": 0})
    assert where(large[0].tables["uncertainty"], record="all")["removable"].item() < 0.01
    assert where(alike.tables["uncertainty"], record="all")["removable"].item() == pytest.approx(1)
    assert "stated_tau" in codes(alike)
    assert "what-if" in alike.report.subtitle


def test_the_learning_curve_starts_at_the_closed_form_and_ends_near_the_binomial():
    lengths = learning_curve(0.2, [1.0])["length"]
    assert lengths[0] == pytest.approx(ndtr(ndtri(0.2) + 1.96) - ndtr(ndtri(0.2) - 1.96), abs=1e-3)
    assert lengths[-1] == pytest.approx(2 * 1.96 * np.sqrt(0.16 / 100), rel=0.03)


def test_the_two_distributions_predict_alike_where_effects_are_normal(releases):
    result = fw.individual(releases, **OPTIONS | {"compare": True, "effects": "mixture", "draws": 100})
    cases = result.cases.with_columns(releases["fta"]).filter(sample="holdout")
    normal, mixture, gap = where(result.tables["comparison"], metric="brier")["estimate"]
    assert mixture == pytest.approx(((cases["predicted"] - cases["fta"]) ** 2).mean())
    assert gap == pytest.approx(mixture - normal)
    assert 0 < abs(gap) < 0.001
    assert len(result.figures["comparison"].axes) == 4


@pytest.mark.slow
def test_the_mixture_predicts_better_where_effects_are_far_from_normal():
    releases = simulate_releases(12_000, tau=1.0, skewed=True)
    result = fw.individual(releases, **OPTIONS | {"compare": True, "predictors": PREDICTORS, "holdout_from": 2017})
    assert where(result.tables["comparison"], metric="log_loss", effects="difference")["high"].item() < 0
    assert "flexible shape predicted" in " ".join(repr(result).split())


def test_a_model_that_has_gone_stale_says_so_on_the_report_and_the_sheet(releases, large, tmp_path):
    stale = pl.when(pl.col("date") >= date(2018, 1, 1), pl.col("fta_warrant") == 1).then(0).otherwise("fta")
    found = fw.individual(releases.with_columns(fta=stale), **OPTIONS)
    assert "miscalibrated" in codes(found) - codes(large[0])
    assert "clearly missed" in " ".join(repr(found).split())
    assert "miscalibrated" in codes(case(found.save_model(tmp_path / "model.npz"), ANSWERS))


def test_every_row_is_accounted_for(releases):
    late = pl.col("date") >= date(2018, 12, 25)
    messy = releases[:4000].with_columns(
        pl.when(pl.int_range(pl.len()) >= 20).then("age"),
        sex=pl.when(late).then(pl.lit("X")).otherwise("sex"),
        category=pl.when(pl.col("person") % 10 > 0).then("category"),
    )
    result = fw.individual(messy, **FULL)
    dropped = dict(result.tables["rows"].filter(kind="dropped").select("step", "n").rows())
    assert list(dropped.values()) == [20, messy[20:].filter(late).height]
    assert (result.cases["sample"] == "dropped").sum() == sum(dropped.values())
    assert "(missing)" in result.tables["calibration"]["risk_group"]
    assert "(missing)" not in result.tables["thresholds"]["risk_group"]
    assert result.figures["assignment"].axes[0].get_yticklabels()[-1].get_text() == "(missing)"


def test_a_small_group_is_masked_in_every_table(releases):
    few = releases.filter(pl.col("date") >= date(2018, 1, 1))["person"].unique().sort()[:4].implode()
    site = pl.when(pl.col("person").is_in(few)).then(pl.lit("tiny")).otherwise((pl.col("person") % 3).cast(str))
    report = fw.individual(releases.with_columns(site=site), **OPTIONS, by="site").report
    with_groups = [table for table in report.tables.values() if "group" in table.columns and "tiny" in table["group"]]
    assert len(with_groups) == 8
    for table in with_groups:
        assert table.filter(group="tiny")["estimate"].is_null().all()
    assert report.tables["overall"]["masked"].sum() == 2


@pytest.mark.parametrize(("rows", "min_cell"), [(60, 11), (3000, 10_000)])
def test_a_report_survives_little_data_and_heavy_masking(releases, rows, min_cell):
    result = fw.individual(releases[:rows], **FULL | {"predictors": "age"}, min_cell=min_cell)
    assert any(isinstance(block, Finding) for block in result.report.blocks)
    assert all(figure.axes for figure in result.figures.values())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"person": None}, "state tau"),
        ({"person": "true_p", "predictors": "age"}, "Nobody appears twice"),
        ({"holdout_from": "2030-01-01"}, "none can test"),
        ({"holdout_from": date(2001, 1, 1)}, "none can train"),
        ({"holdout_from": "01/02/2018"}, "such as 2018-01-01"),
        ({"date": "ended", "ended": "date"}, "must not be before"),
        ({"predictors": ["age", "FTA"]}, "cannot also be a predictor"),
        ({"predictors": ["age", "warrant_issued"]}, "gives the outcome away"),
        ({"threshold": 25}, "threshold"),
    ],
)
def test_bad_options_are_refused(releases, change, message):
    data = releases.with_columns(true_p=pl.int_range(pl.len()), warrant_issued="fta")
    with pytest.raises(InputError, match=message):
        fw.individual(data, **OPTIONS | change)


def test_a_predictor_that_is_blank_only_after_the_event_is_refused(releases):
    erased = releases.with_columns(pl.when((pl.col("fta") == 0) | (pl.col("person") % 2 == 0)).then("age"))
    with pytest.raises(InputError, match="whether it is blank"):
        fw.individual(erased, **OPTIONS)


def test_a_row_per_charge_is_refused(releases):
    with pytest.raises(InputError, match="charges of one case"):
        fw.individual(pl.concat([releases, releases[::5]]), **OPTIONS)


def test_a_model_with_a_weight_for_a_few_people_is_not_saved(releases, tmp_path):
    few = releases[:2000].with_columns(sex=pl.when(pl.int_range(pl.len()) < 3).then(pl.lit("X")).otherwise("sex"))
    options = OPTIONS | {"holdout_from": None}
    with pytest.raises(InputError, match='"sex=X" describes fewer than 11 people'):
        fw.individual(few, **options).save_model(tmp_path / "model.npz")
    assert not (tmp_path / "model.npz").exists()
    assert fw.individual(few, **options, min_cell=0).save_model(tmp_path / "model.npz").exists()


def test_the_sheet_claims_no_more_than_it_was_told(saved):
    def said(answers):
        return " ".join(str(case(saved, answers)).split())

    assert "No earlier cases were entered" in said(ANSWERS)
    assert "No earlier cases were entered" not in said(ANSWERS | {"earlier_cases": 1, "earlier_events": 0})
    assert "not a legal standard" in said(ANSWERS)
    assert "Very likely, but not certainly." in said(ANSWERS | {"earlier_cases": 9, "earlier_events": 9})
    assert "unusual_value" in codes(case(saved, ANSWERS | {"age": -3}))


def test_the_sheet_for_one_person_agrees_with_the_study(releases, result, saved):
    place = ((result.cases["sample"] == "holdout") & (result.cases["past"] == 0)).arg_max()
    answers = releases.select(OPTIONS["predictors"]).row(place, named=True)
    sheet, columns = case(saved, answers), ["low", "high", "chance_above"]
    assert sheet.tables["risk"].select(columns).row(0) == result.cases.select(columns).row(place)
    assert f"about {100 * result.cases['predicted'][place]:.0f} would have" in sheet.blocks[0].answer
    worse = case(saved, answers | {"earlier_cases": 3, "earlier_events": "3"})
    assert worse.tables["risk"]["low"].item() > sheet.tables["risk"]["low"].item()
    assert [field.name for field in fields(saved)] == [*OPTIONS["predictors"], "earlier_cases", "earlier_events"]
    assert "unusual_value" in {note.code for note in case(saved, ANSWERS | {"age": 130}).notes}
    assert set(read_archive(saved)[1]) == {"center", "scale", "coefficients", "tau"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sex": "z"}, "never saw"),
        ({"age": ""}, "needs an answer for age"),
        ({"age": "nan"}, "must be a number"),
        ({"agee": 3}, 'Did you mean "age"'),
        ({"earlier_cases": 2}, "how many of the earlier cases"),
        ({"earlier_cases": 1, "earlier_events": 2}, "from 0 to earlier_cases"),
    ],
)
def test_bad_answers_are_refused(saved, change, message):
    with pytest.raises(InputError, match=message):
        case(saved, ANSWERS | change)


def test_a_model_stored_in_format_1_gives_the_same_sheet():
    frozen = json.loads((STORED / "individual-1.json").read_text())
    found = case(STORED / "individual-1.npz", frozen["answers"]).tables["risk"].row(0, named=True)
    assert found == pytest.approx(frozen["risk"], abs=1e-4)


@pytest.mark.parity
def test_nlsy_arrests_match_lme4(real_data, reference):
    years = pl.read_parquet(real_data("nlsy97_arrests.parquet")).with_columns(decades=(pl.col("age") - 20) / 10)
    result = fw.individual(
        years.filter(pl.col("year") <= 2010),
        outcome="arrested",
        person="person_id",
        predictors=["decades", "sex", "race_ethnicity", "years_since_last_interview"],
        date="year",
        holdout_from=2010,
        compare=False,
    )
    frozen, found = reference("individual")["nlsy"], result.tables["coefficients"]
    assert where(result.tables["samples"], sample="train")["n"].item() == frozen["n"]
    slopes, tau = found.filter(pl.col("term") != "tau"), found.row(1, named=True)
    errors = np.array(list(frozen["se"].values()))
    # A posterior mean is not a maximum, and 5,000 draws add 0.02 standard errors of noise.
    assert (abs(slopes["estimate"].to_numpy() - list(frozen["estimate"].values())) < 0.15 * errors).all()
    # Past 10,000 rows lme4's standard errors take tau as known, so they are compared with those given tau.
    covariance = np.cov(result.model.fitted.parameters()[1].T)
    given_tau = np.delete(np.diag(covariance) - covariance[1] ** 2 / covariance[1, 1], 1)
    assert np.sqrt(given_tau) == pytest.approx(errors, rel=0.05)
    assert tau["estimate"] == pytest.approx(frozen["tau"], abs=0.15 * tau["sd"])

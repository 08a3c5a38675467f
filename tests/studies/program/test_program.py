"""The program study as its users call it: cases worked by hand, invariants and bad input."""

import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fairweigh as fw
from fairweigh.data.simulate.programs import PREDICTORS, program_cases, program_pilot
from fairweigh.studies.grouping import where
from fairweigh.studies.program.cases import matched_pairs

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
CASES = program_cases(900, seed=1)
PARTICIPANTS, OTHERS = program_pilot(900, seed=1)


def effect(data=CASES, **options):
    return fw.program(data, **{"outcome": "rearrested", "treatment": "joined", "predictors": PREDICTORS, **options})


def pilot(data=PARTICIPANTS, **options):
    return fw.program(data, **{"outcome": "rearrested", "population": OTHERS, "predictors": PREDICTORS, **options})


def tiny(age, joined, rearrested, **options):
    return effect(pl.DataFrame({"age": age, "joined": joined, "rearrested": rearrested}), predictors="age", **options)


def estimate(result, method, table="estimates", column="estimate", **keys):
    return where(result.tables[table], **{"method": method, "by": None, **keys})[column].item()


def notes(result):
    return {note.code: note for note in result.notes}


def text(result):
    return " ".join(repr(result).split())


@pytest.mark.parametrize("outcomes", [[1, 0, 1], [1, 1, 0]])
def test_tied_matches_share_the_weight(outcomes):
    result = tiny([30, 30, 30], [1, 0, 0], outcomes)
    assert estimate(result, "nearest") == 0.5
    assert estimate(result, "nearest", column="low") is None
    assert matched_pairs(result.cases).select("row", "match", "share").rows() == [(1, 2, 0.5), (1, 3, 0.5)]


def test_a_caliper_leaves_a_person_unmatched_and_counted():
    result = tiny([25, 60], [1, 0], [1, 0], calipers={"age": 10})
    assert estimate(result, "nearest") is None
    assert notes(result)["unmatched"].n == 1
    assert result.cases["status"].to_list() == ["unmatched", "used"]


def test_a_caliper_picks_the_nearest_among_those_allowed():
    data = pl.DataFrame(
        {"age": [30, 33, 30, 70], "priors": [0, 0, 9, 5], "joined": [1, 0, 0, 0], "rearrested": [1, 0, 1, 0]}
    )
    found = [
        effect(data, predictors=["age", "priors"], distance="standardized", calipers=limit)
        for limit in ({}, {"age": 2})
    ]
    assert [result.cases["match"][0] for result in found] == [2, 3]


def test_a_county_where_everyone_joined_is_named():
    data = CASES.with_columns(
        county=pl.when(pl.col("joined") == 1, pl.col("age") > 45).then(pl.lit("C")).otherwise(pl.lit("A"))
    )
    result, lone = effect(data, predictors=[*PREDICTORS, "county"]), data.filter(county="C").height
    assert "county is C" in str(notes(result)["no_counterpart"])
    assert result.tables["rows"]["n"].to_list() == [900, lone, 900 - lone]
    assert result.cases.filter(status="no counterpart").height == lone
    assert result.cases["weight_weighted"].max() < 5
    assert estimate(result, "weighted") == pytest.approx(estimate(effect(data.filter(county="A")), "weighted"))


def test_a_county_where_nobody_joined_gets_no_weight():
    data = CASES.with_columns(
        county=pl.when(pl.col("joined") == 0, pl.col("age") > 45).then(pl.lit("C")).otherwise(pl.lit("A"))
    )
    result, without = effect(data, predictors=[*PREDICTORS, "county"]), effect(data.filter(county="A"))
    for method in ("weighted", "entropy_balanced"):
        for column in ("estimate", "se"):
            assert estimate(result, method, column=column) == pytest.approx(
                estimate(without, method, column=column), rel=1e-5
            )
    assert_frame_equal(result.tables["selection"], without.tables["selection"])


def test_groups_that_do_not_overlap_get_no_headline():
    result = effect(CASES.with_columns(age=pl.col("age") + 100 * pl.col("joined")))
    assert "no_overlap" in notes(result)
    assert not result.tables["estimates"]["headline"].any()
    assert estimate(result, "doubly_robust") is None
    assert "These data cannot say" in text(result)


def test_people_whom_a_number_rules_out_are_set_aside():
    data = CASES.with_columns(visits=pl.col("joined") * (pl.col("age") - 50).clip(0))
    result = effect(data, predictors=[*PREDICTORS, "visits"])
    assert notes(result)["no_counterpart"].n == data.filter(pl.col("visits") > 0).height


def test_trim_leaves_out_those_unlike_the_other_group():
    expected = pilot().cases.filter(~pl.col("joined"), pl.col("chance") < 0.15).height
    assert notes(pilot(trim=0.15))["no_counterpart"].n == expected > 0


def test_balance_keeps_the_pooled_sd_from_before_matching():
    x = [1] * 4 + [0] * 16 + [1] * 4 + [0] * 36
    balance = tiny(x, [1] * 20 + [0] * 40, [0, 1] * 30).tables["balance"]
    assert where(balance, method="unadjusted")["difference"].item() == pytest.approx(0.2828, abs=5e-5)
    assert where(balance, method="nearest")["difference"].item() == pytest.approx(0)
    assert balance["sd"].n_unique() == 1


def test_with_one_category_every_method_is_the_stratified_mean():
    rates = CASES.group_by("offense").agg(
        rate=pl.col("rearrested").filter(pl.col("joined") == 1).mean(), others=(1 - pl.col("joined")).sum(), n=pl.len()
    )
    result = pilot(predictors="offense")
    for method in ("nearest", "nearest_corrected", "weighted", "entropy_balanced", "regression"):
        assert estimate(result, method) == pytest.approx(np.average(rates["rate"], weights=rates["others"]))
        assert estimate(result, method, "everyone") == pytest.approx(np.average(rates["rate"], weights=rates["n"]))


def test_a_predictor_far_from_zero_is_not_ignored():
    result = effect(CASES.with_columns(age=2024 - pl.col("age")))
    assert "distance" in notes(result)
    assert estimate(result, "nearest") == pytest.approx(estimate(effect(distance="standardized"), "nearest"))


def test_importance_weights():
    only_age = effect(importance=dict.fromkeys(PREDICTORS[1:], 0))
    assert estimate(only_age, "nearest") == pytest.approx(estimate(effect(predictors="age"), "nearest"))
    noisy = CASES.with_columns(noise=np.random.default_rng(0).normal(size=900))
    learned = effect(noisy, outcome="months_employed", predictors=[*PREDICTORS, "noise"], distance="importance")
    weights = dict(learned.tables["importance"].select("predictor", "weight").rows())
    assert weights["noise"] < 0.3 < min(weights["age"], weights["prior_arrests"])


@pytest.mark.parametrize("effect_on", ["treated", "everyone"])
def test_cases_give_back_the_estimates(effect_on):
    result = effect(predictors=["prior_arrests", "offense"], effect_on=effect_on, neighbors=2)
    cases, y = result.cases, CASES["rearrested"].to_numpy()
    assert cases["row"].to_list() == list(range(1, 901))
    for method in ("nearest", "weighted", "entropy_balanced"):
        means = [np.average(y, weights=cases[f"weight_{method}"] * (cases["joined"] == arm)) for arm in (True, False)]
        assert means[0] - means[1] == pytest.approx(estimate(result, method))
    pairs = matched_pairs(cases)
    gaps = (y[pairs["row"] - 1] - y[pairs["match"] - 1]) * np.where(pairs["joined"], 1, -1)
    assert np.average(gaps, weights=pairs["share"]) == pytest.approx(estimate(result, "nearest"))


def test_row_order_and_workers_change_nothing():
    first, second = effect(by="sex"), effect(CASES.sample(fraction=1, shuffle=True, seed=0), by="sex", jobs=2)
    for name, table in first.tables.items():
        assert_frame_equal(table, second.tables[name], check_exact=True)


def test_a_group_is_a_study_of_its_own():
    data = CASES.with_columns(sex=pl.when(pl.col("person") > 100).then("sex"))
    result = effect(data, by="sex")
    assert result.tables["estimates"].filter("headline")["n"].to_list()[::3] == [900, 100]
    for method in ("nearest", "doubly_robust"):
        assert estimate(result, method, by="sex", group="male") == estimate(effect(data.filter(sex="male")), method)
        assert estimate(result, method) == estimate(effect(data), method)
    pair = effect(by="sex").tables
    (a, a_se), (b, b_se) = where(pair["estimates"], by="sex", headline=True).select("estimate", "se").rows()
    assert pair["differences"]["chi_square"].item() == pytest.approx((a - b) ** 2 / (a_se**2 + b_se**2))


def test_a_group_with_no_participants_is_null_with_a_note():
    result = effect(CASES.with_columns(site=(pl.col("joined") == 0) & (pl.col("age") < 25)), by="site")
    assert estimate(result, "doubly_robust", by="site", group="true") is None
    assert "group_undefined" in notes(result)


def test_repeating_each_person_adds_no_information():
    once, twice = effect(), effect(pl.concat([CASES, CASES]), person="person")
    for method in ("weighted", "entropy_balanced", "regression"):
        assert estimate(twice, method, column="se") == pytest.approx(estimate(once, method, column="se"))
    for method in ("nearest", "doubly_robust"):
        assert estimate(twice, method, column="se") == pytest.approx(estimate(once, method, column="se"), rel=0.1)


def test_participants_listed_in_the_population():
    everyone = CASES.drop("rearrested")
    assert "participants_in_population" in notes(pilot(population=everyone))
    assert_frame_equal(
        pilot(population=everyone, person="person").tables["estimates"], pilot(person="person").tables["estimates"]
    )


def test_categories_are_joined_across_files_whatever_their_case():
    shouting = OTHERS.with_columns(pl.col("offense").str.to_uppercase())
    assert_frame_equal(pilot(population=shouting).tables["estimates"], pilot().tables["estimates"])


def test_blanks_are_counted_and_never_zero():
    data = CASES.with_columns(
        rearrested=pl.when(pl.col("person") > 20).then("rearrested"), age=pl.when(pl.col("person") <= 870).then("age")
    )
    result = effect(data)
    assert result.tables["rows"]["n"].to_list() == [900, 20, 30, 850]
    assert result.cases.filter(status="left out").height == notes(result)["incomplete"].n == 50


def test_labels_name_the_arm_and_the_event():
    named = CASES.with_columns(
        joined=pl.col("joined").replace_strict({1: "program", 0: "usual"}),
        rearrested=pl.col("rearrested").replace_strict({1: "failed", 0: "clear"}),
    )
    assert estimate(effect(named, treated="program", event="clear"), "weighted") == pytest.approx(
        -estimate(effect(), "weighted")
    )
    with pytest.raises(fw.InputError, match="--treated"):
        effect(named, event="failed")


def test_the_benchmark_sets_follow_ups_side_by_side():
    result = pilot(benchmark=0.6, benchmark_months=36, follow_up_months=30)
    row = where(result.tables["benchmark"], target="everyone").row(0, named=True)
    assert row["estimate"] == pytest.approx(estimate(result, "doubly_robust", "everyone") - 0.6)
    assert row["benchmark_at_steady_pace"] == pytest.approx(0.5340, abs=5e-5)
    assert "for 30 months and the benchmark for 36" in text(result)
    assert "not the program's effect" in text(result)
    assert "averted" not in result.tables


def test_events_averted():
    result = effect(scale=5_000)
    expected = [-5_000 * estimate(result, "doubly_robust", column=name) for name in ("estimate", "high", "low")]
    assert result.tables["averted"].select("estimate", "low", "high").row(0) == pytest.approx(expected)


def test_the_tipping_point_by_hand():
    # Participants' rate is .2 and the others' .3. At a factor of 1.5, .3 can fall to .3 / 1.5.
    result = tiny([30] * 2_000, [1] * 1_000 + [0] * 1_000, [1] * 200 + [0] * 800 + [1] * 300 + [0] * 700)
    tipping = result.tables["tipping"].row(0, named=True)
    assert tipping["strength"] == pytest.approx(1.5, abs=1e-3)
    assert 1 < tipping["strength_for_interval"] < 1.5
    assert where(result.tables["sensitivity"], strength=1.5)["most"].item() == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("effect_on", ["treated", "everyone"])
def test_the_parts_of_a_linear_adjustment_leave_nothing_over(effect_on):
    parts = effect(outcome="months_employed", headline="regression", effect_on=effect_on).tables["correction"]
    assert parts["estimate"][-1] == pytest.approx(0, abs=1e-9)
    # Older people both join more and work more, so adjusting for age takes something off the effect.
    assert where(parts, predictor="age")["estimate"].item() < 0


def test_described_columns_are_compared_but_not_adjusted_for():
    data = CASES.with_columns(risk=pl.when(pl.col("person") > 50).then("true_risk_without"))
    result = effect(data, describe=["risk", "sex"])
    assert_frame_equal(result.tables["estimates"], effect().tables["estimates"])
    before, after = (
        estimate(result, method, "balance", "difference", term="risk") for method in ("unadjusted", "weighted")
    )
    others, joined = (data.filter(joined=arm)["risk"] for arm in (0, 1))
    assert before == pytest.approx((joined.mean() - others.mean()) / np.sqrt((joined.var() + others.var()) / 2))
    assert abs(after) < 0.1 < abs(before)


@pytest.mark.parametrize("days", [pl.col("rearrested") * pl.col("age"), pl.when(rearrested=1).then("age")])
def test_a_predictor_that_records_the_outcome_is_refused(days):
    with pytest.raises(fw.InputError, match='"days" gives the outcome away'):
        effect(CASES.with_columns(days=days), predictors="days")


def test_codes_for_unknown_do_not_make_a_yes_no_outcome_continuous():
    coded = CASES.with_columns(
        rearrested=pl.when(pl.col("age") > 45).then(97 + pl.col("age") % 3).otherwise("rearrested")
    )
    assert coded["rearrested"].n_unique() == 5
    with pytest.raises(fw.InputError, match="--outcome-type continuous"):
        effect(coded)


def test_an_allowed_giveaway_is_still_pointed_out():
    cases = CASES.with_columns(days=pl.col("rearrested") * pl.col("age"))
    assert "gives_outcome_away" in notes(effect(cases, predictors="days", allow="days"))


@pytest.mark.parametrize(("months", "comparable"), [(36, True), (30, False), (None, False)])
def test_a_gap_with_the_benchmark_is_tested_only_at_equal_follow_up(months, comparable):
    text = " ".join(repr(pilot(benchmark=0.9, benchmark_months=36, follow_up_months=months)).split())
    assert ("a gap that chance does not explain" in text) == comparable
    assert ("close the gap" in text) == comparable


@pytest.mark.parametrize(
    ("run", "options", "message"),
    [
        (effect, {"population": OTHERS}, "but not both"),
        (effect, {"treatment": None}, "Give either"),
        (effect, {"benchmark": 0.6}, "only with population"),
        (effect, {"predictors": ["age", "rearrested"]}, "is the outcome"),
        (effect, {"calipers": {"sex": 1}}, "not among the predictors"),
        (effect, {"calipers": {"offense": 1}}, "name it in exact"),
        (effect, {"importance": {"age": 2}, "distance": "mahalanobis"}, "do not apply"),
        (effect, {"data": CASES.filter(joined=1)}, "no second group"),
        (effect, {"data": CASES.with_columns(rearrested=0)}, "same for everyone"),
        (effect, {"data": CASES.with_columns(rearrested=pl.col("person") % 3)}, "--outcome-type continuous"),
        (effect, {"data": CASES.with_columns(substance_use="joined")}, "Nobody has a counterpart"),
        (pilot, {"scale": 100}, "only with treatment"),
        (pilot, {"effect_on": "everyone"}, "no effect to estimate"),
        (pilot, {"benchmark": 60}, "Write 60% as 0.6"),
        (pilot, {"population": OTHERS.drop("age")}, 'The population has no column "age"'),
        (pilot, {"population": OTHERS.with_columns(offense=1)}, "numbers in The population"),
    ],
)
def test_bad_input_names_the_cause(run, options, message):
    with pytest.raises(fw.InputError, match=message):
        run(**options)


def test_one_loss_does_not_give_away_a_smaller_one():
    lone = (pl.col("joined") == 1) & (pl.col("age") > 45)
    data = CASES.with_columns(county=lone, age=pl.when(pl.col("person") > 3).then("age"))
    report = effect(data, predictors=["age", "county"]).report
    assert report.tables["no_counterpart"]["masked"].all()
    assert [note.text[:9] for note in report.notes if note.code in ("incomplete", "no_counterpart")] == [
        "Some rows"
    ] * 2


def test_small_groups_are_masked_wherever_they_would_show():
    rare = pl.col("person").is_in(CASES.group_by("joined").head(3)["person"].implode())
    data = CASES.with_columns(offense=pl.when(rare).then(pl.lit("arson")).otherwise("offense"))
    tables = effect(data, by="offense").report.tables
    assert where(tables["estimates"], group="arson")["masked"].all()
    assert where(tables["distributions"], bin="arson")["masked"].all()
    for name, column in [("balance", "term"), ("selection", "term"), ("correlations", "first")]:
        assert where(tables[name], **{column: "offense=arson"})["masked"].all()
    # The shares of a predictor's categories add up to 1, so one more must go.
    assert where(tables["balance"], predictor="offense", method="unadjusted")["masked"].sum() >= 2
    assert not where(tables["estimates"], by=None)["masked"].any()


@pytest.mark.parametrize(
    "run",
    [
        lambda: pilot(benchmark=0.6, by="sex", predictors=["age", "offense", "age:sex"]),
        lambda: effect(CASES.head(40), outcome="months_employed", predictors="age", effect_on="everyone", scale=50),
        lambda: effect(min_cell=10_000, by="sex"),
        lambda: tiny([30, 30, 30], [1, 0, 0], [1, 0, 1], min_cell=0),
    ],
)
def test_every_report_can_be_written(run, tmp_path):
    page = pickle.loads(pickle.dumps(run())).save(tmp_path / "report.html").read_text()
    assert "What this analysis cannot show" in page
    assert ">None<" not in page

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fairweigh as fw
from fairweigh.data.simulate.scales import PREDICTORS, planted_scale
from fairweigh.report.blocks import Finding
from fairweigh.stats.roc import auc_value

QUICK = {"outcome": "rearrested", "predictors": PREDICTORS, "refits": 0, "resamples": 100}


def build(data, **options):
    return fw.build(data, **QUICK | options)


def codes(result):
    return {note.code for note in result.notes}


def on_scale(result):
    return set(result.tables["items"]["item"])


def auc_of(result, model="points"):
    return result.tables["performance"].filter(model=model, sample="test", metric="auc")["estimate"].item()


@pytest.fixture(scope="module")
def small():
    return planted_scale(2_400, repeats=1.5)


@pytest.fixture(scope="module")
def planted():
    data = planted_scale(60_000)
    return data, build(data, by="group", refits=6)


def test_the_planted_scale_is_recovered(planted):
    data, result = planted
    assert result.cases["points"].to_list() == data["true_score"].to_list()
    assert result.tables["scale"]["slope"].item() == pytest.approx(0.4, abs=0.02)
    stability = result.tables["stability"]
    assert stability.filter("on_scale")["estimate"].min() == 1
    assert stability.filter(~pl.col("on_scale"))["estimate"].max() < 0.5


def test_the_close_proxy_is_named_and_no_other(planted):
    assert planted[1].tables["proxies"].filter("close")["item"].to_list() == ["district"]
    assert any(note.code == "proxy" and "district" in note.text for note in planted[1].notes)


def test_categories_rise_in_the_test_sample_and_are_large_enough(planted):
    test = planted[1].tables["categories"].filter(sample="test")
    assert test.height == 4 and test["share"].min() > 0.045
    assert (test["low"][1:] > test["high"][:-1]).all()


def test_the_test_figures_are_about_the_test_cases(planted):
    data, result = planted
    test = data.filter(result.cases["sample"] == "test")
    expected = auc_value(test["true_score"].to_numpy(), test["rearrested"].to_numpy())
    validated = result.model.validation.tables["auc"].filter(pl.col("by").is_null())
    assert auc_of(result) == pytest.approx(expected) == validated["estimate"].item()
    assert validated["n"].item() == test.height == pytest.approx(15_000, abs=2)


def test_noise_gives_a_coin_toss_and_a_plain_warning():
    result = build(planted_scale(8_000, strength=0))
    assert auc_of(result) == pytest.approx(0.5, abs=0.04)
    assert {"no_signal", "no_categories"} <= codes(result)
    assert "should not be used" in next(b for b in result.report.blocks if isinstance(b, Finding)).answer
    assert "Do not use" in repr(result.model.sheet)


def test_the_test_sample_changes_nothing_that_is_built(small):
    data = small.with_columns(part=pl.Series(["train", "train", "validation", "test"]).gather(small["person"] % 4))
    in_test = pl.col("part") == "test"
    spoiled = data.with_columns(
        rearrested=pl.when(in_test).then(1 - pl.col("rearrested")).otherwise("rearrested"),
        age=pl.col("age") + 7 * in_test,
    )
    first, second = (build(d, sample="part", person="person", by="group", refits=3) for d in (data, spoiled))
    assert first.model.instrument.scales == second.model.instrument.scales
    for name in ("scale", "frontier", "stability", "proxies"):
        assert_frame_equal(first.tables[name], second.tables[name])
    assert auc_of(second) < 0.5 < auc_of(first)


def test_a_draft_shows_nothing_of_the_test_sample(small):
    result = build(small, confirm=False, by="group")
    assert result.model.validation is None and "not_confirmed" in codes(result)
    for name, table in result.tables.items():
        assert not name.startswith("test_") and "test" not in table.get_column("sample", default=[])


def test_people_stay_in_one_sample_whatever_the_order_workers_or_predictors(small):
    options = {"person": "person", "by": "group", "refits": 4}
    first = build(small, **options)
    second = build(small.reverse(), **options, jobs=2, predictors=PREDICTORS[::-1])
    assert first.cases.with_columns(small["person"]).group_by("person").n_unique()["sample"].max() == 1
    for name, table in first.tables.items():
        assert_frame_equal(table, second.tables[name], check_exact=True)
    fewer = build(small, person="person", predictors="age", confirm=False)
    assert fewer.cases["sample"].equals(first.cases["sample"])


@pytest.mark.parametrize("method", ["search", "rounded", "burgess"])
def test_a_saved_instrument_scores_exactly_as_the_build_did(small, tmp_path, method):
    row = pl.int_range(pl.len())
    data = small.with_columns(
        age=pl.when(row % 17 > 0).then("age"),
        prior_arrests=pl.col("prior_arrests") * 0.1 - 0.3,
        pending_charge=pl.when(row % 13 > 0).then(pl.col("pending_charge").replace_strict({0: "N", 1: "Yes"})),
        charge=pl.when(row % 9 == 0)
        .then(None)
        .when(row % 500 == 1)
        .then(pl.format('<b>"{}"', row))
        .when(row % 7 == 0)
        .then(pl.col("charge").str.to_uppercase() + " ")
        .otherwise("charge"),
        rearrested=pl.when(row != 5).then("rearrested"),
    )
    data.write_csv(tmp_path / "cases.csv")
    forced = ["age", "prior_arrests", "pending_charge", "charge", "months_employed"]
    result = build(tmp_path / "cases.csv", method=method, include=forced, confirm=False)
    scored = fw.score(tmp_path / "cases.csv", instrument=result.save_model(tmp_path / "new.toml")).cases
    used = result.cases["sample"].is_not_null()
    assert used.not_().arg_true().to_list() == [5]
    assert_frame_equal(
        *(t.filter(used).select("points", "points_category") for t in (scored, result.cases)), check_dtypes=False
    )
    assert {"blank_filled", "rare_answers"} <= codes(result)


def test_labeled_codes_score_as_they_were_built(small, tmp_path):
    import pyreadstat

    names = {1: "drug", 2: "other", 3: "property", 4: "violent"}
    data = small.with_columns(pl.col("charge").replace_strict({name: float(code) for code, name in names.items()}))
    pyreadstat.write_sav(data, str(tmp_path / "cases.sav"), variable_value_labels={"charge": names})
    result = build(tmp_path / "cases.sav", include="charge", confirm=False)
    for given in (tmp_path / "cases.sav", data, small):
        assert fw.score(given, instrument=result.model.instrument).cases["points"].equals(result.cases["points"])


def test_an_instrument_saved_by_the_first_release_scores_the_same():
    data = planted_scale(500)
    scored = fw.score(data, instrument=Path(__file__).parents[2] / "stored" / "built-scale-1.toml").cases
    assert scored["points"].to_list() == data["true_score"].to_list()


def test_items_are_forced_in_and_out_and_keep_their_direction(small):
    result = build(
        small,
        max_items=3,
        include="months_employed",
        exclude="age",
        directions={"months_employed": "down"},
        confirm=False,
    )
    assert on_scale(result) == {"months_employed", "prior_arrests", "pending_charge"}
    assert result.tables["items"].filter(item="months_employed")["points"].is_sorted(descending=True)


def test_a_group_column_is_an_item_only_when_allowed(small):
    options = {"predictors": ["age", "pending_charge"], "by": "PENDING_CHARGE", "confirm": False}
    guarded = build(small, **options)
    assert on_scale(guarded) == {"age"} and "group_left_out" in codes(guarded)
    assert on_scale(build(small, **options, allow="pending_charge")) == {"age", "pending_charge"}


def test_a_near_copy_of_a_group_column_is_an_item_only_when_allowed(small):
    slips = pl.int_range(pl.len()) % 40 == 0
    data = small.with_columns(area=pl.col("pending_charge").cast(pl.String).rank("dense").eq(1) ^ slips)
    options = {"predictors": ["age", "area"], "by": "pending_charge", "confirm": False}
    guarded = build(data, **options)
    assert on_scale(guarded) == {"age"} and "proxy_left_out" in codes(guarded)
    assert guarded.tables["proxies"].filter("left_out")["item"].to_list() == ["area"]
    for leave in ({"allow": "area"}, {"allow": "pending_charge"}, {"include": "area"}):
        allowed = build(data, **options, **leave)
        assert on_scale(allowed) == {"age", "area"} and "proxy" in codes(allowed)
    with pytest.raises(fw.InputError, match="No item is left"):
        build(data, **options | {"predictors": "area"})


def test_a_narrower_option_can_be_adopted_and_holds_in_the_test_sample(planted):
    data, plain = planted
    frontier = plain.tables["frontier"]
    limit = frontier["gap"][0] / 2
    result = build(data, by="group", max_gap=limit)
    adopted = result.tables["frontier"].filter("chosen").row(0, named=True)
    assert adopted["on_frontier"] and adopted["estimate"] == frontier.filter(pl.col("gap") <= limit)["estimate"].max()
    assert auc_of(result) < auc_of(plain)

    def group_signal(built):
        test = built.cases["sample"] == "test"
        return auc_value(built.cases["points"].filter(test).to_numpy(), (data["group"] == "B").filter(test).to_numpy())

    assert abs(group_signal(result) - 0.5) < abs(group_signal(plain) - 0.5) - 0.02


def test_a_small_group_is_masked_everywhere(small, tmp_path):
    data = small.with_columns(group=pl.when(pl.int_range(pl.len()) % 80 == 0).then(pl.lit("Few")).otherwise("group"))
    result = build(data, by="group", score="true_score")
    published = json.loads(result.save(tmp_path / "report.json").read_text())["tables"]
    for name in ("frontier_errors", "shifts", "test_auc"):
        few = [row for row in published[name] if row["group"] == "Few"]
        assert few and all(row["estimate"] is None for row in few)
    assert "moves" not in published and "groups_not_compared" in codes(result)


@pytest.mark.parametrize("min_cell", [11, 10_000])
def test_the_report_is_written_however_much_is_masked(small, tmp_path, min_cell):
    result = build(small, by="group", score="prior_arrests", refits=2, min_cell=min_cell, labels={"age": "<i>$Age$"})
    page = pickle.loads(pickle.dumps(result)).save(tmp_path / "report.html").read_text()
    assert "&lt;i&gt;$Age$" in page and "<i>$Age" not in page
    assert (f"{auc_of(result):.3f}" in repr(result)) == (min_cell == 11)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predictors": ["age", "rearrested"]}, "cannot be a predictor"),
        ({"predictors": ["age", "days_to_rearrest"]}, "gives the outcome away.*--include"),
        ({"include": "agee"}, 'Did you mean "age"'),
        ({"include": ["age", "charge"], "max_items": 1}, "max_items is 1"),
        ({"include": "age", "exclude": "age"}, "both included and excluded"),
        ({"directions": {"charge": "up"}}, "no order"),
        ({"predictors": "constant"}, "No scale can be built"),
        ({"predictors": "empty"}, "No scale can be built"),
        ({"predictors": ["age", "constant"], "include": "constant"}, "cannot be included"),
        ({"predictors": "age", "exclude": "age"}, "No scale can be built"),
        ({"by": "group", "choose": 99}, "options run to"),
        ({"by": "group", "max_gap": 0}, "The narrowest is"),
        ({"choose": 2}, "needs by"),
        ({"method": "keep"}, "needs an instrument"),
        ({"sample": "group"}, "train, validation or test"),
        ({"sample": "part", "person": "person"}, "each person in one sample"),
        ({"test_share": 0.005}, r"test sample has \d+ with and \d+ without"),
        ({"score": "true_score", "threshold": 50}, "everyone or no one"),
        ({"by": "group", "score": "true_score", "name": "group"}, "Give another name"),
    ],
)
def test_bad_input_names_its_cause(small, options, message):
    data = small.with_columns(
        days_to_rearrest=pl.when(rearrested=1).then("age"),
        constant=3,
        empty=pl.lit(None, pl.Float64),
        part=pl.Series(np.resize(["train", "validation", "test"], small.height)),
    )
    with pytest.raises(fw.InputError, match=message):
        build(data, **options)


def test_a_case_with_a_blank_part_of_the_outcome_is_left_out_with_or_without_an_event(small):
    data = small.with_columns(missed=pl.when(pl.int_range(pl.len()) >= 300).then(pl.col("rearrested")))
    result = build(data, outcome=None, any_of=["rearrested", "missed"], predictors="age", confirm=False)
    assert result.tables["rows"].filter(kind="dropped")["n"].sum() == 300

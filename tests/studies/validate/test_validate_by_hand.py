"""Cases small enough to work by hand, most of them faults that similar tools have had."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import fairweigh as fw
from fairweigh.data.simulate.pretrial import simulate_cases
from fairweigh.report.blocks import Finding
from fairweigh.studies.grouping import overall, where


def validate(columns, **options):
    return fw.validate(pl.DataFrame(columns), **{"score": "s", "outcome": "y", "resamples": 0, **options})


def codes(result):
    return {note.code for note in result.notes}


def answers(result):
    return " ".join(block.answer for block in result.report.blocks if isinstance(block, Finding))


def rates(result):
    return {row["metric"]: row for row in overall(result.tables["errors"]).rows(named=True)}


def test_direction_is_never_guessed():
    data = {"y": [1, 1, 0, 0], "s": [1, 3, 2, 4]}
    assert validate(data).tables["auc"]["estimate"][0] == 0.25
    assert "backwards" in codes(validate(data))
    turned = validate(data, lower_is_riskier="s", threshold=2)
    assert turned.tables["auc"]["estimate"][0] == 0.75
    assert (rates(turned)["flagged"]["rule"], rates(turned)["flagged"]["events"]) == ("2 or lower", 2)


def test_ties_do_not_depend_on_row_order():
    data = pl.DataFrame({"y": [0, 0, 1, 1, 0, 1], "s": [1, 2, 2, 3, 3, 3]})
    for order in itertools.islice(itertools.permutations(range(6)), 0, None, 97):
        tables = validate(data[list(order)]).tables
        assert tables["auc"]["estimate"][0] == approx(13 / 18)
        assert tables["roc"]["threshold"].to_list() == [None, 3, 2, 1]


def test_one_event_gives_no_interval():
    result = validate({"y": [0, 0, 1, 0], "s": [1, 2, 3, 4]}, resamples=200)
    assert result.tables["auc"].select("estimate", "low", "bootstrap_low").row(0) == (approx(2 / 3), None, None)
    assert {"no_interval", "too_few_for_folds"} <= codes(result)


PAIRED = {"y": [0, 0, 0, 0, 1, 1, 1, 1], "a": [1, 2, 3, 5, 4, 6, 7, 8], "b": [1, 4, 6, 7, 2, 3, 5, 8]}


@pytest.mark.parametrize(("scores", "sign"), [(["a", "b"], 1), (["b", "a"], -1)])
def test_sign_of_a_comparison(scores, sign):
    tables = validate(PAIRED, score=scores).tables
    assert tables["score_comparisons"].select("estimate", "z", "p").row(0) == approx(
        (sign * 0.4375, sign * 1.9668, 0.0492), abs=5e-5
    )
    assert tables["auc"]["high"].max() == 1


def test_paired_scores_use_the_same_rows():
    tables = validate(
        {**PAIRED, "a": [None, *PAIRED["a"][1:]], "b": [*PAIRED["b"][:-1], None]}, score=["a", "b"]
    ).tables
    assert tables["auc"]["estimate"].to_list() == approx([8 / 9, 1 / 9])
    assert tables["rows"]["n"].to_list() == [8, 1, 1, 6]


def test_a_group_with_one_class_is_null_and_noted():
    result = validate({"y": [0, 0, 0, 0, 1, 1], "s": [1, 2, 3, 1, 2, 3], "g": list("aaabbb")}, by="g", min_cell=0)
    assert where(result.tables["auc"], group="a")["estimate"][0] is None
    assert any(note.code == "one_class" and '"a"' in note.text for note in result.report.notes)


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_a_missing_group_is_a_group(frame):
    data = frame({"y": [0, 1, 0, 1, 1], "s": [1, 2, 3, 4, 5], "race": ["B", "B", "W", "W", None]})
    groups = fw.validate(data, score="s", outcome="y", by="race").tables["auc"].drop_nulls("by")
    assert dict(groups.select("group", "n").rows()) == {"B": 2, "W": 2, "(missing)": 1}


def test_nobody_flagged():
    found = rates(validate({"y": [0, 0, 1, 1], "s": [1, 2, 3, 4]}, threshold=9))
    assert (found["fpr"]["estimate"], found["ppv"]["estimate"]) == (0, None)


def test_a_score_at_the_threshold_is_flagged():
    found = rates(validate({"y": [0, 0, 1, 1], "s": [0.2, 0.8, 0.8, 0.9]}, threshold=0.8))
    assert found["ppv"]["rule"] == "0.8 or higher"
    assert [found[metric]["events"] for metric in ("ppv", "fpr", "npv", "fnr")] == [2, 1, 1, 0]


def test_bands_do_not_split_ties():
    result = validate({"y": [0, 1] * 5, "s": [0.2] * 8 + [0.6] * 2}, min_cell=0)
    assert result.tables["by_band"]["n"].to_list() == [8, 2]


def test_any_of_needs_every_part_whether_or_not_one_happened():
    data = {"a": [1, 0, 0, None, None], "b": [0, 0, 1, 1, 0], "s": [1, 2, 3, 4, 5]}
    result = validate(data, outcome=(), any_of=["a", "b"])
    assert result.tables["base_rates"].select("outcome", "n", "events").row(0) == ("a or b", 3, 2)
    assert "partly_blank" in codes(result)


def test_a_blank_in_one_outcome_does_not_cost_another_its_rows():
    result = validate({"y": [0, 1, 0, 1], "z": [None, 1, 0, 0], "s": [1, 2, 3, 4]}, outcome=["y", "z"])
    assert result.tables["auc"]["n"].to_list() == [4, 3]


def test_follow_up_window():
    data = {"y": [1, 1, 1, 0, 0], "days": [10, 30, 31, 29, 30], "could": [20, 90, 90, 29, 30], "s": [1, 2, 3, 4, 5]}
    with pytest.raises(fw.InputError, match="--ended-early"):
        validate(data, time="days", follow_up=30)
    closed = validate(data, time="days", follow_up=30, ended_early="success")
    assert closed.tables["base_rates"].select("n", "events").row(0) == (5, 2)
    result = validate(data, time="days", follow_up=30, ended_early="drop")
    assert result.tables["base_rates"].select("n", "events").row(0) == (4, 2)
    assert where(result.tables["over_time"], days=30)["estimate"][0] == approx(1 - 4 / 5 * 2 / 3)
    assert "short_follow_up" in codes(result)
    unbiased = validate(data, time="days", follow_up=30, followed="could")
    assert unbiased.tables["base_rates"].select("n", "events").row(0) == (3, 1)


def test_bounds_for_people_never_released():
    data = {"y": [1, 0, 0, 0, None], "s": [1, 2, 3, 4, 5], "out": ["Y", "Y", "Y", "N", "N"]}
    tables = validate(data, released="out").tables
    assert tables["rows"].select("step", "n").row(1) == ("Never released", 2)
    assert tables["bounds"].select("least", "estimate", "most").row(0) == approx((1 / 5, 1 / 3, 3 / 5))


def test_overrides_need_an_order():
    data = {
        "y": [0, 1, 0, 1],
        "s": [1, 2, 3, 4],
        "r": ["Free", "Free", "Hold", "Bond"],
        "d": ["free", "Hold", "Bond", "Hold"],
    }
    with pytest.raises(fw.InputError, match="--order"):
        validate(data, recommendation="r", decision="d")
    table = validate(data, recommendation="r", decision="d", order=["Free", "Bond", "Hold"]).tables["decisions"]
    assert dict(table.select("metric", "estimate").rows()) == {"concurrence": 0.25, "up": 0.5, "down": 0.25}


def test_item_odds_ratio_and_prevalence():
    data = {"y": [1, 1, 0, 1, 0, 0, 0], "s": range(7), "item": [3, 3, 3, 0, 0, 0, 0], "g": list("aabbabb")}
    tables = validate(data, items="item", by="g").tables
    assert tables["items"]["estimate"][0] == approx(6)
    assert tables["item_prevalence"]["estimate"].to_list() == approx([3 / 7, 2 / 3, 1 / 4])


def test_categories_are_ordered_by_score_and_a_reversal_is_found():
    data = {
        "s": [1] * 200 + [2] * 200 + [3] * 200,
        "y": [1] * 20 + [0] * 180 + [1] * 120 + [0] * 80 + [1] * 60 + [0] * 140,
    }
    result = validate({**data, "c": ["Low"] * 200 + ["Medium"] * 200 + ["High"] * 200}, category="c")
    assert result.tables["steps"].select("upper", "verdict").rows() == [("Medium", "rises"), ("High", "falls")]
    assert "No. The share" in answers(result)
    assert result.tables["by_category"]["odds"].to_list() == approx([9, 2 / 3, 7 / 3])


def test_findings_tell_no_gap_from_too_few_cases():
    options = {"score": "score", "outcome": "fta", "by": "sex", "threshold": 9}
    assert "too few cases to tell" in answers(validate(simulate_cases(400), **options))
    large = answers(validate(simulate_cases(60_000), **options))
    assert "no gap larger than 5 points" in large
    assert "too few" not in large


def test_a_planted_gap_is_found():
    data = simulate_cases(6000).with_columns(score=pl.col("score") + 3 * (pl.col("race") == "Black"))
    result = validate(data, score="score", outcome="fta", by="race", threshold=10)
    assert dict(result.tables["equal_score_gaps"].select("group", pl.col("verdict") == "differs").rows()) == {
        "Black": True,
        "Hispanic": False,
    }
    assert "percentage points lower for “Black”" in answers(result)


@pytest.mark.parametrize("min_cell", [0, 11, 10_000])
@pytest.mark.parametrize("rows", [40, 900])
def test_every_option_at_once_makes_a_report(rows, min_cell):
    data = simulate_cases(rows, people=rows // 2).with_columns(
        out=pl.col("days") % 7 > 0, advice=pl.col("score") // 7, ruling=pl.col("days") % 3
    )
    result = fw.validate(
        data,
        score=["score", "risk"],
        category="category",
        outcome="fta",
        any_of=["fta", "new_arrest"],
        by=["race", "sex"],
        intersections=True,
        person="person",
        items=["prior_fta", "sex"],
        agreement={"prior_fta": "prior_fta_stated"},
        time="days",
        follow_up=90,
        ended_early="drop",
        released="out",
        recommendation="advice",
        decision="ruling",
        adjust="days",
        characteristics=["days", "category"],
        resamples=100,
        interval="bootstrap",
        min_cell=min_cell,
    )
    assert {"models", "over_time", "bounds", "decisions", "items", "agreement", "calibration"} <= set(
        result.report.tables
    )
    assert "None" not in repr(result)
    for name in [name for name in result.figures if not name.endswith("new_arrest")][:: 1 if rows == 40 else 4]:
        assert result.figures[name].axes


def test_the_outcomes_event_does_not_say_who_was_released():
    data = {"y": [0, 1, 1, None], "s": [1, 2, 3, 4], "out": [1, 1, 1, 0]}
    rates = validate(data, event=0, released="out").tables["base_rates"]
    assert rates.select("n", "events").row(0) == (3, 1)
    worded = validate({**data, "out": ["Out", "Out", "Out", "Held"]}, event="Out", released="out")
    assert worded.tables["base_rates"].select("n", "events").row(0) == (3, 2)
    coded = {**data, "y": [1, 2, 1, None], "out": [1, 1, 1, 2]}
    with pytest.raises(fw.InputError, match="--value-labels"):
        validate(coded, event=2, released="out")
    named = validate(coded, event=2, released="out", value_labels={"out": {1: "yes", 2: "no"}})
    assert named.tables["base_rates"].select("n", "events").row(0) == (3, 1)


def test_numpy_numbers_as_options():
    result = validate({"y": [1, 2, 1, 2], "s": [1, 2, 3, 4]}, event=np.int64(2), threshold=np.int64(4))
    assert rates(result)["fnr"]["estimate"] == 0.5


def shifted_for_women(cases):
    return simulate_cases(cases).with_columns(score=pl.col("score") + 4 * (pl.col("sex") == "Female"))


def test_a_gap_is_still_stated_when_its_group_is_masked_to_cover_a_small_one():
    data = shifted_for_women(4000).with_columns(sex=pl.when(pl.int_range(pl.len()) > 2).then("sex"))
    result = validate(data, score="score", outcome="fta", by="sex")
    gaps = result.report.tables["equal_score_gaps"]
    assert gaps.select("group", "estimate", "summary").rows() == [
        ("Female", None, "lower"),
        ("(missing)", None, "untested"),
    ]
    assert "For “Female” against “Male”, the false positive rate is higher" in answers(result)
    assert "For lack of cases, “(missing)” could not" in answers(result)


def test_a_gap_at_a_later_threshold_is_in_the_findings():
    said = answers(validate(shifted_for_women(4000), score="score", outcome="fta", by="sex", threshold=[0, 12]))
    assert "false negatives (flagging 0 or higher)" in said
    assert "When flagging 12 or higher, groups differ in false positives" in said


def test_a_tiny_group_is_never_called_similar():
    data = {"y": [0] * 103 + [1] * 20, "s": [1] * 103 + [2] * 20, "g": ["b"] * 3 + ["a"] * 120}
    data["y"][50] = 1
    gap = validate(data, by="g").tables["equal_score_gaps"].row(0, named=True)
    assert -0.05 < gap["low"] < gap["high"] < 0.05
    assert gap["verdict"] == "too few"


def test_levels_by_group_name_the_group():
    result = validate(simulate_cases(900), score="score", outcome="fta", category="category", by="sex")
    (table,) = (one for one in result.report.blocks if getattr(one, "title", "").endswith("each level, by group"))
    assert table.rows[0][:2] == ("sex: Female", "Low")


def test_a_rare_item_is_masked():
    rare = pl.int_range(pl.len()) < 3
    data = simulate_cases(900).with_columns(rare=rare, charge=pl.when(rare).then(pl.lit("Arson")).otherwise("race"))
    tables = validate(data, score="score", outcome="fta", items=["rare", "charge", "prior_fta"]).report.tables
    for name in ("items", "item_prevalence"):
        assert tables[name].filter("masked")["item"].to_list() == ["rare", "charge: Arson", "charge: Hispanic"]


def test_a_case_observed_for_the_whole_window_counts_however_early_it_closed():
    data = {"y": [1, 0, 0, 1], "days": [10, 12, None, 5], "could": [90, 90, 90, 6], "s": [1, 2, 3, 4], "out": [1] * 4}
    result = validate(data, time="days", follow_up=30, followed="could", released="out")
    assert result.tables["base_rates"].select("n", "events").row(0) == (3, 1)
    assert result.tables["bounds"]["estimate"][0] == approx(1 / 3)
    assert "short_follow_up" not in codes(result)


def test_days_for_events_alone_are_refused():
    with pytest.raises(fw.InputError, match="blank for every case without"):
        validate({"y": [1, 0, 0], "days": [10, None, None], "s": [1, 2, 3]}, time="days")


def test_whether_yes_is_more_restrictive_is_not_guessed():
    data = {"y": [0, 1], "s": [1, 2], "advise_release": ["yes", "yes"], "release": ["yes", "no"]}
    options = {"recommendation": "advise_release", "decision": "release"}
    with pytest.raises(fw.InputError, match="--order"):
        validate(data, **options)
    assert where(validate(data, **options, order=["yes", "no"]).tables["decisions"], metric="up")["estimate"][0] == 0.5


def test_sources_with_no_label_in_common_are_refused():
    with pytest.raises(fw.InputError, match="share no label"):
        validate({"y": [0, 1], "s": [1, 2], "a": ["Own", "Rent"], "b": ["O", "R"]}, agreement={"a": "b"})


def test_the_findings_say_who_was_never_released():
    data = {"y": [0, 1] * 30, "s": [1] * 40 + [5] * 20, "out": [1] * 40 + [0] * 20}
    assert "Their average score was 5.00, against 1.00" in answers(validate(data, released="out"))
    few = validate({**data, "out": [1] * 57 + [0] * 3}, released="out")
    assert few.report.tables["detention_scores"]["masked"].all()


def test_one_persons_many_cases_do_not_unmask_a_characteristic():
    first = pl.int_range(pl.len()) < 15
    data = simulate_cases(300).with_columns(
        person=pl.when(first).then(0).otherwise("person"), origin=pl.when(first).then(pl.lit("Rare")).otherwise("race")
    )
    result = validate(data, score="score", outcome="fta", person="person", characteristics="origin")
    assert where(result.report.tables["characteristics"], value="Rare")["masked"].all()

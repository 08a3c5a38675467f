import numpy as np
import polars as pl
import pytest

import fairweigh as fw
from fairweigh.data.simulate.scales import planted_scale
from fairweigh.instruments import parse_instrument
from fairweigh.stats.roc import auc_value
from fairweigh.stats.thresholds import youden_threshold

QUICK = {"outcome": "rearrested", "by": "group", "refits": 0, "resamples": 200, "confirm": False}


def old_tool(sign=1):
    """It weighs housing too heavily, counts a phone for nothing, and omits pending charges."""
    ages = [{"to": 22, "points": 3 * sign}, {"from": 23, "to": 34, "points": sign}]
    priors = [{"from": 1, "to": 3, "points": 2 * sign}, {"from": 4, "points": 4 * sign}]
    items = [
        {"question": "age", "bands": ages, "otherwise": 0},
        {"question": "prior_arrests", "bands": priors, "otherwise": 0},
        {"question": "housing", "points": 4 * sign},
        {"name": "no_phone", "when": {"has_phone": "no"}, "points": 2 * sign},
    ]
    split = [{"to": 4, "name": "low"}, {"from": 5, "name": "high"}]
    safer = {"higher": "safer", "start": 20, "categories": [{"from": 16, "name": "low"}, {"to": 15, "name": "high"}]}
    questions = [{"name": name, "kind": "whole", "min": 0} for name in ("age", "prior_arrests")]
    scale = {"name": "old", "items": items, "categories": split} | (safer if sign < 0 else {})
    questions += [{"name": "housing"}, {"name": "has_phone"}]
    return parse_instrument({"format": 1, "name": "old", "questions": questions, "scales": [scale]})


COLUMNS = {"housing": "unstable_housing"}


def revise(data, sign=1, **options):
    return fw.build(data, instrument=old_tool(sign), columns=COLUMNS, **QUICK | options)


@pytest.fixture(scope="module")
def data():
    cases = planted_scale(30_000)
    return cases.with_columns(
        fw.score(cases, instrument=old_tool(), columns=COLUMNS).cases.select("old", "old_category")
    )


@pytest.fixture(scope="module")
def revised(data):
    return revise(data, predictors=["pending_charge", "charge"], threshold=5)


def test_reweighting_finds_the_planted_points_and_scores_as_built(data, revised):
    assert revised.cases["points"].to_list() == data["true_score"].to_list()
    scored = fw.score(data.drop("has_phone"), instrument=revised.model.instrument, columns=COLUMNS).cases
    assert scored["points"].equals(revised.cases["points"])


def test_each_change_moves_the_auc_as_it_was_planted(revised):
    rows = {row[:2]: row[2:] for row in revised.tables["revision"]["kind", "item", "change_low", "change_high"].rows()}
    for helps in (("drop", "no_phone"), ("lower", "housing"), ("add", "pending_charge"), ("new", None)):
        assert rows[helps][0] > 0
    for harms in (("drop", "prior_arrests"), ("raise", "housing")):
        assert rows[harms][1] < 0


def test_dropping_an_item_matches_a_direct_count_under_both_rules(data, revised):
    cases = data.with_columns(revised.cases["sample"], without=pl.col("old") - 4 * pl.col("unstable_housing"))
    train, check = cases.filter(sample="train"), cases.filter(sample="validation")
    threshold = youden_threshold(train["without"].to_numpy(), train["rearrested"].to_numpy())
    score, event = check["without"].to_numpy(), check["rearrested"].to_numpy() == 1
    innocent_b = (check["group"] == "B").to_numpy() & ~event
    cuts = np.arange(score.max() + 1, -1, -1)
    flagged, fpr = ([np.mean(score[rows] >= cut) for cut in cuts] for rows in (slice(None), innocent_b))
    expected = [np.mean(score[innocent_b] >= threshold), np.interp((check["old"] >= 5).mean(), flagged, fpr)]

    found = revised.tables["revision_errors"].filter(kind="drop", item="housing", group="B", metric="fpr")
    assert found["rule"].to_list() == ["own_threshold", "same_share"]
    assert found["threshold"].to_list() == [threshold, None]
    assert found["estimate"].to_list() == pytest.approx(expected)
    assert found["change"].to_numpy() == pytest.approx(expected - np.mean(check["old"].to_numpy()[innocent_b] >= 5))
    summary = revised.tables["revision"].filter(kind="drop", item="housing")
    assert summary["estimate"][0] == pytest.approx(auc_value(score, event))


def test_keeping_the_points_drops_items_in_turn_and_adds_one(data):
    result = revise(
        data, method="keep", exclude=["no_phone", "housing"], predictors="pending_charge", include="pending_charge"
    )
    expected = data["old"] - 4 * data["unstable_housing"] - 2 * (1 - data["has_phone"]) + 2 * data["pending_charge"]
    assert result.cases["points"].to_list() == expected.to_list()
    assert result.tables["revision"].filter(kind="drop_several")["variant"][0] == "Without: no_phone and housing"


def test_a_scale_on_which_higher_is_safer_revises_to_the_same_thing(data):
    riskier, safer = revise(data.head(4000), threshold=5), revise(data.head(4000), -1, threshold=15)
    assert safer.tables["revision"]["threshold"][0] == 15
    assert safer.tables["revision"]["flagged"][0] == pytest.approx(riskier.tables["revision"]["flagged"][0], abs=0.03)
    scored = fw.score(data.head(4000), instrument=safer.model.instrument, columns=COLUMNS).cases
    assert scored["points"].equals(safer.cases["points"])
    assert np.corrcoef(safer.cases["points"], riskier.cases["points"])[0, 1] > 0.9


def test_who_changes_category_matches_a_direct_count(data, revised):
    check = data.with_columns(revised.cases.select("sample", "points_category")).filter(sample="validation", group="B")
    down = (check["old_category"] == "high") & (check["points_category"] == "1")
    assert revised.tables["shifts"].filter(group="B", move="down")["estimate"].item() == pytest.approx(down.mean())
    assert revised.tables["moves"]["n"].sum() == (revised.cases["sample"] == "validation").sum()


def test_rows_that_the_old_tool_cannot_score_are_counted(data, tmp_path):
    result = revise(data.head(2000).with_columns(age=pl.when(pl.int_range(pl.len()) >= 30).then("age")), confirm=True)
    assert result.tables["rows"]["n"].to_list() == [2000, 30, 1970]
    assert "Without: housing" in result.save(tmp_path / "report.html").read_text()


def test_one_scale_of_several_must_be_named(data):
    with pytest.raises(fw.InputError, match="Name one with --scale"):
        fw.build(data, instrument="psa", **QUICK)

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import r2_score, roc_auc_score

import fairweigh as fw
from fairweigh.cli.main import main
from fairweigh.data.simulate.sentences import OPTIONS, simulate_sentences
from fairweigh.report.masking import mask
from fairweigh.studies.grouping import where
from fairweigh.studies.sentences.stage_two import risk_cuts
from fairweigh.studies.sentences.study import STUDY

QUICK = {**OPTIONS, "sweeps": 40, "alphas": ()}


def test_tables_agree_with_the_rows_per_case(cases, result):
    rows, tables = result.cases, result.tables
    test = rows.filter(sample="test")
    assert rows["case_id"].equals(cases["case"], check_names=False)
    assert (rows["flagged"] == (cases["months"] > rows["threshold"])).all()
    assert test.height == 1000
    assert where(tables["fit"], sample="test")["estimate"][0] == pytest.approx(
        r2_score(test["sentence"], test["expected"])
    )
    area = where(tables["auc"], sample="test", alpha=0.1)["estimate"][0]
    assert area == pytest.approx(roc_auc_score(test["flagged"], test["risk"]))
    assert np.trapezoid(tables["roc"]["tpr"], tables["roc"]["fpr"]) == pytest.approx(area, abs=0.01)
    above = rows.filter(cases["months"] > cases["guideline_max"])
    assert where(tables["positions"], band=None, position="Above").row(0)[2:4] == (above.height, above["flagged"].sum())
    delta, found = rows.filter(cases["district"] == "Delta"), where(tables["rates"], by="district", group="Delta")
    limits = stats.binomtest(delta["flagged"].sum(), delta.height).proportion_ci(method="wilson")
    assert found.select("low", "high").row(0) == pytest.approx(tuple(limits))
    assert (
        tables["risk_groups"]["n"].to_list() == test["risk_group"].value_counts().sort("risk_group")["count"].to_list()
    )


def test_risk_groups_are_fifths_but_never_part_a_tie():
    assert risk_cuts(np.arange(10.0)) == [1.5, 3.5, 5.5, 7.5]
    assert risk_cuts(np.repeat([0.2, 0.6], [8, 2])) == [0.4]
    assert risk_cuts(np.full(5, 0.1)) == []


def test_flags_hold_their_level_and_spare_the_statutory_minimum(cases, result):
    everyone = where(result.tables["bands"], sample=None, band=None).row(0, named=True)
    assert 0.06 < everyone["estimate"] <= 0.105
    assert everyone["reached"] >= 0.095
    at_minimum = (cases["months"] == cases["statutory_min"]) & (cases["months"] > 0)
    assert at_minimum.sum() > 200
    assert not result.cases["flagged"].filter(at_minimum).any()


def test_the_planted_disparity_is_found_and_told(result):
    area = where(result.tables["auc"], sample="test", alpha=0.1).row(0, named=True)
    assert area["low"] > area["baseline_high"] > 0.5 > area["baseline_low"]
    top = result.tables["coefficients"].sort("influence", descending=True).head(2)
    assert set(top["term"]) == {"race=Black", "district=Delta"}
    assert top["low"].min() > 1
    assert 'district "Delta"' in " ".join(repr(result).split())


def test_shuffling_sees_through_a_factor_that_only_marks_the_thresholds_errors():
    """Under the normal rule, skewed offenses are flagged less often. Here a court hears just one offense."""
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=6000)
    months = np.where(kind, 10 + 100 * (rng.random(6000) < 0.02), 10 + 20 * (rng.random(6000) < 0.25)) + rng.random(
        6000
    )
    frame = pl.DataFrame({"months": months, "offense": kind, "court": np.where(kind, "East", "West")})
    options = {"sentence": "months", "relevant": "offense", "irrelevant": "court", "sweeps": 100, "alphas": ()}
    normal = fw.sentences(frame, **options, rule="normal")
    area = where(normal.tables["auc"], sample="test").row(0, named=True)
    assert area["estimate"] > 0.7
    assert area["baseline"] == pytest.approx(area["estimate"])
    assert area["p"] == 1
    rows = normal.cases
    np.testing.assert_allclose(rows["threshold"], rows["expected"] + stats.norm.ppf(0.9) * rows["sd"])
    calibrated = fw.sentences(frame, **options)
    assert where(calibrated.tables["rates"], by="court")["estimate"].to_numpy() == pytest.approx(0.1, abs=0.01)


def test_row_order_and_workers_change_nothing():
    frame = simulate_sentences(600)
    first, second = fw.sentences(frame, **QUICK), fw.sentences(frame.reverse(), **QUICK, jobs=2)
    assert first.cases.drop("row").equals(second.cases.drop("row").reverse())
    assert all(first.tables[name].equals(second.tables[name]) for name in first.tables)


def test_irrelevant_factors_never_touch_the_thresholds_nor_relevant_ones_the_risk(cases, result):
    relevant = ["guideline_min", "offense", "history_points", "weapon"]
    rows = pl.concat([cases, result.cases.drop("guideline_min", "guideline_max")], how="horizontal").filter(
        sample="test"
    )
    assert rows.group_by(relevant).agg(pl.col("threshold").n_unique())["threshold"].max() == 1
    assert rows.group_by(OPTIONS["irrelevant"][:-1]).agg(pl.col("risk").n_unique())["risk"].max() == 1


def test_blank_rows_are_counted_and_keep_their_place():
    frame = simulate_sentences(600).with_columns(
        months=pl.when(pl.int_range(600) != 7).then("months"),
        age=pl.when(pl.int_range(600) % 50 != 0).then("age"),
        guideline_min=pl.when(pl.int_range(600) % 40 != 0).then("guideline_min"),
        sex=pl.when(pl.int_range(600) % 9 != 0).then("sex"),
    )
    found = fw.sentences(frame, **QUICK)
    assert found.tables["rows"]["n"].to_list() == [600, 1, 599]
    assert found.cases["flagged"].is_null().arg_true().to_list() == [7]
    assert where(found.tables["rates"], by="sex", group="(missing)")["n"][0] == 67
    assert where(found.tables["bands"], sample=None, band="Not recorded")["n"][0] == 15
    assert where(found.tables["positions"], band=None)["n"].sum() == 599
    assert next(note.n for note in found.notes if note.code == "filled") == 12


def test_where_everyone_like_gets_the_same_nobody_is_flagged():
    frame = simulate_sentences(600).with_columns(months="guideline_max")
    found = fw.sentences(frame, **QUICK | {"relevant": "guideline_max", "comparable": (), "guideline": ()})
    assert not found.cases["flagged"].any()
    assert where(found.tables["auc"], sample="test")["estimate"][0] is None
    assert "too_few_flags" in [note.code for note in found.notes]
    assert "0 of 600" in repr(found)


def test_the_report_draws_and_holds_no_case(result, tmp_path):
    page = result.save(tmp_path / "report.html").read_text()
    assert {"predicted", "bands", "guidelines", "risk_groups", "roc", "coefficients", "rates", "traces"} <= set(
        result.figures
    )
    assert "shuffled" in page
    assert "can look like disparity" in page
    assert "S0000" not in page + result.save(tmp_path / "report.json").read_text()


def test_a_small_judge_is_masked_and_so_is_everything_at_a_huge_cell_size(tmp_path):
    frame = simulate_sentences(400).with_columns(
        judge=pl.when(pl.int_range(400) < 3).then(pl.lit("Visiting")).otherwise("district")
    )
    found = fw.sentences(frame, **QUICK)
    rates = json.loads(found.save(tmp_path / "report.json").read_text())["tables"]["rates"]
    hidden = [row for row in rates if row["by"] == "judge" and row["masked"]]
    assert "Visiting" in [row["group"] for row in hidden]
    assert len(hidden) >= 2
    assert all(row["pooled"] is None for row in hidden)
    assert "too few cases" in repr(found.told(mask(found.tables, STUDY.disclosure, 10_000)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"irrelevant": ["race", "Offense"]}, '"offense" is listed as both'),
        ({"irrelevant": "race:weapon"}, '"weapon" is listed as both'),
        ({"irrelevant": "months"}, "is the sentence"),
        ({"relevant": ()}, '"relevant" is required'),
        ({"relevant": "offense:weapon"}, "interactions"),
        ({"irrelevant": "case"}, "looks like an id"),
        ({"irrelevant": "rase"}, 'Did you mean "race"'),
        ({"guideline": ["guideline_max", "guideline_min"]}, "minimum first"),
        ({"guideline": "guideline_min"}, "two columns"),
        ({"comparable": "race"}, "not a relevant factor"),
        ({"categorical": "case"}, "not a factor"),
        ({"alpha": 0.01}, "at least 1,875"),
        ({"alpha": 10}, "alpha"),
        ({"sentence": "race", "irrelevant": "sex"}, "must hold numbers"),
    ],
)
def test_bad_options_are_refused(change, message):
    with pytest.raises(fw.InputError, match=message):
        fw.sentences(simulate_sentences(300), **QUICK | change)


def test_negative_codes_are_refused():
    with pytest.raises(fw.InputError, match="must hold months"):
        fw.sentences(simulate_sentences(300).with_columns(pl.col("months").replace(12, -9)), **QUICK)


def test_the_clemency_list_ranks_only_flagged_cases(result, tmp_path):
    ranked, flagged = fw.clemency(result), result.cases.filter("flagged")
    assert set(ranked["case_id"]) == set(flagged["case_id"])
    assert ranked["excess_months"].to_list() == sorted(flagged["sentence"] - flagged["threshold"], reverse=True)
    main(["clemency", str(result.save_cases(tmp_path / "cases.csv")), "--out", str(tmp_path / "list.csv")])
    assert pl.read_csv(tmp_path / "list.csv")["case_id"].equals(ranked["case_id"])
    with pytest.raises(fw.InputError, match="not the rows per case"):
        fw.clemency(simulate_sentences(10))


def test_a_code_for_life_is_not_taken_as_months():
    with pytest.raises(fw.InputError, match="set a cap"):
        fw.sentences(simulate_sentences(300).with_columns(pl.col("months").replace(12, 9996)), **QUICK)


def test_an_irrelevant_yes_or_no_gets_rates_and_its_blanks_are_a_group():
    frame = simulate_sentences(300).with_columns(held=pl.Series(["yes", "no", None] * 100))
    rates = where(fw.sentences(frame, **QUICK | {"irrelevant": "held"}).tables["rates"], by="held")
    assert dict(rates.select("group", "n").rows()) == {"yes": 100, "no": 100, "(missing)": 100}


def test_the_findings_guard_against_misreading(result):
    text = " ".join(repr(result).split())
    for phrase in ("does not show how many are excessive", "not of reoffending", 'leans most on "district"'):
        assert phrase in text

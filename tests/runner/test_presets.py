import datetime
import re

import numpy as np
import polars as pl
import pytest

import fairweigh as fw
from fairweigh.report.blocks import Chart, Table
from fairweigh.report.layout import numbered
from fairweigh.runner.presets import tripod
from fairweigh.studies.grouping import where

VALIDATE = '[validate]\nscore = "score"\noutcome = "fta"\nresamples = 0\n'
ROLES = {
    "fta": "fta", "new_charge": "new_arrest", "released": "released", "risk_level": "category", "gender": "sex",
    "race": "race", "age": "age", "zip_code": "zip", "offense_type": "offense", "charge_level": "level",
    "release_type": "decision", "supervision_level": "supervision", "recommendation": "advice", "decision": "decision",
    "days": "days", "date": "date",
}  # fmt: skip
SB36 = "[sb36]\n" + "".join(f'{role} = "{column}"\n' for role, column in ROLES.items())


@pytest.fixture(scope="module")
def county(state):
    def make(n, held=0.2):
        rng = np.random.default_rng(1)

        def drawn(values, shares=None):
            return pl.Series(values).gather(rng.choice(len(values), n, p=shares))

        cases = state({"A": n}).with_columns(
            age=drawn(list(range(18, 70))),
            zip=drawn(["01001", "95814", "96120"], [0.5, 0.49, 0.01]),
            offense=drawn(["Drug", "Property", "Violent"]),
            level=drawn(["F", "M"]),
            advice=drawn(["Release", "Supervise", "Detain"]),
            decision=drawn(["Release", "Supervise", "Detain"], [0.7 - held, 0.3, held]),
            date=drawn([datetime.date(2023, 6, 1), datetime.date(2024, 6, 1)]),
        )
        released = pl.col("decision") != "Detain"
        supervision = pl.when(decision="Supervise").then(pl.lit("Level 1"))
        return cases.with_columns(
            pl.when(released).then(pl.col("fta", "new_arrest")), released=released, supervision=supervision
        )

    return make


def table_named(done, title):
    return next((block for block in done.report.blocks if isinstance(block, Table) and block.title == title), None)


def test_the_institute_s_measures_worked_by_hand(study):
    cases = pl.DataFrame(
        {
            "out": [1, 1, 1, 1, 1, 0],
            "fta": [0, 0, 0, 1, 1, 0],
            "new": [0, 0, 1, 0, None, 0],
            "advice": ["ROR", "ror", "Bail", "Bail", None, "Bail"],
            "decision": ["ROR", "ROR", "ROR", "Bail", "ROR", "Bail"],
        }
    )
    roles = 'released = "out"\nfta = "fta"\nnew_charge = "new"\nrecommendation = "advice"\ndecision = "decision"\n'
    rates = fw.run(study("[nic]\n" + roles, cases)).results["nic"].tables["rates"]
    expected = [("appearance", 3, 5), ("safety", 3, 4), ("success", 2, 4), ("concurrence", 4, 5)]
    assert rates.select("measure", "events", "n").rows() == expected
    assert rates.select("low", "high").row(0) == pytest.approx(
        (0.2307243, 0.8823792)
    )  # prop.test(3, 5, correct = FALSE)


def test_decisions_in_other_terms_than_the_recommendations_are_refused(study):
    cases = pl.DataFrame({"advice": ["ROR", "Bail"], "decision": ["1", "2"]})
    with pytest.raises(fw.InputError, match="share no value"):
        fw.run(study('[nic]\nrecommendation = "advice"\ndecision = "decision"\n', cases))


def test_sb36_gives_every_table_for_its_year(study, county):
    done = fw.run(study(VALIDATE + SB36 + "year = 2024\n", cases := county(2500)))
    year, tables = cases.filter(pl.col("date").dt.year() == 2024), done.results["sb36"].tables
    assert table_named(done, "Tables that are missing") is None
    assert where(tables["assessed"], by="age", group="25 or under")["n"].item() == (year["age"] <= 25).sum()
    assert where(tables["assessed"], by="risk_level")["group"].to_list() == ["Low", "Medium", "High"]
    assert (
        where(tables["risk_levels"], group="Female", risk_level="High")["n"].item()
        == year.filter(sex="Female", category="High").height
    )
    for measure, by, group, rate in [
        ("release", "zip_code", "01001", year.filter(zip="01001")["released"].mean()),
        ("safety", "offense_type", "Drug", 1 - year.filter(offense="Drug")["new_arrest"].mean()),
        ("appearance", "supervision_level", "Level 1", 1 - year.filter(decision="Supervise")["fta"].mean()),
        ("departure", None, None, (year["advice"] != year["decision"]).mean()),
    ]:
        assert where(tables["rates"], measure=measure, by=by, group=group)["estimate"].item() == pytest.approx(rate)
    options = done.results["validate"].options
    assert (options.by, options.adjust, options.min_cell) == (("sex", "race", "offense"), ("days",), 30)
    shown = [n for name, table in done.report.tables.items() if "n" in table.columns for n in table["n"].drop_nulls()]
    assert len(shown) > 200 and not [n for n in shown if 0 < n < 30]


def test_sb36_lists_each_missing_table_with_what_it_needs(study, county):
    missing = dict(table_named(fw.run(study('[sb36]\nrace = "race"\n', county(300))), "Tables that are missing").rows)
    assert missing["Validation"] == "a [validate] section"
    assert missing["Release, by ZIP code"] == "released and zip_code"
    assert "Cases assessed, by race" not in missing


@pytest.mark.parametrize(
    ("n", "validated", "compared"), [(199, False, False), (200, True, False), (999, True, False), (1000, True, True)]
)
def test_sb36_sample_rules_count_cases_with_an_outcome(study, state, n, validated, compared):
    cases = state({"A": n + 50}).with_columns(fta=pl.when(pl.int_range(pl.len()) < n).then("fta"))
    path = study(VALIDATE + 'by = "sex"\n[sb36]\n', cases)
    for done in (fw.run(path), fw.run(path)):
        assert ("validate" in done.results, "validate.auc_gaps" in done.report.tables) == (validated, compared)
        assert ("no_bias_tests" in [note.code for note in done.report.notes]) == (validated and not compared)
        assert not validated or bool(done.results["validate"].options.by) == compared


def test_a_few_people_held_are_not_a_masked_row_that_the_release_rate_gives_away(study, county):
    report = fw.run(study(SB36, county(600, held=0.02))).report
    assert where(report.tables["sb36.assessed"], by="decision")["group"].to_list() == ["Release", "Supervise"]
    assert not where(report.tables["sb36.rates"], by=None)["masked"].any()


def test_a_release_rate_does_not_give_away_a_masked_number_released(study, county):
    cases = county(3000).with_columns(
        released=pl.col("released") & ((pl.col("offense") != "Violent") | (pl.col("age") == 18))
    )
    rates = where(fw.run(study(SB36, cases)).report.tables["sb36.rates"], by="offense_type")
    hidden = {
        measure: set(where(rates, measure=measure, masked=True)["group"]) for measure in ("release", "appearance")
    }
    assert "Violent" in hidden["appearance"] and len(hidden["appearance"]) == 2
    assert hidden["release"] == hidden["appearance"]


def test_the_checklist_points_to_the_right_tables_and_marks_the_authors_items(study, state):
    paragraphs = '[tripod]\n[[paragraphs]]\nheading = "Funding"\ntripod = "18a"\ntext = "None."\n'
    done = fw.run(study(VALIDATE.replace('"score"', '"risk"') + 'by = "sex"\n' + paragraphs, state({"A": 1500})))
    rows = {
        (number, asks.split(",")[0]): rest
        for number, asks, *rest in table_named(done, "Where each item is answered").rows
    }
    titles = {name: block.title for block, name in numbered(done.report) if isinstance(block, Table | Chart)}
    assert {int(re.match(r"\d+", item.number)[0]) for item in tripod.items()} == set(range(1, 28))
    assert len({item.number for item in tripod.items()}) == 52
    assert titles[rows["20a", "The flow of cases"][1]] == "What became of each row"
    assert titles[rows["23a", "Discrimination"][1]].startswith("AUC")
    assert rows["23a", "Net benefit"][0] == "Answered"
    assert rows["18a", "Funding"] == ["Written by the authors", "“Funding”"]
    assert rows["18b", "Conflicts of interest"][0] == "Left to the authors"
    assert rows["22", "The full model"][0] == "Does not apply"
    assert rows["23b", "Differences in performance between sites"] == [
        "Missing",
        "Needs split, if there are several sites",
    ]


@pytest.mark.parametrize("keys", ["", 'age = "blank"\nzip_code = "blank"\nfta = "blank"\n'])
def test_a_preset_with_no_usable_column_still_counts_the_cases(study, state, keys):
    done = fw.run(study("[sb36]\n" + keys, state({"A": 100}).with_columns(blank=None)))
    assert done.report.tables["sb36.assessed"]["n"][0] == 100

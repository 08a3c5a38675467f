from pathlib import Path

import numpy as np
import pytest

import fairweigh as fw
from fairweigh.cli.main import main
from fairweigh.instruments import load_instrument
from fairweigh.models.archive import save_archive
from fairweigh.report.blocks import Table
from fairweigh.studies.case import fields
from fairweigh.studies.score.sheet import scoring_sheet

STORED = Path(__file__).parents[2] / "stored" / "instrument-1.toml"
EIGHT = {
    "employed_or_student": False,
    "substance_problem": "no",
    "prior_arrests": 2,
    "arrest_last_year": "Y",
    "age_first_arrest": 25,
    "prior_fta": 0,
    "fta_last_year": "no",
    "pending_charge_level": "None",
    "active_warrant": "no",
}


def tables(document):
    return {block.title: block.rows for block in document.blocks if isinstance(block, Table)}


def test_one_person_by_hand():
    sheet = fw.case("cpat-r", EIGHT)
    assert sheet.blocks[0].answer == "The points add up to 8 (the range is 0 to 20). The category is 2 of 4."
    assert [row[2] for row in tables(sheet)["Answers and points"]] == list("2033000008")
    # From 8, any loss reaches category 1, and no single gain reaches 12.
    assert tables(sheet)["Single changes that would move the result"] == (
        ("Employed or a student at arrest: yes", "2 → 1"),
        ("Prior arrests: 1 or less", "2 → 1"),
        ("Arrest in the last year: no", "2 → 1"),
    )


def test_a_blank_is_a_range_and_the_sheet_says_what_would_settle_it():
    sheet = fw.case("cpat-r", EIGHT | {"prior_arrests": ""})
    assert "between 5 and 8" in sheet.blocks[0].answer
    assert sheet.tables["changes"].filter(question="prior_arrests")["then"].to_list() == ["1", "2"]


def test_no_change_is_offered_that_would_be_impossible():
    answers = {field.name: 0 for field in fields("psa")} | {"age": 30}
    assert not {"prior_incarceration", "violent_convictions"} & set(
        fw.case("psa", answers).tables["changes"]["question"]
    )


def test_joint_results_and_the_starting_value():
    sheet = fw.case(STORED, {"sex": "M", "charge": "felony", "priors": 1, "years_clean": 2, "warrant": "no"})
    assert [block.answer for block in sheet.blocks[2:4]] == ["medium.", "release."]
    rows = tables(sheet)["Answers and points"]
    assert rows[0] == ("Everyone starts with", "", "25", "0")
    assert ("phone", "blank, counted as no", "-3", "") in rows
    assert ("sex", "female", "arrest", "medium", "low") in sheet.tables["changes"].rows()


@pytest.mark.parametrize(
    ("answers", "option"),
    [
        ({"age": "old"}, "age"),
        ({"agee": 3}, "agee"),
        ({"prior_incarceration": 1, "prior_felony": 0, "prior_misdemeanor": 0}, "prior_incarceration"),
    ],
)
def test_a_bad_answer_names_its_field(answers, option):
    with pytest.raises(fw.InputError) as error:
        fw.case("psa", answers)
    assert error.value.option == option


def test_a_model_of_another_kind_is_refused(tmp_path):
    with pytest.raises(fw.InputError, match="saved lasso model"):
        fw.case(save_archive(tmp_path / "m.npz", "lasso", 1, {}, {"a": np.ones(1)}), {})


def test_scoring_sheet():
    sheet = tables(scoring_sheet("cpat-r"))
    assert sheet["Category"] == (("0 to 7", "1"), ("8 to 11", "2"), ("12 to 14", "3"), ("15 to 20", "4"))
    assert sheet["Points"][4:6] == (("Prior arrests", "1 or less", "0"), ("", "2 or more", "3"))
    by_sex = tables(scoring_sheet(STORED))["Category, sex: male"]
    assert by_sex == (("0 to under 0.3", "low"), ("0.3 to under 1", "medium"), ("1 to 1.1", "high"))


def test_commands(tmp_path, capsys):
    main(["instruments"])
    assert "vprai-r" in capsys.readouterr().out
    main(["instruments", "psa", "--out", str(mine := tmp_path / "mine.toml")])
    assert load_instrument(mine) == load_instrument("psa")
    main(["case", str(mine)])
    assert "violent_convictions" in capsys.readouterr().out
    main(["case", str(mine), "age=22", "recent_ftas=2", "--out", str(tmp_path / "sheet.html")])
    assert "between 4 and 7" in (tmp_path / "sheet.html").read_text()
    for refused in (
        ["instruments", "psa", "--out", str(mine)],
        ["case", "psa", "age"],
        ["case", "psa", "age=1", "age=2"],
    ):
        with pytest.raises(SystemExit, match="2"):
            main(refused)

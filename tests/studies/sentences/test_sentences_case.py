import subprocess
import sys
from pathlib import Path

import polars as pl
import pypdf
import pytest

import fairweigh as fw
from fairweigh.data.simulate.sentences import IRRELEVANT, RELEVANT
from fairweigh.models.archive import read_archive, save_archive
from fairweigh.studies.case import fields

FACTS = {"guideline_min": 57, "guideline_max": 71, "offense": "Firearms", "history_points": 3, "weapon": "yes"}
FACTS |= {"statutory_min": 0}
PERSON = {"race": "Black", "sex": "Male", "age": 30, "district": "Delta", "custody": "Detained"}
PERSON |= {"judge_party": "Republican"}


def numbers(model, answers):
    return fw.case(model, answers).tables["case"].row(0, named=True)


def test_a_sheet_gives_what_the_study_gave_a_test_case(cases, result, saved):
    for place in (result.cases["sample"] == "test").arg_true()[:12]:
        found = numbers(saved, cases.select(*RELEVANT, *IRRELEVANT[:-1], "months").row(place, named=True))
        row = result.cases.row(place, named=True)
        for name in ("expected", "sd", "threshold", "risk", "flagged", "risk_group", "stratum"):
            assert found[name] == pytest.approx(row[name])


def test_comparable_cases_are_counted_and_small_sets_withheld(cases, saved):
    same = cases.filter(guideline_min=57, offense="Firearms")["months"]
    found = fw.case(saved, FACTS).tables["comparable"].row(0)
    assert found[1:4] == pytest.approx((len(same), same.mean(), same.median()))
    assert "fewer than 11" in repr(
        fw.case(saved, FACTS | {"guideline_min": 188, "guideline_max": 235, "offense": "Fraud"})
    )
    assert min(one["n"] for one in read_archive(saved)[0]["about"]["comparables"]) >= 11


def test_before_and_after_sentencing(saved):
    before = numbers(saved, FACTS | PERSON)
    assert before["flagged"] is None
    assert before["low"] < before["median"] < before["high"] <= before["threshold"]
    assert before["risk_group"] == "Highest"
    at, over = (numbers(saved, FACTS | {"sentence": before["threshold"] + extra}) for extra in (0, 1))
    assert (at["flagged"], over["flagged"]) == (False, True)
    assert at["share_shorter"] < 0.905 < over["share_shorter"] + 0.01
    assert numbers(saved, FACTS | {"sentence": "probation"})["share_shorter"] == 0
    assert "not_given" in [note.code for note in fw.case(saved, FACTS).notes]
    assert fw.case(saved, FACTS | PERSON).tables["factors"].sort("odds_ratio")["term"][-1] == "district"


def test_a_value_outside_the_data_is_not_extrapolated(cases, saved):
    far = fw.case(saved, FACTS | {"age": 900})
    assert "out_of_range" in [note.code for note in far.notes]
    assert far.tables["case"]["risk"][0] == numbers(saved, FACTS | {"age": cases["age"].max()})["risk"]


def test_the_command_writes_one_page(saved, tmp_path):
    answers = [f"{name}={value}" for name, value in (FACTS | PERSON | {"sentence": 200}).items()]
    command = [Path(sys.executable).with_name("fairweigh"), "case", saved, *answers, "--out", tmp_path / "sheet.pdf"]
    subprocess.run(command, check=True, capture_output=True)
    (page,) = pypdf.PdfReader(tmp_path / "sheet.pdf").pages
    assert "Yes, by" in page.extract_text()


def test_fields_require_only_the_relevant_factors(saved):
    assert [field.name for field in fields(saved) if field.required] == list(RELEVANT)
    assert fields(saved)[-1].name == "sentence"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"offense": "Firearm"}, 'Did you mean "Firearms"'),
        ({"district": "Mountain"}, "never saw"),
        ({"offense": ""}, "Give offense"),
        ({"history_points": None}, "never saw a blank"),
        ({"history_points": "many"}, "not a number"),
        ({"history_points": "inf"}, "not a number"),
        ({"guideline_min": 100}, "above the maximum"),
        ({"rase": "Black"}, 'Did you mean "race"'),
        ({"weapon": 0.5}, "neither yes nor no"),
        ({"sentence": -1}, "negative"),
        ({"sentence": "life"}, "no cap"),
        ({"sentence": 1, "months": 2}, "twice"),
    ],
)
def test_bad_answers_are_refused(saved, change, message):
    with pytest.raises(fw.InputError, match=message):
        fw.case(saved, FACTS | change)


@pytest.mark.parametrize("name", ["strata", "like_starts", "like_residuals", "usual_medians"])
def test_a_damaged_model_is_refused(saved, tmp_path, name):
    header, arrays = read_archive(saved)
    damaged = arrays[name] * 0 if name == "strata" else arrays[name][:-1]
    with pytest.raises(fw.InputError, match="damaged"):
        fw.case(save_archive(tmp_path / "bad.npz", "sentences", 1, header, {**arrays, name: damaged}), FACTS)


def test_the_stored_format_still_gives_the_same_sheet(reference):
    found = numbers(Path(__file__).parents[2] / "stored" / "sentences-1.npz", FACTS | PERSON | {"sentence": 120})
    for name, stored in reference("sentences_stored").items():
        assert found[name] == (pytest.approx(stored, rel=1e-4) if isinstance(stored, float) else stored)


def test_factors_not_given_are_averaged_over_and_not_set_to_the_average(cases, result, saved):
    train = result.cases.filter(sample="train")
    assert numbers(saved, FACTS)["risk"] == pytest.approx(train["flagged"].mean())
    assert "risk group" not in " ".join(repr(fw.case(saved, FACTS)).split())
    instrument = result.model.instrument
    for name, value in (("race", "White"), ("race", "Black"), ("district", "Delta")):
        others = cases.filter(result.cases["sample"] == "train").with_columns(pl.lit(value).alias(name))
        average = instrument.risk(instrument.terms.matrix(others)).mean()
        assert numbers(saved, FACTS | {name: value})["risk"] == pytest.approx(average, abs=0.005)


def test_the_sheet_says_what_it_does_not_mean(saved):
    rare = FACTS | PERSON | {"guideline_max": 900, "guideline_min": 58, "sentence": 899}
    text = " ".join(repr(fw.case(saved, rare)).split())
    for phrase in ("over 99%", "within the guideline range", "Few or no cases match", "chance of reoffending"):
        assert phrase in text

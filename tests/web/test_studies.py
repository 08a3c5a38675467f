"""Each study, from an upload to a downloaded report that equals the library's."""

from itertools import zip_longest

import polars as pl
import pytest
from playwright.sync_api import expect

import fairweigh as fw
from fairweigh.data.simulate import cohorts, county, pretrial, programs, releases, scales
from fairweigh.data.simulate.sentences import simulate_sentences
from fairweigh.report.blocks import Finding
from fairweigh.report.formats import render
from fairweigh.studies.case import fields
from fairweigh.studies.catalog import QUESTIONS


def written(frame, path):
    frame.write_csv(path)
    return path


def validate(folder):
    data = written(pretrial.simulate_cases(1500, people=1000), folder / "Muñoz cases.csv")
    options = {"score": ["score"], "outcome": ["fta"], "by": ["race"], "person": "person", "threshold": [8, 12]}
    return data, options | {"labels": {"fta": "Missed court"}, "level": 0.9, "interval": "bootstrap", "resamples": 200}


def score(folder):
    cases = county.simulate_county(400).cases.rename({"recorded_score": "Agency total"})
    options = {"instrument": "cpat-r", "recorded": {"cpat_r": "Agency total"}, "keep": ["case"]}
    return written(cases, folder / "answers.csv"), options


def prepare(folder):
    return county.simulate_county(400).write(folder), {"by": ["race", "sex"]}


def individual(folder):
    options = {"outcome": "fta", "person": "person", "predictors": list(releases.PREDICTORS[:2]), "date": "date"}
    return written(releases.simulate_releases(1500), folder / "releases.csv"), options | {
        "compare": False,
        "draws": 400,
    }


def sentences(folder):
    options = {"sentence": "months", "relevant": ["guideline_min", "offense"], "irrelevant": ["race", "race:sex"]}
    return written(simulate_sentences(600), folder / "sentences.csv"), options | {
        "sweeps": 40,
        "alphas": [0.1],
        "folds": 3,
    }


def drift(folder):
    options = {"outcome": "rearrested", "cohort": "year", "train_until": "2013", "predictors": ["age", "prior_arrests"]}
    return written(cohorts.release_cohorts(1500, years=4), folder / "cohorts.csv"), options | {"models": ["logistic"]}


def program(folder):
    pilot, everyone_else = programs.program_pilot(1500)
    population = written(everyone_else, folder / "population.csv")
    options = {"outcome": "rearrested", "predictors": list(programs.PREDICTORS[:3]), "population": population}
    return written(pilot, folder / "pilot.csv"), options


def build(folder):
    options = {"outcome": "rearrested", "predictors": list(scales.PREDICTORS[:3]), "max_items": 3}
    return written(scales.planted_scale(1500), folder / "items.csv"), options | {"refits": 0, "resamples": 100}


@pytest.mark.parametrize("study", QUESTIONS)
def test_a_study_runs_from_upload_to_the_librarys_report(study, tab, open_tab, app, tmp_path):
    data, options = globals()[study](tmp_path)
    tab.ask(study)
    if study == "prepare":
        tab.add(*tmp_path.iterdir())
        expect(tab.page.get_by_role("radio", name=data.name)).to_be_checked()
    else:
        tab.upload(data)
    tab.fill(**options)
    shown = tab.report()

    result = getattr(fw, study)(data, **options)
    expected = result.report
    assert differences(tab.download("JSON").read_bytes(), render(expected, ".json")) == []
    expect(shown.locator("h1")).to_have_text(expected.title)
    expect(shown.locator(".finding").first).to_contain_text(expected.blocks[1].answer)

    alone = open_tab(app.address + tab.page.locator("#report").get_attribute("src"))
    assert alone.faults() == []
    if study == "sentences":
        listed = pl.read_parquet(tab.download("Parquet", "Download a list for clemency review"))
        assert listed.equals(fw.clemency(result))
    if result.model is not None:
        check_one_persons_sheet(tab, result.save_model(tmp_path / ("m.toml" if study == "build" else "m.npz")))


def differences(ours, theirs):
    """The first lines that differ. Pytest would take minutes to compare two whole reports."""
    return [pair for pair in zip_longest(ours.splitlines(), theirs.splitlines()) if pair[0] != pair[1]][:3]


def check_one_persons_sheet(tab, saved):
    tab.press("Score one person with it")
    expect(tab.page.locator("#sheet")).to_be_visible()
    assert tab.problems() == []
    answers = {field.name: field.choices[0] if field.choices else "24" for field in fields(saved) if field.required}
    for name, answer in answers.items():
        tab.enter(tab.field(name), answer)
    finding = next(block for block in fw.case(saved, answers).blocks if isinstance(block, Finding))
    expect(tab.page.frame_locator("#sheet-frame").locator(".finding").first).to_contain_text(finding.answer)

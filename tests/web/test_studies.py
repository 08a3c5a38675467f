"""Each study, from an upload to a downloaded report that equals the library's."""

import json

import pytest
from playwright.sync_api import expect

import fairweigh as fw
from fairweigh.data.simulate import cohorts, county, pretrial, programs, releases, scales
from fairweigh.report.formats import render
from fairweigh.studies.catalog import QUESTIONS


def written(frame, path):
    frame.write_csv(path)
    return path


def validate(folder):
    data = written(pretrial.simulate_cases(1500, people=1000), folder / "Muñoz cases.csv")
    options = {"score": ["score"], "outcome": ["fta"], "by": ["race"], "person": "person", "threshold": [8, 12]}
    return data, options | {"level": 0.9, "interval": "bootstrap", "resamples": 200}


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
    raise NotImplementedError


def drift(folder):
    options = {"outcome": "rearrested", "cohort": "year", "train_until": "2013", "predictors": ["age", "prior_arrests"]}
    return written(cohorts.release_cohorts(1500, years=4), folder / "cohorts.csv"), options | {"models": ["logistic"]}


def program(folder):
    pilot, everyone_else = programs.program_pilot(1500)
    population = written(everyone_else, folder / "population.csv")
    options = {"outcome": "rearrested", "predictors": list(programs.PREDICTORS[:3]), "population": population}
    return written(pilot, folder / "pilot.csv"), options


def build(folder):
    options = {"outcome": ["rearrested"], "predictors": list(scales.PREDICTORS[:3]), "max_items": 3}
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

    expected = getattr(fw, study)(data, **options).report
    assert json.loads(tab.download("JSON").read_bytes()) == json.loads(render(expected, ".json"))
    expect(shown.locator("h1")).to_have_text(expected.title)
    expect(shown.locator(".finding").first).to_contain_text(expected.blocks[1].answer)

    alone = open_tab(app.address + tab.page.locator("#report").get_attribute("src"))
    assert alone.faults() == []
    if study in ("individual", "sentences", "build"):
        tab.press("Score one person with it")
        expect(tab.page.locator("#answers .field").first).to_be_visible()

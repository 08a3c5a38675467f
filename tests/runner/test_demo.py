import json

import polars as pl
import pytest

import fairweigh as fw
from fairweigh.cli.main import main
from fairweigh.runner.demo import write_demo, write_demo_data
from fairweigh.runner.study_file import load_plan
from fairweigh.studies.catalog import QUESTIONS, options_of


def test_the_demo_s_study_file_holds_every_study_and_is_in_order(tmp_path):
    plan = load_plan(write_demo(tmp_path))
    assert {step.study for step in plan.steps} >= set(QUESTIONS)
    assert {path.suffix for path in plan.reports} == {".html", ".pdf", ".docx", ".xlsx", ".json"}


def test_each_example_names_a_file_and_valid_options(tmp_path):
    examples = write_demo_data(tmp_path)
    assert set(examples) == set(QUESTIONS)
    assert all(one.data.is_file() and options_of(name).checked(one.options, name) for name, one in examples.items())
    assert fw.validate(examples["validate"].data, **examples["validate"].options).tables["auc"]["estimate"][0] > 0.6


def test_the_demo_never_writes_over_a_user_s_files(tmp_path):
    (tmp_path / "cases.csv").write_text("mine")
    with pytest.raises(fw.InputError, match="holds other files"):
        write_demo(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.slow
def test_the_demo_runs_and_its_checklist_finds_every_answer(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(["demo"])
    folder, printed = tmp_path / "fairweigh-demo", capsys.readouterr().out
    assert str(folder / "report.html") in printed and str(folder / "study.toml") in printed
    assert set(json.loads((folder / "report.json").read_text())["provenance"]["studies"]) >= set(QUESTIONS)
    checklist = fw.run(folder / "study.toml", out="again.json").report.blocks[-1]
    assert [number for number, _, status, _ in checklist.rows if status == "Missing"] == ["12d", "23a", "23b"]


@pytest.mark.slow
def test_every_study_of_the_demo_can_be_compared_across_sites(tmp_path):
    path = write_demo(tmp_path)
    for name in ("sentences.csv", "program.csv"):
        table = pl.read_csv(tmp_path / name)
        table.with_columns(county=pl.Series(["Alder", "Birch"] * (table.height // 2))).write_csv(tmp_path / name)
    path.write_text(path.read_text().replace("# split =", "split =").replace("sweeps = 1000", "sweeps = 100"))
    done = fw.run(path, out=tmp_path / "report.json")
    compared = done.report.tables["sites.comparison"].drop_nulls(["site", "estimate"])
    assert done.skipped == {}
    assert set(compared["study"]) == set(QUESTIONS) - {"prepare", "score"} | {"nic"}

import json
import shlex
import shutil
import tomllib
from pathlib import Path

import polars as pl
import pytest

import fairweigh as fw
from fairweigh.cli.main import main
from fairweigh.data.simulate.county import simulate_county
from fairweigh.report.blocks import Heading, Text
from fairweigh.runner import analysis
from fairweigh.runner.recipes import shell_command, study_file_text

STORED = Path(__file__).parents[1] / "stored"
VALIDATE = '[validate]\nscore = "score"\noutcome = "fta"\nresamples = 0\n'
NIC = '[nic]\nfta = "fta"\n'


@pytest.fixture(scope="module")
def cases(state):
    return state({"A": 400})


def test_a_section_gives_what_its_function_gives(study, cases):
    done = fw.run(study("seed = 5\n" + VALIDATE + 'by = "sex"\n', cases))
    direct = fw.validate(cases, score="score", outcome="fta", by="sex", resamples=0, seed=5)
    assert list(done.results["validate"].tables) == list(direct.tables)
    assert all(done.results["validate"].tables[name].equals(table) for name, table in direct.tables.items())
    assert json.loads(done.written[0].read_text())["tables"]["validate.auc"] == direct.report.tables["auc"].to_dicts()


def test_prepare_feeds_score_which_feeds_the_studies(study, tmp_path):
    county = simulate_county(400)
    county.write(tmp_path / "raw")
    text = VALIDATE.replace('"score"', '"cpat_r"') + '[score]\ninstrument = "cpat-r"\n'
    done = fw.run(
        study(
            text + '[prepare]\ndata = "raw/records.toml"\ncases = "made.csv"\nproblems = "odd.csv"\n',
            top='format = 1\nout = "r.json"\n',
        )
    )
    direct = fw.validate(county.cases, instrument="cpat-r", outcome="fta", resamples=0)
    assert list(done.results) == ["prepare", "score", "validate"]
    assert done.results["validate"].tables["auc"]["estimate"][0] == direct.tables["auc"]["estimate"][0]
    assert pl.read_csv(tmp_path / "made.csv", infer_schema=False).height == county.cases.height
    assert (
        pl.read_csv(tmp_path / "odd.csv", infer_schema=False).height
        == done.results["prepare"].tables["problems"].height
    )


def test_a_score_never_replaces_a_column_of_the_data(study):
    cases = simulate_county(300).cases.with_columns(cpat_r=pl.col("age"))
    text = '[score]\ninstrument = "cpat-r"\n' + VALIDATE.replace('"score"', '["cpat_r", "scored_cpat_r"]')
    means = fw.run(study(text, cases)).results["validate"].tables["scores"]["estimate"]
    assert means[0] > 20 > means[1]


def test_title_labels_and_paragraphs_come_from_the_file(study, cases):
    top = 'title = "=1+1 <b>"\nlabels = { score = "Muñoz scale" }\nvalue_labels = { sex = { Male = "Men" } }\n'
    paragraphs = (
        '[[paragraphs]]\nheading = "Why"\ntext = "One\\nline.\\n\\nTwo."\n[[paragraphs]]\nplace = "end"\ntext = '
        '"Bye."\n'
    )
    report = fw.run(study(top + VALIDATE + 'by = "sex"\n' + NIC + paragraphs, cases)).report
    assert report.title == "=1+1 <b>"
    assert report.blocks[:4] == (Heading("Why"), Text("One line."), Text("Two."), Heading("Summary"))
    assert report.blocks[-1] == Text("Bye.")
    assert "Muñoz scale" in repr(report) and "Men" in report.tables["validate.auc"]["group"]


def test_a_study_can_be_repeated_and_shares_the_strictest_mask(study, cases):
    twice = VALIDATE.replace("[validate]", "[[validate]]")
    done = fw.run(study(twice + twice + "min_cell = 25\n" + twice + 'id = "third"\n', cases))
    assert {name: result.options.min_cell for name, result in done.results.items()} == {
        "validate": 25,
        "validate2": 25,
        "third": 25,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VALIDATE + "[validat]\n", 'Did you mean "validate"'),
        (VALIDATE + "[nic]\nftaa = 1\n", r'\[nic\]: "ftaa" is not a known key'),
        (VALIDATE + '[nic]\nfta = "ftaa"\n', r'\[nic\]: cases.csv has no column "ftaa"'),
        (VALIDATE + '[nic]\ndata = "absent.csv"\n', "absent.csv is not a file"),
        (VALIDATE + '[build]\noutcome = "fta"\ninstrument = "absent.toml"\n', "absent.toml is not a file"),
        (VALIDATE + '[nic]\nid = "validate"\n', "is taken"),
        (VALIDATE + 'cases = "x.csv"\n', "no row per case"),
        (VALIDATE + '[score]\ninstrument = "psa"\ncases = "cases.csv"\n', "is an input"),
        (VALIDATE + '[[paragraphs]]\ntext = "x"\nplace = "drift"\n', 'no section is called "drift"'),
        (VALIDATE + '[[paragraphs]]\ntext = "x"\ntripod = "99"\n', 'no item "99"'),
        ('split = "district"\n' + VALIDATE, 'no column "district"'),
        ('scheduler = "tcp://127.0.0.1:1"\n' + VALIDATE, "--scheduler"),
        ("validate = 3\n", "is a section"),
        ("", "from 1 to 100 sections"),
        ("[validate\n", "not valid TOML"),
    ],
)
def test_a_fault_anywhere_is_refused_before_any_study_runs(study, cases, monkeypatch, text, message):
    monkeypatch.setattr(analysis, "run_step", lambda *_: pytest.fail("A study started."))
    with pytest.raises(fw.InputError, match=message):
        fw.run(study(text, cases))


@pytest.mark.parametrize(("top", "message"), [("", "format = 1"), ("format = 2\nnew = 1\n", "later fairweigh")])
def test_the_format_is_checked(study, top, message):
    with pytest.raises(fw.InputError, match=message):
        fw.run(study(VALIDATE, top=top))


def test_faults_in_several_sections_are_named_together(study, cases):
    with pytest.raises(fw.InputError, match=r"(?s)\[validate\].*level.*\[nic\].*year"):
        fw.run(study(VALIDATE + "level = 7\n[nic]\nyear = 5\n", cases))


def test_an_interrupted_run_resumes_to_the_same_report(study, cases, monkeypatch, tmp_path):
    path, run_step = study(VALIDATE + NIC, cases), analysis.run_step

    def interrupted(step, *rest):
        if step.id == "nic":
            raise KeyboardInterrupt
        return run_step(step, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(analysis, "run_step", interrupted)
        fw.run(path)
    assert not (tmp_path / "report.json").exists()
    assert fw.run(path).resumed == (("", "validate"),)
    resumed = (tmp_path / "report.json").read_bytes()
    assert fw.run(path, fresh=True).resumed == ()
    assert (tmp_path / "report.json").read_bytes() == resumed


def test_changed_data_or_options_are_run_again(study, cases, tmp_path):
    def resumed(*arguments):
        return [name for _, name in fw.run(study(*arguments)).resumed]

    assert resumed(VALIDATE + NIC, cases) == []
    assert resumed('title = "New"\njobs = 2\n' + VALIDATE + 'title = "Newer"\n' + NIC) == ["validate", "nic"]
    assert resumed(VALIDATE + "threshold = 9\n" + NIC) == ["nic"]
    assert resumed(VALIDATE + "threshold = 9\n" + NIC, cases[1:]) == []
    kept = list((tmp_path / ".fairweigh" / "study").iterdir())
    assert len(kept) == 2
    kept[0].write_bytes(b"damaged")
    assert len(resumed(VALIDATE + "threshold = 9\n" + NIC)) == 1


def test_a_study_whose_own_output_is_gone_is_run_again(study, cases, tmp_path):
    cases = cases.with_columns(year=2015 + pl.int_range(pl.len()) % 4)
    path = study(
        '[drift]\nscore = "score"\noutcome = "fta"\ncohort = "year"\ntrain_until = 2016\ncases = "own.csv"\n', cases
    )
    assert [fw.run(path).resumed for _ in range(2)] == [(), (("", "drift"),)]
    (tmp_path / "own.csv").unlink()
    assert fw.run(path).resumed == ()
    assert (tmp_path / "own.csv").exists()


def test_a_format_1_file_still_runs(tmp_path, cases):
    cases.write_csv(tmp_path / "cases.csv")
    done = fw.run(shutil.copy(STORED / "study-file-1.toml", tmp_path))
    assert done.report.title == "A stored study"
    assert done.results["appearance"].tables["rates"]["estimate"][0] == pytest.approx(1 - cases["fta"].mean())
    assert done.results["validate"].options.by == ("sex",)


def test_the_study_file_and_the_command_repeat_the_same_analysis(cases, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    odd = '-it\'s "$(x)" \\ ñ'
    cases.rename({"score": odd}).write_csv("-my cases.csv")
    given = {"score": [odd], "outcome": "fta", "by": ["sex", "race"], "intersections": True, "resamples": 0}
    given |= {"threshold": [9.5], "labels": {"fta": "a=b\nc"}, "value_labels": {"sex": {"Male": "#let"}}}
    Path("study.toml").write_text(study_file_text("validate", "-my cases.csv", given, "file.json"), encoding="utf-8")
    main(["run", "study.toml"])
    main(shlex.split(shell_command("validate", "-my cases.csv", given, "command.json"))[1:])
    by_file, by_command = (json.loads(Path(f"{name}.json").read_text()) for name in ("file", "command"))
    assert by_file["provenance"]["studies"]["validate"] == by_command["provenance"]
    assert by_file["tables"]["validate.auc"] == by_command["tables"]["auc"]


def test_init_marks_its_guesses_and_runs_only_once_they_are_confirmed(cases, tmp_path, capsys):
    cases.with_columns(pl.lit(1).alias("odd\n[build]")).write_csv(data := tmp_path / "cases.csv")
    (tmp_path / "elsewhere").mkdir()
    main(["init", str(data), "--out", str(path := tmp_path / "elsewhere" / "study.toml")])
    text = path.read_text(encoding="utf-8")
    guessed = {"score": "score", "outcome": "fta", "by": ["race", "sex"], "person": "person", "category": "category"}
    assert tomllib.loads(text) == {
        "format": 1,
        "confirmed": False,
        "data": "../cases.csv",
        "out": ["report.html", "report.pdf"],
        "validate": guessed,
    }
    assert text.count("# CONFIRM") == len(guessed)
    with pytest.raises(fw.InputError, match="CONFIRM"):
        fw.run(path)
    path.write_text(text.replace("confirmed = false", "confirmed = true"), encoding="utf-8")
    assert "validate" in fw.run(path, out=tmp_path / "report.json").results
    with pytest.raises(SystemExit, match="2"):
        main(["init", str(data), "--out", str(path)])
    assert "already exists" in capsys.readouterr().err

import json
import subprocess
import sys

import pytest

from fairweigh.cli.main import TOOLS, main
from fairweigh.data.simulate.pretrial import simulate_cases
from fairweigh.studies.catalog import QUESTIONS

VALIDATE = ["validate", "cases.csv", "--score", "score", "--outcome", "fta", "--by", "race"]


@pytest.fixture(autouse=True)
def cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate_cases(600).write_csv("cases.csv")


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    assert stop.value.code == 2
    return capsys.readouterr().err


def test_prints_findings_and_the_main_table(capsys):
    main([*VALIDATE, "--labels", "race=[bold]Race"])
    printed = capsys.readouterr().out
    assert "Does the score predict?" in printed
    assert "[bold]Race: Black" in printed


def test_writes_reports(tmp_path):
    main(
        [
            *VALIDATE,
            "--threshold",
            "9",
            "--threshold",
            "12",
            "--title",
            "<b>$5 to $9",
            "--out",
            "r.json",
            "--out",
            "r.html",
        ]
    )
    saved = json.loads((tmp_path / "r.json").read_text())
    assert {row["threshold"] for row in saved["tables"]["errors"]} == {9, 12}
    assert len(saved["provenance"]["inputs"][0]["sha256"]) == 64
    page = (tmp_path / "r.html").read_text()
    assert "<h1>&lt;b&gt;$5 to $9</h1>" in page
    assert "http" not in page.replace("http-equiv", "").split("<body>")[0]
    assert 'alt=""' not in page


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--by", "rcae"], 'Did you mean "race"'),
        (["--level", "95"], "level"),
        (["--out", "cases.csv"], "never written over"),
        (["--out", "report.txt"], "must end in"),
        (["--out", "no/such/folder.html"], "cannot be written"),
        (["--colour"], "--colour"),
    ],
)
def test_bad_input_ends_with_a_message(capsys, more, message):
    assert message in refusal(capsys, *VALIDATE, *more)


def test_inspect(capsys):
    main(["inspect", "cases.csv"])
    types = dict(line.split()[:2] for line in capsys.readouterr().out.splitlines() if len(line.split()) > 4)
    assert (types["race"], types["risk"], types["fta"]) == ("text", "number", "yes/no")


@pytest.mark.parametrize("name", [*QUESTIONS, *TOOLS])
def test_each_command_has_help(capsys, name):
    main([name, "--help"])
    assert f"fairweigh {name}" in capsys.readouterr().out


@pytest.mark.parametrize("arguments", [["--help"], ["validate", "--help"]])
def test_help_loads_nothing_heavy(arguments):
    code = (
        f"import sys; from fairweigh.cli.main import main; main({arguments}); sys.exit(sorted({{'numpy', 'polars'}} & "
        "set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("flags", [[], ["--no-probability"]])
def test_a_flag_with_no_default_can_be_turned_off(capsys, flags):
    main(["validate", "cases.csv", "--score", "risk", "--outcome", "fta", "--resamples", "0", *flags])
    assert ("probability" in capsys.readouterr().out) == (not flags)

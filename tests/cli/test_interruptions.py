"""Ctrl-C, a full disk and a read-only install each end cleanly, with nothing half written."""

import resource
import subprocess
import sys

import pytest

from fairweigh.cli.main import main
from fairweigh.data.simulate.pretrial import simulate_cases
from fairweigh.progress import listening

COMMAND = ["validate", "cases.csv", "--score", "score", "--outcome", "fta", "--out", "report.json"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate_cases(300).write_csv("cases.csv")
    (tmp_path / "report.json").write_text("last year's")
    yield
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cases.csv", "report.json"]
    assert (tmp_path / "report.json").read_text() == "last year's"


def test_ctrl_c():
    def press(*_):
        raise KeyboardInterrupt

    with listening(press), pytest.raises(SystemExit) as stop:
        main(COMMAND)
    assert stop.value.code == 130


def test_a_disk_that_fills_up():
    done = subprocess.run(
        [sys.executable, "-B", "-m", "fairweigh", *COMMAND],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2
    assert "report.json cannot be written" in done.stderr
    assert "Traceback" not in done.stderr


def test_an_unwritable_output_is_refused_before_any_work():
    steps = []
    with listening(lambda *step: steps.append(step)), pytest.raises(SystemExit) as stop:
        main([*COMMAND, "--out", "cases.csv/report.html"])
    assert (stop.value.code, steps) == (2, [])


def test_kernels_compile_where_no_cache_can_be_written(monkeypatch):
    from numba.core import caching

    from fairweigh.compiled import compiled

    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert compiled()(lambda x: x + 1)(1) == 2

import os
import signal
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fairweigh as fw
from fairweigh.cli.main import main
from fairweigh.parallel import run_tasks
from fairweigh.report.blocks import Chart, Finding
from fairweigh.report.theme import drawn
from fairweigh.runner import cluster
from fairweigh.runner.sites import file_stems
from fairweigh.stats.heterogeneity import heterogeneity

SPLIT = 'split = "county"\n[validate]\nscore = "score"\noutcome = "fta"\nby = "sex"\nresamples = 0\n'
SIZES = {"North": 400, "../South": 300, "Broken": 100, "Small": 30}


@pytest.fixture(scope="module")
def cases(state):
    return state(SIZES).with_columns(fta=pl.when(pl.col("county") != "Broken").then("fta"))


def published(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("**/*.json")}


def test_each_site_is_its_own_study_and_the_rest_finish_without_one_that_fails(study, cases, tmp_path):
    done = fw.run(study(SPLIT, cases))
    for site, rows in [("North", cases.filter(county="North")), (None, cases)]:
        direct = fw.validate(rows, score="score", outcome="fta", by="sex", resamples=0).tables["auc"]
        assert (done.sites[site] if site else done.results)["validate"].tables["auc"].equals(direct)
    assert set(published(tmp_path)) == {
        Path("report.json"),
        Path("report-sites/North.json"),
        Path("report-sites/South.json"),
    }
    assert (
        "no rows are left" in done.skipped["Broken", "validate"]
        and "fewer than 50" in done.skipped["Small", "validate"]
    )
    notes = [str(note) for note in done.report.notes if note.code == "site_skipped"]
    assert [note.split(".")[0] for note in notes] == ["No report for Broken", "No report for Small"]
    assert b"no rows are left" not in (tmp_path / "report.json").read_bytes()
    compared = done.report.tables["sites.comparison"].filter(pl.col("measure").str.starts_with("AUC"))
    assert compared["status"].to_list() == ["reported", "failed", "reported", "too small", "reported"]
    assert (
        compared.filter(site="North")["estimate"].item() == done.sites["North"]["validate"].tables["auc"]["estimate"][0]
    )
    forest = next(block for block in done.report.blocks if isinstance(block, Chart) and "forest" in block.name)
    assert [label.get_text() for label in drawn(forest).axes[0].get_yticklabels()] == ["../South", "North", "Statewide"]


def test_the_command_names_skipped_sites_and_resumes_the_others(study, cases, capsys):
    path = study(SPLIT, cases)
    main(["run", str(path)])
    assert "No result for [validate] at Small" in capsys.readouterr().err
    assert set(fw.run(path).resumed) == {("", "validate"), ("North", "validate"), ("../South", "validate")}


def test_a_site_that_is_no_longer_reported_leaves_no_old_report(study, cases, tmp_path):
    fw.run(study(SPLIT, cases))
    fw.run(study("min_site = 350\n" + SPLIT))
    assert [path.name for path in (tmp_path / "report-sites").iterdir()] == ["North.json"]


def test_a_handful_of_cases_at_one_site_is_kept_out_of_the_statewide_figures(study, state):
    done = fw.run(study(SPLIT, state({"A": 300, "B": 200, "Tiny": 4})))
    assert done.results["validate"].tables["rows"]["n"].to_list() == [504, 4, 500]
    assert done.report.tables["validate.rows"]["n"].to_list() == [None, None, 500]


def test_sites_that_truly_differ_are_said_to(study, state):
    cases = state({"A": 800, "B": 800})
    reversed_at_b = cases.with_columns(score=pl.when(county="B").then(20 - pl.col("score")).otherwise("score"))
    findings = [block for block in fw.run(study(SPLIT, reversed_at_b)).report.blocks if isinstance(block, Finding)]
    assert next(one for one in findings if one.question.startswith("AUC of")).answer.startswith("Yes.")


def test_heterogeneity_worked_by_hand():
    """Weights 1, 1 and 4 give a mean of 3, so Q = 9 + 1 + 4. With two degrees of freedom, p = exp(-Q / 2)."""
    test = heterogeneity(np.array([0.0, 2, 4]), np.array([1, 1, 0.5]))
    assert (test.q, test.p, test.i_squared) == pytest.approx((14, np.exp(-7), 12 / 14))


def test_site_files_have_safe_names_of_their_own():
    assert list(file_stems(["a/b", "A b", "..", "CON", "Muñoz"]).values()) == ["a-b", "A-b-2", "site", "CON-2", "Muñoz"]


def test_a_malformed_scheduler_address_is_refused(study, cases):
    pytest.importorskip("distributed")
    with pytest.raises(fw.InputError, match="No Dask scheduler"):
        fw.run(study(SPLIT, cases), scheduler="nonsense://127.0.0.1")


@pytest.mark.slow
def test_two_workers_write_the_same_bytes_as_one(study, cases, tmp_path):
    fw.run(path := study(SPLIT, cases))
    alone = published(tmp_path)
    fw.run(path, jobs=2, fresh=True)
    assert published(tmp_path) == alone


@pytest.fixture
def local_cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as made:
        yield made


def test_a_dask_worker_killed_mid_run_changes_nothing(study, state, tmp_path, local_cluster):
    from distributed import Client, WorkerPlugin

    class DieOnce(WorkerPlugin):
        """The first worker to start a second task kills itself, with that task unfinished."""

        def __init__(self, marker):
            self.marker, self.started = marker, 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 2 and not self.marker.exists():
                self.marker.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)

    fw.run(path := study(SPLIT, state(dict.fromkeys("ABCDEFGH", 150))))
    alone = published(tmp_path)
    with Client(local_cluster) as client:
        pids = client.run(os.getpid).values()
        client.register_plugin(DieOnce(tmp_path / "killed"))
    done = fw.run(path, scheduler=local_cluster.scheduler_address, fresh=True)
    assert int((tmp_path / "killed").read_text()) in pids
    assert done.skipped == {} and len(alone) == 9
    assert published(tmp_path) == alone


@pytest.mark.slow
def test_chains_and_folds_run_on_the_cluster_with_the_same_results(study, tmp_path, local_cluster):
    from distributed import get_task_stream

    from fairweigh.data.simulate.sentences import OPTIONS, simulate_sentences
    from fairweigh.runner.recipes import study_file_text

    with cluster.workers(1, local_cluster.scheduler_address) as jobs:
        assert os.getpid() not in run_tasks(lambda _: time.sleep(0.01) or os.getpid(), range(4), jobs=jobs, label="")
    text = study_file_text("sentences", "cases.csv", OPTIONS | {"sweeps": 100, "alphas": []}, "report.json")
    fw.run(path := study(text, simulate_sentences(1500), top=""))
    alone = published(tmp_path)
    with local_cluster.get_client() as client, get_task_stream(client) as stream:
        fw.run(path, scheduler=local_cluster.scheduler_address, fresh=True)
    assert stream.data
    assert published(tmp_path) == alone

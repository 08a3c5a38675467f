"""`fairweigh demo`."""

from pathlib import Path

from fairweigh.cli.output import deliver, progress_bars, say


def demo(folder: Path = Path("fairweigh-demo"), *, jobs: int = 1) -> None:
    """Run every study on a simulated county, and write the report.

    Parameters
    ----------
    folder
        Where to put the simulated data, the study file and the reports.
    jobs
        Cores to use. Results do not depend on it.
    """
    say("Simulating a county, and running every study on it. The first run also compiles, and takes about a minute.")
    from fairweigh.cli.run import account_for
    from fairweigh.runner.demo import write_demo
    from fairweigh.runner.running import run

    study_file = write_demo(folder)
    with progress_bars():
        done = run(study_file, jobs=jobs)
    deliver(done.summary)
    say("")
    account_for(done)
    say(f"\nThe report is {done.written[0].resolve()}")
    say(f"Its study file is {study_file.resolve()}, which you can change and give to `fairweigh run`.")

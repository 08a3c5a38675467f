"""`fairweigh run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from fairweigh.cli.output import complain, deliver, progress_bars, say

if TYPE_CHECKING:
    from fairweigh.runner.running import Run


def run(
    study_file: Path,
    /,
    *,
    out: Annotated[list[Path] | None, Parameter(negative=())] = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Run a study file into one report.

    Parameters
    ----------
    study_file
        The .toml file, such as one that `fairweigh init` wrote.
    out
        Write this report in place of those that the file names: .html, .pdf, .docx, .xlsx or .json. May be repeated.
    jobs
        Cores to use. Results do not depend on it.
    scheduler
        A Dask scheduler's address, such as tcp://127.0.0.1:8786. Its workers receive the case rows.
    fresh
        Run every study again, though an earlier run finished it.
    """
    from fairweigh.runner import running

    with progress_bars():
        done = running.run(study_file, out=out or (), jobs=jobs, scheduler=scheduler, fresh=fresh)
    deliver(done.summary)
    say("")
    account_for(done)


def account_for(done: "Run") -> None:
    """Say what was resumed, what was skipped and why, and what was written."""
    from fairweigh.report.words import counted

    kept = [name for site, name in done.resumed if not site]
    if sites := {site for site, _ in done.resumed if site}:
        kept.append(f"results for {counted(len(sites), 'site')}")
    if kept:
        say(f"Kept from an earlier run: {', '.join(kept)}. Use --fresh to run them again.")
    for (site, name), reason in done.skipped.items():
        complain(f"No result for [{name}]{f' at {site}' if site else ''}. {reason}")
    for path in done.written:
        say(f"Wrote {path}")
    for folder in dict.fromkeys(path.parent for paths in done.site_files.values() for path in paths):
        say(f"Wrote reports for {counted(len(done.site_files), 'site')} in {folder}")

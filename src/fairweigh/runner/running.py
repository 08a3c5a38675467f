"""`fw.run`: from a study file to its reports."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

from fairweigh.files import FilePath, check_output, make_folder, write_whole
from fairweigh.parallel import each_answer
from fairweigh.report.blocks import Document
from fairweigh.report.figures import save_figures
from fairweigh.report.formats import render
from fairweigh.report.sums import STATEWIDE
from fairweigh.runner.analysis import Outcomes, analyze
from fairweigh.runner.assembly import summary_of
from fairweigh.runner.cluster import workers
from fairweigh.runner.editions import Edition, editions
from fairweigh.runner.plan import Plan
from fairweigh.runner.sites import file_stems
from fairweigh.runner.steps import Skipped
from fairweigh.runner.store import Store
from fairweigh.runner.study_file import load_plan
from fairweigh.studies.options import Options
from fairweigh.studies.result import Result


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """What a study file gave. Publish its reports, not its results' own: only the former are masked together.

    Attributes
    ----------
    results
        Each section's result by its id, with tables that are not masked. A resumed one has no `cases` or `model`.
    sites
        The same for each site.
    skipped
        Why a (site, id) has no result. Statewide, the site is "".
    resumed
        Each (site, id) that was kept from an earlier run.
    written
        The reports, figures, case rows and models that this run saved.
    site_files
        Each site's reports.
    """

    report: Document
    results: Mapping[str, Result]
    sites: Mapping[str, Mapping[str, Result]]
    skipped: Mapping[tuple[str, str], str]
    resumed: tuple[tuple[str, str], ...]
    written: tuple[Path, ...]
    site_files: Mapping[str, Sequence[Path]]
    inputs: tuple[FilePath, ...]

    @cached_property
    def summary(self) -> Document:
        return summary_of(self.report)

    def save(self, path: FilePath) -> Path:
        """Write the report once more, as html, pdf, docx, xlsx or json."""
        return self.report.save(path, self.inputs)

    def __repr__(self) -> str:
        return repr(self.summary)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def run(
    study_file: FilePath,
    *,
    out: FilePath | Sequence[FilePath] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
) -> Run:
    """Run a study file, and write its reports.

    Parameters
    ----------
    study_file
        The .toml file. All of it is checked before any study starts.
    out
        Reports to write in place of those that the file names.
    jobs
        Cores to use, in place of the file's `jobs`. Results do not depend on it.
    scheduler
        A Dask scheduler's address. Sites, chains and folds then run on its workers, which receive the case rows.
    fresh
        Run every study again, though an earlier run finished it.
    """
    plan = load_plan(study_file, [out] if isinstance(out, str | PathLike) else out)
    asked = (
        max(step.options.jobs for step in plan.steps) if jobs is None else Options.checked({"jobs": jobs}, "run").jobs
    )
    store = Store(plan.path, fresh=fresh)
    with workers(asked, scheduler) as cores:
        outcomes = analyze(plan, store, cores)
        made = editions(plan, outcomes.by_site)
        report = made.pop(STATEWIDE).document()
        written = [report.save(path, outcomes.inputs) for path in plan.reports]
        site_files = dict(_write_sites(plan, made, outcomes, cores))
    if plan.figures:
        written += save_figures(report, plan.figures, plan.settings.figure_format, outcomes.inputs)
    written += (path for step in plan.steps for path in step.outputs if (STATEWIDE, step.id) not in outcomes.resumed)
    store.tidy()
    return _as_run(report, outcomes, written, site_files)


def _write_sites(
    plan: Plan, made: Mapping[str, Edition], outcomes: Outcomes, jobs: int
) -> Iterator[tuple[str, list[Path]]]:
    """Beside `report.pdf`, each site's is in the folder `report-sites`."""
    stems = file_stems(site for site in outcomes.by_site if site != STATEWIDE)
    paths = {
        site: [path.with_name(f"{path.stem}-sites") / f"{stem}{path.suffix}" for path in plan.reports]
        for site, stem in stems.items()
    }
    # A report left by an earlier run was masked for other company, and could give away what this run hides.
    for path in (path for own in paths.values() for path in own if path.is_file()):
        check_output(path, outcomes.inputs).unlink()
    contents = each_answer(_rendered, list(made.values()), jobs=jobs, label="Writing site reports", prefer="processes")
    for files, site in zip(contents, made, strict=True):
        yield (
            site,
            [
                write_whole(make_folder(path.parent) / path.name, one)
                for path, one in zip(paths[site], files, strict=True)
            ],
        )


def _rendered(edition: Edition) -> list[bytes]:
    document = edition.document()
    return [render(document, path.suffix.lower()) for path in edition.plan.reports]


def _as_run(report: Document, outcomes: Outcomes, written: list[Path], site_files: Mapping[str, list[Path]]) -> Run:
    results = {
        site: {name: outcome for name, outcome in found.items() if isinstance(outcome, Result)}
        for site, found in outcomes.by_site.items()
    }
    skipped = {
        (site, name): str(outcome)
        for site, found in outcomes.by_site.items()
        for name, outcome in found.items()
        if isinstance(outcome, Skipped)
    }
    statewide = results.pop(STATEWIDE)
    return Run(
        report, statewide, results, skipped, tuple(outcomes.resumed), tuple(written), site_files, tuple(outcomes.inputs)
    )

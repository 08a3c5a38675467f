"""Running every section of a plan, statewide and at each site."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from fairweigh.data.writing import write_cases
from fairweigh.errors import InputError
from fairweigh.files import FilePath
from fairweigh.progress import tracked
from fairweigh.report.sums import STATEWIDE
from fairweigh.runner.feeds import Feed, named_columns
from fairweigh.runner.plan import Plan, Step
from fairweigh.runner.sites import Division, run_sites
from fairweigh.runner.steps import Skipped, run_step
from fairweigh.runner.store import Store, key_of
from fairweigh.runner.study_file import Faults, check_outputs
from fairweigh.studies.result import Result


@dataclass
class Outcomes:
    """For the state and each site, each section's outcome. `resumed` lists the (site, id) kept from an earlier run."""

    by_site: dict[str, dict[str, Result | Skipped]] = field(default_factory=lambda: {STATEWIDE: {}})
    resumed: list[tuple[str, str]] = field(default_factory=list)
    inputs: list[FilePath] = field(default_factory=list)


def analyze(plan: Plan, store: Store, jobs: int) -> Outcomes:
    """Make the cases, check every section's columns against them, and only then start the studies."""
    outcomes = Outcomes(inputs=list(plan.inputs))
    feeds = _read_files(plan)
    makers, studies = ([step for step in plan.steps if step.makes_cases is makes] for makes in (True, False))
    _check_columns(plan, [step for step in studies if step.data or not makers], feeds)
    shared = feeds.get(_place(plan, next((step for step in plan.steps if not step.data), plan.steps[0])))
    for step in makers:
        with _blamed(plan, step):
            made = run_step(step, step.data or shared.open(step.options), jobs)  # type: ignore[union-attr]
        assert isinstance(made, Result)
        shared = shared.scored(made) if shared and step.study == "score" else Feed.prepared(made)
        outcomes.by_site[STATEWIDE][step.id] = made
        outcomes.inputs += made.inputs
    if shared:
        feeds |= {_place(plan, step): shared for step in studies if not step.data}
    _check_columns(plan, studies, feeds)
    divisions = _divide(plan, studies, feeds)
    check_outputs(plan, outcomes.inputs)
    for step in makers:
        _write_outputs(step, outcomes.by_site[STATEWIDE][step.id])
    for step in tracked(studies, "Running studies", len(studies)):
        with _blamed(plan, step):
            _run_statewide(step, feeds[_place(plan, step)], divisions.get(step.id), store, jobs, outcomes)
    divided = [(step, divisions[step.id]) for step in studies if step.id in divisions]
    outcomes.by_site |= {site: {} for _, division in divided for site in division.rows}
    for site, step, outcome, kept in run_sites(plan, divided, store, jobs):
        outcomes.by_site[site][step.id] = outcome
        outcomes.resumed += [(site, step.id)] * kept
    for site, found in outcomes.by_site.items():
        outcomes.by_site[site] = {step.id: found[step.id] for step in plan.steps if step.id in found}
    return outcomes


Where = tuple[Path | None, str | None, bool]


def _place(plan: Plan, step: Step) -> Where:
    """The file and sheet that a step reads, and whether it reads them as the shared cases."""
    return step.data or plan.data, step.options.sheet, step.data is None


def _read_files(plan: Plan) -> dict[Where, Feed]:
    readers, feeds, faults = defaultdict(list), {}, Faults(plan.path)
    for step in plan.steps:
        if step.study != "prepare":
            readers[_place(plan, step)].append(step)
    if len({sheet for _, sheet, is_shared in readers if is_shared}) > 1:
        faults.add("sections that read the shared data name different sheets. Give each of them its own `data`.")
    for where, steps in readers.items():
        with faults.noted():
            if where[0]:
                feeds[where] = Feed.read(where[0], steps, plan.settings.split)
    faults.refuse_any()
    return feeds


def _check_columns(plan: Plan, steps: Sequence[Step], feeds: dict[Where, Feed]) -> None:
    faults = Faults(plan.path)
    for step in steps:
        source = feeds[_place(plan, step)].whole(step.options)
        for name in named_columns(step.options):
            for column in [name] if source.has(name) else name.split(":"):
                with faults.noted(f"[{step.id}]"):
                    source.find(column)
    faults.refuse_any()


def _divide(plan: Plan, steps: Sequence[Step], feeds: dict[Where, Feed]) -> dict[str, Division]:
    """The shared cases must name the sites. A section's own file is split only if it does, or is asked to be."""
    if not (column := plan.settings.split):
        return {}
    faults, made, divisions = Faults(plan.path), {}, {}
    for step in steps:
        feed = feeds[where := _place(plan, step)]
        if step.split or (step.split is None and (not step.data or feed.whole(plan.shared).has(column))):
            with faults.noted("split"):
                if where not in made:
                    made[where] = Division.of(feed, plan)
                divisions[step.id] = made[where]
    faults.refuse_any()
    if not divisions:
        raise InputError(f'{plan.path.name}: split: no study here reads a column "{column}".', option="split")
    return divisions


def _run_statewide(
    step: Step, feed: Feed, division: Division | None, store: Store, jobs: int, outcomes: Outcomes
) -> None:
    key = key_of(step, feed.digest, division.left_out.tolist() if division else [])
    outcome: Result | Skipped | None = store.find(key, step)
    if outcome:
        outcomes.resumed.append((STATEWIDE, step.id))
    else:
        outcome = run_step(step, feed.open(step.options, division.statewide_rows if division else None), jobs)
    if isinstance(outcome, Result):
        outcome = replace(outcome, inputs=tuple(outcomes.inputs))
        if (STATEWIDE, step.id) not in outcomes.resumed:
            outcome = division.accounted(outcome) if division else outcome
            _write_outputs(step, outcome)
            store.keep(key, step, outcome)
    outcomes.by_site[STATEWIDE][step.id] = outcome


def _write_outputs(step: Step, result: Result | Skipped) -> None:
    if isinstance(result, Skipped):
        return
    if step.cases:
        result.save_cases(step.cases)
    if step.model:
        result.save_model(step.model)
    if step.problems:
        write_cases(result.tables["problems"], step.problems, result.inputs)


@contextmanager
def _blamed(plan: Plan, step: Step) -> Iterator[None]:
    """Say which section an error arose in."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{plan.path.name}: [{step.id}]: {error}", option=error.option, column=error.column) from None

"""The cases, and the tables that say what was lost on the way to them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from fairweigh.data.reading import path_of
from fairweigh.data.source import Source
from fairweigh.errors import InputError
from fairweigh.notes import Note
from fairweigh.stats.rates import rates_by_cell
from fairweigh.studies.grouping import Grouping, groupings, stacked
from fairweigh.studies.prepare.assembly import FTA_LINK, Assembly, assemble
from fairweigh.studies.prepare.description import Description, load_description
from fairweigh.studies.prepare.linking import How
from fairweigh.studies.prepare.options import PrepareOptions
from fairweigh.studies.study import Analysis

CASE = "Rows used"
STATUSES = (
    "Released, and the case has ended",
    "Released, and the case is open",
    "Not released before the case or the records ended",
)
OUTCOMES = ("fta", "new_arrest", "new_violent_arrest", "fta_or_new_arrest")

_STALE_DAYS = 30


def analyze(data: Any, options: PrepareOptions) -> Analysis:
    description, folder = load_description(data)
    if options.sheet:
        raise InputError('Give "sheet" under each table of the description.', option="sheet")
    shared = {
        "missing": (*description.missing, *options.missing),
        "date_order": description.date_order or options.date_order,
    }
    description = description.model_copy(update=shared)
    built = assemble(description, folder, options)
    start = built.attrition.start
    groups = groupings(start.source.height, {by: start.source.groups(by) for by in options.by})
    problems = _problems(built)
    tables = {
        "rows": _rows(built),
        "rules": _rules(description),
        "attrition": stacked(part for grouping in groups for part in _attrition(built, grouping)),
        **_link_tables(built, groups, options.level),
        "problem_counts": problems.group_by("table", "problem", maintain_order=True).agg(n=pl.len().cast(pl.Int64)),
        "problems": problems,
    }
    sources: list[Source] = [records.source for records in built.reader.opened.values()]
    files = [data] if path_of(data) else []
    return Analysis(tables, list(_notes(built, description)), sources, built.cases, files=files)


def _rows(built: Assembly) -> pl.DataFrame:
    attrition = built.attrition
    used, *lost = np.bincount(attrition.step + 1, minlength=len(attrition.steps) + 1).tolist()
    dropped = [(step, n, "dropped") for step, n in zip(attrition.steps, lost, strict=True) if n]
    steps = [("Rows read", len(attrition.step), "read"), *dropped, ("Rows used", used, "used")]
    return pl.DataFrame(steps, schema=["step", "n", "kind"], orient="row")


def _rules(description: Description) -> pl.DataFrame:
    return pl.DataFrame(
        [{"start": description.start, "as_of": description.as_of.isoformat(), **description.rules.model_dump()}]
    )


def _crossed(grouping: Grouping, rows: np.ndarray | slice, codes: np.ndarray, size: int) -> np.ndarray:
    """How many of some rows have each group and code."""
    cells = grouping.codes[rows].astype(np.intp) * size + codes
    return np.bincount(cells, minlength=len(grouping) * size).reshape(len(grouping), size)


def _attrition(built: Assembly, grouping: Grouping) -> Iterator[dict[str, Any]]:
    """Each group's rows by their fate, and its cases by their `status`."""
    attrition, cases = built.attrition, built.cases
    steps = _crossed(grouping, slice(None), attrition.step + 1, len(attrition.steps) + 1)
    status = np.where(cases["released"].to_numpy(), cases["open"].to_numpy(), 2)
    statuses = _crossed(grouping, built.at, status, len(STATUSES))
    for group, (used, *lost), own in zip(grouping.groups, steps.tolist(), statuses.tolist(), strict=True):
        lines: list[tuple[str | None, str | None, int]] = [(None, None, used + sum(lost))]
        lines += [
            (step, None, n)
            for step, n, total in zip(attrition.steps, lost, steps[:, 1:].sum(axis=0), strict=True)
            if total
        ]
        lines += [(CASE, None, used), *((CASE, name, n) for name, n in zip(STATUSES, own, strict=True))]
        step, status_names, n = zip(*lines, strict=True)
        yield {"by": grouping.by, "group": group, "step": step, "status": status_names, "n": n}


def _link_tables(built: Assembly, groups: list[Grouping], level: float) -> dict[str, pl.DataFrame]:
    """Match rates, and their parts. `link_totals` adds the rows that were never tried, for masking's sake."""
    start, attrition = built.attrition.start, built.attrition
    rates, methods, totals = [], [], []
    for link in built.links:
        tried = np.flatnonzero(link.how != How.NOT_TRIED)
        how, rows = link.how[tried], start.at[tried] if link.of_start else tried
        fate = attrition.step + len(link.steps)
        if link.of_start:
            fate[rows] = how
        for grouping in groups if link.of_start else [Grouping.everyone(len(link.how))]:
            person = start["person"][tried] if link.of_start else None
            found = rates_by_cell(how <= How.BY_DATE, grouping.codes[rows], len(grouping), person)
            rates.append({"link": link.name, **grouping.keys(), **found.columns(level)})
            methods += _by_step(link.name, grouping, rows, how, link.steps)
            if link.of_start:
                totals += _by_step(link.name, grouping, slice(None), fate, [*link.steps, *attrition.steps])
    return {"links": stacked(rates), "link_steps": stacked(methods), "link_totals": stacked(totals)}


def _by_step(
    link: str, grouping: Grouping, rows: np.ndarray | slice, codes: np.ndarray, steps: list[str]
) -> list[dict[str, Any]]:
    counts = zip(grouping.groups, _crossed(grouping, rows, codes, len(steps)), strict=True)
    return [{"link": link, "by": grouping.by, "group": group, "step": steps, "n": n} for group, n in counts]


def _problems(built: Assembly) -> pl.DataFrame:
    schema = {"table": pl.String, "row": pl.Int64, **dict.fromkeys(["problem", "id", "person", "case"], pl.String)}
    return pl.concat(
        [
            pl.DataFrame(schema=schema),
            *(part for records in built.reader.opened.values() for part in records.problems()),
        ]
    )


def _notes(built: Assembly, description: Description) -> Iterator[Note]:
    cases, reader = built.cases, built.reader
    released = cases.select(pl.col("released", "open"), pl.selectors.by_name(*OUTCOMES, require_all=False)).filter(
        "released"
    )
    counts = {
        "open_cases": (
            released["open"].sum(),
            f"Released cases still open on {description.as_of}: {{n}}. They are kept, since dropping them would favor "
            "short cases. Their outcomes are counted up to that day, and may yet change.",
        ),
        "uncertain_outcomes": (
            released.select(pl.any_horizontal(pl.all().is_null()).sum()).item(),
            "Released cases with a blank outcome, because a record may or may not fall in their window: {n}.",
        ),
        "unusable_records": (
            (cases["unusable_records"] > 0).sum(),
            "Cases whose person has a record that could not be counted, so history or outcomes may be too low: {n}.",
        ),
        "unlinked_ftas": (
            sum(np.count_nonzero(link.how == How.UNLINKED) for link in built.links if link.name == FTA_LINK),
            "Failures to appear that match no court case, and so are no case's outcome: {n}. If they belong to these "
            "cases under other ids, the rate of failure to appear is too low.",
        ),
        "later_dates": (
            reader.later_dates,
            f"Dates after {description.as_of}, treated as not having happened yet: {{n}}.",
        ),
        "unranked_charges": (
            built.charges.unranked if built.charges else 0,
            "Charges that are not in the ranking, and so count as the least serious: {n}.",
        ),
    }
    yield from (Note(code, text, int(n)) for code, (n, text) in counts.items() if n)
    if cases.is_empty():
        yield Note("no_cases", "No row became a case. Check that the tables write each person's id in the same way.")
    if reader.as_of - built.last_booking > _STALE_DAYS:
        yield Note(
            "records_end_early",
            f"The last booking is more than {_STALE_DAYS} days before {description.as_of}. If the records stop sooner "
            'than that, set "as_of" to their last day, or open cases will seem to have had more time than they did.',
        )
    if description.bookings.all_arrests:
        yield Note(
            "every_booking_is_an_arrest",
            "The description says that every booking is a new arrest. One for a warrant, a transfer or a sentence "
            "would count as one.",
        )
    if (
        description.flags
        and description.court.convictions
        and description.charges
        and not description.charges.convicted
    ):
        yield Note(
            "convicted_as_charged",
            "The records do not say which charges led to conviction, so a convicted case counts with all its charges.",
        )
    if built.renamed:
        yield Note(
            "renamed_columns", f"To avoid a clash of names, columns were carried over as {', '.join(built.renamed)}."
        )

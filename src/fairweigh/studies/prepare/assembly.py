"""From tables to cases: which rows become a case, why the others do not, and each case's columns."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from fairweigh.data.table import folded
from fairweigh.errors import InputError
from fairweigh.studies.prepare import facts, tables
from fairweigh.studies.prepare.charges import ChargeFacts, known, read_charges
from fairweigh.studies.prepare.description import Description
from fairweigh.studies.prepare.ftas import read_ftas
from fairweigh.studies.prepare.linking import How, Links, link_assessments, link_bookings, link_cases, new_arrests
from fairweigh.studies.prepare.options import PrepareOptions
from fairweigh.studies.prepare.records import CONFLICT, DUPLICATE, NO, YES, Reader, Records, as_answer
from fairweigh.studies.prepare.timeline import (
    NEVER,
    NONE,
    by_day,
    greatest,
    nullable,
    pick,
    text_order,
    times_seen,
    to_dates,
)

NO_BOOKING = "No booking for a new arrest matches"
AMBIGUOUS_BOOKING = "Its booking is ambiguous"
NO_COURT_CASE = "No court case matches"
AMBIGUOUS_COURT_CASE = "Its court case is ambiguous"
REPEAT = "The case is already counted"
IMPOSSIBLE = "Its dates are impossible"
FTA_LINK = "Failures to appear to court cases"


class Attrition:
    """The first reason for which each row of the starting table fails to become a case."""

    def __init__(self, start: Records) -> None:
        self.start = start
        self.steps = [DUPLICATE]
        self.left = np.ones(len(start), bool)
        self.step = np.zeros(start.source.height, np.int8)  # By place in the source; NONE for a case.
        self.step[start.at] = NONE

    def drop(self, marked: np.ndarray, reason: str, *, report: bool = True) -> None:
        marked = marked & self.left
        if reason not in self.steps:
            self.steps.append(reason)
        self.step[self.start.at[marked]] = self.steps.index(reason)
        self.left &= ~marked
        if report:
            self.start.report(marked, reason)


@dataclass(frozen=True)
class Link:
    """How each row of a table fared. `of_start` says that it is the starting table, whose rows have groups."""

    name: str
    how: np.ndarray
    of_start: bool = False
    ambiguous: str = "Ambiguous"
    unlinked: str = "No match"

    @property
    def steps(self) -> list[str]:
        """A name for each value of `How`, which for a loss is its name in the attrition table."""
        return ["Linked by id", "Linked by person and date", self.ambiguous, self.unlinked]


@dataclass(frozen=True)
class Assembly:
    """`at` is each case's place in the starting table."""

    reader: Reader
    cases: pl.DataFrame
    at: np.ndarray
    attrition: Attrition
    links: list[Link]
    charges: ChargeFacts | None
    last_booking: int
    renamed: list[str]


def assemble(description: Description, folder: Path, options: PrepareOptions) -> Assembly:
    reader = Reader(description, folder, options)
    assessments = tables.read_assessments(reader, description.assessments) if description.assessments else None
    bookings = tables.read_bookings(reader, description.bookings)
    court = tables.read_court(reader, description.court)
    filings = link_bookings(reader, bookings, court)
    bookings["new"] = new_arrests(bookings, filings, court)
    charges = read_charges(reader, description.charges, bookings, court, filings) if description.charges else None
    ftas = read_ftas(reader, court) if description.warrants else None

    start = bookings if assessments is None else assessments
    attrition = Attrition(start)
    attrition.drop(~start["usable"], "Person or date is unusable", report=False)
    attrition.drop(start["conflict"], CONFLICT, report=False)
    attrition.drop(start["day"] > reader.as_of, "Dated after the records end")
    links = []
    if assessments is None:
        attrition.drop(bookings["arrest"] == NO, "Not a new arrest", report=False)
        attrition.drop(bookings["arrest"] != YES, "Booking type is blank", report=False)
        booking, filing = np.arange(len(bookings)), filings
    else:
        booked = link_assessments(reader, assessments, bookings)
        booking, filing = booked.row, link_cases(reader, assessments, booked.row, filings, court)
        _drop_unlinked(attrition, booked, NO_BOOKING, AMBIGUOUS_BOOKING)
        links.append(Link("Assessments to bookings", booked.how, True, AMBIGUOUS_BOOKING, NO_BOOKING))
        links.append(Link("Assessments to court cases", filing.how, True, AMBIGUOUS_COURT_CASE, NO_COURT_CASE))
        bookings.report(filings.how == How.UNLINKED, NO_COURT_CASE)
        bookings.report(filings.how == How.AMBIGUOUS, AMBIGUOUS_COURT_CASE)
    links.append(Link("Arrests to court cases", filings.how, assessments is None, AMBIGUOUS_COURT_CASE, NO_COURT_CASE))
    if charges:
        links.append(Link("Charges to bookings or court cases", charges.how))
    if ftas:
        links.append(Link(FTA_LINK, ftas.how))

    _drop_unlinked(attrition, filing, NO_COURT_CASE, AMBIGUOUS_COURT_CASE)
    attrition.drop(pick(bookings["impossible"], booking, False), IMPOSSIBLE)
    _drop_repeats(attrition, filing.row, booking, len(court))
    attrition.drop(_out_of_order(reader, start, bookings, court, booking, filing.row), IMPOSSIBLE)

    rows = np.flatnonzero(attrition.left)
    born = np.where(start["born"][rows] == NEVER, bookings["born"][booking[rows]], start["born"][rows])
    cases = facts.Cases(
        reader, bookings, court, charges, ftas, booking[rows], filing.row[rows], start["day"][rows], born
    )
    frame, order, renamed = _frame(cases, assessments, rows)
    last_booking = int(bookings["day"][bookings["usable"]].max(initial=-NEVER))
    return Assembly(reader, frame, start.at[rows[order]], attrition, links, charges, last_booking, renamed)


def _drop_unlinked(attrition: Attrition, links: Links, unlinked: str, ambiguous: str) -> None:
    attrition.drop(links.how == How.UNLINKED, unlinked)
    attrition.drop(links.how == How.AMBIGUOUS, ambiguous)


def _drop_repeats(attrition: Attrition, filing: np.ndarray, booking: np.ndarray, court_rows: int) -> None:
    """A case keeps its first row. Rows that tie for first must agree, and then the lowest id stands for them."""
    start = attrition.start
    case = np.where(attrition.left, filing, NONE)
    attrition.drop(start["day"] > pick(-greatest(case, -start["day"], court_rows, -NEVER), case, NEVER), REPEAT)
    tied = np.flatnonzero(times_seen(np.where(attrition.left, filing, NONE)) > 1)
    content = [pl.Series(booking[tied]), pl.Series(start["born"][tied])]
    content += [start.source.raw(column).gather(start.at[tied]) for column in start.kept]
    ties = pl.DataFrame({str(number): values for number, values in enumerate(content)}).select(
        content=pl.struct(pl.all()),
        case=pl.Series(filing[tied]),
        id=start.id_at("id", start.at[tied]) if "id" in start.ids else pl.Series(start["case"][tied] == NONE),
    )
    verdicts = ties.select(
        differ=pl.col("content").n_unique().over("case") > 1,
        later=pl.col("id").cast(pl.String).fill_null("").rank("ordinal").over("case") > 1,
    )
    for column, reason in (("differ", "Differs from another row for its case and day"), ("later", REPEAT)):
        marked = np.zeros(len(start), bool)
        marked[tied] = verdicts[column].to_numpy()
        attrition.drop(marked, reason)


def _out_of_order(
    reader: Reader, start: Records, bookings: Records, court: Records, booking: np.ndarray, filing: np.ndarray
) -> np.ndarray:
    """Cases that ended before they began, or were assessed too far from their time in jail to be about it."""
    slack = reader.description.rules.booking_days
    booked, left = pick(bookings["day"], booking, NEVER), pick(bookings["left"], booking, NEVER)
    ended = pick(court["disposed"], filing, NEVER) < np.maximum(booked, start["day"])
    return (
        ~pick(court["sound"], filing, False) | ended | (start["day"] < booked - slack) | (start["day"] > left + slack)
    )


def _frame(
    cases: facts.Cases, assessments: Records | None, rows: np.ndarray
) -> tuple[pl.DataFrame, np.ndarray, list[str]]:
    """The cases sorted by id, the order that does so, and the carried columns that had to be renamed."""
    reader, bookings, court, description = cases.reader, cases.bookings, cases.court, cases.reader.description
    columns = {key: court.id_at(key, court.at[cases.filing]) for key in ("case", "person")}
    if "id" in bookings.ids:
        columns["booking"] = bookings.id_at("id", bookings.at[cases.booking])
    if assessments is not None:
        if "id" in assessments.ids:
            columns["assessment"] = assessments.id_at("id", assessments.at[rows])
        columns["assessed"] = to_dates(cases.assessed)
    columns["year"] = pl.Series(by_day(cases.assessed, pl.col("date").dt.year()))
    columns["booked"] = to_dates(bookings["day"][cases.booking])
    columns |= {key: to_dates(court[key][cases.filing]) for key in ("filed", "disposed")}
    if description.court.disposition:
        labels, index = reader.labels(court, description.court.disposition)
        still_open = court["disposed"][cases.filing] == NEVER
        columns["disposition"] = labels.gather(nullable(index[court.at[cases.filing]], still_open))
    if description.bookings.born or (description.assessments and description.assessments.born):
        columns |= facts.ages(cases)
    if cases.charges:
        columns |= _charge_columns(cases, cases.charges)
    made = [*(columns | facts.outcomes(cases)).items(), *facts.history(cases)]
    made.append(("unusable_records", facts.unusable_records(cases)))
    if repeated := [name for name, n in Counter(folded(name) for name, _ in made).items() if n > 1]:
        raise InputError(f'Two columns of the cases would be named "{repeated[0]}". Rename that history or flag.')

    order = text_order(columns["case"])
    columns, renamed = pl.DataFrame(dict(made))[order].to_dict(), []
    for records, its_rows in ((assessments, rows), (bookings, cases.booking), (court, cases.filing)):
        for name, values in reader.carried(records, its_rows[order]).items() if records is not None else ():
            while records is not None and folded(name) in map(folded, columns):
                name = f"{records.name}_{name}"
                renamed.append(name)
            columns[name] = values
    return pl.DataFrame(columns), order, renamed


def _charge_columns(cases: facts.Cases, charges: ChargeFacts) -> facts.Columns:
    until = np.maximum(cases.bookings["day"][cases.booking], cases.assessed)
    columns, of_case = {}, charges.of_cases(cases.booking, cases.filing, until)
    if cases.reader.description.charges and cases.reader.description.charges.ranking:
        top = of_case(charges.seriousness)
        columns = charges.ranked.drop("ranked").select(pl.all().gather(nullable(top, top == NONE))).to_dict()
    for name, summary in charges.flags.items():
        columns[f"charge_{name}"] = as_answer(known(of_case(summary)))
    return columns

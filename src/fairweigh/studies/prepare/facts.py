"""A case's history before its assessment, and its outcomes after its release."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fairweigh.studies.prepare.charges import ChargeFacts, known
from fairweigh.studies.prepare.description import Count
from fairweigh.studies.prepare.ftas import Ftas
from fairweigh.studies.prepare.records import NO, UNKNOWN, YES, Reader, Records
from fairweigh.studies.prepare.timeline import NEVER, NONE, Timeline, by_day, nullable, pick, to_dates

Columns = dict[str, pl.Series]


@dataclass(frozen=True)
class Cases:
    """The linked cases, in order of person and day. `booking` and `filing` are their rows in `bookings` and `court`."""

    reader: Reader
    bookings: Records
    court: Records
    charges: ChargeFacts | None
    ftas: Ftas | None
    booking: np.ndarray
    filing: np.ndarray
    assessed: np.ndarray
    born: np.ndarray

    @cached_property
    def person(self) -> np.ndarray:
        return self.bookings["person"][self.booking]

    @cached_property
    def arrested(self) -> np.ndarray:
        """The day of the case's first booking, or of its assessment if that came sooner."""
        return np.minimum(self.bookings["arrested"][self.booking], self.assessed)

    def arrests(self, marks: np.ndarray) -> Timeline:
        return Timeline.of(self.bookings["person"], self.bookings["day"], marks, daily=True)


def outcomes(cases: Cases) -> Columns:
    """Release, and what followed from the next day through the day of disposition."""
    bookings, rules = cases.bookings, cases.reader.description.rules
    left, disposed = bookings["left"][cases.booking], cases.court["disposed"][cases.filing]
    released = (left < disposed) & ~bookings["held"][cases.booking]
    last = np.minimum(np.minimum(disposed, cases.reader.as_of), left + (rules.follow_up_days or NEVER))

    def first(events: Timeline, owner: np.ndarray = cases.person) -> np.ndarray:
        return events.first_day(owner, left + 1, last)

    def first_arrest(marks: np.ndarray, undated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        possible = first(cases.arrests(marks == UNKNOWN)) != NEVER
        return first(cases.arrests(marks == YES)), possible | np.isin(cases.person, bookings["person"][undated])

    # For each outcome, the first day on which it surely happened, and whether some other record may be one.
    found = {}
    if ftas := cases.ftas:
        possible = np.minimum(first(ftas.possible_of_case, cases.filing), first(ftas.possible_of_person)) != NEVER
        found["fta"] = first(ftas.of_case, cases.filing), possible | ftas.doubted_cases[cases.filing]
    undated = ~bookings["usable"] & (bookings["arrest"] != NO)
    found["new_arrest"] = first_arrest(bookings["new"], undated)
    if cases.charges and "violent" in cases.charges.flags:
        violent = known(cases.charges.flags["violent"].of_booking)
        found["new_violent_arrest"] = first_arrest(np.minimum(bookings["new"], violent), undated & (violent != NO))
    if ftas:
        (missed, may_have_missed), (arrested, may_be_arrested) = found["fta"], found["new_arrest"]
        found["fta_or_new_arrest"] = np.minimum(missed, arrested), may_have_missed | may_be_arrested

    columns = {
        "released": pl.Series(released),
        "released_on": to_dates(np.where(released, left, NEVER)),
        "open": pl.Series(disposed == NEVER),
        "days_at_risk": nullable(last - left, ~released),
    }
    for name, (sure, possible) in found.items():
        unknown = ~released | ((sure == NEVER) & possible)
        columns[name] = nullable(sure != NEVER, unknown)
        columns[f"{name}_days"] = nullable((np.minimum(sure, last) - left).astype(np.int32), unknown)
    return columns


def history(cases: Cases) -> list[tuple[str, pl.Series]]:
    """Counts of what was on record before the day of assessment. Arrests and pending cases stop at the arrest."""
    timelines: dict[tuple[str, str | None, str | None], _Counter] = {}
    columns = []
    for count in cases.reader.description.counts:
        if count.count == "pending_cases":
            found = _pending(cases, count)
        else:
            key = count.count, count.flag, count.without_flag
            if key not in timelines:
                timelines[key] = _Counter(cases, *_events(cases, count))
            found = timelines[key].between(count.within_years, count.older_than_years)
        columns.append((count.name, pl.Series(found > 0 if count.any else found.astype(np.int32))))
    return columns


def ages(cases: Cases) -> Columns:
    """Age at this arrest and at the first on record, where there is a date of birth."""
    blank = cases.born == NEVER
    day = pl.col("date").dt
    calendar = day.year() * 10000 + day.month().cast(pl.Int32) * 100 + day.day()
    born = by_day(np.where(blank, 0, cases.born), calendar)
    first = cases.arrests(cases.bookings["new"] == YES).first_day(cases.person, -NEVER, cases.arrested)
    return {
        "birth_year": nullable(born // 10000, blank),
        "age": nullable((by_day(cases.arrested, calendar) - born) // 10000, blank),
        "age_at_first_arrest": nullable((by_day(np.minimum(first, cases.arrested), calendar) - born) // 10000, blank),
    }


def unusable_records(cases: Cases) -> pl.Series:
    """How many of each person's records could not be counted, so that their history may be understated."""
    bookings, court, charges = cases.bookings, cases.court, cases.charges
    bad_booking = (bookings["arrest"] == UNKNOWN) | (~bookings["usable"] & (bookings["arrest"] != NO))
    bad_case = ~court["sound"]
    if "convicted" in court.columns:
        bad_case |= (court["convicted"] == UNKNOWN) & (court["disposed"] != NEVER)
    for summary in charges.flags.values() if charges else ():
        bad_booking |= (bookings["new"] == YES) & (known(summary.of_booking) == UNKNOWN)
        bad_case |= known(summary.of_court) == UNKNOWN
    people = np.concatenate([bookings["person"][bad_booking], court["person"][bad_case]])
    if cases.ftas:
        people = np.concatenate([people, cases.ftas.unusable])
    counts = np.bincount(people[people != NONE], minlength=cases.reader.sizes["person"])
    return pl.Series(pick(counts, cases.person, 0).astype(np.int32))


class _Counter:
    """Counts one kind of event before each case's `until`, searching once for each boundary."""

    def __init__(self, cases: Cases, events: Timeline, until: np.ndarray) -> None:
        self._cases, self._events, self._until = cases, events, until
        self._end = events.before(cases.person, until)
        self._starts = {0: events.start_of(cases.person)}

    def between(self, within_years: int | None, older_than_years: int | None) -> np.ndarray:
        return (self._start(older_than_years) if older_than_years else self._end) - self._start(within_years or 0)

    def _start(self, years: int) -> np.ndarray:
        if years not in self._starts:
            anniversary = by_day(self._cases.assessed, pl.col("date").dt.offset_by(f"-{years}y"))
            self._starts[years] = self._events.before(self._cases.person, np.minimum(anniversary, self._until))
        return self._starts[years]


def _flagged(cases: Cases, count: Count) -> np.ndarray | bool:
    """Which bookings or convictions have the count's flag, or lack it."""
    name = count.flag or count.without_flag
    if not (name and cases.charges):
        return True
    charges = cases.charges
    marks = charges.flags[name].of_booking if count.count == "arrests" else charges.convicted_flags[name]
    return marks == (YES if count.flag else NO)


def _events(cases: Cases, count: Count) -> tuple[Timeline, np.ndarray]:
    if count.count == "arrests":
        return cases.arrests((cases.bookings["new"] == YES) & _flagged(cases, count)), cases.arrested
    if count.count == "ftas" and cases.ftas:
        return cases.ftas.of_person, cases.assessed
    court = cases.court
    counted = court["convicted"] == YES if count.count == "convictions" else court["incarcerated"]
    return Timeline.of(
        court["person"], court["disposed"], court["sound"] & counted & _flagged(cases, count)
    ), cases.assessed


def _pending(cases: Cases, count: Count) -> np.ndarray:
    """Other cases filed before the day of arrest, and not disposed before it."""
    court = cases.court
    counted, opened, closed = court["sound"], court["filed"], court["disposed"]
    if (name := count.flag or count.without_flag) and cases.charges:
        # A case gains its flag only on the day that such a charge was booked.
        since = np.clip(cases.charges.flagged_since[name], opened, closed)
        marks = cases.charges.flags[name].of_court
        counted = counted & (marks == YES if count.flag else known(marks) != UNKNOWN)
        opened, closed = (since, closed) if count.flag else (opened, since)
    totals = []
    for day in (opened, closed):
        events = Timeline.of(court["person"], day, counted)
        totals.append(events.before(cases.person, cases.arrested) - events.start_of(cases.person))
    own = counted[cases.filing] & (opened[cases.filing] < cases.arrested) & (cases.arrested <= closed[cases.filing])
    return totals[0] - totals[1] - own

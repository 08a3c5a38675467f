"""Which rows of two tables are about the same case. Where more than one could be, none is picked."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from fairweigh.studies.prepare.records import NO, UNKNOWN, Reader, Records
from fairweigh.studies.prepare.timeline import NEVER, NONE, Timeline, greatest, pick, times_seen


class How(IntEnum):
    """What came of trying to link a row."""

    BY_ID = 0
    BY_DATE = 1
    AMBIGUOUS = 2
    UNLINKED = 3
    NOT_TRIED = 4


@dataclass(frozen=True)
class Links:
    """For each row, how it was linked, and to which row of the other table (or NONE)."""

    how: np.ndarray
    row: np.ndarray

    @classmethod
    def of(cls, tried: np.ndarray, by_id: np.ndarray, count: np.ndarray, row: np.ndarray, doubt: np.ndarray) -> "Links":
        """From how many candidates each row has, the first of them, and any other reason to doubt it."""
        how = np.where(by_id, How.BY_ID, How.BY_DATE).astype(np.int8)
        how[(count > 1) | doubt] = How.AMBIGUOUS
        how[count == 0] = How.UNLINKED
        how[~tried] = How.NOT_TRIED
        return cls(how, np.where(how <= How.BY_DATE, row, NONE))


def row_with_id(codes: np.ndarray, wanted: np.ndarray, size: int) -> np.ndarray:
    """One row that has each wanted code, or NONE."""
    return pick(greatest(codes, np.arange(len(codes), dtype=np.int32), size, NONE), wanted, NONE)


def with_id(codes: np.ndarray, wanted: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """How many rows have each wanted code, and one of them."""
    rows = row_with_id(codes, wanted, size)
    return pick(times_seen(codes), rows, 0), rows


def link_assessments(reader: Reader, assessments: Records, bookings: Records) -> Links:
    """To an arrest with the same case id, or else to the person's one arrest within `booking_days`."""
    days = reader.description.rules.booking_days
    first, last = assessments["day"] - days, assessments["day"] + days
    arrests = bookings["usable"] & (bookings["arrest"] != NO)
    count, row = with_id(np.where(arrests, bookings["case"], NONE), assessments["case"], reader.sizes["case"])
    by_id = count > 0

    several = np.flatnonzero(count > 1)
    of_case = Timeline.of(bookings["case"], bookings["day"], arrests & (times_seen(bookings["case"]) > 1))
    near, nearest = of_case.between(assessments["case"][several], first[several], last[several])
    count[several[near == 1]], row[several[near == 1]] = 1, nearest[near == 1]

    rest = np.flatnonzero(~by_id)
    of_person = Timeline.of(bookings["person"], bookings["day"], arrests)
    count[rest], row[rest] = of_person.between(assessments["person"][rest], first[rest], last[rest])
    doubt = pick(bookings["conflict"] | (bookings["arrest"] == UNKNOWN), row, False)
    doubt |= pick(bookings["person"], row, NONE) != assessments["person"]
    tried = assessments["usable"] & ~assessments["conflict"] & (assessments["day"] <= reader.as_of)
    return Links.of(tried, by_id, count, row, doubt)


def link_bookings(reader: Reader, bookings: Records, court: Records) -> Links:
    """Each arrest to the court case with its id, or else to the person's one case filed within `filing_days`."""
    tried = bookings["usable"] & (bookings["arrest"] != NO) & (bookings["day"] <= reader.as_of)
    count, row = with_id(court["case"], np.where(tried, bookings["case"], NONE), reader.sizes["case"])
    by_id = count > 0
    # A case that another arrest names by id is spoken for.
    free = court["usable"].copy()
    free[row[by_id]] = False
    rest = np.flatnonzero(tried & ~by_id)
    day = bookings["day"][rest]
    filings = Timeline.of(court["person"], court["filed"], free)
    count[rest], row[rest] = filings.between(bookings["person"][rest], day, day + reader.description.rules.filing_days)

    doubt = court_doubt(court, row, bookings["person"])
    # A case is also in doubt where a second arrest could claim it.
    claimants = Timeline.of(bookings["person"], bookings["day"], tried & ~by_id)
    filed = pick(court["filed"], row[rest], NEVER)
    rivals, _ = claimants.between(bookings["person"][rest], filed - reader.description.rules.filing_days, filed)
    doubt[rest] |= rivals > 1
    return Links.of(tried, by_id, count, row, doubt)


def link_cases(reader: Reader, assessments: Records, booking: np.ndarray, filings: Links, court: Records) -> Links:
    """Each assessment to the court case that it names, or else to its booking's."""
    count, row = with_id(court["case"], assessments["case"], reader.sizes["case"])
    its_how, its_row = pick(filings.how, booking, How.NOT_TRIED), pick(filings.row, booking, NONE)
    doubt = court_doubt(court, row, assessments["person"]) | ((its_how == How.BY_ID) & (its_row != row))
    named = Links.of(booking != NONE, count > 0, count, row, doubt)
    return Links(np.where(count > 0, named.how, its_how), np.where(count > 0, named.row, its_row))


def link_warrants(reader: Reader, warrants: Records, court: Records) -> Links:
    """To the court case with the same id, or else to the person's one case that was pending that day."""
    count, row = with_id(court["case"], warrants["case"], reader.sizes["case"])
    by_id = count > 0
    owner = np.where(warrants["person"] == NONE, pick(court["person"], row, NONE), warrants["person"])
    # A case number that is not in the court's table is some other case, and is not given to a pending one.
    rest = np.flatnonzero(warrants["case"] == NONE)
    if len(rest):
        count[rest], row[rest] = _pending(court, owner[rest], warrants["day"][rest])
    doubt = court_doubt(court, row, owner)
    return Links.of(warrants["day"] <= reader.as_of, by_id, count, row, doubt)


def court_doubt(court: Records, row: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Whether each court row has a rival with its id, or is about someone else."""
    return pick(court["conflict"], row, False) | (pick(court["person"], row, NONE) != person)


def new_arrests(bookings: Records, filings: Links, court: Records) -> np.ndarray:
    """NO, UNKNOWN or YES for each booking. A later booking in the same court case is not a new arrest."""
    first = -greatest(filings.row, -bookings["day"], len(court), -NEVER)
    bookings["arrested"] = np.minimum(bookings["day"], pick(first, filings.row, NEVER))
    dated = bookings["usable"] & (bookings["arrested"] == bookings["day"])
    return np.where(dated, bookings["arrest"], NO)


def _pending(court: Records, person: np.ndarray, day: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many of each person's cases were pending on a day, and which one where there was just one.

    Cases opened less cases closed gives the count, and the same difference of their row numbers gives the row.
    """
    count, total = np.zeros((2, len(person)), np.int64)
    for sign, column, until in ((1, "filed", day + 1), (-1, "disposed", day)):
        events = Timeline.of(court["person"], court[column], court["sound"])
        start, end = events.before(person, -NEVER), events.before(person, until)
        sums = np.concatenate([[0], np.cumsum(events.rows)])
        count += sign * (end - start)
        total += sign * (sums[end] - sums[start])
    return count, np.where(count == 1, total, NONE)

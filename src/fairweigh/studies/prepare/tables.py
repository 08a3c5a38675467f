"""Each kind of table, read and checked on its own."""

import numpy as np
import polars as pl

from fairweigh.studies.prepare.description import Assessments, Bookings, Court, Warrants
from fairweigh.studies.prepare.records import EARLIEST_DAY, NO, UNKNOWN, YES, Reader, Records
from fairweigh.studies.prepare.timeline import NEVER, NONE, greatest, keys_of, pick

INCOMPLETE = "Person or date is blank"
TOO_EARLY = "Date is 1900 or earlier"
LEFT_BEFORE_BOOKED = "Released before it was booked"
DISPOSED_BEFORE_FILED = "Disposed before it was filed"
UNBORN = "Date of birth is impossible"


def read_assessments(reader: Reader, table: Assessments) -> Records:
    records = reader.opened["assessments"]
    reader.days(records, "day", table.date)
    reader.days(records, "born", table.born)
    records.tidy("id", "day")
    _check_person_and_day(records, "day")
    return records


def read_bookings(reader: Reader, table: Bookings) -> Records:
    """`arrest` is YES for a booking that is surely a new arrest on its day."""
    records = reader.opened["bookings"]
    reader.days(records, "day", table.date)
    reader.days(records, "born", table.born)
    reader.days(records, "left", table.released, so_far=True)
    records["arrest"] = np.full(len(records), YES, np.int8)
    if table.type:
        records["arrest"] = reader.among(records, table.type, table.arrests, "arrests")
        unlisted = reader.among(records, table.type, [*table.arrests, *table.not_arrests]) == NO
        if unlisted.any():
            fix = 'Add each to "arrests" or "not_arrests" under [bookings].'
            records.source.refuse(table.type, pl.Series(unlisted), "must hold the types that you listed", fix)
    records["held"] = np.zeros(len(records), bool)
    if table.release_type:
        records["held"] = reader.among(records, table.release_type, table.not_released, "not_released") == YES
    records.tidy("id", "day")
    _check_person_and_day(records, "day")
    records.report(records["arrest"] == UNKNOWN, "Booking type is blank")
    records["impossible"] = records["usable"] & (records["left"] < records["day"])
    records.report(records["impossible"], LEFT_BEFORE_BOOKED)

    # Rows that share an id are still a sure arrest where they agree on who, when and why.
    ids, event = np.where(records["conflict"], records["id"], NONE), keys_of(records["person"], records["day"])
    event = event * 4 + records["arrest"]
    disputed = pick(greatest(ids, event, reader.sizes["booking"], np.iinfo(np.int64).min), ids, 0) != event
    disputed = pick(greatest(ids, disputed, reader.sizes["booking"], False), ids, False)
    records["arrest"] = np.where(disputed, np.minimum(records["arrest"], UNKNOWN), records["arrest"])
    return records


def read_court(reader: Reader, table: Court) -> Records:
    """`sound` marks the cases that can be counted in a history."""
    records = reader.opened["court"]
    reader.days(records, "filed", table.filed)
    reader.days(records, "disposed", table.disposed, so_far=True)
    if table.disposition:
        labels, index = reader.labels(records, table.disposition)
        records["disposition"] = labels.rank("dense").fill_null(0).to_numpy().take(index)
    if table.disposition and table.convictions:
        records["convicted"] = reader.among(records, table.disposition, table.convictions, "convictions")
    if table.sentence_days:
        days = records.source.numbers(table.sentence_days)
        records["incarcerated"] = (
            (days >= max(reader.description.rules.incarceration_days, 1)).fill_null(False).to_numpy()
        )
    records.tidy("case", "filed")
    _check_person_and_day(records, "filed")
    records.report(records["case"] == NONE, "Case id is blank")
    records["usable"] &= records["case"] != NONE
    records["impossible"] = records["usable"] & (records["disposed"] < records["filed"])
    records.report(records["impossible"], DISPOSED_BEFORE_FILED)
    records["sound"] = records["usable"] & ~records["impossible"] & ~records["conflict"]
    return records


def read_warrants(reader: Reader, table: Warrants, name: str) -> Records:
    """Only the rows that are, or may be, a failure to appear."""
    records = reader.opened[name]
    reader.days(records, "day", table.date)
    records["fta"] = reader.among(records, table.type, table.fta, "fta") if table.type else np.full(len(records), YES)
    records["id"] = np.full(len(records), NONE)
    records.take(np.flatnonzero(records["fta"] != NO))
    records.tidy("id", "day")
    records.report(records["fta"] == UNKNOWN, "Type is blank")
    return records


def _check_person_and_day(records: Records, day: str) -> None:
    blank, early = (records["person"] == NONE) | (records[day] == NEVER), records[day] < EARLIEST_DAY
    records.report(blank, INCOMPLETE)
    records.report(early & ~blank, TOO_EARLY)
    records["usable"] = ~(blank | early)
    if "born" in records.columns:
        unborn = (records["born"] != NEVER) & ((records["born"] >= records[day]) | (records["born"] < EARLIEST_DAY))
        records.report(unborn & records["usable"], UNBORN)
        records["born"] = np.where(unborn, NEVER, records["born"])

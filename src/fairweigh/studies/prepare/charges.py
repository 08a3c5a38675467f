"""What each arrest and each court case was for."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairweigh.studies.prepare.description import Charges, Flag
from fairweigh.studies.prepare.linking import How, Links, row_with_id
from fairweigh.studies.prepare.records import NO, UNKNOWN, YES, Reader, Records
from fairweigh.studies.prepare.timeline import NEVER, NONE, greatest, pick


@dataclass(frozen=True)
class Summary:
    """The greatest of some value among the charges of each booking and each court case; NONE without charges."""

    of_charge: np.ndarray
    of_booking: np.ndarray
    of_court: np.ndarray


@dataclass(frozen=True)
class ChargeFacts:
    """`seriousness` is a place in `ranked`, which has a row for each kind of charge, least serious first.

    `filing` is each charge's court row, and `day` its booking's day; one with no booking has stood from the start.
    `flagged_since` is the first such day among each court case's flagged charges, or NEVER.
    """

    seriousness: Summary
    ranked: pl.DataFrame
    how: np.ndarray
    unranked: int
    filing: np.ndarray
    day: np.ndarray
    flags: dict[str, Summary] = field(default_factory=dict)
    convicted_flags: dict[str, np.ndarray] = field(default_factory=dict)
    flagged_since: dict[str, np.ndarray] = field(default_factory=dict)

    def of_cases(self, booking: np.ndarray, filing: np.ndarray, until: np.ndarray) -> Callable[[Summary], np.ndarray]:
        """What gives a summary's value for some cases, from the charges booked through each one's `until`.

        A later charge, such as one for jumping bail, could hold the outcome.
        """
        size = len(self.seriousness.of_court)
        last_day = pick(greatest(filing, until, size, -NEVER), self.filing, -NEVER)
        in_time = np.where(self.day <= last_day, self.filing, NONE)
        return lambda of: np.maximum(of.of_booking[booking], greatest(in_time, of.of_charge, size, NONE)[filing])


def read_charges(reader: Reader, table: Charges, bookings: Records, court: Records, filings: Links) -> ChargeFacts:
    records = reader.opened["charges"]
    booking = row_with_id(bookings["id"], records["booking"], reader.sizes["booking"])
    filing = row_with_id(court["case"], records["case"], reader.sizes["case"])
    booked, filed = booking != NONE, filing != NONE
    day = pick(np.where(bookings["usable"], bookings["day"], -NEVER), booking, -NEVER)
    records.report(~booked & ~filed, "No booking or court case has its id")
    case_of_booking = np.where(filings.row == NONE, bookings["case"], pick(court["case"], filings.row, NONE))

    def by(key: str, rows: np.ndarray | slice, wanted: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """What gives, for each wanted id, the greatest value among those of some charges that name it."""
        groups, places = records[key][rows].astype(np.intp), wanted.astype(np.intp)
        return lambda values: pick(greatest(groups, values[rows], reader.sizes[key], NONE), places, NONE)

    # A charge that names only its booking, or only its case, reaches the other through their link.
    own_booking, own_case = by("booking", slice(None), bookings["id"]), by("case", slice(None), court["case"])
    booking_only = by("booking", np.flatnonzero(~filed), bookings["id"])
    case_only = by("case", np.flatnonzero(~booked), case_of_booking)

    def of_court(values: np.ndarray) -> np.ndarray:
        return np.maximum(own_case(values), greatest(filings.row, booking_only(values), len(court), NONE))

    def summarize(values: np.ndarray) -> Summary:
        return Summary(values, np.maximum(own_booking(values), case_only(values)), of_court(values))

    seriousness, ranked = _ranked(reader, records, table)
    unranked = int((~ranked["ranked"]).to_numpy()[seriousness].sum()) if table.ranking else 0
    if table.ranking and not ranked["ranked"].any():
        reader.among(records, table.rank_by or table.code, table.ranking, "ranking")  # Refuses it, with a hint.
    how = np.where(booked | filed, How.BY_ID, How.UNLINKED)
    facts = ChargeFacts(
        summarize(seriousness), ranked, how, unranked, np.where(filed, filing, pick(filings.row, booking, NONE)), day
    )
    convicted = _says_yes(records, table.convicted) if table.convicted else None
    for name, flag in table.flags.items():
        marks = _marks(reader, records, flag, table.code, f"flags.{name}")
        facts.flags[name] = summarize(marks)
        facts.convicted_flags[name] = (
            facts.flags[name].of_court if convicted is None else of_court(np.minimum(marks, convicted))
        )
        earliness = of_court(np.where(marks == YES, NEVER - day, 0))
        facts.flagged_since[name] = NEVER - np.maximum(earliness, 0)
    return facts


def known(marks: np.ndarray) -> np.ndarray:
    """Marks in which having no charges on record is UNKNOWN."""
    return np.where(marks == NONE, UNKNOWN, marks)


def _ranked(reader: Reader, records: Records, table: Charges) -> tuple[np.ndarray, pl.DataFrame]:
    """Each charge's place among the kinds of charge. Unranked kinds are least serious, and ties go by the alphabet."""
    codes, index = reader.labels(records, table.code)
    kinds = pl.DataFrame({"top_charge": codes})
    if table.rank_by:
        levels, level = reader.labels(records, table.rank_by)
        pairs, index = np.unique(index.astype(np.int64) * len(levels) + level, return_inverse=True)
        kinds = pl.DataFrame(
            {"top_charge": codes[pairs // len(levels)], "top_charge_rank": levels[pairs % len(levels)]}
        )
    places = {label.strip().lower(): place for place, label in reversed(list(enumerate(table.ranking)))}
    place = kinds.to_series(-1).str.to_lowercase().replace_strict(places, default=None, return_dtype=pl.Int64)
    order = ["place", *kinds.columns]
    kinds = kinds.with_columns(place=place).with_row_index().sort(order, nulls_last=True).reverse()
    seriousness = np.argsort(kinds["index"].to_numpy()).astype(np.int32)
    return seriousness.take(index), kinds.with_columns(ranked=pl.col("place").is_not_null()).drop("index", "place")


def _marks(reader: Reader, records: Records, flag: Flag, code: str, key: str) -> np.ndarray:
    if flag.values:
        return reader.among(records, flag.column or code, flag.values, key)
    return _says_yes(records, flag.column or code)


def _says_yes(records: Records, column: str) -> np.ndarray:
    return (
        records.source.events(column).replace_strict({False: NO, True: YES}, default=UNKNOWN).cast(pl.Int8).to_numpy()
    )

"""The raw tables as arrays, without repeated rows, and the list of rows that something is wrong with."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from fairweigh.data.distinct import distinct_values, look_up, number_ids
from fairweigh.data.reading import path_of
from fairweigh.data.source import Source
from fairweigh.data.spellings import NO_VALUE, as_text
from fairweigh.errors import InputError, nearest
from fairweigh.studies.prepare.description import Description, Table
from fairweigh.studies.prepare.options import PrepareOptions
from fairweigh.studies.prepare.timeline import (
    NEVER,
    NONE,
    greatest,
    keys_of,
    nullable,
    pick,
    sorted_order,
    times_seen,
    to_days,
)

NO, UNKNOWN, YES = 0, 1, 2  # In this order, the greatest of several marks says whether any is yes.

DUPLICATE = "Repeats another row"
CONFLICT = "Shares its id with a different row"
EARLIEST_DAY = (date(1900, 1, 2) - date(1970, 1, 1)).days  # Databases write January 1, 1900 for "no date".


@dataclass
class Records:
    """One table's rows. `at` is each row's place in `source`, and `columns` holds codes, days and marks by name."""

    name: str
    source: Source
    at: np.ndarray
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    ids: dict[str, pl.Series] = field(default_factory=dict)
    kept: Sequence[str] = ()
    faults: list[tuple[str, np.ndarray]] = field(default_factory=list)
    labeled: dict[str, tuple[pl.Series, np.ndarray]] = field(default_factory=dict)

    def __getitem__(self, column: str) -> np.ndarray:
        return self.columns[column]

    def __setitem__(self, column: str, values: np.ndarray) -> None:
        self.columns[column] = values

    def __len__(self) -> int:
        return len(self.at)

    def report(self, marked: np.ndarray, problem: str) -> None:
        """List the marked rows as having a problem."""
        if marked.any():
            self.faults.append((problem, np.sort(self.at[marked])))

    def id_at(self, key: str, at: np.ndarray) -> pl.Series:
        """One kind of id, trimmed, at some places in the source."""
        return self.ids[key].gather(at).str.strip_chars()

    def take(self, rows: np.ndarray) -> None:
        self.at = self.at.take(rows)
        self.columns = {name: values.take(rows) for name, values in self.columns.items()}

    def tidy(self, id_: str, day: str) -> None:
        """Sort by person and day, drop repeated rows, and mark as `conflict` the different rows that share an id."""
        keys = keys_of(self["person"], self[day])
        order = sorted_order(keys)
        same = np.diff(keys.take(order), prepend=-1 << 62, append=-1 << 62) == 0
        suspects = np.sort(order[same[1:] | same[:-1]])
        compared = [pl.Series(values[suspects]) for values in self.columns.values()]
        compared += [as_text(self.source.raw(column).gather(self.at[suspects])) for column in self.kept]
        frame = pl.DataFrame({str(number): values for number, values in enumerate(compared)})
        repeated = np.zeros(len(self), bool)
        repeated[suspects] = ~frame.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
        self.report(repeated, DUPLICATE)
        self.take(order[~repeated.take(order)])
        self["conflict"] = times_seen(self[id_]) > 1
        self.report(self["conflict"], CONFLICT)

    def problems(self) -> list[pl.DataFrame]:
        return [
            pl.DataFrame({"row": self.source.row_numbers.gather(at).cast(pl.Int64)}).select(
                pl.lit(self.name).alias("table"),
                "row",
                problem=pl.lit(problem),
                **{
                    key: self.id_at(key, at) if key in self.ids else pl.lit(None, pl.String)
                    for key in ("id", "person", "case")
                },
            )
            for problem, at in self.faults
        ]


class Reader:
    """Opens the tables, and gives an id the same code in all of them. `sizes` counts the codes of each kind."""

    def __init__(self, description: Description, folder: Path, options: PrepareOptions) -> None:
        self.description = description
        self.as_of = (description.as_of - date(1970, 1, 1)).days
        self.later_dates = 0
        tables = description.tables
        self.opened = {name: self._open(name, table, folder, options) for name, table in tables.items()}
        kinds = ("person", "case", "booking", "assessment")
        self.sizes = {kind: self._code(kind, tables) for kind in kinds}

    def _open(self, name: str, table: Table, folder: Path, options: PrepareOptions) -> Records:
        keep = getattr(table, "keep", ())  # None is every other column.
        if keep is not None and name == self.description.start:
            keep = (*keep, *options.by)
        path = path_of(table.file)
        source = Source(
            folder / path if path else table.file,
            None if keep is None else [*table.columns, *keep],
            sheet=table.sheet,
            missing=self.description.missing,
            date_order=table.date_order or self.description.date_order,
            decimal=options.decimal,
            value_labels=options.value_labels,
        )
        source.name = source.name if path else f"The {name} table"
        named = {source.find(column) for column in table.columns}
        kept = [c for c in source.table.columns if c not in named] if keep is None else list(map(source.find, keep))
        return Records(name, source, np.arange(source.height, dtype=np.int32), kept=list(dict.fromkeys(kept)))

    def _code(self, kind: str, tables: Mapping[str, Table]) -> int:
        """Give every table the column of codes for one kind of id, and count them."""
        holders = []
        for name, table in tables.items():
            records = self.opened[name]
            for key in (key for key, own in table.IDS.items() if own == kind):
                records[key] = np.full(len(records), NONE, np.int32)
                if column := getattr(table, key):
                    raw = records.source.raw(column)
                    holders.append((records, key, raw if raw.dtype == pl.String else as_text(raw)))
        if not holders:
            return 0
        written = pl.concat((ids.alias("") for *_, ids in holders), rechunk=True)
        codes, values = number_ids(written)
        # Each system types case numbers its own way. A person's id may be a hash, in which case matters.
        meant = values.str.strip_chars().str.to_uppercase() if kind == "case" else values.str.strip_chars()
        if not meant.equals(values):
            merged, values = number_ids(meant)
            codes = look_up(merged, codes)
        unknown = ["", *NO_VALUE, *(word.strip().lower() for word in self.description.missing)]
        short = (values.str.len_bytes() <= max(len(word.encode()) for word in unknown)).fill_null(True).arg_true()
        blank = short.filter(values.gather(short).str.to_lowercase().is_in(unknown).fill_null(True)).to_numpy()
        for code in blank:
            codes[codes == code] = NONE
        if kind == "person":
            codes = _in_row_order(codes, len(values))
        start = 0
        for records, key, ids in holders:
            records[key], records.ids[key] = codes[start : start + len(ids)], written.slice(start, len(ids))
            start += len(ids)
        return len(values)

    def days(self, records: Records, key: str, column: str | None, *, so_far: bool = False) -> None:
        """Read a column of dates as the days `records[key]`. With `so_far`, one after `as_of` has not happened."""
        try:
            days = self._days(records, column) if column else np.full(len(records), NEVER, np.int32)
        except InputError as error:
            if error.option != "date_order":
                raise
            fix = 'Say which in the description, with date_order = "mdy" or "dmy".'
            raise InputError(str(error).partition("Say which")[0] + fix, column=column) from None
        later = (days > self.as_of) & (days != NEVER)
        self.later_dates += int(later.sum())
        records[key] = np.where(later, NEVER, days) if so_far else days

    def _days(self, records: Records, column: str) -> np.ndarray:
        """Each distinct date is read once. Where one is refused, the whole column is read, to name its rows."""
        source = records.source
        if source.raw(column).dtype == pl.String:
            order = self.description.tables[records.name].date_order or self.description.date_order
            values, index = distinct_values(source.raw(column))
            few = Source(values.to_frame("date"), missing=self.description.missing, date_order=order)
            with suppress(InputError):
                return look_up(to_days(few.dates("date")), index)
        return to_days(source.dates(column))

    def labels(self, records: Records, column: str) -> tuple[pl.Series, np.ndarray]:
        """A column's distinct labels, with blanks null, and each row's place among them."""
        if column not in records.labeled:
            records.labeled[column] = self._labels(records, column)
        return records.labeled[column]

    def _labels(self, records: Records, column: str) -> tuple[pl.Series, np.ndarray]:
        values, index = distinct_values(records.source.raw(column))
        unknown = [word.strip().lower() for word in self.description.missing]
        codes = as_text(values)
        text = codes.replace(records.source.labels(column)) if records.source.labels(column) else codes
        blank = codes.str.to_lowercase().is_in(unknown) | text.str.to_lowercase().is_in(unknown)
        return text.set(blank.fill_null(False), None), index

    def among(self, records: Records, column: str, wanted: Sequence[str], key: str | None = None) -> np.ndarray:
        """NO, UNKNOWN or YES for whether each row's label is wanted. With `key`, some row's must be."""
        labels, index = self.labels(records, column)
        found = labels.str.to_lowercase().is_in([label.strip().lower() for label in wanted])
        marks = look_up((found.cast(pl.Int8) * YES).fill_null(UNKNOWN).to_numpy(), index)
        if key and not (marks == YES).any():
            present = labels.gather(np.unique(index)).drop_nulls().unique().sort().to_list()
            raise InputError(
                f'{records.source.name}: no row of column "{column}" holds a value listed in "{key}", such as '
                f'"{wanted[0]}". {nearest(wanted[0], present)}',
                column=column,
            )
        return marks

    def carried(self, records: Records, rows: np.ndarray) -> dict[str, pl.Series]:
        """The kept columns for some rows. Text becomes numbers where that loses nothing, such as a leading zero."""
        columns, at = {}, records.at.take(rows).astype(np.intp)
        for column in records.kept:
            raw = records.source.raw(column)
            if raw.dtype != pl.String and not (
                records.source.labels(column) or (self.description.missing and raw.dtype.is_numeric())
            ):
                columns[column] = raw.gather(at)
                continue
            labels, index = self.labels(records, column)
            for kind in (pl.Int64, pl.Float64):
                if labels.count() and as_text(numbers := labels.cast(kind, strict=False)).equals(labels):
                    labels = numbers
                    break
            columns[column] = labels.rechunk().gather(pl.Series(index.take(at)).cast(pl.UInt32))
        return columns


def _in_row_order(codes: np.ndarray, size: int) -> np.ndarray:
    """Codes renumbered by their last rows, so that no hash decides the order, and the rounding, of sums over them."""
    places = np.empty(size, np.int32)
    places[sorted_order(greatest(codes, np.arange(len(codes)), size, NONE))] = np.arange(size)
    return pick(places, codes, NONE)


def as_answer(marks: np.ndarray) -> pl.Series:
    """Marks as true, false or null."""
    return nullable(marks == YES, marks == UNKNOWN)

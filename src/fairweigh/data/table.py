"""A table as it was read, before any column is given a meaning, and how its columns are named."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from fairweigh.errors import InputError
from fairweigh.notes import Note

MAX_ROWS = 50_000_000
MAX_COLUMNS = 50_000
MAX_SHEET_CELLS = 200_000_000
MAX_FILE_BYTES = 3_000_000_000

Wanted = Collection[str] | None


@dataclass(frozen=True)
class RawTable:
    """`frame` holds the columns that were asked for, and `columns` names all that the file has."""

    frame: pl.DataFrame
    columns: tuple[str, ...]
    row_numbers: pl.Series | None = None  # As a spreadsheet shows them; None where rows simply count from 1.
    column_labels: Mapping[str, str] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[object, str]] = field(default_factory=dict)
    separator: str | None = None
    notes: tuple[Note, ...] = ()


def folded(name: str) -> str:
    """A column's name without the differences that people do not mean: case, spaces and underscores."""
    return re.sub(r"[\s_]+", " ", name.casefold()).strip()


def chosen(columns: Sequence[str], wanted: Wanted, name: str) -> list[str]:
    """The columns that any wanted name could mean."""
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"{name} has {len(columns):,} columns, past the limit of {MAX_COLUMNS:,}.")
    keys = None if wanted is None else {folded(column) for column in wanted}
    kept = [column for column in columns if keys is None or folded(column) in keys]
    for column, copies in Counter(kept).items():
        if copies > 1:
            raise InputError(f'{name}: {copies} columns are named "{column}". Rename all but one.', column=column)
    return kept

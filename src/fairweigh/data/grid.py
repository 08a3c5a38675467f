"""Finding the table in a grid of text cells: below any title, above any footnote, without empty rows."""

import re
from collections.abc import Sequence

import polars as pl

from fairweigh.data.table import RawTable, Wanted, chosen, folded
from fairweigh.errors import InputError, some
from fairweigh.notes import Note

HEAD_ROWS = 60
TAIL_ROWS = 60

Cells = Sequence[str | None]

_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


def find_header(head: Sequence[Cells], wanted: Wanted, name: str) -> tuple[int, list[str]]:
    """The header's position and names: the row with the most wanted names, or else the first wide one."""
    rows = [[" ".join((cell or "").split()) for cell in row] for row in head]
    widths = [sum(map(bool, row)) for row in rows]
    if not any(widths):
        raise InputError(f"{name} is empty.")
    keys = {folded(column) for column in wanted or ()}
    ranks = [
        (len(keys.intersection(map(folded, row))), width > max(widths) / 2, -position)
        for position, (row, width) in enumerate(zip(rows, widths, strict=True))
    ]
    position = ranks.index(max(ranks))
    return position, rows[position]


def tidy(body: pl.LazyFrame, header: Sequence[str], first_row: int, wanted: Wanted, name: str) -> RawTable:
    """The table whose text cells are `body`, which starts on the file's row `first_row`."""
    cells = body.collect_schema().names()
    names = [title or f"column {number}" for number, title in enumerate(header, start=1)]
    kept = chosen(names, wanted, name)
    cell_of = dict(zip(names, cells, strict=True))
    found = (
        body.with_row_index("row", offset=first_row)
        .select("row", *dict.fromkeys([cells[0], *map(cell_of.get, kept)]), filled=_filled(cells))
        .filter(pl.col("filled") > 0)
        .collect(engine="streaming")
    )
    below = _rows_below(found.tail(TAIL_ROWS).select("row", cells[0], "filled").rows(), len(cells))
    found = found.head(found.height - len(below))
    empty = {column for column in kept if column not in header and found[cell_of[column]].is_null().all()}
    note = Note("footnotes", f"{name}: the totals or footnotes below the table (row {some(below)}) were left out.")
    return RawTable(
        frame=found.select(pl.col(cell_of[column]).alias(column) for column in kept if column not in empty),
        columns=tuple(column for column in names if column not in empty),
        row_numbers=found["row"],
        notes=(note,) if below else (),
    )


def _filled(cells: Sequence[str]) -> pl.Expr:
    # Comparing with a space also passes over the empty and one-space cells of a row that only looks empty.
    return pl.sum_horizontal((pl.col(cell) > " ") | (pl.col(cell).str.len_bytes() > 1) for cell in cells)


def _rows_below(tail: Sequence[tuple[int, str | None, int]], width: int) -> list[int]:
    """The closing rows that hold a total, or a lone phrase in the first column."""
    below: list[int] = []
    for row, first, filled in reversed(tail[1:]):
        words = (first or "").strip()
        is_phrase = (
            filled == 1 and width > 1 and (len(words.split()) > 2 or words.startswith(("*", "#")) or ": " in words)
        )
        if not (is_phrase or _TOTAL.fullmatch(words)):
            break
        below.insert(0, row)
    return below

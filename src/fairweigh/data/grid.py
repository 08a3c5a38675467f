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
    read = list(dict.fromkeys([cells[0], *(cell_of[column] for column in kept)]))
    numbered = body.with_row_index("row", offset=first_row)
    found = numbered.select("row", *read).collect(engine="streaming")

    def in_full(rows: pl.DataFrame) -> pl.DataFrame:
        """Rows with all their cells. Columns that nobody asked for are read only to settle a doubt."""
        if len(read) == len(cells) or rows.is_empty():
            return rows
        return numbered.filter(pl.col("row").is_in(rows["row"].implode())).collect(engine="streaming")

    if (blank := _empty_rows(in_full(_empty_rows(found)))).height:
        found = found.remove(pl.col("row").is_in(blank["row"].implode()))
    tail = found.tail(TAIL_ROWS)
    below = _rows_below(tail, len(cells)) and _rows_below(in_full(tail), len(cells))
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


def _empty_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """Those with nothing but their `row` number. The first cell alone rules out most."""
    cells = rows.columns[1:]
    return rows.filter(_filled(cells[:1]).fill_null(0) == 0).filter(_filled(cells).fill_null(0) == 0)


def _rows_below(rows: pl.DataFrame, width: int) -> list[int]:
    """The closing rows that hold a total, or a lone phrase in the first column."""
    cells = rows.columns[1:]
    tail = rows.select("row", cells[0], filled=_filled(cells)).rows()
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

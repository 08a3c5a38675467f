"""A first look at an uploaded table."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import polars as pl

from fairweigh.data.overview import ColumnOverview, overview
from fairweigh.data.reading import EXCEL
from fairweigh.data.source import Source
from fairweigh.data.spellings import as_text

ROWS_SHOWN = 6
COLUMNS_DESCRIBED = 200  # The rest are still offered by name.
LONGEST_CELL = 80


@dataclass(frozen=True)
class Preview:
    """`names` has every column; `columns` and `head` describe the first of them."""

    rows: int
    names: tuple[str, ...]
    columns: tuple[ColumnOverview, ...]
    head: tuple[tuple[str | None, ...], ...]
    notes: tuple[str, ...]


@lru_cache(maxsize=64)
def preview(path: Path, sheet: str | None) -> Preview:
    source = Source(path, sheet=sheet)
    frame = source.table.frame
    described = tuple(overview(source, COLUMNS_DESCRIBED))
    head = [_cells(frame[one.name].head(ROWS_SHOWN), one) for one in described]
    notes = (*map(str, source.table.notes), *(one.doubt for one in described if one.doubt))
    return Preview(source.height, tuple(frame.columns), described, tuple(zip(*head, strict=True)), notes)


def sheet_names(path: Path) -> list[str]:
    """The sheets of a workbook that opens; none for other files."""
    import fastexcel

    return fastexcel.read_excel(path).sheet_names if path.suffix.lower() in EXCEL else []


def _cells(values: pl.Series, column: ColumnOverview) -> list[str | None]:
    if column.type == "other":
        return ["…"] * len(values)
    return [text and column.value_labels.get(text, text)[:LONGEST_CELL] for text in as_text(values)]

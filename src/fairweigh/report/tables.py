"""A frame's rows put into words, as a table block."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import polars as pl

from fairweigh.report import words
from fairweigh.report.blocks import Table
from fairweigh.report.words import MASKED, UNDEFINED, Row, Style


@dataclass(frozen=True)
class Cell:
    """How one column words a row. `text` returns None where there is no value."""

    text: Callable[[Row], str | None]
    numeric: bool = True


def label(column: str, blank: str | None = None, style: Style = str) -> Cell:
    """Text, set left. `blank` stands for null, as "Everyone" does in an overall row."""
    return Cell(lambda row: blank if row[column] is None else style(row[column]), numeric=False)


def value(column: str, style: Style = words.number) -> Cell:
    """A number in one of the styles of `words`."""
    return Cell(lambda row: None if row[column] is None else style(row[column]))


def interval(style: Style = words.number, estimate: str = "estimate", low: str = "low", high: str = "high") -> Cell:
    """An estimate with its limits, as `0.71 (0.70 to 0.72)`."""
    return Cell(
        lambda row: None if row[estimate] is None else f"{style(row[estimate])} ({words.span(row, style, low, high)})"
    )


def table(
    title: str,
    frame: pl.DataFrame,
    columns: Mapping[str, Cell],
    *,
    caption: str = "",
    main: bool = False,
    detail: bool = False,
) -> Table:
    """One column per heading. A null reads "masked" in a masked row, and a dash elsewhere."""

    def worded(row: Row, cell: Cell) -> str:
        text = cell.text(row)
        return (MASKED if row.get("masked") else UNDEFINED) if text is None else text

    rows = tuple(tuple(worded(row, cell) for cell in columns.values()) for row in frame.iter_rows(named=True))
    return Table(title, tuple(columns), rows, tuple(cell.numeric for cell in columns.values()), caption, main, detail)


def side_by_side(
    frame: pl.DataFrame, keys: list[str], column: str, headings: Mapping[str, str], style: Style
) -> tuple[pl.DataFrame, dict[str, Cell]]:
    """A long frame made wide: a row per `keys`, and a cell for each value of `column` that `headings` names."""
    ends = ("estimate", "low", "high")
    spread = [
        pl.col(end).filter(pl.col(column) == name).first().alias(f"{end} {name}") for name in headings for end in ends
    ]
    cells = {heading: interval(style, *(f"{end} {name}" for end in ends)) for name, heading in headings.items()}
    return frame.group_by(keys, maintain_order=True).agg(*spread, pl.col("masked").any()), cells


def rows_table(rows: pl.DataFrame) -> Table:
    """Every study's account of its rows."""
    step = Cell(lambda row: f"Left out: {row['step']}" if row["kind"] == "dropped" else row["step"], numeric=False)
    return table("What became of each row", rows, {"Step": step, "Rows": value("n", words.count)})

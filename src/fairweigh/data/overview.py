"""What a file's columns hold, for someone deciding which to use."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from fairweigh.data.source import Source
from fairweigh.data.spellings import NO_VALUE
from fairweigh.errors import InputError

ColumnType = Literal["yes/no", "number", "date", "text", "empty", "other"]
TRIED = 200  # Distinct values that decide whether a whole cast is worth trying.


@dataclass(frozen=True)
class ColumnOverview:
    """`examples` holds the commonest values. `doubt` is why a column of numbers or dates cannot be read as one yet."""

    name: str
    type: ColumnType
    blanks: int
    distinct: int
    examples: tuple[str, ...]
    label: str
    value_labels: dict[str, str]
    doubt: str = ""


def overview(source: Source, most: int | None = None) -> list[ColumnOverview]:
    """One entry for each column that was read, or for the first `most` of them."""
    return [_describe(source, column) for column in source.table.frame.columns[:most]]


def _describe(source: Source, column: str) -> ColumnOverview:
    label, labels = source.table.column_labels.get(column, ""), source.labels(column)
    try:
        text = source.text(column)
    except InputError as error:
        return ColumnOverview(column, "other", 0, 0, (), label, labels, str(error))
    counts = text.drop_nulls().alias("value").value_counts().sort("count", "value", descending=[True, False])
    kind, doubt = _type_of(source, column, counts["value"].head(TRIED))
    blanks = text.null_count()
    if kind != "text":
        blanks += int(counts.filter(pl.col("value").str.to_lowercase().is_in(NO_VALUE))["count"].sum())
    return ColumnOverview(column, kind, blanks, counts.height, tuple(counts["value"].head(4)), label, labels, doubt)


def _type_of(source: Source, column: str, commonest: pl.Series) -> tuple[ColumnType, str]:
    if commonest.is_empty():
        return "empty", ""
    casts = {"yes/no": source.events} if len(commonest) < 20 else {}
    doubt = ""
    for kind, cast in {**casts, "number": source.numbers, "date": source.dates}.items():
        try:
            cast(column)
        except InputError as error:
            if error.option:  # The type is clear, and an option must settle its spelling.
                return kind, str(error)  # type: ignore[return-value]
            if kind == "number" and commonest.cast(pl.Float64, strict=False).count() > len(commonest) / 2:
                doubt = str(error)
        else:
            return kind, ""  # type: ignore[return-value]
    return "text", doubt

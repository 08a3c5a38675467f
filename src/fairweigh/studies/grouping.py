"""Everyone, then each `by` column's groups: the rows that most tables have."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any

import numpy as np
import polars as pl

from fairweigh.data.source import levels_of


@dataclass(frozen=True)
class Grouping:
    """One way of dividing the rows. `codes` gives each row's place in `groups`. For everyone, the names are None."""

    by: str | None
    groups: Sequence[str | None]
    codes: np.ndarray

    @classmethod
    def everyone(cls, rows: int) -> "Grouping":
        return cls(None, [None], np.zeros(rows, np.int32))

    @classmethod
    def of(cls, by: str, column: pl.Series) -> "Grouping":
        """From a column as `Source.groups` gives it. Groups with no rows are left out."""
        codes = column.to_physical().to_numpy()
        present = np.bincount(codes) > 0
        groups = [level for level, used in zip(levels_of(column), present, strict=False) if used]
        return cls(by, groups, (np.cumsum(present, dtype=np.int32) - 1)[codes])

    def __len__(self) -> int:
        return len(self.groups)

    def keys(self) -> dict[str, Any]:
        """The `by` and `group` columns of a table with a row per group."""
        return {
            "by": pl.Series([self.by] * len(self), dtype=pl.String),
            "group": pl.Series(self.groups, dtype=pl.String),
        }

    def members(self) -> Iterator[tuple[str | None, np.ndarray]]:
        """Each group with its row numbers."""
        order = np.argsort(self.codes.astype(np.min_scalar_type(len(self))), kind="stable")
        return zip(
            self.groups, np.split(order, np.cumsum(np.bincount(self.codes, minlength=len(self)))[:-1]), strict=True
        )


def groupings(rows: int, columns: Mapping[str, pl.Series]) -> list[Grouping]:
    """Everyone first, then one grouping per column."""
    return [Grouping.everyone(rows), *(Grouping.of(by, column) for by, column in columns.items())]


def stacked(parts: Iterable[pl.DataFrame | Mapping[str, Any]]) -> pl.DataFrame:
    """One table from parts, each a frame, a row, or columns among which single values are repeated."""
    frames: list[pl.DataFrame] = []
    for is_frame, run in groupby(map(_rows_or_frame, parts), key=lambda part: isinstance(part, pl.DataFrame)):
        found = list(run)
        frames += found if is_frame else [pl.DataFrame(list(chain.from_iterable(found)), infer_schema_length=None)]
    table = pl.concat(frames, how="diagonal_relaxed") if frames else pl.DataFrame()
    return table.with_columns(pl.selectors.by_dtype(pl.Null).cast(pl.String))


def _rows_or_frame(part: pl.DataFrame | Mapping[str, Any]) -> Any:
    """Making a frame costs as much as a hundred rows do, so short parts are gathered as rows first."""
    if isinstance(part, pl.DataFrame):
        return part
    columns = {name: one for name, one in part.items() if isinstance(one, list | tuple | pl.Series) or np.ndim(one)}
    if any(not 0 < len(one) <= 100 for one in columns.values()):
        return pl.DataFrame(dict(part))
    plain = {name: one.tolist() if isinstance(one, np.ndarray | np.generic) else one for name, one in part.items()}
    values = zip(*(plain[name] for name in columns), strict=True) if columns else [()]
    return [plain | dict(zip(columns, row, strict=True)) for row in values]


def overall(table: pl.DataFrame) -> pl.DataFrame:
    """The rows about everyone."""
    return table.filter(pl.col("by").is_null())


def where(table: pl.DataFrame, **values: Any) -> pl.DataFrame:
    """The rows with these values, among which None matches null."""
    return table.filter(True, *(pl.col(column).eq_missing(value) for column, value in values.items()))

"""A column as its distinct values and each row's place among them, so that each value is read once."""

from typing import cast

import numpy as np
import polars as pl

_SMALL_INTEGERS = 5000
_HEAD_ROWS = 5000


def distinct_values(column: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """`values` and `index` such that `values[index]` is the column, as text or whole numbers.

    The last value is always null, and some values may be in no row.
    """
    if column.dtype.is_integer() and column.count():
        low, high = cast(int, column.min()), cast(int, column.max())
        if low > -_SMALL_INTEGERS and high < _SMALL_INTEGERS:
            values = pl.Series([*range(low, high + 1), None])
            return values, (column.cast(pl.Int16) - low).fill_null(len(values) - 1).to_numpy()
    if column.dtype.is_float():
        known = column.fill_nan(None).drop_nulls().unique().sort()
        index = np.searchsorted(known.to_numpy(), column.to_numpy())  # Blanks are NaN here, which sorts last.
        return known.cast(pl.String).extend_constant(None, 1), index
    text = column.cast(pl.String)
    # Most columns hold a few values, which all turn up early.
    known = text.head(_HEAD_ROWS).drop_nulls().unique()
    coded = text.cast(pl.Enum(known), strict=False)
    if coded.null_count() > text.null_count():
        known = pl.concat([known, text.filter(coded.is_null()).drop_nulls().unique()])
        coded = text.cast(pl.Enum(known))
    return known.extend_constant(None, 1), coded.to_physical().cast(pl.UInt32).fill_null(len(known)).to_numpy()

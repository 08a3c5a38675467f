"""A column as its distinct values and each row's place among them, so that each value is read once."""

from typing import cast

import numpy as np
import polars as pl

_SMALL_INTEGERS = 5000
_HEAD_ROWS = 5000
_COMPARED = 8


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
    if len(known) > _HEAD_ROWS / 10:
        index, known = number_ids(text)
        return known.extend_constant(None, 1), index
    if len(known) <= _COMPARED:
        # Comparing with a short value takes a fraction of the time of hashing.
        index = np.full(len(text), len(known), np.uint8)
        for place, value in enumerate(known):
            index -= text.eq_missing(value).to_numpy().view(np.uint8) * np.uint8(len(known) - place)
    else:
        index = _places(text, known)
    rest = np.flatnonzero(index == len(known))
    if len(rest) > text.null_count():
        later = text.gather(rest)
        more = later.drop_nulls().unique()
        index = index.astype(np.uint32)
        index[rest] += _places(later, more)
        known = pl.concat([known, more])
    return known.extend_constant(None, 1), index


def number_ids(ids: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """`codes` and `values` such that `values[codes]` is a text column of many different values, blanks included.

    Rows claim the slots of a table by their hashes, all at once. Those that lost their slot to another value go again
    with a new hash. Rows are matched on the text itself, so equal hashes cannot merge two ids.
    """
    holder, waiting = np.empty(len(ids), np.uint32), np.arange(len(ids), dtype=np.uint32)
    rest, seed = ids.rechunk(), 0
    while len(rest):
        slots = (rest.hash(seed).to_numpy() >> np.uint64(64 - len(rest).bit_length())).view(np.int64)
        table = np.empty(1 << len(rest).bit_length(), np.uint32)
        table[slots] = np.arange(len(rest), dtype=np.uint32)
        winners = table.take(slots)
        holder[waiting] = waiting.take(winners) if seed else winners
        lost = rest.ne_missing(rest.gather(pl.Series(winners)))
        rest, waiting, seed = rest.filter(lost), waiting[lost.to_numpy()], seed + 1
    holds = holder == np.arange(len(ids), dtype=np.uint32)
    return (np.cumsum(holds, dtype=np.int32) - 1).take(holder), ids.filter(pl.Series(holds))


def _places(text: pl.Series, known: pl.Series) -> np.ndarray:
    """Each value's place among the known ones, or their number for any other."""
    return text.cast(pl.Enum(known), strict=False).to_physical().cast(pl.UInt32).fill_null(len(known)).to_numpy()

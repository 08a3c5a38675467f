"""A column as its distinct values and each row's place among them, so that each value is read once."""

from typing import cast

import numpy as np
import polars as pl

_SMALL_INTEGERS = 5000
_HEAD_ROWS = 5000
_NO_ROW = 2**32 - 1
_COMPARED = 4
_BLOCK_ROWS = 1 << 15


def distinct_values(column: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """`values` and `index` such that `values[index]` is the column, as text or whole numbers.

    The last value is always null, and some values may be in no row.
    """
    if column.dtype.is_integer() and column.count():
        low, high = cast(int, column.min()), cast(int, column.max())
        if low > -_SMALL_INTEGERS and high < _SMALL_INTEGERS:
            values = pl.Series([*range(low, high + 1), None])
            small = column.cast(pl.Int16, wrap_numerical=True)  # Its range was just checked.
            return values, small.fill_null(high + 1).to_numpy() - np.int16(low)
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
    codes, waiting = np.empty(len(ids), np.int32), np.arange(len(ids), dtype=np.uint32)
    rest, found = ids.rechunk(), [ids.clear()]
    while len(rest):
        bits = len(rest).bit_length()
        slots = (rest.hash(len(found)).to_numpy() >> np.uint64(64 - bits)).view(np.int64)
        table = np.full(1 << bits, _NO_ROW, np.uint32)
        table[slots] = np.arange(len(rest), dtype=np.uint32)
        claimed = np.flatnonzero(table != _NO_ROW)
        winners = rest.gather(pl.Series(table.take(claimed)))
        table[claimed] = np.arange(len(claimed), dtype=np.uint32)
        places = table.take(slots)
        lost = rest.ne_missing(winners.gather(pl.Series(places)))
        codes[waiting if len(found) > 1 else slice(None)] = places + sum(map(len, found))
        found.append(winners)
        again = lost.arg_true()
        rest, waiting = rest.gather(again), waiting.take(again.to_numpy())
    return codes, pl.concat(found, rechunk=True)


def look_up(table: np.ndarray, index: np.ndarray) -> np.ndarray:
    """`table[index]` for a long index. NumPy widens an index first, which costs little a block at a time."""
    found = np.empty(len(index), table.dtype)
    for start in range(0, len(index), _BLOCK_ROWS):
        found[start : start + _BLOCK_ROWS] = table.take(index[start : start + _BLOCK_ROWS])
    return found


def count_places(index: np.ndarray, size: int, weights: np.ndarray) -> np.ndarray:
    """How many people are at each of `size` places, where each row stands for `weights` of them."""
    if size > 2 * _COMPARED:
        return np.bincount(index, weights, size).astype(np.int64)
    # A few passes of comparing are quicker than one of adding, which is left for the rows of several people.
    several = np.flatnonzero(weights > 1)
    others = np.bincount(index.take(several), weights.take(several) - 1, size).astype(np.int64)
    return others + [np.count_nonzero(index == place) for place in range(size)]


def _places(text: pl.Series, known: pl.Series) -> np.ndarray:
    """Each value's place among the known ones, or their number for any other. Hashing is the last resort."""
    if len(known) > 1 and (known.str.len_bytes() == 1).all():
        of_byte = np.full(256, len(known), np.uint8)
        of_byte[[ord(value) for value in known]] = range(len(known))
        # Longer values become null, and then 255, which is no character in UTF-8.
        return look_up(of_byte, text.cast(pl.Binary).bin.reinterpret(dtype=pl.UInt8).fill_null(255).to_numpy())
    if len(known) <= _COMPARED:
        index = np.full(len(text), len(known), np.uint8)
        for place, value in enumerate(known):
            index -= text.eq_missing(value).to_numpy().view(np.uint8) * np.uint8(len(known) - place)
        return index
    return text.cast(pl.Enum(known), strict=False).to_physical().cast(pl.UInt32).fill_null(len(known)).to_numpy()

"""Events sorted by owner and day. A window is two binary searches, so a person with many rows costs no more."""

from dataclasses import dataclass
from os.path import commonprefix

import numpy as np
import polars as pl

from fairweigh.data.distinct import look_up

NONE = -1  # A blank id, or no row.
NEVER = 1 << 20  # A blank day, later than every other. Days count from 1970.

_DAY_BITS = 22


def keys_of(owner: np.ndarray, day: np.ndarray | int) -> np.ndarray:
    """One number that sorts by owner, then day."""
    return (owner.astype(np.int64) << _DAY_BITS) + day + (1 << (_DAY_BITS - 1))


@dataclass(frozen=True)
class Timeline:
    """`rows` are the events' places in their table, in the order of `keys`. Queries are quickest when sorted."""

    keys: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(
        cls, owner: np.ndarray, day: np.ndarray, where: np.ndarray | bool = True, *, daily: bool = False
    ) -> "Timeline":
        """The events marked by `where`. With `daily`, an owner's events on one day are one."""
        rows = np.flatnonzero(where & (owner != NONE) & (day != NEVER))
        keys = keys_of(owner[rows], day[rows])
        if (keys[1:] < keys[:-1]).any():
            order = sorted_order(keys)
            keys, rows = keys[order], rows[order]
        if daily:
            first = np.diff(keys, prepend=-1) > 0
            keys, rows = keys[first], rows[first]
        return cls(keys, rows)

    def before(self, owner: np.ndarray, day: np.ndarray | int) -> np.ndarray:
        """How many events sort before each owner's day. Differences of these count the events in a window."""
        return np.searchsorted(self.keys, keys_of(owner, day))

    def start_of(self, owner: np.ndarray) -> np.ndarray:
        """How many events belong to earlier owners."""
        counts = np.bincount((self.keys >> _DAY_BITS) + 1, minlength=owner.max(initial=0) + 1)
        return np.cumsum(counts).take(owner)

    def between(
        self, owner: np.ndarray, first: np.ndarray | int, last: np.ndarray | int
    ) -> tuple[np.ndarray, np.ndarray]:
        """How many events each owner has from `first` through `last`, and the row of the earliest."""
        start = self.before(owner, first)
        count = np.maximum(self.before(owner, last + 1) - start, 0)
        return count, pick(self.rows, np.where(count > 0, start, NONE), NONE)

    def first_day(self, owner: np.ndarray, first: np.ndarray | int, last: np.ndarray | int) -> np.ndarray:
        """The day of each owner's earliest event from `first` through `last`, or NEVER."""
        day = np.append(self.keys, 1 << 62)[self.before(owner, first)] - keys_of(owner, 0)
        return np.where(day <= np.minimum(last, NEVER), day, NEVER)


def sorted_order(keys: np.ndarray) -> np.ndarray:
    """As `argsort`. Where keys leave room for row numbers in their low bits, a plain sort is several times quicker."""
    bits, least = len(keys).bit_length(), int(keys.min(initial=0))
    if (int(keys.max(initial=0)) - least).bit_length() + bits > 64:
        return np.argsort(keys)
    packed = (keys - least).view(np.uint64) << np.uint64(bits) | np.arange(len(keys), dtype=np.uint64)
    return (np.sort(packed) & np.uint64((1 << bits) - 1)).view(np.int64)


def text_order(text: pl.Series) -> np.ndarray:
    """As `argsort`, for text with no blanks. The first eight bytes that differ, as a number, settle most of it."""
    shared = len(commonprefix([str(text.min()).encode(), str(text.max()).encode()]))  # noqa: RUF071 - these are not paths
    head = (text + "\0" * 8).cast(pl.Binary).bin.slice(shared, 8)
    keys = head.bin.reinterpret(dtype=pl.UInt64, endianness="big").to_numpy()
    order = np.argsort(keys)
    same = np.diff(keys.take(order)) == 0
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same)) if same.any() else order[:0]
    order[tied] = order[tied][text.gather(order[tied]).arg_sort().to_numpy()]
    return order


def pick(values: np.ndarray, rows: np.ndarray, default: int | bool) -> np.ndarray:
    """`values[rows]`, with `default` for NONE."""
    return look_up(np.append(values, np.array(default, values.dtype)), rows)


def greatest(groups: np.ndarray, values: np.ndarray, size: int, default: int) -> np.ndarray:
    """The greatest value in each group, and `default` in an empty one. Rows of the group NONE are passed over."""
    found = np.full(size + 1, default, values.dtype)
    np.maximum.at(found, groups, values)
    return found[:-1]


def times_seen(codes: np.ndarray) -> np.ndarray:
    """For each row, how many rows have its code; 0 for NONE."""
    return pick(np.bincount(codes + 1, minlength=1)[1:], codes, 0)


def to_days(dates: pl.Series) -> np.ndarray:
    return dates.to_physical().fill_null(NEVER).clip(1 - NEVER, NEVER).to_numpy()


def to_dates(days: np.ndarray) -> pl.Series:
    return nullable(days, days == NEVER).cast(pl.Int32).cast(pl.Date)


def nullable(values: np.ndarray, blank: np.ndarray) -> pl.Series:
    """A series that is null where `blank`."""
    return pl.select(pl.when(~pl.Series(blank)).then(pl.Series(values))).to_series()


def by_day(days: np.ndarray, of_dates: pl.Expr) -> np.ndarray:
    """An expression of the column `date`, worked out once for each day in the span of some days."""
    first, last = (int(days.min()), int(days.max())) if len(days) else (0, 0)
    span = pl.int_range(first, last + 1, dtype=pl.Int32, eager=True).cast(pl.Date).to_frame("date")
    return span.select(of_dates.to_physical()).to_series().to_numpy().take(days - first)

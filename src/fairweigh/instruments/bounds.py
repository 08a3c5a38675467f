"""The exact lowest total of several look-up tables when some answers are blank.

Adding each item's own minimum would be wrong where items share a question or where some combinations are impossible.
Blank questions are removed one at a time instead (min-sum variable elimination; Bertelè and Brioschi, 1972), so the
cost follows how many questions are tied together, not how many are blank.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairweigh.errors import InputError

MAX_COMBINATIONS = 100_000
_WORKING_VALUES = 2_000_000


@dataclass(frozen=True)
class Lookup:
    """A value for each combination of cells of some questions, which are given by position and in rising order."""

    questions: tuple[int, ...]
    values: np.ndarray

    def at(self, codes: np.ndarray) -> np.ndarray:
        """The value for each row of cell numbers."""
        return np.broadcast_to(self.values[tuple(codes[:, q] for q in self.questions)], len(codes))


def check_size(sizes: Sequence[int]) -> int:
    """The number of combinations of these many cells, refused past the limit."""
    if math.prod(sizes) > MAX_COMBINATIONS or len(sizes) > 30:
        raise InputError(f"it ties together more than the limit of {MAX_COMBINATIONS:,} combinations of answers.")
    return math.prod(sizes)


def lowest_total(lookups: Sequence[Lookup], codes: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
    """For each row, the least sum over every way to fill its blanks. A code of `sizes[q]` is a blank."""
    used = sorted({q for lookup in lookups for q in lookup.questions})
    blank = (codes[:, used] == np.asarray(sizes, int)[used]).any(axis=1)
    total = np.zeros(len(codes))
    complete = codes[~blank]
    total[~blank] = sum(lookup.at(complete) for lookup in lookups)
    rows = np.flatnonzero(blank)
    if len(rows):
        order, widest = elimination_order(lookups, sizes)
        for part in np.array_split(rows, math.ceil(len(rows) * widest / _WORKING_VALUES)):
            total[part] = _eliminate(lookups, codes[part], sizes, order)
    return total


def elimination_order(lookups: Sequence[Lookup], sizes: Sequence[int]) -> tuple[list[int], int]:
    """Questions in the order that keeps the working table small, and that table's size."""
    tied: dict[int, set[int]] = {}
    for lookup in lookups:
        for q in lookup.questions:
            tied.setdefault(q, set()).update(lookup.questions)
    order, widest = [], 1
    while tied:
        q = min(tied, key=lambda q: math.prod(sizes[other] for other in tied[q]))
        group = tied.pop(q)
        widest = max(widest, check_size([sizes[other] for other in group]))
        for other in group - {q}:
            tied[other] = (tied[other] | group) - {q}
        order.append(q)
    return order, widest


def _eliminate(lookups: Sequence[Lookup], codes: np.ndarray, sizes: Sequence[int], order: list[int]) -> np.ndarray:
    # The last axis of each working table runs over rows, so that each minimum is a long vector pass.
    tables = [(lookup.questions, lookup.values[..., None]) for lookup in lookups]
    for q in order:
        allowed = (codes[:, q] == np.arange(sizes[q])[:, None]) | (codes[:, q] == sizes[q])
        touching = [table for table in tables if q in table[0]] + [((q,), np.where(allowed, 0.0, np.inf))]
        tables = [table for table in tables if q not in table[0]]
        group = sorted({other for questions, _ in touching for other in questions})
        summed = np.zeros(1)
        for questions, values in touching:
            summed = summed + values.reshape(*(sizes[g] if g in questions else 1 for g in group), values.shape[-1])
        tables.append((tuple(g for g in group if g != q), summed.min(axis=group.index(q))))
    return sum((values for _, values in tables), np.zeros(len(codes)))

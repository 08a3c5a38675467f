"""The exact lowest and highest totals of several look-up tables when some answers are blank.

Adding each item's own minimum would be wrong where items share a question or where some combinations are impossible.
Blank questions are removed one at a time instead (min-sum variable elimination; Bertelè and Brioschi, 1972), so the
cost follows how many questions are tied together, not how many are blank.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fairweigh.data.distinct import look_up
from fairweigh.errors import InputError

DECIMALS = 6  # Totals are rounded, so that 0.1 + 0.2 lands on an edge of 0.3.
MAX_COMBINATIONS = 200_000
_WORKING_VALUES = 2_000_000


@dataclass(frozen=True)
class Lookup:
    """A value for each combination of cells of some questions, which are given by position and in rising order."""

    questions: tuple[int, ...]
    values: np.ndarray

    def places(self, codes: np.ndarray) -> np.ndarray:
        """Each row's place in the flattened table, once every axis has one more cell for a blank."""
        place = np.zeros(len(codes), np.intp) if not self.questions else codes[:, self.questions[0]]
        for q, size in zip(self.questions[1:], self.values.shape[1:], strict=True):
            place = place.astype(np.intp) * (size + 1) + codes[:, q]
        return place

    def at(self, codes: np.ndarray) -> np.ndarray:
        """The value for each row of cell numbers, and NaN where one of its answers is blank."""
        padded = np.full([size + 1 for size in self.values.shape], np.nan)
        padded[tuple(map(slice, self.values.shape))] = self.values
        return look_up(padded.ravel(), self.places(codes))


def check_size(sizes: Sequence[int]) -> int:
    """The number of combinations of these many cells or a blank, refused past the limit."""
    if (combinations := math.prod(size + 1 for size in sizes)) > MAX_COMBINATIONS:
        raise InputError(f"it ties together more than the limit of {MAX_COMBINATIONS:,} combinations of answers.")
    return combinations


def total_bounds(
    items: Iterable[Lookup], impossible: Sequence[Lookup], codes: np.ndarray, sizes: Sequence[int], start: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's least and greatest total, over every way to fill its blanks that breaks no `impossible` rule.

    A code of `sizes[q]` is a blank. Where there is no such way, the two are inf and -inf.
    """
    items, barred = list(items), [Lookup(rule.questions, np.where(rule.values, np.inf, 0.0)) for rule in impossible]
    low = np.zeros(len(codes))
    for lookup in (*items, *barred):
        low += lookup.at(codes)
    high = np.where(np.isinf(low), -np.inf, low)
    if len(blank := np.flatnonzero(np.isnan(low))):
        order, widest = elimination_order([*items, *barred], sizes)
        negated = [Lookup(item.questions, -item.values) for item in items]
        for rows in np.array_split(blank, math.ceil(len(blank) * max(widest, len(order)) / _WORKING_VALUES)):
            some = np.asfortranarray(codes[rows])
            low[rows] = _eliminate([*items, *barred], some, sizes, order)
            high[rows] = -_eliminate([*negated, *barred], some, sizes, order)
    return np.round(start + low, DECIMALS), np.round(start + high, DECIMALS)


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

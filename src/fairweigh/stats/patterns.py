"""Rows that are equal, found by hashing, so that work can follow the distinct rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairweigh.compiled import compiled


@dataclass(frozen=True)
class Patterns:
    """The distinct rows of a matrix, numbered in order of first appearance.

    Attributes
    ----------
    of_row
        Each row's pattern.
    first
        Each pattern's first row, so that `matrix[first]` holds the distinct rows.
    counts
        How many rows have each pattern.
    """

    of_row: NDArray[np.int64]
    first: NDArray[np.int64]
    counts: NDArray[np.int64]

    def totals(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The sum of a value over each pattern's rows."""
        return np.bincount(self.of_row, weights=values, minlength=len(self.first)).astype(np.float64)


def distinct_rows(matrix: NDArray[np.float64]) -> Patterns:
    """Group the equal rows of a matrix of finite numbers, in one pass and with no sort."""
    bits = np.add(matrix, 0.0, order="C", dtype=np.float64).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
    slots = np.full(1 << (2 * len(bits) + 1).bit_length(), -1, dtype=np.int64)
    of_row, first = np.empty(len(bits), dtype=np.int64), np.empty(len(bits), dtype=np.int64)
    found = _number_rows(bits, slots, of_row, first)
    return Patterns(of_row, first[:found].copy(), np.bincount(of_row, minlength=found))


@compiled()
def _number_rows(
    bits: NDArray[np.uint64], slots: NDArray[np.int64], of_row: NDArray[np.int64], first: NDArray[np.int64]
) -> int:
    rows, columns = bits.shape
    mask = len(slots) - 1
    found = 0
    for row in range(rows):
        code = np.uint64(0)
        for column in range(columns):
            # Small whole numbers differ only in a float's top bits, so those are folded down first.
            code ^= bits[row, column]
            code = (code ^ (code >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(code >> np.uint64(32)) & mask
        while slots[slot] >= 0:
            other, column = first[slots[slot]], 0
            while column < columns and bits[row, column] == bits[other, column]:
                column += 1
            if column == columns:
                break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot], first[found] = found, row
            found += 1
        of_row[row] = slots[slot]
    return found

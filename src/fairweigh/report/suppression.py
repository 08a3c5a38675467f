"""Choosing which further counts to hide, so that the published sums determine none of the hidden ones."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np


class Cell(NamedTuple):
    """A set of people: what they have in common, and how many cases they make."""

    who: frozenset[tuple[str, str]]
    n: int

    def order(self) -> tuple[int, list[tuple[str, str]]]:
        return self.n, sorted(self.who)


class Sum(NamedTuple):
    """Parts, smallest first, that add up to a total."""

    total: Cell
    parts: tuple[Cell, ...]


def suppress(small: Collection[Cell], sums: Sequence[Sum], listed: Collection[Cell], min_cell: int) -> set[Cell]:
    """The small cells and their cover, chosen greedily from the smallest. Only `listed` cells can be hidden."""
    hidden = set(small)
    sums = sorted(set(sums), key=lambda one: (one.total.order(), [part.order() for part in one.parts]))

    def cover(one: Sum) -> bool:
        for cell in (*one.parts, one.total):
            if cell not in hidden and cell in listed:
                hidden.add(cell)
                return True
        return False

    while hidden:
        if sum(cover(one) for one in sums if _gives_away(one, hidden, min_cell)):
            continue
        # No single sum gives a count away, but several together still may.
        exposed = _determined(hidden, sums)
        if not any(cover(one) for one in sums if not exposed.isdisjoint((one.total, *one.parts))):
            break
    return hidden


def _gives_away(one: Sum, hidden: set[Cell], min_cell: int) -> bool:
    """Whether subtraction yields a hidden count, or a hidden remainder that is itself small."""
    sizes = [part.n for part in one.parts if part in hidden]
    if one.total in hidden:
        return not sizes
    return len(sizes) == 1 or 0 < sum(sizes) < min_cell


def _determined(hidden: set[Cell], sums: Sequence[Sum]) -> set[Cell]:
    """The hidden cells that have the same value in every solution of the sums."""
    place = {cell: index for index, cell in enumerate(sorted(hidden, key=Cell.order))}
    entries = [
        (sign, equation, place[cell])
        for equation, one in enumerate(sums)
        for sign, cell in [(-1.0, one.total), *((1.0, part) for part in one.parts)]
        if cell in place
    ]
    if not entries:
        return set()
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import lsmr

    signs, equations, unknowns = zip(*entries, strict=True)
    system = csr_array((signs, (equations, unknowns)), shape=(len(sums), len(place)))
    # The part of a random vector that the sums cannot see is zero exactly at the determined cells.
    probe = np.random.default_rng(0).normal(size=len(place))
    free = probe - lsmr(system, system @ probe, atol=1e-13, btol=1e-13, maxiter=20 * len(place))[0]
    return {cell for cell, index in place.items() if abs(free[index]) < 1e-7}

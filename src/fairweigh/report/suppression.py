"""Choosing which further counts to hide, so that the published sums determine none of the hidden ones."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csc_array


class Cell(NamedTuple):
    """A set of people, known by how many cases they make, the labels that they share, and their site.

    Columns' names play no part, since two studies may have different names for the same column.
    """

    n: int
    who: tuple[str, ...] = ()
    site: str = ""


class Sum(NamedTuple):
    """Parts that add up to the same number as the wholes do. Most sums have one whole."""

    wholes: tuple[Cell, ...]
    parts: tuple[Cell, ...]

    @classmethod
    def of(cls, wholes: Iterable[Cell], parts: Iterable[Cell]) -> "Sum":
        """In a fixed order, without any cell that stands on both sides."""
        left, right = set(wholes), set(parts)
        return cls(tuple(sorted(left - right)), tuple(sorted(right - left)))

    @property
    def cells(self) -> tuple[Cell, ...]:
        """In the order in which to hide them: the smallest part first."""
        return self.parts + self.wholes


def suppress(small: Collection[Cell], sums: Iterable[Sum], listed: Collection[Cell], min_cell: int) -> set[Cell]:
    """The small cells and their cover. Only `listed` cells can be added.

    A sum that gives a count away by itself loses its smallest other cell. What several sums still give away
    together is freed by the cheapest change that keeps them all.
    """
    if not small:
        return set()
    system, hidden = _System(sums, listed, min_cell), set(small)
    system.cover_sums(hidden, hidden)
    known = system.determined(hidden)
    hidden -= known.difference(small)  # Cover that can be worked out protects nothing.
    hopeless: set[Cell] = set()
    while known:
        freed: set[Cell] = set()
        for cell in sorted(known & hidden):
            if cell not in freed:
                freed |= (change := system.cheapest_change(cell, hidden))
                hidden |= change
        hopeless |= (known & hidden) - freed
        size = len(hidden)
        system.cover_sums(hidden, hidden - hopeless)
        known = system.determined(hidden) - hopeless if len(hidden) > size else set()
    return hidden


def exposed(hidden: set[Cell], sums: Iterable[Sum], min_cell: int) -> set[Cell]:
    """The hidden cells that the sums still give away, for want of anything more that may be hidden."""
    system = _System(sums, (), min_cell)
    direct = {cell for cell in hidden if any(system.gives_away(one, hidden) for one in system.sums_of.get(cell, ()))}
    return direct | system.determined(hidden)


class _System:
    def __init__(self, sums: Iterable[Sum], listed: Collection[Cell], min_cell: int) -> None:
        self.sums, self.listed, self.min_cell = sorted(set(sums)), listed, min_cell
        self.sums_of: dict[Cell, list[Sum]] = defaultdict(list)
        for one in self.sums:
            for cell in one.cells:
                self.sums_of[cell].append(one)
        self.cells = sorted(self.sums_of)
        self.place = {cell: place for place, cell in enumerate(self.cells)}
        self.n = np.array([cell.n for cell in self.cells])

    def gives_away(self, one: Sum, hidden: set[Cell]) -> bool:
        """Whether subtraction yields a hidden count, or a hidden remainder that is itself small."""
        wholes, parts = ([cell.n for cell in side if cell in hidden] for side in one)
        return not (wholes and parts) and (len(wholes + parts) == 1 or 0 < sum(wholes + parts) < self.min_cell)

    def cover_sums(self, hidden: set[Cell], start: set[Cell]) -> None:
        """Add to `hidden` until no one sum gives away a cell of `start`, or any that is added."""
        fresh = sorted(start)
        for cell in fresh:  # The list grows as it is walked.
            for one in self.sums_of.get(cell, ()):
                while self.gives_away(one, hidden):
                    cover = next((other for other in one.cells if other not in hidden and other in self.listed), None)
                    if cover is None:
                        break
                    hidden.add(cover)
                    fresh.append(cover)

    def determined(self, hidden: set[Cell]) -> set[Cell]:
        places = np.flatnonzero(self._among(hidden))
        if not places.size:
            return set()
        from fairweigh.report.equations import determined

        return {self.cells[place] for place in places[determined(self._matrix[:, places], self.n[places] == 1)]}

    def cheapest_change(self, cell: Cell, hidden: set[Cell]) -> set[Cell]:
        """The cells to have hidden so that this one can change. To stay quick, it first tries a few sites only."""
        from fairweigh.report.equations import cheapest_change

        free, target = self._among(hidden), self.place[cell]
        alike = [other for one in self.sums_of[cell] for other in one.parts if other.site != cell.site]
        partners = sorted(alike, key=lambda other: (other not in hidden, other))[:2]
        near = np.isin(self._sites, [self._sites[self.place[other]] for other in (cell, *partners)])
        usable = (free | self._listed) & (self._islands == self._islands[target])
        for places in map(np.flatnonzero, (usable & near, usable) if (usable & ~near).any() else (usable,)):
            costs = np.where(free[places], 1e-3, self._costs[places])
            moved = cheapest_change(
                self._matrix[:, places], int(places.searchsorted(target)), costs, self.n[places] == 1
            )
            if moved.any():
                return {self.cells[place] for place in places[moved]}
        return set()

    def _among(self, cells: Collection[Cell]) -> np.ndarray:
        flags = np.zeros(len(self.cells), bool)
        flags[[self.place[cell] for cell in cells if cell in self.place]] = True
        return flags

    @cached_property
    def _listed(self) -> np.ndarray:
        return self._among(self.listed)

    @cached_property
    def _costs(self) -> np.ndarray:
        """A reader loses most with a large cell, a whole group, and above all everyone."""
        return np.sqrt(self.n) * [{0: 1000, 1: 4}.get(len(cell.who), 1) for cell in self.cells]

    @cached_property
    def _sites(self) -> np.ndarray:
        """A number for each cell's site."""
        return np.unique([cell.site for cell in self.cells], return_inverse=True)[1]

    @cached_property
    def _matrix(self) -> "csc_array":
        from scipy.sparse import csc_array

        entries = [
            (sign, row, self.place[cell])
            for row, one in enumerate(self.sums)
            for sign, side in zip((-1.0, 1.0), one, strict=True)
            for cell in side
        ]
        signs, rows, columns = zip(*entries, strict=True)
        return csc_array((signs, (rows, columns)), shape=(len(self.sums), len(self.cells)))

    @cached_property
    def _islands(self) -> np.ndarray:
        """A number for each cell, which it shares with those that any chain of sums links it to."""
        from scipy.sparse import block_array
        from scipy.sparse.csgraph import connected_components

        links = block_array([[None, self._matrix.T], [self._matrix, None]])
        return connected_components(links, directed=False)[1][: len(self.cells)]

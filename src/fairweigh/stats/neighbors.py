"""Nearest neighbors with every tie, exact strata and calipers, from a k-d tree.

Library trees return one arbitrary member of a tie and know nothing of calipers or of points that stand for several
people. Coordinates here are the `measured` columns that make up the distance, then one column for each caliper,
scaled so that a match may differ by at most 1.
"""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from fairweigh.compiled import compiled
from fairweigh.errors import InputError
from fairweigh.parallel import run_tasks

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

TIE = 1e-10  # Scaling leaves rounding error, so distances this close are equal. Columns have a scale near 1.
MOST_LINKS = 40_000_000
_LEAF = 48
_BATCH = 32_768
_ROUND = 2 * _BATCH


@dataclass(frozen=True)
class Neighbors:
    """Each query's `sizes` neighbors, one query after another in `points`, and the farthest's `distance` or NaN."""

    sizes: Ints
    points: NDArray[np.int32]
    distance: Floats


class Tree:
    """Distinct points, each standing for `counts` people, with a separate tree for each stratum."""

    def __init__(self, points: Floats, counts: Ints, strata: Ints, *, measured: int) -> None:
        self._measured = measured
        self._strata, sizes = np.unique(strata, return_counts=True)
        self._order = np.argsort(strata, kind="stable")
        # One row per coordinate: a leaf's distances are then a few vector operations on adjacent memory.
        self._columns = np.ascontiguousarray(points[self._order].T)
        nodes = np.zeros((2 * len(points), 3), dtype=np.int64)  # First point, end, first child (0 for a leaf).
        nodes[: len(sizes), 1] = np.cumsum(sizes)
        nodes[: len(sizes), 0] = nodes[: len(sizes), 1] - sizes
        boxes = np.empty((len(nodes), 2, points.shape[1]))
        used = _grow(self._columns, self._order, nodes, boxes, len(sizes))
        self._nodes, self._boxes, self._counts = nodes[:used].copy(), boxes[:used].copy(), counts[self._order]

    def nearest(self, queries: Floats, strata: Ints, *, k: int, within: float = np.inf, jobs: int = 1) -> Neighbors:
        """The points holding each query's `k` nearest people and all that tie with the last, up to `within` away."""
        roots = np.searchsorted(self._strata, strata).clip(max=len(self._strata) - 1)
        roots[self._strata[roots] != strata] = -1
        queries = np.ascontiguousarray(queries)
        found: list[Neighbors] = []
        # A round at a time, so that too many links are refused before they are all in memory.
        for start in range(0, len(queries), _ROUND * jobs):
            firsts = range(start, min(start + _ROUND * jobs, len(queries)), _BATCH)
            tasks = [(queries[first : first + _BATCH], roots[first : first + _BATCH], k, within) for first in firsts]
            found += run_tasks(self._batch, tasks, jobs=jobs, label="Matching")
            _refuse_past_limit(sum(len(part.points) for part in found))
        return Neighbors(*(np.concatenate([getattr(part, one.name) for part in found]) for one in fields(Neighbors)))

    def _batch(self, task: tuple[Floats, Ints, int, float]) -> Neighbors:
        queries, roots, k, within = task
        tree = self._columns, self._counts, self._nodes, self._boxes, self._measured
        sizes, distance = np.zeros(len(queries), dtype=np.int64), np.full(len(queries), np.nan)
        links, first, pieces = np.empty(len(self._order) + 8 * _BATCH, dtype=np.int32), 0, []
        while first < len(queries):
            rest = slice(first, None)
            first += _search(*tree, queries[rest], roots[rest], k, float(within), links, sizes[rest], distance[rest])
            pieces.append(self._order[links[: sizes[rest].sum()]].astype(np.int32))
            _refuse_past_limit(int(sizes.sum()))
        return Neighbors(sizes, np.concatenate(pieces), distance)


def _refuse_past_limit(links: int) -> None:
    if links > MOST_LINKS:
        raise InputError(
            f"Matching would link more than {MOST_LINKS:,} pairs of distinct profiles, which is its limit. "
            "Ask for fewer neighbors, or drop a predictor with very many categories.",
            option="neighbors",
        )


@compiled(fastmath={"reassoc", "nsz", "contract"})
def _grow(columns: Floats, order: Ints, nodes: Ints, boxes: Floats, used: int) -> int:
    """Split each node at the mean of its most variable coordinate, which parts the two sides of a yes/no cleanly."""
    node = 0
    while node < used:
        first, end = nodes[node, 0], nodes[node, 1]
        axis, most, cut = 0, 0.0, 0.0
        for column in range(len(columns)):
            values = columns[column, first:end]
            low, high, total, squares = values[0], values[0], 0.0, 0.0
            for point in range(len(values)):
                gap = values[point] - values[0]
                low, high = min(low, values[point]), max(high, values[point])
                total, squares = total + gap, squares + gap * gap
            boxes[node, 0, column], boxes[node, 1, column] = low, high
            spread = squares - total * total / len(values)
            if spread > most:
                axis, most, cut = column, spread, values[0] + total / len(values)
        if end - first > _LEAF and most > 0:
            middle = first
            for point in range(first, end):
                if columns[axis, point] <= cut and columns[axis, point] < boxes[node, 1, axis]:
                    for column in range(len(columns)):
                        columns[column, point], columns[column, middle] = (
                            columns[column, middle],
                            columns[column, point],
                        )
                    order[point], order[middle] = order[middle], order[point]
                    middle += 1
            if middle > first:
                nodes[node, 2] = used
                nodes[used, 0], nodes[used, 1], nodes[used + 1, 0], nodes[used + 1, 1] = first, middle, middle, end
                used += 2
        node += 1
    return used


@compiled(inline="always")
def _to_box(boxes: Floats, node: int, queries: Floats, query: int, measured: int) -> float:
    """The least squared distance to a node's box; infinite if the whole box breaks a caliper."""
    total = 0.0
    for column in range(measured):
        at = queries[query, column]
        gap = at - min(max(at, boxes[node, 0, column]), boxes[node, 1, column])
        total += gap * gap
    for column in range(measured, queries.shape[1]):
        at = queries[query, column]
        if max(boxes[node, 0, column] - at, at - boxes[node, 1, column]) > 1 + TIE:
            total = np.inf
    return total


@compiled(inline="always")
def _to_points(columns: Floats, first: int, size: int, queries: Floats, query: int, measured: int, out: Floats) -> None:
    """Squared distances to a leaf's points; infinite for those that break a caliper."""
    start = np.uint64(first)  # An unsigned index needs no test for wrapping, which would stop vectorization.
    for point in range(size):
        out[point] = 0.0
    for column in range(measured):
        at = queries[query, column]
        for point in range(size):
            gap = columns[column, start + np.uint64(point)] - at
            out[point] += gap * gap
    for column in range(measured, len(columns)):
        for point in range(size):
            if abs(columns[column, first + point] - queries[query, column]) > 1 + TIE:
                out[point] = np.inf


@compiled(fastmath={"reassoc", "nsz", "contract", "nnan"})
def _search(
    columns: Floats,
    counts: Ints,
    nodes: Ints,
    boxes: Floats,
    measured: int,
    queries: Floats,
    roots: Ints,
    k: int,
    within: float,
    links: NDArray[np.int32],
    sizes: Ints,
    distance: Floats,
) -> int:
    """Answer queries until `links` might overflow, and return how many were answered."""
    points = len(counts)
    waiting, bounds = np.empty(len(nodes) + 1, dtype=np.int64), np.empty(len(nodes) + 1)
    in_leaf, seen, best = np.empty(points), np.empty(points), np.empty(k)
    written = 0
    for query in range(len(queries)):
        if written + points > len(links):
            return query
        reach = min((within + TIE) ** 2, 1e300)  # Finite, so that a broken caliper is always out of reach.
        for rank in range(k):
            best[rank] = np.inf
        waiting[0], bounds[0] = roots[query], 0.0
        depth, candidates = int(roots[query] >= 0), 0
        while depth:
            depth -= 1
            if bounds[depth] > reach:
                continue
            node = waiting[depth]
            child = nodes[node, 2]
            if child:
                left = _to_box(boxes, child, queries, query, measured)
                right = _to_box(boxes, child + 1, queries, query, measured)
                waiting[depth], bounds[depth] = child + (left <= right), max(left, right)
                waiting[depth + 1], bounds[depth + 1] = child + (left > right), min(left, right)
                depth += 2
                continue
            first, size = nodes[node, 0], nodes[node, 1] - nodes[node, 0]
            _to_points(columns, first, size, queries, query, measured, in_leaf)
            for point in range(size):
                squared = in_leaf[point]
                if squared > reach:
                    continue
                links[written + candidates], seen[candidates] = first + point, squared
                candidates += 1
                if squared < best[k - 1]:
                    # The point enters the k best once for each person that it stands for.
                    rank, copies = k - 1, counts[first + point]
                    while rank >= 0 and best[rank] > squared:
                        best[rank] = max(squared, best[rank - copies]) if rank >= copies else squared
                        rank -= 1
                    reach = min(reach, (np.sqrt(best[k - 1]) + TIE) ** 2)
        kept, farthest = 0, 0.0
        for candidate in range(candidates):
            if seen[candidate] <= reach:
                links[written + kept], farthest = links[written + candidate], max(farthest, seen[candidate])
                kept += 1
        sizes[query] = kept
        if kept:
            distance[query] = np.sqrt(farthest)
        written += kept
    return len(queries)

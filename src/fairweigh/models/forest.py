"""A random forest for a yes/no outcome that works on distinct rows and their counts.

Administrative data repeat a few thousand profiles, and a study of drift fits hundreds of forests. Library forests
visit every row and sort at every node; this one visits every profile and fills a small histogram.
"""

import numpy as np

from fairweigh.compiled import compiled

TREES = 100
LEAF = 20
BINS = 64


def forest_risks(
    x: np.ndarray,
    trials: np.ndarray,
    events: np.ndarray,
    wanted: np.ndarray,
    *,
    seed: int | np.random.SeedSequence,
    trees: int = TREES,
    leaf: int = LEAF,
) -> np.ndarray:
    """Fit a probability forest (Breiman, 2001; Malley and others, 2012) and give the risk of each `wanted` row.

    Each tree takes a Poisson bootstrap of the people and splits by Gini impurity on the best of sqrt(columns) random
    columns. A column with more than `BINS` distinct values is cut at quantiles of the training rows.

    Parameters
    ----------
    trials, events
        How many people each row of `x` stands for, and how many of them had the outcome. Weights may be fractions.
    leaf
        The fewest people in a leaf.
    """
    used = trials > 0
    x, trials, events = x[used], trials[used].astype(float), events[used].astype(float)
    if not x.shape[1]:
        return np.full(len(wanted), events.sum() / trials.sum())
    cuts = [_cuts(column, trials) for column in x.T]
    training, queries = (
        np.array([np.searchsorted(cut, column) for cut, column in zip(cuts, rows.T, strict=True)], dtype=np.uint8)
        for rows in (x, wanted)
    )
    sizes = np.array([len(cut) + 1 for cut in cuts])
    start = int(np.random.default_rng(seed).integers(2**31))
    return _forest(training, sizes, np.maximum(trials - events, 0), events, queries, trees, float(leaf), start) / trees


def _cuts(column: np.ndarray, trials: np.ndarray) -> np.ndarray:
    values, level = np.unique(column, return_inverse=True)
    middles = (values[1:] + values[:-1]) / 2
    if len(values) <= BINS:
        return middles
    shares = np.bincount(level, trials).cumsum() / trials.sum()
    return middles[np.unique(np.searchsorted(shares, np.arange(1, BINS) / BINS).clip(max=len(middles) - 1))]


@compiled()
def _forest(
    bins: np.ndarray,
    sizes: np.ndarray,
    misses: np.ndarray,
    hits: np.ndarray,
    queries: np.ndarray,
    trees: int,
    leaf: float,
    seed: int,
) -> np.ndarray:
    """The sum over trees of each query's leaf rate. Queries go down a tree as it grows, so no tree is stored."""
    np.random.seed(seed)  # noqa: NPY002 (Numba's own generator, one for each thread)
    width, rows = bins.shape
    sums = np.zeros(queries.shape[1])
    asked, members = np.arange(len(sums)).astype(np.uint32), np.empty(rows, dtype=np.uint32)
    drawn = np.empty(rows, dtype=np.uint64)  # People in the low half and events in the high, so one sum counts both.
    columns, histogram = np.arange(width), np.empty(BINS, dtype=np.uint64)
    waiting = np.empty((rows + 1, 4), dtype=np.int64)
    overall = hits.sum() / (hits.sum() + misses.sum())
    for _ in range(trees):
        count = 0
        for row in range(rows):
            events = np.random.poisson(hits[row])  # noqa: NPY002
            drawn[row] = (events << 32) + events + np.random.poisson(misses[row])  # noqa: NPY002
            members[count] = row
            count += drawn[row] > 0
        waiting[0, 0], waiting[0, 1], waiting[0, 2], waiting[0, 3] = 0, count, 0, len(sums)
        depth = 1
        while depth:
            depth -= 1
            first, end, first_query, end_query = waiting[depth]
            inside, passing = members[first:end], asked[first_query:end_query]
            column, cut, rate = _best_split(bins, sizes, drawn, inside, columns, histogram, leaf)
            if column < 0:
                for query in passing:
                    sums[query] += rate if end > first else overall
                continue
            middle = first + _partition(inside, bins[column], cut)
            middle_query = first_query + _partition(passing, queries[column], cut)
            for side in range(2):
                waiting[depth, 0], waiting[depth, 1] = (middle, end) if side else (first, middle)
                waiting[depth, 2], waiting[depth, 3] = (
                    (middle_query, end_query) if side else (first_query, middle_query)
                )
                depth += 1
    return sums


@compiled()
def _best_split(
    bins: np.ndarray,
    sizes: np.ndarray,
    drawn: np.ndarray,
    inside: np.ndarray,
    columns: np.ndarray,
    histogram: np.ndarray,
    leaf: float,
) -> tuple[int, int, float]:
    """The column (-1 for none), the last bin that goes left, and the node's rate."""
    total = np.uint64(0)
    for row in inside:
        total += drawn[row]
    people, events = _unpack(total)
    best, best_column, best_cut = -1.0, -1, 0
    if people < 2 * leaf or events == 0 or events == people or len(inside) < 2:
        return best_column, best_cut, events / people
    varied = False
    for tried in range(len(columns)):
        if varied and (tried + 1) ** 2 > len(columns):
            break
        pick = tried + int(np.random.random() * (len(columns) - tried))  # noqa: NPY002
        columns[tried], columns[pick] = columns[pick], columns[tried]
        column = columns[tried]
        _fill(histogram, bins[column], sizes[column], drawn, inside, total)
        left = np.uint64(0)
        for cut in range(sizes[column] - 1):
            left += histogram[cut]
            people_left, events_left = _unpack(left)
            varied |= 0 < people_left < people
            if leaf <= people_left <= people - leaf:
                purity = events_left**2 / people_left + (events - events_left) ** 2 / (people - people_left)
                if purity > best:
                    best, best_column, best_cut = purity, column, cut
    return best_column, best_cut, events / people


@compiled(inline="always")
def _fill(
    histogram: np.ndarray, bins: np.ndarray, size: int, drawn: np.ndarray, inside: np.ndarray, total: np.uint64
) -> None:
    if size == 2:  # A yes/no column needs one running sum, which is much faster than adding to the same two cells.
        right = np.uint64(0)
        for row in inside:
            right += drawn[row] * bins[row]
        histogram[0] = total - right
        return
    for cell in range(size):
        histogram[cell] = 0
    for row in inside:
        histogram[bins[row]] += drawn[row]


@compiled(inline="always")
def _unpack(packed: np.uint64) -> tuple[float, float]:
    return float(np.uint32(packed)), float(np.uint32(packed >> np.uint64(32)))


@compiled()
def _partition(rows: np.ndarray, bins: np.ndarray, cut: int) -> int:
    """Move the rows that go left to the front, with no branch to mispredict, and count them."""
    left = np.uint64(0)
    for place in range(len(rows)):
        row = rows[place]
        rows[place], rows[left] = rows[left], row
        left += np.uint64(bins[row] <= cut)
    return np.int64(left)  # type: ignore[return-value]

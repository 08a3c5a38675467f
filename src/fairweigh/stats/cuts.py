"""Cut points that divide numbers into groups. A value at or above a cut is in the higher group; ties stay together."""

import numpy as np
from numpy.typing import ArrayLike

MOST_BINS = 1000


def cuts_by_size(values: np.ndarray, sizes: ArrayLike) -> np.ndarray:
    """Cuts whose groups are as near these relative sizes as ties allow. Ties may leave fewer groups."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return np.zeros(0)
    wanted = np.cumsum(sizes)[:-1] / np.sum(sizes) * len(values)
    gaps = np.unique([np.argmin(abs(counts.cumsum()[:-1] - size)) for size in wanted]).astype(int)
    return (distinct[gaps] + distinct[gaps + 1]) / 2


def cuts_by_k_means(values: np.ndarray, groups: int) -> np.ndarray:
    """The midpoints between the centers of k-means clusters, found by dynamic programming and so without a seed.

    It is exact up to 1,000 distinct values (Fisher, 1958). With more, it works on bins, then takes Lloyd's steps.
    """
    distinct, counts = np.unique(values, return_counts=True)
    sizes, sums = np.append(0, counts.cumsum()), np.append(0, (counts * distinct).cumsum())
    edges = np.arange(len(distinct) + 1)
    if len(distinct) > MOST_BINS:
        by_value = np.searchsorted(distinct, np.linspace(distinct[0], distinct[-1], MOST_BINS // 2))
        edges = np.union1d(np.linspace(0, len(distinct), MOST_BINS // 2).astype(int), by_value)
    # Minimizing squares within clusters is maximizing each one's squared sum over its size. [start, end] of a cluster:
    size, total = sizes[edges] - sizes[edges, None], sums[edges] - sums[edges, None]
    gains = np.where(size > 0, total**2 / np.maximum(size, 1), -np.inf)
    best, starts = gains[0], []
    for _ in range(min(groups, len(edges) - 1) - 1):
        options = best[:, None] + gains
        best = options.max(axis=0)
        starts.append(options.argmax(axis=0))
    chosen = [len(edges) - 1]
    for start in reversed(starts):
        chosen.insert(0, start[chosen[0]])
    bounds = edges[[0, *chosen]]
    for _ in range(200):
        centers = np.diff(sums[bounds]) / np.diff(sizes[bounds])
        cuts = (centers[1:] + centers[:-1]) / 2
        before, bounds = bounds, np.unique([0, *np.searchsorted(distinct, cuts), len(distinct)])
        if np.array_equal(before, bounds):
            break
    return cuts

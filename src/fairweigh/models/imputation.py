"""Filling blanks from the nearest training rows, in time that grows in step with the rows."""

import numpy as np

MOST_DONORS = 3_000
_BLOCK = 128  # Rows filled at once, so that their distances to every donor stay in the processor's cache.
_TIE = 1e-9


class NeighborImputer:
    """k-nearest-neighbor imputation (Troyanskaya and others, 2001), learned from training rows alone.

    A blank becomes the mean of its column over the `k` nearest training rows that have a value there, with every row
    that ties for last place. Distance is the mean squared difference over the columns that both rows have. Columns of
    0 and 1 count as they are, and others in units of two standard deviations, which puts the two kinds on one footing.

    Trees cannot prune a search in dozens of dimensions, or among rows that lack different columns. The work is bounded
    another way: beyond `MOST_DONORS` distinct training rows, a seeded sample of that many serves as donors.

    Parameters
    ----------
    training
        Rows by columns, with NaN for blanks.
    counts
        How many people each training row stands for.
    """

    def __init__(self, training: np.ndarray, counts: np.ndarray | None = None, *, k: int = 5, seed: int = 0) -> None:
        counts = np.ones(len(training)) if counts is None else np.asarray(counts, dtype=float)
        known = ~np.isnan(training)
        totals = np.maximum(counts @ known, 1e-300)
        self.k = k
        self.means = counts @ np.where(known, training, 0.0) / totals
        spread = np.sqrt(counts @ np.where(known, training - self.means, 0.0) ** 2 / totals)
        yes_no = ((training == 0) | (training == 1) | ~known).all(axis=0)
        self.scales = np.where(yes_no | (spread <= 1e-12 * np.abs(self.means)), 1.0, 2 * spread)
        if len(training) > MOST_DONORS:
            chosen = np.random.default_rng(seed).choice(len(training), MOST_DONORS, replace=False)
            training, counts, known = training[chosen], counts[chosen], known[chosen]
        self._counts = counts
        self._known = known.astype(float)
        self._values = np.where(known, training, 0.0)
        scaled = np.where(known, (training - self.means) / self.scales, 0.0)
        # Columns that are blank in the same donors, such as the levels of one category, share their neighbors.
        _, first, self._twins = np.unique(np.packbits(known, axis=0).T, axis=0, return_index=True, return_inverse=True)
        self._by_twin = np.eye(len(first))[self._twins]
        self._twins_known = self._known[:, first].T
        self._expanded = np.vstack([self._twins_known, -2 * scaled.T, scaled.T**2])

    def fill(self, rows: np.ndarray) -> np.ndarray:
        """A copy of the rows with no blanks. A row's answer does not depend on the rows that come with it."""
        filled = np.array(rows, dtype=float)
        incomplete = np.flatnonzero(np.isnan(filled).any(axis=1))
        for first in range(0, len(incomplete), _BLOCK):
            block = incomplete[first : first + _BLOCK]
            filled[block] = self._fill_block(filled[block])
        return filled

    def _fill_block(self, rows: np.ndarray) -> np.ndarray:
        blank = np.isnan(rows)
        known = 1.0 - blank
        scaled = np.where(blank, 0.0, (rows - self.means) / self.scales)
        shared = known @ self._by_twin @ self._twins_known
        distances = np.hstack([scaled**2 @ self._by_twin, scaled, known]) @ self._expanded
        distances /= np.maximum(shared, 1)
        distances[shared == 0] = np.inf
        for twin in np.unique(self._twins[blank.any(axis=0)]):
            columns = np.flatnonzero(self._twins == twin)
            takers = np.flatnonzero(blank[:, columns].any(axis=1))
            cells = np.ix_(takers, columns)
            rows[cells] = np.where(blank[cells], self._neighbors_mean(distances[takers], columns), rows[cells])
        return rows

    def _neighbors_mean(self, distances: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Each row's neighbors' mean of these columns, or the training mean where it has no neighbor."""
        distances += np.where(self._known[:, columns[0]], 0.0, np.inf)
        k = min(self.k, distances.shape[1])
        nearest = np.argpartition(distances, k - 1, axis=1)[:, :k]
        closest = np.take_along_axis(distances, nearest, axis=1)
        # A donor stands for several people, so the kth person may come before the kth donor.
        people = ((closest[:, None, :] <= closest[:, :, None]) * self._counts[nearest][:, None, :]).sum(axis=2)
        reach = np.where(people >= self.k, closest, np.inf).min(axis=1, keepdims=True)
        weights = (distances <= np.minimum(reach + _TIE, 1e300)) * self._counts
        totals = weights.sum(axis=1, keepdims=True)
        means = weights @ self._values[:, columns] / np.maximum(totals, 1e-300)
        return np.where(totals > 0, means, self.means[columns])

"""The mixture's likelihood with each person's component summed out: exactly, and as a quick surrogate."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from fairweigh.models.probit import kernels, mixture_kernels
from fairweigh.models.probit.mixture_kernels import GRID
from fairweigh.models.probit.panel import PRIOR_VARIANCE, Panel
from fairweigh.models.probit.separation import Separation
from fairweigh.stats.patterns import distinct_rows

KEPT_WHOLE = 96  # People whose histories say most about the mixture enter the surrogate exactly.
DIRECTIONS = 32  # Of the quadratic that stands for everyone else.
BLOCK_PEOPLE = 4096


@dataclass(frozen=True)
class Surrogate:
    """A likelihood of the mixture that costs the same whatever the number of people, and the slopes' law given it.

    A person's likelihood is linear in the mixture's masses on a grid. The slopes, integrated out here, are normal
    with mean `slope_center + masses @ slope_shift` and covariance `slope_root @ slope_root.T`.
    """

    basis: np.ndarray
    targets: np.ndarray
    slope_center: np.ndarray
    slope_shift: np.ndarray
    slope_root: np.ndarray

    def __call__(self, masses: np.ndarray) -> float:
        return mixture_kernels.surrogate(masses, self.basis, self.targets, np.empty(self.basis.shape[1], np.float32))

    def slopes(self, masses: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return self.slope_center + masses @ self.slope_shift + self.slope_root @ scores


class MixtureLikelihood:
    """People with the same rows are counted once, and so is each distinct row."""

    def __init__(self, panel: Panel, separation: Separation) -> None:
        self.separation = separation
        design, self.signs, pattern = panel.patterns()
        self.x = np.ascontiguousarray(design[:, 1:])
        histories, counts = [], []
        for size in np.unique(panel.sizes):
            first, last = panel.starts[np.searchsorted(panel.sizes, [size, size + 1])]
            rows = pattern[first:last].reshape(-1, size)
            distinct = distinct_rows(np.sort(rows, axis=1))
            histories.append(rows[distinct.first])
            counts.append(distinct.counts)
        self.pattern, self.counts = np.concatenate(histories, axis=None), np.concatenate(counts).astype(float)
        sizes = np.concatenate([np.full(len(rows), rows.shape[1]) for rows in histories])
        self.starts = np.concatenate([[0], np.cumsum(sizes)])

    def __call__(self, slopes: np.ndarray, atoms: np.ndarray, log_weights: np.ndarray) -> float:
        live = np.flatnonzero(log_weights > -30)
        lanes = np.resize(live, -(-len(live) // 32) * 32)
        padded = np.where(np.arange(len(lanes)) < len(live), log_weights[lanes], -1e30).astype(np.float32)
        table = self._table(self.x @ slopes.astype(np.float32), self.signs, atoms[lanes])
        return kernels.mixture_log_likelihood(table, self.pattern, self.starts, self.counts, padded)

    @staticmethod
    def _table(index: np.ndarray, signs: np.ndarray, atoms: np.ndarray) -> np.ndarray:
        table = np.empty((len(index), len(atoms)), np.float32)
        kernels.tabulate_log_cdf(index, signs, atoms.astype(np.float32), table)
        return table

    def _scores(self, slopes: np.ndarray, masses: np.ndarray, first: int) -> np.ndarray:
        """For a block of people, the gradients of their log likelihoods in the slopes and then the grid's masses."""
        starts = self.starts[first : first + BLOCK_PEOPLE + 1]
        used, pattern = np.unique(self.pattern[starts[0] : starts[-1]], return_inverse=True)
        x, signs, starts = self.x[used], self.signs[used], starts - starts[0]
        coefficients = self.separation(np.append(0, slopes))[0].astype(np.float32)
        index = coefficients[0] + x @ coefficients[1:]
        x[:, self.separation.columns - 1] = 0  # These move no row whose outcome is in doubt.
        table = self._table(index, signs, GRID)
        ratios = csr_array((np.ones(len(pattern), np.float32), pattern, starts)) @ table
        ratios = np.exp(np.maximum(ratios - ratios.max(axis=1, keepdims=True), -60))
        ratios /= (ratios @ masses.astype(np.float32))[:, None]
        mills = np.exp(np.maximum(-((index[:, None] + GRID.astype(np.float32)) ** 2) / 2 - table, -25))
        mills *= (masses / np.sqrt(2 * np.pi)).astype(np.float32)
        by_row = np.einsum("ij,ij->i", mills[pattern], np.repeat(ratios, np.diff(starts), axis=0)) * signs[pattern]
        return np.hstack([csr_array((by_row, pattern, starts)) @ x, ratios - 1], dtype=float)

    def surrogate(
        self, slopes: np.ndarray, masses: np.ndarray, influence: np.ndarray, slope_root: np.ndarray
    ) -> Surrogate:
        """Expand the log likelihood to second order around these slopes and positive masses on the grid.

        The curvature is the outer product of people's gradients, which is exact for the masses. `influence` is a
        root of the masses' covariance: the people whose likelihoods it moves most are kept whole.
        """
        terms = len(slopes)
        gradient, curvature = np.zeros(terms + len(GRID)), np.zeros((terms + len(GRID),) * 2)
        heavy = np.empty((0, terms + len(GRID)))
        for first in range(0, len(self.counts), BLOCK_PEOPLE):
            scores, counts = self._scores(slopes, masses, first), self.counts[first : first + BLOCK_PEOPLE]
            gradient += counts @ scores
            scaled = scores * np.sqrt(counts)[:, None]
            curvature += scaled.T @ scaled
            few = np.flatnonzero(counts <= 4)
            heavy = np.vstack([heavy, scores[np.repeat(few, counts[few].astype(int))]])
            heavy = heavy[np.argsort(-((heavy[:, terms:] @ influence) ** 2).sum(axis=1))[:KEPT_WHOLE]]
        gradient[terms:] -= heavy[:, terms:].sum(axis=0)
        curvature[terms:] -= heavy[:, terms:].T @ heavy
        curvature[:terms, terms:] = curvature[terms:, :terms].T
        covariance = np.linalg.inv(curvature[:terms, :terms] + np.eye(terms) / PRIOR_VARIANCE)
        pull, shift = covariance @ (gradient[:terms] - slopes / PRIOR_VARIANCE), -curvature[terms:, :terms] @ covariance
        pull[self.separation.columns - 1] = 0
        sizes, axes = np.linalg.eigh(curvature[terms:, terms:] + shift @ curvature[:terms, terms:])
        roots, axes = np.sqrt(np.maximum(sizes[-DIRECTIONS:], 1e-3)), axes[:, -DIRECTIONS:]
        targets = (gradient[terms:] - curvature[terms:, :terms] @ pull) @ axes / roots + masses @ axes * roots
        basis = np.hstack([axes * roots, heavy[:, terms:].T + 1]).astype(np.float32, order="C")
        return Surrogate(basis, targets, slopes + pull - masses @ shift, shift, slope_root)

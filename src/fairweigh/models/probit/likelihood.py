"""The likelihood with each person's normal effect integrated out."""

from itertools import pairwise

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from fairweigh.models.probit import kernels
from fairweigh.models.probit.panel import Panel

LANES = 32  # Sets of parameters evaluated in one pass over the rows.
BLOCK_ROWS = 2048  # Keeps a block's linear predictors in cache.


class Likelihood:
    """Adaptive Gauss-Hermite quadrature with `nodes` points a person (Liu and Pierce, 1994).

    `weights` says how many people each person stands for.
    """

    def __init__(self, panel: Panel, nodes: int, weights: np.ndarray | None = None) -> None:
        self.panel = panel
        people = len(panel.sizes)
        self.weights = np.ones(people, np.float32) if weights is None else weights.astype(np.float32)
        places, masses = hermegauss(nodes)
        self._rule = places.astype(np.float32), (np.log(masses / masses.sum()) + places**2 / 2).astype(np.float32)
        self._singles = int(np.searchsorted(panel.sizes, 2))
        cuts = np.searchsorted(panel.starts, np.arange(0, len(panel.signs), BLOCK_ROWS))
        self._blocks = list(pairwise(np.unique([*cuts, self._singles, people])))

    def __call__(self, coefficients: np.ndarray, tau: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log likelihood at each of several points, and its gradient in the coefficients and then tau."""
        padded = np.resize(
            np.column_stack([coefficients, tau]), (-(-len(tau) // LANES), LANES, coefficients.shape[1] + 1)
        )
        answers = np.concatenate([self._pass(np.ascontiguousarray(lanes.T, np.float32)) for lanes in padded])
        return answers[: len(tau), 0], answers[: len(tau), 1:]

    def _pass(self, lanes: np.ndarray) -> np.ndarray:
        coefficients, tau = lanes[:-1], lanes[-1]
        totals, slopes = np.zeros((2, LANES)), np.zeros(coefficients.shape)
        for first, last in self._blocks:
            starts, weights = self.panel.starts[first : last + 1], self.weights[first:last]
            design, signs = self.panel.design[starts[0] : starts[-1]], self.panel.signs[starts[0] : starts[-1]]
            index = design @ coefficients
            if last <= self._singles:
                kernels.add_singles(index, signs, weights, tau, totals)
            else:
                kernels.add_repeaters(index, signs, starts - starts[0], weights, tau, *self._rule, totals)
            slopes += design.T @ index
        return np.column_stack([totals[0], slopes.T, totals[1]])

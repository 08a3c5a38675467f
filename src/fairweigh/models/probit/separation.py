"""Coordinates for slopes that the data bound on one side only, such as that of a rare category with no events.

Such a slope's posterior is half of its prior, cut off by a wall that can be hundreds of times steeper than the prior.
No sampler with one step size moves well there. As a function of a normal score it is nearly standard normal.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from fairweigh.models.probit.panel import PRIOR_VARIANCE, Panel


@dataclass(frozen=True)
class Separation:
    """The separated `columns`, each one's `usual` value, the `side` that its slope is free on, and its wall's width."""

    columns: np.ndarray
    usual: np.ndarray
    side: np.ndarray
    wall: np.ndarray

    @classmethod
    def find(cls, panel: Panel) -> "Separation":
        """Columns in which every departure from the usual value points the same way as the outcome, or the other."""
        usual = np.quantile(panel.design[:: len(panel.signs) // 2000 + 1], 0.5, axis=0, method="lower")
        columns, low, high = np.arange(1, len(usual)), np.zeros(len(usual) - 1), np.zeros(len(usual) - 1)
        for first in range(0, len(panel.signs), 8192):
            rows = slice(first, first + 8192)
            agreement = (panel.design[rows, columns] - usual[columns]) * panel.signs[rows, None]
            low, high = np.minimum(low, agreement.min(axis=0)), np.maximum(high, agreement.max(axis=0))
            columns, low, high = (values[low * high == 0] for values in (columns, low, high))
        steep = high - low > 1  # A gentler wall needs no help.
        columns, reach = columns[steep], (low + high)[steep]
        return cls(columns, usual[columns].astype(float), np.sign(reach), 1 / abs(reach))

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The coefficients at these points, each separated slope's derivative, and that of the derivative's log.

        The intercept moves with a separated slope, so that rows with the usual value are not affected.
        """
        if not len(self.columns):
            return points, points[..., :0], points[..., :0]
        scores = np.clip(points[..., self.columns], -1e3, 1e3)
        half = -ndtri_exp(log_ndtr(-scores) - np.log(2))  # The half-normal quantile.
        rise = np.exp((half**2 - scores**2) / 2) / 2
        slopes = self.side * (np.sqrt(PRIOR_VARIANCE) * half + self.wall * scores)
        stretch = np.sqrt(PRIOR_VARIANCE) * rise + self.wall
        coefficients = points.copy()
        coefficients[..., self.columns] = slopes
        coefficients[..., 0] -= slopes @ self.usual
        return coefficients, self.side * stretch, np.sqrt(PRIOR_VARIANCE) * rise * (half * rise - scores) / stretch

"""How alike two groups are, before and after weighting."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def pooled_sd(first: Floats, second: Floats) -> Floats:
    """Each column's root mean variance in two groups; p(1 - p) for a 0/1 column (Austin, 2009).

    Take it once, before adjustment, so that a change in a standardized difference is a change in the means.
    """
    yes_no = ((first == 0) | (first == 1)).all(axis=0) & ((second == 0) | (second == 1)).all(axis=0)
    variances = [
        group.var(axis=0) * np.where(yes_no, 1, len(group) / max(len(group) - 1, 1)) for group in (first, second)
    ]
    return np.sqrt((variances[0] + variances[1]) / 2)


def effective_size(weights: Floats) -> float:
    """The number of equally weighted people that would give a mean as precise (Kish, 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def weighted_quantiles(ascending: Floats, weights: Floats, shares: Floats) -> Floats:
    """The least values at or below which these shares of the weight lie. The values come sorted."""
    running = np.cumsum(weights)
    return ascending[np.searchsorted(running, shares * running[-1] * (1 - 1e-12)).clip(max=len(ascending) - 1)]


def largest_gap(ascending: Floats, first: Floats, second: Floats) -> float:
    """The Kolmogorov-Smirnov distance between two weightings of the same sorted values."""
    gaps = np.cumsum(first / first.sum() - second / second.sum())
    return float(np.abs(gaps[:-1][np.diff(ascending) > 0]).max(initial=0.0))

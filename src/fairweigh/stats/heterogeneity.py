"""Whether independent estimates of one quantity differ by more than chance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc


@dataclass(frozen=True)
class Heterogeneity:
    """`i_squared` is the share of the estimates' variation that chance does not explain."""

    q: float
    p: float
    i_squared: float


def heterogeneity(estimates: np.ndarray, errors: np.ndarray) -> Heterogeneity:
    """Cochran's (1954) Q and Higgins and Thompson's (2002) I², from two or more estimates and standard errors."""
    weights, freedom = errors**-2.0, len(estimates) - 1
    q = float(weights @ (estimates - np.average(estimates, weights=weights)) ** 2)
    return Heterogeneity(q, float(chdtrc(freedom, q)), 1 - freedom / q if q > freedom else 0.0)

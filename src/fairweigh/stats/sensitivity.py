"""How far self-selection on something unrecorded could move an adjusted mean.

The marginal sensitivity model (Tan, 2006) lets the odds of joining differ by up to a factor `strength` from what the
recorded predictors imply. The bounds are those of Dorn and Guo (2023), given a model of the outcome.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Shift = Callable[[float], float]

STRONGEST = 1_000.0


def rate_shift(risks: Floats) -> Shift:
    """The most that the mean of these risks could rise, as a function of strength. For a fall, pass `1 - risks`."""
    risks = np.sort(risks)
    running = np.append(0.0, np.cumsum(risks))

    def shift(strength: float) -> float:
        # A risk r can rise to the lesser of r * strength and 1 - (1 - r) / strength; the first is less for low risks.
        low = int(np.searchsorted(risks, 1 / (1 + strength)))
        rest = len(risks) - low - (running[-1] - running[low])
        return float(running[low] * (strength - 1) + rest * (1 - 1 / strength)) / len(risks)

    return shift


def mean_shift(residuals: Floats, weights: Floats) -> Shift:
    """The most that a mean could rise, from donors' weighted residuals. For a fall, pass `-residuals`.

    The worst case multiplies the weight of the top `1 / (1 + strength)` of residuals by `strength` and divides the
    rest by it. It is exact when residuals have one distribution for everyone, and otherwise errs toward wider bounds.
    """
    order = np.argsort(-residuals, kind="stable")
    shares = weights[order] / weights.sum()
    centered = residuals[order] - shares @ residuals[order]
    top_share, top_total = np.append(0.0, np.cumsum(shares)), np.append(0.0, np.cumsum(shares * centered))
    return lambda strength: float((strength - 1 / strength) * np.interp(1 / (1 + strength), top_share, top_total))


def tipping_strength(shift: Shift, gap: float) -> float | None:
    """The least strength whose shift closes `gap`, or None if not even `STRONGEST` does."""
    if gap <= 0:
        return 1.0
    if shift(STRONGEST) < gap:
        return None
    from scipy.optimize import brentq

    return float(brentq(lambda strength: shift(strength) - gap, 1.0, STRONGEST, xtol=1e-10))

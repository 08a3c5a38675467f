"""Intervals and p-values. Undefined is NaN here, and null once it reaches a table."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtr, ndtri


@dataclass(frozen=True)
class Interval:
    """Estimates with their limits, as arrays of one shape."""

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def columns(self) -> dict[str, np.ndarray]:
        """As the `estimate`, `low` and `high` of a table."""
        return {name: np.atleast_1d(getattr(self, name)) for name in ("estimate", "low", "high")}

    def row(self) -> dict[str, float]:
        """A single interval as part of a table's row."""
        return {name: float(values[0]) for name, values in self.columns().items()}


def critical_z(level: float) -> float:
    """The standard normal quantile for a two-sided interval."""
    return NormalDist().inv_cdf((1 + level) / 2)


def normal_interval(
    estimate: ArrayLike, se: ArrayLike, *, level: float, within: tuple[float, float] = (-np.inf, np.inf)
) -> Interval:
    """The estimate plus and minus z standard errors, kept `within` its possible range."""
    center, reach = np.asarray(estimate, float), critical_z(level) * np.asarray(se, float)
    return Interval(center, np.clip(center - reach, *within), np.clip(center + reach, *within))


@np.errstate(divide="ignore", invalid="ignore")
def wilson_interval(events: ArrayLike, trials: ArrayLike, *, level: float) -> Interval:
    """Interval for a proportion; NaN where there are no trials (Wilson, 1927)."""
    n, z = np.asarray(trials, float), critical_z(level)
    share = np.asarray(events, float) / n
    center = (share + z**2 / (2 * n)) / (1 + z**2 / n)
    reach = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    return Interval(share, np.clip(center - reach, 0, share), np.clip(center + reach, share, 1))


def bias_corrected_interval(estimate: float, draws: np.ndarray, *, level: float) -> Interval:
    """The bias-corrected percentile interval from bootstrap draws (Efron, 1981). A tied draw counts half."""
    draws = draws[~np.isnan(draws)]
    limits = np.full(2, np.nan)
    if draws.size and np.ptp(draws) > 0:
        bias = ndtri(np.mean(draws < estimate) + np.mean(draws == estimate) / 2)
        limits = np.quantile(draws, ndtr(2 * bias + critical_z(level) * np.array([-1, 1])))
    return Interval(np.asarray(estimate), limits[0], limits[1])


def two_sided_p(z: ArrayLike) -> np.ndarray:
    """The p-value of a standard normal statistic."""
    return 2 * ndtr(-np.abs(np.asarray(z, float)))


def wald_test(estimates: np.ndarray, covariance: np.ndarray) -> tuple[float, int, float]:
    """Chi-square, degrees of freedom and p-value for the claim that all the estimates are zero."""
    if not (np.isfinite(covariance).all() and np.isfinite(estimates).all() and covariance.any()):
        return np.nan, len(estimates), np.nan
    statistic = float(estimates @ np.linalg.pinv(covariance, hermitian=True) @ estimates)
    freedom = int(np.linalg.matrix_rank(covariance, hermitian=True))
    return statistic, freedom, float(chdtrc(freedom, statistic))


def holm(p_values: ArrayLike) -> np.ndarray:
    """P-values adjusted for their number (Holm, 1979). A NaN is no test, and stays NaN."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(p.shape, np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted

"""Checks on Monte Carlo output: effective sample size, R-hat, Geweke's z and Pareto k.

Draws are shaped (chains, draws, ...), and each check returns one number for each trailing quantity. A chain that
never moved or holds a non-finite draw fails every check, where the underlying library would report a full ESS.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

FEWEST_DRAWS = 8


def effective_size(draws: ArrayLike, *, method: str = "bulk") -> np.ndarray:
    """How many independent draws the chains are worth; 0 where a chain is stuck (Vehtari et al., 2021).

    Parameters
    ----------
    draws
        Shaped (chains, draws, ...), or (draws,) for one chain of one quantity.
    method
        "bulk" (on ranks), "tail" (the 5% and 95% quantiles) or "mean" (for the Monte Carlo error of a mean).
    """
    from arviz_stats.base import array_stats

    extra = {"prob": (0.05, 0.95)} if method == "tail" else {}
    return _each(draws, lambda moving: array_stats.ess(moving, method=method, **extra), stuck=0.0)


def r_hat(draws: ArrayLike) -> np.ndarray:
    """Rank-normalized split R-hat; infinite where a chain is stuck (Vehtari et al., 2021).

    A single chain is treated as two, its first half and its second.
    """
    from arviz_stats.base import array_stats

    chains = _as_chains(draws)
    if len(chains) == 1:
        half = chains.shape[1] // 2
        chains = chains[0, : 2 * half].reshape(2, half, *chains.shape[2:])
    return _each(chains, array_stats.rhat, stuck=np.inf)


def mean_error(draws: ArrayLike) -> np.ndarray:
    """The Monte Carlo standard error of each posterior mean; infinite where a chain is stuck."""
    chains = _as_chains(draws)
    size = effective_size(chains, method="mean")
    variance = np.divide(chains.var(axis=(0, 1), ddof=1), size, out=np.full(size.shape, np.inf), where=size > 0)
    return np.sqrt(variance)


def geweke(draws: ArrayLike, *, first: float = 0.1, last: float = 0.5) -> np.ndarray:
    """z for the mean of the start of the chains against that of their end; NaN if stuck or too short (Geweke, 1992).

    Chains are pooled. The variance of each mean comes from its effective size, where R's coda fits an autoregression.
    """
    chains = _as_chains(draws)
    length = chains.shape[1]
    start, end = chains[:, : max(int(first * length), 2)], chains[:, length - max(int(last * length), 2) :]
    error = np.hypot(mean_error(start), mean_error(end))
    return np.where(np.isfinite(error), (start.mean(axis=(0, 1)) - end.mean(axis=(0, 1))) / error, np.nan)


def pareto_k(log_weights: ArrayLike) -> float:
    """The tail shape of importance weights. Above 0.7 they cannot be trusted (Vehtari et al., 2024)."""
    from arviz_stats.base import array_stats

    logs = np.asarray(log_weights, dtype=float).ravel()
    if np.isnan(logs).any() or not np.isfinite(logs.max()):
        return np.inf
    if np.ptp(logs) == 0:
        return -np.inf
    # psislw expects log likelihoods, whose negatives are the log weights of leave-one-out.
    return float(array_stats.psislw(-np.maximum(logs - logs.max(), -700))[1])


def _as_chains(draws: ArrayLike) -> np.ndarray:
    return np.atleast_2d(np.asarray(draws, dtype=float))


def _each(draws: ArrayLike, check: Callable[[np.ndarray], np.ndarray], *, stuck: float) -> np.ndarray:
    chains = _as_chains(draws)
    quantities = np.moveaxis(chains.reshape(*chains.shape[:2], -1), -1, 0)
    moving = np.isfinite(quantities).all(axis=(1, 2)) & (quantities.max(axis=2) > quantities.min(axis=2)).all(axis=1)
    answers = np.full(len(quantities), stuck)
    if moving.any() and chains.shape[1] >= FEWEST_DRAWS:
        answers[moving] = check(np.ascontiguousarray(quantities[moving]))
    return answers.reshape(chains.shape[2:])

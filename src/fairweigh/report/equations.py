"""Sums as a linear system: which hidden counts it determines, and what more to hide so that it does not.

A count is safe when some change to the hidden counts alters it and keeps every sum. A hidden count is never zero,
so no such change may lower a count of 1.
"""

import numpy as np
from scipy.sparse import csc_array, hstack
from scipy.sparse.linalg import lsmr

_ZERO = 1e-7


def determined(system: csc_array, is_one: np.ndarray) -> np.ndarray:
    """For each unknown, whether it has the same value in every solution."""
    system = _without_empty_rows(system)
    fixed = _unchangeable(system)
    if np.count_nonzero(is_one & ~fixed) > 1 and (stuck := _stuck(system, is_one) & ~fixed).any():
        fixed |= stuck
        fixed[~fixed] = _unchangeable(system[:, ~fixed])
    return fixed


def cheapest_change(system: csc_array, target: int, costs: np.ndarray, is_one: np.ndarray) -> np.ndarray:
    """Which unknowns take part in the cheapest change to `target`; none, if it cannot change.

    This is the linear program of Cox (1995), solved for one cell at a time.
    """
    from scipy.optimize import linprog

    system, size = _without_empty_rows(system), len(costs)
    for moved, still in ((target, size + target), (size + target, target)):  # Rises come first, then falls.
        bounds = np.column_stack([np.zeros(2 * size), np.append(np.full(size, np.inf), np.where(is_one, 0, np.inf))])
        if bounds[moved, 1]:
            bounds[moved], bounds[still] = 1, 0
            best = linprog(
                np.tile(costs, 2), A_eq=hstack([system, -system]), b_eq=np.zeros(system.shape[0]), bounds=bounds
            )
            if best.success:
                return np.abs(best.x[:size] - best.x[size:]) > _ZERO
    return np.zeros(size, bool)


def _without_empty_rows(system: csc_array) -> csc_array:
    return system[np.unique(system.indices)]


def _unchangeable(system: csc_array) -> np.ndarray:
    """The part of a random vector that the sums cannot see is zero exactly at the determined unknowns."""
    probe = np.random.default_rng(0).normal(size=system.shape[1])
    if not system.nnz:
        return np.zeros(len(probe), bool)
    return np.abs(probe - lsmr(system, system @ probe, atol=1e-13, btol=1e-13, maxiter=20 * len(probe))[0]) < _ZERO


def _stuck(system: csc_array, is_one: np.ndarray) -> np.ndarray:
    """The counts of 1 that no change can raise without lowering another."""
    from scipy.optimize import linprog

    # Each one's rise is in two parts, of which only the second, at most 1, is rewarded.
    size, ones = len(is_one), int(is_one.sum())
    lowest = np.append(np.where(is_one, 0, -np.inf), np.zeros(ones))
    bounds = np.column_stack([lowest, np.append(np.full(size, np.inf), np.ones(ones))])
    reward = np.append(np.zeros(size), -np.ones(ones))
    best = linprog(reward, A_eq=hstack([system, system[:, is_one]]), b_eq=np.zeros(system.shape[0]), bounds=bounds)
    stuck = is_one.copy()
    stuck[is_one] = best.x[size:] < 0.5
    return stuck

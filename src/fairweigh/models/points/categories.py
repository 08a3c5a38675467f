"""Risk categories whose rates rise and really differ."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from scipy.special import xlogy

from fairweigh.models.points._kernels import Floats, Ints

MOST_STARTS = 120


def category_starts(
    counts: Floats,
    check: Floats,
    *,
    most: int,
    min_size: float,
    level: float,
    comparisons: int = 1,
    design_effect: float = 1.0,
    shares_below: Sequence[float] = (),
) -> Ints:
    """The score at which each category after the first begins.

    Of all ways to cut the scores into at most `most` categories that keep the rules, this finds the one with the
    greatest binomial likelihood, exactly, by dynamic programming over the last category. Each category holds
    `min_size` cases or more. Each has a higher rate than the one before by two one-sided tests: in `counts`,
    Bonferroni-corrected for the search, and in `check` alone. Points fitted to noise pass the first test half the
    time, so there are no categories unless `check` also shows a rising trend over the whole scale.

    Parameters
    ----------
    counts, check
        Cases (first row) and events (second) at scores 0, 1, 2, ... `check` is from cases that did not set the points.
    comparisons
        The test is corrected for this many looks, or for the number of possible cuts if that is more.
    design_effect
        The factor by which repeated people inflate a rate's variance.
    shares_below
        The shares of cases wanted below the cuts. Given these, the result has as many cuts as keep the rules, placed
        as near to the shares as they can be, and not by likelihood.
    """
    critical = NormalDist().inv_cdf(level) * design_effect**0.5
    if not _trend(check) > critical:
        return np.zeros(0, np.int64)
    edges = _edges(counts[0])
    both, checked = _stretches(counts, edges), _stretches(check, edges)
    corrected = NormalDist().inv_cdf(1 - (1 - level) / max(len(edges) - 2, comparisons, 1)) * design_effect**0.5
    allowed = [(_rise(both, at) > corrected) & (_rise(checked, at) > critical) for at in range(len(edges))]
    cases, events = both
    with np.errstate(divide="ignore", invalid="ignore"):
        fit = xlogy(events, events / cases) + xlogy(cases - events, 1 - events / cases)
    fit[cases < max(min_size, 1)] = -np.inf
    if not len(shares_below):
        return edges[_best_cuts(np.broadcast_to(fit, (most, *fit.shape)), allowed, fewest=1)]
    astray = np.abs(cases[0] / cases[0, -1] - np.array(shares_below)[:, None])
    for cuts in range(most - 1, 0, -1):
        # With a cut for each share they pair off in order. Otherwise each cut goes by the share nearest to it.
        cost = np.vstack([0 * cases[0], astray if cuts == len(astray) else np.tile(astray.min(axis=0), (cuts, 1))])
        if matched := _best_cuts(np.where(np.isfinite(fit), -cost[:, :, None], -np.inf), allowed, fewest=cuts + 1):
            return edges[matched]
    return np.zeros(0, np.int64)


@np.errstate(divide="ignore", invalid="ignore")
def _trend(counts: Floats) -> float:
    """Cochran and Armitage's z for a rate that rises with the score."""
    cases, events = counts
    centered, rate = np.arange(len(cases)) - np.average(range(len(cases)), weights=cases), events.sum() / cases.sum()
    return float(events @ centered / np.sqrt(rate * (1 - rate) * (cases @ centered**2)))


@np.errstate(divide="ignore", invalid="ignore")
def _rise(stretches: Floats, middle: int) -> Floats:
    """The two-proportion z of the stretch from `middle` to each end (columns) over that from each start (rows)."""
    (n_before, before), (n_after, after) = stretches[:, :, middle, None], stretches[:, None, middle]
    pooled = (before + after) / (n_before + n_after)
    return (after / n_after - before / n_before) / np.sqrt(pooled * (1 - pooled) * (1 / n_before + 1 / n_after))


def _best_cuts(worth: Floats, allowed: list[np.ndarray], *, fewest: int) -> list[int]:
    """The edges that give the most in all, where category k is `worth[k, i, j]` if it runs from edge i to edge j."""
    best = np.full(worth.shape, -np.inf)  # The same, with the best categories before it added in.
    came_from = np.zeros(best.shape, np.int64)
    best[0, 0] = worth[0, 0]
    for middle in range(1, len(allowed) - 1):
        reached = np.where(allowed[middle], best[:-1, :, middle, None], -np.inf)
        came_from[1:, middle], best[1:, middle] = reached.argmax(axis=1), reached.max(axis=1) + worth[1:, middle]
    best[: fewest - 1] = -np.inf
    more, start = np.unravel_index(best[:, :, -1].argmax(), best.shape[:2])
    starts, end = [], len(allowed) - 1
    for k in range(more, 0, -1):
        starts.append(int(start))
        start, end = came_from[k, start, end], int(start)
    return starts[::-1]


def _edges(cases: Floats) -> Ints:
    """Scores at which a category may begin, and one past the last score."""
    seen = np.flatnonzero(cases)
    if len(seen) > MOST_STARTS:
        seen = np.unique(np.searchsorted(np.cumsum(cases), np.linspace(0.5, cases.sum() - 0.5, MOST_STARTS)))
    return np.array([0, *seen[1:], len(cases)])


def _stretches(counts: Floats, edges: Ints) -> Floats:
    """Cases and events from each edge up to each other edge."""
    before = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0)))[:, edges]
    return np.maximum(before[:, None, :] - before[:, :, None], 0)


def design_effect(residuals: Floats, person: Ints) -> float:
    """How much repeated people inflate the variance of a mean residual, and never less than 1."""
    alone = float(residuals @ residuals)
    return max(float((np.bincount(person, residuals) ** 2).sum()) / alone, 1.0) if alone else 1.0

"""Risk categories whose rates rise and really differ."""

from statistics import NormalDist

import numpy as np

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
) -> Ints:
    """The score at which each category after the first begins.

    Of all ways to cut the scores into at most `most` categories that keep the rules, this finds the one with the
    greatest binomial likelihood, exactly, by dynamic programming over the last category. Each category holds
    `min_size` cases or more. Each has a higher rate than the one before, in `check` as well, and by a one-sided
    two-proportion test in `counts` that is Bonferroni-corrected for the search.

    Parameters
    ----------
    counts, check
        Cases (first row) and events (second) at scores 0, 1, 2, ... `check` is from cases that did not set the points.
    comparisons
        The test is corrected for this many looks, or for the number of possible cuts if that is more.
    design_effect
        The factor by which repeated people inflate a rate's variance.
    """
    edges = _edges(counts[0])
    cases, events = _stretches(counts, edges)
    check_cases, check_events = _stretches(check, edges)
    critical = NormalDist().inv_cdf(1 - (1 - level) / max(len(edges) - 2, comparisons, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        rate, check_rate = events / cases, check_events / check_cases
        fit = np.nan_to_num(events * np.log(rate)) + np.nan_to_num((cases - events) * np.log1p(-rate))
    fit[cases < max(min_size, 1)] = -np.inf

    def may_follow(middle: int) -> np.ndarray:
        """Whether the stretch from `middle` to each end (columns) may follow that from each start (rows)."""
        before, after = np.s_[:, middle, None], np.s_[None, middle]
        with np.errstate(divide="ignore", invalid="ignore"):
            pooled = (events[before] + events[after]) / (cases[before] + cases[after])
            error = np.sqrt(design_effect * pooled * (1 - pooled) * (1 / cases[before] + 1 / cases[after]))
        return (rate[after] - rate[before] > critical * error) & (check_rate[after] > check_rate[before])

    # best[k, i, j] is the greatest likelihood of k + 1 categories, the last of which runs from edge i to edge j.
    best = np.full((most, *fit.shape), -np.inf)
    came_from = np.zeros(best.shape, np.int64)
    best[0, 0] = fit[0]
    for middle in range(1, len(edges) - 1):
        reached = np.where(may_follow(middle), best[:-1, :, middle, None], -np.inf)
        came_from[1:, middle], best[1:, middle] = reached.argmax(axis=1), reached.max(axis=1) + fit[middle]
    more, start = np.unravel_index(best[:, :, -1].argmax(), best.shape[:2])
    starts, end = [], len(edges) - 1
    for k in range(more, 0, -1):
        starts.append(edges[start])
        start, end = came_from[k, start, end], int(start)
    return np.array(starts[::-1], np.int64)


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

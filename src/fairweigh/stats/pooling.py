"""Rates of many groups, each pulled toward the rest as far as its own count is too small to stand alone."""

import numpy as np
from scipy.special import betainc, betaln, expit, logit, softmax

from fairweigh.stats.intervals import Interval

SPREADS = np.geomspace(0.002, 0.7, 60)
NODES = 400


def pooled_rates(events: np.ndarray, trials: np.ndarray, *, level: float) -> Interval:
    """Posterior means and intervals under a beta-binomial model (Gelman and others, Bayesian Data Analysis, 5.3).

    The groups' true rates follow a beta distribution, with flat priors on the log odds of its mean and on its SD as a
    share of the greatest possible. Both are integrated out on a grid, since taking them as known would make the
    intervals too narrow where the groups differ little. Both outcomes must occur somewhere.
    """
    misses, size = trials - events, 1 / SPREADS[:, None] ** 2 - 1
    # Each spread has its own grid of means, about the weighted mean and as wide as that mean is uncertain.
    information = 1 / (1 / trials + 1 / size)
    center = (information * events / trials).sum(1, keepdims=True) / information.sum(1, keepdims=True)
    error = 1 / np.sqrt(center * (1 - center) * information.sum(1, keepdims=True))
    mean = expit(logit(center) + np.minimum(error, 3) * np.linspace(-5, 5, 21))
    a, b = (size * mean).reshape(-1, 1), (size * (1 - mean)).reshape(-1, 1)
    cell = np.log(SPREADS[:, None] * np.minimum(error, 3) * np.ones_like(mean)).ravel()
    weights = softmax((betaln(a + events, b + misses) - betaln(a, b)).sum(1) + cell)
    estimate = weights @ ((a + events) / (a + b + trials))
    # The limits need a beta CDF per node, group and step, so they use only the nodes that carry weight.
    nodes, shares = np.unique(np.searchsorted(np.cumsum(weights), (np.arange(NODES) + 0.5) / NODES), return_counts=True)
    a, b, tails = a[nodes, None] + events, b[nodes, None] + misses, np.array([[1 - level], [1 + level]]) / 2
    limits, step = np.full((2, len(trials)), 0.5), 0.25
    for _ in range(16):
        limits, step = limits + np.where(np.average(betainc(a, b, limits), 0, shares) < tails, step, -step), step / 2
    return Interval(estimate, *limits)

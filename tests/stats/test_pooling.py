import numpy as np
from scipy import stats
from scipy.special import expit, softmax

from fairweigh.stats.pooling import pooled_rates

EVENTS, TRIALS = np.array([0, 3, 12, 40, 9, 2, 25, 7]), np.array([4, 5, 150, 300, 60, 45, 120, 100])


def test_it_agrees_with_a_fine_grid():
    mean, spread = (
        part.reshape(-1, 1) for part in np.meshgrid(expit(np.linspace(-5, 2, 150)), np.linspace(0.003, 0.7, 150))
    )
    a, b = mean * (1 / spread**2 - 1), (1 - mean) * (1 / spread**2 - 1)
    weights = softmax(stats.betabinom.logpmf(EVENTS, TRIALS, a, b).sum(axis=1))
    posterior = stats.beta(a + EVENTS, b + TRIALS - EVENTS)
    found = pooled_rates(EVENTS, TRIALS, level=0.95)
    np.testing.assert_allclose(found.estimate, weights @ posterior.mean(), atol=0.002)
    np.testing.assert_allclose(weights @ posterior.cdf(found.low), 0.025, atol=0.006)
    np.testing.assert_allclose(weights @ posterior.cdf(found.high), 0.975, atol=0.006)


def test_intervals_cover_the_rates_of_small_groups():
    rng, covered = np.random.default_rng(0), []
    for _ in range(15):
        truth, trials = rng.beta(4, 36, 60), rng.integers(3, 200, 60)
        found = pooled_rates(rng.binomial(trials, truth), trials, level=0.95)
        covered.append((found.low <= truth) & (truth <= found.high))
    assert 0.92 < np.mean(covered) < 0.98

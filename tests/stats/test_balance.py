import numpy as np
import pytest
from scipy.stats import ks_2samp

from fairweigh.stats.balance import effective_size, largest_gap, pooled_sd, weighted_quantiles


def test_shares_of_a_fifth_and_a_tenth():
    first, second = ((np.arange(10) < events).astype(float)[:, None] for events in (2, 1))
    assert 0.1 / pooled_sd(first, second)[0] == pytest.approx(0.2828, abs=5e-5)


def test_effective_size():
    assert effective_size(np.array([2.0, 2.0, 0.0])) == 2


def test_whole_weights_act_as_repeated_rows():
    random = np.random.default_rng(0)
    values, (first, second) = np.sort(random.integers(0, 9, 60)).astype(float), random.integers(0, 4, (2, 60))
    shares = np.array([0.1, 0.5, 0.9])
    expected = np.quantile(values.repeat(first), shares, method="inverted_cdf")
    assert np.array_equal(weighted_quantiles(values, first, shares), expected)
    distance = ks_2samp(values.repeat(first), values.repeat(second), method="asymp").statistic
    assert largest_gap(values, first, second) == pytest.approx(distance)

from itertools import combinations

import numpy as np
import pytest

from fairweigh.stats.cuts import cuts_by_k_means, cuts_by_size


def squares_within(values, cuts):
    groups = np.digitize(values, cuts)
    return sum(values[groups == group].var() * (groups == group).sum() for group in set(groups))


@pytest.mark.parametrize("seed", range(5))
def test_k_means_is_the_best_of_every_partition(seed):
    values = np.random.default_rng(seed).exponential(size=14).round(1)
    best = min(squares_within(values, cuts) for cuts in combinations(np.unique(values)[1:], 3))
    assert squares_within(values, cuts_by_k_means(values, 4)) == pytest.approx(best)


def test_k_means_of_many_normal_values_is_the_lloyd_max_quantizer():
    from scipy.special import ndtri

    values = ndtri((np.arange(100_000) + 0.5) / 100_000)
    assert cuts_by_k_means(values, 6) == pytest.approx([-1.447, -0.659, 0, 0.659, 1.447], abs=0.003)


def test_sizes_are_matched_and_ties_stay_together():
    assert cuts_by_size(np.arange(10.0), [2, 5, 3]).tolist() == [1.5, 6.5]
    assert cuts_by_size(np.array([0.2] * 8 + [0.6] * 2), [1] * 5) == pytest.approx([0.4])
    assert cuts_by_k_means(np.array([0.2] * 8 + [0.6] * 2), 6) == pytest.approx([0.4])
    assert len(cuts_by_size(np.ones(5), [1, 1])) == len(cuts_by_k_means(np.ones(5), 3)) == 0

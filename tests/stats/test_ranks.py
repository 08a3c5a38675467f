import numpy as np
import pytest
from scipy.stats import spearmanr

from fairweigh.stats.ranks import rank_agreement


def test_spearman_with_ties_agrees_with_scipy():
    rng = np.random.default_rng(0)
    first = rng.integers(6, size=200)
    second = first + rng.integers(4, size=200)
    assert rank_agreement(first, second).spearman == pytest.approx(spearmanr(first, second).statistic)


def test_overlap_by_hand():
    first = np.arange(8)
    assert rank_agreement(first, np.array([0, 1, 2, 3, 4, 6, 5, 7])).overlap == 0.5
    assert rank_agreement(first, -first).overlap == 0
    # Four people tie for two places, and two of them are the other ranking's top quartile.
    assert rank_agreement(first, np.array([0, 0, 0, 0, 1, 1, 1, 1])).overlap == 0.5


def test_the_same_ties_overlap_fully_and_a_flat_ranking_is_undefined():
    tied = np.array([0, 0, 0, 0, 1, 1, 1, 1])
    assert rank_agreement(tied, 2 * tied).overlap == 1
    assert np.isnan(rank_agreement(tied, np.zeros(8)).overlap)

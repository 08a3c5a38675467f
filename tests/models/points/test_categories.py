import itertools
from statistics import NormalDist

import numpy as np
import pytest

from fairweigh.models.points.categories import category_starts, design_effect


def rises(n, events):
    pooled = (events[1:] + events[:-1]) / (n[1:] + n[:-1])
    return np.diff(events / n) / np.sqrt(pooled * (1 - pooled) * (1 / n[1:] + 1 / n[:-1]))


def by_trying_all(counts, check, most, min_size):
    critical, best = NormalDist().inv_cdf(1 - 0.05 / (counts.shape[1] - 1)), (-np.inf, ())
    for k in range(most):
        for starts in itertools.combinations(range(1, counts.shape[1]), k):
            (n, events), again = (np.add.reduceat(table, [0, *starts], axis=1) for table in (counts, check))
            rate = events / n
            if n.min() >= min_size and (rises(n, events) > critical).all() and (rises(*again) > 1.6448536).all():
                best = max(best, ((events * np.log(rate) + (n - events) * np.log1p(-rate)).sum(), starts))
    return list(best[1])


@pytest.mark.parametrize("seed", range(10))
def test_the_cuts_are_the_best_of_all_that_keep_the_rules(seed):
    random = np.random.default_rng(seed)
    n = random.integers(40, 300, size=10)
    counts, check = (np.array([m, random.binomial(m, np.linspace(0.15, 0.7, 10))], float) for m in (n, n // 3))
    found = category_starts(counts, check, most=4, min_size=200, level=0.95)
    assert found.tolist() == by_trying_all(counts, check, 4, 200) != []


def test_a_flat_rate_is_rarely_cut():
    random = np.random.default_rng(0)
    tables = [np.array([np.full(12, 200), random.binomial(200, 0.3, 12)], float) for _ in range(300)]
    assert np.mean([len(category_starts(t, t, most=4, min_size=100, level=0.95)) > 0 for t in tables]) <= 0.05


def test_a_rise_that_reverses_in_other_cases_is_no_category():
    rising, falling = np.array([[500.0, 500], [100, 200]]), np.array([[50.0, 50], [20, 10]])
    assert category_starts(rising, rising, most=3, min_size=1, level=0.95).tolist() == [1]
    assert category_starts(rising, falling, most=3, min_size=1, level=0.95).tolist() == []
    assert category_starts(rising, rising, most=3, min_size=1, level=0.95, design_effect=50).tolist() == []


def test_copies_of_a_person_count_once():
    assert design_effect(np.repeat([0.5, -0.5, 0.2], 4), np.repeat([0, 1, 2], 4)) == pytest.approx(4)


def test_cuts_follow_the_wanted_shares_only_as_far_as_the_rules_allow():
    counts = np.array([np.full(10, 5000), np.linspace(500, 3200, 10)])
    rules = {"most": 3, "level": 0.95, "shares_below": (0.68, 0.99)}
    assert category_starts(counts, counts, min_size=1, **rules).tolist() == [7, 9]
    assert category_starts(counts, counts, min_size=10_000, **rules).tolist() == [6, 8]
    assert category_starts(counts, counts, min_size=25_000, **rules).tolist() == [5]

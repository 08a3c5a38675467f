import numpy as np
import pytest
from scipy.special import expit

from fairweigh.stats.leakage import find_giveaway

RNG = np.random.default_rng(0)
OUTCOME = RNG.random(2000) < 0.3
NOISE = RNG.random(2000)


@pytest.mark.parametrize(
    ("values", "ordered", "blank"),
    [
        (np.where(OUTCOME, 1000 * NOISE, np.nan), True, True),  # Days to the event.
        (np.where(OUTCOME & (NOISE < 0.6), np.floor(10 * NOISE), np.nan), False, True),  # Its kind, for some events.
        (np.where(OUTCOME, 1095 * NOISE, 1095), True, False),  # Days at risk.
        (np.where(OUTCOME & (NOISE < 0.5), 1.0, 0.0), True, False),  # Convicted of the new charge.
        (np.where(~OUTCOME & (NOISE < 0.7), 1.0, 0.0), False, False),  # Completed supervision.
        ((OUTCOME ^ (NOISE < 0.02)) * 1.0, False, False),  # A copy with clerical errors.
    ],
)
def test_giveaways_are_found(values, ordered, blank):
    assert find_giveaway(values, OUTCOME, ordered=ordered).blank == blank


@pytest.mark.parametrize(("rows", "intercept"), [(60, 0), (500, -3), (20_000, -4), (5_000, 1)])
def test_strong_honest_predictors_pass(rows, intercept):
    rng = np.random.default_rng(1)
    for _ in range(20):
        x = rng.normal(size=rows)
        outcome = rng.random(rows) < expit(intercept + 1.2 * x)
        assert find_giveaway(x, outcome, ordered=True) is None
        assert find_giveaway(rng.integers(rows // 3, size=rows) * 1.0, outcome, ordered=False) is None

import numpy as np
import pytest
from scipy.optimize import linprog

from fairweigh.stats.sensitivity import mean_shift, rate_shift, tipping_strength


def worst_mean(values, weights, strength):
    """The largest mean when each weight may change by the factor and their total may not, as a linear program."""
    shares = weights / weights.sum()
    return -linprog(-shares * values, A_eq=[shares], b_eq=[1], bounds=(1 / strength, strength)).fun


@pytest.mark.parametrize("strength", [1.0, 1.3, 4.0])
def test_shifts_solve_the_linear_program(strength):
    random = np.random.default_rng(0)
    values, weights, risks = random.exponential(1, 40), random.random(40), random.random(12)
    expected = worst_mean(values, weights, strength) - np.average(values, weights=weights)
    assert mean_shift(values, weights)(strength) == pytest.approx(expected, abs=1e-9)
    worst = [worst_mean(np.array([1, 0]), np.array([risk, 1 - risk]), strength) for risk in risks]
    assert rate_shift(risks)(strength) == pytest.approx(np.mean(worst - risks), abs=1e-9)


def test_tipping_strength():
    shift = rate_shift(np.array([0.2]))
    assert tipping_strength(shift, 0.1) == pytest.approx(1.5)
    assert tipping_strength(shift, -0.1) == 1
    assert tipping_strength(shift, 0.9) is None

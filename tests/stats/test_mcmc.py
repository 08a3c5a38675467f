import numpy as np
import pytest
from scipy.signal import lfilter

from fairweigh.stats.mcmc import effective_size, geweke, mean_error, pareto_k, r_hat


def autoregression(rho, shape):
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], np.random.default_rng(0).normal(size=shape), axis=1)


@pytest.mark.parametrize("rho", [0, 0.5, 0.9])
def test_effective_size_matches_the_closed_form(rho):
    draws = autoregression(rho, (4, 10_000, 2))
    size = 40_000 * (1 - rho) / (1 + rho)
    assert effective_size(draws) == pytest.approx([size, size], rel=0.15)
    assert mean_error(draws) == pytest.approx([size**-0.5] * 2, rel=0.1)
    assert (effective_size(draws, method="tail") > 0.8 * size).all()


def test_r_hat_sees_chains_that_disagree_and_one_that_drifts():
    draws = autoregression(0, (4, 1000))
    assert r_hat(draws) < 1.01
    assert r_hat(draws + np.arange(4)[:, None]) > 1.3
    assert r_hat(draws[0]) < 1.01
    assert r_hat(draws[0] + np.linspace(0, 3, 1000)) > 1.1


def test_one_stuck_chain_fails_only_its_quantity():
    draws = autoregression(0, (4, 500, 2))
    draws[2, :, 0] = 0.1
    assert effective_size(draws)[0] == 0
    assert r_hat(draws)[0] == np.inf
    assert np.isnan(geweke(draws)[0])
    assert effective_size(draws)[1] > 1500


def test_geweke_is_standard_normal_until_the_start_is_shifted():
    draws = autoregression(0.5, (1, 2000, 200))
    assert geweke(draws).std() == pytest.approx(1, abs=0.15)
    draws[:, :200] += 1
    assert np.median(geweke(draws)) == pytest.approx((3 / 200 + 3 / 1000) ** -0.5, rel=0.1)


@pytest.mark.parametrize("shape", [0.2, 0.9])
def test_pareto_k_recovers_a_known_tail(shape):
    log_weights = -shape * np.log(np.random.default_rng(0).random(100_000))
    assert pareto_k(log_weights) == pytest.approx(shape, abs=0.15)


def test_pareto_k_of_equal_and_of_broken_weights():
    assert pareto_k(np.zeros(100)) < 0
    assert pareto_k([0, np.nan] * 50) == np.inf

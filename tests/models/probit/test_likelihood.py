import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_ndtr, logsumexp

from fairweigh.models.probit import kernels
from fairweigh.models.probit.likelihood import Likelihood
from fairweigh.models.probit.mixture_likelihood import MixtureLikelihood
from fairweigh.models.probit.panel import Panel
from fairweigh.models.probit.posterior import Posterior
from fairweigh.models.probit.separation import Separation


def panel_of(x, y, person):
    return Panel.arrange(np.column_stack([np.ones(len(x)), x]).astype(np.float32), y, person)


def summed_over(panel, coefficients, effects, log_weights):
    rows = log_ndtr(panel.signs[:, None] * ((panel.design @ coefficients)[:, None] + effects))
    return logsumexp(np.add.reduceat(rows, panel.starts[:-1]) + log_weights, axis=1).sum()


def test_the_compiled_log_cdf_holds_far_into_both_tails():
    x, table = np.linspace(-40, 12, 5001, dtype=np.float32), np.empty((5001, 1), np.float32)
    kernels.tabulate_log_cdf(x, np.ones_like(x), np.zeros(1, np.float32), table)
    assert table[:, 0] == pytest.approx(log_ndtr(x.astype(float)), rel=5e-7, abs=3e-7)


@pytest.mark.parity
def test_toenail_likelihood_matches_lme4(toenail, reference):
    likelihood = Likelihood(panel_of(*toenail), 71)
    for frozen in reference("individual")["toenail_points"]:
        tau, *coefficients = frozen["point"]
        value = likelihood(np.array([coefficients]), np.array([tau]))[0][0]
        assert value == pytest.approx(frozen["log_likelihood"], abs=1e-3)


@pytest.mark.parity
def test_toenail_maximum_matches_lme4(toenail, reference):
    likelihood, frozen = Likelihood(panel_of(*toenail), 41), reference("individual")["toenail"]

    def loss(point):
        value, gradient = likelihood(point[None, :3], point[3:])
        return -value[0], -gradient[0]

    best = minimize(loss, [0, 0, 0, 1], jac=True, method="BFGS")
    assert -best.fun == pytest.approx(frozen["log_likelihood"], abs=2e-4)
    assert best.x == pytest.approx([*frozen["estimate"].values(), frozen["tau"]], abs=2e-3)


@pytest.mark.parametrize(("rows", "tau"), [(1, 0.8), (4, 0.0), (4, 0.45), (400, 0.45), (60, 4.0)])
def test_quadrature_matches_a_fine_grid(simulate, rows, tau):
    panel, coefficients = panel_of(*simulate(12, rows, tau)), np.array([0.2, -0.03, 0.5])
    grid = np.linspace(-8, 8, 3201)
    exact = summed_over(panel, coefficients, tau * grid, -(grid**2) / 2 + np.log(0.005 / np.sqrt(2 * np.pi)))
    assert Likelihood(panel, 121)(coefficients[None], np.array([tau]))[0][0] == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize("rows", [3, 300])
def test_mixture_likelihood_matches_the_plain_sum(simulate, rows):
    x, y, person = simulate(40, rows, 0.5)
    panel = panel_of(x.round(-1), y, person)
    atoms, log_weights = np.array([-1, 0.3, 2]), np.log([0.2, 0.7, 0.1])
    found = MixtureLikelihood(panel, Separation.find(panel))(np.array([-0.03, 0.5]), atoms, log_weights)
    assert found == pytest.approx(summed_over(panel, np.array([0, -0.03, 0.5]), atoms, log_weights), rel=1e-6)


@pytest.mark.parametrize("stated_tau", [None, 0.7])
def test_gradient_matches_differences_with_a_separated_column(simulate, stated_tau):
    x, y, person = simulate(60, 4, 0.6)
    x[:, 1] = np.isin(np.arange(len(y)), np.flatnonzero(~y)[:3])
    panel = panel_of((x - x.mean(axis=0)) / x.std(axis=0), y, person)
    posterior = Posterior(Likelihood(panel, 25), Separation.find(panel), 0.4, stated_tau)
    assert posterior.separation.columns.tolist() == [2]
    point = np.array([-0.5, 0.1, -1.2, -0.3])[: 3 if stated_tau else 4]
    steps = 0.005 * np.eye(len(point))
    differences = (posterior(point + steps)[0] - posterior(point - steps)[0]) / 0.01
    assert posterior(point[None])[1][0] == pytest.approx(differences, abs=5e-3)

"""Each sampler against an answer that was reached another way."""

import numpy as np
import pytest
from scipy.special import log_ndtr, logsumexp
from scipy.stats import kstest

from fairweigh.models import RandomProbit
from fairweigh.models.probit import chains, marginal, mixture, mixture_kernels
from fairweigh.models.probit.draws import ConvergenceWarning
from fairweigh.models.probit.likelihood import Likelihood
from fairweigh.models.probit.panel import Panel
from fairweigh.stats.mcmc import mean_error


def chains_of(model, values=None):
    values = model.draws_.to_numpy() if values is None else values
    return values.reshape(model.diagnostics_.chains, -1, values.shape[1])


def gaps(first, second):
    """Differences in posterior means and variances, in Monte Carlo standard errors."""
    center = second.mean(axis=(0, 1))
    first, second = (np.dstack([one, (one - center) ** 2]) for one in (first, second))
    return abs(first.mean(axis=(0, 1)) - second.mean(axis=(0, 1))) / np.hypot(mean_error(first), mean_error(second))


@pytest.mark.parametrize(
    ("people", "rows", "tau"),
    [
        pytest.param(25, 4, 0.5, marks=pytest.mark.slow),
        (150, 3, 0.0),
        pytest.param(100, 12, 1.5, marks=pytest.mark.slow),
        pytest.param(3000, 4, 0.45, marks=pytest.mark.slow),
    ],
)
def test_default_and_gibbs_agree(simulate, people, rows, tau):
    data = simulate(people, rows, tau)
    default, gibbs = (
        RandomProbit().fit(*data),
        RandomProbit(sampler="gibbs", draws=15_000 if people * rows < 500 else 50_000).fit(*data),
    )
    print("largest gap", worst := gaps(chains_of(default), chains_of(gibbs)).max(), default.diagnostics_.method)
    assert worst < 3.5


@pytest.mark.slow
def test_default_and_gibbs_agree_on_toenail(toenail):
    default, gibbs = RandomProbit().fit(*toenail), RandomProbit(sampler="gibbs", draws=100_000).fit(*toenail)
    print("largest gap", worst := gaps(chains_of(default), chains_of(gibbs)).max())
    assert worst < 3.5


@pytest.mark.filterwarnings("ignore:Only one outcome")
@pytest.mark.parametrize("effects", ["normal", pytest.param("mixture", marks=pytest.mark.slow)])
def test_a_tiny_separated_sample_matches_weighted_draws_from_the_documented_prior(effects):
    x = np.array([[1.0], [1], [0], [0], [0], [0], [0], [0]])
    y, person = np.array([0, 0, 1, 0, 1, 1, 0, 0]), np.array([0, 1, 0, 1, 2, 2, 3, 3])
    model = RandomProbit(
        effects=effects, priors="paper", components=4, draws=4000 if effects == "normal" else 1000
    ).fit(x, y, person)
    rng, n = np.random.default_rng(1), 40_000
    slope = rng.normal(0, 3, n)
    if effects == "normal":
        nodes, masses = np.polynomial.hermite_e.hermegauss(25)
        mean, tau = rng.normal(0, 3, n), abs(rng.normal(size=n))
        atoms, weights = mean[:, None] + tau[:, None] * nodes, np.tile(masses, (n, 1))
    else:
        atoms, weights = rng.normal(size=(n, 4)), rng.dirichlet([0.25] * 4, n)
        mean = (weights * atoms).sum(axis=1)
        tau = np.sqrt((weights * (atoms - mean[:, None]) ** 2).sum(axis=1))
    rows = np.array(
        [log_ndtr((2 * y - 1) * (z * slope[:, None] + atoms)) for y, z in zip(y, (x - x.mean()) / x.std(), strict=True)]
    )
    odds = np.exp(sum(logsumexp(rows[person == one].sum(axis=0), b=weights, axis=1) for one in range(4)))
    prior = np.column_stack([mean - slope * x.mean() / x.std(), tau, slope / x.std()])
    odds /= odds.sum()
    error = np.hypot(np.sqrt(odds**2 @ (prior - odds @ prior) ** 2), mean_error(chains_of(model)))
    assert (abs(model.draws_.to_numpy().mean(axis=0) - odds @ prior) < 3.5 * error).all()


@pytest.mark.parametrize("people", [800, pytest.param(1500, marks=pytest.mark.slow)])
def test_the_left_tail_of_tau_is_not_cut_short(simulate, people):
    """At this size the posterior is nearly normal, but not quite. The reference is heavy-tailed importance sampling."""
    x, y, person = simulate(people, 4, 0.45)
    model, rng = RandomProbit().fit(x, y, person), np.random.default_rng(1)
    found = np.column_stack([model.fitted_.draws.coefficients, model.fitted_.draws.tau])
    scores = rng.normal(size=(12_000, 4)) * np.sqrt(5 / rng.chisquare(5, (12_000, 1)))
    points = found.mean(axis=0) + scores @ np.linalg.cholesky(np.cov(found.T)).T
    design = np.column_stack([np.ones(len(x)), (x - x.mean(axis=0)) / x.std(axis=0)]).astype(np.float32)
    logs = Likelihood(Panel.arrange(design, y, person), 7)(points[:, :3], points[:, 3])[0]
    logs += 4.5 * np.log1p((scores**2).sum(axis=1) / 5) - points**2 @ [1 / 18, 1 / 18, 1 / 18, 1 / 2]
    weights = np.exp(logs - logs.max()) * (points[:, 3] > 0)
    low = np.quantile(points[:, 3], 0.025, weights=weights, method="inverted_cdf")
    assert (found[:, 3] < low).mean() == pytest.approx(0.025, abs=0.008)


def test_thinning_people_changes_nothing_beyond_monte_carlo_error(simulate):
    data = simulate(5000, 4, 0.5)
    thinned, whole = (RandomProbit(thin_people=thin, draws=2000).fit(*data) for thin in (True, False))
    assert thinned.diagnostics_.people_sampled < whole.diagnostics_.people_sampled == 5000
    assert thinned.diagnostics_.density_error < marginal.MOST_ERROR
    assert gaps(chains_of(thinned), chains_of(whole)).max() < 3.5


def test_the_check_on_the_likelihood_adds_people_and_nodes(simulate, monkeypatch):
    data = simulate(800, 6, 1.2)
    monkeypatch.setattr(marginal, "FIRST_SAMPLE_ROWS", 100)
    monkeypatch.setattr(marginal, "_enough_nodes", lambda posterior, points, rung: rung)
    checks = RandomProbit(draws=400).fit(*data).diagnostics_
    assert checks.converged
    assert checks.nodes > marginal.NODES[1]
    assert checks.people_sampled > 300


def test_a_sampler_that_cannot_pass_says_so(simulate, monkeypatch):
    monkeypatch.setattr(chains, "LEAST_EFFICIENCY", 1000)
    monkeypatch.setattr(chains, "MOST_DOUBLINGS", 1)
    with pytest.warns(ConvergenceWarning, match="short of"):
        model = RandomProbit(draws=100).fit(*simulate(20, 3, 0.5))
    assert not model.diagnostics_.converged
    assert model.diagnostics_.draws > 4000


@pytest.mark.parametrize("components", [4, 30])
def test_mixture_moves_with_no_data_follow_the_prior(components):
    rng, seen = np.random.default_rng(0), []
    state = np.array([rng.normal(size=components), np.full(components, -3.0)])
    for _ in range(4000):
        mixture_kernels.wander(state, np.zeros((64, 1), np.float32), np.zeros(1), 400, rng)
        weights = np.exp(state[1]) / np.exp(state[1]).sum()
        mean = weights @ state[0]
        seen.append([np.mean(state[0] ** 2), weights @ weights, mean**2, weights @ (state[0] - mean) ** 2])
    overlap, seen = (1 + 1 / components) / 2, np.array(seen)
    assert (abs(seen.mean(axis=0) - [1, overlap, overlap, 1 - overlap]) < 3.5 * mean_error(seen[None])).all()


@pytest.mark.slow
@pytest.mark.parametrize(("people", "rows"), [(60, 5), (800, 8)])
def test_mixture_samplers_agree(simulate, people, rows):
    data = simulate(people, rows, 0.7)
    models = [
        RandomProbit(effects="mixture", **chosen).fit(*data) for chosen in ({}, {"sampler": "gibbs", "draws": 6000})
    ]
    print("largest gap", worst := gaps(*(chains_of(one, mixture.watched(one.fitted_.draws)) for one in models)).max())
    assert worst < 3.5


@pytest.mark.slow
def test_simulation_based_calibration():
    """Talts et al. (2018): with parameters drawn from the prior, the truth's rank among the draws is uniform."""
    rng, ranks, failures = np.random.default_rng(0), [], 0
    person = np.repeat(np.arange(30), 3)
    for _ in range(200):
        x = rng.normal(size=len(person))
        design = np.column_stack([np.ones(len(x)), (x - x.mean()) / x.std()])
        coefficients, tau = rng.normal(0, 3, 2), abs(rng.normal())
        events = design @ coefficients + tau * rng.normal(size=30)[person] + rng.normal(size=len(x)) > 0
        panel = Panel.arrange(design.astype(np.float32), events, person)
        draws, checks = marginal.sample(panel, stated_tau=None, draws=1000, thin_people=True, rng=rng)
        ranks.append([*(draws.coefficients < coefficients).mean(axis=0), (draws.tau < tau).mean()])
        failures += not checks.converged
    p_values = [kstest(column, "uniform").pvalue for column in np.transpose(ranks)]
    print("p-values", p_values, "failed checks", failures)
    assert min(p_values) > 0.01 / 3

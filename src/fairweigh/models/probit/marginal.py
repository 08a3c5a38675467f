"""The default sampler for normal effects: integrate them out, draw, and check the draws against a finer likelihood."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from fairweigh.models.probit import chains
from fairweigh.models.probit.draws import Diagnostics, Draws
from fairweigh.models.probit.likelihood import LANES, Likelihood
from fairweigh.models.probit.panel import Panel
from fairweigh.models.probit.posterior import Normal, Posterior, first_guess, people_likelihood, softness_of
from fairweigh.models.probit.separation import Separation

NODES = (3, 5, 7, 11, 17, 25, 41, 71, 121, 201)
FIRST_SAMPLE_ROWS = 3000
# An error in the log density with this standard deviation moves no posterior mean by more than this many posterior
# standard deviations. The Monte Carlo error of 5,000 independent draws is 0.014.
MOST_ERROR = 0.015


def sample(
    panel: Panel, *, stated_tau: float | None, draws: int, thin_people: bool, rng: np.random.Generator
) -> tuple[Draws, Diagnostics]:
    """Draw, with more nodes and more people until the log density is accurate where the draws fall."""
    separation = Separation.find(panel)
    rows = max(FIRST_SAMPLE_ROWS, 150 * panel.design.shape[1]) if thin_people else len(panel.signs)

    def whole(rung: int) -> Posterior:
        return Posterior(Likelihood(panel, NODES[rung]), separation, softness_of(panel), stated_tau)

    rough, near = rough_fit(panel, separation, stated_tau, 2 * FIRST_SAMPLE_ROWS, rng)
    rung = _enough_nodes(rough, near.at(rng.standard_normal((LANES, len(near.center)))), 0)
    while True:
        few = people_likelihood(panel, separation, near, rows, NODES[rung], rng)
        posterior, near = _centered(whole(rung), few, near)
        everyone = posterior.likelihood.panel is panel
        last = everyone and rung == len(NODES) - 2
        found, probes, error = _attempt(posterior, whole(rung + 1), near, draws, last, rng)
        if found and (error <= MOST_ERROR or last):
            break
        needed = _enough_nodes(whole(rung), probes, rung)
        if needed == rung and not everyone:
            rows = int(rows * np.clip(np.nan_to_num(2 * (error / MOST_ERROR) ** 2), 3, 12))
        else:
            rung = max(needed, rung + 1)
    points, diagnostics = found
    if not error <= MOST_ERROR:
        problem = f"the integral over a person's effect is still off by {error:.2g} in the log density"
        diagnostics = replace(diagnostics, converged=False, problem=problem)
    people = len(posterior.likelihood.panel.sizes)
    diagnostics = replace(diagnostics, nodes=NODES[rung], people_sampled=people, density_error=error)
    return Draws(*posterior.parameters(np.concatenate(points))), diagnostics


def _attempt(
    posterior: Posterior, finer: Posterior, near: Normal, draws: int, last: bool, rng: np.random.Generator
) -> tuple[tuple[np.ndarray, Diagnostics] | None, np.ndarray, float]:
    """Chains, some points spread over them, and the density's error there. No slow run starts on a wrong density."""

    def checked(points: np.ndarray) -> tuple[np.ndarray, float]:
        probes = points[np.argsort(points[:, -1])[((np.arange(LANES) + 0.5) / LANES * len(points)).astype(int)]]
        return probes, float((finer(probes)[0] - posterior(probes)[0]).std())

    found = chains.independence(posterior, near, draws, rng)
    if found is None:
        probes, error = checked(near.at(0.7 * rng.standard_normal((LANES, len(near.center)))))
        if not (error <= MOST_ERROR or last):
            return None, probes, error
        found = chains.hamiltonian(posterior, near, draws, rng)
    return found, *checked(np.concatenate(found[0]))


def rough_fit(
    panel: Panel, separation: Separation, stated_tau: float | None, rows: int, rng: np.random.Generator
) -> tuple[Posterior, Normal]:
    """The posterior as a weighted sample of people has it, and its normal approximation."""
    guess = first_guess(panel, separation, stated_tau)
    rows = max(rows, 100 * len(guess.center))
    rough = Posterior(
        people_likelihood(panel, separation, guess, rows, NODES[2], rng), separation, softness_of(panel), stated_tau
    )
    return rough, rough.approximate(guess)


def _centered(whole: Posterior, few: Likelihood, near: Normal) -> tuple[Posterior, Normal]:
    """The posterior to draw from, with its quadratic part fitted close to its own mode."""
    if few.panel is not whole.likelihood.panel:
        for _ in range(8):
            posterior, before = whole.thinned(few, near), near.center
            near = posterior.approximate(near)
            if (near.scores(before[None]) ** 2).mean() < 0.5:
                return posterior, near
    return whole, whole.approximate(near)


def _enough_nodes(posterior: Posterior, points: np.ndarray, rung: int) -> int:
    """The first rung from this one at which more nodes no longer change the shape of the likelihood."""
    panel, weights = posterior.likelihood.panel, posterior.likelihood.weights
    values = (replace(posterior, likelihood=Likelihood(panel, nodes, weights))(points)[0] for nodes in NODES[rung:-1])
    for step, (coarse, fine) in enumerate(pairwise(values)):
        if (fine - coarse).std() < MOST_ERROR / 3:
            return rung + step
    return len(NODES) - 2

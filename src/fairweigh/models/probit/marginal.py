"""The default sampler for normal effects: integrate them out, draw, and check the draws against a finer likelihood."""

from dataclasses import replace

import numpy as np

from fairweigh.models.probit import chains
from fairweigh.models.probit.draws import Diagnostics, Draws
from fairweigh.models.probit.likelihood import LANES, Likelihood
from fairweigh.models.probit.panel import Panel
from fairweigh.models.probit.posterior import Normal, Posterior, first_guess, people_likelihood

NODES = (3, 5, 7, 11, 17, 25, 41, 71, 121, 201)
FIRST_SAMPLE_ROWS = 3000
# An error in the log density with this standard deviation moves no posterior mean by more than this many posterior
# standard deviations. The Monte Carlo error of 4,000 independent draws is 0.016.
MOST_ERROR = 0.015


def sample(
    panel: Panel, *, stated_tau: float | None, draws: int, thin_people: bool, rng: np.random.Generator
) -> tuple[Draws, Diagnostics]:
    """Draw, with more nodes and more people until the log density is accurate where the draws fall."""
    near = first_guess(panel, stated_tau)
    rows = FIRST_SAMPLE_ROWS if thin_people else len(panel.signs)
    rough = people_likelihood(panel, near, 2 * FIRST_SAMPLE_ROWS, NODES[2], rng)
    near = Posterior(rough, stated_tau).approximate(near)
    rung = _enough_nodes(rough, stated_tau, near.at(rng.standard_normal((LANES, len(near.center)))), 0)
    while True:
        posterior, near = _centered(panel, stated_tau, near, rows, NODES[rung], rng)
        points, diagnostics = chains.draw(posterior, near, draws, rng)
        flat = points.reshape(-1, points.shape[-1])
        probes = flat[np.argsort(flat[:, -1])[((np.arange(LANES) + 0.5) / LANES * len(flat)).astype(int)]]
        finer = Posterior(Likelihood(panel, NODES[rung + 1]), stated_tau)
        error = float((finer(probes)[0] - posterior(probes)[0]).std())
        whole = posterior.likelihood.panel is panel
        if error <= MOST_ERROR or (whole and rung == len(NODES) - 2):
            break
        needed = _enough_nodes(Likelihood(panel, NODES[rung]), stated_tau, probes, rung)
        if needed == rung and not whole:
            rows = int(rows * np.clip(2 * (error / MOST_ERROR) ** 2, 3, 12))
        else:
            rung = max(needed, rung + 1)
    if not error <= MOST_ERROR:
        problem = f"the integral over a person's effect is still off by {error:.2g} in the log density"
        diagnostics = replace(diagnostics, converged=False, problem=problem)
    people = len(posterior.likelihood.panel.sizes)
    diagnostics = replace(diagnostics, nodes=NODES[rung], people_sampled=people, density_error=error)
    return Draws(*posterior.parameters(flat)), diagnostics


def _centered(
    panel: Panel, stated_tau: float | None, near: Normal, rows: int, nodes: int, rng: np.random.Generator
) -> tuple[Posterior, Normal]:
    """The posterior to draw from, with its quadratic part fitted close to its own mode."""
    whole, few = Posterior(Likelihood(panel, nodes), stated_tau), people_likelihood(panel, near, rows, nodes, rng)
    if few.panel is not panel:
        for _ in range(8):
            posterior, before = whole.thinned(few, near), near.center
            near = posterior.approximate(near)
            if (near.scores(before[None]) ** 2).mean() < 0.5:
                return posterior, near
    return whole, whole.approximate(near)


def _enough_nodes(likelihood: Likelihood, stated_tau: float | None, points: np.ndarray, rung: int) -> int:
    """The first rung from this one at which more nodes no longer change the shape of the likelihood."""

    def values(nodes: int) -> np.ndarray:
        return Posterior(Likelihood(likelihood.panel, nodes, likelihood.weights), stated_tau)(points)[0]

    coarse = values(NODES[rung])
    while rung < len(NODES) - 2:
        fine = values(NODES[rung + 1])
        if (fine - coarse).std() < MOST_ERROR / 3:
            break
        coarse, rung = fine, rung + 1
    return rung

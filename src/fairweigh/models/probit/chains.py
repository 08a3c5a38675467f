"""Two Metropolis samplers for a smooth posterior: a quick one for when it is nearly normal, and one for when not."""

from dataclasses import replace

import numpy as np

from fairweigh.models.probit.draws import Diagnostics, judge
from fairweigh.models.probit.likelihood import LANES
from fairweigh.models.probit.posterior import Normal, Posterior
from fairweigh.progress import tracked
from fairweigh.stats.mcmc import pareto_k

CHAINS = 4
MOST_PARETO_K = 0.7
LEAST_EFFICIENCY = 0.3  # The share of its draws that a sample must be worth.
LEAST_INDEPENDENCE = 0.6  # Independent proposals that do worse are likely to be missing a tail.
MOST_DOUBLINGS = 4
SHORTEST_STEP = 0.06  # In posterior standard deviations. It bounds the work of a run that will fail anyway.


def independence(
    posterior: Posterior, near: Normal, draws: int, rng: np.random.Generator
) -> tuple[np.ndarray, Diagnostics] | None:
    """Metropolis-Hastings with independent t proposals (Tierney, 1994), or None if they do not cover the posterior."""
    dimensions, length = len(near.center), max(-(-draws // CHAINS), 250)  # Shorter chains fail R-hat by chance.
    freedom = 20 + 10 * dimensions

    def propose(count: int) -> tuple[np.ndarray, np.ndarray]:
        scores = rng.standard_normal((count, dimensions)) * np.sqrt(freedom / rng.chisquare(freedom, (count, 1)))
        points = near.at(scores)
        return points, posterior(points)[0] + (freedom + dimensions) / 2 * np.log1p((scores**2).sum(axis=1) / freedom)

    if not propose(4 * LANES)[1].std() < 0.5:
        return None
    burn = 8
    points, log_weights = propose(CHAINS * (burn + length))
    shape = pareto_k(log_weights)
    # Pareto k ignores scale, so it can be large for weights that are all but equal.
    if shape > MOST_PARETO_K and not log_weights.max() - np.median(log_weights) < np.log(3):
        return None
    held = np.arange(len(points))
    bars, weights = (log_weights + rng.exponential(size=len(points))).tolist(), log_weights.tolist()
    for step in range(len(points)):
        if step % (burn + length) and not bars[step] > weights[held[step - 1]]:
            held[step] = held[step - 1]
    chains = points[held].reshape(CHAINS, -1, dimensions)[:, burn:]
    diagnostics = judge("independence", chains, max(LEAST_EFFICIENCY, LEAST_INDEPENDENCE) * CHAINS * length)
    return (chains, replace(diagnostics, pareto_k=max(shape, -1.0))) if diagnostics.converged else None


def hamiltonian(
    posterior: Posterior, near: Normal, draws: int, rng: np.random.Generator
) -> tuple[np.ndarray, Diagnostics]:
    """Hamiltonian Monte Carlo (Neal, 2011) with a chain in each lane, run longer until it passes its checks."""
    chains = _Hamiltonian(posterior, near, rng)
    for window in tracked((12, 12, 24, 12), "Tuning the sampler", 4):
        chains.tune(window)
    kept, more = np.empty((LANES, 0, len(near.center))), max(-(-draws // LANES), 64)
    for _ in range(MOST_DOUBLINGS + 1):
        fresh = [chains.advance()[0] for _ in tracked(range(more), "Drawing from the posterior", more)]
        kept = np.concatenate([kept, np.stack(fresh, axis=1)], axis=1)
        diagnostics, more = judge("hamiltonian", kept, LEAST_EFFICIENCY * draws), kept.shape[1]
        if diagnostics.converged:
            break
    return kept, diagnostics


class _Hamiltonian:
    def __init__(self, posterior: Posterior, near: Normal, rng: np.random.Generator) -> None:
        self.posterior, self.root, self.rng, self.step = posterior, near.root, rng, 0.4
        self.points = near.at(0.5 * rng.standard_normal((LANES, len(near.center))))
        self.values, self.gradients = posterior(self.points)

    def tune(self, iterations: int) -> None:
        """Set the step for an acceptance rate of 0.85, then the metric from where the chains have been."""
        visited = []
        for _ in range(iterations):
            points, acceptance = self.advance()
            self.step = float(np.clip(self.step * np.exp(acceptance - 0.85), SHORTEST_STEP, 1))
            visited.append(points)
        seen = np.concatenate(visited[iterations // 3 :])
        trust = len(seen) / (len(seen) + 10 * len(self.root))
        self.root = np.linalg.cholesky(trust * np.cov(seen.T) + (1 - trust) * self.root @ self.root.T)

    def advance(self) -> tuple[np.ndarray, float]:
        """One transition of every chain. Steps are jittered so that some can pass where the density is steep."""
        steps = self.step * self.rng.uniform(0.5, 1.2, (LANES, 1))
        momentum = self.rng.standard_normal(self.points.shape)
        energy = (momentum**2).sum(axis=1) / 2 - self.values
        points, values, gradients = self.points, self.values, self.gradients
        with np.errstate(all="ignore"):  # A path that diverges is rejected below.
            for _ in range(int(np.ceil(self.rng.uniform(1.2, 2.4) / self.step))):
                momentum = momentum + steps / 2 * (gradients @ self.root)
                points = np.clip(np.nan_to_num(points + steps * (momentum @ self.root.T)), -1e3, 1e3)
                values, gradients = self.posterior(points)
                momentum = momentum + steps / 2 * (gradients @ self.root)
            chances = np.exp(np.minimum(energy - (momentum**2).sum(axis=1) / 2 + values, 0))
        chances = np.nan_to_num(chances)
        moved = self.rng.random(LANES) < chances
        self.points = np.where(moved[:, None], points, self.points)
        self.values = np.where(moved, values, self.values)
        self.gradients = np.where(moved[:, None], gradients, self.gradients)
        return self.points, float(chances.mean())

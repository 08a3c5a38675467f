"""The paper's blocked Gibbs samplers, with data augmentation (Albert and Chib, 1993).

They share no arithmetic with the default samplers, which makes them a check on those. Anything that depends only on a
row's predictors and outcome is computed once for each distinct pair.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.sparse import csr_array
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from fairweigh.models.probit.draws import Draws
from fairweigh.models.probit.panel import PRIOR_VARIANCE, Panel
from fairweigh.progress import tracked


class _Augmented:
    """The latent normal outcomes, and the slopes given them."""

    def __init__(self, panel: Panel, rng: np.random.Generator) -> None:
        design, signs, self.pattern = panel.patterns()
        self.x, self.pattern_signs = design[:, 1:].astype(float), signs.astype(float)
        self.signs, self.sizes, self.rng = panel.signs.astype(float), panel.sizes, rng
        self.person = np.repeat(np.arange(len(self.sizes)), self.sizes)
        precision = self.x.T @ (self.x * np.bincount(self.pattern)[:, None]) + np.eye(self.x.shape[1]) / PRIOR_VARIANCE
        self.factor = cho_factor(precision)
        self.slopes = np.zeros(self.x.shape[1])

    def latent(self, means: np.ndarray) -> np.ndarray:
        """Unit normals around the means, on the side of zero that each outcome shows."""
        reach, uniform = self.signs * means, 1 - self.rng.random(len(means))
        noise = ndtri(uniform * ndtr(reach)) if reach.min() > -30 else ndtri_exp(np.log(uniform) + log_ndtr(reach))
        return means - self.signs * noise

    def draw_slopes(self, residuals: np.ndarray) -> None:
        mean = cho_solve(self.factor, np.bincount(self.pattern, residuals) @ self.x)
        self.slopes = mean + solve_triangular(self.factor[0], self.rng.standard_normal(len(mean)))


class NormalGibbs(_Augmented):
    """Section 5 of the paper, with theta the standardized effects and omega the latent outcomes."""

    def __init__(self, panel: Panel, rng: np.random.Generator, stated_tau: float | None = None) -> None:
        super().__init__(panel, rng)
        self.stated_tau, self.theta = stated_tau, rng.standard_normal(len(self.sizes))
        self.intercept, self.tau = 0.0, rng.uniform(0.2, 1) if stated_tau is None else stated_tau

    def sweep(self) -> np.ndarray:
        """Update everything once, and return the intercept, the slopes and tau."""
        rng, n, theta = self.rng, self.sizes, self.theta
        fixed = (self.x @ self.slopes)[self.pattern]
        omega = self.latent(fixed + (self.intercept + self.tau * theta)[self.person])
        sums = np.bincount(self.person, omega - fixed)
        total, spread, shrink = sums.sum(), n @ theta, 1 / (len(omega) + 1 / PRIOR_VARIANCE)
        if self.stated_tau is None:  # With the intercept integrated out, and truncated to be positive.
            sd = (n @ theta**2 - spread**2 * shrink + 1) ** -0.5
            mean = sd**2 * (theta @ sums - spread * total * shrink)
            self.tau = mean - sd * ndtri_exp(np.log(1 - rng.random()) + log_ndtr(mean / sd))
        self.intercept = rng.normal(shrink * (total - self.tau * spread), np.sqrt(shrink))
        variances = 1 / (self.tau**2 * n + 1)
        noise = np.sqrt(variances) * rng.standard_normal(len(n))
        self.theta = variances * self.tau * (sums - n * self.intercept) + noise
        self.draw_slopes(omega - (self.intercept + self.tau * self.theta)[self.person])
        return np.concatenate([[self.intercept], self.slopes, [self.tau]])

    @staticmethod
    def draws(states: np.ndarray) -> Draws:
        return Draws(states[:, :-1], states[:, -1])


class MixtureGibbs(_Augmented):
    """Appendix B.1 of the paper. The weights' update counts people, and the atoms' precision includes the prior's."""

    def __init__(self, panel: Panel, rng: np.random.Generator, components: int) -> None:
        super().__init__(panel, rng)
        self.atoms = rng.normal(ndtri(((self.signs > 0).sum() + 0.5) / (len(self.signs) + 1)), 0.5, components)
        self.weights = np.full(components, 1 / components)
        self.rows_of = csr_array((np.ones(len(self.signs)), self.pattern, panel.starts))

    def sweep(self) -> np.ndarray:
        """Update everything once, and return the slopes, the atoms and their weights."""
        rng, components, by_pattern = self.rng, len(self.atoms), self.x @ self.slopes
        live = np.flatnonzero(self.weights > 1e-20)
        odds = self.rows_of @ log_ndtr(self.pattern_signs[:, None] * (by_pattern[:, None] + self.atoms[live]))
        odds += np.log(self.weights[live])
        odds -= odds.max(axis=1, keepdims=True)
        np.cumsum(np.exp(odds, out=odds), axis=1, out=odds)
        labels = live[(odds < (rng.random(len(odds)) * odds[:, -1])[:, None]).sum(axis=1)]
        effects = self.atoms[labels][self.person]
        omega = self.latent(by_pattern[self.pattern] + effects)
        self.draw_slopes(omega - effects)
        sums = np.bincount(self.person, omega - (self.x @ self.slopes)[self.pattern])
        precisions = np.bincount(labels, self.sizes, components) + 1
        self.atoms = rng.normal(np.bincount(labels, sums, components) / precisions, precisions**-0.5)
        self.weights = rng.dirichlet(1 / components + np.bincount(labels, minlength=components))
        return np.concatenate([self.slopes, self.atoms, self.weights])

    def draws(self, states: np.ndarray) -> Draws:
        return Draws.of_mixture(*np.split(states, [len(self.slopes), len(self.slopes) + len(self.atoms)], axis=1))


def run(sweep: Callable[[], np.ndarray], *, burn: int, draws: int) -> np.ndarray:
    """The states after `burn` sweeps, one a row."""
    states = (sweep() for _ in tracked(range(burn + draws), "Gibbs sampling", burn + draws))
    return np.array([state for step, state in enumerate(states) if step >= burn])

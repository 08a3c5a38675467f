"""The default sampler for the discrete mixture: many moves on a surrogate, then one exact test of them all.

This is the surrogate transition method (Liu, 2001, section 9.4.3). The surrogate only proposes, so a poor one slows
the chain and cannot bias it.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from fairweigh.models.probit import mixture_kernels
from fairweigh.models.probit.draws import Diagnostics, Draws, judge
from fairweigh.models.probit.marginal import rough_fit
from fairweigh.models.probit.mixture_kernels import GRID
from fairweigh.models.probit.mixture_likelihood import MixtureLikelihood, Surrogate
from fairweigh.models.probit.panel import PRIOR_VARIANCE, Panel
from fairweigh.models.probit.separation import Separation
from fairweigh.progress import tracked

CHAINS = 4
MOVES = 12_000
LEAST_EFFICIENCY = 0.2
MOST_R_HAT = 1.03
MOST_DOUBLINGS = 3


def sample(panel: Panel, *, components: int, draws: int, rng: np.random.Generator) -> tuple[Draws, Diagnostics]:
    """Draw until the slopes and the predicted risks pass their checks. Atoms swap labels, so they are not watched."""
    likelihood = MixtureLikelihood(panel, Separation.find(panel))
    surrogate, states = _warm_up(panel, likelihood, components, rng)
    chains = [_Chain(likelihood, surrogate, state, rng) for state in states]
    for chain in tracked(chains, "Tuning the mixture's sampler", CHAINS):
        chain.tune()
    kept, more = np.empty((CHAINS, 0, len(surrogate.slope_center) + 2 * components)), max(-(-draws // CHAINS), 16)
    for _ in range(MOST_DOUBLINGS + 1):
        fresh = [[chain.advance() for chain in chains] for _ in tracked(range(more), "Drawing the mixture", more)]
        kept = np.concatenate([kept, np.swapaxes(fresh, 0, 1)], axis=1)
        found = Draws.of_mixture(*np.split(np.concatenate(kept), [-2 * components, -components], axis=1))
        more = kept.shape[1]
        diagnostics = judge("surrogate", watched(found).reshape(CHAINS, more, -1), LEAST_EFFICIENCY * draws, MOST_R_HAT)
        if diagnostics.converged:
            break
    return found, diagnostics


def watched(draws: Draws) -> np.ndarray:
    """The slopes, then the risk of a person with average predictors after 0 of 0, 0 of 3, 1 of 1 and 3 of 3 events."""
    assert draws.atoms is not None and draws.weights is not None
    risks = ndtr(draws.coefficients[:, :1] + draws.atoms)
    histories = [draws.weights * history for history in (np.ones_like(risks), (1 - risks) ** 3, risks, risks**3)]
    predicted = [(history * risks).sum(axis=1) / history.sum(axis=1) for history in histories]
    return np.column_stack([draws.coefficients[:, 1:], *predicted])


def _log_weights(state: np.ndarray) -> np.ndarray:
    return state[1] - np.logaddexp.reduce(state[1])


def _masses(state: np.ndarray) -> np.ndarray:
    masses = np.empty(len(GRID))
    mixture_kernels.spread_on_grid(state[0], np.exp(_log_weights(state)), masses)
    return masses


def _warm_up(
    panel: Panel, likelihood: MixtureLikelihood, components: int, rng: np.random.Generator
) -> tuple[Surrogate, list[np.ndarray]]:
    """Start from the normal fit, and move the surrogate's center to where its own chains go."""
    normal, near = rough_fit(panel, likelihood.separation, None, 12_000, rng)
    tau = float(normal.parameters(near.center)[1])
    stretch = np.full(len(near.center) - 1, np.hypot(1, tau))
    stretch[likelihood.separation.columns] = 1
    coefficients = near.center[:-1] * stretch
    # Observed curvature, unlike an outer product of gradients, stays right where the model fits poorly.
    precision = np.linalg.inv(near.root @ near.root.T)[1:-1, 1:-1] / np.outer(stretch[1:], stretch[1:])
    separated = likelihood.separation.columns - 1
    precision[separated] = precision[:, separated] = coefficients[separated + 1] = 0
    precision[separated, separated] = 1  # In their own coordinates these are no wider than a standard normal.
    slope_root = np.linalg.cholesky(np.linalg.inv(precision))
    slopes, spread = coefficients[1:], max(tau, 0.15)
    floor = np.exp(-((GRID - coefficients[0]) ** 2) / (2 * (spread**2 + 0.25)))
    center = np.exp(-(((GRID - coefficients[0]) / spread) ** 2) / 2) + 1e-3 * floor + 1e-12
    center /= center.sum()
    atoms = coefficients[0] + spread * ndtri((np.arange(components) + 0.5) / components)
    states = [np.array([atoms, np.full(components, -np.log(components))]) for _ in range(CHAINS)]
    influence = np.diag(np.sqrt(center))
    for _ in tracked(range(3), "Approximating the mixture's likelihood", 3):
        surrogate, visited = likelihood.surrogate(slopes, center, influence, slope_root), []
        for state in states * 12:
            mixture_kernels.wander(state, surrogate.basis, surrogate.targets, MOVES, rng)
            visited.append(_masses(state))
        seen = np.array(visited[4 * CHAINS :])
        slopes = (slopes + 3 * surrogate.slopes(seen.mean(axis=0), np.zeros(len(slopes)))) / 4
        center = (center + 3 * np.maximum(seen.mean(axis=0), 0)) / 4
        center, influence = center / center.sum(), (seen - seen.mean(axis=0)).T
    return likelihood.surrogate(slopes, center, influence, slope_root), states


class _Chain:
    """The mixture, and the slopes as standard scores under the surrogate's law for them given the mixture."""

    def __init__(
        self, likelihood: MixtureLikelihood, surrogate: Surrogate, state: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.likelihood, self.surrogate, self.rng = likelihood, surrogate, rng
        self.state, self.scores = state, np.zeros(len(surrogate.slope_center))
        self.excess, self.values = self._excess(state, self.scores)
        self.moves, self.turn, self.together = float(MOVES), 1.0, False

    def _excess(self, state: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The log of the true density over the surrogate's, and the slopes and atoms."""
        masses = _masses(state)
        coefficients, derivatives, _ = self.likelihood.separation(np.append(0, self.surrogate.slopes(masses, scores)))
        slopes, atoms = coefficients[1:], state[0] + coefficients[0]
        true = self.likelihood(slopes, atoms, _log_weights(state)) + np.log(abs(derivatives)).sum()
        true -= slopes @ slopes / (2 * PRIOR_VARIANCE) + atoms @ atoms / 2
        return true - self._assumed(state, scores), np.concatenate([slopes, atoms])

    def _assumed(self, state: np.ndarray, scores: np.ndarray) -> float:
        return self.surrogate(_masses(state)) - (scores @ scores + state[0] @ state[0]) / 2

    def _test(self, state: np.ndarray, scores: np.ndarray, log_odds: float = 0) -> float:
        excess, values = self._excess(state, scores)
        chance = float(np.exp(min(excess - self.excess + log_odds, 0))) if np.isfinite(excess) else 0.0
        if self.rng.random() < chance:
            self.state, self.scores, self.excess, self.values = state, scores, excess, values
        return chance

    def _proposed_mixture(self) -> np.ndarray:
        state, moves = self.state.copy(), self.moves / (1 if self.rng.random() < 0.9 else 30)
        mixture_kernels.wander(state, self.surrogate.basis, self.surrogate.targets, int(moves) + 1, self.rng)
        return state

    def _proposed_scores(self) -> np.ndarray:
        """A step that leaves the standard normal unchanged: a fresh draw when `turn` is 1."""
        return np.sqrt(1 - self.turn**2) * self.scores + self.turn * self.rng.standard_normal(len(self.scores))

    def _walk(self) -> None:
        """A plain random walk, which frees the slopes where their tails are heavier than the surrogate's."""
        scores = self.scores + self.rng.standard_normal(len(self.scores)) * 2 / np.sqrt(max(len(self.scores), 1))
        state, masses = self.state.copy(), _masses(self.state)
        # A separated slope carries the atoms with it, which the light ones' prior resists. Leave those behind.
        old, new = (
            self.likelihood.separation(np.append(0, self.surrogate.slopes(masses, one)))[0][0]
            for one in (self.scores, scores)
        )
        state[0, _log_weights(state) < -4 * self.rng.random()] -= new - old
        self._test(state, scores, self._assumed(state, scores) - self._assumed(self.state, self.scores))

    def tune(self) -> None:
        """Where the surrogate is poor take shorter moves and more of them; where it is good, test both at once."""
        chances = np.empty((16, 2))
        for chance in chances:
            chance[0] = self._test(self._proposed_mixture(), self.scores)
            chance[1] = self._test(self.state, self._proposed_scores())
            self.moves = float(np.clip(self.moves * np.exp(2 * (chance[0] - 0.4)), 20, MOVES))
            self.turn = float(np.clip(self.turn * np.exp(0.7 * (chance[1] - 0.4)), 0.05, 1))
        self.together = bool(chances.mean(axis=0).prod() > 0.75)

    def advance(self) -> np.ndarray:
        if self.together:
            self._test(self._proposed_mixture(), self._proposed_scores())
        else:
            for _ in range(int(np.clip(MOVES / self.moves / 2, 1, 8))):
                self._test(self._proposed_mixture(), self.scores)
            for _ in range(int(min(2 / self.turn**2, 12))):
                self._test(self.state, self._proposed_scores())
                self._walk()
        return np.concatenate([self.values, np.exp(_log_weights(self.state))])

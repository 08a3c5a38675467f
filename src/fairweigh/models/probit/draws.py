"""What every sampler returns, and the standard that it holds itself to."""

from dataclasses import dataclass

import numpy as np

from fairweigh.stats import mcmc

MOST_R_HAT = 1.01


class ConvergenceWarning(UserWarning):
    """A sampler drew as much as it was allowed to and still did not pass its own checks."""


@dataclass(frozen=True)
class Draws:
    """Posterior draws, one a row, for a column of ones and the standardized predictors.

    With normal effects `atoms` and `weights` are None. With the mixture, a person's effect is one of the `atoms`,
    which are centered: their mean is the intercept and their standard deviation is `tau`.
    """

    coefficients: np.ndarray
    tau: np.ndarray
    atoms: np.ndarray | None = None
    weights: np.ndarray | None = None

    @classmethod
    def of_mixture(cls, slopes: np.ndarray, atoms: np.ndarray, weights: np.ndarray) -> "Draws":
        mean = (atoms * weights).sum(axis=1, keepdims=True)
        return cls(
            np.hstack([mean, slopes]), np.sqrt((weights * (atoms - mean) ** 2).sum(axis=1)), atoms - mean, weights
        )


@dataclass(frozen=True)
class Diagnostics:
    """How a fit was drawn, and whether it passed its checks.

    Attributes
    ----------
    method
        "independence", "hamiltonian", "surrogate" or "gibbs".
    converged
        Whether every check passed. If not, `problem` says which failed.
    chains, draws
        The number of chains, and of draws in all. Draws are stored chain after chain.
    ess, r_hat
        The least bulk effective sample size and the greatest R-hat among the quantities watched.
    pareto_k
        The tail shape of the independence sampler's importance weights.
    nodes, people_sampled, density_error
        The quadrature's points a person, how many people were evaluated at every draw, and the measured standard
        deviation of the error that those two cause in the log posterior.
    """

    method: str
    converged: bool
    chains: int
    draws: int
    ess: float
    r_hat: float
    problem: str | None = None
    pareto_k: float | None = None
    nodes: int | None = None
    people_sampled: int | None = None
    density_error: float | None = None


def judge(method: str, watched: np.ndarray, least_ess: float, most_r_hat: float = MOST_R_HAT) -> Diagnostics:
    """Check quantities shaped (chains, draws, quantities)."""
    ess, r_hat = float(mcmc.effective_size(watched).min()), min(float(mcmc.r_hat(watched).max()), 1e6)
    problem = None
    if ess < least_ess:
        problem = f"the draws are worth {ess:,.0f} independent ones, short of the {least_ess:,.0f} required"
    elif r_hat > most_r_hat:
        problem = f"the chains disagree (R-hat {r_hat:.3f}, above {most_r_hat})"
    return Diagnostics(method, problem is None, len(watched), len(watched) * watched.shape[1], ess, r_hat, problem)

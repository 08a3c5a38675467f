"""Logistic regression by Newton's method."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fairweigh.stats.clusters import sum_by_person

MAX_STEPS = 40
BLOCK = 16_384  # Rows at a time, so that no copy of the design is made and the work stays in cache.


@dataclass(frozen=True)
class LogisticFit:
    """Coefficients, the intercept first if there is one. A column that repeats earlier ones is `aliased`, and 0.

    `converged` is false where a predictor separates the outcome. Predictions then hold, and the covariance is NaN.
    """

    coefficients: np.ndarray
    covariance: np.ndarray
    log_likelihood: float
    converged: bool
    aliased: np.ndarray
    intercept: bool

    @property
    def se(self) -> np.ndarray:
        return np.where(self.aliased, np.nan, np.sqrt(np.diag(self.covariance)))

    def linear(self, x: np.ndarray) -> np.ndarray:
        """The log odds, without any offset."""
        return x @ self.coefficients[1:] + self.coefficients[0] if self.intercept else x @ self.coefficients

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The probability of the event."""
        return expit(self.linear(x))


def fit_logistic(
    x: np.ndarray,
    event: np.ndarray,
    *,
    weights: np.ndarray | None = None,
    offset: np.ndarray | None = None,
    person: np.ndarray | None = None,
    ridge: float = 0.0,
    intercept: bool = True,
    start: np.ndarray | None = None,
) -> LogisticFit:
    """Maximum likelihood, as R's `glm` gives it.

    Parameters
    ----------
    x
        Rows by predictors, without a column of ones.
    event
        True/false, or each row's share of events where `weights` count collapsed rows.
    person
        Gives the sandwich covariance by person, as `sandwich::vcovCL` with type HC0 does.
    ridge
        Adds ridge / 2 times the sum of squared slopes to the loss. The intercept is never penalized.
    """
    n, width = len(event), x.shape[1] + intercept
    problem = _Problem(x, np.asarray(event, float), weights, offset, intercept)
    penalty = np.where(np.arange(width) >= intercept, ridge, 0.0)
    beta = np.zeros(width) if start is None else np.array(start, float)
    likelihood, gradient, hessian = problem.at(beta)
    free = _independent(hessian + np.diag(penalty))
    inner, converged = np.ix_(free, free), False
    for _ in range(MAX_STEPS):
        information = (hessian + np.diag(penalty))[inner]
        step = np.zeros(width)
        step[free] = _solve(information, (gradient - penalty * beta)[free])
        objective = likelihood - penalty @ beta**2 / 2
        # Under separation the gain vanishes while the log odds keep moving, so convergence looks at the move.
        if step @ (gradient - penalty * beta) < 1e-15 * (abs(objective) + 1):
            converged = bool(np.abs(problem.linear(step, slice(None))).max(initial=0) < 1e-3)
            beta = beta + step
            break
        for _ in range(30):
            likelihood, gradient, hessian = problem.at(beta + step)
            if likelihood - penalty @ (beta + step) ** 2 / 2 >= objective - 1e-12 * abs(objective):
                break
            step /= 2
        beta = beta + step
    covariance = np.zeros((width, width))
    covariance[inner] = _solve(information, np.eye(len(information))) if converged else np.nan
    if person is not None and converged:
        residual = problem.residual(beta)
        columns = [*[np.ones(n)] * intercept, *x.T]
        scores = np.column_stack([sum_by_person(residual * column, person) for column in columns])
        people = np.count_nonzero(np.bincount(person))
        covariance = covariance @ (scores.T @ scores) @ covariance * people / max(people - 1, 1)
    return LogisticFit(beta, covariance, likelihood, converged, ~free, intercept)


@dataclass(frozen=True)
class _Problem:
    x: np.ndarray
    event: np.ndarray
    weights: np.ndarray | None
    offset: np.ndarray | None
    intercept: bool

    def linear(self, beta: np.ndarray, rows: slice) -> np.ndarray:
        return self.x[rows] @ beta[self.intercept :] + (beta[0] if self.intercept else 0.0)

    def residual(self, beta: np.ndarray) -> np.ndarray:
        log_odds = self.linear(beta, slice(None)) + (0.0 if self.offset is None else self.offset)
        return (self.event - expit(log_odds)) * (1.0 if self.weights is None else self.weights)

    def at(self, beta: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The log likelihood, its gradient and the information."""
        likelihood, gradient, hessian = 0.0, np.zeros(len(beta)), np.zeros((len(beta), len(beta)))
        for first in range(0, len(self.event), BLOCK):
            rows = slice(first, first + BLOCK)
            event, weights = self.event[rows], 1.0 if self.weights is None else self.weights[rows]
            log_odds = self.linear(beta, rows) + (0.0 if self.offset is None else self.offset[rows])
            small = np.exp(-np.abs(log_odds))
            likelihood += float(np.sum(weights * (event * log_odds - np.maximum(log_odds, 0) - np.log1p(small))))
            design = np.ones((len(beta), len(event)))
            design[self.intercept :] = self.x[rows].T
            gradient += design @ (weights * (event - np.where(log_odds > 0, 1, small) / (1 + small)))
            design *= np.sqrt(weights * small) / (1 + small)
            hessian += design @ design.T
        return likelihood, gradient, hessian


def _solve(information: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve at unit diagonal, so that predictors in dollars and in years can sit side by side."""
    scale = 1 / np.sqrt(np.maximum(np.diag(information), 1e-300))
    scaled = information * np.outer(scale, scale) + 1e-14 * np.eye(len(scale))
    return (np.linalg.solve(scaled, (right.T * scale).T).T * scale).T


def _independent(information: np.ndarray) -> np.ndarray:
    """Which columns add something to those before them."""
    left, free = information.copy(), np.zeros(len(information), bool)
    for column in range(len(left)):
        if left[column, column] > 1e-11 * information[column, column]:
            free[column] = True
            rest = slice(column + 1, None)
            left[rest, rest] -= np.outer(left[rest, column], left[column, rest] / left[column, column])
    return free

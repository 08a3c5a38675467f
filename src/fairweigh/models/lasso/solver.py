"""Proximal Newton steps for several penalized logistic fits that share one matrix of predictors.

The folds of a cross-validation advance together, so that one product with the matrix serves them all. A fit keeps its
curvature matrix from step to step, and from penalty to penalty, until that stops giving fast convergence.
"""

from typing import Any, Literal

import numpy as np

Kind = Literal["lasso", "ridge"]
Matrix = Any  # A dense float array or a SciPy CSR array.

MOST_STEPS = 200
SLOW_CONVERGENCE = 0.03  # A step that gains more than this share of the last step's gain calls for new curvature.
LARGEST_LOGIT = 200.0


class Fits:
    """Fits that differ in how many trials and events they count at each row of `x`.

    `trials` and `events` have a column per fit. Each fit standardizes by its own rows, which here means scaling each
    slope's penalty, so that `x` is never copied or filled in.
    """

    def __init__(
        self, x: Matrix, trials: np.ndarray, events: np.ndarray, offset: np.ndarray | None, kind: Kind, tolerance: float
    ) -> None:
        self.x, self.offset, self.kind, self.tolerance = x, offset, kind, tolerance
        self.across = x.T  # Transposing a sparse matrix anew would cost more than a small product.
        totals = trials.sum(axis=0)
        self.trials = trials / totals
        self.others = (trials - events) / totals
        self.rate = events.sum(axis=0) / totals
        self.event_sums = (self.across @ (events / totals)).T
        means, squares = (self.across @ self.trials).T, ((x * x).T @ self.trials).T
        variances = squares - means**2
        self.varies = variances > 1e-12 * squares
        self.scales = np.sqrt(np.where(self.varies, variances, 1.0))
        count, width = means.shape
        # Column 0 is the intercept.
        self.coefficients = np.column_stack([np.log(self.rate / (1 - self.rate)), np.zeros((count, width))])
        self.null_loss, pull = self._fit_intercepts()
        self.loss = self.null_loss.copy()
        self.first_pull = np.abs(pull[:, 1:] - pull[:, :1] * means) / self.scales * self.varies
        self.curvature = np.zeros((count, width, width))
        self.centers = np.zeros((count, width))
        self.mass = np.ones(count)
        self.stale = np.ones(count, dtype=bool)

    def solve(self, penalty: float, start: np.ndarray) -> None:
        """Move every fit to its minimum at this penalty, trying `start` first."""
        shrink = penalty * (self.scales if self.kind == "lasso" else self.scales**2)
        accepted = self.coefficients.copy()
        lowest = self.loss + self._cost(accepted, shrink) + self.tolerance
        trial = start.copy()
        last_gain = np.full(len(trial), np.inf)
        live = np.arange(len(trial))
        for _ in range(MOST_STEPS):
            loss, pull, risk = self._evaluate(trial[live], live)
            objective = loss + self._cost(trial[live], shrink[live])
            better = objective <= lowest[live] + self.tolerance
            overshot, fits = live[~better], live[better]
            trial[overshot] = (trial[overshot] + accepted[overshot]) / 2
            self.stale[overshot] = True
            for place in np.flatnonzero(better & self.stale[live]):
                self._bend(live[place], risk[:, place])
            accepted[fits], lowest[fits] = trial[fits], objective[better]
            step, gain = self._step(trial[fits], pull[better], shrink[fits], fits)
            trial[fits] += step
            self.loss[fits] = loss[better] - np.einsum("ij,ij->i", pull[better], step) + gain / 2
            self.stale[fits] = gain > SLOW_CONVERGENCE * last_gain[fits]
            last_gain[fits] = gain
            live = np.sort(np.concatenate([overshot, fits[gain > self.tolerance]]))
            if not len(live):
                self.coefficients = trial
                return
        raise ArithmeticError(f"The {self.kind} fit did not converge at penalty {penalty:.3g}.")

    def _fit_intercepts(self) -> tuple[np.ndarray, np.ndarray]:
        """Fit the intercepts alone, and give the loss and pull there. With no offset, the first guess is exact."""
        if self.offset is not None:
            self.coefficients[:, 0] -= self.offset @ self.trials
        for _ in range(MOST_STEPS):
            loss, pull, risk = self._evaluate(self.coefficients, np.arange(len(self.rate)))
            if np.abs(pull[:, 0]).max() < 1e-13:
                break
            mass = np.einsum("ij,ij->j", self.trials, risk * (1 - risk))
            self.coefficients[:, 0] += np.clip(pull[:, 0] / np.maximum(mass, 1e-12), -1, 1)
        return loss, pull

    def _cost(self, coefficients: np.ndarray, shrink: np.ndarray) -> np.ndarray:
        slopes = coefficients[:, 1:]
        return np.einsum("ij,ij->i", shrink, np.abs(slopes) if self.kind == "lasso" else slopes**2 / 2)

    def _evaluate(self, coefficients: np.ndarray, fits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Mean log loss, its negative gradient, and each row's risk: the one pass over the rows."""
        every = len(fits) == len(self.rate)
        trials, others = (self.trials, self.others) if every else (self.trials[:, fits], self.others[:, fits])
        work = self.x @ np.ascontiguousarray(-coefficients[:, 1:].T)
        work -= coefficients[:, 0]
        if self.offset is not None:
            work -= self.offset[:, None]
        np.clip(work, -LARGEST_LOGIT, LARGEST_LOGIT, out=work)
        loss = -np.einsum("ij,ij->j", others, work)
        np.exp(work, out=work)
        work += 1
        spare = np.log(work)
        loss += np.einsum("ij,ij->j", trials, spare)
        risk = np.reciprocal(work, out=work)
        expected = np.multiply(trials, risk, out=spare)
        pull = np.empty_like(coefficients)
        pull[:, 0] = self.rate[fits] - np.einsum("ij->j", expected)
        pull[:, 1:] = self.event_sums[fits] - (self.across @ expected).T
        return loss, pull, risk

    def _bend(self, fit: int, risk: np.ndarray) -> None:
        """Renew one fit's curvature, with the intercept profiled out by centering."""
        weights = self.trials[:, fit] * np.maximum(risk * (1 - risk), 1e-10)
        self.mass[fit] = weights.sum()
        self.centers[fit] = self.across @ weights / self.mass[fit]
        gram = _gram(self.x, weights) - self.mass[fit] * np.outer(self.centers[fit], self.centers[fit])
        self.curvature[fit] = gram * np.outer(self.varies[fit], self.varies[fit])

    def _step(
        self, coefficients: np.ndarray, pull: np.ndarray, shrink: np.ndarray, fits: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The step to the minimum of the penalized quadratic, and its squared length in the curvature's metric."""
        slopes = coefficients[:, 1:]
        centered = (pull[:, 1:] - pull[:, :1] * self.centers[fits]) * self.varies[fits]
        if self.kind == "ridge":
            system = self.curvature[fits]
            np.einsum("ijj->ij", system)[:] += shrink
            change = np.linalg.solve(system, (centered - shrink * slopes)[..., None])[..., 0]
            left = shrink * (slopes + change)
        else:
            from fairweigh.models.lasso.kernels import descend

            left, moved = centered.copy(), slopes.copy()
            descend(self.curvature, left, moved, shrink, fits, self.tolerance * 1e-3)
            change = moved - slopes
        level = pull[:, 0] / self.mass[fits]
        gain = np.einsum("ij,ij->i", change, centered - left) + level * pull[:, 0]
        return np.column_stack([level - np.einsum("ij,ij->i", self.centers[fits], change), change]), gain


def _gram(x: Matrix, weights: np.ndarray) -> np.ndarray:
    if isinstance(x, np.ndarray):
        scaled = x * np.sqrt(weights)[:, None]
        return scaled.T @ scaled
    from fairweigh.models.lasso.kernels import sparse_gram

    lower = np.zeros((x.shape[1], x.shape[1]))
    sparse_gram(x.indptr, x.indices, x.data, weights, lower)
    return lower + np.tril(lower, -1).T

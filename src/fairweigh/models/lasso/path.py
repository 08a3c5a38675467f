"""The path of lasso or ridge logistic fits, from the intercept alone to almost no penalty."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fairweigh.errors import InputError
from fairweigh.models.lasso.solver import Fits, Kind, Matrix

MOST_COLUMNS = 2_500
TOLERANCE = 1e-10
LEAST_GAIN = 1e-5  # In the share of deviance explained; below it, a path of our own choosing ends.


@dataclass(frozen=True)
class Tally:
    """Distinct rows of predictors, with the trials and events of each in a column per fold or per fit."""

    x: Matrix
    trials: np.ndarray
    events: np.ndarray
    offset: np.ndarray | None = None


@dataclass(frozen=True)
class PenalizedPath:
    """A logistic model for each penalty, from the largest down. Coefficients are on the columns' own scales."""

    penalties: np.ndarray
    intercepts: np.ndarray
    coefficients: np.ndarray  # Penalties by columns.
    explained: np.ndarray  # Share of the null deviance.

    def logit(self, x: Matrix, step: int | slice = slice(None), offset: ArrayLike | None = None) -> np.ndarray:
        """Log odds of each row at one step of the path, or rows by steps."""
        logits = x @ self.coefficients[step].T + self.intercepts[step]
        return logits if offset is None else (logits.T + np.asarray(offset)).T

    def predict(self, x: Matrix, step: int | slice = slice(None), offset: ArrayLike | None = None) -> np.ndarray:
        """Risk of each row at one step of the path, or rows by steps."""
        return np.exp(-np.logaddexp(0, -self.logit(x, step, offset)))


def penalized_path(
    x: Matrix,
    outcome: ArrayLike,
    *,
    kind: Kind = "lasso",
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    penalties: Sequence[float] | np.ndarray | None = None,
    steps: int = 100,
    tolerance: float = TOLERANCE,
) -> PenalizedPath:
    """Fit the logistic lasso or ridge path of Friedman, Hastie and Tibshirani (2010).

    Minimizes mean log loss plus `penalty * sum(|b|)` or `penalty * sum(b**2) / 2`, where `b` are the slopes of the
    standardized columns. The intercept is not penalized. Penalties mean what glmnet's `lambda` means.

    Parameters
    ----------
    x
        Rows by columns, dense or SciPy sparse, with no intercept column.
    outcome
        0 or 1 for each row.
    weights
        How much each row counts.
    offset
        A known part of each row's log odds. Give it again when predicting.
    penalties
        Positive penalties to fit. By default, `steps` of them fall evenly on a log scale as in glmnet, and the path
        ends early once the fit stops improving.
    tolerance
        A fit is done after a Newton step that changes the mean deviance by less than this.
    """
    return fit_paths(tally(x, outcome, weights, offset, None), kind, penalties, steps, tolerance)[0]


def tally(
    x: Matrix, outcome: ArrayLike, weights: ArrayLike | None, offset: ArrayLike | None, folds: np.ndarray | None
) -> Tally:
    """Check the input and merge its equal rows."""
    x = _as_matrix(x)
    outcome = np.asarray(outcome, dtype=float)
    weights = np.ones(len(outcome)) if weights is None else np.asarray(weights, dtype=float)
    offsets = np.zeros(len(outcome)) if offset is None else np.asarray(offset, dtype=float)
    folds = np.zeros(len(outcome), dtype=int) if folds is None else folds
    if not outcome.shape == weights.shape == offsets.shape == folds.shape == x.shape[:1]:
        raise InputError(
            f"There are {x.shape[0]:,} rows of predictors. Give as many outcomes, weights, offsets and folds."
        )
    if not np.isin(outcome, (0, 1)).all():
        raise InputError("The outcome must be 0 or 1 in every row. Leave out rows where it is unknown.")
    if not (np.isfinite(weights) & (weights >= 0) & np.isfinite(offsets)).all():
        raise InputError("Weights must be finite and not negative, and offsets finite.")
    first, pattern = _equal_rows(x, offsets)
    shape = (len(first), folds.max(initial=0) + 1)
    cell = pattern * shape[1] + folds
    trials, events = (np.bincount(cell, w, shape[0] * shape[1]).reshape(shape) for w in (weights, weights * outcome))
    return Tally(x[first], trials, events, None if offset is None else offsets[first])


def _equal_rows(x: Matrix, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row of each kind, and each row's kind. Sorting a fixed projection needs no dense copy of a sparse matrix."""
    projection = x @ np.random.default_rng(0).uniform(1, 2, x.shape[1]) + offsets
    _, first, pattern = np.unique(projection, return_index=True, return_inverse=True)
    twin = first[pattern]
    if (x[twin] != x).sum() or (offsets[twin] != offsets).any():  # Different rows met by rounding, so none is merged.
        return np.arange(len(twin)), np.arange(len(twin))
    return first, pattern


def fit_paths(
    counts: Tally,
    kind: Kind,
    penalties: Sequence[float] | np.ndarray | None,
    steps: int,
    tolerance: float,
) -> list[PenalizedPath]:
    """A path for each column of counts, all at the penalties that suit the first."""
    x, trials, events = counts.x, counts.trials, counts.events
    if kind not in ("lasso", "ridge"):
        raise InputError(f'kind must be "lasso" or "ridge", not "{kind}".')
    if not ((events.sum(axis=0) > 0) & ((trials - events).sum(axis=0) > 0)).all():
        raise InputError(
            "A model cannot be fitted to rows that all have the same outcome. Add rows, or use fewer folds."
        )
    # Centering keeps the variance of a column such as a date from vanishing in rounding.
    shift = x.mean(axis=0) if isinstance(x, np.ndarray) else np.zeros(x.shape[1])
    fits = Fits(x - shift if shift.any() else x, trials, events, counts.offset, kind, tolerance)
    sequence = _own_penalties(fits, trials[:, 0], steps) if penalties is None else _given_penalties(penalties)
    solutions: list[np.ndarray] = []
    explained: list[np.ndarray] = []
    for step, penalty in enumerate(sequence):
        fits.solve(penalty, _extrapolate(solutions, kind) if penalties is None and step > 2 else fits.coefficients)
        solutions.append(fits.coefficients)
        explained.append(1 - fits.loss / fits.null_loss)
        if penalties is None and step >= 4 and _leveled_off(explained[-2][0], explained[-1][0], kind):
            break
    paths, shares = np.stack(solutions, axis=1), np.stack(explained, axis=1)
    paths[:, :, 1:][np.abs(paths[:, :, 1:]) * fits.scales[:, None] < 1e-10] = 0.0
    return [
        PenalizedPath(sequence[: len(path)], path[:, 0] - path[:, 1:] @ shift, path[:, 1:], share)
        for path, share in zip(paths, shares, strict=True)
    ]


def _as_matrix(x: Matrix) -> Matrix:
    if hasattr(x, "tocsr"):
        from scipy.sparse import csr_array

        x = csr_array(x, dtype=float, copy=True)
        x.sum_duplicates()
    else:
        x = np.asarray(x, dtype=float)
    if x.ndim != 2 or not x.shape[0]:
        raise InputError("The predictors must be a matrix with a row for each case.")
    if x.shape[1] > MOST_COLUMNS:
        raise InputError(f"{x.shape[1]:,} columns are more than the limit of {MOST_COLUMNS:,}. Merge rare categories.")
    if not np.isfinite(x if isinstance(x, np.ndarray) else x.data).all():
        raise InputError("The predictors hold blank or infinite values. Fill them in or leave those rows out.")
    return x


def _own_penalties(fits: Fits, trials: np.ndarray, steps: int) -> np.ndarray:
    largest = fits.first_pull[0].max(initial=0.0)
    if largest < 1e-12:  # No column is related to the outcome, so every penalty gives the intercept alone.
        return np.ones(1)
    if fits.kind == "ridge":  # No finite ridge penalty zeroes the slopes; this start is glmnet's.
        largest *= 1000
    cases = max(trials.sum(), np.count_nonzero(trials))
    return largest * np.geomspace(1, 1e-4 if cases >= fits.x.shape[1] else 1e-2, steps)


def _given_penalties(penalties: Sequence[float] | np.ndarray) -> np.ndarray:
    sequence = np.sort(np.asarray(penalties, dtype=float))[::-1]
    if not len(sequence) or not (np.isfinite(sequence) & (sequence > 0)).all():
        raise InputError("Penalties must be positive numbers.")
    return sequence


def _extrapolate(solutions: list[np.ndarray], kind: Kind) -> np.ndarray:
    """A guess at the next solution, which saves about one pass over the rows for each penalty."""
    guess = 2 * solutions[-1] - solutions[-2]
    if kind == "lasso":
        guess[:, 1:] *= guess[:, 1:] * solutions[-1][:, 1:] > 0
    return guess


def _leveled_off(before: float, now: float, kind: Kind) -> bool:
    # A ridge path starts flat, so a small gain there does not mean that it is over.
    return now > 0.999 or (kind == "lasso" and now - before < LEAST_GAIN)

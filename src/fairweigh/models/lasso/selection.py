"""Choosing the penalty by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from fairweigh.errors import InputError
from fairweigh.models.lasso.path import TOLERANCE, PenalizedPath, Tally, fit_paths, tally
from fairweigh.models.lasso.solver import Kind, Matrix
from fairweigh.stats.resampling import check_folds
from fairweigh.stats.roc import auc_from_counts

Measure = Literal["auc", "deviance"]


@dataclass(frozen=True)
class PenalizedChoice:
    """A path fitted to all rows, its cross-validated scores, and the model at the best penalty."""

    path: PenalizedPath
    folds: tuple[PenalizedPath, ...]  # The paths fitted without each fold.
    scores: np.ndarray  # Mean over folds, for each penalty.
    errors: np.ndarray  # Standard error of that mean.
    best: int  # The step with the best score; among equals, the largest penalty.
    sparsest: int  # The largest penalty within one standard error of the best.

    @property
    def penalty(self) -> float:
        return float(self.path.penalties[self.best])

    @property
    def intercept(self) -> float:
        return float(self.path.intercepts[self.best])

    @property
    def coefficients(self) -> np.ndarray:
        return self.path.coefficients[self.best]

    @property
    def note(self) -> str | None:
        """A caution for the reader, where the chosen model is the intercept alone."""
        if self.coefficients.any():
            return None
        return "No factor helped to predict the outcome, so the model gives everyone the same risk."

    def predict(self, x: Matrix, offset: ArrayLike | None = None) -> np.ndarray:
        """Risk of each row under the chosen model."""
        return self.path.predict(x, self.best, offset)


def cross_validate(
    x: Matrix,
    outcome: ArrayLike,
    folds: ArrayLike,
    *,
    kind: Kind = "lasso",
    measure: Measure = "auc",
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    penalties: Sequence[float] | np.ndarray | None = None,
    steps: int = 100,
    tolerance: float = TOLERANCE,
) -> PenalizedChoice:
    """Fit `penalized_path` and choose its penalty by held-out AUC or deviance.

    `folds` holds each row's fold number. Scores are averaged over folds by their weight, as in cv.glmnet. Every fold is
    fitted at the very penalties of the whole path, where cv.glmnet interpolates unless it is given them. Held-out
    scores include any offset.
    """
    labels, fold = np.unique(np.asarray(folds), return_inverse=True)
    counts = tally(x, outcome, weights, offset, fold)
    counted = np.asarray(outcome)[np.asarray(weights) > 0] if weights is not None else np.asarray(outcome)
    if len(labels) < 2:
        raise InputError("Cross-validation needs at least 2 folds.", option="folds")
    check_folds(int(counted.sum()), len(counted) - int(counted.sum()), len(labels))
    return cross_validate_counts(
        counts, kind=kind, measure=measure, penalties=penalties, steps=steps, tolerance=tolerance
    )


def cross_validate_counts(
    counts: Tally,
    *,
    kind: Kind = "lasso",
    measure: Measure = "auc",
    penalties: Sequence[float] | np.ndarray | None = None,
    steps: int = 100,
    tolerance: float = TOLERANCE,
) -> PenalizedChoice:
    """`cross_validate` for rows already tallied by fold."""
    if measure not in ("auc", "deviance"):
        raise InputError(f'measure must be "auc" or "deviance", not "{measure}".')
    x, trials, events = counts.x, counts.trials, counts.events
    training = replace(counts, trials=_training(trials), events=_training(events))
    whole, *parts = fit_paths(training, kind, penalties, steps, tolerance)
    score = _auc if measure == "auc" else _deviance
    scores, sizes = [], []
    for fold, part in enumerate(parts):
        held = np.flatnonzero(trials[:, fold])
        hits, misses = events[held, fold], trials[held, fold] - events[held, fold]
        if (hits.any() and misses.any()) or (measure == "deviance" and len(held)):
            scores.append(
                score(
                    part.logit(x[held], offset=None if counts.offset is None else counts.offset[held]).T, hits, misses
                )
            )
            sizes.append(trials[:, fold].sum())
    if len(scores) < 2:
        raise InputError("Fewer than 2 folds hold both outcomes. Spread the events across the folds.", option="folds")
    mean = np.average(scores, axis=0, weights=sizes)
    error = np.sqrt(np.average((scores - mean) ** 2, axis=0, weights=sizes) / (len(scores) - 1))
    loss = -mean if measure == "auc" else mean
    best = int(np.argmax(loss <= loss.min() + 1e-12))
    return PenalizedChoice(whole, tuple(parts), mean, error, best, int(np.argmax(loss <= loss[best] + error[best])))


def _training(counts: np.ndarray) -> np.ndarray:
    """Counts for the whole, then for the whole less each fold."""
    folds = counts.shape[1]
    return counts @ np.column_stack([np.ones(folds), 1 - np.eye(folds)])


def _deviance(logits: np.ndarray, hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
    limit = np.log(1e5 - 1)  # As in glmnet, so that one confident miss cannot decide the penalty.
    logits = np.clip(logits, -limit, limit)
    return 2 * (np.log1p(np.exp(logits)) @ (hits + misses) - logits @ hits) / (hits + misses).sum()


def _auc(logits: np.ndarray, hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
    areas = np.empty(len(logits))
    for step, logit in enumerate(logits):
        level = np.unique(logit, return_inverse=True)[1]
        areas[step] = auc_from_counts(np.bincount(level, hits), np.bincount(level, misses))
    return areas

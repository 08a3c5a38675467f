"""Models of the outcome and of who joined, fitted to everyone and cross-fitted."""

from dataclasses import dataclass

import numpy as np

from fairweigh.parallel import run_tasks
from fairweigh.stats.logistic import fit_logistic
from fairweigh.stats.resampling import fold_numbers
from fairweigh.stats.weighting import Floats, Mask, linear_slopes
from fairweigh.studies.program.sample import Leg, Sample

ROWS_IN_SPLITS = 10_000
MOST_SPLITS = {"regression": 10, "boosting": 3}
RIDGE = 1.0  # On standardized columns: too weak to matter, except where a fold leaves a category with one class.


@dataclass(frozen=True)
class OutcomeModel:
    """A logistic or linear regression on one leg's donors, with its prediction for every row."""

    slopes: Floats
    expected: Floats


@dataclass(frozen=True)
class CrossFit:
    """Each row's chance of joining, and its expected outcome in each leg, from models that never saw its person."""

    chance: Floats
    expected: list[Floats]


def outcome_model(sample: Sample, donors: Mask) -> OutcomeModel:
    x = sample.model.x
    if not sample.binary:
        slopes = linear_slopes(x, sample.outcome, donors)
        return OutcomeModel(slopes, x @ slopes)
    fit = fit_logistic(x[donors, 1:], sample.outcome[donors])
    if not fit.converged:
        fit = fit_logistic(x[donors, 1:], sample.outcome[donors], ridge=RIDGE / 100)
    return OutcomeModel(fit.coefficients, fit.predict(x[:, 1:]))


def cross_fit(sample: Sample) -> CrossFit | None:
    """Cross-fitting as in Chernozhukov and others (2018); None where a group has too few people for the folds.

    In a small sample the luck of one split moves the estimate, so predictions are averaged over several.
    """
    options, random = sample.options, np.random.default_rng(sample.options.seed)
    if sample.fewest < 2 * options.folds:
        return None
    repeats = int(np.clip(ROWS_IN_SPLITS // len(sample), 1, MOST_SPLITS[options.learner]))
    splits = [fold_numbers(sample.joined, options.folds, random, sample.person) for _ in range(repeats)]
    held_out = [split == fold for split in splits for fold in range(options.folds)]

    def predictions(held: Mask) -> list[Floats]:
        chance = _predict(sample, sample.joined, ~held, held, binary=True, start=_start(sample))
        trains = (leg.donors & ~held for leg in sample.legs)
        return [chance, *(_predict(sample, sample.outcome, train, held, binary=sample.binary) for train in trains)]

    totals = np.zeros((1 + len(sample.legs), len(sample)))
    found = run_tasks(predictions, held_out, jobs=options.jobs, label="Cross-fitting")
    for held, part in zip(held_out, found, strict=True):
        totals[:, held] += part
    return CrossFit(totals[0] / repeats, list(totals[1:] / repeats))


def chance_of_donor(chance: Floats, leg: Leg) -> Floats:
    """From the chance of having joined."""
    return chance if leg.joined else 1 - chance


def capped(chance: Floats, leg: Leg) -> Floats:
    """Donors' held-out chances, raised so that none weighs over sqrt(n) times the mean (Ionides, 2008).

    A held-out donor can look impossible to a model that never saw anyone like it. The cap grows with n, so it leaves
    no lasting bias.
    """
    donors = leg.donors.sum()
    most_odds = (len(chance) - donors) / np.sqrt(donors)
    return np.where(leg.donors, chance.clip(min=1 / (1 + most_odds)), chance)


def _start(sample: Sample) -> Floats | None:
    return sample.selection.coefficients if sample.selection.converged else None


def _predict(
    sample: Sample, values: np.ndarray, train: Mask, held: Mask, *, binary: bool, start: Floats | None = None
) -> Floats:
    x = sample.model.x
    if np.ptp(values[train].astype(float)) == 0 or x.shape[1] == 1:
        return np.full(held.sum(), values[train].mean())
    if sample.options.learner == "boosting":
        return _boosted(x[train, 1:], values[train], x[held, 1:], binary, sample.options.seed)
    if not binary:
        return x[held] @ linear_slopes(x, values, train)
    if train.mean() > 0.6:  # Weights of zero cost less than a copy of most of the matrix.
        fit = fit_logistic(x[:, 1:], values, weights=train, ridge=RIDGE, start=start)
    else:
        fit = fit_logistic(x[train, 1:], values[train], ridge=RIDGE, start=start)
    return fit.predict(x[:, 1:])[held]


def _boosted(x: Floats, values: np.ndarray, new: Floats, binary: bool, seed: int) -> Floats:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    # More rows can bear more trees. Early stopping would split people's rows at random.
    settings = {"max_depth": 3, "max_iter": int(np.clip(1.5 * np.sqrt(len(x)), 30, 300)), "early_stopping": False}
    model = (HistGradientBoostingClassifier if binary else HistGradientBoostingRegressor)(
        **settings, random_state=seed % 2**32
    )
    with threadpool_limits(1, "openmp"):
        model.fit(x, values)
        return model.predict_proba(new)[:, 1] if binary else model.predict(new)

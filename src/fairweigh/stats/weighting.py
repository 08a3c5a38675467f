"""Carry the mean outcome of one group, the *donors*, over to the predictors of another, the *target*.

`donors` and `target` are masks over one set of rows. The target is either all the other rows or every row. `x` has an
intercept first, and `outcome` is zero where it is unknown. Each estimate comes with every row's influence on it, from
stacked estimating equations (Stefanski and Boos, 2002), so its variance allows for the fitting of weights and models.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Mean:
    """An estimate whose error is, to first order, the sum of the rows' `influence`."""

    value: float
    influence: Floats

    def __add__(self, other: "Mean") -> "Mean":
        return Mean(self.value + other.value, self.influence + other.influence)

    def __sub__(self, other: "Mean") -> "Mean":
        return Mean(self.value - other.value, self.influence - other.influence)

    def standard_error(self, person: NDArray[np.int64] | None = None) -> float:
        """The sandwich standard error, with each person's rows taken together if `person` numbers them."""
        return float(np.linalg.norm(self.influence if person is None else np.bincount(person, self.influence)))


def plain_mean(values: Floats, weights: Floats | Mask) -> Mean:
    """The mean under fixed weights, or over the rows of a mask."""
    shares = weights / weights.sum()
    value = float(shares @ values)
    return Mean(value, shares * (values - value))


def odds_weights(chance: Floats, donors: Mask, target: Mask) -> Floats:
    """Weights that make donors resemble the target, from each row's chance of being a donor."""
    return np.divide(1 - chance, chance, out=np.zeros(len(chance)), where=donors) + (donors & target)


def odds_weighted(x: Floats, values: Floats, donors: Mask, target: Mask, chance: Floats) -> Mean:
    """The donors' mean under normalized weights from a logistic model of who is a donor (Hajek's estimator)."""
    weights = odds_weights(chance, donors, target)
    mean = plain_mean(values, weights)
    odds = weights - (donors & target)
    slope = -(odds * (values - mean.value)) @ x / weights.sum()
    return Mean(mean.value, mean.influence + _through_fit(x, slope, chance * (1 - chance), donors - chance))


def modeled(x: Floats, outcome: Floats, donors: Mask, target: Mask, expected: Floats, *, binary: bool) -> Mean:
    """The target's mean of `expected`, the predictions of a logistic or linear model fitted to the donors."""
    mean = plain_mean(expected, target)
    correction = _through_outcome_model(x, outcome, donors, expected, target / target.sum(), binary)
    return Mean(mean.value, mean.influence + correction)


def doubly_robust(
    x: Floats, outcome: Floats, donors: Mask, target: Mask, chance: Floats, expected: Floats, *, binary: bool
) -> Mean:
    """The modeled mean plus the donors' weighted mean error (Robins, Rotnitzky and Zhao, 1994).

    The influence allows for both regressions on `x`, so the interval, like the estimate, needs only one to be right.
    """
    weights = odds_weights(chance, donors, target)
    mean = plain_mean(expected, target) + odds_weighted(x, outcome - expected, donors, target, chance)
    leverage = target / target.sum() - weights / weights.sum()
    return Mean(mean.value, mean.influence + _through_outcome_model(x, outcome, donors, expected, leverage, binary))


def entropy_weights(x: Floats, donors: Mask, target: Mask) -> Floats | None:
    """The most even weights that give donors exactly the target's means (Hainmueller, 2012); None if there are none."""
    gaps = x[donors, 1:] - target @ x[:, 1:] / target.sum()
    tilt = np.zeros(gaps.shape[1])
    loss, shares = _tilted(gaps, tilt)
    for _ in range(100):
        imbalance = shares @ gaps
        if np.abs(imbalance).max(initial=0) < 1e-10:
            weights = np.zeros(len(x))
            weights[donors] = shares * target.sum()
            return weights
        step = _solve(_gram(gaps, shares) - np.outer(imbalance, imbalance), imbalance)
        for _ in range(40):
            tried, shares = _tilted(gaps, tilt - step)
            if tried <= loss + 1e-13:
                break
            step /= 2
        # The least loss is the entropy of the balancing weights, so a loss below zero proves that none exist.
        if tried < -1e-6:
            break
        tilt, loss = tilt - step, tried
    return None


def entropy_balanced(x: Floats, outcome: Floats, target: Mask, weights: Floats) -> Mean:
    """The donors' mean under `entropy_weights`. Its influence is a weighted regression's (Zhao and Percival, 2017)."""
    fitted = x @ _solve(_gram(x, weights), (weights * outcome) @ x)
    return plain_mean(fitted, target) + plain_mean(outcome - fitted, weights)


def linear_slopes(x: Floats, outcome: Floats, rows: Mask) -> Floats:
    """Least-squares coefficients on some rows; the shortest of them where columns are redundant."""
    within = x[rows]
    return _solve(within.T @ within, outcome[rows] @ within)


def linear_correction(x: Floats, outcome: Floats, donors: Mask, target: Mask, parts: list[list[int]]) -> list[Mean]:
    """How far each set of columns moves the donors' mean toward the target's in a linear model (Oaxaca, 1973)."""
    slopes, shift = linear_slopes(x, outcome, donors), (target / target.sum() - donors / donors.sum()) @ x
    gram, errors = _gram(x, donors), donors * (outcome - x @ slopes)
    found = []
    for columns in parts:
        chosen = np.isin(np.arange(x.shape[1]), columns)
        part = x @ (slopes * chosen)
        mean = plain_mean(part, target) - plain_mean(part, donors)
        found.append(Mean(mean.value, mean.influence + x @ _solve(gram, shift * chosen) * errors))
    return found


def _tilted(gaps: Floats, tilt: Floats) -> tuple[float, Floats]:
    exponents = gaps @ tilt
    weights = np.exp(exponents - exponents.max())
    return float(exponents.max() + np.log(weights.sum())), weights / weights.sum()


def _through_outcome_model(
    x: Floats, outcome: Floats, donors: Mask, expected: Floats, leverage: Floats, binary: bool
) -> Floats:
    """Each row's influence on `leverage @ expected` by way of the outcome model's coefficients."""
    response = expected * (1 - expected) if binary else np.ones(len(x))
    return _through_fit(x, (leverage * response) @ x, np.where(donors, response, 0), donors * (outcome - expected))


def _through_fit(x: Floats, slope: Floats, curvature: Floats, errors: Floats) -> Floats:
    """Each row's influence on a quantity that has this slope in a regression's coefficients."""
    return x @ _solve(_gram(x, curvature), slope) * errors


def _gram(x: Floats, weights: Floats | Mask) -> Floats:
    blocks = (slice(first, first + 8_192) for first in range(0, len(x), 8_192))  # Blocks stay in the cache.
    return np.sum([(x[block].T * weights[block]) @ x[block] for block in blocks], axis=0)


def _solve(gram: Floats, vector: Floats) -> Floats:
    return np.linalg.lstsq(gram, vector, rcond=1e-11)[0].astype(np.float64)

"""Whether predictions, or the model behind them, hold up from an earlier sample to a later one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, expit

from fairweigh.stats.clusters import sum_by_person
from fairweigh.stats.intervals import Interval, normal_interval, two_sided_p, wald_test
from fairweigh.stats.logistic import fit_logistic

LEAST_EXPECTED = 5  # Cochran's rule: with fewer events or non-events expected, a normal test is not to be trusted.
_TRACE_OF_RIDGE = 1e-7  # Keeps one rare, separated category from costing every other term its standard error.


@dataclass(frozen=True)
class OriginSlope:
    """The least-squares slope of outcomes on predicted risks, through the origin (Montana and others, 2023)."""

    estimate: float
    se: float  # The sandwich estimate (HC0), by person.
    moments: np.ndarray  # Sums of the risks to the powers 0 through 4.
    inflation: float  # Of the variance, from people who appear more than once.

    @np.errstate(divide="ignore", invalid="ignore")
    def interval(self, level: float, training: "OriginSlope | None" = None) -> Interval:
        """Taken on the log scale, since the slope is a ratio.

        Given the slope in the sample that trained the model, it also allows for the luck of that sample.
        """
        luck = training.se / training.estimate if training and training.estimate else 0.0
        return _ratio_interval(self.estimate, np.hypot(np.float64(self.se) / self.estimate, luck), level)

    def variance_at(self, slope: float) -> float:
        """The estimate's variance if this were the true slope; NaN where too few events would then be expected."""
        rows, risks, squares, cubes, fourths = self.moments
        if min(slope * risks, rows - slope * risks) < LEAST_EXPECTED or cubes <= slope * fourths:
            return np.nan
        return self.inflation * slope * (cubes - slope * fourths) / squares**2


def origin_slope(risk: np.ndarray, event: np.ndarray, person: np.ndarray | None = None) -> OriginSlope:
    """1 is calibrated. A slope of 0.5 means that risks are overpredicted by 100%."""
    squares = risk * risk
    moments = np.array([len(risk), risk.sum(), squares.sum(), squares @ risk, squares @ squares])
    estimate = risk @ event / moments[2]
    scores = risk * (event - estimate * risk)
    spread, alone = np.linalg.norm(sum_by_person(scores, person)), np.linalg.norm(scores)
    inflation = max((spread / alone) ** 2, 1.0) if alone else 1.0
    return OriginSlope(float(estimate), float(spread / moments[2]), moments, float(inflation))


@np.errstate(divide="ignore", invalid="ignore")
def slope_change(earlier: OriginSlope, later: OriginSlope, *, level: float) -> tuple[Interval, float]:
    """The later slope over the earlier one, and the p-value of a score test that they are equal.

    A model inherits the luck of its training sample, so its later slope strays from 1 even when nothing has changed.
    The earlier slope's variance measures that luck, which a test of the later slope against 1 would call drift.
    """
    common = np.average([earlier.estimate, later.estimate], weights=[earlier.moments[2], later.moments[2]])
    z = (later.estimate - earlier.estimate) / np.sqrt(earlier.variance_at(common) + later.variance_at(common))
    estimates = np.array([earlier.estimate, later.estimate])
    log_se = float(np.linalg.norm(np.array([earlier.se, later.se]) / estimates))
    return _ratio_interval(estimates[1] / estimates[0], log_se, level), float(two_sided_p(z))


def _ratio_interval(ratio: float, log_se: float, level: float) -> Interval:
    reach = np.exp(normal_interval(0, log_se or np.nan, level=level).high)
    return Interval(np.asarray(ratio), ratio / reach, ratio * reach)


@np.errstate(divide="ignore", invalid="ignore")
def independent_change(
    earlier: ArrayLike, earlier_se: ArrayLike, later: ArrayLike, later_se: ArrayLike, *, level: float
) -> tuple[Interval, np.ndarray]:
    """The later estimate minus the earlier one, and its p-value (Clogg, Petkova and Haritou, 1995)."""
    change, se = np.subtract(later, earlier), np.hypot(earlier_se, later_se)
    se = np.where(se > 0, se, np.nan)
    return normal_interval(change, se, level=level), two_sided_p(change / se)


def shares_test(*samples: tuple[np.ndarray, np.ndarray | None]) -> float:
    """The p-value of Pearson's test that samples, each its rows' codes and people, share one mix of categories.

    A person's rows tend to fall in one category, so each sample counts only for its effective number of rows (Rao and
    Scott, 1981). Categories with too few rows expected are left out.
    """
    size = max(codes.max() for codes, _ in samples) + 1
    counts = np.empty((len(samples), size))
    for row, (codes, person) in zip(counts, samples, strict=True):
        row[:] = np.bincount(codes, minlength=size)
        if person is not None and np.count_nonzero(row) > 1:
            residuals = np.eye(size)[codes] - row / len(codes)
            row /= max((sum_by_person(residuals, person) ** 2).sum() / (residuals**2).sum(), 1)
    counts = counts[:, counts.sum(axis=0) * counts.sum(axis=1).min() >= LEAST_EXPECTED * counts.sum()]
    if counts.shape[1] < 2 or not counts.sum(axis=1).all():
        return np.nan
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return float(chdtrc((len(counts) - 1) * (counts.shape[1] - 1), ((counts - expected) ** 2 / expected).sum()))


@dataclass(frozen=True)
class Grouped:
    """Rows that share their predictors: `x` has a row per profile, and the other arrays an entry per row."""

    x: np.ndarray
    profile: np.ndarray
    event: np.ndarray
    person: np.ndarray | None

    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """Each profile's rows and events."""
        return np.bincount(self.profile, minlength=len(self.x)), np.bincount(self.profile, self.event, len(self.x))

    def meat(self, risk: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The sum over people of the outer product of their scores for these columns."""
        from scipy.sparse import csr_array

        assert self.person is not None
        person = np.unique(self.person, return_inverse=True)[1]
        residuals = csr_array((self.event - risk[self.profile], (person, self.profile)), (person.max() + 1, len(risk)))
        scores = residuals @ columns
        return scores.T @ scores


@dataclass(frozen=True)
class Coefficients:
    """Logistic coefficients, the intercept first. `estimates` are NaN where the rows cannot determine them."""

    estimates: np.ndarray
    covariance: np.ndarray
    logit: np.ndarray  # Of each profile.
    working: np.ndarray  # The estimates, with a finite stand-in for each that is undetermined.

    @property
    def se(self) -> np.ndarray:
        return np.where(np.isnan(self.estimates), np.nan, np.sqrt(np.abs(np.diag(self.covariance))))

    def predict(self, x: np.ndarray) -> np.ndarray:
        return expit(x @ self.working[1:] + self.working[0])


def fit_coefficients(rows: Grouped) -> Coefficients:
    """Maximum likelihood on the profiles' counts, with the sandwich covariance where rows have a person."""
    trials, events = rows.counts()
    center = trials @ rows.x / trials.sum()
    spread = np.sqrt(trials @ (rows.x - center) ** 2 / trials.sum())
    scale = np.where(spread > 1e-9 * np.abs(center), spread, np.inf)
    z = (rows.x - center) / scale
    fit = fit_logistic(z, events / np.maximum(trials, 1), weights=trials, ridge=_TRACE_OF_RIDGE)
    # From coefficients of the standardized columns to those of the columns as given.
    back = np.diag(np.append(1, 1 / scale))
    back[0, 1:] = -center / scale
    covariance = back @ fit.covariance @ back.T
    # A term that only the ridge holds in place has a variance that halves when the ridge is doubled.
    held = _TRACE_OF_RIDGE * ((back @ fit.covariance)[:, 1:] ** 2).sum(axis=1)
    unknown = ~(held < 0.01 * np.diag(covariance)) | fit.aliased
    if rows.person is not None:
        bread = back @ fit.covariance
        people = len(np.unique(rows.person))
        meat = rows.meat(fit.predict(z), np.column_stack([np.ones(len(z)), z]))
        covariance = bread @ meat @ bread.T * people / max(people - 1, 1)
    working = back @ fit.coefficients
    return Coefficients(np.where(unknown, np.nan, working), covariance, fit.linear(z), working)


def intercept_shift(log_odds: np.ndarray, event: np.ndarray) -> float:
    """What to add to every log odds so that the mean risk is the outcome's rate."""
    return float(fit_logistic(np.empty((len(event), 0)), event, offset=log_odds).coefficients[0])


def recalibration(log_odds: np.ndarray, event: np.ndarray) -> tuple[Coefficients, Grouped]:
    """The logistic line of outcomes on predicted log odds, with the rows grouped by those log odds in rising order."""
    values, profile = np.unique(log_odds, return_inverse=True)
    rows = Grouped(values[:, None], profile, event, None)
    return fit_coefficients(rows), rows


def slopes_test(rows: Grouped, logit: np.ndarray) -> tuple[float, int, float]:
    """Rao's score test that no slope differs between two samples: chi-square, degrees of freedom and p-value.

    `rows.x` ends with a 0/1 column that marks the later sample's profiles, and `logit` is the fit to it. Only
    that fit is needed, so the test holds up where separate fits would not. Rare categories are left out of it.
    """
    trials, risk = rows.counts()[0], expit(logit)
    x, later = rows.x[:, :-1], rows.x[:, -1] > 0
    expected = np.array([trials * risk, trials * (1 - risk)])
    fewest = np.min([expected[:, part] @ side[part] for part in (later, ~later) for side in (x, 1 - x)], axis=(0, 1))
    tested = (fewest >= LEAST_EXPECTED) | (x.min(axis=0) != 0) | (x.max(axis=0) != 1)
    z = (rows.x - rows.x.mean(axis=0)) / np.maximum(rows.x.std(axis=0), 1e-12)
    kept, added = np.column_stack([np.ones(len(z)), z]), z[:, :-1][:, tested] * later[:, None]
    weights = trials * risk * (1 - risk)
    added -= kept @ np.linalg.pinv((kept.T * weights) @ kept, 1e-10, hermitian=True) @ ((kept.T * weights) @ added)
    # Directions with no information, as from a category nested in another, are dropped before they can count.
    sizes, directions = np.linalg.eigh((added.T * weights) @ added)
    informative = sizes > 1e-8 * weights.sum()
    added = added @ (directions[:, informative] / np.sqrt(sizes[informative]))
    score = added.T @ (rows.counts()[1] - trials * risk)
    return wald_test(score, np.eye(len(score)) if rows.person is None else rows.meat(risk, added))

"""Whether predicted probabilities match what happened."""

import numpy as np
from scipy.special import logit

from fairweigh.stats.clusters import sum_by_person
from fairweigh.stats.intervals import Interval, normal_interval
from fairweigh.stats.logistic import fit_logistic

NEAREST_CERTAINTY = 1e-8  # A prediction of exactly 0 or 1 has no log odds.


def quantile_bins(values: np.ndarray, bins: int) -> np.ndarray:
    """Each value's bin, numbered from 0 with none empty. Equal values share a bin, so there may be fewer."""
    tops = np.unique(np.quantile(values, np.arange(1, bins + 1) / bins, method="inverted_cdf"))
    return np.searchsorted(tops, values)


def mean_and_error(values: np.ndarray, person: np.ndarray | None) -> tuple[float, float]:
    """A mean, with its standard error by person."""
    people = len(values) if person is None else np.count_nonzero(np.bincount(person))
    spread = np.linalg.norm(sum_by_person(values - values.mean(), person)) / len(values)
    return float(values.mean()), float(spread * np.sqrt(people / (people - 1))) if people > 1 else np.nan


def mean_interval(values: np.ndarray, person: np.ndarray | None, *, level: float) -> Interval:
    """The normal interval from `mean_and_error`."""
    return normal_interval(*mean_and_error(values, person), level=level)


@np.errstate(divide="ignore", invalid="ignore")
def calibration_measures(
    risk: np.ndarray, event: np.ndarray, person: np.ndarray | None = None, *, level: float
) -> dict[str, Interval]:
    """The `intercept` (with the slope held at 1), `slope`, `observed_over_expected` and `brier` score.

    The first two are on the log odds scale (Cox, 1958), where perfect calibration is 0 and 1.
    """
    log_odds = logit(np.clip(risk, NEAREST_CERTAINTY, 1 - NEAREST_CERTAINTY))
    shift = fit_logistic(np.empty((len(risk), 0)), event, offset=log_odds, person=person)
    line = fit_logistic(log_odds[:, None], event, person=person, start=np.array([0.0, float(np.ptp(log_odds) > 0)]))
    ratio = np.float64(event.sum()) / risk.sum()
    log_se = np.linalg.norm(sum_by_person(event - ratio * risk, person)) / event.sum()
    reach = normal_interval(0, log_se, level=level).high
    return {
        "intercept": normal_interval(shift.coefficients[0] if shift.converged else np.nan, shift.se[0], level=level),
        "slope": normal_interval(line.coefficients[1] if line.se[1] > 0 else np.nan, line.se[1], level=level),
        "observed_over_expected": Interval(np.asarray(ratio), ratio / np.exp(reach), ratio * np.exp(reach)),
        "brier": mean_interval((risk - event) ** 2, person, level=level),
    }


def net_benefit(
    flagged: np.ndarray, event: np.ndarray, cut: float, person: np.ndarray | None, *, level: float
) -> Interval:
    """True positives less false positives weighted by the odds at `cut`, per case (Vickers and Elkin, 2006)."""
    return mean_interval(flagged * np.where(event, 1.0, -cut / (1 - cut)), person, level=level)

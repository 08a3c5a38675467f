"""What changed: each coefficient, and whether the change lies in the intercept, the slopes or the mix of people."""

from typing import Any

import numpy as np
import polars as pl

from fairweigh.stats.calibration import mean_and_error
from fairweigh.stats.intervals import holm, normal_interval, two_sided_p
from fairweigh.stats.shift import (
    LEAST_EXPECTED,
    Coefficients,
    Grouped,
    fit_coefficients,
    independent_change,
    slopes_test,
)
from fairweigh.studies.drift.cases import Cases, Period
from fairweigh.studies.drift.learners import Family
from fairweigh.studies.drift.options import DriftOptions
from fairweigh.studies.drift.performance import records
from fairweigh.studies.grouping import stacked


def coefficient_shift(family: Family, cases: Cases, options: DriftOptions) -> dict[str, pl.DataFrame]:
    """The `coefficients` and `sources` tables, from logistic regressions whatever the family's methods."""
    training = family.training
    earlier = Grouped(training.x, training.of_row, cases.event[training.rows], cases.people(training.rows))
    before = fit_coefficients(earlier)
    coefficients, sources = [], []
    x, of_row = training.as_seen(cases.later.rows)
    for period in [*cases.later_cohorts, cases.later]:
        start = period.rows.start - cases.later.rows.start
        ids, profile = np.unique(of_row[start : start + len(period)], return_inverse=True)
        later = Grouped(x[ids], profile, cases.event[period.rows], cases.people(period.rows))
        keys = {"predictors": family.name, **period.keys()}
        enough = min(later.event.sum(), (~later.event).sum()) >= LEAST_EXPECTED
        after = fit_coefficients(later) if enough else _unknown(len(before.estimates))
        table = _compared(before, after, options.level)
        fewest = np.minimum(_fewest(earlier), _fewest(later))
        coefficients.append({**keys, "term": ["intercept", *training.profiles.names], "n": fewest, **table})
        found = _sources(earlier, later, before, cases, period, options.level) if enough else {}
        blank = dict.fromkeys(["estimate", "low", "high", "statistic", "df", "p"], np.nan)
        for source in ("total", "mix", "risk", "intercept", "slopes"):
            sources.append({**keys, "source": source, **blank, **found.get(source, {})})
    return {"coefficients": stacked(coefficients), "sources": records(sources)}


def _unknown(terms: int) -> Coefficients:
    return Coefficients(np.full(terms, np.nan), np.full((terms, terms), np.nan), np.empty(0), np.zeros(terms))


def _fewest(rows: Grouped) -> np.ndarray:
    """For each term, the cases on its rarer side: a category's coefficient is a statement about its members."""
    trials = rows.counts()[0]
    yes_no = ((rows.x >= 0) & (rows.x <= 1)).all(axis=0) & (trials @ np.isin(rows.x, (0, 1)) > trials.sum() / 2)
    rarer = np.minimum(trials @ (rows.x == 1), trials @ (rows.x != 1))
    return np.append(trials.sum(), np.where(yes_no, rarer, trials.sum()))


def _compared(before: Coefficients, after: Coefficients, level: float) -> dict[str, Any]:
    change, p = independent_change(before.estimates, before.se, after.estimates, after.se, level=level)
    columns: dict[str, Any] = {}
    for name, fit in {"training": before, "later": after}.items():
        columns |= {name: fit.estimates, f"{name}_se": fit.se, f"{name}_p": two_sided_p(fit.estimates / fit.se)}
    return {**columns, **change.columns(), "p": p, "p_holm": holm(p)}


def _sources(
    earlier: Grouped, later: Grouped, before: Coefficients, cases: Cases, period: Period, level: float
) -> dict[str, dict[str, float]]:
    """Split the change in the outcome rate in the manner of Fairlie (2005), and test the intercept and the slopes.

    `mix` is the change that the earlier model expects of the later people, and `risk` is the rest of the `total`.
    `intercept` is the change in log odds with slopes held in common.
    """
    was, expected = before.predict(earlier.x)[earlier.profile], before.predict(later.x)[later.profile]
    changes = {
        "total": (earlier.event * 1.0, later.event * 1.0),
        "mix": (was, expected),
        "risk": (earlier.event - was, later.event - expected),
    }
    found = {}
    for name, (old, new) in changes.items():
        change, p = independent_change(
            *mean_and_error(old, earlier.person), *mean_and_error(new, later.person), level=level
        )
        found[name] = {**change.row(), "p": float(p)}
    both = _joined(earlier, later, cases.people(np.r_[cases.training.rows, period.rows]))
    common = fit_coefficients(both)
    shift, se = common.estimates[-1], common.se[-1]
    found["intercept"] = {**normal_interval(shift, se, level=level).row(), "p": float(two_sided_p(shift / se))}
    statistic, freedom, p_slopes = slopes_test(both, common.logit)
    return found | {"slopes": {"statistic": statistic, "df": float(freedom), "p": p_slopes}}


def _joined(earlier: Grouped, later: Grouped, person: np.ndarray | None) -> Grouped:
    is_later = np.repeat([0.0, 1.0], [len(earlier.x), len(later.x)])
    x = np.column_stack([np.vstack([earlier.x, later.x]), is_later])
    profile = np.concatenate([earlier.profile, later.profile + len(earlier.x)])
    return Grouped(x, profile, np.concatenate([earlier.event, later.event]), person)

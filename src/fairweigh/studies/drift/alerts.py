"""Every test that can lead the report to say "drift", under one budget for false alarms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fairweigh.errors import InputError
from fairweigh.stats.shift import origin_slope, slope_change
from fairweigh.studies.drift.cases import Cases, Period, parts
from fairweigh.studies.drift.learners import Model
from fairweigh.studies.drift.options import DriftOptions
from fairweigh.studies.drift.performance import records
from fairweigh.studies.grouping import Grouping

CALIBRATION, RUNNING, SLOPES, AUC = "calibration", "calibration to date", "slopes", "auc"
CATEGORY, SCORES, SHARES = "category rate", "mean score", "category shares"
_KEYS = dict.fromkeys(["model", "sample", "cohort", "by", "group", "category", "check"])
_VALUES = dict.fromkeys(["estimate", "low", "high", "p"], np.nan)

Check = dict[str, Any]


@dataclass(frozen=True)
class Look:
    """The checks made on one period, and its share of the budget."""

    period: Period
    share: float


def study_looks(cases: Cases) -> list[Look]:
    """Where all cohorts are in hand, half of the budget goes to them together and half to them one by one."""
    each = cases.later_cohorts
    if len(each) == 1:
        return [Look(each[0], 1.0)]
    return [*(Look(period, 0.5 / len(each)) for period in each), Look(cases.later, 0.5)]


def monitoring_looks(cases: Cases, planned: int | None) -> list[Look]:
    """Shares fixed in advance, so that no later period changes an earlier alert.

    With no planned end, look k gets 4 / ((k + 3)(k + 4)): a fifth at first, and a sum of 1 over any number of looks.
    """
    each = cases.later_cohorts
    if planned is not None and len(each) > planned:
        raise InputError(f"looks={planned}, but there are already {len(each)} periods. Leave it out.", option="looks")
    return [Look(one, 1 / planned if planned else 4 / ((k + 3) * (k + 4))) for k, one in enumerate(each, start=1)]


def calibration_checks(
    name: str, risk: np.ndarray, cases: Cases, periods: list[Period], divisions: list[Grouping], level: float
) -> list[Check]:
    """Each period's slope through the origin over the training sample's, in each group that both have."""

    def slope(rows: np.ndarray) -> Any:
        return origin_slope(risk[rows], cases.event[rows], cases.people(rows))

    before = {(keys["by"], keys["group"]): slope(rows) for keys, rows in parts(cases.training, divisions)}
    checks = []
    for period in periods:
        for keys, rows in parts(period, divisions):
            if earlier := before.get((keys["by"], keys["group"])):
                ratio, p = slope_change(earlier, slope(rows), level=level)
                checks.append({"model": name, **keys, "check": CALIBRATION, **ratio.row(), "p": p})
    return checks


def model_checks(models: list[Model], cases: Cases, looks: list[Look], options: DriftOptions) -> list[Check]:
    """Calibration of every model overall, and of the first in each group."""
    periods = [look.period for look in looks]
    return [
        check
        for model in models
        for check in calibration_checks(
            model.name, model.risk, cases, periods, cases.groupings[: None if model is models[0] else 1], options.level
        )
    ]


def alerts(checks: list[Check], looks: list[Look], level: float) -> pl.DataFrame:
    """The checks, each with the `bar` that its p-value must pass under, by weighted Bonferroni.

    Within a look, overall calibration gets half of the share, and all other checks split the other half.
    """
    rows = []
    for look in looks:
        mine = [{**_KEYS, **_VALUES, **check} for check in checks if check["cohort"] == look.period.cohort]
        chief = np.array([check["check"] in (CALIBRATION, RUNNING) and check["by"] is None for check in mine])
        made = np.array([not np.isnan(check["p"]) for check in mine])
        sizes = np.array([np.count_nonzero(made & ~chief), np.count_nonzero(made & chief)])
        for check, is_chief, was_made in zip(mine, chief, made, strict=True):
            bar = (1 - level) * look.share / np.count_nonzero(sizes) / sizes[int(is_chief)] if was_made else np.nan
            rows.append({**check, "bar": bar, "alert": bool(check["p"] < bar) if was_made else None})
    return records(rows).cast({"alert": pl.Boolean})

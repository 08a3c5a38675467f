"""Judging the back-test: which update would have worked, how often, and for how many people."""

from typing import Any

import numpy as np
import polars as pl
from scipy.special import logit

from fairweigh.stats.calibration import NEAREST_CERTAINTY, mean_interval
from fairweigh.stats.intervals import Interval
from fairweigh.stats.shift import origin_slope, recalibration
from fairweigh.studies.drift.backtest import NOTHING, REMEDIES, Backtest
from fairweigh.studies.drift.performance import records

GOOD_ENOUGH = 0.8  # Of the best remedy's gain: a simpler or rarer update that keeps this much is preferred.
_DRAWS = 400


def judged(
    replayed: dict[tuple[str, str, int], np.ndarray], backtest: Backtest, threshold: float
) -> dict[str, pl.DataFrame]:
    """The `remedies` table, the `backtest` table by cohort, and the `placements` about the threshold."""
    cases, level, rows = backtest.cases, backtest.options.level, backtest.rows
    event, person = cases.event[rows], cases.people(rows)
    summary, by_cohort, placements = [], [], []
    for (model, remedy, every), risk in replayed.items():
        keys = {"model": model, "remedy": remedy, "every": every or None}
        gains = (replayed[model, NOTHING, 0] - event) ** 2 - (risk - event) ** 2
        rivals = sum(other[0] == model and other[2] == 1 for other in replayed)
        gain = mean_interval(gains, person, level=level)
        slope = origin_slope(risk, event, person).interval(level).row()
        summary.append(
            {**keys, **cases.size(rows), "brier": float(np.mean((risk - event) ** 2)), **gain.row()}
            | {"helps": bool(mean_interval(gains, person, level=1 - (1 - level) / rivals).low > 0)}
            | {"slope": slope["estimate"], "slope_low": slope["low"], "slope_high": slope["high"]}
        )
        wrong = np.zeros((2, _DRAWS + 1))
        for place in backtest.cohorts:
            period = cases.cohorts[place]
            part = slice(period.rows.start - rows.start, period.rows.stop - rows.start)
            line = origin_slope(risk[part], event[part], cases.people(period.rows))
            by_cohort.append({**keys, **period.keys(), **cases.size(period.rows), **line.interval(level).row()})
            rng = np.random.default_rng([backtest.options.seed, place])
            wrong += _misplaced(risk[part], event[part], threshold, line.inflation, rng)
        above = np.flatnonzero(risk >= threshold)
        placed = {
            **keys,
            "threshold": threshold,
            **cases.size(above + rows.start),
            "no_event": int((~event[above]).sum()),
        }
        for side, counts in zip(("above", "below"), wrong, strict=True):
            placements.append({**placed, "side": side, **_with_limits(counts, level).row()})
    return {
        "remedies": records(_recommended(summary)),
        "backtest": records(by_cohort),
        "placements": records(placements),
    }


def _misplaced(
    risk: np.ndarray, event: np.ndarray, threshold: float, inflation: float, rng: np.random.Generator
) -> np.ndarray:
    """Cases wrongly above, and wrongly below, the threshold: the estimate, then draws for its interval.

    A case is wrongly above if it was given the threshold or more, though cases of its cohort that were given the same
    figure had the outcome less often than the threshold. That rate is read from a logistic recalibration.
    """
    line, rated = recalibration(logit(risk.clip(NEAREST_CERTAINTY, 1 - NEAREST_CERTAINTY)), event)
    known = np.outer(np.isfinite(line.se), np.isfinite(line.se))
    covariance = np.where(known, line.covariance, 0.0) * inflation
    draws = rng.multivariate_normal(line.working, covariance, _DRAWS, check_valid="ignore")
    intercepts, slopes = np.vstack([line.working, draws]).T
    under = np.append(0, rated.counts()[0].cumsum())
    fair_cut = (logit(threshold) - intercepts) / np.maximum(slopes, 1e-9)
    surplus = under[np.searchsorted(rated.x[:, 0], fair_cut)] - np.count_nonzero(risk < threshold)
    return np.maximum([surplus, -surplus], 0)


def _with_limits(counts: np.ndarray, level: float) -> Interval:
    low, high = np.quantile(counts[1:], [(1 - level) / 2, (1 + level) / 2]).round()
    return Interval(counts[0], min(low, counts[0]), max(high, counts[0]))


def _recommended(summary: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Mark, for each model, the simplest remedy that does nearly as well as the best, at its rarest such schedule."""
    chosen = []
    for model in dict.fromkeys(row["model"] for row in summary):
        mine = [row for row in summary if row["model"] == model]
        helpful = [row for row in mine if row["helps"] and row["every"] == 1]
        if not helpful:
            chosen.append(mine[0])
            continue
        bar = GOOD_ENOUGH * max(row["estimate"] for row in helpful)
        pick = min((row for row in helpful if row["estimate"] >= bar), key=lambda row: REMEDIES.index(row["remedy"]))
        for row in mine:
            if row["remedy"] == pick["remedy"] and row["every"] > 1:
                if not (row["helps"] and row["estimate"] >= bar):
                    break
                pick = row
        chosen.append(pick)
    return [{**row, "recommended": any(row is pick for pick in chosen)} for row in summary]

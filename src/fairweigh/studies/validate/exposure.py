"""Who could be observed, and for how long: time at risk, detention, and decisions that depart from the advice."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from fairweigh.stats.calibration import mean_interval
from fairweigh.studies.grouping import stacked
from fairweigh.studies.validate.cells import keyed, rates_table
from fairweigh.studies.validate.options import ValidateOptions
from fairweigh.studies.validate.sample import Cases, Pair, Sample

LANDMARKS = (7, 30, 90, 180, 365, 730, 1095, 1825, 3650)


def over_time(
    sample: Sample, pair: Pair, options: ValidateOptions
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Kaplan-Meier rates overall and by category, and Harrell's C by group. Cases cut short count while they last."""
    from fairweigh.stats.survival import harrell_c, kaplan_meier

    cases = _released(sample.assessed).where(
        pl.col(f"ever/{pair.outcome}").is_not_null() & (pl.col(f"time/{pair.outcome}") > 0)
    )
    if cases.frame.is_empty():
        return [], []
    time, event, risk = (
        cases.frame[name].to_numpy() for name in (f"time/{pair.outcome}", f"ever/{pair.outcome}", f"risk/{pair.score}")
    )
    if options.follow_up:
        time, event = np.minimum(time, options.follow_up), event & (time <= options.follow_up)
    marks = [day for day in (*LANDMARKS, options.follow_up) if day and day <= time.max()]
    days = np.unique([*np.ceil(np.linspace(0, np.floor(time.max()), 25)[1:]), *marks])
    curves, concordance = [], []
    for parts in filter(None, [cases.groupings[0], cases.categories(pair.score)]):
        for category, rows in parts.members():
            share, at_risk = kaplan_meier(time[rows], event[rows], days, cases.people(rows), level=options.level)
            landmark = np.isin(days, marks or days[-1:])
            curves.append(
                {**pair.keys, "category": category, "days": days, "landmark": landmark, "n": at_risk, **share.columns()}
            )
    for grouping in cases.groupings:
        for group, rows in grouping.members():
            c = harrell_c(risk[rows], time[rows], event[rows], cases.people(rows), level=options.level)
            concordance.append({**pair.keys, "by": grouping.by, "group": group, "n": len(rows), **c.row()})
    return curves, concordance


def _released(cases: Cases) -> Cases:
    return cases.where(pl.col("released")) if "released" in cases.frame.columns else cases


def _by_category_too(cases: Cases, event: np.ndarray, score: str, level: float) -> pl.DataFrame:
    """Rates for everyone and each group, and then for each category."""
    parts = [rates_table(cases, event, level).with_columns(category=pl.lit(None, pl.String))]
    if categories := cases.categories(score):
        parts.append(rates_table(cases, event, level, categories).filter(pl.col("by").is_null()))
    return stacked(parts)


def detention(sample: Sample, level: float) -> Iterator[pl.DataFrame]:
    """Who was never released: the share of each group and category."""
    cases = sample.assessed
    held = ~cases.frame["released"].to_numpy()
    for score in dict.fromkeys(pair.score for pair in sample.pairs):
        table = _by_category_too(cases, held, score, level)
        yield keyed(table, score=score)


def detention_scores(sample: Sample, level: float) -> Iterator[dict[str, Any]]:
    """The mean score of the held, and of the released."""
    cases = sample.assessed
    held = ~cases.frame["released"].to_numpy()
    for score, sign in {pair.score: pair.sign for pair in sample.pairs}.items():
        values = sign * cases.frame[f"risk/{score}"].to_numpy()
        for side in np.unique(held)[::-1]:
            rows = np.flatnonzero(held == side)
            mean = mean_interval(values[rows], cases.people(rows), level=level)
            yield {"score": score, "held": bool(side), "n": len(rows), **mean.row()}


def release_sides(sample: Sample, level: float) -> Iterator[pl.DataFrame]:
    """For masking: the released and the held, in the rows of `detention`."""
    cases = sample.assessed
    for score in dict.fromkeys(pair.score for pair in sample.pairs):
        for held in (False, True):
            part = cases.where(pl.col("released") != held)
            if part.frame.height:
                table = _by_category_too(part, np.zeros(part.frame.height, bool), score, level)
                yield keyed(table.select("by", "group", "category", "n", "people"), score=score, held=held or None)


def bounds(sample: Sample, pair: Pair, level: float) -> pl.DataFrame:
    """The rate had everyone been observed: at least as if no one held had the event, at most as if all had."""
    event, released = pl.col(f"event/{pair.outcome}"), pl.col("released")
    cases = sample.assessed.where(~released | event.is_not_null())
    least, most = (
        _by_category_too(
            cases,
            cases.frame.select(pl.when(released).then(event).otherwise(if_held)).to_series().to_numpy(),
            pair.score,
            level,
        )
        for if_held in (False, True)
    )
    table = least.select("by", "group", "category", "n", "people", least="estimate", low="low")
    observed = least["events"] / (least["n"] - most["events"] + least["events"])
    return keyed(table.with_columns(estimate=observed, most=most["estimate"], high=most["high"]), **pair.keys)


def departures(sample: Sample, level: float) -> Iterator[pl.DataFrame]:
    """The shares of decisions that follow the recommendation, or are above or below it."""
    cases = sample.assessed.where(pl.col("departure").is_not_null())
    if cases.frame.height:
        departure = cases.frame["departure"].to_numpy()
        for metric, sign in (("concurrence", 0), ("up", 1), ("down", -1)):
            yield keyed(rates_table(cases, departure == sign, level), metric=metric)

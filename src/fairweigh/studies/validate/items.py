"""Each item's tie to the outcome and how common it is, and agreement between two sources."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from fairweigh.data.source import MISSING, levels_of
from fairweigh.errors import InputError
from fairweigh.stats.agreement import kappa
from fairweigh.stats.clusters import count_people
from fairweigh.stats.intervals import normal_interval, two_sided_p
from fairweigh.stats.logistic import LogisticFit, fit_logistic
from fairweigh.stats.rates import rates_by_cell
from fairweigh.stats.roc import auc
from fairweigh.studies.grouping import stacked
from fairweigh.studies.validate.cells import keyed, rates_table
from fairweigh.studies.validate.description import means
from fairweigh.studies.validate.options import ValidateOptions
from fairweigh.studies.validate.sample import Cases, Pair, Sample

MOST_STEPS = 5  # An item with more distinct values, such as age, is described by its mean.
MOST_RATINGS = 1000


def _columns(pair: Pair, with_named: bool) -> dict[str, pl.Series]:
    return pair.cases.part(f"item of {pair.score}") | (pair.cases.part("item") if with_named else {})


def _numeric_items(pair: Pair, with_named: bool) -> dict[str, pl.Series]:
    """The scale's own items and the named ones. Each label of a text item is an item of its own."""
    items = {}
    for name, column in _columns(pair, with_named).items():
        if column.dtype.is_numeric():
            items[name] = column
        else:
            known = pl.select(pl.when(column != MISSING).then(column)).to_series()
            items |= {
                f"{name}: {label}": (known == label).cast(pl.Float64) for label in levels_of(column) if label != MISSING
            }
    return {name: column for name, column in items.items() if column.count()}


def item_sides(pair: Pair, with_named: bool) -> Iterator[dict[str, Any]]:
    """For masking: the cases with each label, or with and without the item. A rare one's odds tell their outcomes."""
    for name, column in _columns(pair, with_named).items():
        if not column.dtype.is_numeric():
            sides = {f"{name}: {label}": column == label for label in levels_of(column)}
        elif column.count() and column.n_unique() <= MOST_STEPS:
            sides = {name: column > column.min(), f"{name}: lowest": column == column.min()}
        else:
            continue
        for item, side in sides.items():
            rows = side.fill_null(False).to_numpy()
            counts = {"n": int(rows.sum()), "people": count_people(pair.cases.person, rows)}
            yield {**pair.keys, "column": name, "item": item, **counts}


def item_associations(pair: Pair, with_named: bool, level: float) -> Iterator[dict[str, Any]]:
    """Each item's AUC, and its odds ratio: for yes against no, or else for one unit more."""
    for name, column in _numeric_items(pair, with_named).items():
        rows = np.flatnonzero(column.is_not_null().to_numpy())
        values, event, person = column.to_numpy()[rows], pair.event[rows], pair.cases.people(rows)
        two_valued = column.drop_nulls().n_unique() == 2
        x = values > values.min() if two_valued else values
        fit = fit_logistic(x[:, None].astype(float), event, person=person)
        area = {
            f"auc{'' if end == 'estimate' else '_' + end}": one
            for end, one in auc(values, event, person).interval(level).row().items()
        }
        contrast = "higher against lower value" if two_valued else "one unit more"
        yield {**pair.keys, "item": name, "n": len(rows), "contrast": contrast, **_odds_ratio(fit, level), **area}


def _odds_ratio(fit: LogisticFit, level: float) -> dict[str, float]:
    slope = fit.coefficients[1] if fit.se[1] > 0 else np.nan
    limits = normal_interval(slope, fit.se[1], level=level, within=(-700, 700)).row()
    return {end: np.exp(value) for end, value in limits.items()} | {"p": float(two_sided_p(slope / fit.se[1]))}


def item_prevalence(pair: Pair, with_named: bool, level: float) -> Iterator[pl.DataFrame]:
    """By group: the share above the item's lowest value, or the mean of an item with many values."""
    for name, column in _numeric_items(pair, with_named).items():
        if column.n_unique() > MOST_STEPS:
            yield keyed(stacked(means(pair.cases, column, level)), **pair.keys, item=name, measure="mean")
        else:
            known = pair.cases.where(pl.lit(column).is_not_null())
            values = column.drop_nulls().to_numpy()
            above = values > (values.min() if np.ptp(values) else 0)
            yield keyed(rates_table(known, above, level), **pair.keys, item=name, measure="share")


def agreements(sample: Sample, options: ValidateOptions) -> Iterator[dict[str, Any]]:
    for first, second in options.agreement.items():
        cases: Cases = sample.assessed.where(
            pl.col(f"first/{first}").is_not_null() & pl.col(f"second/{first}").is_not_null()
        )
        a, b = (cases.frame[f"{role}/{first}"].to_numpy() for role in ("first", "second"))
        distinct = len(np.union1d(a, b))
        if not 0 < distinct <= MOST_RATINGS:
            problem = f"have more than {MOST_RATINGS:,} different values" if distinct else "are never both filled in"
            raise InputError(f'agreement: "{first}" and "{second}" {problem}.', option="agreement")
        same = rates_by_cell(a == b, np.zeros(len(a), int), 1, cases.person)
        measures = {"agreement": same.interval(options.level)}
        powers = {"kappa": 0} | ({"linear_kappa": 1, "quadratic_kappa": 2} if sample.ordered[first] else {})
        measures |= {
            name: kappa(a, b, cases.person, power=power, level=options.level) for name, power in powers.items()
        }
        for metric, value in measures.items():
            yield {
                "first": first,
                "second": second,
                "n": len(a),
                "people": int(same.people[0]),
                "metric": metric,
                **value.row(),
            }

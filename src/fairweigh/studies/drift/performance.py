"""How well each model ranks and is calibrated, in each cohort and group."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from fairweigh.stats.calibration import calibration_measures, mean_interval, quantile_bins
from fairweigh.stats.clusters import people_by_cell
from fairweigh.stats.intervals import Interval
from fairweigh.stats.rates import rates_by_cell
from fairweigh.stats.roc import auc, roc_curve, tally
from fairweigh.stats.shift import OriginSlope, origin_slope
from fairweigh.studies.drift.cases import LATER, Cases, parts
from fairweigh.studies.drift.learners import Model
from fairweigh.studies.drift.options import DriftOptions
from fairweigh.studies.grouping import Grouping, stacked

PREDICTED_RISK, TOP_QUARTILE, THE_REST = "predicted risk", "top quartile", "the rest"
_RENAMED = {"intercept": "logistic_intercept", "slope": "logistic_slope"}


def records(rows: list[dict[str, Any]]) -> pl.DataFrame:
    """A table from rows, in which a column of nothing but nulls is text."""
    return stacked([pl.DataFrame(rows, infer_schema_length=None)])


def top_quartile(model: Model, cases: Cases) -> Grouping:
    """Cases scored at or above the point that marks the top quarter of the training cases."""
    scores = model.score[cases.training.rows]
    cut = np.quantile(scores, 0.75, method="higher")
    top = model.score > cut if cut == scores.min() else model.score >= cut
    return Grouping(PREDICTED_RISK, [TOP_QUARTILE, THE_REST], (~top).astype(np.int32))


def performance(models: list[Model], cases: Cases, options: DriftOptions) -> pl.DataFrame:
    """Every measure for every model, period and group."""
    rows = []
    for model in models:
        divisions = [*cases.groupings, top_quartile(model, cases)]
        luck = _training_slopes(model, cases, divisions)
        for period in cases.periods:
            for keys, members in parts(period, divisions):
                size, training = cases.size(members), luck.get((keys["by"], keys["group"]), luck.get((None, None)))
                training = training if period.sample == LATER else None
                for metric, interval in _measures(model, cases, members, training, options.level).items():
                    rows.append({"model": model.name, **keys, "metric": metric, **size, **interval.row()})
    return records(rows)


def _training_slopes(model: Model, cases: Cases, divisions: list[Grouping]) -> dict[tuple[Any, Any], OriginSlope]:
    """The training slopes whose luck a model carries forward: everyone's, and that of each group it was fitted to."""
    own = [one for one in divisions if model.learned_from and one.by in (None, PREDICTED_RISK, *model.learned_from)]
    return {
        (keys["by"], keys["group"]): origin_slope(model.risk[rows], cases.event[rows], cases.people(rows))
        for keys, rows in parts(cases.training, own)
    }


@np.errstate(divide="ignore", invalid="ignore")
def _measures(
    model: Model, cases: Cases, rows: np.ndarray, training: OriginSlope | None, level: float
) -> dict[str, Interval]:
    risk, event, person = model.risk[rows], cases.event[rows], cases.people(rows)
    fitted = origin_slope(risk, event, person)
    slope = fitted.interval(level, training)
    return {
        "observed": rates_by_cell(event, np.zeros(len(rows), int), 1, person).interval(level),
        "expected": mean_interval(risk, person, level=level),
        "auc": auc(model.score[rows], event, person).interval(level),
        "slope": slope,
        "slope_as_fitted": fitted.interval(level),
        "overprediction": Interval(*(100 * (1 / value - 1) for value in (slope.estimate, slope.high, slope.low))),
        **{
            _RENAMED.get(name, name): one
            for name, one in calibration_measures(risk, event, person, level=level).items()
        },
    }


def curves(models: list[Model], cases: Cases, options: DriftOptions) -> dict[str, pl.DataFrame]:
    """The `calibration` and `roc` tables. Groups are binned only for the whole samples and for the last cohort."""
    calibration, roc = [], []
    for model in models:
        for keys, rows in _plotted(model, cases):
            event, person = cases.event[rows], cases.people(rows)
            fine = _bins(model.score[rows], person, max(20, options.min_cell))
            if keys["by"] is None:
                _, false, true = roc_curve(tally(fine, event))
                roc.append({"model": model.name, **keys, "point": np.arange(len(true)), "fpr": false, "tpr": true})
            # Calibration joins whole bins of the ROC curve, so that comparing the two isolates nobody.
            coarse = fine * min(10, fine.max() + 1, max(2, len(rows) // 70)) // (fine.max() + 1)
            rates = rates_by_cell(event, coarse, coarse.max() + 1, person)
            bins = {"bin": np.arange(1, len(rates.n) + 1), "predicted": np.bincount(coarse, model.risk[rows]) / rates.n}
            calibration.append({"model": model.name, **keys, **bins, **rates.columns(options.level)})
    return {"calibration": stacked(calibration), "roc": stacked(roc)}


def _plotted(model: Model, cases: Cases) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    for period in (cases.training, cases.later, cases.cohorts[-1]):
        yield from parts(period, [*cases.groupings, top_quartile(model, cases)])
    for period in cases.later_cohorts[:-1]:
        yield from parts(period, cases.groupings[:1])


def _bins(scores: np.ndarray, person: np.ndarray | None, least: int) -> np.ndarray:
    """Up to 30 bins that split no tie, joined until each holds `least` people or there is only one."""
    bins = quantile_bins(scores, int(np.clip(len(scores) // least, 1, 30)))
    while bins.max() and (people := people_by_cell(bins, bins.max() + 1, person)).min() < least:
        bins = bins - (bins >= max(people.argmin(), 1))
    return bins


def baseline_counts(cases: Cases, categories: Grouping | None) -> pl.DataFrame:
    """The training sample's groups and categories, whose masking every comparison with them must follow."""
    rows = [
        {**keys, "category": None, **cases.size(members)} for keys, members in parts(cases.training, cases.groupings)
    ]
    for keys, members in parts(cases.training, [categories] if categories else []):
        rows.append({**keys, "by": None, "group": None, "category": keys["group"], **cases.size(members)})
    return records(rows)

"""Would a model trained on the later cohort rank its people as the old model does?"""

from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtrit

from fairweigh.notes import Note
from fairweigh.parallel import run_tasks
from fairweigh.report.words import listed
from fairweigh.stats.intervals import Interval, normal_interval, wilson_interval
from fairweigh.stats.ranks import rank_agreement
from fairweigh.studies.drift.cases import Cases, Period, parts
from fairweigh.studies.drift.learners import Family, Lesson, Model
from fairweigh.studies.drift.noise import SteadyWorld
from fairweigh.studies.drift.options import DriftOptions
from fairweigh.studies.drift.performance import records
from fairweigh.studies.drift.profiles import Sample

RETRAINED, NOISE, OTHER_METHOD = "retrained", "noise alone", "other method"
LEAST_EVENTS = 25  # Of each outcome, to train a model on one cohort.
LEAST_RANKED = 20


def retrainable(cases: Cases, options: DriftOptions) -> tuple[list[Period], list[Note]]:
    """The later cohorts that can train a model of their own. Where some cannot, all of them together are added."""

    def enough(period: Period) -> bool:
        event, fold = cases.event[period.rows], cases.fold[period.rows]
        return min(int(event.sum()), int((~event).sum())) >= LEAST_EVENTS and len(np.unique(fold)) == options.folds

    periods = [period for period in cases.later_cohorts if enough(period)]
    small = [str(period.cohort) for period in cases.later_cohorts if period not in periods]
    if not small:
        return periods, []
    text = (
        f"Rankings were not compared for {listed(small) if len(small) < 6 else f'{len(small)} cohorts'}: training a "
        f"model on one cohort takes at least {LEAST_EVENTS} cases with the outcome and {LEAST_EVENTS} without."
    )
    return periods + [cases.later] * enough(cases.later), [Note("too_few_to_retrain", text)]


def rank_stability(
    family: Family, periods: list[Period], cases: Cases, options: DriftOptions
) -> dict[str, pl.DataFrame]:
    """The `ranks` table's rows for retraining and for noise alone, and the `quartiles` table."""
    samples = [Sample(family.training.profiles, period.rows) for period in periods]
    x, of_row = family.training.as_seen(cases.later.rows)
    members = [list(parts(period, cases.groupings)) for period in periods]
    truth = SteadyWorld(family.training, samples, cases) if options.resamples else None

    def compare(draw: int) -> tuple[np.ndarray, list[dict[str, Any]]]:
        """Draw 0 is the data. Each other draw repeats the whole comparison on outcomes simulated with no change."""
        event = truth.outcomes(np.random.default_rng([options.seed, draw])) if truth and draw else cases.event
        seed = options.seed + 1000 * draw
        old_lesson = Lesson.of(family.training, event, cases.fold)
        lessons = [Lesson.of(sample, event, cases.fold) for sample in samples]
        found = np.full((len(family.models), sum(map(len, members)), 2), np.nan)
        grids = []
        for row, model in zip(found, family.models, strict=True):
            assert model.method
            old, new, place = model.risk.copy(), np.empty(len(event)), 0
            if draw and old_lesson.teachable:
                old[cases.later.rows] = old_lesson.risks(model.method, x, seed)[of_row]
            for period, sample, lesson, groups in zip(periods, samples, lessons, members, strict=True):
                if lesson.teachable and old_lesson.teachable:
                    new[period.rows] = lesson.own_risks(model.method, sample.of_row, seed + 100)
                    row[place : place + len(groups)] = [_agreement(old[rows], new[rows]) for _, rows in groups]
                    grids += [] if draw else _quartiles(model, period, old, new, cases)
                place += len(groups)
        return found, grids

    draws = run_tasks(compare, range(options.resamples + 1), jobs=options.jobs, label="Comparing rankings")
    found = np.array([one for one, _ in draws])
    rows = []
    for index, model in enumerate(family.models):
        for place, (keys, group) in enumerate(one for groups in members for one in groups):
            size, values = cases.size(group), found[:, index, place]
            measures = {RETRAINED: _observed(values[0], size["people"], options.level)}
            measures |= {NOISE: _expected(values[1:], options.level)} if options.resamples else {}
            for against, pair in measures.items():
                rows += _rows({"model": model.name, **keys, "against": against, "other": None}, size, pair)
    return {"ranks": records(rows), "quartiles": records(draws[0][1])}


def between_methods(models: list[Model], cases: Cases, level: float) -> pl.DataFrame:
    """How far the models agree with one another, on the training cases and on the later ones."""
    rows = []
    for period in (cases.training, cases.later):
        size = cases.size(period.rows)
        for first, second in combinations(models, 2):
            pair = _observed(_agreement(first.risk[period.rows], second.risk[period.rows]), size["people"], level)
            keys = {"model": first.name, **period.keys(), "by": None, "group": None}
            rows += _rows({**keys, "against": OTHER_METHOD, "other": second.name}, size, pair)
    return records(rows)


def _rows(keys: dict[str, Any], size: dict[str, int], pair: list[Interval]) -> list[dict[str, Any]]:
    return [
        {**keys, "metric": name, **size, **one.row()} for name, one in zip(("spearman", "overlap"), pair, strict=True)
    ]


def _agreement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    found = rank_agreement(first, second)
    return np.array([found.spearman, found.overlap]) if len(first) >= LEAST_RANKED else np.full(2, np.nan)


def _observed(values: np.ndarray, people: int, level: float) -> list[Interval]:
    """Bonett and Wright's (2000) interval for the correlation, and Wilson's for the overlap."""
    spearman, overlap = values
    center = np.arctanh(np.clip(spearman, -1 + 1e-15, 1 - 1e-15))
    z = normal_interval(center, np.sqrt((1 + spearman**2 / 2) / max(people - 3, 1)), level=level)
    limits = np.minimum(np.tanh(z.low), spearman), np.maximum(np.tanh(z.high), spearman)
    return [Interval(spearman, *limits), wilson_interval(overlap * people / 4, people / 4, level=level)]


def _expected(draws: np.ndarray, level: float) -> list[Interval]:
    """The mean of the simulations, and the range in which one more would fall."""
    draws = draws[~np.isnan(draws[:, 0])]
    count = len(draws)
    mean = draws.mean(axis=0) if count else np.full(2, np.nan)
    spread = draws.std(axis=0, ddof=1) * np.sqrt(1 + 1 / count) if count > 1 else np.full(2, np.nan)
    reach = stdtrit(count - 1, (1 + level) / 2) * spread
    low, high = np.maximum(mean - reach, [-1, 0]), np.minimum(mean + reach, 1)
    return [Interval(*values) for values in zip(mean, low, high, strict=True)]


def _quartiles(model: Model, period: Period, old: np.ndarray, new: np.ndarray, cases: Cases) -> list[dict[str, Any]]:
    """How many people each pair of old and new quartiles holds. Ties stay together."""
    first, second = (
        np.searchsorted(np.quantile(risk[period.rows], [0.25, 0.5, 0.75]), risk[period.rows]) for risk in (old, new)
    )
    rows = np.arange(period.rows.start, period.rows.stop)
    return [
        {"model": model.name, **period.keys(), "old": a + 1, "new": b + 1}
        | cases.size(rows[(first == a) & (second == b)])
        for a in range(4)
        for b in range(4)
    ]

"""From a file to the tables of `drift`."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from fairweigh.data.reading import Data
from fairweigh.notes import Note
from fairweigh.studies.drift import alerts, monitor, stability
from fairweigh.studies.drift.backtest import Backtest
from fairweigh.studies.drift.cases import Cases, read_cases
from fairweigh.studies.drift.coefficients import coefficient_shift
from fairweigh.studies.drift.learners import Model, train_family
from fairweigh.studies.drift.options import DriftOptions
from fairweigh.studies.drift.performance import baseline_counts, curves, performance, records
from fairweigh.studies.drift.profiles import Profiles, filling_notes
from fairweigh.studies.drift.remedies import judged
from fairweigh.studies.grouping import stacked
from fairweigh.studies.study import Analysis

Tables = dict[str, pl.DataFrame]
Updatable = list[tuple[list[Model], Profiles | None]]  # Models, with the predictors that they could be refitted on.


def analyze(data: Data, options: DriftOptions) -> Analysis:
    source = options.open(data)
    cases, rows, notes = read_cases(source, options)
    updatable, particular = (_monitor if options.score else _train)(cases, options, notes)
    models = [model for some, _ in updatable for model in some]
    tables = {
        "rows": rows,
        "periods": records([period.keys() | cases.size(period.rows) for period in cases.periods]),
        "performance": performance(models, cases, options),
        **curves(models, cases, options),
        **particular,
        **_remedies(updatable, cases, options, notes),
    }
    return Analysis(
        tables, notes + _undefined_notes(tables, models, cases), [source], _by_case(models, cases, source.height)
    )


def _train(cases: Cases, options: DriftOptions, notes: list[Note]) -> tuple[Updatable, Tables]:
    families = []
    for name, terms in options.sets().items():
        families.append(train_family(name, terms, cases, options))
        notes += filling_notes(families[-1].training, cases, terms, options)
    models = [model for family in families for model in family.models]
    periods, too_small = stability.retrainable(cases, options)
    notes += too_small
    shifts = [coefficient_shift(family, cases, options) for family in families]
    ranks = [stability.rank_stability(family, periods, cases, options) for family in families if periods]
    tables = _joined([*shifts, *ranks, {"ranks": stability.between_methods(models, cases, options.level)}])
    looks = alerts.study_looks(cases)
    checks = alerts.model_checks(models, cases, looks, options)
    for row in tables["sources"].filter(source="slopes").iter_rows(named=True):
        keys = {"model": options.model_name(row["predictors"], options.models[0]), "check": alerts.SLOPES}
        checks.append(keys | {name: row[name] for name in ("sample", "cohort", "p")})
    tables |= {"alerts": alerts.alerts(checks, looks, options.level), "baseline": baseline_counts(cases, None)}
    return [(family.models, family.training.profiles) for family in families], tables


def _monitor(cases: Cases, options: DriftOptions, notes: list[Note]) -> tuple[Updatable, Tables]:
    looks = alerts.monitoring_looks(cases, options.looks)
    model, found = monitor.scored_model(cases, options)
    notes += found
    categories = monitor.risk_categories(cases, options)
    checks = alerts.model_checks([model], cases, looks, options)
    checks += monitor.score_checks(model, cases, categories, options.level)
    return [([model], None)], {
        "categories": monitor.category_table(cases, categories, options.level),
        "scores": monitor.score_table(cases, categories, options.level),
        "alerts": alerts.alerts(checks, looks, options.level),
        "baseline": baseline_counts(cases, categories),
    }


def _remedies(updatable: Updatable, cases: Cases, options: DriftOptions, notes: list[Note]) -> Tables:
    if options.follow_up is None:  # A replay would then learn from outcomes that may have lain years ahead.
        return {}
    backtest = Backtest(cases, options)
    if not backtest.cohorts:
        text = (
            "Updates could not be back-tested. That takes a cohort that began after enough outcomes from beyond the "
            "training period were known."
        )
        notes.append(Note("no_backtest", text))
        return {}
    first = updatable[0][0][0].risk[cases.training.rows]
    threshold = options.threshold or float(np.clip(float(f"{np.quantile(first, 0.75):.2g}"), 1e-4, 0.99))
    return _joined(
        judged(backtest.replay(models, profiles, schedules=place == 0), backtest, threshold)
        for place, (models, profiles) in enumerate(updatable)
    )


def _joined(parts: Iterable[Mapping[str, pl.DataFrame]]) -> Tables:
    pieces: dict[str, list[pl.DataFrame]] = {}
    for part in parts:
        for name, table in part.items():
            if table.height:
                pieces.setdefault(name, []).append(table)
    return {name: stacked(tables) for name, tables in pieces.items()}


def _undefined_notes(tables: Tables, models: list[Model], cases: Cases) -> list[Note]:
    notes = [
        Note("no_signal", f"The {model.name} model found nothing to predict from, and gives everyone the same risk.")
        for model in models
        if model.method and np.ptp(model.risk[cases.later.rows]) == 0 and len(cases.later) > 1
    ]
    if tables["performance"].filter(metric="auc")["estimate"].is_nan().any():
        text = "Some cohorts or groups had only one kind of outcome, so their AUC and some other figures are undefined."
        notes.append(Note("one_class", text))
    if tables["alerts"]["alert"].has_nulls():
        text = "Some cohorts, groups or categories were too small to test. No alert there does not mean no change."
        notes.append(Note("too_few_to_test", text))
    if "coefficients" in tables and tables["coefficients"]["estimate"].is_nan().any():
        text = (
            "Some coefficients are undefined in some cohorts: a category was absent there, had only one kind of "
            "outcome, or repeated other predictors."
        )
        notes.append(Note("coefficient_undefined", text))
    return notes


def _by_case(models: list[Model], cases: Cases, height: int) -> pl.DataFrame:
    """Each input row's cohort and risks, which are null for a row that was left out."""
    sample = pl.when("training").then(pl.lit("training")).otherwise(pl.lit("later"))
    used = cases.frame.select("row", cohort="label", sample=sample).with_columns(
        pl.Series(f"risk_{model.name}", model.risk) for model in models
    )
    every = pl.DataFrame({"row": pl.int_range(height, dtype=pl.UInt32, eager=True)})
    return every.join(used, on="row", how="left", maintain_order="left").drop("row")

"""Fit on the earlier cases, predict the later ones, and tabulate what that says about groups and about one person."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fairweigh.data.reading import Data
from fairweigh.data.source import Source
from fairweigh.models.probit import fitting
from fairweigh.models.probit.fitted import Fitted
from fairweigh.models.probit.prediction import Histories, predict
from fairweigh.models.probit.risks import Risks
from fairweigh.notes import Note
from fairweigh.studies.grouping import groupings, stacked
from fairweigh.studies.individual import checks, simulations
from fairweigh.studies.individual.cells import Cells, Holdout
from fairweigh.studies.individual.comparison import comparison_tables
from fairweigh.studies.individual.group_tables import group_tables
from fairweigh.studies.individual.model_tables import model_tables, sampler_row
from fairweigh.studies.individual.options import IndividualOptions
from fairweigh.studies.individual.person_tables import person_tables
from fairweigh.studies.individual.records import Records, read_records
from fairweigh.studies.individual.saved import About, SavedModel
from fairweigh.studies.individual.schemes import Scheme, make_schemes, thresholds_table
from fairweigh.studies.study import Analysis

ABOUT_THE_STUDY = {"small_holdout", "no_end_dates"}  # Cautions that do not bear on a sheet for one person.


def analyze(data: Data, options: IndividualOptions) -> Analysis:
    source = options.open(data)
    records = read_records(source, options)
    fitted = _fit(records, options, options.effects, options.draws)
    design, later = fitted.scaling(records.predictors), records.holdout

    def risks(model: Fitted, rows: np.ndarray, *, own: bool = False, means_only: bool = False) -> Risks:
        histories = Histories(design, records.events, records.first[rows], records.past[rows])
        events = records.events[rows] if own else None
        return predict(
            model.draws, design[rows], histories, own_events=events, means_only=means_only, jobs=options.jobs
        )

    holdout = Holdout(
        before=risks(fitted, later),
        after=risks(fitted, later, own=True),
        events=records.events[later],
        person=np.unique(records.person[later], return_inverse=True)[1],
        past=records.past[later],
        groupings=groupings(int(later.sum()), {name: column.filter(later) for name, column in records.by.items()}),
        level=options.level,
    )
    predicted = np.empty(len(design))
    predicted[later], predicted[~later] = holdout.before.mean, risks(fitted, ~later, means_only=True).mean
    schemes, scheme_notes = make_schemes(records, predicted, options.groups)
    notes = [
        *records.notes,
        *checks.data_notes(records, options),
        *checks.model_notes(fitted, options.effects),
        *checks.slope_notes(fitted, options),
    ]
    tables = {
        "rows": records.rows,
        **model_tables(fitted, records, design, options.level),
        **_holdout_tables(holdout, schemes, options),
        **_what_ifs(float(records.events[records.train].mean()), float(fitted.draws.tau.mean()), options.level),
    }
    notes += checks.calibration_notes(tables["calibration"], options.level)
    rare = tables["coefficients"].filter(pl.col("people").is_between(1, options.min_cell - 1))["term"]
    saved = SavedModel(fitted, _about(records, options, notes), tuple(rare), options.min_cell)
    fits: dict[str, Fitted] = {options.effects: fitted}
    if options.compare and options.tau is None:
        other = "mixture" if options.effects == "normal" else "normal"
        fits[other] = _fit(records, options, other, None)
        tables |= comparison_tables(
            holdout, {options.effects: holdout.before, other: risks(fits[other], later)}, options.threshold
        )
        notes += checks.model_notes(fits[other], other)
    tables["sampler"] = stacked(sampler_row(name, model) for name, model in fits.items())
    cases = _cases(source, options, records, predicted, holdout, schemes)
    return Analysis(tables, [*notes, *scheme_notes], [source], cases, saved)


def _fit(records: Records, options: IndividualOptions, effects: str, draws: int | None) -> Fitted:
    chosen = {
        "effects": effects,
        "sampler": options.sampler,
        "priors": options.priors,
        "tau": options.tau,
        "draws": draws,
    }
    settings, train = fitting.Settings.model_validate({**chosen, "random_state": options.seed}), records.train
    frame = records.predictors.filter(train)
    return fitting.fit(frame, records.events[train], records.person[train], options.predictors, settings)


def _holdout_tables(holdout: Holdout, schemes: Sequence[Scheme], options: IndividualOptions) -> dict[str, pl.DataFrame]:
    everyone = [Cells(holdout, grouping) for grouping in holdout.groupings]
    return {
        "overall": stacked(
            cells.frame({"predicted": cells.average(holdout.before.mean), **cells.share(holdout.events)})
            for cells in everyone
        ),
        "predicted": _histogram(holdout),
        "thresholds": thresholds_table(list(schemes)),
        **group_tables(holdout, schemes),
        **person_tables(holdout, schemes[0], options.threshold, options.certainty, np.random.default_rng(options.seed)),
    }


def _histogram(holdout: Holdout) -> pl.DataFrame:
    """Predicted risks in equal steps, of which the last takes in everything higher."""
    risks = holdout.before.mean
    bins = int(np.clip(len(risks) // 100, 2, 30))
    step = max(np.ceil(np.quantile(risks, 0.995) / bins * 1000), 1) / 1000
    place = np.minimum(risks // step, bins - 1).astype(int)
    cells = Cells(holdout, holdout.groupings[0], {"from": ([f"{step * one:.3f}" for one in range(bins)], place)})
    return cells.frame({}, step=step).drop("by", "group").cast({"from": pl.Float64})


def _what_ifs(rate: float, tau: float, level: float) -> dict[str, pl.DataFrame]:
    tau, risk = round(tau, 2), float(np.clip(round(rate, 2), 0.01, 0.99))
    curves = simulations.learning_curve(
        risk, sorted({tau, *(other for other in (0.1, 0.25) if abs(other - tau) > 0.07)}), level=level
    )
    return {
        "learning": curves.with_columns(fitted=pl.col("tau") == tau),
        "scenarios": simulations.scenarios(tau, level=level),
    }


def _about(records: Records, options: IndividualOptions, notes: Sequence[Note]) -> About:
    numbers = [column for column in records.predictors.filter(records.train) if column.dtype.is_numeric()]
    return About(
        outcome=options.label(options.outcome),
        labels={name: options.label(name) for name in records.predictors.columns},
        yes_no=tuple(column.name for column in numbers if ((column == 0) | (column == 1)).all()),
        holdout_from=records.holdout_from,
        threshold=options.threshold,
        level=options.level,
        cautions=tuple(
            (note.code, note.worded(options.min_cell)) for note in notes if note.code not in ABOUT_THE_STUDY
        ),
    )


def _cases(
    source: Source,
    options: IndividualOptions,
    records: Records,
    predicted: np.ndarray,
    holdout: Holdout,
    schemes: Sequence[Scheme],
) -> pl.DataFrame:
    """A row for each input row, in input order. Intervals and groups are for the held-out cases."""
    sample = pl.Series(["pending", "train", "holdout"]).gather(records.train + 2 * records.holdout)
    used = pl.DataFrame({"place": records.row, "sample": sample, "past": records.past, "predicted": predicted})
    before, after = (risks.interval(options.level) for risks in holdout.risks.values())
    later = {
        "place": records.row[records.holdout],
        "low": before.low,
        "high": before.high,
        "chance_above": holdout.before.above(options.threshold),
        "posterior": after.estimate,
        "posterior_low": after.low,
        "posterior_high": after.high,
        **{f"{scheme.name}_group": pl.Series(scheme.labels).gather(scheme.assigned) for scheme in schemes},
    }
    everyone = {"row": source.row_numbers, **({"person": source.ids(options.person)} if options.person else {})}
    cases = pl.DataFrame({"place": np.arange(source.height), **everyone})
    for part in (used, pl.DataFrame(later)):
        cases = cases.join(part, on="place", how="left", maintain_order="left")
    return cases.drop("place").with_columns(pl.col("sample").fill_null("dropped"))

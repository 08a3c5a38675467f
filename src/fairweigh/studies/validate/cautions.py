"""The notes that a validation's tables call for."""

from collections.abc import Iterator, Mapping

import polars as pl

from fairweigh.notes import Note
from fairweigh.report.words import listed
from fairweigh.studies.grouping import overall, where
from fairweigh.studies.validate.options import ValidateOptions
from fairweigh.studies.validate.sample import Pair, Sample

FEWEST_CASES = 200
FEWEST_FOR_BIAS = 1000


def cautions(sample: Sample, tables: Mapping[str, pl.DataFrame], options: ValidateOptions) -> Iterator[Note]:
    cases = sample.used.frame.height
    if cases < FEWEST_CASES:
        yield Note("small_sample", f"With fewer than {FEWEST_CASES} cases, every result here is tentative.")
    elif cases < FEWEST_FOR_BIAS and options.by:
        yield Note(
            "small_for_groups", f"With fewer than {FEWEST_FOR_BIAS:,} cases, only large gaps between groups can show."
        )
    for pair in sample.pairs:
        yield from _about_pair(pair, tables, options)
    assessed = sample.assessed.frame
    if options.released:
        recorded = pl.any_horizontal(pl.selectors.starts_with("event/")) & ~pl.col("released")
        if n := assessed.select(recorded.sum()).item():
            yield Note("held_with_event", "{n} cases marked as never released have an event. Check that column.", n)
    if n := _blank(sample.used.frame, "adjust/"):
        yield Note("adjust_blank", "{n} cases lack a further predictor, and are left out of the logistic models.", n)
    if n := _blank(sample.used.frame, "item/"):
        yield Note("item_blank", "{n} cases lack an item, and are left out of that item's figures.", n)
    if n := _blank(assessed, "departure"):
        yield Note("decision_blank", "{n} cases lack a recommendation or a decision, and are not compared.", n)
    for outcome, days in sample.used.part("time").items():
        if n := int((days.fill_null(0) == 0).sum()):
            text = (
                f'{{n}} cases have blank, zero or negative days at risk for "{options.label(outcome)}", and are left '
                "out of the rates over "
                "time."
            )
            yield Note("no_time_at_risk", text, n)


def _blank(frame: pl.DataFrame, role: str) -> int:
    columns = frame.select(pl.selectors.starts_with(role))
    return columns.height - columns.drop_nulls().height


def _about_pair(pair: Pair, tables: Mapping[str, pl.DataFrame], options: ValidateOptions) -> Iterator[Note]:
    score, outcome = f'"{options.label(pair.score)}"', f'"{options.label(pair.outcome)}"'
    aucs = where(tables["auc"], **pair.keys)
    everyone = overall(aucs).row(0, named=True)
    if everyone["estimate"] is not None and everyone["estimate"] < 0.5:
        text = f"{score} ranks backwards for {outcome}: cases that it calls riskier had the outcome less often."
        yield Note("backwards", f"{text} Check the score's direction (lower_is_riskier) and the event's label.")
    # A note is published, so it names no group that is too small to be.
    undefined = {
        "one_class": (pl.col("estimate").is_null(), "every case has the same outcome, so there is no AUC"),
        "no_interval": (
            pl.col("estimate").is_not_null() & pl.col("low").is_null(),
            "the AUC has no interval, which needs two people with the outcome, two without, and scores that overlap",
        ),
    }
    for code, (when, reason) in undefined.items():
        rows = aucs.filter(when).rows(named=True)
        names = [_name(row, options) if row["people"] >= options.min_cell else "a small group" for row in rows]
        if names:
            yield Note(code, f"For {outcome} in {listed(dict.fromkeys(names))}, {reason}.")
    rates = where(tables["errors"], **pair.keys)
    for row in (
        overall(rates).filter(pl.col("metric") == "flagged", pl.col("estimate").is_in([0.0, 1.0])).rows(named=True)
    ):
        who = "Everyone" if row["estimate"] else "Nobody"
        yield Note("one_sided_threshold", f"{who} is flagged at {score} {row['rule']}, so some rates are undefined.")
    if "cv_auc" not in tables or where(tables["cv_auc"], **pair.keys).is_empty():
        text = (
            f"{options.folds} folds need {options.folds} people with {outcome} and as many without, so nothing was "
            "cross-validated."
        )
        yield Note("too_few_for_folds", text)
    if options.probability is None and "calibration" in tables and where(tables["calibration"], **pair.keys).height:
        yield Note("probability", f"{score} holds fractions from 0 to 1, and is checked as a probability of the event.")
    if "models" in tables and where(tables["models"], **pair.keys)["estimate"].has_nulls():
        yield Note("model_undefined", "Some logistic terms are undefined, because a group is too small or too uniform.")


def _name(row: Mapping[str, object], options: ValidateOptions) -> str:
    return "the whole sample" if row["by"] is None else f'the group "{row["group"]}" ({options.label(str(row["by"]))})'

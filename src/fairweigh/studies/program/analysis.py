"""From one file or two to the program study's tables."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fairweigh.data.reading import Data
from fairweigh.data.rows import in_canonical_order
from fairweigh.errors import InputError, some
from fairweigh.notes import Note
from fairweigh.progress import tracked
from fairweigh.stats.heterogeneity import heterogeneity
from fairweigh.studies.grouping import Grouping
from fairweigh.studies.program.answers import Answer, targets_of
from fairweigh.studies.program.cases import cases
from fairweigh.studies.program.cautions import cautions
from fairweigh.studies.program.diagnostics import diagnostics
from fairweigh.studies.program.drivers import drivers
from fairweigh.studies.program.evaluation import METHODS, Evaluation
from fairweigh.studies.program.options import ProgramOptions
from fairweigh.studies.program.overlap import Alone, common_ground
from fairweigh.studies.program.reading import Reading, read
from fairweigh.studies.program.sample import BY, CASE, PERSON, ROW, Sample, arm_name
from fairweigh.studies.program.stakes import stakes
from fairweigh.studies.study import Analysis

KEYS = {"by": pl.String, "group": pl.String}
Row = dict[str, Any]


def analyze(data: Data, options: ProgramOptions) -> Analysis:
    reading = read(data, options)
    sample, alone = _with_counterparts(reading, options)
    evaluation = Evaluation.of(sample)
    headline = _headline(evaluation)
    sizes, estimates, notes = _by_group(evaluation, headline)
    design = {"binary": sample.binary, "distance": evaluation.distance, "headline": headline}
    rows = reading.rows.table()
    # The losses add up to known totals, so one that is small must hide the count of every other.
    fewest = min([*rows.filter(kind="dropped")["n"], *(one.people for one in alone)], default=0)
    overall = {
        "no_counterpart": pl.DataFrame([_alone_row(one, options) | {"fewest": fewest} for one in alone]),
        **diagnostics(evaluation),
        **drivers(evaluation, headline),
        **(stakes(evaluation, headline) if headline else {}),
    }
    first, *others = targets_of(options)
    tables = {
        "rows": rows,
        "design": pl.DataFrame([design], schema_overrides={"headline": pl.String}),
        "sizes": sizes,
        "estimates": estimates.filter(target=first),
        **{target: estimates.filter(target=target) for target in others},
        **({"differences": _differences(estimates.filter(target=first), options)} if options.by else {}),
        **{name: _about_everyone(table) for name, table in overall.items() if table.height},
    }
    notes = [*reading.notes, *cautions(evaluation, alone, headline, overall["balance"]), *notes]
    if fewest < options.min_cell:
        notes = [_uncounted(note) if note.code in ("incomplete", "no_counterpart") else note for note in notes]
    return Analysis(tables, notes, reading.sources, cases(reading.index, evaluation, alone))


def _uncounted(note: Note) -> Note:
    return replace(note, text=note.text.replace("{n}", "Some"))


def _with_counterparts(reading: Reading, options: ProgramOptions) -> tuple[Sample, list[Alone]]:
    rows = reading.rows
    last = [PERSON] if options.person else []
    # What is only reported on sorts last, so that asking for it does not change the folds.
    incidental = [*(BY + column for column in options.by), *(set(options.describe) - set(options.terms))]
    first = [column for column in rows.frame.columns if column not in (CASE, ROW, *last, *incidental)]
    rows.frame = in_canonical_order(rows.frame, [*first, *last], ignore=[CASE, ROW])
    sample, alone = common_ground(Sample(rows.frame, options, reading.binary))
    if sample is None:
        raise InputError(
            f"Nobody has a counterpart in the other group ({some(dict.fromkeys(one.who for one in alone), most=6)}). "
            "Leave out any predictor that records taking part, and check that both groups use the same labels.",
            option="predictors",
        )
    for one in alone:
        rows.drop(pl.col(CASE).is_in(one.cases.implode()), one.reason)
    return sample, alone


def _alone_row(one: Alone, options: ProgramOptions) -> Row:
    return {"arm": arm_name(one.joined, options), "who": one.who, "n": len(one.cases), "people": one.people}


def _about_everyone(table: pl.DataFrame) -> pl.DataFrame:
    return table.select(*(pl.lit(None, dtype).alias(key) for key, dtype in KEYS.items()), pl.all())


def _headline(evaluation: Evaluation) -> str | None:
    """The method asked for, or the next that has an estimate. Groups that do not overlap have none."""
    options = evaluation.sample.options
    choices = () if evaluation.separated else (options.headline, "doubly_robust", "weighted")
    return next((one for one in choices if np.isfinite(evaluation.row(one, targets_of(options)[0])["estimate"])), None)


def _by_group(evaluation: Evaluation, headline: str | None) -> tuple[pl.DataFrame, pl.DataFrame, list[Note]]:
    """The sizes and estimates for everyone, then for each group as a study of its own."""
    sample, options = evaluation.sample, evaluation.sample.options
    everyone = dict.fromkeys(KEYS)
    sizes, estimates = list(_sizes(sample, everyone)), list(_estimates(sample, evaluation, everyone, headline))
    notes: list[Note] = []
    for by in dict.fromkeys(options.by):
        grouping, narrowed, undefined = Grouping.of(by, sample.frame[BY + by]), {}, []
        for code, group in tracked(enumerate(grouping.groups), f"Groups of {by}", len(grouping)):
            members, keys = sample.only(grouping.codes == code), {"by": by, "group": group}
            kept, _ = common_ground(members)
            found = list(_estimates(members, Evaluation.of(kept) if kept else None, keys, headline))
            sizes += _sizes(members, keys)
            estimates += found
            if any(row["headline"] and np.isnan(row["low"]) for row in found):
                undefined.append(group)
            elif kept and len(kept) < len(members):
                narrowed[group] = len(members) - len(kept)
        notes += _group_notes(options.label(by), undefined, narrowed)
    return pl.DataFrame(sizes, schema_overrides=KEYS), pl.DataFrame(estimates, schema_overrides=KEYS), notes


def _sizes(sample: Sample, keys: Row) -> Iterator[Row]:
    for arm, rows in sample.arms.items():
        yield {**keys, "arm": arm, "n": int(rows.sum()), "people": sample.people(rows)}


def _estimates(sample: Sample, evaluation: Evaluation | None, keys: Row, headline: str | None) -> Iterator[Row]:
    for target in targets_of(sample.options):
        for method in METHODS:
            figures = evaluation.row(method, target) if evaluation else Answer().interval(sample)
            yield {
                **keys,
                "method": method,
                "target": target,
                "headline": method == headline,
                **figures,
                "n": len(sample),
            }


def _group_notes(by: str, undefined: list[str | None], narrowed: dict[str | None, int]) -> Iterator[Note]:
    if undefined:
        text = (
            f"By {by}, there is no estimate or no interval for {some(undefined, most=8, quote=True)}: too few people, "
            "no overlap, or one outcome for all."
        )
        yield Note("group_undefined", text)
    if narrowed:
        text = (
            f"By {by}, {{n}} rows have no counterpart within their own group ({some(narrowed, most=8, quote=True)}), "
            "and that group's estimates leave them out."
        )
        yield Note("group_no_counterpart", text, sum(narrowed.values()))


def _differences(estimates: pl.DataFrame, options: ProgramOptions) -> pl.DataFrame:
    """For each `by` column, Cochran's test that its groups' headline estimates are all equal."""
    rows = []
    for by in dict.fromkeys(options.by):
        groups = estimates.filter("headline", pl.col("se").is_finite(), by=by)
        row = {"by": by, "chi_square": np.nan, "df": max(groups.height - 1, 0), "p": np.nan}
        if groups.height > 1:
            found = heterogeneity(groups["estimate"].to_numpy(), groups["se"].to_numpy())
            row |= {"chi_square": found.q, "p": found.p}
        rows.append(row)
    return pl.DataFrame(rows)

"""Every table of a validation."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fairweigh.data.reading import Data
from fairweigh.errors import InputError
from fairweigh.notes import Note
from fairweigh.parallel import run_tasks
from fairweigh.stats.resampling import fold_numbers
from fairweigh.stats.roc import Tally, tally
from fairweigh.stats.thresholds import error_rates, youden_from_counts
from fairweigh.studies.grouping import Grouping, stacked
from fairweigh.studies.study import Analysis, finite
from fairweigh.studies.validate import calibration, discrimination, errors, exposure, fairness, items
from fairweigh.studies.validate.bands import Bands, make_bands
from fairweigh.studies.validate.cautions import cautions
from fairweigh.studies.validate.description import describe
from fairweigh.studies.validate.options import ValidateOptions
from fairweigh.studies.validate.sample import Pair, Sample, read_sample

Parts = dict[str, list[Any]]

COMPARISONS = ("auc_gaps", "error_gaps", "equal_score_gaps")


def analyze(data: Data, options: ValidateOptions) -> Analysis:
    source = options.open(data)
    notes: list[Note] = []
    sample = read_sample(source, options, notes)
    parts: Parts = defaultdict(list)
    for found in run_tasks(partial(_pair_parts, sample, options), sample.pairs, jobs=options.jobs, label="Validating"):
        for name, pieces in found.items():
            parts[name] += pieces
    parts["agreement"] += items.agreements(sample, options)
    if options.released:
        parts["detention"] += exposure.detention(sample, options.level)
        parts["detention_scores"] += exposure.detention_scores(sample, options.level)
        parts["masking_release"] += exposure.release_sides(sample, options.level)
    if options.decision:
        parts["decisions"] += exposure.departures(sample, options.level)
    tables = {"rows": sample.rows, **describe(sample, options.level)}
    tables |= {name: stacked(pieces) for name, pieces in parts.items() if pieces}
    tables |= discrimination.compare_scores(sample.pairs, options.level)
    if comparisons := {name: tables[name] for name in COMPARISONS if name in tables}:
        tables |= fairness.with_verdicts(comparisons, options.level, options.margin, options.min_cell)
    tables.setdefault("errors", pl.DataFrame(schema=errors.SCHEMA))
    tables = {name: finite(table) for name, table in tables.items()}
    return Analysis(tables, [*notes, *cautions(sample, tables, options)], [source])


def _pair_parts(sample: Sample, options: ValidateOptions, pair: Pair) -> Parts:
    """The pieces of each table that one score and its outcome give."""
    parts: Parts = defaultdict(list)
    level, counts = options.level, tally(pair.risk, pair.event)
    cuts = [pair.sign * threshold for threshold in options.thresholds(pair.score)]
    chosen = not cuts
    if chosen and not np.isnan(best := youden_from_counts(counts.scores, counts.events, counts.others)):
        cuts = [best]
    for grouping in pair.cases.groupings:
        _add_grouping(parts, pair, grouping, counts, cuts, chosen, options)
    if folds := _folds(pair, options):
        parts["cv_auc"].append(discrimination.cross_validated_auc(pair, folds, level))
        parts["cv_errors"] += errors.cross_validated_errors(pair, counts, folds, level) if chosen else ()
    bands = make_bands(pair, counts, cuts, options.min_cell)
    parts["roc"] += discrimination.roc_points(pair, counts)
    parts["roc_bands"] += discrimination.roc_points(pair, counts, bands.fine)
    _add_rates(parts, pair, counts, bands, cuts, options)
    # Items that the user names belong to no score, and are checked once for each outcome.
    first = next(one for one in sample.pairs if one.outcome == pair.outcome).score == pair.score
    parts["items"] += items.item_associations(pair, first, level)
    parts["masking_items"] += items.item_sides(pair, first)
    parts["item_prevalence"] += items.item_prevalence(pair, first, level)
    if f"time/{pair.outcome}" in pair.cases.frame.columns:
        parts["over_time"], parts["concordance"] = exposure.over_time(sample, pair, options)
    if options.released:
        parts["bounds"].append(exposure.bounds(sample, pair, level))
    return parts


def _add_grouping(
    parts: Parts,
    pair: Pair,
    grouping: Grouping,
    counts: Tally,
    cuts: list[float],
    chosen: bool,
    options: ValidateOptions,
) -> None:
    aucs = discrimination.group_aucs(pair, grouping, options)
    parts["auc"] += aucs.rows
    rates = {
        cut: error_rates(pair.risk >= cut, pair.event, grouping.codes, len(grouping), pair.cases.person) for cut in cuts
    }
    for cut in cuts:
        parts["errors"] += errors.error_rows(pair, grouping, cut, chosen, rates[cut], options.level)
    if len(grouping) > 1:
        contrast = fairness.Contrast.of(pair, grouping, options.reference, options.level)
        parts["auc_gaps"] += fairness.auc_gaps(contrast, aucs)
        parts["auc_tests"] += fairness.auc_test(contrast, aucs)
        parts["equal_score_gaps"] += fairness.equal_score_gaps(contrast, counts)
        parts["models"] += fairness.three_step_models(contrast)
        for cut in cuts:
            parts["error_gaps"] += fairness.error_gaps(contrast, pair.sign * cut, rates[cut])


def _add_rates(
    parts: Parts, pair: Pair, counts: Tally, bands: Bands, cuts: list[float], options: ValidateOptions
) -> None:
    level, categories = options.level, pair.cases.categories(pair.score)
    by_band = calibration.outcome_rates(pair, bands.rows, level)
    parts["by_band"].append(by_band)
    parts["by_score"] += calibration.rates_by_score(pair, counts, level)
    parts["steps"] += calibration.steps(pair, categories or bands.rows, level)
    if categories:
        parts["by_category"].append(calibration.outcome_rates(pair, categories, level))
    parts["masking_sides"] += (errors.sides(pair, cut, level) for cut in cuts)
    parts["masking_bands"] += _band_sums(pair, by_band, bands, counts.scores[bands.starts], cuts)
    if _is_probability(pair, counts, options):
        parts["calibration"] += calibration.probability_measures(pair, level)
        parts["net_benefit"] += calibration.decision_curve(
            pair, np.union1d(counts.scores[bands.fine[1::4]], counts.scores[bands.starts[1:]]), level
        )


def _band_sums(
    pair: Pair, by_band: pl.DataFrame, bands: Bands, lowest: np.ndarray, cuts: list[float]
) -> Iterator[pl.DataFrame]:
    """For masking: the category, and the side of each threshold, that each band adds up to."""
    cells = by_band.select("score", "outcome", "by", "group", "band", "n", "people")
    wholes = [("category", bands.category)] if bands.category else []
    wholes += [("side", [errors.side_names(pair, cut)[int(low >= cut)] for low in lowest]) for cut in cuts]
    for column, names in wholes:
        yield cells.with_columns(pl.col("band").replace_strict(bands.rows.groups, names).alias(column))


def _folds(pair: Pair, options: ValidateOptions) -> Grouping | None:
    try:
        numbers = fold_numbers(pair.event, options.folds, np.random.default_rng(options.seed), pair.cases.person)
    except InputError:  # Too few events. The rest of a validation stands without folds, and a note says so.
        return None
    return Grouping("fold", [str(fold) for fold in range(options.folds)], numbers)


def _is_probability(pair: Pair, counts: Tally, options: ValidateOptions) -> bool:
    fits = pair.sign > 0 and counts.scores[0] >= 0 and counts.scores[-1] <= 1
    if options.probability and not fits:
        raise InputError(f'"{pair.score}" is not a probability of the event from 0 to 1.', option="probability")
    return bool(fits and (counts.scores % 1).any()) if options.probability is None else options.probability

"""Who is flagged at a threshold, rightly and wrongly."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from fairweigh.report.words import plain
from fairweigh.stats.clusters import people_by_cell
from fairweigh.stats.rates import Rates
from fairweigh.stats.roc import Tally
from fairweigh.stats.thresholds import error_rates, youden_from_counts
from fairweigh.studies.grouping import Grouping
from fairweigh.studies.validate.cells import keyed, rates_table
from fairweigh.studies.validate.sample import Pair

# For the table with no rows, where every case has the same outcome and no threshold can be chosen.
SCHEMA = {
    **dict.fromkeys(("score", "outcome", "by", "group", "rule", "metric"), pl.String),
    **dict.fromkeys(("threshold", "estimate", "low", "high"), pl.Float64),
    "n": pl.Int64,
}


def rule_of(pair: Pair, cut: float) -> str:
    """The flag in words. `cut` is on the scale of `pair.risk`."""
    return f"{plain(pair.sign * cut)} or {'higher' if pair.sign > 0 else 'lower'}"


def error_rows(
    pair: Pair, grouping: Grouping, cut: float, chosen: bool, rates: dict[str, Rates], level: float
) -> Iterator[dict[str, Any]]:
    """`n` is each rate's denominator, and `events` its numerator."""
    rule = {"threshold": pair.sign * cut, "rule": rule_of(pair, cut), "chosen_from_data": chosen}
    for metric, one in rates.items():
        yield {**pair.keys, **grouping.keys(), **rule, "metric": metric, **one.columns(level)}


def cross_validated_errors(pair: Pair, counts: Tally, folds: Grouping, level: float) -> Iterator[dict[str, Any]]:
    """Overall rates with each fold flagged at the Youden threshold of the other folds."""
    flagged = np.zeros(len(pair.risk), bool)
    for _, rows in folds.members():
        held = np.bincount(2 * counts.rank[rows] + pair.event[rows], minlength=2 * len(counts.scores))
        flagged[rows] = pair.risk[rows] >= youden_from_counts(
            counts.scores, counts.events - held[1::2], counts.others - held[::2]
        )
    everyone = pair.cases.groupings[0]
    for metric, one in error_rates(flagged, pair.event, everyone.codes, 1, pair.cases.person).items():
        yield {**pair.keys, **everyone.keys(), "metric": metric, **one.columns(level)}


def sides(pair: Pair, cut: float, level: float) -> pl.DataFrame:
    """For masking: the cases on each side of the threshold.

    The five rates determine one another, so `people` is the fewest that any of them is about.
    """
    fewest = []
    for grouping in pair.cases.groupings:
        classes = people_by_cell(2 * grouping.codes + pair.event, 2 * len(grouping), pair.cases.person).reshape(-1, 2)
        fewest.append(np.repeat(np.where(classes > 0, classes, len(pair.event)).min(axis=1), 2))
    side = Grouping("side", side_names(pair, cut), (pair.risk >= cut).astype(np.int32))
    table = rates_table(pair.cases, pair.event, level, side).with_columns(
        people=pl.min_horizontal("people", pl.Series(np.concatenate(fewest)))
    )
    return keyed(table.select("by", "group", "side", "n", "people"), **pair.keys, threshold=pair.sign * cut)


def side_names(pair: Pair, cut: float) -> list[str]:
    return [f"not {rule_of(pair, cut)}", rule_of(pair, cut)]

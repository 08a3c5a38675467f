"""What happened at each score and in each category, and whether probabilities can be taken at their word."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from fairweigh.data.source import MISSING
from fairweigh.stats.calibration import calibration_measures, net_benefit
from fairweigh.stats.intervals import holm
from fairweigh.stats.rates import rates_by_cell
from fairweigh.stats.roc import Tally
from fairweigh.studies.grouping import Grouping
from fairweigh.studies.validate.cells import keyed, rates_table
from fairweigh.studies.validate.sample import Pair

MOST_SCORES = 200  # Past this many distinct scores, only the bands have rates.


def outcome_rates(pair: Pair, within: Grouping, level: float) -> pl.DataFrame:
    """The outcome's rate in each part, with the part's share of its group, and the rate and odds of success."""
    success = {"success": 1 - pl.col("estimate"), "success_low": 1 - pl.col("high"), "success_high": 1 - pl.col("low")}
    odds = {name.replace("success", "odds"): rate / (1 - rate) for name, rate in success.items()}
    means = [
        np.bincount(grouping.codes * len(within) + within.codes, pair.risk, minlength=len(grouping) * len(within))
        for grouping in pair.cases.groupings
    ]
    table = rates_table(pair.cases, pair.event, level, within).with_columns(
        share=pl.col("n") / pl.col("n").sum().over("by", "group"),
        mean_score=pair.sign * pl.Series(np.concatenate(means)) / pl.col("n"),
        **success,
        **odds,
    )
    return keyed(table, **pair.keys)


def rates_by_score(pair: Pair, counts: Tally, level: float) -> Iterator[pl.DataFrame]:
    if len(counts.scores) <= MOST_SCORES:
        values = Grouping("value", (pair.sign * counts.scores).tolist(), counts.rank)
        yield outcome_rates(pair, values, level).drop("mean_score")


def steps(pair: Pair, parts: Grouping, level: float) -> Iterator[pl.DataFrame]:
    """The rise in the rate from each category or band to the next, tested with Holm's allowance."""
    known = np.array([place for place, name in enumerate(parts.groups) if name != MISSING])
    if len(known) < 2:
        return
    rise, p = rates_by_cell(pair.event, parts.codes, len(parts), pair.cases.person).gap(known[1:], known[:-1], level)
    adjusted, names = holm(p), np.array(parts.groups)
    verdict = np.where(adjusted < 1 - level, np.where(rise.estimate > 0, "rises", "falls"), "unclear")
    ends = {"kind": parts.by, "lower": names[known[:-1]], "upper": names[known[1:]]}
    yield pl.DataFrame({**pair.keys, **ends, **rise.columns(), "p": p, "p_adjusted": adjusted, "verdict": verdict})


def probability_measures(pair: Pair, level: float) -> Iterator[dict[str, Any]]:
    for grouping in pair.cases.groupings:
        for group, rows in grouping.members():
            measures = calibration_measures(pair.risk[rows], pair.event[rows], pair.cases.people(rows), level=level)
            for metric, value in measures.items():
                yield {**pair.keys, "by": grouping.by, "group": group, "n": len(rows), "metric": metric, **value.row()}


def decision_curve(pair: Pair, cuts: np.ndarray, level: float) -> Iterator[dict[str, Any]]:
    """Net benefit at each cut, beside that of flagging everyone."""
    for cut in cuts[(cuts > 0) & (cuts < 1)]:
        benefit = net_benefit(pair.risk >= cut, pair.event, cut, pair.cases.person, level=level)
        rate = pair.event.mean()
        yield {**pair.keys, "threshold": cut, **benefit.row(), "flag_everyone": rate - (1 - rate) * cut / (1 - cut)}

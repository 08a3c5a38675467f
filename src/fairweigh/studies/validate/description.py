"""Who is in the sample: groups, scores, base rates and other characteristics."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from fairweigh.stats.calibration import mean_interval
from fairweigh.stats.clusters import people_by_cell
from fairweigh.studies.grouping import Grouping, stacked
from fairweigh.studies.validate.cells import keyed, rates_table
from fairweigh.studies.validate.sample import Cases, Sample


def describe(sample: Sample, level: float) -> dict[str, pl.DataFrame]:
    used = sample.used
    signs = {pair.score: pair.sign for pair in sample.pairs}
    outcomes = {pair.outcome: pair for pair in sample.pairs}
    tables = {
        "groups": stacked(_sizes(used, grouping) for grouping in used.groupings),
        "scores": stacked(
            {"score": name, **row}
            for name, risk in used.part("risk").items()
            for row in means(used, risk * signs[name], level)
        ),
        "base_rates": stacked(
            keyed(rates_table(pair.cases, pair.event, level), outcome=name) for name, pair in outcomes.items()
        ),
    }
    if described := used.part("described"):
        tables["characteristics"] = stacked(
            _characteristic(used, name, column, level) for name, column in described.items()
        )
    return tables


def _sizes(cases: Cases, grouping: Grouping) -> dict[str, Any]:
    n = np.bincount(grouping.codes)
    people = people_by_cell(grouping.codes, len(grouping), cases.person)
    return {**grouping.keys(), "n": n, "people": people, "share": n / n.sum()}


def means(cases: Cases, column: pl.Series, level: float) -> Iterator[dict[str, Any]]:
    """A number's mean, SD and median for everyone and for each group, leaving out blanks."""
    numbers = column.to_numpy()
    for grouping in cases.groupings:
        for group, members in grouping.members():
            rows = members[~np.isnan(numbers[members])]
            row: dict[str, Any] = {"by": grouping.by, "group": group, "n": len(rows)}
            if len(values := numbers[rows]):
                spread = {"sd": values.std(ddof=1) if len(rows) > 1 else np.nan, "median": np.median(values)}
                row |= mean_interval(values, cases.people(rows), level=level).row() | spread
            yield row


def _characteristic(cases: Cases, name: str, column: pl.Series, level: float) -> pl.DataFrame:
    """A number's mean, with a null `value`; or the share of each group that has each value."""
    if column.dtype.is_numeric():
        return keyed(stacked(means(cases, column, level)), column=name, value=None)
    values = Grouping.of("value", column)
    parts = []
    for code, value in enumerate(values.groups):
        has = values.codes == code
        people = [people_by_cell(one.codes[has], len(one), cases.people(has)) for one in cases.groupings]
        parts.append(keyed(rates_table(cases, has, level).with_columns(people=np.concatenate(people)), value=value))
    return keyed(stacked(parts).with_columns(n="events").drop("events"), column=name)

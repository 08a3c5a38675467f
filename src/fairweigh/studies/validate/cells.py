"""Rates for each group, or for each group within each band, category or side of a threshold."""

import numpy as np
import polars as pl

from fairweigh.stats.rates import rates_by_cell
from fairweigh.studies.grouping import Grouping, stacked
from fairweigh.studies.validate.sample import Cases


def rates_table(cases: Cases, event: np.ndarray, level: float, within: Grouping | None = None) -> pl.DataFrame:
    """A row for everyone and for each group; with `within`, for each of its parts, in a column named for it."""
    parts = within or Grouping.everyone(len(event))
    frames = []
    for grouping in cases.groupings:
        cell = grouping.codes * len(parts) + parts.codes
        rates = rates_by_cell(event, cell, len(grouping) * len(parts), cases.person)
        keys = {"by": grouping.by, "group": [group for group in grouping.groups for _ in parts.groups]}
        inner = {str(within.by): list(within.groups) * len(grouping)} if within else {}
        frames.append(keys | inner | rates.columns(level))
    return stacked(frames)


def keyed(table: pl.DataFrame, **keys: object) -> pl.DataFrame:
    """The table with these constant columns first."""
    return table.select(*(pl.lit(value).alias(name) for name, value in keys.items()), pl.all())

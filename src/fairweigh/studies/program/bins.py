"""Counts in bins whose edges are round numbers, so that no edge is one person's value."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from fairweigh.data.source import MISSING, levels_of
from fairweigh.report.words import plain
from fairweigh.stats.clusters import people_by_cell
from fairweigh.stats.weighting import Mask
from fairweigh.studies.program.sample import Sample

MOST_VALUES = 12


@dataclass(frozen=True)
class Bins:
    """Each row's place in `names`."""

    codes: np.ndarray
    names: list[str]

    @classmethod
    def of(cls, column: pl.Series) -> "Bins":
        """A bin for each category or each of a few values, and otherwise about ten of equal width."""
        if not column.dtype.is_numeric():
            return cls(column.to_physical().to_numpy().astype(np.int64), levels_of(column))
        values, known = column.to_numpy(), column.drop_nulls()
        if known.head(1_000).n_unique() <= MOST_VALUES and len(distinct := known.unique().sort()) <= MOST_VALUES:
            names = [plain(value) for value in distinct]
            found = cls(np.searchsorted(distinct.to_numpy(), values), names)
        else:
            found = cls.between(values, round_edges(known.to_numpy()))
        if not column.has_nulls():
            return found
        return cls(np.where(np.isnan(values), len(found.names), found.codes), [*found.names, MISSING])

    @classmethod
    def between(cls, values: np.ndarray, edges: np.ndarray) -> "Bins":
        """Bins that include their lower edge, with an open one at each end."""
        texts = [plain(edge) for edge in edges]
        names = [
            f"under {texts[0]}",
            *(f"{low} to under {high}" for low, high in pairwise(texts)),
            f"{texts[-1]} or more",
        ]
        return cls(np.searchsorted(edges, values, side="right"), names)

    def counted(self, sample: Sample, arms: dict[str, Mask]) -> Iterator[dict[str, Any]]:
        """For each arm, the columns of a table with a row per bin."""
        for arm, rows in arms.items():
            n = np.bincount(self.codes[rows], minlength=len(self.names))
            person = None if sample.person is None else sample.person[rows]
            people = people_by_cell(self.codes[rows], len(self.names), person)
            yield {"arm": arm, "bin": self.names, "n": n, "people": people, "share": n / max(n.sum(), 1)}


def round_edges(values: np.ndarray) -> np.ndarray:
    """Evenly spaced round numbers across all but the extremes."""
    low, high = np.quantile(values, [0.02, 0.98])
    width = (high - low) or np.ptp(values) or 1.0
    power = 10.0 ** np.floor(np.log10(width / 12))
    step = power * next(multiple for multiple in (1, 2, 5, 10, 20) if power * multiple >= width / 12)
    first = np.floor(low / step) + 1
    return np.round(np.arange(first, max(np.floor(high / step), first) + 1) * step, 12 - int(np.log10(width)))

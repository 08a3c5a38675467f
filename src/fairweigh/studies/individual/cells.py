"""The held-out cases, and averages over sets of them with intervals that go by person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from fairweigh.models.probit.risks import Risks
from fairweigh.stats.clusters import covariance_by_cell, people_by_cell
from fairweigh.stats.intervals import normal_interval
from fairweigh.stats.rates import rates_by_cell
from fairweigh.studies.grouping import Grouping


@dataclass(frozen=True)
class Holdout:
    """`before` is the paper's P*, each case's risk as known on its date. `after` is P, which adds its own outcome."""

    before: Risks
    after: Risks
    events: np.ndarray
    person: np.ndarray
    past: np.ndarray
    groupings: Sequence[Grouping]
    level: float

    @property
    def risks(self) -> dict[str, Risks]:
        return {"before": self.before, "after": self.after}


class Cells:
    """A `by` grouping crossed with any other splits, each given as (labels, each case's place among them).

    Only the cells that hold a case are kept.
    """

    def __init__(
        self, holdout: Holdout, grouping: Grouping, splits: Mapping[str, tuple[Sequence[Any], np.ndarray]] = {}
    ) -> None:
        parts = [(grouping.groups, grouping.codes), *splits.values()]
        crossed = np.ravel_multi_index([codes for _, codes in parts], [len(labels) for labels, _ in parts])
        present, self.codes = np.unique(crossed, return_inverse=True)
        self.holdout, self.n = holdout, np.bincount(self.codes)
        self.people = people_by_cell(self.codes, len(present), holdout.person)
        combinations = list(product(*(labels for labels, _ in parts)))
        names = zip(*(combinations[place] for place in present), strict=True)
        self.keys = {
            "by": pl.Series([grouping.by] * len(present), dtype=pl.String),
            **{key: pl.Series(values, dtype=pl.String) for key, values in zip(["group", *splits], names, strict=True)},
        }

    def frame(self, columns: Mapping[str, Any], **keys: Any) -> pl.DataFrame:
        """A row per cell: the keys that they share, their own keys and counts, then the columns."""
        return pl.DataFrame({**keys, **self.keys, "n": self.n, "people": self.people, **columns})

    def average(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.codes, values) / self.n

    def averager(self) -> csr_array:
        """The matrix that turns a row per case into each cell's average row."""
        return csr_array((1 / self.n[self.codes], (self.codes, np.arange(len(self.codes)))))

    def variance(self, values: np.ndarray) -> np.ndarray:
        """Of each cell's average; NaN for a cell of one person."""
        influence = (values - self.average(values)[self.codes]) / self.n[self.codes]
        variance = np.diag(covariance_by_cell(influence, self.codes, len(self.n), self.holdout.person))
        return np.where(self.people > 1, variance * self.people / np.maximum(self.people - 1, 1), np.nan)

    def mean(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """`estimate`, `low` and `high` for the average of numbers between 0 and 1."""
        error = np.sqrt(self.variance(values))
        return normal_interval(self.average(values), error, level=self.holdout.level, within=(0, 1)).columns()

    def share(self, marked: np.ndarray) -> dict[str, np.ndarray]:
        """`estimate`, `low` and `high` for the share of cases marked true."""
        return (
            rates_by_cell(marked, self.codes, len(self.n), self.holdout.person).interval(self.holdout.level).columns()
        )

"""Rates in cells and the gaps between them, allowing for people who appear more than once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fairweigh.stats.clusters import covariance_by_cell, people_by_cell
from fairweigh.stats.intervals import Interval, two_sided_p, wilson_interval


@dataclass(frozen=True)
class Rates:
    """Per cell: rows, people, events, and the number of independent rows that would be as precise."""

    n: np.ndarray
    people: np.ndarray
    events: np.ndarray
    effective_n: np.ndarray
    correlation: np.ndarray | None  # Between cells' rates, which share people; None where they share none.

    @property
    @np.errstate(invalid="ignore")
    def share(self) -> np.ndarray:
        return self.events / self.n

    def interval(self, level: float) -> Interval:
        """Wilson's interval at the effective number of rows."""
        limits = wilson_interval(self.share * self.effective_n, self.effective_n, level=level)
        return Interval(self.share, np.minimum(limits.low, self.share), np.maximum(limits.high, self.share))

    def columns(self, level: float) -> dict[str, np.ndarray]:
        """As a table's `n`, `people`, `events`, `estimate`, `low` and `high`."""
        return {"n": self.n, "people": self.people, "events": self.events, **self.interval(level).columns()}

    @np.errstate(divide="ignore", invalid="ignore")
    def gap(self, first: ArrayLike, second: ArrayLike, level: float) -> tuple[Interval, np.ndarray]:
        """The `first` cells' rates minus the `second`: Newcombe's (1998) interval and the pooled z test's p-value."""
        a, b, limits = np.asarray(first, int), np.asarray(second, int), self.interval(level)
        r = 0.0 if self.correlation is None else self.correlation[a, b]

        def combined(x: np.ndarray, y: np.ndarray) -> np.ndarray:
            return np.sqrt(np.maximum(x**2 + y**2 - 2 * r * x * y, 0))

        below, above = self.share - limits.low, limits.high - self.share
        gap = self.share[a] - self.share[b]
        pooled = (self.events[a] + self.events[b]) / (self.n[a] + self.n[b])
        se = np.sqrt(pooled * (1 - pooled)) * combined(self.effective_n[a] ** -0.5, self.effective_n[b] ** -0.5)
        return Interval(gap, gap - combined(below[a], above[b]), gap + combined(above[a], below[b])), two_sided_p(
            gap / se
        )


@np.errstate(divide="ignore", invalid="ignore")
def rates_by_cell(event: np.ndarray, cell: np.ndarray, cells: int, person: np.ndarray | None = None) -> Rates:
    """The rate of a true/false `event` in each of `cells` cells, which `cell` numbers from 0.

    With `person`, the effective n is the binomial variance over the variance by person, and never above n.
    """
    n = np.bincount(cell, minlength=cells)
    events = np.bincount(cell[event], minlength=cells)
    if person is None:
        return Rates(n, n, events, n.astype(float), None)
    share, people = events / n, people_by_cell(cell, cells, person)
    covariance = covariance_by_cell((event - share[cell]) / n[cell], cell, cells, person)
    variance = np.diag(covariance)
    # Where all rows agree nothing shows how alike a person's rows are, so each person counts once.
    effective_n = np.where(variance > 0, np.minimum(share * (1 - share) / variance, n), people)
    correlation = np.nan_to_num(covariance / np.sqrt(np.outer(variance, variance)))
    return Rates(n, people, events, effective_n, correlation)

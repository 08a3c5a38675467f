"""The words that the findings, figures and tables share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from fairweigh.report import words
from fairweigh.report.words import Row
from fairweigh.studies.grouping import overall, where
from fairweigh.studies.program.options import ProgramOptions
from fairweigh.studies.study import Tables

METHOD_NAMES = {
    "unadjusted": "No adjustment",
    "nearest": "Matching",
    "nearest_corrected": "Matching with bias correction",
    "weighted": "Logistic weighting",
    "entropy_balanced": "Entropy balancing",
    "regression": "Outcome regression",
    "doubly_robust": "Doubly robust estimation",
}
ARM_NAMES = {
    "participants": "Participants",
    "non_participants": "Non-participants",
    "treated": "Participants",
    "untreated": "Non-participants",
    "everyone": "Everyone",
}


def term_name(term: str, options: ProgramOptions) -> str:
    """A design column, such as `age:sex=Female`, in the report's words."""
    column, equals, level = term.partition("=")
    return " × ".join(map(options.label, column.split(":"))) + (f": {level}" if equals else "")


def listed_terms(terms: Iterable[str], options: ProgramOptions, most: int = 4) -> str:
    names = [f"“{term_name(term, options)}”" for term in terms]
    return words.listed(names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} others"])


@dataclass(frozen=True)
class View:
    """The masked tables, with the way in which this study's numbers are put."""

    tables: Tables
    options: ProgramOptions

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self.tables[name]

    def has(self, name: str) -> bool:
        """Whether the table is there, with a row that is not masked."""
        return name in self.tables and not self.tables[name]["masked"].all()

    def one(self, name: str, **keys: Any) -> Row | None:
        """The row about everyone with these keys, unless it is absent or masked."""
        found = where(overall(self.tables[name]), masked=False, **keys) if name in self.tables else pl.DataFrame()
        return found.row(0, named=True) if found.height else None

    @property
    def binary(self) -> bool:
        return self["design"]["binary"].item()

    @property
    def headline(self) -> str | None:
        return self["design"]["headline"].item()

    @property
    def outcome(self) -> str:
        """As `“rearrested”`, or `“status: Failed”` where a label marks the event."""
        event = f": {self.options.event}" if self.options.event else ""
        return f"“{self.options.label(self.options.outcome)}{event}”"

    @property
    def measure(self) -> str:
        return "rate" if self.binary else "average"

    @property
    def confidence(self) -> str:
        return f"{words.level_name(self.options.level)} interval"

    def level(self, value: float) -> str:
        """A rate or a mean."""
        return words.percent(value, 1) if self.binary else words.number(value, self._digits)

    def gap(self, value: float) -> str:
        """A signed difference, without its unit."""
        return words.points(value, 1) if self.binary else ("+" if value > 0 else "") + words.number(value, self._digits)

    def size(self, value: float) -> str:
        """The size of a difference, with its unit."""
        return f"{100 * abs(value):.1f} percentage points" if self.binary else words.number(abs(value), self._digits)

    def quantity(self, value: float) -> str:
        """What the study estimates: a rate or mean in a pilot, and otherwise an effect."""
        return self.level(value) if self.options.pilot else self.gap(value)

    def interval(self, row: Row, style: words.Style | None = None) -> str:
        known = row["low"] is not None and row["high"] is not None
        return f"{self.confidence} {words.span(row, style or self.quantity)}" if known else "no interval can be given"

    @property
    def unit(self) -> str:
        """What follows a `quantity` in a sentence."""
        return " points" if self.binary and not self.options.pilot else ""

    @property
    def axis(self) -> str:
        if self.options.pilot:
            return f"{self.measure.capitalize()} of {self.outcome} under the program"
        return f"Change in {self.outcome}" + (" (percentage points)" if self.binary else "")

    @property
    def _digits(self) -> int:
        """Enough decimals to show two figures of the smallest standard error."""
        errors = overall(self["estimates"])["se"].drop_nulls()
        return next((digits for digits in range(8) if min(errors, default=0.1) * 10**digits >= 10), 8)

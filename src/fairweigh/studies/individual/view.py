"""The masked tables as the report's sentences and figures read them."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from fairweigh.report import words
from fairweigh.studies.grouping import where
from fairweigh.studies.individual.options import IndividualOptions
from fairweigh.studies.study import Tables

GROUPINGS = {
    "tool": "The tool's categories",
    "same_size": "Same-sized model groups",
    "equal_size": "Equal-sized model groups",
    "clusters": "Clustered model groups",
}


@dataclass(frozen=True)
class View:
    tables: Tables
    options: IndividualOptions

    def rows(self, table: str, **keys: Any) -> pl.DataFrame:
        """A table's rows with these keys: those about everyone, unless `by` is among them."""
        everyone = {"by": None} if "by" in self.tables[table].columns else {}
        return where(self.tables[table], **(everyone | keys)) if everyone or keys else self.tables[table]

    def row(self, table: str, **keys: Any) -> dict[str, Any] | None:
        """The first such row, or None if there is none or it is masked."""
        found = self.rows(table, **keys)
        return found.row(0, named=True) if found.height and not found["masked"][0] else None

    def shows(self, table: str, **keys: Any) -> bool:
        return table in self.tables and not self.rows(table, **keys)["masked"].all()

    @property
    def groupings(self) -> list[str]:
        """The first is the one that the findings speak of."""
        return self.tables["thresholds"]["grouping"].unique(maintain_order=True).to_list()

    def ranked(self, grouping: str) -> list[str]:
        """The groups that stand for a range of risks, lowest first."""
        return self.rows("thresholds", grouping=grouping)["risk_group"].to_list()

    @property
    def outcome(self) -> str:
        return f'"{self.options.label(self.options.outcome)}"'

    @property
    def level(self) -> str:
        return words.level_name(self.options.level)

    @property
    def threshold(self) -> str:
        return words.level_name(self.options.threshold)

    @property
    def holdout_from(self) -> str:
        return str(self.tables["samples"]["holdout_from"][0])

    def term(self, name: str) -> str:
        """A coefficient's name, with the user's labels for its columns."""
        parts = (part.partition("=") for part in name.split(":"))
        return " × ".join(self.options.label(column) + (level and f": {level}") for column, _, level in parts)


def width(length: float) -> str:
    """An interval's length in percentage points."""
    return words.number(100 * length, 0 if length >= 0.095 else 1)


def risk(share: float) -> str:
    """A percent, with a decimal only where a whole number would say too little."""
    return words.percent(share, 0 if share >= 0.095 or share == 0 else 1)

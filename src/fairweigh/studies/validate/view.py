"""The masked tables as one score and outcome see them, and the names that the report gives things."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from fairweigh.report import words
from fairweigh.report.masking import CROSSED
from fairweigh.report.tables import Cell, interval
from fairweigh.studies.grouping import overall, where
from fairweigh.studies.validate.options import ValidateOptions

MOST_NAMED = 5  # Groups or steps that one sentence lists.
METRIC_NAMES = {
    "fpr": "Flagged, of those without the outcome (false positive rate)",
    "fnr": "Not flagged, of those with the outcome (false negative rate)",
    "ppv": "Had the outcome, of those flagged (PPV)",
    "npv": "Had no outcome, of those not flagged (NPV)",
    "flagged": "Flagged, of all",
}
SHORT_NAMES = {
    "fpr": "False positive rate",
    "fnr": "False negative rate",
    "ppv": "PPV",
    "npv": "NPV",
    "flagged": "Flagged",
}
_VERDICT_OF = {"higher": "differs", "lower": "differs", "untested": "too few"}
RATE = interval(words.percent)
GAP = interval(partial(words.points, digits=1))


@dataclass(frozen=True)
class View:
    tables: Mapping[str, pl.DataFrame]
    options: ValidateOptions
    score: str
    outcome: str
    suffix: str = ""  # Tells this pair's figures from the first pair's.

    def table(self, name: str, **values: Any) -> pl.DataFrame:
        """This pair's rows with these values; empty where the study made no such table."""
        if name not in self.tables:
            return pl.DataFrame(schema={"by": pl.String, "estimate": pl.Float64, "masked": pl.Boolean})
        table = self.tables[name]
        keys = {key: value for key, value in (("score", self.score), ("outcome", self.outcome)) if key in table.columns}
        if "summary" in table.columns:  # A gap between two large groups keeps its verdict where its figures are masked.
            table = table.with_columns(pl.col("verdict").fill_null(pl.col("summary").replace(_VERDICT_OF)))
        return where(table, **keys, **values)

    def everyone(self, name: str, **values: Any) -> pl.DataFrame:
        return overall(self.table(name, **values))

    @property
    def score_name(self) -> str:
        return quoted(self.options.label(self.score))

    @property
    def outcome_name(self) -> str:
        return quoted(self.options.label(self.outcome))

    @property
    def level(self) -> str:
        return words.level_name(self.options.level)

    @property
    def columns(self) -> list[str]:
        """The `by` columns, and their intersections."""
        return self.table("auc")["by"].drop_nulls().unique(maintain_order=True).to_list()

    @property
    def rules(self) -> list[dict[str, Any]]:
        """Each threshold, with its `rule` in words."""
        return self.everyone("errors", metric="flagged").rows(named=True)

    @property
    def parts(self) -> str:
        """Whether rates are shown by "category", or else by "band" of scores."""
        return "category" if self.table("by_category").height else "band"

    def by_name(self, by: str) -> str:
        return CROSSED.join(map(self.options.label, by.split(CROSSED)))

    def who(self, row: Mapping[str, Any]) -> str:
        if row.get("category") is not None and row.get("by") is None:
            return f"Category {row['category']}"
        return "Everyone" if row.get("by") is None else f"{self.by_name(row['by'])}: {row['group']}"

    @property
    def who_cell(self) -> Cell:
        return Cell(self.who, numeric=False)


def quoted(name: str) -> str:
    return f"“{name}”"


def shown(table: pl.DataFrame) -> list[dict[str, Any]]:
    """The rows that have an estimate."""
    return table.drop_nulls("estimate").rows(named=True)

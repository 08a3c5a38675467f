"""The masked tables, with the selections and names that sentences, tables and figures share."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from fairweigh.report import words
from fairweigh.report.words import Row
from fairweigh.studies.drift.alerts import AUC, CALIBRATION, CATEGORY, RUNNING, SLOPES
from fairweigh.studies.drift.cases import LATER, TRAINING
from fairweigh.studies.drift.options import DriftOptions
from fairweigh.studies.drift.performance import PREDICTED_RISK
from fairweigh.studies.grouping import overall, where

METHOD_NAMES = {"logistic": "Logistic regression", "lasso": "Lasso", "ridge": "Ridge", "forest": "Random forest"}
REMEDY_NAMES = {
    "nothing": "Doing nothing",
    "intercept": "Updating the base rate",
    "recalibrate": "Recalibrating",
    "refit": "Refitting on all data",
    "window": "Refitting on recent cohorts",
    "weights": "Refitting with recency weights",
}


class View:
    """`lead` is the first model, about which the findings speak."""

    def __init__(self, tables: Mapping[str, pl.DataFrame], options: DriftOptions) -> None:
        self.tables, self.options = tables, options
        self.monitoring = options.score is not None
        self.models: list[str] = tables["performance"]["model"].unique(maintain_order=True).to_list()
        self.lead = self.models[0]
        periods = tables["periods"].drop_nulls("cohort")
        self.training_cohorts: list[str] = where(periods, sample=TRAINING)["cohort"].to_list()
        self.later_cohorts: list[str] = where(periods, sample=LATER)["cohort"].to_list()
        self.cohorts = self.training_cohorts + self.later_cohorts
        self.outcome = f'"{options.label(options.outcome)}"'
        self.earlier = "baseline" if self.monitoring else "training"
        self.tool = "the score" if self.monitoring else "the model"
        self.level = words.level_name(options.level)

    def span(self, sample: str) -> str:
        """A sample's cohorts, as `2010 to 2011`."""
        cohorts = self.training_cohorts if sample == TRAINING else self.later_cohorts
        return cohorts[0] if len(cohorts) == 1 else f"{cohorts[0]} to {cohorts[-1]}"

    def when(self, row: Row) -> str:
        """A row's cohort, or its sample's span."""
        if row["cohort"] is not None:
            return str(row["cohort"])
        return f"{self.span(row['sample'])} ({self.earlier if row['sample'] == TRAINING else 'all later'})"

    def who(self, row: Row) -> str:
        if row["by"] == PREDICTED_RISK:
            return f"Predicted risk: {row['group']}"
        return "Everyone" if row["by"] is None else f"{self.options.label(row['by'])}: {row['group']}"

    def name(self, model: str) -> str:
        """What the report calls a model."""
        method, space, rest = model.partition(" ")
        return f'The score "{self.options.label(model)}"' if self.monitoring else METHOD_NAMES[method] + space + rest

    def term(self, term: str) -> str:
        pieces = (part.partition("=") for part in term.split(":"))
        return " × ".join(self.options.label(column) + (f": {level}" if level else "") for column, _, level in pieces)

    def of(self, table: str, **values: Any) -> pl.DataFrame:
        """A table's rows with these values; none where there is no such table."""
        return where(self.tables[table], **values) if table in self.tables else pl.DataFrame()

    def one(self, table: str, **values: Any) -> Row | None:
        """The row with these values, unless it is absent, masked or undefined."""
        rows = self.of(table, **values)
        return rows.row(0, named=True) if rows.height and rows["estimate"][0] is not None else None

    def measure(self, metric: str, sample: str, cohort: str | None = None, **others: Any) -> Row | None:
        """One of the lead model's figures, about everyone unless `by` and `group` are given."""
        keys = {"model": self.lead, "by": None, "group": None, **others}
        return self.one("performance", metric=metric, sample=sample, cohort=cohort, **keys)

    def trend(self, metric: str, model: str) -> pl.DataFrame:
        """A figure about everyone, cohort by cohort."""
        return overall(self.of("performance", model=model, metric=metric)).drop_nulls("cohort")

    def alerts(self, *checks: str) -> pl.DataFrame:
        """The alerts that were raised by these checks."""
        return self.tables["alerts"].filter(pl.col("alert") & pl.col("check").is_in(checks))

    def stale(self) -> pl.DataFrame:
        """The alerts that mean staleness, which a shift in scores and a better AUC do not."""
        raised = self.alerts(CALIBRATION, RUNNING, SLOPES, CATEGORY, AUC)
        return raised.filter((pl.col("check") != AUC) | (pl.col("estimate") < 0))

    def latest(self) -> str | None:
        """The last cohort whose calibration can be shown, or None for all later cohorts together."""
        return next((one for one in reversed(self.later_cohorts) if self.measure("overprediction", LATER, one)), None)

    def group_cohort(self) -> str | None:
        """None, for all later cohorts together, unless masking leaves more of the groups visible in the latest one."""

        def visible(cohort: str | None) -> int:
            rows = self.of("performance", model=self.lead, metric="observed", sample=LATER, cohort=cohort)
            large = rows.drop_nulls("by").filter(pl.col("n") >= 0.05 * pl.col("n").max())
            return large.height

        return max([None, self.cohorts[-1]], key=visible)

    def shown(self, table: pl.DataFrame) -> pl.DataFrame:
        """The training sample as a whole and each later cohort, with their total where there are several."""
        whole, later = pl.col("cohort").is_null(), pl.col("sample") == LATER
        return table.filter((whole != later) | (later & (len(self.later_cohorts) > 1)))


def too_far(percent: float) -> str:
    """An overprediction, as `56% too high`."""
    return "about right" if round(percent) == 0 else f"{abs(percent):,.0f}% too {'high' if percent > 0 else 'low'}"


def too_far_span(row: Row) -> str:
    """Its interval, as `12% to 20% too low` or `3% too low to 8% too high`."""
    low, high = row["low"], row["high"]
    if low is None or high is None:
        return "no interval"
    if low * high > 0:
        return (
            f"{min(abs(low), abs(high)):,.0f}% to {max(abs(low), abs(high)):,.0f}% too {'high' if low > 0 else 'low'}"
        )
    return f"{abs(low):,.0f}% too low to {high:,.0f}% too high"

"""The figures of each study by which sites are compared."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from fairweigh.report import words
from fairweigh.runner.presets.wording import RATE_NAMES, tenths
from fairweigh.studies.grouping import where
from fairweigh.studies.study import Tables


class Headline(NamedTuple):
    """The one row of `table` that has the values in `row`. `line` marks the value that would mean nothing to report."""

    name: str
    table: str
    row: dict[str, Any]
    style: words.Style = words.number
    line: float | None = None

    def find(self, tables: Tables) -> dict[str, Any] | None:
        table = tables.get(self.table)
        rows = where(table, **self.row).to_dicts() if table is not None and table.height else []
        return rows[0] if rows else None


def headlines(study: str, tables: Tables, options: Any) -> list[Headline]:
    """Those that the statewide tables have."""
    return [one for one in _OF_STUDY[study](tables, options) if one.find(tables)]


def _validate(tables: Tables, options: Any) -> Iterator[Headline]:
    pairs = where(tables["auc"], by=None).select("score", "outcome").unique(maintain_order=True).rows()
    for score, outcome in pairs:
        name = f"AUC of “{options.label(score)}” for “{options.label(outcome)}”"
        yield Headline(name, "auc", {"score": score, "outcome": outcome, "by": None}, line=0.5)
    for outcome in dict.fromkeys(outcome for _, outcome in pairs):
        yield Headline(f"Rate of “{options.label(outcome)}”", "base_rates", {"outcome": outcome, "by": None}, tenths)


def _drift(tables: Tables, options: Any) -> Iterator[Headline]:
    later = {"model": tables["performance"]["model"][0], "sample": "later", "cohort": None, "by": None}
    ratio = later | {"metric": "observed_over_expected"}
    yield Headline("Ratio of observed to predicted outcomes in the later cohorts", "performance", ratio, line=1)
    yield Headline("AUC in the later cohorts", "performance", later | {"metric": "auc"}, line=0.5)


def _program(tables: Tables, options: Any) -> Iterator[Headline]:
    name = f"{'Projected level of' if options.pilot else 'Effect of the program on'} “{options.label(options.outcome)}”"
    row = {"by": None, "headline": True}
    yield Headline(name, "estimates", row, partial(words.number, digits=3), None if options.pilot else 0)


def _preset(tables: Tables, options: Any) -> Iterator[Headline]:
    return (Headline(name, "rates", {"measure": measure, "by": None}, tenths) for measure, name in RATE_NAMES.items())


def _build(tables: Tables, options: Any) -> Iterator[Headline]:
    sample = "test" if tables["performance"].filter(pl.col("sample") == "test").height else "validation"
    row = {"model": "points", "sample": sample, "metric": "auc"}
    yield Headline(f"AUC of each site's own new scale, in its {sample} sample", "performance", row, line=0.5)


def _individual(tables: Tables, options: Any) -> Iterator[Headline]:
    yield Headline("Spread between people with the same record (tau)", "coefficients", {"term": "tau"})


def _sentences(tables: Tables, options: Any) -> Iterator[Headline]:
    name = "AUC with which irrelevant factors predict an especially long sentence"
    yield Headline(name, "auc", {"alpha": options.alpha, "sample": "test"}, line=0.5)


_OF_STUDY: dict[str, Callable[[Tables, Any], Iterator[Headline]]] = {
    "validate": _validate,
    "drift": _drift,
    "program": _program,
    "build": _build,
    "individual": _individual,
    "sentences": _sentences,
    "sb36": _preset,
    "nic": _preset,
}

"""Which predictors drive who joins, and which account for the gap between the plain and the adjusted result."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from fairweigh.stats.intervals import normal_interval
from fairweigh.stats.roc import auc
from fairweigh.stats.weighting import linear_correction
from fairweigh.studies.program.answers import targets_of
from fairweigh.studies.program.evaluation import Evaluation
from fairweigh.studies.program.overlap import CERTAIN
from fairweigh.studies.program.sample import Sample


def drivers(evaluation: Evaluation, headline: str | None) -> dict[str, pl.DataFrame]:
    sample = evaluation.sample
    tables = {
        "importance": pl.DataFrame({"predictor": [*evaluation.importance], "weight": [*evaluation.importance.values()]})
    }
    if not evaluation.separated:
        tables["selection"] = pl.DataFrame(list(_selection(sample)), schema_overrides={"reference": pl.String})
    if evaluation.cross:
        found = auc(evaluation.cross.chance, sample.joined, sample.person).interval(sample.options.level)
        tables["selection_auc"] = pl.DataFrame(found.columns())
    if headline and "regression" in evaluation.answers:
        tables["correction"] = pl.DataFrame(list(_correction(evaluation, headline)), infer_schema_length=None)
    return {name: table for name, table in tables.items() if table.height}


def _selection(sample: Sample) -> Iterator[dict[str, Any]]:
    """Odds ratios of joining: for a standard deviation, for yes against no, or against the commonest category."""
    if not sample.selection.converged:  # A category found only among those who lend has no finite odds ratio.
        sample = sample.only(sample.chance_of_other_arm >= CERTAIN)
    fit, model = sample.selection, sample.model
    names, sources = model.design.names, model.design.sources
    unit = np.where(model.yes_no, 1 / model.sd, 1.0)
    found = normal_interval(
        np.where(fit.aliased, np.nan, fit.coefficients)[1:] * unit, fit.se[1:] * unit, level=sample.options.level
    )
    for index, place in enumerate(model.places):
        levels = model.design.levels.get(sources[place])
        yield {
            "term": names[place],
            "reference": levels[0] if levels else None,
            "per": 1.0 if model.yes_no[index] else model.sd[index],
            "yes_no": bool(model.yes_no[index]),
            **{name: float(np.exp(values[index].clip(-700, 700))) for name, values in found.columns().items()},
        }


def _correction(evaluation: Evaluation, headline: str) -> Iterator[dict[str, Any]]:
    """Each term's part of the headline minus the unadjusted estimate. A last row, with no predictor, holds the rest."""
    sample, target = evaluation.sample, targets_of(evaluation.sample.options)[0]
    total = evaluation.row(headline, target)["estimate"] - evaluation.row("unadjusted", target)["estimate"]
    rest, level = total, sample.options.level
    by_leg = [
        linear_correction(sample.model.x, sample.outcome, leg.donors, leg.target, list(sample.model.parts.values()))
        for leg in sample.legs
    ]
    for term, *parts in zip(sample.model.parts, *by_leg, strict=True):
        part = parts[0] - parts[1] if len(parts) > 1 else parts[0]
        value = part.value if sample.legs[0].joined else -part.value
        rest -= value
        yield {"predictor": term, **normal_interval(value, part.standard_error(sample.person), level=level).row()}
    yield {"predictor": None, "estimate": rest, "low": np.nan, "high": np.nan}

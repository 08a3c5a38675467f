"""The validation of the new scale on the test sample, which `validate` computes and words."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from fairweigh.report.blocks import Block, Chart, Heading, Table, Text
from fairweigh.studies.build.options import BuildOptions
from fairweigh.studies.catalog import study_named
from fairweigh.studies.story import Story

TEST = "test_"  # Begins the names of the tables and figures that come from `validate`.


def validation_options(options: BuildOptions, threshold: float, categories: int) -> dict[str, Any]:
    """What `validate` is asked. The threshold is given, so that the test sample chooses nothing."""
    shared = ("by", "person", "level", "seed", "jobs", "min_cell", "labels", "resamples")
    return {name: getattr(options, name) for name in shared} | {
        "score": options.name,
        "outcome": options.outcome_name,
        "category": f"{options.name}_category" if categories > 1 else (),
        "threshold": threshold,
    }


def validation_story(tables: Mapping[str, pl.DataFrame], options: BuildOptions) -> Story:
    scale, study = tables["scale"].row(0, named=True), study_named("validate")
    own = {name.removeprefix(TEST): table for name, table in tables.items() if name.startswith(TEST)}
    size = tables["samples"].filter(sample="test")
    own["rows"] = size.select(step=pl.lit("Test sample"), n="n", kind=pl.lit("used"), masked="masked")
    return study.tell(own, study.options(**validation_options(options, scale["threshold"], scale["categories"])))


def validation_section(story: Story) -> list[Block]:
    def inset(block: Block) -> Block:
        if isinstance(block, Heading):
            return replace(block, level=2)
        if isinstance(block, Chart):
            return replace(block, name=TEST + block.name)
        return replace(block, main=False) if isinstance(block, Table) else block

    lead = "Everything in this section comes from the test sample, which was opened once, after the scale was final."
    return [Heading("Validation on the test sample"), Text(lead), *story.findings, *map(inset, story.body)]

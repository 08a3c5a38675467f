"""Flagged cases ranked by excess months. It names cases, so it is made only on request and never enters a report."""

import polars as pl

from fairweigh.data.reading import Data
from fairweigh.data.source import Source
from fairweigh.errors import InputError
from fairweigh.studies.result import Result

NUMBERS = ("row", "sentence", "expected", "threshold")


def clemency(cases: Result | Data) -> pl.DataFrame:
    """List the especially lengthy sentences for review, furthest over their threshold first.

    Parameters
    ----------
    cases
        The result of `sentences`, or the file that its `save_cases` wrote.

    Returns
    -------
    polars.DataFrame
        `rank`, the input's `row`, any `case_id`, `sentence`, `expected`, `threshold`, `excess_months` over the
        threshold and `months_over_expected`. Where `capped` is true the sentence was longer still, or life.
    """
    source = Source(cases.cases if isinstance(cases, Result) else cases)
    if not all(map(source.has, (*NUMBERS, "capped"))):
        raise InputError(f"{source.name} is not the rows per case of a sentences study. Write them with --cases.")
    row, *months = map(source.numbers, NUMBERS)
    named = [source.ids("case_id")] if source.has("case_id") else []
    listed = pl.DataFrame([row.cast(pl.Int64), *named, *months, source.events("capped")]).with_columns(
        excess_months=pl.col("sentence") - pl.col("threshold"),
        months_over_expected=pl.col("sentence") - pl.col("expected"),
    )
    ranked = listed.filter(pl.col("excess_months") > 0).sort(
        "excess_months", "months_over_expected", "row", descending=[True, True, False]
    )
    return ranked.select(pl.col("excess_months").rank("min", descending=True).cast(pl.Int64).alias("rank"), pl.all())

"""Refusing predictors that record the outcome."""

from collections.abc import Collection

import numpy as np
import polars as pl

from fairweigh.errors import InputError, some
from fairweigh.notes import Note
from fairweigh.stats.leakage import find_giveaway
from fairweigh.studies.options import Options


def numbers_of(values: pl.Series) -> np.ndarray:
    """A predictor's numbers, or the codes of its categories, with NaN for blanks."""
    return values.to_physical().cast(pl.Float64).to_numpy()


def check_giveaways(
    predictors: pl.DataFrame, event: np.ndarray, options: Options, *, file: str, outcome: str, allow: Collection[str]
) -> list[Note]:
    """Refuse predictors that give the outcome away, and caution about those that the user has allowed."""
    found = {
        values.name: giveaway
        for values in predictors
        if (giveaway := find_giveaway(numbers_of(values), event, ordered=values.dtype.is_numeric()))
    }
    refused = {column: giveaway for column, giveaway in found.items() if column not in allow}
    if refused:
        reasons = [
            f'"{column}" gives the outcome away: {"whether it is blank marks" if one.blank else "certain values mark"} '
            f'{one.rows:,} rows, of which {one.events:,} have "{outcome}".'
            for column, one in refused.items()
        ]
        raise InputError(
            f"{file}: {' '.join(reasons)} Leave out {some(refused, most=20, quote=True)}. If a column was truly known "
            "before follow-up began, keep it with --allow.",
            option="predictors",
            column=next(iter(refused)),
        )
    text = "all but settles the outcome. If it was recorded after follow-up began, no figure here can be trusted."
    return [Note("gives_outcome_away", f'"{options.label(column)}" {text}') for column in found]

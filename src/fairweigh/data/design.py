"""Design matrices from lists of columns, with `a:b` for an interaction. No formula is ever evaluated."""

from collections.abc import Sequence
from itertools import product
from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, model_validator

from fairweigh.errors import InputError, some

MAX_DESIGN_COLUMNS = 5000


def columns_in(terms: Sequence[str]) -> list[str]:
    """The columns that terms such as `age` and `age:sex` use."""
    return list(dict.fromkeys(column for term in terms for column in term.split(":")))


class Design(BaseModel):
    """How predictors become numbers, learned from training rows. Saved with `model_dump` and `model_validate`.

    `levels` holds each categorical column's labels, the reference (the commonest) first. Other columns are numeric.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    terms: tuple[str, ...]
    levels: dict[str, tuple[str, ...]]
    drop_reference: bool = True

    @classmethod
    def learn(cls, frame: pl.DataFrame, terms: Sequence[str], *, drop_reference: bool = True) -> Self:
        """From columns as `Source.predictor` gives them."""
        levels = {}
        for column in columns_in(terms):
            if not frame[column].dtype.is_numeric():
                counts = frame[column].drop_nulls().alias("level").value_counts().sort("level")
                labels = counts["level"].cast(pl.String).to_list()
                levels[column] = (labels.pop(int(np.argmax(counts["count"].to_numpy()))), *labels)
        design = cls(terms=tuple(terms), levels=levels, drop_reference=drop_reference)
        width = sum(int(np.prod([len(levels.get(column, "1")) for column in term.split(":")])) for term in terms)
        if width > MAX_DESIGN_COLUMNS:
            raise InputError(f"The predictors make {width:,} columns, past the limit of {MAX_DESIGN_COLUMNS:,}.")
        return design

    @model_validator(mode="after")
    def _has_levels(self) -> Self:
        if not all(self.levels.values()):
            raise ValueError("a categorical predictor has no levels")
        return self

    @property
    def columns(self) -> list[str]:
        """The input columns."""
        return columns_in(self.terms)

    @property
    def names(self) -> list[str]:
        """Each matrix column's name, such as `age`, `sex=Female` or `age:sex=Female`."""
        return [":".join(c if level is None else f"{c}={level}" for c, level in parts) for _, parts in self.layout()]

    @property
    def sources(self) -> list[str]:
        """The term that each matrix column comes from."""
        return [term for term, _ in self.layout()]

    def unseen(self, frame: pl.DataFrame) -> pl.Series:
        """Which rows hold a category that the training rows did not."""
        rows = pl.repeat(False, frame.height, eager=True)
        for column in self.levels:
            rows |= self._codes(frame, column).is_null()
        return rows

    def matrix(self, frame: pl.DataFrame) -> np.ndarray:
        """Float64, without an intercept, stored by column. A blank number is NaN; an unseen category is refused."""
        values = {}
        for column in self.columns:
            series = self._codes(frame, column) if column in self.levels else frame[column].cast(pl.Float64)
            if column in self.levels and series.has_nulls():
                new = some(frame[column].filter(series.is_null()).unique(maintain_order=True), quote=True)
                known = some(self.levels[column], most=12, quote=True)
                raise InputError(f'"{column}" holds {new}, which the model never saw. It knows {known}.', column=column)
            values[column] = series.to_numpy()
        layout = self.layout()
        matrix = np.ones((frame.height, len(layout)), order="F")
        for place, (_, parts) in enumerate(layout):
            for column, level in parts:
                matrix[:, place] *= (
                    values[column] if level is None else values[column] == self.levels[column].index(level)
                )
        return matrix

    def _codes(self, frame: pl.DataFrame, column: str) -> pl.Series:
        return frame[column].cast(pl.String).cast(pl.Enum(self.levels[column]), strict=False).to_physical()

    def layout(self) -> list[tuple[str, tuple[tuple[str, str | None], ...]]]:
        """For each matrix column, its term and its factors, each with a level or None for a number."""

        def parts(column: str) -> list[tuple[str, str | None]]:
            levels = self.levels.get(column)
            return [(column, None)] if levels is None else [(column, one) for one in levels[self.drop_reference :]]

        return [(term, combined) for term in self.terms for combined in product(*map(parts, term.split(":")))]

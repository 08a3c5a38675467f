"""Accounting for every row, and an order that does not depend on the file's."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from fairweigh.errors import InputError


class Rows:
    """A frame that remembers how many rows it lost, and why."""

    def __init__(self, frame: pl.DataFrame, name: str = "The data") -> None:
        self.frame = frame
        self._name = name
        self._read = frame.height
        self._dropped: dict[str, int] = {}

    def drop(self, when: pl.Expr | pl.Series, reason: str) -> None:
        """Drop the rows where `when` is true, for a reason such as "Score is blank"."""
        kept = self.frame.remove(when)
        if lost := self.frame.height - kept.height:
            self._dropped[reason] = self._dropped.get(reason, 0) + lost
        if not kept.height:
            reasons = "; ".join(f"{why}: {n:,}" for why, n in self._dropped.items())
            raise InputError(f"{self._name}: no rows are left to analyze ({reasons}).", option="data")
        self.frame = kept

    def drop_blank(self, columns: Mapping[str, str]) -> None:
        """Drop rows with a blank in any of the frame's columns, each given with its name for the user."""
        for column, name in columns.items():
            self.drop(pl.col(column).is_null(), f'"{name}" is blank')

    def table(self) -> pl.DataFrame:
        """The `rows` table: `step`, `n`, and whether the `kind` is read, dropped or used."""
        dropped = [(reason, n, "dropped") for reason, n in self._dropped.items()]
        steps = [("Rows read", self._read, "read"), *dropped, ("Rows used", self.frame.height, "used")]
        return pl.DataFrame(steps, schema=["step", "n", "kind"], orient="row")


def in_canonical_order(frame: pl.DataFrame, first: Sequence[str] = (), *, ignore: Sequence[str] = ()) -> pl.DataFrame:
    """Rows sorted by their content, so that seeded draws do not depend on the order of the file.

    Sorts by `first`, then by every other column but those to `ignore`, such as the input's row number.
    """
    return frame.sort(pl.selectors.by_name(*dict.fromkeys([*first, *(c for c in frame.columns if c not in ignore)])))


def codes_of(values: pl.Series) -> np.ndarray:
    """0, 1, 2, ... for the distinct values in sorted order, as `stats` takes people and cells. No nulls."""
    return (values.rank("dense") - 1).to_numpy().astype(np.int64)

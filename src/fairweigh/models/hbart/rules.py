"""Predictors as split rules: each column is cut into codes, and each rule is a set of those codes."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, model_validator

from fairweigh.data.source import MISSING
from fairweigh.errors import InputError, some
from fairweigh.models.hbart.tiles import TILE

RULE_BITS = 2e8  # What the table of rules by rows may take before cuts are thinned.


def cuts_for(rows: int, columns: int) -> int:
    """How many cuts to allow a column: from 100 to 300, as memory permits."""
    return int(np.clip(RULE_BITS / (rows * columns), 100, 300))


class Predictor(BaseModel):
    """How one column is coded: by the `cuts` between its numbers, with a last code for a blank, or by its `levels`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str
    cuts: tuple[float, ...] = ()
    levels: tuple[str, ...] | None = None
    blanks: bool = False

    @model_validator(mode="after")
    def _codes_are_distinct(self) -> Self:
        if (np.diff(self.cuts) < 0).any() or (self.levels is not None and not 0 < len(set(self.levels)) == self.size):
            raise ValueError("the cuts are out of order, or the levels are not distinct")
        return self

    @classmethod
    def learn(cls, column: pl.Series, most_cuts: int, training: np.ndarray | None = None) -> Self:
        """From a column as `Source.predictor` gives it. Cuts come from the `training` rows, if those are given."""
        if not column.dtype.is_numeric():
            return cls(name=column.name, levels=column.unique().sort().cast(pl.String).to_list())
        values = (column if training is None else column.filter(training)).drop_nulls().to_numpy()
        return cls(name=column.name, cuts=find_cuts(values, most_cuts), blanks=column.has_nulls())

    def codes(self, column: pl.Series) -> np.ndarray:
        """Each value's code. A category or a blank that the model has never seen is refused."""
        if self.levels is None:
            if column.has_nulls() and not self.blanks:
                raise InputError(
                    f'"{self.name}" is blank, but the model never saw a blank there. Give a number.', column=self.name
                )
            values = column.cast(pl.Float64).to_numpy()
            return np.where(np.isnan(values), len(self.cuts) + 1, np.searchsorted(self.cuts, values))
        labels = column.cast(pl.String).fill_null(MISSING)
        codes = labels.cast(pl.Enum(self.levels), strict=False).to_physical()
        if codes.has_nulls():
            new = some(labels.filter(codes.is_null()).unique(maintain_order=True), quote=True)
            known = some(self.levels, most=12, quote=True)
            raise InputError(
                f'"{self.name}" holds {new}, which the model never saw. It knows {known}.', column=self.name
            )
        return codes.to_numpy()

    @property
    def size(self) -> int:
        """How many codes there are."""
        return len(self.cuts) + 2 if self.levels is None else len(self.levels)

    def runs(self, of_code: np.ndarray) -> list[np.ndarray]:
        """What each rule sends left, in runs of neighboring rules, given a row of bits for what has each code.

        A number splits at a cut, with blanks on either side or alone (Twala, Jones and Hand, 2008).
        A category splits one level from the rest.
        """
        if self.levels is not None:
            return [of_code if self.size > 2 else of_code[1:]]
        below = np.bitwise_or.accumulate(of_code[:-1], axis=0)
        return [below, below[:-1] | of_code[-1]] if self.blanks else [below[:-1]]


def find_cuts(values: np.ndarray, most: int) -> tuple[float, ...]:
    """Midpoints between distinct values: all of them, or `most`, spaced partly by rank and partly by distinct value.

    Ranks alone would spend every cut on a heap, such as the zeros of a count, and leave a long tail uncut.
    """
    distinct, counts = np.unique(values, return_counts=True)
    gaps = np.arange(len(distinct) - 1)
    if len(gaps) > most:
        position = np.cumsum(counts / counts.sum() + 1 / len(counts))[:-1] / 2
        gaps = np.unique(np.searchsorted(position, np.arange(1, most + 1) / (most + 1)).clip(max=len(gaps) - 1))
    return tuple((distinct[gaps] / 2 + distinct[gaps + 1] / 2).tolist())


class Rules:
    """Every rule of every predictor, numbered."""

    def __init__(self, predictors: Sequence[Predictor]) -> None:
        self.predictors = tuple(predictors)
        lengths = [[len(run) for run in one.runs(np.zeros((one.size, 0), bool))] for one in predictors]
        counts = np.array([sum(runs) for runs in lengths])
        self.firsts = np.concatenate([[0], np.cumsum(counts)])
        self.usable = counts > 0
        self.columns = np.repeat(np.arange(len(counts)), counts)
        self.runs = np.repeat(np.arange(sum(map(len, lengths))), np.concatenate(lengths))

    def __len__(self) -> int:
        return len(self.runs)

    def codes(self, frame: pl.DataFrame) -> np.ndarray:
        """A row of codes for each row of the frame."""
        return np.column_stack([one.codes(frame[one.name]).astype(np.uint16) for one in self.predictors])

    def rows(self, codes: np.ndarray) -> np.ndarray:
        """The rows that each rule sends left, a bit each, padded to whole tiles. An extra, last rule takes them all."""
        words, row = padded(len(codes)) // 64, np.arange(len(codes))
        word, bit = row // 64, np.uint64(1) << (row % 64).astype(np.uint64)
        bits = np.empty((len(self) + 1, words), np.uint64)
        bits[-1] = np.iinfo(np.uint64).max
        for place, (predictor, column) in enumerate(zip(self.predictors, codes.T, strict=True)):
            of_code = np.zeros(predictor.size * words, np.uint64)
            np.add.at(of_code, column.astype(np.intp) * words + word, bit)
            bits[self.firsts[place] : self.firsts[place + 1]] = np.vstack(predictor.runs(of_code.reshape(-1, words)))
        return bits


def padded(rows: int) -> int:
    """The next whole number of tiles, in rows."""
    return -(-rows // TILE) * TILE


def sorted_patterns(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of codes, in an order that does not depend on the input's, and which one each row is."""
    codes = np.ascontiguousarray(codes)
    _, first, which = np.unique(codes.view(f"V{codes.shape[1] * codes.itemsize}")[:, 0], True, True)
    return codes[first], which

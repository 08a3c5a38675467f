"""The rows that sections read. Each file is read once, and each section and site takes its part."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from fairweigh.data.source import Source
from fairweigh.data.table import RawTable, folded
from fairweigh.runner.plan import Step
from fairweigh.studies.fields import fields_of
from fairweigh.studies.options import Options, strings_in
from fairweigh.studies.result import Result

SCORE_PREFIX = "scored_"  # For a column of scores whose name the data already uses.


@dataclass(frozen=True)
class Feed:
    """A table, with the name and the hash that a report gives for it."""

    table: RawTable
    name: str
    digest: str
    path: Path | None = None

    @classmethod
    def read(cls, path: Path, steps: Sequence[Step], split: str | None) -> "Feed":
        """The columns that any of the steps needs."""
        needs = [step.options.columns_needed() for step in steps]
        wanted = None if None in needs else [*(name for names in needs for name in names or ()), *filter(None, [split])]
        source = Source(path, wanted, sheet=steps[0].options.sheet)
        return cls(source.table, source.name, source.digest, path)

    @classmethod
    def prepared(cls, result: Result) -> "Feed":
        source = Source(result.cases)
        return cls(source.table, "The prepared cases", _mixed(source.digest, result.provenance["inputs"]))

    def scored(self, result: Result) -> "Feed":
        """With a column for each of the score's results."""
        assert result.cases is not None
        taken, added = {folded(name) for name in self.table.columns}, []
        for column in result.cases:
            name = column.name
            while folded(name) in taken:
                name = SCORE_PREFIX + name
            taken.add(folded(name))
            added.append(column.alias(name))
        columns = (*self.table.columns, *(column.name for column in added))
        table = replace(self.table, frame=self.table.frame.hstack(added), columns=columns)
        name = f"{self.name.removesuffix(', scored')}, scored"
        return Feed(table, name, _mixed(self.digest, Source(result.cases).digest), self.path)

    def open(self, options: Options, rows: np.ndarray | None = None) -> Source:
        """The columns that these options need, in the given rows or all."""
        source = options.open(self.table)
        if rows is not None:
            source.table = replace(source.table, frame=source.table.frame[rows], row_numbers=self._numbers()[rows])
        source.name, source.digest, source.path = self.name, self.digest, self.path
        return source

    def whole(self, options: Options) -> Source:
        """Every column, read with these options' labels and missing values."""
        source = Source(self.table, missing=options.missing, value_labels=options.value_labels)
        source.name = self.name
        return source

    def _numbers(self) -> pl.Series:
        numbers = self.table.row_numbers
        return pl.int_range(1, self.table.frame.height + 1, eager=True) if numbers is None else numbers


def named_columns(options: Options) -> list[str]:
    """The columns that the options name outright. `a:b` may be a column, or the product of two."""
    fields = [field for field in fields_of(type(options)) if field.kind == "column"]
    return list(dict.fromkeys(strings_in([getattr(options, field.name) for field in fields])))


def _mixed(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

"""Predictors as distinct rows, and the samples of them that models are trained on."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from fairweigh.data.design import Design, columns_in
from fairweigh.errors import InputError
from fairweigh.models.imputation import NeighborImputer
from fairweigh.notes import Note
from fairweigh.stats.patterns import distinct_rows
from fairweigh.studies.drift.cases import Cases
from fairweigh.studies.drift.options import DriftOptions
from fairweigh.studies.giveaways import numbers_of

MOST_COLUMNS = 300


class Profiles:
    """The distinct rows of one set of predictors. `x` has NaN for blanks, and `of_row` gives each case's profile."""

    def __init__(self, frame: pl.DataFrame, terms: Sequence[str], training: slice, options: DriftOptions) -> None:
        frame = frame.select(columns_in(terms))
        for values in frame[training]:
            if not values.count():
                raise InputError(f'"{values.name}" is blank in every training row. Leave it out.', column=values.name)
        # Categories that first appear later get a column too, for the models that are trained later.
        first, every = Design.learn(frame[training], terms), Design.learn(frame, terms)
        levels = {name: tuple(dict.fromkeys([*seen, *every.levels[name]])) for name, seen in first.levels.items()}
        design = Design(terms=tuple(terms), levels=levels)
        self.names, self.options = design.names, options
        if len(self.names) > MOST_COLUMNS:
            raise InputError(
                f"The predictors make {len(self.names):,} columns, past the limit of {MOST_COLUMNS} for a study that "
                "fits hundreds of models. Merge rare categories, or leave some predictors out.",
                option="predictors",
            )
        patterns = distinct_rows(np.nan_to_num(np.column_stack([numbers_of(values) for values in frame]), nan=-1e300))
        self.of_row, distinct = patterns.of_row, frame[patterns.first]
        filled = distinct.with_columns(distinct[name].fill_null(seen[0]) for name, seen in levels.items())
        self.x = np.ascontiguousarray(design.matrix(filled))
        self.codes = {name: np.nan_to_num(numbers_of(distinct[name]), nan=-1).astype(int) for name in levels}
        self.columns = {name: np.flatnonzero([name in term.split(":") for term in design.sources]) for name in levels}
        for name, codes in self.codes.items():
            self.x[np.ix_(codes < 0, self.columns[name])] = np.nan

    def among(self, rows: slice | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The profiles that these cases have, and each case's place among them."""
        present = np.bincount(self.of_row[rows], minlength=len(self.x)) > 0
        return np.flatnonzero(present), (present.cumsum() - 1)[self.of_row[rows]]


class Sample:
    """Cases to train on, with blanks filled from these cases alone."""

    def __init__(self, profiles: Profiles, rows: slice | np.ndarray) -> None:
        self.profiles, self.rows = profiles, rows
        self.ids, self.of_row = profiles.among(rows)
        self.x = self._filled(profiles.x[self.ids])

    def unseen(self, name: str, ids: np.ndarray) -> np.ndarray:
        """Which profiles hold a category of this predictor that the sample does not."""
        codes = self.profiles.codes[name]
        return ~np.isin(codes[ids], codes[self.ids]) & (codes[ids] >= 0)

    def as_seen(self, rows: slice | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Other cases' profiles as a model trained here sees them, and each case's place among those.

        A category that the sample lacks is treated as a blank, never as the reference category.
        """
        ids, of_row = self.profiles.among(rows)
        x = self.profiles.x[ids]
        for name, columns in self.profiles.columns.items():
            x[np.ix_(self.unseen(name, ids), columns)] = np.nan
        return self._filled(x), of_row

    @cached_property
    def _imputer(self) -> NeighborImputer:
        options = self.profiles.options
        return NeighborImputer(
            self.profiles.x[self.ids], np.bincount(self.of_row), k=options.neighbors, seed=options.seed
        )

    def _filled(self, x: np.ndarray) -> np.ndarray:
        return self._imputer.fill(x) if np.isnan(x).any() else x


def filling_notes(training: Sample, cases: Cases, terms: Sequence[str], options: DriftOptions) -> list[Note]:
    """Cautions about blanks, and about categories that the training cohorts did not have."""
    notes = []
    profiles = training.profiles
    for column in columns_in(terms):
        name, blank = options.label(column), cases.predictors[column].is_null().to_numpy()
        if blank.any():
            text = f'"{name}" is blank in {{n}} cases, which were filled from the most similar training cases.'
            notes.append(Note("imputed", text, int(blank.sum())))
        if column in profiles.codes and (new := int(training.unseen(column, profiles.of_row).sum())):
            text = (
                f'{{n}} later cases have a category of "{name}" that no training case has, so it was treated as blank. '
                "A change in how records are coded can look like drift."
            )
            notes.append(Note("unseen_category", text, new))
    return notes

"""The people of one analysis as arrays, and which of them lend outcomes to which."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fairweigh.data.design import Design
from fairweigh.data.rows import codes_of
from fairweigh.errors import InputError
from fairweigh.stats.clusters import count_people
from fairweigh.stats.logistic import LogisticFit, fit_logistic
from fairweigh.stats.weighting import Floats, Mask
from fairweigh.studies.program.options import ProgramOptions

# The frame's own columns. A colon in a predictor's name would mean an interaction, so these never collide with one.
CASE, ROW, JOINED, OUTCOME, PERSON, BY = ":case", ":row", ":joined", ":outcome", ":person", ":by "

MOST_COLUMNS = 1_000
MOST_CELLS = 200_000_000


def arm_name(joined: bool, options: ProgramOptions) -> str:
    """What the tables call each of the two groups."""
    if options.pilot:
        return "participants" if joined else "non_participants"
    return "treated" if joined else "untreated"


@dataclass(frozen=True)
class Leg:
    """One group's outcomes, the `donors`', carried to the `target`: the other group, or everyone."""

    joined: bool
    donors: Mask
    target: Mask


@dataclass(frozen=True)
class Sample:
    """Complete rows in canonical order."""

    frame: pl.DataFrame
    options: ProgramOptions
    binary: bool

    def only(self, rows: Mask) -> "Sample":
        return self if rows.all() else replace(self, frame=self.frame.filter(rows))

    def __len__(self) -> int:
        return self.frame.height

    @cached_property
    def joined(self) -> Mask:
        return self.frame[JOINED].to_numpy()

    @cached_property
    def outcome(self) -> Floats:
        """Zero for a population's rows, whose outcomes no method reads."""
        return self.frame[OUTCOME].fill_null(0.0).to_numpy()

    @cached_property
    def person(self) -> np.ndarray | None:
        """Codes for people, or None where each has one row."""
        if PERSON not in self.frame.columns:
            return None
        codes = codes_of(self.frame[PERSON])
        return codes if codes.max() + 1 < len(codes) else None

    @cached_property
    def arms(self) -> dict[str, Mask]:
        return {arm_name(joined, self.options): self.joined == joined for joined in (True, False)}

    @cached_property
    def legs(self) -> list[Leg]:
        if self.options.effect_on == "everyone":
            return [Leg(joined, self.joined == joined, np.ones(len(self), bool)) for joined in (True, False)]
        donors = self.joined == self.options.pilot
        return [Leg(self.options.pilot, donors, ~donors)]

    @cached_property
    def borrowers(self) -> Mask:
        """The people who need a counterpart in the other group."""
        return np.any([~leg.donors for leg in self.legs], axis=0)

    @cached_property
    def fewest(self) -> int:
        """How many people the smaller group holds."""
        return min(map(self.people, self.arms.values()))

    def people(self, rows: Mask) -> int:
        return count_people(self.person, rows)

    def columns(self, terms: list[str], *, every_level: bool = False) -> tuple[Design, Floats]:
        """The terms as numbers on their own scale."""
        design = Design.learn(self.frame, terms, drop_reference=not every_level)
        if (width := len(design.names)) > MOST_COLUMNS or width * len(self) > MOST_CELLS:
            raise InputError(
                f"The predictors make {width:,} columns for {len(self):,} rows, past the limit of {MOST_COLUMNS:,} "
                f"columns or {MOST_CELLS:,} cells. Merge rare categories, or drop a predictor that has many.",
                option="predictors",
            )
        return design, design.matrix(self.frame)

    @cached_property
    def model(self) -> "ModelMatrix":
        return ModelMatrix.of(*self.columns(self.options.terms))

    @cached_property
    def selection(self) -> LogisticFit:
        """The logistic model of who joined."""
        share = self.joined.mean()
        start = np.append(np.log(share / (1 - share)), np.zeros(self.model.x.shape[1] - 1))
        return fit_logistic(self.model.x[:, 1:], self.joined, person=self.person, start=start)

    @cached_property
    def chance(self) -> Floats:
        """Each row's fitted chance of having joined."""
        return self.selection.predict(self.model.x[:, 1:])

    @property
    def chance_of_other_arm(self) -> Floats:
        return np.where(self.joined, 1 - self.chance, self.chance)


@dataclass(frozen=True)
class ModelMatrix:
    """An intercept, then the design's columns that vary, standardized. `places` are theirs in the design."""

    design: Design
    x: Floats
    places: np.ndarray
    sd: Floats
    yes_no: Mask

    @classmethod
    def of(cls, design: Design, matrix: Floats) -> "ModelMatrix":
        places = np.flatnonzero(np.ptp(matrix, axis=0) > 0)
        x = np.ones((len(matrix), 1 + len(places)), order="F")
        sd, yes_no = np.empty(len(places)), np.empty(len(places), bool)
        for index, place in enumerate(places):
            values = matrix[:, place]
            sd[index], yes_no[index] = values.std(), is_yes_no(values)
            x[:, 1 + index] = (values - values.mean()) / sd[index]
        return cls(design, x, places, sd, yes_no)

    @property
    def parts(self) -> dict[str, list[int]]:
        """Each term's columns of `x`."""
        sources = np.array(self.design.sources)[self.places]
        return {term: (1 + np.flatnonzero(sources == term)).tolist() for term in self.design.terms}


def is_yes_no(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1)).all())

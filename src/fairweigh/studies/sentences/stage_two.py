"""Stage two: the risk of an especially lengthy sentence, from the irrelevant factors alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel, model_validator
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit, logit

from fairweigh.data.design import Design, columns_in
from fairweigh.models.lasso import cross_validate
from fairweigh.stats.resampling import fold_numbers
from fairweigh.stats.roc import tally
from fairweigh.studies.sentences.options import SentencesOptions
from fairweigh.studies.sentences.stage_one import Flags, StageOne

FEWEST_FOR_A_TERM = 20  # Training cases. A rarer category gets no weight of its own.
MANY_LEVELS = 8
CHANCE_LIMITS = (0.002, 0.6)
BLOCK_CELLS = 4_000_000
SHUFFLES, SHUFFLE_BLOCK = 999, 20
GROUPS = {
    1: ("Everyone",),
    2: ("Lower", "Higher"),
    3: ("Low", "Middle", "High"),
    4: ("Lowest", "Low", "High", "Highest"),
    5: ("Lowest", "Low", "Middle", "High", "Highest"),
}


class Terms(BaseModel, frozen=True, allow_inf_nan=False):
    """The columns of the design that are `kept`. Numbers are measured from their training `medians`, as are blanks."""

    design: Design
    medians: dict[str, float]
    kept: tuple[int, ...]

    @classmethod
    def learn(cls, frame: pl.DataFrame, terms: tuple[str, ...], train: np.ndarray) -> Self:
        numeric = [column for column in columns_in(terms) if frame[column].dtype.is_numeric()]
        medians = {column: frame[column].filter(train).quantile(0.5, "lower") or 0.0 for column in numeric}
        design = Design.learn(frame, terms, drop_reference=False)
        every = cls(design=design, medians=medians, kept=range(len(design.names)))
        cases = np.bincount(every.matrix(frame.filter(train)).indices, minlength=len(every.kept))
        compared = [all(level is None or level != every.reference(name) for name, level in p) for p in every.parts]
        return cls(
            design=design, medians=medians, kept=np.flatnonzero((cases >= FEWEST_FOR_A_TERM) & compared).tolist()
        )

    def reference(self, column: str) -> str | None:
        """The commonest of a few categories. Many have none, or the lasso would shrink all districts toward one."""
        levels = self.design.levels.get(column, ())
        return levels[0] if 0 < len(levels) < MANY_LEVELS else None

    def rare(self, column: str) -> list[str]:
        """The categories of a factor that were too rare to weigh."""
        weighed = {parts[0][1] for parts in self.parts if len(parts) == 1 and parts[0][0] == column}
        levels = self.design.levels.get(column, ()) if column in self.design.terms else ()
        return [level for level in levels if level not in weighed and level != self.reference(column)]

    def matrix(self, frame: pl.DataFrame) -> sparse.csr_array:
        frame = frame.with_columns((pl.col(name) - median).fill_null(0) for name, median in self.medians.items())
        blocks = frame.iter_slices(BLOCK_CELLS // max(len(self.design.names), 100))
        return sparse.vstack([sparse.csr_array(self.design.matrix(rows))[:, self.kept] for rows in blocks], "csr")

    @property
    def parts(self) -> list[tuple[tuple[str, str | None], ...]]:
        """For each kept column, its factors, each with its category or None for a number."""
        layout = self.design.layout()
        return [layout[place][1] for place in self.kept]


class Instrument(BaseModel, frozen=True, allow_inf_nan=False):
    """The risk model. `means` and `squares` are the columns' means and mean squares. `cuts` part the groups."""

    terms: Terms
    intercept: float
    coefficients: tuple[float, ...]
    means: tuple[float, ...]
    squares: tuple[float, ...]
    cuts: tuple[float, ...]

    @model_validator(mode="after")
    def _one_per_term(self) -> Self:
        sizes = set(map(len, (self.terms.parts, self.coefficients, self.means, self.squares)))
        if len(sizes) > 1 or len(self.cuts) >= len(GROUPS):
            raise ValueError("the weights do not match the terms")
        return self

    def risk(self, x: sparse.csr_array) -> np.ndarray:
        return expit(x @ np.array(self.coefficients) + self.intercept)

    @property
    def groups(self) -> tuple[str, ...]:
        return GROUPS[len(self.cuts) + 1]

    def group(self, risk: np.ndarray) -> np.ndarray:
        """Each risk's place in `groups`."""
        return np.searchsorted(self.cuts, risk)


@dataclass(frozen=True)
class StageTwo:
    """The instrument at one alpha, with every row's risk, and the test AUCs of shuffled flags."""

    flags: Flags
    instrument: Instrument
    risk: np.ndarray
    offset: np.ndarray | None
    shuffled: np.ndarray
    fitted: bool


def fit_stage_two(
    one: StageOne, terms: Terms, x: sparse.csr_array, options: SentencesOptions, alpha: float
) -> StageTwo:
    """Fit the lasso to the training rows' out-of-fold flags.

    Where sentences tie at the threshold, fewer than alpha of like cases are flagged. The chance among like cases enters
    as an offset, or an irrelevant factor would be credited for going with the kinds of case that have few ties.
    """
    rng, flags, train = np.random.default_rng([options.seed, 2]), one.flags(alpha), np.flatnonzero(~one.test)
    offset = logit(flags.chance.clip(*CHANCE_LIMITS)) if options.rule == "calibrated" else None
    flagged, coefficients = flags.flagged[train], np.zeros(x.shape[1])
    fitted = bool(x.shape[1]) and min(flagged.sum(), (~flagged).sum()) >= options.folds
    if fitted:
        folds = fold_numbers(flagged, options.folds, rng)
        choice = cross_validate(x[train], flagged, folds, offset=None if offset is None else offset[train], steps=50)
        coefficients = choice.coefficients
    # The offset is left out of the risk, which is then leveled to the share of training rows that are flagged.
    score, share = x[train] @ coefficients, flagged.mean().clip(1e-9, 1 - 1e-9)
    intercept = brentq(lambda level: expit(score + level).mean() - share, -30 - score.max(), 30 - score.min())
    instrument = Instrument(
        terms=terms,
        intercept=intercept,
        coefficients=coefficients.tolist(),
        means=x[train].mean(axis=0).tolist(),
        squares=(x * x)[train].mean(axis=0).tolist(),
        cuts=risk_cuts(expit(score + intercept)),
    )
    risk = instrument.risk(x)
    return StageTwo(flags, instrument, risk, offset, _shuffled_aucs(one, flags, risk, rng), bool(fitted))


def risk_cuts(risk: np.ndarray) -> list[float]:
    """The gaps between distinct risks that come nearest to making five equal groups. Ties are never parted."""
    distinct, counts = np.unique(risk, return_counts=True)
    if len(distinct) == 1:
        return []
    below = np.cumsum(counts)[:-1] / len(risk)
    gaps = np.unique([np.abs(below - share).argmin() for share in (0.2, 0.4, 0.6, 0.8)])
    return ((distinct[gaps] + distinct[gaps + 1]) / 2).tolist()


def _shuffled_aucs(one: StageOne, flags: Flags, risk: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The test AUC after shuffling the flags among like cases, which keeps stage one's errors and nothing else.

    Each stratum is cut into blocks with about the same threshold and expected sentence.
    """
    rows = np.flatnonzero(one.test)
    keys = (one.forecast.expected, flags.threshold, one.forecast.stratum)
    rows = rows[np.lexsort((rng.random(len(rows)), *(key[rows] for key in keys)))]
    flagged, stratum = flags.flagged[rows], one.forecast.stratum[rows]
    events, counts = flagged.sum(), tally(risk[rows], flagged)
    if events in (0, len(rows)):
        return np.full(SHUFFLES, np.nan)
    tied = counts.events + counts.others
    ranks = (tied.cumsum() - (tied - 1) / 2)[counts.rank]
    starts = np.flatnonzero((np.arange(len(rows)) - np.searchsorted(stratum, stratum)) % SHUFFLE_BLOCK == 0)
    rank_sums = np.zeros(SHUFFLES)
    for block, hits in zip(np.split(ranks, starts[1:]), np.add.reduceat(flagged, starts), strict=True):
        if hits:
            rank_sums += rng.permuted(np.tile(block, (SHUFFLES, 1)), axis=1)[:, :hits].sum(axis=1)
    return (rank_sums - events * (events + 1) / 2) / (events * (len(rows) - events))

"""Who has no counterpart in the other group. No method can speak for them, so every method leaves them out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairweigh.data.design import columns_in
from fairweigh.stats.weighting import Mask
from fairweigh.studies.program.sample import CASE, JOINED, Sample, is_yes_no

CERTAIN = 1e-7


@dataclass(frozen=True)
class Alone:
    """People of one arm with no counterpart. `who` names them, and `reason` is shared by all those of one predictor."""

    reason: str
    who: str
    joined: bool
    cases: pl.Series
    people: int


def common_ground(sample: Sample) -> tuple[Sample | None, list[Alone]]:
    """The rows that have counterparts, or None if a whole arm goes, and those set aside."""
    alone: list[Alone] = []
    trimmed = False
    while 0 < sample.joined.sum() < len(sample):
        # Dropping one category can empty another, so the search repeats. Trimming is done once.
        found = next(filter(None, (list(_in_lone_levels(sample, one)) for one in columns_in(sample.options.terms))), [])
        if not found and 0 < ruled_out(sample).sum() < sample.borrowers.sum() / 2:
            who = "the predictors together settle which group they are in"
            found = list(_by_arm(sample, ruled_out(sample), who, who))
        if not found and not trimmed and sample.options.trim:
            who = f"the chance of being in the other group is under {sample.options.trim:g}"
            unlikely = sample.borrowers & (sample.chance_of_other_arm < sample.options.trim)
            found, trimmed = list(_by_arm(sample, unlikely, who, who)), True
        if not found:
            return sample, alone
        alone += found
        sample = sample.only(~sample.frame[CASE].is_in(pl.concat([one.cases for one in found]).implode()).to_numpy())
    return None, alone


def ruled_out(sample: Sample) -> Mask:
    """The people who need a counterpart, but whose predictors separate them entirely from the other group."""
    return sample.borrowers & (sample.chance_of_other_arm < CERTAIN) & (not sample.selection.converged)


def beyond_range(sample: Sample) -> Mask:
    """The people who need a counterpart, and are more typical of their own group than anyone in the other."""
    chance, joined = sample.chance, sample.joined
    return sample.borrowers & np.where(
        joined, chance > chance[~joined].max() + 1e-12, chance < chance[joined].min() - 1e-12
    )


def _in_lone_levels(sample: Sample, column: str) -> Iterator[Alone]:
    values = sample.frame[column]
    if values.dtype.is_numeric() and not is_yes_no(values.to_numpy()):
        return
    shares = sample.frame.group_by(column).agg(pl.col(JOINED).mean()).sort(column)
    for level in shares.filter(pl.col(JOINED).is_in([0.0, 1.0]))[column]:
        who = f"{sample.options.label(column)} is {int(level) if values.dtype.is_numeric() else level}"
        reason = f'nobody in the other group has the same "{column}"'
        yield from _by_arm(sample, sample.borrowers & (values == level).to_numpy(), reason, who)


def _by_arm(sample: Sample, rows: Mask, reason: str, who: str) -> Iterator[Alone]:
    for joined in (True, False):
        if (members := rows & (sample.joined == joined)).any():
            yield Alone(
                f"No counterpart: {reason}", who, joined, sample.frame[CASE].filter(members), sample.people(members)
            )

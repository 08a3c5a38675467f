"""The accuracy and the group error rates of several scores on the same cases, with paired resamples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairweigh.models.points._kernels import Floats, Ints
from fairweigh.models.points.problem import patterns_of
from fairweigh.parallel import run_tasks
from fairweigh.stats.intervals import Interval
from fairweigh.stats.roc import auc_from_counts

RULES = ("own_threshold", "same_share")
ERRORS = ("fpr", "fnr")
# A group's rates count toward a gap only with this many cases with the outcome, and as many without.
GAP_CASES = 25
_BATCH = 50


@dataclass(frozen=True)
class Tradeoffs:
    """Arrays whose first axis is the cases as they are, then each resample, and whose second is the score.

    `errors` goes on by rule, group and kind of error, as in RULES and ERRORS. Group 0 is everyone, and the
    groups of each grouping follow. `flagged` goes on by rule.
    """

    auc: Floats
    flagged: Floats
    errors: Floats


@np.errstate(divide="ignore", invalid="ignore")
def share_weights(cases: Floats, share: Floats | float) -> Floats:
    """The part of the cases at each score (last axis, rising) that is flagged, for exactly `share` to be in all.

    It is 1 above the score at which the share runs out, 0 below it, and a fraction at that tied score.
    """
    total = cases.sum(axis=-1, keepdims=True)
    above = total - cases.cumsum(axis=-1)
    return np.nan_to_num(np.clip((np.asarray(share)[..., None] * total - above) / cases, 0, 1))


@np.errstate(divide="ignore", invalid="ignore")
def group_errors(counts: Floats, weights: Floats) -> Floats:
    """FPR and FNR (last axis), from counts by group, outcome and score, and the part flagged at each score."""
    flagged = np.einsum("...gos,...s->...go", counts, weights) / counts.sum(axis=-1)
    return np.stack([flagged[..., 0], 1 - flagged[..., 1]], axis=-1)


def largest_gap(errors: Floats, compared: Sequence[Ints]) -> Floats:
    """The widest difference in FPR or FNR between two groups of one grouping. NaN if there are none to compare."""
    gaps = [np.ptp(errors[..., groups, :], axis=-2).max(axis=-1) for groups in compared if len(groups) > 1]
    return np.max(gaps, axis=0) if gaps else np.full(errors.shape[:-2], np.nan)


@np.errstate(divide="ignore", invalid="ignore")
def gap_interval(errors: Floats, compared: Sequence[Ints], level: float) -> Interval:
    """The largest gap, from errors whose first axis is the cases as they are and then each resample.

    The largest of several noisy gaps is biased upward, so its percentiles would mislead. These limits follow from
    studentized bootstrap intervals that hold for every pair of groups at once.
    """

    def differences() -> Iterator[Floats]:
        for groups in compared:
            for place in range(1, len(groups)):
                yield errors[..., groups[:place], :] - errors[..., groups[place, None], :]

    gap = largest_gap(errors[0], compared)
    strayed, pairs = np.zeros((len(errors) - 1, *gap.shape)), []
    for between in differences():
        astray = np.nan_to_num(between[1:] - between[0])
        se = astray.std(axis=0)
        strayed = np.fmax(strayed, np.nan_to_num(np.abs(astray) / se).max(axis=(-2, -1)))
        pairs.append((np.abs(between[0]), se))
    if not pairs:
        return Interval(gap, gap, gap)
    size, se = (np.concatenate(part, axis=-2) for part in zip(*pairs, strict=True))
    reach = np.quantile(strayed, level, axis=0)[..., None, None] * se
    return Interval(gap, *((size + side * reach).max(axis=(-2, -1)).clip(0, 1) for side in (-1, 1)))


@dataclass(frozen=True)
class Groupings:
    """Cases with their outcome and groups. `cells` has a row for everyone and one for each grouping."""

    cells: Ints
    first_group: Ints

    @classmethod
    def of(cls, event: NDArray[np.bool_], groups: Sequence[Ints], sizes: Sequence[int]) -> "Groupings":
        first = np.cumsum([0, 1, *sizes])
        numbered = np.array([np.zeros(len(event), np.int64), *groups]) + first[:-1, None]
        return cls(2 * numbered + event, first)

    def counts(self, rank: Ints, weight: Floats | None = None) -> Floats:
        """Cases by group, outcome and score."""
        size = int(rank.max()) + 1
        totals = [np.bincount(row * size + rank, weight, 2 * self.first_group[-1] * size) for row in self.cells]
        return np.sum(totals, axis=0, dtype=float).reshape(-1, 2, size)

    def compared(self) -> list[Ints]:
        """For each grouping, the groups that are large enough to count toward a gap."""
        large = np.flatnonzero(self.counts(np.zeros(self.cells.shape[1], np.int64)).min(axis=(1, 2)) >= GAP_CASES)
        return np.split(large, np.searchsorted(large, self.first_group[1:-1]))[1:]


def tradeoffs(
    scores: Sequence[Floats | Ints],
    thresholds: Sequence[float],
    cases: Groupings,
    *,
    share: float | None = None,
    person: Ints | None = None,
    resamples: int,
    seed: np.random.SeedSequence,
    jobs: int = 1,
) -> Tradeoffs:
    """Each score's AUC and error rates, at its own threshold and at one share flagged.

    That share is `share`, or else whatever the first score flags at its threshold. Every score meets the same
    resamples of people, so differences between scores are paired. Thresholds are held fixed.
    """
    from scipy.sparse import csr_array

    values, ranks = zip(*(_ranked(score) for score in scores), strict=True)
    patterns = patterns_of(np.vstack([*ranks, cases.cells.astype(np.int32)]).T)
    cells, groups, kinds = cases.cells[:, patterns.first], cases.first_group[-1], len(patterns.first)
    tallies = [
        csr_array(
            (np.ones(cells.size), ((cells * len(seen) + rank[patterns.first]).ravel(), np.arange(cells.size) % kinds)),
            shape=(2 * groups * len(seen), kinds),
        ).tocsc()
        for seen, rank in zip(values, ranks, strict=True)
    ]
    if person is None:
        units, owns = patterns.counts, None
    else:
        people, unit = np.unique(person, return_inverse=True)
        units, owns = np.ones(len(people), np.int64), csr_array((np.ones(len(unit)), (patterns.of_row, unit)))

    def measured(weights: Floats) -> tuple[Floats, ...]:
        common: Floats | float | None = share
        found = []
        for tally, seen, threshold in zip(tallies, values, thresholds, strict=True):
            counts = (tally @ weights).T.reshape(-1, groups, 2, len(seen))
            everyone = counts[:, 0].sum(axis=1)
            own = np.broadcast_to(seen >= threshold, everyone.shape).astype(float)
            common = np.average(own, axis=1, weights=everyone) if common is None else common
            parts = np.stack([own, share_weights(everyone, common)], axis=1)
            flagged = (parts * everyone[:, None]).sum(axis=2) / everyone.sum(axis=1)[:, None]
            auc = auc_from_counts(counts[:, 0, 1], counts[:, 0, 0])
            found.append((auc, flagged, group_errors(counts[:, None], parts)))
        return tuple(np.stack(part, axis=1) for part in zip(*found, strict=True))

    def resampled(task: tuple[np.random.SeedSequence, int]) -> tuple[Floats, ...]:
        drawn = np.random.default_rng(task[0]).multinomial(int(units.sum()), units / units.sum(), size=task[1])
        weights = np.ascontiguousarray(drawn.T, float)
        return measured(weights if owns is None else owns @ weights)

    sizes = [min(_BATCH, resamples - done) for done in range(0, resamples, _BATCH)]
    batches = run_tasks(resampled, list(zip(seed.spawn(len(sizes)), sizes, strict=True)), jobs=jobs, label="Resampling")
    observed = measured(patterns.counts[:, None].astype(float))
    return Tradeoffs(*(np.concatenate(part) for part in zip(observed, *batches, strict=True)))


def _ranked(score: Floats | Ints) -> tuple[Floats, NDArray[np.int32]]:
    values = np.unique(score).astype(float)
    return values, np.searchsorted(values, score).astype(np.int32)

"""Nearest-neighbor matching with replacement, and Abadie and Imbens's variance for it.

*Donors* have the outcome that is wanted; each *target* borrows it from the donors most like them. Equal rows are
matched once, so time and memory follow the distinct rows however many people tie.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fairweigh.stats.neighbors import Floats, Ints, Neighbors, Tree
from fairweigh.stats.patterns import Patterns, distinct_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Space:
    """Where people stand for matching.

    Attributes
    ----------
    coordinates
        Columns, scaled to a size near 1, between which distance is Euclidean.
    strata
        A code for each row; a match has the same code.
    calipers
        Columns on which a match differs by at most 1.
    """

    coordinates: Floats
    strata: Ints | None = None
    calipers: Floats | None = None

    def __getitem__(self, rows: NDArray) -> "Space":
        parts = (None if part is None else part[rows] for part in (self.strata, self.calipers))
        return Space(self.coordinates[rows], *parts)

    @cached_property
    def distinct(self) -> tuple[Patterns, Floats, Ints]:
        """The groups of rows that matching cannot tell apart, with each group's position and stratum."""
        points = self.coordinates if self.calipers is None else np.hstack([self.coordinates, self.calipers])
        patterns = distinct_rows(points if self.strata is None else np.column_stack([points, self.strata]))
        strata = np.zeros(len(patterns.first), np.int64) if self.strata is None else self.strata[patterns.first]
        return patterns, points.take(patterns.first, axis=0), strata


@dataclass(frozen=True)
class Matches:
    """Links from the targets' distinct rows to the donors'. All of a target's matches weigh the same."""

    targets: Patterns
    donors: Patterns
    links: Neighbors

    @cached_property
    def _linked(self) -> "csr_array":
        from scipy.sparse import csr_array

        parts = (
            np.ones(len(self.links.points)),
            self.links.points,
            np.append(0, self.links.sizes.cumsum()).astype(np.int32),
        )
        return csr_array(parts, shape=(len(self.targets.first), len(self.donors.first)))

    @cached_property
    def _sizes(self) -> Floats:
        return self._linked @ self.donors.counts.astype(np.float64)

    @property
    def sizes(self) -> Floats:
        """How many donors each target is matched to."""
        return self._sizes[self.targets.of_row]

    @property
    def distance(self) -> Floats:
        """Each target's distance to its farthest match; NaN where it has none."""
        return self.links.distance[self.targets.of_row]

    def borrowed(self, values: Floats) -> Floats:
        """Each target's mean of a donor value over its matches; NaN where it has none."""
        with np.errstate(invalid="ignore"):
            return ((self._linked @ self.donors.totals(values)) / self._sizes)[self.targets.of_row]

    def uses(self, power: int = 1) -> Floats:
        """For each donor, the sum of its shares in targets' matches, each raised to `power`.

        Power 1 is the donor's matching weight, and power 0 counts the targets that it is matched to.
        """
        return (self._linked.T @ (self.targets.counts / self._sizes.clip(min=1) ** power))[self.donors.of_row]


def match(targets: Space, donors: Space, *, neighbors: int = 1, caliper: float | None = None, jobs: int = 1) -> Matches:
    """Match each target to its nearest donors, keeping everyone who ties with the last of them.

    A target with fewer than `neighbors` donors inside its stratum and calipers keeps those that it has.
    `caliper` limits the distance itself.
    """
    donor_patterns, points, donor_strata = donors.distinct
    target_patterns, queries, target_strata = targets.distinct
    tree = Tree(points, donor_patterns.counts, donor_strata, measured=donors.coordinates.shape[1])
    k = min(neighbors, len(donor_patterns.of_row))
    links = tree.nearest(queries, target_strata, k=k, within=np.inf if caliper is None else caliper, jobs=jobs)
    return Matches(target_patterns, donor_patterns, links)


def outcome_noise(donors: Space, outcome: Floats, *, neighbors: int = 3, jobs: int = 1) -> Floats:
    """The variance of each donor's outcome given its predictors (Abadie and Imbens, 2006, section 4).

    It is the sample variance over the donor and its nearest fellow donors. Calipers do not apply, and a donor who is
    alone in a stratum takes the variance of all donors.
    """
    space = Space(donors.coordinates, donors.strata)
    alike = match(space, space, neighbors=neighbors + 1, jobs=jobs)
    centered = outcome - outcome.mean()
    spread, sizes = (alike.borrowed(centered**2) - alike.borrowed(centered) ** 2).clip(min=0), alike.sizes
    overall = outcome.var(ddof=1) if len(outcome) > 1 else np.nan
    return np.where(sizes > 1, spread * sizes / (sizes - 1).clip(min=1), overall)


def reuse_variance(matches: Matches, noise: Floats, averaged: NDArray[np.bool_]) -> float:
    """What using a donor's outcome more than once adds to the variance of a sum over matched people.

    A mean of m matched values v has variance (sum of (v - mean)^2 + this) / m^2 (Abadie and Imbens, 2006, theorem 7,
    with ties as in Abadie, Drukker, Herr and Imbens, 2004). `averaged` marks donors who are in the sum too.
    """
    uses = matches.uses()
    return float((uses**2 - matches.uses(2) + 2 * uses * averaged) @ noise)


def mismatch_bias(matches: Matches, targets: Floats, donors: Floats, outcome: Floats) -> Floats:
    """What to add to each borrowed outcome for the gap between a target and its matches (Abadie and Imbens, 2011).

    The slopes come from least squares on the matched donors, weighted by their use. All are NaN when too few donors
    are matched to fit them.
    """
    uses = matches.uses()
    if np.count_nonzero(uses) <= donors.shape[1] + 1:
        return np.full(len(targets), np.nan)
    centered = donors - uses @ donors / uses.sum()
    weighted = centered.T * uses
    slopes = np.linalg.lstsq(weighted @ centered, weighted @ outcome, rcond=1e-11)[0]
    return targets @ slopes - matches.borrowed(donors @ slopes)

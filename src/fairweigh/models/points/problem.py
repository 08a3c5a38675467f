"""What the search works on: items cut into bands, counts for each pattern of answers, and the limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairweigh.models.points._kernels import Floats, Ints, Rules, band_moments, band_totals, risk_line, total_points
from fairweigh.stats.patterns import Patterns, distinct_rows

# A point costs this share of a step, so that of two scales that fit alike the one with smaller numbers wins.
POINT_COST = 0.15


@dataclass(frozen=True)
class Shape:
    """The bands of one candidate item, coded 0, 1, 2, ...

    Attributes
    ----------
    bands
        How many there are.
    ordered
        Whether they have an order of their own. If not, they are ordered by their outcome rates.
    direction
        1 if points may only rise from band to band, -1 if they may only fall, 0 if free.
    """

    bands: int
    ordered: bool = True
    direction: int = 0


@dataclass(frozen=True)
class Limits:
    """How large a scale may be.

    `items` counts questions, `bands` the bands of one, and `points` the most that one can give. `steps` caps
    the changes of points from band to band over the whole scale, and `step_points` the size of each. `forced` and
    `barred` are positions of items. `penalty` is the log likelihood that each step must earn.
    """

    items: int = 8
    bands: int = 4
    points: int = 5
    steps: int | None = None
    step_points: int | None = None
    forced: tuple[int, ...] = ()
    barred: tuple[int, ...] = ()
    penalty: float = 1.0


@dataclass(frozen=True, eq=False)
class Scale:
    """Points for each band of each item, and the line that turns their total into log odds.

    Each item's lowest band has 0 points. `loss` is the summed log loss on the cases that it was fitted to.
    """

    points: tuple[Ints, ...]
    intercept: float
    slope: float
    loss: float

    @cached_property
    def items(self) -> Ints:
        """Positions of the items that give points."""
        return np.flatnonzero([points.any() for points in self.points])

    @property
    def highest(self) -> int:
        """The highest total that can be reached."""
        return sum(int(points.max()) for points in self.points)

    def score(self, codes: NDArray[np.integer]) -> Ints:
        """The total for each row of band codes."""
        return sum((self.points[item][codes[:, item]] for item in self.items), np.zeros(len(codes), np.int64))

    def log_odds(self, codes: NDArray[np.integer]) -> Floats:
        """The fitted log odds of the outcome for each row of band codes."""
        return self.intercept + self.slope * self.score(codes)


def line_through(scores: Ints, cases: Floats, events: Floats) -> tuple[float, float, float]:
    """Intercept, slope and summed log loss for patterns with these scores and counts."""
    return risk_line(np.bincount(scores, cases).astype(float), np.bincount(scores, events).astype(float))


def patterns_of(codes: NDArray[np.integer]) -> Patterns:
    """The distinct rows of small codes (none negative), packed many to a float so that wide data stays small."""
    keys, room = [np.zeros(len(codes))], 1
    for column, size in zip(codes.T, (codes.max(axis=0).astype(np.int64) + 1).tolist(), strict=True):
        if room * size >= 2**53:
            keys.append(np.zeros(len(codes)))
            room = 1
        keys[-1] *= size
        keys[-1] += column
        room *= size
    return distinct_rows(np.column_stack(keys))


@dataclass(frozen=True, eq=False)
class Problem:
    """Cases and events for each distinct pattern of answers. Make one with `Problem.of`."""

    shapes: tuple[Shape, ...]
    first_band: Ints
    bands: NDArray[np.int16]
    cases: Floats
    events: Floats
    min_band: int

    @classmethod
    def of(
        cls, codes: NDArray[np.integer], outcome: NDArray[np.generic], shapes: Sequence[Shape], *, min_band: int = 1
    ) -> "Problem":
        """Collapse rows of band codes. No step sets fewer than `min_band` cases apart."""
        patterns = patterns_of(codes)
        first_band = np.cumsum([0, *(shape.bands for shape in shapes)])
        bands = np.ascontiguousarray(codes[patterns.first], np.int16) + first_band[:-1].astype(np.int16)
        cases, events = patterns.counts.astype(float), patterns.totals(outcome.astype(float))
        return cls(tuple(shapes), first_band, bands, cases, events, min_band)

    @property
    def base_loss(self) -> float:
        """The summed log loss of giving everyone the overall rate."""
        return risk_line(self.cases.sum(keepdims=True), self.events.sum(keepdims=True))[2]

    @cached_property
    def _codings(self) -> list[NDArray[np.int8]]:
        rate, codings = self.events.sum() / self.cases.sum(), []
        for (cases, events), shape in zip(self._band_counts, self.shapes, strict=True):
            # Ten cases at the overall rate keep a small category from the ends of the order.
            key = np.arange(shape.bands) if shape.ordered else (events + 10 * rate) / (cases + 10)
            codings.append(_coding(np.argsort(key, kind="stable"), cases, self.min_band))
        return codings

    @cached_property
    def _band_counts(self) -> list[Floats]:
        counts = band_totals(self.bands, self.cases, self.events, self.first_band[-1])
        return np.split(counts, self.first_band[1:-1], axis=1)

    @cached_property
    def first_step(self) -> Ints:
        """Where each item's steps begin, and where the last item's end."""
        return np.cumsum([0, *(coding.shape[1] for coding in self._codings)])

    @cached_property
    def coding(self) -> NDArray[np.int8]:
        """What each step adds to each band, counted from its item's commonest band."""
        coding = np.zeros((self.first_band[-1], self.first_step[-1]), np.int8)
        for (bands, steps), block in zip(self._blocks, self._codings, strict=True):
            coding[bands, steps] = block
        return coding

    @cached_property
    def _blocks(self) -> list[tuple[slice, slice]]:
        return [
            (slice(*self.first_band[item : item + 2]), slice(*self.first_step[item : item + 2]))
            for item in range(len(self.shapes))
        ]

    def rules(self, limits: Limits) -> Rules:
        """The limits as the compiled search reads them."""
        positions = np.arange(len(self.shapes))
        item_of = np.repeat(positions, np.diff(self.first_step))
        directions = np.array([shape.direction for shape in self.shapes])[item_of]
        reach = np.where(np.isin(item_of, limits.barred), 0, min(limits.points, limits.step_points or limits.points))
        # Ordering k categories of pure noise by their rates gains about (k - 2) / 3 in log likelihood by itself.
        head_start = np.array([0 if shape.ordered else max(shape.bands - 2, 0) / 3 for shape in self.shapes])
        return Rules(
            item_of=item_of,
            first_step=self.first_step,
            lowest=np.where(directions > 0, 0, -reach),
            highest=np.where(directions < 0, 0, reach),
            forced=np.isin(positions, limits.forced),
            step_cost=limits.penalty + head_start[item_of] * (limits.penalty > 0),
            point_cost=float(limits.penalty * POINT_COST),
            max_items=limits.items,
            max_steps=limits.steps or limits.items * (limits.bands - 1),
            max_item_steps=limits.bands - 1,
            max_points=limits.points,
        )

    def points(self, steps: NDArray[Any]) -> list[NDArray[Any]]:
        """What these steps give each band of each item."""
        used = np.flatnonzero(steps)
        lifted = self.coding[:, used] @ steps[used]
        return [lifted[bands] for bands, _ in self._blocks]

    def fitted(self, points: Sequence[Ints]) -> Scale:
        """The scale with these points, moved so that each item starts from 0, and its exact loss."""
        flat, edges = np.concatenate(points).astype(np.int64), self.first_band[:-1]
        flat -= np.repeat(np.minimum.reduceat(flat, edges), np.diff(self.first_band))
        scores = total_points(self.bands, flat, np.flatnonzero(np.maximum.reduceat(flat, edges)))
        line = line_through(scores, self.cases, self.events)
        return Scale(tuple(flat[bands] for bands, _ in self._blocks), *line)

    def columns(self, steps: Ints) -> Floats:
        """A design matrix with a row for each pattern and a column for each of these steps."""
        items = np.searchsorted(self.first_step, steps, side="right") - 1
        return self.coding[self.bands[:, items], steps].astype(float)

    def quadratic(self, around: Scale | None = None) -> tuple[Floats, Floats]:
        """`gram` and `target` such that the loss of real-valued steps b is about b'(gram)b / 2 - b'(target).

        This is one round of iteratively reweighted least squares, taken at the fit of `around`, with the
        intercept profiled out.
        """
        if around is None:
            return self._at_base_rate
        scores = total_points(self.bands, np.concatenate(around.points), around.items)
        log_odds = np.clip(around.intercept + around.slope * np.arange(around.highest + 1), -8, 8)
        return self._expanded(log_odds[scores], (1 / (1 + np.exp(-log_odds)))[scores])

    @cached_property
    def _at_base_rate(self) -> tuple[Floats, Floats]:
        return self._expanded(0.0, self.events.sum() / self.cases.sum())

    def _expanded(self, log_odds: Floats | float, risk: Floats | float) -> tuple[Floats, Floats]:
        weight = self.cases * risk * (1 - risk)
        response = weight * log_odds + self.events - self.cases * risk
        pairs, sums = band_moments(self.bands, np.count_nonzero(self.coding, axis=1) == 0, weight, response)
        mass = pairs.diagonal().copy()
        pairs += np.tril(pairs, -1).T
        pairs -= np.outer(mass, mass / weight.sum())
        sums -= mass * (response.sum() / weight.sum())
        return self._by_step(self._by_step(pairs).T), self._by_step(sums)

    def _by_step(self, by_band: Floats) -> Floats:
        """`coding.T @ by_band`, without multiplying the zeros between items."""
        return np.concatenate(
            [self.coding[bands, steps].T.astype(float) @ by_band[bands] for bands, steps in self._blocks]
        )


def _coding(order: Ints, cases: Floats, min_band: int) -> NDArray[np.int8]:
    """What each of an item's steps adds to each band, counted from the commonest band."""
    below = np.cumsum(cases[order]).tolist()
    cuts, passed = [], 0.0
    for cut, count in enumerate(below[:-1], start=1):
        if min(count - passed, below[-1] - count) >= min_band:
            cuts.append(cut)
            passed = count
    lifts = (np.argsort(order)[:, None] >= np.array(cuts)).astype(np.int8)
    return lifts - lifts[cases.argmax()]

"""Scores from cell numbers. People with the same cells are scored once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairweigh.data.distinct import look_up
from fairweigh.instruments.bounds import Lookup, total_bounds
from fairweigh.instruments.plan import Plan, ScalePlan, Variant

Bounds = tuple[np.ndarray, np.ndarray]

_COUNTED_KEYS = 1 << 22


@dataclass(frozen=True)
class Patterns:
    """Rows of cell numbers, with equal ones merged. Person `i` has the row `codes[index[i]]`."""

    codes: np.ndarray
    index: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[np.ndarray], sizes: Sequence[int], height: int) -> "Patterns":
        """Collapse columns whose codes run from 0 to their size."""
        if math.prod(size + 1 for size in sizes) > _COUNTED_KEYS:
            # So many answers leave few people alike, and finding them would cost more than it saved.
            return cls(_as_matrix(columns, height), np.arange(height, dtype=np.uint32), np.ones(height, np.int64))
        key = np.zeros(height, np.int32)
        for column, size in zip(columns, sizes, strict=True):
            key *= size + 1
            key += column
        counts = np.bincount(key)
        present = np.flatnonzero(counts)
        places = np.zeros(len(counts), np.uint32)
        places[present] = np.arange(len(present))
        cells = np.unravel_index(present, [size + 1 for size in sizes]) if sizes else ()
        return cls(_as_matrix(cells, len(present)), places.take(key), counts[present])

    def spread(self, table: pl.DataFrame) -> pl.DataFrame:
        """A row per person, from a row per pattern. Equal columns, as bounds mostly are, share their memory."""
        if len(self.counts) == len(self.index) and (self.index[1:] > self.index[:-1]).all():
            return table
        index, places = pl.Series(self.index), self.index.astype(np.intp)  # Each library's own type of index.
        has_null = table.select(pl.any_horizontal(pl.selectors.numeric().is_null())).to_series().to_numpy()
        blank = np.flatnonzero(has_null.take(places))
        blank_index = places.take(blank)

        def spread(column: pl.Series) -> pl.Series:
            if column.null_count() == len(column):
                return column.clear(len(index))
            if not column.dtype.is_numeric():
                return column.gather(index)
            # NumPy gathers several times faster, and few rows have a null to put back.
            full = pl.Series(column.name, column.fill_null(0).to_numpy().take(places))
            nulls = column.is_null().to_numpy()
            return full.scatter(blank[nulls.take(blank_index)], None) if nulls.any() else full

        done: list[tuple[pl.Series, pl.Series]] = []
        for column in table:
            twin = next((full for short, full in done if short.equals(column, check_dtypes=True)), None)
            done.append((column, spread(column) if twin is None else twin.alias(column.name)))
        return pl.DataFrame([full for _, full in done])


@dataclass(frozen=True)
class ScaleBounds:
    """The least and greatest raw total, score and level (as a position in `ScalePlan.levels`) of each row."""

    raw: Bounds
    score: Bounds
    level: Bounds


def score_codes(plan: Plan, codes: np.ndarray) -> pl.DataFrame:
    """Every result for each row of cell numbers. A value is null unless all ways to fill the blanks agree on it."""
    bounds = {scale.name: scale_bounds(plan, scale, codes) for scale in plan.scales}
    possible = np.isfinite(bounds[plan.scales[0].name].raw[0])
    results, ranges, points = [], [], []
    for scale in plan.scales:
        found = bounds[scale.name]
        for name, (low, high) in {scale.raw_column: found.raw, scale.name: found.score}.items():
            results.append(_numbers(name, low, low == high, scale))
            ranges += [_numbers(f"{name}_low", low, possible, scale), _numbers(f"{name}_high", high, possible, scale)]
        if scale.category_column:
            results.append(_named(scale.category_column, found.level, scale.categories))
        for item, column in scale.item_columns.items():
            points.append(_item_points(plan, scale, item, codes, possible).alias(column))
    blanks = pl.Series("blanks", blank_marks(plan, codes).view(np.uint8).sum(axis=1, dtype=np.uint8))
    return pl.DataFrame([*results, *_joint(plan, bounds), blanks, _problems(plan, codes, possible), *ranges, *points])


def blank_marks(plan: Plan, codes: np.ndarray) -> np.ndarray:
    """Which of the codes are blanks."""
    return codes == np.array(plan.questions.sizes, codes.dtype)


def with_answer(codes: np.ndarray, question: int, cell: int) -> np.ndarray:
    """Rows of cell numbers, with one answer changed in each."""
    changed = codes.copy(order="K")
    changed[..., question] = cell
    return changed


def scale_bounds(plan: Plan, scale: ScalePlan, codes: np.ndarray) -> ScaleBounds:
    """Bounds over every possible way to fill each row's blanks: inf and -inf where there is none."""
    sizes = plan.questions.sizes
    least, greatest = np.full((3, len(codes)), np.inf), np.full((3, len(codes)), -np.inf)
    for variant in scale.variants:
        filled, fits = codes, np.ones(len(codes), bool)
        for q, cell in variant.given.items():
            fits &= (codes[:, q] == cell) | (codes[:, q] == sizes[q])
            filled = with_answer(filled, q, cell)
        raw = total_bounds(scale.items.values(), plan.impossible, filled, sizes, scale.scale.start)
        fits &= raw[0] <= raw[1]
        score = (variant.scaled(raw[0]), variant.scaled(raw[1])) if variant.scaled else raw
        level = [_level(scale, variant, end) for end in score][:: 1 if scale.scale.higher == "riskier" else -1]
        for part, (low, high) in enumerate((raw, score, level)):
            np.minimum(least[part], low, out=least[part], where=fits)
            np.maximum(greatest[part], high, out=greatest[part], where=fits)
    return ScaleBounds(*zip(least, greatest, strict=True))


def item_bounds(plan: Plan, item: Lookup, codes: np.ndarray) -> Bounds:
    """The least and greatest points of one item, for each row."""
    return total_bounds([item], _rules_about(plan, item), codes, plan.questions.sizes)


def surely(plan: Plan, rule: Lookup, codes: np.ndarray) -> np.ndarray:
    """Whether a rule applies to each row, however its blanks are filled."""
    return total_bounds([Lookup(rule.questions, rule.values.astype(float))], (), codes, plan.questions.sizes)[0] > 0


def _as_matrix(columns: Sequence[np.ndarray], height: int) -> np.ndarray:
    """Stored by column, which is how look-ups read it."""
    return np.array(columns, np.int16).reshape(len(columns), height).T


def _level(scale: ScalePlan, variant: Variant, scores: np.ndarray) -> np.ndarray:
    if variant.category:
        return variant.category(scores)
    sign = 1 if scale.scale.higher == "riskier" else -1
    return np.searchsorted(sign * np.array(scale.steps), sign * scores) if scale.steps else np.zeros(1)


def _rules_about(plan: Plan, item: Lookup) -> list[Lookup]:
    return [rule for rule in plan.impossible if set(rule.questions) & set(item.questions)]


def _item_points(plan: Plan, scale: ScalePlan, name: str, codes: np.ndarray, possible: np.ndarray) -> pl.Series:
    """An item's points. A blank leaves them null, unless the other answers settle them."""
    item = scale.items[name]
    if len(item.questions) == 1 and np.ptp(item.values) and not _rules_about(plan, item):
        place = item.places(codes) if possible.all() else np.where(possible, item.places(codes), len(item.values))
        points = np.append(item.values + 0.0, 0).astype(scale.dtype)
        return _known(pl.Series(name, look_up(points, place)), place < len(item.values))
    low, high = item_bounds(plan, item, codes)
    return _numbers(name, low, possible & (low == high), scale)


def _problems(plan: Plan, codes: np.ndarray, possible: np.ndarray) -> pl.Series:
    texts = [*(rule.text for rule in plan.instrument.impossible), "The answers cannot all be true"]
    rows = np.flatnonzero(~possible)
    broken = np.full(len(rows), len(texts) - 1)
    for number, rule in reversed(list(enumerate(plan.impossible))):
        broken[surely(plan, rule, codes[rows])] = number
    index = pl.repeat(None, len(codes), dtype=pl.UInt32, eager=True).scatter(rows, broken)
    return pl.Series("problem", texts, pl.Enum(list(dict.fromkeys(texts)))).gather(index)


def _joint(plan: Plan, bounds: dict[str, ScaleBounds]) -> list[pl.Series]:
    """The overall level and the recommendation."""
    columns = []
    if overall := plan.instrument.overall:
        levels = max((plan.scale(name).levels for name in overall.highest_of), key=len)
        each = []
        for name in overall.highest_of:
            shared = np.array([levels.index(level) for level in plan.scale(name).levels])
            own = np.array(bounds[name].level)
            each.append(np.where(np.isfinite(own), shared[np.clip(own, 0, len(shared) - 1).astype(int)], own))
        low, high = np.max(each, axis=0)
        columns.append(_named(overall.name, (low, high), levels))
    if matrix := plan.instrument.matrix:
        across = [matrix.header.index(level) for level in plan.scale(matrix.columns).levels]
        grid = np.array([matrix.cells[level] for level in plan.scale(matrix.rows).levels])[:, across]
        texts = [text for text in dict.fromkeys(grid.ravel().tolist()) if text]
        corners = np.array([*bounds[matrix.rows].level, *bounds[matrix.columns].level]).T
        possible = np.isfinite(corners).all(axis=1)
        boxes, index = np.unique(corners[possible].astype(int), axis=0, return_inverse=True)
        reached = [set(grid[top : bottom + 1, left : right + 1].flat) for top, bottom, left, right in boxes]
        agreed = [texts.index(*box) if len(box) == 1 and "" not in box else np.inf for box in reached]
        found = np.full(len(corners), np.inf)
        found[possible] = np.array(agreed)[index]
        columns.append(_named(matrix.name, (found, found), texts))
    return columns


def _numbers(name: str, values: np.ndarray, known: np.ndarray, scale: ScalePlan) -> pl.Series:
    return _known(pl.Series(name, np.where(known, values + 0.0, 0).astype(scale.dtype)), known)


def _known(values: pl.Series, known: np.ndarray) -> pl.Series:
    return values if known.all() else values.scatter(np.flatnonzero(~known), None)


def _named(name: str, positions: Bounds, names: Sequence[str]) -> pl.Series:
    low, high = positions
    agreed = np.where((low == high) & np.isfinite(low), low, len(names)).astype(np.uint32)
    return pl.Series(name, [*names, None], pl.Enum(list(dict.fromkeys(names)))).gather(agreed)

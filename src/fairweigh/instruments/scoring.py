"""Scores from cell numbers. People with the same cells are scored once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairweigh.instruments.bounds import Lookup, lowest_total
from fairweigh.instruments.plan import Plan, ScalePlan, total_bounds

Bounds = tuple[np.ndarray, np.ndarray]

_COUNTED_KEYS = 1 << 22


@dataclass(frozen=True)
class Patterns:
    """The distinct rows of cell numbers, found by counting. Person `i` has the row `codes[index[i]]`."""

    codes: np.ndarray
    index: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[np.ndarray], sizes: Sequence[int], height: int) -> "Patterns":
        """Collapse columns whose codes run from 0 to their size."""
        small = math.prod(size + 1 for size in sizes) <= _COUNTED_KEYS
        key, span = np.zeros(height, np.int32 if small else np.int64), 1
        for column, size in zip(columns, sizes, strict=True):
            if span * (size + 1) >= 1 << 62:
                key, span = np.unique(key, return_inverse=True)[1], height
            key *= size + 1
            key += column
            span *= size + 1
        if small:
            counts = np.bincount(key, minlength=span)
            index = (np.cumsum(counts > 0) - 1).astype(np.uint32).take(key)
            counts = counts[counts > 0]
        else:
            _, index, counts = np.unique(key, return_inverse=True, return_counts=True)
        member = np.empty(len(counts), np.intp)
        member[index] = np.arange(height)
        codes = np.array([column[member] for column in columns], np.intp).reshape(len(columns), len(counts)).T
        return cls(codes, index, counts)

    def spread(self, table: pl.DataFrame) -> pl.DataFrame:
        """A row per person, from a row per pattern. Equal columns, as bounds mostly are, share their memory."""
        index = pl.Series(self.index).cast(pl.get_index_type())
        done: list[tuple[pl.Series, pl.Series]] = []
        for column in table:
            twin = next((full for short, full in done if short.equals(column, check_dtypes=True)), None)
            done.append((column, column.gather(index) if twin is None else twin.alias(column.name)))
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
            low, high = item_bounds(plan, scale.items[item], codes)
            points.append(_numbers(column, low, possible & (low == high), scale))
    blanks = pl.Series("blanks", (codes == plan.questions.sizes).sum(axis=1), pl.UInt8)
    return pl.DataFrame([*results, *_joint(plan, bounds), blanks, _problems(plan, codes, possible), *ranges, *points])


def with_answer(codes: np.ndarray, question: int, cell: int) -> np.ndarray:
    """Rows of cell numbers, with one answer changed in each."""
    changed = codes.copy()
    changed[..., question] = cell
    return changed


def scale_bounds(plan: Plan, scale: ScalePlan, codes: np.ndarray) -> ScaleBounds:
    """Bounds over every possible way to fill each row's blanks: inf and -inf where there is none."""
    sizes = plan.questions.sizes
    least, greatest = np.full((3, len(codes)), np.inf), np.full((3, len(codes)), -np.inf)
    for variant in scale.variants:
        fits = np.ones(len(codes), bool)
        for q, cell in variant.given.items():
            fits &= (codes[:, q] == cell) | (codes[:, q] == sizes[q])
        rows = np.flatnonzero(fits)
        filled = codes[rows]
        filled[:, list(variant.given)] = list(variant.given.values())
        raw = np.array(total_bounds(scale.items.values(), plan.impossible, filled, sizes, scale.scale.start))
        rows, raw = rows[raw[0] <= raw[1]], raw[:, raw[0] <= raw[1]]
        score = variant.scaled(raw) if variant.scaled else raw
        if variant.category:
            level = variant.category(score)
        else:
            sign = 1 if scale.scale.higher == "riskier" else -1
            level = np.searchsorted(sign * np.array(scale.steps), sign * score)
        found = np.array([raw, score, level])
        least[:, rows] = np.minimum(least[:, rows], found.min(axis=1))
        greatest[:, rows] = np.maximum(greatest[:, rows], found.max(axis=1))
    return ScaleBounds(*zip(least, greatest, strict=True))


def item_bounds(plan: Plan, item: Lookup, codes: np.ndarray) -> Bounds:
    """The least and greatest points of one item, for each row."""
    rules = [rule for rule in plan.impossible if set(rule.questions) & set(item.questions)]
    return total_bounds([item], rules, codes, plan.questions.sizes)


def surely(plan: Plan, rule: Lookup, codes: np.ndarray) -> np.ndarray:
    """Whether a rule applies to each row, however its blanks are filled."""
    return lowest_total([Lookup(rule.questions, rule.values.astype(float))], codes, plan.questions.sizes) > 0


def _problems(plan: Plan, codes: np.ndarray, possible: np.ndarray) -> pl.Series:
    texts = [*(rule.text for rule in plan.instrument.impossible), "The answers cannot all be true"]
    broken = np.where(possible, np.inf, len(texts) - 1)
    rows = np.flatnonzero(~possible)
    for number, rule in reversed(list(enumerate(plan.impossible))):
        broken[rows[surely(plan, rule, codes[rows])]] = number
    return _named("problem", (broken, broken), texts)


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
    series = pl.Series(name, np.where(known, values + 0.0, np.nan), nan_to_null=True)
    return series.cast(pl.Int32) if scale.whole else series


def _named(name: str, positions: Bounds, names: Sequence[str]) -> pl.Series:
    low, high = positions
    agreed = np.where((low == high) & np.isfinite(low), low, len(names)).astype(np.uint32)
    return pl.Series(name, [*names, None], pl.Enum(list(dict.fromkeys(names)))).gather(agreed)

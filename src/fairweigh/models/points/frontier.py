"""Scales that give up some accuracy for narrower gaps between groups' error rates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fairweigh.errors import InputError
from fairweigh.models.points._kernels import Floats, Ints
from fairweigh.models.points.problem import Limits, Problem, Scale, patterns_of
from fairweigh.models.points.tradeoffs import Groupings, group_errors, largest_gap, share_weights
from fairweigh.stats.roc import auc_from_counts

MOST_MOVES = 12
LEAST_NARROWING = 0.005


def alternatives(
    start: Scale,
    fit: Callable[[Problem, Limits], Scale],
    problem: Problem,
    limits: Limits,
    codes: NDArray[np.integer],
    cases: Groupings,
    share: float,
) -> list[Scale]:
    """`start`, then the scales fitted without each of its items in turn, then a walk toward narrower gaps.

    Each move of the walk drops an item or changes one by a point, whichever narrows the largest gap most for the AUC
    that it costs, with `share` of the training cases flagged. Groups steer the walk, but never enter a scale.
    """
    compared, patterns = cases.compared(), patterns_of(np.column_stack([codes, cases.cells.T.astype(np.int32)]))
    codes, cases = np.asfortranarray(codes[patterns.first]), replace(cases, cells=cases.cells[:, patterns.first])

    def judged(score: Ints) -> tuple[float, float]:
        counts = cases.counts(score, patterns.counts.astype(float))
        errors = group_errors(counts, share_weights(counts[0].sum(axis=0), share))
        return float(auc_from_counts(counts[0, 1], counts[0, 0])), float(largest_gap(errors, compared))

    def walk(scale: Scale) -> Iterator[Scale]:
        floor = (judged(scale.score(codes))[0] + 0.5) / 2  # Any gap closes on the way to a coin toss; stop halfway.
        for _ in range(MOST_MOVES):
            score, moves = scale.score(codes), []
            auc, gap = judged(score)
            for item, points in _moves(scale, limits):
                new_auc, new_gap = judged(score + (points - scale.points[item])[codes[:, item]])
                if gap - new_gap >= LEAST_NARROWING and new_auc >= floor:
                    moves.append(((gap - new_gap) / (max(auc - new_auc, 0) + 0.002), item, points))
            if not moves:
                return
            _, item, points = max(moves, key=lambda move: move[0])
            scale = problem.fitted([*scale.points[:item], points, *scale.points[item + 1 :]])
            yield scale

    found = [start, *_without_each(start, fit, problem, limits), *walk(start)]
    return list({np.concatenate(scale.points).tobytes(): scale for scale in found}.values())


def _without_each(
    start: Scale, fit: Callable[[Problem, Limits], Scale], problem: Problem, limits: Limits
) -> Iterator[Scale]:
    for item in np.setdiff1d(start.items, limits.forced).tolist():
        try:
            yield fit(problem, replace(limits, barred=(*limits.barred, item)))
        except InputError:  # It was the only item that could be used.
            continue


def _moves(scale: Scale, limits: Limits) -> Iterator[tuple[int, Ints]]:
    """New points for one item. None changes the order of its bands or adds one, so every limit still holds."""
    for item in scale.items.tolist():
        now = scale.points[item]
        changed = [now + sign * (now >= cut) for cut in np.unique(now)[1:] for sign in (-1, 1)]
        needed = item in limits.forced or len(scale.items) == 1
        for points in (np.zeros_like(now), *changed):
            if points.max() <= max(limits.points, now.max()) and (points.any() or not needed):
                yield item, points


def undominated(auc: Sequence[float] | Floats, gap: Sequence[float] | Floats) -> NDArray[np.bool_]:
    """Which scales no other matches on both accuracy and gap while beating on one."""
    better, narrower = -np.subtract.outer(auc, auc), np.subtract.outer(gap, gap)
    matched = (better >= 0) & (narrower >= 0)
    return np.count_nonzero(matched & ((better > 0) | (narrower > 0)), axis=1) == 0

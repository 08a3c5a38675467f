"""The compiled loops of the search for integer points.

A scale is a vector of integer `steps`: each adds its value to the bands past one cut of one item. Bands are
numbered across all items, so one gather per item scores a pattern of answers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairweigh.compiled import compiled

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# An improvement smaller than this is rounding error, and following it could cycle.
_TINY = 1e-9


class Rules(NamedTuple):
    """What a vector of steps must satisfy, and what it is charged."""

    item_of: Ints
    first_step: Ints
    lowest: Ints
    highest: Ints
    forced: NDArray[np.bool_]
    step_cost: Floats
    point_cost: float
    max_items: int
    max_steps: int
    max_item_steps: int
    max_points: int


@compiled()
def band_moments(
    bands: NDArray[np.int16], skipped: NDArray[np.bool_], weight: Floats, response: Floats
) -> tuple[Floats, Floats]:
    """Summed weight of each pair of bands (lower triangle), and summed response of each band.

    Each item's commonest band is skipped: steps are coded against it, and most answers fall in it.
    """
    pairs = np.zeros((skipped.size, skipped.size))
    sums = np.zeros(skipped.size)
    present = np.empty(bands.shape[1] + 1, np.uint32)
    for row in range(bands.shape[0]):
        count = 0
        for item in range(bands.shape[1]):
            present[count] = bands[row, item]
            count += not skipped[np.uint32(bands[row, item])]
        mass = weight[row]
        for i in range(count):
            band = present[i]
            sums[band] += response[row]
            for j in range(i + 1):
                pairs[band, present[j]] += mass
    return pairs, sums


@compiled()
def band_totals(bands: NDArray[np.int16], cases: Floats, events: Floats, size: int) -> Floats:
    """Cases (first row) and events (second) in each band."""
    totals = np.zeros((2, size))
    for row in range(bands.shape[0]):
        for item in range(bands.shape[1]):
            band = np.uint32(bands[row, item])
            totals[0, band] += cases[row]
            totals[1, band] += events[row]
    return totals


@compiled()
def total_points(bands: NDArray[np.int16], points: Ints, items: Ints) -> Ints:
    """Each pattern's score from the listed items."""
    scores = np.empty(bands.shape[0], np.int64)
    for row in range(bands.shape[0]):
        score = 0
        for item in items:
            score += points[np.uint32(bands[row, np.uint32(item)])]
        scores[row] = score
    return scores


@compiled()
def risk_line(cases: Floats, events: Floats) -> tuple[float, float, float]:
    """Intercept, slope and summed log loss of the logistic line through counts at scores 0, 1, 2, ...

    The slope is never negative: a scale that ranks backwards earns nothing.
    """
    rate = events.sum() / cases.sum()
    intercept, slope = np.log(rate / (1 - rate)), 0.0
    best, move_intercept, move_slope = np.inf, 0.0, 0.0
    for _ in range(60):
        loss = g0 = g1 = h00 = h01 = h11 = 0.0
        for score in range(cases.size):
            logit = intercept + move_intercept + (slope + move_slope) * score
            risk = 1 / (1 + np.exp(-logit))
            loss += cases[score] * (max(logit, 0.0) + np.log1p(np.exp(-abs(logit)))) - events[score] * logit
            residual, weight = events[score] - cases[score] * risk, cases[score] * risk * (1 - risk)
            g0, g1 = g0 + residual, g1 + residual * score
            h00, h01, h11 = h00 + weight, h01 + weight * score, h11 + weight * score * score
        if loss > best + _TINY:
            move_intercept, move_slope = move_intercept / 2, move_slope / 2
            continue
        gain, best = best - loss, loss
        intercept, slope = intercept + move_intercept, slope + move_slope
        determinant = h00 * h11 - h01 * h01
        if gain < 1e-7 or determinant <= 1e-10 * h00 * h11:
            break
        move_intercept, move_slope = (h11 * g0 - h01 * g1) / determinant, (h00 * g1 - h01 * g0) / determinant
        if slope + move_slope <= 0:
            break
    return intercept, slope, best


@compiled(inline="always")
def is_allowed(steps: Ints, rules: Rules) -> bool:
    """Whether a scale keeps every limit and holds every forced item."""
    items = total = 0
    for item in range(rules.forced.size):
        used = running = fewest = most = 0
        for step in range(rules.first_step[item], rules.first_step[item + 1]):
            size = steps[step]
            if size == 0:
                continue
            if not rules.lowest[step] <= size <= rules.highest[step]:
                return False
            used += 1
            running += size
            fewest, most = min(fewest, running), max(most, running)
        if used > rules.max_item_steps or most - fewest > rules.max_points or (used == 0 and rules.forced[item]):
            return False
        items += used > 0
        total += used
    return 0 < items <= rules.max_items and total <= rules.max_steps


@compiled()
def _best_change(
    steps: Ints, movable: Ints, gram: Floats, target: Floats, rules: Rules, bar: float
) -> tuple[float, int, int]:
    """The best allowed scale that differs from `steps` in one step and beats `bar`: its value, that step and its size.

    Given the gram's product with `steps`, each alternative is valued in constant time, whatever the number of cases.
    """
    item_of, step_cost, point_cost = rules.item_of, rules.step_cost, rules.point_cost
    lowest, highest = rules.lowest, rules.highest
    used = np.zeros(rules.forced.size, np.int64)
    pull = np.zeros(movable.size)
    along = spread = cost = 0.0
    items = total = 0
    for step in movable:
        if steps[step] != 0:
            for i in range(movable.size):
                pull[i] += gram[step, movable[i]] * steps[step]
            along += target[step] * steps[step]
            cost += step_cost[step] + point_cost * abs(steps[step])
            items += used[item_of[step]] == 0
            used[item_of[step]] += 1
            total += 1
    for i in range(movable.size):
        spread += pull[i] * steps[movable[i]]
    chosen, chosen_size = -1, 0
    for i in range(movable.size):
        step = movable[i]
        now, siblings = steps[step], used[item_of[step]]
        if now == 0 and (
            total >= rules.max_steps or siblings >= rules.max_item_steps or (siblings == 0 and items >= rules.max_items)
        ):
            continue
        others = cost - (step_cost[step] + point_cost * abs(now) if now != 0 else 0.0)
        for size in range(lowest[step], highest[step] + 1):
            change = size - now
            # At its best slope a scale lowers the quadratic loss by along^2 / (2 spread).
            new_along = max(along + change * target[step], 0.0)
            new_spread = max(spread + change * (2 * pull[i] + change * gram[step, step]), 1e-6)
            new_cost = others + (step_cost[step] + point_cost * abs(size) if size != 0 else 0.0)
            if new_along * new_along > 2 * new_spread * (new_cost - bar):
                steps[step] = size
                value = new_cost - new_along * new_along / (2 * new_spread)
                if value < bar and is_allowed(steps, rules):
                    bar, chosen, chosen_size = value, step, size
                steps[step] = now
    return bar, chosen, chosen_size


@compiled()
def descend(steps: Ints, in_pairs: bool, widely: bool, gram: Floats, target: Floats, rules: Rules) -> float:
    """Improve `steps` in place until no change to one step, or two if `in_pairs`, helps. Returns its value.

    Two at once lets a cut move, one item replace another, or a point pass between correlated items. Unless
    `widely`, only the steps already in use may change. The value is infinite if no allowed scale is in reach.
    """
    movable = np.empty(steps.size, np.int64)
    count = 0
    for place in range(steps.size):
        if widely or steps[place] != 0:
            movable[count] = place
            count += 1
    movable = movable[:count]
    value = np.inf
    while True:
        bar, second, second_size = _best_change(steps, movable, gram, target, rules, value - _TINY)
        first, first_size = second, second_size
        if second < 0 and (in_pairs or value == np.inf):
            for step in movable:
                now = steps[step]
                for size in (0, now - 1, now + 1):
                    if now == 0 or not rules.lowest[step] <= size <= rules.highest[step]:
                        continue
                    steps[step] = size
                    bar, other, other_size = _best_change(steps, movable, gram, target, rules, bar)
                    steps[step] = now
                    if other >= 0:
                        first, first_size, second, second_size = int(step), size, other, other_size
        if second < 0:
            return value
        steps[first] = first_size
        steps[second] = second_size
        value = bar


@compiled()
def descend_each(starts: Ints, in_pairs: bool, widely: bool, gram: Floats, target: Floats, rules: Rules) -> Floats:
    """`descend` on each row."""
    values = np.empty(starts.shape[0])
    for row in range(starts.shape[0]):
        values[row] = descend(starts[row], in_pairs, widely, gram, target, rules)
    return values

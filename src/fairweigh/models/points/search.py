"""The search for the integer points with the least log loss."""

from collections.abc import Iterator

import numpy as np

from fairweigh.errors import InputError
from fairweigh.models.points._kernels import Floats, Ints, Rules, descend_each
from fairweigh.models.points.problem import Limits, Problem, Scale

BEAM = 20  # Sets of steps kept at each size.
ROUNDED = 20  # Of those, how many are rounded to integers,
PAIRED = 32  # how many rounded scales are improved two steps at a time,
WIDENED = 10  # and how many may then trade their steps for any others.
FINALISTS = 6
ROUNDS = 4


def search(problem: Problem, limits: Limits) -> Scale:
    """The scale that minimizes log loss, at its own best intercept and slope, plus a penalty for its size.

    The cases are read once a round, to make a quadratic model of the loss. On that model a beam search proposes
    sets of steps, each is rounded at many multipliers, and the integers are improved one and two at a time.
    The finalists are compared on their exact loss, and the next round's model is taken at the winner.

    The problem is that of Ustun and Rudin's RiskSLIM and of FasterRisk (Liu and others, 2022), with limits on
    questions in place of limits on indicators. Like FasterRisk, the search does not prove that it found the best.
    """
    rules = problem.rules(limits)
    tried: dict[bytes, tuple[float, Scale, Ints]] = {}
    best, best_steps = None, np.zeros(0, np.int64)
    for _ in range(ROUNDS):
        gram, target = problem.quadratic(best)
        finalists = _integers(proposals(gram, target, rules)[:ROUNDED], gram, target, problem, rules)
        if len(finalists):  # Trading steps changes the best ratios among the rest, so refit and round once more.
            refitted = np.vstack([_refitted(np.flatnonzero(row)[None], gram, target, rules) for row in finalists])
            finalists = np.vstack([finalists, _integers(refitted, gram, target, problem, rules)])
        if best is not None:
            finalists = np.vstack([finalists, best_steps])
            descend_each(finalists[-1:], True, True, gram, target, rules)
        for steps in finalists:
            if steps.tobytes() not in tried:
                scale = problem.fitted(problem.points(steps))
                tried[steps.tobytes()] = scale.loss + size_cost(steps, rules), scale, steps
        if not tried:
            raise nothing_to_build()
        previous, (_, best, best_steps) = best, min(tried.values(), key=lambda entry: entry[0])
        if best is previous:
            break
    assert best is not None
    return best


def nothing_to_build() -> InputError:
    """The error for limits that no scale can keep."""
    return InputError(
        "No scale can be built: no predictor splits the training cases into large enough bands within the limits. "
        "Add predictors or cases, or lower min_band.",
        option="predictors",
    )


def size_cost(steps: Ints, rules: Rules) -> float:
    """The penalty that a scale pays for its steps and points."""
    return float(rules.step_cost[steps != 0].sum() + rules.point_cost * np.abs(steps).sum())


def proposals(gram: Floats, target: Floats, rules: Rules) -> Floats:
    """Rows of real-valued steps that keep the limits on items and bands, best first by penalized quadratic loss."""
    sizes = [(chosen, value) for chosen, value in _beam(gram, target, rules) if chosen.shape[1] >= rules.forced.sum()]
    if not sizes:
        raise nothing_to_build()
    rows = np.vstack([_refitted(chosen, gram, target, rules) for chosen, _ in sizes])
    return rows[np.argsort(np.concatenate([value for _, value in sizes]), kind="stable")]


def _refitted(chosen: Ints, gram: Floats, target: Floats, rules: Rules) -> Floats:
    """The best real values for each row's chosen steps."""
    block = gram[chosen[:, :, None], chosen[:, None, :]] + 1e-9 * np.eye(chosen.shape[1])
    fitted = np.linalg.solve(block, target[chosen][:, :, None])[:, :, 0]
    # A step against its direction is kept just alive, so that a forced item can still be given its point.
    lawful = np.where(fitted > 0, rules.highest[chosen] > 0, (fitted < 0) & (rules.lowest[chosen] < 0))
    weights = np.zeros((len(chosen), len(target)))
    np.put_along_axis(weights, chosen, np.where(lawful, fitted, np.where(rules.highest[chosen], 1e-9, -1e-9)), axis=1)
    return weights


def _integers(weights: Floats, gram: Floats, target: Floats, problem: Problem, rules: Rules) -> Ints:
    """The best integer scales near rows of real steps. Each stage costs more and is given fewer scales."""
    rows = _rounded(weights, problem, rules)
    for in_pairs, widely, kept in ((False, False, PAIRED), (True, False, WIDENED), (True, True, FINALISTS)):
        rows = _best_rows(rows, descend_each(rows, in_pairs, widely, gram, target, rules), kept)
    return rows


def _beam(gram: Floats, target: Floats, rules: Rules) -> Iterator[tuple[Ints, Floats]]:
    """Forward selection that keeps several sets of each size. Yields the sets and their penalized losses.

    Each set carries its Cholesky rows (`basis`), so what is left of every other step's `signal` and `variance`
    is updated rather than refitted. Forced items are taken first.
    """
    forced = np.flatnonzero(rules.forced)
    chosen, value = np.zeros((1, 0), np.int64), np.zeros(1)
    basis, signal, variance = np.zeros((1, 0, len(target))), target[None], gram.diagonal()[None]
    used = np.zeros((1, len(rules.forced)), np.int64)
    least, stale = np.inf, 0
    for size in range(rules.max_steps):
        siblings = used[:, rules.item_of]
        has_room = (siblings > 0) | (np.count_nonzero(used, axis=1) < rules.max_items)[:, None]
        informative = variance > 1e-8 * gram.diagonal() + 1e-12
        helps = informative & np.where(signal > 0, rules.highest > 0, rules.lowest < 0)
        allowed = rules.item_of == forced[size] if size < len(forced) else helps
        if size == 0 and not allowed.any():
            allowed = rules.highest > rules.lowest
        gain = np.where(helps, signal**2 / (2 * np.maximum(variance, 1e-12)), 0)
        open_ = allowed & has_room & (siblings < rules.max_item_steps)
        grown = np.where(open_, value[:, None] - gain + rules.step_cost + rules.point_cost, np.inf)
        parent, step = _best_children(_peaks(grown, rules), chosen)
        if not len(step):
            return
        row = gram[step] - np.einsum("bk,bkf->bf", basis[parent, :, step], basis[parent])
        root = np.sqrt(np.where(informative[parent, step], variance[parent, step], np.inf))[:, None]
        row /= root
        signal = signal[parent] - row * (signal[parent, step][:, None] / root)
        variance = variance[parent] - row**2
        basis = np.concatenate([basis[parent], row[:, None]], axis=1)
        chosen, value, used = np.column_stack([chosen[parent], step]), grown[parent, step], used[parent]
        used[np.arange(len(step)), rules.item_of[step]] += 1
        yield chosen, value
        least, stale = (value[0], 0) if value[0] < least or size < len(forced) else (least, stale + 1)
        if stale == 2:
            return


def _peaks(grown: Floats, rules: Rules) -> Floats:
    """Rule out a cut whose neighbor does better: near copies would crowd the beam, and cuts can move later."""
    beside = rules.item_of[1:] == rules.item_of[:-1]
    beaten = np.zeros(grown.shape, bool)
    beaten[:, 1:] = beside & (grown[:, :-1] < grown[:, 1:])
    beaten[:, :-1] |= beside & (grown[:, 1:] < grown[:, :-1])
    return np.where(beaten, np.inf, grown)


def _best_children(grown: Floats, chosen: Ints) -> tuple[Ints, Ints]:
    """The parent and the added step of the best distinct sets."""
    flat = grown.ravel()
    top = np.argpartition(flat, 4 * BEAM)[: 4 * BEAM] if flat.size > 4 * BEAM else np.arange(flat.size)
    top = top[np.lexsort((top, flat[top]))]
    sets, parents = dict[frozenset[int], int](), chosen.tolist()
    for place in top[np.isfinite(flat[top])].tolist():
        parent, step = divmod(place, grown.shape[1])
        sets.setdefault(frozenset([*parents[parent], step]), place)
    return np.divmod(np.array(list(sets.values())[:BEAM], np.int64), grown.shape[1])


def _rounded(weights: Floats, problem: Problem, rules: Rules) -> Ints:
    """Each row rounded at multipliers that take its largest item from one point to just past the most allowed."""
    used = np.flatnonzero(weights.any(axis=0))
    real = weights[:, used]
    lifted = real @ problem.coding[:, used].T
    edges = problem.first_band[:-1]
    span = (np.maximum.reduceat(lifted, edges, axis=1) - np.minimum.reduceat(lifted, edges, axis=1)).max(axis=1)
    most = np.minimum(rules.max_points / span, max(rules.highest.max(), -rules.lowest.min()) / np.abs(real).max(axis=1))
    scaled = real * (np.linspace(0.2, 1.2, 11)[:, None] * most)[:, :, None]
    rounded = np.rint(scaled)
    # A step rounded to nothing could not come back in the narrow descent, so each start also has a twin with none lost.
    alive = np.where(rounded == 0, np.sign(scaled), rounded)
    both = np.concatenate([rounded, alive, np.sign(real)[None]]).reshape(-1, len(used))
    distinct = {row.tobytes(): row for row in both.clip(rules.lowest[used], rules.highest[used]).astype(np.int64)}
    starts = np.zeros((len(distinct), weights.shape[1]), np.int64)
    starts[:, used] = list(distinct.values())
    return starts


def _best_rows(rows: Ints, values: Floats, most: int) -> Ints:
    """The distinct rows with the least finite values."""
    kept: dict[bytes, int] = {}
    for row in np.argsort(values, kind="stable"):
        if len(kept) == most or not np.isfinite(values[row]):
            break
        kept.setdefault(rows[row].tobytes(), row)
    return rows[list(kept.values())]

"""The three ways to give points, and the choice of a scale's size on cases that did not set them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairweigh.models.points._kernels import Floats, Ints
from fairweigh.models.points.problem import Limits, Problem, Scale, line_through, patterns_of
from fairweigh.models.points.search import proposals, search
from fairweigh.stats.clusters import sum_by_person
from fairweigh.stats.logistic import LogisticFit, fit_logistic

Method = Literal["search", "rounded", "burgess"]

# The log likelihood that each step must earn, from Akaike's 1 to beyond Schwarz's log(n) / 2.
PENALTIES = (1.0, 2.0, 4.0, 8.0)
# A smaller scale must keep this share of what the fullest explains. A small validation sample is too noisy to be
# trusted with more: left to itself, it strips a weak signal down to one or two items.
KEPT = 0.95


def rounded_logistic(problem: Problem, limits: Limits) -> Scale:
    """Forward selection, a logistic fit, then each band's log odds scaled to the most points allowed and rounded."""
    proposed = _selected(problem, limits)
    steps, weights = np.flatnonzero(proposed), np.zeros(len(proposed))
    fitted = logistic_fit(problem, problem.columns(steps)).coefficients[1:]
    weights[steps] = np.where(fitted * proposed[steps] > 0, fitted, 1e-9 * np.sign(proposed[steps]))
    lifted = [values - values.min() for values in problem.points(weights)]
    largest = max(values.max() for values in lifted)
    points = [np.rint(values * limits.points / largest) for values in lifted]
    for item in limits.forced:
        if not points[item].any():
            points[item] = np.rint(lifted[item] / lifted[item].max())
    return problem.fitted(points)


def burgess(problem: Problem, limits: Limits) -> Scale:
    """One cut an item and one point for its riskier side (Burgess, 1928). The search chooses the items and cuts."""
    return search(problem, replace(limits, bands=2, points=1))


METHODS: dict[str, Callable[[Problem, Limits], Scale]] = {
    "search": search,
    "rounded": rounded_logistic,
    "burgess": burgess,
}


def _selected(problem: Problem, limits: Limits) -> Floats:
    rules = problem.rules(limits)
    weights = proposals(*problem.quadratic(), rules)[0]
    # A step that turned against its direction once others came in is dropped, unless its item is forced and needs it.
    alive = np.abs(weights) > 1e-8
    needed = rules.forced & (np.bincount(rules.item_of, alive, len(rules.forced)) == 0)
    return np.where(alive | needed[rules.item_of] | ~alive.any(), weights, 0)


def own_bands(problem: Problem, item: int, limits: Limits) -> Floats:
    """A value for each band of an item taken alone: equal values mark the bands that forward selection joins."""
    if problem.first_step[item] == problem.first_step[item + 1]:
        return np.zeros(problem.shapes[item].bands)
    others = tuple(other for other in range(len(problem.shapes)) if other != item)
    return problem.points(_selected(problem, replace(limits, forced=(item,), barred=others)))[item].round(12)


def added_points(problem: Problem, points: Sequence[Ints], item: int, limits: Limits) -> Ints:
    """The best points for one more item, with every other item's held as they are. All 0 if it has no bands.

    Steps are added one at a time, by exact loss, and every earlier step is chosen again after each.
    """
    rules = problem.rules(replace(limits, forced=(), barred=()))
    own = np.flatnonzero(rules.item_of == item)
    lifts = problem.coding[problem.first_band[item] : problem.first_band[item + 1], own].astype(np.int64)
    others = problem.fitted([given * (other != item) for other, given in enumerate(points)])
    codes = problem.bands - problem.first_band[:-1].astype(np.int16)
    pairs = patterns_of(np.column_stack([others.score(codes), codes[:, item]]))
    score, band = others.score(codes[pairs.first]), codes[pairs.first, item]
    cases, events = pairs.totals(problem.cases), pairs.totals(problem.events)

    def value(steps: Ints) -> float:
        given = lifts @ steps
        if not 0 < np.ptp(given) <= limits.points:
            return np.inf
        total = score + (given - given.min())[band]
        loss = line_through(total, cases, events)[2]
        return float(loss + rules.step_cost[own][steps != 0].sum())

    def with_one_more(steps: Ints) -> Ints:
        sizes = range(rules.lowest[own[0]], rules.highest[own[0]] + 1)
        return min(
            (steps + size * unit for unit in np.eye(len(own), dtype=int)[steps == 0] for size in sizes),
            key=value,
            default=steps,
        )

    best = np.zeros(len(own), np.int64)
    for _ in range(limits.bands - 1 if len(own) else 0):
        best = with_one_more(best)
        for step in np.flatnonzero(best):
            best = with_one_more(best * (np.arange(len(own)) != step))
    return lifts @ best - (lifts @ best).min()


def logistic_fit(problem: Problem, columns: Floats) -> LogisticFit:
    """Logistic regression on a row for each pattern. A weak ridge keeps a band with no events finite."""
    return fit_logistic(columns, problem.events / problem.cases, weights=problem.cases, ridge=0.1)


def case_losses(log_odds: Floats, event: NDArray[np.bool_]) -> Floats:
    """Each case's log loss."""
    return np.logaddexp(0, np.where(event, -log_odds, log_odds))


def sized(
    method: Method,
    problem: Problem,
    limits: Limits,
    codes: NDArray[np.integer],
    event: NDArray[np.bool_],
    person: Ints | None = None,
) -> tuple[Scale, Limits]:
    """The scale, with its limits, at the heaviest penalty that costs next to nothing.

    `codes`, `event` and `person` are the validation cases. There the scale's loss must be within half a standard
    error of the least at any penalty.
    """
    path = [replace(limits, penalty=penalty) for penalty in PENALTIES]
    scales = [METHODS[method](problem, each) for each in path]
    explained = [problem.base_loss - scale.loss for scale in scales]
    losses = {
        place: case_losses(scale.log_odds(codes), event)
        for place, scale in enumerate(scales)
        if place == 0 or explained[place] >= KEPT * explained[0]
    }
    least = min(losses.values(), key=np.sum)

    def adequate(excess: Floats) -> bool:
        return bool(excess.sum() <= 0.5 * np.linalg.norm(sum_by_person(excess - excess.mean(), person)))

    chosen = max(place for place, loss in losses.items() if adequate(loss - least))
    return scales[chosen], path[chosen]

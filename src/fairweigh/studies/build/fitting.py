"""From the options to a scale and its threshold. Nothing here sees the test sample."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fairweigh.data.table import folded
from fairweigh.errors import InputError, some
from fairweigh.models.points.methods import METHODS, added_points, sized
from fairweigh.models.points.problem import Limits, Problem, Scale
from fairweigh.models.points.search import nothing_to_build
from fairweigh.notes import Note
from fairweigh.stats.thresholds import youden_threshold
from fairweigh.studies.build.cases import Cases, Sample
from fairweigh.studies.build.old import OldItem
from fairweigh.studies.build.options import BuildOptions
from fairweigh.studies.build.proxies import group_items


@dataclass(frozen=True)
class Fit:
    """A scale, and the way to fit it again to other cases or under other limits."""

    scale: Scale
    limits: Limits
    refit: Callable[[Problem, Limits], Scale]


def fit_scale(cases: Cases, near_copies: Iterable[str], options: BuildOptions) -> tuple[Fit, list[Note]]:
    limits, notes = _limits(cases, {cases.position(name, "by") for name in near_copies}, options)
    if options.method == "keep":
        refit = partial(_kept, old_points(cases))
        scale = refit(cases.problem, limits)
        if len(scale.items) > limits.items:
            message = f"Keeping the old points leaves {len(scale.items)} items. Name those to drop with --exclude."
            raise InputError(message, option="max_items")
        return Fit(scale, limits, refit), notes
    check = cases.validation
    scale, limits = sized(options.method, cases.problem, limits, check.codes, check.event, check.person)
    return Fit(scale, limits, METHODS[options.method]), notes


def old_points(cases: Cases) -> list[np.ndarray]:
    """What the old instrument gives each band of each candidate."""
    return [
        np.array(one.points) if isinstance(one, OldItem) else np.zeros(one.shape.bands, int) for one in cases.candidates
    ]


def _kept(old: list[np.ndarray], problem: Problem, limits: Limits) -> Scale:
    """The old points, less the barred items, plus the forced ones."""
    points = [np.zeros_like(given) if item in limits.barred else given for item, given in enumerate(old)]
    for item in limits.forced:
        if not points[item].any():
            points[item] = added_points(problem, points, item, limits)
    if not any(given.any() for given in points):
        raise nothing_to_build()
    return problem.fitted(points)


def _limits(cases: Cases, near_copies: set[int], options: BuildOptions) -> tuple[Limits, list[Note]]:
    for name, direction in options.directions.items():
        if isinstance(cases.candidates[cases.position(name, "directions")], OldItem) and direction != "free":
            message = f'directions: the old item "{name}" keeps its own direction, unless you set it "free".'
            raise InputError(message, option="directions")
    known = {folded(name) for name in (*options.by, *(one.name for one in cases.candidates))}
    if unknown := [name for name in options.allow if folded(name) not in known]:
        raise InputError(f'allow: "{unknown[0]}" is not one of the by columns, or a candidate item.', option="allow")
    forced = sorted({cases.position(name, "include") for name in options.include})
    excluded, guarded = {cases.position(name, "exclude") for name in options.exclude}, group_items(cases, options)
    old = [one for one in cases.candidates if isinstance(one, OldItem)]
    room = len(old) + len(forced) if options.method == "keep" else len(old)
    limits = Limits(
        items=options.max_items or max(8, room, len(forced)),
        bands=options.max_bands or max([4, *(one.shape.bands for one in old)]),
        points=options.max_points or min(max([5, *(max(one.points) for one in old)]), 20),
        forced=tuple(forced),
        barred=tuple(sorted({*excluded, *guarded, *near_copies})),
    )
    if (guarded or near_copies) and len(limits.barred) == len(cases.candidates):
        names = some((cases.candidates[item].name for item in sorted({*guarded, *near_copies})), quote=True)
        message = f"No item is left: a by column, or a near copy of one, is used only if named in allow ({names})."
        raise InputError(message, option="allow")
    if len(forced) > limits.items:
        raise InputError(f"include names {len(forced)} items, but max_items is {limits.items}.", option="include")
    flat = np.flatnonzero(np.diff(cases.problem.first_step) == 0).tolist()
    for item in set(flat) & set(forced):
        raise InputError(
            f'"{cases.candidates[item].name}" cannot be included: it does not split the training cases into bands of '
            f"{cases.min_band:,} or more. Lower min_band.",
            option="include",
        )
    reasons = {
        "group_left_out": (set(guarded) - excluded, "as a group column, which becomes an item only if named in allow"),
        "no_bands": (
            set(flat) - set(limits.barred) if options.method != "keep" else set(),
            f"for not splitting the training cases into bands of {cases.min_band:,} or more",
        ),
    }
    return limits, [
        Note(code, f"Left out {why}: {some((cases.candidates[i].label for i in sorted(items)), most=20, quote=True)}.")
        for code, (items, why) in reasons.items()
        if items
    ]


def threshold_of(score: np.ndarray, sample: Sample, options: BuildOptions) -> float:
    """The score from which cases are flagged: the one that comes nearest `flag_share`, or else Youden's."""
    if options.flag_share is None:
        return youden_threshold(score, sample.event)
    values, counts = np.unique(score, return_counts=True)
    return float(values[np.abs(counts[::-1].cumsum()[::-1] / len(score) - options.flag_share).argmin()])


def old_threshold(cases: Cases, options: BuildOptions) -> float:
    """The old tool's threshold, on scores that rise with risk."""
    assert cases.train.old_score is not None
    if options.threshold is None:
        return threshold_of(cases.train.old_score, cases.train, options)
    threshold = options.threshold * (cases.old.sign if cases.old else 1)
    if not cases.train.old_score.min() < threshold <= cases.train.old_score.max():
        message = f"At a threshold of {options.threshold:g} the old tool flags everyone or no one. Give another."
        raise InputError(message, option="threshold")
    return threshold

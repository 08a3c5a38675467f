"""Scales side by side on the validation sample: changes to the old instrument, and the frontier."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import polars as pl

from fairweigh.errors import InputError
from fairweigh.models.points.frontier import alternatives, undominated
from fairweigh.models.points.methods import added_points
from fairweigh.models.points.problem import Scale
from fairweigh.models.points.tradeoffs import ERRORS, GAP_CASES, RULES, Tradeoffs, gap_interval, largest_gap, tradeoffs
from fairweigh.notes import Note
from fairweigh.report import words
from fairweigh.stats.clusters import people_by_cell
from fairweigh.studies.build.cases import Cases, Sample, stream
from fairweigh.studies.build.fitting import Fit, old_points, old_threshold, threshold_of
from fairweigh.studies.build.options import BuildOptions
from fairweigh.studies.grouping import stacked

Tables = dict[str, pl.DataFrame]


def revision_tables(cases: Cases, fit: Fit, adopted: Scale, options: BuildOptions) -> Tables:
    """What each change to the old instrument does, with thresholds and added points learned on the training sample."""
    assert cases.old is not None and cases.train.old_score is not None
    changes = [*_changes(cases, fit, options), ("new", None, "The new scale", list(adopted.points))]
    scales = [cases.problem.fitted(points) for *_, points in changes]
    thresholds = [threshold_of(scale.score(cases.train.codes), cases.train, options) for scale in scales]
    shift = cases.train.old_score[0] - scales[0].score(cases.train.codes[:1])[0]
    thresholds[0] = old_threshold(cases, options) - shift
    found = _measured(scales, thresholds, options.flag_share, cases, options, "revision")
    keys = pl.DataFrame(
        [one[:3] for one in changes], ["kind", "item", "variant"], orient="row", infer_schema_length=None
    )
    # Thresholds are shown in the old instrument's own points, except the new scale's.
    shown = [cases.old.sign * (threshold + shift) for threshold in thresholds[:-1]] + thresholds[-1:]
    summary, errors = _tables(keys.with_columns(threshold=pl.Series(shown, dtype=pl.Float64)), found, cases, options)
    return {"revision": summary, "revision_errors": errors}


def _changes(cases: Cases, fit: Fit, options: BuildOptions) -> Iterator[tuple[str, str | None, str, list[np.ndarray]]]:
    old = old_points(cases)
    yield "current", None, "As it is now", old
    for item, one in enumerate(cases.candidates):
        now, changed = old[item], []
        if now.any():
            changed.append(("drop", f"Without: {one.label}", 0 * now))
            changed += [("lower", f"A point less: {one.label}", now - (now > 0))] if now.max() > 1 else []
            changed.append(("raise", f"A point more: {one.label}", now + (now > 0)))
        elif item not in fit.limits.barred and (points := added_points(cases.problem, old, item, fit.limits)).any():
            changed.append(("add", f"With: {one.label} (up to {words.counted(points.max(), 'point')})", points))
        for kind, text, points in changed:
            yield kind, one.name, text, [*old[:item], points, *old[item + 1 :]]
    dropped = [item for name in dict.fromkeys(options.exclude) if old[item := cases.position(name, "exclude")].any()]
    for count in range(2, len(dropped) + 1):
        text = f"Without: {words.listed(cases.candidates[item].label for item in dropped[:count])}"
        yield "drop_several", None, text, [given * (item not in dropped[:count]) for item, given in enumerate(old)]


def frontier_tables(cases: Cases, fit: Fit, options: BuildOptions) -> tuple[Scale, Tables, list[Note]]:
    """The scale to adopt, and the options among which it was chosen."""
    train, compared = cases.train, cases.validation.grouped.compared()
    need = f"{GAP_CASES} validation cases with the outcome and {GAP_CASES} without"
    if not any(len(groups) > 1 for groups in compared):
        text = f"There is no frontier of accuracy against error gaps: that takes two groups that each have {need}."
        if options.choose or options.max_gap is not None:
            raise InputError(text, option="choose" if options.choose else "max_gap")
        return fit.scale, {}, [Note("no_frontier", text)] if options.by else []
    share = options.flag_share or _share_flagged(cases, fit.scale, options)
    scales = alternatives(fit.scale, fit.refit, cases.problem, fit.limits, train.codes, train.grouped, share)
    thresholds = [threshold_of(scale.score(train.codes), train, options) for scale in scales]
    keys = pl.DataFrame(
        {
            "option": range(1, len(scales) + 1),
            "variant": [_difference(scale, fit.scale, cases) for scale in scales],
            "items": [len(scale.items) for scale in scales],
            "threshold": thresholds,
        }
    )
    summary, errors = _tables(keys, _measured(scales, thresholds, share, cases, options, "frontier"), cases, options)
    summary = summary.filter(rule="same_share").drop("rule", "threshold")
    chosen = _chosen(summary, options)
    summary = summary.with_columns(
        on_frontier=undominated(summary["estimate"].to_numpy(), summary["gap"].to_numpy()),
        chosen=pl.col("option") == chosen,
    )
    names = [(grouping.by, group) for grouping in cases.validation.groupings for group in grouping.groups]
    counted = {group for groups in compared if len(groups) > 1 for group in groups.tolist()}
    small = [f"{group} ({options.label(by)})" for at, (by, group) in enumerate(names) if by and at not in counted]
    text = f"The largest error gap counts only groups with {need}. It says nothing about {words.listed(small)}."
    tables = {"frontier": summary, "frontier_errors": errors.filter(rule="same_share").drop("rule")}
    return scales[chosen - 1], tables, [Note("groups_not_compared", text)] if small else []


def _share_flagged(cases: Cases, scale: Scale, options: BuildOptions) -> float:
    """The share of training cases that the old tool flags, or else that the plain fit does."""
    if cases.train.old_score is not None:
        return float(np.mean(cases.train.old_score >= old_threshold(cases, options)))
    score = scale.score(cases.train.codes)
    return float(np.mean(score >= threshold_of(score, cases.train, options)))


def _chosen(frontier: pl.DataFrame, options: BuildOptions) -> int:
    if options.max_gap is not None:
        narrow = frontier.filter(pl.col("gap") <= options.max_gap).sort("estimate", "option", descending=[True, False])
        if not narrow.height:
            least = frontier["gap"].to_numpy().min()
            message = f"No option has a largest gap of {options.max_gap:g} or less. The narrowest is {least:.3f}."
            raise InputError(message, option="max_gap")
        return int(narrow["option"][0])
    if (options.choose or 1) > frontier.height:
        raise InputError(f"choose is {options.choose}, but the options run to {frontier.height}.", option="choose")
    return options.choose or 1


def _difference(scale: Scale, start: Scale, cases: Cases) -> str:
    """How a scale differs from the plain fit, in words."""
    parts: dict[str, list[str]] = {"without": [], "with": [], "other points for": []}
    for one, now, before in zip(cases.candidates, scale.points, start.points, strict=True):
        if not np.array_equal(now, before):
            kind = "without" if not now.any() else "other points for" if before.any() else "with"
            parts[kind].append(f"{one.label} (up to {now.max()})" if now.any() else one.label)
    text = "; ".join(f"{kind} {words.listed(names)}" for kind, names in parts.items() if names) or "the plain fit"
    return text[0].upper() + text[1:]


def _measured(
    scales: Sequence[Scale], thresholds: list[float], share: float | None, cases: Cases, options: BuildOptions, use: str
) -> Tradeoffs:
    check = cases.validation
    return tradeoffs(
        [scale.score(check.codes) for scale in scales],
        thresholds,
        check.grouped,
        share=share,
        person=check.person,
        resamples=options.resamples,
        seed=stream(options, use),
        jobs=options.jobs,
    )


def _tables(keys: pl.DataFrame, found: Tradeoffs, cases: Cases, options: BuildOptions) -> tuple[pl.DataFrame, ...]:
    """A row for each scale and rule, with the AUC as its estimate; and a row for each group and error as well."""
    level, compared = options.level, cases.validation.grouped.compared()
    ruled = keys.join(pl.DataFrame({"rule": RULES}), how="cross", maintain_order="left_right")
    ruled = ruled.with_columns(threshold=pl.when(rule="own_threshold").then("threshold"))
    gap = gap_interval(found.errors, compared, level)
    widening = _with_change(largest_gap(found.errors, compared), level)
    summary = ruled.with_columns(
        sample=pl.lit("validation"),
        **_with_change(np.repeat(found.auc[:, :, None], len(RULES), axis=2), level),
        flagged=found.flagged[0].ravel(),
        gap=gap.estimate.ravel(),
        gap_low=gap.low.ravel(),
        gap_high=gap.high.ravel(),
        **{f"gap_{name}": values for name, values in widening.items() if name.startswith("change")},
    )
    errors = ruled.join(group_sizes(cases.validation).drop("n", "people"), how="cross", maintain_order="left_right")
    return summary, errors.with_columns(**_with_change(found.errors, level))


def _with_change(values: np.ndarray, level: float) -> dict[str, np.ndarray]:
    """Each value, and its change from the first scale's, with percentile intervals."""
    columns: dict[str, np.ndarray] = {}
    for names, draws in (
        (("estimate", "low", "high"), values),
        (("change", "change_low", "change_high"), values - values[:, :1]),
    ):
        limits = _quantiles(draws[1:], [(1 - level) / 2, (1 + level) / 2])
        if names[0] == "estimate":  # A rate of none or all is the same in every resample, which is not certainty.
            limits[:, np.isin(draws[0], (0, 1))] = np.nan
        columns |= dict(zip(names, (part.ravel() for part in (draws[0], *limits)), strict=True))
    return columns


def _quantiles(draws: np.ndarray, shares: list[float]) -> np.ndarray:
    """Along the first axis, passing over resamples in which a small group drew no case."""
    ordered, known = np.sort(draws, axis=0), np.count_nonzero(~np.isnan(draws), axis=0)
    places = np.rint(np.multiply.outer(shares, np.maximum(known - 1, 0))).astype(int)
    return np.take_along_axis(ordered, places, axis=0)


def group_sizes(sample: Sample) -> pl.DataFrame:
    """The cases behind each error rate: those without the outcome for FPR, and those with it for FNR."""
    parts = []
    for grouping in sample.groupings:
        cell, size = 2 * grouping.codes + sample.event, 2 * len(grouping)
        keys = pl.DataFrame(
            [(grouping.by, group, metric) for group, metric in product(grouping.groups, ERRORS)],
            dict.fromkeys(("by", "group", "metric"), pl.String),
            orient="row",
        )
        parts.append(
            keys.with_columns(n=np.bincount(cell, minlength=size), people=people_by_cell(cell, size, sample.person))
        )
    return stacked(parts)

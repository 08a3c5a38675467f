"""The user's rows as arrays: everyone assessed, and each score with its outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from fairweigh.data.rows import Rows, codes_of, in_canonical_order
from fairweigh.data.source import MAX_GROUPS, Source, levels_of, with_missing_level
from fairweigh.errors import InputError, nearest
from fairweigh.notes import Note
from fairweigh.report.masking import CROSSED
from fairweigh.report.words import plain
from fairweigh.studies.grouping import Grouping, groupings
from fairweigh.studies.validate.columns import (
    Outcome,
    Score,
    is_in_order,
    ordered_by_score,
    pairings,
    read_outcomes,
    read_ratings,
    read_scores,
)
from fairweigh.studies.validate.options import ValidateOptions


@dataclass(frozen=True)
class Cases:
    """Rows in canonical order. A column is named for its part, as `by/race`, so that no two names collide."""

    frame: pl.DataFrame

    def part(self, role: str) -> dict[str, pl.Series]:
        """The columns that play this part, by the user's names for them."""
        return {one.name.removeprefix(f"{role}/"): one for one in self.frame if one.name.startswith(f"{role}/")}

    def where(self, keep: pl.Expr) -> "Cases":
        return self if self.frame.select(keep.fill_null(False).all()).item() else Cases(self.frame.filter(keep))

    @cached_property
    def person(self) -> np.ndarray | None:
        return codes_of(self.frame["person"]) if "person" in self.frame.columns else None

    @cached_property
    def groupings(self) -> list[Grouping]:
        return groupings(self.frame.height, self.part("by"))

    def people(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.person is None else self.person[rows]

    def categories(self, score: str) -> Grouping | None:
        column = self.part("category").get(score)
        return None if column is None else Grouping.of("category", column)


@dataclass(frozen=True)
class Pair:
    """One score against one outcome, on the cases whose outcome is known. `risk` is the score times its `sign`."""

    score: str
    outcome: str
    sign: int
    cases: Cases

    @cached_property
    def risk(self) -> np.ndarray:
        return self.cases.frame[f"risk/{self.score}"].to_numpy()

    @cached_property
    def event(self) -> np.ndarray:
        return self.cases.frame[f"event/{self.outcome}"].to_numpy()

    @property
    def keys(self) -> dict[str, Any]:
        return {"score": self.score, "outcome": self.outcome}


@dataclass(frozen=True)
class Sample:
    """`assessed` includes people who were never released or have no outcome; `used` does not."""

    rows: pl.DataFrame
    assessed: Cases
    used: Cases
    pairs: list[Pair]
    ordered: dict[str, bool]  # For each two columns that should agree, whether their values have an order.


def read_sample(source: Source, options: ValidateOptions, notes: list[Note]) -> Sample:
    scores = read_scores(source, options, notes)
    outcomes = read_outcomes(source, scores, options, notes)
    paired = pairings(scores, outcomes, options, notes)
    ratings, ordered = _ratings(source, options)
    columns = {
        **_score_columns(scores),
        **_outcome_columns(source, outcomes, options),
        **_other_columns(source, options),
        **ratings,
    }
    rows = Rows(pl.DataFrame(columns), source.name)
    if options.person:
        rows.drop_blank({"person": options.label(options.person)})
    # Scores are compared on the same rows, so a row needs them all.
    rows.drop_blank({f"risk/{score.name}": options.label(score.name) for score in scores})
    if options.released:
        rows.drop_blank({"released": options.label(options.released)})
    frame = in_canonical_order(rows.frame)
    rows.frame = frame.with_columns(
        ordered_by_score(category, frame[f"risk/{name}"]).alias(category.name)
        for name, category in Cases(frame).part("category").items()
    )
    assessed = Cases(rows.frame)
    _drop_unobserved(rows, outcomes, options, notes)
    used = Cases(rows.frame)
    known = [used.where(pl.col(f"event/{outcome.name}").is_not_null()) for outcome in outcomes]
    for outcome, cases in zip(outcomes, known, strict=True):
        if not cases.frame.height:
            raise InputError(
                f'{source.name}: "{outcome.name}" is unknown in every row that is left.', column=outcome.name
            )
        if unknown := used.frame.height - cases.frame.height:
            text = f'{{n}} cases have no known "{options.label(outcome.name)}", and count only toward other outcomes.'
            notes.append(Note("outcome_blank", text, unknown))
    pairs = [Pair(scores[s].name, outcomes[o].name, scores[s].sign, known[o]) for s, o in paired]
    _check_references(used, options.reference)
    return Sample(rows.table(), assessed, used, pairs, ordered)


def _score_columns(scores: Sequence[Score]) -> dict[str, pl.Series]:
    columns = {f"risk/{score.name}": score.values * score.sign + 0.0 for score in scores}
    for score in scores:
        if score.category is not None:
            columns[f"category/{score.name}"] = with_missing_level(score.category)
        columns |= {f"item of {score.name}/{title}": points for title, points in score.items.items()}
    return columns


def _outcome_columns(source: Source, outcomes: Sequence[Outcome], options: ValidateOptions) -> dict[str, pl.Series]:
    columns = {"followed": source.numbers(options.followed)} if options.followed else {}
    followed = columns.get("followed")
    for outcome in outcomes:
        if outcome.time is not None:
            outcome = replace(outcome, time=(time := _time_at_risk(outcome.time, outcome, followed)))
            columns |= {f"time/{outcome.name}": time, f"ever/{outcome.name}": outcome.event}
        if options.follow_up:
            outcome = _within_window(outcome, options.follow_up, followed, options.ended_early == "success")
        columns[f"event/{outcome.name}"] = outcome.event
    if options.released:
        combined = options.combined_outcomes()
        recorded = [part for outcome in outcomes for part in combined.get(outcome.name, [outcome.name])]
        columns["released"] = source.released(options.released, options.event, recorded)
    return columns


def _time_at_risk(time: pl.Series, outcome: Outcome, followed: pl.Series | None) -> pl.Series:
    """Days to an event are often blank where there was none. Such a case was at risk while it was followed."""
    without = (~outcome.event).fill_null(False)
    if followed is not None:
        return followed.zip_with(without & time.is_null(), time)
    if without.any() and not time.filter(without).count():
        raise InputError(
            f'"{time.name}" is blank for every case without "{outcome.name}", so only cases with it would count. Fill '
            "in the days for which they were followed, or name that column with --followed, beside --follow-up.",
            option="time",
        )
    return time


def _within_window(outcome: Outcome, days: float, followed: pl.Series | None, ended_well: bool) -> Outcome:
    """Unknown where the case could not be observed for the whole window. Without `followed`, its time must tell."""
    if outcome.time is None:
        raise InputError(f'follow_up needs a time for "{outcome.name}": name its parts as outcomes too.', option="time")
    inside = outcome.event & (outcome.time <= days)
    observed = (inside | (outcome.time >= (0 if ended_well else days))) if followed is None else (followed >= days)
    return replace(outcome, event=pl.select(pl.when(outcome.event.is_not_null() & observed).then(inside)).to_series())


def _other_columns(source: Source, options: ValidateOptions) -> dict[str, pl.Series]:
    by = {name: source.groups(name) for name in options.by}
    if options.intersections:
        by |= {f"{a}{CROSSED}{b}": _crossed(by[a], by[b]) for a, b in combinations(list(by), 2)}
    columns = {f"by/{name}": column for name, column in by.items()}
    described = [name for name in options.characteristics if name not in by]
    for role, names in (("item", options.items), ("adjust", options.adjust), ("described", described)):
        columns |= {f"{role}/{name}": source.predictor(name) for name in names}
    if options.person:
        columns["person"] = source.ids(options.person)
    return columns


def _crossed(first: pl.Series, second: pl.Series) -> pl.Series:
    levels = [f"{a}{CROSSED}{b}" for a in levels_of(first) for b in levels_of(second)]
    if len(levels) > MAX_GROUPS:
        message = f'"{first.name}" and "{second.name}" make {len(levels):,} groups, past the limit of {MAX_GROUPS}.'
        raise InputError(message, option="intersections")
    return (first.cast(pl.String) + CROSSED + second.cast(pl.String)).cast(pl.Enum(list(dict.fromkeys(levels))))


def _ratings(source: Source, options: ValidateOptions) -> tuple[dict[str, pl.Series], dict[str, bool]]:
    columns, ordered = {}, {}
    for first, second in options.agreement.items():
        columns[f"first/{first}"], columns[f"second/{first}"], ordered[first] = read_ratings(
            source, first, second, options.order
        )
    if options.recommendation and options.decision:
        advised, decided, has_order = read_ratings(source, options.recommendation, options.decision, options.order)
        # A yes could mean release or detention.
        is_yes_or_no = set(pl.concat([advised.alias(""), decided.alias("")]).drop_nulls().unique()) <= {0, 1}
        if not has_order or (is_yes_or_no and not is_in_order(source, options.decision, options.order)):
            raise InputError("List the decisions from least to most restrictive with --order.", option="order")
        columns["departure"] = (decided - advised).sign()
    return columns, ordered


def _drop_unobserved(rows: Rows, outcomes: Sequence[Outcome], options: ValidateOptions, notes: list[Note]) -> None:
    if options.released:
        rows.drop(~pl.col("released"), "Never released")
    if options.follow_up:
        window = f"{plain(options.follow_up)} days"
        if options.followed:
            rows.drop_blank({"followed": options.label(options.followed)})
            rows.drop(pl.col("followed") < options.follow_up, f"Could be observed for less than {window}")
        rows.drop(pl.all_horizontal(pl.selectors.starts_with("time/").is_null()), "Days at risk are blank or negative")
        cut_short = [
            pl.col(f"ever/{one.name}").is_not_null()
            & (pl.col(f"time/{one.name}") < options.follow_up)
            & pl.col(f"event/{one.name}").is_null()
            for one in outcomes
        ]
        if short := rows.frame.select(pl.any_horizontal(cut_short).sum()).item():
            if options.ended_early is None:
                raise InputError(
                    (
                        f"{short:,} cases ended before {window} with no event, and how they count changes every rate. "
                        "If they are over, as at a disposition, use --ended-early success. If their follow-up was "
                        "cut short, name the days for which each case could be observed with --followed, or leave "
                        "them out with --ended-early drop, which raises the plain rates."
                    ),
                    option="ended_early",
                )
            text = (
                f"{{n}} cases ended before {window} with no event, and are left out while equally short cases with an "
                "event stay. That raises the plain rates; the rates over time at risk allow for it."
            )
            notes.append(Note("short_follow_up", text, short))
        rows.drop(pl.all_horizontal(cut_short), f"Followed for less than {window}, with no event")
    reason = f'"{options.label(outcomes[0].name)}" is blank' if len(outcomes) == 1 else "Every outcome is unknown"
    rows.drop(pl.all_horizontal(pl.col(f"event/{outcome.name}").is_null() for outcome in outcomes), reason)


def _check_references(cases: Cases, references: Sequence[str]) -> None:
    groups = [group for grouping in cases.groupings for group in grouping.groups if group]
    for name in references:
        if name.casefold() not in map(str.casefold, groups):
            raise InputError(f'reference: no group is named "{name}". {nearest(name, groups)}', option="reference")

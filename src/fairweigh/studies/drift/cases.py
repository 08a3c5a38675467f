"""Reading the columns once, into arrays sorted by cohort."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fairweigh.data.design import columns_in
from fairweigh.data.rows import Rows, codes_of, in_canonical_order
from fairweigh.data.source import MISSING, Source
from fairweigh.errors import InputError
from fairweigh.notes import Note
from fairweigh.stats.resampling import fold_numbers, split_numbers
from fairweigh.studies.drift.options import DriftOptions
from fairweigh.studies.drift.timeline import timeline
from fairweigh.studies.giveaways import check_giveaways
from fairweigh.studies.grouping import Grouping, groupings

MOST_COHORTS = 150
TRAINING, LATER = "training", "later"


@dataclass(frozen=True)
class Period:
    """One cohort, or with no `cohort`, all the cohorts of a `sample`."""

    sample: str
    cohort: str | None
    rows: slice

    def keys(self) -> dict[str, Any]:
        return {"sample": self.sample, "cohort": self.cohort}

    def __len__(self) -> int:
        return self.rows.stop - self.rows.start


@dataclass(frozen=True)
class Cases:
    """The rows used, earliest cohort first."""

    event: np.ndarray
    person: np.ndarray | None
    fold: np.ndarray
    cohort: np.ndarray  # Each row's place in `cohorts`.
    known: np.ndarray  # When each row's outcome was complete, on the scale of `starts`.
    starts: np.ndarray
    cohorts: list[Period]
    training: Period
    later: Period
    groupings: list[Grouping]
    predictors: pl.DataFrame
    frame: pl.DataFrame  # With `row`, the place in the input, and any `score` and `category`.

    @property
    def later_cohorts(self) -> list[Period]:
        return [period for period in self.cohorts if period.sample == LATER]

    @property
    def periods(self) -> list[Period]:
        """All training rows, each cohort, then all later rows."""
        return [self.training, *self.cohorts, self.later]

    def people(self, rows: slice | np.ndarray) -> np.ndarray | None:
        return None if self.person is None else self.person[rows]

    def size(self, rows: slice | np.ndarray) -> dict[str, int]:
        """A table's `n` and `people`."""
        n = len(self.event[rows])
        return {"n": n, "people": n if self.person is None else int(np.count_nonzero(np.bincount(self.person[rows])))}


def parts(period: Period, divisions: list[Grouping]) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    """The keys and row numbers of each group that has rows in the period."""
    for division in divisions:
        for group, rows in Grouping(division.by, division.groups, division.codes[period.rows]).members():
            if len(rows):
                yield {**period.keys(), "by": division.by, "group": group}, rows + period.rows.start


def read_cases(source: Source, options: DriftOptions) -> tuple[Cases, pl.DataFrame, list[Note]]:
    """The cases, the account of every row, and cautions."""
    times, notes = timeline(source, options)
    predictors = columns_in([term for terms in options.sets().values() for term in terms])
    rows = Rows(times.with_columns(**_columns(source, options, predictors)).with_row_index("row"), source.name)
    rows.drop_blank({"start": options.cohort})
    before = rows.frame.height
    rows.drop(pl.col("unfinished"), "Follow-up had not finished")
    if unfinished := before - rows.frame.height:
        text = "{n} recent cases were left out because their follow-up had not finished; they would look too safe."
        notes.append(Note("unfinished_follow_up", text, unfinished))
    needed = {"event": options.outcome, "person": options.person, "score": options.score}
    rows.drop_blank({key: column for key, column in needed.items() if column})
    frame = in_canonical_order(rows.frame, ["start"], ignore=["row"])
    cohorts = _cohorts(frame, options, unfinished)
    split = sum(len(period) for period in cohorts if period.sample == TRAINING)
    event, person = frame["event"].to_numpy(), codes_of(frame["person"]) if options.person else None
    divisions = {by: frame[f"by {by}"] for by in dict.fromkeys([*options.by, *filter(None, [options.high_risk])])}
    cases = Cases(
        event=event,
        person=person,
        fold=_folds(event, person, [slice(0, split), *(one.rows for one in cohorts if one.sample == LATER)], options),
        cohort=codes_of(frame["start"]),
        known=frame["known"].to_numpy(),
        starts=frame["start"].unique().sort().to_numpy(),
        cohorts=cohorts,
        training=Period(TRAINING, None, slice(0, split)),
        later=Period(LATER, None, slice(split, frame.height)),
        groupings=groupings(frame.height, divisions),
        predictors=pl.DataFrame({column: frame[f"x {column}"] for column in predictors}),
        frame=frame,
    )
    notes += check_giveaways(
        cases.predictors, event, options, file=source.name, outcome=options.outcome, allow=options.allow
    )
    return cases, rows.table(), notes


def _columns(source: Source, options: DriftOptions, predictors: list[str]) -> dict[str, pl.Series]:
    columns = {}
    for column in predictors:
        values = source.predictor(column, categorical=column in options.categorical)
        columns[f"x {column}"] = values if values.dtype.is_numeric() else values.set(values == MISSING, None)
    if options.score:
        columns["score"] = source.numbers(options.score)
    columns["event"] = source.events(options.outcome, options.event)
    if options.person:
        columns["person"] = source.ids(options.person)
    if options.category:
        columns["category"] = source.groups(options.category, most=30)
    if options.high_risk:
        marked = source.events(options.high_risk, option="high_risk")
        names = marked.replace_strict([True, False], ["yes", "no"], default=MISSING)
        columns[f"by {options.high_risk}"] = names.cast(pl.Enum(["yes", "no", MISSING]))
    return columns | {f"by {by}": source.groups(by, most=50) for by in options.by}


def _cohorts(frame: pl.DataFrame, options: DriftOptions, unfinished: int) -> list[Period]:
    table = frame.group_by("start", maintain_order=True).agg(pl.first("label", "training"), pl.len())
    if table.height > MOST_COHORTS:
        raise InputError(
            f'"{options.cohort}" makes {table.height:,} cohorts, past the limit of {MOST_COHORTS}. Use longer periods.',
            option="cohort",
        )
    if table["training"].all() or not table["training"].any():
        lacking = "later cohort to test on" if table["training"].all() else "cohort to train on"
        why = " that have finished follow-up (give as_of if the records run past the latest case)" if unfinished else ""
        raise InputError(
            f"train_until={options.train_until} leaves no {lacking}. The cohorts{why} run from {table['label'][0]} to "
            f"{table['label'][-1]}.",
            option="train_until",
        )
    ends = table["len"].cum_sum()
    return [
        Period(TRAINING if training else LATER, label, slice(end - n, end))
        for (_, label, training, n), end in zip(table.rows(), ends, strict=True)
    ]


def _folds(event: np.ndarray, person: np.ndarray | None, blocks: list[slice], options: DriftOptions) -> np.ndarray:
    """Deal people into folds in the order of time, so that no later row changes an earlier row's fold."""
    rng = np.random.default_rng(options.seed)
    person = np.arange(len(event)) if person is None else person
    of_person = np.full(person.max() + 1, -1)
    training, *later = blocks
    of_person[person[training]] = fold_numbers(event[training], options.folds, rng, person[training])
    for block in later:
        new = np.flatnonzero(of_person[person[block]] < 0) + block.start
        if len(new):
            of_person[person[new]] = split_numbers(len(new), [1] * options.folds, rng, person[new], event[new])
    return of_person[person]

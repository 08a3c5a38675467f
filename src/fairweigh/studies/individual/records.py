"""The study's rows: split by date, and each given only the outcomes that were known when it began."""

import contextlib
import math
import re
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from fairweigh.data.design import Design, columns_in
from fairweigh.data.rows import Rows, codes_of, in_canonical_order
from fairweigh.data.source import Source
from fairweigh.errors import InputError
from fairweigh.models.probit.fitting import check_history_length
from fairweigh.notes import Note
from fairweigh.studies.giveaways import check_giveaways
from fairweigh.studies.individual.options import IndividualOptions

HOLDOUT_SHARE = 0.15
MOST_GROUPS = 50
MOST_REPEATS = 0.01  # The share of rows that may repeat a person and a date without comment.
FEWEST_SETS, MOST_AGREEING = 10, 0.9  # Of the sets of rows with one person, one date and an event.
EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Records:
    """The rows used, each person's together and in the order in which their outcomes became known.

    Attributes
    ----------
    row
        Each one's place in the input.
    train, holdout
        Which rows ended before the holdout began, and which began in it. The rest serve only as history.
    first, past
        Where the row's person starts, and how many of their outcomes were known before the row's date.
    """

    rows: pl.DataFrame
    row: np.ndarray
    predictors: pl.DataFrame
    events: np.ndarray
    person: np.ndarray
    when: np.ndarray
    train: np.ndarray
    holdout: np.ndarray
    first: np.ndarray
    past: np.ndarray
    category: pl.Series | None
    by: dict[str, pl.Series]
    holdout_from: str
    notes: list[Note]


def read_records(source: Source, options: IndividualOptions) -> Records:
    when, ended, dated = _times(source, options)
    inputs = {f"x {name}": name for name in columns_in(options.predictors)}
    columns = {
        "row": pl.int_range(source.height, eager=True),
        "person": source.ids(options.person) if options.person else None,
        "when": when,
        "known": ended,
        "event": source.events(options.outcome, options.event),
        **{key: source.predictor(name, categorical=name in options.categorical) for key, name in inputs.items()},
        "category": source.groups(options.category, most=MOST_GROUPS) if options.category else None,
        **{f"by {name}": source.groups(name, most=MOST_GROUPS) for name in options.by},
    }
    rows = Rows(pl.DataFrame({key: values for key, values in columns.items() if values is not None}), source.name)
    identity = {"person": options.person} if options.person else {}
    rows.drop_blank({**identity, "when": options.date, "event": options.outcome})
    # Before blank predictors are dropped, since being blank may be what gives the outcome away.
    given = rows.frame.select(list(inputs)).rename(inputs), rows.frame["event"].to_numpy()
    notes = check_giveaways(*given, options, file=source.name, outcome=options.outcome, allow=options.allow)
    rows.drop_blank(inputs)
    if options.person:
        _refuse_charges(rows.frame, source, options)
    cutoff = _cutoff(rows.frame["when"], options, dated)
    rows.drop(pl.col("known").is_null() & (pl.col("when") < cutoff), f'"{options.ended}" is blank before the holdout')
    in_training = (pl.col("known") < cutoff).fill_null(False)
    training = rows.frame.filter(in_training).select(list(inputs)).rename(inputs)
    if not training.height:
        message = f"{source.name}: no case ended before {_shown(cutoff, dated)}, so none can train the model."
        raise InputError(f"{message} Choose a later --holdout-from.", option="holdout_from")
    unseen = Design.learn(training, options.predictors).unseen(rows.frame.select(list(inputs)).rename(inputs))
    rows.drop(unseen, "A predictor has a category that no training row has")
    if not (rows.frame["when"] >= cutoff).any():
        message = (
            f"{source.name}: no usable case began on or after {_shown(cutoff, dated)}, so none can test the model."
        )
        raise InputError(f"{message} Choose an earlier --holdout-from.", option="holdout_from")
    frame = rows.frame.with_columns(pl.col("known").fill_null(math.inf))
    if options.person:
        frame = frame.with_columns(person=codes_of(frame["person"]))
    frame = in_canonical_order(frame, [*identity, "known"], ignore=["row"])
    person = frame["person"].to_numpy() if options.person else np.arange(frame.height)
    check_history_length(np.bincount(person))
    began, known = frame["when"].to_numpy(), frame["known"].to_numpy()
    first, past = _histories(person, began, known)
    return Records(
        rows=rows.table(),
        row=frame["row"].to_numpy(),
        predictors=frame.select(list(inputs)).rename(inputs),
        events=frame["event"].to_numpy(),
        person=person,
        when=began,
        train=known < cutoff,
        holdout=began >= cutoff,
        first=first,
        past=past,
        category=frame["category"] if options.category else None,
        by={name: frame[f"by {name}"] for name in options.by},
        holdout_from=_shown(cutoff, dated),
        notes=notes,
    )


def _refuse_charges(frame: pl.DataFrame, source: Source, options: IndividualOptions) -> None:
    """Copies of one outcome would pass for a person behaving consistently, and so inflate tau."""
    sets = frame.group_by("person", "when").agg(rows=pl.len(), events=pl.col("event").sum())
    repeated = sets.filter(pl.col("rows") > 1, pl.col("events") > 0)
    agreeing = repeated.filter(pl.col("rows") == pl.col("events")).height
    common = frame.height - sets.height > MOST_REPEATS * frame.height
    if common and agreeing >= max(FEWEST_SETS, MOST_AGREEING * repeated.height):
        raise InputError(
            f'{source.name}: {frame.height - sets.height:,} rows repeat a "{options.person}" and a "{options.date}", '
            "and nearly always the outcome too, as the charges of one case do. Counted as separate cases, they would "
            "exaggerate how much people differ. Keep one row for each person and date.",
            option="data",
        )


def _histories(person: np.ndarray, began: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each row's person starts, and how many of their outcomes were known strictly before the row began."""
    times = np.unique(began)
    places = person * (len(times) + 1)
    keys, first = places + np.searchsorted(times, known, side="right"), np.searchsorted(person, person)
    return first, np.searchsorted(keys, places + np.searchsorted(times, began), side="right") - first


def _times(source: Source, options: IndividualOptions) -> tuple[pl.Series, pl.Series, bool]:
    """When each case began and ended, as numbers, and whether those count days since 1970."""
    dated = True
    if not source.raw(options.date).dtype.is_temporal() and not _is_day(options.holdout_from or ""):
        with contextlib.suppress(InputError):  # Years and visit numbers are numbers. Anything else must be dates.
            dated = source.numbers(options.date).count() == 0
    read = source.dates if dated else source.numbers
    began, ended = (read(name).to_physical().cast(pl.Float64) for name in (options.date, options.ended or options.date))
    if options.ended and (backward := (ended < began).fill_null(False)).any():
        source.refuse(options.ended, backward, f'must not be before "{options.date}"', "Correct them, or blank them.")
    return began, ended, dated


def _is_day(text: str) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text))


def _cutoff(when: pl.Series, options: IndividualOptions, dated: bool) -> float:
    text = options.holdout_from
    if text is None:
        times, counts = np.unique(when.to_numpy(), return_counts=True)
        if len(times) < 2:
            raise InputError(
                f'"{options.date}" is the same in every row, so no later cases can test the model.', option="date"
            )
        return float(times[1 + np.argmin(abs(counts.cumsum()[:-1] / len(when) - (1 - HOLDOUT_SHARE)))])
    with contextlib.suppress(ValueError):
        if dated:
            return (date.fromisoformat(f"{text}-01-01" if len(text) == 4 else text) - EPOCH).days
        if math.isfinite(number := float(text)):
            return number
    wanted = "a date such as 2018-01-01" if dated else f'a number, since "{options.date}" holds numbers'
    raise InputError(f'holdout_from must be {wanted}, not "{text}".', option="holdout_from")


def _shown(time: float, dated: bool) -> str:
    return (EPOCH + timedelta(days=time)).isoformat() if dated else f"{time:.10g}"

"""Putting rows into ordered cohorts, and saying when each row's outcome became known."""

import datetime
import re

import polars as pl

from fairweigh.data.source import Source, levels_of
from fairweigh.errors import InputError, nearest, some
from fairweigh.notes import Note
from fairweigh.report.words import plain
from fairweigh.studies.drift.options import DriftOptions

_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_PER_YEAR = {"y": 1, "m": 12, "d": 365.25}
_YEARS = (1800, 2200)
_FULL_DATE = r"\d[-/. ]\w+[-/.]\d|[A-Za-z]{3}.*\d,? \d{4}|\d[- ]?[A-Za-z]{3,}[- ,]*\d|^(19|20)\d\d[01]\d[0-3]\d$"
_YEAR_FIRST = r"^\D*(19|20)\d\d"
_PERIOD = re.compile(r"(\d{4})(?:[- ]?Q([1-4])|-(0[1-9]|1[0-2]))?", re.IGNORECASE)


def timeline(source: Source, options: DriftOptions) -> tuple[pl.DataFrame, list[Note]]:
    """For each row: its cohort's `label` and `start`, whether it is for `training`, and its follow-up.

    `known` is when the row's outcome was complete, on the scale of `start`. `unfinished` marks rows for which that is
    past the end of the records.
    """
    column = options.cohort
    raw = source.raw(column)
    if raw.dtype.is_temporal():
        return _from_dates(source.dates(column), options)
    text = source.ids(column).drop_nulls().unique()
    if 2 * text.str.contains(_FULL_DATE).sum() > len(text):
        return _from_dates(source.dates(column), options)
    if not source.labels(column) and 2 * text.cast(pl.Float64, strict=False).count() >= len(text):
        return _from_numbers(source.numbers(column), options)
    prefixes = text.str.extract(r"^(\D*)").n_unique()
    if raw.dtype == pl.Enum or source.labels(column) or (text.str.contains(_YEAR_FIRST).all() and prefixes == 1):
        return _from_labels(source.categories(column), options)
    raise InputError(
        f'{source.name}: the order of the cohorts in "{column}" ({some(text.sort(), quote=True)}) is not clear. Use '
        "numbers, dates, or labels that start with a year, such as 2019Q2.",
        column=column,
    )


def _from_numbers(numbers: pl.Series, options: DriftOptions) -> tuple[pl.DataFrame, list[Note]]:
    distinct = numbers.drop_nulls().unique()
    # A whole number, such as a year, covers everything up to the next. Other numbers are moments.
    width = float((distinct == distinct.floor()).all())
    length, unit = options.follow_up_length()
    latest = float(distinct.max() or 0)  # type: ignore[arg-type]
    if len(not_years := distinct.filter(~distinct.is_between(*_YEARS))):
        _refuse_length(options, plain(not_years.sort()[0]))
    end = latest + width if options.as_of is None else _end_as_number(options.as_of, "as_of", width)
    known = numbers + width + length / _PER_YEAR[unit]
    frame = pl.DataFrame(
        {
            "label": numbers.replace_strict(distinct, [plain(one) for one in distinct], default=None),
            "start": numbers,
            "training": numbers + width <= _end_as_number(options.train_until, "train_until", width),
            "known": known,
            "unfinished": known > end + 1e-9,
        }
    )
    return frame, _notes(options, f"the end of {plain(latest)}")


def _end_as_number(text: str, option: str, width: float) -> float:
    if re.fullmatch(r"-?\d+(\.\d+)?", text.strip()):
        return float(text) + width
    after = _last_day(text, option) + datetime.timedelta(days=1)
    return after.year + (after.month - 1 + (after.day - 1) / 31) / 12


def _from_dates(dates: pl.Series, options: DriftOptions) -> tuple[pl.DataFrame, list[Note]]:
    last = _last_day(options.train_until, "train_until")
    date = pl.col("date")
    opening = date.dt.truncate(f"{_MONTHS[options.period]}mo")
    name = {
        "year": date.dt.strftime("%Y"),
        "quarter": date.dt.strftime("%YQ") + date.dt.quarter().cast(pl.String),
        "month": date.dt.strftime("%Y-%m"),
    }[options.period]
    # Where training ends inside a period, that period becomes two cohorts.
    cut = ((date <= last).any() & (date > last).any()).over(opening)
    after = last + datetime.timedelta(days=1)
    part = (
        pl.when(date <= last)
        .then(pl.lit(f" to {last:%b} {last.day}"))
        .otherwise(pl.lit(f" from {after:%b} {after.day}"))
    )
    length, unit = options.follow_up_length()
    months = length * 12 / _PER_YEAR[unit]
    step = f"{months:.0f}mo" if unit != "d" and months.is_integer() else f"{months * 365.25 / 12:.0f}d"
    end = dates.max() if options.as_of is None else _last_day(options.as_of, "as_of")
    frame = dates.to_frame("date").select(
        label=pl.when(cut).then(name + part).otherwise(name),
        start=pl.when(cut & (date > last)).then(pl.lit(after)).otherwise(opening).to_physical().cast(pl.Float64),
        training=date <= last,
        known=date.dt.offset_by(step).to_physical().cast(pl.Float64) + 1,
        unfinished=date.dt.offset_by(step) > pl.lit(end, pl.Date),
    )
    if options.follow_up is None:
        frame = frame.with_columns(unfinished=False)
    return frame, _notes(options, str(end)[:7])


def _last_day(text: str, option: str) -> datetime.date:
    """The last day of a year, quarter or month, or the day itself."""
    try:
        if not (found := _PERIOD.fullmatch(text.strip())):
            return min(datetime.date.fromisoformat(text.strip()), datetime.date(9998, 12, 31))
        month = 3 * int(found[2]) if found[2] else int(found[3] or 12)
        return datetime.date(int(found[1]) + month // 12, month % 12 + 1, 1) - datetime.timedelta(days=1)
    except (ValueError, OverflowError):
        raise InputError(
            f'Write {option} as 2019, 2019Q2, 2019-06 or 2019-06-30, not "{text}".', option=option
        ) from None


def _from_labels(labels: pl.Series, options: DriftOptions) -> tuple[pl.DataFrame, list[Note]]:
    levels = levels_of(labels)
    _refuse_length(options, levels[0])
    if options.train_until not in levels:
        raise InputError(
            f'"{options.train_until}" is not one of the cohorts. {nearest(options.train_until, levels)}',
            option="train_until",
        )
    place = labels.to_physical().cast(pl.Float64)
    columns = {"label": labels.cast(pl.String), "start": place, "training": place <= levels.index(options.train_until)}
    return pl.DataFrame(columns).with_columns(known=place + 1, unfinished=False), _notes(options, "")


def _refuse_length(options: DriftOptions, example: str) -> None:
    """A length of time cannot be added to cohorts such as wave 3 or 201906."""
    options.require(
        not options.follow_up_length()[0],
        f'follow_up needs "{options.cohort}" to hold years or dates, not values such as "{example}". Give 0 only if '
        "every outcome was known by the end of its cohort.",
        "follow_up",
    )


def _notes(options: DriftOptions, latest: str) -> list[Note]:
    if options.follow_up is None:
        text = (
            "No follow-up length was given, so every outcome is taken as complete. If recent cohorts were followed "
            "for less time than earlier ones, they look safer than they are."
        )
        return [Note("follow_up_unknown", text)]
    if options.as_of is None and options.follow_up_length()[0]:
        text = (
            f"Outcome records are taken to stop with the latest case ({latest}). If they run later, giving their last "
            "day (as_of) brings back the cohorts whose follow-up has finished."
        )
        return [Note("records_end_assumed", text)]
    return []

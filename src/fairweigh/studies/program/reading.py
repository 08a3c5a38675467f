"""One frame of complete rows, from one file or two."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairweigh.data.design import columns_in
from fairweigh.data.reading import Data
from fairweigh.data.rows import Rows
from fairweigh.data.source import Source, levels_of
from fairweigh.errors import InputError
from fairweigh.notes import Note
from fairweigh.studies.giveaways import check_giveaways
from fairweigh.studies.program.options import ProgramOptions
from fairweigh.studies.program.sample import BY, CASE, JOINED, OUTCOME, PERSON, ROW

LEAST_CONTINUOUS = 5  # Fewer values than this are more often yes, no and codes for unknown than a count.
MOST_CODED = 8


@dataclass(frozen=True)
class Reading:
    """`rows` holds the complete rows, and `index` identifies every row that was read."""

    sources: list[Source]
    rows: Rows
    index: pl.DataFrame
    binary: bool
    notes: list[Note]


def read(data: Data, options: ProgramOptions) -> Reading:
    """Cast the columns, stack the files, and count out the rows that are incomplete."""
    sources = [options.open(data)]
    if options.pilot:
        sources.append(_open_population(options))
    outcome = _outcome(sources[0], options)
    binary = outcome.dtype == pl.Boolean
    _check_against_outcome(options, binary)
    frame = _stacked(sources, outcome.cast(pl.Float64), options)
    rows = Rows(frame, sources[0].name)
    if options.treatment:
        rows.drop_blank({JOINED: options.treatment})
    if options.person:
        rows.drop_blank({PERSON: options.person})
    if options.person and options.pilot:
        listed = pl.col(PERSON).is_in(pl.col(PERSON).filter(JOINED).implode())
        rows.drop(listed & ~pl.col(JOINED), "A participant who is also in the population's file")
    before, notes = rows.frame.height, []
    needs_outcome = pl.col(JOINED) if options.pilot else pl.lit(True)
    rows.drop(pl.col(OUTCOME).is_null() & needs_outcome, f'"{options.outcome}" is blank')
    # Before blank predictors are dropped, since being blank may be what tells.
    if binary and (known := rows.frame.drop_nulls(OUTCOME)).height:
        predictors, event = known.select(columns_in(options.terms)), known[OUTCOME].to_numpy() > 0
        notes = check_giveaways(
            predictors, event, options, file=sources[0].name, outcome=options.outcome, allow=options.allow
        )
    rows.drop_blank({column: column for column in columns_in(options.terms)})
    _check_contrast(rows.frame, sources[0], options)
    notes += [*_blank_notes(before - rows.frame.height), *_population_notes(sources, rows.frame, options)]
    index = frame.select(name for name in (CASE, ROW, JOINED, PERSON) if name in frame.columns)
    return Reading(sources, rows, index, binary, notes)


def _open_population(options: ProgramOptions) -> Source:
    try:
        source = options.model_copy(update={"sheet": options.population_sheet}).open(options.population)
    except InputError as error:
        raise InputError(f"population: {error}", option="population") from None
    if source.path is None:
        source.name = "The population"
    return source


def _outcome(source: Source, options: ProgramOptions) -> pl.Series:
    """True/false for a binary outcome, and otherwise numbers."""
    if options.outcome_type == "continuous":
        return source.numbers(options.outcome)
    if options.outcome_type == "binary" or options.event is not None:
        return source.events(options.outcome, options.event or ())
    values = source.predictor(options.outcome)
    if values.dtype.is_numeric() and _is_measurement(values.drop_nulls()):
        return values
    try:
        return source.events(options.outcome)
    except InputError as error:
        hint = "If it is a count or a measurement, say so with --outcome-type continuous."
        raise InputError(f"{error} {hint}", column=options.outcome) from None


def _is_measurement(values: pl.Series) -> bool:
    """Whether numbers are clearly amounts, and not yes and no with a few codes such as 97, 98 and 99."""
    distinct = values.unique().to_numpy()
    answers, codes = np.isin(distinct, (0, 1, 2)).sum(), ((distinct < 0) | (distinct >= 7)).sum()
    coded = answers >= 2 and answers + codes == len(distinct) <= MOST_CODED
    return len(distinct) >= LEAST_CONTINUOUS and not coded


def _check_against_outcome(options: ProgramOptions, binary: bool) -> None:
    options.require(
        not binary or options.benchmark is None or 0 <= options.benchmark <= 1,
        f"The benchmark is a rate between 0 and 1, not {options.benchmark}. Write 60% as 0.6.",
        "benchmark",
    )
    options.require(
        binary or options.event is None,
        "A continuous outcome has no event. Leave out --event or --outcome-type.",
        "event",
    )


def _stacked(sources: list[Source], outcome: pl.Series, options: ProgramOptions) -> pl.DataFrame:
    first = sources[0]
    total = sum(source.height for source in sources)
    if options.treatment:
        joined = first.events(options.treatment, options.treated or (), option="treated")
    else:
        joined = pl.Series(np.arange(total) < first.height)
    columns = {
        CASE: pl.int_range(total, eager=True),
        ROW: pl.concat([source.row_numbers.cast(pl.Int64) for source in sources]),
        JOINED: joined,
        OUTCOME: outcome.extend_constant(None, total - first.height),
    }
    codes = {*options.categorical, *(set(options.exact) - set(columns_in(options.predictors)))}
    for column in columns_in([*options.terms, *options.describe]):
        parts = [source.predictor(column, categorical=column in codes) for source in sources]
        columns[column] = _joined_up(parts, sources)
        options.require(
            column not in options.calipers or columns[column].dtype.is_numeric(),
            f'"{column}" holds categories, which have no caliper. To match within them, name it in exact.',
            "calipers",
        )
    for column in options.by:
        columns[BY + column] = _joined_up([source.groups(column) for source in sources], sources)
    if options.person:
        columns[PERSON] = pl.concat([source.ids(options.person) for source in sources])
    return pl.DataFrame(columns)


def _joined_up(parts: list[pl.Series], sources: list[Source]) -> pl.Series:
    """One column from each file's. Categories that differ only in letter case are one, as they are within a file."""
    numeric = [part.dtype.is_numeric() for part in parts]
    if len(parts) == 1 or all(numeric):
        return pl.concat(parts)
    if any(numeric):
        numbers, text = (sources[numeric.index(kind)].name for kind in (True, False))
        raise InputError(
            f'"{parts[0].name}" holds numbers in {numbers} but categories in {text}. Code it the same way in both, '
            "or name it in --categorical.",
            column=parts[0].name,
        )
    spelling: dict[str, str] = {}
    renamed = [{level: spelling.setdefault(level.lower(), level) for level in levels_of(part)} for part in parts]
    levels = pl.Enum(list(spelling.values()))
    return pl.concat(
        [part.cast(pl.String).replace(names).cast(levels) for part, names in zip(parts, renamed, strict=True)]
    )


def _check_contrast(frame: pl.DataFrame, source: Source, options: ProgramOptions) -> None:
    if frame[JOINED].n_unique() < 2:
        raise InputError(
            f"{source.name}: {'everyone' if frame[JOINED][0] else 'nobody'} with complete data took part, so there is "
            "no second group. Check who is marked as taking part, and the predictors for blanks.",
            option="population" if options.pilot else "treatment",
        )
    if frame[OUTCOME].drop_nulls().n_unique() < 2:
        raise InputError(
            f'{source.name}: "{options.outcome}" is the same for everyone, so there is nothing to adjust. Check the '
            "column, and the label named with --event.",
            column=options.outcome,
        )


def _blank_notes(lost: int) -> Iterator[Note]:
    if lost:
        text = (
            "{n} rows were left out for a blank outcome or predictor. The results describe the people with complete "
            "records, who may differ from the rest."
        )
        yield Note("incomplete", text, lost)


def _population_notes(sources: list[Source], frame: pl.DataFrame, options: ProgramOptions) -> Iterator[Note]:
    if not options.pilot:
        return
    if sources[1].has(options.outcome):
        yield Note(
            "population_outcome",
            f'The population\'s file has a column "{options.outcome}", which was not used. If it holds the same '
            "outcome "
            "for people who did not take part, put both groups in one file and use the treatment design.",
        )
    profiles = frame.select(columns_in(options.terms)).hash_rows()
    inside, outside = profiles.filter(frame[JOINED]), profiles.filter(~frame[JOINED])
    # Profiles that are nearly all unique among participants would not all turn up again by chance.
    if len(inside) >= 20 and inside.n_unique() > 0.99 * len(inside) and inside.is_in(outside.implode()).all():
        yield Note(
            "participants_in_population",
            "Every participant has an exact twin in the population's file, which therefore seems to include them. "
            "If so, the figure for non-participants is really the figure for everyone. Name the id column with "
            "person, and they are taken out.",
        )

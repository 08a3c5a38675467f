"""From a file to one frame of usable cases, in canonical order."""

from dataclasses import dataclass

import polars as pl

from fairweigh.data.design import columns_in
from fairweigh.data.reading import Data
from fairweigh.data.rows import Rows, in_canonical_order
from fairweigh.data.source import MAX_LEVELS, Source
from fairweigh.data.table import folded
from fairweigh.errors import InputError
from fairweigh.notes import Note
from fairweigh.report import words
from fairweigh.studies.sentences import federal
from fairweigh.studies.sentences.federal_codes import LABELS, LIFE
from fairweigh.studies.sentences.options import SentencesOptions

FEWEST_CASES = 200
# A colon cannot be in a factor's name, so these cannot clash with one.
ROW, SENTENCE, LOW, HIGH, FLOOR, CAPPED = ":row", ":sentence", ":low", ":high", ":floor", ":capped"
NO_MINIMUMS = Note(
    "no_minimums", "These data do not record mandatory minimums, so a sentence that the law required can be flagged."
)


@dataclass(frozen=True)
class Records:
    """The cases to analyze. `options` has the preset's choices filled in."""

    source: Source
    options: SentencesOptions
    federal: bool
    frame: pl.DataFrame
    rows: pl.DataFrame
    notes: list[Note]


def read_records(data: Data, options: SentencesOptions) -> Records:
    """Cast the columns, count the rows that cannot be used, and refuse a study that cannot be done."""
    source = options.open(data)
    is_federal = federal.applies(source, options)
    options = _checked(federal.completed(source, options) if is_federal else options)
    name = str(options.sentence)
    sentence = federal.months(source, name, float(options.cap or 0)) if is_federal else source.numbers(name)
    if (sentence < 0).any():
        source.refuse(name, (sentence < 0).fill_null(False), "must hold months", "Treat such codes with --missing.")
    if not options.cap and (coded := (sentence >= LIFE).fill_null(False)).any():
        fix = "If those are codes for life, set a cap, such as --cap 540. Treat a code for unknown with --missing."
        source.refuse(name, coded, f"must be under {LIFE:,} months", fix)
    columns = {
        ROW: pl.int_range(source.height, eager=True),
        SENTENCE: sentence.clip(upper_bound=options.cap) if options.cap else sentence,
        CAPPED: sentence >= (options.cap or float("inf")),
        **{column: _factor(source, column, options, is_federal) for column in _factors(options)},
    }
    if options.guideline:
        columns[LOW], columns[HIGH] = map(source.numbers, options.guideline)
        if (backward := (columns[LOW] > columns[HIGH]).fill_null(False)).any():
            need = f'must not exceed "{options.guideline[1]}"'
            source.refuse(options.guideline[0], backward, need, "Name the minimum first, or correct the rows.")
    if options.statutory_minimum:
        columns[FLOOR] = source.numbers(options.statutory_minimum)
    rows = Rows(pl.DataFrame(columns), source.name)
    rows.drop_blank({SENTENCE: name})
    if is_federal and options.guideline:
        rows.drop(pl.col(LOW).is_null() | pl.col(HIGH).is_null(), "No guideline range is recorded")
    frame = in_canonical_order(rows.frame, ignore=[ROW])
    _check_size(frame.height, options, source.name)
    return Records(source, options, is_federal, frame, rows.table(), _notes(frame, options, is_federal))


def _factors(options: SentencesOptions) -> list[str]:
    return list(dict.fromkeys([*options.relevant, *columns_in(options.irrelevant), *options.by]))


def _factor(source: Source, column: str, options: SentencesOptions, is_federal: bool) -> pl.Series:
    if is_federal and (labeled := federal.factor(source, column)) is not None:
        return labeled
    if column in options.by and column not in (*options.relevant, *columns_in(options.irrelevant)):
        return source.groups(column, most=MAX_LEVELS)
    coded = folded(column) in map(folded, (*options.categorical, *options.by))
    values = source.predictor(column, categorical=coded)
    if not values.count():
        raise InputError(f'{source.name}: column "{column}" is entirely blank. Leave it out.', column=column)
    # An irrelevant yes or no is two groups, so that each has its rate and a blank is a third.
    two_groups = (
        column not in options.relevant and values.dtype.is_numeric() and values.n_unique() <= 2 + values.has_nulls()
    )
    return source.groups(column) if two_groups else values


def _checked(options: SentencesOptions) -> SentencesOptions:
    """Refuse lists that are empty or overlap. A column named twice, in any letter case, is named once."""
    for name in ("sentence", "relevant", "irrelevant"):
        advice = "Only a Sentencing Commission or JUSTFAIR file can do without it."
        options.require(getattr(options, name), f'sentences: "{name}" is required. {advice}', name)
    for column in (*options.relevant, *options.by):
        options.require(":" not in column, f'"{column}": only "irrelevant" takes interactions.', "relevant")
    spelling = {folded(column): column for column in reversed(_factors(options))}

    def respelled(terms: tuple[str, ...]) -> tuple[str, ...]:
        parts = (dict.fromkeys(spelling.get(folded(part), part) for part in term.split(":")) for term in terms)
        return tuple(dict.fromkeys(map(":".join, parts)))

    lists = ("relevant", "irrelevant", "by", "comparable")
    options = options.model_copy(update={name: respelled(getattr(options, name)) for name in lists})
    for column in columns_in(options.irrelevant):
        both = f'"{column}" is listed as both relevant and irrelevant. Keep it in one list.'
        options.require(column not in options.relevant, both, "irrelevant")
    itself = f'"{options.sentence}" is the sentence, and cannot also be a factor.'
    options.require(folded(str(options.sentence)) not in spelling, itself, "sentence")
    for column in options.comparable:
        options.require(column in options.relevant, f'comparable: "{column}" is not a relevant factor.', "comparable")
    for column in options.categorical:
        options.require(folded(column) in spelling, f'categorical: "{column}" is not a factor.', "categorical")
    return options


def _check_size(cases: int, options: SentencesOptions, name: str) -> None:
    needed = max(FEWEST_CASES, round(1.5 * options.folds / options.alpha / (1 - options.test_share)))
    if cases < needed:
        raise InputError(
            f"{name} has {words.counted(cases, 'usable case')}, but at least {needed:,} are needed to find the "
            f"longest {words.level_name(options.alpha)} of like cases and to spread them over {options.folds} folds.",
            option="data",
        )


def _notes(frame: pl.DataFrame, options: SentencesOptions, is_federal: bool) -> list[Note]:
    notes = []
    if capped := int(frame[CAPPED].sum()):
        which = "Life sentences and terms" if is_federal else "Terms"
        text = f"{which} of {options.cap:g} months or more count as that long ({{n}} cases)."
        notes.append(Note("capped", text, capped))
    if is_federal and not options.statutory_minimum:
        notes.append(NO_MINIMUMS)
    numeric = [column for column in columns_in(options.irrelevant) if frame[column].dtype.is_numeric()]
    for column in numeric:
        if blanks := frame[column].null_count():
            text = f"{options.label(column)} is blank in {{n}} cases, which stage two treats as having the median."
            notes.append(Note("filled", text, blanks))
    if unsure := [column for column in numeric if not (is_federal and column.upper() in LABELS)]:
        text = (
            f"Stage two treats {words.listed(map(options.label, unsure))} as a quantity, with risk rising or falling "
            "steadily along it. A column of codes must be listed as categorical."
        )
        notes.append(Note("numeric_factor", text))
    return notes

"""Answers, however they were written, turned into cell numbers."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairweigh.data.distinct import distinct_values, look_up
from fairweigh.data.source import Source
from fairweigh.data.spellings import NO, NO_VALUE, YES
from fairweigh.errors import InputError, nearest, some
from fairweigh.instruments.cells import Cells, plain
from fairweigh.instruments.model import Instrument
from fairweigh.instruments.plan import Plan, make_plan
from fairweigh.instruments.scoring import Patterns, score_codes

UNFIT = -1  # The code of an answer that is in no cell.

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_STRETCH = re.compile(
    r"(?P<number>\d{1,9}) ?(?:(?P<up>\+|or (?:more|older|over))"
    r"|or (?:less|fewer|younger|under)|(?:-|to) ?(?P<last>\d{1,9}))"
)


@dataclass(frozen=True)
class Answers:
    """Everyone's cells, and for each question with `if_blank`, how many blanks it filled."""

    patterns: Patterns
    filled: dict[str, int]


def score_answers(instrument: Instrument, answers: pl.DataFrame) -> pl.DataFrame:
    """Score a frame that has a column named for each question. `fairweigh.score` adds files, notes and a report."""
    plan = make_plan(instrument)
    patterns = read_answers(plan, Source(answers), {}).patterns
    return patterns.spread(score_codes(plan, patterns.codes))


def read_answers(plan: Plan, source: Source, columns: Mapping[str, Sequence[str]]) -> Answers:
    """Read each question from the column of its name, or from those in `columns`: of several, any yes is a yes.

    A question with an empty list of columns is blank for everyone.
    """
    check_questions(plan, columns, "columns")
    names = plan.questions.names
    if absent := [name for name in names if name not in columns and not source.has(name)]:
        raise InputError(
            f"{source.name} has no column for {some(absent, most=30, quote=True)}, which {plan.instrument.name} asks. "
            f"Name each one's column, as in --columns {absent[0]}=COLUMN, or list it under --unanswered.",
            option="columns",
        )
    found, filled = [], {}
    for cells, name in zip(plan.questions.cells, names, strict=True):
        each = [_read_column(cells, source, column) for column in columns.get(name, [name])]
        if len(each) > 1 and cells.question.kind != "yes/no":
            raise InputError(f'"{name}" takes one column: only a yes/no question can take several.', option="columns")
        codes = each[0] if each else np.full(source.height, cells.size, np.int16)
        for other in each[1:]:
            codes = np.where((codes == 1) | (other == 1), 1, np.maximum(codes, other))
        if cells.question.if_blank is not None:
            filled[name] = int(np.count_nonzero(blank := codes == cells.size))
            codes[blank] = blank_cell(cells)
        found.append(codes)
    return Answers(Patterns.of(found, plan.questions.sizes, source.height), filled)


def read_person(plan: Plan, answers: Mapping[str, object]) -> np.ndarray:
    """One person's cells. A question that is not answered is blank."""
    check_questions(plan, answers, None)
    codes = []
    for cells, name in zip(plan.questions.cells, plan.questions.names, strict=True):
        answer = answers.get(name)
        [code] = cells_of(cells, [None if answer is None else str(answer)])
        if code == UNFIT:
            raise InputError(f'"{name}" must be {expected(cells)}, not {some([answer], quote=True)}.', option=name)
        codes.append(blank_cell(cells) if code == cells.size else code)
    return np.array(codes, np.int16)


def check_questions(plan: Plan, names: Collection[str], option: str | None) -> None:
    """Refuse a name that is not one of the instrument's questions."""
    for name in names:
        if name not in plan.questions.names:
            hint = nearest(name, plan.questions.names)
            raise InputError(f'{plan.instrument.name} does not ask "{name}". {hint}', option=option or name)


def expected(cells: Cells) -> str:
    """The answers that a question takes, in words."""
    question = cells.question
    if question.kind == "yes/no":
        return "yes or no (or Y/N, 1/0, true/false)"
    if not question.numeric:
        return f"one of {some(question.options, most=12, quote=True)}"
    kind = "a whole number" if question.kind == "whole" else "a number"
    if question.min is not None:
        top = "up" if question.max is None else f"to {plain(question.max)}"
        return f"{kind} from {plain(question.min)} {top}"
    return kind if question.max is None else f"{kind} up to {plain(question.max)}"


def spellings(cells: Cells) -> dict[str, int]:
    """The cell of each way to write an answer, with case and outer spaces set aside where that is not ambiguous."""
    question = cells.question
    if question.kind == "yes/no":
        others = {answer: (*words, *question.also.get(answer, ())) for answer, words in (("no", NO), ("yes", YES))}
    else:
        others = question.also
    exact: dict[str, int] = {}
    loose: dict[str, int] = {}
    for cell, answer in enumerate(question.options):
        for word in (answer, *others.get(answer, ())):
            if exact.setdefault(word, cell) != cell:
                raise InputError(f'question "{question.name}": "{word}" stands for two different answers.')
            loose[_folded(word)] = cell if loose.get(_folded(word), cell) == cell else UNFIT
    return loose | exact


def blank_cell(cells: Cells) -> int:
    """The cell that the instrument gives a blank, which is `cells.size` unless the question has `if_blank`."""
    [cell] = cells_of(cells, [cells.question.if_blank])
    if cell == UNFIT:
        raise InputError(f'question "{cells.question.name}": "if_blank" must be {expected(cells)}.')
    return cell


def cells_of(
    cells: Cells, texts: Sequence[str | None], missing: Collection[str] = (), labels: Mapping[str, str] | None = None
) -> list[int]:
    """The cell of each answer: `cells.size` for a blank, and UNFIT for one in no cell.

    A code's label outranks the code, so that 2 = "Yes" is a yes. A number's label is read only to see if it is unknown.
    """
    known, unknown = spellings(cells), {"", *map(_folded, missing)}

    def cell_of(text: str) -> int:
        if cells.question.numeric:
            cell = _number_cell(cells, _folded(text))
        else:
            cell = known.get(text, known.get(_folded(text), UNFIT))
        return cells.size if cell == UNFIT and _folded(text) in NO_VALUE else cell

    def labeled_cell(text: str) -> int:
        label = (labels or {}).get(text.strip().removesuffix(".0"), text)
        if {_folded(text), _folded(label)} & unknown:
            return cells.size
        return cell_of(text) if cells.question.numeric or cell_of(label) == UNFIT else cell_of(label)

    return [labeled_cell(text or "") for text in texts]


def _read_column(cells: Cells, source: Source, column: str) -> np.ndarray:
    if cells.question.kind == "number":
        series = source.numbers(column)
        if source.raw(column).dtype == pl.Float32:
            # Through text, a 32-bit 0.3 stays 0.3 and keeps its side of an edge.
            series = series.cast(pl.Float32).cast(pl.String).cast(pl.Float64)
        numbers = series.to_numpy()
        codes = cells.locate(numbers).astype(np.int16)
        codes[(codes == cells.size) & ~np.isnan(numbers)] = UNFIT
    else:
        values, index = distinct_values(source.raw(column))
        found = cells_of(cells, values.cast(pl.String).to_list(), source.missing, source.labels(column))
        codes = look_up(np.array(found, np.int16), index)
    if codes.min() == UNFIT:
        fix = "Correct them, or treat a value as unknown with --missing."
        source.refuse(column, pl.Series(codes == UNFIT), f"must hold {expected(cells)}", fix)
    return codes


def _number_cell(cells: Cells, text: str) -> int:
    """The cell of a number, or of a stretch such as `3+` or `1-2` that lies within one cell."""
    whole = cells.question.kind == "whole"
    if _NUMBER.fullmatch(text):
        low = high = float(text)
        if not math.isfinite(low) or (whole and not low.is_integer()):
            return UNFIT
    elif whole and (stretch := _STRETCH.fullmatch(text)):
        low = high = float(stretch["number"])
        if stretch["up"] or stretch["last"]:
            high = float(stretch["last"]) if stretch["last"] else min(cells.edges[-1] - 1, 1e15)
        else:
            low = cells.edges[0]
    else:
        return UNFIT
    first, last = cells.locate(np.array([low, high]))
    return int(first) if low <= high and first == last < cells.size else UNFIT


def _folded(text: str) -> str:
    """An answer without its case, its outer spaces, or the `.0` that a spreadsheet adds."""
    whole, _, fraction = (text := text.strip().lower()).partition(".")
    return whole if whole.lstrip("-").isdigit() and fraction and not fraction.strip("0") else text

"""Answers, however they were written, turned into cell numbers."""

from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from fairweigh.errors import InputError, nearest, some
from fairweigh.instruments.cells import Cells, plain
from fairweigh.instruments.model import Instrument
from fairweigh.instruments.plan import Plan, make_plan
from fairweigh.instruments.scoring import Patterns, score_codes

UNFIT = -1  # The code of an answer that is in no cell.

_YES_NO = {"no": ("n", "false", "f", "0"), "yes": ("y", "true", "t", "1")}
_LOOKUP_SPAN = 100_000


def score_answers(instrument: Instrument, answers: pl.DataFrame) -> pl.DataFrame:
    """Score a frame that has a column named for each question. `fairweigh.score` adds files, notes and a report."""
    plan = make_plan(instrument)
    columns = []
    for cells in plan.questions.cells:
        if (name := cells.question.name) not in answers.columns:
            raise InputError(f'There is no column "{name}". {nearest(name, answers.columns)}', column=name)
        columns.append(read_column(cells, answers[name]))
    patterns = Patterns.of(columns, plan.questions.sizes, answers.height)
    return score_codes(plan, patterns.codes)[patterns.index]


def read_column(cells: Cells, column: pl.Series, *, where: str = "", missing: Collection[str] = ()) -> np.ndarray:
    """Each answer's cell, and `cells.size` for a blank. An answer that fits no cell is refused, with its rows."""
    codes = _codes(cells, column, missing)
    if codes.min(initial=0) == UNFIT:
        rows = np.flatnonzero(codes == UNFIT)
        values = column.gather(rows).unique(maintain_order=True)
        raise InputError(
            f'{where + ": " if where else ""}column "{column.name}" must hold {expected(cells)}, but {len(rows):,} '
            f"{'row holds' if len(rows) == 1 else 'rows hold'} {some(values, quote=True)} "
            f"({'row' if len(rows) == 1 else 'rows'} {some(rows + 1)}).\n"
            'Correct the answers, or name those that mean "unknown" with --missing.',
            column=column.name,
        )
    return _with_default(cells, codes)


def read_person(plan: Plan, answers: Mapping[str, object]) -> np.ndarray:
    """One person's cells. A question that is not answered is blank."""
    for name in answers:
        if name not in plan.questions.names:
            hint = nearest(name, plan.questions.names)
            raise InputError(f'{plan.instrument.name} does not ask "{name}". {hint}', option=name)
    codes = []
    for cells in plan.questions.cells:
        name = cells.question.name
        answer = answers.get(name)
        blank = answer is None or (isinstance(answer, float) and np.isnan(answer))
        code = _codes(cells, pl.Series([None if blank else str(answer)], dtype=pl.String), ())
        if code[0] == UNFIT:
            raise InputError(f'"{name}" must be {expected(cells)}, not {some([answer], quote=True)}.', option=name)
        codes.append(_with_default(cells, code)[0])
    return np.array(codes, np.intp)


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
        others = {answer: (*words, *question.also.get(answer, ())) for answer, words in _YES_NO.items()}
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
    question = cells.question
    cell = int(_codes(cells, pl.Series([question.if_blank], dtype=pl.String), ())[0])
    if cell == UNFIT:
        raise InputError(f'question "{question.name}": "if_blank" must be {expected(cells)}.')
    return cell


def _with_default(cells: Cells, codes: np.ndarray) -> np.ndarray:
    if cells.question.if_blank is not None:
        codes[codes == cells.size] = blank_cell(cells)
    return codes


def _codes(cells: Cells, column: pl.Series, missing: Collection[str]) -> np.ndarray:
    """Work out each distinct answer once."""
    if column.null_count() == len(column):
        return np.full(len(column), cells.size, np.int32)
    if column.dtype == pl.Boolean:
        column = column.cast(pl.UInt8) if cells.question.kind != "choice" else column.cast(pl.String)
    if column.dtype.is_integer() and -_LOOKUP_SPAN < (low := column.min()) <= (high := column.max()) < _LOOKUP_SPAN:  # type: ignore[operator]
        distinct = pl.Series([*range(low, high + 1), None])  # type: ignore[arg-type, operator]
        index = (column.cast(pl.Int32) - low).fill_null(len(distinct) - 1).to_numpy()
        return _distinct_codes(cells, distinct, missing).take(index)
    if column.dtype.is_numeric() and cells.question.numeric:
        return _distinct_codes(cells, column, missing)
    text = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
    # Most columns hold a few answers, which all turn up early.
    known = text.head(2000).drop_nulls().unique()
    index = text.cast(pl.Enum(known), strict=False)
    if index.null_count() > text.null_count():
        known = text.drop_nulls().unique()
        index = text.cast(pl.Enum(known))
    positions = index.to_physical().cast(pl.UInt32).fill_null(len(known)).to_numpy()
    return _distinct_codes(cells, known.extend_constant(None, 1), missing).take(positions)


def _distinct_codes(cells: Cells, values: pl.Series, missing: Collection[str]) -> np.ndarray:
    if not cells.question.numeric:
        known, unknown = spellings(cells), {"", *map(_folded, missing)}
        texts = values.cast(pl.String).fill_null("")
        return np.array(
            [cells.size if _folded(t) in unknown else known.get(t, known.get(_folded(t), UNFIT)) for t in texts],
            np.int32,
        )
    if values.dtype == pl.String:
        values = values.str.strip_chars().str.to_lowercase()
        blank = values.is_in(["", *map(_folded, missing)]).fill_null(True).to_numpy()
        numbers = values.cast(pl.Float64, strict=False).to_numpy()
    else:
        # Through text, a 32-bit 0.3 stays 0.3 and keeps its side of an edge.
        numbers = (values.cast(pl.String) if values.dtype == pl.Float32 else values).cast(pl.Float64).to_numpy()
        blank = np.isnan(numbers)
    blank = blank | np.isin(numbers, pl.Series(list(missing), dtype=pl.String).cast(pl.Float64, strict=False))
    codes = cells.locate(numbers)
    fits = np.isfinite(numbers) & (codes < cells.size)
    if cells.question.kind == "whole":
        fits &= numbers == np.floor(numbers)
    return np.where(blank, cells.size, np.where(fits, codes, UNFIT)).astype(np.int32)


def _folded(text: str) -> str:
    """An answer without its case, its outer spaces, or the `.0` that a spreadsheet adds."""
    whole, _, fraction = (text := text.strip().lower()).partition(".")
    return whole if whole.lstrip("-").isdigit() and fraction and not fraction.strip("0") else text

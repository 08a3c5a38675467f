"""One person's score: each answer, its points, the sum, the category, and what would change it."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from fairweigh import __version__
from fairweigh.errors import InputError
from fairweigh.files import FilePath
from fairweigh.instruments import Instrument, Plan, ScalePlan, load_instrument, load_plan
from fairweigh.instruments.answers import cells_of, read_person
from fairweigh.instruments.cells import plain
from fairweigh.instruments.scoring import item_bounds, score_codes, surely, with_answer
from fairweigh.notes import Note
from fairweigh.report.blocks import Block, Document, Finding, Table, Text
from fairweigh.report.words import Row, listed
from fairweigh.studies.fields import Field, FieldKind
from fairweigh.studies.score.sheet import range_of

BLANK = "blank"
UNDECIDED = "undecided"


def case_fields(path: Instrument | FilePath) -> tuple[Field, ...]:
    """An instrument's questions, for a form. None is required: a blank gives a range."""
    kinds: dict[str, FieldKind] = {"whole": "integer", "number": "number"}
    return tuple(
        Field(q.name, f"{q.title}. {q.help}" if q.help else q.title, kinds.get(q.kind, "choice"), q.options)
        for q in load_instrument(path).questions
    )


def case_sheet(path: Instrument | FilePath, answers: Mapping[str, object]) -> Document:
    """The sheet for one person. Its `tables` are `result` (one row, as `score` gives it), `points` and `changes`."""
    plan = load_plan(path)
    instrument = plan.instrument
    codes = read_person(plan, answers)[None]
    result = score_codes(plan, codes)
    person = result.row(0, named=True)
    if person["problem"]:
        _refuse(plan, codes, person["problem"])
    points, changes = _points(plan, codes, answers), _changes(plan, codes[0], person)
    blocks: list[Block] = [Finding(scale.scale.title, _sentence(scale, person)) for scale in plan.scales]
    for name, title in instrument.joint.items():
        absent = "Undecided until the blanks are answered." if person["blanks"] else "The instrument gives none here."
        blocks.append(Finding(title, f"{person[name]}." if person[name] else absent))
    blocks += [*_notes(plan, codes), _points_table(plan, points, person), *_changes_table(plan, changes)]
    checked = instrument.checked and f"How these weights were checked: {instrument.checked}"
    meaning = "A score places a person in a group with similar answers. It does not say what this person will do."
    blocks.append(Text(" ".join(filter(None, [meaning, checked]))))
    tables = {"result": result, "points": points, "changes": changes}
    provenance = {"study": "case", "version": __version__, "instrument": instrument.name}
    return Document(instrument.heading, "How one person's score is worked out", tuple(blocks), tables, provenance)


def _refuse(plan: Plan, codes: np.ndarray, problem: str) -> None:
    broken = [rule for rule in plan.impossible if surely(plan, rule, codes)[0]] or plan.impossible
    names = [plan.questions.names[q] for q in broken[0].questions]
    raise InputError(f"These answers are impossible. {problem.rstrip('.')}. Check {listed(names)}.", option=names[-1])


def _sentence(scale: ScalePlan, person: Row) -> str:
    def found(column: str) -> str:
        low, high = plain(person[f"{column}_low"]), plain(person[f"{column}_high"])
        return low if low == high else f"between {low} and {high}"

    text = f"The points add up to {found(scale.raw_column)} (the range is {range_of(*scale.raw_range)})."
    is_flag = len(scale.steps) == len(scale.categories) == 2
    if scale.scale.scaled and not is_flag:
        text += f" That is a score of {found(scale.name)}, on a scale of {range_of(*scale.range)}."
    if scale.scale.higher == "safer":
        text += " Higher means less risk."
    if scale.category_column:
        category = person[scale.category_column]
        numbered = tuple(str(place + 1) for place in range(len(scale.categories)))
        if category is None:
            return f"{text} The category is undecided until the blanks are answered."
        text += " The category is " + (
            f"{category} of {len(numbered)}." if scale.categories == numbered else f'"{category}".'
        )
    return text


def _notes(plan: Plan, codes: np.ndarray) -> Iterator[Note]:
    if blank := [
        cells.question.title for cells, code in zip(plan.questions.cells, codes[0], strict=True) if code == cells.size
    ]:
        text = f"Left blank: {'; '.join(blank)}. A blank is not counted as zero, so every possible answer is allowed."
        yield Note("blank_answers", text)
    for rule, lookup in zip(plan.instrument.cautions, plan.cautions, strict=True):
        if surely(plan, lookup, codes)[0]:
            yield Note("caution", f"{rule.text.rstrip('.')}.")


def _answer(plan: Plan, q: int, code: int, answers: Mapping[str, object]) -> str:
    cells = plan.questions.cells[q]
    given = answers.get(cells.question.name)
    if cells_of(cells, [None if given is None else str(given)]) == [cells.size]:
        return BLANK if code == cells.size else f"{BLANK}, counted as {cells.question.if_blank}"
    return str(given).strip() if cells.question.numeric else cells.describe([code])


def _points(plan: Plan, codes: np.ndarray, answers: Mapping[str, object]) -> pl.DataFrame:
    """A row per scale and item, in the order of the questions. One that only chooses a table has no points."""
    said = [_answer(plan, q, code, answers) for q, code in enumerate(codes[0])]
    asked = [question.title for question in plan.instrument.questions]
    alone = {item.questions[0] for scale in plan.scales for item in scale.items.values() if len(item.questions) == 1}
    rows: list[tuple[tuple[int, ...], tuple[str, str, str, float | None, float | None]]] = []
    for scale in plan.scales:
        for item, title, lookup in zip(
            scale.scale.items, plan.titles(scale).values(), scale.items.values(), strict=True
        ):
            [low], [high] = item_bounds(plan, lookup, codes)
            if len(lookup.questions) == 1:
                answer = said[lookup.questions[0]]
            elif item.points and not item.otherwise and item.label and alone.issuperset(lookup.questions):
                answer = UNDECIDED if low != high else "yes" if low else "no"
            else:
                answer = "; ".join(f"{asked[q]}: {said[q]}" for q in lookup.questions)
            rows.append((lookup.questions[::-1], (scale.name, title, answer, low, high)))
        rows += [((q,), (scale.name, asked[q], said[q], None, None)) for q in scale.variants[0].given]
    schema = {"scale": str, "item": str, "answer": str, "low": float, "high": float}
    return pl.DataFrame([row for _, row in sorted(rows, key=lambda pair: pair[0])], schema=schema, orient="row")


def _short(scale: ScalePlan) -> str:
    """A column's heading: the abbreviation that the scale's label brackets, if it has one."""
    return scale.name.upper() if f"({scale.name.upper()})" in scale.scale.title else scale.scale.title


def _points_table(plan: Plan, points: pl.DataFrame, person: Row) -> Table:
    """Scales stand side by side, so that an answer that several of them use is shown once."""
    lines: dict[tuple[str, str, int], dict[str, str]] = {}
    if any(scale.scale.start for scale in plan.scales):
        lines["Everyone starts with", "", 0] = {scale.name: plain(scale.scale.start) for scale in plan.scales}
    numbered = points.with_columns(copy=pl.int_range(pl.len()).over("scale", "item", "answer"))
    for scale, item, answer, low, high, copy in numbered.iter_rows():
        lines.setdefault((item, answer, copy), {})[scale] = "" if low is None else range_of(low, high)
    lines["Total", "", -1] = {
        scale.name: range_of(person[f"{scale.raw_column}_low"], person[f"{scale.raw_column}_high"])
        for scale in plan.scales
    }
    header = ["Points"] if len(plan.scales) == 1 else [_short(scale) for scale in plan.scales]
    rows = tuple((*line[:2], *(cells.get(scale.name, "") for scale in plan.scales)) for line, cells in lines.items())
    return Table("Answers and points", ("Item", "Answer", *header), rows, (False, False, *[True] * len(header)))


def _levels(plan: Plan, person: Row) -> dict[str, str]:
    """What a decision would rest on: each scale's category, or else its score, and any joint result."""
    levels = {}
    for scale in plan.scales:
        score = range_of(person[f"{scale.name}_low"], person[f"{scale.name}_high"])
        levels[scale.name] = person[scale.category_column] or UNDECIDED if scale.category_column else score
    return levels | {name: person[name] or UNDECIDED for name in plan.instrument.joint}


def _changes(plan: Plan, codes: np.ndarray, person: Row) -> pl.DataFrame:
    """Each possible change of one answer that moves a result. Answers with the same effect share a row."""
    tried = [(q, cell) for q, size in enumerate(plan.questions.sizes) for cell in range(size) if cell != codes[q]]
    changed = np.array([with_answer(codes, *change) for change in tried], np.intp).reshape(len(tried), len(codes))
    now = _levels(plan, person)
    effects: dict[tuple[int, tuple[tuple[str, str], ...]], list[int]] = {}
    for (q, cell), other in zip(tried, score_codes(plan, changed).iter_rows(named=True), strict=True):
        if not other["problem"]:
            moved = tuple((name, level) for name, level in _levels(plan, other).items() if level != now[name])
            effects.setdefault((q, moved), []).append(cell)
    rows = [
        (plan.questions.names[q], plan.questions.cells[q].describe(cells), name, now[name], level)
        for (q, moved), cells in effects.items()
        for name, level in moved
    ]
    return pl.DataFrame(rows, schema=dict.fromkeys(["question", "answer", "result", "now", "then"], str), orient="row")


def _changes_table(plan: Plan, changes: pl.DataFrame) -> Iterator[Block]:
    if changes.is_empty():
        yield Text("No change of a single answer would move the result.")
        return
    titles = {scale.name: _short(scale) for scale in plan.scales}
    titles |= plan.instrument.joint
    asked = {question.name: question.title for question in plan.instrument.questions}
    rows = []
    for (question, answer), own in changes.group_by("question", "answer", maintain_order=True):
        moves = {result: f"{now} → {then}" for result, now, then in own.select("result", "now", "then").iter_rows()}
        rows.append((f"{asked[question]}: {answer}", *(moves.get(name, "") for name in titles)))
    header = list(titles.values()) if len(titles) > 1 else ["Category" if plan.scales[0].categories else "Score"]
    yield Table(
        "Single changes that would move the result", ("If instead", *header), tuple(rows), (False,) * (len(titles) + 1)
    )

"""An instrument as a sheet that a person can score by hand."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairweigh.files import FilePath
from fairweigh.instruments import Instrument, Plan, ScalePlan, load_plan
from fairweigh.instruments.answers import expected
from fairweigh.instruments.cells import Cells, plain
from fairweigh.instruments.model import Item, Question
from fairweigh.instruments.plan import Conversion
from fairweigh.instruments.questions import spelled_out
from fairweigh.report.blocks import Block, Bullets, Document, Heading, Table, Text
from fairweigh.report.words import UNDEFINED, listed


def scoring_sheet(instrument: Instrument | FilePath) -> Document:
    """The items, points and tables of an instrument, with its source."""
    plan = load_plan(instrument)
    blocks = [block for scale in plan.scales for block in _scale(plan, scale)]
    return Document(plan.instrument.heading, "Scoring sheet", (*blocks, *_joint(plan), *_about(plan)))


def range_of(low: float, high: float) -> str:
    """As `3` or `3 to 5`."""
    return plain(low) if low == high else f"{plain(low)} to {plain(high)}"


def _scale(plan: Plan, scale: ScalePlan) -> Iterator[Block]:
    yield Heading(scale.scale.title)
    rows = [("Everyone starts with", "", plain(scale.scale.start))] if scale.scale.start else []
    for item, title in zip(scale.scale.items, plan.titles(scale).values(), strict=True):
        rows += [("" if line else title, *band) for line, band in enumerate(_bands(plan, item))]
    meaning = "more" if scale.scale.higher == "riskier" else "less"
    caption = f"Add the points. The total runs from {range_of(*scale.raw_range)}, and higher means {meaning} risk."
    yield Table("Points", ("Item", "Answer", "Points"), tuple(rows), (False, False, True), caption)
    for variant in scale.variants:
        cells = plan.questions.cells
        whom = "".join(f", {cells[q].question.title}: {cells[q].describe([cell])}" for q, cell in variant.given.items())
        if variant.scaled:
            steps = _stretches(variant.scaled, [plain(score) for score in variant.scaled.values])
            yield Table(f"Scaled score{whom}", ("Total", "Score"), steps, (False, False))
        if variant.category:
            names = _stretches(variant.category, [scale.categories[place] for place in variant.category.values])
            yield Table(f"Category{whom}", ("Score" if variant.scaled else "Total", "Category"), names, (False, False))


def _bands(plan: Plan, item: Item) -> Iterator[tuple[str, str]]:
    bands, otherwise = spelled_out(item)
    for band in bands:
        yield plan.questions.describe(band, understood=item.question) or "always", plain(band.points)
    if otherwise is not None:
        is_yes_no = item.points is not None and not (item.when or item.when_any)
        yield "no" if is_yes_no else "otherwise", plain(otherwise)


def _stretches(table: Conversion, names: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """Each value with the scores that give it. An open-ended copy of the cells has both limits spelled out."""
    bounded = Cells(Question(name="score", kind=table.cells.question.kind), (-np.inf, *table.cells.edges, np.inf))
    return tuple(
        (bounded.describe([cell + 1 for cell, own in enumerate(names) if own == name]), name)
        for name in dict.fromkeys(names)
    )


def _joint(plan: Plan) -> Iterator[Block]:
    if overall := plan.instrument.overall:
        yield Heading(overall.label or overall.name)
        yield Text(f"The riskiest level among {listed(plan.scale(name).scale.title for name in overall.highest_of)}.")
    if matrix := plan.instrument.matrix:
        down, across = (plan.scale(name).scale.title for name in (matrix.rows, matrix.columns))
        rows = tuple((level, *(cell or UNDEFINED for cell in cells)) for level, cells in matrix.cells.items())
        yield Heading(matrix.label or matrix.name)
        yield Table(f"{down} down, {across} across", (down, *matrix.header), rows, (False,) * (len(matrix.header) + 1))


def _about(plan: Plan) -> Iterator[Block]:
    instrument = plan.instrument
    yield Heading("About this instrument")
    remarks = [
        *(f"Impossible: {rule.text.rstrip('.')}." for rule in instrument.impossible),
        *(f"Caution: {rule.text.rstrip('.')}." for rule in instrument.cautions),
        *(f"{question.title}: {question.help}" for question in instrument.questions if question.help),
        *(f"{q.title}: a blank counts as {q.if_blank}." for q in instrument.questions if q.if_blank is not None),
        *instrument.notes,
    ]
    if remarks:
        yield Bullets(tuple(remarks))
    yield from (
        Text(f"{what}: {text}")
        for what, text in (("Source", instrument.source), ("How it was checked", instrument.checked))
        if text
    )
    rows = tuple((cells.question.name, cells.question.title, expected(cells)) for cells in plan.questions.cells)
    yield Table(
        "Names to use for columns and answers", ("Name", "Question", "Answers"), rows, (False,) * 3, detail=True
    )

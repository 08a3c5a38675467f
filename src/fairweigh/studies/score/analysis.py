"""Scores for everyone, and the tables that count them."""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from fairweigh.data.distinct import count_places, distinct_values
from fairweigh.data.reading import Data
from fairweigh.data.rows import Rows
from fairweigh.data.source import Source
from fairweigh.errors import InputError
from fairweigh.instruments import Plan, instrument_toml, load_plan
from fairweigh.instruments.answers import Answers, check_questions, read_answers
from fairweigh.instruments.cells import Cells, plain
from fairweigh.instruments.scoring import blank_marks, score_codes, surely
from fairweigh.notes import Note
from fairweigh.studies.score.audit import Target, audit
from fairweigh.studies.score.options import ScoreOptions
from fairweigh.studies.study import Analysis

OPEN = "(open)"  # What blanks leave undecided.

_MOST_SCORES = 120


def analyze(data: Data, options: ScoreOptions) -> Analysis:
    plan = load_plan(options.instrument)
    check_questions(plan, options.unanswered, "unanswered")
    if both := set(options.unanswered) & set(options.columns):
        raise InputError(f'"{min(both)}" has a column, and is also listed as unanswered.', option="unanswered")
    targets = {Target.named(plan, name).name: column for name, column in options.recorded.items()}
    source = options.model_copy(update={"instrument": plan.instrument}).open(data)
    columns = options.columns | dict.fromkeys(options.unanswered, ())
    answers = read_answers(plan, source, columns)
    patterns = answers.patterns
    scored = score_codes(plan, patterns.codes)
    cases = patterns.spread(scored)

    rows = Rows(cases.select("problem"), source.name)
    for problem in scored["problem"].drop_nulls().unique().sort():
        rows.drop((pl.col("problem") == problem).fill_null(False), f"Impossible answers. {problem}")
    # The counts cannot take a result's name: a name is never empty.
    usable = scored.with_columns(pl.Series("", patterns.counts, pl.UInt32)).filter(pl.col("problem").is_null())
    tables = {
        "rows": rows.table(),
        "instrument": _instrument(plan),
        "scales": _scales(plan),
        "scores": _counts(_scores(plan, usable), ["scale", "category", "score"], usable),
        "levels": _counts(_levels(plan, usable), ["result", "label", "level"], usable),
        "items": _counts(_items(plan, usable), ["scale", "item", "question", "label", "points"], usable),
        "blanks": _blanks(plan, answers),
    }
    asked = {name: own[0] for name in plan.questions.names if len(own := columns.get(name, (name,))) == 1}
    audits = [
        audit(plan, patterns, Target.named(plan, name), source, column, asked) for name, column in targets.items()
    ]
    for name in ("audit", "differences", "explanations") if audits else ():
        tables[name] = pl.concat(getattr(one, name) for one in audits)
    cases = cases.with_columns(column for one in audits for column in one.cases)
    return Analysis(
        tables, list(_notes(plan, answers, scored, source, asked)), [source], _with_kept(cases, source, options)
    )


def _with_kept(cases: pl.DataFrame, source: Source, options: ScoreOptions) -> pl.DataFrame:
    """The file's row number and the kept columns come first. One that has a result's name gets a prefix."""
    front = {"row": source.row_numbers.cast(pl.Int64)}
    for column in dict.fromkeys(options.keep):
        name = column
        while name in front or name in cases.columns:
            name = f"input_{name}"
        front[name] = source.raw(column)
    return pl.DataFrame(front).hstack(cases)


def _instrument(plan: Plan) -> pl.DataFrame:
    instrument = plan.instrument
    about = {"name": instrument.name, "title": instrument.heading, "source": instrument.source}
    digest = hashlib.sha256(instrument_toml(instrument).encode()).hexdigest()
    return pl.DataFrame(
        [about | {"checked": instrument.checked, "notes": "\n".join(instrument.notes), "sha256": digest}]
    )


def _scales(plan: Plan) -> pl.DataFrame:
    rows = [(s.name, s.scale.title, *s.range, s.scale.higher, s.scale.outcome or None) for s in plan.scales]
    kinds = {"scale": str, "label": str, "lowest": float, "highest": float, "higher": str, "outcome": str}
    return pl.DataFrame(rows, schema=kinds, orient="row")


def _tally(usable: pl.DataFrame, column: str) -> list[tuple[str, int]]:
    """How many people have each value of a column, in its order, with the values as text."""
    values = usable[column]
    if isinstance(values.dtype, pl.Enum):
        names, index = [*values.dtype.categories, OPEN], values.to_physical().cast(pl.UInt32)
        places = index.fill_null(len(names) - 1).to_numpy()
    else:
        distinct, places = distinct_values(values if values.dtype == pl.Int16 else values.cast(pl.Float64))
        names = [OPEN if value is None else plain(value) for value in distinct.cast(pl.Float64)]
    counts = count_places(places, len(names), usable[""].to_numpy())
    return [(name, int(n)) for name, n in zip(names, counts, strict=True) if n]


def _counts(rows: Iterable[tuple[str | int | None, ...]], keys: list[str], usable: pl.DataFrame) -> pl.DataFrame:
    table = pl.DataFrame(list(rows), schema={**dict.fromkeys(keys, pl.String), "n": pl.Int64}, orient="row")
    return table.with_columns(share=pl.col("n") / usable[""].sum())


def _scores(plan: Plan, usable: pl.DataFrame) -> Iterator[tuple[str, str | None, str | None, int]]:
    """People by category, where `score` is null, and by score within it."""
    for scale in plan.scales:
        keys = [scale.name, *filter(None, [scale.category_column])]
        people = usable.group_by(pl.selectors.by_name(keys)).agg(pl.col("").sum())
        few = people[scale.name].n_unique() <= _MOST_SCORES
        if not scale.category_column:
            yield from ((scale.name, None, *row) for row in (_tally(people, scale.name) if few else ()))
            continue
        for category, n in _tally(people, scale.category_column):
            yield scale.name, category, None, n
            own = people.filter(people[scale.category_column].cast(pl.String).fill_null(OPEN) == category)
            yield from ((scale.name, category, *row) for row in (_tally(own, scale.name) if few else ()))


def _levels(plan: Plan, usable: pl.DataFrame) -> Iterator[tuple[str, str, str, int]]:
    for name, title in plan.instrument.joint.items():
        yield from ((name, title, *row) for row in _tally(usable, name))


def _items(plan: Plan, usable: pl.DataFrame) -> Iterator[tuple[str, str, str | None, str, str, int]]:
    """People by their points on each item. The question is null for an item that reads several."""
    for scale in plan.scales:
        for item, title in plan.titles(scale).items():
            reads = scale.items[item].questions
            question = plan.questions.names[reads[0]] if len(reads) == 1 else None
            yield from ((scale.name, item, question, title, *row) for row in _tally(usable, scale.item_columns[item]))


def _blanks(plan: Plan, answers: Answers) -> pl.DataFrame:
    patterns, questions = answers.patterns, plan.instrument.questions
    blank = [patterns.counts[marks].sum() for marks in blank_marks(plan, patterns.codes).T]
    rows = [(question.name, question.title, int(n)) for question, n in zip(questions, blank, strict=True) if n]
    return pl.DataFrame(rows, schema={"question": str, "label": str, "n": int}, orient="row")


def _notes(plan: Plan, answers: Answers, scored: pl.DataFrame, source: Source, asked: dict[str, str]) -> Iterator[Note]:
    codes, counts = answers.patterns.codes, answers.patterns.counts
    possible = scored["problem"].is_null().to_numpy()
    if n := int(counts[~possible].sum()):
        yield Note("impossible", "Rows that got no score, because their answers cannot all be true: {n}.", n)
    if n := int(counts[possible & (scored["blanks"] > 0).to_numpy()].sum()):
        text = (
            "Rows with a blank answer: {n}. A blank is never counted as zero. Each such row has a lowest and a highest "
            "possible score, and gets a score or category only where the two agree."
        )
        yield Note("blank_answers", text, n)
    for rule, lookup in zip(plan.instrument.cautions, plan.cautions, strict=True):
        if n := int(counts[possible & surely(plan, lookup, codes)].sum()):
            yield Note("caution", f"{rule.text.rstrip('.')}. Rows scored with this caution: {{n}}.", n)
    for q, cells in enumerate(plan.questions.cells):
        question = cells.question
        if n := answers.filled.get(question.name, 0):
            text = f'The instrument counts a blank for "{question.title}" as {question.if_blank}. Rows affected: {{n}}.'
            yield Note("blank_filled", text, n)
        if question.name in asked and _looks_like_yes_no(source.raw(asked[question.name]), codes[:, q], cells):
            text = (
                f'Column "{asked[question.name]}" holds only 0 and 1, but "{question.title}" asks for a number. '
                "If the column means no and yes, the scores are wrong."
            )
            yield Note("count_looks_like_yes_no", text)


def _looks_like_yes_no(raw: pl.Series, codes: np.ndarray, cells: Cells) -> bool:
    """Whether a count that matters above 1 holds only 0 and 1, in enough rows for that to be odd."""
    if cells.question.kind != "whole" or cells.edges[-2] <= 1 or len(raw) < 20 or (codes == cells.size - 1).any():
        return False
    return set(raw.unique().cast(pl.String).cast(pl.Float64, strict=False).drop_nulls()) == {0, 1}

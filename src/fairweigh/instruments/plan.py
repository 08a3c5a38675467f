"""An instrument turned into look-up tables. Making the plan is also the check for gaps and overlaps."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np

from fairweigh.errors import InputError, nearest, some
from fairweigh.instruments.bounds import Lookup, total_bounds
from fairweigh.instruments.cells import Cells, plain
from fairweigh.instruments.model import Category, Instrument, Item, Question, Rule, Scale, Step
from fairweigh.instruments.questions import Questions, spelled_out

MAX_VARIANTS = 100


@dataclass(frozen=True)
class Conversion:
    """A value for each stretch of a score."""

    cells: Cells
    values: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.values[np.clip(self.cells.locate(scores), 0, self.cells.size - 1)]


@dataclass(frozen=True)
class Variant:
    """A scale's tables for the people with the cells in `given`. Most scales have one, for everyone."""

    given: dict[int, int]
    scaled: Conversion | None
    category: Conversion | None


@dataclass(frozen=True)
class ScalePlan:
    """One scale, and the names of its columns among the scored cases. `categories` run from least to most risky."""

    scale: Scale
    items: dict[str, Lookup]
    variants: tuple[Variant, ...]
    categories: tuple[str, ...]
    raw_range: tuple[float, float]
    range: tuple[float, float]
    whole: bool

    @property
    def name(self) -> str:
        return self.scale.name

    @property
    def raw_column(self) -> str:
        return f"{self.name}_raw" if self.scale.scaled else self.name

    @property
    def category_column(self) -> str | None:
        return f"{self.name}_category" if self.categories else None

    @property
    def item_columns(self) -> dict[str, str]:
        return {item: f"{self.name}_points_{item}" for item in self.items}

    @property
    def columns(self) -> list[str]:
        scores = [
            f"{name}{end}" for name in dict.fromkeys([self.name, self.raw_column]) for end in ("", "_low", "_high")
        ]
        return [*scores, *filter(None, [self.category_column]), *self.item_columns.values()]

    @cached_property
    def dtype(self) -> type[np.number]:
        """The type of its numbers: small, since a million rows have dozens of them, but with room to multiply."""
        if not self.whole:
            return np.float64
        points = (np.abs(item.values).max() for item in self.items.values())
        return np.int16 if max(*map(abs, (*self.raw_range, *self.range)), *points) <= 100 else np.int64

    @property
    def steps(self) -> list[float]:
        """The scaled scores, from least to most risky."""
        return sorted({step.score for step in self.scale.scaled}, reverse=self.scale.higher == "safer")

    @property
    def levels(self) -> tuple[str, ...]:
        """What a matrix or an overall level reads: the categories, or else the scaled scores."""
        return self.categories or tuple(map(plain, self.steps))


@dataclass(frozen=True)
class Plan:
    """A checked instrument, ready to score. `impossible` and `cautions` hold where each rule applies."""

    instrument: Instrument
    questions: Questions
    scales: tuple[ScalePlan, ...]
    impossible: tuple[Lookup, ...]
    cautions: tuple[Lookup, ...]

    def scale(self, name: str) -> ScalePlan:
        names = [scale.name for scale in self.scales]
        if name not in names:
            raise InputError(f'"{name}" is not a scale of {self.instrument.name}. {nearest(name, names)}')
        return self.scales[names.index(name)]

    def titles(self, scale: ScalePlan) -> dict[str, str]:
        """Each item of a scale, in words."""
        asked = {question.name: question.title for question in self.instrument.questions}
        return {item.key: item.label or item.name or asked[item.key] for item in scale.scale.items}


def make_plan(instrument: Instrument) -> Plan:
    """Check an instrument, and work out its tables."""
    _refuse_repeats("question", (question.name for question in instrument.questions))
    questions = Questions.of(instrument)
    impossible = _rules(questions, instrument.impossible, "impossible")
    scales = []
    for scale in instrument.scales:
        with _place(f'scale "{scale.name}"'):
            scales.append(_scale(questions, scale, impossible))
    plan = Plan(instrument, questions, tuple(scales), impossible, _rules(questions, instrument.cautions, "cautions"))
    results = [part.name for part in (instrument.overall, instrument.matrix) if part]
    _refuse_repeats("result", ["row", "blanks", "problem", *results, *(c for scale in scales for c in scale.columns)])
    _check_overall(plan)
    _check_matrix(plan)
    return plan


@contextmanager
def _place(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _refuse_repeats(what: str, names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f'more than one {what} is named "{repeated[0]}". Give each its own "name".')


def _rules(questions: Questions, rules: Sequence[Rule], key: str) -> tuple[Lookup, ...]:
    lookups = []
    for number, rule in enumerate(rules, 1):
        with _place(f"{key}, rule {number}"):
            over = questions.used_by([rule])
            lookups.append(Lookup(over, questions.holds(rule, over)))
    return tuple(lookups)


def _item(questions: Questions, item: Item) -> Lookup:
    if item.question:
        questions.position(item.question)
    bands, otherwise = spelled_out(item)
    over = questions.used_by(bands)
    owner = np.zeros([questions.sizes[q] for q in over], int)
    for number, band in enumerate(bands, 1):
        with _place(f"band {number}"):
            holds = questions.holds(band, over)
            if not holds.any():
                raise InputError("no answer falls in it. Check its limits, and the question's min and max.")
        if (holds & (owner > 0)).any():
            cell = tuple(np.argwhere(holds & (owner > 0))[0])
            raise InputError(f"bands {owner[cell]} and {number} overlap where {questions.describe_cells(over, cell)}.")
        owner[holds] = number
    if otherwise is None and (owner == 0).any():
        where = questions.describe_cells(over, np.argwhere(owner == 0)[0])
        raise InputError(f'there is a gap where {where}. Add a band, or "otherwise", or limit the question\'s answers.')
    return Lookup(over, np.asarray(np.array([otherwise or 0, *(band.points for band in bands)], float)[owner]))


def _scale(questions: Questions, scale: Scale, impossible: Sequence[Lookup]) -> ScalePlan:
    _refuse_repeats("item", (item.key for item in scale.items))
    items = {}
    for item in scale.items:
        with _place(f'item "{item.key}"'):
            items[item.key] = _item(questions, item)
    whole = scale.start % 1 == 0 and all((item.values % 1 == 0).all() for item in items.values())
    whole_score = all(step.score % 1 == 0 for step in scale.scaled) if scale.scaled else whole

    over = questions.used_by([*scale.scaled, *scale.categories])
    combinations = list(np.ndindex(*(questions.sizes[q] for q in over)))
    if len(combinations) > MAX_VARIANTS:
        raise InputError(f"its tables differ among more than the limit of {MAX_VARIANTS} groups of people.")
    codes = np.tile(np.array(questions.sizes, int), (len(combinations), 1))
    codes[:, over] = combinations
    lows, highs = total_bounds(items.values(), impossible, codes, questions.sizes, scale.start)
    if not np.isfinite(lows).any():
        raise InputError('the "impossible" rules leave no possible set of answers.')

    steps = [(step, questions.holds(step, over)) for step in scale.scaled]
    names = [(category, questions.holds(category, over)) for category in scale.categories]
    tables, ends = [], []
    for cells, low, high in zip(combinations, lows.tolist(), highs.tolist(), strict=True):
        if low > high:
            continue
        where = f" where {questions.describe_cells(over, cells)}" if over else ""
        scaled = named = None
        if steps:
            with _place(f"scaled{where}"):
                scaled = _convert([(s, s.score) for s, holds in steps if holds[cells]], low, high, whole)
                if (np.diff(scaled.values) < 0).any():
                    raise InputError("the scaled score must not fall as the raw total rises.")
            low, high = scaled.values[[0, -1]].tolist()
        if names:
            with _place(f"categories{where}"):
                named = _convert([(c, c.name) for c, holds in names if holds[cells]], low, high, whole_score)
        tables.append((dict(zip(over, cells, strict=True)), scaled, named))
        ends += [low, high]

    order = _category_order([named.values.tolist() for *_, named in tables if named], scale)
    variants = tuple(
        Variant(given, scaled, named and Conversion(named.cells, np.array([order.index(n) for n in named.values])))
        for given, scaled, named in tables
    )
    raw_range = float(lows.min()), float(highs.max())
    return ScalePlan(scale, items, variants, order, raw_range, (min(ends), max(ends)), whole and whole_score)


def _convert(rows: Sequence[tuple[Step | Category, float | str]], low: float, high: float, whole: bool) -> Conversion:
    """A table over the scores from `low` to `high`, each of which exactly one row must cover."""
    score = Question(name="score", kind="whole" if whole else "number", min=low, max=high)
    cells = Cells.cut(score, [row for row, _ in rows])
    covers = np.array([cells.select(row) for row, _ in rows]).reshape(len(rows), cells.size)
    for cell in np.flatnonzero(covers.sum(axis=0) != 1):
        owners = [value for (_, value), covered in zip(rows, covers[:, cell], strict=True) if covered]
        shown = some([plain(value) if isinstance(value, float) else value for value in owners], quote=True)
        fault = f"{shown} overlap" if owners else "there is a gap"
        raise InputError(f"{fault} at a score of {cells.describe([int(cell)])}. Scores run from {low:g} to {high:g}.")
    return Conversion(cells, np.array([value for _, value in rows])[covers.argmax(axis=0)])


def _category_order(tables: list[list[str]], scale: Scale) -> tuple[str, ...]:
    """One order for the categories of every variant, from least to most risky."""
    order: TopologicalSorter[str] = TopologicalSorter()
    for names in tables:
        for position, name in enumerate(names):
            order.add(name, *{before for before in names[max(position - 1, 0) : position] if before != name})
    try:
        rising = tuple(order.static_order())
    except CycleError as error:
        raise InputError(f"categories {some(error.args[1][1:], quote=True)} do not keep to one order.") from None
    return rising if scale.higher == "riskier" else rising[::-1]


def _levels(plan: Plan, name: str) -> tuple[str, ...]:
    if not plan.scale(name).levels:
        raise InputError(f'scale "{name}" needs "categories" or "scaled" scores.')
    return plan.scale(name).levels


def _check_overall(plan: Plan) -> None:
    if overall := plan.instrument.overall:
        with _place("overall"):
            levels = [_levels(plan, name) for name in overall.highest_of]
            longest = max(levels, key=len)
            if any(tuple(level for level in longest if level in own) != own for own in levels):
                raise InputError("its scales must use the same levels, in the same order.")


def _check_matrix(plan: Plan) -> None:
    if not (matrix := plan.instrument.matrix):
        return
    with _place("matrix"):
        for key, name, given in (("cells", matrix.rows, matrix.cells), ("header", matrix.columns, matrix.header)):
            if sorted(given) != sorted(levels := _levels(plan, name)):
                raise InputError(f'"{key}" must name each level of "{name}" once: {some(levels, most=30, quote=True)}.')
        for level, row in matrix.cells.items():
            if len(row) != len(matrix.header):
                raise InputError(f'row "{level}" has {len(row)} cells, but "header" has {len(matrix.header)}.')

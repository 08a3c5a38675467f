"""What the user's columns mean: the scores, the outcomes, and which score is checked against which."""

from dataclasses import dataclass, field

import polars as pl

from fairweigh.data.source import MISSING, Source, levels_of
from fairweigh.data.table import folded
from fairweigh.errors import InputError, nearest, some
from fairweigh.notes import Note
from fairweigh.studies.catalog import study_named
from fairweigh.studies.options import strings_in
from fairweigh.studies.validate.options import ValidateOptions


@dataclass(frozen=True)
class Score:
    """A score in input order. `sign` is -1 where lower is riskier. `predicts` names its own outcome, if it has one."""

    name: str
    values: pl.Series
    sign: int = 1
    category: pl.Series | None = None
    items: dict[str, pl.Series] = field(default_factory=dict)
    predicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    """An outcome in input order, with the days until it or until follow-up ended."""

    name: str
    event: pl.Series
    time: pl.Series | None


def read_scores(source: Source, options: ValidateOptions, notes: list[Note]) -> list[Score]:
    """The instrument's scales, if there is one, and then the score columns."""
    scores = _scales(source, options, notes) if options.instrument is not None else []
    categories = dict(zip(options.score, options.category, strict=False))
    for name in dict.fromkeys(options.score):
        category = source.groups(categories[name], most=50) if name in categories else None
        scores.append(Score(name, source.numbers(name), -1 if name in options.lower_is_riskier else 1, category))
    names = [score.name for score in scores]
    if len(set(names)) < len(names):
        raise InputError("A score column has the name of one of the instrument's scales. Rename it.", option="score")
    for key, given in (("threshold", options.threshold), ("own_outcome", options.own_outcome)):
        for name in given if isinstance(given, dict) else ():
            if name not in names:
                raise InputError(f'{key}: "{name}" is not a score. {nearest(name, names)}', option=key)
    return scores


def _scales(source: Source, options: ValidateOptions, notes: list[Note]) -> list[Score]:
    from fairweigh.instruments import load_plan

    scoring = study_named("score")
    passed = {name: getattr(options, name) for name in ("instrument", "columns", "unanswered")}
    scored = scoring.run(source, scoring.options.checked(passed, "validate"))
    notes.extend(scored.notes)
    cases, plan = scored.cases, load_plan(options.instrument)
    assert cases is not None
    return [
        Score(
            name=scale.name,
            values=cases[scale.name].cast(pl.Float64),
            sign=-1 if scale.scale.higher == "safer" else 1,
            category=cases[scale.category_column] if scale.category_column else None,
            items={
                f"Points for: {plan.titles(scale)[item]}": cases[points].cast(pl.Float64)
                for item, points in scale.item_columns.items()
            },
            predicts=tuple(filter(None, [scale.scale.outcome, scale.name])),
        )
        for scale in plan.scales
    ]


def _own_outcomes(score: Score, options: ValidateOptions) -> tuple[str, ...]:
    """The names that a score's own outcome may go by. The user's choice overrides the instrument's."""
    return (options.own_outcome[score.name],) if score.name in options.own_outcome else score.predicts


def read_outcomes(source: Source, scores: list[Score], options: ValidateOptions, notes: list[Note]) -> list[Outcome]:
    """The named outcomes; or, for an instrument, the columns that bear its outcomes' names."""
    names = list(options.outcome)
    if not names and not options.any_of:
        for score in scores:
            wanted = _own_outcomes(score, options)
            names += [source.find(name) for name in wanted if source.has(name)][:1]
        if not names:
            raise InputError("Name the outcome with --outcome: no column has the name of one.", option="outcome")
    columns = options.time * len(names) if len(options.time) == 1 else options.time
    times = {name: _days(source, column) for name, column in zip(names, columns, strict=False)}
    recorded = list(dict.fromkeys([*names, *strings_in(options.any_of)]))
    others = [*recorded, *filter(None, [options.released])]
    happened = {name: source.events(name, options.event, others=others) for name in recorded}
    outcomes = [Outcome(name, happened[name], times.get(name)) for name in dict.fromkeys(names)]
    for name, parts in options.combined_outcomes().items():
        events = [happened[part].alias(str(place)) for place, part in enumerate(parts)]
        # Keeping a partly blank case only when it had an event would raise the rate.
        blank = pl.any_horizontal(one.is_null() for one in events)
        event = pl.select(pl.when(~blank).then(pl.any_horizontal(events))).to_series()
        time = _days(source, options.time[0]) if len(options.time) == 1 else None
        if len(options.time) > 1 and set(parts) <= set(times):
            ends = [times[part].alias(one.name) for part, one in zip(parts, events, strict=True)]
            first_event = pl.min_horizontal(pl.when(one).then(end) for one, end in zip(events, ends, strict=True))
            time = pl.select(pl.when(event).then(first_event).otherwise(pl.min_horizontal(ends))).to_series()
        if partly := pl.select((blank & pl.any_horizontal(events)).sum()).item():
            text = (
                f'{{n}} cases have an event in one part of "{name}" and a blank in another. Like every case with a '
                "blank part, they are left out of that outcome."
            )
            notes.append(Note("partly_blank", text, partly))
        outcomes.append(Outcome(name, event, time))
    return outcomes


def _days(source: Source, column: str) -> pl.Series:
    """Negative days come from impossible dates, and are unknown. A note counts them."""
    days = source.numbers(column)
    return days.set((days < 0).fill_null(False), None)


def pairings(
    scores: list[Score], outcomes: list[Outcome], options: ValidateOptions, notes: list[Note]
) -> list[tuple[int, int]]:
    """Each score with its own outcome where it has one, and otherwise with every outcome."""
    names = [outcome.name for outcome in outcomes]
    pairs = []
    for place, score in enumerate(scores):
        wanted = _own_outcomes(score, options)
        own = [index for index, name in enumerate(names) if folded(name) in map(folded, wanted)]
        if not own and score.name in options.own_outcome:
            raise InputError(
                f'own_outcome: "{wanted[0]}" is not an outcome. {nearest(wanted[0], names)}', option="own_outcome"
            )
        if wanted and not own:
            text = (
                f'The scale "{score.name}" was built to predict "{wanted[0]}", and no outcome has that name. It is '
                "checked against each outcome given; pair them with own_outcome."
            )
            notes.append(Note("no_own_outcome", text))
        pairs += [(place, index) for index in own or range(len(outcomes))]
    unpaired = [index for index in range(len(outcomes)) if index not in {outcome for _, outcome in pairs}]
    return pairs + [(place, index) for index in unpaired for place in range(len(scores))]


def read_ratings(source: Source, first: str, second: str, order: tuple[str, ...]) -> tuple[pl.Series, pl.Series, bool]:
    """Two columns as numbers on one scale, and whether that scale has an order."""
    columns = [
        source.predictor(name, categorical=bool(order) and is_in_order(source, name, order)) for name in (first, second)
    ]
    if all(column.dtype.is_numeric() for column in columns):
        return columns[0], columns[1], True
    labels = [source.categories(name).cast(pl.String).str.to_lowercase() for name in (first, second)]
    present = sorted(set(pl.concat(labels).drop_nulls().unique()))
    known = [label.lower() for label in order]
    ordered = set(present) <= set(known)
    if not ordered and set(present) & set(known):
        absent = some((label for label in present if label not in known), quote=True)
        raise InputError(f'order leaves out {absent}, which "{first}" or "{second}" holds.', option="order")
    if not ordered and all(one.count() for one in labels) and not labels[0].is_in(labels[1].implode()).any():
        held = (some(one.drop_nulls().unique().sort(), quote=True) for one in labels)
        message = '"{}" ({}) and "{}" ({}) share no label. Give them the same ones with --value-labels.'
        raise InputError(message.format(first, next(held), second, next(held)), column=second)
    places = {label: float(place) for place, label in enumerate(known if ordered else present)}
    return labels[0].replace_strict(places, default=None), labels[1].replace_strict(places, default=None), ordered


def is_in_order(source: Source, column: str, order: tuple[str, ...]) -> bool:
    """Whether the stated order speaks of this column's values."""
    return source.text(column).str.to_lowercase().is_in([label.lower() for label in order]).any()


def ordered_by_score(category: pl.Series, risk: pl.Series) -> pl.Series:
    """Categories in the order of their mean scores, which the outcome has no part in. Unknown comes last."""
    means = dict(pl.DataFrame({"category": category, "risk": risk}).group_by("category").mean().rows())
    levels = sorted(
        (level for level in levels_of(category) if level in means), key=lambda one: (one == MISSING, means[one])
    )
    return category.cast(pl.Enum(levels))

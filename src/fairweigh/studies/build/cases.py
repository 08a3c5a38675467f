"""The cases, read once, split by person, and cut into candidate items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fairweigh.data.rows import Rows, codes_of, in_canonical_order
from fairweigh.data.source import Source
from fairweigh.data.table import folded
from fairweigh.errors import InputError, nearest
from fairweigh.models.points.problem import Problem
from fairweigh.models.points.tradeoffs import Groupings
from fairweigh.stats.resampling import split_numbers
from fairweigh.studies.build.candidates import Candidate, from_choices, from_numbers
from fairweigh.studies.build.old import OldInstrument
from fairweigh.studies.build.options import BuildOptions
from fairweigh.studies.giveaways import check_giveaways
from fairweigh.studies.grouping import Grouping, groupings

SAMPLES = ("train", "validation", "test")
FEWEST = 10  # People with the outcome, and without it, that each sample needs.
MOST_BANDS = 4_000
_DIRECTIONS = {"up": 1, "down": -1, "free": 0}
_STREAMS = ("split", "frontier", "revision", "refits")


@dataclass(frozen=True)
class Sample:
    """Some of the cases. `codes` has each one's band of each candidate; `old_score` rises with risk."""

    rows: np.ndarray
    codes: np.ndarray
    event: np.ndarray
    person: np.ndarray | None
    groupings: list[Grouping]
    old_score: np.ndarray | None

    @cached_property
    def grouped(self) -> Groupings:
        by = self.groupings[1:]
        return Groupings.of(self.event, [grouping.codes for grouping in by], [len(grouping) for grouping in by])


@dataclass(frozen=True)
class Cases:
    """Every usable row, in canonical order."""

    frame: pl.DataFrame
    rows: pl.DataFrame
    candidates: list[Candidate]
    old: OldInstrument | None
    by: tuple[str, ...]
    min_band: int

    def sample(self, *names: str) -> Sample:
        rows = np.flatnonzero(self.frame["sample"].is_in(names).to_numpy())
        part = self.frame[rows]
        return Sample(
            rows=rows,
            codes=np.array([candidate.codes[rows] for candidate in self.candidates]).T,
            event=part["event"].to_numpy(),
            person=codes_of(part["person"]) if "person" in part else None,
            groupings=groupings(len(rows), {by: part[f"by {by}"] for by in self.by}),
            old_score=part["old_score"].to_numpy() if "old_score" in part else None,
        )

    @cached_property
    def train(self) -> Sample:
        return self.sample("train")

    @cached_property
    def validation(self) -> Sample:
        return self.sample("validation")

    @cached_property
    def development(self) -> Sample:
        return self.sample("train", "validation")

    @cached_property
    def problem(self) -> Problem:
        """The training cases, as the search reads them."""
        return self.problem_of(self.train.codes, self.train.event)

    def problem_of(self, codes: np.ndarray, event: np.ndarray) -> Problem:
        return Problem.of(codes, event, [candidate.shape for candidate in self.candidates], min_band=self.min_band)

    def position(self, name: str, option: str) -> int:
        """Where the candidate that an option names stands."""
        names = [candidate.name for candidate in self.candidates]
        if name not in names:
            raise InputError(f'{option}: "{name}" is not a predictor or an item. {nearest(name, names)}', option=option)
        return names.index(name)


def stream(options: BuildOptions, purpose: str) -> np.random.SeedSequence:
    """Each use of chance has its own seed, so that no option shifts another's draws."""
    return np.random.SeedSequence(options.seed, spawn_key=(_STREAMS.index(purpose),))


def read_cases(source: Source, options: BuildOptions) -> Cases:
    old = None if options.instrument is None else OldInstrument.of(options)
    predictors = sorted({folded(name): name for name in options.predictors}.values())
    rows = Rows(_columns(source, options, predictors, old), source.name)
    named = {"event": " or ".join(options.outcomes), "person": options.person, "sample": options.sample}
    named |= {"old_score": options.score, "old_category": options.category}
    rows.drop_blank({column: name for column, name in named.items() if name})
    if old:
        rows.drop(pl.col("old_score").is_null(), "An answer that the old instrument needs is blank or impossible")
    frame = in_canonical_order(rows.frame, ignore=["position"])
    frame = frame.with_columns(sample=_split(frame, options))
    _check_samples(frame, source, options)

    train = (frame["sample"] == "train").to_numpy()
    min_band = options.min_band or max(20, int(train.sum()) // 100)
    candidates = old.candidates(frame, options) if old else []
    taken = {*(old.plan.questions.names if old else ()), *(candidate.name for candidate in candidates)}
    for name in predictors:
        if name in taken:
            raise InputError(
                f'The instrument already has a question or an item named "{name}". To try new bands for it, give '
                "the predictor as a copy of the column under another name.",
                option="predictors",
            )
        if name not in (*options.include, *options.exclude):
            _refuse_giveaway(name, frame.select(f"predictor {name}", "event").filter(train), source, options)
        candidates.append(_candidate(name, frame[f"predictor {name}"], train, min_band, source, options))
    if (bands := sum(candidate.shape.bands for candidate in candidates)) > MOST_BANDS:
        raise InputError(
            f"The predictors have {bands:,} possible bands, and the limit is {MOST_BANDS:,}. Name fewer.",
            option="predictors",
        )
    frame = frame.drop(f"predictor {name}" for name in predictors)
    return Cases(frame, rows.table(), candidates, old, tuple(dict.fromkeys(options.by)), min_band)


def _columns(source: Source, options: BuildOptions, predictors: list[str], old: OldInstrument | None) -> pl.DataFrame:
    events = pl.DataFrame(
        {name: source.events(name, options.event, others=options.outcomes) for name in options.outcomes}
    )
    # Keeping a partly blank case only when it had an event would raise the rate.
    known = pl.all_horizontal(pl.all().is_not_null())
    columns = {"event": events.select(pl.when(known).then(pl.any_horizontal(pl.all()))).to_series()}
    columns |= {f"predictor {n}": source.predictor(n, categorical=n in options.categorical) for n in predictors}
    columns |= {f"by {name}": source.groups(name) for name in sorted(options.by)}
    if options.person:
        columns["person"] = source.ids(options.person)
    if options.score:
        columns["old_score"] = source.numbers(options.score)
    if options.category:
        columns["old_category"] = source.categories(options.category, most=12)
    if options.sample:
        columns["sample"] = given = source.text(options.sample).str.to_lowercase().replace("training", "train")
        if (unfit := ~given.is_in(SAMPLES).fill_null(True)).any():
            source.refuse(options.sample, unfit, "must say train, validation or test", "Correct them.")
    frame = pl.DataFrame(columns).with_row_index("position")
    return frame.hstack(old.scored(source, options)) if old else frame


def _split(frame: pl.DataFrame, options: BuildOptions) -> pl.Series:
    if options.sample:
        return frame["sample"].cast(pl.Enum(SAMPLES))
    shares = (1 - options.validation_share - options.test_share, options.validation_share, options.test_share)
    person = codes_of(frame["person"]) if options.person else None
    random = np.random.default_rng(stream(options, "split"))
    parts = split_numbers(frame.height, shares, random, person, frame["event"].to_numpy())
    return pl.Series(SAMPLES, dtype=pl.Enum(SAMPLES)).gather(parts)


def _check_samples(frame: pl.DataFrame, source: Source, options: BuildOptions) -> None:
    if options.person and options.sample:
        shared = frame.filter(pl.col("sample").n_unique().over("person") > 1)["position"]
        if len(shared):
            unfit = pl.int_range(source.height, eager=True).is_in(shared.cast(pl.Int64).implode())
            source.refuse(options.sample, unfit, "must keep each person in one sample", "Move their cases together.")
    people = pl.col("person" if options.person else "position")
    for name in SAMPLES:
        part = frame.filter(pl.col("sample") == name)
        had, had_not = (part.select(people.filter(pl.col("event") == side).n_unique()).item() for side in (True, False))
        if min(had, had_not) < FEWEST:
            raise InputError(
                f"{source.name}: each sample needs at least {FEWEST} people with the outcome and {FEWEST} without, "
                f"but the {name} sample has {had:,} with and {had_not:,} without. Building a scale takes more cases.",
                option="data",
            )


def _refuse_giveaway(name: str, train: pl.DataFrame, source: Source, options: BuildOptions) -> None:
    column, event = train
    given, outcome = column.to_frame(name), " or ".join(options.outcomes)
    try:
        check_giveaways(given, event.to_numpy(), options, file=source.name, outcome=outcome, allow=())
    except InputError as error:  # Here `allow` is about group columns, and `include` is what keeps a predictor.
        raise InputError(str(error).replace("--allow", "--include"), option=error.option, column=name) from None


def _candidate(
    name: str, column: pl.Series, train: np.ndarray, min_band: int, source: Source, options: BuildOptions
) -> Candidate:
    direction = _DIRECTIONS[options.directions.get(name, "free")]
    if column.dtype == pl.Float64:
        return from_numbers(name, options.label(name), column, train, direction)
    if direction:
        raise InputError(
            f'directions: the answers to "{name}" are words, which have no order. Give it as numbers.',
            option="directions",
        )
    return from_choices(name, options.label(name), column, train, min_band, source.labels(name))

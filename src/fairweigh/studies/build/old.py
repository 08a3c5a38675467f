"""The tool in use now: an instrument whose items can be revised, or only its scores."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

import fairweigh as fw
from fairweigh.data.source import Source
from fairweigh.errors import InputError, some
from fairweigh.instruments import Instrument, Plan, ScalePlan, load_instrument, make_plan, parse_instrument
from fairweigh.instruments.model import Conditional
from fairweigh.models.points.problem import Shape
from fairweigh.studies.build.candidates import Candidate, Toml
from fairweigh.studies.build.options import BuildOptions

MOST_POINTS = 100


@dataclass(frozen=True)
class OldItem(Candidate):
    """An item of the old instrument. Its bands are its distinct `values`, least risky first, worth `points` now."""

    written: Toml = field(default_factory=dict)
    values: tuple[float, ...] = ()
    points: tuple[int, ...] = ()
    asks: tuple[str, ...] = ()

    def item(self, points: np.ndarray) -> Toml:
        new = dict(zip(self.values, points.tolist(), strict=True))
        item = dict(self.written)
        if "points" in item:
            item["points"], otherwise = new[item["points"]], new.get(item.get("otherwise", 0), 0)
            return item | {"otherwise": otherwise or None}
        item["bands"] = [band | {"points": new[band["points"]]} for band in item["bands"]]
        return item | {"otherwise": new.get(item.get("otherwise", np.nan))}


@dataclass(frozen=True)
class OldInstrument:
    """One scale of an instrument, with only the questions that it asks."""

    plan: Plan

    @classmethod
    def of(cls, options: BuildOptions) -> "OldInstrument":
        whole = make_plan(load_instrument(options.instrument))
        if options.scale is None and len(whole.scales) > 1:
            names = some((scale.name for scale in whole.scales), most=20, quote=True)
            raise InputError(f"The instrument has the scales {names}. Name one with --scale.", option="scale")
        scale = whole.scale(options.scale) if options.scale else whole.scales[0]
        if not scale.items or any((i.values % 1).any() or np.ptp(i.values) > MOST_POINTS for i in scale.items.values()):
            raise InputError(
                f"Only a scale whose items give whole points, at most {MOST_POINTS} each, can be revised. To compare "
                "a new scale with this one, score the cases and name that column with --score.",
                option="instrument",
            )
        for question in options.columns:
            whole.questions.position(question)
        asked = {whole.questions.names[q] for item in scale.items.values() for q in item.questions}
        asked |= _asked_by([*scale.scale.scaled, *scale.scale.categories])
        content = {"format": 1, "name": whole.instrument.name, "title": whole.instrument.title}
        content |= about(whole.instrument, asked) | {"scales": [scale.scale]}
        return cls(make_plan(parse_instrument(content)))

    @property
    def scale(self) -> ScalePlan:
        return self.plan.scales[0]

    @property
    def sign(self) -> int:
        """What turns its scores into ones that rise with risk."""
        return 1 if self.scale.scale.higher == "riskier" else -1

    def scored(self, source: Source, options: BuildOptions) -> pl.DataFrame:
        """Each row's `old_score`, `old_category` if there are any, and points from each item.

        The score is the raw total, and is null where any answer is blank or the answers are impossible.
        """
        columns = {name: given for name, given in options.columns.items() if name in self.plan.questions.names}
        cases = fw.score(source, instrument=self.plan.instrument, columns=columns, missing=options.missing).cases
        assert cases is not None
        scale, complete = self.scale, pl.col("blanks") == 0
        wanted: dict[str, pl.Expr] = {
            "old_score": pl.when(complete).then(pl.col(scale.raw_column).cast(pl.Float64) * self.sign)
        }
        if scale.levels:
            level = pl.col(scale.category_column or scale.name).cast(pl.String).str.strip_suffix(".0")
            wanted["old_category"] = level.cast(pl.Enum(scale.levels))
        return cases.select(**wanted, **{f"item {key}": pl.col(name) for key, name in scale.item_columns.items()})

    def candidates(self, frame: pl.DataFrame, options: BuildOptions) -> list[Candidate]:
        """Its items. A revision may weaken one, but turns none round unless `directions` says so."""
        titles, found = self.plan.titles(self.scale), list[Candidate]()
        for item in self.scale.scale.items:
            lookup = self.scale.items[item.key]
            risks = np.unique(self.sign * lookup.values)
            asks = tuple(self.plan.questions.names[q] for q in lookup.questions)
            found.append(
                OldItem(
                    name=item.key,
                    label=options.labels.get(item.key, titles[item.key]),
                    shape=Shape(len(risks), direction=0 if options.directions.get(item.key) == "free" else 1),
                    codes=np.searchsorted(risks, self.sign * frame[f"item {item.key}"].to_numpy()).astype(np.int16),
                    columns=tuple(name for question in asks for name in options.columns.get(question, [question])),
                    written=item.model_dump(exclude_defaults=True),
                    values=tuple((self.sign * risks).tolist()),
                    points=tuple((risks - risks[0]).astype(int).tolist()),
                    asks=asks,
                )
            )
        return found


def about(instrument: Instrument, asked: set[str]) -> Toml:
    """An instrument's statement of some of its questions, and the rules that concern only those."""
    rules = {
        key: [r for r in getattr(instrument, key) if _asked_by([r]) <= asked] for key in ("impossible", "cautions")
    }
    return {"questions": [question for question in instrument.questions if question.name in asked], **rules}


def _asked_by(parts: Iterable[Conditional]) -> set[str]:
    return {name for part in parts for name in (*part.when, *part.when_any)}

"""Counts and rates of release, appearance, safety and concurrence, which the presets arrange."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import model_validator

from fairweigh.data.reading import Data
from fairweigh.data.rows import Rows, codes_of
from fairweigh.data.source import MISSING, Source, levels_of, with_missing_level
from fairweigh.data.spellings import natural_order
from fairweigh.errors import InputError, some
from fairweigh.notes import Note
from fairweigh.report.masking import Disclosure, Follow
from fairweigh.stats.clusters import people_by_cell
from fairweigh.stats.rates import rates_by_cell
from fairweigh.studies.grouping import Grouping, stacked
from fairweigh.studies.options import Column, Labels, Options, option
from fairweigh.studies.study import Analysis

# The options that each measure needs. The first two count people, and the rest are rates.
NEEDS = {
    "assessed": (),
    "risk_levels": ("risk_level",),
    "release": ("released",),
    "appearance": ("fta",),
    "safety": ("new_charge",),
    "success": ("fta", "new_charge"),
    "concurrence": ("recommendation", "decision"),
    "departure": ("recommendation", "decision"),
}
DISCLOSURE = {
    "assessed": Disclosure(("by", "group")),
    "risk_levels": Disclosure(("by", "group", "risk_level"), splits=("risk_level",)),
    # A release rate's numerator is the other rates' denominator.
    "released": Disclosure(("measure", "by", "group"), published=False),
    "rates": Disclosure(("measure", "by", "group"), follows=(Follow.same("released", "measure", "by", "group"),)),
}
NOT_SUPERVISED = "Not supervised"

_AGES = {"25 or under": 26, "26 to 35": 36, "36 to 45": 46, "46 to 55": 56, "56 or over": np.inf}
_HIGHEST_CODE = 12  # Numbers no higher than this stand for age groups, not years.
_RISK_RANKS = {"very low|lowest|minim": 0, "^low": 1, "mod|med|average": 2, "very high|highest": 4, "high": 3}


class MeasureOptions(Options):
    """The columns that the presets share. None is required: a table that lacks one is listed as missing."""

    fta: Column | None = option("Whether the person failed to appear.", None)
    new_charge: Column | None = option("Whether the person was charged with, or arrested for, a new offense.", None)
    released: Column | None = option("Whether the person was released before trial.", None)
    risk_level: Column | None = option("The risk level that the tool gave.", None)
    recommendation: Column | None = option("What was recommended.", None)
    decision: Column | None = option("What was decided, in the recommendation's terms.", None)
    person: Column | None = option("The person's id, where people can appear more than once.", None)
    date: Column | None = option("The date of the assessment.", None)
    year: int | None = option("Report only on assessments in this calendar year.", None, ge=1900, le=2999)
    event: Labels = option("Labels that mean yes in the yes/no columns, if not 1, true or yes.", ())

    @model_validator(mode="after")
    def _has_date(self) -> Self:
        self.require(self.date or not self.year, "year needs date, the column with each assessment's date.", "date")
        return self

    def columns_needed(self) -> list[str] | None:
        return super().columns_needed() or None  # With no column at all, the rows could not be counted.

    def column_of(self, role: str) -> str | None:
        """The column that plays a part. A column of the user's choosing is written `by/NAME`."""
        if role == "year":
            return self.date
        return role.removeprefix("by/") if role.startswith("by/") else getattr(self, role)


class Wanted(NamedTuple):
    """One table: some measures, by one column or for everyone."""

    title: str
    measures: tuple[str, ...]
    by: str | None = None

    def lacks(self, options: MeasureOptions) -> list[str]:
        """The options that this table needs and was not given."""
        roles = [*(role for measure in self.measures for role in NEEDS[measure]), *filter(None, [self.by])]
        return [role for role in dict.fromkeys(roles) if not options.column_of(role)]


@dataclass(frozen=True)
class _Cases:
    frame: pl.DataFrame

    def where(self, keep: pl.Expr) -> "_Cases":
        return _Cases(self.frame.filter(keep))

    @property
    def person(self) -> np.ndarray | None:
        return codes_of(self.frame["person"]) if "person" in self.frame.columns else None

    def grouped(self, role: str | None) -> Grouping:
        return Grouping.of(role, self.frame[f"group/{role}"]) if role else Grouping.everyone(self.frame.height)

    def counts(self, role: str | None) -> pl.DataFrame:
        groups, person = self.grouped(role), self.person
        n = np.bincount(groups.codes, minlength=len(groups))
        people = n if person is None else people_by_cell(groups.codes, len(groups), person)
        return pl.DataFrame({**groups.keys(), "n": n, "people": people, "share": n / self.frame.height})


def measure(data: Data, options: MeasureOptions, wanted: Sequence[Wanted]) -> Analysis:
    """The tables for which the options name enough columns. Each measure is also given for everyone."""
    source = options.open(data)
    possible = [one for one in wanted if not one.lacks(options)]
    pairs = list(dict.fromkeys((name, by) for one in possible for name in one.measures for by in (None, one.by)))
    roles = {by for _, by in pairs if by} | ({"risk_level"} if options.risk_level else set())
    rows = Rows(_read(source, options, sorted(roles)), source.name)
    if options.person:
        rows.drop_blank({"person": options.label(options.person)})
    if options.year:
        rows.drop(pl.col("year").ne_missing(options.year), f"Not assessed in {options.year}")
    cases, notes = _Cases(rows.frame), list[Note]()
    counted = [None, *(by for name, by in pairs if name == "assessed" and by)]
    tables = {
        "rows": rows.table(),
        "assessed": stacked(_assessed(cases, role, options.min_cell, notes) for role in counted),
        "risk_levels": stacked(part for name, by in pairs if name == "risk_levels" for part in _levels(cases, by)),
        "released": stacked(_released(cases, pairs) if options.released else ()),
        "rates": stacked(_rates(cases, pairs, options.level, notes)),
    }
    return Analysis({name: table for name, table in tables.items() if table.height}, notes, [source])


def _read(source: Source, options: MeasureOptions, roles: Sequence[str]) -> pl.DataFrame:
    columns: dict[str, Any] = {"row": source.row_numbers}
    outcomes = {role: name for role in ("fta", "new_charge") if (name := options.column_of(role))}
    others = [*outcomes.values(), *filter(None, [options.released])]
    columns |= {role: source.events(name, options.event, others=others) for role, name in outcomes.items()}
    if options.released:
        columns["released"] = source.released(options.released, options.event, list(outcomes.values()))
    if options.person:
        columns["person"] = source.ids(options.person)
    if options.date:
        columns["year"] = source.dates(options.date).dt.year()
    if options.recommendation and options.decision:
        columns["agreed"] = _agreement(source, options.recommendation, options.decision)
    return pl.DataFrame(
        columns | {f"group/{role}": _groups(source, role, str(options.column_of(role))) for role in roles}
    )


def _agreement(source: Source, recommendation: str, decision: str) -> pl.Series:
    advised, decided = (source.text(name).str.to_lowercase() for name in (recommendation, decision))
    terms = [set(column.drop_nulls()) for column in (advised, decided)]
    if all(terms) and terms[0].isdisjoint(terms[1]):
        raise InputError(
            f'{source.name}: "{recommendation}" ({some(sorted(terms[0]), quote=True)}) and "{decision}" '
            f"({some(sorted(terms[1]), quote=True)}) share no value. Put them in the same terms with value_labels.",
            column=decision,
        )
    return advised == decided


def _groups(source: Source, role: str, column: str) -> pl.Series:
    if role in ("year", "zip_code"):  # A small county may have nearly as many ZIP codes as cases.
        text = source.dates(column).dt.year().cast(pl.String) if role == "year" else source.text(column)
        return with_missing_level(text.cast(pl.Enum(sorted(text.drop_nulls().unique(), key=natural_order))))
    if role == "age" and (ages := source.predictor(column)).dtype.is_numeric() and (ages > _HIGHEST_CODE).any():
        bands = pl.Series(list(_AGES), dtype=pl.Enum(list(_AGES)))
        places = np.digitize(ages.fill_null(0).to_numpy(), list(_AGES.values()))
        return with_missing_level(bands.gather(pl.Series(places).set(ages.is_null(), None)))
    groups = source.groups(column)
    levels = sorted(levels_of(groups), key=_risk_rank) if role == "risk_level" else levels_of(groups)
    names = {MISSING: NOT_SUPERVISED} if role == "supervision_level" else {}
    renamed = dict.fromkeys(names.get(level, level) for level in levels)
    return groups.cast(pl.String).replace(names).cast(pl.Enum(list(renamed)))


def _risk_rank(level: str) -> int:
    """Low before high. This orders a table's rows, and changes no figure."""
    ranks = (rank for words, rank in _RISK_RANKS.items() if re.search(words, level.lower()))
    return next(ranks, len(_RISK_RANKS))


def _tells_release(cases: _Cases, role: str | None) -> bool:
    """Whether each of a column's groups was wholly released or wholly not, as with the court's decision."""
    if role not in ("decision", "release_type", "supervision_level") or "released" not in cases.frame.columns:
        return False
    return cases.frame.select((pl.col("released").n_unique().over(f"group/{role}") == 1).all()).item()


def _assessed(cases: _Cases, role: str | None, min_cell: int, notes: list[Note]) -> pl.DataFrame:
    counts = cases.counts(role)
    if _tells_release(cases, role):
        # The release rate says how many were held. If they are few, no mask on their rows would hide them.
        held = cases.where(pl.col("released").ne_missing(True))
        if held.frame.height and held.counts(None)["people"].item() < min_cell:
            text = "Very few people were held, so counts by decision or supervision list only people who were released."
            notes.append(Note("few_held", text))
            return counts.remove(pl.col("group").is_in(list(held.grouped(role).groups)))
    return counts


def _levels(cases: _Cases, role: str | None) -> Iterator[pl.DataFrame]:
    groups = cases.grouped(role)
    for group, members in groups.members():
        own = _Cases(cases.frame[members])
        for counts in (own.counts(None), own.counts("risk_level")):
            keys = {"by": pl.lit(role, pl.String), "group": pl.lit(group, pl.String)}
            yield counts.with_columns(risk_level="group", **keys).select(
                "by", "group", "risk_level", "n", "people", "share"
            )


def _released(cases: _Cases, pairs: Sequence[tuple[str, str | None]]) -> Iterator[pl.DataFrame]:
    released = cases.where(pl.col("released"))
    roles = [by for name, by in pairs if name == "release" or (name == "assessed" and _tells_release(cases, by))]
    for role in dict.fromkeys(roles) if released.frame.height else ():
        yield released.counts(role).with_columns(measure=pl.lit("release"))


def _rates(
    cases: _Cases, pairs: Sequence[tuple[str, str | None]], level: float, notes: list[Note]
) -> Iterator[Mapping[str, Any]]:
    appeared, safe = ~pl.col("fta"), ~pl.col("new_charge")
    # Success needs both outcomes known. Counting a known failure beside a blank would lower the rate.
    both = pl.when(appeared.is_not_null() & safe.is_not_null()).then(appeared & safe)
    outcomes = {"appearance": appeared, "safety": safe, "success": both}
    events = {
        "release": pl.col("released"),
        "concurrence": pl.col("agreed"),
        "departure": ~pl.col("agreed"),
        **outcomes,
    }
    for name, role in (pair for pair in pairs if pair[0] in events):
        pool = cases.where(pl.col("released")) if name in outcomes and "released" in cases.frame.columns else cases
        known = pool.where(events[name].is_not_null())
        if role is None and (unknown := pool.frame.height - known.frame.height):
            notes.append(
                Note("unknown", f"{{n}} cases are left out of the {name} rate, for a blank in its columns.", unknown)
            )
        if known.frame.height:
            groups, happened = known.grouped(role), known.frame.select(events[name]).to_series().to_numpy()
            rates = rates_by_cell(happened, groups.codes, len(groups), known.person)
            yield {"measure": name, **groups.keys(), **rates.columns(level)}

"""The presets' tables and sentences, from their masked tables."""

from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from fairweigh.report import words
from fairweigh.report.blocks import Finding, Table
from fairweigh.report.tables import interval, label, table, value
from fairweigh.runner.presets.measures import MeasureOptions, Wanted
from fairweigh.studies.grouping import where
from fairweigh.studies.study import Tables

RATES = {
    "release": "Released",
    "appearance": "Appeared",
    "safety": "No new charge",
    "success": "Appeared, no new charge",
    "concurrence": "As recommended",
    "departure": "Not as recommended",
}
RATE_NAMES = {
    "release": "Release rate",
    "appearance": "Appearance rate",
    "safety": "Safety rate (no new charge)",
    "success": "Success rate (appeared, with no new charge)",
    "concurrence": "Concurrence rate",
    "departure": "Share of decisions that differ from the recommendation",
}
LIMITS = (
    "Only people who were released have outcomes. These rates do not say how the people who were held would have done.",
    "Rates are not adjusted for time on release, so recent and short cases have had less time in which to fail.",
    "An arrest or a charge is not a conviction, and a recorded failure to appear need not have been willful.",
    "A difference between groups here takes no account of their charges or records.",
)

tenths = partial(words.percent, digits=1)


def group_name(role: str | None, options: MeasureOptions) -> str:
    """What a table calls the column that divides it."""
    if role and role.startswith("by/"):
        return options.label(role.removeprefix("by/"))
    return "ZIP code" if role == "zip_code" else (role or "group").replace("_", " ").capitalize()


def shown(wanted: Wanted, tables: Tables, options: MeasureOptions, *, main: bool = False) -> Iterator[Table]:
    """The table, if there were columns and cases for it."""
    first = wanted.measures[0]
    name = first if first in ("assessed", "risk_levels") else "rates"
    if wanted.lacks(options) or name not in tables:
        return
    rows = tables[name].filter(pl.col("by").is_null() | pl.col("by").eq_missing(wanted.by))
    columns = {group_name(wanted.by, options): label("group", "Everyone")} if wanted.by else {}
    caption = ""
    if name == "rates":
        rows = pl.concat(where(rows, measure=measure) for measure in wanted.measures)
        rate = RATES[first] if len(wanted.measures) == 1 else "Rate"
        columns = ({"Measure": label("measure", style=RATES.__getitem__)} if rate == "Rate" else {}) | columns
        columns |= {"Cases": value("n", words.count), "Number": value("events", words.count)}
        columns[f"{rate} ({words.level_name(options.level)} interval)"] = interval(tenths)
        if first in ("appearance", "safety", "success"):
            caption = f"Among {'released ' if options.released else ''}cases whose outcome is known."
    else:
        columns |= {"Risk level": label("risk_level", "All levels")} if name == "risk_levels" else {}
        columns |= {"Cases": value("n", words.count), "Share": value("share", tenths)}
    yield table(wanted.title, rows, columns, caption=caption, main=main, detail=rows.height > 40)


def missing_table(lacking: Sequence[tuple[str, Sequence[str]]], section: str) -> Table:
    """Each table that could not be made, with what it needs."""
    rows = tuple((title, words.listed(needs)) for title, needs in lacking if needs)
    caption = f"Name each column under [{section}] in the study file, with the key given here."
    return Table("Tables that are missing", ("Table", "What it needs"), rows, (False, False), caption)


def completeness(lacking: Sequence[tuple[str, Sequence[str]]]) -> Finding:
    missing = [needs for _, needs in lacking if needs]
    if not missing:
        return Finding("Is any table missing?", f"No. The study file names the columns for all {len(lacking)} tables.")
    needs = words.listed(dict.fromkeys(need for needs in missing for need in needs))
    return Finding("Is any table missing?", f"Yes: {len(missing)} of {len(lacking)}. What is lacking: {needs}.")


def headline(tables: Tables, options: MeasureOptions) -> Finding:
    """Each overall rate in a sentence."""
    sentences = {
        "release": "Of {n} assessed cases, {rate} led to release.",
        "appearance": "The person made every court appearance in {rate} of {n} cases with a known outcome.",
        "safety": "There was no new charge in {rate} of {n}.",
        "success": "There was neither a missed appearance nor a new charge in {rate} of {n}.",
        "concurrence": "The decision matched the recommendation in {rate} of {n} cases.",
        "departure": "The decision differed from the recommendation in {rate} of {n} cases.",
    }
    overall = where(tables["rates"], by=None).to_dicts() if "rates" in tables else []
    rates = {row["measure"]: row for row in overall if row["estimate"] is not None}
    said = [
        text.format(
            n=words.count(rates[name]["n"]),
            rate=f"{tenths(rates[name]['estimate'])} ({words.span(rates[name], tenths)})",
        )
        for name, text in sentences.items()
        if name in rates
    ]
    question = f"What became of the cases{f' assessed in {options.year}' if options.year else ''}?"
    said += [f"Parentheses hold {words.level_name(options.level)} intervals."] if said else []
    return Finding(question, " ".join(said) or "No rate can be given: its columns are missing, or it is masked.")


def methods(options: MeasureOptions) -> list[str]:
    by_person = ", widened where a person has several cases" if options.person else ", with each case taken as a person"
    recorded = {"A failure to appear": options.fta, "A new charge": options.new_charge}
    meanings = [
        f"{what} is what the data record as “{options.label(name)}”." for what, name in recorded.items() if name
    ]
    return [
        *filter(None, [" ".join(meanings)]),
        "The appearance rate is the share of cases with no recorded failure to appear. The safety rate is the share "
        "with no recorded new charge. The success rate is the share with neither, among cases where both are known. "
        "A decision concurs when it has the same label as the recommendation.",
        f"Intervals are Wilson's, at {words.level_name(options.level)}{by_person}.",
    ]

"""The statewide report's comparison of sites, made from their masked tables alone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from fairweigh.notes import Note
from fairweigh.report import words
from fairweigh.report.blocks import Block, Bullets, Chart, Document, Finding, Heading, Text
from fairweigh.report.tables import Cell, interval, label, table, value
from fairweigh.runner.headlines import Headline, headlines
from fairweigh.runner.plan import Plan, Step
from fairweigh.runner.presets.wording import tenths
from fairweigh.runner.steps import Skipped
from fairweigh.stats.heterogeneity import heterogeneity
from fairweigh.stats.intervals import critical_z
from fairweigh.studies.study import Tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Published = Mapping[str, Mapping[str, Tables | Skipped]]  # For each site, each section's masked tables.

ALL_SITES = "Statewide"
SITES_PER_FIGURE = 60

_SCHEMA = {"site": str, "status": str, "n": int, "estimate": float, "low": float, "high": float, "masked": bool}
_LIMITS = (
    "Sites differ in their people, their release decisions and their records. A difference between sites need not "
    "be a difference in the tool, or in how well it is used.",
    "Among many sites, a few intervals will miss the statewide figure by chance, and the highest and lowest figures "
    "tend to come from the smallest sites. The sites are listed by name, not ranked.",
)
_METHODS = (
    "Each site was analyzed by itself, with the statewide options. The statewide figure comes from all cases "
    "together, and is not an average of the sites. Differences are tested with Cochran's Q, taking each standard error "
    "from the width of its interval and the sites as independent. All the reports were masked together."
)


def compare_sites(plan: Plan, statewide: Mapping[str, Tables], sites: Published) -> Document:
    """For each study's main figures: a finding, a forest plot and a table."""
    findings, body, frames = list[Block](), list[Block](), []
    for step in plan.steps:
        own = {site: found[step.id] for site, found in sites.items() if step.id in found}
        for headline in headlines(step.study, statewide[step.id], step.options) if own and statewide[step.id] else ():
            rows = _rows(headline, statewide[step.id], own)
            frames.append(rows.select(pl.lit(step.id).alias("study"), pl.lit(headline.name).alias("measure"), pl.all()))
            findings.append(_finding(headline, rows, step.options.level))
            body += _shown(headline, rows, step, len(frames))
    coverage, notes = _coverage(sites)
    blocks = [Heading("Findings"), coverage, *findings, *notes, Heading("Site by site"), *body]
    blocks += [Heading("What this comparison cannot show"), Bullets(_LIMITS), Heading("Methods"), Text(_METHODS)]
    tables = {"comparison": pl.concat(frames)} if frames else {}
    return Document(f"The sites compared, by {plan.shared.label(str(plan.settings.split))}", "", tuple(blocks), tables)


def _rows(headline: Headline, statewide: Tables, sites: Mapping[str, Tables | Skipped]) -> pl.DataFrame:
    """Each site's row and then the statewide one, whose `site` is null."""
    rows = []
    for site, tables in [*sites.items(), (None, statewide)]:
        row = ({} if isinstance(tables, Skipped) else headline.find(tables)) or {}
        status = tables.status if isinstance(tables, Skipped) else "reported"
        rows.append(
            {name: row.get(name) for name in _SCHEMA}
            | {"site": site, "status": status, "masked": bool(row.get("masked"))}
        )
    return pl.DataFrame(rows, schema=_SCHEMA)


def _coverage(sites: Published) -> tuple[Finding, list[Note]]:
    skipped = defaultdict(list)
    for site, found in sites.items():
        for name, outcome in found.items():
            if isinstance(outcome, Skipped):
                skipped[outcome.reason, site].append(name)
    named = defaultdict(list)
    for (reason, site), names in skipped.items():
        named[reason, "report" if len(names) == len(sites[site]) else f"results under {words.listed(names)}"].append(
            site
        )
    notes = [
        Note("site_skipped", f"No {what} for {words.listed(where)}. {reason}")
        for (reason, what), where in named.items()
    ]
    lacking = list(dict.fromkeys(site for _, site in skipped))
    answer = f"Every one. The data name {words.counted(len(sites), 'site')}, and each has a report of its own."
    if lacking:
        answer = (
            f"{len(sites) - len(lacking)} of {len(sites)} in full. Some or all results are lacking for "
            f"{words.listed(lacking)}."
        )
    return Finding("Which sites are reported?", answer), notes


def _finding(headline: Headline, rows: pl.DataFrame, level: float) -> Finding:
    question, style = f"{headline.name}: do the sites differ?", headline.style
    known = rows.drop_nulls(["site", "estimate"]).filter(pl.col("high") > pl.col("low")).sort("estimate", "site")
    if known.height < 2:
        return Finding(question, "This cannot be judged: fewer than two sites have a figure with an interval.")
    lowest, highest, whole = known.row(0, named=True), known.row(-1, named=True), rows["estimate"][-1]
    errors = (known["high"] - known["low"]).to_numpy() / (2 * critical_z(level))
    test = heterogeneity(known["estimate"].to_numpy(), errors)
    spread = (
        f"Across {known.height} sites it ran from {style(lowest['estimate'])} at “{lowest['site']}” to "
        f"{style(highest['estimate'])} "
        f"at “{highest['site']}”{'' if whole is None else f', against {style(whole)} statewide'}."
    )
    p = f"p {'' if test.p < 0.001 else '= '}{words.p_value(test.p)}"
    if test.p < 1 - level:
        unexplained = f"Chance leaves about {words.percent(test.i_squared)} of that variation unexplained ({p})."
        return Finding(question, f"Yes. {spread} {unexplained}")
    return Finding(
        question,
        f"Not clearly. {spread} Chance could give such a spread ({p}), which does not show that the sites are alike.",
    )


def _shown(headline: Headline, rows: pl.DataFrame, step: Step, number: int) -> Iterator[Block]:
    level = words.level_name(step.options.level)
    sites = rows[:-1].filter(status="reported")
    for part, some in enumerate(sites.iter_slices(SITES_PER_FIGURE), start=1):
        title = f"{headline.name}, by site{', continued' if part > 1 else ''}"
        caption = f"Lines are {level} intervals. The orange line is the statewide figure."
        alt = f"Forest plot. {title}. The table that follows has the same figures."
        yield Chart(
            f"forest-{number}-{part}", title, alt, partial(_forest, headline, pl.concat([some, rows[-1:]])), caption
        )
    estimate = interval(headline.style)
    columns = {"Site": label("site", ALL_SITES)} | ({"Cases": value("n", words.count)} if rows["n"].count() else {})
    columns[f"Estimate ({level} interval)"] = Cell(
        lambda row: estimate.text(row) if row["status"] == "reported" else row["status"]
    )
    yield table(f"{headline.name}, by site", rows, columns, detail=rows.height > 15)


def _forest(headline: Headline, rows: pl.DataFrame) -> "Figure":
    from fairweigh.report.plots import forest
    from fairweigh.report.theme import ORANGE, as_percent, canvas

    figure, (axes,) = canvas(height=min(8, 0.8 + 0.26 * rows.height))
    crowded = rows.height > 30
    names = [name if len(name) < 34 else f"{name[:32]}…" for name in rows["site"].fill_null(ALL_SITES)]
    forest(axes, names, rows, line=headline.line, markersize=3 if crowded else 5, elinewidth=1.2)
    if (whole := rows["estimate"][-1]) is not None:
        axes.axvline(whole, color=ORANGE, linewidth=1, zorder=1)
    axes.tick_params(axis="y", labelsize=7.5 if crowded else 9.5)
    axes.get_yticklabels()[-1].set_fontweight("bold")
    if headline.style is tenths:
        as_percent(axes.xaxis)
    return figure

"""The report of `prepare`, from its masked tables."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from fairweigh.report import words
from fairweigh.report.blocks import Block, Chart, Finding, Heading, Table
from fairweigh.report.tables import Cell, interval, label, table, value
from fairweigh.report.words import Row
from fairweigh.studies.grouping import overall, where
from fairweigh.studies.prepare.analysis import CASE, STATUSES
from fairweigh.studies.prepare.options import PrepareOptions
from fairweigh.studies.story import Story
from fairweigh.studies.study import Tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GROUPS_ACROSS = 5
_percent = partial(words.percent, digits=1)


def tell(tables: Tables, options: PrepareOptions) -> Story:
    # Shares come from the masked counts, since a share of a masked total would give it away.
    n = pl.col("n")
    whole = pl.when(pl.col("status").is_null()).then(n.first().over("by", "group"))
    share = n / whole.otherwise(n.first().over("by", "group", "step")).replace(0, None)
    tables = {**tables, "attrition": tables["attrition"].with_columns(share=share)}
    rules = tables["rules"].row(0, named=True)
    findings = [
        Finding("How many rows became cases?", " ".join(_yield(overall(tables["attrition"]), rules["start"]))),
        Finding("How well did the tables link?", " ".join(_linking(tables))),
    ]
    if options.by:
        findings.append(Finding("Did some groups lose more rows?", " ".join(_by_group(tables["attrition"], options))))
    limits = [
        "Only people who were released have outcomes.",
        "History and outcomes come from these tables alone. Arrests elsewhere, or before they begin, are not seen.",
        "A link by person and date can be wrong where one person has two ids, or two people have one.",
        "Days at risk include any days spent back in jail during the case.",
    ]
    subtitle = f"Records through {rules['as_of']}"
    return Story(
        "From records to cases", subtitle, findings, list(_body(tables, options, rules)), limits, _methods(rules)
    )


def _yield(rows: pl.DataFrame, start: str) -> Iterator[str]:
    read, cases = (where(rows, step=step, status=None).row(0, named=True) for step in (None, CASE))
    if read["masked"] or cases["masked"]:
        yield "The counts are masked, to protect the few people in them."
        return
    kept = f"{words.count(cases['n'])} ({words.percent(cases['share'])})"
    yield f"Of {words.count(read['n'])} rows of {start}, {kept} became cases."
    lost = rows.filter(pl.col("step") != CASE)
    if lost.height and not lost["masked"].all():
        top = lost.sort("n", descending=True, nulls_last=True, maintain_order=True).row(0, named=True)
        shown = " that can be shown" if lost["masked"].any() else ""
        yield f'The largest loss{shown} is "{top["step"]}" ({words.counted(top["n"], "row")}).'
    ended, still_open = (where(rows, status=status)["n"][0] for status in STATUSES[:2])
    if ended is not None and still_open is not None:
        yield f"In {words.counted(ended + still_open, 'case')} the person was released, and so has outcomes."


def _linking(tables: Tables) -> Iterator[str]:
    rates = overall(tables["links"]).drop_nulls("estimate")
    if rates.height:
        yield (
            "Share linked: "
            + "; ".join(f"{r['link'].lower()}, {_percent(r['estimate'])}" for r in rates.iter_rows(named=True))
            + "."
        )
    yield "Where a row could link to more than one other, none was picked: the row was set aside and listed."


def _by_group(attrition: pl.DataFrame, options: PrepareOptions) -> Iterator[str]:
    for by in options.by:
        rows = where(attrition, by=by, step=CASE, status=None)
        shown = rows.drop_nulls("share").sort("share", maintain_order=True)
        if shown.height < 2:
            yield f"By {options.label(by)}, fewer than two groups can be shown."
            continue
        least, most = (f"{_percent(row['share'])} ({row['group']})" for row in shown[[0, -1]].iter_rows(named=True))
        among = ", among the groups that can be shown" if shown.height < rows.height else ""
        yield f"By {options.label(by)}, the share that became cases runs from {least} to {most}{among}."
    yield "A small gap may be chance. A wide one means that the cases stand for some groups better than for others."


def _step(row: Row, start: str) -> str:
    if row["status"]:
        return f"Of the cases: {row['status'].lower()}"
    return {None: f"Rows of {start}", CASE: "Became a case"}.get(row["step"], f"Left out: {row['step']}")


def _body(tables: Tables, options: PrepareOptions, rules: Row) -> Iterator[Block]:
    step = Cell(partial(_step, start=rules["start"]), numeric=False)
    count = value("n", words.count)
    yield Heading("Attrition")
    columns = {"Step": step, "Rows": count, "Share": value("share", _percent)}
    yield table("What became of each row", overall(tables["attrition"]), columns, main=True)
    kept = tables["attrition"].filter(pl.col("by").is_not_null(), pl.col("step") == CASE, pl.col("status").is_null())
    if kept.height and kept["share"].count():
        alt = "Bar chart of the share of each group's rows that did not become cases."
        yield Chart("attrition", "Share of rows left out, by group", alt, partial(_draw, kept, options))
    for by in options.by:
        yield from _side_by_side(where(tables["attrition"], by=by), f"Attrition by {options.label(by)}", rules["start"])

    yield Heading("Links between the tables")
    rate = {"Rows tried": count, f"Linked ({words.level_name(options.level)} interval)": interval(_percent)}
    yield table("Match rates", overall(tables["links"]), {"Link": label("link"), **rate})
    yield _methods_table(overall(tables["link_steps"]))
    by_group = {"Link": label("link"), "By": label("by", style=options.label), "Group": label("group"), **rate}
    yield table("Match rates by group", tables["links"].drop_nulls("by"), by_group, detail=True)
    if tables["problem_counts"].height:
        yield Heading("Rows to look into")
        caption = "The rows themselves are in a separate list (--problems), which has ids and is not for publication."
        columns = {"Table": label("table"), "Problem": label("problem"), "Rows": count}
        yield table("Problems in each table", tables["problem_counts"], columns, caption=caption)


def _cell(row: Row) -> str:
    return words.MASKED if row["masked"] else words.count(row["n"])


def _methods_table(rows: pl.DataFrame) -> Table:
    lines = tuple(
        (str(link), *map(_cell, own.iter_rows(named=True)))
        for (link,), own in rows.group_by("link", maintain_order=True)
    )
    header = ("Link", "By id", "By person and date", "Ambiguous", "No match")
    return Table("How rows were linked", header, lines, (False, *[True] * (len(header) - 1)))


def _side_by_side(rows: pl.DataFrame, title: str, start: str) -> Iterator[Table]:
    """A column per group, a few groups at a time."""
    groups = rows.partition_by("group", maintain_order=True)
    steps = [_step(row, start) for row in groups[0].iter_rows(named=True)]
    for first in range(0, len(groups), _GROUPS_ACROSS):
        some = groups[first : first + _GROUPS_ACROSS]
        cells = [[_cell(row) for row in group.iter_rows(named=True)] for group in some]
        header = ("Step", *(group["group"][0] for group in some))
        lines = tuple(zip(steps, *cells, strict=True))
        yield Table(f"{title}, continued" if first else title, header, lines, (False, *[True] * len(some)), detail=True)


def _draw(kept: pl.DataFrame, options: PrepareOptions) -> "Figure":
    from fairweigh.report import theme

    figure, [axes] = theme.canvas(height=0.8 + 0.27 * kept.height)
    names = [theme.wrapped(f"{options.label(by)}: {group}", 40) for by, group in kept.select("by", "group").iter_rows()]
    axes.barh(range(kept.height), 1 - kept["share"].to_numpy(), color=theme.BLUE)
    for place in kept["share"].is_null().arg_true():
        axes.text(0, place, f" {words.MASKED}", va="center", color=theme.GRAY, size=8)
    axes.set_yticks(range(kept.height), names)
    axes.set(ylim=(kept.height - 0.4, -0.6), xlabel="Rows that did not become cases")
    axes.grid(axis="y", visible=False)
    theme.as_percent(axes.xaxis)
    return figure


def _methods(rules: Row) -> list[str]:
    assessed = rules["start"] == "assessments"
    follow_up = f", for at most {rules['follow_up_days']} days" if rules["follow_up_days"] else ""
    to_booking = (
        "An assessment was linked to the new arrest with its case id, or else to the person's one new arrest within "
        f"{words.counted(rules['booking_days'], 'day')}. "
    )
    return [
        f"Repeated rows were counted once. {to_booking if assessed else ''}An arrest was linked to the court case with "
        f"its id, or else to the person's one case filed within {words.counted(rules['filing_days'], 'day')} after it. "
        "A case with several rows keeps its first.",
        "Outcomes were counted from the day after release through the day of disposition, or the last day of the "
        f"records for an open case{follow_up}. A new arrest counts against every case whose window it falls in. "
        "A failure to appear counts only against its own case.",
        f"History counts what was dated before the day of {'assessment' if assessed else 'booking'}. Prior arrests and "
        "pending cases are counted as of the day of arrest. A case's charges leave out any from a later booking.",
    ]

"""The sections about one score and its outcome."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from fairweigh.report import words
from fairweigh.report.blocks import Block, Chart, Heading, Text, drawing
from fairweigh.report.tables import Cell, interval, label, side_by_side, table, value
from fairweigh.studies.validate.findings import predicts, rates_finding
from fairweigh.studies.validate.group_findings import group_findings
from fairweigh.studies.validate.view import GAP, METRIC_NAMES, RATE, SHORT_NAMES, View, quoted, shown

CASES = value("n", words.count)
P = value("p", words.p_value)
ADJUSTED = value("p_adjusted", words.p_value)
_VERDICTS = {"differs": "Differs", "similar": "No gap that matters", "too few": "Too few cases to tell"}
_STEPS = {"rises": "Rises", "falls": "Falls", "unclear": "Could be chance"}

TRADE = (
    "When groups have different base rates, no imperfect score can both mean the same in every group and make its "
    "errors equally often in every group. A score that means the same will tend to wrongly flag more people in the "
    "group with the higher base rate. Which kind of equality matters more is a question of law and policy, not of "
    "statistics."
)


def chart(figure: str, *arguments: Any, name: str, title: str, alt: str, caption: str = "") -> Chart:
    """A chart that the function of this name in `figures` draws."""
    return Chart(name, title, alt, drawing("fairweigh.studies.validate.figures", figure, *arguments), caption)


def pair_sections(view: View, *, several: bool) -> Iterator[Block]:
    depth = 2 if several else 1
    if several:
        yield Heading(f"{view.score_name} against {view.outcome_name}")
    if view.suffix:
        yield Text(predicts(view))
        yield from (Text(f"{one.question} {one.answer}") for one in [rates_finding(view), *group_findings(view)])
    yield Heading("What happened at each level of risk", depth)
    yield from _rates(view)
    if view.rules:
        yield Heading("Who is flagged, rightly and wrongly", depth)
        yield from _errors(view)
    if view.columns:
        yield Heading("Differences between groups", depth)
        yield from _groups(view)
    if view.table("items").height:
        yield Heading("The items", depth)
        yield from _items(view)
    if view.table("over_time").height:
        yield Heading("Time at risk", depth)
        yield from _time(view)


def _rates(view: View) -> Iterator[Block]:
    for kind in ("category", "band")[view.parts == "band" :]:
        rows, heading = view.everyone(f"by_{kind}"), "Category" if kind == "category" else "Score"
        if visible := shown(rows):
            ends = words.listed(f"{words.percent(row['estimate'])} at {row[kind]}" for row in (visible[0], visible[-1]))
            yield chart(
                "rates",
                view,
                kind,
                name=f"{heading.lower()}_rates{view.suffix}",
                title=f"Share of cases with {view.outcome_name}, by {heading.lower()}",
                alt=f"Dots from least to most risky. The rate is {ends}.",
                caption=(
                    f"Vertical lines are {view.level} intervals for each level's rate, not for any one person. Bars "
                    "show where the cases fall."
                ),
            )
        columns = {
            heading: label(kind),
            "Cases": CASES,
            "Share": value("share", words.percent),
            f"Had the outcome ({view.level} interval)": RATE,
            "Success rate": value("success", words.percent),
            "Odds of success, to 1": interval(partial(words.number, digits=1), "odds", "odds_low", "odds_high"),
        }
        yield table(
            f"Outcomes by {heading.lower()}",
            rows,
            columns,
            caption="Success means that the outcome was not recorded.",
            detail=kind == "band",
        )
    columns = {
        "From": label("lower"),
        "To": label("upper"),
        "Change, in points": GAP,
        "Adjusted p": ADJUSTED,
        "Finding": label("verdict", style=_STEPS.__getitem__),
    }
    yield table("Does the rate rise at each step?", view.table("steps"), columns, detail=True)
    if view.table("calibration").height:
        yield chart(
            "calibration",
            view,
            name=f"calibration{view.suffix}",
            title=f"{view.score_name} as a probability",
            alt="Recorded against predicted rates, beside the net benefit of acting at each level of risk.",
            caption=(
                "Left: dots below the dashed line are predictions that were too high. Right: the score is useful "
                "where its line is the highest."
            ),
        )
        names = {
            "observed_over_expected": "Recorded ÷ predicted",
            "intercept": "Intercept",
            "slope": "Slope",
            "brier": "Brier score",
        }
        wide, cells = side_by_side(view.table("calibration"), ["by", "group"], "metric", names, words.number)
        yield table(
            "Calibration measures",
            wide,
            {"Group": view.who_cell, **cells},
            caption="A perfect ratio and slope are 1, a perfect intercept is 0, and a lower Brier score is better.",
            detail=True,
        )


def _errors(view: View) -> Iterator[Block]:
    for rule in view.rules:
        rows = view.everyone("errors", threshold=rule["threshold"])
        columns = {"Measure": label("metric", style=METRIC_NAMES.__getitem__), f"Rate ({view.level} interval)": RATE}
        caption = ""
        if rule["chosen_from_data"]:
            caption = (
                "This threshold was chosen from these data (Youden's rule, which weighs both errors equally). It is "
                "not the agency's policy, or a recommendation."
            )
            if (held_out := view.table("cv_errors")).height:
                rows = rows.join(
                    held_out.select("metric", cv="estimate", cv_low="low", cv_high="high"),
                    on="metric",
                    maintain_order="left",
                )
                columns["Cross-validated"] = interval(words.percent, "cv", "cv_low", "cv_high")
                caption += " The cross-validated rates judge each case by a threshold chosen without it."
        yield table(f"Flagging {view.score_name} {rule['rule']}", rows, columns, caption=caption)


def _groups(view: View) -> Iterator[Block]:
    yield Text(TRADE)
    for place, rule in enumerate(view.rules or [{"threshold": None, "rule": ""}]):
        flag = f", and its errors when flagging {rule['rule']}" if rule["rule"] else ""
        yield chart(
            "groups",
            view,
            rule["threshold"],
            name=f"groups{view.suffix}{f'_threshold_{place + 1}' if place else ''}",
            title=f"How well the score ranks each group{flag}",
            alt="A dot and interval for each group. The tables below give the same numbers.",
            caption=(
                f"Horizontal lines are {view.level} intervals; the dashed line is everyone. False positives were "
                "flagged but had no recorded outcome. False negatives had the outcome but were not flagged."
            ),
        )
    for by in view.columns:
        if view.table(f"by_{view.parts}", by=by).select((pl.col("estimate").count().over("group") > 1).any()).item():
            yield chart(
                "rates_by_group",
                view,
                by,
                name=f"equal_score_{by}{view.suffix}",
                title=(
                    f"Does the same {'category' if view.parts == 'category' else 'score'} mean the same, by "
                    f"{view.by_name(by)}?"
                ),
                alt="The rate of the outcome at each level of risk, with a line for each of the largest groups.",
                caption=(
                    "Lines that overlap mean the same for each group. Only the largest groups are drawn, and masked "
                    "rates are left out."
                ),
            )
    yield from _group_tables(view)


def _group_tables(view: View) -> Iterator[Block]:
    for rule in view.rules:
        wide, cells = side_by_side(
            view.table("errors", threshold=rule["threshold"]), ["by", "group"], "metric", SHORT_NAMES, words.percent
        )
        yield table(
            f"Error rates by group, flagging {rule['rule']}", wide, {"Group": view.who_cell, **cells}, detail=True
        )
    who = {"Group": view.who_cell, "Against": label("reference")}
    tests = {"Adjusted p": ADJUSTED, "Finding": label("verdict", style=_VERDICTS.__getitem__)}
    caption = (
        "Each gap is the group minus the one that it is set against. Intervals stand alone; p-values and findings "
        "allow for the number of comparisons."
    )
    yield table(
        "Gaps in AUC", view.table("auc_gaps"), {**who, "Gap": interval(), **tests}, caption=caption, detail=True
    )
    columns = {
        "Groups by": label("by", style=view.by_name),
        "Chi-square": value("chi_square"),
        "Degrees of freedom": value("df", words.count),
        "p": P,
    }
    yield table(
        "Is the AUC the same in all groups large enough to test?", view.table("auc_tests"), columns, detail=True
    )
    for rule in view.rules if view.table("error_gaps").height else ():
        columns = {"Measure": label("metric", style=SHORT_NAMES.__getitem__), **who, "Gap, in points": GAP, **tests}
        yield table(
            f"Gaps in error rates, flagging {rule['rule']}",
            view.table("error_gaps", threshold=rule["threshold"]),
            columns,
            caption=caption,
            detail=True,
        )
    yield table(
        "Gaps in the outcome's rate at the same score",
        view.table("equal_score_gaps"),
        {**who, "Gap, in points": GAP, **tests},
        caption=caption,
        detail=True,
    )
    columns = {
        "Group": view.who_cell,
        view.parts.capitalize().replace("Band", "Score"): label(view.parts),
        "Cases": CASES,
        "Share of group": value("share", words.percent),
        "Had the outcome": RATE,
    }
    yield table(
        "Cases and outcomes at each level, by group",
        view.table(f"by_{view.parts}").drop_nulls("by"),
        columns,
        detail=True,
    )
    if (models := view.table("models")).height:
        columns = {
            **who,
            "Step": value("step", str),
            "Term": label("term"),
            "Log odds": interval(),
            "Odds ratio": value("odds_ratio"),
            "p": P,
        }
        caption = (
            "Step 1 has the score alone, step 2 adds the group, and step 3 lets the score's slope differ. These "
            "p-values are not adjusted."
        )
        yield table(
            "Logistic models", models.filter(pl.col("term") != "intercept"), columns, caption=caption, detail=True
        )


def _items(view: View) -> Iterator[Block]:
    rows = view.table("items")
    weak = [
        quoted(row["item"])
        for row in rows.iter_rows(named=True)
        if row["auc_low"] is not None and row["auc_low"] <= 0.5 <= row["auc_high"]
    ]
    if weak:
        yield Text(f"Taken one at a time, these items show no clear tie to {view.outcome_name}: {words.listed(weak)}.")
    yield chart(
        "items",
        view,
        name=f"items{view.suffix}",
        title=f"How well each item alone predicts {view.outcome_name}",
        alt="A dot and interval for each item's AUC. The next table gives the same numbers.",
        caption="The dashed line is chance. To its left, higher values of the item go with fewer outcomes.",
    )
    columns = {
        "Item": label("item"),
        "Cases": CASES,
        "AUC": interval(words.number, "auc", "auc_low", "auc_high"),
        "Odds ratio": interval(),
        "For": label("contrast"),
        "p": P,
    }
    yield table("Each item against the outcome", rows, columns, detail=True)
    level = Cell(lambda row: (RATE if row["measure"] == "share" else interval()).text(row))
    caption = "A percent is the share of the group above the item's lowest value. Any other number is the group's mean."
    yield table(
        "How common each item is",
        view.table("item_prevalence"),
        {"Item": label("item"), "Group": view.who_cell, "Cases": CASES, "Share or mean": level},
        caption=caption,
        detail=True,
    )


def _time(view: View) -> Iterator[Block]:
    for row in shown(view.everyone("concordance")):
        yield Text(
            "People who are followed longer have more chances to have the outcome. Allowing for that, the score "
            f"rates as riskier the case whose outcome came first {words.percent(row['estimate'])} of the time "
            f"(Harrell's C {words.number(row['estimate'])}, {words.span(row)})."
        )
    yield chart(
        "over_time",
        view,
        name=f"over_time{view.suffix}",
        title=f"Share with {view.outcome_name} as time passes",
        alt="Rising curves, one for each category. The next table gives their values.",
        caption=f"Kaplan-Meier estimates with {view.level} intervals. A case counts for as long as it was followed.",
    )
    columns = {
        "Who": view.who_cell,
        "Days": value("days", words.plain),
        "Still at risk": CASES,
        "Had the outcome by then": RATE,
    }
    yield table("Rates over time", view.table("over_time", landmark=True), columns, detail=True)
    yield table(
        "Harrell's C", view.table("concordance"), {"Group": view.who_cell, "Cases": CASES, "C": interval()}, detail=True
    )

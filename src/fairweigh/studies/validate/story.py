"""A validation's report, from its masked tables."""

from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from fairweigh.report import words
from fairweigh.report.blocks import Block, Heading, Text
from fairweigh.report.tables import Cell, interval, label, rows_table, side_by_side, table, value
from fairweigh.studies.grouping import overall
from fairweigh.studies.story import Story
from fairweigh.studies.study import Tables
from fairweigh.studies.validate.findings import findings
from fairweigh.studies.validate.methods import limits, methods
from fairweigh.studies.validate.options import ValidateOptions
from fairweigh.studies.validate.sections import ADJUSTED, CASES, P, chart, pair_sections
from fairweigh.studies.validate.view import RATE, View, quoted, shown

_AGREEMENT = {"kappa": "Kappa", "linear_kappa": "Linear weights", "quadratic_kappa": "Quadratic weights"}
_DECISIONS = {"concurrence": "Followed", "up": "More restrictive", "down": "Less restrictive"}


def tell(tables: Tables, options: ValidateOptions) -> Story:
    pairs = overall(tables["auc"]).select("score", "outcome").rows()
    views = [
        View(tables, options, score, outcome, f"_{score}_{outcome}" if place else "")
        for place, (score, outcome) in enumerate(pairs)
    ]
    scores, outcomes = (
        [quoted(options.label(name)) for name in dict.fromkeys(names)] for names in zip(*pairs, strict=True)
    )
    size = overall(tables["groups"]).row(0, named=True)
    cases = "Cases" if size["n"] is None else words.counted(size["n"], "case")
    people = f" of {words.counted(size['people'], 'person', 'people')}" if options.person and size["people"] else ""
    window = f" within {words.plain(options.follow_up)} days" if options.follow_up else ""
    body = [
        *_ranking(views),
        *(block for view in views for block in pair_sections(view, several=len(views) > 1)),
        *_release(views),
        *_agreement(views[0]),
        *_sample(views[0]),
    ]
    return Story(
        title=f"Validation of {words.listed(scores)}",
        subtitle=f"{cases}{people}, checked against {words.listed(outcomes)}{window}",
        findings=list(findings(views)),
        body=body,
        limits=list(limits(options)),
        methods=list(methods(tables, options)),
    )


def _names(view: View, frame: pl.DataFrame, *columns: str) -> dict[str, Cell]:
    """Columns for the score and the outcome, where the table has more than one."""
    return {name.capitalize(): label(name, style=view.options.label) for name in columns if frame[name].n_unique() > 1}


def _ranking(views: Sequence[View]) -> Iterator[Block]:
    view = views[0]
    tables, options, aucs = view.tables, view.options, view.tables["auc"]
    yield Heading("How well the score ranks")
    kind = "DeLong" if options.interval == "delong" else "bias-corrected bootstrap"
    who = {**_names(view, aucs, "score", "outcome"), "Group": view.who_cell, "Cases": CASES}
    base_rate = Cell(lambda row: None if row["n"] is None else words.percent(row["events"] / row["n"]))
    yield table(
        "AUC: how often a case with the outcome is rated riskier than one without",
        aucs if len(views) == 1 else overall(aucs),
        {
            **who,
            "Had the outcome": base_rate,
            f"AUC ({view.level} interval)": interval(),
        },
        caption=f"{kind[0].upper() + kind[1:]} intervals. 0.50 is chance and 1.00 is perfect; ties count half.",
        main=True,
    )
    if any(one.table("roc_bands")["fpr"].count() for one in views):
        yield chart(
            "roc",
            views,
            name="roc",
            title="What each threshold catches, and what it costs (ROC curve)",
            alt="Curves from the lower left corner to the upper right. "
            + " ".join(
                f"{one.score_name} has an AUC of {words.number(row['estimate'])} for {one.outcome_name}."
                for one in views
                for row in shown(one.everyone("auc"))
            ),
            caption=(
                "Each point is a threshold. The further a curve rises above the dashed line of chance, the better the "
                "score ranks."
            ),
        )
    exact = partial(words.number, digits=3)
    both = {
        name: interval(exact, "estimate", f"{name.lower()}_low", f"{name.lower()}_high")
        for name in ("DeLong", "Bootstrap")[: 1 + bool(options.resamples)]
    }
    yield table("Every AUC, with each kind of interval", aucs, who | both, detail=True)
    if "cv_auc" in tables:
        columns = {
            "Mean of the folds": interval(exact),
            "Lowest fold": value("least", exact),
            "Highest fold": value("most", exact),
        }
        caption = (
            "The score was not fitted here, so this shows how stable its AUC is. It cannot undo any fitting of the "
            "score to these same cases."
        )
        yield table(
            f"AUC in {options.folds} folds",
            tables["cv_auc"],
            _names(view, aucs, "score", "outcome") | columns,
            caption=caption,
            detail=True,
        )
    if "score_comparisons" in tables:
        outcome = {"Outcome": label("outcome", style=options.label)}
        columns = {
            "Score": label("first", style=options.label),
            "Minus": label("second", style=options.label),
            "Gap in AUC": interval(exact),
            "z": value("z"),
            "Adjusted p": ADJUSTED,
        }
        yield table("The scores compared on the same cases", tables["score_comparisons"], outcome | columns)
        columns = {"Chi-square": value("chi_square"), "Degrees of freedom": value("df", words.count), "p": P}
        yield table("Do all the scores have the same AUC?", tables["score_tests"], outcome | columns, detail=True)


def _release(views: Sequence[View]) -> Iterator[Block]:
    view, tables = views[0], views[0].tables
    if "detention" in tables:
        yield Heading("People who were never released")
        yield Text(
            "Only released people can have an outcome. Where riskier people are held more often, the score is "
            "judged on a narrower range than it is used on."
        )
        columns = {"Who": view.who_cell, "Cases": CASES, "Never released": RATE}
        yield table("Who was never released", view.table("detention"), columns)
        columns = {
            "Score": label("score", style=view.options.label),
            "Who": label("held", style=lambda held: "Never released" if held else "Released"),
            "Mean": interval(),
        }
        yield table("Scores of those held and released", tables["detention_scores"], columns, detail=True)
        columns = {
            **_names(view, tables["bounds"], "score", "outcome"),
            "Who": view.who_cell,
            "Among the released": value("estimate", words.percent),
            "At least": value("least", words.percent),
            "At most": value("most", words.percent),
            "Allowing for chance": Cell(lambda row: None if row["low"] is None else words.span(row, words.percent)),
        }
        caption = "The limits assume only that none, or all, of those held would have had the outcome."
        yield table(
            "The rate, had everyone been released", tables["bounds"], columns, caption=caption, detail=len(views) > 1
        )
    if "decisions" in tables:
        yield Heading("Recommendations and decisions")
        wide, cells = side_by_side(tables["decisions"], ["by", "group"], "metric", _DECISIONS, words.percent)
        yield table(
            "How decisions compare with the recommendation",
            wide,
            {"Group": view.who_cell, **cells},
            caption="A higher code, or a later label in the stated order, is read as more restrictive.",
        )


def _agreement(view: View) -> Iterator[Block]:
    if "agreement" in view.tables:
        rows, keys = view.tables["agreement"], ["first", "second"]
        yield Heading("Agreement between sources")
        shares, share_cell = side_by_side(rows, keys, "metric", {"agreement": "Agree"}, words.percent)
        kappas, cells = side_by_side(rows, keys, "metric", _AGREEMENT, words.number)
        names = {
            heading: label(key, style=view.options.label)
            for heading, key in (("Column", "first"), ("Against", "second"))
        }
        caption = (
            "Kappa is 0 where agreement is what chance would give, and 1 where it is perfect. Weights give credit for "
            "near misses, and need ordered values."
        )
        yield table(
            "How often two sources agree",
            shares.join(kappas, on=keys, maintain_order="left"),
            names | share_cell | cells,
            caption=caption,
        )


def _sample(view: View) -> Iterator[Block]:
    tables = view.tables
    yield Heading("The cases")
    yield rows_table(tables["rows"])
    who = {"Group": view.who_cell, "Cases": CASES}
    people = {"People": value("people", words.count)} if view.options.person else {}
    yield table(
        "Cases in each group", tables["groups"], {**who, **people, "Share": value("share", words.percent)}, detail=True
    )
    yield table(
        "Base rates",
        tables["base_rates"],
        {"Outcome": label("outcome", style=view.options.label), **who, "Had the outcome": RATE},
        detail=True,
    )
    spread = {"Mean": interval(), "SD": value("sd"), "Median": value("median")}
    yield table(
        "Scores", tables["scores"], {"Score": label("score", style=view.options.label), **who, **spread}, detail=True
    )
    if "characteristics" in tables:
        measure = Cell(lambda row: (interval() if row["value"] is None else RATE).text(row))
        columns = {
            "Column": label("column", style=view.options.label),
            "Value": label("value", "mean"),
            **who,
            "Mean or share": measure,
        }
        yield table("Other characteristics", tables["characteristics"], columns, detail=True)

"""The body of the report: each section's figures and tables."""

from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

from fairweigh.report.blocks import Block, Chart, Heading, Text, drawing
from fairweigh.report.tables import Cell, interval, label, rows_table, side_by_side, table, value
from fairweigh.report.words import Row, Style, count, listed, number, p_value, percent, points
from fairweigh.studies.drift.cases import LATER
from fairweigh.studies.drift.stability import NOISE, OTHER_METHOD, RETRAINED
from fairweigh.studies.drift.view import REMEDY_NAMES, View, too_far
from fairweigh.studies.grouping import overall, where

_WHO = ["model", "sample", "cohort", "by", "group"]
_SOURCES = {
    "total": "Whole change in the rate, in points",
    "mix": "From the mix of people",
    "risk": "Among people with the same risk factors",
    "intercept": "Intercept, in log odds",
    "slopes": "All slopes together",
}
_three = partial(number, digits=3)


def body(view: View) -> Iterator[Block]:
    yield from _calibration(view)
    yield from _monitoring(view) if view.monitoring else ()
    yield from _ranking(view)
    yield from _groups(view)
    yield from () if view.monitoring else _changes(view)
    yield from _remedies(view) if "remedies" in view.tables else ()
    yield from _checks(view)


def _chart(view: View, name: str, title: str, caption: str) -> Chart:
    draw = drawing("fairweigh.studies.drift.figures", name, view)
    return Chart(name, title, f"{title}. {caption}", draw, caption)


def _text(word: Callable[[Row], str]) -> Cell:
    return Cell(word, numeric=False)


def _wide(rows: pl.DataFrame, keys: list[str], across: str) -> pl.DataFrame:
    """A row per key, with an estimate and limits for each value of `across`."""
    names = {name: name for name in rows[across].unique(maintain_order=True)}
    return side_by_side(rows, [*keys, "n"], across, names, number)[0]


def _limits(name: str, style: Style = number) -> Cell:
    return interval(style, f"estimate {name}", f"low {name}", f"high {name}")


def _plain_columns() -> dict[str, Cell]:
    return {
        "Cases": value("n", count),
        "Predicted": value("estimate expected", percent),
        "Observed": value("estimate observed", percent),
        "Risks were": value("estimate overprediction", too_far),
        "Slope": _limits("slope"),
        "AUC": _limits("auc"),
    }


def _calibration(view: View) -> Iterator[Block]:
    yield Heading("Predicted and observed")
    yield _chart(
        view,
        "rates",
        f"Predicted and observed rates of {view.outcome}",
        f"{view.name(view.lead)}. Bars are {view.level} intervals.",
    )
    stale = overall(view.stale())["cohort"].to_list()

    def alerted(row: Row) -> str:
        return "yes" if row["sample"] == LATER and row["cohort"] in stale else ""

    wide = view.shown(_wide(overall(view.tables["performance"]), _WHO, "metric"))
    yield table(
        f"{view.name(view.lead)}, cohort by cohort",
        where(wide, model=view.lead),
        {"Cohort": _text(view.when), **_plain_columns(), "Alert": _text(alerted)},
        caption="The slope is what happened divided by what was predicted, weighted to higher risks: 1 is right, "
        "and under 1 means that risks were too high. How far they were off is a proportion of the actual risk, not "
        "percentage points. The AUC is how often a case with the outcome was rated riskier "
        f"than one without. In parentheses are {view.level} intervals.",
        main=True,
    )
    yield _chart(
        view,
        "calibration",
        "Calibration, side by side",
        "Each dot is a band of cases with similar predicted risks. Dots on the dashed line were predicted correctly; "
        "those below it were given too high a risk, and those above it too low a risk.",
    )
    yield _chart(
        view, "trends", "Calibration and ranking over time", "A tool can keep its AUC while its risks go wrong."
    )
    if len(view.models) > 1:
        yield _chart(
            view, "calibration_by_model", "Calibration of each model", f"Later cohorts are {view.span(LATER)}."
        )
    columns = {
        "Model": label("model", style=view.name),
        "Cohort": _text(view.when),
        "Slope": _limits("slope"),
        "Observed over expected": _limits("observed_over_expected"),
        "Logistic intercept": _limits("logistic_intercept"),
        "Logistic slope": _limits("logistic_slope"),
        "AUC": _limits("auc"),
    }
    caption = "Perfect calibration has a logistic intercept of 0, and 1 for both slopes and for observed over expected."
    yield table("Every measure, for every model", wide, columns, caption=caption, detail=True)


def _monitoring(view: View) -> Iterator[Block]:
    yield Heading("Categories and scores")
    yield _chart(
        view,
        "categories",
        "The outcome rate in each category",
        "A tool that holds up keeps each category near its baseline rate.",
    )
    columns = {"Cohort": _text(view.when), "Category": label("category"), "Cases": value("n", count)}
    columns |= {
        "Share of cases": interval(percent, "share", "share_low", "share_high"),
        "Had the outcome": interval(percent),
    }
    yield table("Rates by category", view.shown(view.tables["categories"]), columns, detail=True)
    yield _chart(
        view, "scores", "How scores have shifted", "Scores can shift because people change, or because scoring does."
    )
    columns = {
        "Cohort": _text(view.when),
        "Average score": interval(),
        "Stability index": value("stability_index", _three),
    }
    caption = "The population stability index is 0 when the categories' shares are the baseline's."
    yield table("Scores by cohort", view.shown(view.tables["scores"]), columns, caption=caption, detail=True)


def _ranking(view: View) -> Iterator[Block]:
    yield Heading("The order of people")
    yield _chart(
        view,
        "roc",
        "ROC curves, then and now",
        "The farther a curve bows above the dashed line, the better the ranking.",
    )
    if "ranks" not in view.tables:
        return
    ranks = view.tables["ranks"].with_columns(name=pl.concat_str("against", "metric", separator=" "))
    if where(ranks, against=RETRAINED).height:
        yield _chart(
            view,
            "ranks",
            "Would a retrained model pick the same top quarter?",
            "Two models trained on different people never agree fully. Only a dot below its gray bar suggests that "
            "the order of people has drifted, and with many bars an occasional one will be by chance.",
        )
        if (grid := view.of("quartiles", model=view.lead)).height:
            last = view.when(grid.row(-1, named=True))
            yield _chart(
                view,
                "quartiles",
                f"Where the old and the retrained model place the cases of {last}",
                (
                    "Cases off the diagonal would change quarter. Tied cases stay together, so quarters may differ in "
                    "size."
                ),
            )
        columns = {"Model": label("model", style=view.name), "Cohort": _text(view.when)}
        columns |= {"Group": _text(view.who)} if ranks["by"].count() else {}
        for title, metric, style in ("Top quarter in common", "overlap", percent), ("Spearman", "spearman", number):
            columns[title] = _limits(f"{RETRAINED} {metric}", style)
            columns |= {f"{title}, noise alone": _limits(f"{NOISE} {metric}", style)} if view.options.resamples else {}
        wide = _wide(ranks.filter(pl.col("against") != OTHER_METHOD), _WHO, "name")
        yield table("The old model against a retrained one", wide, columns, detail=True)
    if (methods := where(ranks, against=OTHER_METHOD)).height:
        columns = {
            "Cases": _text(view.when),
            "One model": label("model", style=view.name),
            "The other": label("other", style=view.name),
        }
        columns |= {"Top quarter in common": _limits("overlap", percent), "Spearman": _limits("spearman")}
        yield table("The models against one another", _wide(methods, [*_WHO, "other"], "metric"), columns, detail=True)


def _groups(view: View) -> Iterator[Block]:
    rows, cohort = view.of("performance", model=view.lead).drop_nulls("by"), view.group_cohort()
    when = cohort or view.span(LATER)
    yield Heading("Groups")
    if where(rows, metric="slope", sample=LATER, cohort=cohort)["estimate"].count():
        caption = f"{view.name(view.lead)}, in the {view.earlier} period and in {when}."
        yield _chart(view, "calibration_by_group", "Calibration within groups", caption)
    wide = _wide(rows, _WHO, "metric")
    for part in where(wide, sample=LATER, cohort=cohort).partition_by("by", maintain_order=True):
        title = f"By {view.options.label(part['by'][0])}, {when}"
        shown = part.filter(~pl.col("masked"))
        caption = f"Masked: {listed(part.filter('masked')['group'])}." if 0 < shown.height < part.height else ""
        yield table(
            title, shown if shown.height else part, {"Group": label("group"), **_plain_columns()}, caption=caption
        )
    columns = {"Group": _text(view.who), "Cohort": _text(view.when), **_plain_columns()}
    by_group = view.shown(wide).sort("by", "group", maintain_order=True)
    yield table("Groups, cohort by cohort", by_group, columns, detail=True)


def _changes(view: View) -> Iterator[Block]:
    yield Heading("What changed")
    sets = {"Predictors": label("predictors")} if len(view.options.sets()) > 1 else {}

    def size(row: Row) -> str | None:
        return interval(number if row["source"] == "intercept" else partial(points, digits=1)).text(row)

    sources = view.tables["sources"]
    columns = {"Part": label("source", style=_SOURCES.__getitem__), "Change": Cell(size), "p": value("p", p_value)}
    caption = "From logistic regressions. These p-values do not allow for the number of tests; the alerts below do."
    yield table(
        "Between the training period and the later cohorts",
        where(sources, cohort=None),
        sets | columns,
        caption=caption,
    )
    if len(view.later_cohorts) > 1:
        yield table(
            "The same, cohort by cohort",
            sources.drop_nulls("cohort"),
            {**sets, "Cohort": label("cohort"), **columns},
            detail=True,
        )
    yield _chart(
        view,
        "coefficients",
        "How each risk factor's weight changed",
        (
            "Among many bars, an occasional one misses the dashed line by chance. Categories are compared with the "
            "commonest one, and numbers count per unit."
        ),
    )

    def fitted(name: str) -> Cell:
        return Cell(lambda row: None if row[name] is None else f"{_three(row[name])} ({_three(row[f'{name}_se'])})")

    columns = {
        **sets,
        "Term": label("term", style=view.term),
        "Training (SE)": fitted("training"),
        "Later (SE)": fitted("later"),
    }
    columns |= {"Change": interval(), "p": value("p", p_value), "Holm p": value("p_holm", p_value)}
    yield table("Coefficients, before and after", view.of("coefficients", cohort=None), columns, detail=True)


def _remedies(view: View) -> Iterator[Block]:
    yield Heading("Updates, back-tested")
    yield Text(
        "Updating the base rate moves every risk up or down to match the latest cohort. Recalibrating also stretches "
        "or shrinks the spread of risks. Neither changes the order of people"
        + ("." if view.monitoring else "; refitting does, by learning new weights for the risk factors.")
    )
    yield _chart(
        view,
        "remedies",
        "What each update would have done",
        "On the left, each update is made before every cohort. On the right, higher is better.",
    )
    keys = ["model", "remedy", "every"]
    placed = _wide(view.tables["placements"], keys, "side").select(*keys, pl.col("^.* (above|below)$"), hidden="masked")
    wide = (
        view.tables["remedies"]
        .join(placed, on=keys, nulls_equal=True, maintain_order="left")
        .with_columns(masked=pl.col("masked") | pl.col("hidden"))
    )
    columns = {
        "Update": label("remedy", style=REMEDY_NAMES.__getitem__),
        "Slope": interval(number, "slope", "slope_low", "slope_high"),
        "Gain": interval(lambda gain: number(1000 * gain, 1)),
        "Wrongly above": _limits("above", count),
        "Wrongly below": _limits("below", count),
    }
    caption = (
        "The gain is the fall in the Brier score (mean squared error), in thousandths. A case is wrongly above if it "
        f"was given a risk of {percent(view.tables['placements']['threshold'][0])} or more, though cases of its "
        "cohort with the same figure had the outcome less often than that. Wrongly below is the reverse."
    )
    yield table(
        "Updating before every cohort",
        where(wide, model=view.lead).filter(pl.col("every").fill_null(1) == 1),
        columns,
        caption=caption,
    )
    columns = {"Model": label("model", style=view.name), "Cohorts between updates": value("every", count), **columns}
    yield table("Every model and schedule", wide, columns, detail=True)


def _checks(view: View) -> Iterator[Block]:
    yield Heading("Checks and data")

    def subject(row: Row) -> str:
        return view.who(row) if row["category"] is None else f"Category {row['category']}"

    columns = {
        "Cohort": _text(view.when),
        "Check": label("check", style=lambda check: "AUC" if check == "auc" else check.capitalize()),
    }
    columns |= {"Model": label("model", style=view.name)} if len(view.models) > 1 else {}
    columns |= {"For": _text(subject), "Change": interval(), "p": value("p", p_value)}
    columns |= {
        "Needed": value("bar", lambda bar: f"{bar:.2g}" if bar >= 1e-4 else f"{bar:.6f}"),
        "Alert": value("alert", lambda alert: "yes" if alert else "no"),
    }
    caption = (
        f"Calibration and category rates are ratios to the {view.earlier} period's, and others are differences. An "
        "alert needs a p-value small enough that, with no change at all, the chance of any alert in this table is at "
        f"most about {percent(1 - view.options.level)}."
    )
    yield table("Every check for drift", view.tables["alerts"], columns, caption=caption, detail=True)
    yield rows_table(view.tables["rows"])

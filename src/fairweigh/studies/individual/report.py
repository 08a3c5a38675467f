"""The report's sections, in the order in which a reader needs them."""

from collections.abc import Iterator

import polars as pl

from fairweigh.report import words
from fairweigh.report.blocks import Block, Chart, Heading, Text, drawing
from fairweigh.report.tables import Cell, interval, label, rows_table, table, value
from fairweigh.studies.individual.findings import findings
from fairweigh.studies.individual.methods import limits, methods
from fairweigh.studies.individual.options import IndividualOptions
from fairweigh.studies.individual.view import GROUPINGS, View, risk, width
from fairweigh.studies.story import Story
from fairweigh.studies.study import Tables

GROUPING = label("grouping", style=GROUPINGS.__getitem__)
KNOWN = label("known", style={"before": "On the case's date (P*)", "after": "After its outcome (P)"}.__getitem__)
CASES = value("n", words.count)


def tell(tables: Tables, options: IndividualOptions) -> Story:
    view = View(tables, options)
    what_if = "" if options.tau is None else f" A what-if, with tau set to {options.tau:g}."
    return Story(
        title="How sure can we be about one person?",
        subtitle=f"The risk of {view.outcome}, tested on cases from {view.holdout_from} on.{what_if}",
        findings=findings(view),
        body=[
            block for section in (_person, _groups, _by, _what_ifs, _model, _shape, _data) for block in section(view)
        ],
        limits=limits(view),
        methods=methods(view),
    )


def _chart(view: View, source: str, name: str, title: str, caption: str, about: str = "person") -> Iterator[Chart]:
    """The figure that the function `name` draws, unless all of its `source` table is masked."""
    if view.shows(source):
        module = f"fairweigh.studies.individual.{about}_figures"
        yield Chart(name, title, f"{title}. {caption}", drawing(module, name, view), caption)


def _tenths(share: float) -> str:
    return words.percent(share, 1)


def _who(view: View) -> Cell:
    return Cell(lambda row: f"{view.options.label(row['by'])}: {row['group']}" if row["by"] else "Everyone", False)


def _person(view: View) -> Iterator[Block]:
    yield Heading("One person")
    caption = (
        f"Each bar is the average {view.level} range for a band of similar cases, from what was known on each case's "
        f"date. The dashed line marks {view.threshold}."
    )
    yield from _chart(
        view, "interval_bands", "intervals", "The range that each person's own risk could lie in", caption
    )
    caption = "A person's own history narrows the range. Groups are " + GROUPINGS[view.groupings[0]].lower() + "."
    yield from _chart(view, "interval_length", "interval_length", "Width of the range, by earlier cases", caption)
    caption = "The share of cases that would be flagged if a flag required being this sure that the risk exceeds a cut."
    yield from _chart(view, "flags", "flags", "Who could be flagged with confidence", caption)
    yield _interval_table(view, view.rows("intervals"), "Ranges for one person", {"Using what was known": KNOWN})
    columns = {
        "Using what was known": KNOWN,
        "Certainty": value("certainty", words.level_name),
        "Cases flagged": interval(_tenths),
    }
    rows = view.rows("flags", threshold=view.options.threshold)
    yield table(f"Flagging a risk above {view.threshold}", rows, columns, detail=True)


def _interval_table(
    view: View, rows: pl.DataFrame, title: str, first: dict[str, Cell], *, detail: bool = True
) -> Block:
    wide = rows.filter(metric="length").with_columns(
        rows.filter(metric=metric)[name].alias(f"{metric} {name}")
        for metric in ("below", "above")
        for name in ("estimate", "low", "high")
    )
    columns = {
        **first,
        "Cases": CASES,
        "Average width, points": interval(width),
        **{
            f"Clearly {side} {view.threshold}": interval(_tenths, f"{side} estimate", f"{side} low", f"{side} high")
            for side in ("below", "above")
        },
    }
    return table(title, wide, columns, detail=detail)


def _groups(view: View) -> Iterator[Block]:
    yield Heading("Risk groups")
    yield Text(
        "A group's rate can be known precisely while its members' own risks are not. The groups' limits were set on "
        "the training cases; everything shown here is for the later cases."
    )
    caption = "Where the dot and the bar meet, the model's predictions were right on average for that group."
    yield from _chart(view, "calibration", "calibration", "Predicted and recorded rates", caption, "group")
    caption = (
        "The wider a shape is at a height, the more of the group's cases have that risk. Where shapes share a height, "
        "people in different groups have the same risk."
    )
    yield from _chart(view, "spread", "spread", "The spread of people's own risks within each group", caption, "group")
    caption = "Of 100 cases in a row's group, how many have an own risk in each group's range. Bold is a match."
    yield from _chart(view, "assignment", "assignment", "The group given, and the group that fits", caption, "group")
    first = view.groupings[0]
    yield from (_group_table(view, grouping) for grouping in view.groupings)
    yield _calibration_table(view, view.rows("calibration"), "Calibration in every grouping", {"Grouping": GROUPING})
    yield table(
        "The chance of being in the right group",
        view.rows("right_group"),
        {"Grouping": GROUPING, "Chance": interval(_tenths)},
        detail=True,
    )
    ranked = view.ranked(first)
    rows = view.rows("pairs", grouping=first).filter(
        pl.col("versus")
        == pl.col("risk_group").replace_strict(ranked[1:], ranked[:-1], default=None, return_dtype=pl.String)
    )
    columns = {
        "A case in group": label("risk_group"),
        "Against one in": label("versus"),
        "Chance that its risk is higher": interval(_tenths),
    }
    yield table("One person against another, a group apart", rows, columns, detail=True)


def _group_table(view: View, grouping: str) -> Block:
    rows = view.rows("calibration", grouping=grouping)
    own = view.rows("assignment", grouping=grouping).filter(pl.col("risk_group") == pl.col("true_group"))
    for part in (
        view.rows("thresholds", grouping=grouping).select("risk_group", "from", "below"),
        view.rows("spread", grouping=grouping).select("risk_group", "lower_quartile", "upper_quartile"),
        own.select("risk_group", right="estimate"),
    ):
        rows = rows.join(part, "risk_group", "left", maintain_order="left")

    def between(low: str, high: str) -> Cell:
        return Cell(lambda row: None if row[low] is None else words.span(row, risk, low, high))

    columns = {
        "Group": label("risk_group"),
        "Stands for": between("from", "below"),
        "Cases": CASES,
        "Predicted": value("predicted", _tenths),
        "Recorded": interval(_tenths),
        "Middle half of own risks": between("lower_quartile", "upper_quartile"),
        "In right group": value("right", words.percent),
    }
    main = grouping == view.groupings[0]
    caption = f"Parentheses hold {view.level} intervals for the group's rate, not for any one member's risk."
    return table(GROUPINGS[grouping], rows, columns, caption=caption, main=main, detail=not main)


def _calibration_table(view: View, rows: pl.DataFrame, title: str, first: dict[str, Cell]) -> Block:
    columns = {
        **first,
        "Group": label("risk_group"),
        "Cases": CASES,
        "Predicted (P*)": value("predicted", _tenths),
        "With own outcome (P)": value("posterior", _tenths),
        "Recorded": interval(_tenths),
    }
    return table(title, rows, columns, detail=True)


def _by(view: View) -> Iterator[Block]:
    if not view.options.by:
        return
    yield Heading("By " + words.listed(map(view.options.label, view.options.by)))
    caption = f"Lines are {view.level} intervals. Widths are in percentage points of risk."
    yield from _chart(view, "intervals", "by_group", "Uncertainty about one person, by group", caption, "group")
    who, first = {"Who": _who(view)}, view.groupings[0]
    columns = {**who, "Cases": CASES, "Predicted": value("predicted", _tenths), "Recorded": interval(_tenths)}
    yield table("Predicted and recorded rates, by group", view.tables["overall"], columns)
    yield _interval_table(view, view.tables["intervals"].filter(known="before"), "Ranges for one person, by group", who)
    rows = view.tables["calibration"].filter(pl.col("by").is_not_null(), grouping=first)
    yield _calibration_table(view, rows, f"Calibration by group: {GROUPINGS[first].lower()}", who)
    rows = view.tables["flags"].filter(known="before", threshold=view.options.threshold)
    columns = {"Certainty": value("certainty", words.level_name), **who, "Cases flagged": interval(_tenths)}
    yield table(f"Flagging a risk above {view.threshold}, by group", rows, columns, detail=True)


def _what_ifs(view: View) -> Iterator[Block]:
    yield Heading("What would narrow the ranges")
    yield Text(
        "Tau measures how much people with the same record differ: 0 would mean that they all have the same risk. "
        "The figures in this section are simulated what-ifs, not findings about these cases."
    )
    usual = words.percent(view.tables["learning"]["risk"][0])
    caption = f"The expected {view.level} range for a person whose risk is {usual}, as their record suggests."
    yield from _chart(view, "learning", "learning", "How fast one person's history would narrow the range", caption)
    caption = f"{view.level} ranges after one case. People can be told apart where their ranges do not overlap."
    yield from _chart(view, "scenarios", "scenarios", "Stronger predictors, or people who differ less", caption)
    caption = "Two made-up worlds with the same recorded rates. Only people who return can tell them apart."
    if view.shows("calibration", grouping=view.groupings[0]):
        yield from _chart(
            view, "calibration", "same_rates", "Why group rates cannot answer the question", caption, "group"
        )


def _model(view: View) -> Iterator[Block]:
    yield Heading("The model")
    caption = "Left: plausible values of tau. Right: the gap between the curves is what more data could remove."
    yield from _chart(
        view, "tau_posterior", "tau", "Differences between people, and uncertainty about the model", caption
    )
    caption = (
        f"Each weight holds the other predictors fixed, and is not a cause. Lines are {view.level} credible intervals."
    )
    if view.tables["coefficients"].height <= 42:
        yield from _chart(view, "coefficients", "coefficients", "The weight of each predictor", caption)
    caption = "Dashed lines divide the clustered groups, numbered above. The last bar includes all higher predictions."
    yield from _chart(view, "predicted", "predicted", "Predicted risks of the later cases", caption, "group")

    def digits(number: float) -> str:
        return words.number(number, 3) if abs(number) >= 0.001 or number == 0 else f"{number:.1e}".replace("-", "−")

    columns = {
        "Term": label("term", style=view.term),
        "Estimate": interval(digits),
        "SD": value("sd", digits),
        "Effective draws": value("ess", words.count),
    }
    caption = "On the probit scale, for one unit of each predictor. A category is compared with the commonest one."
    yield table("Coefficients", view.tables["coefficients"], columns, caption=caption, detail=True)


def _shape(view: View) -> Iterator[Block]:
    if not view.shows("comparison"):
        return
    yield Heading("A second shape for people's differences")
    caption = "Matching percentiles of the later cases' ranges under each shape. Points on the dashed line agree."
    yield from _chart(view, "comparison_quantiles", "comparison", "The bell curve against a flexible shape", caption)
    names = {
        "log_loss": "Log loss (lower is better)",
        "brier": "Brier score (lower is better)",
        "auc": "AUC",
        "length": "Average width of range",
        "clear": f"Share clear of {view.threshold}",
    }
    rows = view.tables["comparison"]
    wide = rows.filter(effects="difference").with_columns(
        rows.filter(effects=name)["estimate"].alias(name) for name in ("normal", "mixture")
    )

    def digits(number: float) -> str:
        return words.number(number, 4)

    columns = {
        "Measure": label("metric", style=names.__getitem__),
        "Bell curve": value("normal", digits),
        "Flexible": value("mixture", digits),
        "Difference": interval(digits),
    }
    yield table("The two shapes on the later cases", wide, columns, detail=True)


def _data(view: View) -> Iterator[Block]:
    yield Heading("The data")
    yield rows_table(view.tables["rows"])
    names = {
        "train": f"Training: known before {view.holdout_from}",
        "pending": "Still open then: used only as history",
        "holdout": f"Later cases: from {view.holdout_from}",
    }
    columns = {
        "Sample": label("sample", style=names.__getitem__),
        "Cases": CASES,
        "People": value("people", words.count),
        "With the outcome": value("rate", _tenths),
    }
    yield table("Training and later cases", view.tables["samples"], columns)
    caption = "Only people who appear more than once can show how much people differ."
    yield from _chart(view, "releases", "releases", "How often each person appears", caption)

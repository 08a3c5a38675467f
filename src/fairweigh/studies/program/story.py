"""The report: findings, then figures and tables, then limits and methods."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from fairweigh.report import words
from fairweigh.report.blocks import Block, Chart, Heading, Text, drawing
from fairweigh.report.tables import Cell, interval, label, rows_table, table, value
from fairweigh.studies.grouping import overall, where
from fairweigh.studies.program.account import limits, methods
from fairweigh.studies.program.findings import findings
from fairweigh.studies.program.options import ProgramOptions
from fairweigh.studies.program.wording import ARM_NAMES, METHOD_NAMES, View, term_name
from fairweigh.studies.story import Story
from fairweigh.studies.study import Tables

ARM = label("arm", style=ARM_NAMES.__getitem__)
METHOD = label("method", style=METHOD_NAMES.__getitem__)


def tell(tables: Tables, options: ProgramOptions) -> Story:
    view = View(tables, options)
    sizes = [
        f"{words.count(n)} {ARM_NAMES[arm].lower()}" for arm, n in overall(view["sizes"]).select("arm", "n").rows() if n
    ]
    subtitle = f"Outcome: {view.outcome}." + (f" Records of {words.listed(sizes)}." if sizes else "")
    title = "Would the program work for everyone?" if options.pilot else "What difference did the program make?"
    sections = [_results, _hidden_selection, _before, _selection, _after, _data]
    body = [block for section in sections for block in section(view)]
    return Story(title, subtitle, list(findings(view)), body, list(limits(view)), list(methods(view)))


def _chart(view: View, name: str, needs: str, title: str, caption: str, *binned: str) -> Iterator[Chart]:
    """A figure, if its table has anything to show. `binned` is the axis label of a plain histogram."""
    call: tuple[Any, ...] = ("histogram", view, needs, *binned) if binned else (name, view)
    draw = drawing("fairweigh.studies.program.figures", *call)
    if view.has(needs):
        yield Chart(name, title, f"{title}. {caption}", draw, caption)


def _results(view: View) -> Iterator[Block]:
    options, rows = view.options, overall(view["estimates"])
    yield Heading("The result by each method")
    title = f"Forecast {view.measure} for non-participants" if options.pilot else "Estimated effect of the program"
    caption = f"Each dot is one method's estimate, and each line its {view.confidence}."
    yield from _chart(view, "estimates", "estimates", title, caption)
    columns = {"Method": Cell(lambda row: METHOD_NAMES[row["method"]] + " (headline)" * row["headline"], numeric=False)}
    if options.pilot:
        everyone = overall(view["everyone"]).select(all_estimate="estimate", all_low="low", all_high="high")
        rows, title = rows.hstack(everyone), view.axis
        columns["Non-participants"] = interval(view.level)
        columns["Everyone"] = interval(view.level, "all_estimate", "all_low", "all_high")
        caption = f"With no adjustment, the figure is the participants' own. In parentheses: the {view.confidence}."
    else:
        columns |= {
            "With the program": value("with_program", view.level),
            "Without": value("without_program", view.level),
        }
        columns[f"Difference{', points' * view.binary}"] = interval(view.gap)
        caption = f"In parentheses: the {view.confidence}."
    yield table(title, rows, columns, caption=caption, main=True)
    if "benchmark" in view.tables:
        columns = {
            "Who": label("target", style=ARM_NAMES.__getitem__),
            "Forecast": value("rate", view.level),
            "Months followed": value("follow_up_months", words.plain),
            "Benchmark": value("benchmark", view.level),
            "Benchmark's months": value("benchmark_months", words.plain),
            f"Gap{', points' * view.binary}": interval(view.gap),
        }
        yield table("Against the benchmark", view["benchmark"], columns, caption="The benchmark is taken as exact.")
    if options.by:
        yield from _by_group(view)


def _by_group(view: View) -> Iterator[Block]:
    yield Heading("Results by group")
    rows = view["estimates"].filter(pl.col("by").is_not_null())
    keys = {"By": label("by", style=view.options.label), "Group": label("group")}
    what = "Forecast for non-participants" if view.options.pilot else f"Effect{', points' * view.binary}"
    figures = {"Rows": value("n", words.count), what: interval(view.quantity)}
    if view.headline:
        caption = "Each group is analyzed on its own, so its people are compared only with one another."
        yield from _chart(view, "groups", "estimates", f"{what.removesuffix(', points')}, by group", caption)
        yield table("The headline method, by group", rows.filter("headline"), keys | figures)
    yield table("Every method, by group", rows, keys | {"Method": METHOD} | figures, detail=True)


def _hidden_selection(view: View) -> Iterator[Block]:
    if not view.has("sensitivity"):
        return
    yield Heading("If people selected themselves")
    title = (
        f"How far hidden self-selection could move the {'forecast for everyone' if view.options.pilot else 'effect'}"
    )
    caption = "At 1, the recorded predictors are all that matter. The band is the worst case in each direction."
    yield from _chart(view, "sensitivity", "sensitivity", title, caption)
    columns = {
        "Who": label("target", style=ARM_NAMES.__getitem__),
        "Factor": value("strength", words.plain),
        "Where the result could lie": Cell(lambda row: words.span(row, view.quantity, "least", "most")),
        "Allowing for chance too": Cell(lambda row: words.span(row, view.quantity)),
    }
    yield table("Bounds under hidden self-selection", view["sensitivity"], columns, detail=True)


def _before(view: View) -> Iterator[Block]:
    if not view.has("distributions"):
        return
    yield Heading("The two groups before adjustment")
    caption = "The share of each group at each value."
    yield from _chart(view, "distributions", "distributions", "Participants beside non-participants", caption)
    title = f"The {view.measure} of {view.outcome} at each value"
    yield from _chart(view, "outcomes", "distributions", title, "One predictor at a time, with no adjustment.")
    caption = "Near 1 or −1, two columns rise or fall together; near 0, they have no straight-line relation."
    if view.has("correlations"):
        title = f"Correlations among {ARM_NAMES[view['correlations']['arm'][0]].lower()}"
        yield from _chart(view, "correlations", "correlations", title, caption)


def _selection(view: View) -> Iterator[Block]:
    if not (view.has("selection") or view.has("correction")):
        return
    yield Heading("Who joined, and what the adjustment corrects")
    if (row := view.one("selection_auc")) and row["estimate"] is not None:
        yield Text(
            f"Given one participant and one non-participant, the predictors pick out the participant "
            f"{words.percent(row['estimate'])} of the time ({view.interval(row, words.percent)}). Had people been "
            "chosen by lottery, it would be 50%."
        )
    caption = (
        "To the right of 1, joining is more likely. Each factor is for one standard deviation of a number, or for yes "
        "against no, with the other predictors held equal."
    )
    yield from _chart(view, "selection", "selection", "What goes with joining", caption)
    caption = (
        "A predictor matters here only if the groups differ on it and it also goes with the outcome. The parts add up "
        "to the headline minus the unadjusted result; predictors that move together can offset each other."
    )
    yield from _chart(view, "correction", "correction", "What accounts for the adjustment", caption)


def _after(view: View) -> Iterator[Block]:
    yield Heading("How well the adjustment worked")
    caption = (
        "Inside the gray band, a difference is usually thought small. The standard deviation is pooled over the two "
        "groups before adjustment."
    )
    if view["balance"]["difference"].count():
        yield from _chart(view, "love", "balance", "Differences between the groups, before and after", caption)
    yield from _balance_table(view)
    caption = "Each mark is one percentile of both groups. On the dashed line, the groups agree."
    yield from _chart(view, "qq", "quantiles", "Whole distributions, before and after", caption)
    caption = "Where one group has bars and the other has none, there is nobody to compare with."
    yield from _chart(view, "overlap", "overlap", "Overlap between the groups", caption, "Estimated chance of joining")
    caption = "At zero a match is identical on every predictor; the larger the distance, the less alike."
    yield from _chart(
        view, "distances", "distances", "How close the matches are", caption, "Distance to the farthest match"
    )
    caption = "A few people used many times make a result fragile. Tied matches each count once here."
    yield from _chart(view, "reuse", "reuse", "How often each person serves as a match", caption, "Times matched")
    columns = {
        "Method": METHOD,
        "Group": ARM,
        "Rows": value("n", words.count),
        "Effective size": value("effective_n", words.count),
        "Largest single weight": value("largest_share", lambda share: words.percent(share, 1)),
    }
    caption = "The effective size is the number of equally weighted rows that would be as informative."
    yield table("How many people the result rests on", view["weights"], columns, caption=caption)
    if "importance" in view.tables:
        columns = {"Predictor": _term("predictor", view), "Weight": value("weight")}
        yield table("Weights in the importance distance", view["importance"], columns, detail=True)


def _term(column: str, view: View) -> Cell:
    return label(column, style=lambda term: term_name(term, view.options))


def _balance_table(view: View) -> Iterator[Block]:
    balance = view["balance"]
    wide = where(balance, method="unadjusted").select("term", "mean_joined", "mean_others", "masked")
    columns = {"Predictor": _term("term", view), "Participants": value("mean_joined"), "Others": value("mean_others")}
    for method in balance["method"].unique(maintain_order=True):
        wide = wide.with_columns(where(balance, method=method)["difference"].alias(method))
        columns[METHOD_NAMES[method]] = value(method)
    caption = "Each group's average before adjustment, then the standardized difference under each method."
    yield table("Balance on each predictor", wide, columns, caption=caption, detail=True)


def _data(view: View) -> Iterator[Block]:
    yield Heading("Who is covered")
    yield rows_table(view["rows"])
    count = {"Rows": value("n", words.count)}
    if "no_counterpart" in view.tables:
        yield table("People with no counterpart", view["no_counterpart"], {"Group": ARM, "Who": label("who")} | count)
    names = {
        "matched": "Matched",
        "unmatched": "No match allowed",
        "inside": "Within the other group's range",
        "beyond": "Beyond the other group's range",
    }
    columns = {"Group": ARM, "Status": label("bin", style=names.__getitem__)} | count
    yield table(
        "Matches and overlap",
        view["coverage"],
        columns,
        caption="The range is that of the chance of joining.",
        detail=True,
    )

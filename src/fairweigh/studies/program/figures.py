"""The program study's figures, drawn from the masked tables."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from fairweigh.report import words
from fairweigh.report.plots import forest, label_places
from fairweigh.report.theme import BLUE, GRAY, INK, ORANGE, as_percent, canvas, legend, series, wrapped
from fairweigh.studies.grouping import overall, where
from fairweigh.studies.program.wording import ARM_NAMES, METHOD_NAMES, View, term_name

MOST_PANELS = 12
MOST_ROWS = 30
MOST_BARS = 16


def estimates(view: View) -> Figure:
    rows = overall(view["estimates"])
    figure, (axes,) = canvas(height=3.1)
    names = [METHOD_NAMES[method] + " (headline)" * (method == view.headline) for method in rows["method"]]
    for low, high in rows.filter("headline").select("low", "high").drop_nulls().rows():
        axes.axvspan(low, high, color=BLUE, alpha=0.1, linewidth=0, label="Headline interval")
    forest(axes, names, rows)
    _result_axis(axes, view, "x")
    legend(figure)
    return figure


def groups(view: View) -> Figure:
    rows = where(view["estimates"], headline=True).head(2 * MOST_ROWS)
    figure, (axes,) = canvas(height=1.1 + 0.3 * rows.height)
    names = [
        f"{view.options.label(by)}: {group}" if by else "All groups" for by, group in rows.select("by", "group").rows()
    ]
    forest(axes, names, rows)
    _result_axis(axes, view, "x", neutral=not view.options.pilot)
    return figure


def sensitivity(view: View) -> Figure:
    rows = where(view["sensitivity"], target=view["sensitivity"]["target"][-1])
    figure, (axes,) = canvas(height=3.2)
    strength, least, most, low, high = (rows[name].to_numpy() for name in ("strength", "least", "most", "low", "high"))
    axes.fill_between(strength, low, high, color=BLUE, alpha=0.15, linewidth=0, label="Allowing for chance too")
    axes.fill_between(strength, least, most, color=BLUE, alpha=0.45, linewidth=0, label="Where the result could lie")
    axes.set(xlim=(1, strength[-1]), xlabel="Factor by which something unrecorded changes the odds of joining")
    _result_axis(axes, view, "y")
    legend(figure)
    return figure


def love(view: View) -> Figure:
    balance = view["balance"].drop_nulls("difference")
    terms = where(balance, method="unadjusted").sort(pl.col("difference").abs(), descending=True, maintain_order=True)
    place = {term: index for index, term in enumerate(terms["term"][:MOST_ROWS])}
    figure, (axes,) = canvas(height=1.4 + 0.27 * len(place))
    axes.axvspan(-0.1, 0.1, color=GRAY, alpha=0.15, linewidth=0)
    axes.axvline(0, color=GRAY, linewidth=1)
    for index, ((method,), rows) in enumerate(
        balance.filter(pl.col("term").is_in(list(place))).group_by("method", maintain_order=True)
    ):
        style = series(index - 1) if index else {"color": INK, "marker": "x"}
        heights = [place[term] + 0.14 * (index - 2) * (index > 0) for term in rows["term"]]
        axes.plot(rows["difference"], heights, linestyle="", label=METHOD_NAMES[method], **style)
    axes.set_yticks(range(len(place)), [wrapped(term_name(term, view.options), 34) for term in place])
    axes.set(ylim=(len(place) - 0.4, -0.6), xlabel="Participants minus the others, in standard deviations")
    legend(figure, columns=4)
    return figure


def distributions(view: View) -> Figure:
    figure, panels = _by_predictor(view)
    for axes, rows in panels:
        _bars(axes, rows, room=30)
    legend(figure)
    return figure


def outcomes(view: View) -> Figure:
    figure, panels = _by_predictor(view, sharey=True)
    for axes, rows in panels:
        for (arm,), part in rows.group_by("arm", maintain_order=True):
            if part["outcome"].count():
                axes.plot(part["outcome"].to_numpy(), marker="o", markersize=4, linestyle="", **_arm_style(arm))
        _name_bins(axes, rows, 30)
        if view.binary:
            as_percent(axes.yaxis)
    legend(figure)
    return figure


def qq(view: View) -> Figure:
    table = view["quantiles"].filter(~pl.col("masked"), pl.col("method") != "entropy_balanced")
    terms = table["term"].unique(maintain_order=True)[:MOST_PANELS]
    figure, panels = canvas(len(terms), columns=3, height=2.5)
    for axes, term in zip(panels, terms, strict=True):
        for index, ((method,), rows) in enumerate(where(table, term=term).group_by("method", maintain_order=True)):
            style = series(index - 1) if index else {"color": INK, "marker": "x"}
            axes.plot(rows["joined"], rows["others"], linestyle="", markersize=3.5, label=METHOD_NAMES[method], **style)
        axes.axline((rows["joined"][0],) * 2, slope=1, color=GRAY, linestyle="--", linewidth=1)
        axes.locator_params(nbins=4)
        axes.set(title=wrapped(term_name(term, view.options), 22), xlabel="Participants", ylabel="Non-participants")
    legend(figure)
    return figure


def correlations(view: View) -> Figure:
    table = where(view["correlations"], arm=view["correlations"]["arm"][0])
    names = list(dict.fromkeys([*table["first"], *table["second"]]))
    names = names if len(names) <= 13 else [*names[:12], names[-1]]
    grid = np.full((len(names) - 1, len(names) - 1), np.nan)
    figure, (axes,) = canvas(height=1.6 + 0.32 * len(names))
    for first, second, value in table.select("first", "second", "estimate").rows():
        if first in names and second in names and value is not None:
            row, column = names.index(second) - 1, names.index(first)
            grid[row, column] = value
            color = "white" if abs(value) > 0.6 else INK
            axes.text(column, row, words.number(value), ha="center", va="center", size=8, color=color)
    axes.pcolormesh(*[np.arange(len(names)) - 0.5] * 2, grid, cmap="RdBu", vmin=-1, vmax=1)
    labels = [term_name(name, view.options) for name in names]
    axes.set_yticks(range(len(grid)), [wrapped(label, 28) for label in labels[1:]])
    axes.set_xticks(
        range(len(grid)), [wrapped(label, 20) for label in labels[:-1]], rotation=40, ha="right", rotation_mode="anchor"
    )
    axes.invert_yaxis()
    axes.grid(visible=False)
    return figure


def histogram(view: View, name: str, label: str) -> Figure:
    figure, (axes,) = canvas(height=2.6)
    _bars(axes, view[name], room=90)
    axes.set(xlabel=label, ylabel="Share of the group")
    legend(figure)
    return figure


def selection(view: View) -> Figure:
    rows = (
        view["selection"]
        .sort(pl.col("estimate").log().abs(), descending=True, nulls_last=True, maintain_order=True)
        .head(MOST_ROWS)
    )
    figure, (axes,) = canvas(height=1.0 + 0.32 * rows.height)
    names = [
        term_name(term, view.options) + (f" (against {base})" if base else "")
        for term, base in rows.select("term", "reference").rows()
    ]
    forest(axes, names, rows, line=1)
    axes.set(xscale="log", xlabel="Factor by which the odds of joining change")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(
        LogLocator(subs=(1,) if high > 500 * low else (1, 2, 5) if high > 5 * low else (1, 1.5, 2, 3, 5, 7))
    )
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    return figure


def correction(view: View) -> Figure:
    rows = (
        view["correction"]
        .sort(pl.col("predictor").is_null(), -pl.col("estimate").abs(), maintain_order=True)
        .head(MOST_ROWS)
    )
    figure, (axes,) = canvas(height=1.0 + 0.3 * rows.height)
    forest(
        axes, [term_name(term, view.options) if term else "Not attributed" for term in rows["predictor"]], rows, line=0
    )
    axes.set_xlabel("Part of the adjustment" + " (percentage points)" * view.binary)
    if view.binary:
        axes.xaxis.set_major_formatter(FuncFormatter(_in_points))
    return figure


def _in_points(value: float, _: int) -> str:
    return words.plain(round(100 * value, 6)).replace("-", "−")


def _result_axis(axes: Axes, view: View, which: str, *, neutral: bool = True) -> None:
    """Label the axis that shows the estimate, and mark the benchmark or no effect."""
    axis, line = (axes.xaxis, axes.axvline) if which == "x" else (axes.yaxis, axes.axhline)
    axis.set_label_text(wrapped(view.axis, 60 if which == "x" else 32))
    pilot, value = view.options.pilot, view.options.benchmark if view.options.pilot else 0
    if neutral and value is not None:
        line(value, color=ORANGE, linestyle="--", linewidth=1.2, label="Benchmark" if pilot else "No effect")
    if view.binary and pilot:
        as_percent(axis)
    elif view.binary:
        axis.set_major_formatter(FuncFormatter(_in_points))


def _by_predictor(view: View, **sharing: bool) -> tuple[Figure, list[tuple[Axes, pl.DataFrame]]]:
    table = view["distributions"]
    names = table.filter(~pl.col("masked"))["predictor"].unique(maintain_order=True)[:MOST_PANELS]
    figure, panels = canvas(len(names), columns=3, height=2.0 if len(names) > 3 else 2.5, **sharing)
    parts = []
    for axes, name in zip(panels, names, strict=True):
        axes.set_title(wrapped(view.options.label(name), 22))
        axes.tick_params(labelsize=8)
        rows = where(table, predictor=name)
        commonest = (
            rows.group_by("bin", maintain_order=True)
            .agg(pl.col("n").sum())
            .sort("n", descending=True, maintain_order=True)
        )
        parts.append((axes, rows.filter(pl.col("bin").is_in(commonest["bin"][:MOST_BARS].implode()))))
    return figure, parts


def _arm_style(arm: str) -> dict:
    return {"color": BLUE if ARM_NAMES[arm] == "Participants" else ORANGE, "label": ARM_NAMES[arm]}


def _bars(axes: Axes, rows: pl.DataFrame, *, room: int) -> None:
    arms = rows.partition_by("arm", maintain_order=True)
    for index, part in enumerate(arms):
        width = 0.84 / len(arms)
        places = np.arange(part.height) + (index + 0.5) * width - 0.42
        axes.bar(places, part["share"].fill_null(0), width, **_arm_style(part["arm"][0]))
        if len(masked := places[part["masked"].to_numpy()]):
            at_foot: dict = {"transform": axes.get_xaxis_transform(), "color": GRAY, "markersize": 3.5}
            axes.plot(masked, np.full(len(masked), 0.03), "x", label="Masked", **at_foot)
    as_percent(axes.yaxis)
    _name_bins(axes, rows, room)


def _name_bins(axes: Axes, rows: pl.DataFrame, room: int) -> None:
    """Ranges are named at the edges between bars, and values and categories under them."""
    names = rows["bin"].unique(maintain_order=True).to_list()
    edges = [name.rpartition("under ")[2] for name in names if "under " in name]
    if not (names[0].startswith("under ") and any(name.endswith(" or more") for name in names)):
        label_places(axes, names, room=max(room, 3 * len(names)) if len(names) <= 8 else room)
        return
    step = -(-len(edges) * (max(map(len, edges)) + 2) // room)
    axes.set_xticks(np.arange(len(edges))[::step] + 0.5, edges[::step])
    axes.grid(axis="x", visible=False)

"""The figures of `build`, each from a masked table."""

from collections.abc import Mapping, Sequence

import polars as pl
from matplotlib.figure import Figure

from fairweigh.report import theme
from fairweigh.report.plots import dots, forest, label_places


def _height(rows: int, per_row: float = 0.32) -> float:
    return 0.9 + per_row * rows


def accuracy(labels: Sequence[str], rows: pl.DataFrame, sample: str) -> Figure:
    figure, (axes,) = theme.canvas(height=_height(rows.height, 0.38))
    forest(axes, labels, rows, line=0.5)
    axes.set_xlabel(f"AUC in the {sample} sample (0.5 is a coin toss)")
    return figure


def category_rates(samples: Mapping[str, pl.DataFrame], labels: Sequence[str], outcome: str) -> Figure:
    figure, (axes,) = theme.canvas(height=3.0)
    for index, (name, rows) in enumerate(samples.items()):
        places = [place + 0.12 * (index - (len(samples) - 1) / 2) for place in range(rows.height)]
        dots(axes, places, rows, label=name, linestyle="", **theme.series(index))
    label_places(axes, labels)
    axes.set(xlabel="Category (points)", ylabel=theme.wrapped(f"Rate of {outcome}", 34), ylim=(0, None))
    theme.as_percent(axes.yaxis)
    theme.legend(figure)
    return figure


def stability(rows: pl.DataFrame) -> Figure:
    figure, (axes,) = theme.canvas(height=_height(rows.height) + 0.3)
    for index, (name, on_scale) in enumerate((("On the scale", True), ("Not on the scale", False))):
        if (rows["on_scale"] == on_scale).any():
            part = rows.with_columns(estimate=pl.when(on_scale=on_scale).then("estimate").otherwise(float("nan")))
            forest(axes, rows["label"].to_list(), part, label=name, **theme.series(index))
    axes.set(xlim=(-0.02, 1.02), xlabel="Share of refits that chose the item")
    theme.as_percent(axes.xaxis)
    theme.legend(figure)
    return figure


def frontier(rows: pl.DataFrame) -> Figure:
    figure, (axes,) = theme.canvas(height=3.8)
    rows = rows.with_columns(gap=100 * pl.col("gap"))
    best, beaten, chosen = (
        rows.filter("on_frontier").sort("gap"),
        rows.filter(~pl.col("on_frontier")),
        rows.filter("chosen"),
    )
    axes.plot(best["gap"], best["estimate"], label="On the frontier", **theme.series(0))
    if beaten.height:
        axes.plot(beaten["gap"], beaten["estimate"], "s", color=theme.GRAY, markersize=4, label="Beaten by another")
    axes.plot(
        chosen["gap"], chosen["estimate"], "o", color=theme.ORANGE, markersize=12, fillstyle="none", label="Adopted"
    )
    for option, gap, auc in rows.filter(pl.col("on_frontier") | pl.col("chosen"))["option", "gap", "estimate"].rows():
        axes.annotate(str(option), (gap, auc), xytext=(-6, 6), textcoords="offset points", ha="right", size=8.5)
    axes.margins(0.09)
    axes.set(xlabel="Largest gap between groups' error rates (percentage points)", ylabel="AUC")
    theme.legend(figure)
    return figure


def revision(labels: Sequence[str], rows: pl.DataFrame) -> Figure:
    figure, (axes,) = theme.canvas(height=_height(rows.height, 0.42))
    forest(axes, labels, rows.with_columns(estimate="change", low="change_low", high="change_high"), line=0)
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel("Change in AUC from the instrument as it is now")
    return figure

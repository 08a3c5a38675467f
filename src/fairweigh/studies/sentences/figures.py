"""The figures of the sentences report, each drawn from masked tables."""

import textwrap
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairweigh.report import plots, theme
from fairweigh.studies.grouping import where
from fairweigh.studies.sentences.length_tables import POSITIONS


def _values(rows: pl.DataFrame, column: str) -> np.ndarray:
    return rows[column].cast(pl.Float64).to_numpy()


def predicted(bins: pl.DataFrame) -> Figure:
    figure, (axes,) = theme.canvas(height=3.8)
    x = _values(bins, "expected")
    low, high = _values(bins, "p10"), _values(bins, "p90")
    axes.fill_between(x, low, high, color=theme.SKY, alpha=0.3, linewidth=0, label="Middle 80% of actual sentences")
    axes.plot(x, _values(bins, "actual"), label="Average actual sentence", **theme.series(0))
    axes.plot(x, _values(bins, "threshold"), label="Average threshold for a flag", **theme.series(1))
    axes.axline((0, 0), slope=1, color=theme.GRAY, linestyle="--", linewidth=1, label="Actual equals expected")
    axes.set(xlabel="Expected sentence (months)", ylabel="Months", xlim=(0, None), ylim=(0, None))
    theme.legend(figure, columns=2)
    return figure


def bands(rows: pl.DataFrame, alpha: float, band_name: str) -> Figure:
    figure, (axes,) = theme.canvas(height=3.4)
    places = np.arange(rows.height)
    reached = rows.select(estimate="reached", low="reached_low", high="reached_high")
    plots.dots(axes, places - 0.12, rows, linestyle="", label="Over the threshold (flagged)", **theme.series(1))
    plots.dots(axes, places + 0.12, reached, linestyle="", label="At or over the threshold", **theme.series(0))
    axes.axhline(alpha, color=theme.GRAY, linestyle="--", linewidth=1, label="Target")
    plots.label_places(axes, rows["band"].to_list())
    axes.set(xlabel=f"{band_name} (months)", ylabel="Share of test cases", ylim=(0, None))
    theme.as_percent(axes.yaxis)
    theme.legend(figure)
    return figure


def positions(rows: pl.DataFrame) -> Figure:
    figure, panels = theme.canvas(2, columns=2, height=3.8, sharey=True)
    names = rows["band"].drop_nulls().unique(maintain_order=True).to_list()
    for axes, title, count in zip(
        panels, ("Not flagged", "Flagged"), (pl.col("n") - pl.col("flagged"), pl.col("flagged")), strict=True
    ):
        cells = {(band, position): n or 0 for band, position, n in rows.select("band", "position", count).rows()}
        counts = np.array([[cells.get((band, position), 0) for band in names] for position in POSITIONS], float)
        shares = counts / np.maximum(counts.sum(axis=0), 1)
        colors = (theme.SKY, theme.GRAY, theme.ORANGE)
        for position, share, end, color in zip(POSITIONS, shares, shares.cumsum(axis=0), colors, strict=True):
            axes.barh(range(len(names)), share, left=end - share, color=color, label=f"{position} the range")
        axes.set(title=title, xlim=(0, 1), xlabel="Share of these sentences")
        axes.grid(axis="y", visible=False)
        theme.as_percent(axes.xaxis)
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set(ylabel="Guideline minimum (months)", ylim=(len(names) - 0.4, -0.6))
    theme.legend(figure)
    return figure


def risk_groups(groups: pl.DataFrame) -> Figure:
    figure, (axes,) = theme.canvas(height=2.9)
    places = np.arange(groups.height)
    axes.bar(places, _values(groups, "estimate"), color=theme.SKY, width=0.6)
    plots.dots(axes, places, groups, linestyle="", marker="", color=theme.INK, capsize=3)
    plots.label_places(axes, groups["risk_group"].to_list())
    axes.set(xlabel="Risk group, from irrelevant factors alone", ylabel="Share flagged", ylim=(0, None))
    theme.as_percent(axes.yaxis)
    return figure


def roc(curve: pl.DataFrame, areas: pl.DataFrame) -> Figure:
    figure, (left, right) = theme.canvas(2, columns=2, height=3.5)
    left.plot(_values(curve, "fpr"), _values(curve, "tpr"), color=theme.BLUE)
    plots.diagonal(left, "Unflagged cases over a given risk", "Flagged cases over that risk")
    left.set_title("ROC curve")
    places, shuffled = (
        np.arange(areas.height),
        areas.select(estimate="baseline", low="baseline_low", high="baseline_high"),
    )
    plots.dots(right, places, areas, linestyle="", label="Actual flags", **theme.series(0))
    plots.dots(
        right, places, shuffled, linestyle="", label="Flags shuffled among like cases", color=theme.GRAY, marker="s"
    )
    plots.label_places(right, [f"{100 * alpha:g}%" for alpha in areas["alpha"]], room=36)
    right.set(title="AUC and its baseline", xlabel="Share of like cases to be flagged", ylabel="AUC")
    theme.legend(figure, columns=2)
    return figure


def odds(rows: pl.DataFrame) -> Figure:
    figure, (axes,) = theme.canvas(height=1.1 + 0.33 * rows.height)
    plots.forest(axes, rows["label"].to_list(), rows, line=1, label="Fitted afresh to the test cases")
    axes.plot(
        _values(rows, "odds_ratio"), np.arange(rows.height), linestyle="", label="In the model", **theme.series(1)
    )
    axes.set(xscale="log", xlabel="Odds of a flag, as a multiple of the comparison group's")
    low, high = np.clip(axes.get_xlim(), 0.04, 25)
    ticks = (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20) if high > 6 * low else (0.25, 0.5, 0.67, 0.8, 1, 1.25, 1.5, 2, 3, 4)
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xlim(low, high)
    axes.minorticks_off()
    theme.legend(figure, columns=2)
    return figure


def rates(rows: pl.DataFrame) -> Figure:
    figure, (axes,) = theme.canvas(height=1.1 + 0.22 * rows.height)
    _rates(axes, rows)
    axes.set(xlabel="Share of sentences flagged", xlim=(0, None))
    theme.legend(figure, columns=2)
    return figure


def rates_by_factor(rows: pl.DataFrame) -> Figure:
    factors = rows.partition_by("by", maintain_order=True)
    heights = [factor.height + 0.2 for factor in factors]
    height = 0.9 + 0.2 * sum(heights) + 0.35 * len(factors)
    figure, panels = theme.canvas(len(factors), height=height / len(factors), sharex=True, height_ratios=heights)
    for axes, factor in zip(panels, factors, strict=True):
        _rates(axes, factor)
        axes.set_title(theme.wrapped(factor["label"][0], 60))
    panels[-1].set(xlabel="Share of sentences flagged", xlim=(0, None))
    theme.legend(figure, columns=2)
    return figure


def _rates(axes: Axes, rows: pl.DataFrame) -> None:
    plots.forest(axes, [textwrap.shorten(name, 34, placeholder="…") for name in rows["group"]], rows, label="Flagged")
    style: dict[str, Any] = {"color": theme.ORANGE, "markersize": 11, "label": "Expected from the mix of cases"}
    axes.plot(_values(rows, "expected"), np.arange(rows.height), "|", **style)
    theme.as_percent(axes.xaxis)


def traces(draws: pl.DataFrame) -> Figure:
    figure, panels = theme.canvas(2, columns=2, height=2.5)
    for axes, column, title in zip(panels, ("mean", "sd"), ("Average expected sentence", "Average SD"), strict=True):
        for chain in draws["chain"].unique().sort():
            rows = where(draws, chain=chain)
            axes.plot(rows["draw"], rows[column], linewidth=0.8, label=f"Chain {chain}")
        axes.set(title=title, xlabel="Draw", ylabel="Months")
    theme.legend(figure, columns=4)
    return figure

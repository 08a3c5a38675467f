"""How each figure of a validation is drawn. This module loads matplotlib, so it is imported only to draw."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from fairweigh.report import plots, theme
from fairweigh.studies.validate.view import SHORT_NAMES, View

MOST_LINES = 5  # Groups in one panel; the tables have the rest.


def roc(views: Sequence[View]) -> Figure:
    outcomes = list(dict.fromkeys(view.outcome for view in views))
    scores = list(dict.fromkeys(view.score for view in views))
    figure, panels = theme.canvas(
        len(outcomes), columns=3 if len(outcomes) in (3, 5, 6) else 2, height=3.6 if len(outcomes) == 1 else 3
    )
    for view in views:
        axes, points = panels[outcomes.index(view.outcome)], view.table("roc_bands")
        style = theme.series(scores.index(view.score))
        axes.plot(
            points["fpr"],
            points["tpr"],
            label=view.options.label(view.score),
            markevery=max(1, points.height // 12),
            **style,
        )
        axes.set_title(theme.wrapped(view.options.label(view.outcome)))
    for axes in panels:
        plots.diagonal(axes, "Flagged, without the outcome", "Flagged, with the outcome")
        axes.set_aspect("equal")
    theme.legend(figure)
    return figure


def rates(view: View, kind: str) -> Figure:
    rows = view.everyone(f"by_{kind}")
    figure, (top, bottom) = theme.canvas(2, height=2, sharex=True, height_ratios=[2.6, 1])
    places = np.arange(rows.height)
    plots.dots(top, places, rows, linestyle="-" if kind == "band" else "")
    if rows.height <= 12:
        for place, row in enumerate(rows.iter_rows(named=True)):
            if row["estimate"] is not None:
                top.annotate(
                    f"{row['estimate']:.0%}",
                    (place, row["high"]),
                    (0, 4),
                    textcoords="offset points",
                    ha="center",
                    size=8.5,
                )
    top.set(ylabel="Cases with the outcome", ylim=(0, min(1.08, 1.2 * rows["high"].fill_null(0.05).to_numpy().max())))
    top.grid(axis="x", visible=False)
    bottom.bar(places, rows["share"].to_numpy(), color=theme.SKY, width=0.6)
    bottom.set(ylabel="Share of cases", xlabel="Category" if kind == "category" else view.options.label(view.score))
    plots.label_places(bottom, rows[kind].to_list())
    theme.as_percent(top.yaxis)
    theme.as_percent(bottom.yaxis)
    return figure


def rates_by_group(view: View, by: str) -> Figure:
    kind, rows = view.parts, view.table(f"by_{view.parts}", by=by)
    labels = rows[kind].unique(maintain_order=True).to_list()
    groups = [part for part in rows.partition_by("group", maintain_order=True) if part["estimate"].count() > 1]
    groups = sorted(groups, key=lambda part: -part["n"].sum())[:MOST_LINES]
    figure, (axes,) = theme.canvas(height=3.3)
    for index, part in enumerate(groups):
        shift = 0.09 * (index - (len(groups) - 1) / 2)
        plots.dots(
            axes, np.arange(len(labels)) + shift, part, label=part["group"][0], linewidth=1.1, **theme.series(index)
        )
    plots.label_places(axes, labels)
    axes.set(
        ylabel="Cases with the outcome",
        xlabel="Category" if kind == "category" else view.options.label(view.score),
        ylim=(0, None),
    )
    theme.as_percent(axes.yaxis)
    theme.legend(figure)
    return figure


def groups(view: View, threshold: float | None) -> Figure:
    """The AUC and the two error rates, side by side."""
    aucs = view.table("auc")
    metrics = [] if threshold is None else ["fpr", "fnr"]
    figure, panels = theme.canvas(1 + len(metrics), columns=3, height=1 + 0.3 * aucs.height, sharey=True)
    labels = [view.who(row) for row in aucs.iter_rows(named=True)]
    plots.forest(panels[0], labels, aucs, line=aucs["estimate"][0])
    panels[0].set_title("AUC")
    for axes, metric in zip(panels[1:], metrics, strict=True):
        rows = view.table("errors", threshold=threshold, metric=metric)
        plots.forest(axes, labels, rows, line=rows["estimate"][0], color=theme.ORANGE)
        axes.set(title=SHORT_NAMES[metric].replace(" rate", "s"), xlim=(0, None))
        theme.as_percent(axes.xaxis)
    for axes in panels:
        axes.locator_params(axis="x", nbins=3)
    return figure


def calibration(view: View) -> Figure:
    figure, (curve, benefit) = theme.canvas(2, columns=2, height=3.4)
    bands, cuts = view.everyone("by_band"), view.table("net_benefit")
    plots.dots(curve, bands["mean_score"].to_numpy(), bands)
    top = min(1.0, 1.1 * bands.select(pl.max_horizontal("mean_score", "high").max().fill_null(1)).item())
    plots.diagonal(curve, "Predicted", "Recorded", top=top)
    curve.set_title("Calibration")
    if cuts.height:
        benefit.plot(cuts["threshold"], 100 * cuts["estimate"], label="Flag by the score")
        benefit.plot(cuts["threshold"], 100 * cuts["flag_everyone"], ":", color=theme.ORANGE, label="Flag everyone")
        benefit.axhline(0, color=theme.GRAY, linewidth=1, label="Flag nobody")
        benefit.set_ylim(-2, None)
    benefit.set(title="Net benefit", xlabel="Risk at which one would act", ylabel="Net true flags per 100 cases")
    theme.as_percent(benefit.xaxis)
    theme.legend(figure)
    return figure


def over_time(view: View) -> Figure:
    figure, (axes,) = theme.canvas()
    curves = view.table("over_time").partition_by("category", maintain_order=True)
    for index, curve in enumerate(curves[1:] or curves):
        style, days = theme.series(index), np.append(0, curve["days"])
        estimate, low, high = (np.append(0, curve[name].to_numpy()) for name in ("estimate", "low", "high"))
        axes.plot(days, estimate, label=curve["category"][0] or "Everyone", markevery=5, **style)
        axes.fill_between(days, low, high, color=style["color"], alpha=0.15, linewidth=0)
    axes.set(xlabel="Days at risk", ylabel="Cases with the outcome so far", xlim=(0, None), ylim=(0, None))
    theme.as_percent(axes.yaxis)
    theme.legend(figure, columns=4)
    return figure


def items(view: View) -> Figure:
    rows = view.table("items").select("item", "masked", estimate="auc", low="auc_low", high="auc_high")
    figure, (axes,) = theme.canvas(height=0.9 + 0.4 * rows.height)
    plots.forest(axes, rows["item"].to_list(), rows, line=0.5)
    axes.set_xlabel("AUC of the item alone")
    return figure

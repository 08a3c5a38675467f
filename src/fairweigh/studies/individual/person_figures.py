"""Figures about the model and about one person: the paper's Figures 4, 5 and 8 to 11."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from fairweigh.report import plots, theme, words
from fairweigh.report.theme import BLUE, GRAY, INK, ORANGE, SKY, as_percent, canvas, series
from fairweigh.studies.individual.view import View

WIDTH_LABEL = "Width of range (percentage points)"


def releases(view: View) -> Figure:
    figure, (axes,) = canvas(height=2.3)
    rows = view.rows("releases")
    bars = axes.bar(range(rows.height), rows["people"].fill_null(0), color=SKY)
    axes.bar_label(bars, [words.MASKED if people is None else words.count(people) for people in rows["people"]], size=8)
    plots.label_places(axes, rows["cases"].to_list())
    axes.set(xlabel="Cases in the training period", ylabel="People")
    axes.margins(y=0.12)
    return figure


def coefficients(view: View) -> Figure:
    rows = view.rows("coefficients")[2:]
    figure, (axes,) = canvas(height=0.8 + 0.24 * rows.height)
    plots.forest(axes, [view.term(name) for name in rows["term"]], rows, line=0, markersize=4)
    axes.set_xlabel("Weight (probit scale); above zero raises risk")
    return figure


def tau(view: View) -> Figure:
    figure, (left, right) = canvas(2, columns=2, height=2.8)
    rows = view.rows("tau_posterior")
    if view.options.tau is None:
        left.bar(rows["tau"], rows["density"], rows["tau"][1] - rows["tau"][0], color=SKY)
    else:
        left.axvline(view.options.tau, color=BLUE)
    left.set(title="How much people differ", xlabel="tau" if view.options.tau is None else "tau, as stated", yticks=[])
    for name, label, style in (("full", "All uncertainty", "-"), ("fixed", "With the weights known exactly", "--")):
        curve = view.rows("median_person", parameters=name)
        right.plot(curve["risk"], curve["density"], style, label=label)
    right.set(title="A new person with the median record", xlabel="Own risk", yticks=[], ylim=(0, None))
    as_percent(right.xaxis)
    theme.legend(figure, columns=2)
    return figure


def intervals(view: View) -> Figure:
    figure, (axes,) = canvas(height=3.2)
    rows = view.rows("interval_bands", known="before")
    step, shown = 1 / rows.height, rows.filter(~pl.col("masked"))
    for clear, color, label in ((True, BLUE, "Clear of"), (False, "#B8C0CA", "Could be either side of")):
        part = shown.filter((pl.col("clear") >= 0.5) == clear)
        if part.height:
            place, label = (part["band"] - 0.5) * step, f"{label} {view.threshold}"
            axes.bar(place, part["high"] - part["low"], 0.8 * step, part["low"], color=color, label=label)
    axes.plot((shown["band"] - 0.5) * step, shown["estimate"], ".", color=INK, markersize=3, label="Prediction")
    axes.axhline(view.options.threshold, color=ORANGE, linestyle="--", linewidth=1.2)
    axes.set(xlabel="Later cases, from lowest risk to highest", ylabel="Own risk", xlim=(0, 1))
    axes.use_sticky_edges = False
    axes.set_ylim(0, None)
    as_percent(axes.xaxis)
    as_percent(axes.yaxis)
    theme.legend(figure)
    return figure


def interval_length(view: View) -> Figure:
    figure, (axes,) = canvas(height=3.4)
    rows, ranked = view.rows("interval_length", known="before", masked=False), view.ranked(view.groupings[0])
    pasts = view.rows("interval_length", known="before", risk_group=None)["past"].to_list()
    for place, label in enumerate([*ranked[:: -(-len(ranked) // 8)], None]):
        part = rows.filter(pl.col("risk_group").eq_missing(label))
        style = series(place) if label else {"color": INK, "linestyle": "--"}
        if part.height:
            steps = [pasts.index(past) for past in part["past"]]
            axes.plot(steps, 100 * part["estimate"], label=f"Group {label}" if label else "Everyone", **style)
    plots.label_places(axes, pasts)
    axes.set(xlabel="Earlier cases with a known outcome", ylabel=WIDTH_LABEL, ylim=(0, None))
    theme.legend(figure, columns=4)
    return figure


def learning(view: View) -> Figure:
    figure, (axes,) = canvas(height=3.0)
    for (size, fitted), part in view.rows("learning").group_by("tau", "fitted", maintain_order=True):
        style = {"color": ORANGE, "linewidth": 2.4} if fitted else {"color": GRAY, "linewidth": 1.1}
        axes.plot(part["cases"], 100 * part["length"], **style)  # type: ignore[arg-type]
        end = f"tau {size:g}" + (" (this report)" if fitted else "")
        axes.annotate(
            end, (0, 100 * part["length"][0]), (6, 3), textcoords="offset points", color=style["color"], size=8.5
        )
    axes.set(xlabel="Cases seen of the same person", ylabel=WIDTH_LABEL, xlim=(0, 100))
    axes.margins(y=0.1)
    axes.set_ylim(0, None)
    return figure


def scenarios(view: View) -> Figure:
    parts = view.rows("scenarios").partition_by("signal", "tau", maintain_order=True)
    figure, panels = canvas(len(parts), columns=4, height=2.8, sharey=True)
    for axes, part in zip(panels, parts, strict=True):
        for event, color, label in ((0, BLUE, "After a case without the outcome"), (1, ORANGE, "After a case with it")):
            plots.dots(
                axes,
                np.arange(3) + 0.3 * event - 0.15,
                part.filter(event=event),
                linestyle="",
                color=color,
                marker="os"[event],
                label=label,
                elinewidth=2,
            )
        plots.label_places(axes, [words.percent(one) for one in part.filter(event=0)["risk"]])
        axes.set_title(
            f"{'Weak' if part['signal'][0] == 'low' else 'Strong'} predictors,\ntau {part['tau'][0]:g}", fontsize=9
        )
        axes.set_xlabel("Risk by record")
    panels[0].set(ylabel="Own risk", ylim=(0, None))
    as_percent(panels[0].yaxis)
    theme.legend(figure, columns=2)
    return figure


def flags(view: View) -> Figure:
    figure, (axes,) = canvas(height=3.1)
    for place, part in enumerate(view.rows("flags", known="before").partition_by("certainty", maintain_order=True)):
        label = f"{words.level_name(part['certainty'][0])} sure"
        axes.plot(part["threshold"], part["estimate"], label=label, markersize=4, **series(place))
    axes.set(xlabel="Risk that must be exceeded", ylabel="Share of cases flagged", xlim=(0, None))
    as_percent(axes.xaxis)
    as_percent(axes.yaxis)
    theme.legend(figure, columns=4)
    return figure


def comparison(view: View) -> Figure:
    titles = {"low": "Lower limit", "median": "Median", "high": "Upper limit", "length": "Width"}
    figure, panels = canvas(4, columns=4, height=2.2)
    for axes, (summary, title) in zip(panels, titles.items(), strict=True):
        rows = view.rows("comparison_quantiles", summary=summary)
        plots.diagonal(axes, "Bell curve", "", top=1.08 * max(rows.select("normal", "mixture").to_numpy().max(), 1e-3))
        axes.plot(rows["normal"], rows["mixture"], ".", color=BLUE, markersize=4)
        axes.locator_params(nbins=3)
        axes.set_title(title)
    panels[0].set_ylabel("Flexible shape")
    return figure

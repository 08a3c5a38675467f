"""Figures about risk groups: the paper's Figures 1, 2, 3, 6 and 7."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from fairweigh.report import plots, theme
from fairweigh.report.theme import GRAY, INK, ORANGE, SKY, as_percent, canvas
from fairweigh.studies.individual.view import GROUPINGS, View


def _panels(view: View, height: float) -> tuple[Figure, Iterator[tuple[str, Axes]]]:
    figure, panels = canvas(len(view.groupings), columns=3, height=height, sharey=True)
    for grouping, axes in zip(view.groupings, panels, strict=True):
        axes.set_title(GROUPINGS[grouping], fontsize=9)
    return figure, zip(view.groupings, panels, strict=True)


def _name_groups(axes: Axes, rows: pl.DataFrame) -> None:
    plots.label_places(axes, rows["risk_group"].to_list(), room=24)
    for place in rows["masked"].arg_true():
        axes.text(
            place, 0.03, "masked", transform=axes.get_xaxis_transform(), rotation=90, ha="center", color=GRAY, size=8
        )
    as_percent(axes.yaxis)


def predicted(view: View) -> Figure:
    figure, (axes,) = canvas(height=2.5)
    rows = view.rows("predicted", masked=False)
    axes.bar(rows["from"], rows["n"], rows["step"], align="edge", color=SKY, edgecolor="white", linewidth=0.5)
    top = (rows["from"] + rows["step"]).to_numpy().max()
    for place, row in enumerate(view.rows("thresholds", grouping="clusters").iter_rows(named=True)):
        if 0 < row["from"] < top:
            axes.axvline(row["from"], color=INK, linestyle="--", linewidth=0.9)
        if row["from"] < top:
            middle = (row["from"] + min(row["below"], top)) / 2
            axes.text(middle, 1.02, str(place + 1), transform=axes.get_xaxis_transform(), ha="center")
    axes.set(xlabel="Predicted risk", ylabel="Cases", xlim=(0, top))
    axes.grid(axis="x", visible=False)
    as_percent(axes.xaxis)
    return figure


def calibration(view: View) -> Figure:
    figure, panels = _panels(view, 3.0)
    for grouping, axes in panels:
        rows = view.rows("calibration", grouping=grouping)
        places = np.arange(rows.height)
        plots.dots(axes, places, rows, linestyle="", label=f"Recorded rate, with {view.level} interval")
        axes.plot(places, rows["predicted"].to_numpy(), "_", color=ORANGE, markersize=14, mew=2, label="Predicted rate")
        _name_groups(axes, rows)
    figure.axes[0].set(ylabel="Share of cases with the outcome", ylim=(0, None))
    theme.legend(figure, columns=2)
    return figure


def _violin(axes: Axes, place: int, risks: np.ndarray, density: np.ndarray, **style: object) -> None:
    reach = 0.44 * density / max(density.max(), 1e-12)
    axes.fill_betweenx(risks, place - reach, place + reach, color=SKY, alpha=0.6, linewidth=0, **style)  # type: ignore[arg-type]


def same_rates(view: View) -> Figure:
    """Two made-up worlds that give the recorded group rates equally well."""
    figure, panels = canvas(2, columns=2, height=2.8, sharey=True)
    rows = view.rows("calibration", grouping=view.groupings[0])
    rates = np.clip(rows["estimate"].to_numpy(), 1e-3, 1 - 1e-3)
    risks = np.linspace(0, min(1, 2.2 * np.nanmax(rates)), 302)[1:-1]
    for axes, tau, title in zip(
        panels, (0.05, 0.6), ("If members were alike", "If members differed widely"), strict=True
    ):
        for place in np.flatnonzero(np.isfinite(rates)):
            scores = (ndtri(risks) - ndtri(rates[place]) * np.hypot(1, tau)) / tau
            _violin(axes, int(place), risks, np.exp((ndtri(risks) ** 2 - scores**2) / 2), label="Members' own risks")
        axes.plot(rates, "o", color=INK, label="Recorded rate")
        axes.set_title(title)
        _name_groups(axes, rows)
    panels[0].set(ylabel="Risk", ylim=(0, None))
    theme.legend(figure, columns=2)
    return figure


def spread(view: View) -> Figure:
    figure, panels = _panels(view, 3.6)
    for grouping, axes in panels:
        rows = view.rows("spread", grouping=grouping)
        for place, row in enumerate(rows.iter_rows(named=True)):
            if not row["masked"]:
                curve = view.rows("densities", grouping=grouping, risk_group=row["risk_group"])
                _violin(axes, place, curve["risk"].to_numpy(), curve["density"].to_numpy(), label="People's own risks")
                middle = [row["predicted_lower_quartile"], row["predicted_upper_quartile"]]
                axes.plot([place, place], middle, color=ORANGE, linewidth=5, label="Middle half of predictions")
        rates = view.rows("calibration", grouping=grouping)["estimate"].to_numpy()
        axes.plot(rates, "o", color=INK, markersize=3.5, label="Recorded rate")
        _name_groups(axes, rows)
    figure.axes[0].set(ylabel="Risk", ylim=(0, None))
    theme.legend(figure)
    return figure


def assignment(view: View) -> Figure:
    crowded = max(len(view.ranked(grouping)) for grouping in view.groupings) > 7
    figure, panels = canvas(len(view.groupings), columns=1 if crowded else 3, height=3.6 if crowded else 2.8)
    for grouping, axes in zip(view.groupings, panels, strict=True):
        given, ranked = view.rows("calibration", grouping=grouping)["risk_group"].to_list(), view.ranked(grouping)
        chances = view.rows("assignment", grouping=grouping)["estimate"].to_numpy().reshape(len(ranked), -1).T
        axes.pcolormesh(
            range(len(ranked)), range(len(given)), chances, cmap="Blues", vmin=0, vmax=0.9, shading="nearest"
        )
        for (row, column), chance in np.ndenumerate(chances if len(ranked) <= 20 else np.zeros((0, 0))):
            text, own = "·" if np.isnan(chance) else f"{100 * chance:.0f}", given[row] == ranked[column]
            style = {"color": "white" if chance > 0.5 else INK, "weight": "bold" if own else "normal"}
            axes.text(column, row, text, style, ha="center", va="center", size=8)
        plots.label_places(axes, ranked, room=80 if crowded else 24)
        axes.set_yticks(range(len(given)), [theme.wrapped(label, 12) for label in given])
        axes.set(xlabel="Range that holds own risk", ylim=(len(given) - 0.5, -0.5), xlim=(-0.5, len(ranked) - 0.5))
        axes.set_title(GROUPINGS[grouping], fontsize=9)
        axes.grid(visible=False)
    panels[0].set_ylabel("Group given")
    return figure


def by_group(view: View) -> Figure:
    """Beyond the paper: the width of the ranges, and the chance of the right group, for each `by` group."""
    lengths = view.tables["intervals"].filter(known="before", metric="length")
    right = lengths.select("by", "group").join(
        view.tables["right_group"].filter(grouping=view.groupings[0]),
        ["by", "group"],
        "left",
        nulls_equal=True,
        maintain_order="left",
    )
    labels = [
        "Everyone" if by is None else f"{view.options.label(by)}: {group}"
        for by, group in lengths.select("by", "group").rows()
    ]
    figure, panels = canvas(2, columns=2, height=0.9 + 0.3 * len(labels), sharey=True)
    for axes, rows, title in zip(
        panels, (lengths, right), ("Average width of range", "Chance of the right group"), strict=True
    ):
        plots.forest(axes, labels, rows)
        axes.set(title=title, xlim=(0, 1.1 * np.nanmax([0.01, *rows["high"].to_numpy()])))
        as_percent(axes.xaxis)
    return figure

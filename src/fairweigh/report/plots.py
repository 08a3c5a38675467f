"""Marks that several studies draw. Each takes rows of a table, and passes over masked or undefined ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from fairweigh.report.theme import BLUE, GRAY, as_percent, wrapped
from fairweigh.report.words import MASKED


def _limits(rows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    estimate, low, high = (rows[name].cast(pl.Float64).to_numpy() for name in ("estimate", "low", "high"))
    return estimate, np.maximum([estimate - low, high - estimate], 0)


def forest(
    axes: Axes, labels: Sequence[str], rows: pl.DataFrame, *, line: float | None = None, shift: float = 0, **style: Any
) -> None:
    """A dot and interval per row, top to bottom. Allow about 0.3 inch a row; `shift` offsets a second series."""
    estimate, reach = _limits(rows)
    places = np.arange(rows.height)
    axes.errorbar(estimate, places + shift, xerr=reach, **{"color": BLUE, "marker": "o", "linestyle": "", **style})
    for place, row in enumerate(rows.iter_rows(named=True)):
        if row["estimate"] is None and not shift:
            reason = MASKED if row.get("masked") else "undefined"
            axes.text(0.02, place, reason, transform=axes.get_yaxis_transform(), va="center", color=GRAY, size=8)
    axes.set_yticks(places, [wrapped(text, 34) for text in labels])
    axes.set_ylim(max(rows.height, 1) - 0.4, -0.6)
    axes.grid(axis="y", visible=False)
    axes.tick_params(axis="y", length=0)
    if line is not None:
        axes.axvline(line, color=GRAY, linestyle="--", linewidth=1)


def dots(axes: Axes, x: Any, rows: pl.DataFrame, **style: Any) -> None:
    """Each row's estimate and interval at `x`, joined by a line unless `linestyle=""`."""
    estimate, reach = _limits(rows)
    axes.errorbar(
        np.asarray(x, float), estimate, yerr=reach, **{"color": BLUE, "marker": "o", "elinewidth": 1, **style}
    )


def label_places(axes: Axes, labels: Sequence[str], *, room: int = 80) -> None:
    """Name the places 0, 1, 2, ... on the x axis, slanted where they need more than `room` characters."""
    crowded = len(labels) * (max(map(len, labels), default=0) + 1) > room
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    step = -(-len(labels) * 3 // room) or 1
    axes.set_xticks(range(0, len(labels), step), [wrapped(text, 20) for text in labels[::step]], **slant)
    axes.set_xlim(-0.6, len(labels) - 0.4)
    axes.grid(axis="x", visible=False)


def diagonal(axes: Axes, x_label: str, y_label: str, *, top: float = 1.0) -> None:
    """Equal percent axes with the line where the two agree, for ROC and calibration plots."""
    axes.plot([0, top], [0, top], color=GRAY, linestyle="--", linewidth=1)
    axes.set(xlim=(0, top), ylim=(0, top), xlabel=x_label, ylabel=y_label)
    as_percent(axes.xaxis)
    as_percent(axes.yaxis)

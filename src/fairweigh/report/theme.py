"""The look of every figure. Draw inside `Chart.draw`, starting from `canvas`."""

import io
import textwrap
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter

from fairweigh.report.blocks import Chart

# Okabe and Ito's palette, which people with the common kinds of color blindness can tell apart.
BLUE, ORANGE, GREEN, PURPLE, SKY, YELLOW = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#E69F00"
INK, GRAY, LIGHT = "#1F2933", "#6B7480", "#E1E5EA"
COLORS = (BLUE, ORANGE, GREEN, PURPLE, YELLOW, SKY, INK, GRAY)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
WIDTH = 6.8  # Inches: the text width of a page.

_SETTINGS: dict[Any, Any] = {
    "font.size": 9.5,
    "text.parse_math": False,  # Users' labels hold dollar signs.
    "text.color": INK,
    "svg.hashsalt": "fairweigh",
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GRAY,
    "axes.labelcolor": INK,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": LIGHT,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 5,
}
_drawing = threading.RLock()  # Matplotlib's settings are global.
_images: WeakKeyDictionary[Chart, dict[str, bytes]] = WeakKeyDictionary()  # Several formats show the same image.


@contextmanager
def themed() -> Iterator[None]:
    with _drawing, mpl.rc_context(_SETTINGS):
        yield


class ThemedFigure(Figure):
    """Ticks are made as a figure is rendered, so the theme must hold then too."""

    def draw(self, renderer: Any) -> None:
        with themed():
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with themed():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        return _encoded(self, "png")


def canvas(panels: int = 1, *, columns: int = 1, height: float = 3.2, **sharing: Any) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the page, with `panels` axes in rows of `columns`, each row `height` inches tall."""
    columns = max(1, min(columns, panels))
    rows = max(1, -(-panels // columns))
    figure = ThemedFigure(figsize=(WIDTH, rows * height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for spare in axes[max(panels, 1) :]:
        spare.remove()
    return figure, axes[: max(panels, 1)]


def series(index: int) -> dict[str, Any]:
    """A color and a marker, so that lines also differ in black and white."""
    return {"color": COLORS[index % len(COLORS)], "marker": MARKERS[(index + index // len(COLORS)) % len(MARKERS)]}


def as_percent(axis: Any) -> None:
    """Label an axis of shares, such as `axes.yaxis`, in percent."""
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{round(100 * share, 6):zg}%"))


def wrapped(text: str, width: int = 30) -> str:
    """A label on at most three lines."""
    return textwrap.fill(text, width, max_lines=3, placeholder="…")


def legend(figure: Figure, *, columns: int = 3) -> None:
    """One legend below all panels, where it covers no data."""
    artists: list[Any] = [
        one for axes in figure.axes for one in (*axes.lines, *axes.patches, *axes.collections, *axes.containers)
    ]
    # Matplotlib would skip any label that starts with an underscore, as a user's may. These are its own.
    unlabeled = ("_child", "_nolegend", "_container")
    named = {str(text): one for one in artists if (text := one.get_label()) and not str(text).startswith(unlabeled)}
    if named:
        texts = [wrapped(text, 84 // columns) for text in named]
        figure.legend(list(named.values()), texts, loc="outside lower center", ncols=min(columns, len(named)))


def drawn(chart: Chart) -> Figure:
    with themed():
        return chart.draw()


def image(chart: Chart, kind: str) -> bytes:
    """The chart as "svg" or "png", with the same bytes each time."""
    known = _images.setdefault(chart, {})
    if kind not in known:
        known[kind] = _encoded(drawn(chart), kind)
    return known[kind]


def _encoded(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=180, metadata={"Date": None} if kind == "svg" else None)
    return buffer.getvalue()

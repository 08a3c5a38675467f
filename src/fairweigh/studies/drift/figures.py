"""The figures of `drift`, drawn from the masked tables."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairweigh.report import plots
from fairweigh.report.theme import BLUE, GRAY, INK, LIGHT, ORANGE, as_percent, canvas, legend, series, wrapped
from fairweigh.report.words import MASKED, number
from fairweigh.studies.drift.cases import LATER, TRAINING
from fairweigh.studies.drift.performance import THE_REST, TOP_QUARTILE
from fairweigh.studies.drift.stability import NOISE, RETRAINED
from fairweigh.studies.drift.view import REMEDY_NAMES, View
from fairweigh.studies.grouping import overall, where

MOST_PANELS = 12
MOST_TERMS = 25


def _timeline(axes: Axes, view: View, room: int = 38) -> None:
    plots.label_places(axes, view.cohorts, room=room)
    axes.axvspan(
        -0.6,
        len(view.training_cohorts) - 0.5,
        color=LIGHT,
        alpha=0.6,
        linewidth=0,
        zorder=0,
        label=f"{view.earlier.capitalize()} period",
    )


def _by_model(axes: Axes, view: View, metric: str, line: float) -> None:
    models = view.models[:8]
    for index, model in enumerate(models):
        places = np.arange(len(view.cohorts)) + 0.5 * (index - (len(models) - 1) / 2) / len(models)
        plots.dots(
            axes,
            places,
            view.trend(metric, model),
            label=view.name(model),
            linestyle="",
            markersize=3.5,
            **series(index),
        )
    axes.axhline(line, color=GRAY, linestyle="--", linewidth=1)


def rates(view: View) -> Figure:
    figure, (axes,) = canvas(height=3.0)
    places = range(len(view.cohorts))
    plots.dots(axes, places, view.trend("observed", view.lead), label="What happened", color=INK)
    plots.dots(axes, places, view.trend("expected", view.lead), label="What was predicted", linestyle="--", **series(1))
    _timeline(axes, view, 80)
    axes.set(ylabel="Cases with the outcome", ylim=(0, 1.15 * axes.get_ylim()[1]))
    as_percent(axes.yaxis)
    legend(figure)
    return figure


def trends(view: View) -> Figure:
    figure, (left, right) = canvas(2, columns=2, height=3.3)
    for axes, metric, line, title in (
        (left, "slope", 1, "Calibration slope (1 is right)"),
        (right, "auc", 0.5, "AUC (0.5 is chance)"),
    ):
        _by_model(axes, view, metric, line)
        _timeline(axes, view)
        axes.set_title(title)
    legend(figure)
    return figure


def _calibration_panels(view: View, panels: list[tuple[str, list[dict[str, str | None]]]], columns: int) -> Figure:
    """Each panel shows the bins and the slope of one or two samples."""
    figure, all_axes = canvas(
        len(panels), columns=columns, height=2.45 if len(panels) > 2 else 3.2, sharex=True, sharey=True
    )
    bins = [view.of("calibration", **keys) for _, samples in panels for keys in samples]
    reach = pl.concat([rows[name] for rows in bins for name in ("predicted", "estimate")]).max() if bins else None
    top = min(1.0, 1.2 * float(reach or 1))  # type: ignore[arg-type]
    for axes, (title, samples) in zip(all_axes, panels, strict=False):
        plots.diagonal(axes, "", "", top=top)
        for line, keys in enumerate(samples):
            early = keys["sample"] == TRAINING
            style = series(0 if early else 1)
            rows = view.of("calibration", **keys)
            name = f"{view.earlier.capitalize()} period" if early else "Later"
            plots.dots(axes, rows["predicted"].to_numpy(), rows, linestyle="", markersize=3, label=name, **style)
            slope = view.one("performance", metric="slope", **keys)
            if slope:
                axes.plot([0, top], [0, top * slope["estimate"]], color=style["color"], linewidth=1)
            text = f"slope {number(slope['estimate'])}" if slope else MASKED if rows.height else "no cases"
            axes.text(0.04, 0.91 - 0.1 * line, text, transform=axes.transAxes, color=style["color"], size=8.5)
        axes.set_title(wrapped(title, 24), size=9)
        axes.locator_params(nbins=4, steps=[1, 2, 4, 5, 10])
    figure.supylabel("Had the outcome", size=9.5)
    for axes in all_axes[-columns:]:
        axes.set_xlabel("Predicted risk")
        axes.tick_params(labelbottom=True)
    legend(figure)
    return figure


def _keys(
    model: str, sample: str, cohort: str | None = None, by: str | None = None, group: str | None = None
) -> dict[str, str | None]:
    return {"model": model, "sample": sample, "cohort": cohort, "by": by, "group": group}


def calibration(view: View) -> Figure:
    count = min(len(view.later_cohorts), 8)
    chosen = [
        view.later_cohorts[place] for place in np.linspace(0, len(view.later_cohorts) - 1, count).round().astype(int)
    ]
    panels = [(view.span(TRAINING), [_keys(view.lead, TRAINING)])]
    return _calibration_panels(view, panels + [(one, [_keys(view.lead, LATER, one)]) for one in chosen], 3)


def calibration_by_model(view: View) -> Figure:
    panels = [(view.name(model), [_keys(model, TRAINING), _keys(model, LATER)]) for model in view.models[:MOST_PANELS]]
    return _calibration_panels(view, panels, 2 if len(panels) in (2, 4) else 3)


def calibration_by_group(view: View) -> Figure:
    cohort = view.group_cohort()
    groups = view.of("performance", model=view.lead, metric="slope", sample=LATER, cohort=cohort)
    groups = groups.drop_nulls(["by", "estimate"]).filter(pl.col("group") != THE_REST)
    largest = (pl.col("n").rank("ordinal", descending=True) < MOST_PANELS) & (
        pl.col("n") >= pl.col("n").max().clip(0, 100)
    )
    panels = []
    for row in groups.filter(largest | (pl.col("group") == TOP_QUARTILE)).iter_rows(named=True):
        who = row["by"], row["group"]
        title = row["group"] if len(view.options.by) == 1 and row["by"] == view.options.by[0] else view.who(row)
        panels.append((title, [_keys(view.lead, TRAINING, None, *who), _keys(view.lead, LATER, cohort, *who)]))
    return _calibration_panels(view, panels, 3)


def roc(view: View) -> Figure:
    models = view.models[:MOST_PANELS]
    figure, all_axes = canvas(len(models), columns=4, height=2.6 if len(models) > 1 else 3.6, sharex=True, sharey=True)
    for axes, model in zip(all_axes, models, strict=True):
        plots.diagonal(axes, "False positives", "True positives")
        for line, (sample, cohort) in enumerate([(TRAINING, None), (LATER, view.latest())]):
            points = view.of("roc", **_keys(model, sample, cohort))
            color, name = (BLUE, ORANGE)[line], cohort or view.span(sample)
            axes.plot(
                [0, *points["fpr"].to_numpy()],
                [0, *points["tpr"].to_numpy()],
                color=color,
                label=name,
                linestyle=("-", "-.")[line],
            )
            if area := view.measure("auc", sample, cohort, model=model):
                axes.text(
                    0.97, 0.16 - 0.11 * line, f"AUC {number(area['estimate'])}", color=color, ha="right", size=8.5
                )
        axes.set_title(wrapped(view.name(model), 18), size=8.5)
        axes.tick_params(labelsize=8)
        axes.set(aspect="equal", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        axes.label_outer()
    legend(figure)
    return figure


def ranks(view: View) -> Figure:
    models = view.models[:MOST_PANELS]
    figure, all_axes = canvas(len(models), columns=2, height=2.2 if len(models) > 2 else 2.8, sharey=True)
    for axes, model in zip(all_axes, models, strict=True):
        rows = overall(view.of("ranks", model=model, metric="overlap"))
        seen, noise = where(rows, against=RETRAINED), where(rows, against=NOISE)
        low, high = noise["low"].to_numpy(), noise["high"].to_numpy()
        axes.bar(
            range(noise.height),
            high - low,
            0.5,
            low,
            color=LIGHT,
            edgecolor=GRAY,
            linewidth=0.5,
            label="Range from sampling noise alone",
        )
        plots.dots(axes, range(seen.height), seen, linestyle="", label="Found")
        plots.label_places(axes, [row["cohort"] or "All later" for row in seen.iter_rows(named=True)], room=38)
        axes.set(title=wrapped(view.name(model), 40), ylim=(0, 1.02))
        as_percent(axes.yaxis)
    figure.supylabel("Top quarter in common", size=9.5)
    legend(figure)
    return figure


def quartiles(view: View) -> Figure:
    rows = view.of("quartiles", model=view.lead).tail(16)
    figure, (axes,) = canvas(height=3.0)
    counts = rows["n"].cast(pl.Float64).to_numpy().reshape(4, 4).T
    shares = counts / max(np.nansum(counts), 1)
    axes.pcolormesh(np.ma.masked_invalid(shares), cmap="Blues", vmin=0, vmax=0.45, edgecolors="white")
    for (new, old), n in np.ndenumerate(counts):
        axes.text(old + 0.5, new + 0.5, MASKED if np.isnan(n) else f"{n:,.0f}", ha="center", va="center")
    names, places = ["Lowest", "Second", "Third", "Highest"], np.arange(4) + 0.5
    axes.set_xticks(places, names)
    axes.set_yticks(places, names)
    axes.set(xlabel="Quarter by the old model", ylabel="Quarter by the retrained model")
    axes.grid(visible=False)
    return figure


def coefficients(view: View) -> Figure:
    rows = view.of("coefficients", predictors=next(iter(view.options.sets())), cohort=None).drop_nulls("estimate")
    rows = rows.filter(pl.col("p").rank("ordinal") <= MOST_TERMS)
    figure, (axes,) = canvas(height=0.9 + 0.33 * max(rows.height, 2))
    plots.forest(axes, [view.term(term) for term in rows["term"]], rows, line=0)
    axes.set_xlabel("Change in log odds, later minus training")
    return figure


def categories(view: View) -> Figure:
    table = view.tables["categories"]
    names = table["category"].unique(maintain_order=True).to_list()[:MOST_PANELS]
    figure, all_axes = canvas(len(names), columns=3, height=2.4, sharey=True)
    for axes, name in zip(all_axes, names, strict=True):
        rows = where(table, category=name).drop_nulls("cohort")
        plots.dots(axes, range(rows.height), rows, markersize=3, label="Rate in the period")
        if before := view.one("categories", sample=TRAINING, cohort=None, category=name):
            axes.axhline(before["estimate"], color=GRAY, linestyle="--", linewidth=1, label="Baseline rate")
        raised = where(view.alerts("category rate"), category=name)["cohort"]
        places = [view.cohorts.index(cohort) for cohort in raised]
        if places:
            axes.plot(places, rows["estimate"].gather(places), "D", color=ORANGE, label="Alert", zorder=3)
        _timeline(axes, view, 22)
        axes.set_title(wrapped(name, 24), size=9)
        as_percent(axes.yaxis)
    all_axes[0].set_ylim(bottom=0)
    figure.supylabel("Had the outcome", size=9.5)
    legend(figure, columns=4)
    return figure


def scores(view: View) -> Figure:
    from matplotlib import colormaps

    figure, (left, right) = canvas(2, columns=2, height=3.3)
    plots.dots(left, range(len(view.cohorts)), view.tables["scores"].drop_nulls("cohort"))
    _timeline(left, view)
    left.set_title("Average score")
    groups = view.tables["categories"].drop_nulls("cohort").partition_by("category", maintain_order=True)
    below = np.zeros(len(view.cohorts))
    for rows, color in zip(groups, colormaps["cividis_r"](np.linspace(0.05, 0.95, len(groups))), strict=True):
        shares = rows["share"].cast(pl.Float64).fill_null(0).to_numpy()
        right.bar(
            range(len(shares)),
            shares,
            0.85,
            below,
            color=color,
            edgecolor="white",
            linewidth=0.3,
            label=rows["category"][0],
        )
        below += shares
    plots.label_places(right, view.cohorts, room=38)
    right.set(title="Share of cases in each category", ylim=(0, 1))
    as_percent(right.yaxis)
    legend(figure, columns=5)
    return figure


def remedies(view: View) -> Figure:
    figure, (left, right) = canvas(2, columns=2, height=3.5)
    table = view.of("backtest", model=view.lead).filter(pl.col("every").fill_null(1) == 1)
    for index, rows in enumerate(table.partition_by("remedy", maintain_order=True)):
        remedy = rows["remedy"][0]
        style = series(index - 1) if index else {"color": INK, "marker": "X"}
        left.plot(rows["estimate"].to_numpy(), label=REMEDY_NAMES[remedy], linewidth=1.2, markersize=4, **style)
        gains = view.of("remedies", model=view.lead, remedy=remedy).drop_nulls("every")
        right.plot(gains["every"].to_numpy(), 1000 * gains["estimate"].to_numpy(), linewidth=1.2, markersize=4, **style)
    plots.label_places(left, table["cohort"].unique(maintain_order=True).to_list(), room=38)
    left.set_title("Calibration slope (1 is right)")
    right.set(title="Gain over doing nothing", xlabel="Cohorts between updates", ylabel="Brier score, thousandths")
    right.set_xticks(view.of("remedies", model=view.lead)["every"].drop_nulls().unique().to_list())
    for axes, line in (left, 1), (right, 0):
        axes.axhline(line, color=GRAY, linestyle="--", linewidth=1)
    legend(figure, columns=2)
    return figure

"""What a reader should know about the items: how often each is chosen, which stand in for a group, which leak."""

import numpy as np
import polars as pl

from fairweigh.errors import InputError
from fairweigh.models.points.problem import Scale
from fairweigh.models.points.tradeoffs import GAP_CASES
from fairweigh.notes import Note
from fairweigh.parallel import run_tasks
from fairweigh.stats.clusters import people_by_cell
from fairweigh.stats.intervals import wilson_interval
from fairweigh.stats.resampling import split_numbers
from fairweigh.stats.roc import auc, auc_from_counts
from fairweigh.studies.build.cases import Cases, stream
from fairweigh.studies.build.fitting import Fit
from fairweigh.studies.build.options import BuildOptions

CLOSE_PROXY = 0.70


def stability_table(cases: Cases, fit: Fit, adopted: Scale, options: BuildOptions) -> pl.DataFrame:
    """The share of refits that choose each item, each to a random half of the training and validation people.

    Halves are used, as Meinshausen and Bühlmann (2010) do, because a bootstrap's copies make noise look real.
    """
    both = cases.development

    def most_points(seed: np.random.SeedSequence) -> list[int]:
        half = split_numbers(len(both.rows), (1, 1), np.random.default_rng(seed), both.person, both.event) == 0
        try:
            scale = fit.refit(cases.problem_of(both.codes[half], both.event[half]), fit.limits)
        except InputError:  # In this half no item, or no forced item, has large enough bands.
            return [0] * len(cases.candidates)
        return [int(points.max()) for points in scale.points]

    seeds = stream(options, "refits").spawn(options.refits)
    points = np.array(run_tasks(most_points, seeds, jobs=options.jobs, label="Refitting the scale"))
    table = pl.DataFrame(
        {
            "item": [one.name for one in cases.candidates],
            "label": [one.label for one in cases.candidates],
            "on_scale": [bool(given.any()) for given in adopted.points],
            "forced": np.isin(range(points.shape[1]), fit.limits.forced),
            **wilson_interval((points > 0).sum(axis=0), options.refits, level=options.level).columns(),
            "usual_points": [np.median(given[given > 0]) if given.any() else np.nan for given in points.T],
        }
    )
    return table.filter(~np.isin(range(table.height), fit.limits.barred)).sort(
        "estimate", descending=True, maintain_order=True
    )


def proxy_table(cases: Cases, fit: Fit, adopted: Scale, options: BuildOptions) -> pl.DataFrame:
    """For each item and group column, the group that the item best tells from everyone else, and the AUC for that.

    Which group, and which answers point to it, are learned on the training sample, and judged on the validation one.
    """
    train, check, rows = cases.train, cases.validation, []
    for learned, judged in zip(train.groupings[1:], check.groupings[1:], strict=True):
        people = people_by_cell(judged.codes, len(judged), check.person)
        large = np.minimum(people, people.sum() - people) >= max(GAP_CASES, options.min_cell)
        groups = [
            group for group, enough in zip(judged.groups, large, strict=True) if enough and group in learned.groups
        ]
        for item, one in enumerate(cases.candidates):
            if not groups or item in fit.limits.barred or one.name == learned.by:
                continue
            cell = learned.codes.astype(np.int64) * one.shape.bands + train.codes[:, item]
            counts = np.bincount(cell, minlength=len(learned) * one.shape.bands).reshape(len(learned), -1)
            inside, everyone = counts[[learned.groups.index(group) for group in groups]], counts.sum(axis=0)
            shares = (inside + 10 * inside.sum(axis=1, keepdims=True) / everyone.sum()) / (everyone + 10)
            order = shares.argsort(axis=1)
            best = auc_from_counts(
                *(np.take_along_axis(n, order, axis=1) for n in (inside, everyone - inside))
            ).argmax()
            found = auc(
                shares[best][check.codes[:, item]], judged.codes == judged.groups.index(groups[best]), check.person
            )
            keys = (one.name, one.label, bool(adopted.points[item].any()), learned.by, groups[best])
            rows.append((*keys, *found.interval(options.level).row().values()))
    schema = {"item": str, "label": str, "on_scale": bool, "by": str, "group": str}
    table = pl.DataFrame(rows, schema | dict.fromkeys(("estimate", "low", "high"), float), orient="row")
    return table.with_columns(close=pl.col("estimate") >= CLOSE_PROXY).sort(
        "estimate", descending=True, maintain_order=True
    )


def item_notes(cases: Cases, adopted: Scale, proxies: pl.DataFrame, options: BuildOptions) -> list[Note]:
    notes = []
    for item in adopted.items:
        one = cases.candidates[item]
        if one.caveat:
            code, text, rows = one.caveat
            notes.append(Note(code, text, int(rows.sum())))
    for row in proxies.filter("close").iter_rows(named=True):
        where = "is on the scale, and is" if row["on_scale"] else "is not on the scale. It is"
        text = (
            f'"{row["label"]}" {where} a close stand-in for {options.label(row["by"])}: by itself it tells '
            f'"{row["group"]}" from everyone else with an AUC of {row["estimate"]:.2f}.'
        )
        notes.append(Note("proxy", text))
    return notes

"""Items that stand in for a group."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from fairweigh.data.table import folded
from fairweigh.models.points.problem import Scale
from fairweigh.models.points.tradeoffs import GAP_CASES
from fairweigh.notes import Note
from fairweigh.stats.clusters import people_by_cell
from fairweigh.stats.roc import auc, auc_from_counts
from fairweigh.studies.build.cases import Cases
from fairweigh.studies.build.options import BuildOptions

CLOSE_PROXY = 0.70
NEAR_COPY = 0.90  # From here an item is guarded as the group column itself is.


def proxy_table(cases: Cases, options: BuildOptions) -> pl.DataFrame:
    """For each item and group column, the group that the item best tells from everyone else, and the AUC for that.

    Which group, and which answers point to it, are learned on the training sample, and judged on the validation one.
    `left_out` marks a near copy that the user has not allowed.
    """
    barred = {*group_items(cases, options), *(cases.position(name, "exclude") for name in options.exclude)}
    train, check, rows = cases.train, cases.validation, []
    for learned, judged in zip(train.groupings[1:], check.groupings[1:], strict=True):
        people = people_by_cell(judged.codes, len(judged), check.person)
        large = np.minimum(people, people.sum() - people) >= max(GAP_CASES, options.min_cell)
        groups = [
            group for group, enough in zip(judged.groups, large, strict=True) if enough and group in learned.groups
        ]
        for item, one in enumerate(cases.candidates):
            if not groups or item in barred or one.name == learned.by:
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
            guarded = _permitted(options).isdisjoint({folded(one.name), folded(str(learned.by))})
            keys = (one.name, one.label, learned.by, groups[best])
            rows.append((*keys, *found.interval(options.level).row().values(), guarded))
    schema = dict.fromkeys(("item", "label", "by", "group"), str) | dict.fromkeys(("estimate", "low", "high"), float)
    table = pl.DataFrame(rows, schema | {"left_out": bool}, orient="row")
    strength = pl.col("estimate").fill_nan(0)
    table = table.with_columns(close=strength >= CLOSE_PROXY, left_out=pl.col("left_out") & (strength >= NEAR_COPY))
    return table.sort("estimate", descending=True, maintain_order=True)


def group_items(cases: Cases, options: BuildOptions) -> list[int]:
    """The candidates that read a group column without the user's leave."""
    permitted = _permitted(options)
    guarded = {folded(name) for name in options.by} - permitted
    return [
        item
        for item, one in enumerate(cases.candidates)
        if folded(one.name) not in permitted and guarded & set(map(folded, one.columns))
    ]


def _permitted(options: BuildOptions) -> set[str]:
    return {folded(name) for name in (*options.allow, *options.include)}


def as_adopted(proxies: pl.DataFrame, cases: Cases, adopted: Scale) -> pl.DataFrame:
    """The table, saying which items are on the scale."""
    chosen = [cases.candidates[item].name for item in adopted.items]
    return proxies.with_columns(on_scale=pl.col("item").is_in(chosen))


def proxy_notes(proxies: pl.DataFrame, options: BuildOptions) -> Iterator[Note]:
    for row in proxies.filter("close").iter_rows(named=True):
        tells = f'by itself it tells "{row["group"]}" from everyone else with an AUC of {row["estimate"]:.2f}'
        if row["left_out"]:
            text = f'"{row["label"]}" was left out as a near copy of {options.label(row["by"])}: {tells}.'
            yield Note("proxy_left_out", f"{text} It may become an item only if named in allow.")
        else:
            where = "is on the scale, and is" if row["on_scale"] else "is not on the scale. It is"
            yield Note("proxy", f'"{row["label"]}" {where} a close stand-in for {options.label(row["by"])}: {tells}.')

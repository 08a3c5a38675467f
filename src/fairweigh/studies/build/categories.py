"""The new categories, and who lands in a different one than under the old tool."""

import numpy as np
import polars as pl
from scipy.special import expit

from fairweigh.data.source import levels_of
from fairweigh.models.points.categories import category_starts, design_effect
from fairweigh.models.points.problem import Scale
from fairweigh.stats.clusters import people_by_cell
from fairweigh.stats.rates import rates_by_cell
from fairweigh.studies.build.cases import Cases, Sample
from fairweigh.studies.build.fitting import old_threshold
from fairweigh.studies.build.options import BuildOptions
from fairweigh.studies.grouping import stacked

MOVES = ("down", "same", "up")
OLD_CATEGORY = "(old category)"


def categories_of(scale: Scale, cases: Cases, options: BuildOptions) -> np.ndarray:
    """Where each category after the first begins."""

    def counts(sample: Sample) -> np.ndarray:
        score = scale.score(sample.codes)
        return np.array([np.bincount(score, weight, scale.highest + 1) for weight in (None, sample.event)], float)

    both = cases.development
    residuals = both.event - expit(scale.log_odds(both.codes))
    sizes = np.bincount(_old_categories(both, cases, options)[1]) if "old_category" in cases.frame else np.ones(1)
    return category_starts(
        counts(both),
        counts(cases.validation),
        most=options.max_categories or (min(len(sizes), 12) if len(sizes) > 1 else 4),
        min_size=options.min_category * len(both.rows),
        level=options.level,
        comparisons=int(cases.problem.first_step[-1]),
        design_effect=1.0 if both.person is None else design_effect(residuals, both.person),
        shares_below=(sizes.cumsum()[:-1] / sizes.sum()).tolist() if options.match_categories else (),
    )


def category_of(scale: Scale, starts: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each case's category, counted from 0."""
    return np.searchsorted(starts, scale.score(codes), side="right")


def category_table(scale: Scale, starts: np.ndarray, samples: dict[str, Sample], level: float) -> pl.DataFrame:
    """Each category's points, size and outcome rate in each sample."""
    names = {"category": [str(number + 1) for number in range(len(starts) + 1)]}
    limits = {"from": [0, *starts.tolist()], "to": [*(starts - 1).tolist(), scale.highest]}
    parts = []
    for name, sample in samples.items():
        rates = rates_by_cell(sample.event, category_of(scale, starts, sample.codes), len(starts) + 1, sample.person)
        parts.append({"sample": name, **names, **limits, "share": rates.n / rates.n.sum(), **rates.columns(level)})
    return stacked(parts)


def change_tables(
    scale: Scale, starts: np.ndarray, sample: Sample, cases: Cases, options: BuildOptions
) -> dict[str, pl.DataFrame]:
    """`moves` crosses the old categories with the new. `shifts` has the share of each group that goes down or up.

    Where the tools have unequal numbers of categories, the steps are lowest, in between, and highest.
    """
    names, old = _old_categories(sample, cases, options)
    new, count = category_of(scale, starts, sample.codes), len(starts) + 1
    pairs = {
        "old_category": np.repeat(names, count),
        "category": np.tile(np.arange(1, count + 1).astype(str), len(names)),
    }
    rates = rates_by_cell(sample.event, old * count + new, len(names) * count, sample.person)
    tables = {"moves": pl.DataFrame(pairs | rates.columns(options.level))}
    if min(count, len(names)) < 2:
        return tables
    steps = new - old if count == len(names) else _tier(new, count) - _tier(old, len(names))
    move, parts, wholes = np.sign(steps) + 1, [], []
    divisions = [(one.by, one.groups, one.codes) for one in sample.groupings]
    for by, groups, codes in [divisions[0], (OLD_CATEGORY, names, old), *divisions[1:]]:
        keys = {"by": by, "group": pl.Series(groups, dtype=pl.String)}
        sizes = np.bincount(codes, minlength=len(groups))
        wholes.append({**keys, "n": sizes, "people": people_by_cell(codes, len(groups), sample.person)})
        for place, name in enumerate(MOVES):
            moved, person = move == place, sample.person
            shares = rates_by_cell(moved, codes, len(groups), person)
            people = people_by_cell(codes[moved], len(groups), None if person is None else person[moved])
            parts.append(
                {**keys, "move": name, "n": shares.events, "people": people, **shares.interval(options.level).columns()}
            )
    return tables | {"shifts": stacked(parts), "shift_groups": stacked(wholes)}


def _tier(category: np.ndarray, count: int) -> np.ndarray:
    return (category == count - 1).astype(int) - (category == 0)


def _old_categories(sample: Sample, cases: Cases, options: BuildOptions) -> tuple[list[str], np.ndarray]:
    """The old tool's categories, least risky first, and each case's. With none, flagged or not."""
    if "old_category" not in cases.frame:
        return ["Not flagged", "Flagged"], (np.asarray(sample.old_score) >= old_threshold(cases, options)).astype(int)
    column = cases.frame["old_category"]
    means = cases.frame.group_by("old_category").agg(pl.col("old_score").mean()).sort("old_score", "old_category")
    seen = means["old_category"].cast(pl.String).to_list()
    names = [name for name in levels_of(column) if name in seen] if cases.old else seen
    return names, column[sample.rows].cast(pl.String).cast(pl.Enum(names)).to_physical().to_numpy().astype(int)

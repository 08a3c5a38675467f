"""How alike the groups are, before and after each adjustment, and how much rests on a few people."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from fairweigh.data.design import Design, columns_in
from fairweigh.stats.balance import effective_size, largest_gap, pooled_sd, weighted_quantiles
from fairweigh.stats.intervals import critical_z
from fairweigh.stats.weighting import Floats, Mask
from fairweigh.studies.grouping import stacked
from fairweigh.studies.program.bins import Bins, round_edges
from fairweigh.studies.program.evaluation import Evaluation
from fairweigh.studies.program.overlap import beyond_range
from fairweigh.studies.program.sample import Sample, is_yes_no

MOST_CORRELATED = 40
REUSE = {0: "never", 1: "1", 2: "2", 3: "3 to 4", 5: "5 to 9", 10: "10 to 19", 20: "20 to 49", 50: "50 or more"}


@np.errstate(divide="ignore", invalid="ignore")
def diagnostics(evaluation: Evaluation) -> dict[str, pl.DataFrame]:
    sample = evaluation.sample
    design, matrix = sample.columns(
        list(dict.fromkeys([*sample.options.terms, *sample.options.describe])), every_level=True
    )
    balance: list[dict[str, Any]] = []
    quantiles: list[dict[str, Any]] = []
    for keys, values in zip(_column_keys(design, sample), matrix.T, strict=True):
        _compare_column(evaluation, keys, values, balance, quantiles)
    chance = Bins.between(sample.chance, round_edges(sample.chance))
    tables = {
        "distributions": stacked(_distributions(sample, design)),
        "balance": pl.DataFrame(balance, schema_overrides={"level": pl.String}, infer_schema_length=None),
        "quantiles": stacked(quantiles),
        "correlations": pl.DataFrame(list(_correlations(sample, design, matrix))),
        "overlap": stacked(chance.counted(sample, sample.arms)),
        "coverage": stacked(_coverage(evaluation)),
        "distances": stacked(_distances(evaluation)),
        "reuse": stacked(_reuse(evaluation)),
        "weights": pl.DataFrame(list(_weights(evaluation))),
    }
    return {name: table for name, table in tables.items() if table.height}


def _column_keys(design: Design, sample: Sample) -> Iterator[dict[str, Any]]:
    for name, source in zip(design.names, design.sources, strict=True):
        level = name.removeprefix(f"{source}=") if source in design.levels else None
        yield {"term": name, "predictor": source, "level": level, "adjusted_for": source in sample.options.terms}


def _distributions(sample: Sample, design: Design) -> Iterator[dict[str, Any]]:
    for column in columns_in(design.terms):
        bins = Bins.of(sample.frame[column])
        for part, (joined, rows) in zip(
            bins.counted(sample, sample.arms), zip((True, False), sample.arms.values(), strict=True), strict=True
        ):
            totals = np.bincount(bins.codes[rows], sample.outcome[rows], minlength=len(bins.names))
            known = (part["n"] > 0) & (joined or not sample.options.pilot)
            yield {"predictor": column, **part, "outcome": np.where(known, totals / part["n"].clip(min=1), np.nan)}


def _compare_column(
    evaluation: Evaluation, keys: dict[str, Any], values: Floats, balance: list[dict], quantiles: list[dict]
) -> None:
    """Add one column's rows to the balance and quantile tables, which share its sort."""
    sample = evaluation.sample
    yes_no, known = is_yes_no(values), ~np.isnan(values)  # Only a column that is just described can have blanks.
    order = slice(None) if yes_no else np.argsort(values)[: known.sum()]
    values, joined = values[order], sample.joined[order]
    if joined.all() or not joined.any():
        return
    sd = pooled_sd(values[joined, None], values[~joined, None])[0]
    holders = np.zeros(len(sample), bool)
    holders[order] = values != 0
    # A mean rests on the people whose value is not zero, however many others there are.
    fewest = min(filter(None, (sample.people(holders & arm) for arm in sample.arms.values())), default=0)
    steps = min(20, sample.fewest // max(sample.options.min_cell, 1))
    shares = np.arange(1, steps) / steps
    for method, weights in evaluation.weights.items():
        ordered = weights[order]
        first, second = ordered * joined, ordered * ~joined
        means = [side @ values / side.sum() for side in (first, second)]
        gap = abs(means[0] - means[1]) if yes_no else largest_gap(values, first, second)
        difference = (means[0] - means[1]) / sd if np.ptp(values) > 0 else 0.0
        level = {"level": keys["level"] or "1"} if yes_no and ":" not in keys["predictor"] else {}
        figures = {"mean_joined": means[0], "mean_others": means[1], "sd": sd, "difference": difference, "ks": gap}
        balance.append({**keys, **level, "method": method, **figures, "fewest": fewest})
        if not yes_no and len(shares):
            both = {
                "joined": weighted_quantiles(values, first, shares),
                "others": weighted_quantiles(values, second, shares),
            }
            quantiles.append({"term": keys["term"], "method": method, "share": shares, **both})


def _correlations(sample: Sample, design: Design, matrix: Floats) -> Iterator[dict[str, Any]]:
    """Pearson's correlations within each arm, with Fisher's intervals. Numbers come before categories."""
    complete = np.flatnonzero(~np.isnan(matrix).any(axis=0))
    sources, names = design.sources, design.names
    places = sorted(complete, key=lambda place: sources[place] != names[place])[:MOST_CORRELATED]
    for joined, (arm, rows) in zip((True, False), sample.arms.items(), strict=True):
        columns = {names[place]: matrix[:, place] for place in places}
        if joined or not sample.options.pilot:
            columns[sample.options.outcome] = sample.outcome
        if len(columns) < 2 or rows.sum() < 2:
            continue
        found, people = np.asarray(np.corrcoef([values[rows] for values in columns.values()])), sample.people(rows)
        reach = critical_z(sample.options.level) / np.sqrt(people - 3) if people > 3 else np.nan
        low, high = np.tanh(np.arctanh(found) - reach), np.tanh(np.arctanh(found) + reach)
        for (i, first), (j, second) in combinations(enumerate(columns), 2):
            yield {
                "arm": arm,
                "first": first,
                "second": second,
                "estimate": found[i, j],
                "low": low[i, j],
                "high": high[i, j],
            }


def _among(sample: Sample, rows: Mask) -> dict[str, Mask]:
    return {arm: members & rows for arm, members in sample.arms.items() if (members & rows).any()}


def _coverage(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    """Of the people who need a counterpart, how many were matched, and how many lie within the other group's range."""
    sample = evaluation.sample
    checks = {
        "match": (~evaluation.matching.matched, ["matched", "unmatched"]),
        "range": (beyond_range(sample), ["inside", "beyond"]),
    }
    for check, (fails, names) in checks.items():
        for part in Bins(fails.astype(np.int64), names).counted(sample, _among(sample, sample.borrowers)):
            yield {"check": check, **part}


def _distances(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    matching, sample = evaluation.matching, evaluation.sample
    if matching.matched.any():
        bins = Bins.between(matching.distance, round_edges(matching.distance[matching.matched]))
        yield from bins.counted(sample, _among(sample, matching.matched))


def _reuse(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    sample, names = evaluation.sample, list(REUSE.values())
    bins = Bins(np.searchsorted(list(REUSE), evaluation.matching.uses(0), side="right") - 1, names)
    return bins.counted(sample, _among(sample, np.any([leg.donors for leg in sample.legs], axis=0)))


def _weights(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    sample = evaluation.sample
    for method, weights in evaluation.weights.items():
        for arm, rows in _among(sample, np.any([leg.donors for leg in sample.legs], axis=0)).items():
            own = weights[rows]
            figures = {"n": len(own), "effective_n": effective_size(own), "largest_share": own.max() / own.sum()}
            yield {"method": method, "arm": arm, **figures}

"""Comparisons between groups, and one verdict on each that allows for how many there are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtr

from fairweigh.data.design import Design
from fairweigh.data.source import MISSING
from fairweigh.stats.calibration import quantile_bins
from fairweigh.stats.clusters import people_by_cell
from fairweigh.stats.intervals import holm, normal_interval, two_sided_p, wald_test
from fairweigh.stats.logistic import fit_logistic
from fairweigh.stats.rates import Rates
from fairweigh.stats.roc import Tally
from fairweigh.stats.stratified import stratified_gap
from fairweigh.studies.grouping import Grouping
from fairweigh.studies.validate.discrimination import GroupAucs
from fairweigh.studies.validate.sample import Pair

FEWEST = 10  # People with the outcome, and without, that a group needs before its tests can be trusted.
MOST_FOR_ALL_PAIRS = 12  # With more groups, AUCs are compared with the reference only.
MOST_STRATA = 200


@dataclass(frozen=True)
class Contrast:
    """One `by` column's groups against their reference. `classes` counts people without and with the outcome."""

    pair: Pair
    grouping: Grouping
    reference: int
    classes: np.ndarray
    level: float

    @classmethod
    def of(cls, pair: Pair, grouping: Grouping, references: Sequence[str], level: float) -> "Contrast":
        named = [str(group).casefold() in map(str.casefold, references) for group in grouping.groups]
        sizes = np.bincount(grouping.codes)
        reference = max(range(len(grouping)), key=lambda g: (named[g], grouping.groups[g] != MISSING, sizes[g]))
        classes = people_by_cell(2 * grouping.codes + pair.event, 2 * len(grouping), pair.cases.person)
        return cls(pair, grouping, reference, classes.reshape(-1, 2), level)

    @property
    def others(self) -> list[int]:
        return [group for group in range(len(self.grouping)) if group != self.reference]

    def testable(self, *groups: int) -> bool:
        return self.fewest(*groups) >= FEWEST

    def keys(self, group: int, reference: int | None = None) -> dict[str, Any]:
        names = self.grouping.groups
        against = names[self.reference if reference is None else reference]
        return {**self.pair.keys, "by": self.grouping.by, "group": names[group], "reference": against}

    def fewest(self, *groups: int) -> int:
        """The people in the smallest class of these groups."""
        return int(self.classes[list(groups)].min())


def auc_gaps(contrast: Contrast, aucs: GroupAucs) -> Iterator[dict[str, Any]]:
    """DeLong's unpaired test, on Welch's degrees of freedom as pROC has it."""
    twos = [(group, contrast.reference) for group in contrast.others]
    if len(contrast.grouping) <= MOST_FOR_ALL_PAIRS:
        twos += combinations(sorted(contrast.others, key=lambda group: contrast.classes[group].tolist()), 2)
    for a, b in twos:
        first, second, v = aucs.rows[a], aucs.rows[b], aucs.covariance
        gap, se, p = first["estimate"] - second["estimate"], np.nan, np.nan
        if first["se"] > 0 and second["se"] > 0:
            se = np.sqrt(max(v[a, a] + v[b, b] - 2 * v[a, b], 0)) or np.nan
            freedom = (v[a, a] + v[b, b]) ** 2 / (
                v[a, a] ** 2 / (first["people"] - 1) + v[b, b] ** 2 / (second["people"] - 1)
            )
            p = 2 * stdtr(freedom, -abs(gap / se)) if contrast.testable(a, b) else np.nan
        yield {
            **contrast.keys(a, b),
            **normal_interval(gap, se, level=contrast.level, within=(-1, 1)).row(),
            "z": gap / se,
            "fewest": contrast.fewest(a, b),
            "p": p,
        }


def auc_test(contrast: Contrast, aucs: GroupAucs) -> Iterator[dict[str, Any]]:
    """Whether the AUC is the same in all the groups that are large enough to test."""
    groups = [group for group in range(len(contrast.grouping)) if contrast.testable(group)]
    if len(groups) > 1:
        differences = np.diff(np.eye(len(contrast.grouping))[groups], axis=0)
        estimates = np.nan_to_num([row["estimate"] for row in aucs.rows])
        statistic, freedom, p = wald_test(differences @ estimates, differences @ aucs.covariance @ differences.T)
        yield {
            **contrast.pair.keys,
            "by": contrast.grouping.by,
            "groups": len(groups),
            "chi_square": statistic,
            "df": freedom,
            "p": p,
        }


def error_gaps(contrast: Contrast, threshold: float, rates: Mapping[str, Rates]) -> Iterator[dict[str, Any]]:
    for metric, one in rates.items():
        for group in contrast.others:
            both = [group, contrast.reference]
            gap, p = one.gap(group, contrast.reference, contrast.level)
            # The z test needs a few cases expected on each side of the rate, in each group.
            pooled = one.events[both].sum() / max(one.n[both].sum(), 1)
            trusted = one.people[both].min() >= FEWEST and one.effective_n[both].min() * min(pooled, 1 - pooled) >= 3
            yield {
                **contrast.keys(group),
                "threshold": threshold,
                "metric": metric,
                **gap.row(),
                "p": float(p) if trusted else np.nan,
                "fewest": int(one.people[both].min()),
            }


def equal_score_gaps(contrast: Contrast, counts: Tally) -> Iterator[dict[str, Any]]:
    """The gap in the outcome's rate between people with the same score, whatever shape the score's effect has."""
    pair, codes = contrast.pair, contrast.grouping.codes
    strata = (
        counts.rank
        if len(counts.scores) <= MOST_STRATA
        else quantile_bins(pair.risk, int(np.clip(len(codes) / 25, 5, MOST_STRATA)))
    )
    for group in contrast.others:
        rows = np.flatnonzero((codes == group) | (codes == contrast.reference))
        gap, p = stratified_gap(
            pair.event[rows], codes[rows] == group, strata[rows], pair.cases.people(rows), level=contrast.level
        )
        fewest = contrast.fewest(group, contrast.reference)
        yield {**contrast.keys(group), **gap.row(), "p": p if fewest >= FEWEST else np.nan, "fewest": fewest}


def three_step_models(contrast: Contrast) -> Iterator[dict[str, Any]]:
    """Each group with the reference: the score alone, then with the group, then with their product."""
    pair, cases = contrast.pair, contrast.pair.cases
    adjusters = list(cases.part("adjust").values())
    columns = {"score": pair.sign * pair.risk, "code": contrast.grouping.codes, "event": pair.event}
    frame = pl.DataFrame(columns).with_columns(adjusters)
    if cases.person is None:  # Equal rows collapse to a count.
        frame = frame.group_by(pl.all(), maintain_order=True).len("weight")
    else:
        frame = frame.with_columns(person=cases.person, weight=1)
    for group in contrast.others:
        rows = frame.filter(pl.col("code").is_in([group, contrast.reference])).drop_nulls()
        if rows.is_empty():
            continue
        rows = rows.with_columns(group=(pl.col("code") == group).cast(pl.Float64))
        for step, terms in enumerate((["score"], ["score", "group"], ["score", "group", "score:group"]), start=1):
            design = Design.learn(rows, terms)
            names, x = design.names, design.matrix(rows)
            if adjusters:
                plain_names = {
                    one.name: f"adjusted for {one.name.removeprefix('adjust/').replace(':', ' ')}" for one in adjusters
                }
                further = Design.learn(renamed := rows.rename(plain_names), list(plain_names.values()))
                names, x = names + further.names, np.hstack([x, further.matrix(renamed)])
            person = rows["person"].to_numpy() if cases.person is not None else None
            fit = fit_logistic(x, rows["event"].to_numpy(), weights=rows["weight"].to_numpy(), person=person)
            estimate = np.where(fit.se > 0, fit.coefficients, np.nan)
            yield {
                **contrast.keys(group),
                "step": step,
                "term": ["intercept", *names],
                "n": rows["weight"].sum(),
                **normal_interval(estimate, fit.se, level=contrast.level).columns(),
                "se": fit.se,
                "odds_ratio": np.exp(np.minimum(estimate, 700)),
                "p": two_sided_p(estimate / fit.se),
            }


def with_verdicts(
    families: Mapping[str, pl.DataFrame], level: float, margin: float, min_cell: int
) -> dict[str, pl.DataFrame]:
    """Adjust all the tables' p-values as one family, and say what each comparison shows.

    "similar" needs the whole interval within the margin. "too few" means that a gap that matters is not ruled out.
    `summary` is what may be said even of a masked row, as a large group's is when it covers for a small one.
    """
    adjusted = holm(np.concatenate([table["p"].to_numpy() for table in families.values()]))
    pieces = np.split(adjusted, np.cumsum([table.height for table in families.values()])[:-1])
    verdict = (
        pl.when(pl.col("fewest") < FEWEST)
        .then(pl.lit("too few"))
        .when(pl.col("p_adjusted").fill_nan(None) < 1 - level)
        .then(pl.lit("differs"))
        .when((pl.col("low").fill_nan(None) >= -margin) & (pl.col("high").fill_nan(None) <= margin))
        .then(pl.lit("similar"))
        .otherwise(pl.lit("too few"))
    )
    summary = (
        pl.when(pl.col("fewest") < max(FEWEST, min_cell))
        .then(pl.lit("untested"))
        .when(verdict != "differs")
        .then(verdict)
        .when(pl.col("estimate") > 0)
        .then(pl.lit("higher"))
        .otherwise(pl.lit("lower"))
    )
    return {
        name: table.with_columns(p_adjusted=piece).with_columns(verdict=verdict, summary=summary).drop("fewest")
        for (name, table), piece in zip(families.items(), pieces, strict=True)
    }

"""How well each score ranks: AUCs, their comparisons, and ROC curves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from fairweigh.stats.bootstrap import auc_draws
from fairweigh.stats.clusters import count_people, covariance_by_cell, sum_by_person
from fairweigh.stats.intervals import bias_corrected_interval, holm, normal_interval, two_sided_p, wald_test
from fairweigh.stats.roc import Tally, auc, auc_wording, paired_difference, roc_curve
from fairweigh.studies.grouping import Grouping, stacked
from fairweigh.studies.validate.options import ValidateOptions
from fairweigh.studies.validate.sample import Pair


@dataclass(frozen=True)
class GroupAucs:
    """One grouping's rows of the `auc` table, and the covariance of their estimates."""

    rows: list[dict[str, Any]]
    covariance: np.ndarray


def group_aucs(pair: Pair, grouping: Grouping, options: ValidateOptions) -> GroupAucs:
    influence = np.zeros(len(pair.risk))

    def measure(group: str | None, rows: np.ndarray) -> dict[str, Any]:
        risk, event, person = pair.risk[rows], pair.event[rows], pair.cases.people(rows)
        area = auc(risk, event, person)
        influence[rows] = np.nan_to_num(area.influence)
        limits = {"delong": area.interval(options.level)}
        # Each group starts from the seed itself, so that its draws do not depend on its name or on the others.
        rng = np.random.default_rng(options.seed)
        draws = (
            auc_draws(risk, event, person, options.resamples, rng) if options.resamples and area.se > 0 else np.empty(0)
        )
        limits["bootstrap"] = bias_corrected_interval(area.estimate, draws, level=options.level)
        return {
            **pair.keys,
            "by": grouping.by,
            "group": group,
            "n": len(rows),
            "people": count_people(person, np.ones(len(rows), bool)),
            "events": int(event.sum()),
            **limits[options.interval].row(),
            "se": area.se,
            "interval": options.interval,
            **{f"{name}_{end}": one.row()[end] for name, one in limits.items() for end in ("low", "high")},
            "wording": None if np.isnan(area.estimate) else auc_wording(area.estimate),
        }

    rows = [measure(*member) for member in grouping.members()]
    return GroupAucs(rows, covariance_by_cell(influence, grouping.codes, len(grouping), pair.cases.person))


def cross_validated_auc(pair: Pair, folds: Grouping, level: float) -> dict[str, Any]:
    """The mean of the folds' AUCs, with the variance of LeDell, Petersen and van der Laan (2015)."""
    areas = [auc(pair.risk[rows], pair.event[rows], pair.cases.people(rows)) for _, rows in folds.members()]
    estimates = [area.estimate for area in areas]
    se = np.linalg.norm([area.se for area in areas]) / len(areas)
    mean = normal_interval(np.mean(estimates), se, level=level, within=(0, 1))
    return {
        **pair.keys,
        "n": len(pair.risk),
        "folds": len(areas),
        **mean.row(),
        "least": np.min(estimates),
        "most": np.max(estimates),
    }


def compare_scores(pairs: Sequence[Pair], level: float) -> dict[str, pl.DataFrame]:
    """DeLong's paired tests of the scores that share an outcome: each two, and all at once."""
    by_outcome = {pair.outcome: [other for other in pairs if other.outcome == pair.outcome] for pair in pairs}
    twos, overall = [], []
    for outcome, rivals in by_outcome.items():
        if len(rivals) < 2:
            continue
        person, keys = rivals[0].cases.person, {"outcome": outcome, "n": len(rivals[0].risk)}
        areas = {pair.score: auc(pair.risk, pair.event, person) for pair in rivals}
        for first, second in combinations(areas, 2):
            gap, se = paired_difference(areas[first], areas[second], person)
            limits = normal_interval(gap, se, level=level, within=(-1, 1)).row()
            twos.append(
                {**keys, "first": first, "second": second, **limits, "z": gap / se, "p": float(two_sided_p(gap / se))}
            )
        base, *others = areas.values()
        influence = sum_by_person(np.column_stack([area.influence - base.influence for area in others]), person)
        test = wald_test(np.array([area.estimate - base.estimate for area in others]), influence.T @ influence)
        overall.append(keys | dict(zip(("chi_square", "df", "p"), test, strict=True)))
    if not twos:
        return {}
    table = stacked(twos)
    return {"score_comparisons": table.with_columns(p_adjusted=holm(table["p"])), "score_tests": stacked(overall)}


def roc_points(pair: Pair, counts: Tally, starts: np.ndarray | None = None) -> Iterator[dict[str, Any]]:
    """The curve from its corner at (0, 0), with a vertex at each distinct score, or only at `starts`."""
    threshold, fpr, tpr = roc_curve(counts)
    keep = slice(None) if starts is None else len(threshold) - 1 - starts[::-1]
    yield {**pair.keys, "threshold": np.nan, "fpr": 0.0, "tpr": 0.0}
    yield {**pair.keys, "threshold": pair.sign * threshold[keep], "fpr": fpr[keep], "tpr": tpr[keep]}

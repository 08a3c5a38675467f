"""Normal effects against the discrete mixture, on cases that neither was fitted to."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from fairweigh.models.probit.risks import Risks
from fairweigh.stats.calibration import mean_interval
from fairweigh.stats.intervals import normal_interval
from fairweigh.stats.roc import auc, paired_difference
from fairweigh.studies.grouping import stacked
from fairweigh.studies.individual.cells import Holdout

SHARES = np.arange(1, 50) / 50


def comparison_tables(holdout: Holdout, risks: Mapping[str, Risks], threshold: float) -> dict[str, pl.DataFrame]:
    """`comparison` and `comparison_quantiles`, from each distribution's risks as known on the case's date."""
    counts = {"n": len(holdout.events), "people": len(np.unique(holdout.person))}
    summaries = {name: _summaries(one, holdout.level) for name, one in risks.items()}
    # With few cases, a quantile near either end would be one case's own value.
    shares = SHARES[np.minimum(SHARES, 1 - SHARES) * counts["n"] >= 11] if counts["n"] >= 50 else np.array([0.5])
    return {
        "comparison": stacked({**row, **counts} for row in _measures(holdout, risks, threshold)),
        "comparison_quantiles": stacked(
            {
                "summary": key,
                "share": shares,
                **{name: np.quantile(summaries[name][key], shares) for name in risks},
                **counts,
            }
            for key in summaries["normal"]
        ),
    }


def _summaries(risks: Risks, level: float) -> dict[str, np.ndarray]:
    limits = risks.interval(level)
    return {"median": risks.quantile(0.5), "low": limits.low, "high": limits.high, "length": limits.high - limits.low}


def _measures(holdout: Holdout, risks: Mapping[str, Risks], threshold: float) -> Iterator[dict[str, object]]:
    """Each measure for each distribution, and its `difference`: the mixture's less the normal's, paired by person."""
    events, person, level = holdout.events, holdout.person, holdout.level

    def by_case(one: Risks) -> dict[str, np.ndarray]:
        limits = one.interval(level)
        return {
            "log_loss": -np.log(np.maximum(np.where(events, one.mean, 1 - one.mean), 1e-12)),
            "brier": (one.mean - events) ** 2,
            "length": limits.high - limits.low,
            "clear": ((limits.high < threshold) | (limits.low > threshold)).astype(float),
        }

    normal, mixture = by_case(risks["normal"]), by_case(risks["mixture"])
    for metric in normal:
        values = {"normal": normal[metric], "mixture": mixture[metric], "difference": mixture[metric] - normal[metric]}
        for name, column in values.items():
            row = mean_interval(column, person, level=level).row()
            if name != "difference":
                row["low"] = max(row["low"], 0)
            yield {"metric": metric, "effects": name, **row}
    areas = {name: auc(risks[name].mean, events, person) for name in ("normal", "mixture")}
    for name, area in areas.items():
        yield {"metric": "auc", "effects": name, **area.interval(level).row()}
    gap = normal_interval(*paired_difference(areas["mixture"], areas["normal"], person), level=level)
    yield {"metric": "auc", "effects": "difference", **gap.row()}

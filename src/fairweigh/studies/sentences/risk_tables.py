"""Stage two's tables: how well the irrelevant factors predict a flag, and which of them do."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import pdtr, pdtrc

from fairweigh.stats.intervals import holm, normal_interval, two_sided_p, wilson_interval
from fairweigh.stats.logistic import fit_logistic
from fairweigh.stats.pooling import pooled_rates
from fairweigh.stats.rates import rates_by_cell
from fairweigh.stats.roc import auc, roc_curve, tally
from fairweigh.studies.grouping import Grouping, stacked
from fairweigh.studies.sentences.options import SentencesOptions
from fairweigh.studies.sentences.stage_two import Instrument, StageTwo

RIDGE = 1 / 2.5**2  # A normal prior with SD 2.5, so that a category with no flags among the test rows has an interval.
MOST_REFITTED = 400
FEWEST_TO_POOL = 8  # Groups.
ROC_POINTS = 41
AVERAGE = "average"


def auc_table(fits: Sequence[StageTwo], test: np.ndarray, level: float) -> pl.DataFrame:
    """The AUC at each alpha, and for the test rows the AUC of shuffled flags and the p-value against it."""
    rows = []
    for fit in sorted(fits, key=lambda fit: fit.flags.alpha):
        for sample, part in (("train", ~test), ("test", test)):
            flagged = fit.flags.flagged[part]
            area = auc(fit.risk[part], flagged)
            row = {"alpha": fit.flags.alpha, "sample": sample, "n": len(flagged), "share": flagged.mean()}
            row |= area.interval(level).row()
            if sample == "test":
                low, high = np.quantile(fit.shuffled, [(1 - level) / 2, (1 + level) / 2])
                as_high = np.count_nonzero(fit.shuffled >= area.estimate - 1e-12)
                p = (1 + as_high) / (1 + len(fit.shuffled)) if np.isfinite(area.estimate) else np.nan
                row |= {"baseline": fit.shuffled.mean(), "baseline_low": low, "baseline_high": high, "p": p}
            rows.append(row)
    return stacked(rows)


def roc_table(fit: StageTwo, test: np.ndarray) -> pl.DataFrame:
    """The test ROC curve on a grid, so that no point stands for one person."""
    _, false, true = roc_curve(tally(fit.risk[test], fit.flags.flagged[test]))
    grid = np.linspace(0, 1, ROC_POINTS)
    heights = np.interp(grid, [0, *false], [0, *true])
    return pl.DataFrame({"sample": "test", "fpr": grid, "tpr": np.where(grid > 0, heights, 0)})


def groups_table(fit: StageTwo, test: np.ndarray, level: float) -> pl.DataFrame:
    """The share of test rows flagged in each risk group. The cuts between groups come from the training rows."""
    instrument, risk = fit.instrument, fit.risk[test]
    group, names = instrument.group(risk), instrument.groups
    rates = rates_by_cell(fit.flags.flagged[test], group, len(names))
    return pl.DataFrame(
        {
            "sample": "test",
            "risk_group": names,
            "risk_from": [0.0, *instrument.cuts],
            "risk_to": [*instrument.cuts, 1.0],
            "n": rates.n,
            "flagged": rates.events,
            "predicted": np.bincount(group, risk, len(names)) / np.where(rates.n, rates.n, np.nan),
            **rates.interval(level).columns(),
        }
    )


def coefficients_table(fit: StageTwo, x: sparse.csr_array, test: np.ndarray, options: SentencesOptions) -> pl.DataFrame:
    """Every term's lasso weight. A lasso gives no interval, so the chosen terms are fitted afresh to the test rows."""
    terms, weights = fit.instrument.terms, np.array(fit.instrument.coefficients)
    chosen, flagged = np.flatnonzero(weights), fit.flags.flagged[test]
    contrasts, (refitted, se) = _contrasts(fit.instrument), np.full((2, len(weights)), np.nan)
    if 0 < len(chosen) <= MOST_REFITTED and 0 < flagged.sum() < len(flagged):
        columns, contrast = x[np.flatnonzero(test)][:, chosen].toarray(), contrasts[np.ix_(chosen, chosen)]
        again = fit_logistic(columns, flagged, offset=None if fit.offset is None else fit.offset[test], ridge=RIDGE)
        errors = np.sqrt(np.diag(contrast @ again.covariance[1:, 1:] @ contrast.T))
        enough = np.count_nonzero(columns, axis=0) >= max(options.min_cell, 1)
        refitted[chosen], se[chosen] = np.where(enough, [contrast @ again.coefficients[1:], errors], np.nan)
    limits = normal_interval(refitted, se, level=options.level)
    rows = []
    for parts in terms.parts:
        described = [f"{options.label(column)}: {'each 1 more' if level is None else level}" for column, level in parts]
        (column, level), *others = parts
        rows.append(
            (
                ":".join(column if level is None else f"{column}={level}" for column, level in parts),
                ":".join(column for column, _ in parts),
                None if others else level,
                " together with ".join(described),
                None if others or level is None else terms.reference(column) or AVERAGE,
            )
        )
    schema = dict.fromkeys(("term", "by", "group", "label", "reference"), pl.String)
    return pl.DataFrame(rows, schema=schema, orient="row").with_columns(
        coefficient=weights,
        odds_ratio=np.exp(contrasts @ weights),
        **{name: np.exp(values) for name, values in limits.columns().items()},
        influence=np.abs(contrasts @ weights) * np.sqrt(np.maximum((x * x).mean(axis=0) - x.mean(axis=0) ** 2, 0)),
    )


def _contrasts(instrument: Instrument) -> np.ndarray:
    """From weights to log odds ratios. A factor with no reference category is measured against its own average."""
    terms = instrument.terms
    factors = np.array([parts[0][0] for parts in terms.parts], str)
    centered = np.array(
        [len(p) == 1 and p[0][1] is not None and not terms.reference(p[0][0]) for p in terms.parts], bool
    )
    return np.eye(len(factors)) - (np.equal.outer(factors, factors) & np.outer(centered, centered)) * instrument.means


def rates_table(fit: StageTwo, groupings: Sequence[Grouping], options: SentencesOptions) -> pl.DataFrame:
    """Each group's share flagged over all rows, beside the share that its mix of cases leads one to expect."""
    flagged, level = fit.flags.flagged, options.level
    chance = fit.flags.chance * flagged.sum() / (fit.flags.chance.sum() or np.nan)
    parts = []
    for grouping in groupings:
        rates = rates_by_cell(flagged, grouping.codes, len(grouping))
        expected, variance = (np.bincount(grouping.codes, part) for part in (chance, chance * (1 - chance)))
        gap = rates.events - expected
        z = np.maximum(np.abs(gap) - 0.5, 0) / np.sqrt(np.where(variance > 0, variance, np.nan))
        # A normal tail is far too thin for a count whose mean is small, so those groups get a Poisson tail.
        p = np.where(expected < 25, _poisson_p(rates.events, expected), two_sided_p(z))
        columns = {**grouping.keys(), "label": grouping.by and options.label(grouping.by), "n": rates.n}
        columns |= {"flagged": rates.events, **wilson_interval(rates.events, rates.n, level=level).columns()}
        columns |= {"expected": expected / rates.n, "p": holm(p) if grouping.by else np.nan}
        pooled = np.full((3, len(grouping)), np.nan)
        if len(grouping) >= FEWEST_TO_POOL and 0 < flagged.sum() < len(flagged):
            pooled[:] = list(pooled_rates(rates.events, rates.n, level=level).columns().values())
        parts.append(columns | dict(zip(("pooled", "pooled_low", "pooled_high"), pooled, strict=True)))
    return stacked(parts)


def _poisson_p(count: np.ndarray, mean: np.ndarray) -> np.ndarray:
    at_least = np.where(count > 0, pdtrc(np.maximum(count - 1, 0), mean), 1)
    return np.minimum(2 * np.minimum(pdtr(count, mean), at_least), 1)

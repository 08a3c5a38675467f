"""Draws of the two forests, and what they say about any row. Only trees are kept, never a value per draw and row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import logsumexp, ndtr, ndtri

from fairweigh.errors import InputError
from fairweigh.models.archive import Arrays
from fairweigh.models.hbart.chain import Draws, Patterns, Trees
from fairweigh.models.hbart.kernels import LEAF, MAX_NODES, add_trees, aligned, scratch_for
from fairweigh.models.hbart.rules import Predictor, Rules, padded, sorted_patterns
from fairweigh.models.hbart.tiles import TILE
from fairweigh.stats import mcmc

BLOCK_CELLS = 1 << 20  # Draws times rows held at once.
TRACES = ("mean", "sd")


def collapse(rules: Rules, codes: np.ndarray, outcome: np.ndarray) -> Patterns:
    """The data as the sampler takes it. Rows with the same codes need only a count, a mean and a spread."""
    if not len(rules):
        raise InputError("Every predictor is constant, so there is nothing to split on. Add one that varies.")
    if len(outcome) < 2 or not np.ptp(outcome):
        raise InputError("The outcome has only one value, so there is nothing to model.")
    distinct, which = sorted_patterns(codes)
    order = np.argsort(outcome)  # Sums then round the same way in any row order.
    which, outcome = which[order], outcome[order]
    center, scale = float(outcome.mean()), float(outcome.std())
    standard, count = (outcome - center) / scale, np.bincount(which)
    mean = np.bincount(which, standard) / count
    within = np.bincount(which, (standard - mean[which]) ** 2) / count
    return Patterns(rules, rules.rows(distinct), count, mean, within, center, scale, float(np.ptp(standard)))


@dataclass(frozen=True)
class Posterior:
    """The kept draws of all chains. `traces` is chains by draws by TRACES, on the outcome's scale."""

    rules: Rules
    center: float
    scale: float
    mean: Trees
    variance: Trees
    traces: np.ndarray

    @classmethod
    def from_chains(cls, rules: Rules, chains: Sequence[Draws]) -> Self:
        """From chains that were run on the same rows."""
        center, scale = chains[0].center, chains[0].scale
        traces = np.array([chain.traces for chain in chains]) * scale + [center, 0]
        mean, variance = Trees.joined([one.mean for one in chains]), Trees.joined([one.variance for one in chains])
        return cls(rules, center, scale, mean, variance, traces)

    @property
    def draws(self) -> int:
        return self.traces[..., 0].size

    def moments(self, codes: np.ndarray) -> np.ndarray:
        """For each row: the posterior mean of f(x), the posterior mean of s(x), and the posterior SD of f(x)."""
        distinct, which = sorted_patterns(codes)
        return self.summarize(distinct, lambda f, s, _: np.column_stack([f.mean(1), s.mean(1), f.std(1)]))[which]

    def quantiles(self, codes: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Rows by `shares`: quantiles of a new outcome, whose distribution is a mixture of the draws' normals."""
        distinct, which = sorted_patterns(codes)
        return self.summarize(distinct, lambda f, s, _: np.column_stack([_quantile(f, s, p) for p in shares]))[which]

    def log_density(self, codes: np.ndarray, outcome: np.ndarray) -> np.ndarray:
        """The log of the predictive density at each row's outcome."""

        def density(f: np.ndarray, s: np.ndarray, rows: slice) -> np.ndarray:
            return logsumexp(-(((outcome[rows, None] - f) / s) ** 2) / 2 - np.log(s), axis=1)

        return self.summarize(codes, density) - np.log(self.draws * np.sqrt(2 * np.pi))

    def summarize(
        self, codes: np.ndarray, summary: Callable[[np.ndarray, np.ndarray, slice], np.ndarray]
    ) -> np.ndarray:
        """`summary(f, s, rows)` of each block of rows, stacked. `f` and `s` are the block's rows by draws."""
        step, parts = min(max(BLOCK_CELLS // self.draws // TILE, 1), 32) * TILE, []
        for start in range(0, len(codes), step):
            block = codes[start : start + step]
            rows, work, fits = self.rules.rows(block), scratch_for(padded(len(block))), []
            for trees in (self.mean, self.variance):
                fit = aligned(self.draws * padded(len(block))).reshape(self.draws, -1)
                add_trees(trees.splits, trees.values, rows, work, fit)
                fits.append(np.ascontiguousarray(fit[:, : len(block)].T, np.float64))
            f, s = self.center + self.scale * fits[0], self.scale * np.exp(fits[1] / 2)
            parts.append(summary(f, s, slice(start, start + step)))
        return np.concatenate(parts)

    def importance(self) -> pl.DataFrame:
        """Each predictor's share of the splits in the `mean` trees and in the `variance` trees."""
        shares = {}
        for name, trees in (("mean", self.mean), ("variance", self.variance)):
            columns = self.rules.columns[trees.splits[trees.splits != LEAF]]
            shares[name] = np.bincount(columns, minlength=len(self.rules.predictors)) / (len(columns) or np.nan)
        return pl.DataFrame({"predictor": [one.name for one in self.rules.predictors], **shares}, nan_to_null=True)

    def trace_table(self) -> pl.DataFrame:
        """For each `chain` and `draw`, f(x) and s(x) averaged over the training rows, as `mean` and `sd`."""
        chain, draw = np.indices(self.traces.shape[:2]).reshape(2, -1) + 1
        return pl.DataFrame(
            {"chain": chain, "draw": draw, **dict(zip(TRACES, self.traces.reshape(-1, 2).T, strict=True))}
        )

    def diagnostics(self) -> pl.DataFrame:
        """Geweke's z, R-hat and the effective sample size of each trace."""
        checks = {"geweke": mcmc.geweke, "r_hat": mcmc.r_hat, "ess": mcmc.effective_size}
        found = {name: check(self.traces) for name, check in checks.items()}
        return pl.DataFrame({"quantity": TRACES, **found}, nan_to_null=True)

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """A header and arrays for an archive."""
        predictors = [one.model_dump() for one in self.rules.predictors]
        arrays = {"traces": self.traces}
        for name, trees in (("mean", self.mean), ("variance", self.variance)):
            arrays |= {f"{name}_splits": trees.splits, f"{name}_leaves": trees.values[trees.splits == LEAF]}
        return {"predictors": predictors, "center": self.center, "scale": self.scale}, arrays

    @classmethod
    def restore(cls, header: dict[str, Any], arrays: Arrays) -> Self:
        """From `stored`. The kernels check no bounds, so every tree is checked here."""
        rules = Rules([Predictor.model_validate(one) for one in header["predictors"]])
        traces = np.asarray(arrays["traces"], float)
        if traces.ndim != 3 or traces.shape[2] != len(TRACES) or not traces.size:
            raise ValueError("the traces have the wrong shape")
        draws = traces[..., 0].size
        forests = [_checked(arrays[f"{n}_splits"], arrays[f"{n}_leaves"], rules, draws) for n in ("mean", "variance")]
        center, scale = float(header["center"]), float(header["scale"])
        if not (np.isfinite([center, scale]).all() and scale > 0):
            raise ValueError("the outcome's mean or SD is impossible")
        return cls(rules, center, scale, forests[0], forests[1], traces)


def _checked(splits: np.ndarray, leaves: np.ndarray, rules: Rules, draws: int) -> Trees:
    if splits.dtype != np.int32 or splits.ndim != 1 or splits.min() < LEAF or splits.max() >= len(rules):
        raise ValueError("a tree splits on a rule that does not exist")
    # A tree ends each time that leaves outnumber splits by more than ever before.
    lead = np.maximum.accumulate(np.cumsum(np.where(splits == LEAF, 1, -1))).clip(0)
    ends = np.flatnonzero(np.diff(lead, prepend=0))
    if ends[-1] != len(splits) - 1 or len(ends) % draws or np.diff(ends, prepend=-1).max() > MAX_NODES:
        raise ValueError("a tree is incomplete")
    values = np.zeros(len(splits), np.float32)
    values[splits == LEAF] = leaves
    if not np.isfinite(values).all():
        raise ValueError("a leaf is not a number")
    return Trees(splits, values)


def _quantile(f: np.ndarray, s: np.ndarray, share: float) -> np.ndarray:
    """Newton's method, falling back on bisection between the lowest and highest of the draws' own quantiles."""
    each = f + ndtri(share) * s
    low, high, answer = each.min(1), each.max(1), f.mean(1) + ndtri(share) * np.sqrt(f.var(1) + (s * s).mean(1))
    rows = np.arange(len(f))
    for _ in range(100):
        z = (answer[rows, None] - f[rows]) / s[rows]
        miss = ndtr(z).mean(1) - share
        left = np.abs(miss) > 1e-7 * min(share, 1 - share)
        rows, z, miss = rows[left], z[left], miss[left]
        if not len(rows):
            break
        low[rows], high[rows] = (
            np.where(miss < 0, answer[rows], low[rows]),
            np.where(miss > 0, answer[rows], high[rows]),
        )
        slope = (np.exp(-z * z / 2) / s[rows]).mean(1) / np.sqrt(2 * np.pi)
        newton = answer[rows] - miss / np.maximum(slope, 1e-300)
        answer[rows] = np.where((low[rows] < newton) & (newton < high[rows]), newton, (low[rows] + high[rows]) / 2)
    return answer

"""One Markov chain: the two forests, their priors' own parameters, and the draws that are kept."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from scipy.special import digamma, gammaln

from fairweigh.models.hbart.kernels import LEAF, MAX_NODES, aligned, scratch_for, update_forest
from fairweigh.models.hbart.rules import Rules, padded

# Where many outcomes tie exactly, the likelihood grows without limit as the SD falls to zero.
SD_FLOOR = 1e-3
TAILS = np.geomspace(0.5, 32, 13)  # Shapes of the gamma prior on each mean tree's precision.
TAIL_RATIOS = gammaln(TAILS[:, None] + (np.arange(MAX_NODES + 1) + 1) / 4) - gammaln(TAILS[:, None])  # By tree size.
SIZE_SHAPE = 3.0
LEVEL_SHAPE, LEVEL_SCALE = 0.5, 0.005
SPREADS = np.geomspace(0.25, 3.0, 40)
PAPER_K, PAPER_DF = 2.0, 10.0


@dataclass(frozen=True)
class Patterns:
    """The data, with the outcome standardized and the rows that share their codes collapsed into one."""

    rules: Rules
    rows: np.ndarray
    count: np.ndarray
    mean: np.ndarray
    within: np.ndarray  # Mean squared distance from the pattern's own mean.
    center: float
    scale: float
    span: float  # Range of the standardized outcome.


class Plan(BaseModel, frozen=True):
    """What to sample, and for how long."""

    mean_trees: int = Field(default=200, ge=1, le=2000)
    variance_trees: int = Field(default=40, ge=0, le=500)
    burn: int = Field(ge=0, le=1_000_000)
    draws: int = Field(ge=1, le=20_000)
    thin: int = Field(ge=1, le=10_000)
    prior: Literal["adaptive", "paper"] = "adaptive"

    @property
    def adaptive(self) -> bool:
        return self.prior == "adaptive"


@dataclass(frozen=True)
class Trees:
    """Trees in preorder, end to end, draw after draw."""

    splits: np.ndarray
    values: np.ndarray

    @staticmethod
    def joined(parts: "list[Trees]") -> "Trees":
        return Trees(np.concatenate([part.splits for part in parts]), np.concatenate([part.values for part in parts]))


@dataclass(frozen=True)
class Draws:
    """What a chain keeps. The traces are the averages of f(x) and s(x) over the rows, for each draw."""

    mean: Trees
    variance: Trees
    traces: np.ndarray
    center: float
    scale: float


class Forest:
    """One sum of trees, and the chance of splitting on each column."""

    def __init__(self, trees: int, strength: float, scale: float, rules: Rules) -> None:
        self.splits = np.full((trees, MAX_NODES), LEAF, np.int32)
        self.values = np.zeros((trees, MAX_NODES))
        self.sizes = np.ones(trees, np.int64)
        self.strengths, self.scale = np.full(trees, strength), scale
        self.rules = rules
        self.chances = np.cumsum(rules.usable) / rules.usable.sum()

    def nodes(self) -> Trees:
        width = self.sizes.max(initial=1)
        used = np.arange(width) < self.sizes[:, None]
        return Trees(self.splits[:, :width][used], self.values[:, :width][used])

    def learn_columns(self, splits: np.ndarray, rng: np.random.Generator) -> None:
        """Draw the columns' chances under a flat Dirichlet prior (after Linero, 2018)."""
        counts = np.bincount(self.rules.columns[splits[splits != LEAF]], minlength=len(self.chances))
        chances = np.cumsum(rng.standard_gamma(counts + 1.0) * self.rules.usable)
        self.chances = chances / chances[-1]


class Chain:
    """The sampler's state. `sweep` updates every tree once."""

    def __init__(self, data: Patterns, plan: Plan, seed: np.random.SeedSequence) -> None:
        self.data, self.plan = data, plan
        self.rng = np.random.default_rng(seed)
        self.state = self.rng.integers(2**64, size=1, dtype=np.uint64)
        size, used = padded(len(data.count)), slice(len(data.count))
        self.residual, self.weight, self.square, self.count, self.within, self.precision = (
            aligned(size) for _ in range(6)
        )
        self.residual[used], self.count[used], self.within[used] = data.mean, data.count, data.within
        self.within += SD_FLOOR**2
        self.precision += 1
        self.cases = float(data.count.sum())
        self.level = 0.0  # The log of a variance that all rows share.
        self.leaf_size = 1 / plan.mean_trees  # The variance of a typical mean leaf.
        self.work = scratch_for(size)
        trees = max(plan.variance_trees, 1)
        # Each leaf has a mean log of zero, and the trees together give the log variance about the SD in SPREADS.
        self.shapes = trees / SPREADS**2 + 1
        self.scales = np.exp(digamma(self.shapes))
        self.constants = self.shapes * np.log(self.scales) - gammaln(self.shapes)
        if plan.adaptive:
            strength, shape, scale = (
                float(plan.mean_trees),
                self.shapes[len(SPREADS) // 2],
                self.scales[len(SPREADS) // 2],
            )
        else:
            strength = plan.mean_trees * (2 * PAPER_K / data.span) ** 2
            shape = scale = 1 / (1 - (1 - 2 / PAPER_DF) ** (1 / trees))
        self.mean = Forest(plan.mean_trees, strength, 0.0, data.rules)
        self.variance = Forest(plan.variance_trees, float(shape), float(scale), data.rules)

    def sweep(self, *, variance: bool = True) -> None:
        """Update the mean trees, then the variance trees unless told not to, then the shared variance."""
        np.multiply(self.count, self.precision, out=self.weight)
        self._update(self.mean, self.residual, self.weight)
        np.multiply(self.residual, self.residual, out=self.weight)
        self.weight += self.within
        np.multiply(self.weight, self.precision, out=self.square)
        if variance and self.plan.variance_trees:
            total = self._update(self.variance, self.square, self.count)
            np.divide(self.square, self.weight, out=self.precision)
        else:
            total = float(np.sum(self.square * self.count, dtype=np.float64))
        if self.plan.adaptive or not self.plan.variance_trees:
            scale = LEVEL_SCALE + total * math.exp(self.level) / 2
            level = math.log(scale / self.rng.standard_gamma(LEVEL_SHAPE + self.cases / 2))
            self.precision *= math.exp(self.level - level)
            self.level = level

    def learn_priors(self) -> None:
        """Draw the size of each forest's leaves and its columns' chances, given its trees."""
        mean, variance = self.mean.nodes(), self.variance.nodes()
        self._learn_leaf_sizes(mean)
        leaves = variance.values[variance.splits == LEAF]
        fit = len(leaves) * self.constants - self.shapes * leaves.sum() - self.scales * np.exp(-leaves).sum()
        pick = np.argmax(fit + self.rng.gumbel(size=len(fit)))
        self.variance.strengths[:], self.variance.scale = self.shapes[pick], float(self.scales[pick])
        self.mean.learn_columns(mean.splits, self.rng)
        self.variance.learn_columns(variance.splits, self.rng)

    def _learn_leaf_sizes(self, mean: Trees) -> None:
        """Each mean tree has its own size of leaf, since one size for all would flatten the rare large steps.

        How far those sizes differ is drawn with the sizes integrated out, which mixes much faster.
        """
        trees, sizes, tails = self.plan.mean_trees, self.mean.sizes, TAILS[:, None]
        halves, squares = (sizes + 1) / 4, np.add.reduceat(mean.values**2, np.cumsum(sizes) - sizes) / 2
        rates = tails * self.leaf_size
        fit = TAIL_RATIOS[:, sizes] + tails * np.log(rates) - (tails + halves) * np.log(rates + squares)
        tail = TAILS[np.argmax(fit.sum(axis=1) + self.rng.gumbel(size=len(TAILS)))]
        self.mean.strengths = self.rng.standard_gamma(tail + halves) / (tail * self.leaf_size + squares)
        rate = SIZE_SHAPE * trees + tail * self.mean.strengths.sum()
        self.leaf_size = self.rng.standard_gamma(SIZE_SHAPE + trees * tail) / rate

    def _update(self, forest: Forest, target: np.ndarray, weights: np.ndarray) -> float:
        rules = self.data.rules
        arguments: tuple = (
            *(forest.splits, forest.values, forest.sizes),
            *(forest is self.variance, forest.strengths, forest.scale, forest.chances),
            *(self.data.rows, rules.firsts, rules.runs),
            *(target, weights, self.work, self.state),
        )
        return update_forest(*arguments)


def run_chain(data: Patterns, plan: Plan, seed: np.random.SeedSequence) -> Draws:
    """Burn in, then keep the trees after every `thin` sweeps."""
    chain = Chain(data, plan, seed)
    means, variances, traces = [], [], []
    outcome = np.average(data.mean, weights=data.count) if chain.cases else 0.0
    for sweep in range(1 - plan.burn, plan.draws * plan.thin + 1):
        # The mean settles first. Otherwise the variance trees explain its early misfit as noise, and it stays misfit.
        chain.sweep(variance=sweep > -0.9 * plan.burn)
        if plan.adaptive and sweep % 2 == 0:
            chain.learn_priors()
        if sweep > 0 and sweep % plan.thin == 0:
            mean, variance = chain.mean.nodes(), chain.variance.nodes()
            means.append(Trees(mean.splits, mean.values.astype(np.float32)))
            # The shared variance is kept as one more tree, of one leaf.
            splits, values = np.append(variance.splits, np.int32(LEAF)), np.append(variance.values, chain.level)
            variances.append(Trees(splits, values.astype(np.float32)))
            share = chain.count / max(chain.cases, 1)
            residual, sd = (np.sum(share * part, dtype=np.float64) for part in (chain.residual, chain.precision**-0.5))
            traces.append((outcome - residual, sd))
    return Draws(Trees.joined(means), Trees.joined(variances), np.array(traces), data.center, data.scale)

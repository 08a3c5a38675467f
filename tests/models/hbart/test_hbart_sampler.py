"""The sampler against its prior, and its running arrays against the trees."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from fairweigh.models.hbart import chain as sampler
from fairweigh.models.hbart.chain import Chain, Patterns, Plan
from fairweigh.models.hbart.kernels import LEAF
from fairweigh.models.hbart.posterior import collapse
from fairweigh.models.hbart.rules import Predictor, Rules, find_cuts, sorted_patterns
from fairweigh.stats.mcmc import mean_error

ROWS, TREES = 12, 8


def small_chain(prior, count):
    frame = pl.DataFrame({"a": np.arange(ROWS) * 1.0, "b": np.arange(ROWS) % 2.0, "c": list("xyz") * 4})
    rules = Rules([Predictor.learn(column, 100) for column in frame])
    data = Patterns(rules, rules.rows(rules.codes(frame)), np.full(ROWS, count), *np.zeros((2, ROWS)), 0, 1, 4.0)
    plan = Plan(mean_trees=TREES, variance_trees=TREES, burn=0, draws=1, thin=1, prior=prior)
    return Chain(data, plan, np.random.SeedSequence(0))


def leaf_count_chances(depth=0):
    """The chance of 0 to 4 leaves, from the prior's own recursion."""
    split = 0.95 / (1 + depth) ** 2
    below = leaf_count_chances(depth + 1) if depth < 5 else np.zeros(5)
    return split * np.convolve(below, below)[:5] + (1 - split) * np.eye(5)[1]


def assert_means(draws, truth):
    """Each quantity's average is within four Monte Carlo errors of the truth, and those errors are small."""
    draws = np.array(draws, float)[None]
    errors = mean_error(draws)
    assert errors.max() < 0.05
    assert np.abs((draws.mean(axis=(0, 1)) - truth) / errors).max() < 4


@pytest.mark.parametrize("count", [0, 1], ids=["no data", "data drawn from the model"])
def test_draws_follow_the_papers_prior(count):
    """Redrawing the data from the model between sweeps also leaves the prior in place (Geweke, 2004)."""
    chain, rng, draws = small_chain("paper", count), np.random.default_rng(1), []
    nu = 2 / (1 - (1 - 2 / 10) ** (1 / TREES))
    quartiles = [0.25, 0.75]
    mean_marks = stats.norm(scale=4 / (2 * 2 * np.sqrt(TREES))).ppf(quartiles)
    variance_marks = np.log(stats.invgamma(nu / 2, scale=nu / 2).ppf(quartiles))
    for _ in range(6000):
        chain.residual[:ROWS] = rng.normal(size=ROWS) / np.sqrt(chain.precision[:ROWS])
        chain.sweep()
        row = []
        for forest, marks in ((chain.mean, mean_marks), (chain.variance, variance_marks)):
            roots, last_leaves = forest.splits[:, 0], forest.values[np.arange(TREES), forest.sizes - 1]
            row += list(np.bincount((forest.sizes + 1) // 2, minlength=5)[1:5] / TREES)
            row += list(np.bincount(chain.data.rules.columns[roots[roots != LEAF]], minlength=3) / TREES)
            row += [np.mean(roots == 0), *(last_leaves[:, None] < marks).mean(axis=0)]
        draws.append(row)
    assert_means(draws, [*leaf_count_chances()[1:], *[0.95 / 3] * 3, 0.95 / 3 / (ROWS - 1), *quartiles] * 2)


def test_draws_follow_the_adaptive_prior():
    chain, rng, draws = small_chain("adaptive", 0), np.random.default_rng(1), []
    size = rng.gamma(3, 1 / (3 * TREES), 400_000)
    tail = rng.choice(sampler.TAILS, len(size))
    mean_leaf = rng.normal(size=len(size)) / np.sqrt(rng.gamma(tail, 1 / (tail * size)))
    pick = rng.integers(len(sampler.SPREADS), size=len(size))
    variance_leaf = np.log(chain.scales[pick] / rng.gamma(chain.shapes[pick]))
    truth = np.array([size, np.abs(mean_leaf), np.abs(variance_leaf), pick, rng.beta(1, 2, len(size))])
    marks = np.quantile(truth, 0.7, axis=1)
    for _ in range(8000):
        chain.sweep()
        chain.learn_priors()
        leaves = [abs(forest.values[0, forest.sizes[0] - 1]) for forest in (chain.mean, chain.variance)]
        picked = list(chain.shapes).index(chain.variance.strengths[0])
        draws.append(np.array([chain.leaf_size, *leaves, picked, chain.mean.chances[0]]) <= marks)
    assert_means(draws, (marks >= truth.T).mean(axis=0))


def walk(forest, goes_left):
    """Each row's sum over the trees, by plain recursion."""

    def below(tree, node):
        if forest.splits[tree, node] == LEAF:
            return forest.values[tree, node], node + 1
        left, after = below(tree, node + 1)
        right, after = below(tree, after)
        return np.where(goes_left[forest.splits[tree, node]], left, right), after

    return sum(below(tree, 0)[0] for tree in range(len(forest.sizes)))


def test_the_running_arrays_stay_true_to_the_trees_where_outcomes_tie():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.random((5000, 3)))
    outcome = np.where(frame[:, 0] < 0.4, 0, 60 + 30 * rng.normal(size=5000))
    rules = Rules([Predictor.learn(column, 100) for column in frame])
    data = collapse(rules, rules.codes(frame), outcome)
    chain = Chain(data, Plan(mean_trees=50, variance_trees=10, burn=0, draws=1, thin=1), np.random.SeedSequence(0))
    for _ in range(600):
        chain.sweep()
        chain.learn_priors()
    rows = len(data.count)
    goes_left = np.unpackbits(data.rows.view(np.uint8), axis=1, bitorder="little")[:, :rows].astype(bool)
    fit, variance = walk(chain.mean, goes_left), np.exp(walk(chain.variance, goes_left) + chain.level)
    np.testing.assert_allclose(chain.residual[:rows], data.mean - fit, atol=2e-4)
    np.testing.assert_allclose(chain.precision[:rows], 1 / variance, rtol=1e-3)
    x = frame[:, 0].to_numpy()
    sd = (np.sqrt(variance) * data.scale)[sorted_patterns(rules.codes(frame))[1]]
    assert np.median(sd[x < 0.38]) < 0.2
    assert np.median(sd[x > 0.42]) == pytest.approx(30, rel=0.06)


def test_rules_send_blanks_either_way_or_alone():
    frame = pl.DataFrame({"x": [1.0, 2.0, None, 3.0]})
    rules = Rules([Predictor.learn(frame["x"], 100)])
    left = np.unpackbits(rules.rows(rules.codes(frame)).view(np.uint8), axis=1, bitorder="little")[:-1, :4]
    assert left.tolist() == [[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 0, 1], [1, 0, 1, 0], [1, 1, 1, 0]]


def test_a_heap_does_not_take_all_the_cuts():
    cuts = np.array(find_cuts(np.concatenate([np.zeros(100_000), np.arange(1, 1001)]), 100))
    assert cuts[0] == 0.5
    assert np.diff(cuts).max() < 25

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairweigh.errors import InputError
from fairweigh.models.points._kernels import risk_line
from fairweigh.models.points.bands import candidate_cuts, roundest
from fairweigh.models.points.methods import METHODS, burgess, rounded_logistic
from fairweigh.models.points.problem import Limits, Problem, Shape, patterns_of
from fairweigh.models.points.search import search


def correlated(seed, sizes, n=400):
    random = np.random.default_rng(seed)
    latent = random.normal(size=(n, 1)) + random.normal(size=(n, len(sizes)))
    codes = np.column_stack(
        [np.digitize(x, np.linspace(-2, 2, k + 1)[1:-1]) for x, k in zip(latent.T, sizes, strict=True)]
    )
    log_odds = sum(random.normal(size=k)[column] for k, column in zip(sizes, codes.T, strict=True))
    return codes, random.logistic(size=n) < 0.7 * log_odds


@pytest.mark.parity
def test_the_risk_line_is_glm(reference):
    known = reference("points")
    found = risk_line(np.array(known["cases"], float), np.array(known["events"], float))
    assert found == pytest.approx([*known["line"], known["loss"]], abs=1e-6)


def test_a_scale_that_ranks_backwards_earns_nothing():
    assert risk_line(np.array([10.0, 10.0]), np.array([8.0, 2.0])) == pytest.approx((0, 0, 20 * np.log(2)))


@pytest.mark.parametrize("seed", range(12))
def test_the_search_finds_what_trying_every_scale_finds(seed):
    sizes = (3, 2, 2, 2)
    problem = Problem.of(*correlated(seed, sizes), [Shape(size) for size in sizes])
    each = [[np.array(p) for p in itertools.product(range(3), repeat=size) if min(p) == 0] for size in sizes]
    least = min(problem.fitted(p).loss for p in itertools.product(*each) if sum(map(np.any, p)) <= 3)
    assert search(problem, Limits(items=3, points=2, penalty=0)).loss == pytest.approx(least, abs=1e-6)


@pytest.mark.parametrize("method", METHODS)
@given(
    seed=st.integers(0, 1000),
    items=st.integers(2, 4),
    bands=st.integers(2, 4),
    points=st.integers(1, 6),
    directions=st.lists(st.sampled_from([-1, 0, 1]), min_size=5, max_size=5),
    forced=st.sampled_from([(), (0,), (0, 2)]),
)
def test_every_method_keeps_every_limit(method, seed, items, bands, points, directions, forced):
    sizes = (6, 4, 2, 3, 5)
    codes, event = correlated(seed, sizes)
    shapes = [Shape(size, direction=direction) for size, direction in zip(sizes, directions, strict=True)]
    limits = Limits(items=items, bands=bands, points=points, forced=forced, barred=(1,))
    scale = METHODS[method](Problem.of(codes, event, shapes, min_band=15), limits)
    assert set(forced) <= set(scale.items) <= {0, 2, 3, 4}
    assert 1 <= len(scale.items) <= items
    for column, given_points, direction in zip(codes.T, scale.points, directions, strict=True):
        assert given_points.min() == 0 and given_points.max() <= points
        assert (np.diff(given_points) * direction >= 0).all()
        runs = np.cumsum(np.diff(given_points, prepend=given_points[0]) != 0)
        assert runs.max() < bands and np.bincount(runs[column]).min() >= 15
    log_odds = scale.log_odds(codes)
    assert scale.loss == pytest.approx(np.logaddexp(0, np.where(event, -log_odds, log_odds)).sum())


@pytest.mark.parametrize("seed", range(5))
def test_the_search_fits_at_least_as_well_as_the_simpler_methods(seed):
    sizes = (6, 4, 2, 3, 5, 2)
    problem = Problem.of(*correlated(seed, sizes, 3000), [Shape(size) for size in sizes])
    limits = Limits(items=4, penalty=0)
    one_each = burgess(problem, limits)
    assert all(one_each.points[item].max() == 1 for item in one_each.items)
    assert search(problem, limits).loss <= min(one_each.loss, rounded_logistic(problem, limits).loss) + 1e-9


def test_unordered_answers_are_grouped_by_their_rates():
    random = np.random.default_rng(0)
    codes = random.integers(6, size=(20_000, 1))
    planted = np.array([2, 0, 1, 2, 0, 1])
    event = random.logistic(size=20_000) < planted[codes[:, 0]] - 1
    scale = search(Problem.of(codes, event, [Shape(6, ordered=False)]), Limits(penalty=4))
    assert scale.points[0].tolist() == planted.tolist()


def test_no_signal_still_gives_a_scale_but_no_slope():
    scale = search(Problem.of(np.array([[0], [1], [0], [1]]), np.array([0, 0, 1, 1]), [Shape(2)]), Limits())
    assert (scale.intercept, scale.slope) == (0, 0)


def test_a_perfect_predictor_stays_finite():
    codes = np.arange(100)[:, None] % 2
    scale = search(Problem.of(codes, codes[:, 0], [Shape(2)]), Limits())
    assert scale.points[0].tolist() == [0, 1] and 0 <= scale.loss < 1e-3


def test_constant_predictors_are_refused():
    with pytest.raises(InputError, match="No scale can be built"):
        search(Problem.of(np.zeros((10, 1), int), np.arange(10) % 2, [Shape(1)]), Limits())


def test_wide_rows_that_differ_in_one_column_stay_apart():
    codes = np.vstack([np.full(150, 2), 2 - np.eye(150, dtype=int), np.full(150, 2)])
    assert sorted(patterns_of(codes).counts) == [1] * 150 + [2]


@given(st.floats(-1e9, 1e9), st.floats(-1e9, 1e9))
def test_a_round_cut_separates_its_neighbors(a, b):
    if a != b:
        assert min(a, b) < roundest(min(a, b), max(a, b)) <= max(a, b)


def test_cuts_are_round_and_few():
    assert candidate_cuts(np.array([0, 1, 2, 2, 7, 13.4])).tolist() == [1, 2, 5, 10]
    assert roundest(0.27, 0.31) == 0.3
    assert len(candidate_cuts(np.random.default_rng(0).normal(size=5000))) <= 41

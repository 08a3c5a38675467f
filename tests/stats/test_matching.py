import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairweigh.errors import InputError
from fairweigh.stats import neighbors
from fairweigh.stats.matching import Space, match, mismatch_bias, outcome_noise


def column(*values):
    return np.array(values, dtype=float)[:, None]


def by_every_distance(targets, donors, k, caliper):
    """Each donor's share in each target's match, from the full distance matrix."""
    distance = np.linalg.norm(targets.coordinates[:, None] - donors.coordinates, axis=2)
    allowed = (targets.strata[:, None] == donors.strata) & (distance <= (caliper or np.inf) + 1e-10)
    allowed &= (np.abs(targets.calipers[:, None] - donors.calipers) <= 1 + 1e-10).all(axis=2)
    distance[~allowed] = np.inf
    linked = allowed & (distance <= np.sort(distance, axis=1)[:, [k - 1]] + 1e-10)
    return linked / linked.sum(axis=1, keepdims=True).clip(min=1)


@given(
    seed=st.integers(0, 10_000),
    columns=st.integers(1, 5),
    values=st.sampled_from([2, 5, 10_000]),
    k=st.integers(1, 7),
    strata=st.sampled_from([1, 3, 200]),
    calipers=st.integers(0, 2),
    caliper=st.sampled_from([None, 0.3]),
)
def test_matches_are_those_of_the_full_distance_matrix(seed, columns, values, k, strata, calipers, caliper):
    random = np.random.default_rng(seed)
    space = Space(
        random.integers(0, values, (900, columns)) / values,
        random.integers(0, strata, 900),
        random.integers(0, 12, (900, calipers)) / 3,
    )
    targets, donors, outcome = space[np.arange(200)], space[np.arange(200, 900)], random.random(700)
    shares = by_every_distance(targets, donors, k, caliper)
    found = match(targets, donors, neighbors=k, caliper=caliper)
    assert np.array_equal(found.sizes, (shares > 0).sum(axis=1))
    assert found.borrowed(outcome) == pytest.approx(np.where(shares.any(axis=1), shares @ outcome, np.nan), nan_ok=True)
    assert found.uses() == pytest.approx(shares.sum(axis=0))
    assert found.uses(2) == pytest.approx((shares**2).sum(axis=0))


def test_a_tie_survives_the_rounding_of_scaling():
    found = match(Space(column(30) / 7.3), Space(column(25, 35, 36) / 7.3))
    assert found.uses().tolist() == [0.5, 0.5, 0]


def test_a_caliper_applies_inside_a_stratum():
    target, donor = (Space(column(age), np.array([0]), column(age) / 10) for age in (25, 60))
    found = match(target, donor)
    assert found.sizes.tolist() == [0]
    assert np.isnan(found.distance).all()


def test_equal_rows_make_one_link():
    found = match(Space(np.zeros((200_000, 2))), Space(np.zeros((50_000, 2))))
    assert len(found.links.points) == 1
    assert (found.uses() == 4).all()


def ring(points):
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return Space(np.column_stack([np.cos(angles), np.sin(angles), np.zeros(points)]))


def axis(points):
    return Space(np.column_stack([np.zeros((points, 2)), np.linspace(0, 1, points)]))


def test_ties_among_distinct_rows_outgrow_the_first_buffer():
    assert match(axis(2_000), ring(500)).uses() == pytest.approx(np.full(500, 4.0))


def test_too_many_links_are_refused(monkeypatch):
    monkeypatch.setattr(neighbors, "MOST_LINKS", 1_000)
    with pytest.raises(InputError, match="fewer neighbors"):
        match(axis(100), ring(50))


def test_workers_do_not_change_the_matches():
    random = np.random.default_rng(1)
    targets, donors = Space(random.random((70_000, 2))), Space(random.random((500, 2)))
    assert np.array_equal(match(targets, donors).links.points, match(targets, donors, jobs=2).links.points)


def test_noise_is_the_variance_among_neighbors():
    noise = outcome_noise(Space(column(0, 1, 10, 11)), np.array([0.0, 2.0, 5.0, 5.0]), neighbors=1)
    assert noise == pytest.approx([2, 2, 0, 0])


def test_the_correction_removes_a_linear_bias_exactly():
    random = np.random.default_rng(2)
    targets, donors, slopes = random.normal(1, 1, (80, 2)), random.normal(0, 1, (60, 2)), np.array([2.0, -1.0])
    found = match(Space(targets), Space(donors))
    corrected = found.borrowed(donors @ slopes) + mismatch_bias(found, targets, donors, donors @ slopes)
    assert corrected == pytest.approx(targets @ slopes)

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from fairweigh.stats.shift import (
    Grouped,
    fit_coefficients,
    independent_change,
    origin_slope,
    shares_test,
    slope_change,
    slopes_test,
)

# Montana, Nagin, Neil and Sampson (2023), Table 1: estimate and SE in each cohort, and the p-value of the difference.
TABLE_1 = [
    (-0.770, 0.094, -1.696, 0.169, 0.000),
    (0.651, 0.092, 0.615, 0.152, 0.841),
    (0.210, 0.133, 0.315, 0.197, 0.658),
    (0.427, 0.158, -0.061, 0.224, 0.075),
    (-0.679, 0.149, -0.329, 0.234, 0.206),
    (-0.498, 0.153, 0.453, 0.231, 0.001),
    (0.209, 0.092, -0.112, 0.154, 0.074),
    (-0.097, 0.100, 0.453, 0.149, 0.002),
    (0.184, 0.089, 0.164, 0.117, 0.890),
    (0.162, 0.100, 0.675, 0.160, 0.007),
    (0.300, 0.090, 0.325, 0.143, 0.881),
]


@pytest.fixture(scope="module")
def r(reference):
    return {name: np.array(values) for name, values in reference("shift").items()}


@pytest.fixture(scope="module")
def rows(r):
    x, profile = np.unique(np.column_stack([r["a"], r["b"], r["later"]]) * 1.0, axis=0, return_inverse=True)
    return Grouped(x, profile, r["y"] == 1, None)


@pytest.mark.parametrize("row", TABLE_1)
def test_table_1_p_values_as_nearly_as_rounding_allows(row):
    *printed, p = row
    corners = np.array(printed) + 0.0005 * np.array(np.meshgrid(*[[-1, 1]] * 4)).reshape(4, -1).T
    possible = independent_change(*corners.T, level=0.95)[1]
    assert possible.min() - 0.0005 <= p <= possible.max() + 0.0005
    assert np.ptp(possible) < 0.015


@pytest.mark.parity
def test_slope_through_the_origin_matches_lm_and_sandwich(r):
    slope = origin_slope(r["risk"], r["y"] == 1)
    np.testing.assert_allclose([slope.estimate, slope.se], [r["slope"], r["slope_se"]], rtol=1e-8)
    assert origin_slope(r["risk"], r["y"] == 1, r["person"]).se == pytest.approx(r["slope_se_by_person"], rel=1e-8)


@pytest.mark.parity
def test_coefficients_and_score_test_match_glm(r, rows):
    fit = fit_coefficients(rows)
    np.testing.assert_allclose([fit.estimates, fit.se], [r["coefficients"], r["se"]], rtol=1e-6)
    np.testing.assert_allclose(fit_coefficients(replace(rows, person=r["person"])).se, r["se_by_person"], rtol=1e-6)
    np.testing.assert_allclose(slopes_test(rows, fit.logit), r["rao"], rtol=1e-5)


def test_with_one_risk_for_all_the_change_test_is_pearsons():
    earlier, later = (origin_slope(np.full(n, 0.3), np.arange(n) < events) for n, events in [(200, 60), (100, 15)])
    ratio, p = slope_change(earlier, later, level=0.95)
    assert ratio.estimate == pytest.approx(0.5)
    assert p == pytest.approx(chi2_contingency([[60, 140], [15, 85]], correction=False).pvalue)


def test_shares_test_is_pearsons_and_copies_of_a_person_add_nothing():
    counts = [[50, 30, 20], [30, 35, 25]]
    codes = [np.repeat([0, 1, 2], row) for row in counts]
    pearson = pytest.approx(chi2_contingency(counts).pvalue)
    assert shares_test(*((one, None) for one in codes)) == pearson
    assert shares_test(*((np.tile(one, 3), np.tile(np.arange(len(one)), 3)) for one in codes)) == pearson


def test_no_test_on_a_handful_of_expected_events():
    earlier, later = (origin_slope(np.full(n, 0.3), np.arange(n) < events) for n, events in [(200, 60), (8, 8)])
    assert np.isnan(slope_change(earlier, later, level=0.95)[1])


def test_separated_absent_and_repeated_terms_are_undefined_and_spare_the_rest(r):
    rare = (np.arange(600) < 12) & (r["y"] == 0)
    x = np.column_stack([r["a"], rare, np.zeros(600), r["b"], r["b"]]) * 1.0
    fit = fit_coefficients(Grouped(x, np.arange(600), r["y"] == 1, None))
    plain = fit_coefficients(Grouped(x[~rare][:, [0, 3]], np.arange((~rare).sum()), r["y"][~rare] == 1, None))
    assert np.isnan(fit.estimates[2:]).all()
    np.testing.assert_allclose([fit.estimates[:2], fit.se[:2]], [plain.estimates[:2], plain.se[:2]], rtol=1e-5)

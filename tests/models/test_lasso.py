import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fairweigh.errors import InputError
from fairweigh.models.lasso import cross_validate, penalized_path

CASES = ["lasso", "ridge", "lasso_weighted", "ridge_weighted", "lasso_offset"]


def frozen(reference, case):
    r = reference("lasso")
    options = {"kind": case[:5], "weights": r["weights"] if "weighted" in case else None, "steps": 40}
    options["offset"] = r["offset"] if "offset" in case else None
    return np.array(r["x"]), np.array(r["y"]), r["folds"], options, r[case]


@pytest.mark.parity
@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_matrix])
@pytest.mark.parametrize("case", CASES)
def test_path_matches_glmnet(reference, case, layout):
    x, y, _, options, glmnet = frozen(reference, case)
    path = penalized_path(layout(x), y, **options)
    theirs = np.array(glmnet["coefficients"])
    np.testing.assert_allclose(path.penalties, glmnet["penalties"], rtol=1e-8)
    np.testing.assert_allclose(np.column_stack([path.intercepts, path.coefficients]), theirs, atol=2e-4)
    np.testing.assert_allclose(path.explained, glmnet["explained"], atol=1e-6)
    assert ((path.coefficients != 0) == (np.abs(theirs[:, 1:]) > 1e-10)).all()


@pytest.mark.parity
@pytest.mark.parametrize("measure", ["auc", "deviance"])
@pytest.mark.parametrize("case", CASES)
def test_cross_validation_matches_glmnet(reference, case, measure):
    x, y, folds, options, glmnet = frozen(reference, case)
    choice = cross_validate(x, y, folds, measure=measure, tolerance=1e-13, **options)
    theirs = glmnet[measure]
    np.testing.assert_allclose(choice.scores, theirs["scores"], atol=1e-5)
    np.testing.assert_allclose(choice.errors, theirs["errors"], atol=1e-5)
    assert (choice.best, choice.sparsest) == (theirs["best"], theirs["sparsest"])


@pytest.mark.parametrize("kind", ["lasso", "ridge"])
def test_the_intercept_is_not_penalized(kind):
    x = np.arange(10.0)[:, None]
    path = penalized_path(x, [0] * 8 + [1] * 2, kind=kind, penalties=[1e9])
    np.testing.assert_allclose(path.predict(x, 0), 0.2, atol=1e-8)


@pytest.mark.parametrize("kind", ["lasso", "ridge"])
def test_no_signal_gives_the_intercept_and_a_note(kind):
    x = np.array([[0.0], [1], [0], [1]])
    choice = cross_validate(x, [0, 0, 1, 1], [0, 1, 0, 1], kind=kind)
    np.testing.assert_allclose(choice.predict(x), 0.5)
    assert not choice.coefficients.any()
    assert "same risk" in choice.note


def test_too_few_events_for_the_folds():
    with pytest.raises(InputError, match=r"10 folds .* 2 with and 28 without"):
        cross_validate(np.arange(30.0)[:, None], [1, 1] + [0] * 28, np.arange(30) % 10)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [[np.nan], [1], [2]]}, "blank or infinite"),
        ({"x": np.zeros((3, 2501))}, "limit of 2,500"),
        ({"outcome": [0, 1, 2]}, "0 or 1"),
        ({"outcome": [1, 1, 1]}, "same outcome"),
        ({"outcome": [0, 1]}, "as many outcomes"),
        ({"weights": [1, -1, 1]}, "not negative"),
        ({"penalties": [0]}, "positive"),
        ({"kind": "net"}, "lasso"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        penalized_path(**{"x": [[0], [1], [2]], "outcome": [0, 1, 0], **change})


@given(
    seed=st.integers(0, 10_000),
    rows=st.integers(12, 200),
    columns=st.integers(1, 30),
    signal=st.sampled_from([0, 1, 30]),
)
def test_optimality_holds_with_separation_collinearity_and_more_columns_than_rows(seed, rows, columns, signal):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < 0.4)
    x = np.column_stack([x, x[:, 0], rng.normal(1e6, 1, rows)])
    y = (rng.logistic(size=rows) < signal * x[:, 0] - 1).astype(float)
    y[:2] = 0, 1
    path = penalized_path(x, y, steps=15, tolerance=1e-12)
    residuals = y[:, None] - path.predict(x)
    pull = residuals.T @ (x - x.mean(axis=0)) / rows / np.maximum(x.std(axis=0), 1e-12)
    bound = np.broadcast_to(path.penalties[:, None], pull.shape)
    active = path.coefficients != 0
    assert np.abs(residuals.mean(axis=0)).max() < 1e-5
    assert (np.abs(pull) <= bound + 1e-5).all()
    np.testing.assert_allclose(pull[active], (bound * np.sign(path.coefficients))[active], atol=1e-5)


def test_a_small_penalty_from_a_cold_start_does_not_overshoot():
    x = np.repeat([[0.0], [1.0]], [5000, 10], axis=0)
    y = np.r_[np.arange(5000) < 5, np.arange(10) < 9]
    risks = penalized_path(x, y, penalties=[1e-10], tolerance=1e-12).predict(np.array([[0.0], [1.0]]), 0)
    np.testing.assert_allclose(risks, [0.001, 0.9], rtol=1e-4)


def test_row_order_changes_nothing(reference):
    x, y, folds, options, _ = frozen(reference, "lasso")
    order = np.random.default_rng(0).permutation(len(y))
    first = cross_validate(sparse.csr_array(x), y, folds, **options)
    second = cross_validate(sparse.csr_array(x[order]), y[order], np.array(folds)[order], **options)
    assert (first.path.coefficients == second.path.coefficients).all()
    assert (first.scores == second.scores).all()

import numpy as np
from sklearn.impute import KNNImputer

from fairweigh.models import imputation
from fairweigh.models.imputation import NeighborImputer


def blanked(rng, rows, columns=6):
    x = (rng.normal(size=(rows, columns)) + 2 * rng.normal(size=(rows, 1))) * 10.0 ** np.arange(columns)
    return x, np.where(rng.random(x.shape) < 0.15, np.nan, x)


def test_agrees_with_scikit_learn_on_standardized_columns():
    rng = np.random.default_rng(0)
    training, later = blanked(rng, 400)[1], blanked(rng, 300)[1]
    scale = np.nanstd(training, axis=0)
    theirs = KNNImputer(n_neighbors=5).fit(training / scale).transform(later / scale) * scale
    np.testing.assert_allclose(NeighborImputer(training).fill(later), theirs, rtol=1e-9)


def test_every_tie_counts_in_any_order():
    training = np.array([[0, 10.0], [2, 30.0], [9, 500.0]])
    for rows in (training, training[::-1]):
        assert NeighborImputer(rows, k=1).fill(np.array([[1, np.nan]]))[0, 1] == 20


def test_counts_stand_for_repeated_rows():
    rng = np.random.default_rng(1)
    training, counts, later = blanked(rng, 60)[1], rng.integers(1, 7, 60), blanked(rng, 50)[1]
    repeated = NeighborImputer(np.repeat(training, counts, axis=0))
    np.testing.assert_allclose(NeighborImputer(training, counts).fill(later), repeated.fill(later))


def test_a_row_is_filled_the_same_alone_or_in_a_batch():
    rng = np.random.default_rng(2)
    imputer, later = NeighborImputer(blanked(rng, 100)[1]), blanked(rng, 200)[1]
    np.testing.assert_allclose(np.vstack([imputer.fill(row[None]) for row in later]), imputer.fill(later))


def test_a_row_with_nothing_known_gets_the_training_means():
    filled = NeighborImputer(np.array([[1, 2.0], [3, np.nan], [5, 8]])).fill(np.full((1, 2), np.nan))
    np.testing.assert_allclose(filled, [[3, 5]])


def test_work_per_row_is_bounded_and_accuracy_holds(monkeypatch):
    rng = np.random.default_rng(3)
    training, (truth, later) = blanked(rng, 20_000)[1], blanked(rng, 600)

    def error(imputer):
        return np.sqrt(np.mean(((imputer.fill(later) - truth) / truth.std(axis=0))[np.isnan(later)] ** 2))

    sampled = NeighborImputer(training)
    assert len(sampled._values) == imputation.MOST_DONORS
    monkeypatch.setattr(imputation, "MOST_DONORS", 20_000)
    assert error(sampled) < 1.05 * error(NeighborImputer(training))

import numpy as np

from fairweigh.stats.patterns import distinct_rows


def test_groups_agree_with_sorting():
    matrix = np.random.default_rng(0).integers(-2, 3, (5_000, 4)) * 0.5
    found = distinct_rows(matrix)
    _, first, counts = np.unique(matrix, axis=0, return_index=True, return_counts=True)
    assert found.first.tolist() == sorted(first)
    assert found.counts.tolist() == counts[np.argsort(first)].tolist()
    assert np.array_equal(matrix[found.first][found.of_row], matrix)


def test_negative_zero_is_zero():
    found = distinct_rows(np.array([[0.0], [-0.0], [1.0]]))
    assert found.totals(np.array([1.0, 2.0, 4.0])).tolist() == [3, 4]

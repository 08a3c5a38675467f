import numpy as np
import polars as pl
import pytest

from fairweigh.data.distinct import count_places, distinct_values, number_ids


@pytest.mark.parametrize("early", [2, 50, 3000])
@pytest.mark.parametrize("late", [0, 400])
def test_values_and_index_rebuild_the_column(early, late):
    numbers = np.concatenate([np.random.default_rng(0).integers(0, early, 8000), np.arange(late) + 9000])
    column = pl.Series(numbers).scatter([5, 7000], None)
    for typed in (column, column.cast(pl.String), column / 2):
        values, index = distinct_values(typed)
        assert values.gather(index).cast(typed.dtype).equals(typed)
        assert values[-1] is None


def test_ids_share_a_code_only_when_they_are_equal():
    ids = pl.Series(np.random.default_rng(0).integers(0, 30_000, 50_000)).cast(pl.String).scatter([1, 2], None)
    codes, values = number_ids(ids)
    assert values.gather(codes).equals(ids)
    assert len(values) == ids.n_unique()


@pytest.mark.parametrize("late", ["10", "", "é", "7", None, "1\0"])
def test_a_late_value_among_single_characters_keeps_its_own_place(late):
    column = pl.Series(["0", "1", "Y", None] * 10_000 + [late])
    values, index = distinct_values(column)
    assert values.gather(index).equals(column)


@pytest.mark.parametrize("size", [3, 40])
def test_places_are_counted_with_their_weights(size):
    rng = np.random.default_rng(0)
    index, weights = rng.integers(0, size - 1, 500), rng.integers(1, 4, 500)
    assert count_places(index, size, weights).tolist() == [weights[index == place].sum() for place in range(size)]

import numpy as np
import polars as pl
import pytest

from fairweigh.studies.prepare.timeline import text_order


@pytest.mark.parametrize("prefix", ["", "CR-", "é"])
@pytest.mark.parametrize("rows", [0, 1, 3000])
def test_text_is_ordered_as_a_plain_sort_would(prefix, rows):
    rng, parts = np.random.default_rng(0), ["0", "1", "é", "è", "\0", "2020-CF-"]
    text = [prefix + "".join(parts[part] for part in rng.integers(0, 6, n)) for n in rng.integers(0, 7, rows)]
    assert [text[row] for row in text_order(pl.Series(text, dtype=pl.String))] == sorted(text)

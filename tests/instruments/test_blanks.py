"""Bounds under blanks, against scoring every way to fill them."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fairweigh.instruments import load_plan, parse_instrument, score_answers
from fairweigh.instruments.scoring import score_codes

STORED = Path(__file__).parents[1] / "stored" / "instrument-1.toml"


@pytest.mark.parametrize("source", ["psa", "cpat-r", STORED])
def test_bounds_are_exactly_those_of_the_possible_answers(source):
    plan, rng = load_plan(source), np.random.default_rng(0)
    sizes = np.array(plan.questions.sizes)
    complete = np.array(list(np.ndindex(*sizes)))
    known = score_codes(plan, complete)
    codes = np.where(rng.random((150, len(sizes))) < 0.3, sizes, rng.integers(0, sizes, (150, len(sizes))))
    for row, found in zip(codes, score_codes(plan, codes).iter_rows(named=True), strict=True):
        ways = known.filter(((complete == row) | (row == sizes)).all(axis=1), pl.col("problem").is_null())
        assert (found["problem"] is None) == bool(ways.height)
        for scale in plan.scales:
            for column in (scale.name, scale.raw_column):
                assert (found[f"{column}_low"], found[f"{column}_high"]) == (ways[column].min(), ways[column].max())
            for column in filter(None, [scale.name, scale.category_column, *scale.item_columns.values()]):
                assert found[column] == (ways[column][0] if ways[column].n_unique() == 1 else None)
        for column in {"overall", "recommendation"} & set(found):
            assert found[column] is None or set(ways[column]) == {found[column]}


def test_forty_blank_items_that_all_depend_on_one_question():
    names = [f"q{number}" for number in range(40)]
    items = [
        {"question": name, "otherwise": 0, "bands": [{"is": "yes", "when": {"felony": number % 4 > 0}, "points": 1}]}
        for number, name in enumerate(names)
    ]
    questions = [{"name": name} for name in ("felony", *names)]
    instrument = parse_instrument(
        {"format": 1, "name": "x", "questions": questions, "scales": [{"name": "s", "items": items}]}
    )
    people = pl.DataFrame({"felony": [None, None, 0]} | {name: [None, 1, 1] for name in names})
    assert score_answers(instrument, people).select("s_low", "s_high", "s").rows() == [
        (0, 30, None),
        (10, 30, None),
        (10, 10, 10),
    ]

import textwrap

import numpy as np
import polars as pl
import pytest

from fairweigh.data.simulate.pretrial import simulate_cases


@pytest.fixture(scope="session")
def state():
    """`state({"North": 400})` is that many simulated cases at each site, with one rare race."""

    def make(sizes, seed=0):
        total, rng = sum(sizes.values()), np.random.default_rng(seed)
        return simulate_cases(total, seed=seed).with_columns(
            county=pl.Series(np.repeat(list(sizes), list(sizes.values()))),
            race=pl.Series(rng.choice(["White", "Black", "Asian"], total, p=[0.55, 0.42, 0.03])),
        )

    return make


@pytest.fixture
def study(tmp_path):
    """`study(text, cases)` writes cases.csv and a study file that reads it, and gives the study file's path."""

    def write(text, cases=None, top='format = 1\ndata = "cases.csv"\nout = "report.json"\n'):
        if cases is not None:
            cases.write_csv(tmp_path / "cases.csv")
        (tmp_path / "study.toml").write_text(top + textwrap.dedent(text), encoding="utf-8")
        return tmp_path / "study.toml"

    return write

import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def toenail(real_data):
    visits = pl.read_csv(real_data("textbook/toenail.csv"), infer_schema_length=None)
    x = visits.select(terbinafine=pl.col("treatment") == "terbinafine", time="time").to_numpy().astype(float)
    return x, (visits["outcome"] == "moderate or severe").to_numpy(), visits["patientID"].to_numpy()


@pytest.fixture(scope="session")
def simulate():
    def draw(people, rows, tau, seed=0):
        """A continuous and a 0/1 predictor, for people with 1 to `rows` rows each."""
        rng = np.random.default_rng(seed)
        person = np.repeat(np.arange(people), rng.integers(1, rows + 1, people))
        x = np.column_stack([rng.normal(30, 8, len(person)), rng.random(len(person)) < 0.3])
        index = 0.2 - 0.03 * x[:, 0] + 0.5 * x[:, 1] + tau * rng.normal(size=people)[person]
        return x, index + rng.normal(size=len(person)) > 0, person

    return draw

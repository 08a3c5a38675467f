"""Simulated pretrial releases in which people return, each with a lasting risk of their own.

The slopes are those of Table 1 in Lum, Dunson and Johndrow (2021). Everything else is invented.
"""

from datetime import date

import numpy as np
import polars as pl
from scipy.special import ndtr

INTERCEPT = -1.36
TAU = 0.45
SLOPES = {
    "dv_charge": -0.07,
    "violent_charge": -0.27,
    "violent_under_21": -0.08,
    "age_21_22": 0.07,
    "age_23_plus": 0.11,
    "pending_case": 0.19,
    "prior_misdemeanor": 0.13,
    "prior_felony": 0.07,
    "recent_fta_1_2": 0.18,
    "recent_fta_3_plus": 0.28,
    "old_fta": 0.14,
    "prior_violent_1_2": 0.0,
    "prior_violent_3_plus": -0.02,
    "prior_incarceration": 0.12,
    "fta_warrant": 0.42,
}
PREDICTORS = tuple(SLOPES)
FIRST_DAY, DAYS = date(2014, 7, 1), 1644  # To the end of 2018.


def simulate_releases(n: int = 20_000, *, tau: float = TAU, skewed: bool = False, seed: int = 0) -> pl.DataFrame:
    """`n` simulated releases from July 2014 to 2018. About six people in ten appear once.

    The columns are `person`, `date`, `ended`, the 0/1 `PREDICTORS`, `age`, `sex`, a tool's `category` (1 to 6), the
    outcome `fta`, and `true_p`, the chance with which it was drawn. Age and sex add nothing to the predictors.

    Parameters
    ----------
    tau
        The standard deviation of people's effects, on the probit scale.
    skewed
        Instead of normal effects, give 15% of people one high effect and the rest one low effect, with the same tau.
    """
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(n), 1 + rng.negative_binomial(0.75, 0.49, n))[:n]
    day = rng.integers(0, DAYS, n)
    day = day[np.lexsort([day, person])]
    effect = ((rng.random(n) < 0.15) - 0.15) / np.sqrt(0.15 * 0.85) if skewed else rng.standard_normal(n)
    age = np.floor(18 + rng.gamma(2.2, 7, n)[person] + day / 365.25).astype(np.int64)
    record = _records(person, age, rng)
    true_p = ndtr(INTERCEPT + sum(slope * record[name] for name, slope in SLOPES.items()) + tau * effect[person])
    points = record["pending_case"] + (record["prior_misdemeanor"] | record["prior_felony"]).astype(int)
    points += 2 * record["recent_fta_1_2"] + 4 * record["recent_fta_3_plus"] + record["old_fta"]
    opened = np.datetime64(FIRST_DAY) + day
    return pl.DataFrame(
        {
            "person": person + 1,
            "date": opened,
            "ended": opened + np.ceil(rng.gamma(1.5, 50, n)).astype(np.int64),
            **{name: record[name].astype(np.int8) for name in PREDICTORS},
            "age": age,
            "sex": np.where(rng.random(n)[person] < 0.29, "Female", "Male"),
            "category": np.digitize(points, [1, 2, 3, 5, 7]) + 1,
            "fta": (rng.random(n) < true_p).astype(np.int8),
            "true_p": true_p,
        }
    )


def _records(person: np.ndarray, age: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Predictors that go together, through how long a record each person has."""
    n = len(person)
    length = rng.standard_normal(n)[person] + 0.25 * (np.arange(n) - np.searchsorted(person, person)).clip(max=4) - 0.2

    def lasting() -> np.ndarray:
        return 0.7 * length + 0.7 * rng.standard_normal(n)[person]

    def changing() -> np.ndarray:
        return 0.6 * length + 0.8 * rng.standard_normal(n)

    violent, missed, convictions = rng.random(n) < 0.15, changing(), lasting()
    return {
        "dv_charge": rng.random(n) < np.where(violent, 0.4, 0.03),
        "violent_charge": violent,
        "violent_under_21": violent & (age < 21),
        "age_21_22": (age >= 21) & (age < 23),
        "age_23_plus": age >= 23,
        "pending_case": changing() > 0.63,
        "prior_misdemeanor": lasting() > -0.55,
        "prior_felony": lasting() > 0.31,
        "recent_fta_1_2": (missed > 0.2) & (missed <= 1.65),
        "recent_fta_3_plus": missed > 1.65,
        "old_fta": lasting() > 0.1,
        "prior_violent_1_2": (convictions > 0.55) & (convictions <= 2.2),
        "prior_violent_3_plus": convictions > 2.2,
        "prior_incarceration": lasting() > 0.12,
        "fta_warrant": changing() > 1.12,
    }

"""Simulated defendants whose risk follows a known point scale."""

import numpy as np
import polars as pl

PREDICTORS = (
    "age",
    "prior_arrests",
    "pending_charge",
    "charge",
    "unstable_housing",
    "months_employed",
    "has_phone",
    "district",
)


def planted_scale(n: int = 6_000, *, strength: float = 0.4, repeats: float = 1.0, seed: int = 0) -> pl.DataFrame:
    """Simulated cases whose log odds of rearrest rise in a straight line with a planted score.

    The planted points are: `age` 22 or less 3, 23 to 34 1; `prior_arrests` 1 to 3 2, 4 or more 4; `pending_charge` 2;
    a property `charge` 1; `unstable_housing` 1. The other `PREDICTORS` add nothing. Group B has more prior arrests and
    unstable housing, and `district` nearly gives the group away.

    Parameters
    ----------
    n
        How many cases.
    strength
        The log odds that a point adds. At 0 the outcome is pure noise.
    repeats
        The mean number of cases a person.

    Returns
    -------
    polars.DataFrame
        `person`, the `PREDICTORS`, `group`, `rearrested` and `true_score`.
    """
    random = np.random.default_rng(seed)
    people = max(round(n / repeats), 1)
    person = np.sort(np.concatenate([np.arange(people), random.integers(people, size=n - people)]))
    in_b = (random.random(people) < 0.4)[person]
    age = (18 + random.gamma(1.8, 8.0, people)).clip(max=75).astype(np.int64)[person]
    priors = random.poisson(random.gamma(1.0, 2.0, people)[person] * np.where(in_b, 1.4, 1.0))
    pending = random.random(n) < 0.2 + 0.1 * (priors > 0)
    charge = random.choice(4, n, p=[0.3, 0.2, 0.3, 0.2])
    unstable = random.random(n) < np.where(in_b, 0.5, 0.15)
    score = np.array([3, 1, 0])[np.digitize(age, [23, 35])] + np.array([0, 2, 4])[np.digitize(priors, [1, 4])]
    score += 2 * pending + (charge == 2) + unstable
    return pl.DataFrame(
        {
            "person": person + 1,
            "age": age,
            "prior_arrests": priors,
            "pending_charge": pending.astype(np.int64),
            "charge": pl.Series(["drug", "other", "property", "violent"]).gather(charge),
            "unstable_housing": unstable.astype(np.int64),
            "months_employed": random.gamma(1.2, 15.0, n).round(1),
            "has_phone": (random.random(n) < 0.7).astype(np.int64),
            "district": pl.Series(["north", "south"]).gather((in_b ^ (random.random(n) < 0.12)).astype(np.int64)),
            "group": pl.Series(["A", "B"]).gather(in_b.astype(np.int64)),
            "rearrested": (random.logistic(size=n) < strength * (score - 4) - 0.8).astype(np.int64),
            "true_score": score,
        }
    )

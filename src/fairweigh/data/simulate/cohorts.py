"""Simulated cohorts whose risks change over time, with the truth kept beside them."""

import numpy as np
import polars as pl

CLASSIC = ("sex", "race", "immigrant_generation", "poverty", "caregiver_status", "low_self_control")
FULL = (*CLASSIC, "aggression", "household_income", "family_size", "neighborhood_poverty")
RELEASE_PREDICTORS = ("age", "prior_arrests", "offense", "employed")

_LEVELS = {
    "sex": {"female": 0.5, "male": 0.5},
    "race": {"White or other": 0.23, "Black": 0.37, "Latino": 0.40},
    "immigrant_generation": {"third or later": 0.55, "second": 0.15, "first": 0.30},
    "poverty": {"no": 0.7, "yes": 0.3},
    "caregiver_status": {"married": 0.55, "separated": 0.17, "cohabiting": 0.10, "single": 0.18},
}
# Table 1 of Montana, Nagin, Neil and Sampson (2023), taken as log odds per standard deviation: the intercept, each
# level after the first in the order above, then low self-control.
_OLDER = np.array([-0.770, 0.651, 0.210, 0.427, -0.679, -0.498, 0.209, -0.097, 0.184, 0.162, 0.300])
_YOUNGER = np.array([-1.696, 0.615, 0.315, -0.061, -0.329, 0.453, -0.112, 0.453, 0.164, 0.675, 0.325])
_REACH = 0.88  # Predictors here are independent, so this much of the table's change gives the study's slope.


def birth_cohorts(n: int = 1_057, *, drift: float = 1.0, blank: float = 0.05, seed: int = 0) -> pl.DataFrame:
    """Simulated children of four birth cohorts, shaped like the Chicago study of cohort bias.

    The oldest three (1980, 1983 and 1986) share one model of arrest. Applied to those born in 1995, that model has a
    slope through the origin near 0.55.

    Parameters
    ----------
    n
        How many people.
    drift
        How far the youngest cohort's model moves from the older one: 0 for not at all, 1 for as far as in the study.
    blank
        The share of blanks in self-control and aggression. Household income has twice as many.

    Returns
    -------
    polars.DataFrame
        `person`, `birth_year`, the `FULL` predictors, `arrested`, each person's `true_risk`, and `true_risk_older`,
        which is the risk that they would have had in an older cohort.
    """
    random = np.random.default_rng(seed)
    year = random.choice([1980, 1983, 1986, 1995], n, p=[0.21, 0.22, 0.21, 0.36])
    columns: dict[str, object] = {"person": np.arange(1, n + 1), "birth_year": year}
    terms = [np.ones(n)]
    for name, shares in _LEVELS.items():
        chances = list(shares.values())
        code = random.choice(len(shares), n, p=chances)
        columns[name] = pl.Series(list(shares)).gather(code)
        terms += [((code == level) - p) / np.sqrt(p * (1 - p)) for level, p in enumerate(chances) if level]
    control = random.standard_normal(n).round(2)
    poor = terms[6] > 0
    x = np.column_stack([*terms, control])
    older = _chance(x @ _OLDER)
    risk = np.where(year == 1995, _chance(x @ (_OLDER + drift * _REACH * (_YOUNGER - _OLDER))), older)

    def with_blanks(values: np.ndarray, share: float) -> pl.Series:
        return pl.Series(np.where(random.random(n) < share, np.nan, values), nan_to_null=True)

    return pl.DataFrame(
        columns
        | {
            "low_self_control": with_blanks(control, blank),
            "aggression": with_blanks((0.6 * control + 0.8 * random.standard_normal(n)).round(2), blank),
            "household_income": with_blanks(np.exp(random.normal(3.6 - 0.8 * poor, 0.5)).round(), 2 * blank),
            "family_size": 2 + random.poisson(2.2, n),
            "neighborhood_poverty": _chance(random.normal(-1.5 + 0.7 * poor, 0.6)).round(2),
            "arrested": (random.random(n) < risk).astype(np.int64),
            "true_risk": risk,
            "true_risk_older": older,
        }
    )


def release_cohorts(
    n: int = 12_000,
    *,
    years: int = 8,
    level: float = -0.1,
    slopes: float = 0.0,
    mix: float = 0.0,
    releases_each: float = 1.0,
    seed: int = 0,
) -> pl.DataFrame:
    """Simulated releases from 2012 on, scored by a fixed point scale. Any drift starts after 2013.

    Parameters
    ----------
    n
        How many releases.
    level
        The yearly change in everyone's log odds of rearrest.
    slopes
        The yearly loss in the weight of prior arrests, as a share of its first value.
    mix
        The yearly growth in the mean number of prior arrests.
    releases_each
        Releases per person. Above 1, a person's releases share their age, record and an unrecorded trait.

    Returns
    -------
    polars.DataFrame
        `person`, `released` (a date), `year`, the `RELEASE_PREDICTORS`, `sex`, `score`, `category`, `rearrested` and
        `true_risk`.
    """
    random = np.random.default_rng(seed)
    people = max(1, round(n / releases_each))
    person = random.integers(people, size=n) if people < n else np.arange(n)
    first, end = np.datetime64("2012-01-01"), np.datetime64(f"{2012 + years}-01-01")
    released = first + random.integers((end - first).astype(int), size=n)
    year = released.astype("datetime64[Y]").astype(int) + 1970
    since = np.maximum(year - 2013, 0)
    age = (18 + random.gamma(3.0, 5.0, people)).clip(max=75).round()[person]
    priors = (random.poisson(random.gamma(2.0, 1.2, people))[person] + random.poisson(mix * since)).clip(max=12)
    offense = random.choice(3, n, p=[0.4, 0.35, 0.25])
    employed = random.random(n) < 0.45
    trait = random.standard_normal(people)[person] * (people < n)
    logit = -0.45 - 0.04 * (age - 33) + 0.24 * (1 - slopes * since) * (priors - 2.4) - 0.45 * employed
    risk = _chance(logit + np.array([0.0, 0.3, -0.2])[offense] + level * since + trait)
    score = np.minimum(priors, 6) + 2 * (age < 25) + (age < 35) + (offense == 1) + ~employed
    return pl.DataFrame(
        {
            "person": person + 1,
            "released": released,
            "year": year,
            "age": age.astype(np.int64),
            "prior_arrests": priors,
            "offense": pl.Series(["drug", "property", "violent"]).gather(offense),
            "employed": employed.astype(np.int64),
            "sex": pl.Series(["male", "female"]).gather((random.random(people) < 0.25).astype(np.int64)[person]),
            "score": score,
            "category": pl.Series(["low", "medium", "high"]).gather(np.digitize(score, [3, 6])),
            "rearrested": (random.random(n) < risk).astype(np.int64),
            "true_risk": risk,
        }
    )


def _chance(logit: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logit))

"""Simulated parolees who choose whether to join a program, with the truth kept beside them."""

import numpy as np
import polars as pl

PREDICTORS = ("age", "prior_arrests", "months_served", "substance_use", "offense")


def program_cases(n: int = 4_000, *, effect: float = -0.35, hidden: float = 0.0, seed: int = 0) -> pl.DataFrame:
    """Simulated parolees, some of whom joined a program. People at lower risk join more often.

    Parameters
    ----------
    n
        How many people.
    effect
        The program's change in the log odds of rearrest. It also adds `-4 * effect` to months employed.
    hidden
        How far an unrecorded motivation, in log odds per standard deviation, raises joining and lowers rearrest.

    Returns
    -------
    polars.DataFrame
        `person`, the `PREDICTORS`, `sex`, `joined`, the outcomes `rearrested` and `months_employed`, and each person's
        chance of rearrest with the program (`true_risk_with`) and without it (`true_risk_without`).
    """
    random = np.random.default_rng(seed)
    age = (18 + random.gamma(3.0, 5.0, n)).clip(max=75).round()
    priors = random.poisson(random.gamma(2.5, 1.0, n)).clip(max=12)
    offense = random.choice(3, n, p=[0.4, 0.35, 0.25])
    served = (random.gamma(3.0, 6.0, n) * np.array([0.8, 1.0, 1.5])[offense]).round(1)
    substance_use = random.random(n) < 0.35
    motivation = hidden * random.standard_normal(n)

    joining = -0.9 + 0.03 * (age - 33) - 0.16 * (priors - 2.5) - 0.01 * (served - 18) - 0.4 * substance_use
    joined = random.random(n) < _chance(joining + np.array([0.2, 0.0, -0.3])[offense] + motivation)
    risk = -0.045 * (age - 33) + 0.24 * (priors - 2.5) + 0.006 * (served - 18) + 0.5 * substance_use
    risk += np.array([0.0, 0.25, -0.2])[offense] - motivation
    without, with_program = _chance(risk), _chance(risk + effect)
    return pl.DataFrame(
        {
            "person": np.arange(1, n + 1),
            "age": age.astype(np.int64),
            "prior_arrests": priors,
            "months_served": served,
            "substance_use": substance_use.astype(np.int64),
            "offense": pl.Series(["drug", "property", "violent"]).gather(offense),
            "sex": pl.Series(["male", "female"]).gather((random.random(n) < 0.25).astype(np.int64)),
            "joined": joined.astype(np.int64),
            "rearrested": (random.random(n) < np.where(joined, with_program, without)).astype(np.int64),
            "months_employed": (18 - 2 * risk - 4 * effect * joined + random.normal(0, 4, n)).round(1),
            "true_risk_with": with_program,
            "true_risk_without": without,
        }
    )


def program_pilot(n: int = 4_000, *, hidden: float = 0.0, seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The people of `program_cases` as two files: participants with outcomes, and everyone else without."""
    cases = program_cases(n, hidden=hidden, seed=seed)
    participants, others = (cases.filter(pl.col("joined") == arm).drop("joined") for arm in (1, 0))
    return participants, others.drop("rearrested", "months_employed")


def _chance(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))

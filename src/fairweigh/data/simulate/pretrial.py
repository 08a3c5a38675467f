"""Simulated pretrial cases, already scored, in which the score means the same for every group."""

import numpy as np
import polars as pl


def simulate_cases(cases: int = 3000, *, people: int | None = None, seed: int = 0) -> pl.DataFrame:
    """Cases with a point `score`, its `category`, a probability `risk`, two outcomes and days at risk.

    `risk` is the true chance of `fta`. Where there are fewer `people` than cases, a person's cases are alike in
    both score and outcome. Race and sex are drawn apart from everything else, so no true difference exists.
    """
    from scipy.special import ndtr

    rng = np.random.default_rng(seed)
    person = np.arange(cases) if people is None else rng.integers(people, size=cases)

    def lasting(share: float) -> np.ndarray:
        """A standard normal, of whose variance this share stays with the person."""
        return np.sqrt(share) * rng.normal(size=person.max() + 1)[person] + np.sqrt(1 - share) * rng.normal(size=cases)

    def trait(labels: list[str], shares: list[float]) -> pl.Series:
        return pl.Series(labels).gather(rng.choice(len(labels), size=person.max() + 1, p=shares)[person])

    record = lasting(0.6)
    score = np.clip(np.round(8 + 3.5 * record), 0, 20).astype(int)
    fta = lasting(0.5) < 0.5 * record - 0.6
    open_days = rng.integers(30, 540, size=cases)
    return pl.DataFrame(
        {
            "person": person + 1,
            "race": trait(["White", "Black", "Hispanic"], [0.5, 0.3, 0.2]),
            "sex": trait(["Male", "Female"], [0.75, 0.25]),
            "score": score,
            "category": pl.Series(["Low", "Medium", "High"]).gather(np.digitize(score, [7, 12])),
            "risk": ndtr(0.5 * record - 0.6),
            "prior_fta": (record + rng.normal(size=cases) > 0.5).astype(int),
            "prior_fta_stated": (record + 1.5 * rng.normal(size=cases) > 1).astype(int),
            "fta": fta.astype(int),
            "new_arrest": (lasting(0.5) < 0.4 * record - 0.9).astype(int),
            "days": np.where(fta, np.ceil(open_days * rng.beta(1, 2, size=cases)), open_days).astype(int),
        }
    )

"""Simulated sentences: skewed, heaped on round numbers and statutory minimums, with a disparity of known size."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

RELEVANT = ("guideline_min", "guideline_max", "offense", "history_points", "weapon", "statutory_min")
IRRELEVANT = ("race", "sex", "age", "district", "custody", "judge_party", "race:judge_party")
# How a study of `simulate_sentences` is set up: `fw.sentences(cases, **OPTIONS)`.
OPTIONS = {
    "sentence": "months",
    "relevant": RELEVANT,
    "irrelevant": IRRELEVANT,
    "by": "judge",
    "guideline": RELEVANT[:2],
    "statutory_minimum": "statutory_min",
    "comparable": RELEVANT[:3],
    "case_id": "case",
}

_OFFENSES = np.array(["Drugs", "Firearms", "Fraud", "Immigration", "Robbery"])
_DISTRICTS = np.array(["Border", "Capital", "Coast", "Delta", "Hills", "Lakes", "Plains", "Valley"])
_MINIMUMS = np.array([0, 4, 10, 15, 24, 37, 57, 87, 121, 188])


def draw_sentences(
    center: ArrayLike, spread: ArrayLike, rng: np.random.Generator, *, least: ArrayLike = 0, heaped: bool = True
) -> np.ndarray:
    """Log-normal months with median `center` and log SD `spread`.

    If `heaped`, they are rounded as judges round (to the month, the half year, then the year), the shortest become
    probation, and none is under `least`.
    """
    months = np.asarray(center, float) * np.exp(np.asarray(spread) * rng.normal(size=np.shape(center)))
    if not heaped:
        return months
    step = np.select([months < 18, months < 72], [1, 6], 12)
    return np.maximum(np.where(months < 2, 0, np.round(months / step) * step), least)


def simulate_sentences(n: int = 5000, *, disparity: float = 0.15, heaped: bool = True, seed: int = 0) -> pl.DataFrame:
    """One row per simulated case. Offenses differ by district, race and sex, whether or not treatment does.

    Parameters
    ----------
    disparity
        Added to the log of the sentence for Black defendants, and twice over in the Delta district. At 0, sentences
        depend on the relevant factors alone.
    heaped
        Whether sentences pile up on round numbers and statutory minimums, or never tie.
    """
    rng = np.random.default_rng(seed)
    district = rng.choice(len(_DISTRICTS), n, p=[0.22, 0.16, 0.14, 0.12, 0.1, 0.1, 0.08, 0.08])
    offense = np.where(rng.random(n) < np.where(district == 0, 0.6, 0.08), 3, rng.choice([0, 0, 1, 2, 4], n))
    race = np.where(rng.random(n) < np.where(offense == 3, 0.9, 0.2), "Hispanic", rng.choice(["Black", "White"], n))
    points = rng.negative_binomial(1, np.where(offense == 2, 0.5, 0.22))
    weapon = rng.random(n) < np.array([0.25, 0.7, 0.01, 0.01, 0.5])[offense]
    severity = np.array([6, 4.5, 3, 1, 6])[offense] + 0.1 * points + rng.normal(0, 1.3, n)
    low = _MINIMUMS[severity.round().clip(0, len(_MINIMUMS) - 1).astype(int)]
    high = np.maximum(low + 6, low * 5 // 4)
    least = np.where((offense == 0) & (low >= 57), np.where(low >= 121, 120, 60), 0)
    judge = district * 4 + rng.integers(4, size=n)
    unfair = disparity * ((race == "Black") + 2 * (district == 3))
    center = (low + high) / 2 * np.array([0.72, 0.85, 0.6, 0.8, 0.9])[offense] * np.exp(0.2 * weapon + unfair)
    spread = np.array([0.35, 0.25, 0.5, 0.3, 0.25])[offense] + 0.3 / (1 + low / 6)
    return pl.DataFrame(
        {
            "case": [f"S{number:07d}" for number in range(1, n + 1)],
            "months": draw_sentences(center, spread, rng, least=least, heaped=heaped),
            "guideline_min": low,
            "guideline_max": high,
            "offense": _OFFENSES[offense],
            "history_points": points,
            "weapon": np.where(weapon, "yes", "no"),
            "statutory_min": least if heaped else 0,
            "race": race,
            "sex": np.where(rng.random(n) < np.where(offense == 2, 0.3, 0.1), "Female", "Male"),
            "age": (18 + rng.gamma(3, 6, n) + 6 * (offense == 2)).astype(int),
            "district": _DISTRICTS[district],
            "custody": np.where(rng.random(n) < np.where(offense == 2, 0.3, 0.8), "Detained", "Released"),
            "judge": [f"Judge {number + 1:02d}" for number in judge],
            "judge_party": np.where(judge % 2, "Republican", "Democratic"),
        }
    )

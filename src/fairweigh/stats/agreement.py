"""How far two sources or two raters agree."""

import numpy as np

from fairweigh.stats.clusters import sum_by_person
from fairweigh.stats.intervals import Interval, normal_interval


@np.errstate(divide="ignore", invalid="ignore")
def kappa(
    first: np.ndarray, second: np.ndarray, person: np.ndarray | None, *, power: int = 0, level: float
) -> Interval:
    """Cohen's kappa, with the variance of Fleiss, Cohen and Everitt (1969).

    `power` 1 or 2 weights a disagreement by the distance between the two numbers, or by its square.
    """
    values, codes = np.unique(np.concatenate([first, second]), return_inverse=True)
    a, b = np.split(codes, 2)
    distance = np.abs(values[:, None] - values).astype(float)
    cost = distance**power if power else np.sign(distance)
    share_a, share_b = (np.bincount(one, minlength=len(values)) / len(a) for one in (a, b))
    observed, by_chance = cost[a, b].mean(), share_a @ cost @ share_b
    chance_influence = (cost @ share_b)[a] + (share_a @ cost)[b] - 2 * by_chance
    influence = (observed / by_chance * chance_influence - (cost[a, b] - observed)) / by_chance / len(a)
    se = np.linalg.norm(sum_by_person(influence, person))
    return normal_interval(1 - observed / by_chance, se if se > 1e-12 else np.nan, level=level, within=(-1, 1))

"""The gap between two groups' rates among rows that are otherwise alike."""

import numpy as np

from fairweigh.stats.clusters import sum_by_person
from fairweigh.stats.intervals import Interval, normal_interval, two_sided_p


@np.errstate(divide="ignore", invalid="ignore")
def stratified_gap(
    event: np.ndarray, in_group: np.ndarray, stratum: np.ndarray, person: np.ndarray | None, *, level: float
) -> tuple[Interval, float]:
    """Mantel and Haenszel's risk difference, the group minus the rest, and its p-value.

    It equals the group's slope in a linear model with an intercept per stratum, whose sandwich variance is used.
    """
    size = np.bincount(stratum)[stratum]
    contrast = in_group - np.bincount(stratum, in_group)[stratum] / size
    excess = event - np.bincount(stratum, event)[stratum] / size
    information = contrast @ contrast
    gap = contrast @ excess / information
    weight = contrast * np.sqrt(size / np.maximum(size - 1, 1)) / information
    se, null_se = (np.linalg.norm(sum_by_person(weight * left, person)) for left in (excess - gap * contrast, excess))
    return normal_interval(gap, se or np.nan, level=level, within=(-1, 1)), float(two_sided_p(gap / null_se))

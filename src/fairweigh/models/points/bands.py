"""Where a number may be cut. Only the numbers are read here; the outcome chooses among the cuts in the search."""

import math

import numpy as np

from fairweigh.models.points._kernels import Floats

EVERY_VALUE = 80  # Up to this many distinct values, such as ages in years, a cut may fall before any of them.
QUANTILES = 40


def candidate_cuts(values: Floats) -> Floats:
    """Round numbers at which a new band may begin, rising.

    Examples
    --------
    >>> candidate_cuts(np.array([0, 1, 2, 2, 7, 13.4])).tolist()
    [1.0, 2.0, 5.0, 10.0]
    """
    marks = np.unique(values)
    if len(marks) > EVERY_VALUE:
        # The second mark keeps "none" apart from "any" where most cases sit at the lowest value.
        marks = np.union1d(np.quantile(values, np.linspace(0, 1, QUANTILES + 1), method="lower"), marks[:2])
    return np.array([roundest(low, high) for low, high in zip(marks[:-1].tolist(), marks[1:].tolist(), strict=True)])


def roundest(low: float, high: float) -> float:
    """The number above `low`, and at most `high`, that a person would find simplest."""
    if low < 0 <= high:
        return 0.0
    top = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(top, max(top - 15, -300), -1):
        for unit in (10.0**power, 10.0**power / 2):
            for multiple in (math.floor(low / unit), math.floor(low / unit) + 1, math.floor(low / unit) + 2):
                if low < (number := round(multiple * unit, 1 - power)) <= high:
                    return number
    return high

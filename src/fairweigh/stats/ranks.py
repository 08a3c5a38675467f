"""How far two rankings of the same people agree."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Agreement:
    """Spearman's correlation, and the share of one top quartile that is in the other. NaN if a ranking is flat."""

    spearman: float
    overlap: float


def rank_agreement(first: np.ndarray, second: np.ndarray) -> Agreement:
    """Compare two scores. Tied people share their ranks, and share the last places in a top quartile equally.

    Two rankings with the same ties overlap fully: a place shared in both is counted once, not split twice.
    """
    (rank_a, top_a), (rank_b, top_b) = _standing(first), _standing(second)
    spread = np.sqrt((rank_a @ rank_a) * (rank_b @ rank_b))
    if spread == 0:
        return Agreement(np.nan, np.nan)
    return Agreement(float(rank_a @ rank_b / spread), float(np.minimum(top_a, top_b).sum() / top_a.sum()))


def _standing(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's centered midrank, and their share of a place in the top quartile."""
    _, level, counts = np.unique(scores, return_inverse=True, return_counts=True)
    through = counts.cumsum()
    return (through - counts / 2 - len(scores) / 2)[level], ((through - 0.75 * len(scores)) / counts).clip(0, 1)[level]

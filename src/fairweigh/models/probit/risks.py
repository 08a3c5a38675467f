"""What the model believes about each row's risk: a whole distribution, kept as a few dozen quantiles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from fairweigh.compiled import compiled
from fairweigh.errors import InputError
from fairweigh.stats.intervals import Interval

# Quantiles are held at these normal scores, on the probit scale, where they are nearly a straight line.
SCORES = np.linspace(-3.6, 3.6, 73)
STEP = SCORES[1] - SCORES[0]


@dataclass(frozen=True)
class Risks:
    """The posterior distribution of each row's own chance of the event.

    Attributes
    ----------
    mean
        The predicted risk.
    probits
        (rows, 73): the quantiles of the risk's probit at the normal scores `SCORES`.
    """

    mean: np.ndarray
    probits: np.ndarray

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, rows: ArrayLike | slice) -> "Risks":
        chosen = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        return Risks(self.mean[chosen], self.probits[chosen])

    def quantile(self, share: float) -> np.ndarray:
        """The risk that each row is below with this probability."""
        if not 0 < share < 1:
            raise InputError(f"A quantile or level must lie between 0 and 1, not {share}.", option="level")
        place = (ndtri(share) - SCORES[0]) / STEP
        slot = int(np.clip(place, 0, len(SCORES) - 2))
        below, above = self.probits[:, slot].astype(float), self.probits[:, slot + 1]
        return ndtr(below + (place - slot) * (above - below))

    def interval(self, level: float = 0.95) -> Interval:
        """The mean, with the equal-tailed credible interval."""
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, not {level}.", option="level")
        return Interval(self.mean, self.quantile((1 - level) / 2), self.quantile((1 + level) / 2))

    def above(self, thresholds: ArrayLike) -> np.ndarray:
        """The probability that each row's risk exceeds a threshold; (rows, thresholds) for several."""
        risks = np.asarray(thresholds, float)
        if not ((risks >= 0) & (risks <= 1)).all():
            raise InputError("A threshold is a risk between 0 and 1, such as 0.25.", option="threshold")
        cuts = ndtri(risks.ravel())
        scores = _scores_at(self.probits, np.broadcast_to(cuts, (len(self), len(cuts))))
        return ndtr(-scores).reshape(len(self), *risks.shape)

    def exceeds(self, other: "Risks") -> np.ndarray:
        """The probability that each row's risk is higher than that of a different person, row by row of `other`.

        The two are treated as independent. They share the coefficients, which matters only in small samples.
        """
        rows = np.broadcast_shapes((len(self),), (len(other),))[0]
        own, theirs = (np.broadcast_to(one.probits, (rows, len(SCORES))) for one in (self, other))
        weights = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()
        # Averaging the two ways round makes the chances of a > b and of b > a add up to one exactly.
        return 0.5 + (ndtr(_scores_at(theirs, own)) - ndtr(_scores_at(own, theirs))) @ weights / 2


@compiled()
def _scores_at(probits: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Each cut's normal score in its row's distribution. The search resumes, so rising cuts cost one step each."""
    scores, last = np.empty(cuts.shape), len(SCORES) - 2
    for row in range(len(probits)):
        slot = 0
        for place in range(cuts.shape[1]):
            cut = cuts[row, place]
            while slot > 0 and probits[row, slot] > cut:
                slot -= 1
            while slot < last and probits[row, slot + 1] < cut:
                slot += 1
            width = max(probits[row, slot + 1] - probits[row, slot], 1e-9)
            scores[row, place] = SCORES[0] + STEP * (slot + (cut - probits[row, slot]) / width)
    return scores

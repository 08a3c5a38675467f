"""The distribution of like cases' sentences, from held-out residuals, with its heaps where they really are.

Standardized residuals alone smear a heap: sixty months is a different residual for each case that gets it. So within
a stratum each sentence is paired, by rank, with a value on a smoothed scale that has no heaps. Residuals and their
quantiles are taken on that scale, and the answer is paired back to a sentence that was really given.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

SMOOTHING = 0.5  # Each sentence is spread over a normal curve of this many of its SDs.
POINTS = 9


@dataclass(frozen=True)
class Forecast:
    """What stage one says of some cases, none of which it was fitted to."""

    stratum: np.ndarray
    expected: np.ndarray
    sd: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Forecast":
        return Forecast(self.stratum[rows], self.expected[rows], self.sd[rows])

    def members(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each stratum present, with its rows."""
        order = np.argsort(self.stratum, kind="stable")
        strata, starts = np.unique(self.stratum[order], return_index=True)
        return zip(strata.tolist(), np.split(order, starts[1:]), strict=False)


@dataclass(frozen=True)
class LikeCases:
    """For each stratum, from `starts`, three sorted runs: the sentences, their smoothed values, and the residuals."""

    starts: np.ndarray
    sentences: np.ndarray
    smoothed: np.ndarray
    residuals: np.ndarray

    @classmethod
    def learn(cls, forecast: Forecast, sentence: np.ndarray, rng: np.random.Generator) -> Self:
        runs = []
        for _, rows in forecast.members():
            rows = rows[np.lexsort((rng.random(len(rows)), sentence[rows]))]
            spread = SMOOTHING * ndtri((np.arange(POINTS) + rng.uniform(0.01, 0.99, (len(rows), 1))) / POINTS)
            pooled = sentence[rows, None] + forecast.sd[rows, None] * spread
            smoothed = np.sort(pooled, axis=None)[POINTS // 2 :: POINTS]
            runs.append([sentence[rows], smoothed, np.sort((smoothed - forecast.expected[rows]) / forecast.sd[rows])])
        return cls(np.concatenate([[0], np.cumsum(np.bincount(forecast.stratum))]), *np.concatenate(runs, axis=1))

    def sentences_in(self, stratum: int) -> np.ndarray:
        return self._runs(stratum)[0]

    def quantile(self, forecast: Forecast, share: float) -> np.ndarray:
        """The sentence that `share` of like cases do not exceed."""
        answer = np.empty(len(forecast.sd))
        for stratum, rows in forecast.members():
            sentences, smoothed, residuals = self._runs(stratum)
            # A new case falls in any of the n + 1 gaps between n residuals with equal chance.
            residual = np.interp(share * (len(residuals) + 1) - 1, np.arange(len(residuals)), residuals)
            value = forecast.expected[rows] + residual * forecast.sd[rows]
            nearest = np.searchsorted((smoothed[1:] + smoothed[:-1]) / 2, value)
            # A case unlike the rest of its stratum may lie beyond all of its sentences.
            beyond = value - value.clip(smoothed[0], smoothed[-1])
            answer[rows] = np.maximum(sentences[nearest] + beyond, 0)
        return answer

    def share_above(self, forecast: Forecast, sentence: np.ndarray, *, or_equal: bool = False) -> np.ndarray:
        """The share of like cases with a longer sentence than this."""
        answer = np.empty(len(sentence))
        for stratum, rows in forecast.members():
            sentences, smoothed, residuals = self._runs(stratum)
            edges = np.concatenate([smoothed[:1], (smoothed[1:] + smoothed[:-1]) / 2, smoothed[-1:]])
            value = edges[np.searchsorted(sentences, sentence[rows], "left" if or_equal else "right")]
            value += sentence[rows] - sentence[rows].clip(sentences[0], sentences[-1])
            passed = np.searchsorted(residuals, (value - forecast.expected[rows]) / forecast.sd[rows])
            answer[rows] = 1 - (passed + 0.5) / (len(residuals) + 1)
        return answer

    def _runs(self, stratum: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        run = slice(self.starts[stratum], self.starts[stratum + 1])
        return self.sentences[run], self.smoothed[run], self.residuals[run]

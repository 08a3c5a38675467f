"""Rows arranged person by person, and the priors that every sampler shares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairweigh.stats.patterns import distinct_rows

PRIOR_VARIANCE = 9.0  # Of the intercept and of each slope on a standardized predictor. Tau is half-normal(0, 1).


@dataclass(frozen=True)
class Panel:
    """Each person's rows together, people with fewer rows first.

    Attributes
    ----------
    design
        (rows, terms) in single precision: a column of ones, then the standardized predictors.
    signs
        +1 where the event happened and -1 where it did not.
    starts
        Where each person's rows begin, then the number of rows.
    """

    design: np.ndarray
    signs: np.ndarray
    starts: np.ndarray

    @classmethod
    def arrange(cls, design: np.ndarray, events: np.ndarray, people: np.ndarray) -> "Panel":
        """Sort rows by their content, so that their order in the file cannot matter. `people` are codes from 0."""
        sizes = np.bincount(people)
        content = np.einsum("ij,j->i", design, np.cos(np.arange(design.shape[1], dtype=np.float32))) + events
        rank = np.empty(len(sizes), np.int64)
        rank[np.argsort(sizes, kind="stable")] = np.arange(len(sizes))
        bits = content.astype(np.float32).view(np.uint32)
        order = np.argsort((rank[people] << 33) | (events.astype(np.int64) << 32) | bits)
        signs = np.where(events[order], np.float32(1), np.float32(-1))
        return cls(design.take(order, axis=0), signs, _starts(np.sort(sizes[sizes > 0])))

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each person's number of rows."""
        return np.diff(self.starts)

    def take(self, people: np.ndarray) -> "Panel":
        """The people at these ascending positions."""
        starts = _starts(self.sizes[people])
        rows = np.arange(starts[-1]) + np.repeat(self.starts[people] - starts[:-1], self.sizes[people])
        return Panel(self.design[rows], self.signs[rows], starts)

    def patterns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distinct pairs of predictors and outcome, as (design, signs), and which pair each row is."""
        distinct = distinct_rows(np.column_stack([self.design, self.signs]))
        return self.design[distinct.first], self.signs[distinct.first], distinct.of_row


def _starts(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes)])

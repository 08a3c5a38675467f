"""Strata of like cases: the leaves of one tree, which gathers the cases that the model treats alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairweigh.models.hbart.rules import Predictor, sorted_patterns

COLUMN, LOW, HIGH, OUTSIDE, INSIDE = range(5)
MOST_LEVELS = 64  # Of one category, the commonest that may be split off.


@dataclass(frozen=True)
class Strata:
    """A row of `nodes` sends a case INSIDE if its code in COLUMN is from LOW to HIGH. A leaf's COLUMN is -1."""

    nodes: np.ndarray

    @classmethod
    def learn(
        cls, predictors: Sequence[Predictor], codes: np.ndarray, expected: np.ndarray, sd: np.ndarray, fewest: int
    ) -> Self:
        """Each stratum has at least `fewest` cases. The sentences play no direct part, lest noise pick the splits."""
        from sklearn.tree import DecisionTreeRegressor

        distinct, which = sorted_patterns(codes)
        count = np.bincount(which)
        mean, spread = (np.bincount(which, part) / count for part in (expected, sd))
        # Distance in SDs, not months: a month matters as much among short sentences as a year does among long ones.
        order, position = np.argsort(mean, kind="stable"), np.empty(len(mean))
        position[order] = np.cumsum(np.diff(mean[order], prepend=mean.min()) / spread[order])
        features: list[tuple[int, int]] = []
        for column, predictor in enumerate(predictors):
            sizes = np.bincount(codes[:, column])
            common = [level for level in np.argsort(-sizes, kind="stable")[:MOST_LEVELS] if sizes[level] >= fewest]
            features += [(column, -1)] if predictor.levels is None else [(column, level) for level in common]
        if not features or len(codes) < 2 * fewest:
            return cls(np.full((1, 5), -1))
        x = np.column_stack([distinct[:, c] if level < 0 else distinct[:, c] == level for c, level in features])
        model = DecisionTreeRegressor(min_weight_fraction_leaf=(fewest - 0.5) / len(codes), random_state=0)
        tree = model.fit(x, np.column_stack([position, np.sqrt(2) * np.log(spread)]), sample_weight=count).tree_
        column, level = np.array(features)[tree.feature.clip(0)].T
        low = np.where(level < 0, np.floor(tree.threshold) + 1, level)
        high = np.where(level < 0, np.iinfo(np.uint16).max, level)
        parts = [np.where(tree.children_left < 0, -1, column), low, high, tree.children_left, tree.children_right]
        return cls(np.column_stack(parts).astype(np.int64))

    def __len__(self) -> int:
        return int(np.count_nonzero(self.nodes[:, COLUMN] < 0))

    def of(self, codes: np.ndarray) -> np.ndarray:
        """Each row's stratum, from 0."""
        place, rows = np.zeros(len(codes), np.int64), np.arange(len(codes))
        while len(rows := rows[self.nodes[place[rows], COLUMN] >= 0]):
            node = self.nodes[place[rows]].T
            code = codes[rows, node[COLUMN]]
            place[rows] = np.where((node[LOW] <= code) & (code <= node[HIGH]), node[INSIDE], node[OUTSIDE])
        return (np.cumsum(self.nodes[:, COLUMN] < 0) - 1)[place]

    def check(self, columns: int) -> None:
        """Raise ValueError unless this is a tree on that many columns, whose every path ends."""
        splits = np.flatnonzero(self.nodes[:, COLUMN] >= 0)
        children = self.nodes[splits][:, [OUTSIDE, INSIDE]]
        if (
            self.nodes.shape[1:] != (5,)
            or self.nodes[:, COLUMN].max() >= columns
            or ((children <= splits[:, None]) | (children >= len(self.nodes))).any()
        ):
            raise ValueError("the strata do not form a tree")

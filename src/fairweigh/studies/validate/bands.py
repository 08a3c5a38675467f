"""Scores pooled into bands that hold enough people to publish. No band straddles a threshold or a category's edge."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fairweigh.report.words import plain
from fairweigh.stats.roc import Tally
from fairweigh.studies.grouping import Grouping
from fairweigh.studies.validate.sample import Pair

MOST_POINTS = 30  # A score with more distinct values is cut into tenths.


@dataclass(frozen=True)
class Bands:
    """`starts` are places among the distinct scores; `fine` cuts the same bands further, for smooth curves.

    `category` is each band's category, where the score alone decides it.
    """

    rows: Grouping
    starts: np.ndarray
    fine: np.ndarray
    category: list[str | None] | None


def make_bands(pair: Pair, counts: Tally, cuts: Sequence[float], min_cell: int) -> Bands:
    distinct, person = len(counts.scores), pair.cases.person
    # A person's rows add up to one, so a band's weight never overstates its people.
    weight = np.bincount(counts.rank, None if person is None else 1 / np.bincount(person)[person])
    category = _category_of_score(pair, counts)
    edges = [
        0,
        *np.searchsorted(counts.scores, cuts),
        *([] if category is None else np.flatnonzero(np.diff(category)) + 1),
    ]
    tenth = weight.sum() / 10 if distinct > MOST_POINTS else 0
    starts = _pooled(weight, np.array(edges, int), max(tenth, min_cell), min_cell)
    fine = _pooled(weight, starts, max(tenth / 10, min_cell), min_cell)
    ends = np.append(starts[1:], distinct) - 1
    labels = [_label(*sorted(pair.sign * counts.scores[[start, end]])) for start, end in zip(starts, ends, strict=True)]
    if len(set(labels)) < len(labels):
        labels = [f"{place}: {label}" for place, label in enumerate(labels, start=1)]
    band_of_score = np.repeat(np.arange(len(starts), dtype=np.int32), ends - starts + 1)
    named = pair.cases.categories(pair.score)
    categories = None if category is None or named is None else [named.groups[code] for code in category[starts]]
    return Bands(Grouping("band", labels, band_of_score[counts.rank]), starts, fine, categories)


def _category_of_score(pair: Pair, counts: Tally) -> np.ndarray | None:
    categories = pair.cases.categories(pair.score)
    if categories is None:
        return None
    category = np.zeros(len(counts.scores), int)
    category[counts.rank] = categories.codes
    is_stepwise = np.array_equal(category[counts.rank], categories.codes) and (np.diff(category) >= 0).all()
    return category if is_stepwise else None


def _pooled(weight: np.ndarray, edges: np.ndarray, target: float, least: float) -> np.ndarray:
    """Starts of runs that keep the `edges` and reach the `target` weight. A light remainder joins the run before it."""
    before = np.append(0, weight.cumsum())
    bounds = np.unique(np.append(edges, len(weight)))
    starts = []
    for start, stop in pairwise(bounds):
        starts.append(start)
        while True:
            start = max(start + 1, np.searchsorted(before, before[start] + target - 1e-9))
            if start >= stop or before[stop] - before[start] < max(least, target / 2) - 1e-9:
                break
            starts.append(start)
    return np.array(starts)


def _label(low: float, high: float) -> str:
    low_text, high_text = (
        plain(value if value % 1 == 0 or abs(value) >= 1000 else float(f"{value:.3g}")) for value in (low, high)
    )
    return low_text if low_text == high_text else f"{low_text} to {high_text}"

"""What can be said of one case: how wide its interval is, and whether it is clear of a threshold or of another case."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from fairweigh.stats.intervals import Interval, wilson_interval
from fairweigh.studies.grouping import stacked
from fairweigh.studies.individual.cells import Cells, Holdout
from fairweigh.studies.individual.schemes import Scheme

PAST_STEPS = (0, 1, 2, 3, 5, 10, 20, 50)
FEWEST_IN_LAST = 50
FLAG_CUTS = np.array([0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.75])
MOST_BANDS, FEWEST_A_BAND = 100, 30
MOST_PAIRS = 20_000


def person_tables(
    holdout: Holdout, scheme: Scheme, threshold: float, certainties: Sequence[float], rng: np.random.Generator
) -> dict[str, pl.DataFrame]:
    """`intervals`, `interval_bands`, `interval_length`, `flags` and `told_apart`."""
    limits = {known: risks.interval(holdout.level) for known, risks in holdout.risks.items()}
    cells = [Cells(holdout, grouping) for grouping in holdout.groupings]
    return {
        "intervals": stacked(_intervals(cells, limits, threshold)),
        "interval_bands": stacked(_bands(holdout, known, limits[known], threshold) for known in limits),
        "interval_length": stacked(_lengths(holdout, scheme, limits)),
        "flags": stacked(_flags(holdout, cells, np.union1d(FLAG_CUTS, threshold), sorted(set(certainties)))),
        "told_apart": stacked(_told_apart(holdout, rng)),
    }


def _intervals(cells: Sequence[Cells], limits: dict[str, Interval], threshold: float) -> Iterator[pl.DataFrame]:
    for known, interval in limits.items():
        below, above = interval.high < threshold, interval.low > threshold
        for one in cells:
            yield one.frame(one.mean(interval.high - interval.low), known=known, metric="length")
            for metric, marked in {"clear": below | above, "below": below, "above": above}.items():
                yield one.frame(one.share(marked), known=known, metric=metric)


def _bands(holdout: Holdout, known: str, limits: Interval, threshold: float) -> pl.DataFrame:
    """Cases in the order of the paper's Figure 8, averaged in equal bands so that none is drawn alone."""
    median, cases = holdout.risks[known].quantile(0.5), len(limits.low)
    upper = median > np.median(median)
    order = np.lexsort([np.where(upper, limits.low, limits.high), upper])
    bands, band = int(np.clip(cases // FEWEST_A_BAND, 1, MOST_BANDS)), np.empty(cases, np.int64)
    band[order] = np.arange(cases) * bands // cases
    cells = Cells(holdout, holdout.groupings[0], {"band": ([str(place + 1) for place in range(bands)], band)})
    clear = (limits.high < threshold) | (limits.low > threshold)
    columns = {name: cells.average(values) for name, values in (limits.columns() | {"clear": clear}).items()}
    return cells.frame(columns, known=known).drop("by", "group").cast({"band": pl.Int64})


def in_steps(counts: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Labels such as "2", "3-4" and "5+", and each count's place. The last step takes in a thin tail."""
    steps = [step for step in PAST_STEPS if step < 3 or (counts >= step).sum() >= FEWEST_IN_LAST]
    labels = [f"{low}–{high - 1}" if high - low > 1 else str(low) for low, high in pairwise(steps)]
    return [*labels, f"{steps[-1]}+"], np.searchsorted(steps, counts, side="right") - 1


def _lengths(holdout: Holdout, scheme: Scheme, limits: dict[str, Interval]) -> Iterator[pl.DataFrame]:
    past = {"past": in_steps(holdout.past)}
    crossed = Cells(holdout, holdout.groupings[0], {"risk_group": (scheme.labels, scheme.assigned), **past})
    for cells in [crossed, *(Cells(holdout, grouping, past) for grouping in holdout.groupings)]:
        for known, interval in limits.items():
            yield cells.frame(cells.mean(interval.high - interval.low), known=known, grouping=scheme.name)


def _flags(
    holdout: Holdout, cells: Sequence[Cells], cuts: np.ndarray, certainties: Sequence[float]
) -> Iterator[pl.DataFrame]:
    """The share of cases for which it is at least `certainty` sure that the risk exceeds `threshold`."""
    for known, risks in holdout.risks.items():
        for certainty in certainties:
            floor = risks.quantile(1 - certainty)
            for cut in cuts:
                for one in cells:
                    yield one.frame(one.share(floor >= cut), known=known, certainty=certainty, threshold=cut)


def _told_apart(holdout: Holdout, rng: np.random.Generator) -> Iterator[dict[str, object]]:
    """The share of random pairs of different people for which it is `level` sure whose risk is higher.

    No case is in two pairs, so that the pairs are close to independent.
    """
    shuffled = rng.permutation(len(holdout.person))
    first, second = shuffled[: 2 * min(len(shuffled) // 2, MOST_PAIRS)].reshape(2, -1)
    differ = holdout.person[first] != holdout.person[second]
    for known, risks in holdout.risks.items():
        chances = risks[first[differ]].exceeds(risks[second[differ]])
        sure = wilson_interval((abs(chances - 0.5) >= holdout.level - 0.5).sum(), len(chances), level=holdout.level)
        people = len(np.unique(holdout.person[np.concatenate([first[differ], second[differ]])]))
        yield {"known": known, "pairs": len(chances), "people": people, **sure.row()}

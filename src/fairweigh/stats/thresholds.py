"""Flagging at a threshold: a score equal to it or higher is flagged."""

import numpy as np

from fairweigh.stats.rates import Rates, rates_by_cell
from fairweigh.stats.roc import tally

METRICS = ("fpr", "fnr", "ppv", "npv", "flagged")


def youden_from_counts(scores: np.ndarray, events: np.ndarray, others: np.ndarray) -> float:
    """The score that maximizes sensitivity plus specificity. Of equals, the one that flags fewest."""
    if not (events.sum() and others.sum()):
        return np.nan
    gain = (
        events[::-1].cumsum() * others.sum() - others[::-1].cumsum() * events.sum()
    )  # Whole numbers, so ties are exact.
    present = (events + others)[::-1] > 0
    return float(scores[::-1][present][np.argmax(gain[present])])


def youden_threshold(score: np.ndarray, event: np.ndarray) -> float:
    """Youden's (1950) threshold; NaN with only one class."""
    counts = tally(score, event)
    return youden_from_counts(counts.scores, counts.events, counts.others)


def error_rates(
    flagged: np.ndarray, event: np.ndarray, cell: np.ndarray, cells: int, person: np.ndarray | None = None
) -> dict[str, Rates]:
    """Each of METRICS in each cell."""

    def among(rows: np.ndarray | slice, happened: np.ndarray) -> Rates:
        return rates_by_cell(happened[rows], cell[rows], cells, None if person is None else person[rows])

    return {
        "fpr": among(~event, flagged),
        "fnr": among(event, ~flagged),
        "ppv": among(flagged, event),
        "npv": among(~flagged, ~event),
        "flagged": among(slice(None), flagged),
    }

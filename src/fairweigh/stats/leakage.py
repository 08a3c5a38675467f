"""Predictors that give the outcome away, such as one that is filled in only after a rearrest."""

from dataclasses import dataclass

import numpy as np

from fairweigh.stats.roc import auc_from_counts

LEAST_ROWS = 20
NEAR_CERTAIN = 0.99
MOST_AUC = 0.97


@dataclass(frozen=True)
class Giveaway:
    """Some values of a predictor, `rows` rows in all, settle the outcome: `events` of those rows have it."""

    rows: int
    events: int
    blank: bool  # Whether being blank, or not being blank, is enough to tell.


def find_giveaway(values: np.ndarray, outcome: np.ndarray, *, ordered: bool) -> Giveaway | None:
    """Evidence that one predictor records the outcome, or None.

    No honest risk factor is nearly certain about many people. A predictor is a giveaway when the values at which at
    least 99% have the outcome hold a quarter of all events, when the values at which almost nobody has it hold half of
    all non-events, or when it alone has an AUC of 0.97.

    Parameters
    ----------
    values
        Numbers, or codes of categories, with NaN for blanks.
    ordered
        Whether the values are numbers, which are then cut into twentieths.
    """
    blank = np.isnan(values)
    if found := _settled(blank.astype(np.intp), outcome, blank=True):
        return found
    if blank.all():
        return None
    edges = np.unique(values[~blank])
    if ordered and len(edges) > 20:
        edges = np.unique(np.quantile(values[~blank], np.arange(1, 21) / 20, method="lower"))
    return _settled(np.searchsorted(edges, values), outcome, blank=False)  # NaN sorts last, to a level of its own.


def _settled(level: np.ndarray, outcome: np.ndarray, *, blank: bool) -> Giveaway | None:
    rows, events = np.bincount(level), np.bincount(level, outcome)
    total, rate = events.sum(), outcome.mean()
    # Among many tiny levels some are pure by chance, so each must be large enough for purity to be a surprise.
    always = (events >= NEAR_CERTAIN * rows) & (rows * -np.log(max(rate, 1e-12)) >= 7)
    never = (events <= (1 - NEAR_CERTAIN) * rate * rows) & (rows * rate >= 7)
    if events[always].sum() >= max(LEAST_ROWS, total / 4):
        return Giveaway(int(rows[always].sum()), int(events[always].sum()), blank)
    if rows[never].sum() * rate >= LEAST_ROWS and rows[never].sum() >= (len(level) - total) / 2:
        return Giveaway(int(rows[never].sum()), int(events[never].sum()), blank)
    rates = np.where(rows >= LEAST_ROWS, events / np.maximum(rows, 1), rate)
    rank = np.unique(rates, return_inverse=True)[1]
    hits, misses = np.bincount(rank, events), np.bincount(rank, rows - events)
    if min(total, misses.sum()) >= LEAST_ROWS and auc_from_counts(hits, misses) >= MOST_AUC:
        return Giveaway(int(rows[rates > rate].sum()), int(events[rates > rate].sum()), blank)
    return None

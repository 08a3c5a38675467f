"""Outcomes over time at risk, where a case with no event is known only up to the end of its follow-up."""

import numpy as np

from fairweigh.compiled import compiled
from fairweigh.stats.clusters import sum_by_person
from fairweigh.stats.intervals import Interval, critical_z, normal_interval


@np.errstate(divide="ignore", invalid="ignore")
def kaplan_meier(
    time: np.ndarray, event: np.ndarray, days: np.ndarray, person: np.ndarray | None, *, level: float
) -> tuple[Interval, np.ndarray]:
    """The share with the event by each of `days`, and the rows still at risk then.

    Limits are on the log(-log) scale, from each row's influence: Greenwood's variance, or by person the robust one.
    Past the longest follow-up the share is NaN, unless everyone has had the event.
    """
    times, place = np.unique(time, return_inverse=True)
    events = np.bincount(place, event)
    at_risk = np.bincount(place)[::-1].cumsum()[::-1]
    last = np.searchsorted(times, days, side="right") - 1
    log_survival = np.append(np.log1p(-events / at_risk).cumsum(), 0)[last]
    greenwood = np.append((events / at_risk / (at_risk - events)).cumsum(), 0)
    if person is None:
        se = np.sqrt(greenwood[last])
    else:
        jump = np.where(event, 1 / (at_risk - events)[place], 0)
        influences = (np.where(place <= end, jump, 0) - greenwood[np.minimum(place, end)] for end in last)
        se = np.array([np.linalg.norm(sum_by_person(influence, person)) for influence in influences])
    log_survival = np.where((days > times[-1]) & np.isfinite(log_survival), np.nan, log_survival)
    stretch = np.exp(critical_z(level) * se / -log_survival)
    share = Interval(0 - np.expm1(log_survival), -np.expm1(log_survival / stretch), -np.expm1(log_survival * stretch))
    return share, np.append(at_risk, 0)[np.searchsorted(times, days)]


@np.errstate(divide="ignore", invalid="ignore")
def harrell_c(
    score: np.ndarray, time: np.ndarray, event: np.ndarray, person: np.ndarray | None, *, level: float
) -> Interval:
    """How often the case with the earlier event has the higher score, as R's `survival::concordance` gives it."""
    rank = np.unique(score, return_inverse=True)[1]
    # On one day, events come before the ends of follow-up, and two events cannot be ordered.
    moment = 2 * np.unique(time, return_inverse=True)[1] + ~event
    order = np.argsort(moment, kind="stable")
    agreeing, comparable = np.zeros(len(score)), np.zeros(len(score))
    everyone = np.ones(len(score), bool)
    _count_pairs(order, moment, rank.max() - rank, event, everyone, agreeing, comparable)
    _count_pairs(order[::-1].copy(), moment, rank, everyone, event, agreeing, comparable)
    c = agreeing.sum() / comparable.sum()
    se = np.linalg.norm(sum_by_person((agreeing - c * comparable) * 2 / comparable.sum(), person))
    return normal_interval(c, se if se > 0 and event.sum() > 1 else np.nan, level=level, within=(0, 1))


@compiled()
def _count_pairs(
    order: np.ndarray,
    moment: np.ndarray,
    rank: np.ndarray,
    enters: np.ndarray,
    asks: np.ndarray,
    lower: np.ndarray,
    total: np.ndarray,
) -> None:
    """For each row that `asks`, add the rows that entered at a moment already passed: all, and those ranked lower."""
    tree = np.zeros(rank.max() + 2)  # Fenwick's tree of counts by rank.
    tied = np.zeros(rank.max() + 1)
    entered = waiting = 0
    for position, row in enumerate(order):
        while waiting < position and moment[order[waiting]] != moment[row]:
            if enters[order[waiting]]:
                entered += 1
                tied[rank[order[waiting]]] += 1
                node = rank[order[waiting]] + 1
                while node < len(tree):
                    tree[node] += 1
                    node += node & -node
            waiting += 1
        if asks[row]:
            total[row] += entered
            lower[row] += tied[rank[row]] / 2
            node = rank[row]
            while node:
                lower[row] += tree[node]
                node -= node & -node

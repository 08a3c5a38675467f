"""ROC curves, the AUC and DeLong's variance. A higher score always means that the event is more likely."""

from dataclasses import dataclass

import numpy as np

from fairweigh.stats.clusters import count_people, sum_by_person
from fairweigh.stats.intervals import Interval, normal_interval


@dataclass(frozen=True)
class Tally:
    """Rows with and without the event at each distinct score, in rising order. `rank` is each row's place."""

    scores: np.ndarray
    events: np.ndarray
    others: np.ndarray
    rank: np.ndarray


@dataclass(frozen=True)
class Auc:
    """An AUC with each row's influence on it, from which its variance and every comparison follow.

    The estimate is NaN with only one class, and `se` is NaN with fewer than two people in either.
    """

    estimate: float
    se: float
    influence: np.ndarray

    def interval(self, level: float) -> Interval:
        """DeLong's interval. Perfect separation gives no measure of uncertainty, and so no interval."""
        return normal_interval(self.estimate, self.se or np.nan, level=level, within=(0, 1))


def tally(score: np.ndarray, event: np.ndarray) -> Tally:
    """Count by distinct score, without sorting where the scores are whole points."""
    score, event = np.asarray(score, float), np.asarray(event, bool)
    if len(score) and np.ptp(score) < 10_000 and np.array_equal(score, np.floor(score)):
        points = (score - score.min()).astype(np.intp)
        present = np.bincount(points) > 0
        scores, rank = np.flatnonzero(present) + score.min(), (np.cumsum(present) - 1)[points]
    else:
        scores, rank = np.unique(score, return_inverse=True)
    counts = np.bincount(2 * rank + event, minlength=2 * len(scores))
    return Tally(scores, counts[1::2], counts[::2], rank)


@np.errstate(divide="ignore", invalid="ignore")
def auc_from_counts(events: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The AUC from counts by rising score along the last axis. Ties count half."""
    return (events * (others.cumsum(-1) - others / 2)).sum(-1) / events.sum(-1) / others.sum(-1)


def auc_value(score: np.ndarray, event: np.ndarray) -> float:
    """The AUC alone."""
    counts = tally(score, event)
    return float(auc_from_counts(counts.events, counts.others))


@np.errstate(divide="ignore", invalid="ignore")
def auc(score: np.ndarray, event: np.ndarray, person: np.ndarray | None = None) -> Auc:
    """The AUC with the variance of DeLong, DeLong and Clarke-Pearson (1988), by person as in Obuchowski (1997)."""
    event = np.asarray(event, bool)
    counts = tally(score, event)
    events, others = counts.events, counts.others
    estimate = float(auc_from_counts(events, others))
    with_event, without = np.float64(count_people(person, event)), np.float64(count_people(person, ~event))
    beaten = (others.cumsum() - others / 2) / others.sum()
    beaten_by = 1 - (events.cumsum() - events / 2) / events.sum()
    of_event = (beaten - estimate) / events.sum() * np.sqrt(with_event / (with_event - 1))
    of_other = (beaten_by - estimate) / others.sum() * np.sqrt(without / (without - 1))
    influence = np.where(event, of_event[counts.rank], of_other[counts.rank])
    if min(with_event, without) < 2:
        return Auc(estimate, np.nan, np.full(len(event), np.nan))
    return Auc(estimate, float(np.linalg.norm(sum_by_person(influence, person))), influence)


def paired_difference(first: Auc, second: Auc, person: np.ndarray | None = None) -> tuple[float, float]:
    """The first AUC minus the second, both from the same rows, and its standard error."""
    se = float(np.linalg.norm(sum_by_person(first.influence - second.influence, person)))
    return first.estimate - second.estimate, se or np.nan


@np.errstate(divide="ignore", invalid="ignore")
def roc_curve(counts: Tally) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score as a threshold, highest first, with the false and true positive rates at it or above."""
    return (
        counts.scores[::-1],
        counts.others[::-1].cumsum() / counts.others.sum(),
        counts.events[::-1].cumsum() / counts.events.sum(),
    )


def auc_wording(estimate: float) -> str:
    """The field's word for an AUC, at the two decimals that its bands use (Desmarais and Singh, 2013)."""
    rounded = round(estimate, 2)
    return "poor" if rounded < 0.55 else "fair" if rounded <= 0.63 else "good" if rounded <= 0.70 else "excellent"

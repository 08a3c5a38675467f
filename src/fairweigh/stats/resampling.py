"""Folds and splits that keep a person's rows together. Pass rows in canonical order."""

from collections.abc import Sequence

import numpy as np

from fairweigh.errors import InputError


def fold_numbers(
    event: np.ndarray, folds: int, rng: np.random.Generator, person: np.ndarray | None = None
) -> np.ndarray:
    """Each row's fold, with the people who had the true/false `event` dealt evenly among the folds."""
    unit, had_event = _units(event, person)
    with_event, without = int(had_event.sum()), np.count_nonzero(np.bincount(unit[~np.asarray(event, bool)]))
    check_folds(with_event, int(without), folds)
    return (_dealt(had_event, rng) % folds)[unit]


def check_folds(with_event: int, without: int, folds: int) -> None:
    """Refuse a cross-validation that has fewer people with the event, or without it, than folds."""
    if min(with_event, without) < folds:
        raise InputError(
            f"{folds} folds need at least {folds} people with the outcome and {folds} without, but there are "
            f"{with_event:,} with and {without:,} without. Use fewer folds or more data.",
            option="folds",
        )


def split_numbers(
    rows: int,
    shares: Sequence[float],
    rng: np.random.Generator,
    person: np.ndarray | None = None,
    event: np.ndarray | None = None,
) -> np.ndarray:
    """Each row's part, with parts in the given shares of people; within each class, if `event` is given."""
    unit, had_event = _units(np.zeros(rows, bool) if event is None else event, person)
    place = _dealt(had_event, rng).astype(float)
    without = np.count_nonzero(~had_event)
    position = np.where(had_event, place - without + 0.5, place + 0.5) / np.where(
        had_event, len(place) - without, without
    )
    return np.searchsorted(np.cumsum(shares)[:-1] / np.sum(shares), position)[unit]


def _units(event: np.ndarray, person: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's person, and whether each person ever had the event."""
    if person is None:
        return np.arange(len(event)), np.asarray(event, bool)
    unit = (np.cumsum(np.bincount(person) > 0) - 1)[person]
    return unit, np.bincount(unit, event) > 0


def _dealt(had_event: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each person's place in a shuffled line, with those who had the event last."""
    shuffled = rng.permutation(len(had_event))
    place = np.empty(len(had_event), np.int64)
    place[shuffled[np.argsort(had_event[shuffled], kind="stable")]] = np.arange(len(had_event))
    return place

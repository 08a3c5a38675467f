"""Standard errors that go by person. `person` holds codes 0, 1, 2, ..., or is None where each row is one person."""

import numpy as np


def sum_by_person(values: np.ndarray, person: np.ndarray | None) -> np.ndarray:
    """Each person's total of a vector, or of each column of a matrix."""
    if person is None:
        return values
    if values.ndim == 1:
        return np.bincount(person, values)
    return np.column_stack([np.bincount(person, column) for column in values.T])


def count_people(person: np.ndarray | None, rows: np.ndarray) -> int:
    """How many people the rows marked true are about."""
    return int(np.count_nonzero(rows if person is None else np.bincount(person[rows])))


def people_by_cell(cell: np.ndarray, cells: int, person: np.ndarray | None) -> np.ndarray:
    """How many people each cell holds."""
    if person is not None:
        pairs = np.sort(person * cells + cell)
        cell = pairs[np.diff(pairs, prepend=-1) > 0] % cells
    return np.bincount(cell, minlength=cells)


def covariance_by_cell(influence: np.ndarray, cell: np.ndarray, cells: int, person: np.ndarray | None) -> np.ndarray:
    """The covariance of one estimate per cell, from each row's influence on its own cell's estimate."""
    if person is None or not len(person):
        return np.diag(np.bincount(cell, influence**2, minlength=cells))
    people = int(person.max()) + 1
    if people * cells <= 10 * len(person):
        dense = np.bincount(person * cells + cell, influence, minlength=people * cells).reshape(people, cells)
        return dense.T @ dense
    from scipy.sparse import csc_array

    totals = csc_array((influence, (person, cell)), shape=(people, cells))
    return (totals.T @ totals).toarray()

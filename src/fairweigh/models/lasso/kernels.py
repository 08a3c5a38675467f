"""The loops of the penalized path that NumPy cannot express."""

import numpy as np

from fairweigh.compiled import compiled

MOST_SWEEPS = 20_000


@compiled()
def sparse_gram(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, weights: np.ndarray, gram: np.ndarray
) -> None:
    """Add the lower triangle of X'WX to `gram`, for a CSR matrix whose columns are sorted within each row."""
    for row in range(len(weights)):
        if weights[row] == 0.0:
            continue
        # Unsigned indexes spare a check for negative ones in the inner loop.
        first = np.uint64(starts[row])
        for outer in range(first, np.uint64(starts[row + 1])):
            scaled = weights[row] * values[outer]
            line = np.uint64(columns[outer])
            for inner in range(first, outer + np.uint64(1)):
                gram[line, np.uint64(columns[inner])] += scaled * values[inner]


@compiled(fastmath=True)
def descend(
    curvature: np.ndarray, pull: np.ndarray, slopes: np.ndarray, shrink: np.ndarray, fits: np.ndarray, tolerance: float
) -> None:
    """Minimize each listed fit's quadratic plus its lasso penalty by coordinate descent, in place.

    Working on the curvature matrix, not on the rows, makes a sweep cost nothing that depends on the number of rows.
    `pull` holds the negative gradient at `slopes`, and is kept up to date as they move. They and `shrink` have a
    row per entry of `fits`, which indexes `curvature`.
    """
    width = slopes.shape[1]
    for fit in range(len(fits)):
        bends = curvature[fits[fit]]
        for _ in range(MOST_SWEEPS):
            largest = 0.0
            for column in range(width):
                bend = bends[column, column]
                if bend <= 0.0:
                    continue
                aim = pull[fit, column] + bend * slopes[fit, column]
                kept = max(abs(aim) - shrink[fit, column], 0.0) / bend
                moved = kept if aim > 0.0 else -kept
                change = moved - slopes[fit, column]
                if change != 0.0:
                    slopes[fit, column] = moved
                    largest = max(largest, bend * change * change)
                    for other in range(width):
                        pull[fit, other] -= change * bends[column, other]
            if largest < tolerance:
                break

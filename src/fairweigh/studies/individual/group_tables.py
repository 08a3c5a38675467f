"""What a risk group says about its members: their rate, the spread of their risks, and whether they belong in it."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack
from scipy.special import ndtr, ndtri

from fairweigh.models.probit.risks import Risks
from fairweigh.stats.intervals import normal_interval
from fairweigh.studies.grouping import stacked
from fairweigh.studies.individual.cells import Cells, Holdout
from fairweigh.studies.individual.schemes import Scheme

GRID_POINTS = 160
DENSITY_BINS = 60
BLOCK_ROWS = 8192


def group_tables(holdout: Holdout, schemes: Sequence[Scheme]) -> dict[str, pl.DataFrame]:
    """`calibration`, `spread`, `densities`, `assignment`, `right_group` and `pairs`."""
    cells = [
        (scheme, Cells(holdout, grouping, {"risk_group": (scheme.labels, scheme.assigned)}))
        for scheme in schemes
        for grouping in holdout.groupings
    ]
    overall = cells[:: len(holdout.groupings)]
    grid = _grid(holdout.after)
    pooled = _pooled_cdfs(holdout.after, grid, [one for _, one in cells])
    chances = {scheme.name: -np.diff(holdout.after.above([0, *scheme.cuts, 1]), axis=1) for scheme in schemes}
    return {
        "calibration": stacked(_calibration(scheme, one) for scheme, one in cells),
        "spread": stacked(_spread(scheme, one, grid, cdfs) for (scheme, one), cdfs in zip(cells, pooled, strict=True)),
        "densities": _densities(holdout, overall, grid, pooled[:: len(holdout.groupings)]),
        "assignment": stacked(part for scheme, one in cells for part in _assignment(scheme, one, chances[scheme.name])),
        "right_group": stacked(part for scheme in schemes for part in _right(holdout, scheme, chances[scheme.name])),
        "pairs": stacked(_pairs(holdout, overall)),
    }


def _calibration(scheme: Scheme, cells: Cells) -> pl.DataFrame:
    holdout = cells.holdout
    averages = {"predicted": cells.average(holdout.before.mean), "posterior": cells.average(holdout.after.mean)}
    return cells.frame({**averages, **cells.share(holdout.events)}, grouping=scheme.name)


def _grid(risks: Risks) -> np.ndarray:
    """Probits that span all but the faintest tails, so that a very rare category cannot stretch the grid."""
    low, high = np.quantile(risks.probits[:, 0], 0.002), np.quantile(risks.probits[:, -1], 0.998)
    return np.linspace(np.clip(low, -6, 5.9), np.clip(high, -5.9, 6), GRID_POINTS)


def _cdf_blocks(risks: Risks, grid: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    for first in range(0, len(risks), BLOCK_ROWS):
        rows = slice(first, first + BLOCK_ROWS)
        yield rows, 1 - risks[rows].above(ndtr(grid))


def _pooled_cdfs(risks: Risks, grid: np.ndarray, cells: Sequence[Cells]) -> list[np.ndarray]:
    """For each cell, the distribution of the own risk of a case drawn from it at random."""
    averager = csr_array(vstack([one.averager() for one in cells])).tocsc()
    cdfs = np.sum([averager[:, rows] @ block for rows, block in _cdf_blocks(risks, grid)], axis=0)
    return np.split(cdfs, np.cumsum([len(one.n) for one in cells])[:-1])


def _quantiles(grid: np.ndarray, cdfs: np.ndarray, share: float) -> np.ndarray:
    return ndtr([np.interp(ndtri(share), ndtri(np.clip(cdf, 1e-12, 1 - 1e-12)), grid) for cdf in cdfs])


def _spread(scheme: Scheme, cells: Cells, grid: np.ndarray, cdfs: np.ndarray) -> pl.DataFrame:
    """`estimate` is the median own risk; `low` and `high` hold the middle `level` of the cases' own risks."""
    tail = (1 - cells.holdout.level) / 2
    shares = {"estimate": 0.5, "low": tail, "high": 1 - tail, "lower_quartile": 0.25, "upper_quartile": 0.75}
    predicted = pl.DataFrame({"cell": cells.codes, "risk": cells.holdout.before.mean}).group_by("cell")
    middle = predicted.agg(
        predicted_lower_quartile=pl.col("risk").quantile(0.25, "linear"),
        predicted_upper_quartile=pl.col("risk").quantile(0.75, "linear"),
    )
    columns = {name: _quantiles(grid, cdfs, share) for name, share in shares.items()}
    return cells.frame(columns | middle.sort("cell").drop("cell").to_dict(), grouping=scheme.name)


def _densities(
    holdout: Holdout, cells: Sequence[tuple[Scheme, Cells]], grid: np.ndarray, pooled: Sequence[np.ndarray]
) -> pl.DataFrame:
    top = min(1.0, max(1.1 * _quantiles(grid, cdfs, 0.98).max() for cdfs in pooled))
    edges = np.linspace(0, top, DENSITY_BINS + 1)
    return stacked(
        {
            "grouping": scheme.name,
            "by": None,
            "group": None,
            "risk_group": label,
            "risk": (edges[1:] + edges[:-1]) / 2,
            "density": np.diff(np.interp(ndtri(edges), grid, cdf, left=0, right=1)) / np.diff(edges),
        }
        for (scheme, one), cdfs in zip(cells, pooled, strict=True)
        for label, cdf in zip(one.keys["risk_group"], cdfs, strict=True)
    )


def _assignment(scheme: Scheme, cells: Cells, chances: np.ndarray) -> Iterator[pl.DataFrame]:
    for label, chance in zip(scheme.labels, chances.T, strict=False):
        yield cells.frame(cells.mean(chance), grouping=scheme.name, true_group=label)


def _right(holdout: Holdout, scheme: Scheme, chances: np.ndarray) -> Iterator[pl.DataFrame]:
    """The chance that a case's own risk is in its group's range, among cases whose group has one."""
    ranged = scheme.assigned < scheme.ranges
    right = chances[np.arange(len(chances)), np.where(ranged, scheme.assigned, 0)]
    for grouping in holdout.groupings:
        cells = Cells(holdout, grouping, {"ranged": (["no", "yes"], ranged.astype(int))})
        yield cells.frame(cells.mean(right), grouping=scheme.name).filter(ranged="yes").drop("ranged", "n", "people")


def _pairs(holdout: Holdout, overall: Sequence[tuple[Scheme, Cells]]) -> Iterator[pl.DataFrame]:
    """The chance that a case from one group has a higher own risk than a case from another, both drawn at random."""
    grid = _grid(holdout.after)
    pooled = _pooled_cdfs(holdout.after, grid, [cells for _, cells in overall])
    edges = np.pad(np.vstack(pooled), ((0, 0), (1, 1)), constant_values=(0, 1))
    below = (edges[:, 1:] + edges[:, :-1]).T / 2
    beats = np.vstack([np.diff(block, prepend=0, append=1) @ below for _, block in _cdf_blocks(holdout.after, grid)])
    for (scheme, cells), own in zip(
        overall, np.hsplit(beats, np.cumsum([len(one) for one in pooled])[:-1]), strict=True
    ):
        variances = np.column_stack([cells.variance(column) for column in own.T])
        for place, label in enumerate(cells.keys["risk_group"]):
            error = np.sqrt(variances[:, place] + variances[place])
            chance = normal_interval(cells.average(own[:, place]), error, level=holdout.level, within=(0, 1))
            part = cells.frame(chance.columns(), grouping=scheme.name, versus=label)
            yield part.filter(pl.col("risk_group") != label)

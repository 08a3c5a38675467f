"""Withholding rows about few people, and enough others that subtraction cannot bring them back."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from fairweigh.report.suppression import Cell, Sum, suppress

CROSSED = " × "  # Joins the columns, and the groups, of an intersection.


@dataclass(frozen=True)
class Follow:
    """Mask a row if any matching row of `table` is masked. `on` pairs this table's columns with that one's.

    A column that this table lacks counts as null, so a table with no `by` can follow the overall rows.
    """

    table: str
    on: Mapping[str, str]

    @classmethod
    def same(cls, table: str, *columns: str) -> "Follow":
        """Match on columns that have the same names in both tables."""
        return cls(table, {column: column for column in columns})


@dataclass(frozen=True)
class Disclosure:
    """What a table says about people, from which its masking follows.

    Attributes
    ----------
    keys
        The columns that say what a row is about. A masked row keeps these and loses the rest.
    count
        The column with the number of cases that a row is about, or None. A `people` column is heeded too.
    splits
        The keys that divide people: rows that differ only in one of them add up to the row where it is null,
        in this table or any other. `by` with `group` always does. A pair such as ("category", "score") says
        that scores add up to their category, and categories to everyone.
    follows
        For rows that would give away another table's: a comparison of two groups, say. List that table first.
    published
        False for a table that only tells the masking how other tables' counts add up.
    """

    keys: tuple[str, ...] = ()
    count: str | None = "n"
    splits: tuple[str | tuple[str, ...], ...] = ()
    follows: tuple[Follow, ...] = field(default=())
    published: bool = True


OPEN = Disclosure(count=None)  # For a table whose rows are not about sets of people, such as coefficients.


def mask(tables: Mapping[str, pl.DataFrame], rules: Mapping[str, Disclosure], min_cell: int) -> dict[str, pl.DataFrame]:
    """The tables that may be published, each with a `masked` column. A table with no rule is left out.

    Rows with the same groups, splits and count are one set of people, in whichever tables they stand.
    """
    present = {name: rule for name, rule in rules.items() if name in tables}
    small: set[Cell] = set()
    sums: list[Sum] = []
    cells = {name: _cells(tables[name], rule, min_cell, small, sums) for name, rule in present.items()}
    listed = {cell for table_cells in cells.values() for cell in table_cells if cell}
    # A total that no table lists is taken to be known, unless it is just its one part over again.
    hidden = suppress(small, [one for one in sums if one.total in listed or len(one.parts) > 1], listed, min_cell)
    masked: dict[str, pl.DataFrame] = {}
    for name, rule in present.items():
        frame = tables[name]
        flags = pl.Series("masked", [cell in hidden for cell in cells[name]], dtype=pl.Boolean)
        for follow in rule.follows:
            if follow.table in masked:
                leaders = set(masked[follow.table].filter("masked").select(list(follow.on.values())).rows())
                flags |= pl.Series([row in leaders for row in _keys(frame, follow.on)], dtype=pl.Boolean)
        masked[name] = _blanked(frame, flags, rule.keys)
    published = {name: frame for name, frame in masked.items() if present[name].published}
    return {"rows": _mask_rows(tables["rows"], min_cell), **published} if "rows" in tables else published


def _keys(frame: pl.DataFrame, columns: Iterable[str]) -> Iterable[tuple[Any, ...]]:
    return zip(*(frame[name] if name in frame.columns else [None] * frame.height for name in columns), strict=True)


def _blanked(frame: pl.DataFrame, flags: pl.Series, keys: tuple[str, ...]) -> pl.DataFrame:
    withheld = [pl.when(~flags).then(frame[name]).alias(name) for name in frame.columns if name not in keys]
    return frame.with_columns(*withheld, masked=flags)


def _cells(
    frame: pl.DataFrame, rule: Disclosure, min_cell: int, small: set[Cell], sums: list[Sum]
) -> list[Cell | None]:
    """Each row's set of people. Adds the small ones to `small`, and how they add up to `sums`."""
    if rule.count is None or not frame.height:
        return [None] * frame.height
    chains = [(split,) if isinstance(split, str) else split for split in rule.splits]
    dividing = {"by", "group", *(column for chain in chains for column in chain)}
    scope = [key for key in rule.keys if key in frame.columns and key not in dividing]
    families: dict[Any, set[Cell]] = defaultdict(set)
    cells: list[Cell | None] = []
    for row in frame.iter_rows(named=True):
        if not row[rule.count]:
            cells.append(None)
            continue
        paths = _paths(row, chains)
        cell = Cell(frozenset(path[-1] for path in paths), row[rule.count])
        cells.append(cell)
        if min(cell.n, row.get("people") or cell.n) < min_cell:
            small.add(cell)
        for path in paths:
            parent = cell.who - {path[-1]} | set(path[-2:-1])
            families[tuple(row[key] for key in scope), parent, path[-1][0]].add(cell)
    for (_, parent, _), parts in families.items():
        sums.append(Sum(Cell(parent, sum(part.n for part in parts)), tuple(sorted(parts, key=Cell.order))))
    return cells


def _paths(row: Mapping[str, Any], chains: list[tuple[str, ...]]) -> list[list[tuple[str, str]]]:
    """For each way in which the row narrows everyone down, its steps from coarse to fine."""
    paths = [[(column, str(row[column])) for column in chain if row.get(column) is not None] for chain in chains]
    if row.get("by") is not None and row.get("group") is not None:
        columns, groups = row["by"].split(CROSSED), row["group"].split(CROSSED)
        pairs = zip(columns, groups, strict=True) if len(columns) == len(groups) else [(row["by"], row["group"])]
        paths += [[(f"by {column}", group)] for column, group in pairs]
    return [path for path in paths if path]


def _mask_rows(rows: pl.DataFrame, min_cell: int) -> pl.DataFrame:
    """The rows used are counted in other tables too, so a small loss is hidden by another, or by the rows read."""
    n, kind = rows["n"].to_list(), rows["kind"].to_list()
    flags = [0 < size < min_cell for size in n]
    for _, _, place in sorted((kind[i] == "read", n[i], i) for i in range(len(n)) if kind[i] != "used" and n[i]):
        hidden = [size for size, flag in zip(n, flags, strict=True) if flag]
        flags[place] |= len(hidden) == 1 or 0 < sum(hidden) < min_cell
    return _blanked(rows, pl.Series(flags, dtype=pl.Boolean), ("step", "kind"))

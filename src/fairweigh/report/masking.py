"""Withholding rows about few people, and enough others that subtraction cannot bring them back."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from fairweigh.report.sums import CROSSED, Ledger, Place
from fairweigh.report.suppression import Cell, exposed, suppress

__all__ = ["CROSSED", "OPEN", "Disclosure", "Follow", "Place", "mask", "mask_together"]

Tables = Mapping[str, pl.DataFrame]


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


def mask(tables: Tables, rules: Mapping[str, Disclosure], min_cell: int) -> dict[str, pl.DataFrame]:
    """The tables that may be published, each with a `masked` column. A table with no rule is left out.

    Rows with the same groups, splits and count are one set of people, in whichever tables they stand.
    """
    return mask_together({Place(): (tables, rules)}, min_cell)[Place()]


def mask_together(
    parts: Mapping[Place, tuple[Tables, Mapping[str, Disclosure]]], min_cell: int
) -> dict[Place, dict[str, pl.DataFrame]]:
    """Mask several studies' and sites' tables as one, for a reader who has them all.

    List a site that has no results too, with no tables: its people are in the statewide ones.
    """
    ledger, cells = Ledger(parts, min_cell), {}
    for place, (tables, rules) in parts.items():
        for name, rule in rules.items():
            if name in tables and rule.count and tables[name].height:
                chains = [(split,) if isinstance(split, str) else split for split in rule.splits]
                cells[place, name] = ledger.add_table(place, name, tables[name], rule.keys, rule.count, chains)
    sums = ledger.sums()
    hidden = suppress(ledger.small, sums, ledger.listed, min_cell)
    accounts = {place: tables["rows"] for place, (tables, _) in parts.items() if "rows" in tables}
    totals = ledger.listed | {whole for one in sums for whole in one.wholes}
    rows = _mask_accounts(accounts, parts, totals, hidden, min_cell)
    published = {}
    for place, (tables, rules) in parts.items():
        flags = {name: [cell in hidden for cell in cells[place, name]] for name in rules if (place, name) in cells}
        published[place] = ({"rows": rows[place]} if place in rows else {}) | _published(tables, rules, flags)
    return published


def _published(
    tables: Tables, rules: Mapping[str, Disclosure], hidden: Mapping[str, list[bool]]
) -> dict[str, pl.DataFrame]:
    masked: dict[str, pl.DataFrame] = {}
    for name, rule in rules.items():
        if (frame := tables.get(name)) is None:
            continue
        flags = hidden.get(name, [False] * frame.height)
        for follow in rule.follows:
            if follow.table in masked and masked[follow.table]["masked"].any():
                leaders = set(masked[follow.table].filter("masked").select(list(follow.on.values())).rows())
                flags = [flag or row in leaders for flag, row in zip(flags, _keys(frame, follow.on), strict=True)]
        masked[name] = _blanked(frame, flags, rule.keys)
    return {name: frame for name, frame in masked.items() if rules[name].published}


def _keys(frame: pl.DataFrame, columns: Iterable[str]) -> Iterable[tuple[Any, ...]]:
    return zip(*(frame[name] if name in frame.columns else [None] * frame.height for name in columns), strict=True)


def _blanked(frame: pl.DataFrame, flags: list[bool], keys: tuple[str, ...]) -> pl.DataFrame:
    masked = pl.Series("masked", flags, dtype=pl.Boolean)
    withheld = [
        pl.when(~masked).then(frame[name]).alias(name) for name in frame.columns if name not in keys and any(flags)
    ]
    return frame.with_columns(*withheld, masked)


def _mask_accounts(
    accounts: Mapping[Place, pl.DataFrame],
    places: Collection[Place],
    totals: set[Cell],
    hidden: set[Cell],
    min_cell: int,
) -> dict[Place, pl.DataFrame]:
    """Mask each study's `rows` table, without hiding any of the `totals` that its results rest on.

    A small loss is hidden by another loss, or by the rows read. Where other tables give both the rows read and the
    rows used, the number lost cannot be hidden, and the account keeps its reasons back instead.
    """
    accounts = dict(accounts)
    while True:
        ledger = Ledger(places, min_cell)
        cells = {place: ledger.add_account(place, account) for place, account in accounts.items()}
        sums, fixed = ledger.sums(), totals | ledger.used
        withheld = suppress(ledger.small | (hidden & ledger.listed), sums, ledger.listed - fixed, min_cell)
        leaks = exposed(withheld, sums, min_cell)
        leaking = [
            place for place, own in cells.items() if leaks.intersection(own) and "dropped" in accounts[place]["kind"]
        ]
        if not leaking:
            return {
                place: _blanked(accounts[place], [cell in withheld for cell in own], ("step", "kind"))
                for place, own in cells.items()
            }
        accounts |= {place: accounts[place].remove(pl.col("kind") == "dropped") for place in leaking}

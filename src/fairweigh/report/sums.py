"""Every way in which the counts of some tables add up: within a table, between studies, and over sites."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import polars as pl

from fairweigh.report.suppression import Cell, Sum

CROSSED = " × "  # Joins the columns, and the groups, of an intersection.
STATEWIDE = ""

Scope = tuple[Any, ...]  # A table's name, and a row's keys that do not divide people.
Steps = tuple[tuple[str, str], ...]  # Columns, each with a label.

_RANGE = re.compile(r"(-?[\d.]+(?:e[+-]\d+)?)(?: to (-?[\d.]+(?:e[+-]\d+)?))?")


class Place(NamedTuple):
    """Whose tables these are. The sites of one study add up to its statewide tables."""

    study: str = ""
    site: str = STATEWIDE


class Span(NamedTuple):
    """A cell whose label is a score or a range of scores, such as `3 to 5`."""

    low: float
    high: float
    cell: Cell


class Ledger:
    """Collects tables' cells. Of these, `small` must be hidden, and `listed` may be."""

    def __init__(self, places: Collection[Place], min_cell: int) -> None:
        self.small: set[Cell] = set()
        self.listed: set[Cell] = set()
        self.used: set[Cell] = set()
        self._accounts: list[Sum] = []
        self._min_cell = min_cell
        self._sites = {place.study: [one.site for one in places if one.study == place.study] for place in places}
        self._families: dict[tuple[Place, Scope, str, Steps], set[Cell]] = defaultdict(set)
        self._rows: dict[tuple[str, Hashable], dict[str, set[Cell]]] = defaultdict(lambda: defaultdict(set))
        self._spans: dict[tuple[str, Scope, str, Steps], dict[str, set[Span]]] = defaultdict(lambda: defaultdict(set))

    def _add(self, place: Place, row: Hashable, cell: Cell, people: int | None = None) -> None:
        """Enter a cell. `row` is what it is called at every site."""
        self.listed.add(cell)
        if min(cell.n, people or cell.n) < self._min_cell:
            self.small.add(cell)
        if len(self._sites[place.study]) > 1:
            self._rows[place.study, row][place.site].add(cell)

    def add_table(
        self,
        place: Place,
        name: str,
        frame: pl.DataFrame,
        keys: Sequence[str],
        count: str,
        chains: Sequence[Sequence[str]],
    ) -> list[Cell | None]:
        """Enter a table whose `chains` of keys divide people, and return each row's cell. An empty row has none."""
        dividing = {"by", "group", *(column for chain in chains for column in chain)}
        scoping = [key for key in keys if key not in dividing]
        cells: list[Cell | None] = []
        for row in frame.select(
            pl.selectors.by_name({*keys, *dividing, count, "people"}, require_all=False)
        ).to_dicts():
            if not row[count]:
                cells.append(None)
                continue
            paths, scope = _paths(row, chains), (name, *(row.get(key) for key in scoping))
            ends = [path[-1] for path in paths]
            cells.append(cell := Cell(row[count], _labels(ends), place.site))
            self._add(place, (scope, *ends), cell, row.get("people"))
            for path in paths:
                others, (column, label) = tuple(end for end in ends if end != path[-1]), path[-1]
                self._families[place, scope, column, (*others, *path[-2:-1])].add(cell)
                if not column.startswith("by ") and (limits := _limits(label)):
                    self._spans[place.study, scope, column, others][place.site].add(Span(*limits, cell))
        return cells

    def add_account(self, place: Place, account: pl.DataFrame) -> list[Cell]:
        """Enter a study's `rows` table, and return each row's cell. The rows that it used go into `used`."""
        cells, of_kind = [], defaultdict(list)
        for step, n, kind in account.select("step", "n", "kind").rows():
            cells.append(cell := Cell(n, (step,) if kind == "dropped" else (), place.site))
            if n:
                self._add(place, step, cell)
                of_kind[kind].append(cell)
        self.used.update(of_kind["used"])
        if of_kind["dropped"]:
            self._accounts.append(Sum.of(of_kind["read"], of_kind["dropped"] + of_kind["used"]))
        return cells

    def sums(self) -> list[Sum]:
        """All the sums. Call it once the tables are entered: it adds to `small` what is left over from the sites."""
        return [*self._accounts, *self._within_tables(), *self._over_sites(), *self._over_ranges()]

    def _within_tables(self) -> Iterator[Sum]:
        for (place, _, _, parent), parts in self._families.items():
            total = Cell(sum(part.n for part in parts), _labels(parent), place.site)
            # A total that no table lists is taken to be known, unless it is just its one part over again.
            if total in self.listed or len(parts) > 1:
                yield Sum.of([total], parts)

    def _over_sites(self) -> Iterator[Sum]:
        for (study, _), found in self._rows.items():
            wholes = found.get(STATEWIDE, set())
            parts = [cell for site, cells in found.items() if site != STATEWIDE for cell in cells]
            yield from self._statewide(wholes, parts, complete=len(found) == len(self._sites[study]))

    def _statewide(self, wholes: Collection[Cell], parts: Sequence[Cell], *, complete: bool) -> Iterator[Sum]:
        """There is no sum where many people are at other sites, or where each site made its own samples or bins."""
        rest = sum(cell.n for cell in wholes) - sum(cell.n for cell in parts)
        if not rest:
            yield Sum.of(wholes, parts)
        elif 0 < rest < self._min_cell and parts and not complete:
            # The rest are at sites that have no such row. They are in no table, but subtraction would count them.
            self.small.add(others := Cell(rest, min(wholes).who, f"rest of {sorted(cell.n for cell in wholes)}"))
            yield Sum.of(wholes, [*parts, others])

    def _over_ranges(self) -> Iterator[Sum]:
        """Sites, or two studies of the same people, may pool the same scores into different bands."""
        same_people: dict[Hashable, dict[frozenset[Span], str]] = defaultdict(dict)
        for (study, _, _, others), found in self._spans.items():
            at_sites = [span for site, spans in found.items() if site != STATEWIDE for span in spans]
            for wholes, parts in _stretches(found.get(STATEWIDE, set()), at_sites) if at_sites else ():
                yield from self._statewide(wholes, parts, complete=len(found) == len(self._sites[study]))
            for site, spans in found.items():
                same_people[sum(span.cell.n for span in spans), _labels(others), site][frozenset(spans)] = study
        for divisions in same_people.values():
            for first, second in combinations(divisions, 2):
                for left, right in _stretches(first, second) if divisions[first] != divisions[second] else ():
                    if sum(cell.n for cell in left) == sum(cell.n for cell in right):
                        yield Sum.of(*sorted((left, right), key=len))


def _stretches(first: Collection[Span], second: Collection[Span]) -> list[tuple[list[Cell], list[Cell]]]:
    """The cells of each set of spans, in each stretch of scores whose ends no span crosses."""
    stretches: list[tuple[list[Cell], list[Cell]]] = []
    reach = float("-inf")
    for span, side in sorted([*((span, 0) for span in first), *((span, 1) for span in second)]):
        if span.low > reach:
            stretches.append(([], []))
        stretches[-1][side].append(span.cell)
        reach = max(reach, span.high)
    return stretches


def _limits(label: str) -> tuple[float, float] | None:
    found = _RANGE.fullmatch(label)
    try:
        return found and (float(found[1]), float(found[2] or found[1]))
    except ValueError:  # Such as 1.2.3.
        return None


def _labels(steps: Sequence[tuple[str, str]]) -> tuple[str, ...]:
    return tuple(sorted(label for _, label in steps))


def _paths(row: Mapping[str, Any], chains: Sequence[Sequence[str]]) -> list[list[tuple[str, str]]]:
    """For each way in which the row narrows everyone down, its steps from coarse to fine."""
    paths = [
        [(column, str(row[column]).removesuffix(".0")) for column in chain if row.get(column) is not None]
        for chain in chains
    ]
    if row.get("by") is not None and row.get("group") is not None:
        columns, groups = row["by"].split(CROSSED), row["group"].split(CROSSED)
        pairs = zip(columns, groups, strict=True) if len(columns) == len(groups) else [(row["by"], row["group"])]
        paths += [[(f"by {column}", group.removesuffix(".0"))] for column, group in pairs]
    return [path for path in paths if path]

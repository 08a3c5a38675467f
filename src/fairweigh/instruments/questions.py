"""An instrument's questions taken together: their cells, and conditions on them as look-up tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairweigh.errors import InputError, nearest
from fairweigh.instruments.bounds import check_size
from fairweigh.instruments.cells import Cells
from fairweigh.instruments.model import Band, Conditional, Instrument, Item, Match


@dataclass(frozen=True)
class Questions:
    """Cells for each question, in the file's order."""

    cells: tuple[Cells, ...]

    @classmethod
    def of(cls, instrument: Instrument) -> "Questions":
        matches: dict[str, list[Match]] = {}
        for part in _conditionals(instrument):
            for name, match in (*part.when.items(), *part.when_any.items()):
                matches.setdefault(name, []).append(match)
        return cls(tuple(Cells.cut(question, matches.get(question.name, ())) for question in instrument.questions))

    @cached_property
    def names(self) -> list[str]:
        return [cells.question.name for cells in self.cells]

    @cached_property
    def sizes(self) -> list[int]:
        return [cells.size for cells in self.cells]

    def position(self, name: str) -> int:
        if name not in self.names:
            raise InputError(f'"{name}" is not one of the questions. {nearest(name, self.names)}')
        return self.names.index(name)

    def used_by(self, parts: Iterable[Conditional]) -> tuple[int, ...]:
        """The positions of the questions that some conditions ask about."""
        used = sorted({self.position(name) for part in parts for name in (*part.when, *part.when_any)})
        check_size([self.sizes[q] for q in used])
        return tuple(used)

    def holds(self, part: Conditional, over: Sequence[int]) -> np.ndarray:
        """Whether a condition holds, for each combination of cells of the questions `over`."""

        def along(name: str, match: Match) -> np.ndarray:
            q = self.position(name)
            return self.cells[q].select(match).reshape([-1 if other == q else 1 for other in over])

        holds = np.full([self.sizes[q] for q in over], not part.when_any)
        for name, match in part.when_any.items():
            holds |= along(name, match)
        for name, match in part.when.items():
            holds &= along(name, match)
        return holds

    def describe_cells(self, over: Sequence[int], cells: Iterable[int]) -> str:
        """One combination of cells, for an error message."""
        pairs = zip(over, cells, strict=True)
        return " and ".join(f"{self.names[q]} is {self.cells[q].describe([cell])}" for q, cell in pairs)

    def describe(self, part: Conditional, *, understood: str | None = None) -> str:
        """A condition in words. The question `understood` is not named."""

        def phrase(name: str, match: Match) -> str:
            cells = self.cells[self.position(name)]
            answers = cells.describe(np.flatnonzero(cells.select(match)).tolist())
            return answers if name == understood else f"{cells.question.title}: {answers}"

        every = [phrase(name, match) for name, match in part.when.items()]
        either = "; or ".join(phrase(name, match) for name, match in part.when_any.items())
        if either:
            every.append(f"({either})" if every else either)
        return "; and ".join(every)


def spelled_out(item: Item) -> tuple[list[Band], float | None]:
    """An item's bands with their own question moved into `when`, and the points where none of them holds."""
    bands, otherwise = item.bands, item.otherwise
    if item.points is not None:
        answer = ("yes",) if item.question else ()
        bands = (Band(is_=answer, when=item.when, when_any=item.when_any, points=item.points),)
        otherwise = otherwise or 0
    spelled = []
    for number, band in enumerate(bands, 1):
        own = {}
        if band.is_ or band.has_limits:
            if not item.question or item.question in band.when:
                raise InputError(
                    f'item "{item.key}", band {number}: "is" and limits need the item\'s "question", '
                    'which "when" must not repeat.'
                )
            own[item.question] = Match(**{field: getattr(band, field) for field in Match.model_fields})
        spelled.append(Band(when=own | band.when, when_any=band.when_any, points=band.points))
    return spelled, otherwise


def _conditionals(instrument: Instrument) -> Iterator[Conditional]:
    yield from (*instrument.impossible, *instrument.cautions)
    for scale in instrument.scales:
        yield from (*scale.scaled, *scale.categories)
        for item in scale.items:
            if item.points is not None and item.question and _is_not_yes_no(instrument, item.question):
                raise InputError(
                    f'scale "{scale.name}", item "{item.key}": "points" alone go with a yes/no question. Use "bands".'
                )
            yield from spelled_out(item)[0]


def _is_not_yes_no(instrument: Instrument, name: str) -> bool:
    return any(question.name == name and question.kind != "yes/no" for question in instrument.questions)

"""A question's answers, cut into the few cells that the instrument tells apart.

Everything after reading works on cell numbers, so a score is a handful of table look-ups, and gaps, overlaps and
bounds can be found exactly.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fairweigh.errors import InputError, nearest
from fairweigh.instruments.model import Match, Question

MAX_CELLS = 2000

Span = tuple[float, float]  # From the first number up to, but not including, the second.


@dataclass(frozen=True)
class Cells:
    """The cells of one question. A number falls in cell `i` when `edges[i] <= number < edges[i + 1]`."""

    question: Question
    edges: tuple[float, ...] = ()

    @classmethod
    def cut(cls, question: Question, matches: Iterable[Match] = ()) -> "Cells":
        """Cut a question's answers at every limit that the matches use."""
        if not question.numeric:
            return cls(question)
        whole = question.kind == "whole"
        low, high = _limits(Match(from_=question.min, to=question.max), whole)
        if low >= high:
            raise InputError(f'question "{question.name}" has no answer between its "min" and "max".')
        cuts = {edge for match in matches for span in spans(match, whole) for edge in span if low < edge < high}
        if len(cuts) >= MAX_CELLS:
            raise InputError(f'question "{question.name}" is cut into more than the limit of {MAX_CELLS:,} bands.')
        return cls(question, (low, *sorted(cuts), high))

    @property
    def size(self) -> int:
        """The number of cells, which is also the code of a blank."""
        return len(self.edges) - 1 if self.edges else len(self.question.options)

    def locate(self, numbers: np.ndarray) -> np.ndarray:
        """Each number's cell: -1 or `size` for one outside them all."""
        return np.searchsorted(self.edges, numbers, side="right") - 1

    def select(self, match: Match) -> np.ndarray:
        """Which cells a match covers."""
        question = self.question
        if not (match.is_ or match.has_limits):
            return np.ones(self.size, bool)
        if question.numeric:
            starts = np.array(self.edges[:-1])
            parts = spans(match, question.kind == "whole")
            return np.any([(low <= starts) & (starts < high) for low, high in parts], axis=0)
        if match.has_limits:
            raise InputError(f'"{question.name}" is not a number, so name its answers with "is".')
        for answer in match.is_:
            if answer not in question.options:
                raise InputError(
                    f'"{answer}" is not an answer to "{question.name}". {nearest(answer, question.options)}'
                )
        return np.isin(question.options, match.is_)

    def describe(self, cells: Sequence[int]) -> str:
        """Cells in words, with neighboring ranges joined: `1 to 2`, `misdemeanor or felony`."""
        if not self.edges:
            return " or ".join(self.question.options[cell] for cell in cells)
        runs = np.split(np.asarray(cells), np.flatnonzero(np.diff(cells) > 1) + 1)
        return ", or ".join(self._describe_run(run[0], run[-1]) for run in runs)

    def _describe_run(self, first: int, last: int) -> str:
        low, high = self.edges[first], self.edges[last + 1]
        whole = self.question.kind == "whole"
        if (high == low + 1 if whole else high == _next(low)) and math.isfinite(low):
            return plain(low)
        # A question's own min and max only guard against slips: a sheet says "23 or more", not "23 to 120".
        start = "" if first == 0 else plain(low) if _is_written(low) else f"over {plain(_previous(low))}"
        if last == self.size - 1:
            return "any" if not start else start if start.startswith("over") else f"{start} or more"
        if not whole and _is_written(high):
            return f"{start} to under {plain(high)}" if start else f"under {plain(high)}"
        end = plain(high - 1 if whole else _previous(high))
        return f"{start} to {end}" if start else f"{end} or less"


def spans(match: Match, whole: bool) -> list[Span]:
    """The stretches of numbers that a match covers."""
    if not match.is_:
        return [_limits(match, whole)]
    try:
        singles = [Match(from_=float(answer), to=float(answer)) for answer in match.is_]
    except ValueError:
        raise InputError(f'"is" must list numbers here, not {", ".join(match.is_)}.') from None
    return [_limits(single, whole) for single in singles]


def plain(number: float) -> str:
    """A number as a person would write it: `3`, `0.5`."""
    return str(int(number)) if float(number).is_integer() else repr(float(number))


def _limits(match: Match, whole: bool) -> Span:
    low = match.from_ if match.from_ is not None else _next(match.above) if match.above is not None else -math.inf
    high = match.below if match.below is not None else _next(match.to) if match.to is not None else math.inf
    return (float(np.ceil(low)), float(np.ceil(high))) if whole else (low, high)


def _is_written(edge: float) -> bool:
    """Whether an edge is the limit that someone wrote, and not the float just past it."""
    return len(repr(edge)) <= len(repr(_previous(edge)))


def _next(number: float) -> float:
    return math.nextafter(number, math.inf)


def _previous(number: float) -> float:
    return math.nextafter(number, -math.inf)

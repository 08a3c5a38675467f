"""The TRIPOD+AI checklist: where a report answers each item, and which are left to its authors."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from fairweigh.report.blocks import Block, Chart, Document, Heading, Table, Text
from fairweigh.report.layout import numbered

Parts = Sequence[tuple[str, Sequence[Block]]]  # Each part of a report: its study, and its blocks.

_MOST_POINTERS = 4


@dataclass(frozen=True)
class Item:
    """One line of tripod.toml, which explains the keys."""

    number: str
    asks: str
    see: Sequence[Sequence[str]] = ()
    authors: bool = False
    building: bool = False
    needs: str = "[build]"
    answer: str = ""


@cache
def items() -> tuple[Item, ...]:
    listed = tomllib.loads(files(__package__).joinpath("tripod.toml").read_text(encoding="utf-8"))
    return tuple(Item(**item) for item in listed["items"])


def checklist(parts: Parts, written: Mapping[str, str]) -> list[Block]:
    """`written` gives the heading of the authors' paragraphs for each item that they say they have answered."""
    places = list(_places(parts))
    builds = any(study == "build" for study, _ in parts)
    rows = []
    for item in items():
        found = [name for study, words in item.see for own, text, name in places if own == study and _fits(text, words)]
        see = "; ".join(list(dict.fromkeys(found))[:_MOST_POINTERS])
        if item.number in written:
            status = "Written by the authors"
            see = "; ".join(filter(None, [written[item.number] and f"“{written[item.number]}”", see]))
        elif item.building and not builds:
            status, see = "Does not apply", "No model is built here"
        elif item.authors:
            status, see = "Left to the authors", see and f"Of help: {see}"
        elif see:
            status, see = "Answered", f"{item.answer}: {see}" if item.answer else see
        else:
            status, see = "Missing", f"Needs {item.needs}"
        rows.append((item.number, item.asks, status, see))
    waiting = sum(status == "Left to the authors" for _, _, status, _ in rows)
    lead = (
        "TRIPOD+AI lists what a report on a prediction model should say (Collins and others, BMJ, 2024). This table "
        f"points to where each item is answered. Items that only the authors can answer, and have not yet: {waiting}. "
        "It does not judge the answers, or show that the guideline has been met."
    )
    header = ("Item", "What it asks for", "Status", "Where")
    return [
        Heading("TRIPOD+AI checklist"),
        Text(lead),
        Table("Where each item is answered", header, tuple(rows), (False,) * 4),
    ]


def _fits(text: str | None, words: str) -> bool:
    return words in text if text and words else text is None and not words


def _places(parts: Parts) -> Iterator[tuple[str, str | None, str]]:
    """Each part, heading, table and figure: its study, its own words (none for a part), and how to point to it."""
    names = numbered(Document("", "", tuple(block for _, blocks in parts for block in blocks)))
    for study, blocks in parts:
        title = next((block.text for block in blocks if isinstance(block, Heading)), "")
        yield study, None, title
        for block, name in (next(names) for _ in blocks):
            if isinstance(block, Table | Chart):
                yield study, block.title, name
            elif isinstance(block, Heading):
                yield study, block.text, f"{block.text} ({study})"

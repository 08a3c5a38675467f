"""What the writers of paged formats share: numbering, and the widths of a table's columns."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from fairweigh.report.blocks import Block, Chart, Document, Heading, Table, Text

TEXT_WIDTH = 6.8 * 72  # Points between the margins of a letter page.
LONGEST_WORD = 24  # A longer word may be broken anywhere.
LONG_TABLE = 14  # Rows: about a third of a page.
_LETTER, _PADDING = 0.54, 9.0  # A letter's width as a share of the font's size, and a cell's padding in points.


@dataclass(frozen=True)
class Fit:
    """A font size in points, and each column's share of the page's width."""

    size: float
    shares: tuple[float, ...]


def numbered(document: Document) -> Iterator[tuple[Block, str]]:
    """Each block with its name, such as `Table 3`, which is the same in every format. Most blocks have none."""
    seen: Counter[str] = Counter()
    for block in document.blocks:
        kind = "Table" if isinstance(block, Table) else "Figure" if isinstance(block, Chart) else ""
        seen[kind] += 1
        yield block, f"{kind} {seen[kind]}" if kind else ""


def paged(document: Document) -> list[tuple[Block, str]]:
    """The numbered blocks in their order on paper, where a long table that a screen folds away is in an appendix."""
    body: list[tuple[Block, str]] = []
    appendix: list[tuple[Block, str]] = []
    for block, name in numbered(document):
        if isinstance(block, Table) and block.detail and len(block.rows) > LONG_TABLE:
            appendix.append((block, name))
            body.append((Text(f"{name} is in the appendix: {block.title}"), ""))
        else:
            body.append((block, name))
    return [*body, (Heading("Appendix: long tables"), ""), *appendix] if appendix else body


def leads_on(blocks: list[tuple[Block, str]], place: int) -> bool:
    """Whether a block is the few words between a heading and what they introduce, and must stay with that."""
    around = [block for block, _ in blocks[max(place - 1, 0) : place + 2]]
    match around:
        case [Heading(), Text(text), Heading() | Chart() | Table()]:
            return len(text) < 500
    return False


def has_contents(document: Document) -> bool:
    """Whether the document is long enough to need a table of contents. A one-person sheet is not."""
    sections = sum(isinstance(block, Heading) and block.level == 1 for block in document.blocks)
    is_report = any(isinstance(block, Table) and block.main for block in document.blocks)
    return sections >= 3 and (is_report or len(document.blocks) > 40)


def printable(text: str) -> str:
    """Text with a space for each control character, which XML cannot hold and no font can draw."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text)


def fit(table: Table) -> Fit:
    """The largest type in which no word is broken. Spare room keeps numbers on one line first, then labels."""
    columns = list(zip(table.header, *table.rows, strict=True))
    # One letter is added, since a short word may be all wide letters.
    word = [1 + min(LONGEST_WORD, max(map(len, " ".join(column).split()), default=1)) for column in columns]
    cell = [max([least, *map(len, column[1:])]) for least, column in zip(word, columns, strict=True)]
    tidy = [
        n if numeric else max(least, min(n, 16)) for least, n, numeric in zip(word, cell, table.numeric, strict=True)
    ]
    whole = [max(n, min(len(name), 22)) for n, name in zip(cell, table.header, strict=True)]

    def room(size: float) -> float:
        return (TEXT_WIDTH - _PADDING * len(columns)) / (_LETTER * size)

    size = next((size for size in (9.5, 8.5) if sum(tidy) <= room(size)), 0) or next(
        (size for size in (8.5, 7.5) if sum(word) <= room(size)), 6.5
    )
    letters: list[float] = list(word)
    for wanted in (tidy, cell, whole):
        lacking = [n - have for n, have in zip(wanted, letters, strict=True)]
        met = min(1, max(0, room(size) - sum(letters)) / max(sum(lacking), 1))
        letters = [have + met * lack for have, lack in zip(letters, lacking, strict=True)]
    widths = [_PADDING + _LETTER * size * n for n in letters]
    return Fit(size, tuple(width / sum(widths) for width in widths))

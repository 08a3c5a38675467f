"""A report's findings, notes and main table, for a terminal."""

import io
import re

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text as Styled

from fairweigh.notes import Note
from fairweigh.report.blocks import Block, Bullets, Document, Finding, Heading, Table, Text


def inert(text: str, style: str = "") -> Styled:
    """Text that neither rich nor the terminal will take for instructions."""
    return Styled(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text), style)


def show(document: Document, console: Console) -> None:
    """Print a summary; or all the text and tables of a sheet, which is a document with no main table."""
    whole = not any(isinstance(block, Table) and block.main for block in document.blocks)
    console.print(inert(document.title, "bold"))
    if document.subtitle:
        console.print(inert(document.subtitle, "dim"))
    for block in document.blocks:
        if whole or isinstance(block, Finding | Note) or (isinstance(block, Table) and block.main):
            _show_block(block, console)


def as_plain_text(document: Document) -> str:
    show(document, Console(file=(text := io.StringIO()), width=100, force_jupyter=False, color_system=None))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _show_block(block: Block, console: Console) -> None:
    match block:
        case Heading():
            console.print(inert(f"\n{block.text}", "bold underline"))
        case Finding():
            console.print(inert(f"\n{block.question}", "bold"), inert(block.answer), sep="\n")
        case Note():
            console.print(inert("\nNote:", "yellow"), inert(str(block)))
        case Text():
            console.print(inert(f"\n{block.text}"))
        case Bullets():
            console.print(*(inert(f"- {item}") for item in block.items), sep="\n")
        case Table():
            grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for name, numeric in zip(block.header, block.numeric, strict=True):
                grid.add_column(inert(name), justify="right" if numeric else "left", overflow="fold")
            for row in block.rows:
                grid.add_row(*map(inert, row))
            console.print(inert(f"\n{block.title}", "bold"), grid)
            if block.caption:
                console.print(inert(block.caption, "dim"))

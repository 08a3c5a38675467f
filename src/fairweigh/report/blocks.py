"""What a report is made of. Every string is plain text, and each writer keeps it so."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from fairweigh.files import FilePath
from fairweigh.notes import Note

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Heading:
    """Level 1 opens a section, and is listed in the contents."""

    text: str
    level: int = 1


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: tuple[str, ...]


@dataclass(frozen=True)
class Finding:
    """A reader's question, and its answer in a few plain sentences."""

    question: str
    answer: str


@dataclass(frozen=True)
class Table:
    """Cells already put into words; `report.tables.table` makes one from a frame.

    The terminal shows the `main` table. A `detail` table is folded away on a screen.
    """

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    numeric: tuple[bool, ...]
    caption: str = ""
    main: bool = False
    detail: bool = False


@dataclass(frozen=True)
class Chart:
    """A figure, drawn only when asked for. `alt` says what it shows to someone who cannot see it."""

    name: str
    title: str
    alt: str
    draw: Callable[[], "Figure"]
    caption: str = ""


def drawing(module: str, function: str, *arguments: Any) -> Callable[[], "Figure"]:
    """A chart's `draw`. It names the function, so that the module, and with it matplotlib, loads only on demand."""
    return lambda: getattr(import_module(module), function)(*arguments)


Block = Heading | Text | Bullets | Finding | Table | Chart | Note


@dataclass(frozen=True, repr=False)
class Document:
    """A report that is safe to publish: its `tables` are masked, and its notes are worded."""

    title: str
    subtitle: str
    blocks: tuple[Block, ...]
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    provenance: Mapping[str, Any] = field(default_factory=dict)

    @property
    def notes(self) -> list[Note]:
        return [block for block in self.blocks if isinstance(block, Note)]

    def save(self, path: FilePath, inputs: Iterable[FilePath] = ()) -> Path:
        """Write as html, pdf, docx, xlsx or json, by the suffix, and never over one of `inputs`."""
        from fairweigh.report.formats import save_document

        return save_document(self, path, inputs)

    def __repr__(self) -> str:
        from fairweigh.report.terminal import as_plain_text

        return as_plain_text(self)

    def _repr_html_(self) -> str:
        from fairweigh.report.html import as_frame

        return as_frame(self)

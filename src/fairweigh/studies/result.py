"""What every study returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Protocol

import polars as pl

from fairweigh import __version__
from fairweigh.data.source import Source
from fairweigh.data.writing import write_cases
from fairweigh.errors import InputError
from fairweigh.files import FilePath, check_output
from fairweigh.notes import Note
from fairweigh.report.blocks import Chart, Document
from fairweigh.report.figures import save_figures
from fairweigh.report.masking import mask
from fairweigh.studies.catalog import study_named
from fairweigh.studies.options import Options

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fairweigh.studies.study import Study


class Savable(Protocol):
    def save(self, path: FilePath, /) -> object: ...


class Figures(Mapping[str, "Figure"]):
    """A report's figures by name, each drawn when asked for."""

    def __init__(self, document: Document) -> None:
        self.charts = {block.name: block for block in document.blocks if isinstance(block, Chart)}

    def __getitem__(self, name: str) -> "Figure":
        from fairweigh.report.theme import drawn

        return drawn(self.charts[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.charts)

    def __len__(self) -> int:
        return len(self.charts)

    def __repr__(self) -> str:
        return f"Figures({list(self.charts)})"


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A study's answer.

    Attributes
    ----------
    tables
        Long, tidy polars frames by name. Unlike the report and its figures, they are not masked.
    notes
        Cautions, each with a `code`. They reach every report.
    cases
        A row per case, for the studies that have one. No report includes it.
    model
        What the study fitted or built, for the studies that have something to use again.
    """

    study: str
    options: Options
    tables: Mapping[str, pl.DataFrame]
    notes: tuple[Note, ...]
    provenance: Mapping[str, Any]
    cases: pl.DataFrame | None = None
    model: Any = None
    inputs: tuple[FilePath, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "tables", MappingProxyType(dict(self.tables)))

    def __reduce__(self) -> tuple[Any, ...]:
        """For worker processes, which cannot be sent a read-only mapping or a drawn report."""
        rest = (self.notes, self.provenance, self.cases, self.model, self.inputs)
        return type(self), (self.study, self.options, dict(self.tables), *rest)

    @property
    def definition(self) -> "Study[Any]":
        """The study that gave this result."""
        return study_named(self.study)

    @cached_property
    def report(self) -> Document:
        """The masked report, from which every format is written."""
        return self.told(mask(self.tables, self.definition.disclosure, self.options.min_cell))

    def told(self, masked: Mapping[str, pl.DataFrame]) -> Document:
        """The report of these masked tables."""
        min_cell = self.options.min_cell
        withheld = self._withheld(masked)
        notes = [Note(note.code, note.worded(min_cell, withheld=note.n in withheld)) for note in self.notes]
        if masked["rows"].height < self.tables["rows"].height:
            text = "The reasons for leaving rows out are withheld, since they would be facts about very few people."
            notes.append(Note("reasons_withheld", text))
        if any(frame["masked"].any() for frame in masked.values()):
            text = (
                f"To protect privacy, figures about fewer than {min_cell} people are masked, along with others from "
                "which they could be worked out. The people are still counted in the totals."
            )
            notes.append(Note("masked", text))
        story = self.definition.tell(masked, self.options)
        blocks = tuple(story.blocks(notes, self.provenance))
        return Document(self.options.title or story.title, story.subtitle, blocks, masked, self.provenance)

    def _withheld(self, masked: Mapping[str, pl.DataFrame]) -> set[int]:
        """The counts that are masked and shown nowhere, which a note must not state either."""
        counted = [name for name in masked if "n" in masked[name].columns]
        return (
            {n for name in counted for n in self.tables[name]["n"]}
            - {n for name in counted for n in masked[name]["n"]}
            - {None}
        )

    @property
    def figures(self) -> Figures:
        """Matplotlib figures by name."""
        return Figures(self.report)

    def save(self, path: FilePath) -> Path:
        """Write the report as html, pdf, docx, xlsx or json, by the suffix."""
        return self.report.save(path, self.inputs)

    def save_figures(self, folder: FilePath, format: str = "svg") -> list[Path]:
        """Write each of the report's figures into a folder, as svg or png."""
        return save_figures(self.report, folder, format, self.inputs)

    def save_cases(self, path: FilePath) -> Path:
        """Write the row per case as csv, parquet or xlsx. It is not masked, and not for publication."""
        if self.cases is None:
            raise InputError(f"This {self.study} result has no row per case.", option="cases")
        return write_cases(self.cases, path, self.inputs)

    def save_model(self, path: FilePath) -> Path:
        """Write the fitted model or the built instrument, for `case` and `score`."""
        if self.model is None:
            raise InputError(f"This {self.study} result has no model to save.", option="model")
        self.model.save(target := check_output(path, self.inputs))
        return target

    def __repr__(self) -> str:
        return repr(self.report)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def provenance_of(study: str, options: Options, sources: Sequence[Source]) -> dict[str, Any]:
    """The version, options, seed and a hash of each input. The number of cores changes nothing, and is left out."""
    return {
        "study": study,
        "version": __version__,
        "seed": options.seed,
        "options": options.model_dump(mode="json", exclude={"jobs"}),
        "inputs": [{"name": source.name, "sha256": source.digest} for source in sources],
    }

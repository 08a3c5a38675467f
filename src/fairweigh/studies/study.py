"""The parts that make a study, and the one way in which every study is run."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import polars as pl

from fairweigh.data.reading import Data, path_of
from fairweigh.data.source import Source
from fairweigh.files import FilePath
from fairweigh.notes import Note
from fairweigh.report.masking import Disclosure
from fairweigh.studies.catalog import QUESTIONS
from fairweigh.studies.fields import fields_of
from fairweigh.studies.options import Options
from fairweigh.studies.result import Result, Savable, provenance_of
from fairweigh.studies.story import Story

StudyOptions = TypeVar("StudyOptions", bound=Options)
Tables = Mapping[str, pl.DataFrame]


@dataclass(frozen=True)
class Analysis:
    """What a study computes. `tables` includes `rows`; `sources` is everything that it read.

    `model` is what the user may save to use again. `files` names any other input, never to be written over.
    """

    tables: Tables
    notes: Sequence[Note]
    sources: Sequence[Source]
    cases: pl.DataFrame | None = None
    model: Savable | None = None
    files: Sequence[FilePath] = ()


@dataclass(frozen=True)
class Study(Generic[StudyOptions]):
    """One question.

    Attributes
    ----------
    analyze
        Reads the data, and computes the tables.
    disclosure
        How each table is masked. A table that is not named here reaches no report.
    tell
        Words and draws the report from the masked tables and the options alone.
    """

    name: str
    options: type[StudyOptions]
    analyze: Callable[[Data, StudyOptions], Analysis]
    disclosure: Mapping[str, Disclosure]
    tell: Callable[[Tables, StudyOptions], Story]

    def run(self, data: Data, options: StudyOptions) -> Result:
        analysis = self.analyze(data, options)
        read = [path_of(data), *(source.path for source in analysis.sources), *options.files(), *analysis.files]
        notes = [*(note for source in analysis.sources for note in source.table.notes), *analysis.notes]
        return Result(
            study=self.name,
            options=options,
            tables={name: finite(frame) for name, frame in analysis.tables.items()},
            notes=tuple(dict.fromkeys(notes)),
            provenance=provenance_of(self.name, options, analysis.sources),
            cases=None if analysis.cases is None else finite(analysis.cases),
            model=analysis.model,
            inputs=tuple(path for path in read if path),
        )

    def function(self) -> Callable[..., Result]:
        """The public function, whose signature and help come from the options."""

        def call(data: Data, **options: Any) -> Result:
            return self.run(data, self.options.checked(options, self.name))

        fields, parameter = fields_of(self.options), inspect.Parameter
        keywords = [
            parameter(one.name, parameter.KEYWORD_ONLY, default=parameter.empty if one.required else one.default)
            for one in fields
        ]
        call.__signature__ = inspect.Signature([parameter(("data"), parameter.POSITIONAL_OR_KEYWORD), *keywords])  # type: ignore[attr-defined]
        call.__name__ = call.__qualname__ = self.name
        call.__module__ = "fairweigh"
        described = "".join(f"{one.name}\n    {one.help}\n" for one in fields)
        call.__doc__ = (
            f"{QUESTIONS[self.name]}\n\nParameters\n----------\ndata\n    A path, or a polars or pandas "
            f"frame.\n{described}"
        )
        return call


def finite(frame: pl.DataFrame) -> pl.DataFrame:
    """Undefined is null: no NaN or infinity leaves a study."""
    numbers = pl.selectors.float()
    return frame.with_columns(pl.when(numbers.is_finite()).then(numbers).name.keep())

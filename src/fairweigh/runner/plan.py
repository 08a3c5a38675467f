"""What a checked study file asks for."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from fairweigh.runner.presets import PRESETS, preset_named
from fairweigh.studies.catalog import study_named
from fairweigh.studies.options import Labels, Options, Several

if TYPE_CHECKING:
    from fairweigh.studies.study import Study

MAKERS = ("prepare", "score")  # Their rows are what the later sections read.

Name = Annotated[str, Field(min_length=1)]


class Keys(BaseModel):
    """Part of a study file. An unknown key is refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Paragraphs(Keys):
    """The authors' own words. `place` is "start", "end" or a section's id."""

    text: Name
    heading: str = ""
    place: str = "start"
    sites: bool = False
    tripod: Labels = ()


class Settings(Keys):
    """The keys at the top of the file, apart from the options that every study takes."""

    format: int = Field(strict=True, ge=1)
    confirmed: bool = Field(True, strict=True)
    title: str | None = None
    subtitle: str = ""
    data: Name | None = None
    out: Annotated[tuple[Name, ...], Several] = ()
    figures: Name | None = None
    figure_format: Literal["svg", "png"] = "svg"
    split: Name | None = None
    min_site: int = Field(50, ge=1)
    paragraphs: tuple[Paragraphs, ...] = ()
    tripod: Keys | None = None


class SectionKeys(Keys):
    """The keys of a section that are not its study's options."""

    id: str | None = Field(None, pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")
    data: Name | None = None
    split: bool | None = None
    cases: Name | None = None
    save_model: Name | None = None
    problems: Name | None = None


@dataclass(frozen=True)
class Step:
    """One section, ready to run.

    With no `data`, it reads the shared cases. Where `split` is None, it is run by site if its data names sites.
    `sb36` puts a validation under that preset's sample rules.
    """

    id: str
    study: str
    options: Options
    data: Path | None = None
    split: bool | None = None
    cases: Path | None = None
    model: Path | None = None
    problems: Path | None = None
    sb36: bool = False

    @property
    def definition(self) -> "Study[Any]":
        return preset_named(self.study) if self.study in PRESETS else study_named(self.study)

    @property
    def outputs(self) -> list[Path]:
        return [path for path in (self.cases, self.model, self.problems) if path]

    @property
    def makes_cases(self) -> bool:
        """Whether later sections read this one's rows."""
        return self.study == "prepare" or (self.study == "score" and self.data is None)


@dataclass(frozen=True)
class Plan:
    """A study file with its paths made whole. `shared` holds the options given at its top."""

    path: Path
    settings: Settings
    shared: Options
    steps: tuple[Step, ...]
    data: Path | None
    reports: tuple[Path, ...]
    figures: Path | None

    @property
    def min_cell(self) -> int:
        """One rule holds for the whole report, since a count masked in one section must not stand in another."""
        return max(step.options.min_cell for step in self.steps)

    @property
    def inputs(self) -> list[Path]:
        """Every file that is known, before any work, to be read."""
        named = [self.path, self.data, *(path for step in self.steps for path in (step.data, *step.options.files()))]
        return [Path(path) for path in named if path]

"""Running one section on one set of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from fairweigh.data.reading import Data
from fairweigh.data.source import Source
from fairweigh.errors import InputError
from fairweigh.notes import Note
from fairweigh.runner.plan import Step
from fairweigh.runner.presets import PRESETS, preset_named, sb36
from fairweigh.studies.options import Options
from fairweigh.studies.result import Result

if TYPE_CHECKING:
    from fairweigh.studies.study import Study


@dataclass(frozen=True)
class Skipped:
    """Why there is no result. `reason` is fit to publish. `detail` may quote the data, and reaches no report."""

    status: Literal["too small", "failed"]
    reason: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.reason} {self.detail}".strip()


class PresetResult(Result):
    """A preset's result, which is like any study's."""

    @property
    def definition(self) -> "Study[Any]":
        return preset_named(self.study)


def result_of(
    step: Step,
    options: Options,
    tables: Mapping[str, pl.DataFrame],
    notes: Sequence[Note],
    provenance: Mapping[str, Any],
) -> Result:
    """A result without case rows or a model."""
    kind = PresetResult if step.study in PRESETS else Result
    return kind(step.study, options, tables, tuple(notes), provenance)


def run_step(step: Step, data: Data, jobs: int) -> Result | Skipped:
    """The step's result, unless a preset's sample rule forbids one."""
    options = step.options.model_copy(update={"jobs": jobs})
    too_few = Skipped(
        "too small", f"There are fewer than {sb36.FEWEST_TO_VALIDATE} cases with a known outcome, too few to validate."
    )
    if step.sb36 and data.height < sb36.FEWEST_TO_VALIDATE:
        return too_few
    result = step.definition.run(data, options)
    if step.study in PRESETS:
        return result_of(step, options, result.tables, result.notes, result.provenance)
    if not step.sb36:
        return result
    cases = result.tables["auc"].filter(pl.col("by").is_null())["n"].min()
    if cases < sb36.FEWEST_TO_VALIDATE:  # type: ignore[operator]
        return too_few
    if cases < sb36.FEWEST_TO_TEST_BIAS and getattr(options, "by", ()):  # type: ignore[operator]
        result = step.definition.run(data, options.model_copy(update=sb36.NO_GROUPS))
        return replace(result, notes=(sb36.NO_BIAS_TESTS, *result.notes))
    return result


def run_at_site(task: tuple[Step, Source]) -> Result | Skipped:
    """Whatever goes wrong at one site must not stop the others."""
    step, source = task
    try:
        result = run_step(step, source, jobs=1)
    except Exception as error:
        detail = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return Skipped("failed", "The analysis failed there.", detail)
    return result if isinstance(result, Skipped) else replace(result, cases=None, model=None)

"""One sheet for one person, from an instrument or a saved model."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from fairweigh.data.reading import path_of
from fairweigh.errors import InputError
from fairweigh.files import FilePath

if TYPE_CHECKING:
    from fairweigh.instruments import Instrument
    from fairweigh.report.blocks import Document
    from fairweigh.studies.fields import Field

MODEL_KINDS = ("individual", "sentences")


def case(source: "Instrument | FilePath", answers: Mapping[str, object]) -> "Document":
    """Explain one person's score, risk or sentence.

    Parameters
    ----------
    source
        A built-in instrument's name, an instrument's .toml file, or a saved model (.npz).
    answers
        The person's facts, by name. An instrument's question that is left out is blank, and gives a range of scores.

    Returns
    -------
    Document
        A sheet that prints, shows in a notebook, and has `save`. It is about one person, and is not masked.
    """
    if not isinstance(answers, Mapping):
        raise InputError('Give the answers by name, as in {"age": 22}.', option="answers")
    return _maker(source).case_sheet(source, answers)


def fields(source: "Instrument | FilePath") -> "tuple[Field, ...]":
    """What `case` can be told about a person."""
    return _maker(source).case_fields(source)


def _maker(source: object) -> ModuleType:
    """The module with this source's `case_sheet` and `case_fields`."""
    path: Path | None = path_of(source)
    if path is None or path.suffix.lower() != ".npz":
        return import_module("fairweigh.studies.score.case")
    from fairweigh.models.archive import read_archive

    kind = read_archive(path)[0]["kind"]
    if kind not in MODEL_KINDS:
        raise InputError(
            f"{path} holds a saved {kind} model. For one person, save a model from individual or sentences.",
            option="source",
        )
    return import_module(f"fairweigh.studies.{kind}.case")

"""The suffix picks the writer. Each is a module here with `render(document) -> bytes`."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from fairweigh.errors import InputError
from fairweigh.files import FilePath, check_output, write_whole

if TYPE_CHECKING:
    from fairweigh.report.blocks import Document

WRITERS = {".html": "html", ".pdf": "pdf", ".docx": "word", ".xlsx": "excel", ".json": "json"}
FIGURE_FORMATS = ("svg", "png")


def check_figure_format(format: str) -> str:
    if format not in FIGURE_FORMATS:
        raise InputError(f'Figures are saved as "svg" or "png", not "{format}".', option="figure_format")
    return format


def check_report_path(path: FilePath, inputs: Iterable[FilePath] = ()) -> str:
    """The path's suffix, if a report can be written there."""
    suffix = Path(path).suffix.lower()
    if suffix not in WRITERS:
        raise InputError(f"{path}: a report's name must end in {', '.join(WRITERS)}.", option="out")
    check_output(path, inputs)
    return suffix


def render(document: "Document", suffix: str) -> bytes:
    """The report in the format that has this suffix."""
    return import_module(f"fairweigh.report.{WRITERS[suffix]}").render(document)


def save_document(document: "Document", path: FilePath, inputs: Iterable[FilePath] = ()) -> Path:
    return write_whole(path, render(document, check_report_path(path, inputs)))
